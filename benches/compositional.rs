//! Compositional against monolithic testing, on a pipeline of one-slot stages with credits.
//!
//! `cargo bench --bench compositional -- faults` or `-- scale` runs one table. `TIOCO` names
//! another binary to measure.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

/// Each stage's share of the steps; the monolithic test gets all shares together.
const STEPS: usize = 300;
const PATIENCE: Duration = Duration::from_secs(5);
/// The programs of a longer pipeline are not run.
const MOST_TESTED: usize = 60;

const STAGE: &str = "
component Stage(i: int[0, 999]) {
  input  item[i](v: int[0, 9]), credit[i + 1]
  output item[i + 1](v: int[0, 9]), credit[i]
  clock  x
  var    held: int[0, 9]
  var    may_send: bool = true
  initial state Empty {
    item[i]?(v) { held := v; x := 0 } -> Full
    credit[i + 1]? when !may_send { may_send := true } -> Empty
  }
  state Full {
    item[i + 1]!(held) when may_send && 10ms <= x <= 20ms { may_send := false; held := 0; x := 0 } -> Freed
    credit[i + 1]? when !may_send { may_send := true; x := 0 } -> Full
  }
  state Freed {
    credit[i]! when x <= 5ms -> Empty
    credit[i + 1]? when !may_send { may_send := true } -> Freed
  }
}";

/// Edits of [`STAGE`].
const FAULTS: [(&str, &str); 5] = [
    ("{ held := v;", "{ held := min(v, 8);"),
    ("10ms <= x <= 20ms", "10ms <= x <= 21ms"),
    ("10ms <= x <= 20ms", "9ms <= x <= 20ms"),
    ("{ may_send := true; x := 0 } -> Full", "{ may_send := true; x := 15ms } -> Full"),
    ("{ may_send := true } -> Freed", "-> Freed"),
];

fn main() {
    let wants = |name| std::env::args().skip(1).all(|word| word == name || word.starts_with('-'));
    if wants("faults") {
        println!("Faults are planted in the middle stage. A run is stopped after {PATIENCE:?}.");
        println!(
            "stages  method         proof     test   tests for edges  faults found  steps to find"
        );
        [2, 3, 4, 5, 6].into_iter().for_each(compare);
    }
    if wants("scale") {
        println!("stages    check  verify without programs  verify with nothing changed");
        [60, 125, 250, 500].into_iter().for_each(scale);
    }
}

fn compare(stages: usize) {
    let project = Project::new(stages);
    let steps = (stages * STEPS).to_string();
    let whole = [
        "test",
        "m.tio:Boxed",
        "--time=virtual",
        "--seed=1",
        "--no-shrink",
        "--steps",
        &steps,
        "--",
    ];
    let binary = binary();
    let whole =
        [&whole[..], &[&binary, "simulate", "built.tio:Boxed", "--time=virtual", "--seed=1"]]
            .concat();
    let cover = |model| project.run(&["generate", model, "--cover=edges", "-o", "suite.jsonl"]);
    let methods = [
        (
            "compositional",
            &["check", "m.tio:Whole"][..],
            &["verify"][..],
            cover("m.tio:Stage(0)"),
            stages,
        ),
        ("monolithic", &["check", "m.tio:Whole", "--whole"], &whole, cover("m.tio:Whole"), 1),
    ];
    for (method, proof, test, suite, copies) in methods {
        project.plant(("", ""));
        let (proof, clean) = (project.run(proof), project.run(test));
        let tests = suite.and_then(|(_, suite)| suite["tests"].as_u64());
        let tests = tests.map_or("-".into(), |tests| (tests * copies as u64).to_string());
        let steps_to_find = |fault| {
            project.plant(fault);
            let (_, result) =
                project.run(test).filter(|(_, result)| result["verdict"] == "fail")?;
            let blamed =
                result["blame"].as_str().map_or(&result, |name| &result["components"][name]);
            blamed["steps"].as_u64()
        };
        let found: Vec<_> = FAULTS.into_iter().filter_map(steps_to_find).collect();
        let mean = found.iter().sum::<u64>().checked_div(found.len() as u64);
        println!(
            "{stages:>6}  {method:<13} {:>7} {:>8}  {tests:>15}  {:>7} of {}  {:>13}",
            seconds(&proof),
            seconds(&clean),
            found.len(),
            FAULTS.len(),
            mean.map_or("-".into(), |mean| mean.to_string())
        );
    }
}

