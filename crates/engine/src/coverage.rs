//! Which states and edges a run has certainly been through.

use std::fmt;

use hashbrown::HashMap;
use tioco_model::{Network, Role, Span};

use crate::semantics::EdgeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Criterion {
    States,
    Edges,
}

impl fmt::Display for Criterion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::States => "states",
            Self::Edges => "edges",
        })
    }
}

#[derive(Clone, Debug)]
pub struct Goal {
    pub criterion: Criterion,
    pub process: u32,
    /// The state itself, or the edge's source.
    pub location: u32,
    pub span: Span,
    /// Every explanation of some run goes through it.
    pub covered: bool,
    /// How often some explanation went through it.
    pub visits: u64,
    /// It belongs to a purpose or a controller, or is auxiliary or out of use, and is left out of
    /// the totals.
    observer: bool,
}

#[derive(Clone, Debug)]
pub struct Coverage {
    goals: Vec<Goal>,
    /// By process, the goal of its first location.
    first_state: Vec<u32>,
    /// By process and edge, the goals of the edge and of its target.
    of_edge: Vec<Vec<[u32; 2]>>,
    steps: u64,
}

impl Coverage {
    pub fn new(network: &Network) -> Self {
        let mut coverage =
            Self { goals: Vec::new(), first_state: Vec::new(), of_edge: Vec::new(), steps: 0 };
        for (process, own) in (0..).zip(&network.processes) {
            let first_state = coverage.goals.len() as u32;
            let mut add = |criterion, location, span: &Span, is_auxiliary: bool| {
                let (span, observer) =
                    (span.clone(), own.observer || own.role == Role::Controller || is_auxiliary);
                coverage.goals.push(Goal {
                    criterion,
                    process,
                    location,
                    span,
                    covered: false,
                    visits: 0,
                    observer,
                });
                coverage.goals.len() as u32 - 1
            };
            for (index, location) in (0..).zip(&own.locations) {
                add(Criterion::States, index, &location.span, false);
            }
            let mut written = HashMap::new();
            let goals = own.edges.iter().map(|edge| {
                let goal = written.entry((edge.source, edge.span.range()));
                [
                    *goal.or_insert_with(|| {
                        add(Criterion::Edges, edge.source, &edge.span, own.is_auxiliary(edge))
                    }),
                    first_state + edge.target,
                ]
            });
            let goals = goals.collect();
            coverage.of_edge.push(goals);
            coverage.first_state.push(first_state);
        }
        coverage
    }

    /// Leaves out of the totals what only other edges than those `in_use`, by process, lead to.
    pub(crate) fn restrict(&mut self, network: &Network, in_use: &[Vec<bool>]) {
        let mut is_wanted: Vec<_> = (self.goals.iter())
            .map(|goal| {
                let process = &network.processes[goal.process as usize];
                goal.criterion == Criterion::States
                    && process.locations[goal.location as usize].initial
            })
            .collect();
        let edges = self.of_edge.iter().flatten().zip(in_use.iter().flatten());
        for (goals, _) in edges.filter(|(_, is_used)| **is_used) {
            goals.iter().for_each(|&goal| is_wanted[goal as usize] = true);
        }
        self.goals
            .iter_mut()
            .zip(is_wanted)
            .for_each(|(goal, is_wanted)| goal.observer |= !is_wanted);
    }

    pub fn goals(&self, criterion: Criterion) -> impl Iterator<Item = &Goal> {
        self.goals.iter().filter(move |goal| goal.criterion == criterion && !goal.observer)
    }

    /// How many goals are covered, and how many there are.
    pub fn count(&self, criterion: Criterion) -> (usize, usize) {
        (self.goals(criterion).filter(|goal| goal.covered).count(), self.goals(criterion).count())
    }

    /// How many steps all explanations together have taken.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The number of an edge's goal, and the goal.
    pub fn of_edge(&self, id: EdgeId) -> (usize, &Goal) {
        let goal = self.of_edge[id.process as usize][id.edge as usize][0] as usize;
        (goal, &self.goals[goal])
    }

    /// Counts a visit to the edges and their targets, and gives the goals not covered yet.
    #[inline]
    pub(crate) fn visit(&mut self, edges: &[EdgeId], mut uncovered: impl FnMut(u32)) {
        self.steps += 1;
        for id in edges {
            for goal in self.of_edge[id.process as usize][id.edge as usize] {
                self.goals[goal as usize].visits += 1;
                if !self.goals[goal as usize].covered {
                    uncovered(goal);
                }
            }
        }
    }

    pub(crate) fn of_locations<'a>(
        &'a self,
        network: &'a Network,
        state: &'a [i64],
    ) -> impl Iterator<Item = u32> + 'a {
        let processes = network.processes.iter().zip(&self.first_state);
        processes.map(|(process, first)| first + state[process.slot as usize] as u32)
    }

    pub(crate) fn is_covered(&self, goal: u32) -> bool {
        self.goals[goal as usize].covered
    }

    pub(crate) fn cover(&mut self, goal: u32) {
        self.goals[goal as usize].covered = true;
    }
}
