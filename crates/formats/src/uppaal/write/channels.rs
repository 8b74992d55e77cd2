//! Syncs as channels.
//!
//! Values are indices of an array of channels. A handshake of more than two is a broadcast whose
//! sender also tests that each partner is ready.

use std::collections::{BTreeMap, BTreeSet};

use tioco_model::{
    ActionId, BinOp, Condition, Direction, Edge, Expr, Location, Participant, Place, Port, Sync,
};

use crate::clike::Result;
use crate::export::{Cell, Plain, Usage};

pub struct Channel {
    pub name: String,
    pub broadcast: bool,
    pub urgent: bool,
    pub priority: i32,
    /// The positions, among the action's slots, of those that a receiver needs; and their bounds.
    pub carried: Vec<usize>,
    pub domains: Vec<(i64, i64)>,
}

pub struct Wiring {
    pub channels: Vec<Channel>,
    /// By process and edge: its channel, and whether it sends.
    pub links: Vec<Vec<Option<(usize, bool)>>>,
    /// The priority of the edges without a channel.
    pub usual_priority: i32,
}

/// A process and its port.
type End = (u32, u32);

struct Planner<'a> {
    plain: &'a mut Plain,
    /// The edges of each port.
    edges: BTreeMap<End, Vec<Edge>>,
    usage: BTreeMap<End, Usage>,
    wiring: Wiring,
    environment: Option<u32>,
}

/// Gives each process one edge for every channel that an edge of its own is on.
pub fn wire(plain: &mut Plain) -> Result<Wiring> {
    let environment = offer_inputs(plain);
    let mut edges: BTreeMap<End, Vec<Edge>> = BTreeMap::new();
    let mut usage: BTreeMap<End, Usage> = BTreeMap::new();
    for (index, process) in (0..).zip(&mut plain.network.processes) {
        usage.extend((0..process.ports.len() as u32).map(|port| ((index, port), Usage::default())));
        for edge in std::mem::take(&mut process.edges) {
            usage.entry((index, edge.port)).or_default().edge(&edge);
            edges.entry((index, edge.port)).or_default().push(edge);
        }
    }
    let mut groups: BTreeMap<Option<ActionId>, Vec<Sync>> = BTreeMap::new();
    for sync in std::mem::take(&mut plain.network.syncs) {
        groups.entry(sync.action).or_default().push(sync);
    }
    let usual_priority = groups.values().flatten().next().map_or(0, |sync| sync.priority);
    let links = vec![Vec::new(); plain.network.processes.len()];
    let wiring = Wiring { channels: Vec::new(), links, usual_priority };
    let mut planner = Planner { plain, edges, usage, wiring, environment };
    for (action, syncs) in groups {
        match is_one_channel(&syncs).filter(|_| action.is_some()) {
            Some(broadcast) => planner.channel(&syncs, broadcast)?,
            None => syncs.into_iter().try_for_each(|sync| planner.single(sync))?,
        }
    }
    Ok(planner.wiring)
}

/// Adds a process that is always ready to send the inputs that need a sender.
fn offer_inputs(plain: &mut Plain) -> Option<u32> {
    let process = plain.network.processes.len() as u32;
    let mut offered: BTreeMap<ActionId, u32> = BTreeMap::new();
    let (mut ports, mut edges) = (Vec::new(), Vec::new());
    let mut syncs = std::mem::take(&mut plain.network.syncs);
    for sync in &mut syncs {
        let is_input =
            |&action: &ActionId| plain.network.actions[action].direction == Direction::Input;
        let Some(action) = sync.action.filter(is_input) else { continue };
        if sync.participants.len() == 1 && !sync.participants[0].optional {
            let port = *offered.entry(action).or_insert_with(|| {
                let own = &plain.network.actions[action];
                edges.push(Edge::new(0, ports.len() as u32, 0, &own.span));
                ports.push(Port {
                    name: own.name.clone(),
                    direction: Direction::Output,
                    span: own.span.clone(),
                });
                ports.len() as u32 - 1
            });
            sync.participants.insert(0, Participant { process, port, optional: false });
        }
    }
    let network = &mut plain.network;
    network.syncs = syncs;
    let lowest =
        network.processes.iter().map(|own| own.priority).min().filter(|_| !ports.is_empty())?;
    let ready = Location { initial: true, ..Location::new("Ready", &network.span) };
    network.add_process("Environment".into(), vec![ready], &network.span.clone());
    let added = network.processes.last_mut()?;
    (added.ports, added.edges, added.priority) = (ports, edges, lowest);
    Some(process)
}

fn end(participant: &Participant) -> End {
    (participant.process, participant.port)
}

fn ends(syncs: &[Sync]) -> [BTreeSet<End>; 2] {
    let senders = syncs.iter().map(|sync| end(&sync.participants[0])).collect();
    [senders, syncs.iter().flat_map(|sync| &sync.participants[1..]).map(end).collect()]
}

/// Whether the syncs are exactly those of one channel, and then whether it broadcasts.
fn is_one_channel(syncs: &[Sync]) -> Option<bool> {
    let [senders, receivers] = ends(syncs);
    let others =
        |sender: u32| receivers.len() - receivers.range((sender, 0)..=(sender, u32::MAX)).count();
    let is_alike = |sync: &Sync| {
        (sync.urgent, sync.priority, sync.participants[0].optional)
            == (syncs[0].urgent, syncs[0].priority, false)
    };
    let is_broadcast = |sync: &Sync| {
        let (sender, rest) = (sync.participants[0], &sync.participants[1..]);
        rest.len() == others(sender.process) && rest.iter().all(|own| own.optional)
    };
    let pair = |sync: &Sync| match &sync.participants[..] {
        [sender, receiver] if !receiver.optional => Some((end(sender), end(receiver))),
        _ => None,
    };
    if !syncs.iter().all(is_alike) {
        return None;
    }
    if syncs.iter().all(is_broadcast) {
        return Some(true);
    }
    let pairs: BTreeSet<_> = syncs.iter().map(pair).collect::<Option<_>>()?;
    (pairs.len() == senders.iter().map(|sender| others(sender.0)).sum::<usize>()).then_some(false)
}

