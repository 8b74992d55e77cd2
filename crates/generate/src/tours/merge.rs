//! Tours of a system from those of its parts, without the whole zone graph.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::HashSet;
use tioco_engine::Halt;
use tioco_engine::semantics::EdgeId;
use tioco_model::Parts;

use super::{Leg, Path, Tours, away, direct, is_tick, without_repeats};
use crate::Subject;
use crate::graph::{Graph, NodeId};

/// A search gives up after this many states in which it got no nearer.
const PATIENCE: usize = 2000;

/// What a step is to one part: its own edges, or none for a tick.
type Label = Vec<EdgeId>;

/// `graph` is that of `subject` with ticks. A part is taken as its controller restricts it.
pub(super) fn tours(
    graph: &mut Graph,
    subject: &Subject,
    effort: u64,
    tours: &mut Tours,
) -> Result<Vec<Path>, Halt> {
    let (parts, mut paths) = (Parts::of(subject.network()), Vec::new());
    let is_tested = |&part: &usize| {
        !parts.is_controller(part)
            && parts.processes(part)[0] < subject.specification().processes.len()
    };
    for part in (0..parts.count()).filter(is_tested) {
        let (group, budget) = (parts.group(&parts.with_controllers(&[part])), graph.spent + effort);
        let own = Subject::new(group.network, None, None, subject.semantics.solver().clone())?;
        let mut own = Graph::new(&own.ticking(tours.tick))?;
        for tour in without_repeats(direct::tours(&mut own, effort, &mut tours.cut)) {
            if graph.spent > budget {
                let name = parts.name(part);
                tours.cut =
                    Some(format!("not all tours of `{name}` were merged; try more `--effort`"));
                break;
            }
            let label = |leg: &Leg| {
                let step = own.step(leg.step);
                let edges = step.edges.iter().filter(|_| !is_tick(&own.subject, step));
                edges
                    .map(|id| EdgeId {
                        process: group.processes[id.process as usize] as u32,
                        ..*id
                    })
                    .collect()
            };
            let labels: Vec<Label> = tour.iter().map(label).collect();
            let (mut path, missed) = follow(graph, &labels, &group.processes);
            tours.unmerged += usize::from(missed > 0);
            if let Some(last) = path.last() {
                let distance = |graph: &Graph, leg: Leg, _| Some(away(graph, leg.target));
                let start = vec![(last.target, away(graph, last.target))];
                let (home, left) = descend(graph, start, distance);
                path.extend(home.into_iter().filter(|_| left == 0));
            }
            paths.push(path);
        }
    }
    Ok(paths)
}

/// A path on which these processes take as many of the labels as they can, and how many are left.
fn follow(graph: &mut Graph, labels: &[Label], processes: &[usize]) -> (Path, usize) {
    let starts = graph.roots.iter().map(|&root| (root, labels.len())).collect();
    descend(graph, starts, |graph, leg, left| {
        let step = graph.step(leg.step);
        let mut own =
            step.edges.iter().filter(|id| processes.contains(&(id.process as usize))).peekable();
        if own.peek().is_none() && !is_tick(&graph.subject, step) {
            return Some(left);
        }
        own.eq(&labels[labels.len() - left]).then(|| left - 1)
    })
}

/// Searches for a path that brings a distance down to zero, the nearest states first, and gives the
/// best one with its distance. `after` gives the distance after a leg, unless that is ruled out.
fn descend(
    graph: &mut Graph,
    starts: Vec<(NodeId, usize)>,
    after: impl Fn(&Graph, Leg, usize) -> Option<usize>,
) -> (Path, usize) {
    let mut seen: HashSet<_> = starts.iter().copied().collect();
    // Each node that was found, with the leg to it and the index of the one before.
    let mut found: Vec<(NodeId, Option<(Leg, usize)>)> =
        starts.iter().map(|it| (it.0, None)).collect();
    let mut waiting: BinaryHeap<_> =
        (0..).zip(&starts).map(|(at, it)| Reverse((it.1, at))).collect();
    let (mut best, mut patience) = ((usize::MAX, 0), PATIENCE);
    while let Some(Reverse((distance, index))) =
        waiting.pop().filter(|_| best.0 > 0 && patience > 0)
    {
        patience -= 1;
        if distance < best.0 {
            (best, patience) = ((distance, index), PATIENCE);
        }
        let source = found[index].0;
        for arc in if distance > 0 { graph.arcs(source) } else { [].into() }.iter() {
            let leg = Leg { source, step: arc.step, target: arc.target };
            if let Some(left) =
                after(graph, leg, distance).filter(|&it| seen.insert((leg.target, it)))
            {
                waiting.push(Reverse((left, found.len())));
                found.push((leg.target, Some((leg, index))));
            }
        }
    }
    let back = std::iter::successors(found[best.1].1, |&(_, before)| found[before].1);
    let mut path: Path = back.map(|(leg, _)| leg).collect();
    path.reverse();
    (path, best.0)
}
