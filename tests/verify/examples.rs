//! The projects under `examples/`.

use std::fs;

use crate::harness::Folder;
use crate::project::{edit, tested};

/// A copy of these folders, without what earlier runs have left there.
fn copy(paths: &[&str]) -> Folder {
    let folder = Folder::new("");
    for path in paths {
        fs::create_dir_all(folder.path(path)).unwrap();
        let files = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
        for file in files.filter(|file| file.is_file()) {
            fs::copy(&file, folder.path(file.to_str().unwrap())).unwrap();
        }
    }
    folder
}

#[test]
fn the_lift_passes_as_the_manual_shows() {
    let folder = copy(&["examples/lift", "examples/support"]);
    let printed = folder.run("verify examples/lift", &[]).ends(0, &[]).stdout;
    assert!(fs::read_to_string("docs/verify.md").unwrap().contains(&printed), "{printed}");
    folder.run("integrate examples/lift --play Motor --steps 300", &[]).ends(0, &[]);
    let fault = "doors\", \"--fault\", \"ignores-obstacles\", \"--virtual";
    edit(&folder, "examples/lift/tioco.toml", "doors\", \"--virtual", fault);
    folder.run("verify examples/lift", &[]).ends(1, &["reused  Motor", "blame: `Doors`"]);
}

#[test]
#[ignore = "needs python3 and cc"]
fn a_fault_in_any_part_of_the_crossing_is_blamed_on_it() {
    let folder = copy(&["examples/crossing", "adapters/c", "adapters/python"]);
    let run = |command: &str, status| {
        let line = format!("{command} examples/crossing --json --steps 300 --seed 1 --no-shrink");
        folder.run(&line, &[]).ends(status, &[]).json()
    };
    assert_eq!(tested(&run("verify", 0)), ["Detector", "Controller", "Lights", "Gate"]);
    run("integrate", 0);
    for (name, file, right, wrong) in [
        ("Detector", "detector.c", "2050", "1999"),
        ("Controller", "controller.py", "3.05", "2.95"),
        ("Lights", "lights.py", "flashing.cancel()", "flashing.done()"),
        ("Gate", "gate.c", "(55 ", "(67 "),
    ] {
        let file = format!("examples/crossing/{file}");
        edit(&folder, &file, right, wrong);
        let result = run("verify", 1);
        assert_eq!((tested(&result), &result["blame"]), (vec![name], &name.into()));
        assert_eq!(run("integrate", 1)["blame"], name);
        edit(&folder, &file, wrong, right);
        assert_eq!(tested(&run("verify", 0)), [name]);
    }

    edit(
        &folder,
        "examples/crossing/crossing.tio",
        "approach! when t >= 15s",
        "approach! when t >= 5s",
    );
    let result = run("verify", 1);
    assert!(result["reason"].as_str().unwrap().contains("the parts fit"), "{result}");
    assert!(tested(&result).is_empty() && result["components"]["Gate"]["status"] == "skipped");
}
