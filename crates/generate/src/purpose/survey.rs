//! Exploring the product of a specification and a purpose, breadth first.

use hashbrown::HashMap;
use tioco_model::Location;

use crate::graph::{Graph, NodeId, StepId};

/// Graphs up to this size are explored whole, whatever the loop bound.
const SMALL: usize = 1000;
pub(super) const FAR: u32 = u32::MAX;

pub(super) struct Survey {
    /// By node, the number of its locations taken together.
    pub controls: Vec<u32>,
    /// By node, the steps to acceptance.
    pub distances: Vec<u32>,
    /// How often the shortest accepted path comes back to where it has been.
    pub loops_needed: Option<u32>,
    /// Some nodes were left out for the loop bound, and some for the limit on effort.
    pub is_bounded: bool,
    pub is_cut_short: bool,
    parents: Vec<Option<(NodeId, StepId)>>,
    control_ids: HashMap<Vec<i64>, u32>,
}

impl Survey {
    pub fn new(graph: &mut Graph, loops: u32, effort: u64) -> Self {
        let mut survey = Self {
            controls: Vec::new(),
            distances: Vec::new(),
            loops_needed: None,
            is_bounded: false,
            is_cut_short: false,
            parents: Vec::new(),
            control_ids: HashMap::new(),
        };
        graph.roots.iter().for_each(|_| survey.add(graph, None));
        let mut accepted = Vec::new();
        for node in 0.. {
            if node as usize == graph.len() {
                break;
            }
            let place = purpose_location(graph, node);
            if place.has_label(Location::ACCEPT) {
                accepted.push(node);
                survey.loops_needed = survey.loops_needed.or_else(|| Some(survey.loops_to(node)));
            } else if place.has_label(Location::REJECT) {
            } else if graph.spent > effort {
                survey.is_cut_short = true;
            } else if let Some(needed) = survey.loops_needed.filter(|_| graph.len() > SMALL)
                && survey.loops_to(node) > needed.max(loops)
            {
                survey.is_bounded = true;
            } else {
                for arc in graph.arcs(node).iter() {
                    if arc.target as usize == survey.parents.len() {
                        survey.add(graph, Some((node, arc.step)));
                    }
                }
            }
        }
        survey.distances = distances(graph, accepted);
        survey
    }

    fn add(&mut self, graph: &Graph, parent: Option<(NodeId, StepId)>) {
        let state = graph.state(self.parents.len() as NodeId);
        let processes = graph.subject.network().processes.iter();
        let control = processes.map(|process| state[process.slot as usize]).collect();
        let next = self.control_ids.len() as u32;
        self.controls.push(*self.control_ids.entry(control).or_insert(next));
        self.parents.push(parent);
    }

    /// The arcs of the shortest path to a node, last first.
    pub fn back_from(&self, node: NodeId) -> impl Iterator<Item = (NodeId, StepId)> {
        std::iter::successors(self.parents[node as usize], |&(node, _)| self.parents[node as usize])
    }

    fn loops_to(&self, node: NodeId) -> u32 {
        let nodes = self.back_from(node).map(|(node, _)| node).chain([node]);
        let mut controls: Vec<_> = nodes.map(|node| self.controls[node as usize]).collect();
        controls.sort_unstable();
        controls.chunk_by(u32::eq).map(|same| same.len() as u32 - 1).max().unwrap_or(0)
    }
}

pub(super) fn purpose_location(graph: &Graph, node: NodeId) -> &Location {
    let mut processes = graph.subject.network().processes.iter();
    let purpose = processes.find(|process| process.observer).expect("the subject has a purpose");
    &purpose.locations[graph.state(node)[purpose.slot as usize] as usize]
}

fn distances(graph: &Graph, mut layer: Vec<NodeId>) -> Vec<u32> {
    let mut sources = vec![Vec::new(); graph.len()];
    for node in 0..graph.len() as NodeId {
        for arc in graph.known_arcs(node).into_iter().flat_map(|arcs| arcs.iter()) {
            sources[arc.target as usize].push(node);
        }
    }
    let (mut distances, mut distance) = (vec![FAR; graph.len()], 0);
    while !layer.is_empty() {
        for node in std::mem::take(&mut layer) {
            if distances[node as usize] == FAR {
                distances[node as usize] = distance;
                layer.append(&mut sources[node as usize]);
            }
        }
        distance += 1;
    }
    distances
}
