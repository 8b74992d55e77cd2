//! Conditions: logic, comparisons and bounds on clocks.

use tioco_model::time::MAX_DURATION;
use tioco_model::{BinOp, ClockRef, Comparison, Condition, Expr, Type};

use super::Lowering;

use super::scope::Entity;
use super::types::described;
use super::value::{Subject, Value};
use crate::Result;
use crate::syntax::ast::{self, At, Connective, ExprKind};

fn connected(connective: Connective, parts: Vec<Condition>) -> Condition {
    match connective {
        Connective::All => Condition::all(parts),
        Connective::Any => Condition::any(parts),
    }
}

impl<'a> Lowering<'a> {
    /// A guard or an invariant.
    pub(super) fn condition(&mut self, expr: &'a ast::Expr) -> Result<Condition> {
        self.logic(expr, true)
    }

    /// A condition on data alone.
    pub(super) fn test(&mut self, expr: &'a ast::Expr) -> Result<Expr> {
        match self.logic(expr, false)? {
            Condition::Data(test) => Ok(test),
            _ => self.misused_clock(expr.at),
        }
    }

    fn logic(&mut self, expr: &'a ast::Expr, clocks: bool) -> Result<Condition> {
        self.deeper(expr.at, |it| match &expr.kind {
            ExprKind::Not(inner) => it.logic(inner, clocks).map(Condition::negated),
            ExprKind::Logic(connective, parts) => it.chain(*connective, parts, clocks),
            ExprKind::Quantified(connective, binder, body) => {
                Ok(connected(*connective, it.each(binder, |it| it.logic(body, clocks))?))
            }
            ExprKind::Compare(operands, comparisons) => {
                let pairs = operands.windows(2).zip(comparisons);
                it.all(pairs, |it, (pair, comparison)| {
                    it.compare(&pair[0], *comparison, &pair[1], clocks)
                })
                .map(Condition::all)
            }
            ExprKind::If(parts) if clocks => it.branching(parts),
            _ => it.scalar_as(expr, &Type::Bool).map(|value| Condition::Data(value.into_expr())),
        })
    }

    fn chain(
        &mut self,
        connective: Connective,
        parts: &'a [ast::Expr],
        clocks: bool,
    ) -> Result<Condition> {
        let decisive = Condition::Data(Expr::Const((connective == Connective::Any).into()));
        let mut is_decided = false;
        let parts = self.all(parts, |it, part| {
            let part = it.lenient_if(is_decided, |it| it.logic(part, clocks))?;
            is_decided |= part == decisive;
            Ok(part)
        });
        Ok(connected(connective, parts?))
    }

    fn branching(&mut self, [test, then, otherwise]: &'a [ast::Expr; 3]) -> Result<Condition> {
        let test = self.test(test)?;
        let then = self.lenient_if(test == Expr::FALSE, |it| it.condition(then));
        let otherwise = self.lenient_if(test == Expr::TRUE, |it| it.condition(otherwise));
        Ok(match (then?, otherwise?) {
            (Condition::Data(then), Condition::Data(otherwise)) => {
                Condition::Data(Expr::ite(test, then, otherwise))
            }
            (then, otherwise) => {
                let test = Condition::Data(test);
                test.clone().negated().or(then).and(test.or(otherwise))
            }
        })
    }

    fn compare(
        &mut self,
        left: &'a ast::Expr,
        comparison: Comparison,
        right: &'a ast::Expr,
        clocks: bool,
    ) -> Result<Condition> {
        if clocks && let Some(bound) = self.clock_bound(left, comparison, right)? {
            return Ok(bound);
        }
        let (test, setup) = self.collecting(|it| {
            let (a, b) = it.operands(left, right)?;
            it.compare_data(a, comparison, b, left.at, right.at)
        })?;
        Ok(Condition::Data(test.after(setup)))
    }

    /// Lowers first the side that can tell the other its type.
    fn operands(&mut self, left: &'a ast::Expr, right: &'a ast::Expr) -> Result<(Value, Value)> {
        let swapped = self.wants_hint(left) && !self.wants_hint(right);
        let (first, second) = if swapped { (right, left) } else { (left, right) };
        let first = self.expr(first, None)?;
        let second = self.expr(second, Some(&first.ty))?;
        Ok(if swapped { (second, first) } else { (first, second) })
    }

