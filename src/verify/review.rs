//! Whether the traces of an earlier pass are still evidence after the models have changed.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use tioco_engine::coverage::{Criterion, Goal};
use tioco_engine::semantics::Semantics;
use tioco_engine::{Pace, Player};
use tioco_formats::{read_trace, write_trace};
use tioco_model::{Direction, Network, Trace};
use tioco_run::{Finding, Judge, Lockstep, Recorder, Simulated, TestOptions};

use super::context::Context;

/// The most steps that look for values which the traces have not tried.
const REHEARSED_STEPS: u64 = 1000;
/// A slot with more values than this holds texts or tokens, which have no order.
const NUMBERS: u64 = 1 << 59;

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

/// The judge that has been through the traces, if they conform and span the values now in use.
pub fn review(traces: &str, context: &Context, steps: u64) -> Option<Judge> {
    let mut judge = context.judge().ok()?;
    let (mut judged, mut lost, mut episodes) = (0, 0, Vec::new());
    for text in traces.split("\n\n").filter(|text| !text.trim().is_empty()) {
        let network = judge.network();
        let mut trace =
            read_trace(text.as_bytes(), "", network, &mut network.literals.clone()).ok()?;
        let open_from = match judge.review(&trace) {
            Ok(()) => trace.records.len(),
            Err(finding) => {
                finding.violation().filter(|_| finding.ends_only_the_episode())?.tag as usize
            }
        };
        lost += trace.records.drain(open_from.min(trace.records.len())..).count();
        judged += trace.records.len();
        episodes.push(trace);
    }
    (judged > lost && !judge.estimate().is_approximate()).then_some(())?;

    let tried = input_ranges(judge.network(), &episodes);
    let in_use = input_ranges(judge.network(), &rehearsal(context, steps.min(REHEARSED_STEPS))?);
    let was_tried = |(slot, range): (_, &RangeInclusive<i64>)| {
        tried
            .get(slot)
            .is_some_and(|tried| tried.contains(range.start()) && tried.contains(range.end()))
    };
    in_use.iter().all(was_tried).then_some(judge)
}

/// The episodes of a test of the specification against itself.
fn rehearsal(context: &Context, steps: u64) -> Option<Vec<Trace>> {
    let mut judge = context.judge().ok()?;
    let semantics = Semantics::in_nanoseconds(judge.network().clone(), tioco::solver());
    let player = Simulated::new(Player::new(semantics, Pace::Random, 0).ok()?, judge.network());
    let mut link = Recorder::new(Box::new(Lockstep::new(player)));
    let options = TestOptions { steps: Some(steps), shrink_time: None, ..TestOptions::default() };
    let outcome = tioco_run::test(&mut judge, &mut link, &options, &mut |_| {}).ok()?;
    outcome.finding.is_none().then_some(link.episodes)
}

/// By input and slot, the least and the greatest number that was sent.
fn input_ranges(
    network: &Network,
    episodes: &[Trace],
) -> HashMap<(usize, usize), RangeInclusive<i64>> {
    let slots: Vec<_> = network.actions.iter().map(|action| action.slots()).collect();
    let mut ranges = HashMap::new();
    let messages =
        episodes.iter().flat_map(|episode| &episode.records).filter_map(|it| it.message());
    for input in messages.filter(|it| network.actions[it.action].direction == Direction::Input) {
        for (index, (&value, slot)) in input.values.iter().zip(&slots[input.action]).enumerate() {
            if slot.hi.abs_diff(slot.lo) < NUMBERS {
                let range = ranges.entry((input.action, index)).or_insert(value..=value);
                *range = value.min(*range.start())..=value.max(*range.end());
            }
        }
    }
    ranges
}
