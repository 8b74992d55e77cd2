//! Refinement, conformance, consistency and determinism between models.
//!
//! One search serves all four. It follows an implementation, a specification and an environment
//! side by side, each through its own [`Semantics`](crate::semantics::Semantics), over zones that
//! hold the clocks of all three.

mod checks;
mod delays;
mod explain;
mod game;
mod parts;
mod probe;
mod product;
mod query;
mod search;
mod side;
mod store;
mod systems;

pub use checks::{conforms, fit_for_conformance, has_no_failing_trace, refines};
pub use query::{Claim, is_claim, read_claims};
pub use systems::Checker;
use tioco_model::{Diagnostic, Network, Trace};

use crate::Halt;

/// `Ok` if the claim holds.
pub type Outcome = Result<(), Unproved>;

#[derive(Clone, Debug)]
pub enum Unproved {
    /// It does not hold.
    Refuted(Box<Counterexample>),
    /// The specification is not deterministic, so no exact method applies. Runs that do not pass
    /// through its choices show no fault.
    NotExact(Box<Diagnostic>),
    Halted(Halt),
}

#[derive(Clone, Debug)]
pub struct Counterexample {
    /// What goes wrong and when, with the lines that disagree.
    pub reason: Diagnostic,
    /// A network that has only the actions and texts of the trace, and the trace. It is missing
    /// where the declarations alone refute the claim.
    pub run: Option<(Network, Trace)>,
}

impl Unproved {
    /// The declarations alone refute the claim.
    pub fn ill_formed(reason: Diagnostic) -> Self {
        Self::Refuted(Box::new(Counterexample { reason, run: None }))
    }
}

impl From<Halt> for Unproved {
    fn from(halt: Halt) -> Self {
        Self::Halted(halt)
    }
}

impl From<Diagnostic> for Unproved {
    fn from(error: Diagnostic) -> Self {
        Self::Halted(error.into())
    }
}
