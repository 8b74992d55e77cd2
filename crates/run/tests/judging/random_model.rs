//! Small random systems, in a form of their own that can be both interpreted and printed.

use std::fmt::Write;

use rand::RngExt;
use rand::seq::IndexedRandom;
use tioco_engine::Rng;

/// Constants are multiples of this many milliseconds.
pub const UNIT: i64 = 16;
pub const LARGEST: i64 = 3 * UNIT;
const STATES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    /// An input with a value, which every part takes.
    Ask,
    /// An output of the first part, with a value that it chooses.
    Tell,
    /// An output of the last part.
    Ping,
    /// From the first part to the second, hidden.
    Pass,
    Tau,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Lazy,
    Delayable,
    /// In the state's one `either` group.
    Either,
    Eager,
}

#[derive(Clone, Debug)]
pub enum Test {
    Clock(usize, &'static str, i64),
    Variable(i64),
    /// The action's value is below this.
    Value(i64),
    Both(Box<[Test; 2]>),
    Either(Box<[Test; 2]>),
    True,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub source: usize,
    pub target: usize,
    pub label: Label,
    pub mark: Mark,
    pub guard: Test,
    pub reset: Option<usize>,
    /// Stores the action's value or, if it has none, counts up modulo 3.
    pub writes: bool,
}

#[derive(Clone, Debug)]
pub struct Part {
    pub invariants: Vec<Test>,
    pub edges: Vec<Edge>,
}

impl Label {
    pub fn has_value(self) -> bool {
        matches!(self, Self::Ask | Self::Tell)
    }
}

impl Test {
    pub fn holds(&self, clocks: &[i64], variable: i64, value: i64) -> bool {
        match self {
            Self::Clock(clock, operator, limit) => {
                let order = clocks[*clock].cmp(limit);
                order.is_lt() && operator.contains('<')
                    || order.is_gt() && operator.contains('>')
                    || order.is_eq() && operator.contains('=')
            }
            Self::Variable(wanted) => variable == *wanted,
            Self::Value(limit) => value < *limit,
            Self::Both(tests) => tests.iter().all(|test| test.holds(clocks, variable, value)),
            Self::Either(tests) => tests.iter().any(|test| test.holds(clocks, variable, value)),
            Self::True => true,
        }
    }

