//! Concrete runs: what witnesses and counterexamples are made of.

use smallvec::SmallVec;
use tioco_model::{ActionId, Diagnostic, Message, Nanos, Network, Observed, Record, Span, Values};

use crate::semantics::EdgeId;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    /// The slots of the initial state; empty if there is none.
    pub start: Vec<i64>,
    pub steps: Vec<Step>,
    /// Time passes up to here after the last step.
    pub end: Nanos,
    pub ending: Ending,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// From the start of the run.
    pub time: Nanos,
    /// `None` for `tau`.
    pub action: Option<ActionId>,
    pub values: Values,
    /// The sender comes first.
    pub edges: SmallVec<[EdgeId; 2]>,
    /// The slots afterwards.
    pub state: Vec<i64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// The run has got to where it was to go.
    #[default]
    Reached,
    /// The steps from this index on can be repeated for ever, though perhaps with other delays.
    Loops { from: usize },
    /// Time can pass for ever.
    Waits,
    /// No step is possible, now or later.
    Deadlocks,
}

/// A fault of a model, and how to get there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub diagnostic: Diagnostic,
    pub run: Run,
}

impl Run {
    /// What an observer sees: the inputs and outputs, then the silence up to the end.
    pub fn records(&self, network: &Network) -> Vec<Record> {
        let visible = self.steps.iter().filter_map(|step| {
            let action = step.action.filter(|&action| network.actions[action].is_visible())?;
            let message = Message { action, values: step.values.clone() };
            Some(Record::at(step.time, Observed::Message(message)))
        });
        let mut records: Vec<_> = visible.collect();
        if self.end > records.last().map_or(0, |record| record.time) {
            records.push(Record::at(self.end, Observed::Silence));
        }
        records
    }

    pub fn last_state(&self) -> &[i64] {
        self.steps.last().map_or(&self.start, |step| &step.state)
    }
}

impl Step {
    /// Where its edges are written.
    pub fn spans<'a>(&'a self, network: &'a Network) -> impl Iterator<Item = &'a Span> {
        self.edges
            .iter()
            .map(|id| &network.processes[id.process as usize].edges[id.edge as usize].span)
    }
}
