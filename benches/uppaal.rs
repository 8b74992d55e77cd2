//! The `A[]` rows of a table of UPPAAL models, some of which are too large for a test.
//!
//! `cargo bench --bench uppaal -- FOLDER [MODEL]...` reads `FOLDER/expected.tsv`.

use std::path::Path;
use std::time::Instant;

use tioco_engine::reach::{Limits, Outcome, check_query};
use tioco_formats::uppaal;
use tioco_model::Source;
use tioco_solve::Solver;

fn main() {
    let arguments: Vec<_> =
        std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let Some((folder, models)) = arguments.split_first() else {
        return eprintln!("usage: cargo bench --bench uppaal -- FOLDER [MODEL]...");
    };
    let read = |name: &str| std::fs::read_to_string(Path::new(folder).join(name)).unwrap();
    for line in read("expected.tsv").lines().skip(1) {
        let [model, query, expected, ..] = line.split('\t').collect::<Vec<_>>()[..] else {
            continue;
        };
        if !query.starts_with("A[]") || !models.is_empty() && !models.iter().any(|own| own == model)
        {
            continue;
        }
        let mut document = uppaal::read(&Source::new(model, read(model))).unwrap();
        let (query, started) =
            (document.query(&Source::new("query", query)).unwrap(), Instant::now());
        let answer =
            check_query(document.network(), &query, &Solver::new(), &mut Limits::default());
        let found = match &answer.outcome {
            Outcome::Holds(_) => "true",
            Outcome::Fails(_) => "false",
            Outcome::Error(error) => &error.diagnostic.message,
            Outcome::Unknown(reason) => reason,
        };
        let (states, seconds) = (answer.progress.states, started.elapsed().as_secs_f64());
        println!("{model}: expected {expected}, found {found}; {states} states in {seconds:.1} s");
    }
}
