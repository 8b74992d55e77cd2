//! Running tests against real programs.

mod link;
mod lockstep;
pub mod program;
mod z3;

pub use link::{Link, LinkError};
pub use lockstep::{Answer, Lockstep, VirtualProgram};
pub use z3::Z3;
