//! ECDAR's JSON projects and XML files. Each component is read on its own, when it is asked for.

mod component;
mod json;
mod xml;

pub use json::{read_component, read_queries};
use tioco_model::Diagnostic;
pub use xml::Templates;

/// Why a component gives no network.
#[derive(Clone, Debug)]
pub enum Refusal {
    /// The file is wrong.
    Unreadable(Diagnostic),
    /// An action is both an input and an output, which makes every query about it false.
    IllFormed(Diagnostic),
}

impl From<Diagnostic> for Refusal {
    fn from(error: Diagnostic) -> Self {
        Self::Unreadable(error)
    }
}

impl Refusal {
    pub fn diagnostic(self) -> Diagnostic {
        let (Self::Unreadable(error) | Self::IllFormed(error)) = self;
        error
    }
}
