//! Test suites from purposes, coverage goals and mutants. Nothing here touches a file or a process.
//!
//! A [`Test`] is a path of edges through a [`Subject`], with one concrete run of it as a default.
//! Any method that yields paths can make tests of them with [`Subject::test`], and lines of a suite
//! of those with [`TestLine::of`].

pub mod cover;
mod graph;
pub mod intentions;
pub mod mutants;
pub mod parallel;
pub mod purpose;
mod retrace;
mod subject;
mod suite;
mod test;
pub mod tours;
pub mod wp;

pub use subject::Subject;
pub use suite::{Header, Reach, SourceText, StepLine, TestLine};
pub use test::{Act, Style, Test};

/// What the searches may spend.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub max_tests: usize,
    /// Counted in steps of the search rather than in time, so that the result is always the same.
    pub effort: u64,
    pub threads: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_tests: 100_000, effort: 3_000_000, threads: 1 }
    }
}
