//! Typed values over flat slots, and conversions between types.

use std::rc::Rc;

use tioco_model::time::{MAX_DURATION, format_duration};
use tioco_model::{Address, BinOp, Expr, Place, Symbols, Type};

use super::Lowering;
use super::types::{described, element_of, join};
use crate::Result;
use crate::syntax::ast::At;

#[derive(Clone)]
pub struct Constant {
    pub ty: Type,
    pub slots: Rc<[i64]>,
}

impl Constant {
    pub fn scalar(ty: Type, value: i64) -> Self {
        Self { ty, slots: Rc::new([value]) }
    }

    /// As it appears in the name of a process or an action.
    pub fn spelt(&self, texts: &Symbols) -> String {
        match self.ty {
            Type::Duration => format_duration(self.slots[0]),
            Type::Text => self.ty.to_json(&self.slots, texts),
            _ => self.ty.to_word(&self.slots, texts),
        }
    }
}

/// The range of an integer's type holds whatever it evaluates to. A duration on its own, as the
/// result of arithmetic, may be negative.
#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub held: Held,
}

#[derive(Clone)]
pub enum Held {
    Computed(Vec<Expr>),
    Stored(Place),
}

impl Value {
    pub fn computed(ty: Type, slots: Vec<Expr>) -> Self {
        Self { ty, held: Held::Computed(slots) }
    }

    pub fn stored(ty: Type, place: Place) -> Self {
        Self { ty, held: Held::Stored(place) }
    }

    pub fn scalar(ty: Type, expr: Expr) -> Self {
        match (ty, expr) {
            (Type::Int { .. }, Expr::Const(value)) => Self::integer(value),
            (ty, expr) => Self::computed(ty, vec![expr]),
        }
    }

    pub fn integer(value: i64) -> Self {
        Self::computed(Type::Int { lo: value, hi: value }, vec![Expr::Const(value)])
    }

    pub fn into_slots(self) -> Vec<Expr> {
        match self.held {
            Held::Computed(slots) => slots,
            Held::Stored(place) => {
                (0..self.ty.width()).map(|at| place.part(at, 1).load()).collect()
            }
        }
    }

    /// The first slot: all of a scalar, or the count of a container.
    pub fn into_expr(self) -> Expr {
        match self.held {
            Held::Computed(mut slots) => slots.swap_remove(0),
            Held::Stored(place) => place.part(0, 1).load(),
        }
    }

    /// The value of type `ty` that starts `skip` slots in.
    pub fn part(&self, skip: usize, ty: &Type) -> Self {
        match &self.held {
            Held::Computed(slots) => {
                Self::computed(ty.clone(), slots[skip..skip + ty.width()].to_vec())
            }
            Held::Stored(place) => Self::stored(ty.clone(), place.part(skip, ty.width())),
        }
    }

    pub fn constants(&self) -> Option<Vec<i64>> {
        let Held::Computed(slots) = &self.held else { return None };
        slots.iter().map(Expr::as_const).collect()
    }

    pub fn equals(self, other: Self) -> Expr {
        let pairs = self.into_slots().into_iter().zip(other.into_slots());
        Expr::all(pairs.map(|(a, b)| Expr::binary(BinOp::Eq, a, b)))
    }

    /// The number 0 is also a duration.
    pub fn towards(self, ty: &Type) -> Self {
        let is_zero = *ty == Type::Duration && self.ty == Type::Int { lo: 0, hi: 0 };
        if is_zero { Self { ty: Type::Duration, ..self } } else { self }
    }
}

/// Where a range is checked, and how its message starts.
pub struct Subject<'s> {
    prefix: &'s str,
    named: At,
    at: At,
}

impl<'s> Subject<'s> {
    /// `prefix` is followed by the text at `named`, as in "the index of `slots`".
    pub fn new(prefix: &'s str, named: At, at: At) -> Self {
        Self { prefix, named, at }
    }
}

