//! Questions about zones.

use crate::matrix::all_pairs;
use crate::{Bound, Constraint, Matrix, Width, kernels};
use std::ops::Deref;

impl<W: Width, S: Deref<Target = [Bound<W>]>> Matrix<S> {
    /// Whether `constraint` holds in every point.
    #[inline]
    pub fn satisfies(&self, constraint: Constraint<W>) -> bool {
        self.at(constraint.left as usize, constraint.right as usize) <= constraint.bound
            || self.is_empty()
    }

    /// Whether `constraint` holds in some point.
    #[inline]
    pub fn admits(&self, constraint: Constraint<W>) -> bool {
        !self.satisfies(constraint.negated())
    }

    /// Whether every point of `other` is in this zone.
    #[inline]
    pub fn includes(&self, other: &Matrix<impl Deref<Target = [Bound<W>]>>) -> bool {
        other.is_empty() || kernels::all_within(other.cells(), self.cells())
    }

    pub fn intersects(&self, other: &Matrix<impl Deref<Target = [Bound<W>]>>) -> bool {
        // Two opposed bounds separate most disjoint zones, but some take a longer cycle.
        let compatible = |i, j| self.at(i, j) + other.at(j, i) >= Bound::LE_ZERO;
        all_pairs(self.dim, compatible) && self.to_dbm().intersect(other)
    }

    /// Whether the valuation is in the zone; `values[0]` is 0.
    pub fn contains(&self, values: &[i64]) -> bool {
        assert_eq!(values.len(), self.dim);
        !self.is_empty()
            && all_pairs(self.dim, |i, j| {
                let bound = self.at(i, j);
                let largest = bound.value() - i64::from(bound.is_strict());
                bound.is_infinite() || values[i].saturating_sub(values[j]) <= largest
            })
    }

    /// The zone's only point, if it has exactly one.
    pub fn as_point(&self) -> Option<Vec<i64>> {
        let clocks = 0..self.dim;
        let fixed = clocks.clone().all(|clock| self.in_lockstep(clock, 0));
        fixed.then(|| clocks.map(|clock| self.at(clock, 0).value()).collect())
    }

    /// A point with integer coordinates, if the zone has one.
    ///
    /// `choose(clock, lo, hi)` picks the value of each clock but the reference in turn, from an
    /// inclusive range that the earlier choices leave open. A choice is clamped to that range or,
    /// if it has no end, to [`Width::MAX_CONSTANT`].
    pub fn pick_point(
        &self,
        mut choose: impl FnMut(usize, i64, Option<i64>) -> i64,
    ) -> Option<Vec<i64>> {
        let mut zone = self.to_dbm();
        if !zone.tighten_to_integers() {
            return None;
        }
        for clock in 1..self.dim {
            let lo = -zone.at(0, clock).value();
            let upper = zone.at(clock, 0);
            let hi = (!upper.is_infinite()).then(|| upper.value());
            let value = choose(clock, lo, hi).clamp(lo, hi.unwrap_or(W::MAX_CONSTANT.max(lo)));
            zone.constrain(Constraint::new(clock, 0, Bound::le(value)));
            zone.constrain(Constraint::new(0, clock, Bound::le(-value)));
        }
        zone.as_point()
    }

    /// Few constraints that define the zone, given that clocks are non-negative.
    ///
    /// This is the reduction of Larsen, Larsson, Pettersson and Yi (RTSS 1997): a cycle through
    /// each class of clocks in lockstep, and the bounds between classes that no detour implies.
    pub fn constraints(&self) -> Vec<Constraint<W>> {
        if self.is_empty() {
            return vec![Constraint::FALSE];
        }
        let mut constraints = Vec::new();
        let mut keep = |i, j| {
            let bound = self.at(i, j);
            if i != j && !bound.is_infinite() && (i, bound) != (0, Bound::LE_ZERO) {
                constraints.push(Constraint::new(i, j, bound));
            }
        };
        let leaders: Vec<usize> =
            (0..self.dim).filter(|&i| !(0..i).any(|j| self.in_lockstep(i, j))).collect();
        for &i in &leaders {
            let mut previous = i;
            for member in (i + 1..self.dim).filter(|&j| self.in_lockstep(i, j)) {
                keep(previous, member);
                previous = member;
            }
            keep(previous, i);
            for &j in &leaders {
                let implies =
                    |&k: &usize| k != i && k != j && self.at(i, k) + self.at(k, j) <= self.at(i, j);
                if !leaders.iter().any(implies) {
                    keep(i, j);
                }
            }
        }
        constraints
    }

    /// Whether two clocks differ by a constant.
    fn in_lockstep(&self, i: usize, j: usize) -> bool {
        self.at(i, j) + self.at(j, i) == Bound::LE_ZERO
    }
}
