//! Assignments to variables and clocks.

use tioco_model::{Access, Address, BinOp, ClockRef, Expr, Place, Stmt, Visitor};

use super::access::subject_of;
use super::value::minus;
use super::{Lowering, Mode, Ty, Value};
use crate::clike::Result;
use crate::clike::syntax::{At, Kind, Node};

pub(super) type Subject<'a> = &'a dyn Fn() -> String;

impl Lowering {
    /// Lowers an expression whose value nobody reads.
    pub fn effect(&mut self, node: &Node, out: &mut Vec<Stmt>) -> Result<()> {
        if matches!(node.kind, Kind::Assign(..) | Kind::Postfix(..)) {
            return self.assignment(node, false, out).map(drop);
        }
        let expr = match self.value(node)? {
            Value::Void(expr) | Value::Int(expr) => expr,
            Value::Data(place, ..) => place.offset.map_or(Expr::FALSE, |offset| *offset),
            other => return Err(self.mismatch("an assignment or a call", &other, node.at)),
        };
        discard(expr, out);
        Ok(())
    }

    pub(super) fn assignment_value(&mut self, node: &Node) -> Result<Value> {
        let mut statements = Vec::new();
        Ok(match self.assignment(node, true, &mut statements)? {
            Value::Clocks(..) => Value::Void(Expr::FALSE.after(statements)),
            Value::Data(_, ty, _) if ty.bounds().is_none() => {
                Value::Void(Expr::FALSE.after(statements))
            }
            value => Value::Int(self.to_int(value, node.at)?.after(statements)),
        })
    }

    /// Gives the assignment's value, which is right only if it `is_read`.
    fn assignment(&mut self, node: &Node, is_read: bool, out: &mut Vec<Stmt>) -> Result<Value> {
        let (op, left, right) = match &node.kind {
            Kind::Assign(op, parts) => (*op, &parts[0], Ok(&parts[1])),
            Kind::Postfix(target, step) => (Some(BinOp::Add), &**target, Err(*step)),
            _ => return self.value(node),
        };
        if let Kind::Conditional(parts) = &left.kind {
            let [test, then, otherwise] = (**parts).clone();
            let [then, otherwise] = [then, otherwise].map(|target| with_target(node, target));
            let kind = Kind::Conditional(Box::new([test, then, otherwise]));
            let either = Node { kind, at: node.at };
            return match is_read {
                true => self.value(&either),
                false => self.effect(&either, out).map(|()| Value::Void(Expr::FALSE)),
            };
        }
        let mut target = self.value(left)?;
        let mut inner = Vec::new();
        let mut value = match right {
            Ok(right) if op.is_none() => {
                self.deeper(right.at, |this| this.assignment(right, true, &mut inner))?
            }
            Ok(right) => self.value(right)?,
            Err(step) => Value::number(step),
        };
        // The target is worked out first, and only once.
        let interferes = !inner.is_empty() || acts(&value);
        if interferes || is_read || acts(&target) {
            match &mut target {
                Value::Data(Place { offset, .. }, ..)
                | Value::Clocks(ClockRef { offset, .. }, _) => {
                    self.settle(offset, node.at, out)?;
                }
                _ => {}
            }
        }
        out.append(&mut inner);
        if let Some(op) = op {
            value = self.apply(op, target.clone(), value, node.at)?;
        }
        let result = self.put(target, value, left, node.at, out)?;
        match right {
            Err(step) if is_read => {
                Ok(Value::Int(minus(self.to_int(result, node.at)?, Expr::Const(step))))
            }
            _ => Ok(result),
        }
    }

    fn put(
        &mut self,
        target: Value,
        value: Value,
        left: &Node,
        at: At,
        out: &mut Vec<Stmt>,
    ) -> Result<Value> {
        match &target {
            Value::Data(place, ty, Mode::Writable) => {
                self.changes_state |= matches!(place.base, Address::State(_));
                self.store(place, ty, value, &|| subject_of(left), at, out)?;
            }
            Value::Clocks(clock, Ty::Clock) => {
                self.changes_state = true;
                let timed = self.to_timed(value, at)?;
                if timed.minus != ClockRef::ZERO {
                    return Err(self.unsupported("differences of clocks in assignments", at));
                }
                let known = timed.offset.as_const().filter(|_| timed.plus == ClockRef::ZERO);
                let value = self.duration(timed.offset, at);
                out.push(Stmt::SetClock { clock: clock.clone(), source: timed.plus, value });
                if let Some(known) = known {
                    return Ok(Value::number(known));
                }
            }
            _ => {
                return Err(
                    self.error(format!("{} cannot be assigned to", subject_of(left)), left.at)
                );
            }
        }
        Ok(target)
    }

