//! Data types and their flat layout.
//!
//! Every value is a fixed number of `i64` slots, and equal values have equal slots: what an
//! optional, a queue or a set does not use is 0, and a set's elements ascend slot by slot.

use std::fmt;
use std::sync::Arc;

use crate::symbols::MAX_SYMBOL;
use crate::time::MAX_DURATION;
use crate::{BinOp, Expr, Place};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    Int {
        lo: i64,
        hi: i64,
    },
    /// Nanoseconds, not negative.
    Duration,
    /// The variant's position.
    Enum(Arc<EnumType>),
    /// A symbol.
    Text,
    /// A symbol; the type is known by its name.
    Opaque(Arc<str>),
    /// The fields in order.
    Record(Arc<RecordType>),
    /// The elements in order.
    Array(Arc<Type>, u32),
    /// Whether there is a value, then the value.
    Optional(Arc<Type>),
    /// The length, then room for this many elements, oldest first.
    Queue(Arc<Type>, u32),
    /// The size, then room for this many elements.
    Set(Arc<Type>, u32),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct EnumType {
    pub name: String,
    pub variants: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct RecordType {
    pub name: String,
    pub fields: Vec<(String, Type)>,
}

/// What one slot can hold.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    pub lo: i64,
    pub hi: i64,
    /// The name of its type, if it holds a symbol.
    pub symbol: Option<Arc<str>>,
}

impl Slot {
    pub fn int(lo: i64, hi: i64) -> Self {
        Self { lo, hi, symbol: None }
    }
}

impl Type {
    /// The number of slots, saturating.
    pub fn width(&self) -> usize {
        match self {
            Self::Record(record) => {
                record.fields.iter().fold(0, |sum, (_, ty)| sum.saturating_add(ty.width()))
            }
            Self::Array(element, length) => element.width().saturating_mul(*length as usize),
            Self::Optional(value) => value.width().saturating_add(1),
            Self::Queue(element, room) | Self::Set(element, room) => {
                element.width().saturating_mul(*room as usize).saturating_add(1)
            }
            _ => 1,
        }
    }

    pub fn slots(&self) -> Vec<Slot> {
        let symbol = |name: Arc<str>| vec![Slot { lo: 0, hi: MAX_SYMBOL, symbol: Some(name) }];
        let repeated = |element: &Type, count: u32| {
            let slots = element.slots();
            let total = slots.len() * count as usize;
            slots.into_iter().cycle().take(total)
        };
        let counted = |element: &Type, room: u32| {
            let or_unused = |slot: Slot| Slot { lo: slot.lo.min(0), hi: slot.hi.max(0), ..slot };
            let count = Slot::int(0, room.into());
            std::iter::once(count).chain(repeated(element, room).map(or_unused)).collect()
        };
        match self {
            Self::Bool => vec![Slot::int(0, 1)],
            Self::Int { lo, hi } => vec![Slot::int(*lo, *hi)],
            Self::Duration => vec![Slot::int(0, MAX_DURATION)],
            Self::Enum(names) => vec![Slot::int(0, names.variants.len() as i64 - 1)],
            Self::Text => symbol("text".into()),
            Self::Opaque(name) => symbol(name.clone()),
            Self::Record(record) => record.fields.iter().flat_map(|(_, ty)| ty.slots()).collect(),
            Self::Array(element, length) => repeated(element, *length).collect(),
            Self::Optional(value) => counted(value, 1),
            Self::Queue(element, room) | Self::Set(element, room) => counted(element, *room),
        }
    }

    /// The value nearest to zero: `false`, the first variant, or empty.
    pub fn simplest(&self) -> Vec<i64> {
        self.slots().iter().map(|slot| 0.clamp(slot.lo, slot.hi)).collect()
    }

    /// Holds when the slots at `place`, each within its [`Slot`], form a value of this type.
    pub fn is_laid_out(&self, place: &Place) -> Expr {
        self.layout_rules(place, false)
    }

    fn layout_rules(&self, place: &Place, may_be_unused: bool) -> Expr {
        let slot = |at: usize| place.part(at, 1).load();
        let counted = |element: &Type, room: u32, ascending: bool| {
            let width = element.width();
            Expr::all((0..room as usize).map(|index| {
                let start = 1 + index * width;
                let mut used = element.layout_rules(&place.part(start, width), true);
                if ascending && index > 0 {
                    let below = (start..start + width).rev().fold(Expr::FALSE, |rest, at| {
                        let compare = |op| Expr::binary(op, slot(at - width), slot(at));
                        Expr::ite(compare(BinOp::Eq), rest, compare(BinOp::Lt))
                    });
                    used = used.and(below);
                }
                let unused = Expr::all((start..start + width).map(|at| slot(at).negated()));
                Expr::ite(Expr::binary(BinOp::Lt, Expr::Const(index as i64), slot(0)), used, unused)
            }))
        };
        match self {
            Self::Int { lo, hi } if may_be_unused => slot(0).within(*lo, *hi),
            Self::Record(record) => {
                let mut end = 0;
                Expr::all(record.fields.iter().map(|(_, ty)| {
                    end += ty.width();
                    ty.layout_rules(&place.part(end - ty.width(), ty.width()), may_be_unused)
                }))
            }
            Self::Array(element, length) => {
                let width = element.width();
                let rules =
                    |index| element.layout_rules(&place.part(index * width, width), may_be_unused);
                Expr::all((0..*length as usize).map(rules))
            }
            Self::Optional(value) => counted(value, 1, false),
            Self::Queue(element, room) => counted(element, *room, false),
            Self::Set(element, room) => counted(element, *room, true),
            _ => Expr::TRUE,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Int { lo, hi } => write!(f, "int[{lo}, {hi}]"),
            Self::Duration => f.write_str("duration"),
            Self::Enum(names) => f.write_str(&names.name),
            Self::Text => f.write_str("text"),
            Self::Opaque(name) => f.write_str(name),
            Self::Record(record) => f.write_str(&record.name),
            Self::Array(element, length) => write!(f, "array[{element}, {length}]"),
            Self::Optional(value) => write!(f, "optional[{value}]"),
            Self::Queue(element, room) => write!(f, "queue[{element}, {room}]"),
            Self::Set(element, room) => write!(f, "set[{element}, {room}]"),
        }
    }
}
