//! The values that a label sends, binds or matches, and the code that reads them.

use tioco_model::{Address, BinOp, Condition, Direction, Edge, Expr, Parameter, Place, Type};

use super::scope::{Entity, Item};
use super::types::is_scalar;
use super::value::{Subject, Value};
use super::{Lowering, Role, counted};
use crate::Result;
use crate::syntax::ast::{self, At, Carried, Declared, Name};

/// What the values of a label come to.
#[derive(Default)]
struct Carrying {
    sends: Vec<Option<Expr>>,
    /// Tests that come before the guard, and after it.
    fresh: Vec<Expr>,
    matches: Vec<Expr>,
}

impl<'a> Lowering<'a> {
    /// All of an edge but its ends, port and urgency. The label's names stay bound.
    pub(super) fn edge_body(&mut self, edge: &'a ast::Edge) -> Result<Edge> {
        let (mut frame, mut carrying) = (0, Carrying::default());
        if edge.direction != Direction::Internal {
            frame = self.frame(&edge.action)?;
            carrying = self.carrying(edge, frame)?;
        }
        let guard = edge.guard.as_ref().map_or(Ok(Condition::TRUE), |guard| self.condition(guard));
        let is_dead = guard.as_ref().is_ok_and(|guard| *guard == Condition::FALSE);
        let updates = self.lenient_if(is_dead, |it| it.updates(&edge.updates))?;
        let [fresh, matches] =
            [carrying.fresh, carrying.matches].map(|tests| Condition::Data(Expr::all(tests)));
        let guard = Condition::all([fresh, guard?, matches]);
        Ok(Edge {
            frame,
            sends: carrying.sends,
            guard,
            updates,
            ..Edge::new(0, 0, 0, &self.span(edge.at))
        })
    }

    fn frame(&mut self, action: &Name) -> Result<u32> {
        let family = &self.unit.families[&action.text];
        if let Some(frame) = family.frame {
            return Ok(frame);
        }
        let frame = self.unit.network.scratch.len() as u32;
        for parameter in family.parameters.clone() {
            self.temporary(&parameter.ty, action.at)?;
        }
        self.unit.families.entry_ref(&action.text).and_modify(|family| family.frame = Some(frame));
        Ok(frame)
    }

    fn carrying(&mut self, edge: &'a ast::Edge, frame: u32) -> Result<Carrying> {
        let family = &self.unit.families[&edge.action.text];
        let (parameters, watches) = (family.parameters.clone(), self.unit.role == Role::Purpose);
        if edge.values.len() != parameters.len() && !(watches && edge.values.is_empty()) {
            let message = format!(
                "`{}` carries {}, not {}",
                edge.action.text,
                counted(parameters.len(), "value"),
                edge.values.len()
            );
            let error = self.error(message, edge.label).at(&family.span, "declared here");
            return Err(self.report(error.help("`_` stands for a value that does not matter")));
        }
        self.distinct(edge.values.iter().filter_map(|carried| match carried {
            Carried::Bound(name) | Carried::Fresh(name) => Some(name),
            Carried::Value(_) => None,
        }));
        let (mut carrying, mut next, mut made) = (Carrying::default(), frame, Vec::new());
        self.all(edge.values.iter().zip(&parameters), |it, (carried, parameter)| {
            let width = parameter.ty.width();
            it.spend(width, edge.label)?;
            let own =
                Value::stored(parameter.ty.clone(), Place::new(Address::Scratch(next), width));
            next += width as u32;
            let name = match carried {
                Carried::Value(expr) if watches => {
                    return it.matching(expr, own).map(|test| carrying.matches.push(test));
                }
                Carried::Value(expr) => {
                    return it
                        .sent(expr, parameter, edge.action.at)
                        .map(|slots| carrying.sends.extend(slots.into_iter().map(Some)));
                }
                Carried::Bound(name) => name,
                Carried::Fresh(name) => {
                    carrying.fresh.push(it.is_fresh(&own, &made, name)?);
                    made.push(own.clone());
                    name
                }
            };
            it.refuse_shadowing(name)?;
            it.bind(name, Some(Entity::Bound(own)));
            if edge.direction == Direction::Output && !watches {
                carrying.sends.resize(carrying.sends.len() + width, None);
            }
            Ok(())
        })?;
        Ok(carrying)
    }

    /// `a?(n)` with a variable or a constant `n` looks like a test or an assignment, and is neither.
    fn refuse_shadowing(&mut self, name: &'a Name) -> Result<()> {
        let text = name.text.as_str();
        let is_data = |item: &Item| {
            matches!(
                item.declaration.kind,
                Declared::Variable(..) | Declared::Clock(_) | Declared::Constant(..)
            ) || item.declaration.name.text != text
        };
        let scopes = [&self.unit.members, &self.globals[self.context.file]];
        let is_taken = scopes.iter().filter_map(|scope| scope.get(text)).flatten().any(is_data)
            || self.unit.given.contains_key(text)
            || self.context.locals.iter().any(|(local, _)| *local == text);
        if is_taken {
            let help =
                format!("bind another name, then test it or assign it, as in `when new == {text}`");
            return self.fail_with(
                format!("a label binds new names, but `{text}` is in use"),
                name.at,
                help,
            );
        }
        Ok(())
    }

    fn sent(
        &mut self,
        expr: &'a ast::Expr,
        parameter: &Parameter,
        action: At,
    ) -> Result<Vec<Expr>> {
        let prefix = format!("`{}` of ", parameter.name);
        let (value, setup) = self.collecting(|it| {
            let value = it.expr_as(expr, &parameter.ty, &Subject::new(&prefix, action, expr.at))?;
            if is_scalar(&value.ty) { Ok(value) } else { it.shareable(value, expr.at) }
        })?;
        let mut slots = value.into_slots();
        slots[0] = std::mem::replace(&mut slots[0], Expr::FALSE).after(setup);
        Ok(slots)
    }

    /// Whether the value that a purpose sees is the one that it names.
    fn matching(&mut self, expr: &'a ast::Expr, seen: Value) -> Result<Expr> {
        let (wanted, setup) = self.collecting(|it| {
            let wanted = it.expr(expr, Some(&seen.ty))?;
            if is_scalar(&wanted.ty) { Ok(wanted) } else { it.shareable(wanted, expr.at) }
        })?;
        let (_, seen, wanted) = self.unify(seen, wanted, expr.at)?;
        Ok(seen.equals(wanted).after(setup))
    }

    fn is_fresh(&mut self, value: &Value, made: &[Value], name: &Name) -> Result<Expr> {
        if self.unit.role == Role::Purpose {
            return self.fail_with(
                "a purpose makes no values",
                name.at,
                "write `any` instead of `fresh`",
            );
        }
        if !matches!(value.ty, Type::Text | Type::Opaque(_)) {
            let message = format!("only text and opaque values can be `fresh`, not `{}`", value.ty);
            return self.fail_with(message, name.at, "write `any` and a guard");
        }
        self.spend(self.unit.network.slots.len(), name.at)?;
        let kind = value.ty.slots().remove(0).symbol;
        let slots = self.unit.network.slots.iter().enumerate();
        let held = slots
            .filter(|(_, slot)| slot.symbol == kind)
            .map(|(at, _)| Place::state(at as u32).load());
        let made =
            made.iter().filter(|other| other.ty == value.ty).map(|other| other.clone().into_expr());
        let taken = [Expr::FALSE].into_iter().chain(held).chain(made);
        Ok(Expr::all(taken.map(|other| Expr::binary(BinOp::Ne, value.clone().into_expr(), other))))
    }
}
