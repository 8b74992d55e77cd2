//! Consistency as a safety game. The implementation chooses its outputs, its internal steps and
//! its delays; it loses where inputs can force it into a state that has none of them. Where
//! endless steps are no way out either, it also loses where it cannot let one more unit of time pass.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use hashbrown::{HashMap, HashSet};
use tioco_model::Span;
use tioco_model::time::MAX_DURATION;
use tioco_zones::{Bound, Constraint, Dbm, Federation};

use super::delays::{is_endless, origins, timed};
use super::product::{Choice, IMPLEMENTATION, Key, Product, STAYS};
use crate::Halt;
use crate::reach::{Limits, Progress, from_zero};
use crate::semantics::{Clause, Delay, Effect};

struct GameMove {
    target: usize,
    is_input: bool,
    enabled: Federation,
}

struct Position {
    key: Key,
    /// Holds every reachable valuation. Elsewhere the solution means nothing.
    domain: Federation,
    moves: BTreeMap<Choice, GameMove>,
    sources: Vec<usize>,
    losing: Federation,
    /// The zones of `losing`.
    clauses: Vec<Clause>,
}

impl Position {
    fn lose(&mut self, valuations: Federation) {
        self.losing.extend(valuations);
        self.losing.reduce();
        self.clauses = self.losing.iter().map(|zone| zone.constraints().into()).collect();
    }

    /// What the implementation allows, from anywhere in the domain.
    fn delays(&self, product: &Product) -> Vec<Delay> {
        let rules = product.sides[IMPLEMENTATION].rules(self.key[IMPLEMENTATION]);
        self.domain.iter().flat_map(|zone| rules.delays(zone)).collect()
    }

    /// Where the implementation could wait until, had the environment not stopped time before.
    fn beyond_environment(&self, product: &Product) -> Federation {
        let mut beyond = Federation::empty(product.dim);
        if product.has_environment() {
            beyond.extend(self.delays(product).into_iter().map(|delay| delay.to));
            beyond.transform(|zone| zone.free(product.dim - 1));
            beyond.subtract(&self.domain);
        }
        beyond
    }
}

fn effect_of(product: &Product, choice: Choice) -> Effect {
    Effect { resets: product.resets(choice).copied().collect(), ..Effect::default() }
}

#[derive(Default)]
pub struct Game {
    positions: Vec<Position>,
    index: HashMap<Key, usize>,
    bytes: usize,
}

impl Game {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    fn position(&mut self, key: Key, dim: usize) -> usize {
        *self.index.entry(key).or_insert_with(|| {
            let (domain, losing) = (Federation::empty(dim), Federation::empty(dim));
            let (moves, sources, clauses) = Default::default();
            self.positions.push(Position { key, domain, moves, sources, losing, clauses });
            self.positions.len() - 1
        })
    }

    pub fn add_zone(&mut self, key: Key, zone: Dbm) {
        self.bytes += size_of_val(zone.cells()) + size_of::<Position>();
        let position = self.position(key, zone.dim());
        self.positions[position].domain.add(zone);
    }

    pub fn add_move(&mut self, from: Key, choice: Choice, to: Key, is_input: bool, zone: Dbm) {
        self.bytes += size_of_val(zone.cells()) + size_of::<Dbm>();
        let (source, target) = (self.position(from, zone.dim()), self.position(to, zone.dim()));
        if !self.positions[source].moves.contains_key(&choice) {
            self.positions[target].sources.push(source);
        }
        let new = || GameMove { target, is_input, enabled: Federation::empty(zone.dim()) };
        self.positions[source].moves.entry(choice).or_insert_with(new).enabled.add(zone);
    }

    pub fn loses_somewhere(&self, key: Key, zone: &Dbm) -> bool {
        let losing = self.index.get(&key).map(|&position| &self.positions[position].losing);
        losing.is_some_and(|losing| losing.iter().any(|lost| lost.intersects(zone)))
    }

    pub fn is_lost(&self, starts: &[Key], dim: usize) -> bool {
        starts.iter().any(|&start| self.loses_somewhere(start, &Dbm::zero(dim)))
    }

    fn progress(&self, waiting: usize) -> Progress {
        let states = self.positions.len();
        Progress { states, visited: states, waiting, bytes: self.bytes }
    }

    /// Computes the least fixpoint of the losing valuations.
    pub fn solve(&mut self, product: &Product, limits: &mut Limits) -> Result<(), Halt> {
        let mut waiting: VecDeque<usize> = (0..self.positions.len()).rev().collect();
        let mut is_waiting: HashSet<usize> = waiting.iter().copied().collect();
        while let Some(index) = waiting.pop_front() {
            limits.spend(64, || self.progress(waiting.len()))?;
            is_waiting.remove(&index);
            let losing = self.losing(product, &self.positions[index]);
            let position = &mut self.positions[index];
            if !position.losing.includes(&losing) {
                position.lose(losing);
                waiting
                    .extend(position.sources.iter().filter(|&&source| is_waiting.insert(source)));
            }
        }
        Ok(())
    }

