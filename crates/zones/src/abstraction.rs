//! Abstractions that make a search finite. They preserve reachability only in models that compare
//! no clock with another.

use crate::{Bound, Matrix, Width, kernels};
use std::ops::{Deref, DerefMut};

impl<W: Width, S: Deref<Target = [Bound<W>]>> Matrix<S> {
    /// Whether `other` lies within the aLU abstraction of this zone (Herbreteau, Srivathsan and
    /// Walukiewicz, "Better abstractions for timed automata", 2012).
    ///
    /// The bounds are those of [`extrapolate_lu`](Self::extrapolate_lu).
    #[inline]
    pub fn includes_alu(
        &self,
        other: &Matrix<impl Deref<Target = [Bound<W>]>>,
        lower: &[W],
        upper: &[W],
    ) -> bool {
        assert_eq!(self.dim, other.dim);
        self.check_bounds(lower, upper);
        other.is_empty()
            || !self.is_empty() && kernels::simulated(other.cells(), self.cells(), lower, upper)
    }

    #[inline]
    fn check_bounds(&self, lower: &[W], upper: &[W]) {
        for bounds in [lower, upper] {
            assert!(bounds.len() == self.dim && bounds[0] == W::ZERO);
            let range = W::NO_BOUND..=W::narrow(W::MAX_CONSTANT);
            debug_assert!(bounds.iter().all(|bound| range.contains(bound)));
        }
    }
}

impl<W: Width, S: DerefMut<Target = [Bound<W>]>> Matrix<S> {
    /// Extra+ LU (Behrmann, Bouyer, Larsen and Pelánek, "Lower and upper bounds in zone-based
    /// abstractions of timed automata", 2006).
    ///
    /// `lower[x]` and `upper[x]` are the largest constants that bound `x` from below and from above
    /// in a guard or invariant, or [`Width::NO_BOUND`]. Both are 0 for the reference.
    pub fn extrapolate_lu(&mut self, lower: &[W], upper: &[W]) {
        self.check_bounds(lower, upper);
        if !self.is_empty() && kernels::widen(&mut self.cells, lower, upper) {
            kernels::close(&mut self.cells, self.dim);
        }
    }

    /// Extra+ M, where `max[x]` is the largest constant that `x` is compared with.
    pub fn extrapolate_max(&mut self, max: &[W]) {
        self.extrapolate_lu(max, max);
    }
}
