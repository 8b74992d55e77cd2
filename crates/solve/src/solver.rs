//! The queries, and the order of the stages that answer them.

use std::fmt;
use std::sync::Arc;

use crate::domains::Domains;
use crate::op::Op;
use crate::oracle::{self, Oracle};
use crate::problem::{Outcome, Problem};
use crate::range::Range;
use crate::search::{Budget, Pick, Search};
use crate::terms::{Kind, Term, Terms};
use crate::witness::Witness;
use crate::{blast, linear};

/// Visits times nodes; enough to try every factor of a 32-bit number.
const LONG_SEARCH: usize = 2_000_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Sat(Witness),
    Unsat,
    /// Every budget ran out, or a term may leave `i128`. There may well be a solution.
    Unknown,
}

/// Keeps only working memory between queries: no answer depends on an earlier one. Queries leave
/// the arena as they found it.
#[derive(Clone, Default)]
pub struct Solver {
    oracle: Option<Arc<dyn Oracle>>,
    assertions: Vec<Term>,
    pub(crate) problem: Problem,
    pub(crate) search: Search,
}

impl fmt::Debug for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Solver").field("oracle", &self.oracle.is_some()).finish_non_exhaustive()
    }
}

impl Solver {
    pub fn new() -> Solver {
        Solver::default()
    }

    /// A solver that asks `oracle` what it cannot decide itself.
    pub fn with_oracle(oracle: Arc<dyn Oracle>) -> Solver {
        Solver { oracle: Some(oracle), ..Solver::default() }
    }

    /// A witness that makes every assertion non-zero, with a liking for values near zero.
    pub fn solve(&mut self, terms: &mut Terms, assertions: &[Term]) -> Answer {
        self.answer(terms, assertions, &mut Pick::NearZero)
    }

    /// A random witness, spread over the disjuncts and over the solutions of each, though not
    /// uniformly.
    pub fn sample(&mut self, terms: &mut Terms, assertions: &[Term], seed: u64) -> Answer {
        self.answer(terms, assertions, &mut Pick::random(seed))
    }

    /// A witness that is proved to give `objective` its least value.
    pub fn minimize(&mut self, terms: &mut Terms, assertions: &[Term], objective: Term) -> Answer {
        if let Err(outcome) = self.load_narrowed(terms, assertions, &[objective]) {
            return self.conclude(terms, outcome, &mut Pick::NearZero);
        }
        let mut floor = self.search.domains.ranges[self.problem.place(objective)].lo;
        // Narrowing usually finds the optimum itself.
        match self.solve_below(terms, assertions, objective, floor) {
            Answer::Unsat => floor += 1,
            answer => return answer,
        }
        let mut best = self.solve(terms, assertions);
        let mut probes = 0u32;
        while let Answer::Sat(witness) = &best {
            let Some(value) = terms.evaluate(objective, witness) else {
                return Answer::Unknown;
            };
            if value <= floor {
                break;
            }
            // Witnesses often lie at a vertex, so bisection pauses to ask whether this one is best.
            let bound =
                if probes.is_multiple_of(4) { value - 1 } else { floor.midpoint(value - 1) };
            probes += 1;
            match self.solve_below(terms, assertions, objective, bound) {
                Answer::Unsat => floor = bound + 1,
                answer => best = answer,
            }
        }
        best
    }

    /// A witness that is proved to give `objective` its greatest value.
    pub fn maximize(&mut self, terms: &mut Terms, assertions: &[Term], objective: Term) -> Answer {
        terms.scoped(|terms| {
            let zero = terms.constant(0);
            let negated = terms.binary(Op::Sub, zero, objective);
            self.minimize(terms, assertions, negated)
        })
    }

    fn solve_below(
        &mut self,
        terms: &mut Terms,
        assertions: &[Term],
        term: Term,
        bound: i128,
    ) -> Answer {
        terms.scoped(|terms| {
            let mut assertions = smallvec::SmallVec::<[Term; 16]>::from_slice(assertions);
            assertions.push(terms.compare(Op::Le, term, bound));
            self.solve(terms, &assertions)
        })
    }

    fn answer(&mut self, terms: &mut Terms, assertions: &[Term], pick: &mut Pick) -> Answer {
        let outcome = match self.load(terms, assertions, &[]) {
            Ok(()) => self.decide(&[], pick),
            Err(outcome) => outcome,
        };
        self.conclude(terms, outcome, pick)
    }

