//! Arrays, optionals, queues and sets, expanded into code without loops.

use tioco_model::{BinOp, Expr, Place, Stmt, Type};

use super::types::{described, element_of, is_scalar, join, with_element};
use super::value::{Subject, Value};
use super::{Lowering, counted};
use crate::Result;
use crate::syntax::ast::{self, At};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Push,
    Pop,
    Insert,
    Remove,
}

impl Change {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Push, Self::Pop, Self::Insert, Self::Remove].into_iter().find(|it| it.name() == name)
    }

    fn name(self) -> &'static str {
        ["push", "pop", "insert", "remove"][self as usize]
    }
}

/// A queue or a set in its slots.
struct Counted<'c> {
    place: &'c Place,
    element: &'c Type,
    room: usize,
}

impl Counted<'_> {
    fn count(&self) -> Expr {
        self.place.part(0, 1).load()
    }

    fn count_plus(&self, more: i64) -> Expr {
        Expr::binary(BinOp::Add, self.count(), Expr::Const(more))
    }

    fn run(&self, first: usize, length: usize) -> Place {
        self.place.part(1 + first * self.element.width(), length * self.element.width())
    }

    fn at(&self, index: Expr) -> Place {
        self.run(0, self.room).element(index, self.element.width())
    }

    fn moved(&self, from: usize, to: usize, length: usize) -> Stmt {
        let width = (length * self.element.width()) as u32;
        Stmt::Copy { to: self.run(to, length), from: self.run(from, length), width }
    }

    /// For each position, whether it is in use and its element passes the test.
    fn tests(&self, test: impl Fn(Value) -> Expr) -> Vec<Expr> {
        let passes = |index| {
            let in_use = Expr::binary(BinOp::Lt, Expr::Const(index as i64), self.count());
            in_use.and(test(Value::stored(self.element.clone(), self.run(index, 1))))
        };
        (0..self.room).map(passes).collect()
    }

    fn contains(&self, wanted: &Value) -> Expr {
        Expr::any(self.tests(|element| element.equals(wanted.clone())))
    }

    /// How many elements come before `wanted`.
    fn rank(&self, wanted: &Value) -> Expr {
        let tests =
            self.tests(|element| precedes(&element.into_slots(), &wanted.clone().into_slots()));
        Expr::joined(BinOp::Add, tests).unwrap_or(Expr::FALSE)
    }
}

/// Compares slot by slot, in a tree of little depth.
fn precedes(a: &[Expr], b: &[Expr]) -> Expr {
    let compare = |op, a: &Expr, b: &Expr| Expr::binary(op, a.clone(), b.clone());
    if let ([a], [b]) = (a, b) {
        return compare(BinOp::Lt, a, b);
    }
    let ((a, a_rest), (b, b_rest)) = (a.split_at(a.len() / 2), b.split_at(b.len() / 2));
    let same = Expr::all(a.iter().zip(b).map(|(a, b)| compare(BinOp::Eq, a, b)));
    Expr::ite(same, precedes(a_rest, b_rest), precedes(a, b))
}

impl<'a> Lowering<'a> {
    pub(super) fn list(
        &mut self,
        elements: &'a [ast::Expr],
        hint: Option<&Type>,
        at: At,
    ) -> Result<Value> {
        let mut inner = hint.and_then(element_of).cloned();
        let values = self.all(elements, |it, element| {
            let value = it.member(element, inner.as_ref())?;
            inner = Some(match &inner {
                None => value.ty.clone(),
                Some(ty) => join(ty, &value.ty)
                    .ok_or(())
                    .or_else(|()| it.mismatch(ty, &value.ty, element.at))?,
            });
            Ok(value)
        })?;
        match inner {
            Some(inner) => self.container(values, inner, hint, at),
            None => self.fail_with(
                "the type of `[]` is unknown here",
                at,
                "it is an empty queue or set: declare the type",
            ),
        }
    }

    pub(super) fn repeated(
        &mut self,
        [element, count]: &'a [ast::Expr; 2],
        hint: Option<&Type>,
        at: At,
    ) -> Result<Value> {
        let (value, count) = (self.member(element, hint.and_then(element_of)), self.size(count));
        let (value, count) = (self.shareable(value?, at)?, count? as usize);
        let inner = hint
            .and_then(element_of)
            .and_then(|ty| join(ty, &value.ty))
            .unwrap_or(value.ty.clone());
        self.within_limits(Type::Array(inner.clone().into(), count as u32), at)?;
        self.container(vec![value; count], inner, hint, at)
    }

    fn member(&mut self, element: &'a ast::Expr, hint: Option<&Type>) -> Result<Value> {
        let value = self.expr(element, hint)?.towards(hint.unwrap_or(&Type::Bool));
        if is_scalar(&value.ty) {
            self.storable(value, element.at)
        } else {
            self.shareable(value, element.at)
        }
    }

