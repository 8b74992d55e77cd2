//! The tokens of DOT.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use tioco_model::{Diagnostic, Source, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Quoted,
    Html,
    Arrow,
    /// One of `{}[];,=:+`.
    Mark(u8),
    End,
}

#[derive(Clone, Copy)]
pub struct Token {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
}

/// Boxed, so that results stay small on the hot path.
pub type Parsed<T> = Result<T, Box<Diagnostic>>;

/// A name or an attribute's value, without its delimiters. Escapes are still in it.
#[derive(Clone)]
pub struct Id<'a> {
    pub text: Cow<'a, str>,
    pub token: Token,
}

impl Id<'_> {
    #[inline]
    pub fn is_keyword(&self, keyword: &str) -> bool {
        self.token.kind == Kind::Word && self.text.eq_ignore_ascii_case(keyword)
    }
}

pub struct Lexer<'a> {
    source: &'a Arc<Source>,
    text: &'a str,
    pub next: Token,
    /// Where the token before `next` ends.
    pub consumed: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a Arc<Source>) -> Parsed<Self> {
        let start = source.text.len() - source.text.trim_start_matches('\u{feff}').len();
        let next = Token { kind: Kind::End, start, end: start };
        let mut lexer = Self { source, text: &source.text, next, consumed: start };
        lexer.advance()?;
        Ok(lexer)
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        Span::new(self.source, range)
    }

    #[cold]
    pub fn error(&self, range: Range<usize>, message: impl Into<String>) -> Box<Diagnostic> {
        Box::new(Diagnostic::error(message).at(&self.span(range), "here"))
    }

    #[cold]
    pub fn expected(&self, wanted: &str) -> Box<Diagnostic> {
        let Token { kind, start, end } = self.next;
        let found = match kind {
            Kind::End => "the end of the file".into(),
            _ => format!("`{}`", crate::excerpt(&self.text[start..end])),
        };
        self.error(start..end, format!("expected {wanted}, found {found}"))
    }

    #[inline]
    pub fn eat(&mut self, kind: Kind) -> Parsed<bool> {
        let found = self.next.kind == kind;
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    #[inline]
    pub fn expect(&mut self, mark: u8) -> Parsed<()> {
        if self.eat(Kind::Mark(mark))? {
            Ok(())
        } else {
            Err(self.expected(&format!("`{}`", mark as char)))
        }
    }

    #[inline(always)]
    pub fn id(&mut self, wanted: &str) -> Parsed<Id<'a>> {
        let token = self.next;
        let mut text = Cow::Borrowed(match token.kind {
            Kind::Word => &self.text[token.start..token.end],
            Kind::Quoted | Kind::Html => &self.text[token.start + 1..token.end - 1],
            _ => return Err(self.expected(wanted)),
        });
        self.advance()?;
        while token.kind == Kind::Quoted && self.eat(Kind::Mark(b'+'))? {
            let Token { start, end, .. } = self.next;
            if !self.eat(Kind::Quoted)? {
                return Err(self.expected("a quoted text after `+`"));
            }
            text.to_mut().push_str(&self.text[start + 1..end - 1]);
        }
        Ok(Id { text, token })
    }

    fn advance(&mut self) -> Parsed<()> {
        self.consumed = self.next.end;
        let start = self.skip_blanks(self.next.end)?;
        let rest = &self.text.as_bytes()[start..];
        let unclosed = |what| self.error(start..start + 1, format!("this {what} is never closed"));
        let (kind, length) = match *rest {
            [] => (Kind::End, 0),
            [mark @ (b'{' | b'}' | b'[' | b']' | b';' | b',' | b'=' | b':' | b'+'), ..] => {
                (Kind::Mark(mark), 1)
            }
            [b'"', ..] => (Kind::Quoted, quoted_length(rest).ok_or_else(|| unclosed("quote"))?),
            [b'-', b'>', ..] => (Kind::Arrow, 2),
            [b'<', ..] => (Kind::Html, html_length(rest).ok_or_else(|| unclosed("HTML label"))?),
            [b'-', b'0'..=b'9' | b'.', ..] => (Kind::Word, 1 + word_length(&rest[1..])),
            [first, ..] if IN_WORD[first as usize] => (Kind::Word, word_length(rest)),
            [other, ..] => {
                let other = (other as char).escape_debug();
                let message =
                    format!("unexpected `{other}`: write an edge as `s0 -> s1 [label=\"in/out\"]`");
                return Err(self.error(start..start + 1, message));
            }
        };
        self.next = Token { kind, start, end: start + length };
        Ok(())
    }

    #[inline]
    fn skip_blanks(&self, mut at: usize) -> Parsed<usize> {
        loop {
            let rest = &self.text.as_bytes()[at..];
            at += match rest {
                [b' ' | b'\t'..=b'\r', ..] => 1,
                [0xc2, 0xa0, ..] => '\u{a0}'.len_utf8(),
                [b'#', ..] | [b'/', b'/', ..] => {
                    memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())
                }
                [b'/', b'*', inside @ ..] => match memchr::memmem::find(inside, b"*/") {
                    Some(length) => length + "/**/".len(),
                    None => return Err(self.error(at..at + 2, "this comment is never closed")),
                },
                _ => return Ok(at),
            };
        }
    }
}

const IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([true; 256], 0u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.');
        byte += 1;
    }
    table
};

#[inline]
fn word_length(text: &[u8]) -> usize {
    let ends = |at: &usize| !IN_WORD[text[*at] as usize] || matches!(text[*at..], [0xc2, 0xa0, ..]);
    (0..text.len()).find(ends).unwrap_or(text.len())
}

#[inline]
fn quoted_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match text.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}

fn html_length(text: &[u8]) -> Option<usize> {
    let mut depth = 0usize;
    let closes = |&at: &usize| {
        depth = if text[at] == b'<' { depth + 1 } else { depth - 1 };
        depth == 0
    };
    memchr::memchr2_iter(b'<', b'>', text).find(closes).map(|at| at + 1)
}
