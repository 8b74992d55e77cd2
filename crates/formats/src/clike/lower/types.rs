//! Types, with their bounds worked out.

use std::sync::Arc;

use tioco_model::{RecordType, Type};

use super::{Channel, Lowering, Value};
use crate::clike::syntax::{At, Dimension, Kind, Name, TypeKind, TypeNode, Variable};
use crate::clike::{Limit, Result};

#[derive(Clone)]
pub enum Ty {
    Void,
    Bool,
    /// `int` without bounds: 16 bits for a variable, 32 for a constant.
    Plain,
    Int(i64, i64),
    Clock,
    Channel(Channel),
    Array(Arc<Array>),
    Record(Arc<Record>),
}

pub struct Array {
    pub element: Ty,
    /// The lowest index.
    pub first: i64,
    pub length: usize,
    size: Size,
}

pub struct Record {
    pub fields: Vec<(Name, Ty)>,
    size: Size,
}

#[derive(Clone, Copy)]
struct Size {
    width: usize,
    depth: usize,
}

impl Ty {
    pub fn array(element: Self, first: i64, length: usize) -> Self {
        let Size { width, depth } = element.size();
        let size = Size { width: width.saturating_mul(length), depth: depth + 1 };
        Self::Array(Arc::new(Array { element, first, length, size }))
    }

    fn record(fields: Vec<(Name, Self)>) -> Self {
        let width = fields.iter().map(|(_, ty)| ty.width()).sum();
        let depth = fields.iter().map(|(_, ty)| ty.size().depth + 1).max().unwrap_or(0);
        Self::Record(Arc::new(Record { fields, size: Size { width, depth } }))
    }

    fn size(&self) -> Size {
        match self {
            Self::Array(array) => array.size,
            Self::Record(record) => record.size,
            _ => Size { width: 1, depth: 0 },
        }
    }

    pub fn width(&self) -> usize {
        self.size().width
    }

    /// The type of the elements, through all dimensions.
    pub fn base(&self) -> &Self {
        if let Self::Array(array) = self { array.element.base() } else { self }
    }

    pub fn is_data(&self) -> bool {
        !matches!(self.base(), Self::Void | Self::Clock | Self::Channel(_))
    }

    /// The bounds of a number or truth value.
    pub fn bounds(&self) -> Option<(i64, i64)> {
        match self {
            Self::Bool => Some((0, 1)),
            Self::Plain => Some((i16::MIN.into(), i16::MAX.into())),
            Self::Int(lo, hi) => Some((*lo, *hi)),
            _ => None,
        }
    }

    /// The types of its elements or fields, in order.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Array(array) => vec![&array.element; array.length],
            Self::Record(record) => record.fields.iter().map(|(_, ty)| ty).collect(),
            _ => Vec::new(),
        }
    }

    /// The type of each slot.
    pub fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::Array(array) => array.element.leaves().repeat(array.length),
            Self::Record(record) => record.fields.iter().flat_map(|(_, ty)| ty.leaves()).collect(),
            _ => vec![self],
        }
    }

    pub fn ranges(&self) -> Vec<(i64, i64)> {
        self.leaves().into_iter().filter_map(Self::bounds).collect()
    }

    /// What follows the name in the name of each element, such as `[1][2]`.
    pub fn suffixes(&self) -> Vec<String> {
        let Self::Array(array) = self else { return vec![String::new()] };
        let inner = array.element.suffixes();
        let indices = array.first..array.first + array.length as i64;
        indices.flat_map(|index| inner.iter().map(move |rest| format!("[{index}]{rest}"))).collect()
    }

    /// Whether the two differ at most in their bounds.
    pub fn has_shape_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Array(a), Self::Array(b)) => {
                (a.first, a.length) == (b.first, b.length) && a.element.has_shape_of(&b.element)
            }
            (Self::Record(a), Self::Record(b)) => {
                let mut pairs = a.fields.iter().zip(&b.fields);
                Arc::ptr_eq(a, b)
                    || a.fields.len() == b.fields.len()
                        && pairs.all(|(a, b)| a.0 == b.0 && a.1.has_shape_of(&b.1))
            }
            (Self::Clock, Self::Clock) | (Self::Channel(_), Self::Channel(_)) => true,
            _ => self.bounds().is_some() && other.bounds().is_some(),
        }
    }

    /// The type of a constant that is declared with this type.
    fn widened(&self) -> Self {
        match self {
            Self::Plain => Self::Int(i32::MIN.into(), i32::MAX.into()),
            Self::Array(array) => Self::array(array.element.widened(), array.first, array.length),
            Self::Record(record) => Self::record(
                record.fields.iter().map(|(name, ty)| (name.clone(), ty.widened())).collect(),
            ),
            _ => self.clone(),
        }
    }

    /// For a type of data.
    pub fn to_model(&self) -> Type {
        match self {
            Self::Bool => Type::Bool,
            Self::Array(array) => Type::Array(array.element.to_model().into(), array.length as u32),
            Self::Record(record) => {
                let fields =
                    record.fields.iter().map(|(name, ty)| (name.to_string(), ty.to_model()));
                Type::Record(Arc::new(RecordType {
                    name: "struct".into(),
                    fields: fields.collect(),
                }))
            }
            _ => {
                let (lo, hi) = self.bounds().unwrap_or_default();
                Type::Int { lo, hi }
            }
        }
    }
}

