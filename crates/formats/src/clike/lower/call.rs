//! Functions: one lowered copy for each way in which one is called.

use std::sync::Arc;

use hashbrown::HashMap;
use tioco_model::{Address, BinOp, ClockRef, Expr, Function, Place, Stmt};

use super::assign::computed;
use super::value::minus;
use super::{Lowering, Mode, Ty, Value, View};
use crate::clike::syntax::{self, At, Dialect, Kind, Node, Variable};
use crate::clike::{FLOATING_POINT, Result};
use crate::rewrite::may_return;

/// A copy of at most this many operations replaces its call.
const MAX_INLINED: usize = 120;
/// Once a function's copies have this many operations, constants are passed like other values.
const MAX_SPECIALISED: usize = 20_000;
/// What making a copy counts as, beside its operations.
const COPY: usize = 100;
/// Once this many turns of loops have run while reading, calls are left to the search.
const MAX_FOLDED_TURNS: usize = 20_000_000;

pub(super) struct Definition {
    syntax: Arc<syntax::Function>,
    view: View,
    signature: Option<Arc<Signature>>,
    copies: HashMap<Vec<Passed>, Arc<Copy>>,
    size: usize,
}

struct Signature {
    parameters: Vec<Ty>,
    result: Ty,
}

/// What a copy knows about an argument.
#[derive(PartialEq, Eq, Hash)]
enum Passed {
    Value,
    Constant(i64),
    /// Its area, first slot and extent, and whether the call passes an offset.
    Reference(Area, u32, u32, bool),
}

#[derive(PartialEq, Eq, Hash)]
enum Area {
    State,
    Scratch,
    Clocks,
}

struct Copy {
    code: Code,
    /// Where an array or structure is returned.
    result: Option<Place>,
    returned: (i64, i64),
    changes_state: bool,
    /// Whether its result depends on its arguments alone.
    is_pure: bool,
    size: usize,
    depth: usize,
}

enum Code {
    Inline(Expr),
    Call(u32),
}

/// The function being lowered.
pub(super) struct Frame {
    pub syntax: Arc<syntax::Function>,
    pub ty: Ty,
    pub result: Option<Place>,
    /// The bounds of the numbers returned so far.
    pub returned: Option<(i64, i64)>,
}

/// The arguments of one call.
#[derive(Default)]
struct Arguments {
    passed: Vec<Passed>,
    /// The meaning of each parameter that is not a plain value.
    known: Vec<Option<Value>>,
    slots: Vec<Expr>,
    ranges: Vec<(i64, i64)>,
}

impl Lowering {
    pub(super) fn define(&mut self, syntax: &Arc<syntax::Function>) -> Result<()> {
        if matches!(&*syntax.name, "__ON_CONSTRUCT__" | "__ON_BEGIN__") {
            let feature = format!("functions that run before the model starts (`{}`)", syntax.name);
            return Err(self.unsupported(&feature, syntax.at));
        }
        let (view, copies) = (self.view(), HashMap::new());
        self.functions.push(Definition {
            syntax: syntax.clone(),
            view,
            signature: None,
            copies,
            size: 0,
        });
        self.bind(&syntax.name, Value::Function(self.functions.len() - 1), syntax.at)
    }

    pub(super) fn call(&mut self, callee: &Node, nodes: &[Node], at: At) -> Result<Value> {
        if let Kind::Name(name) = &callee.kind
            && self.find(name).is_none()
            && let Some(value) = self.built_in(name, nodes, at)?
        {
            return Ok(value);
        }
        let id = match self.value(callee)? {
            Value::Function(id) => id,
            other => return Err(self.mismatch("a function", &other, callee.at)),
        };
        let signature = self.signature(id)?;
        let mut arguments = self.arguments(id, &signature, nodes, at)?;
        let slots = std::mem::take(&mut arguments.slots);
        let copy = match self.functions[id].copies.get(&arguments.passed) {
            Some(copy) => copy.clone(),
            None => self.in_definition(id, |this| this.copy(id, &signature, arguments))?,
        };
        self.changes_state |= copy.changes_state;
        self.reach(self.depth + copy.depth, at)?;
        let foldable = copy.is_pure
            && copy.result.is_none()
            && slots.iter().all(|slot| slot.as_const().is_some());
        let mut expr = match &copy.code {
            Code::Call(function) => Expr::Call(*function, slots),
            Code::Inline(expr) => {
                self.spend(copy.size, at)?;
                expr.clone()
            }
        };
        if foldable
            && expr.as_const().is_none()
            && self.turns < MAX_FOLDED_TURNS
            && let Ok(values) = self.run(vec![expr.clone()], at)?
        {
            expr = Expr::Const(values[0]);
        }
        Ok(match (&signature.result, &copy.result) {
            (Ty::Void, _) => Value::Void(expr),
            (ty, Some(from)) => {
                let to = self.reserve(&ty.ranges(), at)?;
                let kept = Stmt::Copy { to: to.clone(), from: from.clone(), width: to.extent };
                computed(to, ty.clone(), vec![Stmt::Evaluate(expr), kept])
            }
            // The check cannot fail; it tells later analyses the bounds of the result.
            _ => Value::Int(self.fit(expr, copy.returned, || "the result".into(), at)),
        })
    }

