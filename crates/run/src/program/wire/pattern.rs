//! Patterns over one or more whole lines.

use regex::Regex;

use super::hole::Hole;
use super::template::{self, Piece, Scope};
use crate::program::{OneOrMany, Pattern};

pub(in crate::program) struct Recogniser {
    lines: Vec<Line>,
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
    pub fn all(patterns: &OneOrMany<Pattern>, key: &str) -> Result<Vec<Self>, String> {
        let new = |Pattern { template, regex }: &Pattern| {
            Self::new(template.as_deref(), regex.as_deref(), &Scope::default())
        };
        let all: Result<_, _> = patterns.0.iter().map(new).collect();
        all.map_err(|why| format!("in `{key}`: {why}"))
    }

    pub(super) fn new(
        template: Option<&str>,
        regex: Option<&str>,
        scope: &Scope,
    ) -> Result<Self, String> {
        let mut literal = 0;
        let lines: Result<_, _> = match (template, regex) {
            (Some(template), None) => {
                let lines = scope.template(template)?.into_iter();
                lines.map(|pieces| Line::from_template(pieces, &mut literal)).collect()
            }
            (None, Some(regex)) => {
                literal = 1;
                template::lines(regex).map(|line| Line::from_regex(line, scope)).collect()
            }
            _ => Err("give either `match` or `regex`".into()),
        };
        Ok(Self { lines: lines?, literal })
    }

    pub fn length(&self) -> usize {
        self.lines.len()
    }

    /// Whether the last of `lines` are this pattern.
    pub fn ends(&self, lines: &[impl AsRef<str>]) -> bool {
        lines.len().checked_sub(self.length()).is_some_and(|at| self.begins_with(&lines[at..]))
    }

    /// Whether `lines` are this pattern, or its beginning.
    pub(super) fn begins_with(&self, lines: &[impl AsRef<str>]) -> bool {
        lines.len() <= self.length()
            && self.lines.iter().zip(lines).all(|(own, line)| own.matches(line.as_ref()))
    }

    pub(super) fn holes(&self) -> impl Iterator<Item = &Hole> {
        self.lines.iter().flat_map(|line| &line.holes).map(|(_, hole)| hole)
    }

    /// What each hole matched; `None` for a group that took no part.
    pub(super) fn captures<'a>(&self, lines: &[&'a str]) -> Vec<(&Hole, Option<&'a str>)> {
        let mut found = Vec::new();
        for (own, line) in self.lines.iter().zip(lines).filter(|(own, _)| !own.holes.is_empty()) {
            let groups = own.regex.captures(line);
            let text = |group| Some(groups.as_ref()?.get(group)?.as_str());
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
    Regex::new(&format!("^(?:{regex})$")).map_err(|error| error.to_string())
}
