//! Suites from test intentions: formulas for a CO-OPN context, and paths for automata.

mod automata;
mod formulas;
mod schedule;

pub use automata::Automata;
pub use formulas::{FormulaStep, FormulaWriter};
pub use schedule::Spacing;
