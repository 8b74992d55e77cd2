//! Narrowing: splitting on equations and constructors what the solver cannot express.

use std::collections::VecDeque;

use tioco_solve::Answer;

use super::encode::{Obstacle, Problem};
use super::{Logic, Store, Visit};
use crate::signature::Equation;
use crate::{Head, Kind, Signature, SortId, Stop, Term, VarId};

const MAX_NARROWING: u32 = 128;
const MAX_CASES: u32 = 20_000;

impl Logic {
    /// Splits a store into cases that the solver can decide alone, the shallow ones first.
    pub(super) fn cases(&mut self, store: &Store, visit: Visit) -> Result<(), Stop> {
        let signature = self.signature.clone();
        let (mut waiting, mut cases) = (VecDeque::from([(store.clone(), 0)]), 0);
        while let Some((store, depth)) = waiting.pop_front() {
            let mut problem = Problem::new(self, &signature, &store)?;
            let Some(obstacle) = problem.obstacle.take() else {
                if !visit(self, store.clone())? {
                    break;
                }
                continue;
            };
            if self.solver.solve(&mut problem.terms, &problem.facts) == Answer::Unsat {
                continue;
            }
            cases += 1;
            let (name, split) = match obstacle {
                Obstacle::Call(call) => {
                    let Some(Head::Operation(op)) = call.head() else { unreachable!("a call") };
                    (&signature.op(op).name, self.narrow(&store, op, &call)?)
                }
                Obstacle::Variable(own) => {
                    (&signature.sort(store.sort(own)).name, self.split(&store, own)?)
                }
            };
            if depth == MAX_NARROWING || cases > MAX_CASES {
                return Err(Stop::Limit(format!(
                    "a condition on `{name}` could not be decided by narrowing"
                )));
            }
            waiting.extend(split.into_iter().map(|store| (store, depth + 1)));
        }
        Ok(())
    }

    /// The cases in which each equation is the first to apply.
    fn narrow(&self, store: &Store, op: u32, call: &Term) -> Result<Vec<Store>, Stop> {
        let (mut cases, equations) = (Vec::new(), &self.signature.op(op).equations);
        for (index, equation) in equations.iter().enumerate() {
            let mut case = store.clone();
            let base = case.declare(&equation.variables);
            let result = equation.result.shifted(base);
            let same = |(pattern, own): (&Term, &Term)| {
                Term::binary(Head::Eq, &pattern.shifted(base), own)
            };
            let applies = equation.patterns.iter().zip(call.arguments()).map(same);
            let others = store
                .pending()
                .iter()
                .map(|own| own.replaced(&mut |part| (part == call).then(|| result.clone())));
            case.replace_pending(
                applies.chain([equation.condition.shifted(base)]).chain(others).collect(),
            );
            let mut own = Vec::from_iter(self.propagate(case)?);
            for earlier in &equations[..index] {
                for case in std::mem::take(&mut own) {
                    self.exclude(case, earlier, call, &mut own)?;
                }
            }
            cases.extend(own);
        }
        Ok(cases)
    }

    /// Adds the cases in which an equation does not apply to a call.
    fn exclude(
        &self,
        store: Store,
        equation: &Equation,
        call: &Term,
        cases: &mut Vec<Store>,
    ) -> Result<(), Stop> {
        let mut matching = Matching {
            signature: &self.signature,
            store: &store,
            sorts: &equation.variables,
            values: vec![None; equation.variables.len()],
        };
        let mut fits = Term::Bool(true);
        for (pattern, argument) in equation.patterns.iter().zip(call.arguments()) {
            match matching.condition(pattern, &self.resolve(&store, argument)?) {
                Ok(own) => fits = self.resolve(&store, &Term::app(Head::And, [fits, own]))?,
                Err(variable) => {
                    let mut forms = self.split(&store, variable)?.into_iter();
                    return forms.try_for_each(|case| self.exclude(case, equation, call, cases));
                }
            }
            if fits == Term::Bool(false) {
                cases.push(store);
                return Ok(());
            }
        }
        let condition = equation
            .condition
            .replaced(&mut |own| matching.values[own.variable()? as usize].clone());
        cases.extend(self.assume(store.clone(), &Term::app(Head::Not, [fits.clone()]))?);
        cases.extend(
            self.assume(store, &Term::app(Head::And, [fits, Term::app(Head::Not, [condition])]))?,
        );
        Ok(())
    }

