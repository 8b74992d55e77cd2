//! Judging a recorded trace again, to see the states, edges and deadlines along the way.

use tioco_engine::estimate::{Estimate, Outlook, Prospect, StateView, Unseen};
use tioco_engine::semantics::{Clauses, EdgeId, Move, NO_BOUND, Window};
use tioco_model::time::MAX_DURATION;
use tioco_model::{Direction, Message, Nanos, Record, Timing};
use tioco_zones::{Bound, Constraint};

const MAX_STATES_SHOWN: usize = 6;

/// An output on an edge that has a deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Response {
    pub edge: EdgeId,
    /// From the event that started the clock.
    pub took: Nanos,
    /// The least and the most that the edge allows on that clock.
    pub opens: Nanos,
    pub bound: Nanos,
}

pub(crate) struct Narrator {
    estimate: Estimate,
    /// Whether the estimate has explained everything since the start.
    is_following: bool,
    /// How far from its timestamp an event may have happened.
    slack: Nanos,
    /// Of the start and of each event so far.
    times: Vec<Nanos>,
    outlook: Outlook,
    moves: Vec<Move>,
}

impl Narrator {
    /// It tells nothing until it is restarted.
    pub fn new(estimate: Estimate) -> Self {
        let (times, outlook, moves) = Default::default();
        Self { estimate, is_following: false, slack: 0, times, outlook, moves }
    }

    pub fn restart(&mut self, timing: Timing) {
        self.estimate.restart(timing);
        self.slack = timing.tolerance.latency + timing.tolerance.resolution;
        self.times = vec![timing.start.0];
        self.is_following = true;
    }

    /// Gives the edges that may have taken the record, and how it met its deadline.
    pub fn observe(&mut self, record: &Record) -> (Vec<EdgeId>, Option<Response>) {
        let mut told = Default::default();
        if let Some(message) = record.message().filter(|_| self.is_following) {
            let near = (record.time - self.slack, record.until + self.slack + 1);
            // An event at the wrong time still belongs to an edge.
            let ever = (self.times[self.times.len() - 1] - self.slack, MAX_DURATION);
            let mut found =
                [near, ever].into_iter().map(|it| self.taking(message, record.time, it));
            told = found.find(|(edges, _)| !edges.is_empty()).unwrap_or_default();
            self.times.push(record.time);
        }
        let tag = self.times.len() as u64;
        self.is_following = self.is_following && self.estimate.observe(record, tag).is_ok();
        told
    }

    /// The states once everything up to `time` has happened.
    pub fn states(&mut self, time: Nanos) -> Vec<StateView> {
        if !self.is_following || !self.look((time, time + self.slack + Nanos::from(self.slack > 0)))
        {
            return Vec::new();
        }
        let mut ceilings = vec![0; self.estimate.semantics().network().dimension()];
        let mut views: Vec<StateView> = Vec::new();
        for prospect in self.outlook.iter() {
            self.estimate.semantics().clock_bounds().ceilings(prospect.state, &mut ceilings);
            let value = |clock: usize| {
                let zero = self.estimate.zero_times(prospect, clock);
                let least = zero.last().map_or(0, |last| (time - last).max(0));
                let window = match ceilings[clock] {
                    // Beyond its ceiling, a clock's value is no longer tracked.
                    ceiling if least > ceiling => {
                        Window { opens: Bound::lt(-ceiling), closes: Bound::INFINITY }
                    }
                    _ => Window::between(least, (time - zero.first()).max(least)),
                };
                (clock, window)
            };
            let clocks =
                (1..ceilings.len()).filter(|&clock| ceilings[clock] != NO_BOUND).map(value);
            if let Some(known) = views.iter_mut().find(|view| view.state == prospect.state) {
                known
                    .clocks
                    .iter_mut()
                    .zip(clocks)
                    .for_each(|(own, new)| own.1 = own.1.hull(new.1));
            } else if views.len() < MAX_STATES_SHOWN {
                views.push(StateView { state: prospect.state.into(), clocks: clocks.collect() });
            }
        }
        views
    }

    fn look(&mut self, stretch: (Nanos, Nanos)) -> bool {
        self.estimate.look_ahead(stretch, Unseen::Never, &mut self.outlook).is_ok()
    }

    /// Of several explanations, the response is the one with the most time to spare.
    fn taking(
        &mut self,
        message: &Message,
        time: Nanos,
        stretch: (Nanos, Nanos),
    ) -> (Vec<EdgeId>, Option<Response>) {
        let (mut edges, mut responses) = (Vec::new(), Vec::new());
        let direction = self.estimate.semantics().network().actions[message.action].direction;
        if !self.look(stretch) {
            return (edges, None);
        }
        for prospect in self.outlook.iter() {
            let semantics = self.estimate.semantics_mut();
            let found = semantics.moves_with(prospect.state, message, &mut self.moves);
            let invariant = semantics.invariant(prospect.state).unwrap_or_default();
            let is_open = |step: &&Move| self.estimate.times_of(prospect, &step.guard).is_some();
            for step in self.moves.iter().filter(|_| found.is_ok()).filter(is_open) {
                for edge in &step.edges {
                    if !edges.contains(edge) {
                        edges.push(*edge);
                    }
                }
                if direction == Direction::Output {
                    responses.push(self.response(prospect, step, &invariant, time));
                }
            }
        }
        let is_bounded = responses.iter().all(Option::is_some);
        (edges, responses.into_iter().flatten().max_by_key(Response::margin).filter(|_| is_bounded))
    }

    /// By the tightest bound in the guard or in the sender's invariant.
    fn response(
        &self,
        prospect: Prospect,
        step: &Move,
        invariant: &Clauses,
        time: Nanos,
    ) -> Option<Response> {
        let (semantics, edge) = (self.estimate.semantics(), step.edges[0]);
        let sender = &semantics.network().processes[edge.process as usize];
        let written =
            sender.locations[semantics.edge(edge).source as usize].invariant.clock_bounds();
        let is_own = |limit: &&Constraint| {
            written.iter().any(|bound| bound.left.candidates().contains(&(limit.left as usize)))
        };
        let convex = invariant.iter().filter(|_| invariant.len() == 1).flatten();
        let limits = step.guard.iter().chain(convex.filter(is_own));
        let against = |limit: &Constraint| {
            let start = self.started(self.estimate.zero_times(prospect, limit.left as usize))?;
            let lower = step.guard.iter().filter(|it| (it.left, it.right) == (0, limit.left));
            let opens = lower.map(|it| -it.bound.value()).max().unwrap_or(0);
            Some(Response { edge, took: (time - start).max(0), opens, bound: limit.bound.value() })
        };
        let upper = limits.filter(|limit| limit.left != 0 && limit.right == 0);
        upper.filter_map(against).min_by_key(Response::margin)
    }

    /// The timestamp of the event that set a clock to zero, or the latest time at which a hidden
    /// step can have.
    fn started(&self, zero: Window) -> Option<Nanos> {
        let latest = zero.last()?;
        let before = &self.times[..self.times.partition_point(|&time| time <= latest)];
        let is_event = |time: &&Nanos| zero.contains(**time) && latest - **time <= self.slack;
        Some(before.last().filter(is_event).copied().unwrap_or(latest))
    }
}

impl Response {
    pub fn margin(&self) -> Nanos {
        self.bound - self.took
    }
}
