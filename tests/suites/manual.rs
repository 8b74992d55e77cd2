//! The commands in the manual, with what they print.

use std::path::Path;
use std::process::Command;

use crate::harness::{TIOCO, example};

const MANUAL: &str = include_str!("../../docs/suites.md");

/// Runs the blocks that do or do not use GNU parallel, in a folder that looks like the repository.
fn run_blocks(with_parallel: bool) {
    let (folder, binaries) = (tempfile::tempdir().unwrap(), Path::new(TIOCO).parent().unwrap());
    let link = |to: &Path, name| std::os::unix::fs::symlink(to, folder.path().join(name)).unwrap();
    link(&Path::new("examples").canonicalize().unwrap(), "examples");
    link(Path::new(&example("door")), "door");
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let blocks = MANUAL.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let blocks = blocks.filter(|block| block.contains("$ parallel") == with_parallel);
    let entries: Vec<_> = blocks.flat_map(|block| block.split("$ ").skip(1)).collect();
    assert!(entries.len() >= 3);
    for (command, expected) in entries.iter().map(|entry| entry.split_once('\n').unwrap()) {
        let mut shell = Command::new("sh");
        let output =
            shell.args(["-c", command]).env("PATH", &path).current_dir(&folder).output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        assert_eq!(output.status.success(), !expected.starts_with("fail"), "{command}\n{printed}");
        let mut rest = &printed[..];
        for part in expected.split("…\n") {
            let found = rest.split_once(part);
            rest = found.unwrap_or_else(|| panic!("{command} printed\n{printed}")).1;
        }
    }
}

#[test]
fn the_examples_print_what_is_shown() {
    run_blocks(false);
}

#[test]
#[ignore = "needs GNU parallel"]
fn the_recipe_for_gnu_parallel_works() {
    run_blocks(true);
}
