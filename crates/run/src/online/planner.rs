//! Searching the model for a way to the purpose, or to what the run has seen least of.

mod search;

use std::collections::VecDeque;

use hashbrown::HashMap;
use rand::RngExt;
use rand::seq::SliceRandom;
use tioco_engine::Rng;
use tioco_engine::coverage::Coverage;
use tioco_engine::semantics::{Clause, EdgeId, Effect, Move, Semantics};
use tioco_model::{ActionId, Location, Message, Process, Symbols};
use tioco_zones::Dbm;

use self::search::{Node, Search};
use super::World;
use crate::Judge;
use crate::judge::purpose_at;

/// The nodes that searches may take before any step has paid for them, in all and for each step.
const ADVANCE: (f64, f64) = (15_000.0, 5.0);
/// The budget of a search once nothing new is in sight.
const NEARBY: usize = 100;
/// How far a search for a purpose may grow when it finds nothing.
const LARGEST_BUDGET: usize = 50_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Task {
    Send(Message, EdgeId),
    Hear(ActionId),
    /// An internal step, which takes only time.
    Pass,
}

pub(super) struct Planned {
    pub task: Task,
    /// The specification's edges in it.
    edges: Vec<EdgeId>,
    /// The specification's valuations at which it leaves the rest of the plan possible.
    pub ready: Clause,
    pub was_tried: bool,
}

