//! Every command, format and transport, on a small input, a usual one and one ten times that.
//!
//! `cargo bench --bench paths -- [TEXT]` runs the rows that contain the text; a row may need the
//! files of those above it. `TIOCO` names another binary to measure, and `SIZES` other sizes.

mod inputs;
#[path = "../../tests/online/peers.rs"]
mod peers;

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tioco::{Context, Input, Program, Test};
use wait4::Wait4;

const PATIENCE: Duration = Duration::from_secs(20);

/// `N` is a hundred times the size, `<FILE` is the standard input, and `~` a space within a word.
/// A row that starts with `!` has to fail.
const ROWS: &str = "
check modem.tio
check modem.tio --query A[]~level~<~500
check modem.tio --html check.html
check ring/ring.tio
fmt quick.tio
lsp <editor.txt
draw ring/ring.tio --wiring -o ring.svg
draw modem.tio -o modem.dot
export modem.tio -o modem.xml
export modem.tio -o modem.tck
export modem.tio -o flat.tio
check modem.xml
check modem.tck
check ecdar --query refinement:~Quick~<=~Slow
check tank.coopn
conforms quick.tio modem.tio
!conforms slow.tio modem.tio
conforms a.dot b.dot
assemble ring/ring.tio -o assembled.tio
generate modem.tio --cover states -o states.jsonl
generate modem.tio --cover edges -o edges.jsonl
generate modem.tio --cover boundaries -o boundaries.jsonl
generate modem.tio --cover mutants -o mutants.jsonl
generate modem.tio --cover tours -o tours.jsonl
generate ring/ring.tio --cover interactions -o interactions.jsonl
generate modem.tio --purpose status,weak --max-tests N -o purpose.jsonl
generate modem.tio --intentions modem.satel -o calls.jsonl
generate a.dot --cover wp -o wp.jsonl
generate tank.coopn --intentions tank.satel -o tank.jsonl
mutate boundaries.jsonl --min-score 50
run boundaries.jsonl --time virtual -o results.jsonl -- tioco simulate modem.tio --time virtual
run tank.jsonl -- tioco simulate tank.coopn
report results.jsonl --junit results.xml
report boundaries.jsonl
simulate modem.tio --time virtual <inputs.txt
test modem.tio --time virtual --seed 1 --steps N --html test.html -- tioco simulate modem.tio --time virtual
!test modem.tio --time virtual --seed 1 --trace slow.jsonl -- tioco simulate slow.tio --time virtual
test a.dot --time virtual --seed 1 --steps N -- tioco simulate b.dot --time virtual
test tank.coopn --seed 1 --steps N -- tioco simulate tank.coopn
replay modem.tio slow.jsonl --time virtual -- tioco simulate modem.tio --time virtual
monitor modem.tio log.jsonl
monitor modem.tio log.csv
monitor modem.tio log.csv --by unit
monitor modem.tio sheet.csv
monitor lamp.xml lamp.trn
tron -qQ log -I TraceAdapter lamp.xml -- -m <lamp.trn
verify ring --fresh
verify ring
integrate ring --seed 1 --steps N
doctor --duration 1ms
init project
completions bash
library N";

const ECHO: &str = "component Echo {
  input ping(n: int[0, 9])  output pong(n: int[0, 9])  clock x  var last: int[0, 9]
  initial state Idle { ping?(n) { last := n; x := 0 } -> Busy }
  state Busy { pong!(last) when x <= 10s -> Idle }
}";

fn main() {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if let [first, steps] = &words[..]
        && first == "library"
    {
        return test_in_process(steps.parse().unwrap());
    }
    let binary = std::env::var("TIOCO").unwrap_or(env!("CARGO_BIN_EXE_tioco").into());
    let sizes = std::env::var("SIZES").unwrap_or("1,10,100".into());
    let prepare = |size: &str| {
        let (size, folder) = (size.parse().unwrap(), tempfile::tempdir().unwrap());
        inputs::write_all(folder.path(), size, &binary);
        Bench { size, folder, binary: &binary }
    };
    let benches: Vec<_> = sizes.split(',').map(prepare).collect();
    let row = |name: &str, measure: &dyn Fn(&Bench) -> String| {
        if words.is_empty() || words.iter().any(|word| name.contains(word)) {
            let cells: Vec<_> = benches.iter().map(measure).collect();
            println!("| `{name}` | {} |", cells.join(" | "));
        }
    };
    for line in ROWS.lines().skip(1) {
        row(&line.replace('~', " "), &|bench| bench.measure(line));
    }
    for transport in peers::TRANSPORTS {
        row(&format!("replay over {transport}"), &|bench| bench.talk(transport));
    }
}