impl Lowering<'_> {
    pub(super) fn mismatch<T>(&mut self, expected: &Type, found: &Type, at: At) -> Result<T> {
        let (wanted, given) = (described(expected), described(found));
        let error = self.error(format!("expected {wanted}, found {given}"), at);
        Err(self.report(match (expected, found) {
            (Type::Duration, Type::Int { .. }) => {
                error.help("give it a unit, as in `5ms` or `n * 1s`")
            }
            (Type::Optional(inner), _) if join(inner, found).is_some() => {
                error.help("wrap it in `some(…)`")
            }
            (_, Type::Optional(inner)) if join(inner, expected).is_some() => {
                error.help("unwrap it with `value(…)`")
            }
            _ if wanted == given => error.help("two different types have this name"),
            _ => error,
        }))
    }

    /// Gives both values the type that holds them both; the second is blamed if there is none.
    pub(super) fn unify(&mut self, a: Value, b: Value, at: At) -> Result<(Type, Value, Value)> {
        let (a, b) = (a.towards(&b.ty), b);
        let b = b.towards(&a.ty);
        match join(&a.ty, &b.ty) {
            Some(ty) => Ok((ty, a, b)),
            None => self.mismatch(&a.ty, &b.ty, at),
        }
    }

    /// The value as one of type `ty`, with a check wherever it might not be.
    pub(super) fn convert(&mut self, value: Value, ty: &Type, subject: &Subject) -> Result<Value> {
        let value = value.towards(ty);
        let Some(joined) = join(&value.ty, ty) else {
            return self.mismatch(ty, &value.ty, subject.at);
        };
        if *ty == Type::Duration {
            return Ok(Value::scalar(
                Type::Duration,
                self.duration_from(0, value.into_expr(), subject)?,
            ));
        }
        if joined == *ty {
            // An integer keeps its tighter range; a container must admit all that `ty` does.
            return Ok(if element_of(ty).is_some() {
                Value { ty: joined, ..value }
            } else {
                value
            });
        }
        self.spend(ty.width(), subject.at)?;
        // Each slot would repeat the code of an offset.
        let value = if ty.width() > 1 && matches!(value.held, Held::Stored(_)) {
            self.shareable(value, subject.at)?
        } else {
            value
        };
        let mut slots = value.into_slots();
        self.narrow(&mut slots, ty, None, subject)?;
        Ok(Value::computed(ty.clone(), slots))
    }

    /// `in_use` is the condition under which the slots hold a value at all.
    fn narrow(
        &mut self,
        slots: &mut [Expr],
        ty: &Type,
        in_use: Option<&Expr>,
        subject: &Subject,
    ) -> Result<()> {
        if let Type::Int { lo, hi } = *ty {
            if in_use != Some(&Expr::FALSE) {
                let checked =
                    self.bounded(std::mem::replace(&mut slots[0], Expr::FALSE), lo, hi, subject)?;
                slots[0] = Expr::ite(in_use.cloned().unwrap_or(Expr::TRUE), checked, Expr::FALSE);
            }
        } else if let Some(element) = element_of(ty) {
            let (count, elements) = slots.split_at_mut(usize::from(!matches!(ty, Type::Array(..))));
            for (index, slots) in elements.chunks_mut(element.width()).enumerate() {
                let below = |count: &Expr| {
                    Expr::binary(BinOp::Lt, Expr::Const(index as i64), count.clone())
                };
                self.narrow(slots, element, count.first().map(below).as_ref().or(in_use), subject)?;
            }
        }
        Ok(())
    }

    fn range(&self, expr: &Expr) -> (i64, i64) {
        expr.range(&self.unit.network.slots, &|place| {
            let Address::Scratch(slot) = place.base else { return None };
            let ranges = &self.unit.scratch_ranges[slot as usize..(slot + place.extent) as usize];
            ranges.iter().copied().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        })
    }

    /// Checks the range, unless it is proved.
    pub(super) fn bounded(
        &mut self,
        expr: Expr,
        lo: i64,
        hi: i64,
        subject: &Subject,
    ) -> Result<Expr> {
        let (least, most) = self.range(&expr);
        if lo <= least && most <= hi {
            return Ok(expr);
        }
        let words = format!("{}{}", subject.prefix, self.quote(subject.named));
        match expr {
            Expr::Const(value) if !self.context.lenient => {
                let message = format!("{words} is {value}, outside {lo} to {hi}");
                Err(self.bad_value(self.error(message, subject.at)))
            }
            _ => Ok(expr.checked(lo, hi, words, &self.span(subject.at))),
        }
    }

    pub(super) fn duration_from(
        &mut self,
        least: i64,
        expr: Expr,
        subject: &Subject,
    ) -> Result<Expr> {
        if let Expr::Const(value) = expr
            && !self.context.lenient
            && !(least..=MAX_DURATION).contains(&value)
        {
            let fault = if value < 0 { "negative" } else { "longer than the limit of nine years" };
            return Err(self.bad_value(self.error(format!("this duration is {fault}"), subject.at)));
        }
        let prefix = format!("in nanoseconds, {}", subject.prefix);
        self.bounded(expr, least, MAX_DURATION, &Subject { prefix: &prefix, ..*subject })
    }

    /// Makes the value fit to be stored under its own type.
    pub(super) fn storable(&mut self, value: Value, at: At) -> Result<Value> {
        if value.ty == Type::Duration {
            return self.convert(value, &Type::Duration, &Subject::new("", at, at));
        }
        Ok(value)
    }
}
