//! How long `generate --intentions` takes, and how much memory, from the start of the process.

use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

const FLOW: [&str; 6] =
    ["--intention", "finishFlow(10)", "--pin", "t=b", "--pin", "d=newDossier d stampNeeded false"];

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let cases: [(&str, &str, &[&str]); 5] = [
        ("finishFlow below 10 events", "taxation/taxation.coopn", &FLOW),
        ("subUniformity over 32 bits", "banking/banking.coopn", &["--intention", "anyAmount"]),
        ("all of the banking server", "banking/banking.coopn", &[]),
        ("all of the vending machine", "vending/vending.coopn", &[]),
        ("the card reader", "door/door.tio:Reader", &[]),
    ];
    println!("{:<28} {:>8} {:>10} {:>10} {:>8}", "", "tests", "wall", "processor", "memory");
    for (name, model, options) in cases {
        let intentions = format!("examples/{}.satel", model.split('.').next().unwrap());
        let mut command = Command::new(env!("CARGO_BIN_EXE_tioco"));
        command.args([
            "generate",
            "--json",
            &format!("examples/{model}"),
            "--intentions",
            &intentions,
        ]);
        command.args(options).arg("-o").arg(folder.path().join("suite.jsonl"));
        let began = Instant::now();
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let report: serde_json::Value =
            serde_json::from_reader(child.stdout.take().unwrap()).unwrap();
        let (used, wall) = (child.wait4().unwrap(), began.elapsed());
        assert!(used.status.success(), "{report}");
        let (processor, megabytes) =
            (used.rusage.utime + used.rusage.stime, used.rusage.maxrss >> 20);
        println!(
            "{name:<28} {:>8} {wall:>10.1?} {processor:>10.1?} {megabytes:>5} MB",
            report["tests"].to_string()
        );
    }
}
