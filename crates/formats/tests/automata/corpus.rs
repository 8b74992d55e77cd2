//! Models that other people wrote.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tioco_formats::{tck, uppaal};
use tioco_model::Source;

fn folder(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("TIOCO_CORPUS").expect("TIOCO_CORPUS is set")).join(name)
}

fn load(path: &Path) -> Arc<Source> {
    Source::new(path.display().to_string(), std::fs::read_to_string(path).unwrap())
}

fn rows(table: &Path) -> Vec<Vec<String>> {
    let fields = |line: &str| line.split('\t').map(String::from).collect();
    load(table).text.lines().skip(1).map(fields).collect()
}

#[test]
#[ignore = "needs the corpus"]
fn every_uppaal_model_loads() {
    let folder = folder("uppaal");
    let names = load(&folder.join("models.txt"));
    assert_eq!(names.text.lines().count(), 60);
    for name in names.text.lines() {
        let mut document = uppaal::read(&load(&folder.join(name))).unwrap();
        for query in document.queries().to_vec() {
            // One model has queries about processes that its author has since renamed.
            if let Err(error) = document.query(&query) {
                let stale = error.message == "there is no process `Semaforo1`";
                assert!(stale || error.message.ends_with("are not supported"), "{error}");
            }
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_tchecker_model_loads_with_its_labels() {
    let folder = folder("tchecker");
    let rows = rows(&folder.join("expected.tsv"));
    assert_eq!(rows.len(), 57);
    for row in rows {
        let network = tck::read(&load(&folder.join(&row[0]))).unwrap();
        let labels = row[1].replace(',', " && ").replace('-', "false");
        tck::query(&network, &Source::new("query", format!("E<> {labels}"))).unwrap();
    }
}
