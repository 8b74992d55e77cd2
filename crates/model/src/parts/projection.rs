//! A component as its system uses it: the component beside its context, whose other moves are hidden.

use std::collections::VecDeque;

use super::Parts;
use crate::{
    Action, Condition, Diagnostic, Direction, Edge, Footprint, Location, Network, Participant,
    Port, Role, Slot, Span, Sync, Urgency, Visitor,
};

/// A context of up to this many parts is kept whole.
const FEW: usize = 4;
/// The most direct neighbours that a context has.
const MAX_NEIGHBOURS: usize = 8;
/// Further parts join a context only while its estimated number of states is below this.
const MAX_SIZE: f64 = 2048.0;

impl Network {
    /// The processes with these names, in their context. All their actions are visible but those
    /// in `hidden`. Of a large system only the nearest parts are kept, which allows more.
    pub fn project(
        &self,
        processes: &[&str],
        hidden: &[&str],
        span: &Span,
    ) -> Result<Self, Diagnostic> {
        let parts = Parts::of(self);
        let mut own = Vec::new();
        for &name in processes {
            let names = || self.processes.iter().map(|process| process.name.as_str());
            let Some(process) = names().position(|own| own == name) else {
                let error = Diagnostic::error(format!("this system has no part `{name}`"));
                return Err(error.at(span, "").suggest(name, names()));
            };
            let part = parts.of_process(process);
            let tied = parts.processes(part).iter().map(|&other| &self.processes[other]);
            if let Some(other) = tied.into_iter().find(|it| !processes.contains(&&*it.name)) {
                return Err(Diagnostic::error(format!("`{name}` is not an operand of `||`"))
                    .at(span, "")
                    .at(&other.span, format!("it is tied to `{}`", other.name))
                    .help("`project` takes a system of `||` and one of its parts"));
            }
            own.push(part);
        }
        Ok(parts.project(&own, hidden))
    }

    /// Whether it is a component beside its context, as [`Self::project`] gives.
    pub fn is_projection(&self) -> bool {
        let has = |role| self.processes.iter().any(|process| process.role == role);
        has(Role::Context) && has(Role::Part)
    }

    /// Splits a projection into the component's specification and the model of its environment.
    /// Any other network is a specification as it stands.
    pub fn into_sides(self) -> (Self, Option<Self>) {
        if !self.is_projection() {
            return (self, None);
        }
        let (mut specification, mut environment) =
            (self.side(Role::Part), self.side(Role::Context));
        let own = specification.processes.iter().filter(|process| process.role == Role::Part);
        specification.name = own.map(|it| &*it.name).collect::<Vec<_>>().join(" || ");
        environment.name = format!("the context of {}", specification.name);
        let inputs = specification.actions.iter().filter(|it| it.direction == Direction::Input);
        environment.send_freely(inputs);
        (specification, Some(environment))
    }

    /// The processes of one role, with the controllers and their deadlines for that side. Where
    /// both sides could send in time, the component has to: it cannot count on its context.
    fn side(&self, role: Role) -> Self {
        let (mut network, is_component) = (self.clone(), role == Role::Part);
        let sent = self.syncs.iter().filter(|sync| {
            let first = sync.participants.first();
            first.is_some_and(|it| self.processes[it.process as usize].role == Role::Part)
        });
        let sent =
            super::sorted(sent.flat_map(|it| &it.participants).map(|it| (it.process, it.port)));
        let processes = (0..).zip(&mut network.processes);
        for (index, controller) in processes.filter(|(_, it)| it.role == Role::Controller) {
            let mut binds_component = vec![false; controller.locations.len()];
            for edge in &mut controller.edges {
                let is_components = sent.binary_search(&(index, edge.port)).is_ok()
                    && controller.ports[edge.port as usize].direction == Direction::Output;
                binds_component[edge.source as usize] |= is_components;
                if is_components != is_component {
                    edge.urgency = Urgency::Lazy;
                }
            }
            for (location, binds) in controller.locations.iter_mut().zip(binds_component) {
                if binds != is_component {
                    location.invariant = Condition::TRUE;
                }
            }
        }
        let parts = Parts::of(&network);
        let is_kept = |&part: &usize| {
            [role, Role::Controller].contains(&network.processes[parts.processes(part)[0]].role)
        };
        parts.group(&(0..parts.count()).filter(is_kept).collect::<Vec<_>>()).network
    }

    /// The environment that plays the other side of this model, without its deadlines.
    pub fn mirrored(mut self) -> Self {
        let ports = self.processes.iter_mut().flat_map(|process| &mut process.ports);
        let actions = self.actions.iter_mut().map(|action| &mut action.direction);
        for direction in ports.map(|port| &mut port.direction).chain(actions) {
            *direction = match *direction {
                Direction::Input => Direction::Output,
                Direction::Output => Direction::Input,
                Direction::Internal => Direction::Internal,
            };
        }
        for process in &mut self.processes {
            process.role = Role::Context;
            process.locations.iter_mut().for_each(|it| it.invariant = Condition::TRUE);
        }
        self
    }

