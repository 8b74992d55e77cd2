//! Retesting only what changed.

use std::fs;

use crate::harness::{Folder, Run};
use crate::project::{SERVICE, edit, project, service, tested, verify};

fn verified() -> Folder {
    let folder = service();
    assert_eq!(tested(&verify(&folder, 0)), ["Front", "Back"]);
    folder
}

#[test]
fn a_fault_is_blamed_and_its_fix_retests_that_component_alone() {
    let folder = verified();
    assert!(tested(&verify(&folder, 0)).is_empty());
    edit(&folder, "Back.tio", "2 * held", "held");
    for _ in 0..2 {
        let result = verify(&folder, 1);
        assert_eq!((tested(&result), &result["blame"]), (vec!["Back"], &"Back".into()));
    }
    edit(&folder, "Back.tio", "doubled!(held)", "doubled!(2 * held)");
    assert_eq!(tested(&verify(&folder, 0)), ["Back"]);
}

#[test]
fn other_settings_are_tested_again() {
    let folder = verified();
    edit(&folder, "tioco.toml", "[components.'Back']", "[components.'Back']\ntimeout = '20s'");
    assert_eq!(tested(&verify(&folder, 0)), ["Back"]);
    for options in ["--fresh", "--seed 2", "--seed 2 --steps 301"] {
        let result = folder.run(&format!("verify --json {options}"), &[]).json();
        assert_eq!(tested(&result), ["Front", "Back"], "{options}");
    }
}

#[test]
fn without_sources_nothing_is_reused() {
    let folder = service();
    edit(&folder, "tioco.toml", "sources = ['Back.tio']", "");
    verify(&folder, 0);
    assert_eq!(tested(&verify(&folder, 0)), ["Back"]);
}

#[test]
fn a_program_that_is_rebuilt_from_the_same_sources_is_tested_again() {
    let folder = service();
    fs::copy("/usr/bin/env", folder.path("launch")).unwrap();
    edit(
        &folder,
        "tioco.toml",
        "['Back.tio']\ncommand = [",
        "['Back.tio']\ncommand = ['./launch', ",
    );
    verify(&folder, 0);
    fs::copy("/usr/bin/nice", folder.path("launch")).unwrap();
    assert_eq!(tested(&verify(&folder, 0)), ["Back"]);
}

#[test]
fn traces_are_judged_again_under_changed_models() {
    let changed = |old: &str, new: &str, status| {
        let folder = verified();
        edit(&folder, "m.tio", old, new);
        tested(&verify(&folder, status)).join(" ")
    };
    assert_eq!(changed("component Front", "// A remark.\n\ncomponent Front", 0), "");
    assert_eq!(changed("t <= 4s", "t <= 5s", 0), "");
    // `Back` may do more, so `Front` may get its answer at a time that was never tried.
    assert_eq!(changed("1s <= y <= 2s", "999ms <= y <= 2s", 0), "Front");

    // The traces break the narrower window, and the program does so again.
    assert!(changed("1s <= y <= 2s", "1s <= y <= 1100ms", 1).ends_with("Back"));
    // No trace has tried the new input.
    let new_input = "input stop\n always { stop? }\n output doubled";
    let folder = verified();
    edit(&folder, "tioco.toml", "spec = 'Promise'", "");
    edit(&folder, "m.tio", "output doubled", new_input);
    assert_eq!(verify(&folder, 1)["trace"][0]["action"], "stop");
}

#[test]
fn a_pass_is_not_reused_when_an_extern_function_answers_differently() {
    let folder = service();
    edit(&folder, "m.tio", "2 * held", "twice(held)");
    folder.write("m.tio", &(folder.read("m.tio") + "extern fn twice(n: int[0, 9]) -> int[0, 18]"));
    let command = "extern = ['sh', '-c', 'while read f n; do echo $((2 * n)); done']";
    edit(&folder, "tioco.toml", "spec = 'Promise'", command);
    verify(&folder, 0);
    // The function also decides what `Front` is sent.
    assert_eq!(tested(&verify(&folder, 0)), ["Front"]);
    edit(&folder, "tioco.toml", "2 * n", "n");
    assert_eq!(verify(&folder, 1)["blame"], "Back");
}

