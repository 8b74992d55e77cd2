//! Ten million events from 100,000 interleaved keys, with 20 planted violations.
//! `TIOCO` names another binary to measure.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::process::Command;
use std::time::Instant;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use serde_json::Value;
use wait4::Wait4;

const KEYS: usize = 100_000;
const ROUNDS: usize = 100;
const PLANTED: usize = 20;

const MODEL: &str = "
component Session {
  input  ask(n: int[0, 99])
  output reply(n: int[0, 99])
  clock  x
  var    asked: int[0, 99]
  var    served: int[0, 100]
  initial state Idle { ask?(n) { asked := n; x := 0 } -> Busy }
  state Busy { reply!((asked + served % 2) % 100) when x <= 2s { served := (served + 1) % 2 } -> Idle }
}";

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let [model, log, result] =
        ["session.tio", "log", "result"].map(|name| folder.path().join(name));
    fs::write(&model, MODEL).unwrap();
    for format in ["JSON Lines", "CSV"] {
        let planted = write_log(BufWriter::new(File::create(&log).unwrap()), format == "CSV");
        let began = Instant::now();
        let used =
            Command::new(std::env::var("TIOCO").unwrap_or(env!("CARGO_BIN_EXE_tioco").into()))
                .arg("monitor")
                .args([&model, &log])
                .args(["--by", "session", "--keep-going", "--json"])
                .stdout(File::create(&result).unwrap())
                .spawn()
                .unwrap()
                .wait4()
                .unwrap()
                .rusage;
        let elapsed = began.elapsed();
        let report: Value = serde_json::from_slice(&fs::read(&result).unwrap()).unwrap();
        let findings = report["findings"].as_array().unwrap();
        let keys = findings.iter().map(|own| own["key"].as_str().unwrap().to_string());
        assert_eq!((keys.collect(), findings.len()), (planted, PLANTED));
        assert_eq!(report["failures"], PLANTED);
        println!(
            "{format}: {} events, {} instances at once, the {PLANTED} violations: {elapsed:.1?}, \
             {:.1?} of processor time, {} MB",
            report["steps"],
            report["instances"],
            used.utime + used.stime,
            used.maxrss / 1_000_000
        );
    }
}

/// Each key has one event a second, in an order that changes. A planted reply is wrong or missing.
fn write_log(mut file: impl Write, is_csv: bool) -> BTreeSet<String> {
    let mut rng = tioco::engine::Rng::seed_from_u64(1);
    let (mut keys, mut planted): (Vec<_>, _) = ((0..KEYS).collect(), BTreeSet::new());
    if is_csv {
        writeln!(file, "time,session,action,args").unwrap();
    }
    for round in 0..ROUNDS {
        keys.shuffle(&mut rng);
        for (place, &key) in keys.iter().enumerate() {
            let (time, name) = (format!("{round}.{place:05}"), format!("user-{key}"));
            let (mut action, mut value) = match round % 2 {
                0 => ("ask", (key + round) % 100),
                _ => ("reply", (key + round - 1 + round / 2 % 2) % 100),
            };
            let fault = (key % (KEYS / PLANTED) == 7).then_some(key / (KEYS / PLANTED));
            match fault.map(|fault| (fault % 2, round.wrapping_sub(4 * fault + 1))) {
                Some((0, 0)) => value = (value + 50) % 100,
                Some((1, 0..4)) => action = "",
                _ => {}
            }
            planted.extend(fault.map(|_| name.clone()));
            match (is_csv, action) {
                (true, "") => writeln!(file, "{time},,,"),
                (true, _) => writeln!(file, "{time},{name},{action},{value}"),
                (false, "") => writeln!(file, r#"{{"t":{time}}}"#),
                (false, _) => writeln!(
                    file,
                    r#"{{"t":{time},"session":"{name}","action":"{action}","args":[{value}]}}"#
                ),
            }
            .unwrap();
        }
    }
    planted
}
