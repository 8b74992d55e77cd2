//! Programs that go wrong, and testers that are stopped.

use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{ECHO, Folder, Run, TIOCO, eventually};

const TEST: &str = "test m.tio --seed 1 --latency 500ms --no-shrink --steps 6";
const ECHOES: &str = "while read word n; do echo pong $n; done";

fn test(script: &str) -> Run {
    Folder::new(ECHO).shell(TEST, script)
}

#[test]
fn a_crash_fails_with_the_end_of_standard_error() {
    let run = test("read line; seq 100000 >&2; echo out of cheese >&2; exit 7");
    let run = run.ends(1, &["exited with status 7", "100000\n  out of cheese", "ping"]);
    assert!(run.stdout.len() < 2000);
    test("read line; kill -SEGV $$").ends(1, &["SIGSEGV"]);
    test("exit 1").ends(1, &["exited with status 1"]);
}

#[test]
fn a_hang_fails_on_the_wall_clock_and_is_inconclusive_in_virtual_time() {
    let folder = Folder::new(&ECHO.replace("10s", "50ms"));
    let options = format!("{TEST} --program-timeout 1s");
    folder.shell(&options, "exec sleep 600").ends(1, &["was due by", "sets the deadline"]);
    let options = "test m.tio --time virtual --program-timeout 200ms";
    folder.shell(options, "exec sleep 600").ends(3, &["did not answer `@wait`"]);
}

#[test]
fn a_flood_ends_the_run() {
    test("exec yes pong 1").ends(1, &["`pong 1`"]);
    test("exec cat /dev/zero").ends(1, &["a line of over 1 MiB"]);
    let options = format!("{TEST} --ignore noise --duration 2s --program-timeout 1s");
    let run = Folder::new(&ECHO.replace("10s", "50ms")).shell(&options, "exec yes noise");
    // Where tioco keeps up with the noise, the missing answer shows instead.
    let causes = ["floods", "was due by", "held the program up"];
    assert!(causes.iter().any(|cause| run.stdout.contains(cause)), "{}", run.stdout);
}

#[test]
fn a_missing_answer_does_not_pass_under_ignored_chatter() {
    let folder = Folder::new(&ECHO.replace("10s", "100ms"));
    folder.run("generate m.tio --cover edges -o s.jsonl", &[]).ends(0, &[]);
    folder.shell("test m.tio --steps 2 --no-shrink --trace t.jsonl", "cat > /dev/null");
    for command in
        ["test m.tio --steps 20 --no-shrink", "run s.jsonl --retries 0", "replay m.tio t.jsonl"]
    {
        let run = folder
            .shell(&format!("{command} --ignore noise --program-timeout 200ms"), "exec yes noise");
        assert!(matches!(run.status, Some(1 | 3)), "{command}: {}", run.stdout);
    }
}

#[test]
fn a_closed_stream_fails() {
    test("exec sleep 600 >&-").ends(1, &["closed its standard output"]);
    test("exec sleep 600 <&-").ends(1, &["closed its standard input"]);
}

#[test]
fn garbage_fails_and_is_shown_safely() {
    test("read line; echo pang 1; cat").ends(1, &["`pang 1`"]);
    test("read line; echo pong 10; cat").ends(1, &["`pong 10`"]);
    let run = test(r"read line; printf '\377\033[2J\n'; cat").ends(1, &["UTF-8"]);
    assert!(!run.stdout.contains('\x1b'));
}

#[test]
fn an_orderly_end_passes_only_where_the_model_is_done() {
    let once = "read word n; echo pong $n";
    test(once).ends(1, &["exited with status 0"]);
    let model = ECHO.replace("-> Idle }", "-> Done }\n state Done {}");
    Folder::new(&model).shell(TEST, once).ends(0, &[]);
    Folder::new(&model).shell(TEST, &format!("{once}; exit 1")).ends(1, &["status 1"]);
}

/// A zombie has ended, whether or not anything reaps it.
fn is_running(id: &str) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
    let can_be_signalled = || Command::new("sh").args(["-c", "kill -0 $0", id]).output().unwrap();
    !stat.contains(") Z ") && can_be_signalled().status.success()
}

