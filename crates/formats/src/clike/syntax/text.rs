//! Pieces of code, and where their characters stand in the file.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use tioco_model::{Source, Span};

/// A range of bytes in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct At {
    start: u32,
    end: u32,
}

impl At {
    pub fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    pub fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end.max(self.end) }
    }

    pub fn span(self, source: &Arc<Source>) -> Span {
        Span::new(source, self.start as usize..self.end as usize)
    }
}

pub struct Text<'a> {
    pub source: &'a Arc<Source>,
    pub content: Cow<'a, str>,
    /// Offsets in the content and in the file, from which the two run in step. The first is at 0.
    pub anchors: Vec<(usize, usize)>,
}

impl<'a> Text<'a> {
    pub fn verbatim(source: &'a Arc<Source>, range: Range<usize>) -> Self {
        Self { source, anchors: vec![(0, range.start)], content: source.text[range].into() }
    }

    pub fn whole(source: &'a Arc<Source>) -> Self {
        Self::verbatim(source, 0..source.text.len())
    }

    pub fn at(&self, range: Range<usize>) -> At {
        let in_file = |offset: usize| {
            let (own, file) = self.anchors[self.anchors.partition_point(|a| a.0 <= offset) - 1];
            file + offset - own
        };
        At::new(in_file(range.start)..in_file(range.end))
    }
}
