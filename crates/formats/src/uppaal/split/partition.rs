//! Which processes are the environment, and which the implementation.
//!
//! The observable channels place some; whatever else two processes share keeps them together.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use tioco_model::{Diagnostic, Direction, Footprint, Network, Process, Span, Visitor};

use super::Side;
use super::interface::Interface;
use crate::clike::Result;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Shared {
    Channel(usize),
    Slot(u32),
    Clock(usize),
}

/// A process sends or writes something shared, or else receives or reads it.
#[derive(Clone, Copy)]
struct Use<'a> {
    process: usize,
    gives: bool,
    span: &'a Span,
}

#[derive(Clone, Copy)]
enum Reason<'a> {
    /// It uses an observable channel.
    Channel(usize, Use<'a>),
    /// It shares something with a process that was placed before it.
    Shares(Shared, usize, Use<'a>),
}

struct Partition<'a> {
    network: &'a Network,
    interface: &'a Interface,
    users: BTreeMap<Shared, Vec<Use<'a>>>,
    /// What each process uses.
    used: Vec<Vec<Shared>>,
    placed: Vec<Option<(Side, Reason<'a>)>>,
}

pub fn sides(
    network: &Network,
    interface: &Interface,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Side>> {
    let count = network.processes.len();
    let (users, used, placed) = (BTreeMap::new(), vec![Vec::new(); count], vec![None; count]);
    let mut partition = Partition { network, interface, users, used, placed };
    network
        .processes
        .iter()
        .enumerate()
        .for_each(|(index, process)| partition.survey(index, process));
    partition.place_all()?;

    let side = |(process, placed): (&Process, Option<(Side, _)>)| {
        if placed.is_none() {
            let message = format!(
                "`{}` has no link to the inputs and outputs; it counts as implementation",
                process.name
            );
            warnings.push(Diagnostic::warning(message).at(&process.span, ""));
        }
        placed.map_or(Side::Implementation, |(side, _)| side)
    };
    let is_implemented =
        partition.placed.iter().flatten().any(|(side, _)| *side == Side::Implementation);
    if !is_implemented {
        let error =
            Diagnostic::error("no process receives one of the inputs or sends one of the outputs");
        return Err(error
            .at(&network.span, "")
            .help("inputs are what the program under test receives"));
    }
    Ok(network.processes.iter().zip(partition.placed).map(side).collect())
}

impl<'a> Partition<'a> {
    fn note(&mut self, shared: Shared, own: Use<'a>) {
        let uses = self.users.entry(shared).or_default();
        let mut same_process = uses.iter().rev().take_while(|old| old.process == own.process);
        if !same_process.any(|old| old.gives == own.gives) {
            uses.push(own);
            self.used[own.process].push(shared);
        }
    }

    /// Notes what code touches, except the reads and writes of the slots that a channel conveys.
    fn note_code(
        &mut self,
        process: usize,
        span: &'a Span,
        code: Footprint,
        conveyed: [&[u32]; 2],
    ) {
        let kinds = [(code.reads, code.clock_reads, false), (code.writes, code.clock_writes, true)];
        for ((slots, clocks, gives), conveyed) in kinds.into_iter().zip(conveyed) {
            let slots = slots
                .into_iter()
                .flat_map(Range::into_iter)
                .filter(|slot| !conveyed.contains(slot));
            for shared in slots.map(Shared::Slot).chain(clocks.into_iter().map(Shared::Clock)) {
                self.note(shared, Use { process, gives, span });
            }
        }
    }

    fn survey(&mut self, index: usize, process: &'a Process) {
        let network = self.network;
        for location in &process.locations {
            let mut code = Footprint::of(network, |code| code.condition(&location.invariant));
            for (clock, condition) in &location.stopped {
                code.clock(clock, tioco_model::Access::Write);
                code.expr(condition);
            }
            self.note_code(index, &location.span, code, [&[], &[]]);
        }
        for edge in &process.edges {
            let port = &process.ports[edge.port as usize];
            let (observable, sends) =
                (self.interface.observable(port), port.direction == Direction::Output);
            if let (Some(action), None) = (self.interface.action(port), observable) {
                self.note(
                    Shared::Channel(action),
                    Use { process: index, gives: sends, span: &edge.span },
                );
            }
            let (settled, slots) =
                observable.map_or((&[][..], &[][..]), |own| (&own.settled, &own.slots));
            let guard = Footprint::of(network, |code| code.condition(&edge.guard));
            self.note_code(index, &edge.span, guard, [if sends { &[] } else { settled }, &[]]);
            let updates = Footprint::of(network, |code| code.statements(&edge.updates));
            self.note_code(
                index,
                &edge.span,
                updates,
                if sends { [&[], slots] } else { [slots, &[]] },
            );
        }
    }

    /// Anyone may listen to a broadcast, so listening places only what nothing else does.
    fn place_all(&mut self) -> Result<()> {
        let (mut firm, mut listeners) = (Vec::new(), Vec::new());
        for (process, own) in self.network.processes.iter().enumerate() {
            for port in &own.ports {
                let Some((action, channel)) =
                    self.interface.action(port).zip(self.interface.observable(port))
                else {
                    continue;
                };
                let (gives, sender) =
                    (port.direction == Direction::Output, Side::sending(channel.direction));
                let reason = Reason::Channel(action, Use { process, gives, span: &port.span });
                let seeds = if channel.broadcast && !gives { &mut listeners } else { &mut firm };
                seeds.push((process, if gives { sender } else { sender.other() }, reason));
            }
        }
        listeners.sort_by_key(|(_, side, _)| *side == Side::Environment);
        listeners.extend(self.handlers());
        self.users.retain(|_, uses| {
            uses.iter().any(|own| own.gives) && uses.iter().any(|own| !own.gives)
        });
        self.spread(firm.into())?;
        for seed in listeners {
            if self.placed[seed.0].is_none() {
                self.spread([seed].into())?;
            }
        }
        Ok(())
    }

    /// Whoever sets a channel's variable likely works for its sender, and whoever reads it for its
    /// receiver.
    fn handlers(&self) -> Vec<(usize, Side, Reason<'a>)> {
        let mut seeds = Vec::new();
        for (action, channel) in self.interface.channels.iter().enumerate() {
            let Some(channel) = channel else { continue };
            let uses = channel.slots.iter().filter_map(|&slot| self.users.get(&Shared::Slot(slot)));
            let sender = Side::sending(channel.direction);
            seeds.extend(uses.flatten().map(|&own| {
                (
                    own.process,
                    if own.gives { sender } else { sender.other() },
                    Reason::Channel(action, own),
                )
            }));
        }
        seeds.sort_by_key(|(_, _, reason)| matches!(reason, Reason::Channel(_, own) if !own.gives));
        seeds
    }

    /// Breadth first, so that a conflict is explained by a short chain.
    fn spread(&mut self, mut waiting: VecDeque<(usize, Side, Reason<'a>)>) -> Result<()> {
        while let Some((process, side, reason)) = waiting.pop_front() {
            match self.placed[process] {
                Some((old, _)) if old == side => continue,
                Some(old) => return Err(self.conflict(process, [old, (side, reason)])),
                None => self.placed[process] = Some((side, reason)),
            }
            for &shared in &self.used[process] {
                let others = self
                    .users
                    .remove(&shared)
                    .into_iter()
                    .flatten()
                    .filter(|own| own.process != process);
                waiting.extend(
                    others.map(|own| (own.process, side, Reason::Shares(shared, process, own))),
                );
            }
        }
        Ok(())
    }

    fn conflict(&self, process: usize, claims: [(Side, Reason<'a>); 2]) -> Diagnostic {
        let name = &self.network.processes[process].name;
        let (mut chains, mut labels) = (Vec::new(), Vec::new());
        for (side, last) in claims {
            let earlier = |reason: &Reason<'a>| match reason {
                Reason::Shares(_, other, _) => self.placed[*other].map(|(_, reason)| reason),
                Reason::Channel(..) => None,
            };
            let steps: Vec<_> = std::iter::successors(Some(last), earlier)
                .map(|step| self.describe(step))
                .collect();
            let texts: Vec<_> = steps.iter().map(|(text, _)| text.as_str()).collect();
            chains.push(format!("to {}, because {}", side.name(), texts.join(", and ")));
            labels.extend(steps);
        }
        let message = format!("`{name}` belongs to both sides: {}", chains.join("; and "));
        let error = labels
            .into_iter()
            .fold(Diagnostic::error(message), |error, (text, span)| error.at(span, text));
        error.help("name every channel between the two sides, each with the variables that it carries, as in `c(v)`")
    }

    fn describe(&self, reason: Reason<'a>) -> (String, &'a Span) {
        let name = |process: usize| &self.network.processes[process].name;
        match reason {
            Reason::Channel(action, own) => {
                let is_input = self.interface.channels[action]
                    .as_ref()
                    .is_some_and(|own| own.direction == Direction::Input);
                let verb = if own.gives { "sends" } else { "receives" };
                let (role, channel) =
                    (if is_input { "input" } else { "output" }, &self.network.actions[action].name);
                (format!("`{}` {verb} the {role} `{channel}`", name(own.process)), own.span)
            }
            Reason::Shares(shared, other, own) => {
                let what = match shared {
                    Shared::Channel(action) => {
                        format!("channel `{}`", self.network.actions[action].name)
                    }
                    Shared::Clock(clock) => {
                        format!("clock `{}`", self.network.clocks[clock - 1].name)
                    }
                    Shared::Slot(slot) => {
                        let variables = &self.network.variables;
                        format!(
                            "variable `{}`",
                            variables[variables.partition_point(|own| own.slot <= slot) - 1].name
                        )
                    }
                };
                (
                    format!("`{}` shares the {what} with `{}`", name(own.process), name(other)),
                    own.span,
                )
            }
        }
    }
}
