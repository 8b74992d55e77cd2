//! Giving values to unknowns: one solution, or all of them.

use std::collections::BTreeSet;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use tioco_model::{Diagnostic, symbol_of};
use tioco_solve::{Answer, Op, Solutions};

use super::encode::{LARGEST, Problem};
use super::{Logic, Store, Visit};
use crate::{Head, Kind, Rng, SortId, Stop, Term, VarId};

/// The most values of one variable, and the tallest value, that are enumerated.
const MAX_VALUES: usize = 1 << 20;
const MAX_HEIGHT: u32 = 64;

fn undecided() -> Stop {
    Stop::Limit("the solver could not decide a condition".into())
}

impl Logic {
    /// False only if there is no solution.
    pub fn may_hold(&mut self, store: &Store) -> Result<bool, Stop> {
        if store.is_unconstrained() {
            return Ok(true);
        }
        let signature = self.signature.clone();
        let mut problem = Problem::new(self, &signature, store)?;
        Ok(self.solver.solve(&mut problem.terms, &problem.facts) != Answer::Unsat)
    }

    /// Whether a number may reach `least`.
    pub(crate) fn may_reach(
        &mut self,
        store: &Store,
        number: Term,
        least: i64,
    ) -> Result<bool, Stop> {
        let bounded =
            self.assume(store.clone(), &Term::app(Head::Le, [Term::Int(least), number]))?;
        bounded.map_or(Ok(false), |store| self.may_hold(&store))
    }

    /// The greatest value that a number may have, if that is below `limit`.
    pub(crate) fn greatest(
        &mut self,
        store: &Store,
        number: &Term,
        limit: i64,
    ) -> Result<Option<i64>, Stop> {
        if self.may_reach(store, number.clone(), limit)? {
            return Ok(None);
        }
        let (mut reached, mut beyond) = (0, limit);
        while reached + 1 < beyond {
            let middle = reached.midpoint(beyond);
            *if self.may_reach(store, number.clone(), middle)? {
                &mut reached
            } else {
                &mut beyond
            } = middle;
        }
        Ok(Some(reached))
    }

    /// A solution in which `terms` and the variables of all conditions have values. Without a seed,
    /// the numbers in `terms` are small but not zero where that can be.
    pub fn witness(
        &mut self,
        store: &Store,
        terms: &[Term],
        seed: Option<u64>,
    ) -> Result<Option<Store>, Stop> {
        if store.is_unconstrained() && terms.iter().all(Term::is_value) {
            return Ok(Some(store.clone()));
        }
        let links = store.background().into_iter().flat_map(|own| &own.links).map(|own| &own.0);
        let wanted = self.unknowns(store, terms.iter().chain(store.pending()).chain(links))?;
        let (mut found, mut rng) = (None, seed.map(Rng::seed_from_u64));
        let mut is_doubtful = false;
        self.cases(store, &mut |logic, case| {
            let Some(case) = logic.solve(case, &wanted, terms, &mut rng)? else { return Ok(true) };
            // Rewriting has the last word.
            let mut solution = store.clone();
            for &variable in &wanted {
                solution.bind(variable, logic.resolve(&case, &Term::Var(variable))?);
            }
            found = logic.propagate(solution)?;
            is_doubtful |= found.is_none();
            Ok(found.is_none())
        })?;
        if found.is_none() && is_doubtful { Err(undecided()) } else { Ok(found) }
    }

