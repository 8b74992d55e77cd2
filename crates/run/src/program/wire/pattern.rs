//! Patterns over one or more whole messages.

use std::borrow::Borrow;
use std::rc::Rc;

use regex::Regex;

use super::field::{self, Field};
use super::hole::Hole;
use super::layout::Layout;
use super::template::{Piece, Scope};
use crate::program::framing::Frame;
use crate::program::secrets::Secrets;
use crate::program::{OneOrMany, OutputRule};

/// Without lines or a layout, it takes any body.
pub(in crate::program) struct Recogniser {
    lines: Vec<Line>,
    pub(super) layout: Option<Rc<Layout>>,
    /// Of the first message.
    fields: Vec<(Field, Line)>,
    event: Option<&'static str>,
    /// How many bytes of a template are no holes; the more, the more specific it is.
    /// A regex counts as one byte.
    pub(super) literal: usize,
}

struct Line {
    regex: Regex,
    /// With the number of the group that each fills.
    holes: Vec<(usize, Hole)>,
    /// Groups that must hold a member's index.
    indices: Vec<(usize, String)>,
}

impl Recogniser {
    /// The patterns of the setting `key`, which have no parameters.
    pub fn all(
        patterns: &OneOrMany<OutputRule>,
        key: &str,
        secrets: &Secrets,
    ) -> Result<Vec<Self>, String> {
        let new = |rule: &OutputRule| {
            let has_output_keys =
                rule.on.is_some() || !rule.after.0.is_empty() || !rule.values.is_empty();
            if has_output_keys || rule.opened || rule.closed {
                return Err("`on`, `after`, `values`, `opened` and `closed` are for outputs".into());
            }
            Self::new(rule, &Scope::new(secrets))
        };
        let all: Result<_, String> = patterns.0.iter().map(new).collect();
        all.map_err(|why| format!("in `{key}`: {why}"))
    }

    pub(super) fn new(rule: &OutputRule, scope: &Scope) -> Result<Self, String> {
        let (mut lines, mut layout, mut literal) = (Ok(Vec::new()), None, 0);
        match (&rule.template, &rule.regex, &rule.bytes) {
            (None, None, None) => {}
            (Some(template), None, None) => {
                let messages = scope.template(template)?.into_iter();
                lines = messages.map(|pieces| Line::from_template(pieces, &mut literal)).collect();
            }
            (None, Some(regex), None) => {
                let messages = scope.messages(regex).into_iter();
                (lines, literal) = (messages.map(|own| Line::from_regex(own, scope)).collect(), 1);
            }
            (None, None, Some(bytes)) => {
                literal = layout.insert(Rc::new(Layout::new(bytes, scope)?)).literal()
            }
            _ => return Err("give only one of `match`, `regex` and `bytes`".into()),
        }
        let named = [&rule.topic, &rule.request, &rule.status].map(Option::as_ref);
        let beside = field::templates(named, &rule.headers, scope)?.into_iter();
        let beside = beside.map(|(key, pieces)| Ok((Field::Beside(key), pieces)));
        let inside = rule.json.iter().map(|(path, own)| Field::json(path, &own.0, scope));
        let mut fields = Vec::new();
        for compiled in beside.chain(inside) {
            let (field, pieces) = compiled?;
            fields.push((field, Line::from_template(pieces, &mut literal)?));
            literal += 1;
        }
        let lines = lines?;
        let has_content = !lines.is_empty() || layout.is_some() || !fields.is_empty();
        let event = match (rule.opened, rule.closed, has_content) {
            (false, false, true) => None,
            (true, false, false) => Some("opened"),
            (false, true, false) => Some("closed"),
            (false, false, false) => return Err("give `match`, `regex`, `bytes` or a field".into()),
            _ => return Err("`opened` and `closed` each stand alone".into()),
        };
        Ok(Self { lines, layout, fields, event, literal })
    }

    /// What the program did to the connection, if that is what it stands for.
    pub(super) fn event(&self) -> Option<&str> {
        self.event
    }

    pub fn length(&self) -> usize {
        self.lines.len().max(1)
    }

    /// Whether it reads the body as text.
    pub(super) fn is_textual(&self) -> bool {
        !self.lines.is_empty()
    }

