//! Finding a short way through the graph.

use std::collections::VecDeque;
use std::hash::Hash;

use hashbrown::HashSet;
use smallvec::SmallVec;
use tioco_engine::semantics::Aim;

use crate::graph::{Arc, Graph, NodeId, Risk, StepId};

/// After this many nodes, every other turn goes to one with a novel value (Lipovetzky and
/// Geffner, 2012). That reaches the far end of a counter without trying all else on the way.
const PLAIN_TURNS: usize = 300;

/// Each arc with the node that it leaves.
pub(super) type Way = Vec<(NodeId, Arc)>;

#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    /// The most that an arc may have.
    pub risk: Risk,
    pub banned: &'a HashSet<(NodeId, StepId)>,
    /// No new node is expanded once the graph has cost this much.
    pub effort: u64,
    pub max_nodes: usize,
}

impl Scope<'_> {
    pub fn allows(&self, node: NodeId, arc: &Arc) -> bool {
        arc.risk <= self.risk && !self.banned.contains(&(node, arc.step))
    }

    /// An arc that takes the same step with this aim.
    pub fn aimed(
        &self,
        graph: &mut Graph,
        node: NodeId,
        arc: Arc,
        aim: Option<Aim>,
    ) -> Option<Arc> {
        let Some(aim) = aim else { return Some(arc) };
        graph.aimed(node, arc.step, aim).iter().copied().find(|arc| self.allows(node, arc))
    }
}

pub(super) enum Turn<M, T> {
    /// The way ends with this arc, which may have an aim that the one looked at lacks.
    Found(Arc, T),
    /// It goes on, with each of these to remember.
    Onward(SmallVec<[M; 4]>),
}

/// A node, what is remembered there, and the entry and the arc that led to it.
type Entry<M> = (NodeId, M, Option<(usize, Arc)>);

/// On failure, says whether every node was seen.
pub(super) fn search<M: Copy + Eq + Hash, T>(
    graph: &mut Graph,
    starts: impl IntoIterator<Item = (NodeId, M)>,
    scope: Scope,
    mut turn: impl FnMut(&mut Graph, NodeId, Arc, M) -> Turn<M, T>,
) -> Result<(Way, T), bool> {
    let mut entries: Vec<Entry<M>> =
        starts.into_iter().map(|(node, memory)| (node, memory, None)).collect();
    let mut seen: HashSet<_> = entries.iter().map(|entry| (entry.0, entry.1)).collect();
    let (mut novel, mut is_done) = (VecDeque::new(), Vec::new());
    let (mut next, mut is_whole) = (0, true);
    for count in 0..scope.max_nodes {
        let index = (count > PLAIN_TURNS && count % 2 == 0).then(|| novel.pop_front()).flatten();
        let index = index.unwrap_or_else(|| (next, next += 1).0);
        let Some(&(node, memory, _)) = entries.get(index) else { return Err(is_whole) };
        is_done.resize(entries.len(), false);
        if std::mem::replace(&mut is_done[index], true) {
            continue;
        }
        if graph.known_arcs(node).is_none() && graph.spent > scope.effort {
            is_whole = false;
            continue;
        }
        for &arc in graph.arcs(node).iter().filter(|arc| scope.allows(node, arc)) {
            match turn(graph, node, arc, memory) {
                Turn::Found(last, found) => {
                    let back = std::iter::successors(Some((index, last)), |&(at, _)| entries[at].2);
                    let mut way: Way = back.map(|(at, arc)| (entries[at].0, arc)).collect();
                    way.reverse();
                    return Ok((way, found));
                }
                Turn::Onward(memories) => {
                    for memory in memories.into_iter().filter(|&own| seen.insert((arc.target, own)))
                    {
                        novel.extend(graph.is_novel(arc.target).then_some(entries.len()));
                        entries.push((arc.target, memory, Some((index, arc))));
                    }
                }
            }
        }
    }
    Err(false)
}
