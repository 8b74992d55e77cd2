//! Honest timing on the wall clock.

use std::process::Command;

use crate::harness::{ECHO, Folder, Run, TIOCO, alone, eventually, example};

const WATCHDOG: &str = "
component Watchdog {
  input kick
  output bark
  clock x
  initial state Armed {
    kick? { x := 0 } -> Armed
    bark! when x >= 1s && x <= 2s { x := 0 } -> Armed
  }
}
component Owner {
  output kick
  clock y
  initial state Awake { kick! when y <= 600ms { y := 0 } -> Awake }
}";

const GREETER: &str = "
component Greeter {
  output hello
  clock x
  initial state Starting { hello! when 100ms <= x <= 200ms -> Done }
  state Done {}
}";

#[test]
fn the_tester_keeps_its_own_deadlines() {
    let program = [TIOCO, "simulate", "m.tio:Watchdog", "--time", "virtual"];
    let options = "test m.tio:Watchdog --env Owner --time virtual --seed 1 --steps 500 --json";
    let result = Folder::new(WATCHDOG).run(options, &program).ends(0, &[]).json();
    assert_eq!((&result["outputs"], &result["inconclusive_episodes"]), (&0.into(), &0.into()));
}

#[test]
fn a_deadline_that_the_tester_misses_is_not_the_programs_fault() {
    let folder = Folder::new(WATCHDOG);
    // Left without a kick for longer than its environment ever would, it never barks.
    let script = "read kick; kill -STOP $PPID; sleep 2.5; kill -CONT $PPID; cat > /dev/null";
    let options = "test m.tio:Watchdog --env Owner --seed 1 --latency 100ms --duration 2s --json";
    let run = folder.shell(options, script);
    assert!(matches!(run.status, Some(0 | 3)), "{}", run.stdout);
    assert_ne!(run.json()["inconclusive_episodes"], 0, "{}", run.stdout);
}

#[test]
fn a_frozen_tester_does_not_fail_the_program() {
    let script =
        "while read word n; do kill -STOP $PPID; echo pong $n; sleep 1; kill -CONT $PPID; done";
    let options = "test m.tio --seed 1 --latency 200ms --steps 2";
    Folder::new(&ECHO.replace("10s", "10ms")).shell(options, script).ends(0, &["1 output"]);
}

#[test]
fn inputs_and_outputs_may_cross() {
    let model = "
component Ticker {
  input flip
  output tick(up: bool)
  clock x
  var up: bool
  initial state Running {
    flip? { up := !up } -> Running
    tick!(up) when 50ms <= x <= 60ms { x := 0 } -> Running
  }
}";
    // Inputs are under way for 100 ms, during which ticks still show the old value.
    let script =
        format!("while read line; do (sleep 0.1; echo $line) & done | '{TIOCO}' simulate m.tio");
    let options = "test m.tio --seed 1 --latency 600ms --duration 2s --json";
    let result = Folder::new(model).shell(options, &script).ends(0, &[]).json();
    assert!(result["inputs"].as_u64() > Some(0) && result["outputs"].as_u64() > Some(0));
}

#[test]
fn time_starts_at_the_ready_line() {
    let (folder, options) =
        (Folder::new(GREETER), "test m.tio --latency 400ms --no-shrink --steps 1");
    let script = "echo loading; sleep 1.5; echo listening; sleep 0.1; echo hello; cat";
    folder.shell(&format!("{options} --ready listening"), script).ends(0, &[]);
    folder
        .shell(&format!("{options} --ignore l{{_}}"), &script.replace("1.5", "600"))
        .ends(1, &["`hello` was due"]);
    folder
        .shell(&format!("{options} --ready up --program-timeout 300ms"), script)
        .ends(3, &["ready line"]);
}

#[test]
#[ignore = "needs python3"]
fn a_slow_start_up_is_not_lateness() {
    let script = "import time\nwhile time.process_time() < 0.4: pass\ntime.sleep(0.15)\nprint('hello', flush=True)\ninput()";
    let _alone = alone();
    Folder::new(GREETER).run("test m.tio --steps 1", &["python3", "-c", script]).ends(0, &[]);
}

