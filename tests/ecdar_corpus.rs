//! The verdicts that the test suites of Reveaal and j-Ecdar assert.

use std::path::PathBuf;

use tioco::ModelFile;
use tioco::engine::reach::Limits;
use tioco::engine::refine::{Unproved, read_claims};
use tioco::model::Source;

fn corpus() -> PathBuf {
    PathBuf::from(std::env::var_os("TIOCO_CORPUS").expect("TIOCO_CORPUS names the corpus"))
        .join("ecdar")
}

/// The first three columns and the last of each row.
fn rows(table: &str) -> Vec<[String; 4]> {
    let text = std::fs::read_to_string(corpus().join(table)).unwrap();
    let cells = text.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>());
    cells.map(|it| [it[0], it[1], it[2], it[it.len() - 1]].map(String::from)).collect()
}

/// `true`, `false`, or why there is no answer.
fn answer(model: &str, query: &str) -> String {
    let file = ModelFile::open_for_claims(corpus().join(model).to_str().unwrap()).unwrap();
    let claims = read_claims(&Source::new("the query", query)).unwrap();
    match file.decide(&claims, Limits::default()).remove(0) {
        Ok(()) => "true".into(),
        Err(Unproved::Refuted(found)) => {
            assert!(!found.reason.labels.is_empty(), "{model} {query}");
            "false".into()
        }
        Err(other) => format!("{other:?}"),
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_expected_verdict_agrees() {
    let rows = rows("expected.tsv");
    assert_eq!(rows.len(), 274);
    let answers = rows.iter().map(|row| (row, answer(&row[0], &row[1])));
    let wrong = answers.filter(|(row, answer)| row[2] != *answer);
    let wrong: Vec<_> =
        wrong.map(|([model, query, ..], answer)| format!("{model} {query}: {answer}")).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs the corpus"]
fn the_pitfalls_follow_the_definitions() {
    let mut pitfalls = rows("disputed.tsv");
    pitfalls.retain(|[model, ..]| model == "json/Pitfalls");
    assert_eq!(pitfalls.len(), 5);
    for [model, query, _, explanation] in pitfalls {
        let answer = answer(&model, &query);
        assert!(
            explanation.starts_with(&format!("By the definitions: {answer}.")),
            "{query}: {answer}"
        );
    }
}

#[test]
#[ignore = "needs the corpus"]
fn templates_with_variables_agree_with_j_ecdar() {
    let mut rows = rows("disputed.tsv");
    rows.retain(|[model, ..]| model.contains("bool"));
    assert_eq!(rows.len(), 7);
    for [model, query, expected, _] in rows {
        assert_eq!(answer(&model, &query), expected, "{model} {query}");
    }
}
