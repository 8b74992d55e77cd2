//! What the writers of UPPAAL and TChecker models share: a network is brought into a plain form,
//! and its code is printed. What a target cannot express exactly is refused.

mod clauses;
mod code;
mod deadlines;
mod entry;
mod inline;
mod names;
mod plain;
mod print;
mod scale;
mod simplify;
mod storage;
mod usage;

use tioco_model::{Diagnostic, Span};

pub use clauses::{Atom, alternatives, implications};
pub use code::integer_type;
pub use names::Names;
pub use plain::Plain;
pub use print::Printer;
pub use simplify::Bindings;
pub use usage::{Cell, Usage};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Uppaal,
    TChecker,
}

impl Target {
    /// `feature` is a plural.
    pub fn refuse(self, feature: &str, span: &Span) -> Diagnostic {
        let name = if self == Self::Uppaal { "UPPAAL" } else { "TChecker" };
        Diagnostic::error(format!("{feature} cannot be exported to {name}")).at(span, "")
    }
}
