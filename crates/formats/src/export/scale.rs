//! Counting time in the coarsest unit in which every duration is whole.

use tioco_model::time::{SECOND, gcd};
use tioco_model::{Address, BinOp, Expr, Place, Visitor, VisitorMut};

use super::plain::{Plain, Scratch};
use super::simplify::{cells, choose};

struct Scale<'a> {
    scratch: &'a [Scratch],
    /// Divides every duration; 0 while all are 0.
    divisor: i64,
}

impl Plain {
    /// A model that counts seconds, as imported ones do, keeps its numbers and so its queries.
    pub(super) fn coarsen_time(&mut self) {
        if self.network.time_unit == SECOND {
            return;
        }
        let mut scale = Scale { scratch: &self.scratch, divisor: 0 };
        Visitor::network(&mut scale, &self.network);
        if scale.divisor == 0 {
            self.network.time_unit = SECOND;
        } else if let Some(unit) = self.network.time_unit.checked_mul(scale.divisor) {
            VisitorMut::network(&mut scale, &mut self.network);
            self.network.time_unit = unit;
        }
    }
}

impl Visitor for Scale<'_> {
    fn on_duration(&mut self, duration: &Expr) {
        self.divisor = gcd(self.divisor, self.factor(duration));
    }
}

impl VisitorMut for Scale<'_> {
    fn on_duration(&mut self, duration: &mut Expr) {
        *duration = self.divided(duration, self.divisor);
    }
}

impl Scale<'_> {
    fn table(&self, place: &Place) -> Option<Vec<i64>> {
        let constant = |cell: Place| match cell.base {
            Address::Scratch(slot) => match self.scratch[slot as usize] {
                Scratch::Constant(value) => Some(value),
                _ => None,
            },
            _ => None,
        };
        cells(place).map(constant).collect()
    }

    /// A number that the form of the expression shows to divide all its values.
    fn factor(&self, expr: &Expr) -> i64 {
        let common = |a, b| gcd(self.factor(a), self.factor(b));
        match expr {
            Expr::Const(value) => value.abs(),
            Expr::Binary(BinOp::Mul, parts) => {
                self.factor(&parts[0]).checked_mul(self.factor(&parts[1])).unwrap_or(1)
            }
            Expr::Binary(BinOp::Add | BinOp::Sub | BinOp::Min | BinOp::Max, parts) => {
                common(&parts[0], &parts[1])
            }
            Expr::Ite(parts) => common(&parts[1], &parts[2]),
            Expr::Checked(inner, _) | Expr::Block(_, inner) => self.factor(inner),
            Expr::Load(place) => {
                self.table(place).map_or(1, |table| table.into_iter().fold(0, gcd))
            }
            _ => 1,
        }
    }

    /// `by` divides the expression's factor.
    fn divided(&self, expr: &Expr, by: i64) -> Expr {
        match expr {
            _ if by == 1 => expr.clone(),
            Expr::Const(value) => Expr::Const(value / by),
            Expr::Binary(BinOp::Mul, parts) => {
                let share = gcd(self.factor(&parts[0]), by);
                Expr::binary(
                    BinOp::Mul,
                    self.divided(&parts[0], share),
                    self.divided(&parts[1], by / share),
                )
            }
            Expr::Binary(op, parts) => {
                Expr::binary(*op, self.divided(&parts[0], by), self.divided(&parts[1], by))
            }
            Expr::Ite(parts) => Expr::ite(
                parts[0].clone(),
                self.divided(&parts[1], by),
                self.divided(&parts[2], by),
            ),
            Expr::Block(statements, result) => self.divided(result, by).after(statements.clone()),
            Expr::Checked(inner, check) => {
                let lo = check.lo.div_euclid(by) + i64::from(check.lo.rem_euclid(by) != 0);
                self.divided(inner, by).checked(
                    lo,
                    check.hi.div_euclid(by),
                    &check.subject,
                    &check.span,
                )
            }
            Expr::Load(place) => {
                let items: Vec<_> = self
                    .table(place)
                    .into_iter()
                    .flatten()
                    .map(|value| Expr::Const(value / by))
                    .collect();
                choose(place.offset.as_deref().unwrap_or(&Expr::FALSE), &items)
            }
            _ => unreachable!("its factor is 1"),
        }
    }
}
