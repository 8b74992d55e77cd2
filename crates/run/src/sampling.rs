//! Runs of a model that is played in virtual time: conformance where no exact method applies, and
//! a measure of what a test will cost.

use std::cell::Cell;

use tioco_engine::semantics::Semantics;
use tioco_engine::{Halt, Pace, Player};
use tioco_model::{Message, Nanos, Network, Symbols};

use crate::{
    Answer, Finding, Judge, LinkError, Lockstep, Outcome, Progress, Simulated, TestOptions,
    VirtualProgram,
};

const REHEARSED_STEPS: u64 = 60;
/// The length of one run.
pub const SAMPLED_STEPS: u64 = 200;

pub enum Sampled {
    /// A run failed, or could not go on.
    Stopped(Box<Outcome>),
    /// This many runs were judged, and none failed.
    Clean { runs: u64 },
}

/// With 95% confidence, the chance that one more run fails is below this.
pub fn failure_bound(clean_runs: u64) -> f64 {
    1.0 - 0.05f64.powf(1.0 / clean_runs as f64)
}

/// Plays `implementation` against a fresh copy of `judge` for each run, so that runs are
/// independent. Before each wait, `goes_on` gets the number of runs done and the work so far, in
/// steps of the two models. A run that it stops does not count.
pub fn sample(
    judge: &Judge,
    implementation: Network,
    seeds: impl Iterator<Item = u64>,
    goes_on: &mut dyn FnMut(u64, u64) -> bool,
) -> Result<Sampled, Halt> {
    let solver = judge.estimate().semantics().solver().clone();
    let (semantics, mut runs, mut work) = (Semantics::in_nanoseconds(implementation, solver), 0, 0);
    for seed in seeds {
        let pace = [Pace::Random, Pace::Earliest, Pace::Random, Pace::Latest][seed as usize % 4];
        let program = Simulated::new(Player::new(semantics.clone(), pace, seed)?, judge.network());
        let (judged, mut spent, mut is_stopped) = (Cell::new(0), work, false);
        let goes_on = |played| {
            spent = work + played + judged.get();
            is_stopped |= !goes_on(runs, spent);
            !is_stopped
        };
        let mut note = |progress: Progress| {
            if let Progress::Testing { coverage, .. } = progress {
                judged.set(coverage.steps());
            }
        };
        let options = TestOptions { seed, steps: Some(SAMPLED_STEPS), ..TestOptions::default() };
        let outcome = crate::test(
            &mut judge.clone(),
            &mut Lockstep::new(Metered { program, goes_on }),
            &options,
            &mut note,
        );
        if is_stopped
            && !outcome.as_ref().is_ok_and(|it| it.finding.iter().any(Finding::is_failure))
        {
            break;
        }
        let outcome = outcome.map_err(|error| Halt::limit(error.to_string()))?;
        work = spent;
        match &outcome.finding {
            None => runs += 1,
            // It exercised nothing, and so counts for nothing.
            Some(Finding::Open(_)) if outcome.is_complete => {}
            Some(_) => return Ok(Sampled::Stopped(Box::new(outcome))),
        }
    }
    Ok(Sampled::Clean { runs })
}

/// Whether a short test of the specification against itself gets by with this many states of the
/// environment at a time.
pub fn follows_environment_within(judge: &Judge, max_states: usize) -> bool {
    let mut judge = judge.clone();
    judge.environment.iter_mut().for_each(|own| own.estimate.limit_states(max_states));
    let Ok(player) = Player::new(judge.estimate().semantics().clone(), Pace::Random, 0) else {
        return false;
    };
    let mut link = Lockstep::new(Simulated::new(player, judge.network()));
    let options =
        TestOptions { steps: Some(REHEARSED_STEPS), shrink_time: None, ..TestOptions::default() };
    crate::test(&mut judge, &mut link, &options, &mut |_| {})
        .is_ok_and(|it| it.is_complete || !matches!(it.finding, Some(Finding::Open(_))))
}

/// A played model that asks before each wait whether to go on, with the steps that it has taken.
struct Metered<F> {
    program: Simulated,
    goes_on: F,
}

impl<F: FnMut(u64) -> bool> VirtualProgram for Metered<F> {
    fn reset(&mut self) -> Result<(), LinkError> {
        self.program.reset()
    }

    fn input(&mut self, input: &Message, symbols: &Symbols) -> Result<(), LinkError> {
        self.program.input(input, symbols)
    }

    fn wait(&mut self, at_most: Nanos, symbols: &mut Symbols) -> Result<Answer, LinkError> {
        if !(self.goes_on)(self.program.player().steps()) {
            return Err(LinkError::Limit("sampling was stopped".into()));
        }
        self.program.wait(at_most, symbols)
    }
}
