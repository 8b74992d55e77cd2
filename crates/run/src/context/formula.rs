//! Evaluating a formula on a program. A branch starts with a reset and a replay.

use tioco_coopn::net::Answer;
use tioco_coopn::{Head, Term};

use super::{End, Examiner, Finding, Outcome, Partner};
use crate::LinkError;

impl Examiner {
    /// The test passes if the program gives the formula the truth that the model does. Another truth
    /// by answers that are all allowed is inconclusive, and tried again up to `retries` times.
    /// Also gives the number of attempts.
    pub fn run(
        &mut self,
        program: &mut dyn Partner,
        formula: &Term,
        holds: bool,
        retries: u32,
    ) -> Result<(Outcome, u32), LinkError> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            let ending = self.attempt(program, formula, holds);
            let outcome = self.conclude(ending)?;
            if attempts > retries || !matches!(outcome.finding, Some(Finding::Open(_))) {
                return Ok((outcome, attempts));
            }
        }
    }

    fn attempt(
        &mut self,
        program: &mut dyn Partner,
        formula: &Term,
        holds: bool,
    ) -> Result<(), End> {
        self.restart(program)?;
        let truth = self.evaluate(program, formula, &mut Vec::new())?;
        self.finish(program)?;
        if truth == holds {
            return Ok(());
        }
        Err(open("the program gave answers that are allowed, but not those that the test is about"))
    }

    fn evaluate(
        &mut self,
        program: &mut dyn Partner,
        mut formula: &Term,
        history: &mut Vec<(Term, Answer)>,
    ) -> Result<bool, End> {
        while let (Some(Head::Then), [event, rest]) = (formula.head(), formula.arguments()) {
            let [stimulus, expected, ..] = event.arguments() else { unreachable!("an event") };
            let answer = self.ask(program, stimulus)?;
            if answer.as_ref().map(|seen| self.tracker.net.admits(expected, seen)).transpose()?
                != Some(true)
            {
                return Ok(false);
            }
            history.push((stimulus.clone(), answer));
            formula = rest;
        }
        match formula.arguments() {
            [inner] => Ok(!self.evaluate(program, inner, history)?),
            [left, right] => {
                // The right side is run even after a false left one, which may show a fault.
                let first = self.evaluate(program, left, &mut history.clone())?;
                self.finish(program)?;
                self.restart(program)?;
                for (stimulus, answer) in &*history {
                    if self.ask(program, stimulus)? != *answer {
                        return Err(open(
                            "the replay before a branch got other answers than the first run",
                        ));
                    }
                }
                Ok(self.evaluate(program, right, history)? && first)
            }
            _ => Ok(true),
        }
    }
}

fn open(reason: &str) -> End {
    End::Found(Finding::Open(reason.into()))
}
