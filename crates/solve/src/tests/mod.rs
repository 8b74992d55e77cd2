//! Seeded tests against the definitions.

mod expr;
mod small;