impl Lowering {
    pub(super) fn resolve(&mut self, node: &TypeNode) -> Result<Ty> {
        let ty = match &node.kind {
            TypeKind::Void => Ty::Void,
            TypeKind::Bool => Ty::Bool,
            TypeKind::Int => Ty::Plain,
            TypeKind::Clock => Ty::Clock,
            &TypeKind::Channel { urgent, broadcast } => Ty::Channel(Channel { urgent, broadcast }),
            TypeKind::Range(bounds) => {
                let (lo, hi) = (self.constant(&bounds[0])?, self.constant(&bounds[1])?);
                self.interval(lo, hi, node.at)?
            }
            TypeKind::Scalar(size) => {
                let size = self.constant(size)?;
                self.interval(0, size.saturating_sub(1), node.at)?
            }
            TypeKind::Record(fields) => self.record_type(fields, node.at)?,
            TypeKind::Named(name) if **name == *"string" && self.find(name).is_none() => {
                return Err(self.unsupported("strings", node.at));
            }
            TypeKind::Named(name) => match self.lookup(name, node.at)? {
                Value::Type(ty) => ty,
                _ => return Err(self.error(format!("`{name}` is not a type"), node.at)),
            },
            TypeKind::Unsupported(feature) => return Err(self.unsupported(feature, node.at)),
        };
        Ok(ty)
    }

    fn record_type(&mut self, fields: &[Variable], at: At) -> Result<Ty> {
        let mut resolved = Vec::new();
        for field in fields {
            let ty = self.type_of(field)?;
            if !ty.is_data() {
                return Err(self.unsupported("clocks and channels in structures", field.at));
            }
            resolved.push((field.name.clone(), ty));
        }
        self.sized(Ty::record(resolved), at)
    }

    /// It may be empty: a loop or a `system` line can range over nothing.
    fn interval(&self, lo: i64, hi: i64, at: At) -> Result<Ty> {
        if i32::try_from(lo).is_err() || i32::try_from(hi).is_err() {
            return Err(self.error(format!("the range {lo} to {hi} exceeds 32 bits"), at));
        }
        Ok(Ty::Int(lo, hi.max(lo - 1)))
    }

    pub fn sized(&self, ty: Ty, at: At) -> Result<Ty> {
        self.limit(Limit::ARRAY, ty.width(), at)?;
        self.limit(Limit::NESTING, ty.size().depth, at)?;
        Ok(ty)
    }

    pub(super) fn inhabited(&self, ty: Ty, at: At) -> Result<Ty> {
        match ty.base() {
            Ty::Int(lo, hi) if lo > hi => Err(self.error("the range of this type is empty", at)),
            _ if ty.width() == 0 => Err(self.error("an array needs at least one element", at)),
            _ => Ok(ty),
        }
    }

    /// The declared type of something that holds a value.
    pub(super) fn type_of(&mut self, variable: &Variable) -> Result<Ty> {
        let ty = self.declared_type(variable)?;
        self.inhabited(ty, variable.at)
    }

    /// The declared type, with its dimensions.
    pub fn declared_type(&mut self, variable: &Variable) -> Result<Ty> {
        let mut ty = self.resolve(&variable.ty)?;
        if variable.ty.constant {
            self.spend(ty.width(), variable.at)?;
            ty = ty.widened();
        }
        for dimension in variable.dimensions.iter().rev() {
            let (first, last) = self.indices(dimension)?;
            ty = self.sized(Ty::array(ty, first, (last - first + 1) as usize), variable.at)?;
        }
        Ok(ty)
    }

    fn indices(&mut self, dimension: &Dimension) -> Result<(i64, i64)> {
        let size = match dimension {
            Dimension::Type(node) => return self.domain(node),
            Dimension::Size(size) => size,
        };
        if let Kind::Name(name) = &size.kind
            && let Some(Value::Type(ty)) = self.find(name)
        {
            return ty.bounds().ok_or_else(|| self.error("expected a range of integers", size.at));
        }
        match self.constant(size)? {
            length @ 0.. => Ok((0, length - 1)),
            length => Err(self.error(format!("an array cannot have {length} elements"), size.at)),
        }
    }

    /// The first and last value of a type that something ranges over.
    pub fn domain(&mut self, node: &TypeNode) -> Result<(i64, i64)> {
        self.resolve(node)?
            .bounds()
            .ok_or_else(|| self.error("expected a range of integers", node.at))
    }
}
