//! TChecker's `.tck` format.

mod build;
mod lines;
mod query;
mod write;

pub use build::read;
pub use query::query;
pub use write::write;
