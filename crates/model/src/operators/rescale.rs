//! Changing the unit of time.

use crate::time::{SECOND, gcd};
use crate::{BinOp, Condition, Expr, Nanos, Network, Visitor, VisitorMut};

struct Scale(BinOp, i64);

impl VisitorMut for Scale {
    fn on_duration(&mut self, duration: &mut Expr) {
        let old = std::mem::replace(duration, Expr::FALSE);
        *duration = Expr::binary(self.0, old, Expr::Const(self.1));
    }
}

struct CommonDivisor(i64);

impl Visitor for CommonDivisor {
    fn on_duration(&mut self, duration: &Expr) {
        self.0 = gcd(self.0, divisor(duration));
    }
}

/// A number that divides every value of `expr`; 0 if that is its only value.
fn divisor(expr: &Expr) -> i64 {
    match expr {
        Expr::Const(value) => value.checked_abs().unwrap_or(1),
        Expr::Binary(BinOp::Mul, operands) => {
            divisor(&operands[0]).checked_mul(divisor(&operands[1])).unwrap_or(1)
        }
        Expr::Binary(BinOp::Add | BinOp::Sub | BinOp::Min | BinOp::Max, operands) => {
            gcd(divisor(&operands[0]), divisor(&operands[1]))
        }
        Expr::Ite(parts) => gcd(divisor(&parts[1]), divisor(&parts[2])),
        Expr::Checked(inner, _) | Expr::Block(_, inner) => divisor(inner),
        _ => 1,
    }
}

impl Network {
    /// Counts time in `unit`, which divides the current unit.
    pub fn refine_time_unit(&mut self, unit: Nanos) {
        debug_assert_eq!(self.time_unit % unit, 0);
        if unit != self.time_unit {
            Scale(BinOp::Mul, self.time_unit / unit).network(self);
            self.time_unit = unit;
        }
    }

    /// Counts time in the largest unit of which every duration, here and in `conditions`, is a
    /// whole multiple.
    pub fn coarsen_time_unit(&mut self, conditions: &mut [&mut Condition]) {
        let mut common = CommonDivisor(0);
        common.network(self);
        conditions.iter().for_each(|condition| common.condition(condition));
        let factor = if common.0 == 0 { SECOND / self.time_unit } else { common.0 };
        if let Some(unit) = self.time_unit.checked_mul(factor).filter(|_| factor > 1) {
            let mut divide = Scale(BinOp::Div, factor);
            divide.network(self);
            conditions.iter_mut().for_each(|condition| divide.condition(condition));
            self.time_unit = unit;
        }
    }
}
