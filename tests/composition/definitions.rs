//! Each operator against a direct transcription of its definition.

use std::collections::BTreeMap;

use tioco_model::time::SECOND;

use crate::grid::{Behaviour, Grid, TICK, difference};
use crate::random::{Alphabet, Component, Dice, Edge, LONGEST, Mark, System};
use crate::{network, rewritten};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Default)]
struct State {
    /// A location, or the active part.
    at: usize,
    variable: bool,
    clock: i64,
    parts: Vec<State>,
}

/// In a choice or a timeout; in a completed system, chaos.
const OPEN: usize = usize::MAX;

/// An action and its value, or an internal step.
type Label = Option<(String, bool)>;

impl Edge {
    fn holds(&self, state: &State, value: bool, clock: i64) -> bool {
        (self.from..=self.until.unwrap_or(i64::MAX)).contains(&clock)
            && self.needs_variable.is_none_or(|needed| needed == state.variable)
            && self.needs_value.is_none_or(|needed| needed == value)
            && (!self.sends_variable || value == state.variable)
    }
}

impl Component {
    fn moves(&self, state: &State) -> Vec<(Label, State)> {
        let edges = self.edges.iter().filter(|edge| edge.source == state.at);
        let taken = |(edge, value): (&Edge, bool)| {
            let stored = if edge.action.is_some() { value } else { !state.variable };
            let target = State {
                at: edge.target,
                variable: if edge.stores { stored } else { state.variable },
                clock: if edge.resets { 0 } else { state.clock },
                parts: Vec::new(),
            };
            edge.holds(state, value, state.clock)
                .then(|| (edge.action.clone().map(|it| (it, value)), target))
        };
        edges.flat_map(|edge| [(edge, false), (edge, true)]).filter_map(taken).collect()
    }

    fn has_time(&self, state: &State) -> bool {
        self.edges.iter().filter(|edge| edge.source == state.at).all(|edge| {
            let is_enabled = |clock| [false, true].iter().any(|&it| edge.holds(state, it, clock));
            match edge.mark {
                Mark::Lazy => true,
                Mark::Delayable => !is_enabled(state.clock) || is_enabled(state.clock + 1),
                Mark::Eager => !is_enabled(state.clock),
            }
        })
    }
}

impl State {
    fn clocks(&self, change: fn(i64) -> i64) -> Self {
        let parts = self.parts.iter().map(|part| part.clocks(change)).collect();
        Self { clock: change(self.clock), parts, ..*self }
    }

    fn with(&self, at: usize, index: usize, part: Self) -> Self {
        let mut state = Self { at, ..self.clone() };
        state.parts[index] = part;
        state
    }
}

impl System {
    fn parts(&self) -> &[Self] {
        match self {
            Self::One(_) => &[],
            Self::Hide(inner, _) | Self::Complete(inner) => std::slice::from_ref(inner),
            Self::Choice(parts) => parts,
            Self::Parallel(parts)
            | Self::Sequence(parts, _)
            | Self::Interrupt(parts, ..)
            | Self::Abort(parts, _)
            | Self::Timeout(parts, _) => &parts[..],
        }
    }

    /// Whether each action is an input.
    fn alphabet(&self) -> BTreeMap<String, bool> {
        let mut alphabet = BTreeMap::new();
        for (action, is_input) in self.parts().iter().flat_map(Self::alphabet) {
            *alphabet.entry(action).or_insert(true) &= is_input;
        }
        match self {
            Self::Hide(_, action) => _ = alphabet.remove(action),
            Self::One(it) => alphabet.extend(
                it.inputs
                    .iter()
                    .chain(&it.outputs)
                    .map(|name| (name.clone(), it.inputs.contains(name))),
            ),
            _ => {}
        }
        alphabet
    }

    fn start(&self) -> State {
        let at = if matches!(self, Self::Choice(_) | Self::Timeout(..)) { OPEN } else { 0 };
        State { at, parts: self.parts().iter().map(Self::start).collect(), ..State::default() }
    }

    fn active(&self, state: &State) -> Vec<usize> {
        match (self, state.at) {
            (Self::One(_), _) | (Self::Complete(_), OPEN) => Vec::new(),
            (Self::Parallel(_), _) | (Self::Choice(_), OPEN) => (0..state.parts.len()).collect(),
            (_, OPEN) => vec![0],
            (_, at) => vec![at],
        }
    }

    fn is_legal(&self, state: &State) -> bool {
        !matches!(self, Self::One(it) if it.invariants[state.at].is_some_and(|bound| state.clock > bound))
            && self
                .active(state)
                .iter()
                .all(|&part| self.parts()[part].is_legal(&state.parts[part]))
    }

    fn has_time(&self, state: &State) -> bool {
        let own = match self {
            Self::One(component) => component.has_time(state),
            Self::Timeout(_, limit) => state.at != OPEN || state.clock < *limit,
            _ => true,
        };
        own && self
            .active(state)
            .iter()
            .all(|&part| self.parts()[part].has_time(&state.parts[part]))
    }

