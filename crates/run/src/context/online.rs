//! Random walks through a context, and shrinking and replaying one that fails.

use std::time::{Duration, Instant};

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tioco_coopn::{Rng, Term};

use super::{End, Examiner, Finding, Outcome, Partner};
use crate::LinkError;

/// The most steps between two resets.
const LONGEST_EPISODE: u64 = 120;

#[derive(Clone, Copy, Debug)]
pub struct Walks {
    pub seed: u64,
    pub steps: u64,
    pub duration: Option<Duration>,
    /// The most calls in one stimulus.
    pub simultaneous: usize,
    pub shrink_time: Option<Duration>,
}

impl Examiner {
    pub fn test(&mut self, program: &mut dyn Partner, walks: &Walks) -> Result<Outcome, LinkError> {
        let ending = self.walk(program, walks);
        let mut outcome = self.conclude_run(ending)?;
        if let (Some(time), Some(Finding::Violation(_))) = (walks.shrink_time, &outcome.finding) {
            self.shrink(program, &mut outcome, time);
        }
        Ok(outcome)
    }

    /// Sends these stimuli, whatever the program answers.
    pub fn replay(
        &mut self,
        program: &mut dyn Partner,
        stimuli: &[Term],
    ) -> Result<Outcome, LinkError> {
        let ending = self.repeat(program, stimuli);
        self.conclude_run(ending)
    }

    fn repeat(&mut self, program: &mut dyn Partner, stimuli: &[Term]) -> Result<(), End> {
        self.restart(program)?;
        stimuli.iter().try_for_each(|own| self.ask(program, own).map(drop))?;
        self.finish(program)
    }

    fn conclude_run(&mut self, ending: Result<(), End>) -> Result<Outcome, LinkError> {
        let ending = match ending {
            Err(End::Link(error @ LinkError::Interrupted)) => {
                Err(End::Found(Finding::Open(error.to_string())))
            }
            Ok(()) if self.steps == 0 => {
                Err(End::Found(Finding::Open("the run exercised nothing".into())))
            }
            other => other,
        };
        self.conclude(ending)
    }

    fn walk(&mut self, program: &mut dyn Partner, walks: &Walks) -> Result<(), End> {
        let (mut rng, began, mut left) = (Rng::seed_from_u64(walks.seed), Instant::now(), 0);
        while self.steps < walks.steps && walks.duration.is_none_or(|most| began.elapsed() < most) {
            if left == 0 {
                self.finish(program)?;
                self.restart(program)?;
                left = rng.random_range(1..=LONGEST_EPISODE);
            }
            let tracker = &mut self.tracker;
            let state = tracker.states().choose(&mut rng).expect("some state is possible").clone();
            let Some(stimulus) =
                tracker.net.suggest(&state, walks.simultaneous, &tracker.fired, &mut rng)?
            else {
                break;
            };
            self.ask(program, &stimulus)?;
            left -= 1;
        }
        self.finish(program)
    }

    /// Leaves out ever shorter stretches of the stimuli, as long as the run still fails.
    fn shrink(&mut self, program: &mut dyn Partner, outcome: &mut Outcome, time: Duration) {
        let (began, mut length) = (Instant::now(), outcome.trace.len().div_ceil(2));
        while length > 0 {
            let (mut at, before) = (0, outcome.trace.len());
            while at + length < outcome.trace.len() && began.elapsed() < time {
                let kept = outcome.trace[..at].iter().chain(&outcome.trace[at + length..]);
                let stimuli: Vec<Term> = kept.map(|own| own.stimulus.clone()).collect();
                let ending = self.repeat(program, &stimuli);
                match self.conclude(ending) {
                    Ok(Outcome { finding: found @ Some(Finding::Violation(_)), trace, .. }) => {
                        (outcome.finding, outcome.trace) = (found, trace)
                    }
                    Ok(_) => at += if length > 3 { length } else { 1 },
                    Err(_) => return,
                }
            }
            if outcome.trace.len() == before {
                length = if length > 4 { length / 2 } else { length - 1 };
            }
        }
    }
}
