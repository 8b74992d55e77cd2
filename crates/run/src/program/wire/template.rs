//! Templates such as `SET {key} {value}`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use tioco_model::Parameter;

use super::hole::{Hole, url_encoded};
use crate::program::secrets::Secrets;
use crate::program::unknown;

/// Other braces stand for themselves, so JSON needs no escapes.
static HOLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{\{|\{([$\p{Alphabetic}_]\w*)(?::([\w>-]+))?\}").expect("a valid regex")
});

pub(super) enum Piece {
    Literal(String),
    Hole(Hole),
    /// `{_}`
    Anything,
}

/// What the names in a template refer to.
#[derive(Clone)]
pub(super) struct Scope<'a> {
    pub parameters: &'a [Parameter],
    /// The index names of a family, with one member's values.
    pub indices: Vec<(&'a str, &'a str)>,
    pub spellings: Option<&'a BTreeMap<String, String>>,
    pub secrets: &'a Secrets,
    /// A line break is part of the message, rather than the start of the next.
    pub is_one_message: bool,
}

impl<'a> Scope<'a> {
    pub fn new(secrets: &'a Secrets) -> Self {
        Self {
            parameters: &[],
            indices: Vec::new(),
            spellings: None,
            secrets,
            is_one_message: false,
        }
    }

    pub fn index(&self, name: &str) -> Option<&str> {
        self.indices.iter().find(|(own, _)| *own == name).map(|(_, value)| *value)
    }

    pub fn hole(&self, name: &str, format: Option<&str>) -> Result<Hole, String> {
        let position = self.parameters.iter().position(|parameter| parameter.name == name);
        let position = position.ok_or_else(|| {
            let parameters = self.parameters.iter().map(|parameter| parameter.name.as_str());
            unknown(name, "a parameter", parameters.chain(self.indices.iter().map(|own| own.0)))
        })?;
        Hole::new(self.parameters, position, format, self.spellings.unwrap_or(&BTreeMap::new()))
    }

    /// An empty text is one empty message.
    pub fn messages<'t>(&self, text: &'t str) -> Vec<&'t str> {
        if self.is_one_message || text.is_empty() { vec![text] } else { text.lines().collect() }
    }

    pub fn template(&self, text: &str) -> Result<Vec<Vec<Piece>>, String> {
        let loosen = |piece| match piece {
            Piece::Hole(hole) if self.is_one_message => Piece::Hole(hole.with_line_breaks()),
            piece => piece,
        };
        let message = |text| Ok(self.pieces(text, None)?.into_iter().map(loosen).collect());
        self.messages(text).into_iter().map(message).collect()
    }

    /// `usual` is the format of holes that name none.
    pub fn pieces(&self, text: &str, usual: Option<&str>) -> Result<Vec<Piece>, String> {
        let (mut pieces, mut done) = (Vec::new(), 0);
        for found in HOLE.captures_iter(text) {
            let (mut before, mut end) =
                (&text[done..found.get_match().start()], found.get_match().end());
            let format = found.get(2).map(|format| format.as_str()).or(usual);
            let is_quoted = before.ends_with('"') && text[end..].starts_with('"');
            let piece = match found.get(1).map(|name| name.as_str()) {
                None => Piece::Literal("{".into()),
                Some("_") => Piece::Anything,
                Some(name) if let Some(variable) = name.strip_prefix('$') => {
                    let secret = self.secrets.get(variable)?;
                    let json = serde_json::Value::from(&*secret).to_string();
                    Piece::Literal(match format {
                        Some("url") => url_encoded(&secret),
                        Some("len") => secret.len().to_string(),
                        Some("json") => json,
                        None if is_quoted => json[1..json.len() - 1].into(),
                        None | Some("raw") => secret,
                        Some(other) => return Err(format!("`{other}` is no format for `{name}`")),
                    })
                }
                Some(name) if let Some(value) = self.index(name) => Piece::Literal(value.into()),
                Some(name) => {
                    let mut hole = self.hole(name, format)?;
                    // A text between quotes must be escaped, or it could close them.
                    if is_quoted && hole.quote() {
                        (before, end) = (&before[..before.len() - 1], end + 1);
                    }
                    Piece::Hole(hole)
                }
            };
            pieces.extend([Piece::Literal(before.into()), piece]);
            done = end;
        }
        pieces.push(Piece::Literal(text[done..].into()));
        Ok(pieces)
    }
}
