//! What is known of unknown values: unification, delayed conditions, narrowing and the solver.

mod encode;
mod label;
mod narrow;
mod probe;
mod store;

use std::sync::Arc;

pub use store::{Background, Store};
use tioco_solve::Solver;

use crate::{Signature, Stop};

/// Takes a case or a solution, and says whether to go on.
type Visit<'a> = &'a mut dyn FnMut(&mut Logic, Store) -> Result<bool, Stop>;

#[derive(Clone)]
pub struct Logic {
    pub signature: Arc<Signature>,
    solver: Solver,
}

impl Logic {
    pub fn new(signature: Arc<Signature>, solver: Solver) -> Self {
        Self { signature, solver }
    }
}
