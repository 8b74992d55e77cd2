//! Mealy machines as compact tables, which may be nondeterministic and partial.

mod exchange;
mod lower;
mod machine;
mod operator;
mod parallel;
mod products;
mod projection;
mod table;

pub use exchange::{Misfit, MisfitKind, Reaction};
pub use machine::{Builder, Mealy, Transition};
pub use operator::{ComposeError, MAX_COMPOSED};
pub use parallel::{find_misfit, parallel};
pub use products::{cartesian, cascade, concurrent, double_cascade, synchronous};
pub use projection::project;
pub use table::{Names, Table};
