//! The most permissive assembly controller (Bouaziz and Berrada, 2008, solved as a game).
//!
//! The controller may forbid a shared output, and may make one come before a window closes. Under
//! it, no unspecified reception, error, time-lock or deadlock can be reached. Parts that share no
//! action, even through others, are assembled apart.

mod conditions;
mod controller;
mod game;
mod plant;
mod windows;

use tioco_model::{Diagnostic, DisjointSets, Network, Parts, Role};
use tioco_solve::Solver;

use self::game::Game;
use self::plant::Plant;
pub use self::windows::{Conflict, Narrowing, Place};
use crate::Halt;
use crate::reach::{Limits, is_locally_deadlock_free, runs_at_a_glance, suspects};

/// A cluster of up to this many parts is solved in one game straight away.
const FEW_PARTS: usize = 4;

#[derive(Clone, Debug)]
pub enum Assembly {
    /// None at all, if the parts work together as they are.
    Controlled(Vec<Controller>),
    /// Nothing that a controller may do keeps these parts going.
    Impossible { parts: Box<Network>, conflicts: Vec<Conflict> },
}

#[derive(Clone, Debug)]
pub struct Controller {
    /// One process, to be put beside the system with [`Network::parallel`].
    pub network: Network,
    /// The names of the parts that it follows.
    pub parts: Vec<String>,
    pub narrowings: Vec<Narrowing>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Small groups where those suffice, and one game for a cluster that is small.
    Best,
    /// Small groups wherever those suffice.
    Groups,
    /// One game for each cluster.
    Whole,
}

enum Solved {
    Controller(Box<Option<Controller>>),
    Impossible(Assembly),
    /// What the group may do depends on the parts around it.
    TooNarrow,
}

/// Fails with [`Halt::Error`] unless the parts are deterministic and without internal steps.
pub fn assemble(
    network: &Network,
    scope: Scope,
    solver: &Solver,
    limits: &mut Limits,
) -> Result<Assembly, Halt> {
    plant::require_observable(network)?;
    let parts = Parts::of(network);
    let mut clusters = DisjointSets::new(parts.count());
    (0..network.actions.len()).for_each(|it| clusters.join_all(parts.members(it).iter().copied()));
    let mut all = Vec::new();
    for cluster in clusters.sets() {
        let cluster = parts.group(&cluster).network;
        let parts = Parts::of(&cluster);
        let is_whole = scope == Scope::Whole || scope == Scope::Best && parts.count() <= FEW_PARTS;
        let local = if is_whole { None } else { by_groups(&parts, solver, limits)? };
        let everything: Vec<_> = (0..parts.count()).collect();
        match local {
            Some(Assembly::Controlled(controllers)) => all.extend(controllers),
            Some(impossible) => return Ok(impossible),
            None => match solve(&parts, &everything, solver, limits)? {
                Solved::Controller(controller) => all.extend(*controller),
                Solved::Impossible(impossible) => return Ok(impossible),
                Solved::TooNarrow => unreachable!("a cluster has no parts around it"),
            },
        }
    }
    let several = all.len() > 1;
    for (number, controller) in (1..).zip(&mut all).filter(|_| several) {
        controller.network.name = format!("{}{number}", controller.network.name);
    }
    Ok(Assembly::Controlled(all))
}

