//! The one expression form: scalar expressions and statements over flat slots.
//!
//! Nothing recurses, so locals, parameters, temporaries and constant tables all have fixed
//! addresses in a scratch area beside the state. Readers expand operations on aggregates.

use std::sync::Arc;

use crate::Span;
use crate::external::External;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    State(u32),
    Scratch(u32),
    /// The address that this scratch slot holds, put there by [`Expr::AddressOf`].
    Through(u32),
}

/// A run of slots that starts at `base + offset`.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Place {
    pub base: Address,
    /// No access goes further than this from `base`.
    pub extent: u32,
    pub offset: Option<Box<Expr>>,
}

impl Place {
    pub fn new(base: Address, width: usize) -> Self {
        Self { base, extent: width as u32, offset: None }
    }

    pub fn state(slot: u32) -> Self {
        Self::new(Address::State(slot), 1)
    }

    /// The `width` slots that start `skip` slots in.
    pub fn part(&self, skip: usize, width: usize) -> Self {
        let (skip, width) = (skip as u32, width as u32);
        let base = match self.base {
            Address::State(slot) => Address::State(slot + skip),
            Address::Scratch(slot) => Address::Scratch(slot + skip),
            Address::Through(_) => return self.shifted(Expr::Const(skip.into())),
        };
        let extent = if self.offset.is_some() { self.extent - skip } else { width };
        Self { base, extent, offset: self.offset.clone() }
    }

    /// An element of an array. `index` counts from 0, and the caller has [`Expr::checked`] it.
    pub fn element(&self, index: Expr, width: usize) -> Self {
        match index {
            Expr::Const(index) => self.part(index as usize * width, width),
            _ => self.shifted(Expr::binary(BinOp::Mul, index, Expr::Const(width as i64))),
        }
    }

    fn shifted(&self, by: Expr) -> Self {
        let offset = match &self.offset {
            Some(offset) => Expr::binary(BinOp::Add, (**offset).clone(), by),
            None => by,
        };
        Self { base: self.base, extent: self.extent, offset: Some(Box::new(offset)) }
    }

    pub fn load(self) -> Expr {
        Expr::Load(self)
    }
}

/// Clock `base + offset`. Clocks count from 1; clock 0 is the constant zero.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct ClockRef {
    pub base: u32,
    /// How many clocks it can stand for.
    pub extent: u32,
    pub offset: Option<Box<Expr>>,
}

impl ClockRef {
    pub const ZERO: Self = Self::fixed(0);

    pub const fn fixed(clock: u32) -> Self {
        Self { base: clock, extent: 1, offset: None }
    }

    /// An element of an array of clocks. The caller has [`Expr::checked`] the index.
    pub fn element(base: u32, extent: u32, index: Expr) -> Self {
        match index {
            Expr::Const(index) => Self::fixed(base + index as u32),
            _ => Self { base, extent, offset: Some(Box::new(index)) },
        }
    }

    pub fn candidates(&self) -> std::ops::Range<usize> {
        self.base as usize..(self.base + self.extent) as usize
    }
}

/// `And` and `Or` skip their right side when the left decides. `Div` and `Rem` truncate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Min,
    Max,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
}

impl BinOp {
    /// `None` on overflow, a zero divisor or a shift outside 0 to 62.
    #[inline]
    pub fn apply(self, a: i64, b: i64) -> Option<i64> {
        Some(match self {
            Self::Add => a.checked_add(b)?,
            Self::Sub => a.checked_sub(b)?,
            Self::Mul => a.checked_mul(b)?,
            Self::Div => a.checked_div(b)?,
            Self::Rem => a.checked_rem(b)?,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::BitAnd => a & b,
            Self::BitOr => a | b,
            Self::BitXor => a ^ b,
            Self::Shl | Self::Shr if !(0..=62).contains(&b) => return None,
            Self::Shl => a.checked_mul(1 << b)?,
            Self::Shr => a >> b,
            Self::Eq => (a == b).into(),
            Self::Ne => (a != b).into(),
            Self::Lt => (a < b).into(),
            Self::Le => (a <= b).into(),
            Self::Gt => (a > b).into(),
            Self::Ge => (a >= b).into(),
            Self::And => (a != 0 && b != 0).into(),
            Self::Or => (a != 0 || b != 0).into(),
        })
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }
}

/// Truth is any value but 0; comparisons and logic give 0 or 1.
#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Expr {
    Const(i64),
    Load(Place),
    /// For passing by reference.
    AddressOf(Place),
    Not(Box<Expr>),
    Binary(BinOp, Box<[Expr; 2]>),
    /// Evaluates only the chosen branch.
    Ite(Box<[Expr; 3]>),
    /// The value, or a model error if it is out of range.
    Checked(Box<Expr>, Arc<Check>),
    /// A function of the network, with one argument per parameter slot.
    Call(u32, Vec<Expr>),
    /// Runs the statements, which hold no `Return`, then gives the value.
    Block(Vec<Stmt>, Box<Expr>),
}

