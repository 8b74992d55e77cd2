//! Interval arithmetic.

use crate::op::{MAX_SHIFT, Op};

/// The integers from `lo` to `hi`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Range {
    pub lo: i128,
    pub hi: i128,
}

impl Range {
    pub const ALL: Range = Range::new(i128::MIN, i128::MAX);
    pub const EMPTY: Range = Range::new(i128::MAX, i128::MIN);
    pub const TRUTH: Range = Range::new(0, 1);
    pub const FALSE: Range = Range::point(0);
    pub const TRUE: Range = Range::point(1);

    pub const fn new(lo: i128, hi: i128) -> Range {
        Range { lo, hi }
    }

    pub const fn point(value: i128) -> Range {
        Range::new(value, value)
    }

    pub fn at_least(lo: i128) -> Range {
        Range::new(lo, i128::MAX)
    }

    pub fn at_most(hi: i128) -> Range {
        Range::new(i128::MIN, hi)
    }

    pub fn is_empty(self) -> bool {
        self.lo > self.hi
    }

    pub fn is_point(self) -> bool {
        self.lo == self.hi
    }

    pub fn is_truth(self) -> bool {
        self.lo >= 0 && self.hi <= 1
    }

    /// Whether its members can be negated and stepped by one without overflow.
    pub fn is_bounded(self) -> bool {
        self.lo > -i128::MAX && self.hi < i128::MAX
    }

    pub fn contains(self, value: i128) -> bool {
        self.lo <= value && value <= self.hi
    }

    /// One less than the number of members.
    pub fn span(self) -> u128 {
        self.hi.abs_diff(self.lo)
    }

    pub fn magnitude(self) -> i128 {
        self.hi.max(-self.lo)
    }

    pub fn nearest(self, value: i128) -> i128 {
        value.max(self.lo).min(self.hi)
    }

    pub fn meet(self, other: Range) -> Range {
        Range::new(self.lo.max(other.lo), self.hi.min(other.hi))
    }

    pub fn hull(self, other: Range) -> Range {
        Range::new(self.lo.min(other.lo), self.hi.max(other.hi))
    }

    pub fn negated(self) -> Range {
        Range::new(-self.hi, -self.lo)
    }

    /// Drops `value` if it is one of the ends.
    pub fn without(self, value: i128) -> Range {
        Range::new(self.lo + i128::from(self.lo == value), self.hi - i128::from(self.hi == value))
    }

    /// The bits that its members need in two's complement.
    pub fn width(self) -> usize {
        129 - self.hi.max(!self.lo).leading_zeros() as usize
    }

    /// Bounds of `a op b` for bounded operands, exact on points; `ALL` on overflow.
    #[inline(always)]
    pub fn image(op: Op, a: Range, b: Range) -> Range {
        let truth = |always: bool, sometimes: bool| Range::new(always.into(), sometimes.into());
        let same = || a.is_point() && a == b;
        let overlap = || a.lo <= b.hi && b.lo <= a.hi;
        match op {
            Op::Add => Range::checked(a.lo.checked_add(b.lo), a.hi.checked_add(b.hi)),
            Op::Sub => Range::checked(a.lo.checked_sub(b.hi), a.hi.checked_sub(b.lo)),
            Op::Min | Op::And => Range::new(a.lo.min(b.lo), a.hi.min(b.hi)),
            Op::Max | Op::Or => Range::new(a.lo.max(b.lo), a.hi.max(b.hi)),
            Op::Eq => truth(same(), overlap()),
            Op::Ne => truth(!overlap(), !same()),
            Op::Lt => truth(a.hi < b.lo, a.lo < b.hi),
            Op::Le => truth(a.hi <= b.lo, a.lo <= b.hi),
            _ => nonlinear_image(op, a, b),
        }
    }

    pub fn ite(condition: Range, a: Range, b: Range) -> Range {
        match condition {
            Range::TRUE => a,
            Range::FALSE => b,
            _ => a.hull(b),
        }
    }

    fn checked(lo: Option<i128>, hi: Option<i128>) -> Range {
        lo.zip(hi).map_or(Range::ALL, |(lo, hi)| Range::new(lo, hi))
    }
}

fn nonlinear_image(op: Op, a: Range, b: Range) -> Range {
    let zero_if = |possible| if possible { Range::FALSE } else { Range::EMPTY };
    match op {
        _ if a.is_point() && b.is_point() => op.apply(a.lo, b.lo).map_or(Range::ALL, Range::point),
        Op::Mul => corners(op, a, b),
        Op::Div => corners(op, a, b.meet(Range::at_least(1)))
            .hull(corners(op, a, b.meet(Range::at_most(-1))))
            .hull(zero_if(b.contains(0))),
        Op::Rem => remainder(a, b),
        Op::Shl | Op::Shr => {
            let count = b.meet(Range::new(0, MAX_SHIFT));
            corners(op, a, count).hull(zero_if(count != b))
        }
        _ => bitwise(op, a, b),
    }
}

/// The image under an operator that is monotone in each operand.
fn corners(op: Op, a: Range, b: Range) -> Range {
    if b.is_empty() {
        return Range::EMPTY;
    }
    let at = |x, y| op.apply(x, y).map_or(Range::ALL, Range::point);
    let edge = |y| at(a.lo, y).hull(at(a.hi, y));
    if b.is_point() { edge(b.lo) } else { edge(b.lo).hull(edge(b.hi)) }
}

fn remainder(a: Range, b: Range) -> Range {
    if b.is_point() && b.lo != 0 && a.span() < 2 * b.lo.unsigned_abs() {
        let quotient = a.lo / b.lo;
        if quotient == a.hi / b.lo {
            return Range::new(a.lo - quotient * b.lo, a.hi - quotient * b.lo);
        }
    }
    let largest = (b.magnitude() - 1).max(0);
    a.hull(Range::FALSE).meet(Range::new(-largest, largest))
}

fn bitwise(op: Op, a: Range, b: Range) -> Range {
    let mask = i128::MAX >> (128 - a.hull(b).width());
    match (op, a.lo >= 0, b.lo >= 0) {
        (Op::BitAnd, true, true) => Range::new(0, a.hi.min(b.hi)),
        (Op::BitAnd, true, false) => Range::new(0, a.hi),
        (Op::BitAnd, false, true) => Range::new(0, b.hi),
        (Op::BitOr, true, true) => Range::new(a.lo.max(b.lo), mask),
        (_, true, true) => Range::new(0, mask),
        _ => Range::new(!mask, mask),
    }
}

/// `a / b` rounded down.
pub(crate) fn floor_div(a: i128, b: i128) -> i128 {
    if b < 0 { (-a).div_euclid(-b) } else { a.div_euclid(b) }
}

/// `a / b` rounded up.
pub(crate) fn ceil_div(a: i128, b: i128) -> i128 {
    -floor_div(-a, b)
}
