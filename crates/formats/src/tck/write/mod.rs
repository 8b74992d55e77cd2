//! Writing a network as a TChecker model.

mod events;
mod locations;

use tioco_model::{BinOp, Condition, Diagnostic, Edge, Expr, Network, Process, Stay};

use crate::clike::Result;
use crate::export::{Bindings, Cell, Names, Plain, Printer, Target, Usage, alternatives};
use crate::ranges::combinations;
use events::{Event, Events, Role};

/// Writes a TChecker model with the network's behaviour, or names what TChecker cannot express.
pub fn write(network: &Network) -> std::result::Result<String, Diagnostic> {
    refuse_foreign(network)?;
    let plain = Plain::new(network, Target::TChecker)?;
    let mut printer = Printer::new(plain, Names::new(Target::TChecker))?;
    let processes = printer.plain.network.processes.clone();
    let mut names = Names::new(Target::TChecker);
    let process_names: Vec<_> =
        processes.iter().map(|process| names.claim(&process.name)).collect();
    let events = Events::plan(&mut printer.plain, &process_names)?;

    let mut body = Vec::new();
    for (index, (process, name)) in processes.iter().zip(&process_names).enumerate() {
        body.push(format!("\nprocess:{name}"));
        let copies = locations::declare(&mut printer, index, name, &mut body)?;
        let mut writer = Writer { printer: &mut printer, process, name, copies, lines: &mut body };
        events.of_process[index].iter().try_for_each(|event| writer.event(event))?;
    }

    let mut lines = vec![
        format!("# {}", crate::stamp::stamp(printer.plain.network.time_unit)),
        format!("system:{}\n", Names::new(Target::TChecker).claim(&network.name)),
    ];
    lines.extend(events.names.iter().map(|name| format!("event:{name}")));
    lines.extend(printer.homes.iter().map(|(cell, home)| {
        let (name, size, (lo, hi)) = (&home.name, home.length.unwrap_or(1), home.bounds);
        match cell {
            Cell::Clock(_) => format!("clock:{size}:{name}"),
            _ => format!("int:{size}:{lo}:{hi}:{}:{name}", home.initial[0]),
        }
    }));
    lines.extend(printer.checker.iter().map(|name| format!("int:2:0:0:0:{name}")));
    // Values that an edge chooses and only tests give equal edges.
    let mut seen = hashbrown::HashSet::new();
    body.retain(|line| seen.insert(line.clone()));
    lines.extend(body.into_iter().chain([String::new()]).chain(events.syncs));
    Ok(lines.join("\n") + "\n")
}

fn refuse_foreign(network: &Network) -> Result<()> {
    let refuse = |feature, span| Err(Target::TChecker.refuse(feature, span));
    let span_of = |action: Option<usize>| {
        action.map_or(&network.span, |action| &network.actions[action].span)
    };
    if let Some(sync) = network.syncs.iter().find(|sync| sync.urgent) {
        return refuse("urgent channels", span_of(sync.action));
    }
    if let Some(sync) = network.syncs.iter().find(|sync| sync.priority != network.syncs[0].priority)
    {
        return refuse("priorities", span_of(sync.action));
    }
    if let Some(process) =
        network.processes.iter().find(|own| own.priority != network.processes[0].priority)
    {
        return refuse("priorities", &process.span);
    }
    if let Some(variable) = network.variables.iter().find(|variable| variable.meta) {
        return refuse("`meta` variables", &variable.span);
    }
    match network
        .processes
        .iter()
        .flat_map(|own| &own.locations)
        .find(|own| !own.stopped.is_empty())
    {
        Some(location) => refuse("stopwatches", &location.span),
        None => Ok(()),
    }
}

struct Writer<'a> {
    printer: &'a mut Printer,
    process: &'a Process,
    name: &'a str,
    /// The names of the copies of each location.
    copies: Vec<Vec<String>>,
    lines: &'a mut Vec<String>,
}