#[derive(Debug, PartialEq, Hash)]
pub struct Check {
    pub lo: i64,
    pub hi: i64,
    /// Completes "… is 11, outside 0 to 10", as "`count`" or "the index of `slots`" do.
    pub subject: String,
    pub span: Span,
}

impl Expr {
    pub const FALSE: Self = Self::Const(0);
    pub const TRUE: Self = Self::Const(1);

    pub fn as_const(&self) -> Option<i64> {
        if let Self::Const(value) = self { Some(*value) } else { None }
    }

    /// Folds constants and identities, as the other constructors do.
    pub fn binary(op: BinOp, left: Self, right: Self) -> Self {
        let (a, b) = (left.as_const(), right.as_const());
        if let Some(value) = a.zip(b).and_then(|(a, b)| op.apply(a, b)) {
            return Self::Const(value);
        }
        match (op, a, b) {
            (BinOp::And, Some(0), _) => Self::FALSE,
            (BinOp::Or, Some(a), _) if a != 0 => Self::TRUE,
            (BinOp::And | BinOp::Or, Some(_), _) => right.truth(),
            (BinOp::And, _, Some(1)) | (BinOp::Or, _, Some(0)) => left.truth(),
            (BinOp::Add | BinOp::Sub, _, Some(0)) | (BinOp::Mul | BinOp::Div, _, Some(1)) => left,
            (BinOp::Add, Some(0), _) | (BinOp::Mul, Some(1), _) => right,
            _ => Self::Binary(op, Box::new([left, right])),
        }
    }

    /// 1 for every value but 0.
    pub fn truth(self) -> Self {
        match &self {
            Self::Not(_) | Self::Binary(BinOp::And | BinOp::Or, _) => self,
            Self::Binary(op, _) if op.is_comparison() => self,
            _ => Self::binary(BinOp::Ne, self, Self::FALSE),
        }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Const(value) => Self::Const((value == 0).into()),
            Self::Not(inner) => inner.truth(),
            _ => Self::Not(Box::new(self)),
        }
    }

    pub fn and(self, other: Self) -> Self {
        Self::binary(BinOp::And, self, other)
    }

    pub fn or(self, other: Self) -> Self {
        Self::binary(BinOp::Or, self, other)
    }

    pub fn all(terms: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(BinOp::And, terms.into_iter().collect()).unwrap_or(Self::TRUE)
    }

    pub fn any(terms: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(BinOp::Or, terms.into_iter().collect()).unwrap_or(Self::FALSE)
    }

    /// Joins the terms in order with an associative operator, in a tree of little depth.
    pub fn joined(op: BinOp, mut terms: Vec<Self>) -> Option<Self> {
        if terms.len() <= 1 {
            return terms.pop();
        }
        let right = terms.split_off(terms.len() / 2);
        Some(Self::binary(op, Self::joined(op, terms)?, Self::joined(op, right)?))
    }

    pub fn within(self, lo: i64, hi: i64) -> Self {
        let above = Self::binary(BinOp::Ge, self.clone(), Self::Const(lo));
        above.and(Self::binary(BinOp::Le, self, Self::Const(hi)))
    }

    pub fn ite(condition: Self, then: Self, otherwise: Self) -> Self {
        match condition {
            Self::Const(0) => otherwise,
            Self::Const(_) => then,
            _ => Self::Ite(Box::new([condition, then, otherwise])),
        }
    }

    pub fn checked(self, lo: i64, hi: i64, subject: impl Into<String>, span: &Span) -> Self {
        if self.as_const().is_some_and(|value| (lo..=hi).contains(&value)) {
            return self;
        }
        let check = Check { lo, hi, subject: subject.into(), span: span.clone() };
        Self::Checked(Box::new(self), Arc::new(check))
    }

    pub fn after(self, statements: Vec<Stmt>) -> Self {
        if statements.is_empty() { self } else { Self::Block(statements, Box::new(self)) }
    }
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Stmt {
    /// Evaluates the value, then the place. The caller has [`Expr::checked`] the value.
    Store(Place, Expr),
    /// The two runs may overlap.
    Copy {
        to: Place,
        from: Place,
        width: u32,
    },
    /// `clock := source + value`, in the network's time unit.
    SetClock {
        clock: ClockRef,
        source: ClockRef,
        value: Expr,
    },
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    While(Expr, Vec<Stmt>),
    Return(Expr),
    Evaluate(Expr),
}

/// Gives 0 if it ends without a `Return`.
#[derive(Clone, Debug, Hash)]
pub struct Function {
    pub name: String,
    /// The scratch slot of the first argument; the others follow it.
    pub parameters: u32,
    pub body: Vec<Stmt>,
    /// It is called in place of the body, which is empty.
    pub external: Option<Arc<External>>,
    pub span: Span,
}
