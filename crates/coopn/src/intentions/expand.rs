//! Replacing inclusions by the axioms of their intentions.

use foldhash::HashSet;
use tioco_model::{Diagnostic, Span};

use super::{Engine, Model, Quantifier, Rule, Variable, Wanted};
use crate::{Head, Signature, Stop, Store, Term, VarId};

/// The most events on a branch of a test, and the most inclusions within each other.
const MAX_DEPTH: u32 = 500;
const MAX_PATTERNS: usize = 100_000;
/// A bound that allows this depth is none.
const NO_BOUND: i64 = 1 << 30;

/// A formula that includes no intention, with its conditions.
pub(super) struct Pattern {
    pub intention: String,
    pub formula: Term,
    pub store: Store,
    /// The variables of all the axioms that it comes from.
    pub named: Vec<(Variable, Term)>,
    pub uniform: Vec<VarId>,
    pub per_class: Vec<VarId>,
    /// Of the outermost axiom.
    pub span: Span,
}

#[derive(Clone)]
struct Draft<'a> {
    store: Store,
    /// A formula, its intention, and how deep the inclusion is.
    goals: Vec<(Term, Term, u32)>,
    /// The axioms so far, each with its first variable.
    rules: Vec<(&'a Rule, VarId)>,
}

impl<'a, M: Model> Engine<'a, M> {
    pub(super) fn expand(&mut self, wanted: &Wanted) -> Result<Vec<Pattern>, Stop> {
        let (mut store, least) = (Store::default(), self.least_depths());
        let root = store.fresh(Signature::FORMULA);
        let mut drafts = vec![Draft {
            store,
            goals: vec![(root.clone(), wanted.call.clone(), 0)],
            rules: Vec::new(),
        }];
        let (mut patterns, mut seen, mut steps) = (Vec::new(), HashSet::default(), 0);
        while let Some(mut draft) = drafts.pop() {
            let Some((formula, call, depth)) = draft.goals.pop() else {
                let pattern = self.finish(wanted, &root, draft)?;
                patterns.extend(seen.insert(pattern.identity()).then_some(pattern));
                continue;
            };
            // Without this, each look at the root would repeat every concatenation so far.
            let whole = self.logic.resolve(&draft.store, &root)?;
            if let (Term::Var(root), Some(_)) = (&root, whole.head()) {
                draft.store.bind(*root, whole.clone());
            }
            if depth > MAX_DEPTH || whole.height() > 2 * MAX_DEPTH {
                return Err(self.too_deep(wanted, &root, &draft)?.into());
            }
            steps += 1;
            if patterns.len() > MAX_PATTERNS || steps > self.options.effort {
                return Err(Stop::Limit(format!("`{}` expands to too many patterns", wanted.name)));
            }
            for rule in &self.intentions.get(&call).1.rules {
                let applied = self.apply(rule, draft.clone(), (&formula, &call, depth), &least);
                drafts.extend(applied.map_err(|stop| stop.within(&rule.span))?);
            }
        }
        patterns.reverse();
        patterns.sort_by_key(|own| own.formula.height());
        patterns
            .iter()
            .try_for_each(|own| self.check(own).map_err(|stop| stop.within(&own.span)))?;
        Ok(patterns)
    }

