//! One side of a model, as a network of its own.

use tioco_model::{
    Access, Address, ClockRef, Direction, Edge, Footprint, Location, Network, Participant, Place,
    Port, Slot, Sync, Visitor, VisitorMut,
};

use super::interface::{Interface, Observable};
use super::{Side, values};
use crate::clike::Result;
use crate::rewrite::called_functions;

/// The process that accepts what a side may not refuse, such as a broadcast that nobody hears.
const LISTENER: &str = "(listener)";

pub fn part(whole: &Network, interface: &Interface, sides: &[Side], side: Side) -> Result<Network> {
    let mut part = whole.clone();
    if side == Side::Environment {
        part.name += " (environment)";
    }
    let mut numbers = 0..;
    let numbers: Vec<_> =
        sides.iter().map(|&own| (own == side).then(|| numbers.next()).flatten()).collect();
    let mut kept = numbers.iter();
    part.processes.retain(|_| kept.next().is_some_and(Option::is_some));
    part.syncs.retain(|sync| sync.action.is_none_or(|action| interface.channels[action].is_none()));
    for sync in &mut part.syncs {
        sync.participants
            .retain_mut(|own| numbers[own.process as usize].map(|new| own.process = new).is_some());
    }
    part.syncs.retain(|sync| !sync.participants.is_empty());
    part.actions.iter_mut().for_each(|action| action.direction = Direction::Internal);

    let mut users = vec![(Vec::new(), Vec::new()); part.actions.len()];
    for (process, own) in (0..).zip(&part.processes) {
        for (port, own) in (0..).zip(&own.ports) {
            if let Some((senders, receivers)) =
                interface.action(own).map(|action| &mut users[action])
            {
                let users = if own.direction == Direction::Output { senders } else { receivers };
                users.push(Participant { process, port, optional: false });
            }
        }
    }
    let priorities: hashbrown::HashMap<_, _> =
        whole.syncs.iter().map(|sync| (sync.action, sync.priority)).collect();
    for (action, (senders, receivers)) in users.into_iter().enumerate() {
        let Some(channel) = &interface.channels[action] else { continue };
        let sends = Side::sending(channel.direction) == side;
        part.actions[action].direction = if sends { Direction::Output } else { Direction::Input };
        part.actions[action].parameters.clone_from(&channel.parameters);
        let frame = part.add_scratch(
            &channel.parameters.iter().flat_map(|own| own.ty.simplest()).collect::<Vec<_>>(),
        );
        let mut wiring = Wiring { part: &mut part, action, channel, frame };
        let ways = if sends {
            wiring.send(&senders, &receivers)?
        } else {
            wiring.receive(&receivers, side)?
        };
        let priority =
            priorities.get(&Some(action)).or(priorities.get(&None)).copied().unwrap_or(0);
        let sync = |participants| Sync {
            action: Some(action),
            participants,
            urgent: sends && channel.urgent,
            priority,
        };
        part.syncs.extend(ways.into_iter().map(sync));
    }
    prune(&mut part);
    Ok(part)
}

/// Connects one observable channel. Its methods give the participants of each sync.
struct Wiring<'a> {
    part: &'a mut Network,
    action: usize,
    channel: &'a Observable,
    frame: u32,
}

