//! The command line, on the example of the manual and on small files.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

const MANUAL: &str = include_str!("../../docs/refinement.md");

fn run(folder: &Path, arguments: &[&str]) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_tioco"))
        .current_dir(folder)
        .args(arguments)
        .output()
        .unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

#[test]
fn the_manual_shows_what_happens() {
    let folder = tempfile::tempdir().unwrap();
    let block = |kind: &str| {
        MANUAL.split(&format!("```{kind}\n")).nth(1).unwrap().split("```").next().unwrap()
    };
    std::fs::write(folder.path().join("service.tio"), block("tio")).unwrap();
    let sessions: Vec<_> = block("console").split("$ tioco ").skip(1).collect();
    assert!(sessions.len() > 2);
    for (command, shown) in sessions.iter().map(|session| session.split_once('\n').unwrap()) {
        let (words, quoted) = command.split_once('\'').unwrap_or((command, ""));
        let arguments: Vec<_> = words.split_whitespace().chain(quoted.strip_suffix('\'')).collect();
        assert_eq!(
            run(folder.path(), &arguments),
            (shown.starts_with("fail").into(), shown.into())
        );
    }
}

#[test]
fn a_project_answers_its_own_queries() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: String| std::fs::write(folder.path().join(name), text).unwrap();
    let component = |name: &str, guard: &str| {
        let edge = json!({"sourceLocation": "L", "targetLocation": "L", "status": "OUTPUT", "sync": "tick", "guard": guard, "update": "x = 0"});
        let file = json!({"name": name, "declarations": "clock x;", "locations": [{"id": "L", "type": "INITIAL"}], "edges": [edge]});
        write(
            &format!("Components/{name}.json"),
            format!("\u{feff}{file:#}").replace('>', "\\u003e").replace('\n', "\r\n"),
        );
    };
    std::fs::create_dir(folder.path().join("Components")).unwrap();
    component("Often", "x >= 1");
    component("Seldom", "x >= 2");
    component("Wrong", "x >= 2 && y > 1");
    write(
        "Queries.json",
        json!([{"query": "refinement: Seldom <= Often; refinement: Often <= Seldom"}]).to_string(),
    );

    let (status, text) = run(folder.path(), &["check", ".", "--json"]);
    let report: Value = serde_json::from_str(&text).unwrap();
    assert_eq!((status, &report["queries"][0]["verdict"]), (1, &json!("pass")));
    assert_eq!(report["trace"], json!([{"t": 1, "action": "tick", "args": []}]));
    assert_eq!(
        run(folder.path(), &["conforms", ".:Seldom", ".:Often", "--relation", "refinement"]).0,
        0
    );
    for (name, hint) in [("Wrong", "Wrong.json:16"), ("Oftn", "did you mean `Often`")] {
        let (status, text) =
            run(folder.path(), &["check", ".", "--query", &format!("consistency: {name}")]);
        assert!(status == 2 && text.contains(hint), "{text}");
    }
}

