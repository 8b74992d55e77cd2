//! Depth-first search by narrowing, trying points and splitting. It allocates nothing once warm.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::domains::Domains;
use crate::op::Op;
use crate::problem::{Outcome, Problem};
use crate::range::Range;
use crate::terms::Kind;

pub(crate) type Rng = Xoshiro256PlusPlus;

/// Which values to try first.
#[derive(Clone, Debug)]
pub(crate) enum Pick {
    NearZero,
    Middle,
    Random(Rng),
}

impl Pick {
    pub fn random(seed: u64) -> Pick {
        Pick::Random(Rng::seed_from_u64(seed))
    }

    pub fn rng(&mut self) -> Option<&mut Rng> {
        match self {
            Pick::Random(rng) => Some(rng),
            _ => None,
        }
    }

    /// A member of a variable's range that lies a multiple of `stride` above its lower end.
    #[inline]
    pub fn value(&mut self, range: Range, stride: u64) -> i128 {
        let span = range.span() as u64;
        let steps = |offset: u64| if stride == 1 { offset } else { offset / stride };
        let step = match self {
            _ if span == 0 => 0,
            Pick::NearZero => steps((range.nearest(0) - range.lo) as u64),
            Pick::Middle => steps(span / 2),
            Pick::Random(rng) => rng.random_range(0..=steps(span)),
        };
        range.lo + i128::from(step * stride)
    }

    /// Whether to take the first of two alternatives that have the given weights.
    fn prefers_first(&mut self, first: f64, second: f64) -> bool {
        self.rng().is_none_or(|rng| rng.random::<f64>() * (first + second) < first)
    }
}

/// A restriction of one node.
type Branch = (usize, Range);

#[derive(Clone, Debug, Default)]
pub(crate) struct Search {
    pub domains: Domains,
    /// Untried branches, and for each of them in `saved` the domains that it applies to.
    pending: Vec<Branch>,
    saved: Vec<Range>,
    /// For a node under an open one, the distance between its promising values; otherwise 0.
    strides: Vec<u64>,
    /// The number of alternatives that a node chains together, so that each is drawn as often.
    weights: Vec<f32>,
}

/// Drawing whole points and rejecting the bad ones is uniform, which splitting is not.
const RANDOM_TRIES: usize = 3;

#[derive(Clone, Copy)]
pub(crate) struct Budget {
    visits: usize,
    dead_ends: usize,
}

impl Budget {
    /// Enough to fix every variable, and to backtrack for about as long as a SAT solver takes
    /// to set up.
    pub fn short(problem: &Problem) -> Budget {
        let size = problem.len() + 1;
        Budget {
            visits: (32 + 4 * problem.variables.len()).min(8 + 1_000_000 / size),
            dead_ends: 3 + 256 / size,
        }
    }

    pub fn visits(visits: usize) -> Budget {
        Budget { visits, dead_ends: visits }
    }
}

impl Search {
    /// Searches within the current domains, and leaves those in no particular state.
    pub fn run(&mut self, problem: &mut Problem, pick: &mut Pick, mut budget: Budget) -> Outcome {
        self.pending.clear();
        self.saved.clear();
        self.weights.clear();
        let mut alive = self.domains.backward(problem);
        for visit in 0..budget.visits {
            let branch = if alive.is_none() {
                self.backtrack()
            } else if pick.rng().is_some()
                && let Some(branch) = self.choose_disjunct(problem, pick)
            {
                Some(branch)
            } else if self.try_points(problem, pick, visit == 0) {
                return Outcome::Sat;
            } else {
                self.choose_disjunct(problem, pick).or_else(|| self.choose_value(problem, pick))
            };
            match (alive, branch) {
                (None, None) => return Outcome::Unsat,
                (None, _) if budget.dead_ends == 0 => break,
                (None, _) => budget.dead_ends -= 1,
                _ => {}
            }
            alive = self.enter(problem, branch);
        }
        Outcome::Unknown
    }

    fn enter(&mut self, problem: &Problem, branch: Option<Branch>) -> Option<()> {
        if let Some((node, range)) = branch {
            self.domains.restrict(node, range)?;
        }
        self.domains.forward(problem)?;
        self.domains.backward(problem)
    }

    fn postpone(&mut self, node: usize, range: Range) {
        if !range.is_empty() {
            self.pending.push((node, range));
            self.saved.extend_from_slice(&self.domains.ranges);
        }
    }

    fn backtrack(&mut self) -> Option<Branch> {
        let branch = self.pending.pop()?;
        let start = self.saved.len() - self.domains.ranges.len();
        self.domains.ranges.copy_from_slice(&self.saved[start..]);
        self.saved.truncate(start);
        Some(branch)
    }

