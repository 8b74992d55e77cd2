//! Whether the traces of an earlier pass are still evidence after the models have changed.

use tioco_engine::coverage::{Criterion, Goal};
use tioco_formats::{read_trace, write_trace};
use tioco_run::{Finding, Judge, Recorder};

/// The episodes of a test that passed, each after a blank line.
pub fn traces(recorder: &Recorder, judge: &mut Judge) -> String {
    let mut text = Vec::new();
    for episode in &recorder.episodes {
        // On the wall clock, one may have failed only because the host stalled.
        let is_exact = episode.timing.tolerance.is_exact();
        if is_exact || !judge.review(episode).as_ref().is_err_and(Finding::is_failure) {
            text.push(b'\n');
            write_trace(&mut text, judge.network(), &recorder.symbols, episode, None)
                .expect("writing to memory does not fail");
        }
    }
    String::from_utf8_lossy(&text).into_owned()
}

/// How many edges are covered, and the others by names that survive edits elsewhere in their file.
pub fn edges(judge: &Judge) -> (usize, Vec<String>) {
    let name = |goal: &Goal| {
        let process = &judge.network().processes[goal.process as usize];
        let words: Vec<_> = goal.span.text().split_whitespace().collect();
        let state = &process.locations[goal.location as usize].name;
        format!("{}.{state}: {}", process.name, words.join(" "))
    };
    let goals = judge.estimate().coverage().goals(Criterion::Edges);
    let (covered, missing): (Vec<_>, Vec<_>) = goals.partition(|goal| goal.covered);
    (covered.len(), missing.into_iter().map(name).collect())
}

/// The judge after it has been through the traces, if they conform.
pub fn review(traces: &str, mut judge: Judge) -> Option<Judge> {
    let (mut judged, mut lost) = (0, 0);
    for text in traces.split("\n\n").filter(|text| !text.trim().is_empty()) {
        let network = judge.network();
        let trace = read_trace(text.as_bytes(), "", network, &mut network.literals.clone()).ok()?;
        let count = trace.records.len();
        let open_from = match judge.review(&trace) {
            Ok(()) => count,
            Err(finding) => count
                .min(finding.violation().filter(|_| finding.ends_only_the_episode())?.tag as usize),
        };
        (judged, lost) = (judged + open_from, lost + count - open_from);
    }
    (judged > lost && !judge.estimate().is_approximate()).then_some(judge)
}
