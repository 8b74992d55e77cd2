//! What conjunction and quotient both do with an operand.

use super::frames::reframe;
use super::turns::{Part, equals, ports_of};
use crate::{
    Action, Address, BinOp, Condition, Diagnostic, Direction, Edge, Expr, Location, Network,
    Participant, Place, Port, Span, Stay, Sync, VisitorMut,
};

/// Whose rules an operator or a query follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conventions {
    /// After an input that is not specified, anything may happen.
    Tio,
    /// Every component accepts every input, and is deterministic.
    Ecdar,
}

impl Network {
    /// Takes in an operand of `operator`, unless it plainly is not deterministic.
    pub(super) fn take_operand(
        &mut self,
        operand: Self,
        operator: &str,
    ) -> Result<Part, Diagnostic> {
        let refuse = |what: &str, span: &Span| {
            let message = format!("an operand of `{operator}` cannot have {what}");
            Err(Diagnostic::error(message).at(span, "").at(&operand.span, "in this operand"))
        };
        for sync in &operand.syncs {
            let first = sync.participants[0];
            let span = &operand.processes[first.process as usize].ports[first.port as usize].span;
            if !sync.action.is_some_and(|action| operand.actions[action].is_visible()) {
                return refuse("internal steps, since it must be deterministic", span);
            }
            if sync.urgent || sync.priority != 0 {
                return refuse("urgent channels or priorities", span);
            }
        }
        for process in &operand.processes {
            if process.priority != 0 {
                return refuse("priorities", &process.span);
            }
            if let Some(second) = process.locations.iter().filter(|it| it.initial).nth(1) {
                return refuse("two initial states, since it must be deterministic", &second.span);
            }
            let is_exotic = |it: &&Location| it.stay == Stay::Committed || !it.stopped.is_empty();
            if let Some(location) = process.locations.iter().find(is_exotic) {
                return refuse("committed locations or stopwatches", &location.span);
            }
        }
        Ok(self.take_part(operand))
    }

