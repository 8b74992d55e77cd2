//! Several programs at once.

use serde_json::Value;

use crate::harness::{Folder, alone};
use crate::project::{HEAD, SERVICE, edit, project, service};

#[track_caller]
fn integrate(folder: &Folder, status: i32) -> Value {
    folder.run("integrate --json", &[]).ends(status, &[]).json()
}

fn answering_next(folder: &Folder) {
    edit(folder, "tioco.toml", "sources =", "next = true\nsources =");
}

#[test]
fn the_first_to_break_its_specification_is_blamed() {
    for (name, old, new) in [
        ("Back", "2 * held", "held"),
        ("Back", "1s <= y <= 2s", "3s <= y <= 4s"),
        ("Back", "doubled", "trebled"),
        ("Front", "double!(held)", "double!(9 - held)"),
        ("Front", "answer!(held) when x <= 1s", "answer!(held) when x == 1001ms"),
    ] {
        let folder = service();
        edit(&folder, &format!("{name}.tio"), old, new);
        for _ in 0..2 {
            let result = integrate(&folder, 1);
            assert_eq!(result["blame"], name, "{new}");
            assert_eq!(result["components"][name]["verdict"], "fail");
            assert!((1..=4).contains(&result["trace"].as_array().unwrap().len()), "{result}");
            folder.write(
                "tioco.toml",
                &folder.read("tioco.toml").replace("]\nsources", "]\nnext = true\nsources"),
            );
        }
    }
}

#[test]
fn hidden_messages_are_routed_and_missing_parts_played() {
    let hidden = SERVICE.replace("Front || Back", "hide(Front || Back, double, doubled)");
    let folder = project(&hidden, &["Front"]);
    let result = integrate(&folder, 0);
    assert_eq!(result["components"]["Back"]["played"], true);
    assert_eq!(result["components"]["Front"]["coverage"]["edges"]["covered"], 4);
    folder.run("integrate --play Front", &[]).ends(2, &["nothing to test"]);
    folder.run("integrate --play Frnot", &[]).ends(2, &["did you mean `Front`"]);
}

#[test]
fn specifications_that_do_not_fit_are_nobodys_fault() {
    let folder =
        project(&SERVICE.replace("doubled?(n) {", "doubled?(n) when n < 10 {"), &["Front", "Back"]);
    folder.run("integrate", &[]).ends(1, &["the specifications do not fit: `Back` may send this"]);
    assert!(integrate(&folder, 1).get("blame").is_none());
}

/// Both speak at will, each resets the other, and on whole seconds their messages cross.
const RIVALS: &str = "
component Rival(patience: duration) {
  input hear, poke  output say  clock x
  initial state S { say! when 1s <= x <= patience { x := 0 } -> S }
  always { hear? { x := 0 }  poke? }
}
system Left = rename(Rival(2s), say -> a, hear -> b)
system Right = rename(Rival(3s), say -> b, hear -> a)
system Whole = Left || Right";

#[test]
fn programs_that_race_are_restarted_unless_they_can_foresee() {
    let folder = project(RIVALS, &["Left", "Right"]);
    edit(&folder, "tioco.toml", "steps = 300", "steps = 60");
    let logged = "command = ['sh', '-c', 'echo >> starts; exec \"$@\"', 'sh', ";
    edit(&folder, "tioco.toml", "command = [", logged);
    let episodes = integrate(&folder, 0)["episodes"].as_u64().unwrap() as usize;
    assert!(folder.read("starts").len() > 2 * episodes);

    folder.write("starts", "");
    answering_next(&folder);
    let episodes = integrate(&folder, 0)["episodes"].as_u64().unwrap() as usize;
    assert_eq!(folder.read("starts").len(), 2 * episodes);
}

#[test]
fn a_program_that_cannot_be_taken_back_leaves_the_run_open() {
    let folder = project(RIVALS, &["Left", "Right"]);
    edit(&folder, "tioco.toml", ", '--seed', '7'", "");
    folder.run("integrate", &[]).ends(3, &["ran differently", "next = true"]);
}

#[test]
fn programs_run_together_on_the_wall_clock() {
    let _alone = alone();
    let folder =
        Folder::new(&SERVICE.replace("1s <= y <= 2s", "y <= 10s").replace("x <= 1s", "x <= 10s"));
    let shell = |name: &str, body: &str| {
        format!("[components.{name}]\ncommand = ['sh', '-c', 'while read a n; do {body}; done']\n")
    };
    let front = shell("Front", "[ $a = ask ] && echo double $n || echo answer $n");
    let head = HEAD.replace("virtual", "real").replace("300", "30");
    folder.write("tioco.toml", &(head + &front + &shell("Back", "echo doubled $((2 * n))")));
    folder.run("integrate", &[]).ends(0, &["Back in real time, 2 of 2 edges"]);
    edit(&folder, "tioco.toml", "2 * n", "(2 * n + 1) % 18");
    assert_eq!(integrate(&folder, 1)["blame"], "Back");
    edit(&folder, "m.tio", "y <= 10s", "y <= 20ms");
    folder.run("integrate --play Back", &[]).ends(0, &["played:    Back"]);
}
