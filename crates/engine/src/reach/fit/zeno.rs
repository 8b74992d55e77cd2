//! Ruling out endless steps in a bounded time, from the cycles of each part.
//!
//! In such a run, some steps come again and again at nearly one instant. In each part they form
//! a strongly connected set, in which no clock is both reset and needed above zero, and which has
//! every edge that a fair scheduler could take instead. An action comes again and again only if it
//! does so in every part that has it. Steps that fail this are dropped until none does.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashSet;
use tioco_model::{
    ActionId, Condition, Direction, DisjointSets, Expr, Footprint, Network, Parts, Stmt, Visitor,
};

use crate::graph::components;
use crate::semantics::EdgeId;

/// Past this many cases for one part, clocks are no longer looked at.
const MAX_CASES: usize = 256;

#[derive(Default)]
pub(super) struct Graph {
    pub arcs: Vec<Arc>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Arc {
    pub source: usize,
    pub target: usize,
    pub action: Option<ActionId>,
    /// The part's edge, unless the step is an input to it.
    pub sent_on: Option<EdgeId>,
    pub resets: BTreeSet<u32>,
    /// The clocks that are well above zero when it is taken.
    pub needs: BTreeSet<u32>,
    /// The edges that could always be taken instead.
    pub rivals: BTreeSet<EdgeId>,
}

/// False only if the edges as they are written rule out endless steps, other than inputs, in a
/// bounded time.
pub(crate) fn may_spin(network: &Network) -> bool {
    let parts = Parts::of(network);
    let mut actions: Vec<_> =
        network.processes.iter().map(|it| vec![BTreeSet::new(); it.ports.len()]).collect();
    for sync in &network.syncs {
        for member in &sync.participants {
            actions[member.process as usize][member.port as usize].insert(sync.action);
        }
    }
    let (mut graphs, mut first) = (Vec::new(), 0);
    graphs.resize_with(parts.count(), Graph::default);
    let clocks_tell_time = only_resets_clocks(network);
    for (index, process) in network.processes.iter().enumerate() {
        for edge in &process.edges {
            let resets = edge.updates.iter().filter_map(|update| match update {
                Stmt::SetClock { clock, .. } if clock.offset.is_none() => Some(clock.base),
                _ => None,
            });
            let arc = Arc {
                source: first + edge.source as usize,
                target: first + edge.target as usize,
                resets: resets.filter(|_| clocks_tell_time).collect(),
                needs: awaited(network, &edge.guard),
                ..Arc::default()
            };
            let own = actions[index][edge.port as usize].iter();
            graphs[parts.of_process(index)]
                .arcs
                .extend(own.map(|&action| Arc { action, ..arc.clone() }));
        }
        first += process.locations.len();
    }
    let foci: Vec<_> = (0..parts.count()).map(|part| vec![part]).collect();
    !rings(&parts, &foci, &graphs).is_empty()
}

/// Whether no clock is ever set to anything but zero.
fn only_resets_clocks(network: &Network) -> bool {
    struct AllZero(bool);
    impl Visitor for AllZero {
        fn on_duration(&mut self, duration: &Expr) {
            self.0 &= duration.as_const() == Some(0);
        }
    }
    let edges = network.processes.iter().flat_map(|process| &process.edges);
    let bodies = network.functions.iter().map(|function| &function.body);
    let (code, mut zero) = (edges.map(|edge| &edge.updates).chain(bodies), AllZero(true));
    code.clone().for_each(|it| zero.statements(it));
    zero.0
        && Footprint::of(network, |all| code.for_each(|it| all.statements(it)))
            .clock_reads
            .is_empty()
}

/// Clocks that are well above zero wherever the guard holds.
fn awaited(network: &Network, guard: &Condition) -> BTreeSet<u32> {
    match guard {
        Condition::All(parts) => parts.iter().flat_map(|part| awaited(network, part)).collect(),
        Condition::Clock(bound)
            if bound.left.base == 0
                && bound.right.offset.is_none()
                && bound.limit.range(&network.slots, &|_| None).1 < 0 =>
        {
            [bound.right.base].into()
        }
        _ => BTreeSet::new(),
    }
}

/// The sets of `foci` that may keep each other busy for ever. `graphs` has one for each.
pub(super) fn rings(parts: &Parts, foci: &[Vec<usize>], graphs: &[Graph]) -> Vec<Vec<usize>> {
    let mut focus_of = vec![0; parts.count()];
    for (index, focus) in foci.iter().enumerate() {
        focus.iter().for_each(|&part| focus_of[part] = index);
    }
    let members = |action: ActionId| parts.members(action).iter().map(|&part| focus_of[part]);
    let actions = parts.network().actions.iter();
    let mut recurs: Vec<_> = actions.map(|action| action.direction != Direction::Input).collect();
    let mut left: Vec<Vec<&Arc>> = graphs.iter().map(|graph| graph.arcs.iter().collect()).collect();
    let mut waiting: BTreeSet<usize> = (0..foci.len()).collect();
    while let Some(focus) = waiting.pop_first() {
        left[focus].retain(|arc| arc.action.is_none_or(|action| recurs[action]));
        left[focus] = recurring(std::mem::take(&mut left[focus]));
        let kept: HashSet<_> = left[focus].iter().filter_map(|arc| arc.action).collect();
        for &action in foci[focus].iter().flat_map(|&part| parts.actions(part)) {
            if !kept.contains(&action) && std::mem::take(&mut recurs[action]) {
                waiting.extend(members(action).filter(|&other| other != focus));
            }
        }
    }
    let mut rings = DisjointSets::new(foci.len());
    (0..recurs.len()).filter(|&it| recurs[it]).for_each(|action| rings.join_all(members(action)));
    rings.sets().into_iter().filter(|ring| !left[ring[0]].is_empty()).collect()
}

/// The arcs that belong to some set that can repeat in no time.
fn recurring(arcs: Vec<&Arc>) -> Vec<&Arc> {
    let (mut waiting, mut found, mut cases) = (vec![arcs], Vec::new(), 0);
    while let Some(arcs) = waiting.pop() {
        for mut cycle in strongly_connected(arcs) {
            let own: HashSet<_> = cycle.iter().map(|arc| (arc.source, arc.sent_on)).collect();
            let before = cycle.len();
            cycle.retain(|arc| arc.rivals.iter().all(|&it| own.contains(&(arc.source, Some(it)))));
            if cycle.len() < before {
                waiting.push(cycle);
                continue;
            }
            let reset: BTreeSet<_> = cycle.iter().flat_map(|arc| &arc.resets).collect();
            let torn = cycle.iter().flat_map(|arc| &arc.needs).find(|clock| reset.contains(clock));
            match torn.filter(|_| cases < MAX_CASES) {
                None => found.extend(cycle),
                Some(clock) => {
                    let arcs = || cycle.iter().copied();
                    let not_reset: Vec<_> =
                        arcs().filter(|it| !it.resets.contains(clock)).collect();
                    let not_needed: Vec<_> =
                        arcs().filter(|it| !it.needs.contains(clock)).collect();
                    waiting.extend([not_reset, not_needed]);
                    cases += 1;
                }
            }
        }
    }
    found.sort_unstable();
    found.dedup();
    found
}

/// The arcs within each strongly connected component.
fn strongly_connected(arcs: Vec<&Arc>) -> impl Iterator<Item = Vec<&Arc>> {
    let mut nodes: Vec<_> = arcs.iter().flat_map(|arc| [arc.source, arc.target]).collect();
    nodes.sort_unstable();
    nodes.dedup();
    let number = |node: usize| nodes.partition_point(|&other| other < node);
    let mut successors = vec![Vec::new(); nodes.len()];
    arcs.iter().for_each(|arc| successors[number(arc.source)].push(number(arc.target)));
    let component = components(&successors);
    let mut sets: BTreeMap<usize, Vec<&Arc>> = BTreeMap::new();
    for arc in arcs {
        if component[number(arc.source)] == component[number(arc.target)] {
            sets.entry(component[number(arc.source)]).or_default().push(arc);
        }
    }
    sets.into_values()
}
