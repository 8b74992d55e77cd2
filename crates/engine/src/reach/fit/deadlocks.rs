//! Showing that a system which fits has no deadlock, from the pairs of its parts.
//!
//! In a deadlock every group of parts is idle: it waits for ever unless another part sends to it.
//! Each sender and receiver are searched for the locations in which they can be idle together.
//! Locations that some neighbour has no match for are then dropped, until none is.

use std::collections::BTreeSet;

use tioco_model::{Direction, Parts, Role};
use tioco_solve::Solver;
use tioco_zones::Federation;

use super::successors;
use crate::Halt;
use crate::reach::abstraction::Fidelity;
use crate::reach::search::Search;
use crate::reach::space::{Space, Unpacked};
use crate::reach::{Limits, refining};
use crate::semantics::{Breadth, DelayRules, Effect};

const WORK: usize = 1_000_000_000;

/// The location of each process of a group.
type Idle = BTreeSet<Vec<i64>>;

/// True only if every deadlock of the system, which fits, has all its parts finished.
pub(crate) fn is_locally_deadlock_free(
    parts: &Parts,
    solver: &Solver,
    limits: &mut Limits,
) -> bool {
    let network = parts.network();
    let mut links: BTreeSet<_> =
        (0..parts.count()).map(|it| parts.with_controllers(&[it])).collect();
    for action in 0..network.actions.len() {
        let pair = |&member| parts.with_controllers(&[parts.senders(action), &[member]].concat());
        links.extend(parts.members(action).iter().map(pair));
    }
    let mut groups: Vec<_> =
        links.iter().filter_map(|it| idle(parts, it, solver, limits)).collect();
    let mut possible: Vec<BTreeSet<i64>> =
        network.processes.iter().map(|it| (0..it.locations.len() as i64).collect()).collect();
    let mut watching = vec![Vec::new(); possible.len()];
    for (index, (processes, _)) in groups.iter().enumerate() {
        processes.iter().for_each(|&process| watching[process].push(index));
    }
    let mut waiting: BTreeSet<_> = (0..groups.len()).collect();
    while let Some(index) = waiting.pop_first() {
        let (processes, idle) = &mut groups[index];
        idle.retain(|own| processes.iter().zip(own).all(|(&it, at)| possible[it].contains(at)));
        if idle.is_empty() {
            return true;
        }
        for (position, &process) in processes.iter().enumerate() {
            let matched: BTreeSet<_> = idle.iter().map(|locations| locations[position]).collect();
            if matched.len() < possible[process].len() {
                possible[process] = matched;
                waiting.extend(&watching[process]);
            }
        }
    }
    let mut processes = network.processes.iter().zip(&possible);
    processes.all(|(own, at)| own.edges.iter().all(|edge| !at.contains(&edge.source.into())))
}

/// The processes of a group and where they can be idle, unless the search gives up.
fn idle(
    parts: &Parts,
    members: &[usize],
    solver: &Solver,
    limits: &mut Limits,
) -> Option<(Vec<usize>, Idle)> {
    let mut group = parts.group(members);
    group.network.processes.iter_mut().for_each(|process| process.role = Role::Context);
    let is_sure = |(action, &id): (&tioco_model::Action, &usize)| {
        let deciding = if action.direction == Direction::Input {
            parts.members(id)
        } else {
            parts.senders(id)
        };
        deciding.iter().all(|part| members.contains(part))
    };
    let is_sure: Vec<_> = group.network.actions.iter().zip(&group.actions).map(is_sure).collect();
    let ration = successors(&group.network, WORK);
    let mut space = Space::new(group.network, &mut [], Fidelity::Behaviour, solver.clone());
    let mut idle = Idle::new();
    let mut explore = |limits: &mut Limits| {
        let inspect = |_: &Search, space: &mut Space, _: &mut Limits, _, at: &Unpacked| {
            if can_idle(space, at, &is_sure)? {
                let processes = space.network().processes.iter();
                idle.insert(processes.map(|process| at.state[process.slot as usize]).collect());
            }
            Ok(None::<()>)
        };
        Search::new(&mut space)?.run(&mut space, limits, inspect, |_| {})
    };
    limits.rationed(ration, |limits| refining(|| explore(limits))).ok()?;
    Some((group.processes, idle))
}

/// Whether time can pass for ever from some valuation, and no action that `is_sure` is enabled.
fn can_idle(space: &mut Space, at: &Unpacked, is_sure: &[bool]) -> Result<bool, Halt> {
    let (mut rules, mut moves, mut effect) = (DelayRules::default(), Vec::new(), Effect::default());
    space.semantics.delay_rules(&at.state, &mut rules)?;
    let mut idle = Federation::empty(at.zone.dim());
    idle.extend(rules.delays(&at.zone).iter().filter_map(|delay| delay.endless()));
    idle.up();
    space.semantics.moves(&at.state, Breadth::Exact, &mut moves)?;
    moves.retain(|step| space.semantics.action_of(step.sync).is_none_or(|action| is_sure[action]));
    for step in &moves {
        space.semantics.fire(&at.state, step, &mut effect)?;
        for clause in effect.enabling(step) {
            let mut enabled = idle.clone();
            enabled.constrain_all(&clause);
            enabled.down();
            idle.subtract(&enabled);
        }
    }
    Ok(!idle.is_empty())
}
