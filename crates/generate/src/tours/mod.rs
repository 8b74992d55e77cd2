//! Initial tours (Bouaziz and Berrada, 2008): paths from the start back to the initial locations,
//! in which waiting is counted in ticks.

mod direct;
mod merge;

use std::collections::{BTreeSet, VecDeque};

use hashbrown::HashSet;
use tioco_engine::Halt;
use tioco_engine::semantics::{EdgeId, Step};
use tioco_model::time::{MAX_DURATION, SECOND};
use tioco_model::{Direction, Nanos, Span};

use crate::graph::{Graph, NodeId, StepId};
use crate::{Act, Limits, Reach, Style, Subject, Test};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Tours that cover every edge of the whole zone graph.
    Direct,
    /// Each tour of each part, with the steps of the others that it needs.
    Merged,
}

#[derive(Clone, Debug, Default)]
pub struct Tours {
    pub tests: Vec<Test>,
    pub tick: Nanos,
    /// Tours that differ only in when the program acts make one test.
    pub tours: usize,
    /// How many of them end away from home.
    pub open: usize,
    /// The edges after which those have no way home.
    pub one_way: Vec<Span>,
    /// The parts' tours that the other parts cannot follow to the end.
    pub unmerged: usize,
    /// Why the suite is not complete, if it is not.
    pub cut: Option<String>,
}

/// An edge of the zone graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Leg {
    source: NodeId,
    step: StepId,
    target: NodeId,
}

type Path = Vec<Leg>;

/// A quarter of the longest bound in the model.
pub fn usual_tick(subject: &Subject) -> Nanos {
    longest_bound(subject).map_or(SECOND, |it| (it / 4).max(1))
}

fn longest_bound(subject: &Subject) -> Option<Nanos> {
    subject.semantics.clock_bounds().largest(MAX_DURATION)
}

pub fn generate(
    subject: &Subject,
    method: Method,
    tick: Nanos,
    limits: Limits,
) -> Result<Tours, Halt> {
    let mut graph = Graph::new(&subject.ticking(tick))?;
    let mut tours = Tours { tick, ..Tours::default() };
    let paths = match method {
        Method::Direct => direct::tours(&mut graph, limits.effort, &mut tours.cut),
        Method::Merged => merge::tours(&mut graph, subject, limits.effort, &mut tours)?,
    };
    let paths = without_repeats(paths);
    tours.tours = paths.len();
    let (mut one_way, mut seen, mut unsolved) = (BTreeSet::new(), HashSet::new(), 0);
    let homewards = homewards(&graph);
    for path in paths {
        let is_open = !path.last().is_some_and(|leg| is_home(&graph, leg.target));
        if is_open {
            tours.open += 1;
            let is_stranded = |leg: &Leg| {
                homewards[leg.target as usize].is_none() && !is_home(&graph, leg.target)
            };
            // If it is waiting that closes the way home, the edge before the wait is named.
            let so_far = path.iter().position(is_stranded).map_or(&[][..], |last| &path[..=last]);
            let mut steps = so_far.iter().map(|leg| graph.step(leg.step));
            one_way.extend(steps.rfind(|it| !is_tick(&graph.subject, it)).map(|it| it.edges[0]));
        }
        let steps = graph.steps(path.iter().map(|leg| leg.step));
        let Some(mut test) = test(&mut graph.subject, &steps) else {
            unsolved += 1;
            continue;
        };
        // Only silence shows that a last input has brought the program home.
        if test.steps.last().is_none_or(|step| subject.direction(step.sync) != Direction::Output) {
            test.quiet += longest_bound(subject).unwrap_or(0) + tick;
        }
        let is_sent = |(step, _): &(&Step, &Option<Act>)| subject.is_input(step.sync);
        let inputs = test.steps.iter().zip(&test.acts).filter(is_sent);
        let choices =
            inputs.flat_map(|(_, act)| act).map(|it| (it.after, it.message.values.clone()));
        if !seen.insert((test.steps.clone(), choices.collect::<Vec<_>>(), test.quiet)) {
            continue;
        }
        if tours.tests.len() == limits.max_tests {
            tours.cut = Some("there are more than the limit on tests".into());
            break;
        }
        let goal =
            format!("{} {}", if is_open { "open path" } else { "tour" }, tours.tests.len() + 1);
        // A program that acts in another tick is on another tour.
        let optional = !test.steps.iter().all(|step| subject.is_input(step.sync));
        test.goals.push(Reach { goal, steps: test.steps.len(), optional });
        tours.tests.push(test);
    }
    let span = |id: EdgeId| graph.subject.semantics.edge(id).span.clone();
    tours.one_way = one_way.into_iter().map(span).collect();
    if unsolved > 0 {
        tours.cut.get_or_insert(format!("no test could be made of {unsolved} of the tours"));
    }
    Ok(tours)
}

/// The ticks of a path become the delays of its test.
fn test(ticking: &mut Subject, steps: &[Step]) -> Option<Test> {
    let test = ticking.test(steps, Style::Plain).ok()?;
    let kept = test.steps.into_iter().zip(test.acts).filter(|(step, _)| !is_tick(ticking, step));
    // The windows were those of a single tick.
    let (steps, acts) =
        kept.map(|(step, act)| (step, act.map(|it| Act { window: None, ..it }))).unzip();
    Some(Test { steps, acts, ..test })
}

fn is_tick(ticking: &Subject, step: &Step) -> bool {
    step.sync as usize == ticking.network().syncs.len() - 1
}

/// How many processes are not in an initial location.
fn away(graph: &Graph, node: NodeId) -> usize {
    let (state, processes) = (graph.state(node), graph.subject.network().processes.iter());
    processes.filter(|it| !it.locations[state[it.slot as usize] as usize].initial).count()
}

fn is_home(graph: &Graph, node: NodeId) -> bool {
    away(graph, node) == 0
}

/// By node away from home, the first leg of a shortest way there among the arcs that are known.
fn homewards(graph: &Graph) -> Vec<Option<Leg>> {
    let (nodes, mut incoming) = (0..graph.len() as NodeId, vec![Vec::new(); graph.len()]);
    for source in nodes.clone().filter(|&it| !is_home(graph, it)) {
        for arc in graph.known_arcs(source).into_iter().flat_map(|arcs| arcs.iter()) {
            incoming[arc.target as usize].push(Leg { source, step: arc.step, target: arc.target });
        }
    }
    let mut homewards = vec![None; graph.len()];
    let mut waiting: VecDeque<_> = nodes.filter(|&it| is_home(graph, it)).collect();
    while let Some(node) = waiting.pop_front() {
        for &leg in &incoming[node as usize] {
            if homewards[leg.source as usize].is_none() {
                homewards[leg.source as usize] = Some(leg);
                waiting.push_back(leg.source);
            }
        }
    }
    homewards
}

/// Drops each path that is a prefix or a suffix of another, and puts the short ones first.
fn without_repeats(mut paths: Vec<Path>) -> Vec<Path> {
    for _ in 0..2 {
        paths.sort_unstable();
        paths.reverse();
        paths.dedup_by(|shorter, longer| longer.starts_with(shorter));
        paths.iter_mut().for_each(|path| path.reverse());
    }
    paths.retain(|path| !path.is_empty());
    paths.sort_by_cached_key(|path| (path.len(), path.clone()));
    paths
}
