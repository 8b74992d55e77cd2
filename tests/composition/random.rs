//! Small random systems, as data and as text.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tioco_engine::Rng;

/// No guard or invariant has a larger bound, in seconds.
pub const LONGEST: i64 = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Lazy,
    Delayable,
    Eager,
}

/// Every action carries a `bool`.
#[derive(Clone)]
pub struct Edge {
    pub source: usize,
    pub target: usize,
    /// `None` is `tau`.
    pub action: Option<String>,
    pub is_input: bool,
    /// An output sends the variable, and otherwise any value.
    pub sends_variable: bool,
    pub needs_value: Option<bool>,
    pub needs_variable: Option<bool>,
    pub from: i64,
    pub until: Option<i64>,
    pub mark: Mark,
    pub resets: bool,
    /// The variable gets the action's value, or is flipped by `tau`.
    pub stores: bool,
}

#[derive(Clone)]
pub struct Component {
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub invariants: Vec<Option<i64>>,
    pub edges: Vec<Edge>,
}

#[derive(Clone)]
pub enum System {
    One(Component),
    Parallel(Box<[System; 2]>),
    Hide(Box<System>, String),
    Sequence(Box<[System; 2]>, String),
    Interrupt(Box<[System; 2]>, String, String),
    Abort(Box<[System; 2]>, String),
    Choice(Vec<System>),
    Timeout(Box<[System; 2]>, i64),
    Complete(Box<System>),
}

/// The actions that a system must have.
#[derive(Clone, Default)]
pub struct Alphabet {
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// An output that suspends its sender, and the input that resumes it.
    pub suspensions: Vec<(String, String)>,
}

impl Alphabet {
    pub fn of(inputs: &[&str], outputs: &[&str]) -> Self {
        let owned = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
        Self { inputs: owned(inputs), outputs: owned(outputs), suspensions: Vec::new() }
    }

    fn with(&self, inputs: &[&str], outputs: &[&str]) -> Self {
        let (mut own, more) = (self.clone(), Self::of(inputs, outputs));
        own.inputs.extend(more.inputs);
        own.outputs.extend(more.outputs);
        own
    }
}

pub struct Dice {
    pub rng: Rng,
    serial: usize,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::seed_from_u64(seed), serial: 0 }
    }

    fn maybe<T>(&mut self, chance: f64, make: impl FnOnce(&mut Rng) -> T) -> Option<T> {
        self.rng.random_bool(chance).then(|| make(&mut self.rng))
    }

    fn name(&mut self) -> String {
        self.serial += 1;
        format!("m{}", self.serial)
    }

    pub fn edge(&mut self, states: usize, action: Option<&String>, is_input: bool) -> Edge {
        let from = self.maybe(0.3, |rng| rng.random_range(1..=LONGEST)).unwrap_or(0);
        let sends_variable = !is_input && self.rng.random();
        let marks = [Mark::Lazy, Mark::Lazy, Mark::Delayable, Mark::Delayable, Mark::Eager];
        Edge {
            source: self.rng.random_range(0..states),
            target: self.rng.random_range(0..states),
            needs_value: self
                .maybe(0.25, Rng::random)
                .filter(|_| action.is_some() && !sends_variable),
            needs_variable: self.maybe(0.2, Rng::random),
            until: self.maybe(0.4, |rng| rng.random_range(from..=LONGEST)),
            mark: if is_input { Mark::Lazy } else { *marks.choose(&mut self.rng).unwrap() },
            resets: self.rng.random(),
            stores: self.rng.random(),
            action: action.cloned(),
            is_input,
            sends_variable,
            from,
        }
    }

    pub fn component(&mut self, alphabet: &Alphabet) -> Component {
        let states = self.rng.random_range(1..=3);
        let mut invariants: Vec<_> =
            (0..states).map(|_| self.maybe(0.2, |rng| rng.random_range(1..=LONGEST))).collect();
        let Alphabet { mut inputs, mut outputs, suspensions } = alphabet.clone();
        let mut edges = Vec::new();
        for action in inputs.iter().chain(&outputs) {
            let is_input = inputs.contains(action);
            let first = self.edge(states, Some(action), is_input);
            edges.push(Edge {
                source: if self.rng.random_bool(0.6) { 0 } else { first.source },
                ..first
            });
            edges.extend(
                self.rng.random_bool(0.5).then(|| self.edge(states, Some(action), is_input)),
            );
        }
        edges.extend(self.rng.random_bool(0.25).then(|| self.edge(states, None, false)));
        for (enter, resume) in suspensions {
            edges.push(Edge {
                source: 0,
                target: invariants.len(),
                ..self.edge(states, Some(&enter), false)
            });
            edges.push(Edge { source: invariants.len(), ..self.edge(states, Some(&resume), true) });
            invariants.push(None);
            outputs.push(enter);
            inputs.push(resume);
        }
        Component { inputs, outputs, invariants, edges }
    }

    /// `operator` counts through the variants of [`System`]; the parts are nested `depth` deep.
    pub fn system(&mut self, operator: usize, depth: usize, alphabet: &Alphabet) -> System {
        let (first, second) = (self.name(), self.name());
        let mut part = |alphabet: &Alphabet| {
            let operator = if depth == 0 || self.rng.random_bool(0.4) {
                0
            } else {
                self.rng.random_range(1..9)
            };
            self.system(operator, depth.saturating_sub(1), alphabet)
        };
        let plain = Alphabet { suspensions: Vec::new(), ..alphabet.clone() };
        let listening = Alphabet { outputs: Vec::new(), ..plain.clone() };
        let mut pair = |a: &Alphabet, b: &Alphabet| Box::new([part(a), part(b)]);
        match operator {
            1 => System::Parallel(pair(
                &alphabet.with(&[&first], &[]),
                &listening.with(&[], &[&first]),
            )),
            2 => System::Hide(part(&alphabet.with(&[], &[&first])).into(), first),
            3 => System::Sequence(
                pair(&alphabet.with(&[], &[&first]), &plain.with(&[&first], &[])),
                first,
            ),
            4 => {
                let mut main = alphabet.clone();
                main.suspensions.push((first.clone(), second.clone()));
                System::Interrupt(pair(&main, &plain.with(&[&first], &[&second])), first, second)
            }
            5 => System::Abort(pair(alphabet, &plain.with(&[&first], &[])), first),
            6 if depth == 0 => System::Choice(vec![part(alphabet), part(&plain), part(&listening)]),
            6 => System::Choice(vec![part(alphabet), part(&plain)]),
            7 => System::Timeout(pair(alphabet, &plain), self.rng.random_range(0..=LONGEST)),
            8 => System::Complete(part(alphabet).into()),
            _ => System::One(self.component(alphabet)),
        }
    }
}

