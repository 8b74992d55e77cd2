//! The examples' planted faults and correct variants, in-process and in virtual time.

use tioco::model::{Direction, Network, Verdict};
use tioco::run::{Judge, Models, Outcome, TestOptions};

use crate::courier::Courier;
use crate::in_process::{COURIER, DOOR, LEASES, link, network};
use crate::leases::Leases;
use crate::program::Program;
use crate::reader::Reader;

fn test<P: Program>(
    network: &Network,
    fault: Option<&'static str>,
    seed: u64,
    shrinks: bool,
) -> Outcome {
    let shrink_time = shrinks.then_some(std::time::Duration::from_secs(600));
    let options = TestOptions { seed, steps: Some(3000), shrink_time, ..TestOptions::default() };
    let mut judge = Judge::new(Models::new(network.clone())).unwrap();
    tioco::run::test(&mut judge, &mut link::<P>(network, fault, seed), &options, &mut |_| {})
        .unwrap()
}

/// Prints the steps that each fault took. `SEEDS=20..220` tries other seeds.
fn finds_every_fault<P: Program>(model: &str) {
    let seeds = std::env::var("SEEDS").unwrap_or("0..20".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let (network, mut missed) = (network(model), Vec::new());
    for &fault in P::FAULTS {
        let mut steps = Vec::new();
        for seed in first.parse().unwrap()..end.parse().unwrap() {
            let outcome = test::<P>(&network, Some(fault), seed, false);
            missed.extend((outcome.verdict() != Verdict::Fail).then_some((fault, seed)));
            steps.push(outcome.tally.steps);
        }
        steps.sort_unstable();
        println!("{fault}: median {}, most {}", steps[steps.len() / 2], steps[steps.len() - 1]);
    }
    assert_eq!(missed, []);
}

#[test]
fn every_fault_of_the_door_is_found() {
    finds_every_fault::<Reader>(DOOR);
}

#[test]
fn every_fault_of_the_courier_is_found() {
    finds_every_fault::<Courier>(COURIER);
}

#[test]
fn every_fault_of_the_leases_is_found() {
    finds_every_fault::<Leases>(LEASES);
}

#[test]
fn choices_do_not_depend_on_the_tokens_that_a_program_makes_up() {
    let network = network(LEASES);
    let run = || {
        let outcome = test::<Leases>(&network, None, 1, false);
        (outcome.tally, outcome.trace.records.iter().map(|record| record.time).collect::<Vec<_>>())
    };
    assert_eq!(run(), run());
}

#[test]
fn correct_programs_pass_at_every_pace() {
    fn passes<P: Program>(model: &str) {
        let network = network(model);
        for seed in 0..9 {
            let finding = test::<P>(&network, None, seed, false).finding;
            assert!(finding.is_none(), "{model}, seed {seed}: {finding:?}");
        }
    }
    passes::<Reader>(DOOR);
    passes::<Courier>(COURIER);
    passes::<Leases>(LEASES);
}

fn inputs(network: &Network, outcome: &Outcome) -> Vec<String> {
    let messages = outcome.trace.records.iter().filter_map(|record| record.message());
    messages
        .filter(|message| network.actions[message.action].direction == Direction::Input)
        .map(|input| network.actions[input.action].to_line(&input.values, &outcome.symbols))
        .collect()
}

/// Here an input can be dropped only if the values or times of others change with it.
const ENTANGLED: [&str; 5] = [
    "accepts-previous-ack",
    "serial-wraps-early",
    "old-token-renews",
    "renewals-carry-over",
    "tries-survive-a-last-chance",
];

/// `fewest` has the least number of inputs that shows each fault, where that is not 1.
fn shrinks_to_the_fewest_inputs<P: Program>(model: &str, fewest: &[(&str, usize)]) {
    let (network, mut wrong) = (network(model), Vec::new());
    for (&fault, seed) in P::FAULTS.iter().flat_map(|fault| (0..3).map(move |seed| (fault, seed))) {
        let outcome = test::<P>(&network, Some(fault), seed, true);
        let least = fewest.iter().find(|(own, _)| *own == fault).map_or(1, |(_, least)| *least);
        let slack = if ENTANGLED.contains(&fault) { least } else { 0 };
        let mut judge = Judge::new(Models::new(network.clone())).unwrap();
        let mut again = link::<P>(&network, Some(fault), seed);
        let replayed = tioco::run::replay(&mut judge, &mut again, &outcome.trace, &outcome.symbols);
        let (inputs, verdict) = (inputs(&network, &outcome), replayed.unwrap().verdict());
        if inputs.len() > least + slack || verdict != Verdict::Fail {
            wrong.push(format!("{fault}, seed {seed}: {inputs:?}, on replay {verdict}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn failures_of_the_door_shrink_and_replay() {
    let fewest = [
        ("alarm-1ms-late", 2),
        ("penalty-includes-its-end", 4),
        ("no-lock-after-alarm", 3),
        ("strikes-survive-a-good-card", 4),
        ("expired-card-clears-strikes", 4),
        ("fifth-entry-stays-unlocked", 15),
    ];
    shrinks_to_the_fewest_inputs::<Reader>(DOOR, &fewest);
}

#[test]
fn failures_of_the_courier_shrink_and_replay() {
    let fewest = [
        ("report-1ms-late", 2),
        ("overflow-1ms-late", 5),
        ("ack-at-the-limit-ignored", 2),
        ("queue-holds-four", 5),
        ("silent-overflow", 5),
        ("overflow-evicts-oldest", 5),
        ("full-queue-sends-newest", 4),
        ("accepts-previous-ack", 2),
        ("serial-wraps-early", 8),
        ("tries-survive-a-last-chance", 3),
    ];
    shrinks_to_the_fewest_inputs::<Courier>(COURIER, &fewest);
}

#[test]
fn failures_of_the_leases_shrink_and_replay() {
    let fewest = [
        ("renewed-expiry-1ms-late", 2),
        ("renews-at-the-end", 2),
        ("last-holder-misnamed", 2),
        ("spent-lease-expires-silently", 4),
        ("anyone-releases", 2),
        ("endless-renewals", 5),
        ("renewal-adds-to-the-end", 2),
        ("old-token-renews", 3),
        ("token-reused-after-expiry", 2),
        ("renewals-carry-over", 4),
    ];
    shrinks_to_the_fewest_inputs::<Leases>(LEASES, &fewest);
}

#[test]
fn values_shrink_to_the_simplest_that_fail() {
    let network = network(DOOR);
    for seed in 0..10 {
        let shrunk = |fault| inputs(&network, &test::<Reader>(&network, Some(fault), seed, true));
        assert_eq!(shrunk("unlock-1ms-late"), ["badge 0"]);
        assert_eq!(shrunk("refusal-1ms-late"), ["badge 100"]);
        assert_eq!(shrunk("last-card-unlocks"), ["badge 9999"]);
    }
}
