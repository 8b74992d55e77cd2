//! The token cursor, lists and recovery from errors.

use std::sync::Arc;

use logos::Logos;
use tioco_model::{Diagnostic, Source, Span, closest_name};

use super::SyntaxKind::{self, *};
use super::ast::{At, Name};
use super::kind::{CURLY_QUOTES, typed};
use crate::limits::{MAX_ERRORS, MAX_NAME_BYTES, MAX_NESTING, refuse_large};
use crate::{Reported, Result};

#[derive(Clone, Copy)]
struct Token {
    kind: SyntaxKind,
    at: At,
    starts_line: bool,
}

pub struct Parser<'a> {
    source: &'a Arc<Source>,
    /// Without spaces and comments; the last is `End`.
    tokens: Vec<Token>,
    position: usize,
    depth: usize,
    last_error: Option<usize>,
    pub(super) nodes: Vec<(SyntaxKind, At)>,
    pub errors: Vec<Diagnostic>,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a Arc<Source>) -> Self {
        let (mut tokens, mut starts_line) = (Vec::new(), true);
        let mut errors = Vec::from_iter(refuse_large(source).err());
        let text = if errors.is_empty() { &source.text } else { "" };
        for (kind, range) in SyntaxKind::lexer(text).spanned() {
            let at = At { start: range.start, end: range.end };
            match kind.unwrap_or(Unknown) {
                Space | Comment => starts_line |= source.text[range].contains(['\n', '\r']),
                Word if range.len() > MAX_NAME_BYTES => {
                    let message =
                        format!("this name is longer than {MAX_NAME_BYTES} bytes, the limit");
                    errors.push(
                        Diagnostic::error(message)
                            .at(&Span::new(source, at.start..at.start + 1), ""),
                    );
                    tokens.clear();
                    break;
                }
                kind => {
                    tokens.push(Token { kind, at, starts_line: std::mem::take(&mut starts_line) })
                }
            }
        }
        let end = tokens.last().map_or(0, |token| token.at.end);
        tokens.push(Token { kind: End, at: At { start: end, end }, starts_line: true });
        Self { source, tokens, position: 0, depth: 0, last_error: None, nodes: Vec::new(), errors }
    }

    /// Parses the whole source as one thing.
    pub fn whole<T>(
        source: &'a Arc<Source>,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> std::result::Result<T, Diagnostic> {
        let mut parser = Self::new(source);
        let parsed = parse(&mut parser).and_then(|it| parser.expect(End, "the end").map(|()| it));
        parsed.ok().filter(|_| parser.errors.is_empty()).ok_or_else(|| parser.errors.remove(0))
    }

    fn token(&self, ahead: usize) -> Token {
        self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    pub(super) fn kind(&self, ahead: usize) -> SyntaxKind {
        self.token(ahead).kind
    }

    pub(super) fn text(&self, ahead: usize) -> &'a str {
        let at = self.token(ahead).at;
        typed(&self.source.text[at.start..at.end])
    }

    pub(super) fn here(&self) -> At {
        self.token(0).at
    }

    pub(super) fn starts_line(&self, ahead: usize) -> bool {
        self.token(ahead).starts_line
    }

    pub(super) fn at(&self, kind: SyntaxKind) -> bool {
        self.kind(0) == kind
    }

    /// Whether the word comes next, and then a token of this kind.
    pub(super) fn at_keyword(&self, word: &str, then: SyntaxKind) -> bool {
        self.text(0) == word && self.kind(1) == then
    }

    pub(super) fn bump(&mut self) -> At {
        let at = self.here();
        self.position += usize::from(!self.at(End));
        at
    }

    fn bump_if(&mut self, wanted: bool) -> bool {
        if wanted {
            self.bump();
        }
        wanted
    }

    pub(super) fn eat(&mut self, kind: SyntaxKind) -> bool {
        self.bump_if(self.at(kind))
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.bump_if(self.text(0) == word)
    }

    pub(super) fn eat_keyword(&mut self, word: &str, then: SyntaxKind) -> bool {
        self.bump_if(self.at_keyword(word, then))
    }

    pub(super) fn expect(&mut self, kind: SyntaxKind, what: &str) -> Result<()> {
        if self.eat(kind) { Ok(()) } else { Err(self.expected(what, &[])) }
    }

    pub(super) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"), &[word])) }
    }

    pub(super) fn name(&mut self, what: &str) -> Result<Name> {
        let name = Name { text: self.text(0).into(), at: self.here() };
        self.expect(Word, what).map(|()| name)
    }

    /// From `start` to the last token taken.
    pub(super) fn since(&self, start: At) -> At {
        let end = self.tokens[self.position.saturating_sub(1)].at.end;
        At { start: start.start, end: end.max(start.start) }
    }

    /// Records a node of the lossless tree.
    pub(super) fn close(&mut self, kind: SyntaxKind, start: At) -> At {
        let at = self.since(start);
        if at.start < at.end {
            self.nodes.push((kind, at));
        }
        at
    }

    pub(super) fn span(&self, at: At) -> Span {
        Span::new(self.source, at.start..at.end)
    }

    pub(super) fn error(&self, message: impl Into<String>, at: At) -> Diagnostic {
        Diagnostic::error(message).at(&self.span(at), "")
    }

    /// Keeps one error for each token.
    pub(super) fn report(&mut self, error: Diagnostic) -> Reported {
        if self.last_error != Some(self.position) && self.errors.len() < MAX_ERRORS {
            self.errors.push(error);
        }
        self.last_error = Some(self.position);
        Reported
    }

    pub(super) fn fail(&mut self, message: &str, at: At, help: &str) -> Reported {
        self.report(self.error(message, at).help(help))
    }

    pub(super) fn expected(&mut self, what: &str, keywords: &[&str]) -> Reported {
        let found = self.text(0);
        let message = match self.kind(0) {
            End => format!("expected {what}, but the text ends"),
            Unknown if found.starts_with("/*") => "this comment is never closed".into(),
            Unknown if found.starts_with('"') || found.starts_with(CURLY_QUOTES) => {
                "this text has no closing quote".into()
            }
            // It may be invisible, or look like another.
            Unknown if !found.starts_with(|it: char| it.is_ascii_graphic()) => {
                let number = found.chars().next().map_or(0, u32::from);
                format!("expected {what}, found the character U+{number:04X}")
            }
            _ => format!("expected {what}, found `{found}`"),
        };
        // What is missing at the end of a line is not the fault of the next one.
        let mut error = self.error(message, self.here());
        if self.starts_line(0) && self.position > 0 && keywords.is_empty() && !self.at(Unknown) {
            let previous = self.span(self.tokens[self.position - 1].at);
            error = Diagnostic::error(error.message).at(&previous, "after this");
        }
        let others = keywords.iter().copied().filter(|&keyword| keyword != found);
        self.report(match found {
            "#" => error.help("a comment starts with `//`"),
            "'" | "‘" | "’" => error.help("a text stands in double quotes"),
            _ => error.suggest(found, others),
        })
    }

    /// Reports the next word as a misspelling if it is close to one of `keywords`, and gives that.
    pub(super) fn misspelt(&mut self, keywords: &[&'static str]) -> Option<&'static str> {
        let word = self.text(0);
        let meant = closest_name(word, keywords.iter().copied()).filter(|&meant| meant != word)?;
        let help = format!("did you mean `{meant}`?");
        self.fail(&format!("`{word}` is not a keyword"), self.here(), &help);
        Some(meant)
    }

    /// Counts one more level of the tree, until the enclosing [`Self::nested`] ends.
    pub(super) fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth <= MAX_NESTING {
            return Ok(());
        }
        let message = format!("this is nested or chained more than {MAX_NESTING} deep, the limit");
        Err(self.fail(&message, self.here(), "name a part with `const`, `let` or `fn`"))
    }

    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        let parsed = self.deepen().and_then(|()| parse(self));
        self.depth = depth;
        parsed
    }

    /// Items up to `close`, separated by commas, semicolons or line breaks.
    pub(super) fn list<T>(
        &mut self,
        close: SyntaxKind,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            let in_braces = close == CloseBrace && (self.eat(Semicolon) || self.starts_line(0));
            if !self.eat(Comma) && !in_braces && !self.at(close) {
                let wanted = match close {
                    CloseParen => "`,` or `)`",
                    CloseBracket => "`,` or `]`",
                    _ => "`,` or `}`",
                };
                return Err(self.expected(wanted, &[]));
            }
        }
        Ok(items)
    }

    /// `{ item* }`, going on after an item that fails. `outer` knows the start of something that
    /// cannot be inside, which shows that the closing brace is missing.
    pub(super) fn braces<T>(
        &mut self,
        outer: fn(&Self) -> bool,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.nested(|parser| {
            let open = parser.here();
            parser.expect(OpenBrace, "`{`")?;
            let mut items = Vec::new();
            while !parser.eat(CloseBrace) {
                if parser.at(End) || outer(parser) {
                    let error = parser.error("this `{` is never closed", open);
                    parser
                        .report(error.at(&parser.span(parser.here()), "expected `}` before this"));
                    break;
                }
                items.extend(parser.recovering(&mut item));
            }
            parser.close(Braces, open);
            Ok(items)
        })
    }

    /// Parses a separator or an item. After an error, skips to where the next item may start.
    pub(super) fn recovering<T>(&mut self, item: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        if self.eat(Semicolon) || self.eat(Comma) {
            return None;
        }
        let (first, start) = (self.position, self.here());
        if let Ok(item) = item(self) {
            return Some(item);
        }
        let nesting = |kind| i32::from(kind == OpenBrace) - i32::from(kind == CloseBrace);
        let mut open: i32 = self.tokens[first..self.position].iter().map(|t| nesting(t.kind)).sum();
        while !self.at(End) && (self.position == first || !self.may_resume(open)) {
            open += nesting(self.kind(0));
            self.bump();
            if self.at(End) {
                self.last_error = Some(self.position);
            }
        }
        self.close(Error, start);
        None
    }

    fn may_resume(&self, open_braces: i32) -> bool {
        let continues = ["when", "and", "or", "then", "else", "imply"].contains(&self.text(0));
        let previous = self.tokens[self.position - 1].kind;
        let is_awaited = matches!(previous, Comma | And | Or | OpenParen | OpenBracket);
        let new_line = matches!(self.kind(0), Word | Unknown)
            && self.starts_line(0)
            && !continues
            && !is_awaited;
        open_braces <= 0 && (new_line || self.at(CloseBrace) || self.at(Semicolon))
            || new_line && self.at_top_level()
    }
}
