//! Splitting a file into declarations, such as `location:P:idle{initial: : invariant: x<1}`.

use std::ops::Range;
use std::sync::Arc;

use tioco_model::{Diagnostic, Source, Span};

use crate::clike::Result;
use crate::clike::syntax::At;

/// A piece of the file, without the blanks around it.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub text: &'a str,
    start: usize,
}

impl<'a> Field<'a> {
    fn new(text: &'a str, start: usize) -> Self {
        let rest = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        Self { text: rest.trim_end(), start: start + text.len() - rest.len() }
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn at(self) -> At {
        At::new(self.range())
    }

    /// Without its last character, which is one byte long.
    pub fn without_last(self) -> Self {
        Self::new(&self.text[..self.text.len() - 1], self.start)
    }

    pub fn split(self, separator: char) -> Vec<Self> {
        let mut start = self.start;
        let piece = |text: &'a str| {
            start += text.len() + 1;
            Self::new(text, start - text.len() - 1)
        };
        self.text.split(separator).map(piece).collect()
    }
}

pub struct Line<'a> {
    /// The keyword, and what follows it.
    pub fields: Vec<Field<'a>>,
    pub attributes: Vec<(Field<'a>, Field<'a>)>,
    pub at: At,
}

pub fn lines(source: &Arc<Source>) -> Result<Vec<Line<'_>>> {
    let text = &source.text;
    let error = |message: &str, range| Diagnostic::error(message).at(&Span::new(source, range), "");
    let next =
        |from: usize, among: &[char]| text[from..].find(among).map_or(text.len(), |at| from + at);
    let (mut lines, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let mut end = next(start, &['\n', '\r', '#', '{']);
        let head = Field::new(&text[start..end], start);
        let mut pieces = Vec::new();
        if text[end..].starts_with('{') {
            let close = next(end + 1, &['{', '}']);
            if !text[close..].starts_with('}') {
                return Err(error("this `{` is never closed", end..end + 1));
            }
            pieces = Field::new(&text[end + 1..close], end + 1).split(':');
            end = close + 1;
        }
        let tail = end..next(end, &['\n', '\r', '#']);
        if !text[tail.clone()].trim().is_empty() {
            return Err(error("expected the end of the line", tail));
        }
        pieces.pop_if(|last| last.text.is_empty() && text[..last.start].trim_end().ends_with('{'));
        if let (true, Some(last)) = (pieces.len() % 2 == 1, pieces.last()) {
            return Err(error("expected `key: value` pairs with `:` between them", last.range()));
        }
        if !head.text.is_empty() || !pieces.is_empty() {
            let attributes = pieces.chunks(2).map(|pair| (pair[0], pair[1])).collect();
            lines.push(Line { fields: head.split(':'), attributes, at: At::new(head.start..end) });
        }
        start = next(end, &['\n', '\r']) + 1;
    }
    Ok(lines)
}
