//! One file: its positions as editors count them, its diagnostics and its layout.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tioco::Sources;
use tioco_lang::Index;
use tioco_model::{Diagnostic, Label, Source};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// Both count from 0, and `character` counts UTF-16 code units.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Position {
    line: usize,
    character: usize,
}

pub struct Document {
    pub uri: String,
    pub source: Arc<Source>,
    version: Option<i64>,
    line_starts: Vec<usize>,
    /// The end of each letter outside ASCII, and how many more bytes than code units come before that.
    surplus: Vec<(usize, usize)>,
    index: OnceCell<Index>,
}

impl Document {
    pub fn new(uri: &str, version: Option<i64>, text: String) -> Self {
        let breaks =
            text.match_indices(['\n', '\r']).filter(|(at, _)| !text[*at..].starts_with("\r\n"));
        let line_starts = [0].into_iter().chain(breaks.map(|(at, _)| at + 1)).collect();
        let wide = text.char_indices().filter(|(_, letter)| !letter.is_ascii());
        let surplus = wide.scan(0, |surplus, (at, letter)| {
            *surplus += letter.len_utf8() - letter.len_utf16();
            Some((at + letter.len_utf8(), *surplus))
        });
        let surplus = surplus.collect();
        let source = Source::new(percent_decode_str(path_of(uri)).decode_utf8_lossy(), text);
        Self { uri: uri.into(), source, version, line_starts, surplus, index: OnceCell::new() }
    }

    /// What an `import` of this file reads.
    pub fn imported(&self, path: &str) -> Option<Self> {
        if let Some(built_in) = tioco_lang::find_in_library(path) {
            return Some(Self::new(path, None, built_in.ok()?.text.clone()));
        }
        let path = Path::new(&self.source.name).with_file_name(path).canonicalize().ok()?;
        let text = tioco::files::read_source(&path).ok()?.text.clone();
        let uri = format!("file://{}", utf8_percent_encode(path.to_str()?, ESCAPED));
        Some(Self::new(&uri, None, text))
    }

    pub fn text(&self) -> &str {
        &self.source.text
    }

    pub fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::of(&self.source))
    }

    /// A position past the end of its line or of the text is at that end.
    pub fn offset(&self, Position { line, character }: Position) -> usize {
        let Some(&start) = self.line_starts.get(line) else { return self.text().len() };
        let letters = self.text()[start..].chars().take_while(|it| !matches!(it, '\n' | '\r'));
        let before = letters.scan(0, |units, letter| {
            *units += letter.len_utf16();
            (*units <= character).then_some(letter.len_utf8())
        });
        start + before.sum::<usize>()
    }

    fn position(&self, offset: usize) -> Position {
        let line = self.line_starts.partition_point(|&start| start <= offset) - 1;
        let units = |offset| {
            let before = &self.surplus[..self.surplus.partition_point(|&(end, _)| end <= offset)];
            offset - before.last().map_or(0, |(_, surplus)| *surplus)
        };
        Position { line, character: units(offset) - units(self.line_starts[line]) }
    }

    pub fn range(&self, range: Range<usize>) -> Value {
        json!({ "start": self.position(range.start), "end": self.position(range.end) })
    }

    pub fn location(&self, range: Range<usize>) -> Value {
        json!({ "uri": self.uri, "range": self.range(range) })
    }

    pub fn check(&self) -> Vec<Diagnostic> {
        tioco_lang::compile(&self.source, &mut Sources::default()).1
    }

    /// An error in an imported file is shown at the top, with its own place in the message.
    pub fn diagnostics(&self) -> Value {
        let is_here = |label: &&Label| Arc::ptr_eq(&label.span.source, &self.source);
        let published = |diagnostic: &Diagnostic| {
            let mut labels = diagnostic.labels.iter().filter(is_here);
            let message = match (diagnostic.labels.first().filter(is_here), &diagnostic.help) {
                (None, _) if !diagnostic.is_error() => return None,
                (None, _) => diagnostic.to_string(),
                (Some(_), Some(help)) => format!("{}\n{help}", diagnostic.message),
                (Some(_), None) => diagnostic.message.clone(),
            };
            let range = self.range(labels.next().map_or(0..0, |label| label.span.range()));
            let related = labels.map(|label| {
                json!({ "location": self.location(label.span.range()), "message": label.text })
            });
            Some(json!({
                "range": range,
                "severity": if diagnostic.is_error() { 1 } else { 2 },
                "source": "tioco",
                "message": message,
                "relatedInformation": related.collect::<Vec<_>>(),
            }))
        };
        let diagnostics: Vec<_> = self.check().iter().filter_map(published).collect();
        let mut published = json!({ "uri": self.uri, "diagnostics": diagnostics });
        if let Some(version) = self.version {
            published["version"] = version.into();
        }
        published
    }

    /// A file with syntax errors is left as it is.
    pub fn formatting(&self) -> Value {
        let changed = tioco_lang::format(&self.source).ok().filter(|text| text != self.text());
        let edit = |text| json!({ "range": self.range(0..self.text().len()), "newText": text });
        changed.into_iter().map(edit).collect()
    }
}

/// Editors write `file:///a`, `file://localhost/a` or `file:/a`. Any other URI is only a name.
fn path_of(uri: &str) -> &str {
    let Some(rest) = uri.strip_prefix("file:") else { return uri };
    let after_host = rest.strip_prefix("//").and_then(|it| it.find('/').map(|at| &it[at..]));
    after_host.unwrap_or(rest)
}
