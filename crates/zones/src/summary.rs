//! A canonical form of the aLU abstraction, in which subsumption is a comparison entry by entry.
//!
//! A zone `Z` escapes the abstraction of `Z'` exactly if, for some clock `x` that can be within its
//! upper bound and some `y`, `Z'` bounds `y - x` both below what `Z` does and below the lower bound
//! of `y` minus the least `x` (Herbreteau, Srivathsan and Walukiewicz, "Better abstractions for
//! timed automata", 2012). A summary holds the smaller of those two limits for each pair. Its
//! entries stay within the constants of the model whatever the dimension, so they pack tightly.

use crate::{Bound, Matrix, kernels};
use std::ops::{Deref, DerefMut};

/// The clocks that a summary speaks of: a row for each one with a bound from below, and a column
/// for each one with a bound from above. The reference has both.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    /// Each clock with twice its bound.
    rows: Vec<(usize, i64)>,
    columns: Vec<(usize, i64)>,
}

impl Shape {
    /// `bounds[x]` holds the largest constants that bound `x` from below and from above, or a
    /// negative number for none. Both are 0 for the reference.
    #[inline]
    pub fn set(&mut self, bounds: &[[i64; 2]]) {
        debug_assert_eq!(bounds[0], [0, 0]);
        for (side, kept) in [&mut self.rows, &mut self.columns].into_iter().enumerate() {
            kept.resize(bounds.len(), (0, 0));
            let mut count = 0;
            for (clock, bounds) in bounds.iter().enumerate() {
                kept[count] = (clock, 2 * bounds[side]);
                count += usize::from(bounds[side] >= 0);
            }
            kept.truncate(count);
        }
    }

    /// The number of entries in a summary.
    pub fn entries(&self) -> usize {
        self.rows.len() * self.columns.len()
    }

    /// Whether `summary` is that of the zone of all valuations.
    #[inline]
    pub fn is_universal(&self, summary: &[i64]) -> bool {
        let zero = Bound::<i64>::LE_ZERO.raw();
        self.columns.iter().zip(summary.chunks(self.rows.len())).all(|(&(x, _), column)| {
            let mut rows = column.iter().zip(&self.rows).skip(1);
            column[0] == zero
                && rows.all(|(&entry, &(y, lower))| x == y || entry == saturation(zero, lower))
        })
    }

    /// No entry is larger in magnitude than this, if no bound exceeds `max_constant`.
    pub fn largest_entry(max_constant: i64) -> i64 {
        2 * max_constant + 2
    }
}

impl<S: Deref<Target = [Bound]>> Matrix<S> {
    /// Replaces `summary` with that of this non-empty zone. One zone lies within the abstraction
    /// of another exactly if no entry of its summary is larger.
    #[inline]
    pub fn summarise(&self, shape: &Shape, summary: &mut Vec<i64>) {
        summary.resize(shape.entries(), 0);
        let (dim, cells) = (self.dim, self.cells());
        for (&(x, upper), column) in shape.columns.iter().zip(summary.chunks_mut(shape.rows.len()))
        {
            let least = cells[x].raw();
            if least <= -upper {
                column.fill(-upper);
                continue;
            }
            for (entry, &(y, lower)) in column.iter_mut().zip(&shape.rows) {
                *entry = cells[y * dim + x].raw().min(saturation(least, lower));
            }
        }
    }
}

impl<S: DerefMut<Target = [Bound]>> Matrix<S> {
    /// Becomes a zone with this summary that includes all the zones with it.
    pub fn restore(&mut self, shape: &Shape, summary: &[i64]) {
        let (dim, cells) = (self.dim, &mut *self.cells);
        cells.fill(Bound::INFINITY);
        cells[..dim].fill(Bound::LE_ZERO);
        for (&(x, upper), column) in shape.columns.iter().zip(summary.chunks(shape.rows.len())) {
            let least = column[0];
            cells[x] = Bound::from_raw(least);
            if least <= -upper {
                continue;
            }
            for (&entry, &(y, lower)) in column.iter().zip(&shape.rows).skip(1) {
                if entry < saturation(least, lower) {
                    cells[y * dim + x] = Bound::from_raw(entry);
                }
            }
        }
        cells.iter_mut().step_by(dim + 1).for_each(|cell| *cell = Bound::LE_ZERO);
        kernels::close_through(cells, dim, shape.rows.iter().map(|&(clock, _)| clock));
    }
}

/// The tightest bound on `y - x` that no guard can tell from infinity.
#[inline(always)]
fn saturation(least_x: i64, twice_lower_y: i64) -> i64 {
    ((least_x + 1) & !1) + twice_lower_y
}
