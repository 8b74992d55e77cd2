//! Writing a network as an UPPAAL model.

mod channels;
mod labels;

use std::collections::BTreeMap;

use tioco_model::{BinOp, Diagnostic, Edge, Expr, Location, Network, Process, Stay, Visitor};

use crate::clike::Result;
use crate::export::{
    Atom, Cell, Names, Plain, Printer, Target, Usage, alternatives, implications, integer_type,
};
use channels::Wiring;
use labels::Labels;

const PROLOGUE: &str = "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<!DOCTYPE nta PUBLIC \
    '-//Uppaal Team//DTD Flat System 1.1//EN' \
    'http://www.it.uu.se/research/group/darts/uppaal/flat-1_2.dtd'>\n";
/// The distance between locations in UPPAAL's editor, and between the lines of labels.
const GRID: i64 = 320;
const LINE: i64 = 17;

/// Writes an UPPAAL model with the network's behaviour, or names what UPPAAL cannot express.
pub fn write(network: &Network) -> std::result::Result<String, Diagnostic> {
    let mut plain = Plain::new(network, Target::Uppaal)?;
    let wiring = channels::wire(&mut plain)?;
    let processes = plain.network.processes.clone();

    let keywords = Names::new(Target::Uppaal);
    let mut names = keywords.clone();
    let process_names: Vec<_> =
        processes.iter().map(|process| names.claim(&process.name)).collect();
    let mut labels = Labels::new(&processes, &mut names);
    let location_names = processes.iter().map(|process| {
        let mut own = keywords.clone();
        process.locations.iter().map(|location| own.claim(&location.name)).collect::<Vec<_>>()
    });
    let location_names: Vec<_> = location_names.collect();
    location_names.iter().flatten().for_each(|name| names.avoid(name));
    labels.name_counters(&mut names);

    let mut printer = Printer::new(plain, names)?;
    let channel_names =
        wiring.channels.iter().map(|channel| printer.names.claim(&channel.name)).collect();
    let mut writer = Writer { printer, wiring, channel_names, labels, xml: String::new(), ids: 0 };
    for (index, (name, locations)) in process_names.iter().zip(&location_names).enumerate() {
        let process = writer.printer.plain.network.processes[index].clone();
        writer.template(index, &process, name, locations)?;
    }
    let declarations = escape(&writer.declarations());
    let system = escape(&ranked(processes.iter().map(|own| own.priority).zip(process_names)));
    Ok(format!(
        "{PROLOGUE}<nta>\n\t<declaration>{declarations}</declaration>\n{}\t<system>system {system};</system>\n</nta>\n",
        writer.xml
    ))
}

struct Writer {
    printer: Printer,
    wiring: Wiring,
    channel_names: Vec<String>,
    labels: Labels,
    xml: String,
    /// How many locations the earlier templates have.
    ids: usize,
}

impl Writer {
    fn declarations(&mut self) -> String {
        let mut lines =
            vec![format!("// {}", crate::stamp::stamp(self.printer.plain.network.time_unit))];
        for (cell, home) in &self.printer.homes {
            let (name, ty) = (&home.name, integer_type(home.bounds));
            let size = home.length.map_or(String::new(), |length| format!("[{length}]"));
            let values: Vec<_> = home.initial.iter().map(i64::to_string).collect();
            let initial = if home.length.is_some() {
                format!("{{{}}}", values.join(", "))
            } else {
                values.concat()
            };
            lines.push(match cell {
                Cell::Clock(_) => format!("clock {name}{size};"),
                Cell::Scratch(_) => format!("const {ty} {name}{size} = {initial};"),
                Cell::State(_) => format!(
                    "{}{ty} {name}{size} = {initial};",
                    if home.meta { "meta " } else { "" }
                ),
            });
        }
        lines.extend(self.labels.declarations());
        for (channel, name) in self.wiring.channels.iter().zip(&self.channel_names) {
            let sizes: String =
                channel.domains.iter().map(|(lo, hi)| format!("[{}]", hi - lo + 1)).collect();
            let urgent = if channel.urgent { "urgent " } else { "" };
            lines.push(format!(
                "{urgent}{}chan {name}{sizes};",
                if channel.broadcast { "broadcast " } else { "" }
            ));
        }
        let usual = self.wiring.usual_priority;
        let priorities = self
            .wiring
            .channels
            .iter()
            .map(|channel| channel.priority)
            .zip(self.channel_names.clone());
        let unusual: Vec<_> = priorities.filter(|(priority, _)| *priority != usual).collect();
        if !unusual.is_empty() {
            lines.push(format!(
                "chan priority {};",
                ranked(unusual.into_iter().chain([(usual, "default".into())]))
            ));
        }
        lines.extend(self.printer.checker.iter().map(|name| {
            format!("int32_t {name}(int32_t v, int32_t lo, int32_t hi) {{\n  int[0,0] out_of_range = v < lo || v > hi;\n  return v + out_of_range;\n}}")
        }));
        lines.append(&mut self.printer.functions);
        lines.join("\n")
    }

