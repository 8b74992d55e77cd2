//! The states that a program may be in, given what it has answered.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::{Marks, Net, State};
use crate::{Stop, Term};

const MAX_STATES: usize = 10_000;

/// An observation, or `None` for a refusal.
pub type Answer = Option<Term>;

#[derive(Clone)]
pub struct Tracker {
    pub net: Net,
    states: Vec<State>,
    /// The axioms that have certainly fired, over all runs.
    pub fired: BTreeSet<u32>,
}

impl Tracker {
    pub fn new(net: Net) -> Self {
        Self { states: vec![net.initial()], net, fired: BTreeSet::new() }
    }

    pub fn reset(&mut self) {
        self.states = vec![self.net.initial()];
    }

    /// There is at least one.
    pub fn states(&self) -> &[State] {
        &self.states
    }

    /// What the specification allows, each with the axioms of one way to give it. A stimulus may be
    /// refused only in a state that has no move for it.
    pub fn answers(&mut self, stimulus: &Term) -> Result<Vec<(Answer, Marks)>, Stop> {
        let (mut answers, mut seen) = (Vec::new(), HashSet::default());
        for state in &self.states {
            let moves = self.net.moves(state, stimulus)?;
            let taken = moves.iter().map(|own| (Some(own.observation.clone()), own.marks.clone()));
            let all = taken.chain(moves.is_empty().then(|| (None, Marks::default())));
            answers.extend(all.filter(|own| seen.insert(own.0.clone())));
        }
        Ok(answers)
    }

    /// Keeps the states that an answer which passes `is_given` leads to. False, with nothing
    /// changed, if there is none.
    pub fn advance(
        &mut self,
        stimulus: &Term,
        is_given: impl Fn(Option<&Term>) -> bool,
    ) -> Result<bool, Stop> {
        let (mut next, mut seen, mut fired) = (Vec::new(), HashSet::default(), None::<Vec<u32>>);
        for state in &self.states {
            let moves = self.net.moves(state, stimulus)?;
            let taken = moves
                .iter()
                .filter(|own| is_given(Some(&own.observation)))
                .map(|own| (&own.state, &own.marks[..]));
            for (state, marks) in
                taken.chain((moves.is_empty() && is_given(None)).then_some((state, &[][..])))
            {
                let axioms = fired.get_or_insert_with(|| marks.iter().map(|own| own.0).collect());
                axioms.retain(|axiom| marks.iter().any(|own| own.0 == *axiom));
                next.extend(seen.insert(state.clone()).then(|| state.clone()));
            }
        }
        if next.len() > MAX_STATES {
            return Err(Stop::Limit(format!(
                "the program may be in more than {MAX_STATES} states"
            )));
        }
        let Some(fired) = fired else { return Ok(false) };
        self.states = next;
        self.fired.extend(fired);
        Ok(true)
    }
}
