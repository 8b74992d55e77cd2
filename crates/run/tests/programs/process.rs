use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tioco_model::time::MILLISECOND;

use crate::{Tester, assert_has, refusal};

#[test]
fn inputs_are_answered_and_silence_is_vouched_for() {
    let mut tester = Tester::shell("", "while read name n; do echo \"length[1] $n\"; done");
    for _ in 0..2 {
        tester.send("set 7");
        assert_eq!(tester.next(), "length[1] 7");
        let answered = tester.link.now();
        assert!((0..5000).any(|_| {
            assert_eq!(tester.wait(5 * MILLISECOND), "");
            tester.last.as_ref().unwrap().heard > answered
        }));
        tester.restart();
    }
}

#[test]
fn a_tester_that_looks_late_reports_a_wide_interval() {
    let mut tester = Tester::shell("", "read line; echo ok; echo ok; read line");
    tester.send("exists");
    let sent = tester.last.clone().unwrap();
    std::thread::sleep(Duration::from_millis(50));
    assert_eq!(tester.next(), "ok");
    let output = tester.last.clone().unwrap();
    assert!(output.time >= sent.time + 50 * MILLISECOND);
    // A line that was read before an input still comes after it, in order.
    tester.send("exists");
    assert_eq!(tester.next(), "ok");
}

#[test]
fn faults_come_after_earlier_outputs() {
    for (script, expected, finished) in [
        ("exit 0", "exited with status 0", true),
        ("exit 3", "exited with status 3", false),
        ("sleep 60 & exit 4", "exited with status 4", false),
        ("kill -KILL $$", "was killed by signal 9 (SIGKILL)", false),
        ("exec >&-; sleep 60", "closed its standard output", false),
        ("printf ok", "exited with status 0, without ending the line `ok`", false),
        ("echo; echo oops", "printed `oops`, which is not an output", false),
        ("echo exists", "printed `exists`, which is not an output", false),
        ("echo 'length[0] -1'", "`-1` is outside `int[0, 9999]`", false),
        (r"printf 'said \377\n'", "which is not UTF-8", false),
        ("cat /dev/zero", "printed a line of over 1 MiB", false),
    ] {
        let mut tester = Tester::shell("", &format!("echo why >&2; echo ok; {script}"));
        assert_eq!(tester.next(), "ok");
        assert_has(tester.next(), expected);
        assert_eq!(tester.link.has_finished(), finished, "{script}");
        assert_eq!(tester.link.error_output(), "why\n");
    }
    let mut tester = Tester::shell("", "exec <&-; echo ok; sleep 60");
    assert_eq!(tester.next(), "ok");
    // A process that another test is just starting may hold the pipe for a moment.
    let mut answers = (0..100).map(|_| {
        tester.send("exists");
        tester.wait(20 * MILLISECOND)
    });
    assert_eq!(answers.find(|text| !text.is_empty()).unwrap(), "closed its standard input");
    assert_has(refusal("", &["./no-such-program"]), "cannot start `./no-such-program`");
}

#[test]
fn floods_and_deaf_programs_reach_a_limit() {
    assert_has(Tester::shell("ignore = 'y'", "yes").next(), "Limit(\"the program floods");

    let mut deaf = Tester::shell("timeout = '50ms'", "sleep 60");
    let line = format!("say {}", "x".repeat(1 << 16));
    let error = (0..100).find_map(|_| deaf.try_send(&line).err()).unwrap();
    assert_eq!(error.to_string(), "the program did not read its input for 50ms");

    let mut noisy = Tester::shell("", "head -c 1000000 /dev/zero >&2; echo end >&2; echo ok");
    assert_eq!(noisy.next(), "ok");
    let kept = noisy.link.error_output();
    assert!(kept.ends_with("end\n") && kept.len() == 4096);
}

#[test]
fn time_starts_at_the_ready_line() {
    let script = "echo loading; sleep 0.05; echo 'up on 7'; echo ok; read line";
    let mut tester = Tester::shell("ready = 'up on {_}'", script);
    assert!(tester.timing.start.0 <= -15 * MILLISECOND && tester.timing.start.1 == 0);
    assert_eq!(tester.next(), "ok");
    let silent = refusal("ready = 'up'\ntimeout = '30ms'", &["cat"]);
    assert_has(silent, "did not print its ready line within 30ms");
    assert_eq!(Tester::shell("ready = 'up'", "exit 2").next(), "exited with status 2");
}

#[test]
#[cfg(target_os = "linux")]
fn a_busy_start_up_is_waited_for() {
    let work = "(i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done)";
    let script = format!("echo banner; {work}; echo done >&2; read line");
    let mut tester = Tester::shell("ignore = 'banner'", &script);
    let gave_up = tester.timing.start.1 >= 2000 * MILLISECOND;
    assert!(gave_up || tester.link.error_output() == "done\n");
}

#[test]
fn a_reset_exchange_replaces_the_restart() {
    let settings = "reset = { send = 'again', expect = 'fresh' }";
    let script = "while read name n; do case $name in again) echo stale; echo fresh;; \
                  set) exit;; *) echo \"said $$\";; esac; done";
    let mut tester = Tester::shell(settings, script);
    let process_id = |tester: &mut Tester| {
        tester.restart();
        tester.send("exists");
        tester.next()
    };
    let first = process_id(&mut tester);
    assert_eq!(process_id(&mut tester), first);
    tester.send("set 1");
    assert_ne!(process_id(&mut tester), first);
}

#[test]
#[cfg(target_os = "linux")]
fn grandchildren_end_at_a_restart_and_with_the_link() {
    let mut tester = Tester::shell("", "sleep 60 & echo \"said $!\"; wait");
    let first = tester.next();
    tester.restart();
    let second = tester.next();
    drop(tester);
    for output in [first, second] {
        await_end(&output);
    }
}

#[test]
fn an_interrupt_ends_a_wait() {
    let mut tester = Tester::shell("", "sleep 60");
    let flag = tester.interrupted.clone();
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(20));
        flag.store(true, Ordering::Relaxed);
    });
    assert_eq!(tester.next(), "Interrupted");
}

/// The kernel treats the end of the starting thread as it does the death of the tester.
#[test]
#[cfg(target_os = "linux")]
fn a_child_ends_even_if_the_link_is_never_dropped() {
    let abandon = || {
        let mut tester = Tester::shell("", "echo \"said $$\"; exec sleep 60");
        let output = tester.next();
        std::mem::forget(tester);
        output
    };
    await_end(&std::thread::spawn(abandon).join().unwrap());
}

/// Waits for the end of the process whose id is in `said "ID"`.
#[cfg(target_os = "linux")]
fn await_end(output: &str) {
    let id: u32 = output.split('"').nth(1).unwrap().parse().unwrap();
    let began = Instant::now();
    while std::fs::read(format!("/proc/{id}/cmdline")).is_ok_and(|line| !line.is_empty()) {
        assert!(began.elapsed() < Duration::from_secs(20), "{id} is still there");
        std::thread::sleep(Duration::from_millis(1));
    }
}
