//! Mealy machines in Graphviz's DOT language.

mod label;
mod lexer;
mod read;
mod write;

pub use read::read_dot;
pub use write::write_dot;
