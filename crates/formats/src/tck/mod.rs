//! TChecker's `.tck` format.

mod build;
mod lines;
mod query;

pub use build::read;
pub use query::query;
