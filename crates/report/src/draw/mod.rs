//! Pictures: automata and wiring as SVG or DOT, and traces as sequence charts.

mod automaton;
mod chart;
mod code;
mod dot;
mod layout;
mod svg;
mod test;
mod wiring;

pub use chart::chart;
pub use dot::to_dot;
pub(crate) use svg::{STYLE, fragment};
pub use svg::{TooLarge, to_svg};
use tioco_model::Direction;

/// Boxes and labelled arrows, before they have places.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub title: String,
    pub nodes: Vec<Node>,
    pub arrows: Vec<Arrow>,
    /// Edges that every state has, which would crowd the picture as arrows.
    pub everywhere: Vec<Caption>,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub name: String,
    /// Further lines, such as an invariant.
    pub details: Vec<String>,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    State,
    Initial,
    Part,
    /// What is around a system.
    Outside,
}

/// Everything that leads from one node to another.
#[derive(Clone, Debug)]
pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub captions: Vec<Caption>,
}

#[derive(Clone, Debug)]
pub struct Caption {
    pub event: String,
    pub direction: Direction,
    pub details: Vec<String>,
    /// The process's edges that it stands for.
    pub edges: Vec<u32>,
}

impl Caption {
    pub fn new(event: impl Into<String>, direction: Direction) -> Self {
        Self { event: event.into(), direction, details: Vec::new(), edges: Vec::new() }
    }
}

impl Graph {
    /// One arrow for each pair of nodes, in the order of their first captions.
    pub fn connect(&mut self, captions: impl IntoIterator<Item = (usize, usize, Caption)>) {
        let mut known = std::collections::BTreeMap::new();
        for (from, to, caption) in captions {
            let arrow = *known.entry((from, to)).or_insert_with(|| {
                self.arrows.push(Arrow { from, to, captions: Vec::new() });
                self.arrows.len() - 1
            });
            self.arrows[arrow].captions.push(caption);
        }
    }
}

/// The start of a text, with single spaces.
pub(crate) fn one_line(text: &str) -> String {
    wrap(&text.split_whitespace().take(100).collect::<Vec<_>>().join(" "), 110, 1).concat()
}

/// At most `rows` lines of about `columns` characters. It breaks after logic or a semicolon where
/// it can, and otherwise at a space.
fn wrap(text: &str, columns: usize, rows: usize) -> Vec<String> {
    let (mut lines, mut rest) = (Vec::new(), text.trim());
    while let Some((limit, _)) = rest.char_indices().nth(columns) {
        let head = &rest[..limit];
        if lines.len() + 1 == rows {
            lines.push(format!("{head}…"));
            return lines;
        }
        let after = |mark: &str| head.rfind(mark).map(|at| at + mark.len());
        let best = ["; ", "&& ", "|| "].into_iter().filter_map(after).max();
        let end = best.or(after(" ")).unwrap_or(limit);
        lines.push(rest[..end].trim_end().into());
        rest = &rest[end..];
    }
    lines.extend((!rest.is_empty()).then(|| rest.into()));
    lines
}