    fn compare_data(
        &mut self,
        a: Value,
        comparison: Comparison,
        b: Value,
        left: At,
        right: At,
    ) -> Result<Expr> {
        let (ty, mut a, mut b) = self.unify(a, b, right)?;
        let op = match comparison {
            Comparison::Eq => BinOp::Eq,
            Comparison::Ne => BinOp::Ne,
            _ if !matches!(ty, Type::Int { .. } | Type::Duration | Type::Enum(_)) => {
                let message = format!("the values of {} have no order", described(&ty));
                return self.fail_with(message, left, "compare them with `==` or `!=`");
            }
            Comparison::Lt => BinOp::Lt,
            Comparison::Le => BinOp::Le,
            Comparison::Gt => BinOp::Gt,
            Comparison::Ge => BinOp::Ge,
        };
        // Unused slots are 0, so the count alone tells whether a container is empty.
        let is_empty = |value: &Value| value.constants().is_some_and(|slots| slots[0] == 0);
        let is_counted = matches!(ty, Type::Optional(_) | Type::Queue(..) | Type::Set(..));
        if ty.width() == 1 || is_counted && (is_empty(&a) || is_empty(&b)) {
            return Ok(Expr::binary(op, a.into_expr(), b.into_expr()));
        }
        self.spend(ty.width(), left)?;
        (a, b) = (self.shareable(a, left)?, self.shareable(b, right)?);
        Ok(if op == BinOp::Eq { a.equals(b) } else { a.equals(b).negated() })
    }

    fn clock_bound(
        &mut self,
        left: &'a ast::Expr,
        comparison: Comparison,
        right: &'a ast::Expr,
    ) -> Result<Option<Condition>> {
        let (plus, minus, limit) = match (self.difference(left)?, self.difference(right)?) {
            (None, None) => return Ok(None),
            (Some((plus, minus)), None) => (plus, minus, self.limit(right)?),
            (None, Some((plus, minus))) => {
                let mirrored = match comparison {
                    Comparison::Lt => Comparison::Gt,
                    Comparison::Le => Comparison::Ge,
                    Comparison::Gt => Comparison::Lt,
                    Comparison::Ge => Comparison::Le,
                    same => same,
                };
                return Ok(Some(Condition::compare(plus, minus, mirrored, self.limit(left)?)));
            }
            (Some((x, ClockRef { base: 0, .. })), Some((y, ClockRef { base: 0, .. }))) => {
                (x, y, Expr::Const(0))
            }
            _ => return self.misused_clock(right.at),
        };
        Ok(Some(Condition::compare(plus, minus, comparison, limit)))
    }

    fn limit(&mut self, expr: &'a ast::Expr) -> Result<Expr> {
        let value = self.expr(expr, None)?.towards(&Type::Duration);
        if value.ty != Type::Duration {
            return self.mismatch(&Type::Duration, &value.ty, expr.at);
        }
        self.duration_from(-MAX_DURATION, value.into_expr(), &Subject::new("", expr.at, expr.at))
    }

    /// `x` or `x - y`, if they are clocks.
    fn difference(&mut self, expr: &'a ast::Expr) -> Result<Option<(ClockRef, ClockRef)>> {
        match &expr.kind {
            ExprKind::Binary(BinOp::Sub, pair) => {
                Ok(self.clock(&pair[0])?.zip(self.clock(&pair[1])?))
            }
            _ => Ok(self.clock(expr)?.map(|clock| (clock, ClockRef::ZERO))),
        }
    }

    pub(super) fn clock(&mut self, expr: &'a ast::Expr) -> Result<Option<ClockRef>> {
        let (name, indices) = match &expr.kind {
            ExprKind::Index(name, indices) => (&**name, Some(indices)),
            _ => (expr, None),
        };
        if name.as_name().is_some_and(|name| !self.may_be_clock(name)) {
            return Ok(None);
        }
        let Some(Entity::Clock(first, length)) = self.path(name, None)? else { return Ok(None) };
        match (length, indices) {
            (None, None) => Ok(Some(ClockRef::fixed(first))),
            (Some(length), Some(indices)) => Ok(Some(ClockRef::element(
                first,
                length,
                self.index(indices, length, name.at, expr.at)?,
            ))),
            (None, Some(_)) => {
                self.fail(format!("{} is one clock, not an array", self.quote(name.at)), expr.at)
            }
            (Some(_), None) => self.fail(
                format!("{} is an array of clocks: give an index", self.quote(name.at)),
                expr.at,
            ),
        }
    }

    /// Resolves nothing, since a variant may be ambiguous until its type is known.
    fn may_be_clock(&self, name: &str) -> bool {
        let is_clock =
            |item: &super::Item| matches!(item.declaration.kind, ast::Declared::Clock(_));
        self.unit.members.get(name).is_some_and(|items| items.iter().any(is_clock))
            || self
                .unit
                .given
                .get(name)
                .is_some_and(|given| given.iter().any(|it| matches!(it, Entity::Clock(..))))
    }

    pub(super) fn misused_clock<T>(&mut self, at: At) -> Result<T> {
        let message = format!("the clock {} cannot be used as a value", self.quote(at));
        let help = "a clock is compared in a guard or an invariant, as in `x <= d`, `x - y <= d` or `x <= y`, and set by `x := d`";
        self.fail_with(message, at, help)
    }
}
