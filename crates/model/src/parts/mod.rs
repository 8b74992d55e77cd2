//! The parts of a network that meet only in handshakes, so that any of them can be studied alone.

mod group;
mod projection;
mod usage;

use hashbrown::HashSet;

pub use self::group::Group;
use self::usage::Usage;
use crate::{ActionId, Direction, Network, Participant, Role, Stay, Sync};

/// Processes form one part if they share a variable or a clock, as those that take turns do, or
/// if the way they move together is more than a handshake.
pub struct Parts<'a> {
    network: &'a Network,
    parts: Vec<Part>,
    /// By process.
    owners: Vec<usize>,
    /// By action, the parts that have it, in the order of their updates.
    members: Vec<Vec<usize>>,
    /// By action, the parts whose ports send it: its sender, then the controllers that restrict it.
    senders: Vec<Vec<usize>>,
}

#[derive(Default)]
struct Part {
    processes: Vec<usize>,
    syncs: Vec<usize>,
    actions: Vec<ActionId>,
    initially: Vec<usize>,
    usage: Usage,
}

impl<'a> Parts<'a> {
    pub fn of(network: &'a Network) -> Self {
        let (usages, initially) = usage::by_process(network);
        let mut sets = DisjointSets::new(network.processes.len());
        let mut ways = vec![Vec::new(); network.actions.len()];
        network
            .syncs
            .iter()
            .for_each(|sync| sync.action.iter().for_each(|&it| ways[it].push(sync)));
        join_sharers(network, &usages, &mut sets);
        join_entangled(network, &ways, &mut sets);

        let (mut parts, mut owners) = (Vec::<Part>::new(), Vec::new());
        for (process, (usage, initially)) in usages.into_iter().zip(initially).enumerate() {
            let head = sets.find(process);
            owners.push(if head == process { parts.len() } else { owners[head] });
            parts.resize_with(parts.len().max(owners[process] + 1), Part::default);
            let part = &mut parts[owners[process]];
            part.processes.push(process);
            part.initially.extend(initially);
            part.usage.extend(&usage);
        }
        let mut members = vec![Vec::new(); ways.len()];
        let mut senders = members.clone();
        for (index, sync) in network.syncs.iter().enumerate() {
            for member in &sync.participants {
                let owner = owners[member.process as usize];
                let part = &mut parts[owner];
                if part.syncs.last() == Some(&index) {
                    continue;
                }
                part.syncs.push(index);
                // Every way of an action involves the same parts.
                if let Some(action) = sync.action.filter(|&it| std::ptr::eq(ways[it][0], sync)) {
                    part.actions.push(action);
                    members[action].push(owner);
                    senders[action].extend(sends(network, member).then_some(owner));
                }
            }
        }
        Self { network, parts, owners, members, senders }
    }

    pub fn network(&self) -> &'a Network {
        self.network
    }

    pub fn count(&self) -> usize {
        self.parts.len()
    }

    /// The names of its processes, joined by `+`.
    pub fn name(&self, part: usize) -> String {
        let names = self.processes(part).iter().map(|&it| &*self.network.processes[it].name);
        names.collect::<Vec<_>>().join("+")
    }

    pub fn processes(&self, part: usize) -> &[usize] {
        &self.parts[part].processes
    }

    pub fn of_process(&self, process: usize) -> usize {
        self.owners[process]
    }

    pub fn is_controller(&self, part: usize) -> bool {
        self.processes(part).iter().all(|&it| self.network.processes[it].role == Role::Controller)
    }

    pub fn actions(&self, part: usize) -> &[ActionId] {
        &self.parts[part].actions
    }

    /// The parts that have an action.
    pub fn members(&self, action: ActionId) -> &[usize] {
        &self.members[action]
    }

    /// The part that sends an action, then the controllers that restrict it.
    pub fn senders(&self, action: ActionId) -> &[usize] {
        &self.senders[action]
    }

    /// The other parts with which it shares an action, in order.
    pub fn neighbours(&self, part: usize) -> Vec<usize> {
        let all = self.actions(part).iter().flat_map(|&action| self.members(action));
        sorted(all.copied().filter(|&other| other != part))
    }

    /// These parts, with the controllers that restrict what they send.
    pub fn with_controllers(&self, parts: &[usize]) -> Vec<usize> {
        let senders = parts.iter().flat_map(|&part| self.actions(part)).map(|&it| self.senders(it));
        let own = senders.filter(|senders| senders.first().is_some_and(|it| parts.contains(it)));
        sorted(own.flatten().chain(parts).copied())
    }
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort_unstable();
    items.dedup();
    items
}

