//! Each obligation, met and unmet.

use crate::harness::{Folder, alone};
use crate::project::{HEAD, SERVICE, edit, program, project, service, tested, verify};

#[test]
fn a_pass_says_what_was_proved_tested_and_assumed() {
    let folder = service();
    let lines = [
        "proved  the parts fit",
        "proved  Whole refines Promise",
        "tested  Back: 300 steps",
        "assumed messages",
    ];
    folder.run("verify --junit all.xml", &[]).ends(0, &lines);
    assert!(folder.read("all.xml").contains(r#"tests="6" skipped="1" failures="0" errors="0""#));
    folder.run("verify --junit Back.tio", &[]).ends(2, &["will not be overwritten"]);
}

#[test]
fn a_component_without_a_program_leaves_the_whole_open() {
    let folder = project(SERVICE, &["Front"]);
    let result =
        folder.run("verify --json --junit all.xml", &[]).ends(3, &["[components.Back]"]).json();
    assert_eq!(result["components"]["Front"]["verdict"], "pass");
    assert_eq!(result["components"]["Back"]["verdict"], "inconclusive");
    assert!(folder.read("all.xml").contains(r#"failures="0" errors="1""#));
}

#[test]
fn a_fault_in_the_models_is_named_and_no_program_runs() {
    for (old, new, named) in [
        ("doubled!(2 * held)", "doubled!(3 * held)", "sound in itself\" does not hold for Back"),
        ("doubled?(n) {", "doubled?(n) when n < 18 {", "\"the parts fit\" does not hold"),
        ("y <= 2s", "y <= 3s", "\"Whole refines Promise\" does not hold"),
    ] {
        let folder = service();
        edit(&folder, "m.tio", old, new);
        edit(&folder, "tioco.toml", "command = [", "command = ['/no/such/program', ");
        folder.run("verify", &[]).ends(1, &[named, "no program was run", "m.tio:"]);
        let result = verify(&folder, 1);
        assert!(result.get("blame").is_none() && !result["trace"].as_array().unwrap().is_empty());
    }
}

#[test]
fn a_refinement_that_is_only_sampled_is_open() {
    let folder = service();
    edit(&folder, "m.tio", "t <= 4s -> Idle }", "t <= 4s -> Idle\n lazy tau -> Owing }");
    folder
        .run("verify --timeout 2s", &[])
        .ends(3, &["open    Whole refines Promise", "sampled run", "tested  Back"]);
}

#[test]
fn a_mistake_in_the_project_is_named() {
    for (old, new, message) in [
        ("components.'Back'", "components.Bakc", "no component `Bakc`"),
        ("sources = ['Back.tio']", "sources = ['gone.c']", "in `Back`: cannot read"),
        ("sources = ['Back.tio']", "build = ['sh', '-c', 'echo oops; exit 4']", "status 4\n"),
        ("model = 'm.tio:Whole'", "", "names no model"),
    ] {
        let folder = service();
        edit(&folder, "tioco.toml", old, new);
        folder.run("verify", &[]).ends(2, &[message]);
    }
}

#[test]
fn replicas_share_a_table_and_renamed_parts_keep_their_own_words() {
    let model = "
        component Worker(id: int[0, 2]) {
          input job  output done(by: int[0, 2])  clock x
          initial state Idle { job? { x := 0 } -> Busy }
          state Busy { done!(id) when x <= 1s -> Idle }
        }
        system Whole = for i: int[0, 2] { rename(Worker(i), job -> job[i], done -> done[i]) }";
    let folder = Folder::new(model);
    let all = HEAD.to_string() + &program("Worker", "m.tio", ":Worker({id})");
    folder.write("tioco.toml", &all);
    assert_eq!(tested(&verify(&folder, 0)), ["Worker(0)", "Worker(1)", "Worker(2)"]);
    folder.write("tioco.toml", &(all + &program("Worker( 1 )", "m.tio", ":Worker(2)")));
    assert_eq!(verify(&folder, 1)["blame"], "Worker(1)");
}

#[test]
fn one_program_can_implement_a_declared_system() {
    let folder =
        Folder::new(&SERVICE.replace("system Whole =", "system Whole = Both\nsystem Both ="));
    folder.write("tioco.toml", &(HEAD.to_string() + &program("Both", "m.tio", ":Both")));
    assert_eq!(tested(&verify(&folder, 0)), ["Both"]);
}

#[test]
fn a_second_part_is_tested_from_its_hand_over() {
    let model = "
        component First { output go  clock x
          initial state A { go! when x <= 5s -> B }  state B {} }
        component Second { input go  output end  clock y
          initial state A { go? -> B }  state B { end! when 1s <= y <= 2s -> C }  state C {} }
        system Whole = sequence(First, Second, go)";
    let folder = project(model, &["First", "Second"]);
    // This program counts from its own start.
    assert_eq!(verify(&folder, 1)["blame"], "Second");
    edit(&folder, "Second.tio", "go? ->", "go? { y := 0 } ->");
    folder.run("verify", &[]).ends(0, &["only the active one runs"]);
    folder.run("integrate", &[]).ends(2, &["takes turns"]);
}

/// Each program conforms to its projection, and the whole does not conform.
#[test]
fn the_counterexample_to_kanso_and_chebaro_is_not_passed() {
    let machine = |edges: &str| format!("digraph {{ __start0 -> s; {edges} }}");
    let folder = Folder::new(
        "import \"one.dot\" as One\nimport \"two.dot\" as Two\nsystem Whole = One || Two",
    );
    folder.write("one.dot", &machine(r#"s -> s [label="i/a"]; s -> s [label="i/b"]"#));
    let two = r#"s -> s [label="a/x"]; s -> t [label="j/y"]; t -> t [label="j/y"]"#;
    folder.write("two.dot", &machine(two));
    folder.write("only_a.dot", &machine(r#"s -> s [label="i/a"]"#));
    folder.write("with_z.dot", &machine(&format!(r#"{two}; t -> t [label="a/z"]"#)));
    let programs = program("One", "only_a.dot", "") + &program("Two", "with_z.dot", "");
    folder.write("tioco.toml", &(HEAD.to_string() + &programs));
    folder.run("verify", &[]).ends(1, &["not mutually accepting", "`Two` does not specify"]);
    assert_eq!(
        folder.run("integrate --json", &[]).ends(1, &[]).json()["misfit"]["receiver"],
        "Two"
    );

    folder.write("two.dot", &machine(&format!(r#"{two}; t -> t [label="a/x"]"#)));
    assert_eq!(verify(&folder, 1)["blame"], "Two");
    assert_eq!(folder.run("integrate --json", &[]).ends(1, &[]).json()["blame"], "Two");
    folder.write("with_z.dot", &folder.read("two.dot"));
    folder.run("verify --integrate", &[]).ends(0, &["tested  the programs also conform"]);
}

#[test]
fn the_same_counterexample_in_time_is_not_passed() {
    let model = "
        component One { input i  output a, b  clock x
          initial state S { i? { x := 0 } -> T }
          state T { either { a! when x <= 1s -> S  b! when x <= 1s -> S } } }
        component Two { input a, j
          initial state S { a? -> S  j? -> T }  state T { j? -> T } }
        system Whole = One || Two";
    project(model, &["One", "Two"]).run("verify", &[]).ends(1, &["`One` may send `a`"]);
}

#[test]
fn a_fit_that_needs_exact_timing_is_open_on_the_wall_clock() {
    let _alone = alone();
    let model = "
        component Asker { input ask, reply  output request  clock x
          initial state Idle { ask? { x := 0 } -> Asking }
          state Asking { eager request! { x := 0 } -> Waiting }
          state Waiting { reply? when x <= 10020ms -> Idle } }
        component Server { input request  output reply  clock y
          initial state Idle { request? { y := 0 } -> Busy }
          state Busy { reply! when y <= 10s -> Idle } }
        system Whole = Asker || Server";
    let folder = project(model, &["Asker"]);
    let server = "[components.Server]\ntime = 'real'\n\
                  command = ['sh', '-c', 'while read _; do echo reply; done']\n";
    folder.write("tioco.toml", &(folder.read("tioco.toml") + server));
    let note = "the tests allow 30ms early or late, and the margin is only";
    folder.run("verify --steps 12", &[]).ends(3, &["open    the parts also fit", note]);
    edit(&folder, "tioco.toml", "time = 'real'", "time = 'real'\nlatency = '10ms'");
    folder
        .run("verify --steps 12", &[])
        .ends(0, &["the margin is 20ms", "real time (latency 10ms"]);
}
