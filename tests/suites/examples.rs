//! Suites for the examples, against their programs and their mutants.

use tioco::ModelFile;
use tioco::engine::mealy::WpSuite;
use tioco::engine::semantics::Semantics;
use tioco::engine::{Pace, Player};
use tioco::generate::cover::{self, Criterion};
use tioco::generate::mutants::{Proof, Prover};
use tioco::generate::{Limits, Test, wp};
use tioco::model::Verdict;
use tioco::run::suite::{Fate, Runner, killing_suite, rehearse, score};
use tioco::run::{Lockstep, Models, Simulated};

use crate::courier::Courier;
use crate::in_process::{COURIER, DOOR, LEASES, link, network};
use crate::leases::Leases;
use crate::program::Program;
use crate::reader::Reader;

/// `beyond` are the faults that lie on no edge and no bound of the model, but take a history.
fn boundaries_find_the_faults<P: Program>(model: &str, beyond: &[&str]) {
    let (network, limits) = (network(model), Limits { effort: 600_000, ..Limits::default() });
    let models = Models::new(network.clone());
    let subject = models.subject().unwrap();
    let tests = cover::generate(&subject, Criterion::Boundaries, limits).unwrap().tests;
    let mut runner = Runner::new(models).unwrap();
    for (pace, test) in (0..3).flat_map(|pace| tests.iter().map(move |test| (pace, test))) {
        let run = runner.run(&mut link::<P>(&network, None, pace), test, 0).unwrap();
        assert_ne!(run.outcome.verdict(), Verdict::Fail, "{:?}", run.outcome.finding);
        for (goal, reached) in test.goals.iter().zip(run.reached) {
            assert!(reached || goal.optional, "{goal:?}: {:?}", run.outcome.finding);
        }
    }
    let mut is_found = |fault| {
        let mut link = link::<P>(&network, Some(fault), 2);
        let mut verdict = |test| runner.run(&mut link, test, 0).unwrap().outcome.verdict();
        tests.iter().any(|test| verdict(test) == Verdict::Fail)
    };
    let missed = P::FAULTS.iter().filter(|fault| !beyond.contains(fault) && !is_found(**fault));
    assert_eq!(missed.collect::<Vec<_>>(), [""; 0].each_ref());
}

#[test]
fn boundaries_find_the_faults_of_the_door() {
    let beyond = ["expired-card-clears-strikes", "fifth-entry-stays-unlocked"];
    boundaries_find_the_faults::<Reader>(DOOR, &beyond);
}

#[test]
fn boundaries_find_the_faults_of_the_courier() {
    boundaries_find_the_faults::<Courier>(COURIER, &["tries-survive-a-last-chance"]);
}

#[test]
fn boundaries_find_the_faults_of_the_leases() {
    boundaries_find_the_faults::<Leases>(LEASES, &["old-token-renews"]);
}

#[test]
fn the_mutants_suite_kills_every_mutant_that_does_not_conform() {
    for model in [
        DOOR,
        "examples/lift/lift.tio:Lift",
        "examples/assembly/window.tio",
        "examples/operators/mouse_reset.tio:Resettable",
        "examples/operators/mouse_screen.tio:Desktop",
        "examples/mealy/university.dot",
    ] {
        let models = Models::new(network(model));
        let (tests, _) = killing_suite(&models, Limits::default()).unwrap();
        let [fates, untested] =
            [&tests[..], &[]].map(|it| score(&models, it, Limits::default()).unwrap());
        assert!(fates.len() > 10);
        for ((mutant, fate), (_, alone)) in fates.into_iter().zip(untested) {
            let conforms = [&fate, &alone].map(|fate| matches!(fate, Fate::Conforms));
            assert_eq!(conforms[0], conforms[1], "{}", mutant.name);
            assert!(matches!(fate, Fate::Killed { .. } | Fate::Conforms), "{}", mutant.name);
        }
    }
}

#[test]
fn a_test_counts_against_a_mutant_that_its_path_does_not_meet() {
    let (models, limits) = (Models::new(network(COURIER)), Limits::default());
    let (tests, _) = killing_suite(&models, limits).unwrap();
    for (mutant, fate) in score(&models, &tests, limits).unwrap() {
        assert!(matches!(fate, Fate::Killed { .. } | Fate::Conforms), "{}", mutant.name);
    }
}