    /// The forms that a value of a sort can have, with new variables for their parts.
    pub(super) fn forms(&self, store: &Store, sort: SortId) -> Vec<(Store, Term)> {
        let objects = self.signature.objects.iter().filter(|own| own.1.class == sort);
        let objects = objects.map(|own| (store.clone(), Term::Object(own.1)));
        let sort = self.signature.sort(sort);
        let built = sort.generators.iter().map(|&op| {
            let mut store = store.clone();
            let parts: Vec<_> =
                self.signature.op(op).parameters.iter().map(|&own| store.fresh(own)).collect();
            (store, Term::app(Head::Generator(op), parts))
        });
        let narrower = sort.subsorts.iter().map(|&subsort| {
            let mut store = store.clone();
            let value = store.fresh(subsort);
            (store, value)
        });
        built.chain(narrower).chain(objects).collect()
    }

    fn split(&self, store: &Store, variable: VarId) -> Result<Vec<Store>, Stop> {
        let mut cases = Vec::new();
        for (mut store, form) in self.forms(store, store.sort(variable)) {
            store.bind(variable, form);
            cases.extend(self.propagate(store)?);
        }
        Ok(cases)
    }
}

/// Matches the patterns of an equation against terms with unknowns.
struct Matching<'a> {
    signature: &'a Signature,
    store: &'a Store,
    /// Of the equation's variables, and what they stand for so far.
    sorts: &'a [SortId],
    values: Vec<Option<Term>>,
}

impl Matching<'_> {
    /// The condition under which they match, or the variable whose constructor decides that.
    fn condition(&mut self, pattern: &Term, term: &Term) -> Result<Term, VarId> {
        let both = |first, second| Term::app(Head::And, [first, second]);
        Ok(match (pattern, pattern.head(), pattern.arguments()) {
            (Term::Var(own), ..) if !self.is_of(term, self.sorts[*own as usize])? => {
                Term::Bool(false)
            }
            (Term::Var(own), ..) => {
                let first = self.values[*own as usize].get_or_insert_with(|| term.clone());
                Term::binary(Head::Eq, first, term)
            }
            _ if pattern.is_value() => Term::binary(Head::Eq, pattern, term),
            (_, Some(Head::Add), [inner, more]) if self.is_of(term, Signature::NATURAL)? => {
                let less = Term::binary(Head::Monus, term, more);
                both(Term::binary(Head::Le, more, term), self.condition(inner, &less)?)
            }
            (_, Some(Head::Generator(_)), parts) if term.head() == pattern.head() => {
                let mut pairs = parts.iter().zip(term.arguments());
                pairs.try_fold(Term::Bool(true), |all, (part, own)| {
                    Ok::<_, VarId>(both(all, self.condition(part, own)?))
                })?
            }
            _ => match term.variable().filter(|&own| self.is_algebraic(own)) {
                Some(variable) => return Err(variable),
                None => Term::Bool(false),
            },
        })
    }

    fn is_algebraic(&self, variable: VarId) -> bool {
        self.signature.kind(self.store.sort(variable)) == Kind::Algebraic
    }

    fn is_of(&self, term: &Term, sort: SortId) -> Result<bool, VarId> {
        // An unknown number or truth is of the same sorts as a known one.
        let like = match (term, term.head()) {
            (Term::Var(own), _) if self.signature.fits(self.store.sort(*own), sort) => {
                return Ok(true);
            }
            (Term::Var(own), _) => match self.signature.kind(self.store.sort(*own)) {
                Kind::Algebraic | Kind::Object => return Err(*own),
                Kind::Natural | Kind::Integer => &Term::Int(0),
                _ => return Ok(false),
            },
            (_, Some(head)) if (Head::Add..=Head::Div).contains(&head) => &Term::Int(0),
            (_, Some(head)) if !head.is_free() => return Ok(true),
            _ => term,
        };
        Ok(self.signature.has(sort, like))
    }
}
