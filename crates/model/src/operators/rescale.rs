//! Changing the unit of time.

use crate::{BinOp, Expr, Nanos, Network, VisitorMut};

struct Multiply(i64);

impl VisitorMut for Multiply {
    fn on_duration(&mut self, duration: &mut Expr) {
        let old = std::mem::replace(duration, Expr::FALSE);
        *duration = Expr::binary(BinOp::Mul, old, Expr::Const(self.0));
    }
}

impl Network {
    /// Counts time in `unit`, which divides the current unit.
    pub fn refine_time_unit(&mut self, unit: Nanos) {
        debug_assert_eq!(self.time_unit % unit, 0);
        if unit != self.time_unit {
            Multiply(self.time_unit / unit).network(self);
            self.time_unit = unit;
        }
    }
}
