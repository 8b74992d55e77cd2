//! Tokens.

use std::sync::Arc;

use logos::Logos;
use tioco_model::{Diagnostic, Source, Span};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[\s\u{feff}]+")]
pub(crate) enum Lexeme {
    #[regex(r"[\p{L}_][\p{L}0-9_']*", priority = 3)]
    Word,
    #[regex(r"[0-9]+", priority = 3)]
    Number,
    #[regex(r"[0-9]+(\.[0-9]+)?(ns|us|ms|s|min|h)")]
    Duration,
    #[regex(r#""([^"\\\n]|\\.)*""#)]
    Text,
    #[regex(r"::|->|=>|//|\.\.|\(\+\)|<=|>=|<>|==|!=")]
    #[regex(r"[^\s\u{feff}]", priority = 1)]
    Symbol,
    #[token(";;", |lexer| lexer.bump(lexer.remainder().find('\n').unwrap_or(lexer.remainder().len())))]
    #[token("(:", |lexer| lexer.remainder().find(":)").map(|end| lexer.bump(end + 2)))]
    Comment,
}

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub lexeme: Lexeme,
    /// After renaming; the span has what was written.
    pub text: String,
    pub span: Span,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        self.text == text
    }

    pub fn is_keyword(&self, keyword: &str) -> bool {
        self.text.eq_ignore_ascii_case(keyword)
    }

    pub fn opens(&self) -> bool {
        matches!(&*self.text, "(" | "[" | "{")
    }

    pub fn closes(&self) -> bool {
        matches!(&*self.text, ")" | "]" | "}")
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(&self.span, "here")
    }
}

pub(crate) fn tokens(source: &Arc<Source>) -> Result<Vec<Token>, Diagnostic> {
    let mut tokens = Vec::new();
    for (lexeme, range) in Lexeme::lexer(&source.text).spanned() {
        let span = Span::new(source, range);
        let text = match span.text() {
            "⊕" => "(+)",
            "⇒" => "=>",
            "→" => "->",
            "≤" => "<=",
            "≥" => ">=",
            "≠" | "!=" => "<>",
            "==" => "=",
            "⟨" => "<",
            "⟩" => ">",
            other => other,
        };
        match lexeme {
            Ok(Lexeme::Comment) => {}
            Ok(lexeme) => tokens.push(Token { lexeme, text: text.into(), span }),
            Err(()) => return Err(Diagnostic::error("this is never closed").at(&span, "here")),
        }
    }
    Ok(tokens)
}

/// There is at least one token.
pub(crate) fn span_of(tokens: &[Token]) -> Span {
    let (first, last) = (&tokens[0].span, &tokens[tokens.len() - 1].span);
    Span::new(&first.source, first.range().start..last.range().end)
}

/// The lists between the separators; none is empty.
pub(crate) fn split<'a>(
    tokens: &'a [Token],
    separator: &'a str,
) -> impl Iterator<Item = &'a [Token]> {
    tokens.split(move |token| token.is(separator)).filter(|list| !list.is_empty())
}
