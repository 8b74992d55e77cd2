//! Criteria that chance seldom meets: after the online test, a generated test goes for each goal.

use std::collections::BTreeSet;

use tioco_generate::Limits;
use tioco_generate::cover::{self, Criterion, Status};

use crate::episode::End;
use crate::suite::Runner;
use crate::{Finding, Judge, Link, LinkError, Models, Outcome};

const RETRIES: u32 = 2;

/// Gives `passed`, the outcome of a test that `judge` has judged, with these tests added to it.
pub fn cover_after(
    passed: Outcome,
    (models, judge): (Models, &mut Judge),
    link: &mut dyn Link,
    criterion: Criterion,
) -> Result<Outcome, LinkError> {
    let mut runner = match Runner::new(models) {
        Ok(runner) => runner,
        Err(halt) => return Ok(Outcome { finding: Some(halt.into()), ..passed }),
    };
    // The same judge goes on, so that coverage adds up.
    std::mem::swap(runner.judge_mut(), judge);
    let mut outcome = passed;
    let ending = run_tests(&mut runner, link, criterion, &mut outcome);
    std::mem::swap(runner.judge_mut(), judge);
    outcome.finding = ending.map_or_else(End::into_finding, |()| Ok(None))?;
    Ok(outcome)
}

fn run_tests(
    runner: &mut Runner,
    link: &mut dyn Link,
    criterion: Criterion,
    outcome: &mut Outcome,
) -> Result<(), End> {
    let cover = cover::generate(runner.subject(), criterion, Limits::default())?;
    let mut reached = BTreeSet::new();
    for test in &cover.tests {
        let run = runner.run(link, test, RETRIES)?;
        let goals = test.goals.iter().zip(&run.reached).filter(|(_, is_reached)| **is_reached);
        reached.extend(goals.map(|(reach, _)| &reach.goal));
        outcome.tally += run.outcome.tally;
        outcome.coverage.clone_from(&run.outcome.coverage);
        if let Some(finding) = run.outcome.finding.clone()
            && (finding.is_failure() || matches!(finding, Finding::ModelError(_)))
        {
            *outcome = Outcome { tally: outcome.tally, ..run.outcome };
            return Err(finding.into());
        }
    }
    let goals = cover.goals.iter().filter(|(_, status)| *status != Status::Unreachable);
    let goals: Vec<_> = goals.map(|(goal, _)| &goal.name).collect();
    let open: Vec<_> = goals.iter().filter(|&goal| !reached.contains(goal)).collect();
    let Some(first) = open.first() else { return Ok(()) };
    let (covered, total) = (goals.len() - open.len(), goals.len());
    let reason = format!("only {covered} of the {total} goals were covered; one left is: {first}");
    Err(Finding::Open(reason).into())
}
