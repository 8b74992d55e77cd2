//! Functions, records' constructors and the built-ins.

use std::rc::Rc;

use tioco_model::external::External;
use tioco_model::{
    Action, BinOp, Direction, Expr, Footprint, Function, Parameter, Place, Stmt, Type, Visitor,
};

use super::collections::Change;
use super::scope::Entity;
use super::types::{element_of, is_scalar};
use super::value::{Subject, Value};
use super::{Lowering, counted};
use crate::Result;
use crate::limits::MAX_CODE;
use crate::syntax::ast::{self, Argument, At, Name};

/// With the number of arguments.
pub const BUILT_INS: [(&str, usize); 14] = [
    ("some", 1),
    ("value", 1),
    ("len", 1),
    ("empty", 1),
    ("full", 1),
    ("front", 1),
    ("push", 2),
    ("pop", 1),
    ("insert", 2),
    ("remove", 2),
    ("contains", 2),
    ("min", 2),
    ("max", 2),
    ("abs", 1),
];

/// A function as it is in the network at hand.
pub struct Signature {
    index: u32,
    parameters: Vec<(String, Type)>,
    result: Type,
    /// Where it leaves an aggregate.
    leaves: Option<Place>,
    /// It reads variables, or calls an `extern fn`, which compiling never does.
    needs_a_run: bool,
    depth: usize,
    /// The most operations that one call runs.
    work: usize,
}

impl<'a> Lowering<'a> {
    pub(super) fn function(
        &mut self,
        name: &Name,
        function: &'a ast::Function,
    ) -> Result<Rc<Signature>> {
        let types = self.binder_types(&function.parameters);
        let declared = function.result.as_ref().map(|ty| self.ty(ty)).transpose();
        let (types, declared) = (types?, declared?);
        let first = self.unit.network.scratch.len() as u32;
        let mut arguments = Vec::new();
        for (parameter, ty) in function.parameters.iter().zip(&types) {
            let place = self.temporary(ty, parameter.name.at)?;
            arguments.push(Value::stored(ty.clone(), place.clone()));
            self.bind(&parameter.name, Some(Entity::Bound(Value::stored(ty.clone(), place))));
        }

        let outer = std::mem::replace(&mut self.spent.deepest, self.spent.depth);
        let (body, code, called) =
            (&function.body, self.spent.code, std::mem::take(&mut self.spent.called));
        let value = match (body, &declared) {
            (Some(body), Some(ty)) => {
                self.expr_as(body, ty, &Subject::new("the result of ", name.at, body.at))
            }
            (Some(body), None) => self.expr(body, None),
            (None, ty) => {
                self.external(name, arguments, ty.clone().expect("the parser asks for it"))
            }
        };
        let depth = self.spent.deepest - self.spent.depth;
        self.spent.deepest = self.spent.deepest.max(outer);

        let work = std::mem::replace(&mut self.spent.called, called)
            .saturating_add(self.spent.code - code);

        let (value, mut leaves) = (value?, None);
        if work > MAX_CODE {
            return self.fail(
                format!(
                    "a call of `{}` runs more than {MAX_CODE} operations, the limit",
                    name.text
                ),
                name.at,
            );
        }
        let result = value.ty.clone();
        if is_scalar(&result) {
            self.emit(Stmt::Return(value.into_expr()));
        } else {
            leaves = Some(self.copied(value, name.at)?);
        }
        let body = std::mem::take(&mut self.context.pending);
        let Footprint { reads, calls_external, .. } =
            Footprint::of(&self.unit.network, |it| it.statements(&body));
        let (index, span) = (self.unit.network.functions.len() as u32, self.span(name.at));
        self.unit.network.functions.push(Function {
            name: name.text.clone(),
            parameters: first,
            body,
            external: None,
            span,
        });
        let parameters =
            function.parameters.iter().map(|it| it.name.text.clone()).zip(types).collect();
        Ok(Rc::new(Signature {
            index,
            parameters,
            result,
            leaves,
            needs_a_run: !reads.is_empty() || calls_external,
            work,
            depth,
        }))
    }

