//! CO-OPN specifications and SATEL test intentions. Nothing here touches a file or a process.
//!
//! Data, calls, observations and formulas are all [`Term`]s. A [`Store`] holds what is known of
//! their variables, so one step function serves both known and unknown values.

mod compile;
pub mod intentions;
mod logic;
pub mod net;
mod print;
mod rewrite;
mod signature;
mod syntax;
mod term;
mod wire;

pub use compile::{Importer, Interface, Specification};
pub use logic::{Background, Logic, Store};
pub use signature::{Kind, Signature, SortId};
pub use term::{Head, Object, OpId, Term, VarId};
use tioco_model::{Diagnostic, Span};
pub use wire::Wire;

/// The seeded generator behind every random choice.
pub type Rng = rand_xoshiro::Xoshiro256PlusPlus;

/// Why work cannot go on.
#[derive(Clone, Debug)]
pub enum Stop {
    /// A fault of the specification or of an intention.
    Error(Box<Diagnostic>),
    /// The answer is not known.
    Limit(String),
    /// Every value of this sort was asked for, and there are too many.
    Endless(SortId),
}

impl From<Diagnostic> for Stop {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Error(Box::new(diagnostic))
    }
}

impl Stop {
    /// Adds the axiom in which an error arose, unless one is named already.
    fn within(self, axiom: &Span) -> Self {
        match self {
            Self::Error(error) if error.labels.iter().all(|label| label.text != IN_AXIOM) => {
                error.at(axiom, IN_AXIOM).into()
            }
            other => other,
        }
    }
}

const IN_AXIOM: &str = "in this axiom";

impl std::fmt::Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Error(error) => error.fmt(f),
            Self::Limit(reason) => f.write_str(reason),
            Self::Endless(_) => f.write_str("a variable has too many values to try them all"),
        }
    }
}

impl std::error::Error for Stop {}