    /// With `entry`, the guards see the clocks as they are, and the moves reset them first.
    fn moves(&self, state: &State, entry: bool) -> Vec<(Label, State)> {
        let of = |part: usize| self.parts()[part].moves(&state.parts[part], entry);
        let entering = |part: usize| self.parts()[part].moves(&state.parts[part], true);
        let is = |label: &Label, action: &str| label.as_ref().is_some_and(|it| it.0 == action);
        let mut moves = Vec::new();
        if let Self::One(component) = self {
            moves = component.moves(state);
        }
        for part in self.active(state) {
            for (label, target) in of(part) {
                let (other, moved) = (part ^ 1, state.with(state.at, part, target));
                let mut joined = |at, answers: Vec<(Label, State)>| {
                    let same = answers.into_iter().filter(|answer| answer.0 == label);
                    moves
                        .extend(same.map(|(label, answer)| (label, moved.with(at, other, answer))));
                };
                match self {
                    Self::Parallel(parts)
                        if parts[other].alphabet().keys().any(|it| is(&label, it)) =>
                    {
                        joined(0, of(other));
                    }
                    Self::Sequence(_, enter) | Self::Interrupt(_, enter, _)
                        if is(&label, enter) =>
                    {
                        if part == 0 {
                            joined(1, entering(1))
                        }
                    }
                    Self::Interrupt(_, _, resume) if is(&label, resume) => {
                        if part == 1 {
                            joined(0, of(0))
                        }
                    }
                    Self::Abort(_, enter) if is(&label, enter) => {}
                    Self::Hide(_, action) if is(&label, action) => moves.push((None, moved)),
                    Self::Choice(_) | Self::Timeout(..) if label.is_some() => {
                        moves.push((label, State { at: part, ..moved }));
                    }
                    _ => moves.push((label, moved)),
                }
            }
        }
        match self {
            Self::Abort(_, enter) => {
                let entries = entering(1).into_iter().filter(|(label, _)| is(label, enter));
                moves.extend(entries.map(|(label, target)| (label, state.with(1, 1, target))));
            }
            Self::Timeout(_, limit) if state.at == OPEN && state.clock >= *limit => {
                moves.push((None, state.with(1, 1, state.parts[1].clocks(|_| 0))));
            }
            Self::Complete(_) => {
                for (action, is_input) in self.alphabet() {
                    for label in [false, true].map(|value| Some((action.clone(), value))) {
                        if state.at == OPEN || is_input && moves.iter().all(|it| it.0 != label) {
                            moves.push((label, State { at: OPEN, ..state.clone() }));
                        }
                    }
                }
            }
            _ => {}
        }
        // An update can only reset a clock, so the order of the two resets does not show.
        moves
            .into_iter()
            .map(|(label, it)| (label, if entry { it.clocks(|_| 0) } else { it }))
            .collect()
    }
}

struct Defined<'a>(
    &'a System,
    BTreeMap<String, bool>,
    BTreeMap<State, Vec<(Option<String>, State)>>,
);

impl Behaviour for Defined<'_> {
    type State = State;

    fn starts(&mut self) -> Vec<State> {
        vec![self.0.start()]
    }

    fn steps(&mut self, state: &State) -> Vec<(Option<String>, State)> {
        let Self(system, alphabet, known) = self;
        let spelt = |(action, value): (String, bool)| {
            format!("{action}{} {value}", if alphabet[&action] { '?' } else { '!' })
        };
        let steps = known.entry(state.clone()).or_insert_with(|| {
            let later = state.clocks(|clock| LONGEST.min(clock) + 1);
            let tick = system.has_time(state).then(|| (Some(TICK.into()), later));
            let moves =
                system.moves(state, false).into_iter().map(|(label, it)| (label.map(spelt), it));
            moves.chain(tick).filter(|(_, target)| system.is_legal(target)).collect()
        });
        steps.clone()
    }
}

fn agree(operator: usize, depth: usize, seeds: u64) {
    for seed in crate::seeds(seeds) {
        let mut dice = Dice::new(seed * 100 + operator as u64);
        let system = dice.system(operator, depth, &Alphabet::of(&["a"], &["b"]));
        let mut file = String::new();
        let expression = system.text(&mut file);
        let lazy = network(&file, &expression);
        let (flat, text) = rewritten(&lazy);
        let mut defined = Defined(&system, system.alphabet(), BTreeMap::new());
        for (network, text) in [(lazy, ""), (flat, &text)] {
            let trace = difference(&mut defined, &mut Grid::new(&network, SECOND, LONGEST));
            assert_eq!(trace, None, "seed {seed}: {expression}\n{file}\n{text}");
        }
    }
}

#[test]
fn each_operator_and_its_flattening_have_the_traces_of_the_definition() {
    (1..9).for_each(|operator| agree(operator, 0, 12));
}

#[test]
fn so_do_nested_operators() {
    (1..9).for_each(|operator| agree(operator, 1, 3));
}

#[test]
fn a_choice_gives_an_input_to_all_of_a_part_or_to_none_of_it() {
    let text = "
        component Keen { input a  output k  initial state S { a? -> T } state T { lazy k! -> T } }
        component Late { input a  clock x  initial state S { a? when x >= 2s -> S } }
        component Other { input a  output o  initial state S { a? -> T } state T { lazy o! -> T } }";
    for system in ["choice(Keen || Late, Other)", "choice(Other, Keen || Late)"] {
        let mut grid = Grid::new(&network(text, system), SECOND, LONGEST);
        assert!(grid.allows("a?, o!") && grid.allows("2, a?, k!") && !grid.allows("a?, k!"));
    }
}
