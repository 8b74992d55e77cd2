//! Suites of random models.

use rand::{RngExt, SeedableRng};
use tioco::engine::reach::{Receptions, check_model};
use tioco::engine::semantics::Semantics;
use tioco::engine::{Pace, Player, Rng};
use tioco::generate::cover::{self, Criterion, Status};
use tioco::generate::mutants::{Proof, Prover, mutants};
use tioco::generate::{Limits, Test, purpose};
use tioco::model::{ActionId, Message, Nanos, Network, Symbols, Verdict};
use tioco::run::suite::{Runner, TestRun, rehearse};
use tioco::run::{
    Answer, Judge, Link, LinkError, Lockstep, Models, Outcome, Simulated, TestOptions,
    VirtualProgram,
};

use crate::random_model::{random_system, text};
use crate::{models, purpose_tests};

const PACES: [Pace; 4] = [Pace::Earliest, Pace::Latest, Pace::Random, Pace::Random];
const LIMITS: Limits = Limits { max_tests: 4, effort: 100_000, threads: 1 };

/// Without those that can stop time, which no program implements. `MODELS=400` tries more.
fn random_models(count: usize) -> impl Iterator<Item = (String, Models)> {
    let sound = (0..).filter_map(|seed| {
        let text = text(&random_system(&mut Rng::seed_from_u64(seed)));
        let (models, limits) = (models(&text)?, &mut Default::default());
        let health =
            check_model(&models.specification, Receptions::MayBlock, &models.solver, limits);
        (health.verdict() == Verdict::Pass).then(|| (format!("seed {seed}\n{text}"), models))
    });
    sound.take(std::env::var("MODELS").map_or(count, |count| count.parse().unwrap()))
}

fn played(program: &Network, specification: &Network, seed: usize) -> impl Link + use<> {
    let semantics = Semantics::in_nanoseconds(program.clone(), tioco::solver());
    let player = Player::new(semantics, PACES[seed % 4], seed as u64).unwrap();
    Lockstep::new(Simulated::new(player, specification))
}

fn tested_online(program: &Network, models: &Models, seed: usize) -> Outcome {
    let options = TestOptions { steps: Some(60), shrink_time: None, ..TestOptions::default() };
    let mut link = played(program, &models.specification, seed);
    let mut judge = Judge::new(models.clone()).unwrap();
    tioco::run::test(&mut judge, &mut link, &options, &mut |_| {}).unwrap()
}

/// A program that has the outputs of a test's default run.
struct Recital<'a> {
    test: &'a Test,
    input: ActionId,
    next: usize,
    now: Nanos,
}

impl VirtualProgram for Recital<'_> {
    fn reset(&mut self) -> Result<(), LinkError> {
        Ok(())
    }

    fn input(&mut self, _: &Message, _: &Symbols) -> Result<(), LinkError> {
        self.next += 1;
        Ok(())
    }

    fn wait(&mut self, at_most: Nanos, _: &mut Symbols) -> Result<Answer, LinkError> {
        let next = self.test.events().nth(self.next);
        let is_due = |time| time - self.now <= at_most;
        let Some((_, time, message)) = next.filter(|it| it.2.action != self.input && is_due(it.1))
        else {
            self.now += at_most;
            return Ok(Answer::Idle);
        };
        self.next += 1;
        let delay = time - std::mem::replace(&mut self.now, time);
        Ok(Answer::Output { delay, message: message.clone() })
    }
}