struct Bench<'a> {
    size: usize,
    folder: tempfile::TempDir,
    binary: &'a str,
}

impl Bench<'_> {
    /// The time on the wall clock and the peak memory, with those of the programs that it starts.
    fn measure(&self, line: &str) -> String {
        let (here, count) = (self.folder.path(), (100 * self.size).to_string());
        let own = std::env::current_exe().unwrap();
        let mut command =
            Command::new(if line.starts_with("library") { &own } else { Path::new(self.binary) });
        let output = File::create(here.join("output")).unwrap();
        command.current_dir(here).stdin(Stdio::null());
        command.stdout(output.try_clone().unwrap()).stderr(output);
        for word in line.trim_start_matches('!').split(' ') {
            match word {
                "N" => command.arg(&count),
                "tioco" => command.arg(self.binary),
                _ if word.starts_with('<') => {
                    command.stdin(File::open(here.join(&word[1..])).unwrap())
                }
                _ => command.arg(word.replace('~', " ")),
            };
        }
        let (began, (done, is_done)) = (Instant::now(), mpsc::channel());
        let child = command.spawn().unwrap();
        let id = Pid::from_child(&child);
        std::thread::spawn(move || {
            is_done.recv_timeout(PATIENCE).map_err(|_| kill_process(id, Signal::KILL))
        });
        let (ended, time) = (child.wait4().unwrap(), began.elapsed());
        _ = done.send(());
        let cost = format!("{:.0} ms, {} MB", time.as_secs_f64() * 1e3, ended.rusage.maxrss >> 20);
        match ended.status.code() {
            None if time >= PATIENCE => format!("over {PATIENCE:?}"),
            Some(status) if status == i32::from(line.starts_with('!')) => cost,
            _ => {
                let output = fs::read_to_string(here.join("output")).unwrap();
                format!("{cost}, {}: {:.150}", ended.status, output.replace('\n', " "))
            }
        }
    }

    fn talk(&self, transport: &str) -> String {
        let (here, peer) = (self.folder.path(), peers::start(transport, 0, self.folder.path()));
        let speaks_first = ECHO.replace("initial ", "").replace("state Busy", "initial state Busy");
        fs::write(here.join("echo.tio"), if peer.speaks_first { &speaks_first } else { ECHO })
            .unwrap();
        fs::write(here.join("tioco.toml"), format!("[components.Echo]\n{}", peer.settings))
            .unwrap();
        let event = |action| format!("{{\"t\":0,\"action\":\"{action}\",\"args\":[0]}}\n");
        let rounds = (event("ping") + &event("pong")).repeat(100 * self.size);
        let first = if peer.speaks_first { event("pong") } else { String::new() };
        fs::write(here.join("echo.jsonl"), first + &rounds).unwrap();
        self.measure("replay echo.tio echo.jsonl --project .")
    }
}

#[derive(Default)]
struct Modem {
    modes: usize,
    mode: usize,
    level: u32,
    answer: String,
}

impl Program for Modem {
    fn input(&mut self, input: &Input, context: &mut Context) {
        self.answer = match (input.name() == "dial").then(|| input.arg(0)) {
            Some(500..) => return self.mode = (7 * self.mode + 3) % self.modes,
            Some(code) => {
                (self.level, self.mode) = (code, (self.mode + 1) % self.modes);
                format!("status {code}")
            }
            None if self.level < 250 => format!("mode {}", self.mode),
            None => "weak".into(),
        };
        context.wake_in(Duration::from_millis(5));
    }

    fn wake(&mut self, context: &mut Context) {
        context.output(&self.answer);
    }
}

fn test_in_process(steps: u64) {
    let modes = steps as usize / 50;
    Test::new("modem.tio").steps(steps).assert(|| Modem { modes, ..Modem::default() });
}