/// A group's game counts on the best from the parts around it, so what it forbids has to be
/// forbidden. Groups are added and widened until the local checks show that this is enough.
fn by_groups(
    parts: &Parts,
    solver: &Solver,
    limits: &mut Limits,
) -> Result<Option<Assembly>, Halt> {
    let mut groups: Vec<(Vec<usize>, Option<Controller>)> = Vec::new();
    loop {
        let controllers = groups.iter().filter_map(|(_, controller)| controller.as_ref());
        let controlled = beside(parts.network(), controllers)?;
        let around = Parts::of(&controlled);
        let Some(suspects) = suspects(&around, solver, limits) else {
            let is_live = is_locally_deadlock_free(&around, solver, limits);
            let controllers = groups.into_iter().filter_map(|(_, controller)| controller);
            return Ok(is_live.then(|| Assembly::Controlled(controllers.collect())));
        };
        if groups.is_empty() && runs_at_a_glance(parts, solver, limits) {
            return Ok(Some(Assembly::Controlled(Vec::new())));
        }
        // The controllers come after the parts, in the order of their groups.
        let steered: Vec<_> = groups.iter().filter(|group| group.1.is_some()).collect();
        let mut group: Vec<_> = (suspects.into_iter())
            .flat_map(|it| {
                it.checked_sub(parts.count()).map_or(vec![it], |at| steered[at].0.clone())
            })
            .collect();
        let mut is_tried = false;
        loop {
            group = closed(parts, group, &groups, is_tried);
            if group.len() == parts.count() {
                return Ok(None);
            }
            is_tried = true;
            if groups.iter().any(|(known, _)| *known == group) {
                continue;
            }
            match solve(parts, &group, solver, limits)? {
                Solved::Impossible(impossible) => return Ok(Some(impossible)),
                Solved::TooNarrow => {}
                Solved::Controller(controller) => {
                    groups.retain(|(known, _)| !group.contains(&known[0]));
                    groups.push((group, *controller));
                    break;
                }
            }
        }
    }
}

/// The group, `widened` by its neighbours, with all the groups that it overlaps and all the parts
/// that have a say in its outputs or its inputs from outside the system.
fn closed<T>(
    parts: &Parts,
    mut group: Vec<usize>,
    groups: &[(Vec<usize>, T)],
    widened: bool,
) -> Vec<usize> {
    if widened {
        group.extend(group.clone().into_iter().flat_map(|part| parts.neighbours(part)));
    }
    loop {
        let mut larger = parts.with_controllers(&group);
        let inputs = group.iter().flat_map(|&part| parts.actions(part));
        larger.extend(
            inputs.filter(|&&it| parts.senders(it).is_empty()).flat_map(|&it| parts.members(it)),
        );
        let overlapping = groups.iter().filter(|it| it.0.iter().any(|part| group.contains(part)));
        larger.extend(overlapping.flat_map(|it| &it.0));
        larger.sort_unstable();
        larger.dedup();
        if larger == group {
            return group;
        }
        group = larger;
    }
}

fn solve(
    parts: &Parts,
    group: &[usize],
    solver: &Solver,
    limits: &mut Limits,
) -> Result<Solved, Halt> {
    let plant = Plant::new(parts, group)?;
    let mut game = Game::explore(&plant, solver, limits)?;
    let winning = game.solve(true, limits)?;
    if !game.starts_in(&winning) {
        let (parts, conflicts) = (parts.group(group).network.into(), windows::conflicts(&game));
        return Ok(Solved::Impossible(Assembly::Impossible { parts, conflicts }));
    }
    if !plant.is_closed {
        let unaided = game.solve(false, limits)?;
        if !unaided.iter().zip(&winning).all(|(unaided, aided)| unaided.includes(aided)) {
            return Ok(Solved::TooNarrow);
        }
    }
    let strategy = game.strategy(winning, limits)?;
    Ok(Solved::Controller(Box::new(controller::build(&game, &strategy).map(|network| {
        Controller {
            network,
            parts: group.iter().map(|&part| parts.name(part)).collect(),
            narrowings: windows::narrowings(&game, &strategy),
        }
    }))))
}

/// The system under these controllers.
pub fn beside<'a>(
    system: &Network,
    controllers: impl IntoIterator<Item = &'a Controller>,
) -> Result<Network, Diagnostic> {
    let controllers = controllers.into_iter().map(|controller| controller.network.clone());
    debug_assert!(system.processes.iter().all(|process| process.role != Role::Context));
    Network::parallel(
        &system.name,
        &system.span,
        [system.clone()].into_iter().chain(controllers).collect(),
    )
}
