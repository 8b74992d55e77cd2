//! Sound bounds on the value of an expression.

use crate::{Address, BinOp, Expr, Place, Slot};

const UNKNOWN: (i64, i64) = (i64::MIN, i64::MAX);

impl Expr {
    /// The least and greatest value when the state is within `slots`. `scratch` bounds a place in
    /// the scratch area, where the caller knows it.
    pub fn range(
        &self,
        slots: &[Slot],
        scratch: &impl Fn(&Place) -> Option<(i64, i64)>,
    ) -> (i64, i64) {
        let range = |expr: &Self| expr.range(slots, scratch);
        match self {
            Self::Const(value) => (*value, *value),
            Self::Load(Place { base: Address::State(slot), extent, .. }) => {
                let candidates = &slots[*slot as usize..(slot + extent) as usize];
                candidates.iter().map(|slot| (slot.lo, slot.hi)).reduce(hull).unwrap_or(UNKNOWN)
            }
            Self::Load(place) => scratch(place).unwrap_or(UNKNOWN),
            Self::Not(_) => (0, 1),
            Self::Binary(op, operands) => binary(*op, range(&operands[0]), range(&operands[1])),
            Self::Ite(parts) => hull(range(&parts[1]), range(&parts[2])),
            Self::Checked(inner, check) => {
                let (lo, hi) = range(inner);
                (lo.clamp(check.lo, check.hi), hi.clamp(check.lo, check.hi))
            }
            Self::Block(_, result) => range(result),
            Self::AddressOf(_) | Self::Call(..) => UNKNOWN,
        }
    }
}

fn hull(a: (i64, i64), b: (i64, i64)) -> (i64, i64) {
    (a.0.min(b.0), a.1.max(b.1))
}

fn binary(op: BinOp, a: (i64, i64), b: (i64, i64)) -> (i64, i64) {
    let corners = |apply: fn(i64, i64) -> i64| {
        let values = [apply(a.0, b.0), apply(a.0, b.1), apply(a.1, b.0), apply(a.1, b.1)];
        values.into_iter().map(|value| (value, value)).reduce(hull).unwrap_or(UNKNOWN)
    };
    let magnitude = |(lo, hi): (i64, i64)| lo.saturating_abs().max(hi.saturating_abs());
    match op {
        BinOp::Add => corners(i64::saturating_add),
        BinOp::Sub => corners(i64::saturating_sub),
        BinOp::Mul => corners(i64::saturating_mul),
        BinOp::Min => corners(i64::min),
        BinOp::Max => corners(i64::max),
        BinOp::Div if b.0 > 0 || b.1 < 0 => corners(i64::saturating_div),
        BinOp::Div => (-magnitude(a), magnitude(a)),
        BinOp::Rem => {
            let largest = (magnitude(b) - 1).max(0);
            (a.0.clamp(-largest, 0), a.1.clamp(0, largest))
        }
        BinOp::Shr => hull(a, (0, 0)),
        BinOp::Shl => binary(BinOp::Mul, a, (1 << b.0.clamp(0, 62), 1 << b.1.clamp(0, 62))),
        BinOp::BitAnd if a.0 >= 0 && b.0 >= 0 => (0, a.1.min(b.1)),
        BinOp::BitOr | BinOp::BitXor if a.0 >= 0 && b.0 >= 0 => (0, a.1.saturating_add(b.1)),
        BinOp::BitAnd | BinOp::BitOr | BinOp::BitXor => UNKNOWN,
        _ => (0, 1),
    }
}
