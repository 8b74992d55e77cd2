//! Splitting both sides of a comparison into parts that can be compared on their own.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use tioco_model::{Action, Direction, Footprint, Network, Participant, Stay, Sync, Visitor};

/// What may connect two groups. They never share a variable or a clock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coupling {
    None,
    /// Actions that the specification has. This is sound only if every process on both sides
    /// accepts every input, since refinement is then preserved by composition.
    Actions,
}

/// Some processes of each side.
#[derive(Default)]
pub struct Group([Vec<u32>; 2]);

#[derive(PartialEq, Eq, Hash)]
enum Shared<'a> {
    Action(&'a str),
    Sync(usize, usize),
    Slot(usize, u32),
    Clock(usize, usize),
    /// Priorities, committed locations and initial conditions reach across a whole side.
    Side(usize),
}

/// Disjoint sets of processes; those of the specification are numbered after the others.
struct Sets<'a> {
    parents: Vec<usize>,
    users: HashMap<Shared<'a>, usize>,
}

impl<'a> Sets<'a> {
    fn root(&mut self, mut member: usize) -> usize {
        while self.parents[member] != member {
            self.parents[member] = self.parents[self.parents[member]];
            member = self.parents[member];
        }
        member
    }

    fn uses(&mut self, member: usize, shared: Shared<'a>) {
        let first = *self.users.entry(shared).or_insert(member);
        let (own, other) = (self.root(member), self.root(first));
        self.parents[own.max(other)] = own.min(other);
    }

    fn note_state(&mut self, network: &Network, side: usize, first: usize) {
        let is_global = !network.initially.is_empty()
            || network.syncs.iter().any(|sync| sync.priority != 0)
            || network.processes.iter().any(|process| {
                process.priority != 0
                    || process.locations.iter().any(|it| it.stay == Stay::Committed)
            });
        for (member, process) in (first..).zip(&network.processes) {
            let used = Footprint::of(network, |code| {
                for location in &process.locations {
                    code.condition(&location.invariant);
                    location
                        .stopped
                        .iter()
                        .for_each(|(clock, _)| code.clock(clock, tioco_model::Access::Write));
                }
                for edge in &process.edges {
                    code.condition(&edge.guard);
                    edge.sends.iter().flatten().for_each(|sent| code.expr(sent));
                    code.statements(&edge.updates);
                }
            });
            let slots: HashSet<_> = used.reads.into_iter().chain(used.writes).collect();
            let slots =
                slots.into_iter().flatten().chain([process.slot]).map(|it| Shared::Slot(side, it));
            let clocks =
                used.clock_reads.union(&used.clock_writes).map(|&it| Shared::Clock(side, it));
            for shared in slots.chain(clocks).chain(is_global.then_some(Shared::Side(side))) {
                self.uses(member, shared);
            }
        }
    }
}

fn sends(network: &Network, member: &Participant) -> bool {
    network.processes[member.process as usize].ports[member.port as usize].direction
        == Direction::Output
}

fn visible<'a>(network: &'a Network, sync: &Sync) -> Option<&'a Action> {
    sync.action.map(|action| &network.actions[action]).filter(|action| action.is_visible())
}

/// Empty if the sides cannot be split.
pub fn groups(networks: [&Network; 2], coupling: Coupling) -> Vec<Group> {
    let count = networks[0].processes.len();
    if count < 2 || networks[1].processes.len() < 2 {
        return Vec::new();
    }
    let parents = (0..count + networks[1].processes.len()).collect();
    let mut sets = Sets { parents, users: HashMap::new() };
    let specified: HashSet<_> = networks[1].visible_names().collect();
    for (side, network) in networks.into_iter().enumerate() {
        sets.note_state(network, side, side * count);
        for (index, sync) in network.syncs.iter().enumerate() {
            let name = visible(network, sync).map(|action| &*action.name);
            let may_cross =
                coupling == Coupling::Actions && name.is_some_and(|it| specified.contains(it));
            for member in sync.participants.iter().filter(|it| !may_cross || sends(network, it)) {
                let shared = name.map_or(Shared::Sync(side, index), Shared::Action);
                sets.uses(side * count + member.process as usize, shared);
            }
        }
    }
    let mut groups: BTreeMap<usize, Group> = BTreeMap::new();
    for member in 0..sets.parents.len() {
        let side = usize::from(member >= count);
        groups.entry(sets.root(member)).or_default().0[side].push((member - side * count) as u32);
    }
    groups.into_values().collect()
}

impl Group {
    /// The two sides with only this group's processes, and only the actions that they take part in.
    pub fn slices(&self, networks: [&Network; 2]) -> [Network; 2] {
        let mut slices = [0, 1].map(|side| slice(networks[side], &self.0[side]));
        // An action that a side declares but never takes must stay known to it.
        for (side, network) in networks.into_iter().enumerate() {
            let taken: HashSet<_> = network.syncs.iter().filter_map(|sync| sync.action).collect();
            let idle = network
                .actions
                .iter()
                .enumerate()
                .filter(|(id, it)| it.is_visible() && !taken.contains(id));
            slices[side].actions.extend(idle.map(|(_, action)| action.clone()));
        }
        slices
    }

    /// Both sides in full, where the specification accepts no input that this group does not have.
    pub fn with_only_its_inputs(&self, networks: [&Network; 2]) -> [Network; 2] {
        let (slices, mut specification) = (self.slices(networks), networks[1].clone());
        let own: HashSet<_> = slices.iter().flat_map(Network::visible_names).collect();
        let is_foreign =
            |action: &Action| action.direction == Direction::Input && !own.contains(&*action.name);
        let is_plain = |sync: &Sync| !sync.urgent && sync.priority == 0;
        specification
            .syncs
            .retain(|sync| !(is_plain(sync) && visible(networks[1], sync).is_some_and(is_foreign)));
        [networks[0].clone(), specification]
    }
}

/// `kept` ascends.
fn slice(network: &Network, kept: &[u32]) -> Network {
    let mut slice = Network {
        time_unit: network.time_unit,
        slots: network.slots.clone(),
        variables: network.variables.clone(),
        initially: network.initially.clone(),
        scratch: network.scratch.clone(),
        clocks: network.clocks.clone(),
        functions: network.functions.clone(),
        processes: kept
            .iter()
            .map(|&process| network.processes[process as usize].clone())
            .collect(),
        literals: network.literals.clone(),
        ..Network::new(&network.name, &network.span)
    };
    let mut ids = HashMap::new();
    for sync in &network.syncs {
        let own = |member: &Participant| {
            Some(Participant {
                process: kept.binary_search(&member.process).ok()? as u32,
                ..*member
            })
        };
        let participants: Vec<_> = sync.participants.iter().filter_map(own).collect();
        if participants.is_empty() {
            continue;
        }
        let is_received = participants.len() < sync.participants.len()
            && !participants.iter().any(|member| sends(&slice, member));
        let action = sync.action.map(|action| {
            *ids.entry(action).or_insert_with(|| {
                let action = network.actions[action].clone();
                let direction = if is_received { Direction::Input } else { action.direction };
                slice.actions.push(Action { direction, ..action });
                slice.actions.len() - 1
            })
        });
        slice.syncs.push(Sync { action, participants, ..*sync });
    }
    slice
}
