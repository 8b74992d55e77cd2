//! Bounds on clock differences, packed into one integer each.

use std::fmt;
use std::hash::Hash;
use std::ops::{Add, BitAnd, BitOr, Neg, Not, Sub};

/// The integer type that holds a [`Bound`]: `i16`, `i32` or `i64`.
///
/// An operation on zones is exact if the finite bounds of its result are smaller in magnitude than
/// `4 * MAX_CONSTANT - 2`. Sums beyond that saturate; they never wrap.
pub trait Width:
    Copy
    + Ord
    + Hash
    + fmt::Debug
    + Send
    + Sync
    + Into<i64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Neg<Output = Self>
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + 'static
{
    /// The largest magnitude of a constant in a constraint or an assignment.
    const MAX_CONSTANT: i64;
    /// In the bounds for extrapolation, marks a clock that is compared with nothing.
    const NO_BOUND: Self;
    #[doc(hidden)]
    const ZERO: Self;
    #[doc(hidden)]
    const ONE: Self;
    #[doc(hidden)]
    const MAX: Self;
    #[doc(hidden)]
    const FLOOR: Self;

    /// Converts a value; panics if it does not fit.
    fn narrow(value: i64) -> Self;

    /// Whether a search that extrapolates after every step stays exact in this width.
    fn fits(dim: usize, max_constant: i64) -> bool {
        // A tight bound sums a simple path through the clocks, one delay and two assignments.
        let longest_path = (dim as i64 + 3).saturating_mul(max_constant);
        max_constant <= Self::MAX_CONSTANT && longest_path < 4 * Self::MAX_CONSTANT - 2
    }
}

macro_rules! widths {
    ($($int:ty),*) => {$(
        impl Width for $int {
            const MAX_CONSTANT: i64 = 1 << (<$int>::BITS - 4);
            const NO_BOUND: Self = -1;
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const MAX: Self = <$int>::MAX;
            const FLOOR: Self = <$int>::MIN + 4;

            #[inline]
            fn narrow(value: i64) -> Self {
                Self::try_from(value).expect("the constant is too large for this width")
            }
        }
    )*};
}
widths!(i16, i32, i64);

/// An upper bound `< value`, `<= value` or infinity. Tighter bounds are smaller.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Bound<W = i64>(
    /// Twice the value, plus one unless strict.
    W,
);

impl<W: Width> Bound<W> {
    pub const INFINITY: Self = Self(W::MAX);
    pub const LE_ZERO: Self = Self(W::ONE);
    pub const LT_ZERO: Self = Self(W::ZERO);

    /// Panics if the width cannot hold `value`; see [`Width::MAX_CONSTANT`].
    #[inline]
    pub fn new(value: i64, strict: bool) -> Self {
        assert!(
            value.unsigned_abs() < 4 * W::MAX_CONSTANT as u64 - 1,
            "the constant is too large for this width"
        );
        Self(W::narrow(2 * value + i64::from(!strict)))
    }

    #[inline]
    pub fn le(value: i64) -> Self {
        Self::new(value, false)
    }

    #[inline]
    pub fn lt(value: i64) -> Self {
        Self::new(value, true)
    }

    /// For infinity, a value above that of every finite bound.
    #[inline]
    pub fn value(self) -> i64 {
        self.0.into() >> 1
    }

    #[inline]
    pub fn is_strict(self) -> bool {
        self.0 & W::ONE == W::ZERO
    }

    #[inline(always)]
    pub fn is_infinite(self) -> bool {
        self.0 == W::MAX
    }

    /// The bound on `y - x` that holds exactly where this finite bound on `x - y` does not.
    #[inline]
    pub fn negated(self) -> Self {
        assert!(!self.is_infinite(), "infinity has no complement");
        Self(W::ONE - self.0)
    }

    #[inline(always)]
    pub(crate) fn raw(self) -> W {
        self.0
    }

    #[inline(always)]
    pub(crate) fn from_raw(raw: W) -> Self {
        Self(raw)
    }

    /// `<= value` without a range check, so that loops over it vectorise.
    #[inline(always)]
    pub(crate) fn weak(value: W) -> Self {
        Self(value + value + W::ONE)
    }

    /// `< value` without a range check.
    #[inline(always)]
    pub(crate) fn strict(value: W) -> Self {
        Self(value + value)
    }

    /// The sum of a finite `self` and any `other`. It has no branches, and all that depends on
    /// `self` alone moves out of a loop over `other`.
    #[inline(always)]
    pub(crate) fn finite_plus(self, other: Self) -> Self {
        let even = self.0 & !W::ONE;
        let strictness = self.0 | !W::ONE;
        let ceiling = W::MAX - larger(even, W::ZERO) - W::ONE;
        let floor = W::FLOOR - smaller(even, W::ZERO);
        let too_large = other.0 >= ceiling;
        let operand = if too_large { W::ZERO } else { other.0 };
        let sum = (larger(operand, floor) & strictness) + even;
        Self(if too_large { W::MAX } else { sum })
    }
}

#[inline(always)]
fn smaller<W: Width>(a: W, b: W) -> W {
    if b < a { b } else { a }
}

#[inline(always)]
fn larger<W: Width>(a: W, b: W) -> W {
    if b > a { b } else { a }
}

// Derived comparisons go through `Ordering`, which keeps loops from vectorising.
impl<W: Width> PartialOrd for Bound<W> {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
    #[inline(always)]
    fn lt(&self, other: &Self) -> bool {
        self.0 < other.0
    }
    #[inline(always)]
    fn le(&self, other: &Self) -> bool {
        self.0 <= other.0
    }
    #[inline(always)]
    fn gt(&self, other: &Self) -> bool {
        self.0 > other.0
    }
    #[inline(always)]
    fn ge(&self, other: &Self) -> bool {
        self.0 >= other.0
    }
}

impl<W: Width> Ord for Bound<W> {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.0.cmp(&other.0)
    }
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self(smaller(self.0, other.0))
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self(larger(self.0, other.0))
    }
}

impl<W: Width> Add for Bound<W> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        if self.is_infinite() { self } else { self.finite_plus(other) }
    }
}

impl<W: Width> fmt::Debug for Bound<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.is_infinite(), self.is_strict()) {
            (true, _) => write!(f, "< inf"),
            (_, true) => write!(f, "< {}", self.value()),
            (_, false) => write!(f, "<= {}", self.value()),
        }
    }
}

/// `left - right` is within `bound`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Constraint<W = i64> {
    pub left: u32,
    pub right: u32,
    pub bound: Bound<W>,
}

impl<W: Width> Constraint<W> {
    /// Holds nowhere.
    pub const FALSE: Self = Self { left: 0, right: 0, bound: Bound::LT_ZERO };

    #[inline]
    pub fn new(left: usize, right: usize, bound: Bound<W>) -> Self {
        Self { left: left as u32, right: right as u32, bound }
    }

    /// Holds exactly where `self` does not.
    #[inline]
    pub fn negated(self) -> Self {
        if self.bound.is_infinite() {
            return Self::FALSE;
        }
        Self { left: self.right, right: self.left, bound: self.bound.negated() }
    }
}

impl<W: Width> fmt::Debug for Constraint<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { left, right, bound } = *self;
        if left == 0 && right != 0 && !bound.is_infinite() {
            let relation = if bound.is_strict() { ">" } else { ">=" };
            write!(f, "x{right} {relation} {}", -bound.value())
        } else if right == 0 {
            write!(f, "x{left} {bound:?}")
        } else {
            write!(f, "x{left} - x{right} {bound:?}")
        }
    }
}
