//! Running the binary.

use std::path::Path;
use std::process::Command;

pub const TIOCO: &str = env!("CARGO_BIN_EXE_tioco");

pub fn example(path: &str) -> String {
    format!("{}/examples/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// The exit status, and what it wrote on both streams.
pub fn tioco(folder: &Path, arguments: &[&str]) -> (i32, String) {
    let output = Command::new(TIOCO).current_dir(folder).args(arguments).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

#[track_caller]
pub fn expect(folder: &Path, arguments: &[&str], status: i32, phrase: &str) -> String {
    let (found, text) = tioco(folder, arguments);
    assert!(found == status && text.contains(phrase), "{arguments:?} gave {found}:\n{text}");
    text
}
