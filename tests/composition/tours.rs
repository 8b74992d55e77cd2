//! Suites of initial tours.

use std::collections::BTreeSet;
use std::fs;

use tioco_engine::assemble::Scope;
use tioco_generate::tours::{Method, Tours, generate};
use tioco_generate::{Limits, Subject};
use tioco_model::time::SECOND;
use tioco_model::{Network, Observed, Record, Timing};
use tioco_run::{Judge, Models};
use tioco_solve::Solver;

use crate::assembly::{WINDOW, assembled, random_system};
use crate::cli::{TIOCO, expect};
use crate::network;

const KETTLE: &str = "
    component Kettle { input on, lift, smash  output boiled  clock x
      initial state Cold { on? { x := 0 } -> Heating }
      state Heating {
        lift? when x < 2s -> Cold  boiled! when 3s <= x <= 4s -> Cold  smash? -> Broken }
      state Broken {} }";

fn tours(system: &Network, method: Method) -> Tours {
    let subject = Subject::new(system.clone(), None, None, Solver::new()).unwrap();
    generate(&subject, method, SECOND, Limits { effort: 200_000, ..Limits::default() }).unwrap()
}

#[test]
fn an_input_is_tried_in_each_tick_and_dead_ends_are_listed() {
    let kettle = network(KETTLE, "Kettle");
    let tours = tours(&kettle, Method::Direct);
    assert_eq!(tours.cut, None);
    assert_eq!(
        tours.one_way.iter().map(|span| span.text()).collect::<Vec<_>>(),
        ["smash? -> Broken"]
    );
    let acts = tours.tests.iter().flat_map(|test| test.acts.iter().flatten());
    let lifts = acts.filter(|act| kettle.actions[act.message.action].name == "lift");
    let delays: BTreeSet<_> = lifts.map(|act| act.after).collect();
    assert!(delays.contains(&0) && delays.contains(&SECOND), "{delays:?}");
}

#[test]
fn a_suite_of_tours_passes_a_right_program_and_fails_a_wrong_one() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str], status, phrase| expect(folder.path(), arguments, status, phrase);
    let deaf = KETTLE.replace("x < 2s -> Cold", "x < 1s -> Cold");
    for (name, text) in [("kettle.tio", KETTLE), ("deaf.tio", &deaf), ("window.tio", WINDOW)] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let suite = |program, status| {
        let program = ["--", TIOCO, "simulate", program, "--time", "virtual", "--seed", "1"];
        run(&[&["run", "s.jsonl", "--time", "virtual"][..], &program].concat(), status, "");
    };
    run(
        &["generate", "kettle.tio", "--cover", "tours", "--tick", "1s", "-o", "s.jsonl"],
        0,
        "never come home",
    );
    suite("kettle.tio", 0);
    suite("deaf.tio", 1);

    run(&["assemble", "window.tio", "-o", "a.tio"], 0, "");
    for method in [&[][..], &["--merge"]] {
        run(
            &[&["generate", "a.tio", "--cover", "tours", "-o", "s.jsonl"], method].concat(),
            0,
            "tick of 2.5s",
        );
        suite("a.tio", 0);
    }
    run(&["generate", "a.tio", "--cover", "edges", "--merge", "-o", "s.jsonl"], 2, "go with");
}

#[test]
fn merged_tours_are_runs_of_the_controlled_system() {
    let (mut systems, mut events) = (0, 0);
    for seed in crate::seeds(80) {
        let text = random_system(seed, 2);
        let Some((system, file)) = assembled(&text, Scope::Whole) else { continue };
        let mut judge = Judge::new(Models::new(system.clone())).unwrap();
        for test in tours(&system, Method::Merged).tests {
            judge.restart(Timing::default());
            for (_, time, message) in test.events() {
                let record = Record::at(time, Observed::Message(message.clone()));
                assert!(judge.observe(&record, 0).is_ok(), "seed {seed}: {test:?}\n{text}\n{file}");
                events += 1;
            }
            assert!(judge.finish().is_ok(), "seed {seed}: {test:?}\n{text}\n{file}");
        }
        systems += 1;
    }
    assert!(systems >= 8 && events >= 100, "{systems}, {events}");
}
