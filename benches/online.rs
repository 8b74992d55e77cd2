//! `cargo bench --bench online`: the monitor, one online step, and whole tests in virtual time.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tioco::ModelFile;
use tioco::engine::semantics::Semantics;
use tioco::engine::{Pace, Player};
use tioco::model::time::{MILLISECOND, format_seconds};
use tioco::model::{Message, Nanos, Network, Record, Symbols, Timing, Verdict};
use tioco::run::{Judge, Link, LinkError, Lockstep, Models, Simulated, TestOptions};

const MODELS: &str = "
enum Reply { Stored, Full }
component Store {
  input put(key: int[0, 9999]), flush
  output reply(kind: Reply), flushed(count: int[0, 100])
  clock x
  var count: int[0, 100]
  var last: int[0, 9999]
  initial state Idle {
    put?(key) { last := key; x := 0 } -> Putting
    flush? { x := 0 } -> Flushing
  }
  state Putting {
    reply!(Stored) when count < 100 && last < 9000 && 1ms <= x <= 20ms { count := count + 1 } -> Idle
    reply!(Full) when (count == 100 || last >= 9000) && x <= 20ms -> Idle
  }
  state Flushing { flushed!(count) when x <= 50ms { count := 0 } -> Idle }
}

// It starts in one of ten modes, and seldom gives away which.
component Guarded {
  input ask(n: int[0, 999])
  output answer(high: bool)
  clock x
  var mode: int[0, 9] = any
  initial state Idle { ask?(n) { x := 0; mode := (mode + n) % 10 } -> Busy }
  state Busy { answer!(_) when x <= 20ms + mode * 1us -> Idle }
}

component Timer {
  input arm(after: int[1, 1000]), poll
  output armed(is: bool)
  clock x, y
  var after: int[1, 1000]
  var on: bool
  initial state Idle {
    arm?(n) { after := n; on := true; x := 0 } -> Idle
    poll? { y := 0 } -> Polled
  }
  state Polled { delayable armed!(on) when y <= 5ms -> Idle }
  always { delayable tau when on && after * 1ms <= x <= after * 1ms + 10ms { on := false } }
}";

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let models = folder.path().join("models.tio");
    std::fs::write(&models, MODELS).unwrap();
    let model = |name: &str| format!("{}:{name}", models.display());

    println!("{:<28}{:>12}{:>14}", "monitor", "events/s", "peak memory");
    for (format, events) in [("jsonl", 1_000_000), ("jsonl", 10_000_000), ("csv", 10_000_000)] {
        let log = folder.path().join(format!("log.{format}"));
        write_log(&log, events);
        let (time, kilobytes) = monitor(&model("Store"), &log);
        println!(
            "{:<28}{:>12.0}{:>11} kB",
            format!("{events} events, {format}"),
            events as f64 / time.as_secs_f64(),
            kilobytes
        );
    }

    println!("\n{:<28}{:>12}{:>10}{:>10}", "test in virtual time", "steps/s", "p50", "p99");
    for name in ["Store", "Timer", "Guarded"] {
        let network = ModelFile::open(&model(name)).unwrap().network().unwrap();
        let (rate, thinking) = test(network);
        let percentile = |part: usize| thinking[thinking.len() * part / 100];
        println!("{name:<28}{rate:>12.0}{:>10.1?}{:>10.1?}", percentile(50), percentile(99));
    }
}

fn write_log(path: &Path, events: i64) {
    let mut file = BufWriter::new(File::create(path).unwrap());
    let is_csv = path.extension().unwrap() == "csv";
    file.write_all(if is_csv { b"time,action,args\n" } else { b"" }).unwrap();
    for index in 0..events {
        let time = format_seconds(index * 7 * MILLISECOND + index % 1000);
        let (action, value) = match index % 100 {
            98 => ("flush", String::new()),
            99 => ("flushed", "49".into()),
            _ if index % 2 == 0 => ("put", (index % 9000).to_string()),
            _ => ("reply", if is_csv { "Stored" } else { "\"Stored\"" }.into()),
        };
        match is_csv {
            true => writeln!(file, "{time},{action},{value}"),
            false => writeln!(file, r#"{{"t": {time}, "action": "{action}", "args": [{value}]}}"#),
        }
        .unwrap();
    }
}

/// Pipes the log in, so that the peak can be read just before the process ends.
fn monitor(model: &str, log: &Path) -> (Duration, u64) {
    let start = Instant::now();
    let mut command = Command::new(env!("CARGO_BIN_EXE_tioco"));
    let mut child = command
        .args(["monitor", model, "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    std::io::copy(&mut File::open(log).unwrap(), child.stdin.as_mut().unwrap()).unwrap();
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    assert!(child.wait().unwrap().success());
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    (start.elapsed(), peak.trim_end_matches("kB").trim().parse().unwrap())
}

/// Steps a second, the program included; and the tester's own time before each call, sorted.
fn test(network: Network) -> (f64, Vec<Duration>) {
    let player =
        Player::new(Semantics::in_nanoseconds(network.clone(), tioco::solver()), Pace::Random, 1)
            .unwrap();
    let program = Lockstep::new(Simulated::new(player, &network));
    let mut link = Stopwatch { program, since: Instant::now(), thinking: Vec::new() };
    let mut judge = Judge::new(Models::new(network)).unwrap();
    let options = TestOptions { steps: Some(500_000), ..TestOptions::default() };
    let start = Instant::now();
    let outcome = tioco::run::test(&mut judge, &mut link, &options, &mut |_| {}).unwrap();
    let rate = outcome.tally.steps as f64 / start.elapsed().as_secs_f64();
    assert_eq!(outcome.verdict(), Verdict::Pass);
    link.thinking.sort();
    (rate, link.thinking)
}

/// Times what happens between two calls of the program: judging one record and choosing the next.
struct Stopwatch {
    program: Lockstep<Simulated>,
    since: Instant,
    thinking: Vec<Duration>,
}

impl Stopwatch {
    fn lap<T>(&mut self, call: impl FnOnce(&mut dyn Link) -> T) -> T {
        self.thinking.push(self.since.elapsed());
        let result = call(&mut self.program);
        self.since = Instant::now();
        result
    }
}

impl Link for Stopwatch {
    fn start(&mut self) -> Result<Timing, LinkError> {
        self.lap(|program| program.start())
    }

    fn now(&self) -> Nanos {
        self.program.now()
    }

    fn send(&mut self, input: &Message, symbols: &Symbols) -> Result<Record, LinkError> {
        self.lap(|program| program.send(input, symbols))
    }

    fn wait(&mut self, until: Nanos, symbols: &mut Symbols) -> Result<Record, LinkError> {
        self.lap(|program| program.wait(until, symbols))
    }

    fn is_virtual(&self) -> bool {
        true
    }
}
