//! Tokens, and a cursor over them.

use hashbrown::HashSet;
use tioco_model::Diagnostic;

use super::{At, Name, Text, Write};
use crate::clike::{Limit, Result, unsupported};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Uppaal,
    /// UPPAAL's, with `-->`.
    Query,
    TChecker,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Word,
    Number,
    Quoted,
    Symbol,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    pub at: At,
}

/// What parsing finds out about a whole model.
#[derive(Default)]
pub struct Notes {
    pub writes: Vec<Write>,
    /// The functions and templates that may write to their argument at a position.
    pub borrowers: HashSet<(Name, usize)>,
    pub warnings: Vec<Diagnostic>,
}

pub struct Parser<'a> {
    text: &'a Text<'a>,
    tokens: Vec<Token<'a>>,
    next: usize,
    pub(super) depth: usize,
    pub(super) dialect: Dialect,
    pub(super) notes: &'a mut Notes,
}

impl<'a> Parser<'a> {
    /// Parses all of `text` with `rule`.
    pub fn run<T>(
        text: &'a Text<'a>,
        dialect: Dialect,
        notes: &'a mut Notes,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let tokens = tokens(text, dialect)?;
        let mut parser = Self { text, tokens, next: 0, depth: 0, dialect, notes };
        let parsed = rule(&mut parser)?;
        if parser.is_done() { Ok(parsed) } else { Err(parser.expected("the end")) }
    }

    pub(super) fn ahead(&self, distance: usize) -> Token<'a> {
        self.tokens[(self.next + distance).min(self.tokens.len() - 1)]
    }

    pub fn peek(&self, distance: usize) -> &'a str {
        self.ahead(distance).text
    }

    pub fn here(&self) -> At {
        self.ahead(0).at
    }

    /// From `start` to the last token taken.
    pub fn since(&self, start: At) -> At {
        start.to(self.tokens[self.next.saturating_sub(1)].at)
    }

    pub fn is_done(&self) -> bool {
        self.ahead(0).class == Class::End
    }

    pub fn advance(&mut self) -> &'a str {
        let text = self.peek(0);
        self.next += usize::from(!self.is_done());
        text
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek(0) == text;
        self.next += usize::from(found);
        found
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn name(&mut self) -> Result<Name> {
        match self.ahead(0).class {
            Class::Word => Ok(self.advance().into()),
            _ => Err(self.expected("a name")),
        }
    }

    /// One item or more, with commas between them.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items with commas between them, then `close`. The end of the text is `""`.
    pub fn list<T>(
        &mut self,
        close: &str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let items = if self.peek(0) == close { Vec::new() } else { self.separated(item)? };
        if !close.is_empty() {
            self.expect(close)?;
        }
        Ok(items)
    }

    /// Whether `text` is among the tokens still to come.
    pub fn will_meet(&self, text: &str) -> bool {
        self.tokens[self.next..].iter().any(|token| token.text == text)
    }

    /// The token after the brackets that open `distance` tokens ahead.
    pub fn after_brackets(&self, mut distance: usize) -> &'a str {
        let mut open = 0;
        loop {
            match self.peek(distance) {
                "(" => open += 1,
                ")" => open -= 1,
                "" => return "",
                _ => {}
            }
            distance += 1;
            if open <= 0 {
                return self.peek(distance);
            }
        }
    }

    pub(super) fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        Limit::NESTING.check(self.depth, || self.here().span(self.text.source))
    }

    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        self.deepen()?;
        let parsed = rule(self);
        self.depth = depth;
        parsed
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let found = if self.is_done() { "the end".into() } else { format!("`{}`", self.peek(0)) };
        self.error(format!("expected {what}, found {found}"))
    }

    pub fn error(&self, message: String) -> Diagnostic {
        Diagnostic::error(message).at(&self.here().span(self.text.source), "")
    }

    pub fn unsupported(&self, feature: &str) -> Diagnostic {
        unsupported(feature, &self.here().span(self.text.source))
    }

    pub(super) fn warn(&mut self, message: &str, at: At) {
        self.notes.warnings.push(Diagnostic::warning(message).at(&at.span(self.text.source), ""));
    }
}

fn tokens<'a>(text: &'a Text, dialect: Dialect) -> Result<Vec<Token<'a>>> {
    let mut tokens = Vec::new();
    let mut start = 0;
    while start < text.content.len() {
        let rest = &text.content[start..];
        let (class, length) = scan(rest, dialect).ok_or_else(|| {
            let span = text.at(start..start + 1).span(text.source);
            Diagnostic::error("this comment or string is never closed").at(&span, "")
        })?;
        if let Some(class) = class {
            tokens.push(Token { class, text: &rest[..length], at: text.at(start..start + length) });
        }
        start += length;
    }
    let at = tokens.last().map_or(text.at(0..0), |token| token.at);
    tokens.push(Token { class: Class::End, text: "", at });
    Ok(tokens)
}

/// The class and length of what starts `rest`; blanks and comments have no class.
fn scan(rest: &str, dialect: Dialect) -> Option<(Option<Class>, usize)> {
    let run = |belongs: fn(char) -> bool| rest.find(|c| !belongs(c)).unwrap_or(rest.len());
    let is_blank = |c: char| c.is_whitespace() || c == '\u{feff}';
    let is_letter = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$' | '#');
    let first = rest.chars().next()?;
    let symbol = |length| (Some(Class::Symbol), length);
    Some(match rest.as_bytes() {
        _ if is_blank(first) => (None, run(is_blank)),
        [b'0'..=b'9', ..] => (Some(Class::Number), run(|c| c.is_ascii_alphanumeric() || c == '.')),
        _ if is_letter(first) => (Some(Class::Word), run(is_letter)),
        [b'/', b'/', ..] => (None, run(|c| !matches!(c, '\n' | '\r'))),
        [b'/', b'*', ..] => (None, rest[2..].find("*/")? + 4),
        [b'\\', b'\r' | b'\n', ..] => (None, 2),
        [b'"', ..] => (Some(Class::Quoted), rest[1..].find('"')? + 2),
        [b'-', b'-', b'>', ..] if dialect == Dialect::Query => symbol(3),
        [b'<' | b'>' | b'=' | b'!', b'=', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => symbol(2),
        // For TChecker, `a--1` subtracts a negative number.
        _ if dialect == Dialect::TChecker => symbol(first.len_utf8()),
        [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => symbol(3),
        [b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b':', b'=', ..] => symbol(2),
        [a @ (b'+' | b'-' | b'*' | b'<' | b'>'), b, ..] if a == b => symbol(2),
        [b'<' | b'>', b'?', ..] => symbol(2),
        _ => symbol(first.len_utf8()),
    })
}
