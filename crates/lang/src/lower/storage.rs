//! Putting values in slots, and evaluating those that are constant.

use tioco_model::{Address, Expr, Machine, Place, Stmt, Type};

use super::Lowering;
use super::value::{Constant, Held, Subject, Value};
use crate::Result;
use crate::syntax::ast::{self, At};

impl<'a> Lowering<'a> {
    pub(super) fn emit(&mut self, statement: Stmt) {
        self.context.pending.push(statement);
    }

    /// Also gives the statements that `lower` emits.
    pub(super) fn collecting<T>(
        &mut self,
        lower: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Vec<Stmt>)> {
        let mark = self.context.pending.len();
        let lowered = lower(self);
        let statements = self.context.pending.split_off(mark);
        Ok((lowered?, statements))
    }

    /// Scratch slots that nothing else uses.
    pub(super) fn temporary(&mut self, ty: &Type, at: At) -> Result<Place> {
        let width = ty.width();
        self.spend(width, at)?;
        let range = |slot: tioco_model::Slot| (slot.lo, slot.hi);
        self.unit.scratch_ranges.extend(ty.slots().into_iter().map(range));
        Ok(Place::new(Address::Scratch(self.unit.network.add_scratch(&ty.simplest())), width))
    }

    /// Writes slot by slot, so what is computed must not read `to`.
    pub(super) fn store(&mut self, to: &Place, value: Value) {
        match value.held {
            Held::Stored(from) if value.ty.width() > 1 => {
                self.emit(Stmt::Copy { to: to.clone(), from, width: value.ty.width() as u32 });
            }
            _ => {
                for (at, slot) in value.into_slots().into_iter().enumerate() {
                    self.emit(Stmt::Store(to.part(at, 1), slot));
                }
            }
        }
    }

    pub(super) fn copied(&mut self, value: Value, at: At) -> Result<Place> {
        let place = self.temporary(&value.ty, at)?;
        // The result of arithmetic on durations may be negative.
        if value.ty == Type::Duration
            && let Some(range) = self.unit.scratch_ranges.last_mut()
        {
            *range = (i64::MIN, i64::MAX);
        }
        self.store(&place, value);
        Ok(place)
    }

    /// The value as it is now, whatever is assigned later.
    pub(super) fn snapshot(&mut self, value: Value, at: At) -> Result<Value> {
        if value.constants().is_some() {
            return Ok(value);
        }
        Ok(Value::stored(value.ty.clone(), self.copied(value, at)?))
    }

    /// The value in a form that is cheap to read many times.
    pub(super) fn shareable(&mut self, value: Value, at: At) -> Result<Value> {
        match value.held {
            Held::Stored(place) => Ok(Value::stored(value.ty, self.pinned(place, at)?)),
            Held::Computed(_) => self.snapshot(value, at),
        }
    }

    /// The same place, with its offset computed once.
    pub(super) fn pinned(&mut self, mut place: Place, at: At) -> Result<Place> {
        if let Some(offset) = place.offset.take() {
            let offset =
                Value::scalar(Type::Int { lo: 0, hi: i64::from(place.extent) - 1 }, *offset);
            place.offset = Some(Box::new(self.copied(offset, at)?.load()));
        }
        Ok(place)
    }

    /// Where the value can be read. Equal constants share one table.
    pub(super) fn place_of(&mut self, value: Value, at: At) -> Result<Place> {
        if let Held::Stored(place) = value.held {
            return Ok(place);
        }
        let Some(table) = value.constants() else { return self.copied(value, at) };
        let (width, unit) = (table.len(), &mut self.unit);
        let first = unit.tables.entry(table).or_insert_with_key(|table| {
            unit.scratch_ranges.extend(table.iter().map(|&slot| (slot, slot)));
            unit.network.add_scratch(table)
        });
        Ok(Place::new(Address::Scratch(*first), width))
    }

    pub(super) fn value_of(&mut self, constant: &Constant, at: At) -> Result<Value> {
        self.spend(constant.slots.len(), at)?;
        if !self.texts.is_empty() {
            for (slot, &symbol) in constant.ty.slots().iter().zip(&*constant.slots) {
                if let Some(text) = slot.symbol.as_ref().and(self.texts.text(symbol)) {
                    self.unit.network.literals.intern(text);
                }
            }
        }
        Ok(match *constant.slots {
            [only] => Value::scalar(constant.ty.clone(), Expr::Const(only)),
            _ => Value::computed(
                constant.ty.clone(),
                constant.slots.iter().copied().map(Expr::Const).collect(),
            ),
        })
    }

    /// Evaluates `expr` now, as a value of `ty` if that is given. Messages call it by `name`.
    pub(super) fn constant(
        &mut self,
        expr: &'a ast::Expr,
        ty: Option<&Type>,
        name: At,
    ) -> Result<Constant> {
        let (varying, lenient) = (self.context.varying, std::mem::take(&mut self.context.lenient));
        let lowered = self.collecting(|it| match ty {
            Some(ty) => it.expr_as(expr, ty, &Subject::new("", name, expr.at)),
            None => it.expr(expr, None).and_then(|value| it.storable(value, expr.at)),
        });
        self.context.lenient = lenient;
        let (value, setup) = lowered?;
        if self.context.varying != varying {
            let message = format!("{} is not constant", self.quote(expr.at));
            return self.fail_with(message, expr.at, "it must be known before the model runs");
        }
        let ty = ty.unwrap_or(&value.ty).clone();
        match self.evaluate(value, &setup, expr.at)? {
            Ok(slots) => Ok(Constant { ty, slots: slots.into() }),
            Err(fault) => Err(self.bad_value(fault.in_context(&self.span(expr.at)))),
        }
    }

    /// The value, already evaluated if it does not depend on the run. One that faults is left to
    /// do so if it is ever reached.
    pub(super) fn folded(
        &mut self,
        at: At,
        lower: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        let varying = self.context.varying;
        let (value, setup) = self.collecting(lower)?;
        if self.context.varying == varying
            && let Ok(slots) = self.evaluate(value.clone(), &setup, at)?
        {
            return self.value_of(&Constant { ty: value.ty, slots: slots.into() }, at);
        }
        self.context.pending.extend(setup);
        Ok(value)
    }

    /// Runs code that reads no variable.
    fn evaluate(
        &mut self,
        value: Value,
        setup: &[Stmt],
        at: At,
    ) -> Result<std::result::Result<Vec<i64>, tioco_model::Fault>> {
        if let Some(slots) = value.constants().filter(|_| setup.is_empty()) {
            return Ok(Ok(slots));
        }
        let network = &self.unit.network;
        self.spend(
            (network.slots.len() + network.scratch.len()) / 256 + network.functions.len(),
            at,
        )?;
        let mut machine = Machine::new(&self.unit.network);
        let slots = value.into_slots();
        Ok(machine
            .execute(setup)
            .and_then(|()| slots.iter().map(|slot| machine.evaluate(slot)).collect()))
    }
}
