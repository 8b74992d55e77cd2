//! Edges and invariants as their author wrote them, for pictures.

use logos::Logos;
use tioco_model::{Source, Span};

use crate::SyntaxKind;
use crate::syntax::Parser;

/// An invariant longer than this is not quoted.
const MAX_INVARIANT_BYTES: usize = 1000;

/// The parts of an edge, each on one line and without comments. One that is left out is empty.
#[derive(Debug, PartialEq, Eq)]
pub struct QuotedEdge {
    /// With its mark, such as `lazy beep!(any p)`.
    pub label: String,
    pub guard: String,
    pub updates: String,
}

/// `None` if the span is not an edge in this language.
pub fn quote_edge(span: &Span) -> Option<QuotedEdge> {
    let text = span.text();
    let edge = Parser::whole(&Source::new("", text), |parser| parser.edge(true)).ok()?;
    let guard = edge.guard.map(|guard| guard.at);
    let rest = &text[guard.unwrap_or(edge.label).end..];
    let updates = one_line(rest);
    let inside = updates.split_once('{').and_then(|(_, inside)| inside.rsplit_once('}'));
    Some(QuotedEdge {
        label: one_line(&text[..edge.label.end]),
        guard: guard.map(|at| one_line(&text[at.start..at.end])).unwrap_or_default(),
        updates: inside.map_or("", |(inside, _)| inside.trim_matches([' ', ';'])).into(),
    })
}

/// The condition after `while`, if `name` is where a state is declared with one.
pub fn quote_invariant(name: &Span) -> Option<String> {
    let start = name.range().end;
    let rest = Span::new(&name.source, start..start + MAX_INVARIANT_BYTES);
    let source = Source::new("", rest.text());
    let at = Parser::new(&source).clause("while").ok()??.at;
    (at.end < MAX_INVARIANT_BYTES - 4).then(|| one_line(&source.text[at.start..at.end]))
}

/// A line break between two updates becomes a semicolon.
fn one_line(text: &str) -> String {
    use SyntaxKind::*;
    let (mut line, mut gap, mut depth, mut ended) = (String::new(), "", 0, false);
    for (kind, range) in SyntaxKind::lexer(text).spanned() {
        let (kind, word) = (kind.unwrap_or(Unknown), &text[range]);
        if matches!(kind, Space | Comment) {
            gap = if word.contains('\n') || gap == "\n" { "\n" } else { " " };
            continue;
        }
        let separates = gap == "\n" && depth > 0 && ended && kind == Word && word != "else";
        line += if separates { ";" } else { "" };
        line += if gap.is_empty() || line.is_empty() { "" } else { " " };
        line += word;
        depth += i32::from(kind == OpenBrace) - i32::from(kind == CloseBrace);
        ended = matches!(kind, Word | Number | Text | CloseParen | CloseBracket | CloseBrace);
        gap = "";
    }
    line
}
