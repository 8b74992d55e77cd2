//! Indexes into a network, computed once.

use tioco_model::{
    ActionId, Address, Direction, Edge, Expr, Footprint, Location, Network, Place, Process, Slot,
    Stay, Urgency, Visitor,
};
use tioco_zones::Constraint;

use super::ClockBounds;
use super::clauses::Plain;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EdgeId {
    pub process: u32,
    pub edge: u32,
}

pub(super) struct Tables {
    pub network: Network,
    processes: Vec<ProcessTable>,
    /// By process, then port.
    ports: Vec<Vec<PortTable>>,
    pub actions: Vec<ActionTable>,
    /// The scratch slot at which [`ActionTable::layout`] expects the values.
    pub message_frame: usize,
    /// Syncs whose participants are all optional, so that no edge leads them.
    pub leaderless: Vec<u32>,
    pub urgent_syncs: Vec<u32>,
    /// The processes that have an invariant somewhere.
    pub constrained: Vec<u32>,
    /// Those that can limit a delay in any way.
    pub timed: Vec<u32>,
    /// Those that have a committed location.
    pub committing: Vec<u32>,
    pub has_priorities: bool,
    pub clock_bounds: ClockBounds,
}

struct ProcessTable {
    slot: usize,
    /// By location.
    sites: Vec<Site>,
    /// By edge.
    guards: Vec<Option<Plain>>,
}

/// One location of one process.
pub(super) struct Site {
    pub stay: Stay,
    /// The invariant, if it is convex and data has no say in it.
    pub invariant: Option<Vec<Constraint>>,
    /// Whether it has deadlines, eager edges or stopwatches.
    pub has_rules: bool,
    /// The syncs in which one of its edges would be the first participant that is not optional.
    pub leads: Vec<Lead>,
    /// Bit `port % 64` is set for the port of each edge.
    port_filter: u64,
    /// The edges that leave it, ordered by port.
    pub edges: Vec<u32>,
    /// The ports of those edges, each with the end of its run in `edges`.
    pub ports: Vec<(u32, u32)>,
    /// The groups of delayable edges that can have a deadline.
    pub deadlines: Vec<Vec<u32>>,
    pub eager: Vec<u32>,
    pub leads_internal_move: bool,
}

pub(super) struct Lead {
    pub sync: u32,
    /// The process and port of the next participant that is not optional. Most syncs fail there.
    pub partner: Option<(u32, u32)>,
}

#[derive(Clone, Default)]
pub(super) struct PortTable {
    pub syncs: Vec<u32>,
    /// The syncs in which this is the first participant that is not optional.
    pub led: Vec<u32>,
    pub action: Option<ActionId>,
}

pub(super) struct ActionTable {
    pub syncs: Vec<u32>,
    pub slots: Vec<Slot>,
    /// Holds when the slots form values of the parameters' types.
    pub layout: Expr,
}

