//! The semantics of networks, and the analyses built on it. Nothing here touches a file, a
//! process or the wall clock.

pub mod assemble;
pub mod coverage;
pub mod estimate;
mod graph;
mod halt;
pub mod mealy;
mod player;
pub mod reach;
pub mod refine;
pub mod semantics;
mod walk;

pub use halt::Halt;
pub use player::{Pace, Player};
pub use walk::{Position, Walk};

/// The seeded generator behind every random choice.
pub type Rng = rand_xoshiro::Xoshiro256PlusPlus;
