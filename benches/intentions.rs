//! How long `generate --intentions` takes, and how much memory, from the start of the process.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let suite = folder.path().join("suite.jsonl");
    let written = ["-o", suite.to_str().unwrap()];
    let flow = |name: &str, (taxer, needs_stamp): (&str, bool), options: &[&str], tests| {
        let pins =
            [format!("--pin=t={taxer}"), format!("--pin=d=newDossier d stampNeeded {needs_stamp}")];
        let options = [&["--intention=finishFlow(10)", &pins[0], &pins[1]], options].concat();
        measure(name, "taxation/taxation.coopn", &options, tests);
    };
    println!("{:<36} {:>8} {:>10} {:>10} {:>8}", "", "tests", "wall", "processor", "memory");
    flow("finishFlow below 10 events", ("b", false), &written, 528_169);
    flow("  printed in HML", ("b", false), &["--hml"], 528_169);
    flow("  a junior taxer, and a stamp", ("b", true), &["--hml"], 160_682);
    flow("  a senior taxer, and a stamp", ("l", true), &["--hml"], 393_029);
    for (name, prefix, tests) in [
        ("no stamp", ("b", false), 1_478_938),
        ("junior", ("b", true), 387_908),
        ("senior", ("l", true), 1_160_330),
    ] {
        flow(
            &format!("  two calls at once, {name}"),
            prefix,
            &["--hml", "--simultaneous=2"],
            tests,
        );
    }
    measure(
        "subUniformity over 32 bits",
        "banking/banking.coopn",
        &["--intention=anyAmount", "--hml"],
        2,
    );
    measure("all of the banking server", "banking/banking.coopn", &written, 478);
    measure("all of the vending machine", "vending/vending.coopn", &written, 270);
    measure("the card reader", "door/door.tio:Reader", &written, 6);
}

fn measure(name: &str, model: &str, options: &[&str], tests: usize) {
    let intentions = format!("examples/{}.satel", model.split('.').next().unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_tioco"));
    command.args(["generate", &format!("examples/{model}"), "--intentions", &intentions]);
    let began = Instant::now();
    let mut child = command.args(options).stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let report = lines.filter(|line| !line.starts_with("HML(")).collect::<Vec<_>>().join("\n");
    let (used, wall) = (child.wait4().unwrap(), began.elapsed());
    assert!(used.status.success() && report.contains(&format!("wrote {tests} tests")), "{report}");
    let (processor, megabytes) = (used.rusage.utime + used.rusage.stime, used.rusage.maxrss >> 20);
    println!("{name:<36} {tests:>8} {wall:>10.1?} {processor:>10.1?} {megabytes:>5} MB");
}