#[test]
fn overlapping_guards_are_told_apart() {
    let models = Models::new(network("examples/redis/redis.tio:Expiry"));
    let limits = Limits::default();
    let tests = cover::generate(&models.subject().unwrap(), Criterion::Boundaries, limits);
    let fates = score(&models, &tests.unwrap().tests, limits).unwrap();
    let count = |is: fn(&Fate) -> bool| fates.iter().filter(|(_, fate)| is(fate)).count();
    let killed = count(|fate| matches!(fate, Fate::Killed { .. }));
    assert!(killed >= 19 * count(|fate| matches!(fate, Fate::Survived(..))) && killed > 50);
    assert_eq!(count(|fate| matches!(fate, Fate::Undecided)), 0);
}

#[test]
fn the_purposes_of_both_studies_have_tests_that_pass() {
    let avionics = [
        "FinishTargetDesignation",
        "SelectUndesignate",
        "SelectUndesignateFinish",
        "TargetPositionTrackFinish",
    ];
    let phone = [
        "SendInterruptionDoneMessage",
        "InterruptionEditDisplay",
        "InterruptionAcceptDelete",
        "InterruptionShowMessageNumber",
    ];
    for (study, name) in
        avionics.map(|it| ("avionics", it)).into_iter().chain(phone.map(|it| ("phone", it)))
    {
        let mut file = ModelFile::open(&format!("examples/{study}/{study}.tio")).unwrap();
        let purpose = Some(file.purpose(name).unwrap());
        let models = Models { purpose, ..Models::new(file.network().unwrap()) };
        let (tests, _) = crate::purpose_tests(&models, 1, 1000);
        assert!(!tests.is_empty(), "{name}");
        for test in tests.iter().step_by(1 + tests.len() / 10) {
            let finding = rehearse(&models, test).unwrap().outcome.finding;
            assert!(finding.is_none(), "{name}: {finding:?}");
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn wp_suites_tell_unequal_machines_apart() {
    let corpus = std::env::var("TIOCO_CORPUS").expect("TIOCO_CORPUS names the corpus") + "/mealy";
    let table = std::fs::read_to_string(format!("{corpus}/expected.tsv")).unwrap();
    for row in table.lines().skip(1) {
        let cells: Vec<_> = row.split('\t').collect();
        let [program, model] =
            [0, 1].map(|at| ModelFile::open(&format!("{corpus}/{}", cells[at])).unwrap());
        let (machine, models) =
            (model.mealy_machine().unwrap(), Models::new(model.network().unwrap()));
        let semantics = Semantics::in_nanoseconds(program.network().unwrap(), tioco::solver());
        let player = Player::new(semantics, Pace::Earliest, 0).unwrap();
        let mut link = Lockstep::new(Simulated::new(player, &models.specification));
        let (mut subject, mut runner) = (models.subject().unwrap(), Runner::new(models).unwrap());
        let states = program.mealy_machine().unwrap().states().count();
        let enough = states.saturating_sub(machine.states().count()) as usize;
        let mut fails = |test: Test| {
            runner.run(&mut link, &test, 0).unwrap().outcome.verdict() != Verdict::Pass
        };
        let is_told_apart = (0..=enough).any(|extra| {
            let suite = WpSuite::new(machine, extra).unwrap();
            wp::tests(&mut subject, suite).any(|test| fails(test.unwrap()))
        });
        assert_eq!(is_told_apart, cells[2] == "false", "{row}");
    }
}

#[test]
fn a_fault_is_found_in_each_value_that_is_only_carried() {
    let relay = |sent: &str| {
        let text = format!(
            "type N = int[0, 7]
            component Relay {{
              input put(a: N, b: N, c: N), keep(a: N, b: N, c: N)  output got(a: N, b: N, c: N)
              var a: N, b: N, c: N, d: N, e: N, f: N
              initial state A {{ put?(x, y, z) {{ a := x; b := y; c := z }} -> B }}
              state B {{ keep?(x, y, z) {{ d := x; e := y; f := z }} -> C }}
              state C {{ eager got!({sent}) -> D }}
              state D {{ eager got!(d, e, f) -> A }}
            }}"
        );
        Semantics::in_nanoseconds(crate::models(&text).unwrap().specification, tioco::solver())
    };
    let prover = Prover::new(relay("a, b, c"), None, 300_000);
    assert!(matches!(prover.search(relay("a, b, c").network()), Proof::Conforms));
    for sent in ["d, b, c", "a, 0, c", "a, b, f", "a, c, b"] {
        assert!(matches!(prover.search(relay(sent).network()), Proof::Refuted(_)), "{sent}");
    }
}
