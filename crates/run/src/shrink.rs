//! Reducing a failure: fewer inputs, simpler values, rounder delays.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use tioco_engine::estimate::Offence;
use tioco_model::{Nanos, Observed};

use crate::episode::{End, Episode};
use crate::online::{Progress, World};
use crate::replay::perform_undisturbed;
use crate::script::{Cue, Script};
use crate::{Finding, Outcome, Shrinking};

const RERUNS: usize = 5;
const ROUNDS: usize = 4;

/// What the inputs after a dropped one still wait for.
#[derive(Clone, Copy, PartialEq)]
enum Keep {
    Nothing,
    Time,
    Outputs,
}

struct Shrinker<'a, 'b> {
    episode: &'a mut Episode<'b>,
    world: World,
    best: Outcome,
    script: Script,
    trials: usize,
    deadline: Instant,
    /// The link has broken down, or the user has interrupted.
    is_over: bool,
    progress: &'a mut dyn FnMut(Progress),
}

/// Every trial is a real run, judged like any other, so whatever comes out is a true failure.
pub(crate) fn shrink(
    episode: &mut Episode,
    failure: Outcome,
    time: Duration,
    progress: &mut dyn FnMut(Progress),
) -> Outcome {
    let (tally, coverage) = (failure.tally, failure.coverage.clone());
    let script = Script::of(&failure.trace, episode.judge);
    let inputs_before = script.cues.len();
    let world = World::new(episode.judge);
    let deadline = Instant::now() + time * 3 / 4;
    let mut shrinker = Shrinker {
        episode,
        world,
        best: failure,
        script,
        trials: 0,
        deadline,
        is_over: false,
        progress,
    };
    // On the wall clock there is time for few trials, so the likeliest come first.
    if !shrinker.episode.link.is_virtual() {
        shrinker.drop_members();
        shrinker.drop_laps();
    }
    for _ in 0..ROUNDS {
        let before = shrinker.script.clone();
        shrinker.drop_inputs();
        shrinker.simplify_values();
        shrinker.round_delays();
        let choices = |script: &Script| {
            script.cues.iter().map(|cue| (cue.delay, cue.input.clone())).collect::<Vec<_>>()
        };
        if choices(&before) == choices(&shrinker.script) {
            break;
        }
    }
    let (trials, cut_short) = (shrinker.trials, shrinker.is_spent());

    shrinker.deadline = Instant::now() + time / 4;
    let (mut reruns, mut reproduced) = (0, 0);
    while reruns < RERUNS && !shrinker.is_over && (reruns == 0 || !shrinker.is_spent()) {
        let failed = shrinker.run(&shrinker.script.clone()).is_some();
        reruns += usize::from(!shrinker.is_over);
        reproduced += usize::from(failed);
    }
    let shrinking = Shrinking {
        inputs_before,
        inputs_after: shrinker.script.cues.len(),
        trials,
        cut_short,
        reproduced,
        reruns,
    };
    Outcome { tally, coverage, shrinking: Some(shrinking), ..shrinker.best }
}

impl Shrinker<'_, '_> {
    fn is_spent(&self) -> bool {
        self.is_over || Instant::now() >= self.deadline
    }

    /// Gives the outcome if the script fails. A crash does not take the place of a wrong answer,
    /// since it may have nothing to do with it.
    fn run(&mut self, script: &Script) -> Option<Outcome> {
        let takes_any = self.best.finding.as_ref().is_some_and(is_misbehaviour);
        match perform_undisturbed(self.episode, &mut self.world, script) {
            Err(End::Found(finding))
                if finding.is_failure() && (takes_any || !is_misbehaviour(&finding)) =>
            {
                return Some(self.episode.outcome(Some(finding)));
            }
            Err(End::Link(_)) => self.is_over = true,
            _ => {}
        }
        None
    }

