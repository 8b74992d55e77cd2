//! Arithmetic, comparisons, logic and quantifiers.

use tioco_model::{BinOp, ClockRef, Comparison, Condition, Expr, Formula, Stmt};

use super::value::{Timed, add, minus};
use super::{Lowering, Mode, Ty, Value};
use crate::clike::Result;
use crate::clike::syntax::{At, Binder, Dialect, Node};

/// Loops and quantifiers are unrolled while they make no more copies of their body than this.
pub(super) const MAX_COPIES: usize = 256;

impl Lowering {
    pub(super) fn negation(&mut self, inner: &Node) -> Result<Value> {
        Ok(match self.value(inner)? {
            Value::Formula(formula) => Value::Formula(formula.negated()),
            other => Value::Int(self.to_int(other, inner.at)?.negated()),
        })
    }

    pub(super) fn binary(&mut self, op: BinOp, parts: &[Node; 2], at: At) -> Result<Value> {
        let (left, right) = (self.value(&parts[0])?, self.value(&parts[1])?);
        self.apply(op, left, right, at)
    }

    pub(super) fn apply(&mut self, op: BinOp, left: Value, right: Value, at: At) -> Result<Value> {
        let is_linear = matches!(op, BinOp::Add | BinOp::Sub) || op.is_comparison();
        if is_linear && (left.has_clocks() || right.has_clocks()) {
            return self.apply_to_clocks(
                op,
                self.to_timed(left, at)?,
                self.to_timed(right, at)?,
                at,
            );
        }
        if let (BinOp::Eq | BinOp::Ne, Value::Data(_, ty, _)) = (op, &left)
            && ty.bounds().is_none()
        {
            let ty = ty.clone();
            let (left, right) = (self.slots(left, &ty, at)?, self.slots(right, &ty, at)?);
            let pairs = left.into_iter().zip(right).map(|(a, b)| Expr::binary(BinOp::Eq, a, b));
            let same = Expr::all(pairs);
            return Ok(Value::Int(if op == BinOp::Eq { same } else { same.negated() }));
        }
        Ok(Value::Int(Expr::binary(op, self.to_int(left, at)?, self.to_int(right, at)?)))
    }

    fn apply_to_clocks(&self, op: BinOp, left: Timed, right: Timed, at: At) -> Result<Value> {
        let either = |a: ClockRef, b: ClockRef| match (a.base, b.base) {
            (_, 0) => Ok(a),
            (0, _) => Ok(b),
            _ => Err(self.unsupported("sums of clocks", at)),
        };
        if op == BinOp::Add {
            let (plus, minus) = (either(left.plus, right.plus)?, either(left.minus, right.minus)?);
            return Ok(Value::Timed(Timed { plus, minus, offset: add(left.offset, right.offset) }));
        }
        let (above, below) = (either(left.plus, right.minus)?, either(left.minus, right.plus)?);
        let comparison = match op {
            BinOp::Lt => Comparison::Lt,
            BinOp::Le => Comparison::Le,
            BinOp::Eq => Comparison::Eq,
            BinOp::Ne => Comparison::Ne,
            BinOp::Ge => Comparison::Ge,
            BinOp::Gt => Comparison::Gt,
            _ => {
                let offset = minus(left.offset, right.offset);
                return Ok(Value::Timed(Timed { plus: above, minus: below, offset }));
            }
        };
        let limit = self.duration(minus(right.offset, left.offset), at);
        Ok(Value::Formula(Formula::Holds(Condition::compare(above, below, comparison, limit))))
    }

    pub(super) fn power(&mut self, parts: &[Node; 2], at: At) -> Result<Value> {
        let (base, exponent) = (self.int(&parts[0])?, self.int(&parts[1])?);
        let known = base.as_const().zip(exponent.as_const());
        match known.and_then(|(base, exponent)| base.checked_pow(exponent.try_into().ok()?)) {
            Some(power) => Ok(Value::number(power)),
            None if base == Expr::Const(2) => {
                Ok(Value::Int(Expr::binary(BinOp::Shl, Expr::Const(1), exponent)))
            }
            None => Err(self.unsupported("powers other than `2 ** e` and those of constants", at)),
        }
    }

