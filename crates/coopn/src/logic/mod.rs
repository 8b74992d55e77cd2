//! What is known of unknown values: unification, delayed conditions, narrowing and the solver.

mod encode;
mod label;
mod store;

use std::sync::Arc;

pub use store::{Background, Store};
use tioco_solve::Solver;

use crate::Signature;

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
