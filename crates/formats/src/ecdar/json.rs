//! The files of a JSON project.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use tioco_model::{Diagnostic, Direction, Network, Source, Span};

use super::Refusal;
use super::component::{Component, Kind, State, Transition};
use crate::clike::syntax::Text;
use crate::clike::{Result, unsupported};

#[derive(Deserialize)]
struct ComponentFile<'a> {
    #[serde(borrow)]
    name: &'a RawValue,
    declarations: Option<&'a RawValue>,
    locations: Vec<LocationEntry<'a>>,
    edges: Vec<EdgeEntry<'a>>,
}

#[derive(Deserialize)]
struct LocationEntry<'a> {
    #[serde(borrow)]
    id: &'a RawValue,
    invariant: Option<&'a RawValue>,
    #[serde(rename = "type")]
    kind: &'a RawValue,
    urgency: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EdgeEntry<'a> {
    #[serde(borrow)]
    source_location: &'a RawValue,
    target_location: &'a RawValue,
    status: &'a RawValue,
    sync: &'a RawValue,
    select: Option<&'a RawValue>,
    guard: Option<&'a RawValue>,
    update: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct DeclarationsFile<'a> {
    #[serde(borrow)]
    declarations: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct QueryEntry {
    query: String,
}

/// Reads a file of the folder `Components`. `globals` is the project's `GlobalDeclarations.json`.
pub fn read_component(
    source: &Arc<Source>,
    globals: Option<&Arc<Source>>,
) -> std::result::Result<Network, Refusal> {
    let (file, entries): (_, ComponentFile) = (File(source), File(source).parse()?);
    let globals = match globals.map(File) {
        Some(globals) => globals.texts(globals.parse::<DeclarationsFile>()?.declarations)?,
        None => Vec::new(),
    };
    let component = Component {
        name: file.word(entries.name)?,
        span: file.span(entries.name),
        globals,
        declarations: file.texts(entries.declarations)?,
        states: entries.locations.iter().map(|entry| file.state(entry)).collect::<Result<_>>()?,
        transitions: entries
            .edges
            .iter()
            .map(|entry| file.transition(entry))
            .collect::<Result<_>>()?,
    };
    component.network()
}

/// The queries of a `Queries.json`, without the empty ones.
pub fn read_queries(source: &Arc<Source>) -> Result<Vec<String>> {
    let entries: Vec<QueryEntry> = File(source).parse()?;
    Ok(entries.into_iter().map(|entry| entry.query).filter(|it| !it.trim().is_empty()).collect())
}

#[derive(Clone, Copy)]
struct File<'a>(&'a Arc<Source>);

impl<'a> File<'a> {
    fn parse<T: Deserialize<'a>>(self) -> Result<T> {
        serde_json::from_str(self.0.text.trim_start_matches('\u{feff}')).map_err(|error| {
            let lines = self.0.text.split_inclusive('\n').take(error.line().saturating_sub(1));
            let start = lines.map(str::len).sum();
            Diagnostic::error(format!("this is not an ECDAR file: {error}"))
                .at(&Span::new(self.0, start..start), "")
        })
    }

    fn span(self, value: &RawValue) -> Span {
        let start = value.get().as_ptr().addr() - self.0.text.as_ptr().addr();
        Span::new(self.0, start..start + value.get().len())
    }

    /// A string, aligned with its spelling in the file.
    fn text(self, value: &RawValue) -> Result<Text<'a>> {
        let (span, spelt) = (self.span(value), value.get());
        let inner = span.range().start + 1..span.range().end - 1;
        if spelt.starts_with('"') && !spelt.contains('\\') {
            return Ok(Text::verbatim(self.0, inner));
        }
        let content: String = serde_json::from_str(spelt)
            .map_err(|_| Diagnostic::error("expected a string").at(&span, ""))?;
        let (mut anchors, mut at) = (vec![(0, inner.start)], inner.start);
        for (offset, character) in content.char_indices() {
            at += match self.0.text.as_bytes()[at..] {
                [b'\\', b'u', ..] => 6 * character.len_utf16(),
                [b'\\', ..] => 2,
                _ => character.len_utf8(),
            };
            anchors.push((offset + character.len_utf8(), at));
        }
        Ok(Text { source: self.0, content: content.into(), anchors })
    }

    fn texts(self, value: Option<&RawValue>) -> Result<Vec<Text<'a>>> {
        value.into_iter().map(|value| self.text(value)).collect()
    }

    fn word(self, value: &RawValue) -> Result<String> {
        Ok(self.text(value)?.content.trim().into())
    }

    /// The position of the value among `words`.
    fn one_of(self, value: &RawValue, words: &[&str]) -> Result<usize> {
        let word = self.word(value)?;
        words.iter().position(|known| known.eq_ignore_ascii_case(&word)).ok_or_else(|| {
            Diagnostic::error(format!("expected one of {}, found `{word}`", words.join(", ")))
                .at(&self.span(value), "")
        })
    }

    fn state(self, entry: &LocationEntry) -> Result<State<'a>> {
        let urgency =
            entry.urgency.map(|value| self.one_of(value, &["NORMAL", "URGENT", "PROHIBITED"]));
        let written =
            self.one_of(entry.kind, &["INITIAL", "NORMAL", "UNIVERSAL", "INCONSISTENT"])?;
        let kind = match (written, urgency.transpose()?) {
            (2, _) => Kind::Universal,
            (3, _) => Kind::Inconsistent,
            (_, Some(1)) => Kind::Urgent,
            (_, Some(2)) => return Err(unsupported("prohibited locations", &self.span(entry.id))),
            _ => Kind::Normal,
        };
        let (id, span) = (self.word(entry.id)?, self.span(entry.id));
        let invariant = self.texts(entry.invariant)?;
        Ok(State { name: id.clone(), id, kind, initial: written == 0, invariant, span })
    }

    fn transition(self, entry: &EdgeEntry) -> Result<Transition<'a>> {
        if let Some(select) = entry.select
            && !self.word(select)?.is_empty()
        {
            return Err(unsupported("selections in ECDAR components", &self.span(select)));
        }
        let directions = [Direction::Input, Direction::Output];
        Ok(Transition {
            source: self.word(entry.source_location)?,
            target: self.word(entry.target_location)?,
            action: self.word(entry.sync)?.trim_end_matches(['!', '?']).trim_end().into(),
            direction: directions[self.one_of(entry.status, &["INPUT", "OUTPUT"])?],
            guard: self.texts(entry.guard)?,
            update: self.texts(entry.update)?,
            span: self.span(entry.sync),
        })
    }
}
