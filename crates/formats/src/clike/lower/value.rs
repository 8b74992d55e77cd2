//! What an expression stands for.

use tioco_model::{Address, BinOp, ClockRef, Condition, Expr, Formula, Place};

use super::{Lowering, Ty};
use crate::clike::Result;
use crate::clike::syntax::{At, Kind, Node};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Writable,
    ReadOnly,
    /// A table in the scratch area that never changes.
    Constant,
}

#[derive(Clone)]
pub enum Value {
    Int(Expr),
    /// A call that gives nothing.
    Void(Expr),
    Data(Place, Ty, Mode),
    /// A clock or an array of them.
    Clocks(ClockRef, Ty),
    /// Each channel, or first channel of an array, that it can be, and when it is.
    Channels(Vec<(usize, Expr)>, Ty),
    Timed(Timed),
    /// A condition on more than data.
    Formula(Formula),
    Type(Ty),
    Function(usize),
}

/// `plus - minus + offset`, where either clock may be [`ClockRef::ZERO`].
#[derive(Clone)]
pub struct Timed {
    pub plus: ClockRef,
    pub minus: ClockRef,
    pub offset: Expr,
}

impl Value {
    pub fn number(value: i64) -> Self {
        Self::Int(Expr::Const(value))
    }

    pub(super) fn has_clocks(&self) -> bool {
        matches!(self, Self::Clocks(..) | Self::Timed(_))
    }

    pub(super) fn of_formula(formula: Formula) -> Self {
        match formula {
            Formula::Holds(Condition::Data(test)) => Self::Int(test),
            _ => Self::Formula(formula),
        }
    }

    pub(super) fn describe(&self) -> &'static str {
        match self {
            Self::Void(_) => "a call that returns nothing",
            Self::Data(_, Ty::Record(_), _) => "a structure",
            Self::Data(_, Ty::Array(_), _)
            | Self::Clocks(_, Ty::Array(_))
            | Self::Channels(_, Ty::Array(_)) => "an array",
            Self::Int(_) | Self::Data(..) => "a number",
            Self::Clocks(..) | Self::Timed(_) => "a clock",
            Self::Channels(..) => "a channel",
            Self::Formula(_) => "a condition on clocks",
            Self::Type(_) => "a type",
            Self::Function(_) => "a function",
        }
    }
}

impl Lowering {
    pub fn value(&mut self, node: &Node) -> Result<Value> {
        self.deeper(node.at, |this| match &node.kind {
            Kind::Number(value) => Ok(Value::number(*value)),
            Kind::Name(name) => this.lookup(name, node.at),
            Kind::Index(parts) => this.element(&parts[0], &parts[1]),
            Kind::Member(whole, name) => this.member(whole, name, node.at),
            Kind::Call(callee, arguments) => this.call(callee, arguments, node.at),
            Kind::Not(inner) => this.negation(inner),
            Kind::Binary(op, parts) => this.binary(*op, parts, node.at),
            Kind::Power(parts) => this.power(parts, node.at),
            Kind::Chain(op, terms) => {
                this.joined(*op, terms.len(), node.at, |this, index| this.term(*op, &terms[index]))
            }
            Kind::Quantified(op, binder, body) => this.quantified(*op, binder, body),
            Kind::Conditional(parts) => this.conditional(parts, node.at),
            Kind::Assign(..) | Kind::Postfix(..) => this.assignment_value(node),
            Kind::Rate(_) => {
                Err(this.unsupported("clock rates other than `x' == e` in an invariant", node.at))
            }
            Kind::List(_) => Err(this.error("expected a single value, found a list", node.at)),
            Kind::Unsupported(feature) => Err(this.unsupported(feature, node.at)),
        })
    }

    pub(super) fn int(&mut self, node: &Node) -> Result<Expr> {
        let value = self.value(node)?;
        self.to_int(value, node.at)
    }

    pub(super) fn to_int(&self, value: Value, at: At) -> Result<Expr> {
        match value {
            Value::Int(expr) => Ok(expr),
            Value::Data(place, ty, mode) if ty.bounds().is_some() => Ok(self.load(place, mode)),
            Value::Clocks(_, Ty::Clock) | Value::Timed(_) | Value::Formula(_) => Err(self
                .unsupported("computations with the values of clocks", at)
                .help("a clock can be set, or compared in a guard, an invariant or a query")),
            other => Err(self.mismatch("a number", &other, at)),
        }
    }

    pub fn mismatch(&self, wanted: &str, found: &Value, at: At) -> tioco_model::Diagnostic {
        self.error(format!("expected {wanted}, found {}", found.describe()), at)
    }

    pub(super) fn load(&self, place: Place, mode: Mode) -> Expr {
        match (place.base, &place.offset, mode) {
            (Address::Scratch(slot), None, Mode::Constant) => {
                Expr::Const(self.network.scratch[slot as usize])
            }
            _ => place.load(),
        }
    }

    pub(super) fn to_timed(&self, value: Value, at: At) -> Result<Timed> {
        let (plus, offset) = match value {
            Value::Timed(timed) => return Ok(timed),
            Value::Clocks(clock, Ty::Clock) => (clock, Expr::Const(0)),
            other => (ClockRef::ZERO, self.to_int(other, at)?),
        };
        Ok(Timed { plus, minus: ClockRef::ZERO, offset })
    }

    pub(super) fn to_formula(&self, value: Value, at: At) -> Result<Formula> {
        match value {
            Value::Formula(formula) => Ok(formula),
            other => Ok(Formula::Holds(Condition::Data(self.to_int(other, at)?))),
        }
    }

    /// A guard, or a part of an invariant.
    pub fn condition(&mut self, node: &Node) -> Result<Condition> {
        let value = self.observing(node.at, |this| this.value(node))?;
        match self.to_formula(value, node.at)? {
            Formula::Holds(condition) => Ok(condition),
            _ => Err(self.error("`deadlock` belongs in a query", node.at)),
        }
    }

    /// Lowers code that may not change the state.
    pub fn observing<T>(
        &mut self,
        at: At,
        lower: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.changes_state = false;
        let lowered = lower(self)?;
        if self.changes_state {
            return Err(
                self.error("this changes a variable or clock, which only an update may do", at)
            );
        }
        Ok(lowered)
    }

    /// An amount of time, in a form whose bounds an analysis can see without knowing the scratch area.
    pub(super) fn duration(&self, expr: Expr, at: At) -> Expr {
        let (lo, hi) = self.range(&expr);
        if expr.range(&self.network.slots, &|_| None) == (lo, hi) {
            return expr;
        }
        expr.checked(lo, hi, "this amount of time", &self.span(at))
    }
}

pub(super) fn add(left: Expr, right: Expr) -> Expr {
    Expr::binary(BinOp::Add, left, right)
}

pub(super) fn minus(left: Expr, right: Expr) -> Expr {
    match (left, right) {
        (Expr::Const(0), Expr::Binary(BinOp::Sub, parts)) if parts[0] == Expr::Const(0) => {
            let [_, inner] = *parts;
            inner
        }
        (left, right) => Expr::binary(BinOp::Sub, left, right),
    }
}

pub(super) fn equals(left: Expr, right: i64) -> Expr {
    Expr::binary(BinOp::Eq, left, Expr::Const(right))
}
