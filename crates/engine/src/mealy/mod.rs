//! Relations between Mealy machines, and test suites for them.

mod counterexample;
mod relation;
mod search;
mod separation;
mod subsets;
mod wp;

pub use counterexample::{Answer, Counterexample, Side, Step};
pub use relation::Relation;
pub use search::{DEFAULT_LIMIT, Outcome, compare};
pub use wp::WpSuite;
