//! The standard layout. Line breaks can separate things, so they stay where the author put them;
//! only indentation, spaces, runs of empty lines and typographic signs change.

use std::sync::Arc;

use tioco_model::{Diagnostic, Source};

use crate::SyntaxKind::{self, *};
use crate::limits::refuse_large;
use crate::syntax::{typed, unquoted};
use crate::{SyntaxNode, Tio, parse};

type Token = rowan::SyntaxToken<Tio>;

const INDENT: &str = "  ";
/// Edges are aligned only where that keeps them within this many columns.
const WIDTH: usize = 100;

/// The text in the standard layout, or its syntax errors.
pub fn format(source: &Arc<Source>) -> Result<String, Vec<Diagnostic>> {
    refuse_large(source).map_err(|error| vec![error])?;
    let (tree, errors) = parse(source);
    if !errors.is_empty() {
        return Err(errors);
    }
    let mut lines = split(&tree);
    indent(&mut lines);
    let mut rows: Vec<_> = lines.iter().map(Row::of).collect();
    rows.chunk_by_mut(|a, b| a.is_edge && b.is_edge && a.depth == b.depth && !b.follows_gap)
        .for_each(align);

    let has_crlf = source.text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    let end = if has_crlf { "\r\n" } else { "\n" };
    let text = |row: &Row| [if row.follows_gap { end } else { "" }, &row.text(), end].concat();
    Ok(rows.iter().map(text).collect())
}

struct Line {
    /// At least one, and no spaces.
    tokens: Vec<Token>,
    follows_gap: bool,
    depth: usize,
}

fn split(tree: &SyntaxNode) -> Vec<Line> {
    let (mut lines, mut breaks) = (Vec::<Line>::new(), 0);
    for token in tree.descendants_with_tokens().filter_map(|element| element.into_token()) {
        if token.kind() == Space {
            breaks = token.text().replace("\r\n", "\n").matches(['\n', '\r']).count();
            continue;
        }
        match (lines.last_mut(), std::mem::take(&mut breaks)) {
            (Some(line), 0) => line.tokens.push(token),
            (previous, breaks) => {
                let last = previous.and_then(|line| line.tokens.last());
                let follows_gap = breaks > 1
                    && last.is_some_and(|last| !opens(last.kind()))
                    && !closes(token.kind());
                lines.push(Line { tokens: vec![token], follows_gap, depth: 0 });
            }
        }
    }
    lines
}

fn opens(kind: SyntaxKind) -> bool {
    matches!(kind, OpenBrace | OpenParen | OpenBracket)
}

fn closes(kind: SyntaxKind) -> bool {
    matches!(kind, CloseBrace | CloseParen | CloseBracket)
}

fn indent(lines: &mut [Line]) {
    // Each open bracket, with the depth of its contents.
    let mut open = Vec::new();
    let mut comments: Vec<&mut usize> = Vec::new();
    for Line { tokens, depth, .. } in lines {
        let Some(first) = tokens.iter().find(|token| token.kind() != Comment) else {
            comments.push(depth);
            continue;
        };
        let (bracket, inside) = open.last().copied().unwrap_or((OpenBrace, 0));
        let continues = bracket == OpenBrace && !closes(first.kind()) && !starts_item(first);
        let own = inside + usize::from(continues);
        comments.drain(..).for_each(|comment| *comment = own);
        *depth = own - usize::from(closes(first.kind()));

        let mut base = *depth;
        for token in tokens.iter() {
            if opens(token.kind()) {
                let hangs = continues && token != first && starts_body(token);
                open.push((token.kind(), base + 1 - usize::from(hangs && base > 0)));
            } else if closes(token.kind()) {
                base = open.pop().map_or(base, |(_, inside)| base.min(inside - 1));
            }
        }
    }
}

fn parent_kind(token: &Token) -> SyntaxKind {
    token.parent().map_or(File, |parent| parent.kind())
}

fn starts(token: &Token, node: &SyntaxNode) -> bool {
    node.text_range().start() == token.text_range().start()
}

/// The brace of a component, a state, a type or a block of updates.
fn starts_body(token: &Token) -> bool {
    token.kind() == OpenBrace && parent_kind(token) == Braces
}

fn previous(token: &Token) -> Option<Token> {
    std::iter::successors(token.prev_token(), Token::prev_token)
        .find(|token| !matches!(token.kind(), Space | Comment))
}