    fn try_points(&mut self, problem: &mut Problem, pick: &mut Pick, first: bool) -> bool {
        self.find_strides(problem);
        let tries = if first && pick.rng().is_some() { RANDOM_TRIES } else { 1 };
        (0..tries).any(|_| {
            for &node in &problem.variables {
                let stride = self.strides[node].max(1);
                problem.values[node] = pick.value(self.domains.ranges[node], stride);
            }
            problem.check()
        })
    }

    fn find_strides(&mut self, problem: &Problem) {
        self.strides.clear();
        self.strides.resize(problem.len(), 0);
        let (strides, ranges) = (&mut self.strides[..], &self.domains.ranges[..]);
        let fixed = |node: u32| ranges[node as usize].is_point();
        for (node, &kind) in problem.kinds.iter().enumerate().rev() {
            if strides[node] == 0 && !self.domains.open[node] {
                continue;
            }
            let stride = match kind {
                Kind::Binary(Op::Rem, _, b) if fixed(b) && fixed(node as u32) => {
                    ranges[b as usize].lo.unsigned_abs().try_into().unwrap_or(1)
                }
                Kind::Binary(Op::Add | Op::Sub, a, b) if fixed(a) || fixed(b) => strides[node],
                _ => 1,
            };
            kind.for_each_operand(|operand| {
                if !ranges[operand].is_point() {
                    strides[operand] = strides[operand].max(stride).max(1);
                }
            });
        }
    }

    /// Decides the outermost disjunction that must hold and has no true side yet.
    fn choose_disjunct(&mut self, problem: &Problem, pick: &mut Pick) -> Option<Branch> {
        let Domains { ranges, open, .. } = &self.domains;
        let undecided = |node: u32| !ranges[node as usize].is_point();
        let (a, b, branches) =
            (0..problem.len()).rev().filter(|&node| open[node]).find_map(|node| {
                match (problem.kinds[node], ranges[node]) {
                    (Kind::Binary(Op::Or, a, b), side @ Range::TRUE)
                    | (Kind::Binary(Op::And, a, b), side @ Range::FALSE)
                        if undecided(a) && undecided(b) =>
                    {
                        Some((a, b, [(a, side), (b, side)]))
                    }
                    (Kind::Ite(c, a, b), _) if undecided(c) && problem.ranges[node].is_truth() => {
                        Some((a, b, [(c, Range::TRUE), (c, Range::FALSE)]))
                    }
                    _ => None,
                }
            })?;
        let first = pick.rng().is_none() || {
            self.weigh(problem);
            pick.prefers_first(self.weights[a as usize].into(), self.weights[b as usize].into())
        };
        let (node, side) = branches[usize::from(!first)];
        self.postpone(node as usize, Range::point(1 - side.lo));
        Some((node as usize, side))
    }

    fn weigh(&mut self, problem: &Problem) {
        let connective = |node: usize| match problem.kinds[node] {
            Kind::Binary(op @ (Op::And | Op::Or), a, b) => Some((Some(op), [a, b])),
            Kind::Ite(_, a, b) => Some((None, [a, b])),
            _ => None,
        };
        if !self.weights.is_empty() {
            return;
        }
        self.weights.resize(problem.len(), 1.0);
        for node in 0..problem.len() {
            let Some((op, operands)) = connective(node) else {
                continue;
            };
            let mut total = 0.0;
            for operand in operands.map(|operand| operand as usize) {
                if connective(operand).is_some_and(|(inner, _)| inner != op) {
                    self.weights[operand] = 1.0;
                }
                total += self.weights[operand];
            }
            self.weights[node] = total.min(problem.len() as f32);
        }
    }

    /// Fixes a variable that still matters. Random search takes any, others the tightest.
    fn choose_value(&mut self, problem: &Problem, pick: &mut Pick) -> Option<Branch> {
        let ranges = &self.domains.ranges;
        let relevant = problem.variables.iter().copied().filter(|&node| self.strides[node] != 0);
        let node = relevant.min_by_key(|&node| {
            pick.rng().map_or(ranges[node].span() as u64, |rng| rng.random())
        })?;
        let range = ranges[node];
        let value = pick.value(range, self.strides[node]);
        let mut sides = [Range::new(range.lo, value - 1), Range::new(value + 1, range.hi)];
        if !pick.prefers_first((range.hi - value) as u64 as f64, (value - range.lo) as u64 as f64) {
            sides.reverse();
        }
        sides.into_iter().for_each(|side| self.postpone(node, side));
        Some((node, Range::point(value)))
    }
}
