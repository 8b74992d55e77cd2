//! Guards and invariants: tests of data and bounds on clocks, with negation pushed inwards.

use crate::{BinOp, ClockRef, Expr};

/// `left - right < limit` or `<= limit`, in the network's time unit.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct ClockBound {
    pub left: ClockRef,
    pub right: ClockRef,
    pub strict: bool,
    pub limit: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Lt,
    Le,
    Eq,
    Ne,
    Ge,
    Gt,
}

/// Parts are evaluated left to right, and only while the data leaves the answer open.
#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Condition {
    Data(Expr),
    Clock(ClockBound),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    pub const TRUE: Self = Self::Data(Expr::TRUE);
    pub const FALSE: Self = Self::Data(Expr::FALSE);

    /// Compares `left - right` with `limit`. For one clock, `right` is [`ClockRef::ZERO`].
    pub fn compare(left: ClockRef, right: ClockRef, comparison: Comparison, limit: Expr) -> Self {
        let bound = ClockBound { left, right, strict: false, limit };
        let below = |strict| Self::Clock(ClockBound { strict, ..bound.clone() });
        match comparison {
            Comparison::Lt => below(true),
            Comparison::Le => below(false),
            Comparison::Gt => below(false).negated(),
            Comparison::Ge => below(true).negated(),
            Comparison::Eq => below(true).negated().and(below(false)),
            Comparison::Ne => below(true).or(below(false).negated()),
        }
    }

    pub fn and(self, other: Self) -> Self {
        Self::all([self, other])
    }

    pub fn or(self, other: Self) -> Self {
        Self::any([self, other])
    }

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(parts, true)
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(parts, false)
    }

    /// Flattens, and merges neighbouring tests of data.
    fn joined(parts: impl IntoIterator<Item = Self>, conjunction: bool) -> Self {
        let flat = parts.into_iter().flat_map(|part| match part {
            Self::All(inner) if conjunction => inner,
            Self::Any(inner) if !conjunction => inner,
            part => vec![part],
        });
        let join = |tests: Vec<Expr>| {
            if conjunction { Expr::all(tests) } else { Expr::any(tests) }
        };
        let (mut kept, mut tests) = (Vec::new(), Vec::new());
        for part in flat.map(Some).chain([None]) {
            if let Some(Self::Data(test)) = part {
                tests.push(test);
                continue;
            }
            match join(std::mem::take(&mut tests)) {
                Expr::Const(value) if (value != 0) == conjunction => {}
                decided @ Expr::Const(_) => return Self::Data(decided),
                test => kept.push(Self::Data(test)),
            }
            kept.extend(part);
        }
        match kept.len() {
            0 => Self::Data(Expr::Const(conjunction.into())),
            1 => kept.remove(0),
            _ if conjunction => Self::All(kept),
            _ => Self::Any(kept),
        }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Data(test) => Self::Data(test.negated()),
            Self::Clock(ClockBound { left, right, strict, limit }) => Self::Clock(ClockBound {
                left: right,
                right: left,
                strict: !strict,
                limit: Expr::binary(BinOp::Sub, Expr::Const(0), limit),
            }),
            Self::All(parts) => Self::any(parts.into_iter().map(Self::negated)),
            Self::Any(parts) => Self::all(parts.into_iter().map(Self::negated)),
        }
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Data(Expr::Const(value)) if *value != 0)
    }

    pub fn for_each_bound<'a>(&'a self, visit: &mut impl FnMut(&'a ClockBound)) {
        match self {
            Self::Data(_) => {}
            Self::Clock(bound) => visit(bound),
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().for_each(|part| part.for_each_bound(visit))
            }
        }
    }

    pub fn clock_bounds(&self) -> Vec<&ClockBound> {
        let mut bounds = Vec::new();
        self.for_each_bound(&mut |bound| bounds.push(bound));
        bounds
    }
}
