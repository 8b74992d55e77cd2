//! Finite unions of zones.

use crate::{Constraint, Dbm, Width};
use std::{fmt, mem, slice, vec};

/// A union of non-empty zones, which may overlap.
#[derive(Clone)]
pub struct Federation<W: Width = i64> {
    dim: usize,
    zones: Vec<Dbm<W>>,
}

impl<W: Width> Federation<W> {
    pub fn empty(dim: usize) -> Self {
        Self { dim, zones: Vec::new() }
    }

    pub fn dim(&self) -> usize {
        self.dim
    }

    pub fn is_empty(&self) -> bool {
        self.zones.is_empty()
    }

    /// The number of zones.
    pub fn len(&self) -> usize {
        self.zones.len()
    }

    pub fn iter(&self) -> slice::Iter<'_, Dbm<W>> {
        self.zones.iter()
    }

    pub fn contains(&self, values: &[i64]) -> bool {
        self.iter().any(|zone| zone.contains(values))
    }

    /// Whether every point of `other` is in this union.
    pub fn includes(&self, other: &Self) -> bool {
        other.iter().all(|zone| self.includes_zone(zone))
    }

    /// Whether every point of `zone` is in this union.
    pub fn includes_zone(&self, zone: &Dbm<W>) -> bool {
        if self.iter().any(|mine| mine.includes(zone)) {
            return true;
        }
        let mut rest = Self::from(zone.clone());
        rest.subtract(self);
        rest.is_empty()
    }

    /// Adds `zone` unless a member includes it, and drops the members that it includes.
    pub fn add(&mut self, zone: Dbm<W>) {
        assert_eq!(self.dim, zone.dim());
        if !zone.is_empty() && !self.iter().any(|mine| mine.includes(&zone)) {
            self.zones.retain(|mine| !zone.includes(mine));
            self.zones.push(zone);
        }
    }

    pub fn union(&mut self, other: &Self) {
        self.extend(other.iter().cloned());
    }

    /// Keeps the points that satisfy `constraint`. Returns whether any remain.
    pub fn constrain(&mut self, constraint: Constraint<W>) -> bool {
        self.constrain_all(&[constraint])
    }

    /// Keeps the points that satisfy all `constraints`. Returns whether any remain.
    pub fn constrain_all(&mut self, constraints: &[Constraint<W>]) -> bool {
        self.zones.retain_mut(|zone| zone.constrain_all(constraints));
        !self.is_empty()
    }

    /// Keeps the points that are in `zone`. Returns whether any remain.
    pub fn intersect_zone(&mut self, zone: &Dbm<W>) -> bool {
        self.zones.retain_mut(|mine| mine.intersect(zone));
        !self.is_empty()
    }

    /// Keeps the points that are in `other`. Returns whether any remain.
    pub fn intersect(&mut self, other: &Self) -> bool {
        for mine in mem::take(&mut self.zones) {
            for theirs in other {
                let mut common = mine.clone();
                common.intersect(theirs);
                self.add(common);
            }
        }
        !self.is_empty()
    }

    /// Removes the points that satisfy all `constraints`. Each zone falls into disjoint pieces, at
    /// most one per constraint.
    pub fn subtract_constraints(&mut self, constraints: &[Constraint<W>]) {
        for zone in mem::take(&mut self.zones) {
            if !self.push_pieces_outside(&zone, constraints) {
                self.zones.push(zone);
            }
        }
    }

    pub fn subtract_zone(&mut self, zone: &Dbm<W>) {
        self.zones.retain(|mine| !zone.includes(mine));
        if !self.is_empty() {
            self.subtract_constraints(&zone.constraints());
        }
    }

    pub fn subtract(&mut self, other: &Self) {
        other.iter().for_each(|zone| self.subtract_zone(zone));
    }

    /// Lets any amount of time pass.
    pub fn up(&mut self) {
        self.transform(Dbm::up);
    }

    /// Adds the points from which a delay leads into the union.
    pub fn down(&mut self) {
        self.transform(Dbm::down);
    }

    /// Applies `change` to every zone.
    pub fn transform(&mut self, mut change: impl FnMut(&mut Dbm<W>)) {
        for mut zone in mem::take(&mut self.zones) {
            change(&mut zone);
            self.add(zone);
        }
    }

    /// Merges zones until no two have a convex union, and all of them if together they have one.
    pub fn reduce(&mut self) {
        for mut zone in mem::take(&mut self.zones) {
            while let Some(merged) = self.iter().position(|other| zone.try_merge(other)) {
                self.zones.swap_remove(merged);
            }
            self.zones.push(zone);
        }
        if let [first, rest @ ..] = &self.zones[..]
            && rest.len() > 1
        {
            let mut hull = first.clone();
            rest.iter().for_each(|zone| hull.hull(zone));
            if self.includes_zone(&hull) {
                self.zones = vec![hull];
            }
        }
    }

    /// The points from which a delay leads into this union without touching `bad`, not even at
    /// its start or end (Cassez, David, Fleury, Larsen and Lime, CONCUR 2005).
    pub fn past_avoiding(&self, bad: &Self) -> Self {
        let mut result = Self::empty(self.dim);
        for goal in self {
            let mut safe = Self::from(past(goal));
            for obstacle in bad {
                safe.intersect(&past_avoiding_zone(goal, obstacle));
            }
            result.extend(safe);
        }
        result
    }

    /// Pushes the pieces of `zone` that break a constraint and returns true, unless all of `zone`
    /// does: cutting it up would then gain nothing.
    fn push_pieces_outside(&mut self, zone: &Dbm<W>, constraints: &[Constraint<W>]) -> bool {
        if !constraints.iter().all(|&each| zone.admits(each)) {
            return false;
        }
        let len_before = self.len();
        let mut inside = zone.clone();
        for &constraint in constraints {
            if inside.satisfies(constraint) {
                continue;
            }
            let mut outside = inside.clone();
            if !inside.constrain(constraint) {
                self.zones.truncate(len_before);
                return false;
            }
            outside.constrain(constraint.negated());
            self.zones.push(outside);
        }
        true
    }
}

fn past<W: Width>(zone: &Dbm<W>) -> Dbm<W> {
    let mut past = zone.clone();
    past.down();
    past
}

/// Either the obstacle never comes, or the goal comes before it.
fn past_avoiding_zone<W: Width>(goal: &Dbm<W>, obstacle: &Dbm<W>) -> Federation<W> {
    let mut threatened = past(obstacle);
    let mut safe = past(goal).subtract(&threatened);
    threatened.intersect(goal);
    safe.extend(threatened.subtract(obstacle).iter().map(past));
    safe
}

impl<W: Width> From<Dbm<W>> for Federation<W> {
    fn from(zone: Dbm<W>) -> Self {
        let mut federation = Self::empty(zone.dim());
        federation.add(zone);
        federation
    }
}

impl<W: Width> Extend<Dbm<W>> for Federation<W> {
    fn extend<I: IntoIterator<Item = Dbm<W>>>(&mut self, zones: I) {
        zones.into_iter().for_each(|zone| self.add(zone));
    }
}

impl<W: Width> IntoIterator for Federation<W> {
    type Item = Dbm<W>;
    type IntoIter = vec::IntoIter<Dbm<W>>;

    fn into_iter(self) -> Self::IntoIter {
        self.zones.into_iter()
    }
}

impl<'a, W: Width> IntoIterator for &'a Federation<W> {
    type Item = &'a Dbm<W>;
    type IntoIter = slice::Iter<'a, Dbm<W>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<W: Width> fmt::Debug for Federation<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self).finish()
    }
}