#[test]
fn no_test_fails_its_own_model_and_each_can_pass() {
    let (mut count, mut wrong) = (0, Vec::new());
    for (text, plain) in random_models(10) {
        let purpose = purpose::in_order(&plain.specification, "ask, tell, ping").ok();
        let aimed = Models { purpose, ..plain.clone() };
        let covering = cover::generate(&plain.subject().unwrap(), Criterion::Boundaries, LIMITS);
        for (models, tests) in
            [(&plain, covering.unwrap().tests), (&aimed, purpose_tests(&aimed, 1, 4).0)]
        {
            let (mut runner, network) =
                (Runner::new(models.clone()).unwrap(), &models.specification);
            for (index, test) in tests.iter().enumerate() {
                let recital = Recital {
                    test,
                    input: network.visible_action("ask").unwrap(),
                    next: 0,
                    now: 0,
                };
                let usual = runner.run(&mut Lockstep::new(recital), test, 0).unwrap();
                let recited = test.events().last().map_or(0, |(step, ..)| step + 1);
                // The judge has taken it for a run of the model, with each unseen step at just the
                // right time. A deadline that it misses afterwards is one that the model would meet.
                let heard =
                    usual.outcome.trace.records.iter().filter_map(|it| it.message()).count();
                let is_followed = recited == test.steps.len()
                    && heard == test.events().count()
                    && usual.outcome.verdict() != Verdict::Inconclusive;
                for (goal, reached) in test.goals.iter().zip(usual.reached) {
                    assert!(reached || goal.steps > recited, "{:?}: {text}", usual.outcome.finding);
                }

                let simulated = (0..4)
                    .map(|seed| runner.run(&mut played(network, network, seed), test, 0).unwrap());
                let runs: Vec<_> = simulated.chain([rehearse(models, test).unwrap()]).collect();
                let has = |verdict| runs.iter().any(|run| run.outcome.verdict() == verdict);
                assert!(!has(Verdict::Fail), "{text}");
                let misses = |run: &TestRun| {
                    test.goals.iter().zip(&run.reached).any(|(goal, &done)| !done && !goal.optional)
                };
                let missing = runs.iter().find(|run| models.purpose.is_none() && misses(run));
                if let Some(run) =
                    missing.or(runs.last().filter(|_| !has(Verdict::Pass) && !is_followed))
                {
                    let (seed, aimed) = (text.lines().next().unwrap(), models.purpose.is_some());
                    let finding = format!("{:?}", (missing.is_some(), &run.outcome.finding));
                    wrong.push(format!(
                        "{seed}, test {}, purpose {aimed}: {finding:.200}",
                        index + 1
                    ));
                }
                count += 1;
            }
        }
    }
    assert!(wrong.is_empty() && count > 40, "of {count}:\n{}", wrong.join("\n"));
}

#[test]
fn no_run_covers_a_goal_that_was_proved_unreachable() {
    let mut count = 0;
    for (text, models) in random_models(10) {
        let limits = Limits { max_tests: 30, ..LIMITS };
        let cover = cover::generate(&models.subject().unwrap(), Criterion::Edges, limits).unwrap();
        let coverage = tested_online(&models.specification, &models, 2).coverage;
        for (goal, _) in cover.goals.iter().filter(|goal| goal.1 == Status::Unreachable) {
            let mut edges = coverage.goals(tioco::engine::coverage::Criterion::Edges);
            assert!(
                !edges.any(|edge| edge.covered && edge.span == goal.span),
                "{}: {text}",
                goal.name
            );
            count += 1;
        }
    }
    assert!(count > 5, "{count}");
}

#[test]
fn a_mutant_that_was_proved_to_conform_passes_online() {
    let mut count = 0;
    for (text, models) in random_models(6) {
        let original = Semantics::in_nanoseconds(models.specification.clone(), tioco::solver());
        let mut prover = Prover::new(original.clone(), None, LIMITS.effort);
        for (seed, mutant) in mutants(&original).iter().enumerate().step_by(3) {
            let network = mutant.apply(original.network());
            if prover.is_harmless(mutant) || matches!(prover.search(&network), Proof::Conforms) {
                let verdict = tested_online(&network, &models, seed).verdict();
                assert_ne!(verdict, Verdict::Fail, "{}: {text}", mutant.name);
                count += 1;
            }
        }
    }
    assert!(count > 10, "{count}");
}

/// An edge is its source, its action and its target. The purpose is action 0, then action 1.
fn count_paths(edges: &[[usize; 3]], path: &mut Vec<(usize, usize)>, loops: usize) -> usize {
    let (state, progress) = path[path.len() - 1];
    if path.iter().filter(|&&own| own == (state, progress)).count() > loops + 1 {
        return 0;
    }
    if progress == 2 {
        return 1;
    }
    let onward = |&[_, action, target]: &[usize; 3]| {
        path.push((target, progress + usize::from(action == progress)));
        let count = count_paths(edges, path, loops);
        path.pop();
        count
    };
    edges.iter().filter(|edge| edge[0] == state).map(onward).sum()
}

#[test]
fn a_purpose_has_one_test_for_each_path() {
    for seed in 0..40 {
        let mut rng = Rng::seed_from_u64(seed);
        let edges = [(); 7].map(|()| [(); 3].map(|()| rng.random_range(0..3usize)));
        let mut text = "component C { output a0, a1, a2  initial".to_string();
        for state in 0..3 {
            let own = edges.iter().filter(|edge| edge[0] == state);
            let own: String =
                own.map(|edge| format!("lazy a{}! -> S{}\n", edge[1], edge[2])).collect();
            text += &format!(" state S{state} {{ {own} }}");
        }
        let mut models = models(&(text + "}")).unwrap();
        models.purpose = purpose::in_order(&models.specification, "a0, a1").ok();
        let loops = seed as usize % 2;
        let expected = count_paths(&edges, &mut vec![(0, 0)], loops);
        let (tests, summary) = purpose_tests(&models, loops as u32, 300);
        assert_eq!(tests.len(), expected.min(300), "seed {seed}");
        assert_eq!(summary.impasse.is_some_and(|impasse| impasse.is_proved), expected == 0);
    }
}
