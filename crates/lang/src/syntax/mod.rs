//! Text to trees. One pass gives the typed tree that lowering reads and the extents of the nodes
//! of the lossless tree.

pub(crate) mod ast;
mod behaviour;
mod declarations;
mod expressions;
mod kind;
mod parser;
mod systems;
mod tree;

pub use kind::SyntaxKind;
pub(crate) use kind::{typed, unquoted};
pub(crate) use parser::Parser;
pub(crate) use systems::OPERATORS;
pub use tree::{SyntaxNode, Tio, parse};