    /// An operand of `&&`, `||` or `+`.
    pub(super) fn term(&mut self, op: BinOp, node: &Node) -> Result<Value> {
        match self.value(node)? {
            value @ Value::Formula(_) if op != BinOp::Add => Ok(value),
            value if op == BinOp::Add && value.has_clocks() => Ok(value),
            value => self.to_int(value, node.at).map(Value::Int),
        }
    }

    /// Joins `count` terms, stopping at a constant that decides the result.
    pub(super) fn joined(
        &mut self,
        op: BinOp,
        count: usize,
        at: At,
        mut term: impl FnMut(&mut Self, usize) -> Result<Value>,
    ) -> Result<Value> {
        let mut terms = Vec::new();
        for index in 0..count {
            terms.push(term(self, index)?);
            if let Some(Value::Int(Expr::Const(value))) = terms.last()
                && op != BinOp::Add
                && (*value == 0) == (op == BinOp::And)
            {
                break;
            }
        }
        if op == BinOp::Add {
            let (clocks, numbers): (Vec<_>, Vec<_>) =
                terms.into_iter().partition(Value::has_clocks);
            let numbers = numbers.into_iter().map(|term| self.to_int(term, at));
            let sum = Expr::joined(op, numbers.collect::<Result<_>>()?).unwrap_or(Expr::Const(0));
            return clocks
                .into_iter()
                .try_fold(Value::Int(sum), |sum, clock| self.apply(op, clock, sum, at));
        }
        let formulas = terms.into_iter().map(|term| self.to_formula(term, at));
        Ok(match Value::of_formula(join_formulas(op, formulas.collect::<Result<_>>()?)) {
            Value::Int(test) if count == 1 && self.range(&test) != (0, 1) => {
                Value::Int(test.truth())
            }
            value => value,
        })
    }

    pub(super) fn quantified(&mut self, op: BinOp, binder: &Binder, body: &Node) -> Result<Value> {
        let (lo, hi) = self.domain(&binder.ty)?;
        let count = (hi - lo + 1) as usize;
        if !self.unrolls(count)
            && self.dialect != Dialect::Query
            && let Some(result) = self.quantifier_loop(op, binder, (lo, hi), body)?
        {
            return Ok(Value::Int(result));
        }
        self.limit(crate::clike::Limit::CODE, count, body.at)?;
        self.copied(count, |this| {
            this.joined(op, count, body.at, |this, index| {
                let value = Value::number(lo + index as i64);
                this.with([(binder.name.clone(), value)], |this| this.term(op, body))
            })
        })
    }

    pub(super) fn unrolls(&self, count: usize) -> bool {
        count.saturating_mul(self.copies) <= MAX_COPIES
    }

    pub(super) fn copied<T>(&mut self, count: usize, lower: impl FnOnce(&mut Self) -> T) -> T {
        let copies = self.copies;
        self.copies = copies.saturating_mul(count.max(1));
        let lowered = lower(self);
        self.copies = copies;
        lowered
    }

