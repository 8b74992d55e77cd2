//! Tours that cover a whole zone graph.

use hashbrown::HashSet;

use super::{Leg, Path, homewards, is_home};
use crate::graph::{Graph, NodeId};

/// For each edge, the shortest path to it and then the shortest way home, if there is one.
pub(super) fn tours(graph: &mut Graph, effort: u64, cut: &mut Option<String>) -> Vec<Path> {
    // Nodes are numbered as they are found, so this is a search by breadth.
    let (mut legs, mut next) = (Vec::new(), 0);
    while next < graph.len() && graph.spent < effort {
        let source = next as NodeId;
        let arcs = graph.arcs(source);
        legs.extend(arcs.iter().map(|arc| Leg { source, step: arc.step, target: arc.target }));
        next += 1;
    }
    if next < graph.len() {
        *cut = Some(format!(
            "the zone graph has more than {next} states; try `--merge`, a longer `--tick` or more `--effort`"
        ));
    }
    let (mut arrivals, homewards) = (vec![None; graph.len()], homewards(graph));
    for &leg in legs.iter().filter(|leg| !graph.roots.contains(&leg.target)) {
        arrivals[leg.target as usize].get_or_insert(leg);
    }
    // Edges with a way home go first, and the farthest of them, whose tours cover the most.
    legs.sort_by_key(|leg| is_home(graph, leg.target) || homewards[leg.target as usize].is_some());
    let (mut paths, mut covered) = (Vec::new(), HashSet::new());
    for &leg in legs.iter().rev() {
        if !covered.contains(&leg) {
            let mut path: Path =
                std::iter::successors(Some(leg), |leg| arrivals[leg.source as usize]).collect();
            path.reverse();
            path.extend(
                std::iter::successors(Some(leg), |leg| homewards[leg.target as usize]).skip(1),
            );
            covered.extend(path.iter().copied());
            paths.push(path);
        }
    }
    paths
}
