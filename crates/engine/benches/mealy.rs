//! Reads two equivalent random machines from files and compares them. Given the path of a Python
//! interpreter that has AALpy, it times that on the same files. Times are CPU time.
//!
//! `cargo bench -p tioco-engine --bench mealy -- [PYTHON]`

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use tioco_engine::Rng;
use tioco_engine::mealy::{DEFAULT_LIMIT, Outcome, Relation, compare};
use tioco_formats::read_dot;
use tioco_model::Source;
use tioco_model::mealy::Mealy;

const INPUTS: usize = 10;
const AALPY: &str = "import sys, time
from aalpy.utils import bisimilar, load_automaton_from_file as load
start = time.process_time()
assert bisimilar(load(sys.argv[1], 'mealy'), load(sys.argv[2], 'mealy'))
print(time.process_time() - start)";

fn main() {
    let python = env::args().skip(1).find(|argument| !argument.starts_with("--"));
    for states in [10_000, 100_000] {
        let files = [1, 2].map(|numbering| write_machine(states, numbering));
        let seconds = best_time(|| {
            let [first, second] = files.each_ref().map(|file| read(file));
            assert_eq!(compare(&first, &second, Relation::Cioco, DEFAULT_LIMIT), Outcome::Holds);
        });
        let machine = read(&files[0]);
        let lowering = best_time(|| drop(machine.to_network(1_000, &[]).unwrap()));
        println!(
            "{states} states: read and compared in {seconds:.4} s; one lowered in {lowering:.3} s"
        );
        if let Some(python) = &python {
            let run = Command::new(python).args(["-c", AALPY]).args(&files).output().unwrap();
            assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
            let peer: f64 = String::from_utf8_lossy(&run.stdout).trim().parse().unwrap();
            println!("  AALpy: {peer:.2} s, {:.0} times as long", peer / seconds);
        }
        files.iter().for_each(|file| fs::remove_file(file).unwrap());
    }
}

fn read(file: &Path) -> Mealy {
    read_dot(&Source::new(file.to_string_lossy(), fs::read_to_string(file).unwrap())).unwrap()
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

fn best_time(mut work: impl FnMut()) -> f64 {
    let round = |_| {
        let start = now();
        work();
        now() - start
    };
    (0..3).map(round).fold(f64::MAX, f64::min)
}

/// Seconds that this thread has run. Yielding brings Linux's count up to date.
fn now() -> f64 {
    std::thread::yield_now();
    let statistics =
        fs::read_to_string("/proc/thread-self/schedstat").expect("this benchmark needs Linux");
    statistics.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e9
}