    /// An array, unless a queue or a set is expected.
    fn container(
        &mut self,
        values: Vec<Value>,
        element: Type,
        hint: Option<&Type>,
        at: At,
    ) -> Result<Value> {
        let count = values.len();
        let (ty, room) = match hint {
            Some(ty @ (Type::Queue(_, room) | Type::Set(_, room) | Type::Array(_, room))) => {
                (with_element(ty, element.clone()), *room as usize)
            }
            Some(ty) if count == 0 => {
                return self.fail(format!("expected {}, found `[]`", described(ty)), at);
            }
            _ => (Type::Array(element.clone().into(), count as u32), count),
        };
        let is_array = matches!(ty, Type::Array(..));
        if count > room || is_array && count < room {
            let message =
                format!("this has {}, but the type holds {room}", counted(count, "element"));
            return Err(self.bad_value(self.error(message, at)));
        }
        let ty = self.within_limits(ty, at)?;
        if let Type::Set(..) = ty {
            return self.set_of(values, ty, &element, room, at);
        }
        self.packed(values, ty, at)
    }

    fn packed(&mut self, values: Vec<Value>, ty: Type, at: At) -> Result<Value> {
        self.spend(ty.width(), at)?;
        let count = (!matches!(ty, Type::Array(..))).then_some(Expr::Const(values.len() as i64));
        let mut slots: Vec<_> =
            count.into_iter().chain(values.into_iter().flat_map(Value::into_slots)).collect();
        slots.resize(ty.width(), Expr::FALSE);
        Ok(Value::computed(ty, slots))
    }

    fn set_of(
        &mut self,
        values: Vec<Value>,
        ty: Type,
        element: &Type,
        room: usize,
        at: At,
    ) -> Result<Value> {
        let (mut known, computed): (Vec<_>, Vec<_>) =
            values.into_iter().partition(|it| it.constants().is_some());
        known.sort_by_cached_key(Value::constants);
        known.dedup_by_key(|value| value.constants());
        let known = self.packed(known, ty.clone(), at)?;
        if computed.is_empty() {
            return Ok(known);
        }
        let place = self.copied(known, at)?;
        for value in computed {
            self.spend(4 * ty.width(), at)?;
            let value = self.snapshot(value, at)?;
            self.insert(
                &Counted { place: &place, element, room },
                value,
                &Subject::new("the size of ", at, at),
                at,
            )?;
        }
        Ok(Value::stored(ty, place))
    }

