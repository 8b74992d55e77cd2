//! Expressions over data.

use tioco_model::{BinOp, Expr, Place, Slot, Stmt, Type};

use super::Lowering;
use super::scope::Entity;
use super::types::{INTEGER, described, is_scalar};
use super::value::{Constant, Subject, Value};
use crate::Result;
use crate::syntax::ast::{self, At, Binder, ExprKind, Let, Name};

/// The type of `a op b` for integers.
fn integer_result(op: BinOp, a: &Type, b: &Type) -> Type {
    let operands = Expr::Binary(op, Box::new([0, 1].map(|slot| Place::state(slot).load())));
    let slots = [a, b].map(|ty| match *ty {
        Type::Int { lo, hi } => Slot::int(lo, hi),
        _ => Slot::int(i64::MIN, i64::MAX),
    });
    let (lo, hi) = operands.range(&slots, &|_| None);
    Type::Int { lo, hi }
}

impl<'a> Lowering<'a> {
    /// `hint` gives `none`, lists and variants their type; it never restricts a range.
    pub(super) fn expr(&mut self, expr: &'a ast::Expr, hint: Option<&Type>) -> Result<Value> {
        let (value, setup) =
            self.collecting(|it| it.deeper(expr.at, |it| it.unscoped(expr, hint)))?;
        if is_scalar(&value.ty) && !setup.is_empty() {
            // Carrying its own statements, a scalar can be skipped by `&&`, `||` and `if`.
            return Ok(Value::scalar(value.ty.clone(), value.into_expr().after(setup)));
        }
        self.context.pending.extend(setup);
        Ok(value)
    }

    pub(super) fn expr_as(
        &mut self,
        expr: &'a ast::Expr,
        ty: &Type,
        subject: &Subject,
    ) -> Result<Value> {
        let value = self.expr(expr, Some(ty))?;
        self.convert(value, ty, subject)
    }

    pub(super) fn scalar_as(&mut self, expr: &'a ast::Expr, ty: &Type) -> Result<Value> {
        self.expr_as(expr, ty, &Subject::new("", expr.at, expr.at))
    }

    /// Whether the expression tends to take its type from what it is compared or paired with.
    pub(super) fn wants_hint(&self, expr: &ast::Expr) -> bool {
        match &expr.kind {
            ExprKind::List(_) | ExprKind::Repeat(_) => true,
            ExprKind::Call(callee, _) => callee.as_name() == Some("some"),
            _ => expr.as_name().is_some_and(|name| !self.is_plain(name)),
        }
    }

