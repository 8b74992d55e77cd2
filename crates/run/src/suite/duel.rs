//! Looking for a mutant's fault by walking through the mutant itself.
//!
//! A tester aims at the bounds of the specification. These walks choose the inputs too, and keep to
//! the ends of the mutant's own windows, which is where a changed value shows.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tioco_engine::semantics::{Semantics, Window};
use tioco_engine::{Rng, Walk};
use tioco_model::{Message, Observed, Record, Timing};

use crate::Judge;

/// A walk this short needs no shrinking.
const LENGTH: u64 = 12;

/// Traces of the mutant that fail at their last record, from walks of this many steps in all.
pub(super) fn failing_traces(
    mutant: &Semantics,
    mut judge: Judge,
    steps: u64,
) -> impl Iterator<Item = Vec<Record>> + use<> {
    let (mut walk, mut rng) = (Walk::new(mutant.clone(), 0).ok(), Rng::seed_from_u64(0));
    (0..steps / LENGTH).filter_map(move |_| {
        let walk = walk.as_mut()?;
        while walk.undo() {}
        judge.restart(Timing::default());
        wander(walk, &mut judge, &mut rng)
    })
}

fn wander(walk: &mut Walk, judge: &mut Judge, rng: &mut Rng) -> Option<Vec<Record>> {
    let mut records = Vec::new();
    for tag in 0..LENGTH {
        let (step, window) = walk.options(None).ok()?.choose(rng)?.clone();
        let delay = window.last().filter(|_| rng.random_ratio(1, 3)).unwrap_or(window.first());
        walk.take(&(step.clone(), Window::between(delay, delay))).ok()?;
        let semantics = walk.semantics();
        let action = semantics.action_of(step.sync);
        let Some(action) = action.filter(|&own| semantics.network().actions[own].is_visible())
        else {
            continue;
        };
        let message = Message { action, values: step.values };
        records.push(Record::at(walk.here().time, Observed::Message(message)));
        if let Err(finding) = judge.observe(records.last()?, tag) {
            return finding.is_failure().then_some(records);
        }
    }
    None
}