    /// Whether the last of `frames` are this pattern.
    pub fn ends(&self, frames: &[impl Borrow<Frame>]) -> bool {
        frames.len().checked_sub(self.length()).is_some_and(|at| self.begins_with(&frames[at..]))
    }

    /// Whether `frames` are this pattern, or its beginning.
    pub(super) fn begins_with(&self, frames: &[impl Borrow<Frame>]) -> bool {
        let first = frames[0].borrow();
        let has =
            |(field, own): &(Field, Line)| field.text(first).is_some_and(|it| own.matches(&it));
        frames.len() <= self.length()
            && frames.iter().all(|frame| frame.borrow().field(Frame::EVENT) == self.event)
            && self.lines.iter().zip(frames).all(|(own, frame)| own.matches(&frame.borrow().text()))
            && self.fields.iter().all(has)
            && self.layout.iter().all(|layout| layout.captures(&first.body).is_some())
    }

    /// Whether it says which HTTP status it takes.
    pub(super) fn names_status(&self) -> bool {
        self.fields
            .iter()
            .any(|(field, _)| matches!(field, Field::Beside(key) if key == Frame::STATUS))
    }

    pub(super) fn holes(&self) -> impl Iterator<Item = &Hole> {
        let lines = self.lines.iter().chain(self.fields.iter().map(|(_, line)| line));
        let in_layout = self.layout.iter().flat_map(|layout| layout.holes()).flatten();
        lines.flat_map(|line| &line.holes).map(|(_, hole)| hole).chain(in_layout)
    }

    /// What each hole matched; `None` for a group that took no part.
    pub(super) fn captures(&self, frames: &[&Frame]) -> Vec<(&Hole, Option<String>)> {
        let in_layout = self.layout.as_ref().and_then(|layout| layout.captures(&frames[0].body));
        let mut found = in_layout.unwrap_or_default();
        let lines = self.lines.iter().zip(frames.iter().map(|frame| frame.text()));
        let fields = self
            .fields
            .iter()
            .filter_map(|(field, own)| Some((own, field.text(frames[0])?.into())));
        for (own, line) in lines.chain(fields).filter(|(own, _)| !own.holes.is_empty()) {
            let groups = own.regex.captures(&line);
            let text = |group| Some(groups.as_ref()?.get(group)?.as_str().into());
            found.extend(own.holes.iter().map(|(group, hole)| (hole, text(*group))));
        }
        found
    }
}

impl Line {
    fn from_template(pieces: Vec<Piece>, literal: &mut usize) -> Result<Self, String> {
        let (mut regex, mut holes) = (String::new(), Vec::new());
        for piece in pieces {
            match piece {
                Piece::Literal(text) => {
                    *literal += text.len();
                    regex += &regex::escape(&text);
                }
                Piece::Anything => regex += ".*?",
                Piece::Hole(hole) if hole.gives_value() => {
                    regex += &format!("({})", hole.regex());
                    holes.push((holes.len() + 1, hole));
                }
                Piece::Hole(length) => regex += &length.regex(),
            }
        }
        Ok(Self { regex: anchored(&regex)?, holes, indices: Vec::new() })
    }

    fn from_regex(text: &str, scope: &Scope) -> Result<Self, String> {
        // Compiled alone first, so that a message shows what the user wrote.
        Regex::new(text).map_err(|error| error.to_string())?;
        let (regex, mut holes, mut indices) = (anchored(text)?, Vec::new(), Vec::new());
        for (group, name) in regex.capture_names().enumerate() {
            match name.map(|name| (name, scope.index(name))) {
                Some((_, Some(value))) => indices.push((group, value.into())),
                Some((name, None)) => holes.push((group, scope.hole(name, None)?)),
                None => {}
            }
        }
        Ok(Self { regex, holes, indices })
    }

    fn matches(&self, line: &str) -> bool {
        let holds_index = |(group, value): &(usize, String)| {
            let found = self.regex.captures(line).and_then(|groups| groups.get(*group));
            found.is_some_and(|found| found.as_str() == value)
        };
        self.regex.is_match(line) && self.indices.iter().all(holds_index)
    }
}

fn anchored(regex: &str) -> Result<Regex, String> {
    Regex::new(&format!("^(?s:{regex})$")).map_err(|error| error.to_string())
}
