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