#[test]
fn mealy_machines_give_one_entry_for_each_step() {
    let folder = tempfile::tempdir().unwrap();
    for (name, last) in [("one.dot", "x"), ("other.dot", "y")] {
        let text = format!(
            "digraph {{ __start0 -> s; s -> t [label=\"a/x\"]; t -> s [label=\"a/{last}\"]; }}"
        );
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    assert_eq!(
        run(folder.path(), &["conforms", "one.dot", "one.dot", "--relation", "equivalence"]).0,
        0
    );
    let (status, text) = run(folder.path(), &["conforms", "one.dot", "other.dot", "--json"]);
    let report: Value = serde_json::from_str(&text).unwrap();
    assert_eq!((status, report["trace"].as_array().unwrap().len()), (1, 2));
}

#[test]
fn a_specification_with_hidden_choices_is_sampled() {
    let folder = tempfile::tempdir().unwrap();
    let model = "
        component Either {
          input ask; output tell; clock x
          initial state Idle { ask? { x := 0 } -> Quick; ask? { x := 0 } -> Slow }
          state Quick { tell! when x <= 1s -> Idle }
          state Slow { tell! when 3s <= x <= 4s -> Idle }
        }
        component Within(from: duration, to: duration) {
          input ask; output tell; clock x
          initial state Idle { ask? { x := 0 } -> Busy }
          state Busy { tell! when from <= x <= to -> Idle }
        }
        system Good = Within(3s, 4s)
        system Bad = Within(0s, 4s)";
    std::fs::write(folder.path().join("m.tio"), model).unwrap();
    let conforms = |options: &str| {
        let words: Vec<_> = ["conforms", "--json"].into_iter().chain(options.split(' ')).collect();
        let (status, text) = run(folder.path(), &words);
        (status, serde_json::from_str::<Value>(&text).unwrap())
    };
    let (status, report) = conforms("m.tio:Good m.tio:Either");
    assert_eq!((status, &report["runs"]), (3, &json!(300)));
    assert!((0.0099..0.01).contains(&report["failure_bound"].as_f64().unwrap()));

    let (status, report) = conforms("m.tio:Bad m.tio:Either");
    assert_eq!((status, &report["trace"][1]["action"]), (1, &json!("tell")));

    assert_eq!(conforms("m.tio:Good m.tio:Bad").0, 0);
    let (status, report) = conforms("m.tio:Good m.tio:Bad --sample 5");
    assert_eq!((status, &report["runs"]), (3, &json!(5)));
    assert_eq!(conforms("m.tio:Bad m.tio:Good --sample 5").0, 1);
}

#[test]
fn an_exported_system_has_the_same_traces() {
    let folder = tempfile::tempdir().unwrap();
    let model = MANUAL.split("```tio\n").nth(1).unwrap().split("```").next().unwrap();
    std::fs::write(folder.path().join("m.tio"), format!("{model}system Both = Front || Back(2s)"))
        .unwrap();
    assert_eq!(run(folder.path(), &["export", "m.tio:Both", "-o", "flat.tio"]).0, 0);
    for [left, right] in [["m.tio:Both", "flat.tio"], ["flat.tio", "m.tio:Both"]] {
        let (status, text) =
            run(folder.path(), &["conforms", left, right, "--relation", "refinement"]);
        assert_eq!(status, 0, "{text}");
    }
    assert_eq!(run(folder.path(), &["export", "m.tio:Both", "-o", "m.tio"]).0, 2);
}

#[test]
fn wide_inputs_are_split_by_what_either_side_tells_apart() {
    let folder = tempfile::tempdir().unwrap();
    let model = "
        component Gate(limit: int[0, 1000000000]) {
          input badge(n: int[0, 1000000000]); output yes, no; clock x; var card: int[0, 1000000000]
          initial state Idle { badge?(n) { card := n; x := 0 } -> Busy }
          state Busy { yes! when card < limit && x <= 1s -> Idle; no! when card >= limit && x <= 1s -> Idle }
        }
        system Low = Gate(70000)
        system High = Gate(70001)
        component Echo(is_stale: bool) {
          input ping(n: int[0, 39]); output pong(n: int[0, 39]); clock x
          var last: int[0, 39], old: int[0, 39]; var is_used: bool
          initial state Idle { ping?(n) { old := last; last := n; x := 0 } -> Busy }
          state Busy { pong!(if is_stale && is_used then old else last) when x <= 1s { is_used := true } -> Idle }
        }
        system Fresh = Echo(false)
        system Stale = Echo(true)";
    std::fs::write(folder.path().join("m.tio"), model).unwrap();
    let conforms = |left: &str, right: &str| {
        run(folder.path(), &["conforms", &format!("m.tio:{left}"), &format!("m.tio:{right}")])
    };
    assert_eq!(conforms("Low", "Low").0, 0);
    for (status, text) in [conforms("High", "Low"), conforms("Low", "High")] {
        assert!(status == 1 && text.contains("badge 70000"), "{text}");
    }
    assert_eq!((conforms("Fresh", "Fresh").0, conforms("Stale", "Fresh").0), (0, 1));
}

#[test]
fn a_model_that_stops_time_does_not_pass() {
    let folder = tempfile::tempdir().unwrap();
    let model = |name: &str, busy: &str| {
        format!(
            "component {name} {{ input ask; output tell; clock x
               initial state Idle {{ ask? {{ x := 0 }} -> Busy }}
               state Busy {busy} }}\n"
        )
    };
    let models = [
        model("Spec", "{ tell! when x <= 2s -> Idle }"),
        model("Mute", "while x <= 1s {}"),
        model("Spins", "{ eager tau -> Busy }"),
        model("Forgets", "{ tau when x <= 1s -> Busy }"),
        model("Dithers", "{ lazy tau -> Busy; tell! when x <= 1s -> Idle }"),
        "component User { output ask; initial state S { lazy ask! -> S } }".into(),
    ];
    std::fs::write(folder.path().join("m.tio"), models.concat()).unwrap();
    for (name, wanted) in [("Mute", 3), ("Spins", 3), ("Forgets", 3), ("Dithers", 0)] {
        for options in [&[][..], &["--env", "User"], &["--relation", "refinement"]] {
            let wanted = if name == "Mute" && options.contains(&"refinement") { 1 } else { wanted };
            let own = format!("m.tio:{name}");
            let words = [&["conforms", &own, "m.tio:Spec"], options].concat();
            let (status, text) = run(folder.path(), &words);
            assert_eq!(status, wanted, "{words:?}: {text}");
        }
    }
    // Only the runs of the specification and of the environment count.
    let more = "component Trap { input ask, jam; output tell; clock x
   initial state Idle { ask? { x := 0 } -> Busy; jam? -> Jammed }
   state Busy { tell! when x <= 1s -> Idle }
   state Jammed { eager tau -> Jammed } }
 component Impatient { input ask; output tell; clock x
   initial state Idle while x <= 9s { ask? { x := 0 } -> Busy }
   state Busy { tell! when x <= 1s { x := 0 } -> Idle } }
 component Prompt { output ask; input tell; clock y
   initial state Asking { ask! when y <= 5s -> Waiting }
   state Waiting { tell? { y := 0 } -> Asking } }";
    std::fs::write(folder.path().join("m.tio"), models.concat() + more).unwrap();
    for (own, options, wanted) in [
        ("m.tio:Trap", &[][..], 0),
        ("m.tio:Impatient", &[], 3),
        ("m.tio:Impatient", &["--env", "Prompt"], 0),
    ] {
        let (status, text) =
            run(folder.path(), &[&["conforms", own, "m.tio:Spec"], options].concat());
        assert_eq!(status, wanted, "{own} {options:?}: {text}");
    }
    for (name, wanted, words) in [("Spec", 0, "no deadlock is"), ("Mute", 1, "a deadlock is")] {
        let model = format!("m.tio:{name}");
        let (status, text) = run(folder.path(), &["check", &model, "--query", "deadlock"]);
        assert!(status == wanted && text.contains(words), "{text}");
    }
}

