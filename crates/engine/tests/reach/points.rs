//! What a network does from one valuation, read off the definitions without zones.

use tioco_engine::semantics::EdgeId;
use tioco_model::{
    Condition, Direction, Edge, Formula, Location, Machine, Network, Participant, Stay, Sync,
    Urgency,
};

use crate::random::MAX_CONSTANT;

/// Beyond this many steps, a clock's value no longer matters: a bound plus a shift.
pub const CEILING: i64 = MAX_CONSTANT + 1;

#[derive(Clone, Debug, PartialEq)]
pub struct Point {
    pub state: Vec<i64>,
    /// In ticks. Values are even, except just after a whole step.
    pub clocks: Vec<i64>,
}

pub struct Transition {
    pub is_input: bool,
    pub edges: Vec<EdgeId>,
    /// `None` for an error of range.
    pub target: Option<Point>,
}

pub struct Interpreter<'a> {
    pub network: &'a Network,
    machine: Machine,
    /// Ticks in a unit of the network, and in a step.
    unit: i64,
    pub step: i64,
}

impl<'a> Interpreter<'a> {
    pub fn new(network: &'a Network, unit: i64, step: i64) -> Self {
        Self { network, machine: Machine::new(network), unit, step: unit * step }
    }

    pub fn starts(&mut self, clocks: usize) -> Vec<Point> {
        let mut points =
            vec![Point { state: vec![0; self.network.slots.len()], clocks: vec![0; clocks] }];
        for process in &self.network.processes {
            let starts = (0..).zip(&process.locations).filter(|(_, location)| location.initial);
            let at = |(location, _): (i64, _)| {
                points.iter().cloned().map(move |mut point| {
                    point.state[process.slot as usize] = location;
                    point
                })
            };
            points = starts.flat_map(at).collect();
        }
        points.retain(|point| self.is_legal(point));
        points
    }

    pub fn holds(&mut self, condition: &Condition, point: &Point) -> bool {
        self.machine.state_mut().copy_from_slice(&point.state);
        match condition {
            Condition::Data(test) => self.machine.evaluate(test).unwrap() != 0,
            Condition::Clock(bound) => {
                let gap = point.clocks[bound.left.base as usize]
                    - point.clocks[bound.right.base as usize];
                gap + i64::from(bound.strict)
                    <= self.machine.evaluate(&bound.limit).unwrap() * self.unit
            }
            Condition::All(parts) => parts.iter().all(|part| self.holds(part, point)),
            Condition::Any(parts) => parts.iter().any(|part| self.holds(part, point)),
        }
    }

    pub fn satisfies(&mut self, formula: &Formula, point: &Point, is_deadlocked: bool) -> bool {
        match formula {
            Formula::Holds(condition) => self.holds(condition, point),
            Formula::Deadlocked(wanted) => is_deadlocked == *wanted,
            Formula::All(parts) => {
                parts.iter().all(|part| self.satisfies(part, point, is_deadlocked))
            }
            Formula::Any(parts) => {
                parts.iter().any(|part| self.satisfies(part, point, is_deadlocked))
            }
        }
    }

