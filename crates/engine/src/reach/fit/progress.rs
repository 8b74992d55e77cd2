//! What the studied parts of a group do when time presses.
//!
//! Think of a scheduler that sends no input and waits as long as it can. Then a part that stops
//! time takes one of its enabled edges, fairly. The scheduler is never stuck if each part has such
//! an edge; the steps that it may take form the part's [`Graph`].

use std::collections::BTreeSet;

use hashbrown::HashMap;
use tioco_model::{ActionId, Direction, Role};
use tioco_zones::{Bound, Constraint, Dbm, Federation};

use super::zeno::{Arc, Graph};
use crate::Halt;
use crate::reach::search::{Search, untimed};
use crate::reach::space::{Space, Unpacked};
use crate::reach::{Finding, Stop, concretise, time_locks};
use crate::semantics::{Breadth, Clause, DelayRules, EdgeId, Effect, Move, Semantics};

pub(super) struct Watcher<'a> {
    /// The same network, in which the context neither stops time nor takes part in anything.
    alone: Semantics,
    /// For each action, its number in the whole.
    actions: &'a [ActionId],
    /// The slots that the context has no say in.
    own_slots: Vec<usize>,
    nodes: HashMap<Vec<i64>, usize>,
    arcs: BTreeSet<Arc>,
    /// Clocks that are ever set to something other than zero.
    shifted: BTreeSet<u32>,
}

/// Valuations at which the parts stop time, or are about to at a strict bound.
struct Pressure {
    zone: Dbm,
    /// The clock with that bound.
    nearing: Option<u32>,
}

impl<'a> Watcher<'a> {
    pub fn new(space: &Space, actions: &'a [ActionId]) -> Self {
        let mut network = space.network().clone();
        let is_own: Vec<_> = network.processes.iter().map(|it| it.role != Role::Context).collect();
        let parts = tioco_model::Parts::of(space.network());
        let own: Vec<_> = (0..parts.count()).filter(|&it| is_own[parts.processes(it)[0]]).collect();
        let own_slots = parts.group(&own).slots.into_iter().map(|slot| slot as usize).collect();
        for sync in &mut network.syncs {
            if !is_own[sync.participants[0].process as usize] {
                sync.participants.clear();
            }
            sync.participants.retain(|member| is_own[member.process as usize]);
        }
        network.syncs.retain(|sync| !sync.participants.is_empty());
        for process in network.processes.iter_mut().filter(|it| it.role == Role::Context) {
            process.edges.clear();
            for location in &mut process.locations {
                *location = tioco_model::Location::new(&location.name, &location.span);
            }
        }
        let alone = Semantics::new(network, space.semantics.solver().clone());
        let (nodes, arcs, shifted) = Default::default();
        Self { alone, actions, own_slots, nodes, arcs, shifted }
    }

    /// Notes the steps from a node, and gives the fault if the parts can be stuck in it.
    pub fn inspect(
        &mut self,
        search: &Search,
        space: &mut Space,
        node: u32,
        at: &Unpacked,
    ) -> Result<Option<Finding>, Stop> {
        let mut rules = DelayRules::default();
        self.alone.delay_rules(&at.state, &mut rules)?;
        let mut pressures = pressures(&rules, at.zone.dim());
        pressures.retain(|pressure| pressure.zone.intersects(&at.zone));
        let mut enabled: Vec<(EdgeId, Clause)> = Vec::new();
        if !pressures.is_empty() {
            let (mut moves, mut effect) = (Vec::new(), Effect::default());
            self.alone.own_moves(&at.state, Breadth::Exact, &mut moves)?;
            for step in moves.iter().filter(|step| step.within(&at.zone).is_some()) {
                self.alone.fire(&at.state, step, &mut effect)?;
                enabled.extend(effect.enabling(step).map(|clause| (step.edges[0], clause)));
            }
        }
        let stuck = |zone: &Dbm| stuck(&rules, &pressures, &enabled, zone);
        if let Some(lock) = stuck(&at.zone).into_iter().next() {
            let (path, timer) = (search.path(space, node)?, space.network().clocks.len());
            let diagnostic = time_locks::describe(&mut self.alone, &at.state, lock, timer)?;
            let semantics = &mut space.semantics;
            let run =
                concretise(semantics, &path.start, &path.moves, |_, _, zone| Ok(stuck(zone)))?;
            let run = run.ok_or_else(|| untimed(space, "to a time-lock"))?;
            return Ok(Some(Finding { diagnostic, run }));
        }
        self.add_arcs(space, at, &pressures, &enabled)?;
        Ok(None)
    }

