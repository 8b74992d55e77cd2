//! The state estimate: every state that a model can be in, given what was observed.
//!
//! An observed event is only known to have happened within an interval, and events on different
//! streams may have happened in either order. So the estimate is kept at a *horizon*, the time up
//! to which every event has been seen. Each of its states also records how many of the pending
//! events it has already taken. Zones carry one more clock, `now`, that is never reset.

mod anywhere;
mod explain;
mod frontier;
mod outlook;
mod parked;
mod pending;
mod point;
mod search;
mod times;

pub use explain::{Expectation, Offence, StateView, Violation};
pub use outlook::{InputTimes, Outlook, Prospect};
pub use parked::Parked;
pub use search::Unseen;
pub use times::Times;
use tioco_model::time::MAX_DURATION;
use tioco_model::{Direction, Nanos, Observed, Record, Timing};

use self::anywhere::{Starts, Survey, Whereabouts};
use self::pending::Pending;
use self::point::Point;
use self::search::{Node, Search};
use crate::Halt;
use crate::coverage::Coverage;
use crate::semantics::Semantics;

/// The default cap on the number of states.
pub const MAX_STATES: usize = 200_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The model of the program. An input must be specified in every state.
    Specification,
    /// The model of the tester, whose outputs are the program's inputs. Any state may explain an
    /// event.
    Environment,
}

/// Why the estimate ends. Call [`Estimate::restart`] before using it again.
#[derive(Clone, Debug)]
pub enum Stop {
    Violation(Box<Violation>),
    Halt(Halt),
}

impl From<Halt> for Stop {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

#[derive(Clone)]
pub struct Estimate {
    semantics: Semantics,
    role: Role,
    max_states: usize,
    initial: Vec<std::sync::Arc<[i64]>>,
    run: Run,
    survey: Option<std::sync::Arc<Survey>>,
    search: Search,
    coverage: Coverage,
}

/// What is known of one run.
#[derive(Clone, Default)]
struct Run {
    timing: Timing,
    horizon: Nanos,
    /// The estimate while it is one state with known clocks; otherwise it is in `frontier`.
    point: Option<Point>,
    frontier: Vec<Node>,
    pending: Pending,
    /// How many events were still pending after the last advance.
    backlog: usize,
    /// The tag and the horizon of the last record.
    latest: (u64, Nanos),
    /// The earliest time of the last event that is no longer pending.
    settled: Nanos,
    /// The states that the run may have started in, if not the initial ones, until one is left.
    starts: Option<Starts>,
    /// What is known while the state is not.
    adrift: Option<Box<Whereabouts>>,
}

impl Run {
    fn states(&self) -> impl Iterator<Item = &[i64]> {
        let zones = self.frontier.iter().map(|node| &node.state[..]);
        self.point.iter().map(|point| &point.state[..]).chain(zones)
    }

    fn values_in_use(&self) -> impl Iterator<Item = i64> {
        let pending = self.pending.events().filter_map(|event| event.record.message());
        self.states().chain(pending.map(|message| &message.values[..])).flatten().copied()
    }
}

impl Estimate {
    /// `semantics` counts in nanoseconds. The estimate starts with exact timing.
    pub fn new(mut semantics: Semantics, role: Role, max_states: usize) -> Result<Self, Halt> {
        let mut estimate = Self {
            initial: semantics.initial_states()?.into_iter().map(Into::into).collect(),
            coverage: Coverage::new(semantics.network()),
            search: Search::new(semantics.network().dimension()),
            semantics,
            role,
            max_states,
            run: Run::default(),
            survey: None,
        };
        estimate.restart(Timing::default());
        Ok(estimate)
    }

    /// Goes back to the initial states. Coverage is kept.
    pub fn restart(&mut self, timing: Timing) {
        self.restart_from(timing, None);
    }

