//! `tioco conforms` on two equivalent random Mealy machines, beside AALpy on the same files.
//!
//! `cargo bench --bench aalpy -- [PYTHON]` takes an interpreter that has AALpy. Its start-up and
//! imports are not counted; tioco's start-up is.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use tioco_engine::Rng;
use wait4::Wait4;

const INPUTS: usize = 10;
const AALPY: &str = "import sys, time
from aalpy.utils import bisimilar, load_automaton_from_file as load
start = time.perf_counter()
assert bisimilar(load(sys.argv[1], 'mealy'), load(sys.argv[2], 'mealy'))
print(time.perf_counter() - start)";

fn main() {
    let python = env::args().skip(1).find(|argument| !argument.starts_with("--"));
    for states in [10_000, 100_000] {
        let files = [1, 2].map(|numbering| write_machine(states, numbering));
        let runs = (0..3).map(|_| compare(&files));
        let (seconds, cpu) = runs.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        println!("{states} states: {seconds:.3} s, with {cpu:.3} s of CPU time");
        if let Some(python) = &python {
            let run = Command::new(python).args(["-c", AALPY]).args(&files).output().unwrap();
            assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
            let peer: f64 = String::from_utf8_lossy(&run.stdout).trim().parse().unwrap();
            println!("  AALpy: {peer:.2} s, {:.0} times as long", peer / seconds);
        }
        files.iter().for_each(|file| fs::remove_file(file).unwrap());
    }
}

/// Seconds on the wall clock, and of CPU time.
fn compare(files: &[PathBuf]) -> (f64, f64) {
    let (start, mut tioco) = (Instant::now(), Command::new(env!("CARGO_BIN_EXE_tioco")));
    let ended = tioco.arg("conforms").args(files).stdout(Stdio::null()).spawn().unwrap().wait4();
    let ended = ended.unwrap();
    assert!(ended.status.success());
    (start.elapsed().as_secs_f64(), (ended.rusage.utime + ended.rusage.stime).as_secs_f64())
}

/// The same machine for every `numbering`, with its states renamed and reordered.
fn write_machine(states: usize, numbering: u64) -> PathBuf {
    let mut rng = Rng::seed_from_u64(0);
    let table: Vec<_> = (0..states * INPUTS)
        .map(|_| (rng.random_range(0..10), rng.random_range(0..states)))
        .collect();
    let mut names: Vec<_> = (0..states).collect();
    names.shuffle(&mut Rng::seed_from_u64(numbering));
    let mut order: Vec<_> = (0..states).collect();
    order.sort_by_key(|&state| names[state]);
    let mut dot = String::from("digraph g {\n");
    (0..states).for_each(|name| writeln!(dot, "s{name} [label=\"s{name}\"];").unwrap());
    for state in order {
        for (input, &(output, target)) in table[state * INPUTS..][..INPUTS].iter().enumerate() {
            writeln!(
                dot,
                "s{} -> s{} [label=\"i{input}/o{output}\"];",
                names[state], names[target]
            )
            .unwrap();
        }
    }
    writeln!(
        dot,
        "__start0 [label=\"\", shape=none];\n__start0 -> s{} [label=\"\"];\n}}",
        names[0]
    )
    .unwrap();
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("mealy-{numbering}.dot"));
    fs::write(&file, dot).unwrap();
    file
}