    fn location(&self, point: &Point, process: u32) -> &'a Location {
        let process = &self.network.processes[process as usize];
        &process.locations[point.state[process.slot as usize] as usize]
    }

    fn processes(&self) -> std::ops::Range<u32> {
        0..self.network.processes.len() as u32
    }

    pub fn edges(&self, point: &Point, process: u32) -> Vec<(EdgeId, &'a Edge)> {
        let own = &self.network.processes[process as usize];
        let leaving = (0..)
            .zip(&own.edges)
            .filter(|(_, edge)| i64::from(edge.source) == point.state[own.slot as usize]);
        leaving.map(|(edge, code)| (EdgeId { process, edge }, code)).collect()
    }

    fn is_legal(&mut self, point: &Point) -> bool {
        self.processes().all(|process| self.holds(&self.location(point, process).invariant, point))
    }

    fn enabled(&mut self, point: &Point, member: &Participant) -> Vec<EdgeId> {
        let edges = self.edges(point, member.process).into_iter();
        let enabled =
            edges.filter(|(_, edge)| edge.port == member.port && self.holds(&edge.guard, point));
        enabled.map(|(id, _)| id).collect()
    }

    /// The combinations of edges whose guards hold.
    fn teams(&mut self, point: &Point, sync: &Sync) -> Vec<Vec<EdgeId>> {
        sync.participants.iter().fold(vec![Vec::new()], |teams, member| {
            match self.enabled(point, member) {
                edges if edges.is_empty() && member.optional => teams,
                edges => teams
                    .iter()
                    .flat_map(|team| edges.iter().map(move |&id| [&team[..], &[id]].concat()))
                    .collect(),
            }
        })
    }

    fn fire(&mut self, point: &Point, edges: &[EdgeId]) -> Option<Point> {
        let mut clocks = point.clocks.clone();
        self.machine.state_mut().copy_from_slice(&point.state);
        self.machine.resets.clear();
        for id in edges {
            let process = &self.network.processes[id.process as usize];
            self.machine.execute(&process.edges[id.edge as usize].updates).ok()?;
            self.machine.state_mut()[process.slot as usize] =
                process.edges[id.edge as usize].target.into();
        }
        for reset in &self.machine.resets {
            clocks[reset.clock as usize] = clocks[reset.source as usize] + reset.value * self.unit;
        }
        Some(Point { state: self.machine.state().to_vec(), clocks })
    }

    pub fn transitions(&mut self, point: &Point) -> Vec<Transition> {
        let network = self.network;
        let mut teams = Vec::new();
        for sync in &network.syncs {
            teams.extend(self.teams(point, sync).into_iter().map(|edges| (sync, edges)));
        }
        let is_committed = |process| self.location(point, process).stay == Stay::Committed;
        if self.processes().any(is_committed) {
            teams.retain(|(_, edges)| edges.iter().any(|id| is_committed(id.process)));
        }
        let priority = |(sync, edges): &(&Sync, Vec<EdgeId>)| {
            (
                sync.priority,
                edges.iter().map(|id| network.processes[id.process as usize].priority).max(),
            )
        };
        teams.retain(|(_, edges)| {
            self.fire(point, edges).is_none_or(|target| self.is_legal(&target))
        });
        let highest = teams.iter().map(priority).max();
        teams.retain(|team| Some(priority(team)) == highest);
        let taken = teams.into_iter().map(|(sync, edges)| {
            let target = self.fire(point, &edges);
            let is_input = sync
                .action
                .is_some_and(|action| network.actions[action].direction == Direction::Input);
            Transition { is_input, edges, target }
        });
        taken.collect()
    }

    /// The ticks until the next region; `None` if no clock matters any more.
    pub fn distance(&self, point: &Point) -> Option<i64> {
        let relevant = point.clocks[1..].iter().filter(|&&value| value <= CEILING * self.step);
        relevant
            .map(|value| if value % self.step == 0 { 1 } else { self.step - value % self.step })
            .min()
    }

    pub fn delayed(point: &Point, ticks: i64) -> Point {
        let mut later = point.clone();
        later.clocks[1..].iter_mut().for_each(|value| *value += ticks);
        later
    }

    /// Whether `ticks`, which lead no further than the next region, may pass.
    pub fn may_wait(&mut self, point: &Point, ticks: i64) -> bool {
        let is_urgent = |this: &mut Self, point: &Point| {
            this.network.syncs.iter().any(|sync| sync.urgent && !this.teams(point, sync).is_empty())
        };
        self.processes().all(|process| self.lets_wait(process, point, ticks))
            && !self.meanwhile(point).iter().any(|point| is_urgent(self, point))
    }

    /// The regions that any delay above zero goes through before it ends.
    fn meanwhile(&self, point: &Point) -> Vec<Point> {
        let is_whole = point.clocks[1..]
            .iter()
            .any(|value| value % self.step == 0 && *value <= CEILING * self.step);
        [point.clone()].into_iter().chain(is_whole.then(|| Self::delayed(point, 1))).collect()
    }

    fn lets_wait(&mut self, process: u32, point: &Point, ticks: i64) -> bool {
        let (location, later, edges) = (
            self.location(point, process),
            Self::delayed(point, ticks),
            self.edges(point, process),
        );
        let blocks = |&(_, edge): &(EdgeId, &Edge)| match edge.urgency {
            Urgency::Lazy => false,
            Urgency::Eager => {
                self.meanwhile(point).iter().any(|point| self.holds(&edge.guard, point))
            }
            Urgency::Delayable { .. } => {
                let mut is_ahead = |point| {
                    edges.iter().any(|(_, own)| {
                        own.urgency == edge.urgency && self.is_ahead(&own.guard, point)
                    })
                };
                is_ahead(point) && !is_ahead(&later)
            }
        };
        !edges.iter().any(blocks)
            && location.stay == Stay::Timed
            && self.holds(&location.invariant, &later)
    }

    fn is_ahead(&mut self, guard: &Condition, point: &Point) -> bool {
        self.holds(guard, point)
            || self
                .distance(point)
                .is_some_and(|ticks| self.is_ahead(guard, &Self::delayed(point, ticks)))
    }

    pub fn is_deadlocked(&mut self, point: &Point) -> bool {
        self.transitions(point).is_empty()
            && self.distance(point).is_none_or(|ticks| {
                !self.may_wait(point, ticks) || self.is_deadlocked(&Self::delayed(point, ticks))
            })
    }

    fn must_leave(&mut self, process: u32, point: &Point) -> bool {
        let edges = &self.network.processes[process as usize].edges;
        let is_tau = |id: EdgeId| id.process == process && edges[id.edge as usize].port == 0;
        let moment = self.meanwhile(point).len() as i64 - 1;
        self.transitions(point).iter().any(|own| is_tau(own.edges[0]))
            && !self.lets_wait(process, point, moment)
    }

    /// Whether a sender may send what a receiver, which may stay where it is, has no edge for.
    pub fn has_refusal(&mut self, point: &Point) -> bool {
        let network = self.network;
        let is_sent = |sync: &&Sync| {
            sync.action.is_some_and(|own| network.actions[own].direction == Direction::Output)
        };
        network.syncs.iter().filter(is_sent).any(|sync| {
            self.enabled(point, &sync.participants[0]).into_iter().any(|sender| {
                let Some(alone) = self.fire(point, &[sender]) else { return false };
                let refuses = |member: &Participant| {
                    !member.optional
                        && self.enabled(point, member).is_empty()
                        && !self.must_leave(member.process, point)
                };
                sync.participants[1..].iter().any(refuses)
                    && self.holds(&self.location(&alone, sender.process).invariant, &alone)
            })
        })
    }
}
