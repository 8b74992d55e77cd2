//! Short wall-clock runs of a correct program with default settings, in every fifth of which the
//! tester is frozen for 400 ms. `RUNS` and `JOBS` set how many there are, in all and at once.

#[path = "../examples/support/lines.rs"]
mod lines;
#[path = "../examples/support/program.rs"]
mod program;
#[path = "../examples/door/reader.rs"]
mod reader;

use std::env;
use std::process::{Command, ExitCode, Stdio};
use std::thread::{self, sleep};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

const MODEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/door/door.tio");

fn main() -> ExitCode {
    // The benchmark is its own program under test, since `cargo bench` builds no examples.
    if env::args().any(|word| word == "--pace") {
        return lines::serve::<reader::Reader>();
    }
    let setting = |name, default| env::var(name).map_or(default, |text| text.parse().expect(name));
    let (runs, jobs) = (setting("RUNS", 500), setting("JOBS", 4));
    let share = |job| (job..runs).step_by(jobs).map(|seed| (is_frozen(seed), run(seed)));
    let results: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> =
            (0..jobs).map(|job| scope.spawn(move || share(job).collect::<Vec<_>>())).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    for (frozen, name) in [(false, "undisturbed"), (true, "frozen")] {
        let count = |status| results.iter().filter(|&&own| own == (frozen, status)).count();
        println!("{name}: {} pass, {} fail, {} inconclusive", count(0), count(1), count(3));
    }
    let count = |status| results.iter().filter(|(_, own)| *own == status).count();
    ExitCode::from(u8::from(count(1) > 0 || count(0) * 100 < runs * 98))
}

fn is_frozen(seed: usize) -> bool {
    seed.is_multiple_of(5)
}

/// Gives the exit status, and prints the report of a run that does not pass.
fn run(seed: usize) -> i32 {
    let folder = tempfile::tempdir().unwrap();
    let tester = Command::new(env!("CARGO_BIN_EXE_tioco"))
        .args(["test", MODEL, "--duration", "1s", "--seed", &seed.to_string(), "--"])
        .arg(env::current_exe().unwrap())
        .args(["--pace", ["earliest", "latest", "random"][seed % 3], "--seed", &seed.to_string()])
        .current_dir(&folder)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    if is_frozen(seed) {
        sleep(Duration::from_millis(seed as u64 * 37 % 800));
        kill_process(Pid::from_child(&tester), Signal::STOP).unwrap();
        sleep(Duration::from_millis(400));
        kill_process(Pid::from_child(&tester), Signal::CONT).unwrap();
    }
    let output = tester.wait_with_output().unwrap();
    if !output.status.success() {
        println!("{}", String::from_utf8_lossy(&output.stdout));
    }
    output.status.code().expect("the tester exits")
}
