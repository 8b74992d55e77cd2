//! `cargo bench --bench suites [-- purposes|covers]`: the time and memory that generating takes,
//! and how many mutants of each example its suites kill.

use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::Value;
use wait4::Wait4;

const PHONE: [&str; 4] = [
    "SendInterruptionDoneMessage",
    "InterruptionEditDisplay",
    "InterruptionAcceptDelete",
    "InterruptionShowMessageNumber",
];

/// The pipeline as a whole has too many clocks.
const EXAMPLES: [&str; 20] = [
    "assembly/window.tio",
    "avionics/avionics.tio:Avionics",
    "courier/courier.tio:Courier",
    "crossing/crossing.tio:Crossing",
    "door/door.tio",
    "grades/grades.tio:Averages",
    "grades/grades.tio:InUse",
    "lamp/lamp.tio",
    "leases/leases.tio",
    "lift/lift.tio:Lift",
    "mealy/systems.tio:Specified",
    "mealy/university.dot",
    "mosquitto/mqtt.tio:Tolerant",
    "operators/choose_pay.tio",
    "operators/mouse_reset.tio:Resettable",
    "operators/mouse_screen.tio:Desktop",
    "phone/phone.tio:Phone",
    "pipeline/pipeline.tio:Stage(0)",
    "redis/redis.tio:Expiry",
    "redis/redis.tio:Promised",
];

/// The report, and what it cost.
fn tioco(arguments: &[&str]) -> (Value, String) {
    let (mut command, started) = (Command::new(env!("CARGO_BIN_EXE_tioco")), Instant::now());
    let mut child = command.args(arguments).arg("--json").stdout(Stdio::piped()).spawn().unwrap();
    let report = serde_json::from_reader(child.stdout.take().unwrap()).unwrap();
    let usage = child.wait4().unwrap().rusage;
    let (wall, busy) = (started.elapsed(), usage.utime + usage.stime);
    (report, format!("{wall:.1?} ({busy:.1?} busy), {} MB", usage.maxrss >> 20))
}

fn main() {
    let only = std::env::args().nth(1).filter(|argument| argument != "--bench");
    let folder = tempfile::tempdir().unwrap();
    let [suite, lock] =
        ["suite.jsonl", "lock.tio"].map(|it| folder.path().join(it).display().to_string());
    let generate = |model: &str, options: &[&str]| {
        let (report, cost) = tioco(&[&["generate", model, "-o", &suite], options].concat());
        println!("{model} {}: {} tests in {cost}", options.join(" "), report["tests"]);
    };
    if only.as_deref() != Some("covers") {
        for most in ["4193", "100000"] {
            let options = ["--purpose", "TargetPositionTrackFinish", "--max-tests", most];
            generate("examples/avionics/avionics.tio", &options);
        }
        PHONE.iter().for_each(|name| generate("examples/phone/phone.tio", &["--purpose", name]));
        for (largest, sum) in
            [(1, 2), (1_000_000_000, 1_234_567_890), (1_000_000_000, 1_234_567_891)]
        {
            let text = format!(
                "type N = int[0, {largest}]
                component Lock {{
                  input first(a: N), second(b: N)  output open  var a: N
                  initial state A {{ first?(n) {{ a := n }} -> B }}
                  state B {{ second?(b) when a + b == {sum} && a - b == 0 -> C }}
                  state C {{ eager open! -> A }}
                }}"
            );
            std::fs::write(&lock, text).unwrap();
            print!("values up to {largest}, sum {sum}: ");
            generate(&lock, &["--purpose", "open"]);
        }
    }
    for model in EXAMPLES.iter().filter(|_| only.as_deref() != Some("purposes")) {
        for criterion in ["boundaries", "mutants"] {
            generate(&format!("examples/{model}"), &["--cover", criterion]);
            let (report, cost) = tioco(&["mutate", &suite]);
            println!("  {}, scored in {cost}", report["reason"].as_str().unwrap());
        }
    }
}
