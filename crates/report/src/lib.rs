//! Results for people and for programs. Text carries ANSI styles, for the caller to strip.

mod diagnostics;
mod json;
mod run;
mod violation;
mod wording;

pub use diagnostics::render;
pub use json::Object;
pub use run::RunReport;
use tioco_model::Verdict;
pub use wording::{headline, plural};

/// A command's result in both forms.
pub struct Report {
    pub verdict: Verdict,
    pub text: String,
    /// Starts with `verdict`.
    pub json: Object,
}

impl Report {
    pub fn new(verdict: Verdict, text: String) -> Self {
        Self { verdict, text, json: Object::default().with("verdict", verdict.to_string()) }
    }
}