    /// Goes on from a solved game. If inputs can force the implementation into endless steps in a
    /// bounded time, gives one of those steps.
    pub fn find_spin(
        &mut self,
        product: &Product,
        starts: &[Key],
        limits: &mut Limits,
    ) -> Result<Option<Span>, Halt> {
        let (mut unit, mut culprit) = (1, None);
        loop {
            let mut is_settled = true;
            for (passing, position) in
                self.passing(product, unit, limits)?.iter().zip(&mut self.positions)
            {
                let mut caught = position.domain.clone();
                caught.subtract(&from_zero(passing, product.dim - 1));
                caught.subtract(&position.losing);
                if !caught.is_empty() {
                    let mut own = position.moves.iter().filter(|(_, step)| !step.is_input);
                    let taken = own.find(|(choice, step)| {
                        choice[IMPLEMENTATION] != STAYS && step.enabled.clone().intersect(&caught)
                    });
                    culprit = culprit.or(taken.map(|(choice, _)| choice[IMPLEMENTATION]));
                    position.lose(caught);
                    is_settled = false;
                }
            }
            if is_settled {
                return Ok(None);
            }
            self.solve(product, limits)?;
            if self.is_lost(starts, product.dim) {
                let side = &product.sides[IMPLEMENTATION];
                let edge = culprit.map(|step| side.semantics.edge(side.steps[step as usize].edge));
                return Ok(Some(edge.map_or(&side.network().span, |edge| &edge.span).clone()));
            }
            // A trap that lies far ahead would otherwise be worn away one unit at a time.
            unit = (2 * unit).min(MAX_DURATION);
        }
    }

    /// By position, the valuations from which the implementation can bring the spare clock to
    /// `unit`, without an input and without losing.
    fn passing(
        &self,
        product: &Product,
        unit: i64,
        limits: &mut Limits,
    ) -> Result<Vec<Federation>, Halt> {
        let (timer, count) = (product.dim - 1, self.positions.len());
        let mut passing = vec![Federation::empty(product.dim); count];
        let (mut waiting, mut is_done): (BTreeSet<_>, _) =
            ((0..count).collect(), vec![false; count]);
        while let Some(index) = waiting.pop_last() {
            limits.spend(4, || self.progress(waiting.len()))?;
            let position = &self.positions[index];
            let mut winning = position.domain.clone();
            winning.subtract(&position.losing);
            if winning.is_empty() {
                continue;
            }
            let mut goal = winning.clone();
            goal.constrain(Constraint::new(0, timer, Bound::le(-unit)));
            goal.extend(position.beyond_environment(product));
            for (&choice, step) in position.moves.iter().filter(|(_, step)| !step.is_input) {
                for zone in &passing[step.target] {
                    let mut exit = step.enabled.clone();
                    exit.constrain_all(&effect_of(product, choice).before(&zone.constraints()));
                    goal.extend(exit);
                }
            }
            let mut more = Delay::leading_into(&position.delays(product), &goal, &position.losing);
            // To get to a position from all of which a unit can pass is as good as passing it.
            is_done[index] = from_zero(&more, timer).includes(&winning);
            if is_done[index] {
                more = winning;
            }
            if !passing[index].includes(&more) {
                passing[index] = more;
                waiting.extend(position.sources.iter().filter(|&&source| !is_done[source]));
            }
        }
        Ok(passing)
    }

    fn losing(&self, product: &Product, position: &Position) -> Federation {
        let mut bad = Federation::empty(product.dim);
        if position.domain.is_empty() {
            return bad;
        }
        let mut good = position.beyond_environment(product);
        for (&choice, step) in &position.moves {
            let effect = effect_of(product, choice);
            let fatal =
                self.positions[step.target].clauses.iter().map(|clause| effect.before(clause));
            if step.is_input {
                for clause in fatal {
                    let mut part = step.enabled.clone();
                    part.constrain_all(&clause);
                    bad.extend(part);
                }
            } else {
                let mut safe = step.enabled.clone();
                fatal.for_each(|clause| safe.subtract_constraints(&clause));
                good.extend(safe);
            }
        }
        let mut threatened = bad.clone();
        threatened.down();
        let rules = product.sides[IMPLEMENTATION].rules(position.key[IMPLEMENTATION]);
        let mut losing = Federation::empty(product.dim);
        for zone in &position.domain {
            let (delays, mut rest) = (timed(rules, zone), Federation::from(zone.clone()));
            for delay in delays.iter().filter(|delay| is_endless(delay)) {
                let mut winning = Federation::from(origins(delay));
                winning.subtract(&threatened);
                rest.subtract(&winning);
            }
            for goal in &good {
                if rest.is_empty() {
                    break;
                }
                rest.subtract(&safely_into(goal, &delays, &bad));
            }
            losing.extend(rest);
        }
        losing
    }
}

/// The valuations from which one of `delays` leads into `goal` without touching `bad`. The goal is
/// convex, so the shorter of an allowed delay and a safe one is both.
fn safely_into(goal: &Dbm, delays: &Federation, bad: &Federation) -> Federation {
    let mut allowed = Federation::empty(goal.dim());
    for delay in delays {
        let mut arriving = delay.clone();
        if arriving.intersect(goal) {
            allowed.add(origins(&arriving));
        }
    }
    if !bad.is_empty() && !allowed.is_empty() {
        allowed.intersect(&Federation::from(goal.clone()).past_avoiding(bad));
    }
    allowed
}