/// Whether a line within braces starts something new, rather than going on from the line before.
fn starts_item(token: &Token) -> bool {
    let Some(before) = previous(token).filter(|it| !matches!(it.kind(), OpenBrace | Semicolon))
    else {
        return true;
    };
    let Some(parent) = token.parent() else { return true };
    match parent.kind() {
        Braces if token.kind() == OpenBrace => {
            return parent.parent().is_none_or(|owner| {
                owner.kind() != Edge || !owner.children().any(|child| child.kind() == Label)
            });
        }
        Braces | File => return true,
        Statement if token.text() == "else" => return true,
        Expression if is_block(&parent) && matches!(token.text(), "let" | "return") => return true,
        _ => {}
    }
    token.parent_ancestors().take_while(|node| starts(token, node)).any(|node| {
        node.parent().is_some_and(|owner| {
            matches!(owner.kind(), Braces | File)
                || is_block(&owner) && node.next_sibling().is_none() && before.text() != "return"
        })
    })
}

fn is_block(node: &SyntaxNode) -> bool {
    node.kind() == Expression && node.first_token().is_some_and(|first| first.kind() == OpenBrace)
}

fn are_spaced(left: &Token, right: &Token) -> bool {
    let leads = |token: &Token| token.parent().is_some_and(|parent| starts(token, &parent));
    match (left.kind(), right.kind()) {
        (_, Comment) => true,
        (_, Comma | Semicolon | Colon | CloseParen | CloseBracket) => false,
        (Comment, _) => true,
        (OpenParen | OpenBracket | Dot, _) | (_, Dot) | (OpenBrace, CloseBrace) => false,
        (_, Question | Bang) if parent_kind(right) == Label => false,
        (Minus | Bang | Tilde, _) if leads(left) => false,
        (_, OpenParen | OpenBracket) => leads(right),
        _ => true,
    }
}

/// A line as text, cut where edges are aligned: before `when` and before `->`.
struct Row {
    cells: [String; 3],
    comment: String,
    depth: usize,
    follows_gap: bool,
    /// It holds one whole edge.
    is_edge: bool,
}

impl Row {
    fn of(&Line { ref tokens, follows_gap, depth }: &Line) -> Self {
        let (code, comment) = match tokens.split_last() {
            Some((last, code)) if !code.is_empty() && last.kind() == Comment => {
                (code, format!(" {}", last.text().trim_end()))
            }
            _ => (&tokens[..], String::new()),
        };
        let edge = code[0].parent_ancestors().find(|node| node.kind() == Edge).filter(|edge| {
            starts(&code[0], edge)
                && edge.last_token().as_ref() == code.last()
                && edge.children().any(|child| child.kind() == Label)
        });
        let (mut cells, mut cell): ([String; 3], _) = Default::default();
        for (at, token) in code.iter().enumerate() {
            let is_own = edge.is_some() && token.parent() == edge;
            match typed(token.text()) {
                "when" if is_own => cell = 1,
                "->" if is_own => cell = 2,
                _ if at > 0 && are_spaced(&code[at - 1], token) => cells[cell].push(' '),
                _ => {}
            }
            let declares = at == 0 && code.len() > 1 && parent_kind(token) == Declaration;
            match token.text() {
                word @ ("input" | "clock" | "var") if declares => cells[0] = format!("{word:6}"),
                text if token.kind() == Text => cells[cell].extend(["\"", unquoted(text), "\""]),
                text => cells[cell] += typed(text).trim_end(),
            }
        }
        Self { cells, comment, depth, follows_gap, is_edge: edge.is_some() }
    }

    fn text(&self) -> String {
        let cells: Vec<_> = self.cells.iter().filter(|it| !it.is_empty()).cloned().collect();
        INDENT.repeat(self.depth) + &cells.join(" ") + &self.comment
    }
}

/// Lines up the guards and the targets of neighbouring edges.
fn align(rows: &mut [Row]) {
    let width = |text: &str| text.chars().count();
    let plain: Vec<_> = rows.iter().map(|row| row.cells.clone()).collect();
    for column in 1..3 {
        let start = |row: &Row| -> usize {
            row.cells[..column].iter().filter(|it| !it.is_empty()).map(|it| width(it) + 1).sum()
        };
        let mut members: Vec<_> =
            rows.iter_mut().filter(|row| !row.cells[column].is_empty()).collect();
        let widest = members.iter().map(|row| start(row)).max().unwrap_or(0);
        for row in &mut members {
            let padding = " ".repeat(widest - start(row));
            row.cells[column].insert_str(0, &padding);
        }
    }
    if rows.iter().any(|row| width(&row.text()) > WIDTH) {
        rows.iter_mut().zip(plain).for_each(|(row, cells)| row.cells = cells);
    }
}
