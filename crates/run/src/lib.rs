//! Running tests against real programs.

mod link;

pub use link::{Link, LinkError};
