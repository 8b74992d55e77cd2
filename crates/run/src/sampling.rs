//! Conformance between models by sampled runs, where no exact method applies.

use tioco_engine::Halt;
use tioco_engine::semantics::Semantics;
use tioco_engine::{Pace, Player};
use tioco_model::Network;

use crate::{Finding, Judge, LinkError, Lockstep, Outcome, Simulated, TestOptions};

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
/// independent. `goes_on` is asked before each, with the number done.
pub fn sample(
    judge: &Judge,
    implementation: Network,
    seeds: impl Iterator<Item = u64>,
    goes_on: &mut dyn FnMut(u64) -> bool,
) -> Result<Sampled, Halt> {
    let solver = judge.estimate().semantics().solver().clone();
    let (semantics, mut runs) = (Semantics::in_nanoseconds(implementation, solver), 0);
    for seed in seeds {
        if !goes_on(runs) {
            break;
        }
        let pace = [Pace::Random, Pace::Earliest, Pace::Random, Pace::Latest][seed as usize % 4];
        let player = Player::new(semantics.clone(), pace, seed)?;
        let mut link = Lockstep::new(Simulated::new(player, judge.network()));
        let options = TestOptions { seed, steps: Some(SAMPLED_STEPS), ..TestOptions::default() };
        let outcome = crate::test(&mut judge.clone(), &mut link, &options, &mut |_| {})
            .map_err(|error: LinkError| Halt::limit(error.to_string()))?;
        match &outcome.finding {
            None => runs += 1,
            // It exercised nothing, and so counts for nothing.
            Some(Finding::Open(_)) if outcome.is_complete => {}
            Some(_) => return Ok(Sampled::Stopped(Box::new(outcome))),
        }
    }
    Ok(Sampled::Clean { runs })
}
