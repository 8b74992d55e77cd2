//! What a rule says of a message beside its body: topic, request, status, headers, JSON fields.

use std::collections::BTreeMap;

use serde_json::Value;

use super::template::{Piece, Scope};
use crate::program::Scalar;
use crate::program::framing::Frame;

/// A field's key, with its template.
pub(super) type Templates = Vec<(String, Vec<Piece>)>;

/// `named` is the topic, the request and the status.
pub(super) fn templates(
    named: [Option<&Scalar>; 3],
    headers: &BTreeMap<String, Scalar>,
    scope: &Scope,
) -> Result<Templates, String> {
    let named = [Frame::TOPIC, Frame::REQUEST, Frame::STATUS].into_iter().zip(named);
    let named = named.filter_map(|(key, template)| Some((key, template?)));
    let compile = |(key, Scalar(template)): (&str, &Scalar)| {
        if template.contains(['\r', '\n']) {
            return Err(format!("`{}` has a line break", key.trim_start_matches(':')));
        }
        let format = if key == Frame::REQUEST { "url" } else { "raw" };
        Ok((key.into(), scope.pieces(template, Some(format))?))
    };
    named.chain(headers.iter().map(|(key, template)| (&**key, template))).map(compile).collect()
}

pub(super) enum Field {
    Beside(String),
    /// A string is read without its quotes, unless `is_whole`.
    Json {
        pointer: String,
        is_whole: bool,
        may_lack: bool,
    },
}

impl Field {
    /// `path` is a JSON pointer, or names with dots between them.
    pub fn json(path: &str, template: &str, scope: &Scope) -> Result<(Self, Vec<Piece>), String> {
        let pointer = match path.starts_with('/') {
            true => path.into(),
            false => format!("/{}", path.replace('~', "~0").replace('/', "~1").replace('.', "/")),
        };
        let name = template.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        let lone = name.and_then(|name| scope.hole(name, Some("json")).ok());
        let may_lack = template == "null" || lone.as_ref().is_some_and(|hole| hole.is_optional());
        // A value with spellings is looked up by its bare text.
        Ok(match lone.filter(|hole| !hole.has_words()) {
            Some(hole) => {
                (Self::Json { pointer, is_whole: true, may_lack }, vec![Piece::Hole(hole)])
            }
            None => {
                let pieces = scope.pieces(template, Some("raw"))?;
                (Self::Json { pointer, is_whole: false, may_lack }, pieces)
            }
        })
    }

    pub fn text(&self, frame: &Frame) -> Option<String> {
        match self {
            Self::Beside(key) => frame.field(key).map(Into::into),
            Self::Json { pointer, is_whole, may_lack } => match frame.json()?.pointer(pointer) {
                None | Some(Value::Null) => may_lack.then(|| "null".into()),
                Some(Value::String(text)) if !is_whole => Some(text.clone()),
                Some(value) => Some(value.to_string()),
            },
        }
    }
}
