//! Refinement, conformance, conjunction and quotient against their definitions.

mod carried;
mod cases;
mod commands;
mod definitions;
mod operators;
mod random;
mod relations;

use tioco::model::{Network, Source};
use tioco_lang::{Module, NoImports, compile};

fn module(text: &str) -> Module {
    compile(&Source::new("model.tio", text), &mut NoImports).0
}

fn network(text: &str, system: &str) -> Network {
    module(text).select(Some(system)).unwrap_or_else(|error| panic!("{error}\n{text}"))
}