    fn unknowns<'a>(
        &self,
        store: &Store,
        terms: impl IntoIterator<Item = &'a Term>,
    ) -> Result<Vec<VarId>, Stop> {
        let mut variables = Vec::new();
        for term in terms {
            self.resolve(store, term)?.add_variables(&mut variables);
        }
        Ok(variables)
    }

    /// Binds `wanted` in a case that has no obstacle.
    fn solve(
        &mut self,
        mut case: Store,
        wanted: &[VarId],
        shown: &[Term],
        rng: &mut Option<Rng>,
    ) -> Result<Option<Store>, Stop> {
        let wanted: Vec<_> = wanted.iter().map(|&own| Term::Var(own)).collect();
        for variable in self.unknowns(&case, &wanted)? {
            case = self
                .shape(case, variable, rng, &mut Vec::new())?
                .expect("a failure at the top is an error");
        }
        let signature = self.signature.clone();
        let mut problem = Problem::new(self, &signature, &case)?;
        self.unknowns(&case, &wanted)?
            .into_iter()
            .for_each(|own| _ = problem.number(&Term::Var(own)));
        let mut wishes = Vec::new();
        for variable in self.unknowns(&case, shown)? {
            let (least, most) = match signature.kind(case.sort(variable)) {
                Kind::Natural | Kind::Integer | Kind::Text => (1, 1000),
                Kind::Duration => (0, 10 * tioco_model::time::SECOND),
                _ => continue,
            };
            let number = problem.number(&Term::Var(variable));
            let mut within = |least, most| {
                let [above, below] = [(Op::Ge, least), (Op::Le, most)]
                    .map(|(op, own)| problem.compare(op, number, own));
                problem.terms.binary(Op::And, above, below)
            };
            wishes.push([within(least, most), within(-1000 * most, most << 22)]);
        }
        let seed = rng.as_mut().map(|rng| rng.random());
        let Problem { terms, facts, variables, texts, .. } = &mut problem;
        let mut ask = |facts: &[_]| match seed {
            Some(seed) => self.solver.sample(terms, facts, seed),
            None => self.solver.solve(terms, facts),
        };
        let mut answer =
            ask(&facts.iter().copied().chain(wishes.iter().map(|own| own[0])).collect::<Vec<_>>());
        if !matches!(answer, Answer::Sat(_)) && !wishes.is_empty() {
            answer = ask(facts);
            for wish in wishes
                .iter()
                .flatten()
                .filter(|_| matches!(answer, Answer::Sat(_)))
                .copied()
                .collect::<Vec<_>>()
            {
                facts.push(wish);
                match ask(facts) {
                    better @ Answer::Sat(_) => answer = better,
                    _ => _ = facts.pop(),
                }
            }
        }
        let witness = match answer {
            Answer::Sat(witness) => witness,
            Answer::Unsat => return Ok(None),
            Answer::Unknown => return Err(undecided()),
        };
        let mut names: Vec<_> = texts.iter().map(|text| (symbol_of(text), text.clone())).collect();
        let mut solution = case.clone();
        for &(variable, number) in &*variables {
            let value = terms
                .evaluate(number, &witness)
                .and_then(|own| own.try_into().ok())
                .ok_or_else(undecided)?;
            solution.bind(variable, self.decode(case.sort(variable), value, &mut names));
        }
        Ok(Some(solution))
    }

    /// `names` has the texts that symbols stand for, and gains one for a symbol that is new.
    fn decode(&self, sort: SortId, value: i64, names: &mut Vec<(i64, String)>) -> Term {
        match self.signature.kind(sort) {
            Kind::Truth => Term::Bool(value != 0),
            Kind::Algebraic => Term::atom(Head::Generator(value as u32)),
            Kind::Text if value == 0 => Term::Text(String::new().into()),
            Kind::Text => {
                let known = names.iter().position(|own| own.0 == value).unwrap_or_else(|| {
                    let mut unused = (1..).map(|serial| format!("text-{serial}"));
                    let text = unused.find(|text| names.iter().all(|own| own.1 != *text));
                    names.push((value, text.expect("there is no end of texts")));
                    names.len() - 1
                });
                Term::Text(names[known].1.clone().into())
            }
            _ => Term::Int(value),
        }
    }

    /// Gives a variable constructors until only scalars are open. A sort is not used within itself
    /// more often than it must be, or three times with a seed.
    fn shape(
        &self,
        store: Store,
        variable: VarId,
        rng: &mut Option<Rng>,
        around: &mut Vec<SortId>,
    ) -> Result<Option<Store>, Stop> {
        let sort = store.sort(variable);
        if self.signature.is_scalar(sort) {
            return Ok(Some(store));
        }
        if around.iter().filter(|&&own| own == sort).count() > if rng.is_some() { 3 } else { 0 } {
            return Ok(None);
        }
        let mut forms = self.forms(&store, sort);
        rng.iter_mut().for_each(|rng| forms.shuffle(rng));
        around.push(sort);
        let mut shaped = None;
        for (mut store, form) in forms {
            store.bind(variable, form.clone());
            shaped = Some(store);
            for part in Term::variables_of([&form]) {
                shaped =
                    shaped.map(|store| self.shape(store, part, rng, around)).transpose()?.flatten();
            }
            if shaped.is_some() {
                break;
            }
        }
        around.pop();
        match shaped {
            None if around.is_empty() => {
                let name = &self.signature.sort(sort).name;
                Err(Diagnostic::error(format!(
                    "a value of the sort `{name}` is needed, and none can be chosen"
                ))
                .into())
            }
            _ => Ok(shaped),
        }
    }

    /// Visits each way to give `terms` values that is part of a solution. False if `visit` ended it.
    pub(crate) fn solutions(
        &mut self,
        store: Store,
        terms: &[Term],
        visit: Visit,
    ) -> Result<bool, Stop> {
        let Some(&variable) = self.unknowns(&store, terms)?.first() else {
            return if self.witness(&store, &[], None)?.is_some() {
                visit(self, store)
            } else {
                Ok(true)
            };
        };
        let (sort, mut choices) = (store.sort(variable), Vec::new());
        if self.signature.is_scalar(sort) {
            choices.extend(
                self.values(&store, variable)?.into_iter().map(|value| (store.clone(), value)),
            );
        } else {
            for term in terms {
                if self.resolve(&store, term)?.any(&mut |own| is_too_tall(own, variable)) {
                    return Err(Stop::Endless(sort));
                }
            }
            choices = self.forms(&store, sort);
            // The deep forms come first, so that a sort without end shows before its many small values.
            choices.sort_by_key(|own| std::cmp::Reverse(own.1.arguments().len()));
        }
        for (mut store, value) in choices {
            let is_whole = value.is_value();
            store.bind(variable, value);
            let Some(store) = self.propagate(store)? else { continue };
            if (is_whole || self.witness(&store, &[], None)?.is_some())
                && !self.solutions(store, terms, visit)?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn values(&mut self, store: &Store, variable: VarId) -> Result<Vec<Term>, Stop> {
        let (sort, signature) = (store.sort(variable), self.signature.clone());
        let (mut values, mut names) = (BTreeSet::new(), Vec::new());
        self.cases(store, &mut |logic, case| {
            let mut problem = Problem::new(logic, &signature, &case)?;
            let number = problem.number(&logic.resolve(&case, &Term::Var(variable))?);
            names.extend(problem.texts.iter().map(|text| (symbol_of(text), text.clone())));
            match logic.solver.enumerate(&mut problem.terms, &problem.facts, &[number], MAX_VALUES)
            {
                Solutions::All(tuples) => values.extend(tuples.into_iter().flatten()),
                Solutions::TooMany => return Err(Stop::Endless(sort)),
                Solutions::Unknown => return Err(undecided()),
            }
            // A range that only the solver's own limit closes is not closed.
            if values.len() > MAX_VALUES || values.last() == Some(&LARGEST) {
                Err(Stop::Endless(sort))
            } else {
                Ok(true)
            }
        })?;
        Ok(values.into_iter().map(|value| self.decode(sort, value, &mut names)).collect())
    }
}

fn is_too_tall(term: &Term, variable: VarId) -> bool {
    matches!(term.head(), Some(Head::Generator(_)))
        && term.height() > MAX_HEIGHT
        && term.mentions(variable)
}
