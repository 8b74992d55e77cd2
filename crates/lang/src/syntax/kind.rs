//! The kinds of tokens and nodes. Keywords are ordinary names that the parser knows by position.

use logos::{Lexer, Logos};

macro_rules! kinds {
    ($($(#[$attribute:meta])* $kind:ident,)*) => {
        /// What a token or a node of the lossless tree is.
        #[derive(Logos, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum SyntaxKind { $($(#[$attribute])* $kind,)* }

        pub(super) const KINDS: &[SyntaxKind] = &[$(SyntaxKind::$kind,)*];
    };
}

kinds! {
    #[regex(r"[ \t\r\n\x0C\u{A0}\u{2000}-\u{200B}\u{202F}\u{205F}\u{2060}\u{3000}\u{FEFF}]+")] Space,
    #[regex(r"//[^\r\n]*", allow_greedy = true)] #[token("/*", block_comment)] Comment,
    #[regex(r"[A-Za-z_\u{B5}\u{C0}-\u{D6}\u{D8}-\u{F6}\u{F8}-\u{1FFF}\u{3040}-\u{D7FF}][A-Za-z0-9_\u{C0}-\u{D6}\u{D8}-\u{F6}\u{F8}-\u{1FFF}\u{3040}-\u{D7FF}]*")] Word,
    #[regex(r"[0-9][0-9_]*(\.[0-9][0-9_]*)?([A-Za-z\u{B5}][A-Za-z0-9_]*)?")] Number,
    #[regex("[\"“”„]", text)] Text,
    #[token("(")] OpenParen,
    #[token(")")] CloseParen,
    #[token("[")] OpenBracket,
    #[token("]")] CloseBracket,
    #[token("{")] OpenBrace,
    #[token("}")] CloseBrace,
    #[token(",")] Comma,
    #[token(";")] Semicolon,
    #[token(":")] Colon,
    #[token(".")] Dot,
    #[token(":=")] Assign,
    #[token("=")] Equals,
    #[token("->")] #[token("–>")] #[token("→")] Arrow,
    #[token("-->")] LeadsTo,
    #[token("?")] Question,
    #[token("!")] Bang,
    #[token("~")] Tilde,
    #[token("+")] Plus,
    #[token("-")] #[token("–")] #[token("−")] Minus,
    #[token("*")] Star,
    #[token("/")] Slash,
    #[token("%")] Percent,
    #[token("&")] Ampersand,
    #[token("|")] Bar,
    #[token("^")] Caret,
    #[token("<<")] ShiftLeft,
    #[token(">>")] ShiftRight,
    #[token("&&")] And,
    #[token("||")] Or,
    #[token("\\\\")] Quotient,
    #[token("==")] Equal,
    #[token("!=")] #[token("≠")] Unequal,
    #[token("<")] Less,
    #[token("<=")] #[token("≤")] AtMost,
    #[token(">")] Greater,
    #[token(">=")] #[token("≥")] AtLeast,
    Unknown,
    End,

    File,
    Declaration,
    Parameter,
    Action,
    State,
    Always,
    Edge,
    Label,
    Statement,
    Braces,
    Expression,
    System,
    Error,
}

/// Word processors put these in place of `"`.
pub(crate) const CURLY_QUOTES: [char; 3] = ['“', '”', '„'];

/// A token as it is typed, where a document has a typographic sign for it.
pub(crate) fn typed(token: &str) -> &str {
    match token {
        "→" | "–>" => "->",
        "–" | "−" => "-",
        "≠" => "!=",
        "≤" => "<=",
        "≥" => ">=",
        _ => token,
    }
}

/// What stands between the quotes of a text.
pub(crate) fn unquoted(token: &str) -> &str {
    let mut characters = token.chars();
    characters.next();
    characters.next_back();
    characters.as_str()
}

/// Takes the rest of the file if the comment is never closed.
fn block_comment(lexer: &mut Lexer<SyntaxKind>) -> bool {
    let end = lexer.remainder().find("*/");
    lexer.bump(end.map_or(lexer.remainder().len(), |end| end + 2));
    end.is_some()
}

/// Takes the rest of the line if the text is never closed. Curly quotes close only a text that one
/// has opened.
fn text(lexer: &mut Lexer<SyntaxKind>) -> bool {
    let (is_curly, mut escaped) = (lexer.slice() != "\"", false);
    for character in lexer.remainder().chars().take_while(|&character| character != '\n') {
        lexer.bump(character.len_utf8());
        if (character == '"' || is_curly && CURLY_QUOTES.contains(&character)) && !escaped {
            return true;
        }
        escaped = character == '\\' && !escaped;
    }
    false
}
