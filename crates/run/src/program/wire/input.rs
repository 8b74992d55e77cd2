//! How an input is written.

use tioco_model::Symbols;

use super::field::{self, Templates};
use super::hole::Hole;
use super::layout::Layout;
use super::template::{Piece, Scope};
use crate::program::InputRule;
use crate::program::framing::Frame;

/// An input, ready for its connection's framing.
#[derive(Default)]
pub(in crate::program) struct Outgoing {
    pub connection: usize,
    pub opens: bool,
    pub frames: Vec<Frame>,
    pub closes: bool,
}

pub(super) struct InputTemplate {
    pub connection: usize,
    pub opens: bool,
    closes: bool,
    /// One for each message.
    texts: Vec<Vec<Piece>>,
    layout: Option<Layout>,
    fields: Templates,
}

impl InputTemplate {
    pub fn new(rule: &InputRule, connection: usize, scope: &Scope) -> Result<Self, String> {
        let named = [&rule.topic, &rule.request, &rule.status].map(Option::as_ref);
        let fields = field::templates(named, &rule.headers, scope)?;
        let (texts, layout) = match (&rule.send, &rule.bytes) {
            (Some(_), Some(_)) => return Err("give either `send` or `bytes`".into()),
            (Some(text), None) => (scope.template(text)?, None),
            (None, Some(bytes)) => (Vec::new(), Some(Layout::new(bytes, scope)?)),
            (None, None) if !fields.is_empty() => (vec![Vec::new()], None),
            (None, None) if rule.open || rule.close => (Vec::new(), None),
            (None, None) => return Err("give `send`, `bytes`, `open` or `close`".into()),
        };
        Ok(Self { connection, opens: rule.open, closes: rule.close, texts, layout, fields })
    }

    pub fn holes(&self) -> Result<Vec<&Hole>, String> {
        let pieces = self.texts.iter().chain(self.fields.iter().map(|(_, own)| own)).flatten();
        let holes = pieces.filter_map(|piece| match piece {
            Piece::Hole(hole) => Some(Some(hole)),
            Piece::Anything => Some(None),
            Piece::Literal(_) => None,
        });
        let all: Option<_> = holes.chain(self.layout.iter().flat_map(Layout::holes)).collect();
        all.ok_or("`{_}` is for patterns only".into())
    }

    pub fn write(&self, values: &[i64], symbols: &Symbols) -> Result<Outgoing, String> {
        let fill = |pieces: &Vec<Piece>| {
            let text = |piece: &Piece| match piece {
                Piece::Literal(literal) => Ok(literal.clone()),
                Piece::Hole(hole) => hole.write(values, symbols),
                Piece::Anything => unreachable!("refused in an input's template"),
            };
            pieces.iter().map(text).collect::<Result<String, String>>()
        };
        let fields = self.fields.iter().map(|(key, pieces)| Ok((key.clone(), fill(pieces)?)));
        let fields = fields.collect::<Result<Vec<_>, String>>()?;
        let bodies = (self.texts.iter().map(|pieces| fill(pieces).map(String::into_bytes)))
            .chain(self.layout.iter().map(|layout| layout.write(values, symbols)));
        let frames = bodies.map(|body| Ok(Frame::of(body?).with_fields(fields.clone())));
        let frames = frames.collect::<Result<_, String>>()?;
        Ok(Outgoing { connection: self.connection, opens: self.opens, frames, closes: self.closes })
    }
}
