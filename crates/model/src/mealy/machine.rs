//! The table of transitions, and how it is filled.

use super::table::{Lists, Names};
use crate::Span;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Transition {
    pub input: u32,
    pub output: u32,
    pub target: u32,
    origin: u32,
}

#[derive(Clone, Debug)]
pub struct Mealy {
    pub name: String,
    pub span: Span,
    /// For a product: by input, the machines that have a hand in the answer.
    pub(super) answerers: Vec<Vec<String>>,
    states: Names,
    inputs: Names,
    outputs: Names,
    initial: u32,
    rows: Lists<Transition>,
    origins: Lists<Span>,
}

impl Mealy {
    pub fn states(&self) -> &Names {
        &self.states
    }

    pub fn inputs(&self) -> &Names {
        &self.inputs
    }

    pub fn outputs(&self) -> &Names {
        &self.outputs
    }

    /// A copy that goes by `name` among the suspects of a product.
    pub fn blamed_as(&self, name: &str) -> Self {
        Self { answerers: vec![vec![name.into()]; self.inputs.count() as usize], ..self.clone() }
    }

    pub fn initial(&self) -> u32 {
        self.initial
    }

    /// The transitions that leave a state: distinct, and sorted by input, output and target.
    #[inline]
    pub fn row(&self, state: u32) -> &[Transition] {
        self.rows.get(state)
    }

    /// The part of a state's row that has this input.
    pub fn answers(&self, state: u32, input: u32) -> &[Transition] {
        let row = self.row(state);
        let rest = &row[row.partition_point(|transition| transition.input < input)..];
        &rest[..rest.partition_point(|transition| transition.input == input)]
    }

    /// Where a transition is written. One of a composed machine has a span for each part's move.
    pub fn spans(&self, transition: &Transition) -> &[Span] {
        self.origins.get(transition.origin)
    }

    /// The first of [`Self::spans`].
    pub fn span_of(&self, transition: &Transition) -> &Span {
        self.spans(transition).first().unwrap_or(&self.span)
    }

    /// Two transitions with the same source and input, unless the machine is deterministic.
    pub fn nondeterminism(&self) -> Option<&[Transition; 2]> {
        (0..self.states.count())
            .flat_map(|state| self.row(state).array_windows())
            .find(|[first, second]| first.input == second.input)
    }

    /// Whether every state has every input.
    pub fn is_complete(&self) -> bool {
        let inputs = |state| self.row(state).chunk_by(|a, b| a.input == b.input).count();
        (0..self.states.count()).all(|state| inputs(state) == self.inputs.count() as usize)
    }

    /// Where an input is first used.
    pub(super) fn input_span(&self, input: u32) -> &Span {
        self.first_span(|transition| transition.input == input)
    }

    /// Where an output is first used.
    pub(super) fn output_span(&self, output: u32) -> &Span {
        self.first_span(|transition| transition.output == output)
    }

    fn first_span(&self, wanted: impl Fn(&Transition) -> bool) -> &Span {
        let first = self.rows.items().iter().find(|transition| wanted(transition));
        first.map_or(&self.span, |transition| self.span_of(transition))
    }
}

/// Collects transitions in any order. Their numbers come from the three tables of names.
#[derive(Default)]
pub struct Builder {
    pub states: Names,
    pub inputs: Names,
    pub outputs: Names,
    transitions: Vec<(u32, Transition)>,
    origins: Lists<Span>,
}

impl Builder {
    #[inline]
    pub fn add(
        &mut self,
        source: u32,
        (input, output): (u32, u32),
        target: u32,
        spans: impl IntoIterator<Item = Span>,
    ) {
        let origin = self.origins.push(spans);
        self.transitions.push((source, Transition { input, output, target, origin }));
    }

    pub(super) fn transition_count(&self) -> usize {
        self.transitions.len()
    }

    pub fn finish(self, name: impl Into<String>, initial: u32, span: &Span) -> Mealy {
        let Self { states, inputs, outputs, transitions, origins } = self;
        let rows = into_rows(states.count(), &transitions);
        let (name, span) = (name.into(), span.clone());
        Mealy { name, span, answerers: Vec::new(), states, inputs, outputs, initial, rows, origins }
    }
}

/// A counting sort by source. Of equal transitions, the first one added is kept.
fn into_rows(states: u32, transitions: &[(u32, Transition)]) -> Lists<Transition> {
    let mut next = vec![0u32; states as usize + 1];
    for &(source, _) in transitions {
        next[source as usize + 1] += 1;
    }
    for state in 1..next.len() {
        next[state] += next[state - 1];
    }
    let mut sorted = vec![Transition::default(); transitions.len()];
    for &(source, transition) in transitions {
        sorted[next[source as usize] as usize] = transition;
        next[source as usize] += 1;
    }
    let (mut rows, mut start) = (Lists::default(), 0);
    let meaning = |it: &Transition| (it.input, it.output, it.target);
    for &end in &next[..states as usize] {
        let row = &mut sorted[start..end as usize];
        row.sort_unstable();
        rows.push(row.chunk_by(|a, b| meaning(a) == meaning(b)).map(|equal| equal[0]));
        start = end as usize;
    }
    rows
}
