//! From declarations to a network.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use tioco_model::{
    Action, Condition, Diagnostic, Direction, Edge, Location, Network, Participant, Port, Slot,
    Source, Span, Stay, Sync,
};

use super::lines::{Field, Line, lines};
use crate::clike::lower::{Lowering, Ty};
use crate::clike::syntax::{At, Dialect, Notes, Parser, Text};
use crate::clike::{Limit, Result};

/// The event that is not shown as an action.
pub(super) const TAU: &str = "tau";

/// Each declaration's spelling, and the attributes that it takes.
const FORMS: [(&str, &[&str]); 8] = [
    ("system:name", &[]),
    ("process:name", &[]),
    ("event:name", &[]),
    ("clock:size:name", &[]),
    ("int:size:min:max:initial:name", &[]),
    ("location:process:name", &["initial", "committed", "urgent", "invariant", "labels"]),
    ("edge:process:source:target:event", &["provided", "do"]),
    ("sync:process@event:...", &[]),
];

/// Reads a TChecker model. Its events become outputs, except `tau`.
pub fn read(source: &Arc<Source>) -> std::result::Result<Network, Vec<Diagnostic>> {
    build(source).map_err(|error| vec![error])
}

fn build(source: &Arc<Source>) -> Result<Network> {
    let lines = lines(source)?;
    let Some(first) = lines.first().filter(|line| line.fields[0].text == "system") else {
        let span = lines.first().map_or(Span::new(source, 0..0), |line| line.at.span(source));
        return Err(Diagnostic::error("a TChecker model starts with `system:name`").at(&span, ""));
    };
    let mut network = Network::new("", &first.at.span(source));
    network.time_unit = crate::stamp::time_unit(source)?;
    let mut builder = Builder {
        source,
        lowering: Lowering::new(network, Dialect::TChecker, Notes::default()),
        processes: HashMap::new(),
        locations: HashMap::new(),
        events: HashMap::new(),
        ports: HashMap::new(),
        synchronised: HashSet::new(),
        participants: 0,
    };
    // Code may name a variable that is declared further down.
    let (code, names): (Vec<_>, Vec<_>) =
        lines.iter().partition(|line| matches!(line.fields[0].text, "location" | "edge" | "sync"));
    names.into_iter().chain(code).try_for_each(|line| builder.declare(line))?;
    builder.finish()
}

