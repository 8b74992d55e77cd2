//! Consistency as a safety game. The implementation chooses its outputs, its internal steps and
//! its delays; it loses where inputs can force it into a state that has none of them.

use std::collections::{BTreeMap, VecDeque};

use hashbrown::{HashMap, HashSet};
use tioco_zones::{Dbm, Federation};

use super::delays::{is_endless, origins, timed};
use super::product::{Choice, IMPLEMENTATION, Key, Product};
use crate::Halt;
use crate::reach::{Limits, Progress};
use crate::semantics::{Clause, Effect};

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

    /// Computes the least fixpoint of the losing valuations.
    pub fn solve(&mut self, product: &Product, limits: &mut Limits) -> Result<(), Halt> {
        let mut waiting: VecDeque<usize> = (0..self.positions.len()).rev().collect();
        let mut is_waiting: HashSet<usize> = waiting.iter().copied().collect();
        while let Some(index) = waiting.pop_front() {
            let (states, bytes) = (self.positions.len(), self.bytes);
            limits.spend(64, || Progress {
                states,
                visited: states,
                waiting: waiting.len(),
                bytes,
            })?;
            is_waiting.remove(&index);
            let mut losing = self.losing(product, &self.positions[index]);
            let position = &mut self.positions[index];
            if !position.losing.includes(&losing) {
                losing.reduce();
                position.clauses = losing.iter().map(|zone| zone.constraints().into()).collect();
                position.losing = losing;
                waiting
                    .extend(position.sources.iter().filter(|&&source| is_waiting.insert(source)));
            }
        }
        Ok(())
    }

    fn losing(&self, product: &Product, position: &Position) -> Federation {
        let (mut good, mut bad) = (Federation::empty(product.dim), Federation::empty(product.dim));
        if position.domain.is_empty() {
            return bad;
        }
        for (&choice, step) in &position.moves {
            let effect =
                Effect { resets: product.resets(choice).copied().collect(), ..Effect::default() };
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
