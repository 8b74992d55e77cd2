//! Generating, running and scoring suites.

#[path = "../../examples/courier/courier.rs"]
mod courier;
#[allow(dead_code)]
#[path = "../online/harness.rs"]
mod harness;
#[path = "../online/in_process.rs"]
mod in_process;
#[path = "../../examples/leases/leases.rs"]
mod leases;
#[path = "../../examples/support/program.rs"]
mod program;
#[allow(dead_code)]
#[path = "../../crates/run/tests/judging/random_model.rs"]
mod random_model;
#[path = "../../examples/door/reader.rs"]
mod reader;

mod commands;
mod examples;
mod goals;
mod manual;
mod properties;

use tioco::generate::purpose::{self, Summary};
use tioco::generate::{Limits, Test, TestLine};
use tioco::model::Source;
use tioco::run::Models;
use tioco_formats::Alphabet;

/// `None` if the text has an error.
fn models(text: &str) -> Option<Models> {
    let source = Source::new("model.tio", text);
    let (module, _) = tioco_lang::compile(&source, &mut tioco_lang::NoImports);
    module.select(None).ok().map(Models::new)
}

/// The tests are read back from their lines.
fn purpose_tests(models: &Models, loops: u32, max_tests: usize) -> (Vec<Test>, Summary) {
    let (subject, mut tests) = (models.subject().unwrap(), Vec::new());
    let alphabet = Alphabet::new(subject.specification());
    let limits = Limits { max_tests, ..Limits::default() };
    let summary = purpose::generate(&subject, loops, limits, &mut |line| {
        let line: TestLine = serde_json::from_str(line).unwrap();
        tests.push(line.read(&subject, &alphabet).unwrap());
        true
    });
    (tests, summary.unwrap())
}
