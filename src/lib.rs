//! Compositional model-based testing of real-time systems.
//!
//! To test Rust code from `cargo test`, implement [`Program`] and see [`Test`].
//!
//! Beneath that, [`ModelFile`] opens a model in any format, and [`run`] tests a program against it.
//! This tests a model against itself, played in virtual time:
//!
//! ```
//! use tioco::engine::semantics::Semantics;
//! use tioco::engine::{Pace, Player};
//! use tioco::run::{Judge, Lockstep, Models, Simulated, TestOptions};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let door = tioco::ModelFile::open("examples/door/door.tio:Reader")?.network()?;
//! let player = Player::new(Semantics::in_nanoseconds(door.clone(), tioco::solver()), Pace::Random, 1)?;
//! let mut program = Lockstep::new(Simulated::new(player, &door));
//!
//! let mut judge = Judge::new(Models::new(door))?;
//! let outcome = tioco::run::test(&mut judge, &mut program, &TestOptions::default(), &mut |_| {})?;
//! assert_eq!(outcome.verdict(), tioco::model::Verdict::Pass);
//! # Ok(())
//! # }
//! ```

mod context_file;
mod ecdar_model;
mod error;
pub mod files;
mod model_file;
mod sources;
mod testing;

pub use context_file::{ContextFile, read_modules};
pub use ecdar_model::EcdarModel;
pub use error::Error;
pub use model_file::{Interface, ModelFile};
pub use sources::Sources;
pub use testing::{Context, Input, Program, Test, Tested};
pub use tioco_coopn as coopn;
pub use tioco_engine as engine;
pub use tioco_engine::coverage::Criterion;
pub use tioco_generate as generate;
pub use tioco_model as model;
pub use tioco_model::Verdict;
pub use tioco_run as run;

#[cfg(doctest)]
#[doc = include_str!("../docs/adapters.md")]
struct AdaptersPage;

/// The embedded solver, which falls back on Z3 where that is installed.
pub fn solver() -> tioco_solve::Solver {
    tioco_solve::Solver::with_oracle(std::sync::Arc::new(tioco_run::Z3::default()))
}
