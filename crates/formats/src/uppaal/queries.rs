//! Finding the queries in a model or in a `.q` file.

use std::sync::Arc;

use roxmltree::Node;
use tioco_model::Source;

/// The queries of a `.q` file: one a line, where a final backslash continues the line.
///
/// Each is a source of its own without comments, named after its file and line.
pub fn split_queries(file: &Arc<Source>) -> Vec<Arc<Source>> {
    let text = without_comments(&file.text.replace("\r\n", "\n").replace('\r', "\n"));
    let (mut queries, mut query, mut first) = (Vec::new(), String::new(), 0);
    for (number, line) in (1..).zip(text.lines().chain([""])) {
        if query.trim().is_empty() {
            first = number;
        }
        let line = line.trim_end();
        query.push_str(line.strip_suffix('\\').unwrap_or(line));
        query.push(' ');
        if !line.ends_with('\\') {
            queries.extend(named(file, first, &std::mem::take(&mut query)));
        }
    }
    queries
}

pub(super) fn embedded(file: &Arc<Source>, queries: Node) -> Vec<Arc<Source>> {
    let formulas = queries.descendants().filter(|node| node.has_tag_name("formula"));
    let query = |formula: Node| {
        let line = tioco_model::Span::new(file, formula.range()).line();
        let text: String =
            formula.children().filter(Node::is_text).filter_map(|node| node.text()).collect();
        named(file, line, &without_comments(&text).replace("\\\n", " "))
    };
    formulas.filter_map(query).collect()
}

fn named(file: &Source, line: usize, query: &str) -> Option<Arc<Source>> {
    let words: Vec<_> = query.split_whitespace().collect();
    (!words.is_empty())
        .then(|| Source::new(format!("query at {}:{line}", file.name), words.join(" ")))
}

/// Keeps the line breaks. A comment that is never closed stays, to be reported with its query.
fn without_comments(text: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text.trim_start_matches('\u{feff}'));
    while let Some(at) = rest.find('/') {
        kept.push_str(&rest[..at]);
        rest = &rest[at..];
        let length = match rest.as_bytes() {
            [_, b'/', ..] => rest.find('\n').unwrap_or(rest.len()),
            [_, b'*', ..] => match rest[2..].find("*/") {
                Some(end) => end + 4,
                None => break,
            },
            _ => 0,
        };
        kept.push(if length == 0 { '/' } else { ' ' });
        kept.extend(rest[..length].matches('\n'));
        rest = &rest[length.max(1)..];
    }
    kept + rest
}
