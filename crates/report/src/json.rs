//! JSON objects that keep their order and their exact decimals.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use tioco_model::time::format_seconds;
use tioco_model::{Diagnostic, Nanos, Span};

#[derive(Clone, Debug, Default)]
pub struct Object(Vec<(String, Box<RawValue>)>);

impl Object {
    /// A value of `null` is left out.
    pub fn set(&mut self, key: &str, value: impl Serialize) {
        let value = to_raw_value(&value).expect("reports hold only strings as keys");
        if value.get() != "null" {
            self.0.push((key.into(), value));
        }
    }

    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.set(key, value);
        self
    }

    pub fn get(&self, key: &str) -> Option<&RawValue> {
        self.0.iter().find(|(own, _)| own == key).map(|(_, value)| &**value)
    }

    /// Adds the entries of `other` that it lacks.
    pub fn with_missing(mut self, other: &Self) -> Self {
        let missing: Vec<_> = other.0.iter().filter(|(key, _)| self.get(key).is_none()).collect();
        self.0.extend(missing.into_iter().cloned());
        self
    }

    pub fn of_span(span: &Span) -> Self {
        Self::default().with("file", &span.source.name).with("line", span.line())
    }

    pub fn of_diagnostic(diagnostic: &Diagnostic) -> Self {
        let place = diagnostic.labels.first().map(|label| Self::of_span(&label.span));
        let severity = if diagnostic.is_error() { "error" } else { "warning" };
        place
            .unwrap_or_default()
            .with("severity", severity)
            .with("message", &diagnostic.message)
            .with("help", &diagnostic.help)
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

/// Text that this project wrote as JSON.
pub(crate) fn raw(json: String) -> Box<RawValue> {
    RawValue::from_string(json).expect("the text is JSON")
}

pub(crate) fn seconds(time: Nanos) -> Box<RawValue> {
    raw(format_seconds(time))
}