fn scale(stages: usize) {
    let project = Project::new(stages);
    let run = |arguments: &[&str]| project.run_within(arguments, 100 * PATIENCE);
    let check = seconds(&run(&["check", "m.tio:Whole"]));
    let verify = || run(&["verify", "--steps=50"]);
    let unchanged = seconds(&(stages <= MOST_TESTED).then(|| verify().and(verify())).flatten());
    project.write("tioco.toml", "[system]\nmodel = 'm.tio:Whole'");
    let (time, result) = verify().expect("the proofs end in time");
    assert_eq!(result["obligations"][1]["status"], "proved");
    println!("{stages:>6} {check:>8}  {:>22.2}s  {unchanged:>27}", time.as_secs_f64());
}

/// The time of a pass, and a dash for anything else.
fn seconds(run: &Option<(Duration, Value)>) -> String {
    let passed = run.as_ref().filter(|(_, result)| result["verdict"] == "pass");
    passed.map_or("-".into(), |(time, _)| format!("{:.2}s", time.as_secs_f64()))
}

fn binary() -> String {
    std::env::var("TIOCO").unwrap_or(env!("CARGO_BIN_EXE_tioco").into())
}

struct Project {
    folder: tempfile::TempDir,
    stages: usize,
}

impl Project {
    fn new(stages: usize) -> Self {
        let project = Self { folder: tempfile::tempdir().unwrap(), stages };
        project.write("m.tio", &project.model(STAGE, "Stage"));
        project.write("stage.tio", STAGE);
        project.plant(("", ""));
        let table = |name: &str, source: &str, model: &str| {
            let command = [&binary(), "simulate", model, "--time=virtual", "--seed=1"];
            format!("[components.'{name}']\nsources = ['{source}']\ncommand = {command:?}\n")
        };
        let middle = stages / 2;
        let text = format!(
            "[system]\nmodel = 'm.tio:Whole'\n[test]\ntime = 'virtual'\nsteps = {STEPS}\nseed = 1\nshrink = false\n{}{}",
            table("Stage", "stage.tio", "stage.tio:Stage({i})"),
            table(&format!("Stage({middle})"), "built.tio", "built.tio:Faulty({i})"),
        );
        project.write("tioco.toml", &text);
        project
    }

    /// The pipeline with another component in the middle, and `Boxed`, which hides what is inside.
    fn model(&self, components: &str, middle: &str) -> String {
        let stage = |i| format!("{}({i})", if i == self.stages / 2 { middle } else { "Stage" });
        let stages: Vec<_> = (0..self.stages).map(stage).collect();
        let inner: String = (1..self.stages).map(|i| format!(", item[{i}], credit[{i}]")).collect();
        format!(
            "{components}\nsystem Whole = {}\nsystem Boxed = hide(Whole{inner})",
            stages.join(" || ")
        )
    }

    fn plant(&self, (right, wrong): (&str, &str)) {
        let faulty = STAGE.replacen(right, wrong, 1).replace("Stage", "Faulty");
        self.write("built.tio", &self.model(&(faulty + STAGE), "Faulty"));
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    fn run(&self, arguments: &[&str]) -> Option<(Duration, Value)> {
        self.run_within(arguments, PATIENCE)
    }

    fn run_within(&self, arguments: &[&str], patience: Duration) -> Option<(Duration, Value)> {
        let result = Path::join(self.folder.path(), "result.json");
        let mut command = Command::new(binary());
        command.arg("--json").args(arguments).current_dir(&self.folder).stderr(Stdio::null());
        let began = Instant::now();
        let mut child = command.stdout(fs::File::create(&result).unwrap()).spawn().unwrap();
        while child.try_wait().unwrap().is_none() {
            if began.elapsed() > patience {
                child.kill().and_then(|()| child.wait()).unwrap();
                return None;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        Some((began.elapsed(), serde_json::from_slice(&fs::read(result).unwrap()).ok()?))
    }
}