impl Wiring<'_> {
    fn for_edges(
        &mut self,
        user: Participant,
        mut change: impl FnMut(&mut Network, &mut Edge) -> Result<()>,
    ) -> Result<()> {
        let mut edges = std::mem::take(&mut self.part.processes[user.process as usize].edges);
        for edge in edges.iter_mut().filter(|edge| edge.port == user.port) {
            edge.frame = self.frame;
            change(self.part, edge)?;
        }
        self.part.processes[user.process as usize].edges = edges;
        Ok(())
    }

    fn send(
        &mut self,
        senders: &[Participant],
        listeners: &[Participant],
    ) -> Result<Vec<Vec<Participant>>> {
        let channel = self.channel;
        for &sender in senders {
            self.for_edges(sender, |part, edge| {
                edge.sends = values::sent(part, channel, edge);
                Ok(())
            })?;
        }
        listeners.iter().try_for_each(|&listener| self.for_edges(listener, |_, _| Ok(())))?;
        Ok(senders.iter().map(|&sender| broadcast(sender, listeners)).collect())
    }

    fn receive(&mut self, receivers: &[Participant], side: Side) -> Result<Vec<Vec<Participant>>> {
        let (channel, stores) = (self.channel, values::stores(self.channel, self.frame));
        for &receiver in receivers {
            self.for_edges(receiver, |part, edge| {
                if !channel.broadcast {
                    edge.updates.splice(..0, stores.iter().cloned());
                }
                values::receive(part, channel, edge)
            })?;
        }
        if channel.broadcast || receivers.is_empty() && side == Side::Environment {
            return Ok(vec![broadcast(self.listen(), receivers)]);
        }
        Ok(receivers.iter().map(|&receiver| vec![receiver]).collect())
    }

    /// Lets the listener take the action at any time, and store its values.
    fn listen(&mut self) -> Participant {
        let (name, span) = (
            self.part.actions[self.action].name.clone(),
            self.part.actions[self.action].span.clone(),
        );
        if self.part.processes.last().is_none_or(|last| last.name != LISTENER) {
            let ready = Location { initial: true, ..Location::new("ready", &span) };
            self.part.add_process(LISTENER.into(), vec![ready], &span);
        }
        let process = self.part.processes.len() - 1;
        let listener = &mut self.part.processes[process];
        let (port, updates) =
            (listener.ports.len() as u32, values::stores(self.channel, self.frame));
        listener.edges.push(Edge { frame: self.frame, updates, ..Edge::new(0, port, 0, &span) });
        listener.ports.push(Port { name, direction: Direction::Input, span });
        Participant { process: process as u32, port, optional: false }
    }
}

fn broadcast(first: Participant, listeners: &[Participant]) -> Vec<Participant> {
    let others = listeners.iter().filter(|listener| listener.process != first.process);
    std::iter::once(first)
        .chain(others.map(|&listener| Participant { optional: true, ..listener }))
        .collect()
}

struct Renumbering {
    slots: Vec<u32>,
    clocks: Vec<u32>,
}

impl VisitorMut for Renumbering {
    fn on_place(&mut self, place: &mut Place, _: Access) {
        if let Address::State(slot) = &mut place.base {
            *slot = self.slots[*slot as usize];
        }
    }

    fn on_clock(&mut self, clock: &mut ClockRef, _: Access) {
        clock.base = self.clocks[clock.base as usize];
    }
}

/// Drops the functions, variables and clocks that the remaining processes do not use.
fn prune(part: &mut Network) {
    let functions = std::mem::take(&mut part.functions);
    part.functions = called_functions(&functions, |calls| calls.network(part));
    let used = Footprint::of(part, |code| code.network(part));
    let mut is_used = vec![false; part.slots.len()];
    used.reads.iter().chain(&used.writes).for_each(|range| is_used[range.start as usize] = true);
    let clocks = &used.clock_reads | &used.clock_writes;

    let mut new =
        Renumbering { slots: vec![0; part.slots.len()], clocks: vec![0; part.dimension()] };
    let old_slots = std::mem::take(&mut part.slots);
    let mut keep = |first: &mut u32, width: usize, slots: &mut Vec<Slot>| {
        let old = *first as usize..*first as usize + width;
        *first = slots.len() as u32;
        old.clone().zip(*first..).for_each(|(old, slot)| new.slots[old] = slot);
        slots.extend_from_slice(&old_slots[old]);
    };
    part.variables.retain(|own| is_used[own.slot as usize..][..own.ty.width()].contains(&true));
    part.variables.iter_mut().for_each(|own| keep(&mut own.slot, own.ty.width(), &mut part.slots));
    part.processes.iter_mut().for_each(|own| keep(&mut own.slot, 1, &mut part.slots));
    clocks.iter().zip(1..).for_each(|(&old, clock)| new.clocks[old] = clock);
    part.clocks = clocks.iter().map(|&old| part.clocks[old - 1].clone()).collect();
    new.network(part);
}
