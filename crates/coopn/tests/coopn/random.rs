//! Random small nets, as text and as a literal reading of the inference rules.
//!
//! The rules build each event bottom up, from what it takes and what it gives, with every value
//! tried for every variable. Nothing here shares code with the step function.

use std::collections::BTreeSet;

use rand::RngExt;
use tioco_coopn::Rng;

pub const VALUES: usize = 3;
pub const METHODS: usize = 3;
const OBJECTS: usize = 2;
const PLACES: usize = 2;

/// How many tokens there are of each object, place and value.
pub type Marking = [u8; OBJECTS * PLACES * VALUES];

/// Below `VALUES` a constant, then `x` and `y`.
#[derive(Clone, Copy)]
struct Value(usize);

enum Sync {
    Out(usize, Value),
    /// Of this object, or through a gate to the one given, or to any.
    Own(usize, Value),
    Routed(usize, Value),
    Join(&'static str, Box<[Sync; 2]>),
}

struct Axiom {
    method: usize,
    condition: Option<(&'static str, Value)>,
    sync: Option<Sync>,
    before: Vec<(usize, Value)>,
    after: Vec<(usize, Value)>,
}

pub struct RandomNet {
    axioms: Vec<Axiom>,
    /// For each method, the object that calls from outside and from gates go to; `OBJECTS` is any.
    targets: [[usize; 2]; METHODS],
    pub initial: Marking,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    takes: Marking,
    gives: Marking,
    /// As on a line, with brackets around every pair.
    pub observed: String,
    pub axioms: BTreeSet<usize>,
}

fn combine(a: &Marking, b: &Marking, op: fn(u8, u8) -> u8) -> Marking {
    std::array::from_fn(|at| op(a[at], b[at]))
}

impl Event {
    pub fn join(&self, operator: &str, other: &Self) -> Self {
        let (mut needs, mut leaves) = (other.takes, self.gives);
        if operator == ".." {
            (needs, leaves) = (
                combine(&needs, &leaves, u8::saturating_sub),
                combine(&leaves, &needs, u8::saturating_sub),
            );
        }
        Self {
            takes: combine(&self.takes, &needs, u8::saturating_add),
            gives: combine(&leaves, &other.gives, u8::saturating_add),
            observed: format!("( {} {operator} {} )", self.observed, other.observed),
            axioms: &self.axioms | &other.axioms,
        }
    }

    pub fn from(&self, state: &Marking) -> Option<Marking> {
        let rest = combine(state, &self.takes, u8::saturating_sub);
        state
            .iter()
            .zip(self.takes)
            .all(|(has, takes)| *has >= takes)
            .then(|| combine(&rest, &self.gives, u8::saturating_add))
    }
}

impl Value {
    fn text(self) -> String {
        self.0.checked_sub(VALUES).map_or(self.0.to_string(), |own| ["x", "y"][own].into())
    }

    fn under(self, variables: [usize; 2]) -> usize {
        self.0.checked_sub(VALUES).map_or(self.0, |own| variables[own])
    }
}

impl Sync {
    /// It calls only later methods, so that routing has no cycle.
    fn random(rng: &mut Rng, method: usize, values: usize, depth: u32) -> Self {
        let value = Value(rng.random_range(0..values));
        match rng.random_range(0..5) {
            0 | 1 if depth > 0 => {
                let operator = ["//", "..", "..", "(+)"][rng.random_range(0..4)];
                Self::Join(
                    operator,
                    Box::new([0, 1].map(|_| Self::random(rng, method, values, depth - 1))),
                )
            }
            2 if method + 1 < METHODS => Self::Own(rng.random_range(method + 1..METHODS), value),
            1 | 3 if method + 1 < METHODS => {
                Self::Routed(rng.random_range(method + 1..METHODS), value)
            }
            _ => Self::Out(rng.random_range(0..2), value),
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Out(gate, value) => format!("g{gate} {}", value.text()),
            Self::Own(method, value) => format!("this . m{method} {}", value.text()),
            Self::Routed(method, value) => format!("to{method} {}", value.text()),
            Self::Join(operator, sides) => {
                format!("({} {operator} {})", sides[0].text(), sides[1].text())
            }
        }
    }
}

impl RandomNet {
    pub fn new(rng: &mut Rng) -> Self {
        let axiom = |index: usize| {
            let (method, mut tokens) = (index % METHODS, Vec::new());
            tokens
                .extend((0..rng.random_range(0..3)).map(|_| {
                    (rng.random_range(0..PLACES), Value(rng.random_range(2..VALUES + 2)))
                }));
            // `y` has a value only if a token gives it one.
            let values = VALUES + 1 + usize::from(tokens.iter().any(|own| own.1.0 == VALUES + 1));
            Axiom {
                method,
                condition: rng.random_bool(0.5).then(|| {
                    (["<", "=", ">="][rng.random_range(0..3)], Value(rng.random_range(0..values)))
                }),
                sync: rng
                    .random_bool(0.7)
                    .then(|| Sync::random(rng, method, values, 2 - method.min(1) as u32)),
                before: tokens,
                after: (0..rng.random_range(0..3))
                    .map(|_| (rng.random_range(0..PLACES), Value(rng.random_range(0..values))))
                    .collect(),
            }
        };
        let axioms = (0..2 * METHODS).map(axiom).collect();
        let targets = std::array::from_fn(|_| [0, 1].map(|_| rng.random_range(0..=OBJECTS)));
        Self {
            axioms,
            targets,
            initial: std::array::from_fn(|_| [0, 0, 1, 1, 2][rng.random_range(0..5)]),
        }
    }

