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

#[test]
#[ignore = "needs the corpus"]
fn exported_models_load_again() {
    let mut exported = [0, 0];
    let names = load(&folder("uppaal").join("models.txt"));
    let from_uppaal = names
        .text
        .lines()
        .map(|name| uppaal::read(&load(&folder("uppaal").join(name))).unwrap().into_network());
    let mut names: Vec<_> = rows(&folder("tchecker").join("expected.tsv"))
        .into_iter()
        .map(|row| row[0].clone())
        .collect();
    names.dedup();
    let from_tchecker =
        names.iter().map(|name| tck::read(&load(&folder("tchecker").join(name))).unwrap());
    for network in from_uppaal.chain(from_tchecker) {
        if let Ok(xml) = uppaal::write(&network) {
            uppaal::read(&Source::new(&network.name, xml)).unwrap();
            exported[0] += 1;
        }
        if let Ok(text) = tck::write(&network) {
            tck::read(&Source::new(&network.name, text)).unwrap();
            exported[1] += 1;
        }
    }
    assert!(exported[0] >= 87 && exported[1] >= 69, "{exported:?}");
}

#[test]
#[ignore = "needs the corpus"]
fn trons_models_split() {
    let lamp = uppaal::read(&load(&folder("tron").join("smartlamp/LightContr.xml"))).unwrap();
    let split = lamp.split(&["grasp(), release()"], &["level(adapLevel)"]).unwrap();
    assert_eq!(split.specification.processes.len(), 6);
    assert_eq!(split.environment.unwrap().processes[0].name, "user");
    for model in std::fs::read_dir(folder("tron").join("train-gate/models")).unwrap() {
        let outputs = ["new(), syncTime(), old(), lower(), raise(), hello(), up(), down()"];
        let split =
            uppaal::read(&load(&model.unwrap().path())).unwrap().split(&[], &outputs).unwrap();
        assert!(split.environment.is_none());
    }
}
