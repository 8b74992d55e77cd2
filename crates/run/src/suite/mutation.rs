//! Running tests against mutants of their model: to score a suite, and to make one that kills all.
//!
//! A mutant is killed only by the judge's `fail` on a real run of a test, and is set aside only by
//! a proof that it conforms.

use std::time::Duration;

use tioco_engine::semantics::Semantics;
use tioco_engine::{Halt, Pace, Player};
use tioco_generate::cover::{self, Criterion};
use tioco_generate::mutants::{Mutant, Proof, Prover, mutants};
use tioco_generate::{Limits, Reach, Test, parallel};
use tioco_model::time::MILLISECOND;
use tioco_model::{Record, Symbols, Verdict};

use super::duel::failing_traces;
use super::saboteur::Saboteur;
use super::{Runner, TestRun};
use crate::{Judge, Lockstep, Models, TestOptions};

/// `None` keeps to the times of the test's default run.
const PACES: [Option<Pace>; 3] = [None, Some(Pace::Latest), Some(Pace::Earliest)];
/// How many runs are tried before the mutant is searched, which would show if more are in vain.
const FIRST_RUNS: usize = 16;
/// The effort of one step of an online test, and of a walk.
const STEP_EFFORT: u64 = 2000;
const WALK_EFFORT: u64 = 500;

#[derive(Clone, Debug)]
pub enum Fate {
    /// By the test at this index, within this many of its steps.
    Killed {
        test: usize,
        steps: usize,
    },
    Conforms,
    /// No test of the suite exposes it, but this one does, within this many steps.
    Survived(Box<Test>, usize),
    /// No test was found that exposes it, and no proof that there is none.
    Undecided,
}

type Fates = Vec<(Mutant, Fate)>;

#[derive(Clone)]
struct Bench {
    runner: Runner,
    /// Without the purpose.
    judge: Judge,
    original: Player,
    prover: Prover,
    effort: u64,
}

/// The fate of each mutant of the specification under these tests.
pub fn score(models: &Models, tests: &[Test], limits: Limits) -> Result<Fates, Halt> {
    let original = Semantics::in_nanoseconds(models.specification.clone(), models.solver.clone());
    let bench = Bench {
        runner: Runner::new(models.clone())?,
        judge: Judge::new(Models { purpose: None, ..models.clone() })?,
        prover: Prover::new(original.clone(), models.environment.clone(), limits.effort),
        original: Player::new(original.clone(), Pace::Earliest, 0)?,
        effort: limits.effort,
    };
    let mutants = mutants(&original);
    let mut benches = vec![bench; limits.threads];
    let fates = parallel::map(&mut benches, &mutants, |bench, mutant| bench.fate(mutant, tests));
    Ok(mutants.into_iter().zip(fates).collect())
}

/// Few tests that kill every mutant that can be killed, each with its victims as its goals.
pub fn killing_suite(models: &Models, limits: Limits) -> Result<(Vec<Test>, Fates), Halt> {
    let mut subject = models.subject()?;
    let unlimited = Limits { max_tests: usize::MAX, ..limits };
    let mut tests = cover::generate(&subject, Criterion::Boundaries, unlimited)?.tests;
    let mut fates = score(models, &tests, limits)?;
    let mut goals = vec![Vec::new(); tests.len()];
    for (index, (_, fate)) in fates.iter_mut().enumerate() {
        if let Fate::Survived(test, steps) = fate.clone() {
            let same = tests.iter().position(|own| own.is_like(&test)).unwrap_or(tests.len());
            *fate = Fate::Killed { test: same, steps };
            if same == tests.len() {
                tests.push(*test);
                goals.push(Vec::new());
            }
        }
        if let Fate::Killed { test, steps } = *fate {
            goals[test].push((steps, index));
        }
    }
    let mut suite = Vec::new();
    for (mut test, mut goals) in tests.into_iter().zip(goals).filter(|it| !it.1.is_empty()) {
        if suite.len() == limits.max_tests {
            goals.iter().for_each(|&(_, index)| fates[index].1 = Fate::Undecided);
            continue;
        }
        goals.sort_unstable();
        let required = test.goals.iter().filter(|goal| !goal.optional).map(|goal| goal.steps);
        let certain = required.max().unwrap_or_else(|| subject.certain_steps(&test));
        let reach = |(steps, index): (usize, usize)| {
            fates[index].1 = Fate::Killed { test: suite.len(), steps };
            Reach { goal: fates[index].0.name.clone(), steps, optional: steps > certain }
        };
        test.goals = goals.into_iter().map(reach).collect();
        suite.push(test);
    }
    Ok((suite, fates))
}

