//! Zones that own their bounds.

use crate::{Bound, Federation, Matrix, Width};
use smallvec::SmallVec;
use std::ops::Deref;

/// A zone that owns its bounds; see [`Matrix`] for its operations. With up to three clocks besides
/// the reference it does not allocate.
pub type Dbm<W = i64> = Matrix<SmallVec<[Bound<W>; 16]>>;

impl<W: Width> Dbm<W> {
    /// The point where all clocks are 0.
    pub fn zero(dim: usize) -> Self {
        Self::from_cells(dim, SmallVec::from_elem(Bound::LE_ZERO, dim * dim))
    }

    /// All valuations.
    pub fn universe(dim: usize) -> Self {
        let mut zone = Self::zero(dim);
        (1..dim).for_each(|clock| zone.free(clock));
        zone
    }

    /// One valuation; `values[0]` is 0.
    pub fn point(values: &[i64]) -> Self {
        assert_eq!(values[0], 0, "the reference clock is 0");
        let mut zone = Self::zero(values.len());
        (1..values.len()).for_each(|clock| zone.reset(clock, values[clock]));
        zone
    }

    /// The points outside `other`, as disjoint zones.
    pub fn subtract(&self, other: &Self) -> Federation<W> {
        let mut difference = Federation::from(self.clone());
        difference.subtract_zone(other);
        difference
    }
}

impl<W: Width, S: Deref<Target = [Bound<W>]>> Matrix<S> {
    /// An owned copy.
    #[inline]
    pub fn to_dbm(&self) -> Dbm<W> {
        Matrix { dim: self.dim, cells: SmallVec::from_slice(&self.cells) }
    }
}

impl<W: Width> Clone for Dbm<W> {
    #[inline]
    fn clone(&self) -> Self {
        self.to_dbm()
    }

    #[inline]
    fn clone_from(&mut self, source: &Self) {
        if self.dim == source.dim {
            self.copy_from(source);
        } else {
            *self = source.clone();
        }
    }
}
