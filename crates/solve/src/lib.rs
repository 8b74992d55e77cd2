//! Satisfiability and witnesses of integer constraints.
//!
//! ```
//! use tioco_solve::{Answer, Op, Solver, Terms};
//!
//! let mut terms = Terms::new();
//! let x = terms.variable(0, 1000);
//! let (seven, three) = (terms.constant(7), terms.constant(3));
//! let rest = terms.binary(Op::Rem, x, seven);
//! let guard = terms.binary(Op::Eq, rest, three);
//! let Answer::Sat(witness) = Solver::new().maximize(&mut terms, &[guard], x) else {
//!     panic!("the guard has solutions");
//! };
//! assert_eq!(witness.value(x), 997);
//! ```
//!
//! A query goes through stages until one decides it: interval narrowing with trial points,
//! linear arithmetic under a SAT solver, the same with factors of products pinned, bit-blasting
//! and an outside [`Oracle`]. Each has a budget counted in steps, so the same query and seed give
//! the same answer, and every witness is checked by evaluation.

mod blast;
mod circuit;
mod domains;
mod enumerate;
mod extract;
mod linear;
mod op;
mod oracle;
mod problem;
mod range;
mod search;
mod solver;
mod terms;
#[cfg(test)]
mod tests;
mod witness;

pub use enumerate::Solutions;
pub use op::Op;
pub use oracle::Oracle;
pub use solver::{Answer, Solver};
pub use terms::{Term, Terms};
pub use witness::Witness;
