//! Side by side with Reveaal, as whole processes.
//!
//! `cargo bench --bench reveaal -- REVEAAL FOLDER` takes each ECDAR project in the folder, and the
//! first query of its `Queries.json`, which must hold. Where Reveaal takes more than a second, it
//! runs once, and its figures are kept in the project as `reveaal.txt`.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use wait4::Wait4;

const RUNS: usize = 5;

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    bytes: f64,
}

fn once(command: &mut Command, success: &str) -> Cost {
    let (mut child, mut output) = (command.stdout(Stdio::piped()).spawn().unwrap(), String::new());
    child.stdout.take().unwrap().read_to_string(&mut output).unwrap();
    let usage = child.wait4().unwrap().rusage;
    assert!(output.contains(success), "{command:?} printed {output}");
    Cost { seconds: (usage.utime + usage.stime).as_secs_f64(), bytes: usage.maxrss as f64 }
}

fn median(command: &mut Command, success: &str) -> Cost {
    let mut costs = vec![once(command, success)];
    while costs.len() < RUNS && costs[0].seconds < 1.0 {
        costs.push(once(command, success));
    }
    costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    costs[costs.len() / 2]
}

fn peer(reveaal: &str, project: &Path, query: &str) -> Cost {
    let kept = project.join("reveaal.txt");
    if let Ok(text) = std::fs::read_to_string(&kept) {
        let (seconds, bytes) = text.trim().split_once(' ').unwrap();
        return Cost { seconds: seconds.parse().unwrap(), bytes: bytes.parse().unwrap() };
    }
    let cost =
        median(Command::new(reveaal).args(["query", query, "-i"]).arg(project), "is satisfied");
    if cost.seconds >= 1.0 {
        std::fs::write(kept, format!("{} {}\n", cost.seconds, cost.bytes)).unwrap();
    }
    cost
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|it| !it.starts_with("--")).collect();
    let [reveaal, folder] = &arguments[..] else {
        return println!("usage: cargo bench --bench reveaal -- REVEAAL FOLDER");
    };
    let mut projects: Vec<_> =
        std::fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    projects.sort();
    println!("|Problem|Reveaal, ms|tioco, ms|Times faster|Reveaal, MB|tioco, MB|");
    let mut ratios = Vec::new();
    for project in projects {
        let queries = std::fs::read(project.join("Queries.json")).unwrap();
        let queries: serde_json::Value = serde_json::from_slice(&queries).unwrap();
        let query = queries[0]["query"].as_str().unwrap();
        let theirs = peer(reveaal, &project, query);
        let mut tioco = Command::new(env!("CARGO_BIN_EXE_tioco"));
        let ours = median(tioco.args(["check", "--query", query]).arg(&project), "pass");
        let ratio = theirs.seconds / ours.seconds;
        let [their_time, our_time] = [theirs, ours].map(|cost| cost.seconds * 1e3);
        let [their_size, our_size] = [theirs, ours].map(|cost| cost.bytes / 1e6);
        let name = project.file_name().unwrap().display();
        println!("|{name}|{their_time:.1}|{our_time:.1}|{ratio:.1}|{their_size:.1}|{our_size:.1}|");
        ratios.push(ratio);
    }
    let mean = ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64;
    let least = ratios.into_iter().fold(f64::INFINITY, f64::min);
    println!("geometric mean {:.1}, least {least:.1}", mean.exp());
}