#[test]
fn no_child_outlives_a_run() {
    let folder = Folder::new(ECHO);
    folder.shell(TEST, &format!("sleep 600 & echo $$ $! >> ids; {ECHOES}")).ends(0, &[]);
    assert_ne!(folder.read("ids"), "");
    eventually(|| !folder.read("ids").split_whitespace().any(is_running));
}

#[test]
fn no_child_outlives_a_signal_and_the_trace_is_kept() {
    // Otherwise tioco would inherit from `nohup cargo test` that it is to ignore this.
    signal_hook::flag::register(Signal::HUP.as_raw(), std::sync::Arc::default()).unwrap();
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
        let folder = Folder::new(&ECHO.replace("10s", "10min"));
        let script = "read word n; echo pong $n; read line; sleep 600 & echo $$ $! > ids; wait";
        let options = "test m.tio --seed 1 --latency 200ms --duration 1h";
        let tester = folder.start(options, &["sh", "-c", script]);
        eventually(|| folder.read("ids").ends_with('\n'));
        kill_process(Pid::from_child(&tester), signal).unwrap();
        let run = Run::of(tester);
        eventually(|| !folder.read("ids").split_whitespace().any(is_running));
        if signal != Signal::KILL {
            run.ends(3, &["interrupted", "Echo-1.trace.jsonl"]);
            folder.run("monitor m.tio Echo-1.trace.jsonl", &[]).ends(0, &["2 inputs, 1 output"]);
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_child_with_a_process_group_of_its_own_ends_too() {
    let folder = Folder::new(ECHO);
    let script = format!(
        "rm -f up; setsid sh -c 'echo $$ >> ids; touch up; exec sleep 600' & \
         until [ -e up ]; do sleep 0.01; done; {ECHOES}"
    );
    folder.shell(TEST, &script).ends(0, &[]);
    assert_ne!(folder.read("ids"), "");
    eventually(|| !folder.read("ids").split_whitespace().any(is_running));
}

#[test]
#[cfg(target_os = "linux")]
fn no_command_outlives_a_signal() {
    for (key, signal) in [("build", Signal::TERM), ("build", Signal::KILL), ("start", Signal::KILL)]
    {
        let folder = Folder::new(ECHO);
        let setting = format!("{key} = ['sh', '-c', 'sleep 600 & echo $$ $! > ids; wait']");
        folder.write("tioco.toml", &format!("[components.Echo]\ncommand = ['cat']\n{setting}"));
        let tester = folder.start("test m.tio --project .", &[]);
        eventually(|| folder.read("ids").ends_with('\n'));
        kill_process(Pid::from_child(&tester), signal).unwrap();
        let run = Run::of(tester);
        eventually(|| !folder.read("ids").split_whitespace().any(is_running));
        if signal != Signal::KILL {
            run.ends(3, &["interrupted"]);
        }
    }
}

#[test]
fn a_hang_up_is_ignored_under_nohup() {
    let folder = Folder::new(ECHO);
    let script = format!("trap '' HUP; exec \"$0\" {TEST} -- sh -c 'kill -HUP $PPID; {ECHOES}'");
    let mut shell = Command::new("sh");
    let output = shell.args(["-c", &script, TIOCO]).current_dir(folder.path("")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_kill_while_shrinking_does_not_replace_the_failure() {
    let script =
        "[ -e ran ] && kill -KILL $$; touch ran; read word n; echo pong $(((n + 1) % 10)); cat";
    let options = "test m.tio --seed 1 --latency 500ms --shrink-time 1s";
    Folder::new(ECHO).shell(options, script).ends(1, &["has the wrong value", "again in 0 of"]);
}

#[test]
fn a_long_line_that_could_be_right_is_inconclusive() {
    let options = format!("{TEST} --ignore log{{_}}");
    Folder::new(ECHO).shell(&options, "exec cat /dev/zero").ends(3, &["1 MiB, which is the limit"]);
}