impl Tables {
    pub fn new(mut network: Network) -> Self {
        let widest = network.actions.iter().map(|action| action.slots().len()).max();
        let message_frame = network.add_scratch(&vec![0; widest.unwrap_or(0)]);
        let mut actions: Vec<_> = (0..network.actions.len())
            .map(|id| ActionTable::new(&network, id, message_frame))
            .collect();

        let mut ports: Vec<_> =
            network.processes.iter().map(|p| vec![PortTable::default(); p.ports.len()]).collect();
        let (mut leaderless, mut urgent_syncs) = (Vec::new(), Vec::new());
        for (id, sync) in (0..).zip(&network.syncs) {
            for member in &sync.participants {
                let port = &mut ports[member.process as usize][member.port as usize];
                port.syncs.push(id);
                port.action = port.action.or(sync.action);
            }
            match sync.participants.iter().find(|member| !member.optional) {
                Some(leader) => ports[leader.process as usize][leader.port as usize].led.push(id),
                None => leaderless.push(id),
            }
            if let Some(action) = sync.action {
                actions[action].syncs.push(id);
            }
            urgent_syncs.extend(sync.urgent.then_some(id));
        }

        let with = |has: fn(&Site) -> bool, processes: &[ProcessTable]| {
            let having = (0..).zip(processes).filter(|(_, own)| own.sites.iter().any(has));
            having.map(|(process, _)| process).collect()
        };
        let table = |(process, ports): (&Process, &Vec<PortTable>)| ProcessTable {
            slot: process.slot as usize,
            sites: sites(&network, process, ports),
            guards: process.edges.iter().map(|edge| Plain::new(&edge.guard)).collect(),
        };
        let processes: Vec<_> = network.processes.iter().zip(&ports).map(table).collect();
        let frame_slots = |id: EdgeId| {
            let port = network.processes[id.process as usize].edges[id.edge as usize].port;
            let action = ports[id.process as usize][port as usize].action;
            action.map_or(&[][..], |action| &actions[action].slots[..])
        };
        Self {
            constrained: with(Site::has_invariant, &processes),
            timed: with(
                |site| site.has_invariant() || site.has_rules || site.stay != Stay::Timed,
                &processes,
            ),
            committing: with(|site| site.stay == Stay::Committed, &processes),
            processes,
            has_priorities: network.has_priorities(),
            clock_bounds: ClockBounds::new(&network, frame_slots),
            message_frame: message_frame as usize,
            ports,
            actions,
            leaderless,
            urgent_syncs,
            network,
        }
    }

    #[inline]
    pub fn edge(&self, id: EdgeId) -> &Edge {
        &self.network.processes[id.process as usize].edges[id.edge as usize]
    }

    #[inline]
    pub fn location(&self, state: &[i64], process: u32) -> &Location {
        let process = &self.network.processes[process as usize];
        &process.locations[state[process.slot as usize] as usize]
    }

    #[inline]
    pub fn site(&self, state: &[i64], process: u32) -> &Site {
        let process = &self.processes[process as usize];
        &process.sites[state[process.slot] as usize]
    }

    /// The site of each process in turn.
    #[inline]
    pub fn sites<'a>(&'a self, state: &'a [i64]) -> impl Iterator<Item = &'a Site> {
        self.processes.iter().map(|process| &process.sites[state[process.slot] as usize])
    }

    #[inline]
    pub fn plain_guard(&self, id: EdgeId) -> Option<&Plain> {
        self.processes[id.process as usize].guards[id.edge as usize].as_ref()
    }

    pub fn site_at(&self, process: u32, location: u32) -> &Site {
        &self.processes[process as usize].sites[location as usize]
    }

    pub fn port(&self, id: EdgeId) -> &PortTable {
        &self.ports[id.process as usize][self.edge(id).port as usize]
    }

    pub fn direction(&self, sync: u32) -> Direction {
        direction(&self.network, sync)
    }

    /// The slots of the values that a sync carries.
    #[inline]
    pub fn slots(&self, sync: u32) -> &[Slot] {
        let action = self.network.syncs[sync as usize].action;
        action.map_or(&[], |action| &self.actions[action].slots)
    }

    /// Which of the `width` slots of an edge's frame the visited code reads.
    pub fn frame_reads(
        &self,
        edge: &Edge,
        width: usize,
        visit: impl FnOnce(&mut Footprint),
    ) -> Vec<bool> {
        let reads = Footprint::of(&self.network, visit).scratch_reads;
        let is_read = |slot| reads.iter().any(|range| range.contains(&slot));
        (edge.frame..edge.frame + width as u32).map(is_read).collect()
    }

    /// Which slots of an edge's frame its bounds on clocks depend on.
    pub fn timing_reads(&self, edge: &Edge, width: usize) -> Vec<bool> {
        self.frame_reads(edge, width, |code| {
            for bound in edge.guard.clock_bounds() {
                code.expr(&bound.limit);
                code.clock(&bound.left, tioco_model::Access::Read);
                code.clock(&bound.right, tioco_model::Access::Read);
            }
        })
    }
}