    /// The built-ins that only read a container.
    pub(super) fn inspect(
        &mut self,
        name: &str,
        value: Value,
        arguments: &[&'a ast::Expr],
        at: At,
    ) -> Result<Value> {
        let named = arguments[0].at;
        let compared = |value: Value, count: u32| {
            Value::scalar(
                Type::Bool,
                Expr::binary(BinOp::Eq, value.into_expr(), Expr::Const(count.into())),
            )
        };
        match (name, value.ty.clone()) {
            ("len", Type::Array(_, length)) => Ok(Value::integer(length.into())),
            ("len", Type::Queue(_, room) | Type::Set(_, room)) => {
                Ok(Value::scalar(Type::Int { lo: 0, hi: room.into() }, value.into_expr()))
            }
            ("empty", Type::Queue(..) | Type::Set(..) | Type::Optional(_)) => {
                Ok(compared(value, 0))
            }
            ("full", Type::Queue(_, room) | Type::Set(_, room)) => Ok(compared(value, room)),
            ("front", Type::Queue(element, room) | Type::Set(element, room)) => self.first(
                value,
                &element,
                room,
                &Subject::new("before `front`, the length of ", named, at),
                at,
            ),
            ("value", Type::Optional(inner)) => self.first(
                value,
                &inner,
                1,
                &Subject::new("the number of values in the optional ", named, at),
                at,
            ),
            (
                "contains",
                Type::Array(element, room) | Type::Queue(element, room) | Type::Set(element, room),
            ) => self
                .contains(value, &element, room as usize, arguments[1], at)
                .map(|test| Value::scalar(Type::Bool, test)),
            ("value", ty) => self.not_for(name, "an optional", &ty, named),
            ("len" | "contains", ty) => {
                self.not_for(name, "an array, a queue or a set", &ty, named)
            }
            (_, ty) => self.not_for(name, "a queue or a set", &ty, named),
        }
    }

    fn first(
        &mut self,
        value: Value,
        element: &Type,
        room: u32,
        subject: &Subject,
        at: At,
    ) -> Result<Value> {
        let value = self.shareable(value, at)?;
        self.require(value.clone().into_expr(), 1, room.into(), subject)?;
        Ok(value.part(1, element))
    }

    /// A value to look for, which may be outside the elements' range.
    fn sought(&mut self, expr: &'a ast::Expr, element: &Type) -> Result<Value> {
        let value = self.expr(expr, Some(element))?.towards(element);
        if join(element, &value.ty).is_none() {
            return self.mismatch(element, &value.ty, expr.at);
        }
        Ok(value)
    }

    fn contains(
        &mut self,
        value: Value,
        element: &Type,
        room: usize,
        wanted: &'a ast::Expr,
        at: At,
    ) -> Result<Expr> {
        self.spend(2 * value.ty.width(), at)?;
        let wanted = self.sought(wanted, element)?;
        let (value, wanted) = (self.shareable(value, at)?, self.shareable(wanted, at)?);
        if let Type::Array(..) = value.ty {
            return Ok(Expr::any((0..room).map(|index| {
                value.part(index * element.width(), element).equals(wanted.clone())
            })));
        }
        Ok(Counted { place: &self.place_of(value, at)?, element, room }.contains(&wanted))
    }

    /// Changes the container at `place`, which is the first of the `arguments`.
    pub(super) fn change(
        &mut self,
        change: Change,
        ty: &Type,
        place: &Place,
        arguments: &[&'a ast::Expr],
        at: At,
    ) -> Result<()> {
        let named = arguments[0].at;
        let container = match (change, ty) {
            (Change::Push | Change::Pop, Type::Queue(element, room))
            | (Change::Insert | Change::Remove, Type::Set(element, room)) => {
                Counted { place, element, room: *room as usize }
            }
            (Change::Push | Change::Pop, _) => {
                return self.not_for(change.name(), "a queue", ty, named);
            }
            _ => return self.not_for(change.name(), "a set", ty, named),
        };
        if let Type::Set(..) = ty {
            self.spend(4 * ty.width(), at)?;
        }
        let (element, room) = (container.element, container.room);
        if change == Change::Pop {
            self.require(
                container.count(),
                1,
                room as i64,
                &Subject::new("before `pop`, the length of ", named, at),
            )?;
            self.context.pending.extend((room > 1).then(|| container.moved(1, 0, room - 1)));
            return self.drop_last(&container, at);
        }
        let value = match change {
            Change::Remove => self.sought(arguments[1], element)?,
            _ => self.expr_as(
                arguments[1],
                element,
                &Subject::new("the new element of ", named, arguments[1].at),
            )?,
        };
        let value = self.snapshot(value, at)?;
        match change {
            Change::Insert => self.insert(
                &container,
                value,
                &Subject::new("after `insert`, the size of ", named, at),
                at,
            ),
            Change::Remove => self.remove(&container, &value, at),
            _ => {
                self.grow(&container, &Subject::new("after `push`, the length of ", named, at))?;
                self.store(&container.at(container.count_plus(-1)), value);
                Ok(())
            }
        }
    }

    fn grow(&mut self, container: &Counted, subject: &Subject) -> Result<()> {
        let count = self.bounded(container.count_plus(1), 0, container.room as i64, subject)?;
        self.emit(Stmt::Store(container.place.part(0, 1), count));
        Ok(())
    }

    /// Ends a removal, once the elements have moved up.
    fn drop_last(&mut self, container: &Counted, at: At) -> Result<()> {
        let zeros = self.zeros(container.element, at)?;
        self.store(&container.run(container.room - 1, 1), zeros);
        self.emit(Stmt::Store(container.place.part(0, 1), container.count_plus(-1)));
        Ok(())
    }

    fn position(&mut self, set: &Counted, value: &Value, at: At) -> Result<Expr> {
        let rank = Value::scalar(Type::Int { lo: 0, hi: set.room as i64 }, set.rank(value));
        self.copied(rank, at).map(Place::load)
    }

    fn insert(&mut self, set: &Counted, value: Value, subject: &Subject, at: At) -> Result<()> {
        let is_new = set.contains(&value).negated();
        let ((), steps) = self.collecting(|it| {
            let position = it.position(set, &value, at)?;
            it.grow(set, subject)?;
            for index in (1..set.room).rev() {
                let is_behind =
                    Expr::binary(BinOp::Lt, position.clone(), Expr::Const(index as i64));
                it.emit(Stmt::If(is_behind, vec![set.moved(index - 1, index, 1)], Vec::new()));
            }
            it.store(&set.at(position), value);
            Ok(())
        })?;
        self.emit(Stmt::If(is_new, steps, Vec::new()));
        Ok(())
    }

    fn remove(&mut self, set: &Counted, value: &Value, at: At) -> Result<()> {
        let ((), steps) = self.collecting(|it| {
            let position = it.position(set, value, at)?;
            for index in 1..set.room {
                let is_behind =
                    Expr::binary(BinOp::Lt, position.clone(), Expr::Const(index as i64));
                it.emit(Stmt::If(is_behind, vec![set.moved(index, index - 1, 1)], Vec::new()));
            }
            it.drop_last(set, at)
        })?;
        self.emit(Stmt::If(set.contains(value), steps, Vec::new()));
        Ok(())
    }
}
