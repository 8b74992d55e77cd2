//! Components in their context.

use std::fs;

use tioco_model::Role;

use crate::cli::{TIOCO, example, expect};
use crate::{module, network};

const GRADES: &str = include_str!("../../examples/grades/grades.tio");

#[test]
fn a_calculator_is_tested_on_what_averaging_grades_needs() {
    let folder = tempfile::tempdir().unwrap();
    // Wrong in a sum that a test of the whole range would hardly try, and in every product.
    let faulty = GRADES
        .replace("answer := a + b;", "answer := if a == 20 && 0 <= b <= 20 then b else a + b;");
    fs::write(folder.path().join("faulty.tio"), faulty).unwrap();
    fs::write(folder.path().join("unused.tio"), GRADES.replace("answer := a * b", "answer := 1"))
        .unwrap();
    fs::write(folder.path().join("grades.tio"), GRADES).unwrap();
    let test = |model: &[&str], program: &str, status, phrase| {
        let options = ["--time", "virtual", "--seed", "1", "--steps", "300", "--no-shrink"];
        let program = ["--", TIOCO, "simulate", program, "--time", "virtual", "--seed", "1"];
        expect(folder.path(), &[&["test"], model, &options, &program].concat(), status, phrase)
    };
    let covering = ["grades.tio:InUse", "--require-cover", "edges", "--trace", "run.jsonl"];
    test(&covering, "unused.tio:Calculator", 0, "3 of 3 edges");
    for line in fs::read_to_string(folder.path().join("run.jsonl")).unwrap().lines() {
        let event: serde_json::Value = serde_json::from_str(line).unwrap();
        let [a, b] = [0, 1].map(|at| event["args"][at].as_i64().unwrap_or(0));
        match event["action"].as_str() {
            Some("add") => assert!((0..=20).contains(&a) && (0..=20).contains(&b), "{line}"),
            Some("divide") => assert!((0..=40).contains(&a) && b == 2, "{line}"),
            other => assert!(other.is_none_or(|action| action == "result"), "{line}"),
        }
    }
    test(&["grades.tio:Calculator"], "unused.tio:Calculator", 1, "multiply");
    let around = ["grades.tio:Calculator", "--env", "project(Averages, Calculator)"];
    test(&around, "faulty.tio:Calculator", 1, "add 20");
}

#[test]
fn only_the_projection_exposes_an_error_for_a_coffee() {
    let folder = example("mealy");
    let conforms = |spec, status, phrase| {
        expect(folder.as_ref(), &["conforms", "drink.dot", spec], status, phrase)
    };
    conforms("drink.dot", 0, "cioco");
    conforms("systems.tio:DrinkInUse", 1, "wait / error");
    expect(
        folder.as_ref(),
        &["conforms", "systems.tio:Built", "systems.tio:Specified"],
        1,
        "refund",
    );
}

/// Correction 10: conformance to the projections is enough only if the machines fit.
#[test]
fn the_counterexample_to_kanso_and_chebaro_is_not_passed() {
    let folder = tempfile::tempdir().unwrap();
    let mut systems = String::new();
    for (name, edges) in [
        ("Spec1", r#"s -> s [label="i/a"]; s -> s [label="i/b"]"#),
        ("Spec2", r#"s -> s [label="a/x"]; s -> t [label="j/y"]; t -> t [label="j/y"]"#),
        ("Impl1", r#"s -> s [label="i/a"]"#),
        (
            "Impl2",
            r#"s -> s [label="a/x"]; s -> t [label="j/y"]; t -> t [label="j/y"]; t -> t [label="a/z"]"#,
        ),
    ] {
        let machine = format!("digraph {name} {{ __start0 -> s; {edges} }}");
        fs::write(folder.path().join(format!("{name}.dot")), machine).unwrap();
        systems += &format!("import \"{name}.dot\" as {name}\n");
    }
    systems += "system Specified = Spec1 || Spec2\nsystem Built = Impl1 || Impl2\n";
    fs::write(folder.path().join("k.tio"), systems).unwrap();
    let run = |arguments: &[&str], status, phrase| expect(folder.path(), arguments, status, phrase);
    run(&["conforms", "Impl1.dot", "k.tio:project(Specified, Spec1)"], 0, "pass");
    run(&["conforms", "Impl2.dot", "k.tio:project(Specified, Spec2)"], 0, "pass");
    run(&["conforms", "k.tio:Built", "k.tio:Specified"], 1, "i / z");
    run(&["check", "k.tio:Specified"], 1, "not mutually accepting");
    run(&["check", "k.tio"], 1, "not mutually accepting");

    let options = [
        "--env",
        "project(Specified, Spec2)",
        "--time",
        "virtual",
        "--steps",
        "100",
        "--seed",
        "1",
    ];
    let program = ["--", TIOCO, "simulate", "Impl2.dot", "--time", "virtual"];
    run(&[&["test", "k.tio:Spec2"][..], &options, &program].concat(), 0, "pass");
}

#[test]
fn the_context_in_a_large_system_is_its_neighbours() {
    // Only its context keeps such a stage from a credit too many.
    let text = crate::fit::pipeline(30).replace("when credits == 0", "");
    let (own, context) = network(&text, "project(Pipeline, Stage(12))").into_sides();
    assert_eq!(own.name, "Stage(12)");
    let context = context.unwrap();
    let names: Vec<_> = context.processes.iter().map(|process| &*process.name).collect();
    assert_eq!(names, ["Stage(11)", "Stage(13)", "outside"]);
    assert!(context.processes.iter().all(|process| process.role == Role::Context));

    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("p.tio"), text).unwrap();
    let options =
        ["--require-cover", "edges", "--time", "virtual", "--steps", "150", "--seed", "1"];
    let program = ["--", TIOCO, "simulate", "p.tio:Stage(12)", "--time", "virtual", "--seed", "1"];
    let arguments =
        [&["test", "p.tio:project(Pipeline, Stage(12))"][..], &options, &program].concat();
    expect(folder.path(), &arguments, 0, "pass");
}

#[test]
fn a_model_conforms_to_a_projection_if_it_does_where_it_is_used() {
    let folder = tempfile::tempdir().unwrap();
    let text = "
        component Lamp(late: duration) { input on, dim  output lit  clock x
          initial state Off { on? { x := 0 } -> Soon  dim? { x := 0 } -> Slow }
          state Soon { lit! when x <= 1s -> Off }
          state Slow { lit! when x <= late -> Off } }
        component Switch { input lit  output on
          initial state Up { lazy on! -> Down } state Down { lit? -> Up } }
        component Idle { output dim  initial state S { } }
        system Room = Lamp(1s) || Switch || Idle";
    fs::write(folder.path().join("l.tio"), text).unwrap();
    expect(folder.path(), &["conforms", "l.tio:Lamp(9s)", "l.tio:Lamp(1s)"], 1, "dim");
    expect(
        folder.path(),
        &["conforms", "l.tio:Lamp(9s)", "l.tio:project(Room, Lamp(1s))"],
        0,
        "pass",
    );
}

#[test]
fn a_projection_needs_a_part_and_is_no_operand() {
    let error = |system| module(GRADES).select(Some(system)).unwrap_err().message;
    assert_eq!(error("project(Grades, Calculator)"), "this system has no part `Calculator`");
    assert_eq!(error("complete(InUse)"), "a projection cannot be an operand of this operator");
    assert_eq!(error("project(complete(Averages), Grades)"), "`Grades` is not an operand of `||`");
    assert_eq!(module(GRADES).select(None).unwrap().name, "Averages");
}