    fn apply(
        &mut self,
        rule: &'a Rule,
        mut draft: Draft<'a>,
        (formula, call, depth): (&Term, &Term, u32),
        least: &[i64],
    ) -> Result<Option<Draft<'a>>, Stop> {
        let base =
            draft.store.declare(&rule.variables.iter().map(|own| own.sort).collect::<Vec<_>>());
        let is_deep = |least: i64, formula: Term| {
            Term::app(Head::Le, [Term::Int(least), Term::app(Head::Depth, [formula])])
        };
        let mut conditions = vec![
            Term::binary(Head::Eq, call, &rule.call.shifted(base)),
            Term::binary(Head::Eq, formula, &rule.formula.shifted(base)),
        ];
        conditions.extend(rule.conditions.iter().map(|own| own.shifted(base)));
        for (part, inner) in &rule.inclusions {
            match least[self.intentions.get(inner).0] {
                0 => {}
                NO_BOUND => return Ok(None),
                least => conditions.push(is_deep(least, part.shifted(base))),
            }
            // If the rest is empty, `f . g in n` only repeats that `f` is in `n`, and would do so for ever.
            if *inner == rule.call
                && part.variable().is_some_and(|own| rule.formula.mentions(own))
                && is_only_concatenation(&rule.formula)
            {
                let rest =
                    rule.formula.replaced(&mut |own| (own == part).then(|| Term::atom(Head::True)));
                let is_doubled = occurrences(&rule.formula, part) > 1;
                conditions.push(is_deep(
                    1,
                    if is_doubled { rule.formula.clone() } else { rest }.shifted(base),
                ));
            }
        }
        for condition in &conditions {
            let Some(store) = self.logic.assume(draft.store, condition)? else { return Ok(None) };
            draft.store = store;
        }
        draft.goals.extend(
            rule.inclusions
                .iter()
                .rev()
                .map(|(part, inner)| (part.shifted(base), inner.shifted(base), depth + 1)),
        );
        draft.rules.push((rule, base));
        Ok(self.logic.may_hold(&draft.store)?.then_some(draft))
    }

    /// A lower bound of the depth of each intention's formulas.
    fn least_depths(&self) -> Vec<i64> {
        fn depth(formula: &Term, included: &dyn Fn(&Term) -> i64) -> i64 {
            match (formula.head(), formula.arguments()) {
                (Some(Head::Then), [_, rest]) => 1 + depth(rest, included),
                (Some(Head::Concat), parts) => parts.iter().map(|own| depth(own, included)).sum(),
                (Some(_), parts) => parts.iter().map(|own| depth(own, included)).max().unwrap_or(0),
                (None, _) => included(formula),
            }
        }
        let mut least = vec![NO_BOUND; self.intentions.all.len()];
        loop {
            let of_rule = |rule: &Rule| {
                let of = |call: &Term| least[self.intentions.get(call).0];
                let included = |variable: &Term| {
                    rule.inclusions
                        .iter()
                        .filter(|own| own.0 == *variable)
                        .map(|own| of(&own.1))
                        .max()
                        .unwrap_or(0)
                };
                if rule.inclusions.iter().any(|own| of(&own.1) == NO_BOUND) {
                    NO_BOUND
                } else {
                    depth(&rule.formula, &included).min(NO_BOUND - 1)
                }
            };
            let next: Vec<_> = self
                .intentions
                .all
                .iter()
                .map(|own| own.rules.iter().map(of_rule).min().unwrap_or(NO_BOUND))
                .collect();
            if next == least {
                return least;
            }
            least = next;
        }
    }

    fn too_deep(
        &mut self,
        wanted: &Wanted,
        root: &Term,
        draft: &Draft,
    ) -> Result<Diagnostic, Stop> {
        let ((outer, _), (inner, _)) = (draft.rules[0], draft.rules[draft.rules.len() - 1]);
        let is_included = |own: &(Term, Term)| own.0.variable();
        let name = outer
            .inclusions
            .iter()
            .find_map(is_included)
            .map_or("f", |own| &outer.variables[own as usize].name);
        let error = match self.logic.may_reach(
            &draft.store,
            Term::app(Head::Depth, [root.clone()]),
            NO_BOUND,
        )? {
            true => Diagnostic::error(format!(
                "`{}` has infinitely many tests: nothing bounds the length of `{name}`",
                wanted.name
            ))
            .help(format!(
                "include it in an intention with a condition such as `nbEvents({name}) <= 5`"
            )),
            false => Diagnostic::error(format!(
                "`{}` nests more than {MAX_DEPTH} inclusions or events",
                wanted.name
            )),
        };
        Ok(error.at(&inner.span, "this axiom applies again and again"))
    }

    fn finish(
        &self,
        wanted: &Wanted,
        root: &Term,
        Draft { store, rules, .. }: Draft,
    ) -> Result<Pattern, Stop> {
        let formula = self.logic.resolve(&store, root)?;
        let (mut named, mut uniform, mut per_class) = (Vec::new(), Vec::new(), Vec::new());
        for &(rule, base) in &rules {
            named.extend(
                (base..).zip(&rule.variables).map(|(at, own)| (own.clone(), Term::Var(at))),
            );
            for &(variable, quantifier) in &rule.quantified {
                for own in Term::variables_of([&self
                    .logic
                    .resolve(&store, &Term::Var(base + variable))?])
                {
                    // A variable that is in no event has only one class.
                    let list = if quantifier == Quantifier::PerClass && formula.mentions(own) {
                        &mut per_class
                    } else {
                        &mut uniform
                    };
                    list.extend((!list.contains(&own)).then_some(own));
                }
            }
        }
        per_class.retain(|own| !uniform.contains(own));
        Ok(Pattern {
            intention: wanted.name.clone(),
            formula,
            store,
            named,
            uniform,
            per_class,
            span: rules[0].0.span.clone(),
        })
    }

    /// Refuses what has no end, or cannot be run.
    fn check(&mut self, pattern: &Pattern) -> Result<(), Stop> {
        let has = |head| pattern.formula.any(&mut |own| own.is(head));
        let has_several_inputs =
            pattern.formula.any(&mut |own| own.is(Head::Event) && own.arguments()[0].is(Head::Par));
        if M::IS_TIMED && (has(Head::Neg) || has(Head::Both) || has_several_inputs) {
            let error = Diagnostic::error(
                "`not`, `and` and `//` in a stimulus are for CO-OPN contexts only",
            );
            return Err(error.help("on automata, each test is one path, and any output that the model forbids fails it").into());
        }
        for variable in Term::variables_of([&pattern.formula])
            .into_iter()
            .filter(|&own| pattern.store.sort(own) == Signature::FORMULA)
        {
            let (depth, name) =
                (Term::app(Head::Depth, [Term::Var(variable)]), self.name(pattern, variable));
            if self.logic.may_reach(&pattern.store, depth.clone(), i64::from(MAX_DEPTH) + 1)? {
                let error = match self.logic.may_reach(&pattern.store, depth, NO_BOUND)? {
                    true => format!(
                        "`{}` has infinitely many tests: nothing bounds the length of `{name}`",
                        pattern.intention
                    ),
                    false => format!("`{name}` may be longer than the limit of {MAX_DEPTH} events"),
                };
                return Err(Diagnostic::error(error)
                    .help(format!("add a condition such as `nbEvents({name}) <= 5`"))
                    .into());
            }
            let is_trace = [Head::IsSequence, Head::IsPositive]
                .map(|head| Term::app(head, [Term::Var(variable)]));
            let as_trace =
                self.logic.assume(pattern.store.clone(), &Term::app(Head::And, is_trace))?;
            if as_trace.map(|store| self.logic.may_hold(&store)).transpose()? != Some(true) {
                self.doubt(format!(
                    "`{name}` in {} must have `not` or `and`, but a free variable ranges over traces: write them in the pattern",
                    pattern.span
                ));
            }
        }
        Ok(())
    }

    /// The names that stand for a variable of the pattern, the outermost first.
    pub(super) fn names<'b>(
        &'b self,
        pattern: &'b Pattern,
        variable: VarId,
    ) -> impl Iterator<Item = &'b Variable> {
        let is_it = move |term: &Term| pattern.store.alias(term) == Some(variable);
        pattern.named.iter().filter(move |own| is_it(&own.1)).map(|own| &own.0)
    }

    pub(super) fn name(&self, pattern: &Pattern, variable: VarId) -> String {
        self.names(pattern, variable).next().map_or("f".into(), |own| own.name.clone())
    }
}

impl Pattern {
    /// Equal for patterns that differ only in the numbers of their variables.
    fn identity(&self) -> (Vec<Term>, Vec<(u32, bool, bool)>) {
        let terms = || [&self.formula].into_iter().chain(self.store.pending());
        let order = Term::variables_of(terms());
        let place = |own: &Term| {
            Some(Term::Var(order.iter().position(|&other| Some(other) == own.variable())? as VarId))
        };
        let role = |own: &VarId| {
            (self.store.sort(*own), self.uniform.contains(own), self.per_class.contains(own))
        };
        (
            terms().map(|own| own.replaced(&mut { place })).collect(),
            order.iter().map(role).collect(),
        )
    }
}

fn is_only_concatenation(formula: &Term) -> bool {
    formula.variable().is_some()
        || formula.is(Head::Concat) && formula.arguments().iter().all(is_only_concatenation)
}

pub(super) fn occurrences(term: &Term, part: &Term) -> usize {
    usize::from(term == part)
        + term
            .arguments()
            .iter()
            .filter(|own| !own.is_value())
            .map(|own| occurrences(own, part))
            .sum::<usize>()
}
