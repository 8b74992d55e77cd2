//! Small faults planted in a model, and proofs that some of them are no faults.

mod cargo;
mod operators;
mod proofs;

pub use proofs::{Proof, Prover};
use tioco_engine::semantics::{EdgeId, Semantics};
use tioco_model::{Condition, Edge, Network, Span};

use crate::Test;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A bound on a clock or on data has moved.
    Bound,
    Target,
    /// A clock is not reset.
    Reset,
    /// Another value or action is sent, or another value or none is stored.
    Value,
    Dropped,
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["bound", "target", "reset", "value", "dropped"][self as usize]
    }
}

/// One change to one line, and so to every edge that the line stands for.
#[derive(Clone, Debug)]
pub struct Mutant {
    pub kind: Kind,
    /// Where and what, as in `Reader.Open alarm! (line 35): x <= 200ms becomes x <= 201ms`.
    pub name: String,
    pub span: Span,
    process: u32,
    change: Change,
}

#[derive(Clone, Debug)]
enum Change {
    Edges(Vec<(u32, Edge)>),
    Invariant(u32, Condition),
}

/// The mutants of a specification, in the order of its lines. `semantics` counts in nanoseconds.
pub fn mutants(semantics: &Semantics) -> Vec<Mutant> {
    let mut all = operators::of_edges(semantics);
    all.extend(operators::of_invariants(semantics));
    all.sort_by_key(|mutant| (mutant.process, mutant.span.range().start));
    all
}

impl Mutant {
    /// Every index of the original keeps its meaning.
    pub fn apply(&self, original: &Network) -> Network {
        let mut network = original.clone();
        let process = &mut network.processes[self.process as usize];
        match &self.change {
            Change::Invariant(at, invariant) => {
                process.locations[*at as usize].invariant = invariant.clone();
            }
            Change::Edges(edges) => {
                for (at, edge) in edges {
                    let old = std::mem::replace(&mut process.edges[*at as usize], edge.clone());
                    // This adds no behaviour, but makes the new values a class of their own.
                    if edge.sends.contains(&None) && self.kind == Kind::Bound {
                        let guard = edge.guard.clone().and(old.guard.negated());
                        let urgency = tioco_model::Urgency::Lazy;
                        process.edges.push(Edge { guard, urgency, ..edge.clone() });
                    }
                }
            }
        }
        network
    }

    /// Whether the test's path comes to where the change is.
    pub fn is_met_by(&self, test: &Test, original: &Network) -> bool {
        let process = &original.processes[self.process as usize];
        let is_changed = |location: u32| match &self.change {
            Change::Invariant(at, _) => *at == location,
            Change::Edges(edges) => edges.iter().any(|(_, edge)| edge.source == location),
        };
        let taken = test.steps.iter().flat_map(|step| &step.edges);
        let entered = taken.filter(|id| id.process == self.process);
        let initial = (0..).zip(&process.locations).filter(|(_, location)| location.initial);
        let entered = entered.map(|id| process.edges[id.edge as usize].target);
        initial.map(|(at, _)| at).chain(entered).any(is_changed)
    }

    /// Whether the test's path takes a changed edge.
    pub fn is_taken_by(&self, test: &Test) -> bool {
        let mut taken = test.steps.iter().flat_map(|step| &step.edges);
        taken.any(|&taken| self.edges().any(|(id, _)| id == taken))
    }

    fn edges(&self) -> impl Iterator<Item = (EdgeId, &Edge)> {
        let edges = if let Change::Edges(edges) = &self.change { &edges[..] } else { &[] };
        edges.iter().map(|(edge, new)| (EdgeId { process: self.process, edge: *edge }, new))
    }
}
