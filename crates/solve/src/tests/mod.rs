//! Seeded tests against the definitions.

mod expr;
mod hard;
mod planted;
mod sampling;
mod small;
mod z3;