    fn template(
        &mut self,
        index: usize,
        process: &Process,
        name: &str,
        location_names: &[String],
    ) -> Result<()> {
        let columns = process.locations.len().isqrt() as i64 + 1;
        let position = |location: u32| {
            (i64::from(location) % columns * GRID, i64::from(location) / columns * GRID)
        };
        self.xml += &format!("\t<template>\n\t\t<name>{name}</name>\n");
        for (at, (location, name)) in (0..).zip(process.locations.iter().zip(location_names)) {
            self.location(location, name, self.ids + at as usize, position(at))?;
        }
        let initial: Vec<_> =
            (self.ids..).zip(&process.locations).filter(|(_, own)| own.initial).collect();
        let [(initial, _)] = initial[..] else {
            return Err(
                Target::Uppaal.refuse("processes with several initial locations", &process.span)
            );
        };
        self.xml += &format!("\t\t<init ref=\"id{initial}\"/>\n");
        let mut parallel: BTreeMap<_, i64> = BTreeMap::new();
        for (edge, link) in process.edges.iter().zip(self.wiring.links[index].clone()) {
            self.printer.plain.span = edge.span.clone();
            let counted = self.labels.updates(&process.locations, edge);
            for labels in self.transitions(edge, link, counted)? {
                let (from, to) = (position(edge.source), position(edge.target));
                let earlier = parallel.entry((from.min(to), from.max(to))).or_default();
                let bend = (
                    (from.0 + to.0) / 2 + 2 * LINE,
                    (from.1 + to.1) / 2 + (*earlier * 5 + 3) * LINE,
                );
                *earlier += 1;
                self.transition(edge, &labels, bend);
            }
        }
        self.ids += process.locations.len();
        self.xml += "\t</template>\n";
        Ok(())
    }

    fn location(
        &mut self,
        location: &Location,
        name: &str,
        id: usize,
        (x, y): (i64, i64),
    ) -> Result<()> {
        self.printer.plain.span = location.span.clone();
        let invariant = self.invariant(location)?;
        self.xml += &format!("\t\t<location id=\"id{id}\" x=\"{x}\" y=\"{y}\">\n");
        self.xml +=
            &format!("\t\t\t<name x=\"{}\" y=\"{}\">{name}</name>\n", x - LINE, y - 2 * LINE);
        self.label("invariant", &invariant, (x - LINE, y + LINE));
        self.xml += match location.stay {
            Stay::Timed => "",
            Stay::Urgent => "\t\t\t<urgent/>\n",
            Stay::Committed => "\t\t\t<committed/>\n",
        };
        self.xml += "\t\t</location>\n";
        Ok(())
    }

