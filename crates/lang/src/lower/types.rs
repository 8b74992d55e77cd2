//! Written types, and repetition over the values of one.

use std::ops::RangeInclusive;
use std::sync::Arc;

use tioco_model::{EnumType, RecordType, Type};

use super::Lowering;
use super::scope::Entity;
use super::value::Constant;
use crate::Result;
use crate::limits::{MAX_REPEATS, MAX_SLOTS, MAX_TYPE_DEPTH};
use crate::syntax::ast::{At, Binder, Expr, ExprKind, Name};

pub const TYPE_NAMES: [&str; 8] =
    ["bool", "int", "duration", "text", "array", "optional", "queue", "set"];

/// What any integer fits in.
pub const INTEGER: Type = Type::Int { lo: i64::MIN, hi: i64::MAX };

pub fn is_scalar(ty: &Type) -> bool {
    element_of(ty).is_none() && !matches!(ty, Type::Record(_))
}

pub fn element_of(ty: &Type) -> Option<&Type> {
    match ty {
        Type::Array(inner, _)
        | Type::Queue(inner, _)
        | Type::Set(inner, _)
        | Type::Optional(inner) => Some(inner),
        _ => None,
    }
}

/// The same kind of container, of other elements.
pub fn with_element(container: &Type, element: Type) -> Type {
    match *container {
        Type::Array(_, length) => Type::Array(element.into(), length),
        Type::Queue(_, room) => Type::Queue(element.into(), room),
        Type::Set(_, room) => Type::Set(element.into(), room),
        _ => Type::Optional(element.into()),
    }
}

/// The least type that holds both, if they differ only in the ranges of integers.
pub fn join(a: &Type, b: &Type) -> Option<Type> {
    if let (Type::Int { lo, hi }, Type::Int { lo: other_lo, hi: other_hi }) = (a, b) {
        return Some(Type::Int { lo: *lo.min(other_lo), hi: *hi.max(other_hi) });
    }
    if a == b {
        return Some(a.clone());
    }
    let element = join(element_of(a)?, element_of(b)?)?;
    Some(with_element(a, element.clone())).filter(|joined| *joined == with_element(b, element))
}

/// The values of a type that can be counted through.
pub fn values_of(ty: &Type) -> Option<RangeInclusive<i64>> {
    match ty {
        Type::Bool => Some(0..=1),
        Type::Int { lo, hi } => Some(*lo..=*hi),
        Type::Enum(names) => Some(0..=names.variants.len() as i64 - 1),
        _ => None,
    }
}

/// For messages, in which the range of an integer would only distract.
pub fn described(ty: &Type) -> String {
    match ty {
        Type::Int { .. } => "an integer".into(),
        Type::Duration => "a duration".into(),
        _ => format!("`{ty}`"),
    }
}

fn depth_of(ty: &Type) -> usize {
    match ty {
        Type::Record(record) => {
            1 + record.fields.iter().map(|(_, ty)| depth_of(ty)).max().unwrap_or(0)
        }
        _ => element_of(ty).map_or(0, |element| 1 + depth_of(element)),
    }
}

fn built_in(expr: &Expr) -> Option<(&str, &[Expr])> {
    let (name, arguments) = match &expr.kind {
        ExprKind::Index(name, arguments) => (name.as_name()?, &arguments[..]),
        _ => (expr.as_name()?, &[][..]),
    };
    TYPE_NAMES.contains(&name).then_some((name, arguments))
}

impl<'a> Lowering<'a> {
    pub(super) fn ty(&mut self, expr: &'a Expr) -> Result<Type> {
        self.deeper(expr.at, |it| {
            if let Some((name, arguments)) = built_in(expr) {
                let ty = it.built_in_type(name, arguments, expr.at)?;
                return it.within_limits(ty, expr.at);
            }
            let name = if let ExprKind::Index(name, _) = &expr.kind { name } else { expr };
            match it.path(name, None)? {
                Some(Entity::Type(ty)) if name.at == expr.at => Ok(ty),
                Some(Entity::Type(_)) => {
                    let message = format!("{} takes nothing in brackets", it.quote(name.at));
                    it.fail_with(message, expr.at, "an array is written `array[T, N]`")
                }
                found => it.misnamed(name, found.as_ref(), "type"),
            }
        })
    }

    fn built_in_type(&mut self, name: &str, arguments: &'a [Expr], at: At) -> Result<Type> {
        Ok(match (name, arguments) {
            ("bool", []) => Type::Bool,
            ("duration", []) => Type::Duration,
            ("text", []) => Type::Text,
            ("int", []) => Type::Int { lo: i32::MIN.into(), hi: i32::MAX.into() },
            ("int", [lo, hi]) => self.integers(lo, hi, at)?,
            ("optional", [value]) => Type::Optional(self.ty(value)?.into()),
            ("array", [element, size]) => Type::Array(self.ty(element)?.into(), self.size(size)?),
            ("queue", [element, size]) => Type::Queue(self.ty(element)?.into(), self.size(size)?),
            ("set", [element, size]) => Type::Set(self.ty(element)?.into(), self.size(size)?),
            _ => {
                let brackets = match name {
                    "int" => "[lo, hi]",
                    "optional" => "[T]",
                    "array" | "queue" | "set" => "[T, N]",
                    _ => "",
                };
                return self.fail(format!("this type is written `{name}{brackets}`"), at);
            }
        })
    }