    /// Tries the script with a change, and keeps the run if it fails with at most `inputs` inputs.
    fn attempt(&mut self, inputs: usize, change: impl FnOnce(&mut Script)) -> bool {
        if self.is_spent() {
            return false;
        }
        let mut script = self.script.clone();
        change(&mut script);
        self.trials += 1;
        (self.progress)(Progress::Shrinking {
            trials: self.trials,
            inputs: self.script.cues.len(),
        });
        let Some(outcome) = self.run(&script) else { return false };
        let script = Script::of(&outcome.trace, self.episode.judge);
        let is_simpler = script.cues.len() <= inputs;
        if is_simpler {
            (self.script, self.best) = (script, outcome);
        }
        is_simpler
    }

    /// Drops all the inputs with one index, as those of one client are. The client that is owed an
    /// output, or else the last to act, likely matters: a trial without it would only wait.
    fn drop_members(&mut self) {
        let actions = &self.episode.judge.network().actions;
        let index_of: Vec<_> =
            actions.iter().map(|own| own.name.split_once('[').map(|it| it.1.to_string())).collect();
        let used = self.script.cues.iter().filter_map(|cue| index_of[cue.input.action].as_ref());
        let violation = self.best.finding.as_ref().and_then(Finding::violation);
        let owed = violation.and_then(|own| own.expected.iter().min_by_key(|it| it.window.closes));
        let last = owed.and_then(|own| index_of[own.action].as_ref()).or(used.clone().next_back());
        let others: BTreeSet<_> = used.filter(|&index| Some(index) != last).collect();
        for index in others.into_iter().chain(last) {
            let stays = |cue: &&Cue| index_of[cue.input.action].as_ref() != Some(index);
            let left: Vec<_> = self.script.cues.iter().filter(stays).cloned().collect();
            let has_members = left.iter().any(|cue| index_of[cue.input.action].is_some());
            if has_members && left.len() < self.script.cues.len() {
                self.attempt(left.len(), |script| script.cues = left);
            }
        }
    }

    /// Skips from the first use of each action to its last, where the state is often the same.
    fn drop_laps(&mut self) {
        let mut first = 0;
        while let Some(action) = self.script.cues.get(first).map(|cue| cue.input.action) {
            let is_same = |cue: &Cue| cue.input.action == action;
            let last = self.script.cues.iter().rposition(is_same).unwrap_or(first);
            if last > first && !self.script.cues[..first].iter().any(is_same) {
                self.attempt_without(first..last, Keep::Nothing);
            }
            first += 1;
        }
    }

    fn drop_inputs(&mut self) {
        // Most faults need only the last few inputs, and short runs are cheap.
        let mut kept = 0;
        while kept < self.script.cues.len() / 2 {
            let dropped = self.script.cues.len() - kept;
            if self.attempt_without(0..dropped, Keep::Nothing) {
                break;
            }
            kept = (kept + 1).max(kept * 3 / 2);
        }
        let mut size = self.script.cues.len() / 2;
        while size > 3 {
            let mut start = 0;
            while start + size <= self.script.cues.len() && !self.is_spent() {
                start +=
                    if self.attempt_without(start..start + size, Keep::Nothing) { 0 } else { size };
            }
            size /= 2;
        }
        // A round trip through the model takes a few inputs, which can only go together.
        for size in [3, 2, 1] {
            let mut start = 0;
            while start + size <= self.script.cues.len() && !self.is_spent() {
                let range = start..start + size;
                let is_gone = [Keep::Nothing, Keep::Time, Keep::Outputs]
                    .into_iter()
                    .any(|keep| self.attempt_without(range.clone(), keep));
                start += usize::from(!is_gone);
            }
        }
    }

    fn attempt_without(&mut self, range: std::ops::Range<usize>, keep: Keep) -> bool {
        let cues = &self.script.cues[range.clone()];
        let replies: Vec<_> = cues.iter().flat_map(|cue| cue.replies.clone()).collect();
        let delays = cues.iter().map(|cue| cue.delay).chain(replies.iter().map(|own| own.delay));
        let taken: Nanos = delays.sum();
        if keep == Keep::Time && taken == 0 || keep == Keep::Outputs && replies.is_empty() {
            return false;
        }
        self.attempt(self.script.cues.len() - 1, |script| {
            script.cues.drain(range.clone());
            let (earlier, later) = script.cues.split_at_mut(range.start);
            match (keep, later.first_mut()) {
                (Keep::Nothing, _) => {}
                (Keep::Time, Some(next)) => {
                    (next.delay, next.landmark) = (next.delay + taken, None)
                }
                (Keep::Time, None) => script.tail += taken,
                (Keep::Outputs, _) => {
                    earlier
                        .last_mut()
                        .map_or(&mut script.opening, |cue| &mut cue.replies)
                        .extend(replies);
                }
            }
        })
    }