    /// Computes an offset now, so that it can be used later and more than once.
    fn settle(
        &mut self,
        offset: &mut Option<Box<Expr>>,
        at: At,
        out: &mut Vec<Stmt>,
    ) -> Result<()> {
        match offset.take().map(|offset| *offset) {
            None => {}
            Some(Expr::Block(statements, result)) if *result == Expr::Const(0) => {
                out.extend(statements)
            }
            Some(expr) => {
                let temporary = self.reserve(&[self.range(&expr)], at)?;
                out.push(Stmt::Store(temporary.clone(), expr));
                *offset = Some(Box::new(temporary.load()));
            }
        }
        Ok(())
    }

    pub(super) fn store(
        &mut self,
        to: &Place,
        ty: &Ty,
        value: Value,
        subject: Subject,
        at: At,
        out: &mut Vec<Stmt>,
    ) -> Result<()> {
        if let Value::Data(from, own, _) = &value
            && ty.bounds().is_none()
            && own.has_shape_of(ty)
            && own
                .ranges()
                .iter()
                .zip(ty.ranges())
                .all(|(own, (lo, hi))| lo <= own.0 && own.1 <= hi)
        {
            self.spend(ty.width() / 16, at)?;
            out.push(Stmt::Copy { to: to.clone(), from: from.clone(), width: ty.width() as u32 });
            return Ok(());
        }
        let mut to = to.clone();
        if ty.bounds().is_none() {
            self.settle(&mut to.offset, at, out)?;
        }
        for (index, slot) in self.converted(value, ty, subject, at)?.into_iter().enumerate() {
            out.push(Stmt::Store(to.part(index, 1), slot));
        }
        Ok(())
    }

    /// The slots of `value` as a `ty`, with their range checks.
    pub(super) fn converted(
        &mut self,
        value: Value,
        ty: &Ty,
        subject: Subject,
        at: At,
    ) -> Result<Vec<Expr>> {
        let slots = self.slots(value, ty, at)?;
        let convert = |(slot, leaf): (Expr, &Ty)| match (leaf, self.range(&slot)) {
            (Ty::Bool, (0..=1, 0..=1)) => slot,
            (Ty::Bool, _) => slot.truth(),
            _ => self.fit(slot, leaf.bounds().unwrap_or_default(), subject, at),
        };
        Ok(slots.into_iter().zip(ty.leaves()).map(convert).collect())
    }

    /// The slots of a value with the shape of `ty`, to be evaluated in order.
    pub(super) fn slots(&mut self, value: Value, ty: &Ty, at: At) -> Result<Vec<Expr>> {
        let (mut place, mode) = match value {
            value if ty.bounds().is_some() => return Ok(vec![self.to_int(value, at)?]),
            Value::Data(place, own, mode) if own.has_shape_of(ty) => (place, mode),
            other => {
                return Err(self.mismatch("an array or structure of the same shape", &other, at));
            }
        };
        self.spend(ty.width(), at)?;
        let mut before = Vec::new();
        self.settle(&mut place.offset, at, &mut before)?;
        let slot = |index| self.load(place.part(index, 1), mode).after(std::mem::take(&mut before));
        Ok((0..ty.width()).map(slot).collect())
    }
}

/// An array or structure that `statements` leave at `place`.
pub(super) fn computed(place: Place, ty: Ty, statements: Vec<Stmt>) -> Value {
    let offset = Some(Box::new(Expr::Block(statements, Box::new(Expr::Const(0)))));
    Value::Data(Place { offset, ..place }, ty, Mode::ReadOnly)
}

/// The same assignment, to something else.
fn with_target(assignment: &Node, target: Node) -> Node {
    let mut assignment = assignment.clone();
    match &mut assignment.kind {
        Kind::Assign(_, parts) => parts[0] = target,
        Kind::Postfix(own, _) => **own = target,
        _ => unreachable!("it is an assignment"),
    }
    assignment
}

fn discard(expr: Expr, out: &mut Vec<Stmt>) {
    match expr {
        Expr::Const(_) | Expr::Load(Place { offset: None, .. }) => {}
        Expr::Block(statements, result) => {
            out.extend(statements);
            discard(*result, out);
        }
        Expr::Ite(parts) => {
            let [test, a, b] = *parts;
            let (mut then, mut otherwise) = (Vec::new(), Vec::new());
            discard(a, &mut then);
            discard(b, &mut otherwise);
            out.push(Stmt::If(test, then, otherwise));
        }
        expr => out.push(Stmt::Evaluate(expr)),
    }
}

/// Whether working out the value may write anything.
fn acts(value: &Value) -> bool {
    struct Acts(bool);
    impl Visitor for Acts {
        fn on_place(&mut self, _: &Place, access: Access) {
            self.0 |= access != Access::Read;
        }
        fn on_call(&mut self, _: &u32) {
            self.0 = true;
        }
    }
    let mut acts = Acts(false);
    match value {
        Value::Int(expr) => acts.expr(expr),
        Value::Data(place, ..) => acts.place(place, Access::Read),
        Value::Clocks(clock, _) => acts.clock(clock, Access::Read),
        Value::Timed(timed) => acts.expr(&timed.offset),
        _ => {}
    }
    acts.0
}
