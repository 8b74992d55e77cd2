//! Starting, stopping and resetting a system by commands and actions.

use crate::{Tester, assert_has, refusal};

#[test]
fn commands_run_in_order_around_each_run() {
    let log = std::env::temp_dir().join(format!("tioco-systems-{}", std::process::id()));
    let note = |word: &str| format!("['sh', '-c', 'echo {word} >> {}']", log.display());
    let take = || {
        let text = std::fs::read_to_string(&log).unwrap();
        std::fs::remove_file(&log).unwrap();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let (start, ready, stop) = (note("start"), note("ready"), note("stop"));
    let settings = format!("start = {start}\nready-command = {ready}\nstop = {stop}");
    Tester::open(&settings, &["cat"]).unwrap().restart();
    assert_eq!(take(), "start ready stop start ready stop");
    Tester::open(&format!("{settings}\nreset.command = {}", note("reset")), &["cat"])
        .unwrap()
        .restart();
    assert_eq!(take(), "start ready reset reset stop");
}

#[test]
fn a_system_that_does_not_come_up_is_explained() {
    let failing = "start = ['sh', '-c', 'echo no board; exit 4']";
    assert_has(refusal(failing, &["cat"]), "exited with status 4\\nno board");
    assert_has(refusal("ready-command = ['false']\ntimeout = '50ms'", &["cat"]), "did not satisfy");
    assert_has(refusal("ready-log = 'up'", &["true"]), "before it was ready");
    let mut tester = Tester::shell("ready-log = 'up {_}'", "sleep 0.05; echo up now >&2; cat");
    assert_eq!(tester.link.error_output(), "up now\n");
}

#[test]
fn an_action_resets() {
    let settings = "inputs.set = 'SET {n}'\nreset = { action = 'set 0', expect = 'cleared' }";
    let script = "while read _ n; do
                    if [ $n = 0 ]; then sum=0; echo cleared; else echo \"length[0] $((sum += n))\"; fi
                  done";
    let mut tester = Tester::shell(settings, script);
    for _ in 0..2 {
        tester.send("set 5");
        assert_eq!(tester.next(), "length[0] 5");
        tester.restart();
    }
}
