//! The lossless tree: every byte of the source, errors included, in order.

use std::cmp::Reverse;
use std::sync::Arc;

use logos::Logos;
use rowan::{GreenNodeBuilder, Language};
use tioco_model::{Diagnostic, Source};

use super::kind::KINDS;
use super::{Parser, SyntaxKind};

/// The `.tio` language, for `rowan`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tio {}

pub type SyntaxNode = rowan::SyntaxNode<Tio>;

impl Language for Tio {
    type Kind = SyntaxKind;

    fn kind_from_raw(raw: rowan::SyntaxKind) -> SyntaxKind {
        KINDS[usize::from(raw.0)]
    }

    fn kind_to_raw(kind: SyntaxKind) -> rowan::SyntaxKind {
        rowan::SyntaxKind(kind as u16)
    }
}

/// The lossless tree of any text, and its syntax errors.
pub fn parse(source: &Arc<Source>) -> (SyntaxNode, Vec<Diagnostic>) {
    let mut parser = Parser::new(source);
    parser.file();
    // A node is recorded after its children, which the stable sort must put behind it.
    let mut nodes = parser.nodes;
    nodes.reverse();
    nodes.sort_by_key(|(_, at)| (at.start, Reverse(at.end)));
    let mut nodes = nodes.into_iter().peekable();

    let mut builder = GreenNodeBuilder::new();
    let mut open_until = Vec::new();
    builder.start_node(Tio::kind_to_raw(SyntaxKind::File));
    for (kind, range) in SyntaxKind::lexer(&source.text).spanned() {
        while let Some((kind, at)) = nodes.next_if(|(_, at)| at.start == range.start) {
            builder.start_node(Tio::kind_to_raw(kind));
            open_until.push(at.end);
        }
        let kind = Tio::kind_to_raw(kind.unwrap_or(SyntaxKind::Unknown));
        builder.token(kind, &source.text[range.clone()]);
        while open_until.pop_if(|end| *end <= range.end).is_some() {
            builder.finish_node();
        }
    }
    builder.finish_node();
    (SyntaxNode::new_root(builder.finish()), parser.errors)
}
