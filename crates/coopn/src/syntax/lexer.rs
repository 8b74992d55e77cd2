//! Tokens.

use std::sync::Arc;

use logos::Logos;
use tioco_model::{Diagnostic, Source, Span};

/// Of all the modules that are read, with what they inherit.
pub(crate) const MAX_TOKENS: usize = 1_000_000;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[\s\u{200b}\u{2060}\u{feff}]+")]
pub(crate) enum Lexeme {
    #[regex(r"[\p{L}_][\p{L}0-9_'’]*", priority = 3)]
    Word,
    #[regex(r"[0-9]+", priority = 3)]
    Number,
    #[regex(r"[0-9]+(\.[0-9]+)?(ns|us|ms|s|min|h)")]
    Duration,
    #[regex(r#""([^"\\\n]|\\.)*""#)]
    #[regex(r#"[“”„]([^"“”„\\\n]|\\.)*["“”„]"#)]
    Text,
    #[regex(r"::|->|–>|=>|//|\.\.|\(\+\)|<=|>=|<>|==|!=")]
    #[regex(r"[^\s\u{200b}\u{2060}\u{feff}]", priority = 1)]
    Symbol,
    #[token(";;", |lexer| lexer.bump(lexer.remainder().find(['\n', '\r']).unwrap_or(lexer.remainder().len())))]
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
        let message = match lexeme {
            Ok(Lexeme::Comment) => continue,
            _ if span.text() == "\0" => "found the character U+0000".into(),
            Err(()) => "this is never closed".into(),
            Ok(_) if tokens.len() == MAX_TOKENS => too_many_tokens(),
            Ok(lexeme) => {
                tokens.push(Token { lexeme, text: typed(lexeme, span.text()), span });
                continue;
            }
        };
        return Err(Diagnostic::error(message).at(&span, "here"));
    }
    Ok(tokens)
}

pub(crate) fn too_many_tokens() -> String {
    format!("the modules have more than {MAX_TOKENS} words and signs, the limit")
}

/// One spelling for each sign, however a document prints it.
fn typed(lexeme: Lexeme, text: &str) -> String {
    match (lexeme, text) {
        (Lexeme::Word, _) => return text.replace('’', "'"),
        (Lexeme::Text, _) => {
            let mut inside = text.chars();
            inside.next();
            inside.next_back();
            return format!("\"{}\"", inside.as_str());
        }
        (_, "⊕") => "(+)",
        (_, "⇒") => "=>",
        (_, "→" | "–>") => "->",
        (_, "–" | "−") => "-",
        (_, "≤") => "<=",
        (_, "≥") => ">=",
        (_, "≠" | "!=") => "<>",
        (_, "==") => "=",
        (_, "⟨") => "<",
        (_, "⟩") => ">",
        _ => text,
    }
    .into()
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
