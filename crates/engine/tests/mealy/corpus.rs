use std::{env, fs};

use tioco_engine::mealy::Relation;
use tioco_formats::read_dot;
use tioco_model::Source;
use tioco_model::mealy::Mealy;

use crate::brute::{failure, passes_wp};

fn text(file: &str) -> String {
    let corpus = env::var("TIOCO_CORPUS").expect("TIOCO_CORPUS names the corpus");
    fs::read_to_string(format!("{corpus}/mealy/{file}")).unwrap()
}

fn learned(file: &str) -> Mealy {
    read_dot(&Source::new(file, text(file))).unwrap()
}

/// Each pair in both orders, with the length of its shortest counterexample.
fn for_each_pair(check: impl Fn(&Mealy, &Mealy, Option<usize>)) {
    let table = text("expected.tsv");
    assert_eq!(table.lines().skip(1).count(), 33);
    for row in table.lines().skip(1) {
        let cells: Vec<_> = row.split('\t').collect();
        let (first, second, length) = (learned(cells[0]), learned(cells[1]), cells[3].parse().ok());
        assert_eq!(length.is_none(), cells[2] == "true");
        check(&first, &second, length);
        check(&second, &first, length);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn each_file_is_read_and_lowered() {
    let sources = text("SOURCES.md");
    let rows: Vec<_> = sources.lines().filter(|line| line.contains(".dot |")).collect();
    assert_eq!(rows.len(), 40);
    for row in rows {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let machine = learned(cells[1]);
        assert_eq!(
            [machine.states(), machine.inputs()].map(|it| it.count().to_string()),
            cells[2..4],
            "{row}"
        );
        machine.to_network(1, &[]).unwrap();
    }
}

#[test]
#[ignore = "needs the corpus"]
fn verdicts_and_lengths_agree() {
    for_each_pair(|first, second, length| {
        for relation in Relation::ALL {
            assert_eq!(
                failure(first, second, relation),
                length,
                "{} {relation} {}",
                first.name,
                second.name
            );
        }
    });
}

#[test]
#[ignore = "needs the corpus"]
fn wp_tells_unequal_machines_apart() {
    for_each_pair(|first, second, length| {
        let enough = first.states().count().saturating_sub(second.states().count()) as usize;
        let passes = (0..=enough).all(|extra| passes_wp(first, second, extra));
        assert_eq!(passes, length.is_none(), "{} against {}", first.name, second.name);
    });
}
