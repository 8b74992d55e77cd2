//! The statements of an edge.

use tioco_model::{ClockRef, Expr, Place, Stmt, Type};

use super::Lowering;
use super::calls::built_in;
use super::collections::Change;
use super::scope::Entity;
use super::types::described;
use super::value::{Held, Subject, Value};
use crate::Result;
use crate::syntax::ast::{self, ExprKind, Statement};

impl<'a> Lowering<'a> {
    pub(super) fn updates(&mut self, statements: &'a [Statement]) -> Result<Vec<Stmt>> {
        Ok(self.block(|it| it.collecting(|it| it.all(statements, Self::statement)))?.1)
    }

    fn statement(&mut self, statement: &'a Statement) -> Result<()> {
        match statement {
            Statement::Assign(target, value) => self.assign(target, value)?,
            Statement::Let(binding) => self.define_local(binding)?,
            Statement::For(binder, body) => {
                let turns = self.each(binder, |it| it.updates(body))?;
                self.context.pending.extend(turns.into_iter().flatten());
            }
            Statement::If(test, then, otherwise) => {
                let test = self.test(test);
                let known = test.as_ref().ok().and_then(Expr::as_const);
                let then = self.lenient_if(known == Some(0), |it| it.updates(then));
                let otherwise = self.lenient_if(known == Some(1), |it| it.updates(otherwise));
                match (test?, then?, otherwise?) {
                    (Expr::Const(0), _, taken) | (Expr::Const(_), taken, _) => {
                        self.context.pending.extend(taken)
                    }
                    (test, then, otherwise) => self.emit(Stmt::If(test, then, otherwise)),
                }
            }
        }
        Ok(())
    }

    fn assign(&mut self, target: &'a ast::Expr, value: &'a ast::Expr) -> Result<()> {
        let subject = Subject::new("", target.at, value.at);
        if let Some(clock) = self.clock(target)? {
            let value = self.expr_as(value, &Type::Duration, &subject)?.into_expr();
            self.emit(Stmt::SetClock { clock, source: ClockRef::ZERO, value });
            return Ok(());
        }
        let (ty, mut place) = self.target(target)?;
        if ty.width() > 1 {
            place = self.pinned(place, target.at)?;
        }
        if let ExprKind::Call(callee, arguments) = &value.kind
            && let Some((name, count)) = built_in(callee)
            && let Some(change) = Change::named(name)
            && arguments
                .first()
                .is_some_and(|first| self.text(first.value.at) == self.text(target.at))
            && !matches!(self.path(callee, None)?, Some(Entity::Function(_) | Entity::Type(_)))
        {
            let arguments = self.positional(name, count, arguments, value.at)?;
            return self.change(change, &ty, &place, &arguments, value.at);
        }
        let mut value = self.expr_as(value, &ty, &subject)?;
        if ty.width() > 1 && matches!(value.held, Held::Computed(_)) {
            value = self.snapshot(value, target.at)?;
        }
        self.store(&place, value);
        Ok(())
    }

    fn target(&mut self, expr: &'a ast::Expr) -> Result<(Type, Place)> {
        let part = match &expr.kind {
            ExprKind::Field(record, field) => {
                let (ty, place) = self.deeper(expr.at, |it| it.target(record))?;
                self.field(&Value::stored(ty, place), field)?
            }
            ExprKind::Index(container, indices) => {
                let (ty, place) = self.deeper(expr.at, |it| it.target(container))?;
                if let Type::Set(..) = ty {
                    let message =
                        format!("the elements of {} cannot be assigned to", described(&ty));
                    return self.fail_with(message, expr.at, "use `insert` and `remove`");
                }
                self.element(Value::stored(ty, place), container.at, indices, expr.at)?
            }
            _ => {
                return match self.path(expr, None)? {
                    Some(Entity::Variable(ty, place)) => Ok((ty, place)),
                    found => self.misnamed(expr, found.as_ref(), "variable"),
                };
            }
        };
        let ty = part.ty.clone();
        Ok((ty, self.place_of(part, expr.at)?))
    }
}