    fn add_arcs(
        &mut self,
        space: &mut Space,
        at: &Unpacked,
        pressures: &[Pressure],
        enabled: &[(EdgeId, Clause)],
    ) -> Result<(), Halt> {
        let (mut moves, mut effect) = (Vec::new(), Effect::default());
        space.semantics.moves(&at.state, Breadth::Exact, &mut moves)?;
        let source = self.node(space, &at.state);
        for step in &moves {
            let network = self.alone.network();
            let is_own = |id: &EdgeId| network.processes[id.process as usize].role != Role::Context;
            let is_sent =
                is_own(&step.edges[0]) && space.semantics.direction(step.sync) != Direction::Input;
            if !step.edges.iter().any(is_own) || step.within(&at.zone).is_none() {
                continue;
            }
            let own =
                Move { edges: step.edges.iter().copied().filter(is_own).collect(), ..step.clone() };
            if space.semantics.fire(&at.state, &own, &mut effect).is_err() {
                // The search meets the error next, and knows the move.
                continue;
            }
            let shifts = effect.resets.iter().filter(|reset| reset.source != 0 || reset.value != 0);
            self.shifted.extend(shifts.map(|reset| reset.clock));
            let arc = Arc {
                source,
                target: self.node(space, &effect.state),
                action: space.semantics.action_of(step.sync).map(|action| self.actions[action]),
                sent_on: is_sent.then_some(step.edges[0]),
                resets: effect.resets.iter().map(|reset| reset.clock).collect(),
                ..Arc::default()
            };
            if !is_sent {
                let guard = step.within(&Dbm::universe(at.zone.dim()));
                self.arcs.extend(guard.map(|guard| Arc { needs: at_least_one(&guard), ..arc }));
                continue;
            }
            for pressure in pressures {
                let Some(mut zone) = step.within(&pressure.zone) else { continue };
                let needs = at_least_one(&zone).into_iter().chain(pressure.nearing).collect();
                if zone.intersect(&at.zone) {
                    let rivals = enabled_throughout(enabled, &zone);
                    self.arcs.insert(Arc { needs, rivals, ..arc.clone() });
                }
            }
        }
        Ok(())
    }

    /// The number of the parts' share of a state, as the search stores it.
    fn node(&mut self, space: &Space, state: &[i64]) -> usize {
        let (mut words, mut stored) = (vec![0; space.layout.words()], state.to_vec());
        space.pack(state, &mut words);
        space.layout.unpack(&words, &mut stored);
        let next = self.nodes.len();
        *self.nodes.entry(self.own_slots.iter().map(|&slot| stored[slot]).collect()).or_insert(next)
    }

    pub fn into_graph(self) -> Graph {
        let mut arcs: Vec<_> = self.arcs.into_iter().collect();
        arcs.iter_mut().for_each(|arc| arc.needs.retain(|clock| !self.shifted.contains(clock)));
        Graph { arcs }
    }
}

fn pressures(rules: &DelayRules, dimension: usize) -> Vec<Pressure> {
    let mut allowed = Dbm::universe(dimension);
    if !allowed.constrain_all(&rules.invariant) {
        return Vec::new();
    }
    let mut stopped = Federation::from(allowed.clone());
    stopped.subtract(&rules.can_wait(&allowed));
    let mut all: Vec<_> =
        stopped.into_iter().map(|zone| Pressure { zone, nearing: None }).collect();
    for delay in rules.delays(&allowed).iter().filter(|delay| delay.waits) {
        for clock in 1..dimension {
            let (bound, mut zone) = (delay.to.at(clock, 0), delay.to.clone());
            if !bound.is_infinite()
                && bound.is_strict()
                && zone.constrain(Constraint::new(0, clock, Bound::lt(1 - bound.value())))
            {
                all.push(Pressure { zone, nearing: Some(clock as u32) });
            }
        }
    }
    all
}

/// The valuations of `zone` that are under pressure, and from which no delay leads to a step.
fn stuck(
    rules: &DelayRules,
    pressures: &[Pressure],
    enabled: &[(EdgeId, Clause)],
    zone: &Dbm,
) -> Federation {
    let mut stuck = Federation::empty(zone.dim());
    for pressure in pressures {
        let mut pressed = pressure.zone.clone();
        if !pressed.intersect(zone) {
            continue;
        }
        let mut left = Federation::from(pressed.clone());
        for delay in rules.delays(&pressed) {
            let freed = enabled.iter().filter_map(|(_, clause)| delay.reaching(clause));
            freed.for_each(|zone| left.subtract_zone(&zone));
        }
        stuck.union(&left);
    }
    stuck
}

fn at_least_one(zone: &Dbm) -> BTreeSet<u32> {
    (1..zone.dim() as u32).filter(|&clock| zone.at(0, clock as usize) <= Bound::le(-1)).collect()
}

fn enabled_throughout(enabled: &[(EdgeId, Clause)], zone: &Dbm) -> BTreeSet<EdgeId> {
    let holds = |clause: &Clause| clause.iter().all(|&constraint| zone.satisfies(constraint));
    enabled.iter().filter(|(_, clause)| holds(clause)).map(|&(edge, _)| edge).collect()
}
