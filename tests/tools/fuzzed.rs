//! The fuzz targets, on their seeds. A seed that is refused would leave most of a reader untried.

#[path = "../../fuzz/src/targets.rs"]
mod targets;

use walkdir::WalkDir;

/// Each file's folder names its target.
fn outcomes(folder: &str) -> Vec<(String, targets::Outcome)> {
    let entries = WalkDir::new(folder).min_depth(2).into_iter().map(Result::unwrap);
    let outcome = |entry: walkdir::DirEntry| {
        let path = entry.path();
        let target = targets::ALL.iter().find(|own| path.parent().unwrap().ends_with(own.0));
        (path.display().to_string(), target.unwrap().1(&std::fs::read(path).unwrap()))
    };
    entries.map(outcome).collect()
}

#[test]
fn the_seeds_are_read() {
    let outcomes = outcomes("fuzz/seeds");
    assert!(outcomes.len() >= 10);
    for (path, outcome) in outcomes {
        outcome.unwrap_or_else(|error| panic!("{path}: {error}"));
    }
}