fn sends(network: &Network, member: &Participant) -> bool {
    let process = &network.processes[member.process as usize];
    process.ports[member.port as usize].direction == Direction::Output
}

fn join_sharers(network: &Network, usages: &[Usage], sets: &mut DisjointSets) {
    let mut first_users = vec![None; network.slots.len() + network.dimension()];
    for (process, usage) in usages.iter().enumerate() {
        let clocks = usage.clocks.iter().map(|&clock| clock as usize + network.slots.len());
        for cell in usage.slots.iter().map(|&slot| slot as usize).chain(clocks) {
            sets.join(process, *first_users[cell].get_or_insert(process));
        }
    }
}

/// `ways` has the syncs of each action.
fn join_entangled(network: &Network, ways: &[Vec<&Sync>], sets: &mut DisjointSets) {
    let locations = || network.processes.iter().flat_map(|process| &process.locations);
    if network.has_priorities()
        || network.processes.iter().any(|process| process.observer)
        || locations().any(|it| it.stay == Stay::Committed || !it.stopped.is_empty())
    {
        return sets.join_all(0..network.processes.len());
    }
    let process = |member: &Participant| member.process as usize;
    for sync in network.syncs.iter().filter(|sync| sync.urgent || sync.action.is_none()) {
        sets.join_all(sync.participants.iter().map(process));
    }
    for ways in ways {
        let all = || ways.iter().flat_map(|way| &way.participants);
        let is_sender = |member: &&Participant| {
            sends(network, member) && network.processes[process(member)].role != Role::Controller
        };
        sets.join_all(all().filter(is_sender).map(process));
    }
    // Joining parts for one action keeps the others handshakes.
    for ways in ways {
        if !is_handshake(network, ways, sets) {
            sets.join_all(ways.iter().flat_map(|way| &way.participants).map(process));
        }
    }
}

/// Whether each part must take part in the action, and does so in ways of its own choosing.
fn is_handshake(network: &Network, ways: &[&Sync], sets: &mut DisjointSets) -> bool {
    let (mut shares, mut distinct) = (HashSet::new(), HashSet::new());
    for way in ways {
        let mut own: Vec<_> = (way.participants.iter())
            .map(|it| (sets.find(it.process as usize), it.process, it.port, it.optional))
            .collect();
        let is_sent = way.participants.iter().any(|member| sends(network, member));
        if is_sent && !sends(network, &way.participants[0]) {
            return false;
        }
        own.sort_by_key(|member| member.0);
        shares.extend(own.chunk_by(|a, b| a.0 == b.0).map(<[_]>::to_vec));
        distinct.insert(own);
    }
    let mut heads: Vec<_> = shares.iter().map(|share| share[0].0).collect();
    heads.sort_unstable();
    let counts = || heads.chunk_by(|a, b| a == b).map(<[_]>::len);
    let has_all =
        |way: &Vec<(usize, _, _, _)>| way.chunk_by(|a, b| a.0 == b.0).count() == counts().count();
    shares.iter().all(|share| !share[0].3)
        && distinct.iter().all(has_all)
        && counts().fold(1, usize::saturating_mul) == distinct.len()
}

/// A partition of `0..n`, in which each set goes by its least member.
pub struct DisjointSets(Vec<usize>);

impl DisjointSets {
    pub fn new(count: usize) -> Self {
        Self((0..count).collect())
    }

    pub fn find(&mut self, mut item: usize) -> usize {
        while self.0[item] != item {
            self.0[item] = self.0[self.0[item]];
            item = self.0[item];
        }
        item
    }

    pub fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.find(one), self.find(other));
        self.0[one.max(other)] = one.min(other);
    }

    pub fn join_all(&mut self, items: impl IntoIterator<Item = usize>) {
        let mut items = items.into_iter();
        if let Some(first) = items.next() {
            items.for_each(|item| self.join(first, item));
        }
    }

    /// Every set, in order.
    pub fn sets(&mut self) -> Vec<Vec<usize>> {
        let mut sets = vec![Vec::new(); self.0.len()];
        (0..self.0.len()).for_each(|item| sets[self.find(item)].push(item));
        sets.retain(|set| !set.is_empty());
        sets
    }
}
