//! A process or a Mealy machine as a graph.

use std::collections::{BTreeMap, BTreeSet};

use tioco_lang::{QuotedEdge, quote_edge, quote_invariant};
use tioco_model::mealy::Mealy;
use tioco_model::{Direction, Edge, Location, Network, Process, Stay};

use super::code::Printer;
use super::{Caption, Graph, Node, Shape, wrap};

const COLUMNS: usize = 34;
const ROWS: usize = 4;

impl Graph {
    /// Its nodes are the locations, in order.
    pub fn of_process(network: &Network, process: &Process) -> Self {
        let printer = Printer { network, owner: &process.name };
        let nodes = process.locations.iter().map(|location| node(&printer, location)).collect();
        let mut graph = Self { title: process.name.clone(), nodes, ..Self::default() };

        // Replication and `always` expand one written edge into many.
        let mut written: BTreeMap<_, Vec<u32>> = BTreeMap::new();
        for (id, edge) in (0..).zip(&process.edges).filter(|it| !process.is_auxiliary(it.1)) {
            let range = edge.span.range();
            written.entry((range.start, range.end)).or_default().push(id);
        }
        let mut captions = Vec::new();
        for ids in written.into_values() {
            let edge = |id: u32| &process.edges[id as usize];
            let quoted = quote_edge(&edge(ids[0]).span);
            let sources: BTreeSet<_> = ids.iter().map(|&id| edge(id).source).collect();
            let stays = ids.iter().all(|&id| edge(id).source == edge(id).target);
            if let Some(quoted) = &quoted
                && sources.len() > 1
                && process.locations.iter().enumerate().all(|(at, location)| {
                    sources.contains(&(at as u32)) || !location.labels.is_empty()
                })
            {
                let mut caption = caption(process, edge(ids[0]), quoted);
                let target = &process.locations[edge(ids[0]).target as usize].name;
                caption.details.extend((!stays).then(|| format!("-> {target}")));
                graph.everywhere.push(Caption { edges: ids, ..caption });
                continue;
            }
            let mut alike: BTreeMap<_, Caption> = BTreeMap::new();
            for id in ids {
                let own = match &quoted {
                    Some(quoted) => caption(process, edge(id), quoted),
                    None => caption(process, edge(id), &printer.edge(process, edge(id))),
                };
                let ends = (edge(id).source as usize, edge(id).target as usize);
                let key = (ends, own.event.clone(), own.details.clone());
                alike.entry(key).or_insert(own).edges.push(id);
            }
            captions.extend(alike.into_iter().map(|(((from, to), ..), own)| (from, to, own)));
        }
        graph.connect(captions);
        graph
    }

    pub fn of_mealy(machine: &Mealy) -> Self {
        let node = |(state, name): (u32, &str)| Node {
            name: name.into(),
            details: Vec::new(),
            shape: if state == machine.initial() { Shape::Initial } else { Shape::State },
        };
        let nodes = (0..).zip(machine.states().iter()).map(node).collect();
        let mut graph = Self { title: machine.name.clone(), nodes, ..Self::default() };
        graph.connect((0..machine.states().count()).flat_map(|state| {
            machine.row(state).iter().map(move |own| {
                let (input, output) = (machine.inputs(), machine.outputs());
                let event = format!("{} / {}", input.get(own.input), output.get(own.output));
                (state as usize, own.target as usize, Caption::new(event, Direction::Input))
            })
        }));
        graph
    }
}

fn node(printer: &Printer, location: &Location) -> Node {
    let mut details = Vec::new();
    if !location.invariant.is_true() {
        let quoted = quote_invariant(&location.span);
        let invariant = quoted.unwrap_or_else(|| printer.condition(&location.invariant));
        details = wrap(&format!("while {invariant}"), COLUMNS, ROWS);
    }
    details.extend(match location.stay {
        Stay::Timed => None,
        Stay::Urgent => Some("urgent".into()),
        Stay::Committed => Some("committed".into()),
    });
    let shape = if location.initial { Shape::Initial } else { Shape::State };
    Node { name: location.name.clone(), details, shape }
}

fn caption(process: &Process, edge: &Edge, quoted: &QuotedEdge) -> Caption {
    let mut details = Vec::new();
    if !quoted.guard.is_empty() {
        details = wrap(&format!("when {}", quoted.guard), COLUMNS, ROWS);
    }
    if !quoted.updates.is_empty() {
        details.extend(wrap(&format!("{{ {} }}", quoted.updates), COLUMNS, ROWS));
    }
    Caption { details, ..Caption::new(&quoted.label, process.ports[edge.port as usize].direction) }
}
