//! Parts that take turns: what `sequence`, `interrupt`, `choice` and `timeout` have in common.
//!
//! One variable says which part is active. Only the locations in which a part can be inactive are
//! rewritten: there, edges and invariants count only while it is active.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;

use super::parallel::{check_parameters, together};
use crate::{
    Action, BinOp, ClockRef, Condition, Diagnostic, Direction, Edge, EnumType, Expr, Network,
    Place, Process, Span, Stay, Stmt, Sync, Type, Variable,
};

/// Not a name that a model can give to a type.
const PHASE: &str = "the active part";

/// A process and one of its ports.
pub(super) type PortId = (usize, u32);

pub(super) struct Turns {
    pub whole: Network,
    pub parts: Vec<Part>,
    /// By process, then location: whether its part can be inactive there.
    pub rests: Vec<Vec<bool>>,
    /// The ports through which an inactive part is entered.
    pub entries: BTreeSet<PortId>,
    phase: Place,
}

pub(super) struct Part {
    pub name: String,
    pub span: Span,
    pub processes: Range<usize>,
    pub clocks: Range<usize>,
    /// Each action with its ways to move.
    pub actions: Vec<(Action, Vec<Sync>)>,
    /// The syncs that have no action.
    pub silent: Vec<Sync>,
    pub active: Expr,
}

impl Part {
    pub fn visible(&self, name: &str) -> Option<usize> {
        self.actions.iter().position(|(action, _)| action.is_visible() && action.name == name)
    }

    pub fn ports(&self, visible: bool) -> BTreeSet<PortId> {
        let named = self.actions.iter().filter(|(action, _)| action.is_visible() == visible);
        let silent = self.silent.iter().filter(|_| !visible);
        ports_of(named.flat_map(|(_, ways)| ways).chain(silent))
    }
}

impl Variable {
    /// Whether an operator added it to say which part is active.
    pub fn is_phase(&self) -> bool {
        matches!(&self.ty, Type::Enum(names) if names.name == PHASE)
    }
}

impl Process {
    /// Whether an operator added this edge, so that an inactive part lets another take an input.
    pub fn is_idle(&self, edge: &Edge) -> bool {
        let port = &self.ports[edge.port as usize];
        port.direction == Direction::Input && edge.source == edge.target && edge.span == port.span
    }
}

impl Turns {
    /// Part `i` is active in phase `i`. With `undecided`, one more phase has that name and comes
    /// first; otherwise the first part starts.
    pub fn new(name: &str, span: &Span, networks: Vec<Network>, undecided: Option<&str>) -> Self {
        let mut whole = Network::new(name, span);
        whole.time_unit = networks.first().map_or(1, |part| part.time_unit);
        let mut parts: Vec<_> = networks.into_iter().map(|part| whole.take_part(part)).collect();
        let names = parts.iter().map(|part| part.name.as_str()).chain(undecided);
        let variants = names.map(String::from).collect();
        let ty = Type::Enum(Arc::new(EnumType { name: PHASE.into(), variants }));
        let start = undecided.map_or(0, |_| parts.len() as i64);
        let phase = whole.add_variable(format!("{name}.active part"), ty, Some(vec![start]), span);
        for (index, part) in parts.iter_mut().enumerate() {
            part.active = equals(phase.clone(), index);
        }
        let rests = whole.processes.iter().map(|it| vec![false; it.locations.len()]).collect();
        Self { whole, parts, rests, entries: BTreeSet::new(), phase }
    }

    pub fn is_undecided(&self) -> Expr {
        equals(self.phase.clone(), self.parts.len())
    }

    pub fn activate(&self, part: usize) -> Stmt {
        Stmt::Store(self.phase.clone(), Expr::Const(part as i64))
    }

    pub fn rest_at_start(&mut self, part: usize) {
        for process in self.parts[part].processes.clone() {
            let locations = &self.whole.processes[process].locations;
            for (rests, location) in self.rests[process].iter_mut().zip(locations) {
                *rests |= location.initial;
            }
        }
    }

    pub fn rest_anywhere(&mut self, part: usize) {
        self.rests[self.parts[part].processes.clone()].iter_mut().for_each(|it| it.fill(true));
    }

