//! The commands, as a user runs them.

use crate::harness::{ECHO, Folder, Run, TIOCO, eventually, example};

const SERVER: &str = "
component Server {
  input  open, quote(id: int[0, 999999])
  output opened(id: int[0, 999999]), known, unknown
  clock  x
  var    id: int[0, 999999], asked: int[0, 999999]
  initial state Start { open? { x := 0 } -> Opening }
  state Opening { opened!(any n) when x <= 1s { id := n; x := 0 } -> Open }
  state Open { quote?(n) when 2s <= x <= 2s + 1ms { asked := n; x := 0 } -> Asked }
  state Asked {
    known!   when asked == id && x <= 1s -> Start
    unknown! when asked != id && x <= 1s -> Start
  }
}";

fn simulated(folder: &Folder, options: &str, seed: u64) -> Run {
    let seed = seed.to_string();
    folder.run(options, &[TIOCO, "simulate", "m.tio", "--time", "virtual", "--seed", &seed])
}

/// With a suite of six tests.
fn echo() -> Folder {
    let folder = Folder::new(ECHO);
    let six = ECHO.replace("Idle { ping?(n) {", "Idle { ping?(n) when n > 5 { last := n; x := 0 } -> Busy\n ping?(n) when n == 5 { last := n; x := 0 } -> Busy\n ping?(n) when n < 5 {");
    folder.write("m.tio", &six);
    folder
        .run("generate m.tio --purpose pong,pong --max-tests 6 -o s.jsonl", &[])
        .ends(0, &["6 tests"]);
    folder
}

#[test]
fn later_inputs_follow_the_values_and_times_that_the_program_chose() {
    let folder = Folder::new(SERVER);
    folder.run("generate m.tio --purpose known --loops 0 -o s.jsonl", &[]).ends(0, &["1 test"]);
    for seed in 0..5 {
        simulated(&folder, "run s.jsonl --time virtual --retries 0", seed).ends(0, &["1 of 1"]);
    }
}

#[test]
fn a_suite_is_the_same_for_any_number_of_threads() {
    let folder = Folder::new(include_str!("../../examples/avionics/avionics.tio"));
    let [one, three] = [1, 3].map(|jobs| {
        let options = format!(
            "generate m.tio --purpose TargetPositionTrackFinish --max-tests 9000 --jobs {jobs} -o s"
        );
        folder.run(&options, &[]).ends(0, &["9000 tests", "more than the limit"]);
        folder.read("s")
    });
    assert!(one == three);
}

#[test]
fn an_unreachable_purpose_says_how_far_it_got_and_writes_nothing() {
    let purpose = "purpose P for Echo = ping?(n) when n == 3, pong!(3), pong!(any n) when n > 9";
    let folder = Folder::new(&format!("{ECHO}\n{purpose}"));
    folder.write("s.jsonl", "kept");
    let parts = ["cannot be reached", "Step3, after ping?, pong!", "n > 9"];
    folder.run("generate m.tio --purpose P -o s.jsonl", &[]).ends(1, &parts);
    assert_eq!(folder.read("s.jsonl"), "kept");
}

#[test]
fn shards_add_up_and_a_missing_or_foreign_one_is_refused() {
    let folder = echo();
    for shard in 1..=3 {
        let options = format!("run s.jsonl --time virtual --jobs 2 --shard {shard}/3 -o r{shard}");
        simulated(&folder, &options, 0).ends(0, &["2 of 2"]);
    }
    let merged = folder.run("report r3 r1 r2 --junit all.xml --json", &[]).ends(0, &[]).json();
    assert_eq!((&merged["tests"], &merged["passed"]), (&6.into(), &6.into()));
    assert_eq!(folder.read("all.xml").matches("<testcase ").count(), 6);
    folder.run("report r1 r3", &[]).ends(2, &["shard 2/3 are missing"]);
    folder.run("report r1 r1 r2 r3", &[]).ends(2, &["1/3 is there already"]);

    let results = folder.read("r2");
    folder.write("r2", &results[..results.len() - 20]);
    folder.run("report r1 r2 r3", &[]).ends(3, &["only 5 of 6"]);
    folder.run("generate m.tio --cover edges -o other.jsonl", &[]).ends(0, &[]);
    simulated(&folder, "run other.jsonl --time virtual --shard 2/3 -o r2", 0);
    folder.run("report r1 r2 r3", &[]).ends(2, &["another suite"]);
}

