//! Why a computation on a model cannot go on.

use std::fmt;

use tioco_model::{Diagnostic, Fault, Span};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Halt {
    /// The model is wrong: it leaves a range, say.
    Error(Box<Diagnostic>),
    /// The answer is unknown, for this reason.
    Limit(Box<str>),
}

impl Halt {
    #[cold]
    pub fn limit(reason: impl Into<String>) -> Self {
        Self::Limit(reason.into().into())
    }

    /// For `map_err`: a fault met while running the code at `context`.
    pub(crate) fn at(context: &Span) -> impl Fn(Fault) -> Self {
        move |fault| fault.in_context(context).into()
    }
}

impl From<Diagnostic> for Halt {
    fn from(error: Diagnostic) -> Self {
        Self::Error(Box::new(error))
    }
}

impl fmt::Display for Halt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Error(error) => error.fmt(f),
            Self::Limit(reason) => f.write_str(reason),
        }
    }
}

impl std::error::Error for Halt {}
