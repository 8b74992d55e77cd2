//! Behaviour in discrete time, explored by brute force.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use tioco_engine::semantics::{Breadth, DelayRules, Effect, Semantics};
use tioco_model::{Direction, Nanos, Network};
use tioco_solve::Solver;
use tioco_zones::{Bound, Constraint};

pub const TICK: &str = "tick";
/// How many pairs of sets of states a comparison looks at, nearest first.
const MAX_PAIRS: usize = 150;

pub trait Behaviour {
    type State: Clone + Ord;

    fn starts(&mut self) -> Vec<Self::State>;
    /// With labels such as `a? 1`, `b!` and [`TICK`], and `None` for an internal step.
    fn steps(&mut self, state: &Self::State) -> Vec<(Option<String>, Self::State)>;

    fn closure(&mut self, mut waiting: Vec<Self::State>) -> BTreeSet<Self::State> {
        let mut reached = BTreeSet::new();
        while let Some(state) = waiting.pop() {
            if reached.insert(state.clone()) {
                waiting.extend(
                    self.steps(&state).into_iter().filter(|it| it.0.is_none()).map(|it| it.1),
                );
            }
        }
        reached
    }

    fn initial(&mut self) -> BTreeSet<Self::State> {
        let starts = self.starts();
        self.closure(starts)
    }

    fn after(&mut self, states: &BTreeSet<Self::State>) -> BTreeMap<String, BTreeSet<Self::State>> {
        let mut targets: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (label, target) in states.iter().flat_map(|state| self.steps(state)) {
            if let Some(label) = label {
                targets.entry(label).or_default().push(target);
            }
        }
        targets.into_iter().map(|(label, targets)| (label, self.closure(targets))).collect()
    }

    /// `trace` is labels with commas between them; a number stands for that many ticks.
    fn allows(&mut self, trace: &str) -> bool {
        let mut states = self.initial();
        let repeated = |step| match str::parse(step) {
            Ok(ticks) => vec![TICK; ticks],
            Err(_) => vec![step],
        };
        trace.split(", ").flat_map(repeated).all(|label| {
            states = self.after(&states).remove(label).unwrap_or_default();
            !states.is_empty()
        })
    }
}

/// A shortest trace that only one of the two has.
pub fn difference(a: &mut impl Behaviour, b: &mut impl Behaviour) -> Option<Vec<String>> {
    let mut waiting = VecDeque::from([((a.initial(), b.initial()), Vec::new())]);
    let mut seen = BTreeSet::new();
    while let Some((pair, trace)) = waiting.pop_front().filter(|_| seen.len() < MAX_PAIRS) {
        if !seen.insert(pair.clone()) {
            continue;
        }
        let (first, mut second) = (a.after(&pair.0), b.after(&pair.1));
        let longer = |label: &String| [&trace[..], std::slice::from_ref(label)].concat();
        if let Some(label) = second.keys().find(|label| !first.contains_key(*label)) {
            return Some(longer(label));
        }
        for (label, states) in first {
            let Some(others) = second.remove(&label) else { return Some(longer(&label)) };
            waiting.push_back(((states, others), longer(&label)));
        }
    }
    None
}

/// Whether every output and delay of `program` is allowed, after each trace whose inputs every
/// possible state of `spec` has.
pub fn conforms(program: &mut Grid, spec: &mut Grid) -> bool {
    let (mut waiting, mut seen) = (vec![(program.initial(), spec.initial())], BTreeSet::new());
    while let Some(pair) = waiting.pop() {
        if !seen.insert(pair.clone()) {
            continue;
        }
        let mut allowed = spec.after(&pair.1);
        for (label, states) in program.after(&pair.0) {
            let mut has =
                |state| spec.steps(state).iter().any(|step| step.0.as_ref() == Some(&label));
            if label.contains('?') && !pair.1.iter().all(&mut has) {
                continue;
            }
            let Some(expected) = allowed.remove(&label) else { return false };
            waiting.push((states, expected));
        }
    }
    true
}

type Point = (Vec<i64>, Vec<i64>);

/// A network under the engine's semantics, with time in whole ticks.
pub struct Grid {
    semantics: Semantics,
    tick: Nanos,
    /// Clocks stop here, past every bound.
    ceiling: Nanos,
    known: BTreeMap<Point, Vec<(Option<String>, Point)>>,
}

impl Grid {
    pub fn new(network: &Network, tick: Nanos, longest_bound: i64) -> Self {
        let semantics = Semantics::in_nanoseconds(network.clone(), Solver::new());
        Self { semantics, tick, ceiling: tick * (longest_bound + 1), known: BTreeMap::new() }
    }

    fn successors(&mut self, (state, clocks): &Point) -> Vec<(Option<String>, Point)> {
        let holds = |clause: &[Constraint], clocks: &[i64]| {
            clause.iter().all(|it| {
                Bound::le(clocks[it.left as usize] - clocks[it.right as usize]) <= it.bound
            })
        };
        let (mut moves, mut effect, mut steps) = (Vec::new(), Effect::default(), Vec::new());
        self.semantics.moves(state, Breadth::Exact, &mut moves).unwrap();
        for step in moves.iter().filter(|step| holds(&step.guard, clocks)) {
            self.semantics.fire(state, step, &mut effect).unwrap();
            let mut clocks = clocks.clone();
            effect.reset_point(&mut clocks);
            let network = self.semantics.network();
            let action = self.semantics.action_of(step.sync).map(|id| &network.actions[id]);
            let label = action.filter(|action| action.is_visible()).map(|action| {
                let sign = if action.direction == Direction::Input { '?' } else { '!' };
                let line = action.to_line(&step.values, &network.literals);
                format!("{}{sign}{}", action.name, &line[action.name.len()..])
            });
            if effect.invariant.iter().any(|clause| holds(clause, &clocks)) {
                steps.push((label, (effect.state.clone(), clocks)));
            }
        }
        let mut rules = DelayRules::default();
        self.semantics.delay_rules(state, &mut rules).unwrap();
        if rules.longest_delay(clocks) >= Bound::le(self.tick) {
            let mut later: Vec<_> =
                clocks.iter().map(|it| self.ceiling.min(it + self.tick)).collect();
            later[0] = 0;
            steps.push((Some(TICK.into()), (state.clone(), later)));
        }
        steps
    }
}

impl Behaviour for Grid {
    type State = Point;

    fn starts(&mut self) -> Vec<Point> {
        let zero = vec![0; self.semantics.network().dimension()];
        self.semantics.initial_states().unwrap().into_iter().map(|it| (it, zero.clone())).collect()
    }

    fn steps(&mut self, point: &Point) -> Vec<(Option<String>, Point)> {
        if !self.known.contains_key(point) {
            let steps = self.successors(point);
            self.known.insert(point.clone(), steps);
        }
        self.known[point].clone()
    }
}