    /// Adds a process without edges, which stands for all that surrounds the system.
    fn add_outside(&mut self) -> usize {
        let span = self.span.clone();
        let anywhere = Location { initial: true, ..Location::new("Anywhere", &span) };
        let outside = self.add_process("outside".into(), vec![anywhere], &span);
        self.processes[outside].role = Role::Context;
        outside
    }

    /// Lets an added process send, at any time, each of these actions that nobody else sends.
    pub fn send_freely<'a>(&mut self, actions: impl Iterator<Item = &'a Action>) {
        let outside = self.add_outside();
        for action in actions {
            let known = self.visible_action(&action.name);
            if known.is_some_and(|id| self.actions[id].direction == Direction::Output) {
                continue;
            }
            let id = known.unwrap_or_else(|| {
                self.syncs.push(Sync::new(Some(self.actions.len()), Vec::new()));
                self.actions.push(action.clone());
                self.actions.len() - 1
            });
            self.actions[id].direction = Direction::Output;
            let sends = vec![None; action.slots().len()];
            let frame = self.add_scratch(&vec![0; sends.len()]);
            let (process, span) = (&mut self.processes[outside], action.span.clone());
            let port = process.ports.len() as u32;
            process.edges.push(Edge { frame, sends, ..Edge::new(0, port, 0, &span) });
            process.ports.push(Port {
                name: action.name.clone(),
                direction: Direction::Output,
                span,
            });
            let sender = Participant { process: outside as u32, port, optional: false };
            let ways = self.syncs.iter_mut().filter(|sync| sync.action == Some(id));
            ways.for_each(|way| way.participants.insert(0, sender));
        }
    }
}

impl Parts<'_> {
    /// As [`Network::project`], for parts given by number.
    pub fn project(&self, parts: &[usize], hidden: &[&str]) -> Network {
        self.in_context(parts, hidden, FEW)
    }

    /// As [`Self::project`], but only with the nearest parts even if there are few.
    pub fn project_roughly(&self, parts: &[usize], hidden: &[&str]) -> Network {
        self.in_context(parts, hidden, 0)
    }

    fn in_context(&self, parts: &[usize], hidden: &[&str], few: usize) -> Network {
        let own = self.with_controllers(parts);
        let group = self.group(&[&own[..], &self.context(&own, few)].concat());
        let mut network = group.network;
        for (process, &index) in network.processes.iter_mut().zip(&group.processes) {
            if !own.contains(&self.of_process(index)) {
                process.role = Role::Context;
            }
        }
        for (action, &id) in network.actions.iter_mut().zip(&group.actions) {
            let is_own = self.members(id).iter().any(|part| own.contains(part));
            let is_sent = !self.senders(id).is_empty();
            action.direction = match action.direction {
                _ if !is_own => Direction::Internal,
                Direction::Internal if is_sent && !hidden.contains(&&*action.name) => {
                    Direction::Output
                }
                direction => direction,
            };
        }
        if !network.is_projection() {
            network.add_outside();
        }
        let names: Vec<_> = super::sorted(parts).into_iter().map(|&it| self.name(it)).collect();
        Network { name: names.join(" || "), ..network }
    }

    /// The nearest other parts, as many as a tester can keep track of; all, if there are `few`.
    fn context(&self, own: &[usize], few: usize) -> Vec<usize> {
        let mut is_seen = vec![false; self.count()];
        own.iter().for_each(|&part| is_seen[part] = true);
        let mut waiting: VecDeque<_> = own.iter().map(|&part| (part, 0)).collect();
        let (mut context, mut size) = (Vec::new(), 1.0);
        while let Some((part, distance)) = waiting.pop_front() {
            if distance > 0 {
                let is_kept = self.count() - own.len() <= few
                    || distance == 1 && context.len() < MAX_NEIGHBOURS
                    || size * self.size(part) <= MAX_SIZE;
                if !is_kept {
                    continue;
                }
                size *= self.size(part);
                context.push(part);
            }
            let senders = self.actions(part).iter().flat_map(|&it| self.senders(it)).copied();
            for other in senders.chain(self.neighbours(part)) {
                if !std::mem::replace(&mut is_seen[other], true) {
                    waiting.push_back((other, distance + 1));
                }
            }
        }
        context
    }

    /// A rough number of symbolic states.
    fn size(&self, part: usize) -> f64 {
        let written = Footprint::of(self.network, |code| {
            self.processes(part).iter().for_each(|&it| code.process(&self.network.processes[it]))
        });
        let locations = self.processes(part).iter().map(|&it| self.network.processes[it].slot);
        let slots = super::sorted(written.writes.into_iter().flatten().chain(locations));
        let values = |slot: &Slot| slot.hi.abs_diff(slot.lo) as f64 + 1.0;
        let discrete: f64 =
            slots.iter().map(|&it| values(&self.network.slots[it as usize])).product();
        discrete.max(2.0) * 4f64.powi(written.clock_reads.len() as i32)
    }
}