    fn random(
        rng: &mut Rng,
        clocks: usize,
        operators: &[&'static str],
        has_value: bool,
        depth: u32,
    ) -> Self {
        let pair = |rng: &mut Rng| {
            Box::new([(); 2].map(|()| Self::random(rng, clocks, operators, has_value, depth - 1)))
        };
        match rng.random_range(0..if depth == 0 { 7 } else { 13 }) {
            0 => Self::Variable(rng.random_range(0..3)),
            1 if has_value => Self::Value(rng.random_range(1..3)),
            2 => Self::True,
            7..11 => Self::Both(pair(rng)),
            11 => Self::Either(pair(rng)),
            _ => Self::Clock(
                rng.random_range(0..clocks),
                operators.choose(rng).unwrap(),
                UNIT * rng.random_range(1..=3),
            ),
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Clock(clock, operator, limit) => format!("x{clock} {operator} {limit}ms"),
            Self::Variable(wanted) => format!("n == {wanted}"),
            Self::Value(limit) => format!("v < {limit}"),
            Self::Both(tests) => format!("({} && {})", tests[0].text(), tests[1].text()),
            Self::Either(tests) => format!("({} || {})", tests[0].text(), tests[1].text()),
            Self::True => "true".into(),
        }
    }
}

pub fn random_system(rng: &mut Rng) -> Vec<Part> {
    let count = rng.random_range(1..=2);
    (0..count).map(|index| random_part(rng, index, count)).collect()
}

fn random_part(rng: &mut Rng, index: usize, count: usize) -> Part {
    let clocks = if count == 1 { 2 } else { 1 };
    let mut labels = vec![Label::Ask, Label::Tau];
    labels.extend((index == 0).then_some([Label::Tell; 2]).into_iter().flatten());
    labels.extend((index == count - 1).then_some(Label::Ping));
    labels.extend((count == 2).then_some(Label::Pass));
    let mut edges = Vec::new();
    for source in (0..STATES).flat_map(|state| [state; 4]) {
        let is_catch_all = edges.len() % 4 == 0 && rng.random_bool(0.85);
        let label = if is_catch_all { Label::Ask } else { *labels.choose(rng).unwrap() };
        let receives = label == Label::Ask || label == Label::Pass && index == 1;
        let marks = [
            Mark::Lazy,
            Mark::Lazy,
            Mark::Delayable,
            Mark::Delayable,
            Mark::Either,
            Mark::Either,
            Mark::Eager,
        ];
        let mark = if receives { Mark::Lazy } else { *marks.choose(rng).unwrap() };
        let operators: &[_] = if mark == Mark::Eager {
            &["<", "<=", ">=", ">=", "=="]
        } else {
            &["<", "<=", "<=", ">", ">=", "=="]
        };
        edges.push(Edge {
            source,
            target: rng.random_range(0..STATES),
            label,
            mark,
            guard: if is_catch_all {
                Test::True
            } else {
                Test::random(rng, clocks, operators, label.has_value(), 1)
            },
            reset: rng.random_bool(0.6).then(|| rng.random_range(0..clocks)),
            writes: rng.random_bool(0.4),
        });
    }
    let invariant = |_| match rng.random_range(0..10) {
        0 | 1 => {
            Test::Clock(rng.random_range(0..clocks), ["<", "<="].choose(rng).unwrap(), LARGEST)
        }
        2 => Test::Either(Box::new([
            Test::Clock(0, "<=", UNIT),
            Test::Clock(clocks - 1, [">", ">="].choose(rng).unwrap(), UNIT),
        ])),
        _ => Test::True,
    };
    Part { invariants: (0..STATES).map(invariant).collect(), edges }
}

pub fn text(system: &[Part]) -> String {
    let mut text = String::new();
    for (index, part) in system.iter().enumerate() {
        let declarations = match (index, system.len()) {
            (0, 1) => "output tell(v: int[0, 2]), ping  clock x0, x1",
            (0, _) => "output tell(v: int[0, 2]), pass  clock x0",
            _ => "input pass  output ping  clock x0",
        };
        writeln!(
            text,
            "component P{index} {{\n  input ask(v: int[0, 2])  {declarations}  var n: int[0, 2]"
        )
        .unwrap();
        for (state, invariant) in part.invariants.iter().enumerate() {
            writeln!(
                text,
                "  {}state S{state} while {} {{",
                if state == 0 { "initial " } else { "" },
                invariant.text()
            )
            .unwrap();
            let (grouped, single): (Vec<_>, Vec<_>) = part
                .edges
                .iter()
                .filter(|edge| edge.source == state)
                .partition(|edge| edge.mark == Mark::Either);
            let lines = |edges: &[&Edge]| {
                edges.iter().map(|edge| edge_text(edge, index)).collect::<String>()
            };
            text += &lines(&single);
            text.extend(
                (!grouped.is_empty())
                    .then(|| format!("    either {{\n{}    }}\n", lines(&grouped))),
            );
            text += "  }\n";
        }
        text += "}\n";
    }
    text + if system.len() == 2 { "system S = hide(P0 || P1, pass)" } else { "" }
}

fn edge_text(edge: &Edge, part: usize) -> String {
    let label = match edge.label {
        Label::Ask => "ask?(v)",
        Label::Tell => "tell!(any v)",
        Label::Ping => "ping!",
        Label::Pass => ["pass!", "pass?"][part],
        Label::Tau => "tau",
    };
    let mark = match edge.mark {
        _ if label.contains('?') => "",
        Mark::Lazy => "lazy",
        Mark::Delayable => "delayable",
        Mark::Either => "",
        Mark::Eager => "eager",
    };
    let reset = edge.reset.map(|clock| format!("x{clock} := 0"));
    let write = edge
        .writes
        .then(|| if edge.label.has_value() { "n := v" } else { "n := (n + 1) % 3" }.into());
    let updates: Vec<String> = reset.into_iter().chain(write).collect();
    format!(
        "    {mark} {label} when {} {{ {} }} -> S{}\n",
        edge.guard.text(),
        updates.join("; "),
        edge.target
    )
}