    /// Each token as in `o0: p1(2)`, in order.
    pub fn show(marking: &Marking) -> Vec<String> {
        let name = |at: usize| {
            format!("o{}: p{}({})", at / (PLACES * VALUES), at / VALUES % PLACES, at % VALUES)
        };
        marking.iter().enumerate().flat_map(|(at, &count)| vec![name(at); count.into()]).collect()
    }

    pub fn text(&self) -> String {
        let ports = "Gates g0 _, g1 _ : natural; Methods m0 _, m1 _, m2 _ : natural;";
        let mut text = format!(
            "Class C; Use Naturals; Type c; {ports} Gates to1 _, to2 _ : natural;\nPlaces p0 _, p1 _ : natural; Axioms\n"
        );
        let marking = |tokens: &[(usize, Value)]| {
            tokens
                .iter()
                .map(|own| format!("p{} {}", own.0, own.1.text()))
                .collect::<Vec<_>>()
                .join(", ")
        };
        for Axiom { method, condition, sync, before, after } in &self.axioms {
            text.extend(
                condition
                    .map(|(operator, value)| format!("(x {operator} {}) = true => ", value.text())),
            );
            let with = sync.as_ref().map(|own| format!("With {}", own.text())).unwrap_or_default();
            text += &format!("m{method} x {with} :: {} -> {};\n", marking(before), marking(after));
        }
        text += &format!("Where x, y : natural; End C;\nContext Top; Use C; {ports} Objects\n");
        for object in 0..OBJECTS {
            let tokens = Self::show(&self.initial)
                .into_iter()
                .filter_map(|own| Some(own.strip_prefix(&format!("o{object}: "))?.to_string()));
            text += &format!("o{object} : c Initial {};\n", tokens.collect::<Vec<_>>().join(", "));
        }
        text += "Axioms any . g0 x With g0 x; any . g1 x With g1 x;\n";
        for (method, targets) in self.targets.iter().enumerate() {
            let [outer, inner] =
                targets.map(|own| if own == OBJECTS { "other".into() } else { format!("o{own}") });
            text += &format!("m{method} x With {outer} . m{method} x;\n");
            text.extend(
                (method > 0).then(|| format!("any . to{method} x With {inner} . m{method} x;\n")),
            );
        }
        text + "Where x : natural; any, other : c; End Top;\n"
    }

    /// Of a method of the context.
    pub fn events(&self, method: usize, value: usize) -> BTreeSet<Event> {
        self.routed(method, value, 0)
    }

    fn routed(&self, method: usize, value: usize, side: usize) -> BTreeSet<Event> {
        let objects =
            (0..OBJECTS).filter(|own| [*own, OBJECTS].contains(&self.targets[method][side]));
        // The route is an axiom too.
        let marked = |mut event: Event| {
            event.axioms.insert(100 + 2 * method + side);
            event
        };
        objects.flat_map(|object| self.of_method(object, method, value)).map(marked).collect()
    }

    fn of_method(&self, object: usize, method: usize, x: usize) -> BTreeSet<Event> {
        let mut events = BTreeSet::new();
        for (index, axiom) in self.axioms.iter().enumerate().filter(|own| own.1.method == method) {
            for variables in (0..VALUES).map(|y| [x, y]) {
                let holds = |(operator, value): (&str, Value)| match operator {
                    "<" => x < value.under(variables),
                    "=" => x == value.under(variables),
                    _ => x >= value.under(variables),
                };
                let [takes, gives] = [&axiom.before, &axiom.after].map(|tokens| {
                    let mut marking = Marking::default();
                    tokens.iter().for_each(|(place, value)| {
                        marking[(object * PLACES + place) * VALUES + value.under(variables)] += 1
                    });
                    marking
                });
                let own = Event { takes, gives, observed: "@null".into(), axioms: [index].into() };
                match &axiom.sync {
                    _ if !axiom.condition.is_none_or(holds) => {}
                    Some(sync) => events.extend(
                        self.of_sync(sync, object, variables)
                            .iter()
                            .map(|other| own.join("//", other)),
                    ),
                    None => _ = events.insert(own),
                }
            }
        }
        events
    }

    fn of_sync(&self, sync: &Sync, object: usize, variables: [usize; 2]) -> BTreeSet<Event> {
        match sync {
            Sync::Out(gate, value) => {
                let observed = format!("g{gate} {}", value.under(variables));
                [Event {
                    takes: Marking::default(),
                    gives: Marking::default(),
                    observed,
                    axioms: [200 + gate].into(),
                }]
                .into()
            }
            Sync::Own(method, value) => self.of_method(object, *method, value.under(variables)),
            Sync::Routed(method, value) => self.routed(*method, value.under(variables), 1),
            Sync::Join(operator, sides) => {
                let [left, right] =
                    sides.each_ref().map(|side| self.of_sync(side, object, variables));
                if *operator == "(+)" {
                    return &left | &right;
                }
                left.iter()
                    .flat_map(|first| right.iter().map(|second| first.join(operator, second)))
                    .collect()
            }
        }
    }
}
