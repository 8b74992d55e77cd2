//! What systems do, transcribed from the definitions, on single valuations.

use crate::random::{Component, Edge, Value, has_value};

/// Clocks count these in a second.
pub const TICKS: i32 = 10;

/// An action and its bit.
pub type Message = (char, i32);

pub enum System {
    /// With the index of its clock.
    Leaf(Component, usize),
    Conjunction(Box<[System; 2]>),
    Quotient(Box<[System; 2]>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    At(usize, i32),
    Pair(Box<[State; 2]>),
    /// Allows every output and delay, and specifies no input.
    Free,
    Inconsistent,
}

/// A target, and a mask of the clocks that are reset.
pub type Successor = (State, u32);

pub fn messages(actions: &str) -> Vec<Message> {
    actions
        .chars()
        .flat_map(|action| (0..=has_value(action).into()).map(move |bit| (action, bit)))
        .collect()
}

impl Edge {
    fn is_open(&self, x: i32) -> bool {
        self.until.is_none_or(|(limit, strict)| x + i32::from(strict) <= limit * TICKS)
    }

    fn holds(&self, x: i32) -> bool {
        self.is_open(x) && x >= self.from.0 * TICKS + i32::from(self.from.1)
    }
}

impl Component {
    fn edges_at(&self, location: usize, n: i32) -> impl Iterator<Item = &Edge> {
        self.edges
            .iter()
            .filter(move |edge| edge.source == location && edge.needs.is_none_or(|bit| bit == n))
    }

    fn allows(&self, location: usize, n: i32, x: i32) -> bool {
        self.invariants[location]
            .is_none_or(|(limit, adds)| x <= (limit + n * i32::from(adds)) * TICKS)
    }
}

impl System {
    pub fn start(&self) -> State {
        match self {
            Self::Leaf(..) => State::At(0, 0),
            Self::Conjunction(parts) | Self::Quotient(parts) => {
                State::Pair(Box::new(parts.each_ref().map(Self::start)))
            }
        }
    }

    /// `None` if the system does not have the action.
    pub fn is_input(&self, action: char) -> Option<bool> {
        match self {
            Self::Leaf(own, _) if own.inputs.contains(action) => Some(true),
            Self::Leaf(own, _) => own.outputs.contains(action).then_some(false),
            Self::Conjunction(parts) => parts[0].is_input(action).or(parts[1].is_input(action)),
            Self::Quotient(parts) => match parts.each_ref().map(|part| part.is_input(action)) {
                [_, Some(false)] => Some(true),
                [None, Some(true)] => Some(false),
                [specified, _] => specified,
            },
        }
    }

    /// `None` is an internal step.
    pub fn steps(&self, state: &State, clocks: &[i32], message: Option<Message>) -> Vec<Successor> {
        let is_input = message.and_then(|(action, _)| self.is_input(action));
        let stays = |when: bool| Vec::from_iter(when.then(|| (state.clone(), 0)));
        match (self, state, message) {
            (_, _, Some(_)) if is_input.is_none() => stays(true),
            (_, State::Free, _) => stays(is_input == Some(false)),
            (_, State::Inconsistent, _) => stays(is_input == Some(true)),
            (Self::Leaf(own, clock), &State::At(location, n), _) => {
                let (action, bit) = (message.map(|it| it.0), message.map_or(0, |it| it.1));
                let step = |edge: &Edge| {
                    let fits = [Value::Any, Value::Is(bit)].contains(&edge.value)
                        || edge.value == Value::Stored && bit == n;
                    let n = if !edge.writes {
                        n
                    } else if action.is_some_and(has_value) {
                        bit
                    } else {
                        1 - n
                    };
                    let lands =
                        own.allows(edge.target, n, if edge.resets { 0 } else { clocks[*clock] });
                    (edge.action == action && fits && lands && edge.holds(clocks[*clock]))
                        .then(|| (State::At(edge.target, n), u32::from(edge.resets) << clock))
                };
                own.edges_at(location, n).filter_map(step).collect()
            }
            (Self::Conjunction(parts), State::Pair(states), Some(message)) => {
                let [a, b] = [0, 1].map(|at| parts[at].completed(&states[at], clocks, message));
                let is_free = |(both, _): &Successor| {
                    *both == State::Pair(Box::new([State::Free, State::Free]))
                };
                Vec::from_iter(
                    a.zip(b).map(paired).filter(|next| is_input == Some(false) || !is_free(next)),
                )
            }
            (Self::Quotient(parts), State::Pair(states), Some(message)) => {
                let specified = parts[0].steps(&states[0], clocks, Some(message)).pop();
                let divided = parts[1].completed(&states[1], clocks, message);
                let is_forbidden = parts[1].is_input(message.0) == Some(false) && divided.is_some();
                Vec::from_iter(
                    specified
                        .zip(divided)
                        .map(paired)
                        .or(is_forbidden.then_some((State::Inconsistent, 0))),
                )
            }
            _ => Vec::new(),
        }
    }

    fn completed(&self, state: &State, clocks: &[i32], message: Message) -> Option<Successor> {
        let unspecified = (self.is_input(message.0) == Some(true)).then_some((State::Free, 0));
        self.steps(state, clocks, Some(message)).pop().or(unspecified)
    }

    /// The state after a delay that crosses at most one border between regions.
    pub fn wait(&self, state: &State, now: &[i32], later: &[i32]) -> Option<State> {
        match (self, state) {
            (Self::Leaf(own, clock), &State::At(location, n)) => {
                let (now, later) = (now[*clock], later[*clock]);
                let objects = |edge: &Edge| match edge.urgency {
                    "eager" => edge.holds(now),
                    "delayable" => edge.is_open(now) && !edge.is_open(later),
                    _ => false,
                };
                (own.allows(location, n, later) && !own.edges_at(location, n).any(objects))
                    .then(|| state.clone())
            }
            (Self::Conjunction(parts) | Self::Quotient(parts), State::Pair(states)) => {
                match [0, 1].map(|at| parts[at].wait(&states[at], now, later)) {
                    [_, None] if matches!(self, Self::Quotient(_)) => Some(State::Free),
                    [a, b] => Some(State::Pair(Box::new([a?, b?]))),
                }
            }
            _ => (*state == State::Free).then_some(State::Free),
        }
    }
}

fn paired((a, b): (Successor, Successor)) -> Successor {
    (State::Pair(Box::new([a.0, b.0])), a.1 | b.1)
}

pub fn reset(clocks: &[i32], mask: u32) -> Vec<i32> {
    (0..clocks.len()).map(|clock| if mask >> clock & 1 == 1 { 0 } else { clocks[clock] }).collect()
}
