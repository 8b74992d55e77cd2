//! Running the tests of a suite.
//!
//! A test only steers. `fail` comes from the [`Judge`] alone, which knows the whole specification
//! and nothing of the test, so no test can fail a program that conforms.

mod duel;
mod mutation;
mod pilot;
mod route;
mod saboteur;

use tioco_engine::Halt;
use tioco_generate::{Subject, Test};
use tioco_model::Verdict;

pub use self::mutation::{Fate, killing_suite, rehearse, score};
use self::pilot::Pilot;
use crate::episode::Episode;
use crate::replay::MAX_TRIES;
use crate::{Finding, Judge, Link, LinkError, Models, Outcome};

#[derive(Clone)]
pub struct Runner {
    subject: Subject,
    judge: Judge,
}

pub struct TestRun {
    /// Of the last attempt.
    pub outcome: Outcome,
    pub attempts: u32,
    /// For each of the test's goals, whether some attempt reached it.
    pub reached: Vec<bool>,
}

impl Models {
    /// What a suite for these models is generated from.
    pub fn subject(&self) -> Result<Subject, Halt> {
        let Self { specification, purpose, environment, solver, .. } = self.clone();
        Subject::new(specification, purpose, environment, solver)
    }
}

impl Runner {
    pub fn new(models: Models) -> Result<Self, Halt> {
        Ok(Self { judge: Judge::new(models.clone())?, subject: models.subject()? })
    }

    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    pub fn judge(&self) -> &Judge {
        &self.judge
    }

    pub fn judge_mut(&mut self) -> &mut Judge {
        &mut self.judge
    }

    /// Runs a test, and again up to `retries` times while it is inconclusive.
    pub fn run(
        &mut self,
        link: &mut dyn Link,
        test: &Test,
        retries: u32,
    ) -> Result<TestRun, LinkError> {
        let mut episode = Episode::new(link, &mut self.judge);
        let (mut reached, mut attempts) = (vec![false; test.goals.len()], 0);
        loop {
            episode.symbols = test.symbols.clone();
            let mut pilot = Pilot::new(&mut episode, &mut self.subject, test, attempts > 0);
            let ending = pilot.fly();
            // A run that may have failed vouches for no goal.
            let is_held_up = matches!(ending, Err(crate::episode::End::HeldUp(_)));
            for (reached, goal) in reached.iter_mut().zip(&test.goals) {
                *reached |= pilot.has_done(goal.steps) && !is_held_up;
            }
            let finding = match ending {
                Err(crate::episode::End::Link(error @ LinkError::Interrupted)) => {
                    return Err(error);
                }
                Err(end) => end.into_finding()?.or_else(|| pilot.unfinished()),
                Ok(()) => pilot.unfinished(),
            };
            attempts += 1;
            let outcome = episode.outcome(finding);
            let is_settled = match &outcome.finding {
                Some(Finding::ModelError(_)) => true,
                None => test.goals.iter().zip(&reached).all(|(goal, &done)| done || goal.optional),
                Some(_) => outcome.verdict() == Verdict::Fail,
            };
            if is_settled || attempts > retries.max(if is_held_up { MAX_TRIES as u32 } else { 0 }) {
                return Ok(TestRun { outcome, attempts, reached });
            }
        }
    }
}