impl Edge {
    pub fn guard(&self) -> String {
        let mut tests = vec![format!("x >= {}s", self.from)];
        tests.extend(self.until.map(|until| format!("x <= {until}s")));
        tests.extend(self.needs_value.map(|value| format!("p == {value}")));
        tests.extend(self.needs_variable.map(|value| format!("v == {value}")));
        tests.join(" && ")
    }

    fn text(&self) -> String {
        let (label, value) = match &self.action {
            None => ("tau".into(), "!v"),
            Some(action) if self.is_input => (format!("{action}?(p)"), "p"),
            Some(action) if self.sends_variable => (format!("{action}!(v)"), "v"),
            Some(action) => (format!("{action}!(any p)"), "p"),
        };
        let mark =
            if self.is_input { "" } else { ["lazy", "delayable", "eager"][self.mark as usize] };
        let reset = if self.resets { "x := 0" } else { "" };
        let store = if self.stores { format!("v := {value};") } else { String::new() };
        format!("{mark} {label} when {} {{ {store} {reset} }} -> S{}\n", self.guard(), self.target)
    }
}

impl Component {
    /// `more` gives further edges for each state.
    pub fn text(&self, name: &str, more: impl Fn(usize) -> String) -> String {
        let mut text = format!("component {name} {{\nclock x\nvar v: bool\n");
        text.extend(self.inputs.iter().map(|action| format!("input {action}(p: bool)\n")));
        text.extend(self.outputs.iter().map(|action| format!("output {action}(p: bool)\n")));
        for (state, invariant) in self.invariants.iter().enumerate() {
            let initial = if state == 0 { "initial " } else { "" };
            let invariant = invariant.map_or(String::new(), |bound| format!("while x <= {bound}s"));
            text += &format!("{initial}state S{state} {invariant} {{\n");
            text.extend(self.edges.iter().filter(|edge| edge.source == state).map(Edge::text));
            text += &(more(state) + "}\n");
        }
        text + "}\n"
    }
}

impl System {
    /// Appends the components to `file`, and gives the expression that combines them.
    pub fn text(&self, file: &mut String) -> String {
        let mut all = |parts: &[Self], between: &str| {
            parts.iter().map(|part| part.text(file)).collect::<Vec<_>>().join(between)
        };
        match self {
            Self::Parallel(parts) => format!("({})", all(&parts[..], " || ")),
            Self::Sequence(parts, handover) => {
                format!("sequence({}, {handover})", all(&parts[..], ", "))
            }
            Self::Interrupt(parts, enter, resume) => {
                format!("interrupt({}, {enter}, {resume})", all(&parts[..], ", "))
            }
            Self::Abort(parts, enter) => format!("interrupt({}, {enter})", all(&parts[..], ", ")),
            Self::Choice(parts) => format!("choice({})", all(parts, ", ")),
            Self::Timeout(parts, limit) => {
                format!("timeout({})", all(&parts[..], &format!(", {limit}s, ")))
            }
            Self::Hide(inner, action) => format!("hide({}, {action})", inner.text(file)),
            Self::Complete(inner) => format!("complete({})", inner.text(file)),
            Self::One(component) => {
                let name = format!("C{}", file.len());
                *file += &component.text(&name, |_| String::new());
                name
            }
        }
    }
}