#[test]
fn a_text_is_part_of_a_model_and_its_place_in_the_file_is_not() {
    let model = r#"
        component Echo { input ask  output say(words: text)  clock x
          initial state Idle { ask? { x := 0 } -> Busy }
          state Busy { say!("span: 1") when x <= 1s -> Idle } }
        system Whole = Echo"#;
    let folder = project(model, &["Echo"]);
    verify(&folder, 0);
    edit(&folder, "m.tio", "component", "// A remark.\ncomponent");
    folder.run("verify", &[]).ends(0, &["nothing changed"]);
    edit(&folder, "m.tio", "span: 1", "span: 2");
    assert_eq!(verify(&folder, 1)["blame"], "Echo");
}

#[test]
fn a_damaged_cache_is_ignored() {
    let folder = verified();
    let damages: [fn(String) -> String; 3] =
        [|text| text[..text.len() / 2].into(), |text| text.replace("300", "900"), |_| "\0".into()];
    for damage in damages {
        for entry in fs::read_dir(folder.path(".tioco")).unwrap() {
            let path = entry.unwrap().path();
            fs::write(&path, damage(fs::read_to_string(&path).unwrap())).unwrap();
        }
        assert_eq!(tested(&verify(&folder, 0)), ["Front", "Back"]);
    }
    fs::remove_dir_all(folder.path(".tioco")).unwrap();
    folder.write(".tioco", "not a folder");
    folder.run("verify", &[]).ends(0, &["is not kept"]);
}

#[test]
fn runs_side_by_side_leave_a_usable_cache() {
    let folder = service();
    for run in [(); 3].map(|()| folder.start("verify", &[])) {
        Run::of(run).ends(0, &[]);
    }
    assert!(tested(&verify(&folder, 0)).is_empty());
}

#[test]
fn inputs_at_new_times_are_tested() {
    let folder = service();
    edit(&folder, "tioco.toml", "spec = 'Promise'", "");
    edit(&folder, "Front.tio", "doubled?(n) {", "doubled?(n) when x <= 3s {");
    verify(&folder, 0);
    edit(&folder, "m.tio", "y <= 2s", "y <= 9s");
    assert_eq!(verify(&folder, 1)["blame"], "Front");
}

#[test]
fn a_pass_covers_inputs_that_have_become_fewer() {
    let model = SERVICE.replace("double?(n) {", "double?(n) when n < 99 && n > -99 {");
    let folder = project(&model.replace("Front || Back", "Back"), &["Back"]);
    verify(&folder, 0);
    edit(&folder, "m.tio", "99", "98");
    assert!(tested(&verify(&folder, 0)).is_empty());
    edit(&folder, "m.tio", "n < 98", "n < 100");
    assert_eq!(tested(&verify(&folder, 0)), ["Back"]);
}

#[test]
fn an_invariant_counts_if_it_can_refuse_an_input() {
    for (update, retested) in [("{ x := 0 }", &[][..]), ("", &["Gate"])] {
        let model = format!(
            "component Gate {{ input open  output shut  clock x
               initial state Closed {{ open? {update} -> Open }}
               state Open while x <= 5s {{ lazy shut! {{ x := 0 }} -> Closed }} }}
             system Whole = Gate"
        );
        let folder = project(&model, &["Gate"]);
        verify(&folder, 0);
        edit(&folder, "m.tio", "5s", "5001ms");
        assert_eq!(tested(&folder.run("verify --json", &[]).json()), retested);
    }
}

#[test]
fn a_guard_that_chooses_a_state_or_sets_a_deadline_counts() {
    let chooser = "component C { input put(n: int[0, 3]), ask  output ok  clock x  var k: int[0, 3]
          initial state Idle { put?(n) { k := n; x := 0 } -> Busy }
          state Busy { ok! when k < 3 && x <= 1s -> Open  ok! when k >= 3 && x <= 1s -> Idle }
          state Open { ask? -> Idle  put?(n) { k := n; x := 0 } -> Busy } }
        system Whole = C";
    let hurried = "component C { input ask  output yes  clock x
          initial state Idle { ask? { x := 0 } -> Busy }
          state Busy { yes! when x <= 1s -> Idle } }
        component N { output ask  input yes  clock y  var k: int[0, 3] = 2
          initial state Idle { delayable tau when k < 3 && y <= 1s { y := 0 } -> Idle  lazy ask! -> Waiting }
          state Waiting { yes? { y := 0 } -> Idle } }
        system Whole = C || N";
    for (model, parts) in [(chooser, &["C"][..]), (hurried, &["C", "N"])] {
        let folder = project(model, parts);
        verify(&folder, 0);
        folder.write("m.tio", &model.replace("k < 3", "k < 2").replace("k >= 3", "k >= 2"));
        assert_eq!(tested(&folder.run("verify --json", &[]).json())[..1], ["C"]);
    }
}
