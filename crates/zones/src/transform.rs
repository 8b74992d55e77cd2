//! Operations that change a zone in place and keep it canonical.

use crate::matrix::all_pairs;
use crate::{Bound, Constraint, DbmRef, Matrix, Width, kernels};
use std::ops::{Deref, DerefMut};

impl<W: Width, S: DerefMut<Target = [Bound<W>]>> Matrix<S> {
    /// Keeps the points that satisfy `constraint`. Returns whether any remain.
    #[inline]
    pub fn constrain(&mut self, constraint: Constraint<W>) -> bool {
        let (left, right) = (constraint.left as usize, constraint.right as usize);
        let zone = self.view();
        if zone.satisfies(constraint) {
            return !zone.is_empty();
        }
        if !zone.admits(constraint) {
            return self.clear();
        }
        kernels::tighten(&mut self.cells, self.dim, (left, right), constraint.bound);
        true
    }

    /// Keeps the points that satisfy all `constraints`. Returns whether any remain.
    #[inline]
    pub fn constrain_all(&mut self, constraints: &[Constraint<W>]) -> bool {
        !self.is_empty() && constraints.iter().all(|&each| self.constrain(each))
    }

    /// Keeps the points that are in `other`. Returns whether any remain.
    pub fn intersect(&mut self, other: &Matrix<impl Deref<Target = [Bound<W>]>>) -> bool {
        assert_eq!(self.dim, other.dim);
        if self.is_empty() || other.is_empty() {
            return self.clear();
        }
        if other.includes(self) {
            return true;
        }
        for (mine, &theirs) in self.cells.iter_mut().zip(other.cells()) {
            *mine = theirs.min(*mine);
        }
        self.close()
    }

    /// Lets any amount of time pass.
    #[inline]
    pub fn up(&mut self) {
        if self.is_empty() {
            return;
        }
        let (dim, cells) = (self.dim, &mut *self.cells);
        for clock in 1..dim {
            cells[clock * dim] = Bound::INFINITY;
        }
    }

    /// Lets time pass while `invariant` holds, which it does throughout the zone.
    #[inline]
    pub fn up_within(&mut self, invariant: &[Constraint<W>]) {
        self.up();
        let (dim, cells) = (self.dim, &mut *self.cells);
        // Every difference is still attained in the zone itself, so only upper bounds change.
        for upper in invariant.iter().filter(|each| each.right == 0 && each.left != 0) {
            if upper.bound < cells[upper.left as usize * dim] {
                for row in cells.chunks_exact_mut(dim).skip(1) {
                    row[0] = row[0].min(upper.bound.finite_plus(row[upper.left as usize]));
                }
            }
        }
    }

    /// Lets time pass for the clocks that are not `stopped`. The exact result need not be a zone;
    /// this is the smallest zone around it.
    pub fn up_with_stopped(&mut self, stopped: impl Fn(usize) -> bool) {
        if self.is_empty() {
            return;
        }
        let (dim, cells) = (self.dim, &mut *self.cells);
        for still in (0..dim).filter(|&clock| clock == 0 || stopped(clock)) {
            for running in (1..dim).filter(|&clock| !stopped(clock)) {
                cells[running * dim + still] = Bound::INFINITY;
            }
        }
    }

    /// Adds the points from which a delay leads into the zone.
    pub fn down(&mut self) {
        if self.is_empty() {
            return;
        }
        let (dim, cells) = (self.dim, &mut *self.cells);
        for clock in 1..dim {
            let column = (1..dim).map(|row| cells[row * dim + clock]);
            cells[clock] = column.fold(Bound::LE_ZERO, Bound::min);
        }
    }

    /// `clock := value`.
    #[inline]
    pub fn reset(&mut self, clock: usize, value: i64) {
        self.assign(clock, 0, value);
    }

    /// `clock := source + offset`. Points in which that would be negative are dropped.
    #[inline]
    pub fn assign(&mut self, clock: usize, source: usize, offset: i64) {
        assert!(0 < clock && clock < self.dim && source < self.dim);
        if offset < 0 {
            self.constrain(Constraint::new(0, source, Bound::le(offset)));
        }
        if offset == 0 {
            self.derive_clock(clock, source, |bound| bound, |bound| bound);
        } else {
            let (ahead, behind) = (Bound::le(offset), Bound::le(-offset));
            self.derive_clock(clock, source, |bound| ahead + bound, |bound| behind + bound);
        }
    }

    /// Lets `clock` take any value.
    #[inline]
    pub fn free(&mut self, clock: usize) {
        assert!(0 < clock && clock < self.dim);
        self.derive_clock(clock, 0, |_| Bound::INFINITY, |bound| bound);
    }

    /// Becomes the smallest zone that includes both.
    pub fn hull(&mut self, other: &Matrix<impl Deref<Target = [Bound<W>]>>) {
        if self.is_empty() {
            self.copy_from(other);
        } else if !other.is_empty() {
            kernels::loosen(&mut self.cells, other.cells());
        }
    }

    /// Becomes the union with `other` if that is a zone, and returns whether it is.
    pub fn try_merge(&mut self, other: &Matrix<impl Deref<Target = [Bound<W>]>>) -> bool {
        assert_eq!(self.dim, other.dim);
        let convex =
            self.is_empty() || other.is_empty() || union_is_convex(self.view(), other.view());
        if convex {
            self.hull(other);
        }
        convex
    }

    /// Shrinks to the smallest zone with the same integer points. Returns whether there are any.
    pub(crate) fn tighten_to_integers(&mut self) -> bool {
        if self.is_empty() {
            return false;
        }
        for bound in self.cells.iter_mut().filter(|bound| bound.is_strict()) {
            *bound = Bound::le(bound.value() - 1);
        }
        self.close()
    }

    fn close(&mut self) -> bool {
        kernels::close(&mut self.cells, self.dim) || self.clear()
    }

    /// Computes the row and the column of `clock` from those of `source`.
    #[inline]
    fn derive_clock(
        &mut self,
        clock: usize,
        source: usize,
        row: impl Fn(Bound<W>) -> Bound<W>,
        column: impl Fn(Bound<W>) -> Bound<W>,
    ) {
        if self.is_empty() {
            return;
        }
        let (dim, cells) = (self.dim, &mut *self.cells);
        for other in 0..dim {
            cells[clock * dim + other] = row(cells[source * dim + other]);
            cells[other * dim + clock] = column(cells[other * dim + source]);
        }
        cells[clock * dim + clock] = Bound::LE_ZERO;
    }
}

/// The union of non-empty zones is convex unless a point of their hull breaks a bound of each
/// (Bagnara, Hill and Zaffanella, "Exact join detection for convex polyhedra", 2010).
fn union_is_convex<W: Width>(a: DbmRef<W>, b: DbmRef<W>) -> bool {
    if !all_pairs(a.dim, |i, j| a.at(i, j) + b.at(j, i) >= Bound::LT_ZERO) {
        return false;
    }
    let hull = |i, j| a.at(i, j).max(b.at(i, j));
    let rest_is_in_b = |i, j| {
        let outside_a = a.at(i, j).negated();
        (0..a.dim).all(|k| {
            let via = outside_a + hull(k, j);
            let (row_a, row_b) = (a.row(k), b.row(k));
            (0..a.dim).all(|l| row_a[l] <= row_b[l] || via + hull(i, l) <= row_b[l])
        })
    };
    all_pairs(a.dim, |i, j| b.at(i, j) <= a.at(i, j) || rest_is_in_b(i, j))
}
