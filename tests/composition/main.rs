//! The operators on systems, and flattening.

mod assembly;
mod cli;
mod corrections;
mod definitions;
mod examples;
mod fit;
mod flattening;
mod grid;
mod machines;
mod misuse;
mod projection;
mod random;
mod theorems;
mod tours;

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

/// The seeds of a property test. `TIOCO_SEEDS` asks for more.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("TIOCO_SEEDS").map_or(usual, |count| count.parse().unwrap())
}
