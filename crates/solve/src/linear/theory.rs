//! Feeds the SAT solver's literals to the simplex, and its conflicts back.

use batsat::{Lit, Theory, TheoryArg};

use super::simplex::{Bound, Side, Simplex, Stop};
use crate::problem::Outcome;

/// The assignments that may be passed over undecided, in the hope of an easier one.
const MAX_SKIPPED: usize = 4;

pub(super) struct Arithmetic {
    pub simplex: Simplex,
    /// By SAT variable: the column and the upper bound that it asserts when true.
    atoms: Vec<Option<(usize, i128)>>,
    /// How much of the SAT solver's trail the simplex has been told.
    told: usize,
    /// For each decision level, `told` and the simplex's mark at its start.
    levels: Vec<(usize, usize)>,
    skipped: usize,
    /// Set when the theory ends the search itself.
    verdict: Option<Outcome>,
}

impl Arithmetic {
    pub fn new(simplex: Simplex) -> Arithmetic {
        Arithmetic {
            simplex,
            atoms: Vec::new(),
            told: 0,
            levels: Vec::new(),
            skipped: 0,
            verdict: None,
        }
    }

    /// Lets a positive literal mean `column <= bound`.
    pub fn add_atom(&mut self, literal: Lit, column: usize, bound: i128) {
        let index = literal.var().idx() as usize;
        self.atoms.resize(self.atoms.len().max(index + 1), None);
        self.atoms[index] = Some((column, bound));
    }

    /// What the SAT solver's outcome is worth.
    pub fn qualify(&self, outcome: Outcome) -> Outcome {
        match self.verdict.unwrap_or(outcome) {
            Outcome::Unsat if self.skipped > 0 => Outcome::Unknown,
            outcome => outcome,
        }
    }

    fn check(&mut self, trail: &[Lit], whole: bool) -> Result<(), Stop> {
        for &literal in &trail[self.told..] {
            if let Some(&Some((column, bound))) = self.atoms.get(literal.var().idx() as usize) {
                let (side, value) =
                    if literal.sign() { (Side::Upper, bound) } else { (Side::Lower, bound + 1) };
                let reason = (!self.levels.is_empty()).then_some(literal);
                self.simplex.tighten(column, side, Bound { value, reason })?;
            }
            self.told += 1;
        }
        self.simplex.check()?;
        if !whole || self.simplex.make_whole()? {
            return Ok(());
        }
        self.skipped += 1;
        if self.skipped > MAX_SKIPPED {
            return Err(Stop::GaveUp);
        }
        Err(Stop::Conflict(
            self.simplex.columns.iter().flat_map(|column| column.reasons()).collect(),
        ))
    }

    fn react(&mut self, solver: &mut TheoryArg, whole: bool) {
        if self.verdict.is_some() {
            return;
        }
        self.verdict = match self.check(solver.model(), whole) {
            Ok(()) => return,
            Err(Stop::GaveUp) => Some(Outcome::Unknown),
            Err(Stop::Conflict(reasons)) if reasons.is_empty() => Some(Outcome::Unsat),
            Err(Stop::Conflict(reasons)) => {
                let clause: Vec<Lit> = reasons.into_iter().map(|reason| !reason).collect();
                return solver.raise_conflict(&clause, false);
            }
        };
        self.simplex.fuel.burn(usize::MAX);
    }
}

impl Theory for Arithmetic {
    fn partial_check(&mut self, solver: &mut TheoryArg) {
        self.react(solver, false);
    }

    fn final_check(&mut self, solver: &mut TheoryArg) {
        self.react(solver, true);
    }

    fn create_level(&mut self) {
        self.levels.push((self.told, self.simplex.mark()));
    }

    fn pop_levels(&mut self, count: usize) {
        if let Some((told, mark)) = self.levels.drain(self.levels.len() - count..).next() {
            self.told = told;
            self.simplex.restore(mark);
        }
    }

    fn n_levels(&self) -> usize {
        self.levels.len()
    }

    fn explain_propagation(&mut self, _: Lit) -> &[Lit] {
        unreachable!("this theory propagates nothing")
    }
}
