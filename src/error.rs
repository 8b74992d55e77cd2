//! Bad usage or input.

use std::fmt;

use tioco_model::Diagnostic;

/// At least one of the diagnostics is an error.
#[derive(Clone, Debug)]
pub struct Error(pub Vec<Diagnostic>);

impl Error {
    pub fn new(message: impl ToString) -> Self {
        Diagnostic::error(message.to_string()).into()
    }

    pub fn first(&self) -> &Diagnostic {
        self.0.iter().find(|diagnostic| diagnostic.is_error()).unwrap_or(&self.0[0])
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl From<Vec<Diagnostic>> for Error {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        Self(diagnostics)
    }
}

impl From<tioco_run::LinkError> for Error {
    fn from(error: tioco_run::LinkError) -> Self {
        Self::new(error)
    }
}

impl From<tioco_formats::LogError> for Error {
    fn from(error: tioco_formats::LogError) -> Self {
        Self::new(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.first().fmt(f)
    }
}

impl std::error::Error for Error {}
