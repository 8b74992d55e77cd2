//! The controller as an automaton: a copy of the plant that has no deadlines of its own, with
//! stronger guards and invariants where the game asks for them.

use std::collections::BTreeMap;

use tioco_model::{
    Address, Direction, Edge, Expr, Footprint, Location, Network, Participant, Place, Process,
    Role, Slot, Stay, Sync, Urgency, Visitor,
};

use super::conditions::{Sample, separating};
use super::game::{Game, Strategy};
use super::plant::Kind;

const NAME: &str = "Assembly";

/// `None` if there is nothing to control.
pub(super) fn build(game: &Game, strategy: &Strategy) -> Option<Network> {
    let (plant, flat) = (game.plant, &game.plant.flat);
    let product = &flat.processes[0];
    let data = |state: &[i64]| state[..product.slot as usize].to_vec();
    let mut is_restricted = vec![false; plant.senders.len()];
    let mut stays: BTreeMap<usize, Vec<Sample>> = BTreeMap::new();
    let mut steps: BTreeMap<usize, (Vec<usize>, Vec<Sample>)> = BTreeMap::new();
    for (index, node) in strategy.nodes(game) {
        let (kept, late) = (&strategy.kept[index], strategy.too_late(game, index));
        for arc in &node.arcs {
            let offered = arc.guarded(kept);
            if let Kind::Refused(action) = arc.kind {
                is_restricted[action] |= !offered.is_empty();
            }
            if arc.is_probe() || offered.is_empty() {
                continue;
            }
            let inside = arc.leading(kept, &strategy.winning);
            // The controller has none of the parts' invariants, so its guards must stand in for them.
            let mut outside =
                if arc.kind == Kind::Shared { offered.clone() } else { arc.enabled(kept) };
            outside.subtract(&inside);
            is_restricted[arc.action] |=
                arc.kind == Kind::Shared && (!late.is_empty() || !inside.includes(&offered));
            let edge = arc.step.edges[0].edge as usize;
            let (chosen, samples) = steps.entry(edge).or_insert_with(|| {
                (decisive(flat, &product.edges[edge], arc.step.values.len()), Vec::new())
            });
            let chosen = chosen.iter().map(|&at| arc.step.values[at]);
            let values = data(&node.state).into_iter().chain(chosen).collect();
            samples.push(Sample { values, inside, outside });
        }
        let stay = Sample { values: data(&node.state), inside: kept.clone(), outside: late };
        stays.entry(plant.location(&node.state)).or_default().push(stay);
    }
    if !is_restricted.contains(&true) {
        return None;
    }

    let variables: Vec<Expr> = (0..product.slot).map(|slot| Place::state(slot).load()).collect();
    let numbers: Vec<_> = stays.keys().copied().collect();
    let number =
        |location: u32| numbers.binary_search(&(location as usize)).ok().map(|it| it as u32);
    let location = |(index, samples): (usize, Vec<Sample>)| {
        let old = product.locations[index].clone();
        let invariant = separating(variables.clone(), samples);
        Location { invariant, stay: Stay::Timed, labels: Vec::new(), ..old }
    };
    let edge = |(index, (chosen, samples)): (usize, (Vec<usize>, Vec<Sample>))| {
        samples.iter().any(|sample| !sample.inside.is_empty()).then_some(())?;
        let mut edge = product.edges[index].clone();
        let value = |&at: &usize| Place::new(Address::Scratch(edge.frame + at as u32), 1).load();
        let terms = variables.iter().cloned().chain(chosen.iter().map(value)).collect();
        edge.guard = edge.guard.and(separating(terms, samples));
        if !is_restricted[edge.port as usize] {
            edge.test_what_is_sent();
            edge.sends.clear();
        }
        let (source, target) = (number(edge.source)?, number(edge.target)?);
        Some(Edge { source, target, urgency: Urgency::Lazy, ..edge })
    };
    let process = Process {
        name: NAME.into(),
        edges: steps.into_iter().filter_map(edge).collect(),
        locations: stays.into_iter().map(location).collect(),
        role: Role::Controller,
        ..product.clone()
    };
    Some(with_process(flat, process, &is_restricted))
}

/// Leaves out the probes and the game's clock. An action that is only followed becomes an input.
fn with_process(flat: &Network, mut process: Process, is_restricted: &[bool]) -> Network {
    let mut network = Network { name: NAME.into(), syncs: Vec::new(), ..flat.clone() };
    network.clocks.pop();
    network.actions.truncate(is_restricted.len());
    process.ports.truncate(is_restricted.len());
    for (action, &is_restricted) in is_restricted.iter().enumerate() {
        let direction = if is_restricted { Direction::Output } else { Direction::Input };
        network.actions[action].direction = direction;
        process.ports[action].direction = direction;
        let alone = Participant { process: 0, port: action as u32, optional: false };
        network.syncs.push(Sync::new(Some(action), vec![alone]));
    }
    network.slots[process.slot as usize] = Slot::int(0, process.locations.len() as i64 - 1);
    network.processes = vec![process];
    network
}

/// The values of an edge that can be chosen and that decide where it leads. The search tries each
/// of their values, and only one for each class of the others.
fn decisive(flat: &Network, edge: &Edge, width: usize) -> Vec<usize> {
    let read = |visit: &dyn Fn(&mut Footprint)| -> Vec<usize> {
        let reads = Footprint::of(flat, visit).scratch_reads;
        let is_read = |&at: &usize| reads.iter().any(|it| it.contains(&(edge.frame + at as u32)));
        (0..width).filter(is_read).collect()
    };
    let is_free = |at: &usize| edge.sends.get(*at).is_none_or(Option::is_none);
    let mut slots = read(&|code| code.statements(&edge.updates));
    if !slots.iter().all(is_free) {
        slots.extend(read(&|code| edge.sends.iter().flatten().for_each(|sent| code.expr(sent))));
    }
    (0..width).filter(|at| is_free(at) && slots.contains(at)).collect()
}
