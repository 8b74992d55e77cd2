//! Tokens, trees and a recursive-descent parser. Names are resolved later.

mod declaration;
mod expression;
mod parser;
mod statement;
mod text;
mod tree;

pub use parser::{Dialect, Notes, Parser};
pub use text::{At, Text};
pub use tree::*;