#[test]
#[ignore = "needs Linux, with taskset and chrt"]
fn a_starved_program_does_not_fail() {
    let (_alone, folder) = (alone(), Folder::new(""));
    let script = format!(
        "touch started; exec taskset -c 0 chrt --idle 0 '{}' --pace latest",
        example("door")
    );
    let tester =
        folder.start("test door.tio --seed 1 --duration 2s --json", &["sh", "-c", &script]);
    eventually(|| folder.path("started").exists());
    let spin = ["-c", "0", "sh", "-c", "while :; do :; done"];
    let hogs: Vec<_> =
        (0..3).map(|_| Command::new("taskset").args(spin).spawn().unwrap()).collect();
    std::thread::sleep(std::time::Duration::from_secs(2));
    for mut hog in hogs {
        hog.kill().unwrap();
        hog.wait().unwrap();
    }
    let run = Run::of(tester);
    assert!(matches!(run.status, Some(0 | 3)), "{}", run.stdout);
}

#[test]
#[cfg(target_os = "linux")]
fn a_sleep_during_start_up_is_not_lateness() {
    let folder = Folder::new(&ECHO.replace("10s", "10ms"));
    let options = "test m.tio --seed 1 --latency 100ms --no-shrink --steps 4";
    let echoes = |pause| format!("sleep 0.6; while read word n; do {pause} echo pong $n; done");
    eventually(|| {
        let run = folder.shell(options, &echoes(""));
        assert!(matches!(run.status, Some(0 | 3)), "{}", run.stdout);
        run.stdout.contains("inputs were held back")
    });
    folder.run("generate m.tio --cover edges -o s.jsonl", &[]).ends(0, &[]);
    let run = folder.shell("run s.jsonl --latency 100ms", &echoes(""));
    assert!(matches!(run.status, Some(0 | 3)), "{}", run.stdout);
    // The allowance is for the start-up only.
    eventually(|| folder.shell(options, &echoes("sleep 0.5;")).status == Some(1));
}

#[test]
#[ignore = "needs Linux, with taskset"]
fn a_starved_program_whose_children_come_and_go_does_not_fail() {
    let (_alone, folder) = (alone(), Folder::new(&ECHO.replace("10s", "25ms")));
    let spin = ["-c", "0", "sh", "-c", "while :; do :; done"];
    let mut hog = Command::new("taskset").args(spin).spawn().unwrap();
    let script = "while read word n; do nice -n 19 sleep 0.02; echo pong $n; done";
    let program = ["taskset", "-c", "0", "sh", "-c", script];
    let run = folder.run("test m.tio --no-shrink --duration 1s", &program);
    hog.kill().unwrap();
    hog.wait().unwrap();
    assert!(matches!(run.status, Some(0 | 3)), "{}", run.stdout);
}

#[cfg(target_os = "linux")]
const WARMING: &str = "
component Warming {
  input ping
  output warm
  clock x
  initial state Cold {
    warm! when 50ms <= x <= 100ms -> Up
    ping? -> Cold
  }
  state Up { ping? -> Up }
}";

#[test]
#[cfg(target_os = "linux")]
fn a_late_first_read_does_not_excuse_a_deadline_from_the_start() {
    let script = "sleep 0.8; echo warm; cat > /dev/null";
    let (folder, options) = (Folder::new(WARMING), "test m.tio --seed 1 --steps 8 --no-shrink");
    eventually(|| folder.shell(options, script).status == Some(1));
}

#[test]
#[cfg(target_os = "linux")]
fn a_program_that_always_reads_late_is_excused_only_once() {
    let script = "while sleep 0.4; read word n; do echo pong $n; done";
    let folder = Folder::new(&ECHO.replace("10s", "10ms"));
    let options = "test m.tio --seed 1 --steps 12 --no-shrink";
    eventually(|| folder.shell(options, script).status == Some(1));
}