    /// From now on, up to `count` inputs and outputs of each run may be missing from its records.
    pub fn allow_losses(&mut self, count: u32) {
        self.search.max_lost = count;
    }

    pub fn limit_states(&mut self, max_states: usize) {
        self.max_states = max_states;
    }

    /// From now on, an input only rules out the states that do not specify it, as in UPPAAL TRON.
    pub fn forgive_refusals(&mut self) {
        self.search.forgives = true;
    }

    /// Whether that has happened. The program may have been free from then on.
    pub fn has_forgiven(&self) -> bool {
        self.search.has_forgiven
    }

    fn restart_from(&mut self, timing: Timing, starts: Option<Starts>) {
        let (horizon, pending) = (timing.start.0, Pending::new(timing.tolerance));
        let (latest, settled) = ((0, horizon), horizon);
        self.run = Run { timing, horizon, pending, latest, settled, starts, ..Run::default() };
        self.search.origin = horizon.min(0);
        self.run.frontier = self.unstarted(self.run.horizon, self.run.horizon).collect();
        self.settle();
    }

    /// Takes in the next record. `tag` identifies it in a [`Violation`], and grows with each one.
    ///
    /// With a tolerance, a violation shows only once the horizon has passed it.
    pub fn observe(&mut self, record: &Record, tag: u64) -> Result<(), Stop> {
        if record.until.max(record.time) > MAX_DURATION {
            return Err(Halt::limit("the run is longer than the limit of nine years").into());
        }
        if self.is_adrift() {
            self.drift(record);
            if self.is_adrift() {
                return Ok(());
            }
        }
        let tolerance = self.run.timing.tolerance;
        let horizon =
            (record.heard - tolerance.latency - tolerance.resolution).max(self.run.horizon);
        self.run.latest = (tag, horizon);
        if self.observe_at_point(record) {
            return Ok(());
        }
        self.leave_point();
        if record.observed != Observed::Silence {
            let is_sent = record.message().is_some_and(|message| {
                let direction = self.semantics.network().actions[message.action].direction;
                (direction == Direction::Input) == (self.role == Role::Specification)
            });
            self.run.pending.push(record, is_sent, tag);
        }
        // Each advance goes over all pending events, so in a burst they are taken in batches.
        if self.run.pending.len() > 32
            && self.run.pending.len() < 2 * self.run.backlog
            && record.observed != Observed::Silence
        {
            return Ok(());
        }
        self.advance(horizon)
    }

    /// Judges the events that are still pending when nothing more will be observed.
    pub fn finish(&mut self) -> Result<(), Stop> {
        if self.run.pending.len() == 0 {
            return Ok(());
        }
        self.advance(self.run.latest.1)?;
        self.drain()
    }

    pub fn semantics(&self) -> &Semantics {
        &self.semantics
    }

    pub fn semantics_mut(&mut self) -> &mut Semantics {
        &mut self.semantics
    }

    pub fn coverage(&self) -> &Coverage {
        &self.coverage
    }

    /// Counts only the edges that are `in_use`, by process, and the states that they lead to.
    pub fn restrict_coverage(&mut self, in_use: &[Vec<bool>]) {
        let mut coverage = self.coverage.clone();
        coverage.restrict(self.semantics().network(), in_use);
        self.coverage = coverage;
    }

    /// How many events have not been judged yet.
    pub fn pending(&self) -> usize {
        self.run.pending.len()
    }

    /// Whether stopwatches have made the estimate larger than the truth. A violation is still
    /// certain then, but the lack of one is not.
    pub fn is_approximate(&self) -> bool {
        self.search.approximated
    }

    /// The discrete states at the horizon, one for each zone.
    pub fn states(&self) -> impl Iterator<Item = &[i64]> {
        self.run.states()
    }

    /// Every number in a state or a pending event, so also every symbol that is still needed.
    pub fn values_in_use(&self) -> impl Iterator<Item = i64> {
        self.run.values_in_use()
    }
}