    fn invariant(&mut self, location: &Location) -> Result<String> {
        let printer = &mut self.printer;
        let (data, bounds) = implications(&printer.plain, &location.invariant)?;
        let mut parts = Vec::new();
        if data != Expr::TRUE {
            parts.push(printer.conjunct(&data)?);
        }
        for (when, bound) in bounds {
            let bound = printer.bound(&bound)?;
            parts.push(if when == Expr::TRUE {
                bound
            } else {
                format!("({} imply {bound})", printer.conjunct(&when)?)
            });
        }
        let mut stopped: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (clock, when) in &location.stopped {
            stopped.entry(printer.clock(clock)?).or_default().push(when.clone());
        }
        for (clock, when) in stopped {
            parts.push(format!("{clock}' == ({})", printer.term(&Expr::any(when).negated())?));
        }
        Ok(parts.join(" &&\n"))
    }

    /// The labels of each transition that an edge becomes.
    fn transitions(
        &mut self,
        edge: &Edge,
        link: Option<(usize, bool)>,
        counted: Vec<String>,
    ) -> Result<Vec<[String; 4]>> {
        let printer = &mut self.printer;
        let (mut usage, mut synchronisation) = (Usage::of(|usage| usage.edge(edge)), String::new());
        if let Some((index, sends)) = link {
            let channel = &self.wiring.channels[index];
            if channel.urgent && !edge.guard.clock_bounds().is_empty() {
                return Err(printer.plain.refuse("guards on clocks beside an urgent action"));
            }
            synchronisation.clone_from(&self.channel_names[index]);
            for (&position, &(lo, _)) in channel.carried.iter().zip(&channel.domains) {
                let value = edge.sends[position].clone().expect("every value is filled in");
                usage.expr(&value);
                synchronisation += &format!(
                    "[{}]",
                    printer.term(&Expr::binary(BinOp::Sub, value, Expr::Const(lo)))?
                );
            }
            synchronisation.push(if sends { '!' } else { '?' });
        }
        let slots = printer.plain.selected_in(&usage);
        let selects = slots.iter().zip(printer.plain.domains(&slots)?);
        let selects: Vec<_> = selects
            .map(|(&slot, (lo, hi))| format!("{} : int[{lo},{hi}]", printer.selected_name(slot)))
            .collect();
        let updates = [printer.updates(&edge.updates)?]
            .into_iter()
            .filter(|text| !text.is_empty())
            .chain(counted);
        let updates = updates.collect::<Vec<_>>().join(",\n");
        let guards = alternatives(&printer.plain, &edge.guard)?;
        let labels = |atoms: Vec<Atom>| {
            printer.plain.spend(updates.len() / 4)?;
            Ok([
                selects.join(", "),
                printer.conjunction(&atoms)?,
                synchronisation.clone(),
                updates.clone(),
            ])
        };
        guards.into_iter().map(labels).collect()
    }

    fn transition(&mut self, edge: &Edge, labels: &[String; 4], (x, y): (i64, i64)) {
        let [source, target] =
            [edge.source, edge.target].map(|location| self.ids + location as usize);
        self.xml += &format!(
            "\t\t<transition>\n\t\t\t<source ref=\"id{source}\"/>\n\t\t\t<target ref=\"id{target}\"/>\n"
        );
        for (line, (kind, text)) in
            (0..).zip(["select", "guard", "synchronisation", "assignment"].into_iter().zip(labels))
        {
            self.label(kind, text, (x, y + line * LINE));
        }
        if source == target {
            self.xml += &format!("\t\t\t<nail x=\"{}\" y=\"{y}\"/>\n", x - 2 * LINE);
        }
        self.xml += &format!("\t\t\t<nail x=\"{x}\" y=\"{y}\"/>\n\t\t</transition>\n");
    }

    fn label(&mut self, kind: &str, text: &str, (x, y): (i64, i64)) {
        if !text.is_empty() {
            self.xml += &format!(
                "\t\t\t<label kind=\"{kind}\" x=\"{x}\" y=\"{y}\">{}</label>\n",
                escape(text)
            );
        }
    }
}

/// Names in the order of their priorities, as in `a, b < c`.
fn ranked(names: impl Iterator<Item = (i32, String)>) -> String {
    let mut levels: BTreeMap<i32, Vec<String>> = BTreeMap::new();
    names.for_each(|(priority, name)| levels.entry(priority).or_default().push(name));
    levels.values().map(|level| level.join(", ")).collect::<Vec<_>>().join(" < ")
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
