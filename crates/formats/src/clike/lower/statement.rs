//! Statements and local variables.

use tioco_model::{Address, BinOp, Expr, Stmt};

use super::declare::zeroes;
use super::operators::MAX_COPIES;
use super::value::add;
use super::{Lowering, Mode, Ty, Value};
use crate::clike::Result;
use crate::clike::syntax::{At, Binder, Body, Declaration, Kind, Name, Node, Statement, Variable};

impl Lowering {
    /// Lowers a block, in a scope of its own.
    pub fn statements(&mut self, statements: &[Statement]) -> Result<Vec<Stmt>> {
        let outer = std::mem::replace(&mut self.in_code, true);
        let lowered = self.with([], |this| {
            let mut out = Vec::new();
            for statement in statements {
                this.statement(statement, &mut out)?;
                if always_returns(&out) {
                    break;
                }
            }
            Ok(out)
        });
        self.in_code = outer;
        lowered
    }

    fn nested(&mut self, statements: &[Statement], at: At) -> Result<Vec<Stmt>> {
        self.deeper(at, |this| this.statements(statements))
    }

    fn statement(&mut self, statement: &Statement, out: &mut Vec<Stmt>) -> Result<()> {
        match statement {
            Statement::Declare(Declaration::Variable(variable)) => self.local(variable, out)?,
            Statement::Declare(Declaration::Function(function)) => {
                return Err(
                    self.error("a function cannot be declared within a function", function.at)
                );
            }
            Statement::Declare(alias) => self.declare(alias)?,
            Statement::Evaluate(node) => self.effect(node, out)?,
            Statement::Block(statements, at) => out.extend(self.nested(statements, *at)?),
            Statement::If(test, then, otherwise) => match self.int(test)? {
                Expr::Const(0) => out.extend(self.nested(otherwise, test.at)?),
                Expr::Const(_) => out.extend(self.nested(then, test.at)?),
                known => out.push(Stmt::If(
                    known,
                    self.nested(then, test.at)?,
                    self.nested(otherwise, test.at)?,
                )),
            },
            Statement::Loop { start, condition, step, body } => {
                if !self.counted_loop(start, condition, step, body, out)? {
                    start.iter().try_for_each(|node| self.effect(node, out))?;
                    let (test, mut turn) =
                        (self.int(condition)?, self.nested(&body.statements, condition.at)?);
                    step.iter().try_for_each(|node| self.effect(node, &mut turn))?;
                    out.push(Stmt::While(test, turn));
                }
            }
            Statement::DoWhile(body, condition) => {
                let again = self.reserve(&[(0, 1)], condition.at)?;
                let mut turn = self.nested(body, condition.at)?;
                turn.push(Stmt::Store(again.clone(), self.int(condition)?.truth()));
                out.extend([
                    Stmt::Store(again.clone(), Expr::TRUE),
                    Stmt::While(again.load(), turn),
                ]);
            }
            Statement::Each(binder, body) => self.each(binder, body, out)?,
            Statement::Return(value, at) => self.give_back(value.as_ref(), *at, out)?,
        }
        Ok(())
    }

    fn local(&mut self, variable: &Variable, out: &mut Vec<Stmt>) -> Result<()> {
        let (ty, at) = (self.type_of(variable)?, variable.at);
        if !ty.is_data() {
            return Err(self.error("a function cannot declare a clock or channel", at));
        }
        self.spend(ty.width(), at)?;
        let slots = match &variable.initial {
            Some(initial) => self.initial_slots(&variable.name, &ty, initial)?,
            None => zeroes(&ty).into_iter().map(Expr::Const).collect(),
        };
        let known: Option<Vec<_>> = slots.iter().map(Expr::as_const).collect();
        let is_fixed = variable.ty.constant
            || self
                .frame
                .as_ref()
                .is_some_and(|frame| !self.is_among(&variable.name, &frame.syntax.body.writes));
        let value = match known {
            Some(known) if is_fixed => self.add_constant(ty, &known, at)?,
            _ => {
                let place = self.reserve(&ty.ranges(), at)?;
                out.extend(
                    slots
                        .into_iter()
                        .enumerate()
                        .map(|(index, slot)| Stmt::Store(place.part(index, 1), slot)),
                );
                Value::Data(
                    place,
                    ty,
                    if variable.ty.constant { Mode::ReadOnly } else { Mode::Writable },
                )
            }
        };
        self.bind(&variable.name, value, at)
    }

    fn give_back(&mut self, node: Option<&Node>, at: At, out: &mut Vec<Stmt>) -> Result<()> {
        let Some(frame) = &self.frame else {
            return Err(self.error("`return` outside a function", at));
        };
        let (name, ty, result) =
            (frame.syntax.name.clone(), frame.ty.clone(), frame.result.clone());
        let subject = || format!("the result of `{name}`");
        let mut returned = Expr::Const(0);
        match (node, &ty, result) {
            (None, Ty::Void, _) => {}
            (None, ..) => return Err(self.error(format!("`{name}` must return a value"), at)),
            (Some(node), Ty::Void, _) => self.effect(node, out)?,
            (Some(node), _, Some(result)) => {
                let value = self.value(node)?;
                self.store(&result, &ty, value, &subject, node.at, out)?;
            }
            (Some(node), _, None) => {
                let value = self.value(node)?;
                returned = self.converted(value, &ty, &subject, node.at)?.remove(0);
            }
        }
        let (lo, hi) = self.range(&returned);
        if let Some(frame) = &mut self.frame {
            frame.returned =
                Some(frame.returned.map_or((lo, hi), |old| (old.0.min(lo), old.1.max(hi))));
        }
        out.push(Stmt::Return(returned));
        Ok(())
    }

