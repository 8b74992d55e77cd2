//! Listing the accepted paths, shortest first, by iterative deepening (Korf, 1985).
//!
//! It walks sets of nodes, so that a sequence of edges comes once however its data is split.

use std::rc::Rc;

use hashbrown::HashMap;

use super::survey::{FAR, Survey};
use crate::graph::{Graph, NodeId, StepId};

/// How many steps may be tried without finding a path.
const PATIENCE: u64 = 50_000_000;

struct Set {
    nodes: Rc<[NodeId]>,
    control: usize,
    distance: u32,
    next: Option<Rc<[(StepId, usize)]>>,
}

pub(super) struct Paths<'a> {
    graph: &'a Graph,
    survey: &'a Survey,
    loops: u32,
    sets: Vec<Set>,
    ids: HashMap<Rc<[NodeId]>, usize>,
    /// The sets on the path, each with how many of its steps have been tried.
    stack: Vec<(usize, usize)>,
    path: Vec<StepId>,
    visits: Vec<u32>,
    length: u32,
    next_length: u32,
    /// The loop bound has ruled a path out.
    pub is_bounded: bool,
    pub has_given_up: bool,
}

impl<'a> Paths<'a> {
    pub fn new(graph: &'a Graph, survey: &'a Survey, loops: u32) -> Self {
        let mut paths = Self {
            graph,
            survey,
            loops,
            sets: Vec::new(),
            ids: HashMap::new(),
            stack: Vec::new(),
            path: Vec::new(),
            visits: vec![0; graph.len()],
            length: 0,
            next_length: FAR,
            is_bounded: false,
            has_given_up: false,
        };
        paths.set(graph.roots.clone());
        paths.next_length = paths.sets[0].distance;
        paths
    }

    fn set(&mut self, nodes: Vec<NodeId>) -> usize {
        *self.ids.entry(nodes.into()).or_insert_with_key(|nodes| {
            let distances = nodes.iter().map(|&node| self.survey.distances[node as usize]);
            self.sets.push(Set {
                nodes: nodes.clone(),
                control: self.survey.controls[nodes[0] as usize] as usize,
                distance: distances.min().unwrap_or(FAR),
                next: None,
            });
            self.sets.len() - 1
        })
    }

    fn successor(&mut self, set: usize, index: usize) -> Option<(StepId, usize)> {
        if self.sets[set].next.is_none() {
            let arcs = self.sets[set].nodes.iter().filter_map(|&node| self.graph.known_arcs(node));
            let arcs = arcs.flat_map(|arcs| arcs.iter()).map(|arc| (arc.step, arc.target));
            let mut arcs: Vec<_> =
                arcs.filter(|&(_, node)| self.survey.distances[node as usize] != FAR).collect();
            arcs.sort_unstable();
            arcs.dedup();
            let by_step = arcs.chunk_by(|a, b| a.0 == b.0);
            let next =
                by_step.map(|same| (same[0].0, self.set(same.iter().map(|arc| arc.1).collect())));
            self.sets[set].next = Some(next.collect());
        }
        self.sets[set].next.as_ref()?.get(index).copied()
    }

    fn enter(&mut self, set: usize) {
        self.visits[self.sets[set].control] += 1;
        self.stack.push((set, 0));
    }
}

impl Iterator for Paths<'_> {
    type Item = Vec<StepId>;

    fn next(&mut self) -> Option<Vec<StepId>> {
        for _ in 0..PATIENCE {
            let Some((set, tried)) = self.stack.last_mut() else {
                self.length = std::mem::replace(&mut self.next_length, FAR);
                if self.length == FAR {
                    return None;
                }
                self.enter(0);
                continue;
            };
            let (set, index) = (*set, *tried);
            *tried += 1;
            let Some((step, next)) = self.successor(set, index) else {
                self.visits[self.sets[set].control] -= 1;
                self.stack.pop();
                self.path.pop();
                continue;
            };
            let Set { control, distance, .. } = self.sets[next];
            let shortest = self.stack.len() as u32 + distance;
            if self.visits[control] > self.loops {
                self.is_bounded = true;
            } else if shortest > self.length {
                self.next_length = self.next_length.min(shortest);
            } else if distance > 0 {
                self.path.push(step);
                self.enter(next);
            } else if shortest == self.length {
                return Some([&self.path[..], &[step]].concat());
            }
        }
        self.has_given_up = true;
        None
    }
}