    /// The part becomes inactive by these moves.
    pub fn rest_after(&mut self, part: usize, ways: &[Sync]) {
        for way in ways {
            for process in self.parts[part].processes.clone() {
                let mut members = way.participants.iter();
                match members.find(|it| it.process as usize == process && !it.optional) {
                    None => self.rests[process].fill(true),
                    Some(member) => {
                        let edges = self.whole.processes[process].edges.iter();
                        for edge in edges.filter(|edge| edge.port == member.port) {
                            self.rests[process][edge.target as usize] = true;
                        }
                    }
                }
            }
        }
    }

    /// Silences the inactive parts, and joins the alphabets. `stands_by` gives, for a part and
    /// the parts that share one of its inputs, when else it lets them take that input.
    pub fn finish(
        mut self,
        mut stands_by: impl FnMut(&mut Self, &[(usize, usize)]) -> Option<Contest>,
    ) -> Result<Network, Diagnostic> {
        let groups = self.shared_actions()?;
        let is_shared_input = |turns: &Self, owners: &[(usize, usize)]| {
            let (part, action) = owners[0];
            owners.len() > 1 && turns.parts[part].actions[action].0.direction == Direction::Input
        };
        let contests: Vec<_> = groups
            .iter()
            .map(|it| is_shared_input(&self, it).then(|| stands_by(&mut self, it)).flatten())
            .collect();
        for part in &self.parts {
            for process in part.processes.clone() {
                let is_entry = |port| self.entries.contains(&(process, port));
                let rests = &self.rests[process];
                gate(&mut self.whole.processes[process], &part.active, rests, is_entry)?;
            }
        }
        for (owners, contest) in groups.iter().zip(contests) {
            let ways = if is_shared_input(&self, owners) {
                self.share_input(owners, contest)
            } else {
                owners
                    .iter()
                    .flat_map(|&(part, at)| self.parts[part].actions[at].1.clone())
                    .collect()
            };
            let (part, at) = owners[0];
            self.whole.add_action(self.parts[part].actions[at].0.clone(), ways);
        }
        self.whole.syncs.extend(self.parts.into_iter().flat_map(|part| part.silent));
        Ok(self.whole)
    }

    /// For each action of the whole, the parts that have it and where.
    fn shared_actions(&self) -> Result<Vec<Vec<(usize, usize)>>, Diagnostic> {
        let mut groups: Vec<Vec<(usize, usize)>> = Vec::new();
        let mut visible = HashMap::new();
        for (index, part) in self.parts.iter().enumerate() {
            for (at, (action, _)) in part.actions.iter().enumerate() {
                let mut group = groups.len();
                if action.is_visible() {
                    group = *visible.entry(&action.name).or_insert(group);
                }
                match groups.get_mut(group) {
                    None => groups.push(vec![(index, at)]),
                    Some(owners) => {
                        check_alike(&self.parts[owners[0].0].actions[owners[0].1].0, action)?;
                        owners.push((index, at));
                    }
                }
            }
        }
        Ok(groups)
    }

    /// One sync has all the owners, and the inactive ones idle. With a sync for each, a sender
    /// would seem to be refused by whichever is inactive.
    fn share_input(&mut self, owners: &[(usize, usize)], contest: Option<Contest>) -> Vec<Sync> {
        let ways = |&(part, at): &(usize, usize)| &self.parts[part].actions[at].1;
        let able = || owners.iter().filter(|owner| !ways(owner).is_empty());
        for (position, owner) in owners.iter().enumerate() {
            let others = able().filter(|&other| other != owner);
            let mut guard =
                Condition::Data(Expr::any(others.map(|it| equals(self.phase.clone(), it.0))));
            let mut frame = 0;
            let members = ways(owner).iter().flat_map(|way| &way.participants);
            let required = members.filter(|member| !member.optional);
            let mut ports: BTreeSet<_> =
                required.map(|it| (it.process as usize, it.port)).collect();
            ports.retain(|port| !self.entries.contains(port));
            if let Some(contest) = &contest {
                guard = guard.or(contest.lost[position].clone());
                frame = contest.frame;
            }
            for (process, port) in ports {
                let rests = (0..).zip(&self.rests[process]).filter(|(_, rests)| **rests);
                let process = &mut self.whole.processes[process];
                let span = &process.ports[port as usize].span;
                process.edges.extend(rests.map(|(at, _)| Edge {
                    frame,
                    guard: guard.clone(),
                    ..Edge::new(at, port, at, span)
                }));
            }
        }
        able().map(|owner| ways(owner).clone()).reduce(|a, b| together(&a, &b)).unwrap_or_default()
    }
}

