//! Splitting both sides of a comparison into parts that can be compared on their own.

use hashbrown::{HashMap, HashSet};
use tioco_model::{Action, Direction, DisjointSets, Network, Participant, Parts, Sync};

/// What may connect two groups. They never share a variable or a clock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coupling {
    None,
    /// Actions that the specification has. This is sound only if every process on both sides
    /// accepts every input, since refinement is then preserved by composition.
    Actions,
}

/// Some parts of each side.
pub type Group = [Vec<usize>; 2];

pub struct Split<'a> {
    sides: [Parts<'a>; 2],
    /// By side, the actions that it declares but never takes.
    idle: [Vec<Action>; 2],
    pub groups: Vec<Group>,
}

fn sends(network: &Network, member: &Participant) -> bool {
    network.processes[member.process as usize].ports[member.port as usize].direction
        == Direction::Output
}

fn visible<'a>(network: &'a Network, sync: &Sync) -> Option<&'a Action> {
    sync.action.map(|action| &network.actions[action]).filter(|action| action.is_visible())
}

fn idle_actions(network: &Network) -> Vec<Action> {
    let taken: HashSet<_> = network.syncs.iter().filter_map(|sync| sync.action).collect();
    let actions = network.actions.iter().enumerate();
    actions
        .filter(|(id, it)| it.is_visible() && !taken.contains(id))
        .map(|it| it.1.clone())
        .collect()
}

impl<'a> Split<'a> {
    /// `None` if the sides cannot be split.
    pub fn of(networks: [&'a Network; 2], coupling: Coupling) -> Option<Self> {
        networks.iter().all(|network| network.processes.len() > 1).then_some(())?;
        let sides = networks.map(Parts::of);
        // The parts of the specification are numbered after the others.
        let count = sides[0].count();
        let (mut sets, mut first_users) =
            (DisjointSets::new(count + sides[1].count()), HashMap::new());
        let specified: HashSet<_> = networks[1].visible_names().collect();
        for (side, network) in networks.into_iter().enumerate() {
            let part = |member: &Participant| {
                side * count + sides[side].of_process(member.process as usize)
            };
            for sync in &network.syncs {
                let Some(Action { name, .. }) = visible(network, sync) else {
                    sets.join_all(sync.participants.iter().map(part));
                    continue;
                };
                let may_cross = coupling == Coupling::Actions && specified.contains(&**name);
                for member in sync.participants.iter().filter(|it| !may_cross || sends(network, it))
                {
                    sets.join(part(member), *first_users.entry(name).or_insert(part(member)));
                }
            }
        }
        let group = |mut own: Vec<usize>| {
            let other = own.split_off(own.partition_point(|&part| part < count));
            [own, other.into_iter().map(|part| part - count).collect()]
        };
        let groups: Vec<_> = sets.sets().into_iter().map(group).collect();
        (groups.len() > 1).then(|| Self { sides, idle: networks.map(idle_actions), groups })
    }

    /// The two sides with only this group's parts. An action that a side never takes stays known
    /// to it.
    pub fn slices(&self, group: &Group) -> [Network; 2] {
        [0, 1].map(|side| {
            let mut slice = self.sides[side].group(&group[side]).network;
            slice.actions.extend_from_slice(&self.idle[side]);
            slice
        })
    }

    /// Both sides in full, where the specification accepts no input that this group does not have.
    pub fn with_only_inputs_of(&self, group: &Group) -> [Network; 2] {
        let (slices, networks) = (self.slices(group), self.sides.each_ref().map(Parts::network));
        let own: HashSet<_> = slices.iter().flat_map(Network::visible_names).collect();
        let is_foreign =
            |action: &Action| action.direction == Direction::Input && !own.contains(&*action.name);
        let is_plain = |sync: &Sync| !sync.urgent && sync.priority == 0;
        let mut specification = networks[1].clone();
        specification
            .syncs
            .retain(|sync| !(is_plain(sync) && visible(networks[1], sync).is_some_and(is_foreign)));
        [networks[0].clone(), specification]
    }
}
