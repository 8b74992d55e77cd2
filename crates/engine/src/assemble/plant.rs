//! A group of parts as one automaton, with what the controller may do about each action.

use std::collections::BTreeSet;

use hashbrown::HashMap;
use tioco_model::{
    ActionId, Diagnostic, Direction, Footprint, Network, Parts, Role, Span, Visitor,
};

use crate::Halt;

/// The most locations and edges of a product.
const MAX_SIZE: usize = 200_000;
/// Labels of the parts' locations, which the product's inherit.
const UNFINISHED: &str = "(unfinished)";
const NAMED: &str = "(in) ";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// One part sends it to another, so the controller has a say.
    Shared,
    /// An output of the system.
    Output,
    /// An input of the system.
    Input,
    /// A part outside the group sends it.
    Outside,
    /// A probe for this shared action.
    Refused(ActionId),
    Accepted(ActionId),
}

pub(super) struct Plant {
    /// Its last clock measures how much time can pass.
    pub flat: Network,
    /// By action; the probes come last.
    pub kinds: Vec<Kind>,
    /// By action, but for the probes.
    pub senders: Vec<Sender>,
    /// There are no parts around it, so a deadlock of the group is one of the system.
    pub is_closed: bool,
}

#[derive(Default)]
pub(super) struct Sender {
    pub name: String,
    pub receivers: Vec<String>,
    pub clocks: BTreeSet<usize>,
}

impl Plant {
    pub fn new(parts: &Parts, members: &[usize]) -> Result<Self, Halt> {
        let group = parts.group(members);
        let mut network = group.network;
        let (mut kinds, mut senders) = (Vec::new(), Vec::new());
        let mut clocks_by_part = HashMap::new();
        for &action in &group.actions {
            let Some(&sender) = parts.senders(action).first() else {
                kinds.push(Kind::Input);
                senders.push(Sender::default());
                continue;
            };
            let others = parts.members(action).iter().filter(|&&it| it != sender);
            let receivers: Vec<_> =
                others.filter(|&&it| !parts.is_controller(it)).map(|&it| parts.name(it)).collect();
            let mut ways = parts.network().syncs.iter().filter(|it| it.action == Some(action));
            let is_heard = !receivers.is_empty()
                || parts.processes(sender).len() > 1 && ways.any(|it| it.participants.len() > 1);
            kinds.push(match is_heard {
                _ if !members.contains(&sender) => Kind::Outside,
                true => Kind::Shared,
                false => Kind::Output,
            });
            let own = network.processes.iter().zip(&group.processes);
            let own = own.filter(|&(_, &index)| parts.of_process(index) == sender);
            let clocks = clocks_by_part.entry(sender).or_insert_with(|| {
                Footprint::of(&network, |code| own.for_each(|it| code.process(it.0))).clock_reads
            });
            senders.push(Sender { name: parts.name(sender), receivers, clocks: clocks.clone() });
        }
        for process in &mut network.processes {
            let sources: BTreeSet<_> = process.edges.iter().map(|edge| edge.source).collect();
            let is_telling = process.locations.len() > 1;
            for (index, location) in (0..).zip(&mut process.locations) {
                let name = format!("{NAMED}{}.{}", process.name, location.name);
                location.labels.extend(is_telling.then_some(name));
                location.labels.extend(sources.contains(&index).then(|| UNFINISHED.into()));
            }
        }
        for action in 0..kinds.len() {
            if kinds[action] == Kind::Shared {
                network.add_probes(action);
                kinds.extend([Kind::Refused(action), Kind::Accepted(action)]);
            }
        }
        let mut flat = network.flattened(MAX_SIZE).map_err(|error| Halt::limit(error.message))?;
        flat.coarsen_time_unit(&mut []);
        flat.add_clock("time".into(), &network.span);
        Ok(Self { flat, kinds, senders, is_closed: members.len() == parts.count() })
    }

    pub fn location(&self, state: &[i64]) -> usize {
        state[self.flat.processes[0].slot as usize] as usize
    }

    pub fn has_finished(&self, state: &[i64]) -> bool {
        !self.flat.processes[0].locations[self.location(state)].has_label(UNFINISHED)
    }

    /// Such as `Sender.Ready`, for each part that has several states.
    pub fn states(&self, location: usize) -> Vec<String> {
        let labels = self.flat.processes[0].locations[location].labels.iter();
        labels.filter_map(|label| label.strip_prefix(NAMED)).map(Into::into).collect()
    }
}

/// A controller has to know where the parts are from what it sees.
pub(super) fn require_observable(network: &Network) -> Result<(), Diagnostic> {
    let refuse = |name: &str, what: &str, span: &Span| {
        Err(Diagnostic::error(format!("`{name}` has {what}, so no controller can follow it"))
            .at(span, "")
            .help("`assemble` takes deterministic parts without internal steps"))
    };
    for sync in &network.syncs {
        let action = sync.action.map(|action| &network.actions[action]);
        let first = sync.participants[0];
        let process = &network.processes[first.process as usize];
        let edge = process.edges.iter().find(|edge| edge.port == first.port);
        match (edge, action) {
            (Some(edge), None) => return refuse(&process.name, "an internal step", &edge.span),
            (Some(edge), Some(action)) if action.direction == Direction::Internal => {
                return refuse(
                    &process.name,
                    &format!("the hidden action `{}`", action.name),
                    &edge.span,
                );
            }
            _ => {}
        }
    }
    for process in &network.processes {
        if process.role == Role::Context {
            return refuse(&network.name, "a hidden context", &network.span);
        }
        if let Some(second) = process.locations.iter().filter(|it| it.initial).nth(1) {
            return refuse(&process.name, "two initial states", &second.span);
        }
        if let Some(location) = process.locations.iter().find(|it| !it.stopped.is_empty()) {
            return refuse(&process.name, "a stopwatch", &location.span);
        }
    }
    match network.variables.iter().find(|variable| variable.initial.is_none()) {
        Some(open) => refuse(&open.name, "no single starting value", &open.span),
        None => Ok(()),
    }
}