    fn simplify_values(&mut self) {
        let mut index = 0;
        while let Some(cue) = self.script.cues.get(index) {
            let slots = self.episode.judge.network().actions[cue.input.action].slots();
            let action = cue.input.action;
            for (at, slot) in slots.iter().enumerate().filter(|(_, slot)| slot.symbol.is_none()) {
                let value = |script: &Script| {
                    script
                        .cues
                        .get(index)
                        .filter(|cue| cue.input.action == action)
                        .map(|cue| cue.input.values[at])
                };
                let Some(mut failing) = value(&self.script) else { break };
                let simplest = 0.clamp(slot.lo, slot.hi);
                let try_value = |this: &mut Self, wanted: i64| {
                    let is_there = value(&this.script).is_some();
                    is_there
                        && this.attempt_value(index, at, wanted)
                        && value(&this.script) == Some(wanted)
                };
                if failing == simplest || try_value(self, simplest) {
                    continue;
                }
                // If its neighbour passes, it is a boundary, and bisecting would only confirm that.
                let neighbour = failing - (failing - simplest).signum();
                if neighbour == simplest || !try_value(self, neighbour) {
                    continue;
                }
                failing = neighbour;
                let mut passing = simplest;
                while failing.abs_diff(passing) > 1 && !self.is_spent() {
                    let middle = passing.midpoint(failing);
                    *(if try_value(self, middle) { &mut failing } else { &mut passing }) = middle;
                }
            }
            index += 1;
        }
    }

    fn attempt_value(&mut self, index: usize, slot: usize, value: i64) -> bool {
        let mut input = self.script.cues[index].input.clone();
        input.values[slot] = value;
        self.world.semantics.is_well_formed(&input)
            && self.attempt(self.script.cues.len(), |script| {
                (script.cues[index].input, script.cues[index].edge) = (input, None);
            })
    }

    fn round_delays(&mut self) {
        let mut index = 0;
        while let Some(delay) = self.script.cues.get(index).map(|cue| cue.delay) {
            let _ = rounder(delay).into_iter().any(|rounded| {
                self.attempt(self.script.cues.len(), |script| {
                    (script.cues[index].delay, script.cues[index].landmark) = (rounded, None)
                })
            });
            index += 1;
        }
    }
}

fn is_misbehaviour(finding: &Finding) -> bool {
    let offence = finding.violation().map(|violation| &violation.offence);
    matches!(offence, Some(Offence::Unexpected { record, .. })
        if matches!(record.observed, Observed::Misbehaviour(_)))
}

/// Delays near `delay` with fewer significant digits, the simplest first.
fn rounder(delay: Nanos) -> Vec<Nanos> {
    let Some(magnitude) = delay.checked_ilog10() else { return Vec::new() };
    let units = (magnitude.saturating_sub(3)..=magnitude).rev().map(|digits| 10i64.pow(digits));
    let units = units.take_while(|unit| delay % unit != 0);
    let mut candidates = vec![0];
    for candidate in units.flat_map(|unit| [delay / unit * unit, delay / unit * unit + unit]) {
        if !candidates.contains(&candidate) {
            candidates.push(candidate);
        }
    }
    candidates
}

#[cfg(test)]
mod tests {
    use super::rounder;

    #[test]
    fn delays_are_rounded_both_ways() {
        assert!(rounder(0).is_empty());
        assert_eq!(rounder(300), [0]);
        assert_eq!(rounder(1250), [0, 1000, 2000, 1200, 1300]);
    }
}
