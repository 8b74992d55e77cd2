//! The `.tio` modelling language: text in, [`Network`](tioco_model::Network)s out.
//!
//! ```
//! use tioco_lang::{NoImports, compile};
//! use tioco_model::Source;
//!
//! let text = "component Lamp { input press  initial state Off { press? -> Off } }";
//! let (module, diagnostics) = compile(&Source::new("lamp.tio", text), &mut NoImports);
//! assert!(diagnostics.is_empty());
//! assert_eq!(module.select(None).unwrap().actions[0].name, "press");
//! ```

mod files;
mod format;
mod index;
mod library;
mod limits;
mod lower;
mod module;
mod quote;
mod syntax;
mod write;

pub use files::{Imported, Importer, NoImports};
pub use format::format;
pub use index::{Index, Mention, Symbol, SymbolKind};
pub use library::{find as find_in_library, is_link};
pub use lower::Part;
pub use module::{Module, compile};
pub use quote::{QuotedEdge, quote_edge, quote_invariant};
pub use syntax::{SyntaxKind, SyntaxNode, Tio, parse};
pub use write::{write_assembly, write_component, write_flattened};

/// A failure whose diagnostic is already recorded, so that whatever depends on it stays silent.
#[derive(Clone, Copy, Debug)]
struct Reported;

type Result<T> = std::result::Result<T, Reported>;
