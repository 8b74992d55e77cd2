//! The XML layer: nothing is fetched, and text keeps its place in the file.

use std::sync::Arc;

use roxmltree::{Document, Node, ParsingOptions};
use tioco_model::{Diagnostic, Source, Span};

use crate::clike::syntax::Text;
use crate::clike::{Limit, Result, unsupported};

const CDATA: (&str, &str) = ("<![CDATA[", "]]>");
const COMMENT: (&str, &str) = ("<!--", "-->");
const INSTRUCTION: (&str, &str) = ("<?", "?>");

pub fn parse(source: &Arc<Source>) -> Result<Document<'_>> {
    screen(source)?;
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    Document::parse_with_options(&source.text, options).map_err(|error| {
        let start = match error {
            roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream => {
                source.text.trim_end().len()
            }
            _ => source
                .text
                .split_inclusive('\n')
                .take(error.pos().row as usize - 1)
                .map(str::len)
                .sum(),
        };
        Diagnostic::error(format!("this is not well-formed XML: {error}"))
            .at(&Span::new(source, start..start), "")
    })
}

/// Refuses what would make the XML parser expand or recurse without bound.
fn screen(source: &Arc<Source>) -> Result<()> {
    let (text, mut at, mut depth) = (&source.text, 0, 0usize);
    while let Some(found) = text[at..].find('<') {
        let (start, rest) = (at + found, &text[at + found..]);
        let span = || Span::new(source, start..start + 1);
        if rest.starts_with("<!ENTITY") {
            return Err(unsupported("declarations of XML entities", &span()));
        }
        at = start + skipped(rest, &[CDATA, COMMENT, INSTRUCTION]).unwrap_or(1);
        if rest.starts_with("</") {
            depth = depth.saturating_sub(1);
        } else if !rest.starts_with("<!") && !rest.starts_with("<?") {
            let length = tag_length(rest);
            depth += usize::from(!rest[..length].ends_with("/>"));
            at = start + length;
            Limit::NESTING.check(depth, span)?;
        }
    }
    Ok(())
}

/// The length of the section that starts `text`, if it has one of these pairs of delimiters.
fn skipped(text: &str, delimiters: &[(&str, &str)]) -> Option<usize> {
    let (open, close) = delimiters.iter().find(|(open, _)| text.starts_with(open))?;
    Some(text[open.len()..].find(close).map_or(text.len(), |at| open.len() + at + close.len()))
}

/// The length of the tag that starts `text`; a `>` may stand in its attributes.
pub fn tag_length(text: &str) -> usize {
    let mut quote = None;
    let end = text.bytes().position(|byte| {
        match quote {
            None if matches!(byte, b'"' | b'\'') => quote = Some(byte),
            Some(open) if open == byte => quote = None,
            _ => {}
        }
        quote.is_none() && byte == b'>'
    });
    end.map_or(text.len(), |end| end + 1)
}

/// The text within an element, aligned with its spelling in the file.
pub fn text_of<'a>(source: &'a Arc<Source>, element: Node) -> Result<Text<'a>> {
    if let Some(inner) = element.children().find(Node::is_element) {
        let message = format!("expected text, found the element `{}`", inner.tag_name().name());
        return Err(Diagnostic::error(message).at(&Span::new(source, inner.range()), ""));
    }
    let content: String =
        element.children().filter(Node::is_text).filter_map(|node| node.text()).collect();
    let file = &source.text[..element.range().end];
    let mut at = element.range().start + tag_length(&file[element.range().start..]);
    let (mut anchors, mut in_cdata) = (vec![(0, at)], false);
    let mut align = |offset: usize, at: usize| {
        if anchors.last().is_some_and(|&(own, file)| file + offset - own != at) {
            anchors.push((offset, at));
        }
    };
    for (offset, character) in content.char_indices() {
        let mut rest = file.get(at..).unwrap_or_default();
        while let Some(length) = markup(rest, &mut in_cdata) {
            rest = &rest[length..];
            at += length;
        }
        align(offset, at);
        at += match rest.as_bytes() {
            [b'&', ..] if !in_cdata => rest.find(';').map_or(1, |end| end + 1),
            [b'\r', b'\n', ..] => 2,
            _ => character.len_utf8(),
        };
    }
    align(content.len(), at);
    Ok(Text { source, content: content.into(), anchors })
}

/// The length of the markup that starts `text` and stands for no character.
fn markup(text: &str, in_cdata: &mut bool) -> Option<usize> {
    if !text.starts_with(['<', ']']) {
        return None;
    }
    let delimiter = if *in_cdata { CDATA.1 } else { CDATA.0 };
    if text.starts_with(delimiter) {
        *in_cdata = !*in_cdata;
        return Some(delimiter.len());
    }
    skipped(text, &[COMMENT, INSTRUCTION]).filter(|_| !*in_cdata)
}
