//! The region graph, and each question answered on it by brute force.

use std::collections::BTreeSet;

use hashbrown::HashMap;
use tioco_engine::semantics::EdgeId;
use tioco_model::{Formula, Query};

use crate::points::{CEILING, Interpreter, Point};
use crate::random::Generator;

/// Ticks in a unit: room for an even fraction for each clock, and odd ones between.
const TICKS: i64 = 12;

struct Region {
    point: Point,
    /// The next region in time, if time may get there.
    later: Option<usize>,
    /// Each with whether it is an input.
    moves: Vec<(usize, bool)>,
}

pub struct Regions<'a> {
    interpreter: Interpreter<'a>,
    regions: Vec<Region>,
    starts: usize,
    deadlocked: Vec<bool>,
    pub has_error: bool,
    pub taken: BTreeSet<EdgeId>,
}

impl<'a> Regions<'a> {
    /// With `metronome`, one more clock goes round from 0 to 1.
    pub fn new(generator: &'a Generator, metronome: bool) -> Self {
        let mut interpreter = Interpreter::new(&generator.network, TICKS, generator.step);
        let (step, dimension) = (interpreter.step, generator.network.dimension());
        let mut points = interpreter.starts(dimension + usize::from(metronome));
        let (starts, mut known) = (points.len(), HashMap::new());
        let key =
            |point: &Point| key(point, step, generator.features.diagonals.then_some(dimension));
        known.extend(points.iter().map(key).zip(0..));
        let (mut regions, mut taken, mut has_error) = (Vec::new(), BTreeSet::new(), false);
        while let Some(point) = points.get(regions.len()).cloned() {
            let mut number = |mut point: Point| {
                point.clocks[dimension..].iter_mut().for_each(|beat| *beat %= step);
                *known.entry(key(&point)).or_insert_with(|| {
                    points.push(spread(point, step));
                    points.len() - 1
                })
            };
            let ticks = interpreter.distance(&point).unwrap_or(0);
            let later = interpreter
                .may_wait(&point, ticks)
                .then(|| number(Interpreter::delayed(&point, ticks)));
            let mut moves = Vec::new();
            for transition in interpreter.transitions(&point) {
                has_error |= transition.target.is_none();
                moves.extend(transition.target.map(|target| (number(target), transition.is_input)));
                taken.extend(transition.edges);
            }
            regions.push(Region { point, later, moves });
        }
        let mut graph =
            Self { interpreter, regions, starts, deadlocked: Vec::new(), has_error, taken };
        let live = graph.fixpoint(false, |region, _, live| {
            !region.moves.is_empty() || region.later.is_some_and(|at| live[at])
        });
        graph.deadlocked = live.iter().map(|live| !live).collect();
        graph
    }

    pub fn can_start(&self) -> bool {
        self.starts > 0
    }

    /// The least solution from `false`, or the greatest from `true`.
    fn fixpoint(&self, from: bool, rule: impl Fn(&Region, usize, &[bool]) -> bool) -> Vec<bool> {
        let (mut values, mut changed) = (vec![from; self.regions.len()], true);
        while std::mem::take(&mut changed) {
            for (index, region) in self.regions.iter().enumerate().rev() {
                if values[index] == from && rule(region, index, &values) != from {
                    (values[index], changed) = (!from, true);
                }
            }
        }
        values
    }

    fn holds(&mut self, formula: &Formula) -> Vec<bool> {
        let regions = self.regions.iter().zip(&self.deadlocked);
        regions
            .map(|(region, &dead)| self.interpreter.satisfies(formula, &region.point, dead))
            .collect()
    }

    /// Whether some maximal run from each region keeps to `formula`.
    fn can_stay(&mut self, formula: &Formula) -> Vec<bool> {
        let holds = self.holds(formula);
        self.fixpoint(true, |region, index, stays| {
            let mut next = region.moves.iter().map(|&(to, _)| to).chain(region.later).peekable();
            holds[index] && (next.peek().is_none() || next.any(|to| stays[to]))
        })
    }

    pub fn answer(&mut self, query: &Query) -> bool {
        let starts = self.starts;
        match query {
            Query::Possibly(p) => self.holds(p).contains(&true),
            Query::Invariantly(p) => !self.holds(p).contains(&false),
            Query::PotentiallyAlways(p) => self.can_stay(p)[..starts].contains(&true),
            Query::Eventually(p) => !self.can_stay(&p.clone().negated())[..starts].contains(&true),
            Query::LeadsTo(p, q) => {
                let escapes = self.can_stay(&q.clone().negated());
                !self.holds(p).into_iter().zip(escapes).any(|(cause, escapes)| cause && escapes)
            }
        }
    }

    /// Whether from some region the metronome cannot beat again. Needs the metronome.
    pub fn has_time_lock(&self) -> bool {
        let is_on_beat = |region: &Region| region.point.clocks.last() == Some(&0);
        let processes = self.interpreter.network.processes.len() as u32;
        let goes_on = self.fixpoint(false, |region, _, goes_on| {
            region.later.is_some_and(|at| goes_on[at] || is_on_beat(&self.regions[at]))
                || region.moves.iter().any(|&(to, is_input)| !is_input && goes_on[to])
                || (0..processes)
                    .all(|process| self.interpreter.edges(&region.point, process).is_empty())
        });
        goes_on.contains(&false)
    }

    pub fn has_refusal(&mut self) -> bool {
        self.regions.iter().any(|region| self.interpreter.has_refusal(&region.point))
    }
}

/// The state, and for each difference of clocks that matters, the step that it is at or after.
fn key(point: &Point, step: i64, diagonals_below: Option<usize>) -> Vec<i64> {
    let class = |gap: i64| {
        (2 * gap.div_euclid(step) + i64::from(gap % step != 0))
            .clamp(-2 * CEILING - 1, 2 * CEILING + 1)
    };
    let mut key = point.state.clone();
    for (index, &later) in point.clocks.iter().enumerate() {
        for &earlier in &point.clocks[..index] {
            let matters = diagonals_below.is_some_and(|end| index < end)
                || later.max(earlier) <= CEILING * step;
            key.push(if matters { class(later - earlier) } else { i64::MAX });
        }
    }
    key
}

/// Makes the fractions even, in the same order.
fn spread(mut point: Point, step: i64) -> Point {
    let fractions: BTreeSet<_> = point.clocks.iter().map(|value| value % step).collect();
    for value in &mut point.clocks {
        *value += 2 * fractions.range(..*value % step).count() as i64 - *value % step;
    }
    point
}
