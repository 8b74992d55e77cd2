//! Other people's models, with the answers that TChecker gave or that their authors state.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tioco_engine::reach::{Limits, Outcome, check_query};
use tioco_formats::{tck, uppaal};
use tioco_model::{Diagnostic, Network, Query, Source};
use tioco_solve::Solver;

fn folder(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("TIOCO_CORPUS").expect("TIOCO_CORPUS is set")).join(name)
}

fn load(path: &Path) -> Arc<Source> {
    Source::new(path.display().to_string(), std::fs::read_to_string(path).unwrap())
}

fn rows(folder: &Path) -> Vec<Vec<String>> {
    let fields = |line: &str| line.split('\t').map(String::from).collect();
    load(&folder.join("expected.tsv")).text.lines().skip(1).map(fields).collect()
}

/// The query has the expected answer and its dual the other, with a run where one is due.
fn assert_answers(network: &Network, query: Query, expected: bool, row: &[String]) {
    let dual = match query.clone() {
        Query::Possibly(p) => Query::Invariantly(p.negated()),
        Query::Invariantly(p) => Query::Possibly(p.negated()),
        _ => panic!("the tables hold only `E<>` and `A[]`"),
    };
    for (query, expected) in [(query, expected), (dual, !expected)] {
        let outcome = check_query(network, &query, &Solver::new(), &mut Limits::default()).outcome;
        let agrees =
            matches!((&outcome, expected), (Outcome::Holds(_), true) | (Outcome::Fails(_), false));
        assert!(agrees, "{row:?} gives {outcome:?}");
        assert_eq!(outcome.run().is_some(), matches!(query, Query::Possibly(_)) == expected);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn tchecker_rows_agree() {
    std::thread::scope(|scope| {
        scope.spawn(|| check_every_other_tchecker_row(0));
        check_every_other_tchecker_row(1);
    });
}

fn check_every_other_tchecker_row(part: usize) {
    let folder = folder("tchecker");
    let rows = rows(&folder);
    assert_eq!(rows.len(), 57);
    for row in rows.into_iter().skip(part).step_by(2) {
        let network = tck::read(&load(&folder.join(&row[0]))).unwrap();
        let labels = row[1].replace(',', " && ").replace('-', "false");
        let query = tck::query(&network, &Source::new("query", format!("E<> {labels}"))).unwrap();
        assert_answers(&network, query, row[2] == "true", &row);
    }
}

/// Rows that the models themselves refute, each shown by a test below.
const REFUTED: [&str; 2] = ["deis-demos/interrupt.xml", "deis-cases/HerschelEvents2.xml"];

/// Models with millions of states, whose `A[]` rows are left to the benchmark.
const LARGE: [&str; 4] = [
    "deis-demos/fischer_symmetry.xml",
    "gpl-tram-crossing/SegundoModelo.xml",
    "gpl-tram-crossing/TercerModeloReducido.xml",
    "raft/raft.xml",
];

fn read_uppaal(text: &Arc<Source>, query: &str) -> Result<(Network, Query), Diagnostic> {
    let mut document = uppaal::read(text).unwrap();
    let query = document.query(&Source::new("query", query))?;
    Ok((document.into_network(), query))
}

#[test]
#[ignore = "needs the corpus"]
fn uppaal_rows_agree() {
    let folder = folder("uppaal");
    let (rows, mut checked) = (rows(&folder), 0);
    assert_eq!(rows.len(), 52);
    for row in rows.iter().filter(|row| !REFUTED.contains(&row[0].as_str())) {
        match read_uppaal(&load(&folder.join(&row[0])), &row[1]) {
            // The author renamed the process after saving the answer.
            Err(error) => assert_eq!(error.message, "there is no process `Semaforo1`"),
            Ok(_) if LARGE.contains(&row[0].as_str()) && row[1].starts_with("A[]") => {}
            Ok((network, query)) => {
                assert_answers(&network, query, row[2] == "true", row);
                checked += 1;
            }
        }
    }
    assert_eq!(checked, 42);
}

/// The demo asks its reader to uncomment a priority, and its stated answer holds only then.
#[test]
#[ignore = "needs the corpus"]
fn the_interrupt_demo_needs_one_of_its_priorities() {
    let model = load(&folder("uppaal").join(REFUTED[0]));
    let edits = [
        ("", "", false),
        ("//chan priority default", "chan priority default", true),
        ("//chan priority up", "chan priority up", true),
        ("system INT,C,env;", "system C,env &lt; INT;", true),
    ];
    for (old, new, expected) in edits {
        let edited = Source::new("interrupt.xml", model.text.replacen(old, new, 1));
        let (network, query) = read_uppaal(&edited, "A[] not env.ERROR").unwrap();
        assert_answers(&network, query, expected, &[new.into()]);
    }
}

/// A task that wakes from a suspension enters `Next` before it has the processor again.
#[test]
#[ignore = "needs the corpus"]
fn herschel_has_a_task_between_operations_that_does_not_run() {
    let model = load(&folder("uppaal").join(REFUTED[1]));
    let (network, query) = read_uppaal(&model, "E<> primaryF.Next && !runs[21]").unwrap();
    let outcome = check_query(&network, &query, &Solver::new(), &mut Limits::default()).outcome;
    let Outcome::Holds(Some(run)) = outcome else { panic!("{outcome:?}") };
    let last = run.steps.last().unwrap().edges[0];
    let task = &network.processes[last.process as usize];
    let source = &task.locations[task.edges[last.edge as usize].source as usize];
    assert_eq!((task.name.as_str(), source.name.as_str()), ("primaryF", "Suspended"));
}