impl Planned {
    pub fn starts_in(&self, semantics: &Semantics, state: &[i64]) -> bool {
        self.edges.iter().all(|&edge| semantics.is_at_source(state, edge))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Goal {
    Accept,
    Edge(usize),
    /// A slot at the low or the high end of its range.
    End(usize, bool),
}

pub(super) struct Planner {
    /// The sizes of the specification within the world.
    processes: u32,
    dimension: usize,
    /// The slot of the purpose's location, and from each location the fewest edges to `accept`.
    purpose: Option<(usize, Vec<u64>)>,
    /// The specification's slots that hold data, with their ranges and visits to either end.
    ends: Vec<(usize, [i64; 2], [u64; 2])>,
    /// The state of the last decision.
    previous: Vec<i64>,
    /// How often a plan was made for a goal; the program need not have played along.
    attempts: HashMap<Goal, u64>,
    /// Searching is paid for in nodes, earned with each decision, so that seeds replay.
    credit: f64,
    income: f64,
    budget: usize,
    is_virtual: bool,
    /// The last search found something new, so the next may too.
    is_hopeful: bool,
}

impl Planner {
    pub fn new(judge: &Judge, is_virtual: bool, steps: u64) -> Self {
        let network = judge.network();
        let variables = network
            .variables
            .iter()
            .flat_map(|variable| (variable.slot as usize..).take(variable.ty.width()));
        let ranges = variables
            .map(|index| (index, &network.slots[index]))
            .filter(|(_, slot)| slot.symbol.is_none());
        let observer = network.processes.iter().find(|process| process.observer);
        let has_purpose = observer.is_some();
        Self {
            processes: network.processes.len() as u32,
            dimension: network.dimension(),
            purpose: observer.map(|it| (it.slot as usize, distances_to_accept(it))),
            ends: ranges.map(|(index, slot)| (index, [slot.lo, slot.hi], [0; 2])).collect(),
            previous: Vec::new(),
            attempts: HashMap::new(),
            credit: if has_purpose { ADVANCE.0 } else { ADVANCE.0.min(ADVANCE.1 * steps as f64) },
            income: if has_purpose || !is_virtual { 20.0 } else { 0.2 },
            // On the wall clock, time passes while the tester thinks.
            budget: if is_virtual { 3000 } else { 500 },
            is_virtual,
            is_hopeful: true,
        }
    }

    pub fn restart(&mut self) {
        self.is_hopeful |= self.purpose.is_some();
        self.previous.clear();
    }

    /// Called once for each decision, with a state that the model can be in. Tells whether a counter
    /// has just stepped onto an end of its range.
    pub fn note(&mut self, state: &[i64]) -> bool {
        self.credit += self.income;
        let mut has_counted_out = false;
        for (slot, ends, visits) in &mut self.ends {
            let before = self.previous.get(*slot).copied();
            for end in (0..2).filter(|&end| state[*slot] == ends[end] && before != Some(ends[end]))
            {
                visits[end] += 1;
                has_counted_out |= ends[0].abs_diff(ends[1]) > 1
                    && before.is_some_and(|before| before.abs_diff(ends[end]) == 1);
            }
        }
        state.clone_into(&mut self.previous);
        has_counted_out
    }

    pub fn is_keen(&self, rng: &mut Rng) -> bool {
        let one_in = match (self.is_hopeful, self.purpose.is_some()) {
            (true, true) => 1,
            (true, false) => 2,
            (false, true) => 40,
            (false, false) => 16,
        };
        self.credit > 0.0 && rng.random_ratio(1, one_in)
    }

    /// A plan from the world's sampled state, or an empty one.
    pub fn plan(
        &mut self,
        world: &mut World,
        coverage: &Coverage,
        symbols: &mut Symbols,
        rng: &mut Rng,
    ) -> VecDeque<Planned> {
        let mut search = Search::new(world.semantics.network(), self.purpose.is_some());
        let at_first = self.distance(&world.state);
        // Each doubling is a quarter as likely, so that most of the credit goes to short plans.
        let modest = NEARBY << (rng.random::<u16>().trailing_zeros() / 2);
        let budget = if self.is_hopeful || at_first.is_some() { usize::MAX } else { modest };
        let budget = budget.min(self.budget).min(self.credit as usize + 500);
        search.add(&mut world.semantics, &world.state, Dbm::point(&world.clocks), None);
        let (mut moves, mut effect) = (Vec::new(), Effect::default());
        let mut best: Option<(u64, Goal, usize, Move)> = None;
        let mut spent = 0;
        while spent < budget && best.as_ref().is_none_or(|best| best.0 > 0) {
            let Some(index) = search.next() else { break };
            let (state, zone) =
                (search.nodes[index].state.clone(), search.nodes[index].zone.clone());
            let picks = self.list_moves(world, &state, &zone, symbols, rng, &mut moves);
            spent += 1 + (picks + moves.len()) / 2;
            for step in &moves {
                // A step that faults is left for the run to come across.
                let Some(zone) = step
                    .within(&zone)
                    .filter(|_| world.semantics.fire(&state, step, &mut effect).is_ok())
                else {
                    continue;
                };
                let mut arrivals = Vec::new();
                effect.arrive(zone, |zone| arrivals.push(zone));
                if arrivals.is_empty()
                    || purpose_at(world.semantics.network(), &effect.state, Location::REJECT)
                {
                    continue;
                }
                let cheapest = match self.distance(&effect.state) {
                    // Where `accept` is out of sight, a step towards it will do.
                    Some(left) => (Some(left) < at_first).then_some((left, Goal::Accept)),
                    None => self.cheapest_goal(coverage, (&state, step, &effect.state)),
                };
                if let Some((cost, goal)) =
                    cheapest.filter(|(cost, _)| best.as_ref().is_none_or(|best| *cost < best.0))
                {
                    best = Some((cost, goal, index, step.clone()));
                }
                for zone in arrivals {
                    search.add(&mut world.semantics, &effect.state, zone, Some((index, step)));
                }
            }
        }
        self.credit -= (spent + 4) as f64;
        self.is_hopeful = best.as_ref().is_some_and(|best| best.0 == 0 || at_first.is_some());
        if at_first.is_some() && best.is_none() && spent >= self.budget && self.is_virtual {
            self.is_hopeful = self.budget < LARGEST_BUDGET;
            self.budget = LARGEST_BUDGET.min(2 * self.budget);
        }
        let Some((_, goal, index, step)) = best else { return VecDeque::new() };
        *self.attempts.entry(goal).or_default() += 1;
        self.unwind(world, &search.nodes, index, step)
    }

    /// One move for each class of the program's choices, and a few picks for each input.
    /// Gives the number of picks.
    fn list_moves(
        &self,
        world: &mut World,
        state: &[i64],
        zone: &Dbm,
        symbols: &mut Symbols,
        rng: &mut Rng,
        moves: &mut Vec<Move>,
    ) -> usize {
        if world.uncontrolled_moves(state, moves).is_err() {
            moves.clear();
        }
        world.state.copy_from_slice(state);
        (0..zone.dim()).for_each(|clock| world.clocks[clock] = -zone.at(0, clock).value());
        let edges = world.semantics.edges_from(state).filter(|edge| edge.process < self.processes);
        let edges: Vec<_> = edges.filter(|&edge| world.input_of(edge).is_some()).collect();
        let (mut inputs, mut more) = (Vec::new(), Vec::new());
        for edge in edges.iter().chain(&edges) {
            let Some(input) =
                world.pick(*edge, symbols, rng).filter(|input| !inputs.contains(input))
            else {
                continue;
            };
            if world.semantics.moves_with(state, &input, &mut more).is_ok() {
                moves.append(&mut more);
            }
            inputs.push(input);
        }
        moves.shuffle(rng);
        2 * edges.len()
    }

    fn distance(&self, state: &[i64]) -> Option<u64> {
        self.purpose.as_ref().map(|(slot, distances)| distances[state[*slot] as usize])
    }

    fn cheapest_goal(
        &self,
        coverage: &Coverage,
        (before, step, after): (&[i64], &Move, &[i64]),
    ) -> Option<(u64, Goal)> {
        let edges = step.edges.iter().filter(|edge| edge.process < self.processes).map(|&edge| {
            let (number, goal) = coverage.of_edge(edge);
            (if goal.covered { goal.visits } else { 0 }, Goal::Edge(number))
        });
        let ends = self.ends.iter().filter(|(slot, ..)| before[*slot] != after[*slot]).filter_map(
            |(slot, ends, visits)| {
                let end = ends.iter().position(|&end| end == after[*slot])?;
                Some((visits[end], Goal::End(*slot, end == 1)))
            },
        );
        let costs = edges.chain(ends).map(|(visits, goal)| {
            // A goal that the program keeps evading soon gives way to the others.
            let in_vain = self.attempts.get(&goal).map_or(0, |&n| n.saturating_sub(visits));
            (visits + in_vain * in_vain * in_vain / 2, goal)
        });
        costs.min_by_key(|(cost, _)| *cost)
    }

    /// Goes back from the goal, narrowing each step to the valuations that keep the rest open.
    fn unwind(
        &self,
        world: &mut World,
        nodes: &[Node],
        last: usize,
        step: Move,
    ) -> VecDeque<Planned> {
        let (mut plan, mut effect) = (VecDeque::new(), Effect::default());
        let (mut next, mut later) = (Some((last, step)), Vec::new());
        while let Some((index, step)) = next {
            let node = &nodes[index];
            let (Some(mut ready), Ok(())) =
                (step.within(&node.zone), world.semantics.fire(&node.state, &step, &mut effect))
            else {
                return VecDeque::new();
            };
            let mut narrowed = ready.clone();
            if narrowed.constrain_all(&effect.before(&later)) {
                ready = narrowed;
            }
            let edges: Vec<_> =
                step.edges.iter().copied().filter(|edge| edge.process < self.processes).collect();
            let action = world
                .semantics
                .action_of(step.sync)
                .filter(|&action| world.semantics.network().actions[action].is_visible());
            let task = match (action, edges.first()) {
                (Some(action), Some(&edge)) if world.input_of_sync(step.sync).is_some() => {
                    Task::Send(Message { action, values: step.values.clone() }, edge)
                }
                (Some(action), _) => Task::Hear(action),
                (None, _) => Task::Pass,
            };
            let mut own = ready.clone();
            (self.dimension..own.dim()).for_each(|clock| own.free(clock));
            let is_own = |constraint: &tioco_zones::Constraint| {
                (constraint.left.max(constraint.right) as usize) < self.dimension
            };
            plan.push_front(Planned {
                task,
                edges,
                ready: own.constraints().into_iter().filter(is_own).collect(),
                was_tried: false,
            });
            ready.down();
            later = ready.constraints();
            next = node.parent.clone();
        }
        plan
    }
}

fn distances_to_accept(purpose: &Process) -> Vec<u64> {
    let at_start = |it: &Location| if it.has_label(Location::ACCEPT) { 0 } else { u64::MAX };
    let mut distances: Vec<_> = purpose.locations.iter().map(at_start).collect();
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for edge in &purpose.edges {
            let by_it = distances[edge.target as usize].saturating_add(1);
            has_changed |= by_it < distances[edge.source as usize];
            distances[edge.source as usize] = distances[edge.source as usize].min(by_it);
        }
    }
    distances
}