/// An input that is shared while several parts are active.
pub(super) struct Contest {
    /// For each owner, when another takes the input although no part has been chosen.
    pub lost: Vec<Condition>,
    /// Where those conditions read the input's values.
    pub frame: u32,
}

impl Network {
    pub(super) fn take_part(&mut self, network: Self) -> Part {
        let (name, processes, clocks) =
            (network.name.clone(), self.processes.len(), self.dimension());
        let span = network.span.clone();
        let (actions, syncs) = self.absorb(network);
        let mut actions: Vec<_> = actions.into_iter().map(|action| (action, Vec::new())).collect();
        let mut silent = Vec::new();
        for sync in syncs {
            sync.action.map_or(&mut silent, |action| &mut actions[action].1).push(sync);
        }
        let (processes, clocks) = (processes..self.processes.len(), clocks..self.dimension());
        Part { name, span, processes, clocks, actions, silent, active: Expr::TRUE }
    }

    pub(super) fn add_action(&mut self, action: Action, ways: Vec<Sync>) {
        let id = Some(self.actions.len());
        self.syncs.extend(ways.into_iter().map(|way| Sync { action: id, ..way }));
        self.actions.push(action);
    }

    pub(super) fn edges_on(&mut self, (process, port): PortId) -> impl Iterator<Item = &mut Edge> {
        self.processes[process].edges.iter_mut().filter(move |edge| edge.port == port)
    }
}

/// Makes the edges and invariants of the locations in `rests` count only while `active` holds.
pub(super) fn gate(
    process: &mut Process,
    active: &Expr,
    rests: &[bool],
    is_entry: impl Fn(u32) -> bool,
) -> Result<(), Diagnostic> {
    let active = Condition::Data(active.clone());
    for (location, _) in process.locations.iter_mut().zip(rests).filter(|(_, rests)| **rests) {
        if location.stay != Stay::Timed {
            let kind = if location.stay == Stay::Urgent { "urgent" } else { "committed" };
            let message =
                format!("`{}` could be inactive in a location that is {kind}", process.name);
            return Err(Diagnostic::error(message)
                .at(&location.span, "this would stop time for the active part too"));
        }
        if !location.invariant.is_true() {
            location.invariant = active.clone().negated().or(location.invariant.clone());
        }
    }
    for edge in &mut process.edges {
        if rests[edge.source as usize] && !is_entry(edge.port) {
            edge.guard = active.clone().and(std::mem::replace(&mut edge.guard, Condition::TRUE));
        }
    }
    Ok(())
}

pub(super) fn ports_of<'a>(ways: impl IntoIterator<Item = &'a Sync>) -> BTreeSet<PortId> {
    let members = ways.into_iter().flat_map(|way| &way.participants);
    members.map(|member| (member.process as usize, member.port)).collect()
}

pub(super) fn equals(place: Place, value: usize) -> Expr {
    Expr::binary(BinOp::Eq, place.load(), Expr::Const(value as i64))
}

pub(super) fn resets(clocks: Range<usize>) -> impl Iterator<Item = Stmt> {
    clocks.map(|clock| Stmt::SetClock {
        clock: ClockRef::fixed(clock as u32),
        source: ClockRef::ZERO,
        value: Expr::Const(0),
    })
}

fn check_alike(first: &Action, second: &Action) -> Result<(), Diagnostic> {
    if first.direction != second.direction {
        let (output, input) =
            if first.direction == Direction::Output { (first, second) } else { (second, first) };
        let message = format!("`{}` cannot pass between parts that take turns", first.name);
        return Err(Diagnostic::error(message)
            .at(&input.span, "an input here")
            .at(&output.span, "and an output here")
            .help("only a hand-over passes between them: `rename` one of the two"));
    }
    check_parameters(first, second)
}