    fn unscoped(&mut self, expr: &'a ast::Expr, hint: Option<&Type>) -> Result<Value> {
        let at = expr.at;
        match &expr.kind {
            ExprKind::Int(value) => Ok(Value::integer(*value)),
            ExprKind::Duration(value) => Ok(Value::scalar(Type::Duration, Expr::Const(*value))),
            ExprKind::Bool(value) => Ok(Value::scalar(Type::Bool, Expr::Const((*value).into()))),
            ExprKind::Text(text) => self.spend(text.len() / 64, at).map(|()| self.literal(text)),
            ExprKind::Name(_) | ExprKind::Field(..) => self.named(expr, hint),
            ExprKind::Index(container, indices) => self.indexed(container, indices, at),
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, hint, at),
            ExprKind::List(elements) => self.list(elements, hint, at),
            ExprKind::Repeat(parts) => self.repeated(parts, hint, at),
            ExprKind::Negate(operand) => self.subtracted_from(0, operand),
            ExprKind::Complement(operand) => self.subtracted_from(-1, operand),
            ExprKind::Binary(op, operands) => self.binary(*op, operands, at),
            ExprKind::If(parts) => self.choice(parts, hint, at),
            ExprKind::Sum(binder, term) => self.sum(binder, term),
            ExprKind::Block(bindings, result) => self.block(|it| {
                let bound = it.all(bindings, Self::define_local);
                it.expr(result, hint).and_then(|value| bound.map(|_| value))
            }),
            ExprKind::Not(_)
            | ExprKind::Logic(..)
            | ExprKind::Compare(..)
            | ExprKind::Quantified(..) => {
                self.test(expr).map(|test| Value::scalar(Type::Bool, test))
            }
        }
    }

    fn literal(&mut self, text: &str) -> Value {
        self.texts.intern(text);
        Value::scalar(Type::Text, Expr::Const(self.unit.network.literals.intern(text)))
    }

    fn named(&mut self, expr: &'a ast::Expr, hint: Option<&Type>) -> Result<Value> {
        match (self.path(expr, hint)?, &expr.kind) {
            (Some(Entity::Constant(constant)), _) => self.value_of(&constant, expr.at),
            (Some(Entity::Variable(ty, place)), _) => {
                self.context.varying += 1;
                Ok(Value::stored(ty, place))
            }
            (Some(Entity::Bound(value)), _) => {
                self.context.varying += 1;
                Ok(value)
            }
            (Some(Entity::Clock(..)), _) => self.misused_clock(expr.at),
            (None, ExprKind::Field(record, field)) => {
                let value = self.expr(record, None)?;
                self.field(&value, field)
            }
            (None, ExprKind::Name(name)) if name == "none" => self.nothing(hint, expr.at),
            (found, _) => self.misnamed(expr, found.as_ref(), "value"),
        }
    }

    fn nothing(&mut self, hint: Option<&Type>, at: At) -> Result<Value> {
        match hint {
            Some(ty @ Type::Optional(_)) => self.zeros(ty, at),
            Some(ty) => self.fail(format!("expected {}, found `none`", described(ty)), at),
            None => self.fail_with("the type of `none` is unknown here", at, "declare the type"),
        }
    }

    pub(super) fn zeros(&mut self, ty: &Type, at: At) -> Result<Value> {
        self.spend(ty.width(), at)?;
        Ok(Value::computed(ty.clone(), vec![Expr::FALSE; ty.width()]))
    }

    pub(super) fn field(&mut self, value: &Value, name: &Name) -> Result<Value> {
        let fields = if let Type::Record(record) = &value.ty { &record.fields[..] } else { &[] };
        let mut skip = 0;
        for (field, ty) in fields {
            if *field == name.text {
                return Ok(value.part(skip, ty));
            }
            skip += ty.width();
        }
        let mut error =
            self.error(format!("{} has no field `{}`", described(&value.ty), name.text), name.at);
        if let Type::Optional(_) = value.ty {
            error = error.help("unwrap it with `value(…)`");
        } else if super::calls::BUILT_INS.iter().any(|(known, _)| *known == name.text) {
            error = error.help(format!("it is a function: write `{}(…)`", name.text));
        }
        Err(self.report(error.suggest(&name.text, fields.iter().map(|(field, _)| field.as_str()))))
    }

    fn indexed(
        &mut self,
        container: &'a ast::Expr,
        indices: &'a [ast::Expr],
        at: At,
    ) -> Result<Value> {
        let value = self.expr(container, None)?;
        self.element(value, container.at, indices, at)
    }

    pub(super) fn element(
        &mut self,
        value: Value,
        name: At,
        indices: &'a [ast::Expr],
        at: At,
    ) -> Result<Value> {
        let (Type::Array(element, room) | Type::Queue(element, room) | Type::Set(element, room)) =
            value.ty.clone()
        else {
            return self.fail(format!("{} cannot be indexed", described(&value.ty)), at);
        };
        let mut index = self.index(indices, room, name, at)?;
        let (mut value, mut skip) = (value, 0);
        if !matches!(value.ty, Type::Array(..)) {
            value = self.shareable(value, at)?;
            index = self
                .shareable(Value::scalar(Type::Int { lo: 0, hi: i64::from(room) - 1 }, index), at)?
                .into_expr();
            let left = Expr::binary(BinOp::Sub, value.clone().into_expr(), index.clone());
            self.require(
                left,
                1,
                room.into(),
                &Subject::new("the number of elements from the index on in ", name, at),
            )?;
            skip = 1;
        }
        let width = element.width();
        if let Expr::Const(index) = index {
            return Ok(value.part(skip + index as usize * width, &element));
        }
        let elements = self.place_of(value, at)?.part(skip, room as usize * width);
        Ok(Value::stored((*element).clone(), elements.element(index, width)))
    }

    /// The one index in `indices`, checked against the length.
    pub(super) fn index(
        &mut self,
        indices: &'a [ast::Expr],
        length: u32,
        name: At,
        at: At,
    ) -> Result<Expr> {
        let [index] = indices else {
            return self.fail_with(
                "expected one index",
                at,
                "an array of arrays is read as `a[i][j]`",
            );
        };
        let value = self.expr(index, None)?;
        if super::types::values_of(&value.ty).is_none() {
            return self.mismatch(&INTEGER, &value.ty, index.at);
        }
        self.bounded(
            value.into_expr(),
            0,
            i64::from(length) - 1,
            &Subject::new("the index of ", name, index.at),
        )
    }

    /// Makes it a model error for `expr` to be out of range.
    pub(super) fn require(
        &mut self,
        expr: Expr,
        lo: i64,
        hi: i64,
        subject: &Subject,
    ) -> Result<()> {
        if let checked @ Expr::Checked(..) = self.bounded(expr, lo, hi, subject)? {
            self.emit(Stmt::Evaluate(checked));
        }
        Ok(())
    }

    fn subtracted_from(&mut self, from: i64, operand: &'a ast::Expr) -> Result<Value> {
        let value = self.expr(operand, None)?;
        self.arithmetic(BinOp::Sub, Value::integer(from), value, operand.at)
    }

    fn binary(&mut self, op: BinOp, [left, right]: &'a [ast::Expr; 2], at: At) -> Result<Value> {
        let (left, right) = (self.expr(left, None), self.expr(right, None));
        self.arithmetic(op, left?, right?, at)
    }

    pub(super) fn arithmetic(
        &mut self,
        op: BinOp,
        mut a: Value,
        mut b: Value,
        at: At,
    ) -> Result<Value> {
        use BinOp::{Add, Div, Max, Min, Mul, Rem, Sub};
        use Type::{Duration, Int};
        if matches!(op, Add | Sub | Min | Max) {
            a = a.towards(&b.ty);
            b = b.towards(&a.ty);
        }
        let ty = match (op, &a.ty, &b.ty) {
            (_, Int { .. }, Int { .. }) => integer_result(op, &a.ty, &b.ty),
            (Add | Sub | Min | Max | Rem, Duration, Duration) => Duration,
            (Mul | Div, Duration, Int { .. }) | (Mul, Int { .. }, Duration) => Duration,
            (Div, Duration, Duration) => INTEGER,
            _ => {
                let (left, right) = (described(&a.ty), described(&b.ty));
                let error =
                    self.error(format!("this operation does not take {left} and {right}"), at);
                return Err(self.report(match (&a.ty, &b.ty) {
                    (Duration, Int { .. }) | (Int { .. }, Duration) => {
                        error.help("an integer times a duration is a duration, as in `n * 1ms`")
                    }
                    (Type::Bool, Type::Bool) => error.help("combine conditions with `&&` and `||`"),
                    _ => error,
                }));
            }
        };
        let (a, b) = (a.into_expr(), b.into_expr());
        if !self.context.lenient {
            let fault = match (op, a.as_const(), b.as_const()) {
                (Div | Rem, _, Some(0)) => Some("division by zero"),
                (_, Some(a), Some(b)) if op.apply(a, b).is_none() => {
                    Some("the result does not fit in 64 bits")
                }
                _ => None,
            };
            if let Some(fault) = fault {
                return Err(self.bad_value(self.error(fault, at)));
            }
        }
        Ok(Value::scalar(ty, Expr::binary(op, a, b)))
    }

    fn choice(
        &mut self,
        [condition, then, otherwise]: &'a [ast::Expr; 3],
        hint: Option<&Type>,
        at: At,
    ) -> Result<Value> {
        let mut condition = self.test(condition)?;
        let mut branches = [then, otherwise];
        if hint.is_none() && self.wants_hint(then) {
            branches.reverse();
            condition = condition.negated();
        }
        let mut branch = |expr, hint: Option<&Type>, is_dead| {
            self.lenient_if(is_dead, |it| it.collecting(|it| it.expr(expr, hint)))
        };
        let (first, first_setup) = branch(branches[0], hint, condition == Expr::FALSE)?;
        let (second, second_setup) =
            branch(branches[1], hint.or(Some(&first.ty)), condition == Expr::TRUE)?;
        let (ty, first, second) = self.unify(first, second, branches[1].at)?;
        if is_scalar(&ty) {
            return Ok(Value::scalar(
                ty,
                Expr::ite(condition, first.into_expr(), second.into_expr()),
            ));
        }
        let result = self.temporary(&ty, at)?;
        let [then, otherwise] =
            [(first, first_setup), (second, second_setup)].map(|(value, setup)| {
                let outer = std::mem::replace(&mut self.context.pending, setup);
                self.store(&result, value);
                std::mem::replace(&mut self.context.pending, outer)
            });
        self.emit(Stmt::If(condition, then, otherwise));
        Ok(Value::stored(ty, result))
    }

    fn sum(&mut self, binder: &'a Binder, term: &'a ast::Expr) -> Result<Value> {
        let (mut ty, mut terms) = (Type::Int { lo: 0, hi: 0 }, Vec::new());
        for value in self.each(binder, |it| it.expr(term, None))? {
            ty = match value.ty {
                Type::Duration => Type::Duration,
                Type::Int { .. } => integer_result(BinOp::Add, &ty, &value.ty),
                Type::Bool => integer_result(BinOp::Add, &ty, &Type::Int { lo: 0, hi: 1 }),
                _ => return self.mismatch(&INTEGER, &value.ty, term.at),
            };
            terms.push(value.into_expr());
        }
        Ok(Value::scalar(ty, Expr::joined(BinOp::Add, terms).unwrap_or(Expr::FALSE)))
    }

    pub(super) fn define_local(&mut self, Let { name, ty, value }: &'a Let) -> Result<()> {
        let lowered = self.folded(value.at, |it| match ty {
            Some(ty) => it
                .ty(ty)
                .and_then(|ty| it.expr_as(value, &ty, &Subject::new("", name.at, value.at))),
            None => it.expr(value, None),
        });
        let local = lowered.and_then(|value| match value.constants() {
            Some(slots) => Ok(Entity::Constant(Constant { ty: value.ty, slots: slots.into() })),
            None => self.snapshot(value, name.at).map(Entity::Bound),
        });
        self.bind(name, local.clone().ok());
        local.map(drop)
    }
}