    /// The result of an `extern fn`: one call of the function outside for each slot.
    fn external(&mut self, name: &Name, arguments: Vec<Value>, result: Type) -> Result<Value> {
        let parameter = |own: &Value| Parameter { name: String::new(), ty: own.ty.clone() };
        let (span, parameters) = (self.span(name.at), arguments.iter().map(parameter).collect());
        let arguments: Vec<_> = arguments.into_iter().flat_map(Value::into_slots).collect();
        self.spend(result.width().saturating_mul(arguments.len() + 1), name.at)?;
        let (text, direction) = (name.text.clone(), Direction::Internal);
        let head = Action { name: text.clone(), direction, parameters, span: span.clone() };
        let network = &mut self.unit.network;
        let index = network.functions.len() as u32;
        let function = Function {
            name: text,
            parameters: network.add_scratch(&vec![0; arguments.len() + 1]),
            body: Vec::new(),
            external: Some(External::new(head, result.clone()).into()),
            span: span.clone(),
        };
        network.functions.push(function);
        let slots = (0..).zip(result.slots()).map(|(at, slot)| {
            let call = Expr::Call(index, [&[Expr::Const(at)], &arguments[..]].concat());
            call.checked(slot.lo, slot.hi, format!("the result of `{}`", name.text), &span)
        });
        Ok(Value::computed(result.clone(), slots.collect()))
    }

    pub(super) fn call(
        &mut self,
        callee: &'a ast::Expr,
        arguments: &'a [Argument],
        hint: Option<&Type>,
        at: At,
    ) -> Result<Value> {
        match (self.path(callee, None)?, built_in(callee)) {
            (Some(Entity::Function(function)), _) => {
                self.apply(&function, callee.at, arguments, at)
            }
            (Some(Entity::Type(Type::Record(record))), _) => {
                let slots = self.argument_slots(&record.fields, callee.at, arguments, at)?;
                Ok(Value::computed(Type::Record(record), slots))
            }
            (_, Some((name, count))) => {
                let arguments = self.positional(name, count, arguments, at)?;
                self.built_in(name, &arguments, hint, at)
            }
            (found, None) => self.misnamed(callee, found.as_ref(), "function"),
        }
    }

    fn apply(
        &mut self,
        function: &Signature,
        name: At,
        arguments: &'a [Argument],
        at: At,
    ) -> Result<Value> {
        self.reach(function.depth, at)?;
        self.spend(function.work / 64, at)?;
        self.spent.called = self.spent.called.saturating_add(function.work);
        self.folded(at, |it| {
            it.context.varying += usize::from(function.needs_a_run);
            let call = Expr::Call(
                function.index,
                it.argument_slots(&function.parameters, name, arguments, at)?,
            );
            let ty = function.result.clone();
            let Some(leaves) = &function.leaves else { return Ok(Value::scalar(ty, call)) };
            it.emit(Stmt::Evaluate(call));
            it.snapshot(Value::stored(ty, leaves.clone()), at)
        })
    }

    fn argument_slots(
        &mut self,
        parameters: &[(String, Type)],
        name: At,
        arguments: &'a [Argument],
        at: At,
    ) -> Result<Vec<Expr>> {
        let names: Vec<_> = parameters.iter().map(|(name, _)| name.as_str()).collect();
        let arguments = self.in_order(&names, name, arguments, at)?;
        let values =
            self.all(arguments.into_iter().zip(parameters), |it, (argument, (parameter, ty))| {
                it.spend(ty.width(), argument.at)?;
                let value = it.expr_as(
                    argument,
                    ty,
                    &Subject::new(&format!("`{parameter}` of "), name, argument.at),
                )?;
                if is_scalar(ty) { Ok(value) } else { it.shareable(value, argument.at) }
            })?;
        Ok(values.into_iter().flat_map(Value::into_slots).collect())
    }