struct Builder<'a> {
    source: &'a Arc<Source>,
    lowering: Lowering,
    processes: HashMap<&'a str, usize>,
    locations: HashMap<(usize, &'a str), u32>,
    /// Each event's action.
    events: HashMap<&'a str, Option<usize>>,
    ports: HashMap<(usize, &'a str), u32>,
    synchronised: HashSet<(u32, u32)>,
    participants: usize,
}

impl<'a> Builder<'a> {
    fn declare(&mut self, line: &Line<'a>) -> Result<()> {
        let form = self.form(line)?;
        match (line.fields[0].text, &line.fields[1..]) {
            ("system", &[name]) if self.lowering.network.name.is_empty() => {
                self.lowering.network.name = self.name(name)?.into();
                Ok(())
            }
            ("system", [_]) => Err(self.lowering.error("a file has one `system`", line.at)),
            ("process", &[name]) => self.process(name),
            ("event", &[name]) => self.event(name),
            ("clock", &[size, name]) => {
                let (ty, name) = (self.repeated(Ty::Clock, size)?, self.name(name)?.into());
                let clocks = self.lowering.add_clocks(&name, ty, line.at)?;
                self.lowering.bind(&name, clocks, line.at)
            }
            ("int", &[size, lo, hi, initial, name]) => {
                self.int([size, lo, hi, initial, name], line.at)
            }
            ("location", &[process, name]) => self.location(process, name, line),
            ("edge", &[process, source, target, event]) => {
                self.edge([process, source, target, event], line)
            }
            ("sync", parts @ [_, ..]) => self.sync(parts, line.at),
            _ => Err(self.lowering.error(format!("expected `{form}`"), line.at)),
        }
    }

    /// How the declaration is spelt, once its keyword and attributes are known to be right.
    fn form(&self, line: &Line) -> Result<&'static str> {
        let keyword_of = |form: &'static str| form.split(':').next().unwrap_or(form);
        let keyword = line.fields[0];
        let Some((form, known)) = FORMS.iter().find(|(form, _)| keyword_of(form) == keyword.text)
        else {
            let error = self
                .lowering
                .error(format!("`{}` is not a declaration", keyword.text), keyword.at());
            return Err(error.suggest(keyword.text, FORMS.map(|(form, _)| keyword_of(form))));
        };
        match line.attributes.iter().find(|(key, _)| !known.contains(&key.text)) {
            None => Ok(form),
            Some((key, _)) => {
                let message = format!("`{}` has no attribute `{}`", keyword.text, key.text);
                Err(self.lowering.error(message, key.at()).suggest(key.text, known.iter().copied()))
            }
        }
    }

    fn name(&self, field: Field<'a>) -> Result<&'a str> {
        let is_name = field.text.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && field.text.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.'));
        if is_name {
            Ok(field.text)
        } else {
            Err(self.lowering.error(format!("`{}` is not a name", field.text), field.at()))
        }
    }

    fn number(&self, field: Field) -> Result<i64> {
        let error = |_| {
            self.lowering.error(format!("`{}` is not a 32-bit integer", field.text), field.at())
        };
        field.text.parse::<i32>().map(i64::from).map_err(error)
    }

    fn repeated(&self, ty: Ty, size: Field) -> Result<Ty> {
        match self.number(size)? {
            1 => Ok(ty),
            length @ 2.. => self.lowering.sized(Ty::array(ty, 0, length as usize), size.at()),
            _ => Err(self.lowering.error("a size is at least 1", size.at())),
        }
    }

    fn twice(&self, name: Field) -> Diagnostic {
        self.lowering.error(format!("`{}` is declared twice", name.text), name.at())
    }

    fn unknown<'n>(
        &self,
        what: &str,
        name: Field,
        known: impl Iterator<Item = &'n str>,
    ) -> Diagnostic {
        self.lowering
            .error(format!("there is no {what} `{}`", name.text), name.at())
            .suggest(name.text, known)
    }

    fn int(&mut self, [size, lo, hi, initial, name]: [Field<'a>; 5], at: At) -> Result<()> {
        let (lo, hi, start) = (self.number(lo)?, self.number(hi)?, self.number(initial)?);
        let ty = self.repeated(Ty::Int(lo, hi), size)?;
        if !(lo..=hi).contains(&start) {
            return Err(self
                .lowering
                .error(format!("{start} is outside {lo} to {hi}"), initial.at()));
        }
        let (name, initial) = (self.name(name)?, vec![start; ty.width()]);
        let variable = self.lowering.add_variable(name, ty, initial, at)?;
        self.lowering.bind(&name.into(), variable, at)
    }

    fn process(&mut self, name: Field<'a>) -> Result<()> {
        self.lowering.limit(Limit::PROCESSES, self.processes.len() + 1, name.at())?;
        let (text, span) = (self.name(name)?, name.at().span(self.source));
        let index = self.lowering.network.add_process(text.into(), Vec::new(), &span);
        self.processes.insert(text, index).map_or(Ok(()), |_| Err(self.twice(name)))
    }

    fn event(&mut self, name: Field<'a>) -> Result<()> {
        let (text, span) = (self.name(name)?, name.at().span(self.source));
        let actions = &mut self.lowering.network.actions;
        let action = (text != TAU).then(|| {
            actions.push(Action {
                name: text.into(),
                direction: Direction::Output,
                parameters: Vec::new(),
                span,
            });
            actions.len() - 1
        });
        self.events.insert(text, action).map_or(Ok(()), |_| Err(self.twice(name)))
    }

    fn find_process(&self, name: Field) -> Result<usize> {
        let unknown = || self.unknown("process", name, self.processes.keys().copied());
        self.processes.get(name.text).copied().ok_or_else(unknown)
    }

    fn find_location(&self, process: usize, name: Field<'a>) -> Result<u32> {
        let known =
            self.lowering.network.processes[process].locations.iter().map(|own| own.name.as_str());
        self.locations
            .get(&(process, name.text))
            .copied()
            .ok_or_else(|| self.unknown("location", name, known))
    }

    fn port(&mut self, process: usize, event: Field<'a>) -> Result<u32> {
        let unknown = || self.unknown("event", event, self.events.keys().copied());
        let action = self.events.get(event.text).ok_or_else(unknown)?;
        let direction = if action.is_some() { Direction::Output } else { Direction::Internal };
        let ports = &mut self.lowering.network.processes[process].ports;
        Ok(*self.ports.entry((process, event.text)).or_insert_with(|| {
            ports.push(Port {
                name: event.text.into(),
                direction,
                span: event.at().span(self.source),
            });
            ports.len() as u32 - 1
        }))
    }

    fn parse<T>(&self, code: Field, rule: impl FnOnce(&mut Parser) -> Result<T>) -> Result<T> {
        Parser::run(
            &Text::verbatim(self.source, code.range()),
            Dialect::TChecker,
            &mut Notes::default(),
            |parser| rule(parser),
        )
    }

    fn location(&mut self, process: Field<'a>, name: Field<'a>, line: &Line) -> Result<()> {
        let process = self.find_process(process)?;
        let mut location = Location::new(self.name(name)?, &line.at.span(self.source));
        let mut invariants = Vec::new();
        for &(key, value) in &line.attributes {
            match key.text {
                "initial" => location.initial = true,
                "committed" => location.stay = Stay::Committed,
                "urgent" if location.stay == Stay::Timed => location.stay = Stay::Urgent,
                "invariant" => {
                    let node = self.parse(value, |parser| parser.conjunction())?;
                    let (invariant, stopped) = self.lowering.invariant(&node)?;
                    invariants.push(invariant);
                    location.stopped.extend(stopped);
                }
                "labels" => {
                    let labels =
                        value.split(',').into_iter().filter(|label| !label.text.is_empty());
                    location.labels.extend(labels.map(|label| label.text.to_string()));
                }
                _ => {}
            }
        }
        location.invariant = Condition::all(invariants);
        let locations = &mut self.lowering.network.processes[process].locations;
        locations.push(location);
        let index = locations.len() as u32 - 1;
        self.locations.insert((process, name.text), index).map_or(Ok(()), |_| Err(self.twice(name)))
    }

    fn edge(
        &mut self,
        [process, source, target, event]: [Field<'a>; 4],
        line: &Line,
    ) -> Result<()> {
        let process = self.find_process(process)?;
        let (source, target) =
            (self.find_location(process, source)?, self.find_location(process, target)?);
        let mut edge =
            Edge::new(source, self.port(process, event)?, target, &line.at.span(self.source));
        let mut guards = Vec::new();
        for &(key, value) in &line.attributes {
            if key.text == "provided" {
                let node = self.parse(value, |parser| parser.conjunction())?;
                guards.push(self.lowering.condition(&node)?);
            } else {
                let statements = self.parse(value, |parser| parser.sequence())?;
                edge.updates.extend(self.lowering.statements(&statements)?);
            }
        }
        edge.guard = Condition::all(guards);
        self.lowering.network.processes[process].edges.push(edge);
        Ok(())
    }

    fn sync(&mut self, parts: &[Field<'a>], at: At) -> Result<()> {
        let (mut participants, mut action) = (Vec::<Participant>::new(), None);
        let mut named = HashSet::new();
        for &part in parts {
            let &[name, event] = &part.split('@')[..] else {
                return Err(self.lowering.error("expected `process@event`", part.at()));
            };
            let optional = event.text.ends_with('?');
            let event = if optional { event.without_last() } else { event };
            let process = self.find_process(name)?;
            if !named.insert(process) {
                return Err(self
                    .lowering
                    .error(format!("`{}` takes part twice", name.text), part.at()));
            }
            let port = self.port(process, event)?;
            action = action.or(self.events[event.text]);
            self.synchronised.insert((process as u32, port));
            participants.push(Participant { process: process as u32, port, optional });
        }
        // If all are weak, one at least must move: each gets a sync in which it is strong.
        let all_weak = participants.iter().all(|participant| participant.optional);
        let count = if all_weak { participants.len() } else { 1 };
        self.participants += count * participants.len();
        self.lowering.limit(Limit::PARTICIPANTS, self.participants, at)?;
        for strong in 0..count {
            let mut participants = participants.clone();
            participants[strong].optional &= !all_weak;
            self.lowering.network.syncs.push(Sync::new(action, participants));
        }
        Ok(())
    }

    fn finish(self) -> Result<Network> {
        let mut network = self.lowering.network;
        if network.processes.is_empty() {
            return Err(Diagnostic::error("this system has no process").at(&network.span, ""));
        }
        for (index, process) in (0..).zip(&network.processes) {
            if !process.locations.iter().any(|location| location.initial) {
                let message = format!("`{}` has no initial location", process.name);
                return Err(Diagnostic::error(message).at(&process.span, ""));
            }
            network.slots[process.slot as usize] = Slot::int(0, process.locations.len() as i64 - 1);
            for (port, own) in (0..).zip(&process.ports) {
                if !self.synchronised.contains(&(index, port)) {
                    let alone = Participant { process: index, port, optional: false };
                    network.syncs.push(Sync::new(self.events[own.name.as_str()], vec![alone]));
                }
            }
        }
        Ok(network)
    }
}
