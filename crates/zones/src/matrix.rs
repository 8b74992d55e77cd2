//! The matrix type, over owned or borrowed storage.

use crate::{Bound, Width};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};

/// A zone as a canonical matrix in storage `S`: row `i`, column `j` holds the tightest bound on
/// `x_i - x_j`. Equal zones, even empty ones, have equal cells.
///
/// Operations on two zones need them to have the same dimension.
pub struct Matrix<S> {
    pub(crate) dim: usize,
    pub(crate) cells: S,
}

/// A zone read from a borrowed slice.
pub type DbmRef<'a, W = i64> = Matrix<&'a [Bound<W>]>;

/// A zone changed in place in a borrowed slice. No change allocates.
pub type DbmMut<'a, W = i64> = Matrix<&'a mut [Bound<W>]>;

impl<W: Width, S: Deref<Target = [Bound<W>]>> Matrix<S> {
    /// Wraps `cells`, which must be a copy of some zone's [`cells`](Self::cells).
    #[inline]
    pub fn from_cells(dim: usize, cells: S) -> Self {
        assert!(dim > 0 && cells.len() == dim * dim, "not a square matrix");
        Self { dim, cells }
    }

    /// The number of clocks, with the reference.
    #[inline]
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The bounds, row by row.
    #[inline]
    pub fn cells(&self) -> &[Bound<W>] {
        &self.cells
    }

    #[inline]
    pub fn view(&self) -> DbmRef<'_, W> {
        Matrix { dim: self.dim, cells: &self.cells }
    }

    /// The tightest bound on `x_i - x_j`.
    #[inline]
    pub fn at(&self, i: usize, j: usize) -> Bound<W> {
        assert!(j < self.dim, "no such clock");
        self.cells[i * self.dim + j]
    }

    #[inline]
    pub(crate) fn row(&self, i: usize) -> &[Bound<W>] {
        &self.cells[i * self.dim..][..self.dim]
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.cells[0] < Bound::LE_ZERO
    }
}

impl<W: Width, S: DerefMut<Target = [Bound<W>]>> Matrix<S> {
    /// Becomes a copy of `other`.
    #[inline]
    pub fn copy_from(&mut self, other: &Matrix<impl Deref<Target = [Bound<W>]>>) {
        self.cells.copy_from_slice(&other.cells);
    }

    /// Empties the zone. Returns false, as the operations that end so do.
    pub(crate) fn clear(&mut self) -> bool {
        self.cells.fill(Bound::LT_ZERO);
        false
    }
}

/// Whether `test(row, column)` holds throughout a matrix.
#[inline]
pub(crate) fn all_pairs(dim: usize, test: impl Fn(usize, usize) -> bool) -> bool {
    (0..dim).all(|i| (0..dim).all(|j| test(i, j)))
}

impl<W> Clone for DbmRef<'_, W> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<W> Copy for DbmRef<'_, W> {}

impl<W: Width, S: Deref<Target = [Bound<W>]>> PartialEq for Matrix<S> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cells() == other.cells()
    }
}

impl<W: Width, S: Deref<Target = [Bound<W>]>> Eq for Matrix<S> {}

impl<W: Width, S: Deref<Target = [Bound<W>]>> Hash for Matrix<S> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.cells().hash(state);
    }
}

impl<W: Width, S: Deref<Target = [Bound<W>]>> fmt::Debug for Matrix<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return write!(f, "{{false}}");
        }
        f.debug_set().entries(self.constraints()).finish()
    }
}
