//! Small random components, each with one clock and one bit of data.

use std::fmt::Write;

use rand::RngExt;
use tioco::engine::Rng;

/// In seconds.
pub const LARGEST: i32 = 2;

/// Actions from this letter on carry a bit.
pub fn has_value(action: char) -> bool {
    action >= 'p'
}

#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    Any,
    Is(i32),
    Stored,
}

#[derive(Clone)]
pub struct Edge {
    pub source: usize,
    pub target: usize,
    /// `None` is `tau`.
    pub action: Option<char>,
    /// Each bound with whether it is strict.
    pub from: (i32, bool),
    pub until: Option<(i32, bool)>,
    pub needs: Option<i32>,
    pub value: Value,
    pub resets: bool,
    /// Stores the action's bit, or else flips the stored one.
    pub writes: bool,
    pub urgency: &'static str,
}

#[derive(Clone)]
pub struct Component {
    pub inputs: &'static str,
    pub outputs: &'static str,
    /// The clock's limit in each state, to which the stored bit may be added.
    pub invariants: Vec<Option<(i32, bool)>>,
    pub edges: Vec<Edge>,
}

impl Component {
    pub fn deterministic(rng: &mut Rng, inputs: &'static str, outputs: &'static str) -> Self {
        let mut invariant = || rng.random_bool(0.2).then(|| (1, rng.random_bool(0.5)));
        let mut own =
            Self { inputs, outputs, invariants: vec![invariant(), invariant()], edges: Vec::new() };
        for source in 0..2 {
            for action in inputs.chars().chain(outputs.chars()) {
                let first = own.edge(rng, source, Some(action));
                if let Some((limit, strict)) = first.until.filter(|_| rng.random_bool(0.4)) {
                    let second = own.edge(rng, source, Some(action));
                    own.edges.push(Edge {
                        from: (limit, !strict),
                        until: None,
                        urgency: "lazy",
                        ..second
                    });
                }
                own.edges.extend(rng.random_bool(0.75).then_some(first));
            }
        }
        own
    }

    fn edge(&self, rng: &mut Rng, source: usize, action: Option<char>) -> Edge {
        let is_input = action.is_some_and(|action| self.inputs.contains(action));
        let urgency = ["lazy", "lazy", "delayable", "delayable", "eager"]
            [if is_input { 0 } else { rng.random_range(0..5) }];
        let from = (i32::from(rng.random_bool(0.4)), urgency != "eager" && rng.random_bool(0.2));
        let values = [Value::Any, Value::Any, Value::Is(rng.random_range(0..2)), Value::Stored];
        Edge {
            source,
            target: rng.random_range(0..2),
            action,
            from,
            until: rng
                .random_bool(0.5)
                .then(|| (rng.random_range(from.0 + 1..=LARGEST), rng.random_bool(0.3))),
            needs: rng.random_bool(0.2).then(|| rng.random_range(0..2)),
            value: if action.is_some_and(has_value) {
                values[rng.random_range(0..4)]
            } else {
                Value::Any
            },
            resets: rng.random_bool(0.6),
            writes: rng.random_bool(0.3),
            urgency,
        }
    }

    /// Nearly the same, and perhaps not deterministic.
    pub fn mutated(&self, rng: &mut Rng) -> Self {
        let mut own = self.clone();
        for _ in 0..rng.random_range(0..3) {
            let Some(old) = own.edges.len().checked_sub(1).map(|last| rng.random_range(0..=last))
            else {
                break;
            };
            let (source, action) = (own.edges[old].source, own.edges[old].action);
            let new = own.edge(rng, source, action);
            match rng.random_range(0..6) {
                0 => drop(own.edges.remove(old)),
                1 => own.edges.push(new),
                2 => own.edges.push(own.edge(rng, source, None)),
                3 => own.edges[old].value = new.value,
                4 => own.edges[old].resets ^= true,
                _ => {
                    own.edges[old] = Edge {
                        from: new.from,
                        until: new.until,
                        urgency: new.urgency,
                        ..own.edges[old]
                    }
                }
            }
        }
        own
    }

    pub fn text(&self, name: &str) -> String {
        let mut text = format!("component {name} {{\n  clock x\n  var n: int[0, 1] = 0\n");
        for (keyword, actions) in [("input", self.inputs), ("output", self.outputs)] {
            for action in actions.chars() {
                let parameter = if has_value(action) { "(v: int[0, 1])" } else { "" };
                writeln!(text, "  {keyword} {action}{parameter}").unwrap();
            }
        }
        for (state, invariant) in self.invariants.iter().enumerate() {
            let limit = |(limit, adds)| {
                format!("while x <= ({limit} + {}) * 1s", if adds { "n" } else { "0" })
            };
            let (initial, invariant) =
                (if state == 0 { "initial" } else { "" }, invariant.map(limit));
            writeln!(text, "  {initial} state S{state} {} {{", invariant.unwrap_or_default())
                .unwrap();
            text.extend(
                self.edges.iter().filter(|edge| edge.source == state).map(|edge| self.line(edge)),
            );
            text += "  }\n";
        }
        text + "}\n"
    }

    fn line(&self, edge: &Edge) -> String {
        let is_input = edge.action.is_some_and(|action| self.inputs.contains(action));
        let or_equal = |strict| if strict { "" } else { "=" };
        let mut guard = vec![format!("x >{} {}s", or_equal(edge.from.1), edge.from.0)];
        guard.extend(edge.until.map(|(limit, strict)| format!("x <{} {limit}s", or_equal(strict))));
        guard.extend(edge.needs.map(|bit| format!("n == {bit}")));
        let mut value = "v";
        let label = match (edge.action, edge.value) {
            (None, _) => "tau".into(),
            (Some(action), _) if !has_value(action) => {
                format!("{action}{}", if is_input { '?' } else { '!' })
            }
            (Some(action), Value::Stored) if !is_input => {
                value = "n";
                format!("{action}!(n)")
            }
            (Some(action), wanted) => {
                guard.extend((wanted == Value::Stored).then(|| "v == n".into()));
                if let Value::Is(bit) = wanted {
                    guard.push(format!("v == {bit}"));
                }
                format!("{action}{}", if is_input { "?(v)" } else { "!(any v)" })
            }
        };
        let written = if edge.action.is_some_and(has_value) { value } else { "1 - n" };
        let updates = edge
            .resets
            .then(|| "x := 0".into())
            .into_iter()
            .chain(edge.writes.then(|| format!("n := {written}")));
        let updates = updates.collect::<Vec<String>>().join("; ");
        let urgency = if is_input { "" } else { edge.urgency };
        format!(
            "    {urgency} {label} when {} {{ {updates} }} -> S{}\n",
            guard.join(" && "),
            edge.target
        )
    }
}
