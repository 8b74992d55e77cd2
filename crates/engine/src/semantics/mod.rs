//! What a network means: the one successor function that every analysis calls.
//!
//! A discrete state is a slice of slots. From it, [`Semantics`] gives the [`Move`]s that the data
//! allows, the [`Effect`] of each, and the [`DelayRules`] for letting time pass. All three speak
//! of clocks in plain constraints, which the caller applies to a zone or to a single valuation.

mod aim;
mod choices;
mod clauses;
mod clock_bounds;
mod course;
mod deadlines;
mod delay;
mod effect;
mod guesses;
mod initial;
mod moves;
mod open_path;
mod path;
mod path_times;
mod picker;
mod ranges;
mod situation;
mod symbolic;
mod tables;
mod window;

use std::sync::Arc;

pub use aim::{Aim, Compared, conjuncts};
pub use choices::Breadth;
pub(crate) use clauses::constant_constraint;
pub use clauses::{Clause, Clauses};
pub use clock_bounds::{ClockBounds, NO_BOUND, UNBOUNDED};
pub use course::{Course, Stage};
pub use delay::{Delay, DelayRules};
pub use effect::Effect;
pub use moves::Move;
pub use open_path::OpenPath;
pub use path::{Hint, Solution, Step, Unsolved};
pub use picker::Picker;
pub use ranges::Ranges;
pub use situation::{Doubts, Situation, Transition};
pub use tables::EdgeId;
use tioco_model::{ActionId, Direction, Edge, Machine, Message, Network};
use tioco_solve::Solver;
pub use window::Window;

use self::deadlines::GuardCache;
use self::symbolic::Symbolic;
use self::tables::Tables;

/// Cloning shares the tables and copies the working memory, so each thread can have its own.
#[derive(Clone)]
pub struct Semantics {
    tables: Arc<Tables>,
    stepper: Stepper,
}

/// The working memory, apart from the tables so that both can be borrowed at once.
#[derive(Clone)]
struct Stepper {
    machine: Machine,
    symbolic: Symbolic,
    solver: Solver,
    open_guards: GuardCache,
}

impl Semantics {
    /// Constraints count time in the network's own unit.
    pub fn new(network: Network, solver: Solver) -> Self {
        let tables = Arc::new(Tables::new(network));
        let stepper = Stepper {
            machine: Machine::new(&tables.network),
            symbolic: Symbolic::new(&tables.network),
            solver,
            open_guards: GuardCache::default(),
        };
        Self { tables, stepper }
    }

    /// Constraints count time in nanoseconds, as observations do.
    pub fn in_nanoseconds(mut network: Network, solver: Solver) -> Self {
        network.refine_time_unit(1);
        Self::new(network, solver)
    }

    pub fn network(&self) -> &Network {
        &self.tables.network
    }

    pub fn solver(&self) -> &Solver {
        &self.stepper.solver
    }

    pub fn edge(&self, id: EdgeId) -> &Edge {
        self.tables.edge(id)
    }

    /// The edges that leave the current locations, whether or not they are enabled.
    pub fn edges_from<'a>(&'a self, state: &'a [i64]) -> impl Iterator<Item = EdgeId> + 'a {
        (0..self.network().processes.len() as u32).flat_map(move |process| {
            self.tables.site(state, process).edges.iter().map(move |&edge| EdgeId { process, edge })
        })
    }

    /// The edges that leave the target of an edge.
    pub fn edges_after(&self, id: EdgeId) -> impl Iterator<Item = EdgeId> {
        let site = self.tables.site_at(id.process, self.edge(id).target);
        site.edges.iter().map(move |&edge| EdgeId { edge, ..id })
    }

    pub fn is_at_source(&self, state: &[i64], id: EdgeId) -> bool {
        state[self.network().processes[id.process as usize].slot as usize]
            == i64::from(self.edge(id).source)
    }

    /// Whether the slots of a message form values of its parameters' types.
    pub fn is_well_formed(&mut self, message: &Message) -> bool {
        let slots = &self.tables.actions[message.action].slots;
        slots.iter().zip(&message.values).all(|(slot, value)| (slot.lo..=slot.hi).contains(value))
            && self.stepper.is_laid_out(&self.tables, message.action, &message.values)
    }

    /// The syncs in which an edge can take part.
    pub fn syncs_of(&self, id: EdgeId) -> &[u32] {
        &self.tables.port(id).syncs
    }

    pub fn action_of(&self, sync: u32) -> Option<ActionId> {
        self.network().syncs[sync as usize].action
    }

    /// `Internal` for `tau` too.
    pub fn direction(&self, sync: u32) -> Direction {
        self.tables.direction(sync)
    }

    /// Whether an edge's bounds on clocks depend on the values that it binds.
    pub fn is_timed_by_values(&self, id: EdgeId) -> bool {
        let width =
            self.tables.port(id).action.map_or(0, |action| self.tables.actions[action].slots.len());
        self.tables.timing_reads(self.edge(id), width).contains(&true)
    }

    pub fn clock_bounds(&self) -> &ClockBounds {
        &self.tables.clock_bounds
    }
}
