//! Compositional model-based testing of real-time systems.
//!
//! To test Rust code against a model from `cargo test`, in virtual time:
//!
//! - implement [`Program`], which gets each [`Input`] and answers through a [`Context`];
//! - name the model in a [`Test`], which has an example;
//! - call [`Test::assert`], or [`Test::run`] for a [`Tested`] with its [`Verdict`].
//!
//! The `tioco` program does everything else. Items that this documentation does not show are
//! public only for that program, and may change in any version.

mod context_file;
mod ecdar_model;
mod error;
#[doc(hidden)]
pub mod files;
mod model_file;
mod sources;
mod testing;

pub use error::Error;
pub use model_file::Interface;
pub use testing::{Context, Input, Program, Test, Tested};
#[doc(hidden)]
pub use {
    context_file::{ContextFile, read_modules},
    ecdar_model::EcdarModel,
    model_file::{ModelFile, split_model},
    sources::Sources,
    tioco_coopn as coopn, tioco_engine as engine, tioco_generate as generate, tioco_model as model,
    tioco_run as run,
};
#[doc(inline)]
pub use {tioco_engine::coverage::Criterion, tioco_model::Verdict};

#[cfg(doctest)]
#[doc = include_str!("../docs/adapters.md")]
struct AdaptersPage;

/// The embedded solver, which falls back on Z3 where that is installed.
#[doc(hidden)]
pub fn solver() -> tioco_solve::Solver {
    tioco_solve::Solver::with_oracle(std::sync::Arc::new(tioco_run::Z3::default()))
}
