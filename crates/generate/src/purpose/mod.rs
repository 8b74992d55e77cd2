//! One test for each path to a purpose's `accept` (Andrade and Machado, "Generating test cases for
//! real-time systems based on symbolic models", 2013).

mod in_order;
mod paths;
mod shortcuts;
mod survey;

pub use in_order::in_order;
use tioco_engine::Halt;
use tioco_engine::semantics::{Step, Unsolved};
use tioco_model::Location;

use self::paths::Paths;
use self::shortcuts::Shortcuts;
use self::survey::{Survey, purpose_location};
use crate::graph::{Graph, NodeId};
use crate::{Limits, Subject, TestLine, parallel};

/// How many paths share their work. It does not depend on the threads, so nor do the tests.
const CHUNK: usize = 4096;
/// One thread lists and writes, and cannot keep more than these busy.
const MAX_THREADS: usize = 8;
/// How many paths in a row may turn out to have no run.
const MAX_MISSES: usize = 2048;
/// How far the loop bound is raised while no path within it has a run.
const MORE_LOOPS: u32 = 3;

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub tests: usize,
    /// The loop bound, which is raised if there is no test within it.
    pub loops: u32,
    /// Why there may be more tests within the bound.
    pub incomplete: Option<String>,
    /// An error of the model that the tests keep clear of.
    pub avoided: Option<Halt>,
    /// Present if there is no test.
    pub impasse: Option<Impasse>,
}

/// How far the search got.
#[derive(Clone, Debug)]
pub struct Impasse {
    /// No run reaches the purpose, with any number of loops.
    pub is_proved: bool,
    /// The state of the purpose that was reached last, and a shortest way there.
    pub location: Location,
    pub way: Vec<Step>,
}

/// Gives each test's line to `emit`, shortest first, until that returns false. A path is at the
/// same locations at most `loops` more times after the first. `subject` has a purpose.
pub fn generate(
    subject: &Subject,
    loops: u32,
    limits: Limits,
    emit: &mut dyn FnMut(&str) -> bool,
) -> Result<Summary, Halt> {
    let mut graph = Graph::new(subject)?;
    let survey = Survey::new(&mut graph, loops, limits.effort);
    let first = loops.max(survey.loops_needed.unwrap_or(0));
    let mut summary = Summary { avoided: graph.doubts.error.clone(), ..Summary::default() };
    let mut is_exhaustive = true;
    for loops in first..=first.saturating_add(MORE_LOOPS) {
        let mut paths = Paths::new(&graph, &survey, loops);
        (summary.loops, summary.incomplete) = (loops, None);
        write_tests(&graph, &mut paths, limits, &mut summary, emit);
        is_exhaustive = !paths.is_bounded && !survey.is_bounded;
        if summary.tests > 0 || is_exhaustive || summary.incomplete.is_some() && paths.has_given_up
        {
            break;
        }
    }
    let undecided = graph.doubts.undecided.as_ref().map(Halt::to_string);
    let tired = survey.is_cut_short.then(|| "the search reached its limit of effort".to_string());
    summary.incomplete = summary.incomplete.or(undecided).or(tired);
    if summary.tests == 0 {
        let is_proved = is_exhaustive && summary.incomplete.is_none();
        summary.impasse = Some(impasse(&graph, &survey, is_proved));
    }
    Ok(summary)
}

fn write_tests(
    graph: &Graph,
    paths: &mut Paths,
    limits: Limits,
    summary: &mut Summary,
    emit: &mut dyn FnMut(&str) -> bool,
) {
    let mut workers = vec![graph.subject.clone(); limits.threads.min(MAX_THREADS)];
    let purpose = graph.subject.network().processes.iter().find(|process| process.observer);
    let goal = purpose.map(|purpose| purpose.name.clone()).unwrap_or_default();
    let (mut misses, mut undecided) = (0, 0);
    let (steps, size) = (graph.all_steps(), CHUNK.min(limits.max_tests.saturating_add(1)));
    while misses < MAX_MISSES {
        let chunks = (limits.max_tests - summary.tests) / size + 1;
        let chunk =
            || Some(paths.by_ref().take(size).collect::<Vec<_>>()).filter(|it| !it.is_empty());
        let batch: Vec<_> = std::iter::from_fn(chunk).take(chunks.min(workers.len())).collect();
        let lines = parallel::map(&mut workers, &batch, |subject, chunk| {
            let mut shortcuts = Shortcuts::new(subject, steps, &goal);
            chunk.iter().map(|path| shortcuts.line(path)).collect::<Vec<_>>()
        });
        for line in lines.into_iter().flatten() {
            match line {
                _ if misses == MAX_MISSES => break,
                Ok(_) if summary.tests == limits.max_tests => {
                    summary.incomplete = Some("there are more than the limit on tests".into());
                    return;
                }
                Ok(line) => {
                    (summary.tests, misses) = (summary.tests + 1, 0);
                    if !emit(&TestLine::numbered(summary.tests, &line)) {
                        return;
                    }
                }
                Err(unsolved) => {
                    misses += 1;
                    undecided += usize::from(unsolved == Unsolved::Unknown);
                }
            }
        }
        if batch.last().is_none_or(|chunk| chunk.len() < size) || paths.has_given_up {
            break;
        }
    }
    paths.has_given_up |= misses >= MAX_MISSES;
    if paths.has_given_up {
        summary.incomplete = Some("the search for further paths was given up".into());
    } else if undecided > 0 {
        summary.incomplete = Some(format!("no safe run was found for {undecided} of the paths"));
    }
}

fn impasse(graph: &Graph, survey: &Survey, is_proved: bool) -> Impasse {
    let mut firsts: Vec<(&str, NodeId)> = Vec::new();
    for node in 0..graph.len() as NodeId {
        let location = purpose_location(graph, node);
        if location.labels.is_empty() && firsts.iter().all(|first| first.0 != location.name) {
            firsts.push((&location.name, node));
        }
    }
    let node = firsts.last().map_or(0, |first| first.1);
    let mut way = graph.steps(survey.back_from(node).map(|(_, step)| step));
    way.reverse();
    Impasse { is_proved, location: purpose_location(graph, node).clone(), way }
}