    fn built_in(&mut self, name: &str, nodes: &[Node], at: At) -> Result<Option<Value>> {
        let feature = match (name, nodes) {
            ("abs", [argument]) => {
                let value = self.int(argument)?;
                let held = self.reserve(&[self.range(&value)], at)?;
                let magnitude = |value: Expr| {
                    Expr::binary(BinOp::Max, value.clone(), minus(Expr::Const(0), value))
                };
                return Ok(Some(Value::Int(match value {
                    Expr::Const(_) | Expr::Load(Place { offset: None, .. }) => magnitude(value),
                    _ => magnitude(held.clone().load()).after(vec![Stmt::Store(held, value)]),
                })));
            }
            ("assert", [argument]) => {
                let holds = self.int(argument)?.truth();
                let checked = self.fit(holds, (1, 1), || "this assertion".into(), at);
                return Ok(Some(Value::Void(checked)));
            }
            ("exit" | "numOf", _) => "dynamic templates".into(),
            _ if name.starts_with("random") => format!("random numbers (`{name}`)"),
            _ if FLOATING_POINT.split(' ').any(|known| known == name) => {
                format!("floating-point functions (`{name}`)")
            }
            _ => return Ok(None),
        };
        Err(self.unsupported(&feature, at))
    }

    /// Runs `lower` where the function was declared, even if a query calls it.
    fn in_definition<T>(&mut self, id: usize, lower: impl FnOnce(&mut Self) -> T) -> T {
        let source = std::mem::replace(&mut self.source, self.network.span.source.clone());
        let dialect = std::mem::replace(&mut self.dialect, Dialect::Uppaal);
        let lowered = self.within(self.functions[id].view, lower);
        (self.source, self.dialect) = (source, dialect);
        lowered
    }

    fn signature(&mut self, id: usize) -> Result<Arc<Signature>> {
        if let Some(signature) = &self.functions[id].signature {
            return Ok(signature.clone());
        }
        let syntax = self.functions[id].syntax.clone();
        let signature = self.in_definition(id, |this| {
            let parameters = syntax.parameters.iter().map(|parameter| this.type_of(parameter));
            let parameters = parameters.collect::<Result<_>>()?;
            let result = this.resolve(&syntax.result)?;
            match this.inhabited(result, syntax.at)? {
                result if result.is_data() || matches!(result, Ty::Void) => {
                    Ok(Signature { parameters, result })
                }
                _ => Err(this.error("a function cannot return a clock or channel", syntax.at)),
            }
        })?;
        Ok(self.functions[id].signature.insert(Arc::new(signature)).clone())
    }

    fn arguments(
        &mut self,
        id: usize,
        signature: &Signature,
        nodes: &[Node],
        at: At,
    ) -> Result<Arguments> {
        let syntax = self.functions[id].syntax.clone();
        if nodes.len() != syntax.parameters.len() {
            let (name, wanted, given) = (&syntax.name, syntax.parameters.len(), nodes.len());
            return Err(self.error(format!("`{name}` takes {wanted} arguments, not {given}"), at));
        }
        let mut arguments = Arguments::default();
        for ((parameter, ty), node) in
            syntax.parameters.iter().zip(&signature.parameters).zip(nodes)
        {
            let value = self.value(node)?;
            if !ty.is_data() || parameter.by_reference && matches!(value, Value::Data(..)) {
                let value = self.referenced(parameter, ty, value, node.at)?;
                self.refer(value, &mut arguments, node.at)?;
                continue;
            }
            if parameter.by_reference && !parameter.ty.constant {
                return Err(self.mismatch("a variable", &value, node.at));
            }
            let slots = self.converted(value, ty, &|| format!("`{}`", parameter.name), node.at)?;
            let specialises = ty.bounds().is_some()
                && self.functions[id].size < MAX_SPECIALISED
                && !self.is_among(&parameter.name, &syntax.body.writes);
            if let (true, &[Expr::Const(value)]) = (specialises, &slots[..]) {
                arguments.passed.push(Passed::Constant(value));
                arguments.known.push(Some(Value::number(value)));
            } else {
                arguments.passed.push(Passed::Value);
                arguments.known.push(None);
                arguments.slots.extend(slots);
                arguments.ranges.extend(ty.ranges());
            }
        }
        Ok(arguments)
    }