/// Runs a test against its own model, played so that it keeps to the test's path.
pub fn rehearse(models: &Models, test: &Test) -> Result<TestRun, Halt> {
    let semantics = Semantics::in_nanoseconds(models.specification.clone(), models.solver.clone());
    let mut player = Player::new(semantics, Pace::Earliest, 0)?;
    let mut twin = player.clone();
    let mut link = Lockstep::new(Saboteur::new([&mut player, &mut twin], Some(test), None));
    let run = Runner::new(models.clone())?.run(&mut link, test, 0);
    run.map_err(|error| Halt::limit(error.to_string()))
}

impl Bench {
    fn fate(&mut self, mutant: &Mutant, tests: &[Test]) -> Fate {
        if self.prover.is_harmless(mutant) {
            return Fate::Conforms;
        }
        let original = self.original.semantics().clone();
        let semantics = Semantics::new(mutant.apply(original.network()), original.solver().clone());
        let Ok(mut player) = Player::new(semantics, Pace::Earliest, 0) else {
            return Fate::Undecided;
        };
        // A run may take internal steps that its test's path leaves out, so the others come last.
        let (mut order, others): (Vec<_>, Vec<_>) =
            (0..tests.len()).partition(|&test| mutant.is_met_by(&tests[test], original.network()));
        order.sort_by_cached_key(|&test| !mutant.is_taken_by(&tests[test]));
        let mut runs = [&order, &others].into_iter().flat_map(|tests| {
            PACES.into_iter().flat_map(move |pace| tests.iter().map(move |&test| (test, pace)))
        });
        let mut kill = |bench: &mut Self, player: &mut Player, most: usize| {
            runs.by_ref().take(most).find_map(|(test, pace)| {
                Some(Fate::Killed { test, steps: bench.kills(player, &tests[test], pace)? })
            })
        };
        if let Some(fate) = kill(self, &mut player, FIRST_RUNS.min(PACES.len() * order.len())) {
            return fate;
        }
        let (trace, unexposed) = match self.prover.search(player.semantics().network()) {
            Proof::Conforms => return Fate::Conforms,
            Proof::StopsTime => (None, Fate::Conforms),
            Proof::Refuted(trace) => (Some(trace), Fate::Undecided),
            Proof::Unknown => (None, Fate::Undecided),
        };
        kill(self, &mut player, usize::MAX)
            .or_else(|| self.witness(&mut player, &trace?, &original.network().literals))
            .or_else(|| self.duel(&mut player))
            .or_else(|| self.hunt(&mut player))
            .unwrap_or(unexposed)
    }

    /// How many of the test's steps it took.
    fn kills(&mut self, mutant: &mut Player, test: &Test, pace: Option<Pace>) -> Option<usize> {
        let saboteur = Saboteur::new([mutant, &mut self.original], Some(test), pace);
        let outcome = self.runner.run(&mut Lockstep::new(saboteur), test, 0).ok()?.outcome;
        (outcome.verdict() == Verdict::Fail).then(|| {
            let before = outcome.trace.records.split_last().map_or(&[][..], |(_, before)| before);
            let events = before.iter().filter_map(Record::message).count();
            test.events().take(events).last().map_or(0, |(step, ..)| step + 1)
        })
    }

    /// Makes a test of a trace whose last record is the fault, and checks that it kills.
    fn witness(
        &mut self,
        mutant: &mut Player,
        trace: &[Record],
        symbols: &Symbols,
    ) -> Option<Fate> {
        let (fault, before) = trace.split_last()?;
        let events = before.iter().filter_map(|it| Some((it.time, it.message()?.clone())));
        let events: Vec<_> = events.collect();
        let test = self.runner.subject.retrace(&events, fault.time + MILLISECOND, symbols)?;
        let steps = PACES.into_iter().find_map(|pace| self.kills(mutant, &test, pace))?;
        Some(Fate::Survived(Box::new(test), steps))
    }

    fn duel(&mut self, mutant: &mut Player) -> Option<Fate> {
        let literals = mutant.semantics().network().literals.clone();
        failing_traces(mutant.semantics(), self.judge.clone(), self.effort / WALK_EFFORT)
            .take(FIRST_RUNS)
            .find_map(|trace| self.witness(mutant, &trace, &literals))
    }

    /// Tests the mutant online.
    fn hunt(&mut self, mutant: &mut Player) -> Option<Fate> {
        let paces = [Pace::Latest, Pace::Earliest, Pace::Random];
        (0..).zip(paces).find_map(|(seed, pace)| {
            // A limit on the time for shrinking would make the result depend on the host.
            let (steps, shrink_time) =
                (Some(self.effort / STEP_EFFORT), Some(Duration::from_secs(86_400)));
            let options = TestOptions { seed, steps, shrink_time, ..TestOptions::default() };
            let mut link =
                Lockstep::new(Saboteur::new([mutant, &mut self.original], None, Some(pace)));
            let outcome =
                crate::test(&mut self.judge.clone(), &mut link, &options, &mut |_| {}).ok()?;
            (outcome.verdict() == Verdict::Fail).then_some(())?;
            self.witness(mutant, &outcome.trace.records, &outcome.symbols)
        })
    }
}
