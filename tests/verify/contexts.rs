//! What each component is tested against: its projection, its controller and the surroundings.

use crate::harness::Folder;
use crate::project::{HEAD, SERVICE, edit, program, project, service, verify};

#[test]
fn a_program_is_tested_only_as_the_system_uses_it() {
    let model = SERVICE.replace("ask?(n) { held", "ask?(n) when n <= 5 { held");
    let folder = project(&model, &["Front", "Back"]);
    edit(&folder, "Back.tio", "2 * held", "2 * min(held, 5)");
    verify(&folder, 0);
    edit(&folder, "Back.tio", "min(held, 5)", "min(held, 4)");
    assert_eq!(verify(&folder, 1)["blame"], "Back");

    // The traces of the narrower context are no evidence for the wider one.
    edit(&folder, "Back.tio", "min(held, 4)", "min(held, 5)");
    verify(&folder, 0);
    edit(&folder, "m.tio", "when n <= 5", "when n <= 8");
    assert_eq!(verify(&folder, 1)["components"]["Back"]["verdict"], "fail");
}

#[test]
fn only_the_edges_of_the_projection_have_to_be_covered() {
    let grades = include_str!("../../examples/grades/grades.tio");
    let folder = project(&grades.replace("Averages", "Whole"), &["Grades", "Calculator"]);
    edit(&folder, "tioco.toml", "[test]", "[test]\nrequire-cover = 'edges'");
    edit(&folder, "Calculator.tio", "answer := a - b", "answer := 0");
    let line = "Calculator: 300 steps in virtual time, 3 of 3 edges";
    folder.run("verify", &[]).ends(0, &[line]);
    folder.run("verify --steps 2", &[]).ends(3, &["edges were covered"]);
    edit(&folder, "Calculator.tio", "answer := a + b", "answer := min(a + b, 25)");
    assert_eq!(verify(&folder, 1)["blame"], "Calculator");
}

#[test]
fn an_input_that_the_surroundings_do_not_mention_is_never_sent() {
    let folder = service();
    let idle = "initial state Idle { double?(n) { held := n; y := 0 } -> Busy }";
    // Nobody waits for what it provokes.
    let poked = "input poke\n initial state Idle { poke? { y := 0 } -> Busy\n\
                 double?(n) { held := n; y := 0 } -> Busy }";
    edit(&folder, "m.tio", idle, poked);
    folder.run("verify", &[]).ends(1, &["failed  the parts fit"]);

    let user = "component User { output ask(n: int[0, 9])  input answer(n: int[0, 18])
                  initial state Idle { lazy ask!(_) -> Waiting }
                  state Waiting { answer?(_) -> Idle } }";
    folder.write("m.tio", &(folder.read("m.tio") + user));
    edit(&folder, "tioco.toml", "[test]", "[test]\nenv = 'User'");
    folder.run("verify --integrate", &[]).ends(0, &["assumed the surroundings keep to User"]);

    // Only the surroundings mention `answer`.
    let passes = "component Passes { input ask(n: int[0, 9])  output double(n: int[0, 9])  clock t
                    initial state Idle { ask?(_) { t := 0 } -> Busy }
                    state Busy { double!(_) when t <= 1s -> Idle } }";
    folder.write("passes.tio", passes);
    edit(&folder, "tioco.toml", "'Promise'", "'passes.tio'");
    folder.run("verify", &[]).ends(0, &["proved  Whole refines Passes"]);
    edit(&folder, "passes.tio", "1s", "999ms");
    folder.run("verify", &[]).ends(1, &["failed  Whole refines Passes"]);

    folder.write("m.tio", &folder.read("m.tio").replace(user, &user.replace("ask", "aks")));
    folder.run("verify", &[]).ends(2, &["no input or output `aks`"]);
}

/// The sender may wait for ever, and the controller leaves it the window (5s, 10s].
fn assembled(window: &str) -> Folder {
    let model = include_str!("../../examples/assembly/window.tio");
    let folder = Folder::new(model);
    let prompt = format!("message! when {window}");
    folder.write("built.tio", &model.replace("lazy message! when x > 5s", &prompt));
    folder.run("assemble m.tio -o assembled.tio", &[]).ends(0, &[]);
    let programs = ["Sender", "Receiver"].map(|it| program(it, "built.tio", &format!(":{it}")));
    let head = HEAD.replace("m.tio:Whole", "assembled.tio:Assembled");
    folder.write("tioco.toml", &(head + &programs.concat()));
    folder
}

#[test]
fn the_parts_of_an_assembled_system_keep_to_their_narrowed_windows() {
    let folder = assembled("6s <= x <= 10s");
    folder.run("verify --integrate", &[]).ends(0, &["the tests of its 2 parts"]);
    edit(&folder, "tioco.toml", "assembled.tio:Assembled", "m.tio:Exchange");
    folder.run("verify", &[]).ends(1, &["failed  the parts fit"]);

    let folder = assembled("6s <= x <= 12s");
    assert_eq!(verify(&folder, 1)["blame"], "Sender");
    assert_eq!(folder.run("integrate --json", &[]).ends(1, &[]).json()["blame"], "Sender");
}

#[test]
fn a_controller_leaves_no_margin_on_the_wall_clock() {
    let folder = assembled("6s <= x <= 10s");
    let sender = program("Sender", "built.tio", ":Sender");
    let silent = "[components.Sender]\ntime = 'real'\ncommand = ['cat']\n";
    edit(&folder, "tioco.toml", &sender, silent);
    folder.run("verify --duration 10ms", &[]).ends(3, &["open    the parts also fit"]);
}

/// Only the source, which is no neighbour of the sink, keeps the values below 8. What the relays
/// hold is not seen, so the whole context has many states.
#[test]
fn a_large_context_is_stood_in_for_but_has_the_last_word() {
    let model = "
        component Source { output item[0](v: int[0, 9])  input credit[0]
          initial state Ready { lazy item[0]!(any v) when v < 8 -> Spent }
          state Spent { credit[0]? -> Ready } }
        component Relay(i: int[0, 2]) {
          input  item[i](v: int[0, 9]), credit[i + 1]
          output item[i + 1](v: int[0, 9]), credit[i]
          clock  x
          var    held: int[0, 9]
          var    may_send: bool = true
          initial state Empty { item[i]?(v) { held := v; x := 0 } -> Full }
          state Full { item[i + 1]!(held) when may_send && 1s <= x <= 2s { may_send := false; x := 0 } -> Freed }
          state Freed { credit[i]! when x <= 1s -> Empty }
          always { credit[i + 1]? when !may_send { may_send := true; x := 0 } } }
        component Sink { input item[3](v: int[0, 9])  output credit[3]  clock y
          initial state Idle { item[3]?(v) { y := 0 } -> Busy }
          state Busy { credit[3]! when y <= 1s -> Idle } }
        system Whole = Source || Relay(0) || Relay(1) || Relay(2) || Sink";
    let status = |guard: &str, steps: &str| {
        let folder = project(model, &["Sink"]);
        edit(&folder, "tioco.toml", "300", steps);
        edit(&folder, "Sink.tio", "item[3]?(v) {", &format!("item[3]?(v) when {guard} {{"));
        let result = folder.run("verify --json", &[]).json();
        result["components"]["Sink"]["status"].as_str().unwrap().to_string()
    };
    assert_eq!(status("true", "300"), "tested");
    assert_eq!(status("v != 0", "300"), "failed");
    assert_ne!(status("v < 8", "12"), "failed");
}
