//! The state estimate and the online tester, on random models and on chosen ones.

mod brute_force;
mod cases;
mod properties;
mod random_model;

use tioco_lang::{NoImports, compile};
use tioco_model::{Network, Source};

fn network(text: &str, name: Option<&str>) -> Network {
    let (module, _) = compile(&Source::new("model.tio", text), &mut NoImports);
    module.select(name).unwrap_or_else(|error| panic!("{error}\n{text}"))
}