    /// Refuses two edges that are plainly enabled together and do different things.
    pub(super) fn require_no_twins(&self, operator: &str) -> Result<(), Diagnostic> {
        for process in &self.processes {
            let mut edges: Vec<_> = process.edges.iter().collect();
            edges.sort_by_key(|edge| (edge.source, edge.port));
            let is_plain =
                |edge: &Edge| process.locations[edge.target as usize].invariant.is_true();
            for run in edges.chunk_by(|a, b| (a.source, a.port) == (b.source, b.port)) {
                let pairs =
                    (0..run.len()).flat_map(|at| run[..at].iter().map(move |a| (a, run[at])));
                for (a, b) in pairs.filter(|(a, b)| a.span != b.span && is_plain(a) && is_plain(b))
                {
                    let overlap =
                        a.guard == b.guard && a.guard != Condition::FALSE && a.sends == b.sends;
                    if overlap && (a.target != b.target || a.updates != b.updates) {
                        let message = format!("an operand of `{operator}` must be deterministic");
                        return Err(Diagnostic::error(message)
                            .at(&b.span, "this edge")
                            .at(&a.span, "is enabled together with this one"));
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn add_port(&mut self, process: usize, action: &Action) -> Participant {
        let ports = &mut self.processes[process].ports;
        let (name, span) = (action.name.clone(), action.span.clone());
        ports.push(Port { name, direction: action.direction, span });
        Participant { process: process as u32, port: ports.len() as u32 - 1, optional: false }
    }

    /// Adds an edge that takes the values of `action` at `frame`, whichever they are.
    pub(super) fn add_open_edge(
        &mut self,
        member: Participant,
        (source, target): (usize, usize),
        (action, frame): (&Action, u32),
        guard: Condition,
    ) {
        let process = &mut self.processes[member.process as usize];
        let sends = process.ports[member.port as usize].direction == Direction::Output;
        let sends = vec![None; if sends { action.slots().len() } else { 0 }];
        let edge =
            Edge::new(source as u32, member.port, target as u32, &process.locations[source].span);
        if guard != Condition::FALSE {
            process.edges.push(Edge { frame, sends, guard, ..edge });
        }
    }

    /// Room for the values of any action of these parts.
    pub(super) fn add_frame<'a>(&mut self, parts: impl IntoIterator<Item = &'a Part>) -> u32 {
        let actions = parts.into_iter().flat_map(|part| &part.actions);
        self.add_scratch(&vec![0; actions.map(|(it, _)| it.slots().len()).max().unwrap_or(0)])
    }

    /// Gives each process of the part a last location, without limits, and a port that leads there
    /// from everywhere.
    pub(super) fn add_exits(&mut self, part: &Part, name: &str, frame: u32) -> Vec<Participant> {
        let exit = Action {
            name: name.into(),
            direction: Direction::Input,
            parameters: Vec::new(),
            span: part.span.clone(),
        };
        let add = |process: usize| {
            let own = &mut self.processes[process];
            let last = own.locations.len();
            own.locations.push(Location::new(name, &own.span));
            self.slots[own.slot as usize].hi += 1;
            let member = self.add_port(process, &exit);
            for source in 0..=last {
                self.add_open_edge(member, (source, last), (&exit, frame), Condition::TRUE);
            }
            member
        };
        part.processes.clone().map(add).collect()
    }

    /// Makes the part accept every input: one that it does not specify takes all its processes to
    /// locations that allow everything. Gives, for each action, where the part is still specified
    /// after it; and, last, where it is specified now.
    pub(super) fn free_unspecified(
        &mut self,
        part: &mut Part,
        frame: u32,
    ) -> Result<(Vec<Condition>, Condition), Diagnostic> {
        let mut specified = Vec::new();
        for (action, ways) in &part.actions {
            specified.push(match action.direction {
                Direction::Input => self.can_take(ways, frame, action, None)?,
                _ => Condition::TRUE,
            });
        }
        let first = part.processes.start;
        let mut exits = self.add_exits(part, "Unspecified", frame);
        let free = self.processes[first].locations.len() - 1;
        for (action, ways) in &mut part.actions {
            if action.direction == Direction::Output {
                if ways.is_empty() {
                    ways.push(Sync::new(None, vec![self.add_port(first, action)]));
                }
                for (process, port) in ports_of(&*ways) {
                    let member = Participant { process: process as u32, port, optional: false };
                    let last = self.processes[process].locations.len() - 1;
                    self.add_open_edge(member, (last, last), (action, frame), Condition::TRUE);
                }
                continue;
            }
            let refusals =
                (0..=free).map(|at| self.can_take(ways, frame, action, Some((first, at))));
            let refusals = refusals.collect::<Result<Vec<_>, _>>()?;
            // A lone process needs no second way, which would double the ways of the whole.
            match &ways[..] {
                [only] if exits.len() == 1 => exits[0].port = only.participants[0].port,
                _ => {
                    exits[0] = self.add_port(first, action);
                    ways.push(Sync::new(None, exits.clone()));
                }
            }
            for (source, taken) in refusals.into_iter().enumerate() {
                self.add_open_edge(exits[0], (source, free), (action, frame), taken.negated());
            }
        }
        let is_free = equals(Place::state(self.processes[first].slot), free);
        Ok((specified, Condition::Data(is_free.negated())))
    }

    /// Holds where one of the ways can be taken with the values at `frame`. `known` is a process
    /// and its location.
    pub(super) fn can_take(
        &mut self,
        ways: &[Sync],
        frame: u32,
        action: &Action,
        known: Option<(usize, usize)>,
    ) -> Result<Condition, Diagnostic> {
        let mut alternatives = Vec::new();
        for way in ways {
            let all_optional = way.participants.iter().all(|member| member.optional);
            let members = way.participants.iter().filter(|it| all_optional || !it.optional);
            let joins = members.map(|&member| self.can_join(member, frame, action, known));
            let joins = joins.collect::<Result<Vec<_>, _>>()?;
            alternatives.push(if all_optional {
                Condition::any(joins)
            } else {
                Condition::all(joins)
            });
        }
        Ok(Condition::any(alternatives))
    }

    fn can_join(
        &mut self,
        member: Participant,
        frame: u32,
        action: &Action,
        known: Option<(usize, usize)>,
    ) -> Result<Condition, Diagnostic> {
        let index = member.process as usize;
        let known = known.filter(|&(process, _)| process == index).map(|(_, at)| at as u32);
        let process = &self.processes[index];
        let is_wanted =
            |edge: &&Edge| edge.port == member.port && known.is_none_or(|at| at == edge.source);
        let (slot, edges) = (process.slot, process.edges.iter().filter(is_wanted));
        let mut alternatives = Vec::new();
        for mut edge in edges.cloned().collect::<Vec<_>>() {
            edge.test_what_is_sent();
            let is_kept =
                self.processes[index].locations[edge.target as usize].has_label(Location::KEPT);
            let mut guard = if is_kept { edge.guard } else { self.enabling(index, &edge)? };
            reframe(edge.frame, frame, action.slots().len()).condition(&mut guard);
            let here = equals(Place::state(slot), edge.source as usize);
            alternatives.push(Condition::Data(known.map_or(here, |_| Expr::TRUE)).and(guard));
        }
        Ok(Condition::any(alternatives))
    }
}

impl Edge {
    /// Lets the guard test the values that the edge would compute.
    pub fn test_what_is_sent(&mut self) {
        let agrees = (self.frame..).zip(&mut self.sends).filter_map(|(at, sent)| {
            let value = Place::new(Address::Scratch(at), 1).load();
            Some(Condition::Data(Expr::binary(BinOp::Eq, value, sent.take()?)))
        });
        self.guard = Condition::all([self.guard.clone()].into_iter().chain(agrees));
    }
}

/// The error for an action that is an input of one operand and an output of the other.
pub(super) fn clash(operator: &str, input: &Action, output: &Action) -> Diagnostic {
    let name = &input.name;
    Diagnostic::error(format!("the operands of `{operator}` disagree on the direction of `{name}`"))
        .at(&output.span, "an output here")
        .at(&input.span, "an input here")
}