    /// One argument for each parameter, given by position or by name.
    pub(super) fn in_order(
        &mut self,
        parameters: &[&str],
        callee: At,
        arguments: &'a [Argument],
        at: At,
    ) -> Result<Vec<&'a ast::Expr>> {
        let mut ordered = vec![None; parameters.len()];
        for (position, Argument { name, value }) in arguments.iter().enumerate() {
            let position = match name {
                None => position,
                Some(name) => {
                    parameters.iter().position(|own| *own == name.text).ok_or_else(|| {
                        let error = self.error(
                            format!("{} has no `{}`", self.quote(callee), name.text),
                            name.at,
                        );
                        self.report(error.suggest(&name.text, parameters.iter().copied()))
                    })?
                }
            };
            let Some(slot) = ordered.get_mut(position) else {
                let (name, takes) = (self.quote(callee), counted(parameters.len(), "argument"));
                return self.fail(format!("{name} takes {takes}, not {}", arguments.len()), at);
            };
            if slot.replace(value).is_some() {
                return self.fail(format!("`{}` is given twice", parameters[position]), value.at);
            }
        }
        if let Some(missing) = ordered.iter().position(Option::is_none) {
            return self.fail(
                format!("{} needs a value for `{}`", self.quote(callee), parameters[missing]),
                at,
            );
        }
        Ok(ordered.into_iter().flatten().collect())
    }

    pub(super) fn positional(
        &mut self,
        name: &str,
        count: usize,
        arguments: &'a [Argument],
        at: At,
    ) -> Result<Vec<&'a ast::Expr>> {
        if let Some(given) = arguments.iter().find_map(|argument| argument.name.as_ref()) {
            return self.fail(format!("the arguments of `{name}` have no names"), given.at);
        }
        if arguments.len() != count {
            return self.fail(
                format!("`{name}` takes {}, not {}", counted(count, "argument"), arguments.len()),
                at,
            );
        }
        Ok(arguments.iter().map(|argument| &argument.value).collect())
    }

    fn built_in(
        &mut self,
        name: &str,
        arguments: &[&'a ast::Expr],
        hint: Option<&Type>,
        at: At,
    ) -> Result<Value> {
        let change = Change::named(name);
        let hint = match name {
            "some" => hint.and_then(element_of),
            _ => hint.filter(|_| change.is_some()),
        };
        let first = self.expr(arguments[0], hint)?;
        match name {
            "some" => {
                let ty = self.within_limits(Type::Optional(first.ty.clone().into()), at)?;
                self.spend(ty.width(), at)?;
                let first = if is_scalar(&first.ty) {
                    self.storable(first, at)?
                } else {
                    self.shareable(first, at)?
                };
                Ok(Value::computed(ty, [vec![Expr::TRUE], first.into_slots()].concat()))
            }
            "min" | "max" => {
                let second = self.expr(arguments[1], None)?;
                self.arithmetic(
                    if name == "min" { BinOp::Min } else { BinOp::Max },
                    first,
                    second,
                    at,
                )
            }
            "abs" => {
                let first = self.shareable(first, at)?;
                let negated = self.arithmetic(BinOp::Sub, Value::integer(0), first.clone(), at)?;
                let larger = self.arithmetic(BinOp::Max, first, negated, at)?;
                self.arithmetic(BinOp::Max, larger, Value::integer(0), at)
            }
            _ => match change {
                Some(change) => {
                    let ty = first.ty.clone();
                    let place = self.copied(first, at)?;
                    self.change(change, &ty, &place, arguments, at)?;
                    Ok(Value::stored(ty, place))
                }
                None => self.inspect(name, first, arguments, at),
            },
        }
    }

    pub(super) fn not_for<T>(
        &mut self,
        name: &str,
        takes: &str,
        found: &Type,
        at: At,
    ) -> Result<T> {
        let message = format!("`{name}` takes {takes}, not {}", super::types::described(found));
        self.fail(message, at)
    }
}

pub fn built_in(callee: &ast::Expr) -> Option<(&'static str, usize)> {
    BUILT_INS.into_iter().find(|(name, _)| Some(*name) == callee.as_name())
}
