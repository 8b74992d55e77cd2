//! Few tests that together reach every goal of a criterion, and show its effects.

mod builder;
mod effects;
mod extras;
pub(crate) mod goals;
mod search;
pub(crate) mod wording;

pub use goals::Goal;
use tioco_engine::Halt;

use self::builder::Builder;
use crate::{Limits, Subject, Test};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Criterion {
    States,
    Edges,
    /// Every edge; each comparison and each bound on an input's time that the tester controls, on
    /// it and beside it; and the ends of the inputs' ranges.
    Boundaries,
    /// Each pair of edges that synchronise.
    Interactions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Covered,
    /// A test reaches it if the program chooses to.
    Optional,
    /// No test can reach it.
    Unreachable,
    GivenUp,
}

#[derive(Clone, Debug)]
pub struct Cover {
    pub tests: Vec<Test>,
    pub goals: Vec<(Goal, Status)>,
    /// An error of the model that the tests keep clear of.
    pub avoided: Option<Halt>,
}

pub fn generate(subject: &Subject, criterion: Criterion, limits: Limits) -> Result<Cover, Halt> {
    Ok(Builder::new(subject, criterion, limits)?.build())
}