#[test]
fn a_fast_tick_neither_slows_sampling_nor_hides_a_fault() {
    let folder = tempfile::tempdir().unwrap();
    let model = "
        component Spec { input ask; output tell; clock x
          initial state Idle { ask? { x := 0 } -> Busy }
          state Busy { tell! when 3s <= x <= 4s -> Idle } }
        component Polls(due: duration) { input ask; output tell; clock x, t
          initial state Idle { ask? { x := 0; t := 0 } -> Busy }
          state Busy while t <= 10ns {
            lazy tau when t == 10ns && x < due { t := 0 } -> Busy
            lazy tell! when t == 10ns && x >= due -> Idle } }
        system Early = Polls(3s - 10ns)
        system First = Polls(3s)
        system Last = Polls(4s)
        system Late = Polls(4s + 1ns)";
    std::fs::write(folder.path().join("m.tio"), model).unwrap();
    for (name, wanted, words) in [
        ("Early", 1, "2.99999999s"),
        ("First", 3, "2 sampled runs"),
        ("Last", 3, "2 sampled runs"),
        ("Late", 1, "tell"),
    ] {
        let own = format!("m.tio:{name}");
        let (status, text) = run(folder.path(), &["conforms", &own, "m.tio:Spec", "--sample", "2"]);
        assert!(status == wanted && text.contains(words), "{name}: {text}");
    }
}
