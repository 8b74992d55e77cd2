//! A trace on which a relation fails, in the words and lines of the two files.

use std::fmt;

use tioco_model::Span;

use super::search::Node;
use super::subsets::{Alphabet, Subsets};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Implementation,
    Specification,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub input: String,
    /// `None` only in the last step, where the implementation lacks the input.
    pub output: Option<String>,
    /// The lines that each machine follows; none where it cannot take this step.
    pub implementation: Vec<Span>,
    pub specification: Vec<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    pub output: String,
    pub spans: Vec<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    /// As few as possible. Both machines can take all but the last.
    pub steps: Vec<Step>,
    /// The machine that takes the last step.
    pub side: Side,
    /// How the other machine can answer the last input.
    pub allowed: Vec<Answer>,
}

/// What one side can do, and the other cannot match.
#[derive(Clone, Copy)]
pub(super) struct Difference {
    pub side: Side,
    pub input: u32,
    pub output: Option<u32>,
}

impl Counterexample {
    pub(super) fn new(
        sides: &[Subsets; 2],
        alphabet: &Alphabet,
        path: &[Node],
        difference: Difference,
    ) -> Self {
        let labels = path[1..].iter().map(|node| (node.label.0, Some(node.label.1)));
        let labels = labels.chain([(difference.input, difference.output)]);
        let [shown, specified] = [0, 1].map(|side| lines(&sides[side], side, path, difference));
        let step =
            |(((input, output), implementation), specification): (((u32, Option<u32>), _), _)| {
                Step {
                    input: alphabet.inputs.get(input).into(),
                    output: output.map(|output| alphabet.outputs.get(output).into()),
                    implementation,
                    specification,
                }
            };
        let other = 1 - difference.side as usize;
        let (view, set) = (&sides[other], path[path.len() - 1].sets[other]);
        let moves = view.members(&set).iter().flat_map(|&state| view.machine.row(state));
        let mut answers: Vec<_> = moves.filter(|it| view.label(it).0 == difference.input).collect();
        answers.sort_by_key(|it| it.output);
        answers.dedup_by_key(|it| it.output);
        let allowed = answers.into_iter().map(|it| Answer {
            output: view.machine.outputs().get(it.output).into(),
            spans: view.machine.spans(it).to_vec(),
        });
        let steps = labels.zip(shown).zip(specified).map(step).collect();
        Self { steps, side: difference.side, allowed: allowed.collect() }
    }
}

/// The spans of each step along one run of one side, found backwards through its sets.
fn lines(view: &Subsets, side: usize, path: &[Node], difference: Difference) -> Vec<Vec<Span>> {
    let moves = |node: &Node| {
        let states = view.members(&node.sets[side]).to_vec().into_iter();
        states.flat_map(|state| view.machine.row(state).iter().map(move |it| (state, it)))
    };
    let end = &path[path.len() - 1];
    let wanted = difference.output.map(|output| (difference.input, output));
    let last = moves(end).find(|(_, it)| Some(view.label(it)) == wanted);
    let members = view.members(&end.sets[side]);
    let has_input = |state: &&u32| {
        view.machine.row(**state).iter().any(|it| view.label(it).0 == difference.input)
    };
    let should_answer = difference.side as usize != side;
    let telling =
        members.iter().find(|state| has_input(state) == should_answer).unwrap_or(&members[0]);
    let mut state = last.map_or(*telling, |(state, _)| state);
    let mut lines = vec![last.map_or(Vec::new(), |(_, it)| view.machine.spans(it).to_vec())];
    for [before, after] in path.array_windows().rev() {
        let (source, transition) = moves(before)
            .find(|(_, it)| it.target == state && view.label(it) == after.label)
            .expect("each state of a set is reached from the set before");
        lines.push(view.machine.spans(transition).to_vec());
        state = source;
    }
    lines.reverse();
    lines
}

fn places<'a>(spans: impl IntoIterator<Item = &'a Span>) -> String {
    let places: Vec<_> = spans.into_iter().map(Span::to_string).collect();
    if places.is_empty() { String::new() } else { format!("  ({})", places.join(", ")) }
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Step { input, output, implementation, specification } in &self.steps {
            let output = output.as_deref().unwrap_or("(no transition)");
            writeln!(
                f,
                "  {input} / {output}{}",
                places(implementation.iter().chain(specification))
            )?;
        }
        let other = match self.side {
            Side::Implementation => "specification",
            Side::Specification => "implementation",
        };
        if self.allowed.is_empty() {
            return write!(f, "the {other} has no transition for the last input");
        }
        write!(f, "the {other} answers the last input only with")?;
        self.allowed.iter().try_for_each(|it| write!(f, "\n  {}{}", it.output, places(&it.spans)))
    }
}