    /// `None` if the body is about clocks.
    fn quantifier_loop(
        &mut self,
        op: BinOp,
        binder: &Binder,
        (lo, hi): (i64, i64),
        body: &Node,
    ) -> Result<Option<Expr>> {
        let counter = self.reserve(&[(lo, hi)], body.at)?;
        let bound = Value::Data(counter.clone(), Ty::Int(lo, hi), Mode::ReadOnly);
        let term = self.with([(binder.name.clone(), bound)], |this| this.term(op, body))?;
        let Value::Int(term) = term else { return Ok(None) };
        let ((least, greatest), count) = (self.range(&term), hi - lo + 1);
        let range = match op {
            BinOp::Add => {
                (least.saturating_mul(count).min(0), greatest.saturating_mul(count).max(0))
            }
            _ => (0, 1),
        };
        let result = self.reserve(&[range], body.at)?;
        let (counted, so_far) = (counter.clone().load(), result.clone().load());
        let more = Expr::binary(BinOp::Le, counted.clone(), Expr::Const(hi));
        let open = match op {
            BinOp::And => so_far.clone(),
            BinOp::Or => so_far.clone().negated(),
            _ => Expr::TRUE,
        };
        let turn = vec![
            Stmt::Store(result.clone(), Expr::binary(op, so_far.clone(), term)),
            Stmt::Store(counter.clone(), add(counted, Expr::Const(1))),
        ];
        Ok(Some(so_far.after(vec![
            Stmt::Store(result, Expr::Const((op == BinOp::And).into())),
            Stmt::Store(counter, Expr::Const(lo)),
            Stmt::While(more.and(open), turn),
        ])))
    }

    pub(super) fn conditional(&mut self, parts: &[Node; 3], at: At) -> Result<Value> {
        let before = self.work;
        let test = self.int(&parts[0])?;
        if let Some(known) = test.as_const() {
            return self.value(&parts[if known != 0 { 1 } else { 2 }]);
        }
        let size = self.work - before;
        Ok(match (self.value(&parts[1])?, self.value(&parts[2])?) {
            (Value::Void(a), Value::Void(b) | Value::Int(b)) | (Value::Int(a), Value::Void(b)) => {
                Value::Void(Expr::ite(test, a, b))
            }
            (Value::Channels(a, ty), Value::Channels(b, other)) if ty.has_shape_of(&other) => {
                self.spend((a.len() + b.len()).saturating_mul(size), at)?;
                let a = a.into_iter().map(|(channel, when)| (channel, test.clone().and(when)));
                let b = b
                    .into_iter()
                    .map(|(channel, when)| (channel, test.clone().negated().and(when)));
                Value::Channels(a.chain(b).collect(), ty)
            }
            (a @ Value::Formula(_), b) | (a, b @ Value::Formula(_)) => {
                let case = |test: Expr, value| {
                    let parts =
                        vec![Formula::Holds(Condition::Data(test)), self.to_formula(value, at)?];
                    Ok(join_formulas(BinOp::And, parts))
                };
                let cases = vec![case(test.clone(), a)?, case(test.negated(), b)?];
                Value::of_formula(join_formulas(BinOp::Or, cases))
            }
            (Value::Data(a, ty, mode), b) if ty.bounds().is_none() => {
                let chosen = self.reserve(&ty.ranges(), at)?;
                let (mut then, mut otherwise) = (Vec::new(), Vec::new());
                let subject = || "this value".to_string();
                self.store(
                    &chosen,
                    &ty,
                    Value::Data(a, ty.clone(), mode),
                    &subject,
                    at,
                    &mut then,
                )?;
                self.store(&chosen, &ty, b, &subject, at, &mut otherwise)?;
                super::assign::computed(chosen, ty, vec![Stmt::If(test, then, otherwise)])
            }
            (a, b) => Value::Int(Expr::ite(
                test,
                self.to_int(a, parts[1].at)?,
                self.to_int(b, parts[2].at)?,
            )),
        })
    }
}

fn join_formulas(op: BinOp, formulas: Vec<Formula>) -> Formula {
    let (mut conditions, mut others) = (Vec::new(), Vec::new());
    for formula in formulas {
        match formula {
            Formula::Holds(condition) => conditions.push(condition),
            other => others.push(other),
        }
    }
    let (all, has_conditions) = (op == BinOp::And, !conditions.is_empty());
    let joined =
        Formula::Holds(if all { Condition::all(conditions) } else { Condition::any(conditions) });
    if others.is_empty() {
        return joined;
    }
    if has_conditions {
        others.insert(0, joined);
    }
    if all { Formula::All(others) } else { Formula::Any(others) }
}
