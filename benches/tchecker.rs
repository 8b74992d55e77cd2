//! Side by side with TChecker.
//!
//! `cargo bench --bench tchecker -- TCK_REACH FOLDER` explores each large model of the folder with
//! both tools, and `cargo bench --bench tchecker -- TCK_REACH` compares their verdicts on random
//! networks.

#[path = "../crates/engine/tests/reach/random.rs"]
mod random;

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tioco_engine::reach::{Limits, check_query};
use tioco_model::{Condition, Formula, Query, Verdict};
use wait4::Wait4;

const NETWORKS: usize = 1000;
const CONFIGURATIONS: [&str; 4] =
    ["covreach bfs", "aLU-covreach bfs", "covreach dfs", "aLU-covreach dfs"];

struct Measured {
    output: String,
    seconds: f64,
    megabytes: f64,
    wall: Duration,
}

fn measure(command: &mut Command) -> Measured {
    let (started, mut output) = (Instant::now(), String::new());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdout.take().unwrap().read_to_string(&mut output).unwrap();
    let usage = child.wait4().unwrap().rusage;
    let seconds = (usage.utime + usage.stime).as_secs_f64();
    Measured { output, seconds, megabytes: usage.maxrss as f64 / 1e6, wall: started.elapsed() }
}

/// `None` if the peer has not answered within `patience`.
fn peer(
    path: &str,
    configuration: &str,
    arguments: &[&str],
    patience: Duration,
) -> Option<(bool, Measured)> {
    let (algorithm, order) = configuration.split_once(' ').unwrap();
    let mut command = Command::new("timeout");
    command.args([&patience.as_secs_f64().to_string(), path, "-a", algorithm, "-s", order]);
    let measured = measure(command.args(arguments));
    let verdict = measured.output.lines().find_map(|line| line.strip_prefix("REACHABLE "))?;
    Some((verdict == "true", measured))
}

/// The models, each with the configurations to try. A table `expected.tsv` names the large models
/// and the best configuration for each.
fn cases(folder: &Path) -> Vec<(String, Vec<String>)> {
    let Ok(table) = std::fs::read_to_string(folder.join("expected.tsv")) else {
        let names = folder
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = names.filter(|name| name.ends_with(".tck")).collect();
        names.sort();
        return names
            .into_iter()
            .map(|name| (name, CONFIGURATIONS.map(String::from).into()))
            .collect();
    };
    let rows = table.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>());
    let large = rows.filter(|row| row[1] == "-" && row[6].parse::<f64>().unwrap() >= 1.0);
    large.map(|row| (row[0].into(), vec![row[3].into()])).collect()
}

fn compare_speed(tck_reach: &str, folder: &Path) {
    println!(
        "| model | TChecker's best | s | MB | tioco s | MB | times faster | share of memory |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|");
    let mut speedups = Vec::new();
    for (name, configurations) in cases(folder) {
        let model = folder.join(&name).display().to_string();
        let seconds = if configurations.len() == 1 { 600 } else { 12 };
        let (mut patience, mut runs) = (Duration::from_secs(seconds), Vec::new());
        for configuration in &configurations {
            if let Some((_, run)) = peer(tck_reach, configuration, &[&model], patience) {
                patience = patience.min(run.wall.mul_f64(1.25));
                runs.push((configuration, run));
            }
        }
        let (configuration, theirs) =
            runs.iter().min_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds)).unwrap();
        let arguments = ["check", &model, "--query", "A[] true", "--json"];
        let ours = measure(Command::new(env!("CARGO_BIN_EXE_tioco")).args(arguments));
        assert_eq!(
            serde_json::from_str::<serde_json::Value>(&ours.output).unwrap()["verdict"],
            "pass"
        );
        speedups.push(theirs.seconds / ours.seconds);
        println!(
            "| {} | {configuration} | {:.2} | {:.0} | {:.3} | {:.0} | {:.1} | {:.2} |",
            name.trim_end_matches(".tck"),
            theirs.seconds,
            theirs.megabytes,
            ours.seconds,
            ours.megabytes,
            theirs.seconds / ours.seconds,
            ours.megabytes / theirs.megabytes,
        );
    }
    let mean = speedups.iter().map(|speedup| speedup.ln()).sum::<f64>() / speedups.len() as f64;
    println!("\ngeometric mean: {:.1} times faster", mean.exp());
}

fn compare_verdicts(tck_reach: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (mut verdicts, mut unanswered, mut seed) = ([0; 2], 0, 0);
    while verdicts[0] + verdicts[1] < NETWORKS {
        seed += 1;
        let mut generator = random::Generator::new(seed, 0.2);
        let (places, features) = ([generator.place(), generator.place()], generator.features);
        let goal = Formula::Holds(Condition::all(places.map(|place| generator.is_at(place))));
        for ((process, location), label) in places.into_iter().zip(["a", "b"]) {
            generator.network.processes[process].locations[location].labels.push(label.into());
        }
        // TChecker's searches refuse differences of clocks, and stop at an overflow.
        let is_comparable = !(features.diagonals || features.copies || features.overflows);
        let text = tioco_formats::tck::write(&generator.network).ok();
        // The export spells some deadlines with a difference, too.
        let Some(text) = text.filter(|text| is_comparable && !text.contains(" - x")) else {
            continue;
        };
        std::fs::write(&file, &text).unwrap();
        let arguments = ["-l", "a,b", file.path().to_str().unwrap()];
        // TChecker need not end where a bound on a clock is a variable.
        let Some((expected, _)) =
            peer(tck_reach, CONFIGURATIONS[0], &arguments, Duration::from_millis(500))
        else {
            unanswered += 1;
            continue;
        };
        let (query, solver) = (Query::Possibly(goal), tioco_solve::Solver::new());
        let answer = check_query(&generator.network, &query, &solver, &mut Limits::default());
        let verdict = if expected { Verdict::Pass } else { Verdict::Fail };
        assert_eq!(answer.outcome.verdict(), verdict, "seed {seed}:\n{text}");
        verdicts[usize::from(expected)] += 1;
    }
    println!("{NETWORKS} networks agree: {} unreachable, {} reachable", verdicts[0], verdicts[1]);
    println!("TChecker gave no answer for {unanswered} more");
}

fn main() {
    match &std::env::args().skip(1).filter(|argument| argument != "--bench").collect::<Vec<_>>()[..]
    {
        [tck_reach] => compare_verdicts(tck_reach),
        [tck_reach, folder] => compare_speed(tck_reach, Path::new(folder)),
        _ => eprintln!("usage: cargo bench --bench tchecker -- TCK_REACH [FOLDER]"),
    }
}
