//! Templates such as `SET {key} {value}`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use tioco_model::Parameter;

use super::hole::Hole;
use crate::program::unknown;

/// Other braces stand for themselves, so JSON needs no escapes.
static HOLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{\{|\{([\p{Alphabetic}_]\w*)(?::([\w>-]+))?\}").expect("a valid regex")
});

pub(super) enum Piece {
    Literal(String),
    Hole(Hole),
    /// `{_}`
    Anything,
}

/// What the names in a template refer to.
#[derive(Default)]
pub(super) struct Scope<'a> {
    pub parameters: &'a [Parameter],
    /// The index names of a family, with one member's values.
    pub indices: Vec<(&'a str, &'a str)>,
    pub spellings: Option<&'a BTreeMap<String, String>>,
}

impl Scope<'_> {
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

    pub fn template(&self, text: &str) -> Result<Vec<Vec<Piece>>, String> {
        lines(text).map(|line| self.line(line)).collect()
    }

    fn line(&self, text: &str) -> Result<Vec<Piece>, String> {
        let (mut pieces, mut done) = (Vec::new(), 0);
        for found in HOLE.captures_iter(text) {
            let (mut before, mut end) =
                (&text[done..found.get_match().start()], found.get_match().end());
            let format = found.get(2).map(|format| format.as_str());
            let piece = match found.get(1).map(|name| name.as_str()) {
                None => Piece::Literal("{".into()),
                Some("_") => Piece::Anything,
                Some(name) if let Some(value) = self.index(name) => Piece::Literal(value.into()),
                Some(name) => {
                    let mut hole = self.hole(name, format)?;
                    // A text between quotes must be escaped, or it could close them.
                    if before.ends_with('"') && text[end..].starts_with('"') && hole.quote() {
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

/// An empty text is one empty line.
pub(super) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().chain(text.is_empty().then_some(""))
}