    /// Sets up the problem, unless the outcome is plain without it.
    pub(crate) fn load(
        &mut self,
        terms: &mut Terms,
        assertions: &[Term],
        watched: &[Term],
    ) -> Result<(), Outcome> {
        terms.scoped(|terms| {
            self.assertions.clear();
            self.assertions.extend(assertions.iter().map(|&term| terms.truth(term)));
            if terms.variables.iter().any(|(lo, hi)| lo > hi)
                || self.assertions.iter().any(|&term| terms.node(term).range == Range::FALSE)
            {
                return Err(Outcome::Unsat);
            }
            if self.assertions.iter().chain(watched).any(|&term| terms.node(term).overflows) {
                return Err(Outcome::Unknown);
            }
            self.problem.load(terms, &self.assertions, watched);
            Ok(())
        })
    }

    pub(crate) fn load_narrowed(
        &mut self,
        terms: &mut Terms,
        assertions: &[Term],
        watched: &[Term],
    ) -> Result<(), Outcome> {
        self.load(terms, assertions, watched)?;
        self.narrow(&[]).ok_or(Outcome::Unsat)
    }

    fn restart(&mut self, bounds: &[(usize, Range)]) -> Option<()> {
        let domains = &mut self.search.domains;
        domains.reset(&self.problem)?;
        bounds.iter().try_for_each(|&(node, range)| domains.restrict(node, range))
    }

    /// Narrows the loaded problem afresh, within the given bounds of variables.
    pub(crate) fn narrow(&mut self, bounds: &[(usize, Range)]) -> Option<()> {
        self.restart(bounds)?;
        self.search.domains.narrow(&self.problem)
    }

    /// Decides the loaded problem within the given bounds of variables.
    pub(crate) fn decide(&mut self, bounds: &[(usize, Range)], pick: &mut Pick) -> Outcome {
        if self.restart(bounds).is_none() {
            return Outcome::Unsat;
        }
        let budget = Budget::short(&self.problem);
        self.search.run(&mut self.problem, pick, budget).or_else(|| self.decide_hard(bounds, pick))
    }

    #[cold]
    fn decide_hard(&mut self, bounds: &[(usize, Range)], pick: &mut Pick) -> Outcome {
        if self.narrow(bounds).is_none() {
            return Outcome::Unsat;
        }
        let domains = self.search.domains.clone();
        linear::solve(&mut self.problem, &domains.ranges, pick)
            .or_else(|| self.decide_products(&domains, pick))
            .or_else(|| blast::solve(&mut self.problem, &domains.ranges, pick))
            .or_else(|| match &self.oracle {
                Some(oracle) => oracle::solve(&mut self.problem, &domains.ranges, oracle.as_ref()),
                None => Outcome::Unknown,
            })
    }

    /// Multipliers make hard circuits, but intervals follow them well unless bits are involved.
    fn decide_products(&mut self, domains: &Domains, pick: &mut Pick) -> Outcome {
        let problem = &mut self.problem;
        if !linear::has_products(problem, &domains.ranges) {
            return Outcome::Unknown;
        }
        linear::solve_pinned(problem, domains, pick).or_else(|| {
            let steps = if problem.has_bit_operations() { LONG_SEARCH / 64 } else { LONG_SEARCH };
            let budget = Budget::visits(steps / problem.len());
            let pick = if pick.rng().is_some() { pick } else { &mut Pick::Middle };
            self.search.run(problem, pick, budget)
        })
    }

    /// Turns an outcome into an answer, with values for the variables that the problem lacks.
    fn conclude(&self, terms: &Terms, outcome: Outcome, pick: &mut Pick) -> Answer {
        match outcome {
            Outcome::Unsat => return Answer::Unsat,
            Outcome::Unknown => return Answer::Unknown,
            Outcome::Sat => {}
        }
        let Problem { variables, kinds, values, .. } = &self.problem;
        let mut solved = variables.iter().peekable();
        let values = terms.variables.iter().zip(0..).map(|(&(lo, hi), index)| {
            match solved.next_if(|&&node| matches!(kinds[node], Kind::Variable(i) if i == index)) {
                Some(&node) => values[node] as i64,
                None => pick.value(Range::new(lo.into(), hi.into()), 1) as i64,
            }
        });
        Answer::Sat(Witness { values: values.collect() })
    }
}
