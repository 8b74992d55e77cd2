//! The operators on systems, and flattening.

mod corrections;
mod definitions;
mod examples;
mod fit;
mod flattening;
mod grid;
mod machines;
mod misuse;
mod random;
mod theorems;

use tioco_engine::reach::{Limits, Receptions, check_model};
use tioco_lang::{Module, NoImports, compile, write_flattened};
use tioco_model::{Network, Source};
use tioco_solve::Solver;

fn module(text: &str) -> Module {
    compile(&Source::new("test.tio", text), &mut NoImports).0
}

fn network(text: &str, system: &str) -> Network {
    module(text).select(Some(system)).unwrap_or_else(|error| panic!("{error}\n{system}\n{text}"))
}

/// Flattens, writes and compiles again.
fn rewritten(network: &Network) -> (Network, String) {
    let text = write_flattened(network).unwrap_or_else(|error| panic!("{error:?}"));
    (module(&text).select(None).unwrap(), text)
}

/// The messages of what `tioco check` finds.
fn faults(network: &Network) -> Vec<String> {
    let health =
        check_model(network, Receptions::MustBeSpecified, &Solver::new(), &mut Limits::default());
    assert_eq!(health.unknown, None);
    health.faults.into_iter().map(|fault| fault.diagnostic.message).collect()
}