    /// The copy names the variable itself; only an index that is not constant is passed.
    fn refer(&self, mut value: Value, arguments: &mut Arguments, at: At) -> Result<()> {
        let (area, first, extent, offset) = match &mut value {
            Value::Data(Place { base: Address::State(slot), extent, offset }, ..) => {
                (Area::State, slot, extent, offset)
            }
            Value::Data(Place { base: Address::Scratch(slot), extent, offset }, ..) => {
                (Area::Scratch, slot, extent, offset)
            }
            Value::Clocks(ClockRef { base, extent, offset }, _) => {
                (Area::Clocks, base, extent, offset)
            }
            _ => return Err(self.unsupported("channels as arguments of functions", at)),
        };
        arguments.passed.push(Passed::Reference(area, *first, *extent, offset.is_some()));
        if let Some(offset) = offset {
            arguments.slots.push(std::mem::replace(offset, Expr::FALSE));
            arguments.ranges.push((0, i64::from(*extent) - 1));
        }
        arguments.known.push(Some(value));
        Ok(())
    }

    fn bind_parameters(
        &mut self,
        parameters: &[Variable],
        types: &[Ty],
        known: Vec<Option<Value>>,
        frame: &Place,
    ) -> Result<()> {
        let mut used = 0;
        let mut next = |width: usize| {
            used += width;
            frame.part(used - width, width)
        };
        for ((parameter, ty), known) in parameters.iter().zip(types).zip(known) {
            let mode = if parameter.ty.constant { Mode::ReadOnly } else { Mode::Writable };
            let mut value =
                known.unwrap_or_else(|| Value::Data(next(ty.width()), ty.clone(), mode));
            if let Value::Data(Place { offset: Some(offset), .. }, ..)
            | Value::Clocks(ClockRef { offset: Some(offset), .. }, _) = &mut value
            {
                **offset = next(1).load();
            }
            self.bind(&parameter.name, value, parameter.at)?;
        }
        Ok(())
    }

    fn copy(
        &mut self,
        id: usize,
        signature: &Signature,
        arguments: Arguments,
    ) -> Result<Arc<Copy>> {
        let syntax = self.functions[id].syntax.clone();
        self.spend(COPY, syntax.at)?;
        self.overhead += COPY;
        let overhead = self.overhead;
        let sees_locals = arguments
            .known
            .iter()
            .flatten()
            .any(|value| matches!(value, Value::Data(_, _, mode) if *mode != Mode::Constant));
        let first = self.network.scratch.len() as u32;
        let parameters = self.reserve(&arguments.ranges, syntax.at)?;
        self.bind_parameters(
            &syntax.parameters,
            &signature.parameters,
            arguments.known,
            &parameters,
        )?;
        let ty = signature.result.clone();
        let is_aggregate = ty.is_data() && ty.bounds().is_none();
        let result = is_aggregate.then(|| self.reserve(&ty.ranges(), syntax.at)).transpose()?;

        let frame = Frame { syntax: syntax.clone(), ty, result: result.clone(), returned: None };
        let outer =
            (self.frame.replace(frame), self.changes_state, self.copies, self.deepest, self.work);
        (self.changes_state, self.copies, self.deepest) = (false, 1, self.depth);
        let body = self.statements(&syntax.body.statements);
        let frame = std::mem::replace(&mut self.frame, outer.0);
        let (changes_state, depth, size) = (
            self.changes_state,
            self.deepest - self.depth,
            self.work - outer.4 - (self.overhead - overhead),
        );
        (self.changes_state, self.copies, self.deepest) = (outer.1, outer.2, outer.3);
        let body = body?;

        let mut returned = frame.and_then(|frame| frame.returned).unwrap_or_default();
        if !super::statement::always_returns(&body) {
            returned = (returned.0.min(0), returned.1.max(0));
        }
        let inlines = arguments.ranges.is_empty() && size <= MAX_INLINED;
        let (code, probe) = match inlines.then(|| as_expression(&body)).flatten() {
            Some(expr) => (Code::Inline(expr.clone()), expr),
            None => {
                let (name, span) = (syntax.name.to_string(), self.span(syntax.at));
                self.network.functions.push(Function {
                    name,
                    parameters: first,
                    body,
                    external: None,
                    span,
                });
                let function = self.network.functions.len() as u32 - 1;
                (Code::Call(function), Expr::Call(function, Vec::new()))
            }
        };
        let is_pure = !sees_locals && !changes_state && self.ignores_state(&probe);
        let copy = Arc::new(Copy { code, result, returned, changes_state, is_pure, size, depth });
        self.functions[id].size += size;
        self.functions[id].copies.insert(arguments.passed, copy.clone());
        Ok(copy)
    }
}

/// A body as one expression, if its `return`s allow that.
fn as_expression(body: &[Stmt]) -> Option<Expr> {
    let plain = body.iter().take_while(|statement| !may_return(statement)).count();
    let result = match &body[plain..] {
        [] => Expr::Const(0),
        [Stmt::Return(value), ..] => value.clone(),
        [Stmt::If(test, then, otherwise), rest @ ..] => {
            let returns = super::statement::always_returns;
            if !rest.is_empty() && !returns(then) && !returns(otherwise) {
                return None;
            }
            let branch = |own: &[Stmt]| {
                as_expression(&[own, if returns(own) { &[] } else { rest }].concat())
            };
            Expr::ite(test.clone(), branch(then)?, branch(otherwise)?)
        }
        _ => return None,
    };
    Some(result.after(body[..plain].to_vec()))
}