impl Planner<'_> {
    fn single(&mut self, sync: Sync) -> Result<()> {
        let is_usual = !sync.urgent && sync.priority == self.wiring.usual_priority;
        match sync.participants[..] {
            [alone] if sync.action.is_none() && is_usual => {
                self.link(end(&alone), None, |_, _| Ok(()))
            }
            [a, b] if !a.optional && !b.optional => self.channel(&[sync], false),
            _ if !sync.participants[0].optional => self.channel(&[sync], true),
            // Some participant must lead; which one does is the order of updates, checked below.
            _ => {
                let mandatory = sync.participants.iter().position(|own| !own.optional);
                let leaders = mandatory.map_or(0..sync.participants.len(), |at| at..at + 1);
                for leader in leaders {
                    let mut led = sync.clone();
                    led.participants[..=leader].rotate_right(1);
                    led.participants[0].optional = false;
                    self.check_order(&sync.participants, end(&led.participants[0]))?;
                    self.channel(&[led], true)?;
                }
                Ok(())
            }
        }
    }

    fn channel(&mut self, syncs: &[Sync], broadcast: bool) -> Result<()> {
        let (first, [senders, receivers]) = (&syncs[0], ends(syncs));
        let action = first.action.map(|action| &self.plain.network.actions[action]);
        let name = action.map_or("tau".into(), |action| action.name.clone());
        self.plain.span = action.map_or(&self.plain.network.span, |action| &action.span).clone();
        syncs.iter().try_for_each(|sync| {
            self.check_order(&sync.participants, end(&sync.participants[0]))
        })?;

        // Where the environment sends, the one receiver chooses the values itself.
        let is_offered = senders.iter().all(|sender| Some(sender.0) == self.environment);
        let all = self.plain.selected_slots(first.action);
        let is_needed = |&slot: &u32| {
            receivers.iter().any(|own| self.usage[own].reads.contains(Cell::Scratch(slot)))
        };
        let slots: Vec<_> = all.clone().filter(|_| !is_offered).filter(is_needed).collect();
        let carried = slots.iter().map(|slot| (slot - all.start) as usize).collect();
        let (domains, index) = (self.plain.domains(&slots)?, self.wiring.channels.len());
        self.wiring.channels.push(Channel {
            name,
            broadcast,
            urgent: first.urgent,
            priority: first.priority,
            carried,
            domains,
        });

        let partners = first.participants[1..].iter().filter(|own| broadcast && !own.optional);
        let ready = Condition::all(partners.map(|partner| self.is_ready(partner)));
        for sender in senders {
            self.link(sender, Some((index, true)), |plain, edge| {
                let values = all
                    .clone()
                    .map(Cell::Scratch)
                    .zip(edge.sends.iter().flatten().cloned())
                    .collect();
                edge.guard = edge.guard.clone().and(plain.bind_condition(&ready, &values)?);
                Ok(())
            })?;
        }
        receivers
            .into_iter()
            .try_for_each(|receiver| self.link(receiver, Some((index, false)), |_, _| Ok(())))
    }

    /// Holds when the partner has an enabled edge.
    fn is_ready(&self, partner: &Participant) -> Condition {
        let location =
            Place::state(self.plain.network.processes[partner.process as usize].slot).load();
        let enabled = self.edges.get(&end(partner)).into_iter().flatten().map(|edge| {
            let is_there =
                Expr::binary(BinOp::Eq, location.clone(), Expr::Const(edge.source.into()));
            Condition::Data(is_there).and(edge.guard.clone())
        });
        let (untimed, timed): (Vec<_>, Vec<_>) =
            enabled.partition(|own| matches!(own, Condition::Data(_)));
        Condition::any(untimed.into_iter().chain(timed))
    }

    /// UPPAAL runs the sender's updates, then the others' in the order of the `system` line.
    fn check_order(&self, participants: &[Participant], sender: End) -> Result<()> {
        let rank = |own: &Participant| {
            (
                end(own) != sender,
                self.plain.network.processes[own.process as usize].priority,
                own.process,
            )
        };
        if participants.is_sorted_by_key(rank) {
            return Ok(());
        }
        for (at, first) in participants.iter().enumerate() {
            for second in participants[at + 1..].iter().filter(|second| rank(second) < rank(first))
            {
                if self.usage[&end(first)].interferes_with(&self.usage[&end(second)]) {
                    return Err(self.plain.refuse("synchronised updates that must run in another order than the processes have"));
                }
            }
        }
        Ok(())
    }

    fn link(
        &mut self,
        end: End,
        link: Option<(usize, bool)>,
        mut change: impl FnMut(&mut Plain, &mut Edge) -> Result<()>,
    ) -> Result<()> {
        for mut edge in self.edges.get(&end).cloned().into_iter().flatten() {
            self.plain.span = edge.span.clone();
            self.plain.spend(10)?;
            change(self.plain, &mut edge)?;
            self.plain.network.processes[end.0 as usize].edges.push(edge);
            self.wiring.links[end.0 as usize].push(link);
        }
        Ok(())
    }
}