impl Writer<'_> {
    fn event(&mut self, event: &Event) -> Result<()> {
        let is_committed =
            |location: u32| self.process.locations[location as usize].stay == Stay::Committed;
        let mut guards: std::collections::BTreeMap<u32, Vec<Condition>> =
            std::collections::BTreeMap::new();
        for edge in event.edges.iter().map(|&index| &self.process.edges[index]) {
            if event.role != Role::Committed || is_committed(edge.source) {
                guards.entry(edge.source).or_default().extend(self.edge(edge, event)?);
            }
        }
        if matches!(event.role, Role::Optional | Role::OptionalEvenIfCommitted) {
            for location in 0..self.process.locations.len() as u32 {
                if event.role == Role::OptionalEvenIfCommitted || !is_committed(location) {
                    let stays_out =
                        Condition::any(guards.remove(&location).unwrap_or_default()).negated();
                    let loops: Vec<_> = self.copies[location as usize]
                        .iter()
                        .map(|copy| format!("{copy}:{copy}"))
                        .collect();
                    self.edges(&loops, event, &stays_out, "")?;
                }
            }
        }
        Ok(())
    }

    /// Writes the edge for the event's values and each choice of the others, and gives the guards.
    fn edge(&mut self, edge: &Edge, event: &Event) -> Result<Vec<Condition>> {
        self.printer.plain.span = edge.span.clone();
        let (mut guard, mut bindings) = (edge.guard.clone(), Bindings::new());
        for &(position, slot, value) in &event.values {
            let sent = edge.sends[position].clone().expect("every value is filled in");
            guard = guard.and(Condition::Data(Expr::binary(BinOp::Eq, sent, Expr::Const(value))));
            bindings.insert(Cell::Scratch(slot), Expr::Const(value));
        }
        self.printer.plain.spend(1)?;
        let usage = Usage::of(|usage| usage.edge(&Edge { guard: guard.clone(), ..edge.clone() }));
        let mut free = self.printer.plain.selected_in(&usage);
        free.retain(|&slot| !bindings.contains_key(&Cell::Scratch(slot)));
        let (sources, targets) =
            (&self.copies[edge.source as usize], &self.copies[edge.target as usize]);
        let ends: Vec<_> = sources
            .iter()
            .flat_map(|from| targets.iter().map(move |to| format!("{from}:{to}")))
            .collect();
        let mut guards = Vec::new();
        for values in combinations(&self.printer.plain.domains(&free)?) {
            bindings.extend(
                free.iter()
                    .map(|&slot| Cell::Scratch(slot))
                    .zip(values.into_iter().map(Expr::Const)),
            );
            let guard = self.printer.plain.bind_condition(&guard, &bindings)?;
            if guard != Condition::FALSE {
                let updates = self.printer.plain.substitute_all(&edge.updates, &bindings);
                let updates = self.printer.updates(&updates)?;
                self.edges(&ends, event, &guard, &updates)?;
                guards.push(guard);
            }
        }
        Ok(guards)
    }

    /// `ends` are pairs of locations, as in `a:b`.
    fn edges(
        &mut self,
        ends: &[String],
        event: &Event,
        guard: &Condition,
        updates: &str,
    ) -> Result<()> {
        for atoms in alternatives(&self.printer.plain, guard)? {
            let attributes = attributes(
                [("provided", self.printer.conjunction(&atoms)?), ("do", updates.into())],
                [],
            );
            self.printer.plain.spend(ends.len() * (10 + attributes.len() / 4))?;
            self.lines.extend(
                ends.iter()
                    .map(|ends| format!("edge:{}:{ends}:{}{attributes}", self.name, event.name)),
            );
        }
        Ok(())
    }
}

/// The flags that are set and the values that are not empty, in braces.
fn attributes<const N: usize>(values: [(&str, String); 2], flags: [(&str, bool); N]) -> String {
    let flags = flags.into_iter().filter(|(_, is_set)| *is_set).map(|(key, _)| format!("{key}:"));
    let values = values
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(key, value)| format!("{key}: {value}"));
    format!("{{{}}}", flags.chain(values).collect::<Vec<_>>().join(" : "))
}
