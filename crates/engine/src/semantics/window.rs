//! Intervals of time: what a clause means for a single valuation.

use tioco_zones::{Bound, Constraint, Dbm};

/// The times `t` with `-t` within `opens` and `t` within `closes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub opens: Bound,
    pub closes: Bound,
}

impl Window {
    pub const FROM_ZERO: Self = Self { opens: Bound::LE_ZERO, closes: Bound::INFINITY };

    pub fn between(first: i64, last: i64) -> Self {
        Self { opens: Bound::le(-first), closes: Bound::le(last) }
    }

    /// The delays after which `clause` holds, from the valuation `clocks`, if there are any.
    #[inline]
    pub fn of_delays(clause: &[Constraint], clocks: &[i64]) -> Option<Self> {
        let mut window = Self::FROM_ZERO;
        for constraint in clause {
            let (left, right) = (constraint.left as usize, constraint.right as usize);
            let slack = constraint.bound + Bound::le(clocks[right] - clocks[left]);
            match (left == 0, right == 0) {
                (false, true) => window.closes = window.closes.min(slack),
                (true, false) => window.opens = window.opens.min(slack),
                _ if slack < Bound::LE_ZERO => return None,
                _ => {}
            }
        }
        (!window.is_empty()).then_some(window)
    }

    /// The values that a clock takes in a zone.
    pub fn of_clock(zone: &Dbm, clock: usize) -> Self {
        Self { opens: zone.at(0, clock), closes: zone.at(clock, 0) }
    }

    pub fn shifted(self, by: i64) -> Self {
        Self { opens: self.opens + Bound::le(-by), closes: self.closes + Bound::le(by) }
    }

    pub fn constraints(self, clock: usize) -> [Constraint; 2] {
        [Constraint::new(0, clock, self.opens), Constraint::new(clock, 0, self.closes)]
    }

    pub fn is_empty(self) -> bool {
        self.opens + self.closes < Bound::LE_ZERO
    }

    pub fn contains(self, time: i64) -> bool {
        Bound::le(-time) <= self.opens && Bound::le(time) <= self.closes
    }

    pub fn intersection(self, other: Self) -> Option<Self> {
        let both =
            Self { opens: self.opens.min(other.opens), closes: self.closes.min(other.closes) };
        (!both.is_empty()).then_some(both)
    }

    pub fn hull(self, other: Self) -> Self {
        Self { opens: self.opens.max(other.opens), closes: self.closes.max(other.closes) }
    }

    /// The first whole time in it.
    pub fn first(self) -> i64 {
        -self.opens.value() + i64::from(self.opens.is_strict())
    }

    /// The last whole time in it, unless it never closes.
    pub fn last(self) -> Option<i64> {
        (!self.closes.is_infinite())
            .then(|| self.closes.value() - i64::from(self.closes.is_strict()))
    }
}