    fn integers(&mut self, lo: &'a Expr, hi: &'a Expr, at: At) -> Result<Type> {
        let (lo, hi) = (self.integer(lo), self.integer(hi));
        let (lo, hi) = (lo?, hi?);
        let fits = |least: i64, most: i64| least <= lo && hi <= most;
        let message = if lo > hi {
            format!("the range from {lo} to {hi} is empty")
        } else if !fits(i32::MIN.into(), i32::MAX.into()) && !fits(0, u32::MAX.into()) {
            format!("the range from {lo} to {hi} needs more than 32 bits, the limit")
        } else {
            return Ok(Type::Int { lo, hi });
        };
        Err(self.bad_value(self.error(message, at)))
    }

    fn integer(&mut self, expr: &'a Expr) -> Result<i64> {
        Ok(self.constant(expr, Some(&INTEGER), expr.at)?.slots[0])
    }

    /// The type that `expr` names, where a value could stand too.
    pub(super) fn as_type(&mut self, expr: &'a Expr) -> Result<Option<Type>> {
        let head = if let ExprKind::Index(name, _) = &expr.kind { name } else { expr };
        match self.path(head, None)? {
            Some(Entity::Type(_)) => self.ty(expr).map(Some),
            None if built_in(expr).is_some() => self.ty(expr).map(Some),
            _ => Ok(None),
        }
    }

    /// A number, or a type whose values are the indices.
    pub(super) fn size(&mut self, expr: &'a Expr) -> Result<u32> {
        let size = match self.as_type(expr)?.as_ref().map(values_of) {
            None => self.integer(expr)?,
            Some(Some(values)) if *values.start() == 0 => values.end() + 1,
            Some(_) => {
                let message = format!("the values of {} do not count from 0", self.quote(expr.at));
                return self.fail_with(message, expr.at, "indices count from 0: give a size");
            }
        };
        match size {
            ..=0 if self.unit.role == super::Role::Trial => Ok(1),
            1.. if size <= MAX_SLOTS as i64 => Ok(size as u32),
            _ => {
                let message = format!("the size is {size}, outside the limits of 1 to {MAX_SLOTS}");
                Err(self.bad_value(self.error(message, expr.at)))
            }
        }
    }

    pub(super) fn within_limits(&mut self, ty: Type, at: At) -> Result<Type> {
        if ty.width() > MAX_SLOTS {
            let message = format!("this type needs more than {MAX_SLOTS} slots, the limit");
            return Err(self.bad_value(self.error(message, at)));
        }
        if depth_of(&ty) > MAX_TYPE_DEPTH {
            return self.fail(
                format!("this type is nested more than {MAX_TYPE_DEPTH} deep, the limit"),
                at,
            );
        }
        Ok(ty)
    }

    pub(super) fn enum_type(&mut self, name: &Name, variants: &'a [Name]) -> Type {
        self.distinct(variants);
        let variants = variants.iter().map(|variant| variant.text.clone()).collect();
        Type::Enum(Arc::new(EnumType { name: name.text.clone(), variants }))
    }

    pub(super) fn record_type(&mut self, name: &Name, fields: &'a [Binder]) -> Result<Type> {
        let types = self.binder_types(fields)?;
        let fields = fields.iter().map(|field| field.name.text.clone()).zip(types).collect();
        self.within_limits(
            Type::Record(Arc::new(RecordType { name: name.text.clone(), fields })),
            name.at,
        )
    }

    pub(super) fn binder_types(&mut self, binders: &'a [Binder]) -> Result<Vec<Type>> {
        self.distinct(binders.iter().map(|binder| &binder.name));
        self.all(binders, |it, binder| it.ty(&binder.ty))
    }

    pub(super) fn countable(&mut self, ty: &Type, at: At) -> Result<RangeInclusive<i64>> {
        let Some(values) = values_of(ty) else {
            let message = format!("the values of `{ty}` cannot be counted through");
            return self.fail_with(message, at, "use a range of integers, an enum or `bool`");
        };
        if values.end().abs_diff(*values.start()) >= MAX_REPEATS as u64 {
            let message =
                format!("`{ty}` has more than {MAX_REPEATS} values, the limit for repeating");
            return Err(self.bad_value(self.error(message, at)));
        }
        Ok(values)
    }

    /// Lowers something once for each value of the binder's type.
    pub(super) fn each<T>(
        &mut self,
        binder: &'a Binder,
        mut lower: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let ty = self.ty(&binder.ty)?;
        let values = self.countable(&ty, binder.ty.at)?;
        values.map(|value| self.given(&binder.name, &ty, value, &mut lower)).collect()
    }

    /// Lowers one replica, in which `name` is a constant.
    pub(super) fn given<T>(
        &mut self,
        name: &'a Name,
        ty: &Type,
        value: i64,
        lower: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.spend(1, name.at)?;
        self.block(|it| {
            it.bind(name, Some(Entity::Constant(Constant::scalar(ty.clone(), value))));
            it.lenient_if(true, lower)
        })
    }
}
