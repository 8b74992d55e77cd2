//! What a page shows of one model: its pictures, its coverage and its deadlines.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tioco_engine::coverage::Criterion;
use tioco_model::{Network, Process};

use super::deadlines::Deadlines;
use crate::RunReport;
use crate::draw::{Graph, fragment};
use crate::story::Narrator;

/// Further processes are listed in the states, but not drawn.
const MAX_PICTURES: usize = 24;

pub(super) struct Model {
    network: Network,
    /// Whether any run covered each state and each edge, by its process, its location and where it
    /// is written. Empty if nothing was run.
    covered: [BTreeMap<(u32, u32, usize), bool>; 2],
    deadlines: Deadlines,
}

impl Model {
    pub fn new(network: &Network) -> Self {
        Self {
            network: network.clone(),
            covered: Default::default(),
            deadlines: Deadlines::default(),
        }
    }

    pub fn is(&self, other: &Network) -> bool {
        let outline = |it: &Process| (it.name.clone(), it.locations.len(), it.edges.len());
        let own = &self.network;
        (&own.name, own.slots.len(), own.time_unit)
            == (&other.name, other.slots.len(), other.time_unit)
            && own.processes.iter().map(outline).eq(other.processes.iter().map(outline))
    }

    pub fn absorb(&mut self, run: &RunReport) {
        for (criterion, all) in
            [Criterion::States, Criterion::Edges].into_iter().zip(&mut self.covered)
        {
            for goal in run.outcome.coverage.goals(criterion) {
                *all.entry((goal.process, goal.location, goal.span.range().start)).or_default() |=
                    goal.covered;
            }
        }
        let episodes = match run.judge.recording() {
            [] if run.outcome.omitted == 0 => std::slice::from_ref(&run.outcome.trace),
            recorded => recorded,
        };
        let mut narrator = Narrator::new(run.judge.estimate().clone());
        for episode in episodes {
            narrator.restart(episode.timing);
            let responses = episode.records.iter().filter_map(|record| narrator.observe(record).1);
            responses.for_each(|response| self.deadlines.add(&self.network, response));
        }
    }

    pub fn data(&self) -> Value {
        let network = &self.network;
        let picture = |graph: Graph| match fragment(&graph) {
            Ok(svg) => json!({ "title": graph.title, "svg": svg }),
            Err(error) => json!({ "title": graph.title, "problem": error.to_string() }),
        };
        let process = |(at, process): (usize, &Process)| {
            json!({
                "name": process.name,
                "observer": process.observer,
                "states": process.locations.iter().map(|it| &it.name).collect::<Vec<_>>(),
                "picture": (at < MAX_PICTURES).then(|| picture(Graph::of_process(network, process))),
            })
        };
        json!({
            "name": network.name,
            "wiring": (network.processes.len() > 1).then(|| picture(Graph::of_wiring(network))),
            "processes": network.processes.iter().enumerate().map(process).collect::<Vec<_>>(),
            "coverage": (!self.covered[0].is_empty()).then(|| self.coverage()),
            "deadlines": self.deadlines.data(network),
        })
    }

    /// By process, whether each state and each edge is covered; `null` where it does not count.
    fn coverage(&self) -> Value {
        let [states, edges] = &self.covered;
        let of_states = |(process, own): (u32, &Process)| -> Vec<_> {
            let locations = (0..).zip(&own.locations);
            locations.map(|(at, it)| states.get(&(process, at, it.span.range().start))).collect()
        };
        let of_edges = |(process, own): (u32, &Process)| -> Vec<_> {
            own.edges
                .iter()
                .map(|it| edges.get(&(process, it.source, it.span.range().start)))
                .collect()
        };
        let processes = || (0..).zip(&self.network.processes);
        json!({
            "counts": self.covered.each_ref().map(|all| [all.values().filter(|it| **it).count(), all.len()]),
            "states": processes().map(of_states).collect::<Vec<_>>(),
            "edges": processes().map(of_edges).collect::<Vec<_>>(),
        })
    }
}