    fn each(&mut self, binder: &Binder, body: &Body, out: &mut Vec<Stmt>) -> Result<()> {
        let ((lo, hi), at) = (self.domain(&binder.ty)?, binder.ty.at);
        if body.writes.iter().any(|write| write.name == binder.name && write.passed_to.is_none()) {
            return Err(
                self.unsupported("assignments to the variable of a `for (i : type)` loop", at)
            );
        }
        let is_lent = self.is_among(&binder.name, &body.writes);
        if !is_lent && self.unrolls((hi - lo + 1) as usize) {
            return self.unroll(&binder.name, &(lo..=hi).collect::<Vec<_>>(), body, at, out);
        }
        let counter = self.reserve(&[(lo, hi)], at)?;
        let bound = Value::Data(counter.clone(), Ty::Int(lo, hi), Mode::ReadOnly);
        let mut turn =
            self.with([(binder.name.clone(), bound)], |this| this.nested(&body.statements, at))?;
        turn.push(Stmt::Store(counter.clone(), add(counter.clone().load(), Expr::Const(1))));
        let more = Expr::binary(BinOp::Le, counter.clone().load(), Expr::Const(hi));
        out.extend([Stmt::Store(counter, Expr::Const(lo)), Stmt::While(more, turn)]);
        Ok(())
    }

    fn unroll(
        &mut self,
        name: &Name,
        values: &[i64],
        body: &Body,
        at: At,
        out: &mut Vec<Stmt>,
    ) -> Result<()> {
        self.copied(values.len(), |this| {
            for &value in values {
                let bound = [(name.clone(), Value::number(value))];
                out.extend(this.with(bound, |this| this.nested(&body.statements, at))?);
                if always_returns(out) {
                    break;
                }
            }
            Ok(())
        })
    }

    /// Unrolls `for (i = a; test; i += b)` if `i` is a local whose values are few and known.
    fn counted_loop(
        &mut self,
        start: &[Node],
        condition: &Node,
        step: &[Node],
        body: &Body,
        out: &mut Vec<Stmt>,
    ) -> Result<bool> {
        let ([Node { kind: Kind::Assign(None, first), .. }], [step]) = (start, step) else {
            return Ok(false);
        };
        let Kind::Name(name) = &first[0].kind else { return Ok(false) };
        let Some(Value::Data(counter, ty, Mode::Writable)) = self.find(name).cloned() else {
            return Ok(false);
        };
        // A parameter may be a reference, which another name can change.
        let is_parameter = self
            .frame
            .as_ref()
            .is_some_and(|frame| frame.syntax.parameters.iter().any(|own| own.name == *name));
        let (Address::Scratch(_), Ty::Plain | Ty::Int(..), Some((lo, hi))) =
            (counter.base, &ty, ty.bounds())
        else {
            return Ok(false);
        };
        if is_parameter || self.is_among(name, &body.writes) {
            return Ok(false);
        }
        let mut values = Vec::new();
        let mut next = self.int(&first[1])?.as_const();
        while let Some(value) =
            next.filter(|value| (lo..=hi).contains(value) && values.len() <= MAX_COPIES)
        {
            let bound = [(name.clone(), Value::number(value))];
            // Code that assigns to the counter cannot be lowered with a constant in its place.
            let turn = self.with(bound, |this| {
                Some((this.int(condition).ok()?.as_const()?, this.stepped(name, value, step)))
            });
            match turn {
                Some((0, _)) if self.unrolls(values.len()) => {
                    self.unroll(name, &values, body, condition.at, out)?;
                    if !always_returns(out) {
                        out.push(Stmt::Store(counter, Expr::Const(value)));
                    }
                    return Ok(true);
                }
                None | Some((0, _)) => break,
                Some((_, stepped)) => next = stepped,
            }
            values.push(value);
        }
        Ok(false)
    }

    /// The value of the counter `name` after `step`.
    fn stepped(&mut self, name: &str, value: i64, step: &Node) -> Option<i64> {
        match &step.kind {
            Kind::Postfix(target, by) if target.is_name(name) => Some(value + by),
            Kind::Assign(op, parts) if parts[0].is_name(name) => {
                let right = self.int(&parts[1]).ok()?.as_const()?;
                op.map_or(Some(right), |op| op.apply(value, right))
            }
            _ => None,
        }
    }
}

pub(super) fn always_returns(statements: &[Stmt]) -> bool {
    match statements.last() {
        Some(Stmt::Return(_)) => true,
        Some(Stmt::If(_, then, otherwise)) => always_returns(then) && always_returns(otherwise),
        _ => false,
    }
}