#[test]
fn a_suite_runs_without_its_model_and_tells_when_that_has_changed() {
    let folder = Folder::new(ECHO);
    folder.run("generate door.tio --cover states -o s.jsonl", &[]).ends(0, &[]);
    let run = || folder.run("run s.jsonl --time virtual --json", &[&example("door"), "--virtual"]);
    folder.write("door.tio", &folder.read("door.tio").replace("80ms", "8ms"));
    assert_eq!(run().ends(0, &["door.tio has changed"]).json()["model_changed"], true);
    std::fs::remove_file(folder.path("door.tio")).unwrap();
    folder
        .write("s.jsonl", &format!("\u{feff}{}", folder.read("s.jsonl").replace('\n', "\r\n\r\n")));
    assert_eq!(run().ends(0, &[]).json()["model_changed"], false);
}

#[test]
fn a_run_that_reaches_no_goal_is_inconclusive() {
    let folder = Folder::new(&ECHO.replace("pong!(last) when x <= 10s", "lazy pong!(last)"));
    folder.run("generate m.tio --purpose pong -o s.jsonl", &[]).ends(0, &[]);
    let mute = "while read -r line; do case $line in @*) echo @idle;; esac; done";
    folder
        .shell("run s.jsonl --time virtual -o r --junit j.xml", mute)
        .ends(3, &["no test passed"]);
    assert!(folder.read("r").contains("\"attempts\":3") && folder.read("j.xml").contains("<error"));
    folder.shell("run s.jsonl --time virtual --filter absent", mute).ends(3, &["no test passed"]);
}

#[test]
fn an_interrupted_run_keeps_its_results() {
    let folder = echo();
    let script = format!(
        "[ -e started ] && exec sleep 60; touch started; exec {TIOCO} simulate m.tio --time virtual"
    );
    let child = folder.start("run s.jsonl --time virtual -o r", &["sh", "-c", &script]);
    eventually(|| folder.read("r").lines().count() == 2);
    let pid = rustix::process::Pid::from_child(&child);
    rustix::process::kill_process(pid, rustix::process::Signal::INT).unwrap();
    Run::of(child).ends(3, &["only 1 of 6"]);
    folder.run("report r", &[]).ends(3, &["1 passed"]);
}

#[test]
fn a_damaged_suite_is_refused_before_any_program_starts() {
    let folder = echo();
    let suite = folder.read("s.jsonl");
    for (old, new, message) in [
        ("\"tioco_suite\":1", "\"tioco_suite\":2", "s.jsonl:1: this has format 2"),
        ("10s", "11s", "s.jsonl:1: the suite's copy of its model has been edited"),
        ("\"via\":\"0 0.0\"", "\"via\":\"0 0.9\"", "s.jsonl:2: step 1 is no step"),
        ("\"in\":\"ping 6\"", "\"in\":\"ping 66\"", "s.jsonl:2: step 1"),
        ("{\"test\":6", "{\"test\":6,,", "s.jsonl:7:"),
    ] {
        assert!(suite.contains(old), "{old} is not in {suite}");
        folder.write("s.jsonl", &suite.replacen(old, new, 1));
        folder.shell("run s.jsonl", "touch started").ends(2, &[message]);
        folder.run("mutate s.jsonl", &[]).ends(2, &[message]);
    }
    assert!(!folder.path("started").exists());
    folder.run("generate m.tio --cover edges -o m.tio", &[]).ends(2, &["will not be overwritten"]);
    folder.shell("run s.jsonl -o r --junit r", "true").ends(2, &["the same file"]);
    folder.run("generate m.tio --purpose ping;pong -o x", &[]).ends(2, &["put commas"]);
    folder.run("generate m.tio --purpose ping,pong, -o x", &[]).ends(0, &[]);
    folder.write(
        "p.tio",
        &include_str!("../../examples/pipeline/pipeline.tio").replace("= 500", "= 70"),
    );
    folder.run("generate p.tio --cover edges -o x", &[]).ends(3, &["72 clocks"]);
    folder.run("generate m.tio --purpose ping,pog -o x", &[]).ends(2, &["no action `pog`", "pong"]);
}

#[test]
fn mutate_lists_survivors_by_line() {
    let folder = Folder::new(SERVER);
    folder.run("generate m.tio --purpose known --loops 0 -o s.jsonl", &[]).ends(0, &[]);
    let json = folder.run("mutate s.jsonl --json", &[]).ends(1, &[]).json();
    let survivors = json["mutants"]["survivors"].as_array().unwrap();
    assert!(survivors.iter().any(|it| it["line"] == 12 && it["kind"] == "dropped"), "{json}");
    assert!(!survivors.iter().any(|it| it["line"] == 11 && it["kind"] == "dropped"), "{json}");
    folder.run("mutate s.jsonl --min-score 30", &[]).ends(0, &["survived: m.tio:12"]);
}