impl Site {
    fn new(location: &Location) -> Self {
        Self {
            stay: location.stay,
            invariant: Plain::new(&location.invariant).and_then(Plain::into_fixed),
            has_rules: !location.stopped.is_empty(),
            leads: Vec::new(),
            port_filter: 0,
            edges: Vec::new(),
            ports: Vec::new(),
            deadlines: Vec::new(),
            eager: Vec::new(),
            leads_internal_move: false,
        }
    }

    fn has_invariant(&self) -> bool {
        self.invariant.as_ref().is_none_or(|bounds| !bounds.is_empty())
    }

    /// False only if there is no edge on `port`.
    #[inline]
    pub fn may_offer(&self, port: u32) -> bool {
        self.port_filter >> (port % 64) & 1 == 1
    }

    #[inline]
    pub fn edges_on(&self, port: u32) -> &[u32] {
        if !self.may_offer(port) {
            return &[];
        }
        let index = self.ports.partition_point(|&(own, _)| own < port);
        match self.ports.get(index) {
            Some(&(own, end)) if own == port => {
                let start = if index == 0 { 0 } else { self.ports[index - 1].1 };
                &self.edges[start as usize..end as usize]
            }
            _ => &[],
        }
    }
}

impl ActionTable {
    fn new(network: &Network, id: ActionId, frame: u32) -> Self {
        let action = &network.actions[id];
        let mut end = frame;
        let layout = Expr::all(action.parameters.iter().map(|parameter| {
            let place = Place::new(Address::Scratch(end), parameter.ty.width());
            end += place.extent;
            parameter.ty.is_laid_out(&place)
        }));
        Self { syncs: Vec::new(), slots: action.slots(), layout }
    }
}

fn direction(network: &Network, sync: u32) -> Direction {
    let action = network.syncs[sync as usize].action;
    action.map_or(Direction::Internal, |action| network.actions[action].direction)
}

fn sites(network: &Network, process: &Process, ports: &[PortTable]) -> Vec<Site> {
    let mut sites: Vec<_> = process.locations.iter().map(Site::new).collect();
    let mut order: Vec<u32> = (0..process.edges.len() as u32).collect();
    order.sort_by_key(|&edge| process.edges[edge as usize].port);
    let leads_internal: Vec<bool> = ports
        .iter()
        .map(|port| port.led.iter().any(|&sync| direction(network, sync) == Direction::Internal))
        .collect();
    let mut delayable = Vec::new();
    for id in order {
        let edge = &process.edges[id as usize];
        let site = &mut sites[edge.source as usize];
        site.edges.push(id);
        if site.ports.pop_if(|(port, _)| *port == edge.port).is_none() {
            site.leads
                .extend(ports[edge.port as usize].led.iter().map(|&sync| lead(network, sync)));
        }
        site.port_filter |= 1 << (edge.port % 64);
        site.ports.push((edge.port, site.edges.len() as u32));
        site.leads_internal_move |= leads_internal[edge.port as usize];
        match edge.urgency {
            Urgency::Lazy => {}
            Urgency::Eager => site.eager.push(id),
            Urgency::Delayable { group } => delayable.push((edge.source, group, id)),
        }
    }
    delayable.sort_unstable();
    let closes = |&(_, _, edge): &(u32, u32, u32)| {
        let bounds = process.edges[edge as usize].guard.clock_bounds();
        bounds.iter().any(|bound| bound.right.base == 0 && bound.left.base != 0)
    };
    for group in delayable.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        if group.iter().any(closes) {
            sites[group[0].0 as usize]
                .deadlines
                .push(group.iter().map(|member| member.2).collect());
        }
    }
    for site in &mut sites {
        site.has_rules |= !site.deadlines.is_empty() || !site.eager.is_empty();
    }
    sites
}

fn lead(network: &Network, sync: u32) -> Lead {
    let mut required = network.syncs[sync as usize].participants.iter().filter(|own| !own.optional);
    Lead { sync, partner: required.nth(1).map(|partner| (partner.process, partner.port)) }
}
