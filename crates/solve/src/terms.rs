//! The arena of terms and its folding constructors.

use crate::op::Op;
use crate::range::Range;

/// A term of one [`Terms`] arena, valid until that is cleared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term {
    pub(crate) node: u32,
    /// Its place in a witness, or `NO_VARIABLE`.
    pub(crate) variable: u32,
}

pub(crate) const NO_VARIABLE: u32 = u32::MAX;

/// Operands are earlier nodes. `Gt` and `Ge` never occur, and conditions and the operands of
/// `And` and `Or` are 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// Its value is the node's range.
    Constant,
    Variable(u32),
    Binary(Op, u32, u32),
    Ite(u32, u32, u32),
}

impl Kind {
    #[inline(always)]
    pub fn for_each_operand(self, mut visit: impl FnMut(usize)) {
        match self {
            Kind::Constant | Kind::Variable(_) => {}
            Kind::Binary(_, a, b) => [a, b].into_iter().for_each(|n| visit(n as usize)),
            Kind::Ite(c, a, b) => [c, a, b].into_iter().for_each(|n| visit(n as usize)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub kind: Kind,
    pub range: Range,
    /// Whether it or a term below it may leave `i128`.
    pub overflows: bool,
}

/// An arena of terms over mathematical integers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Terms {
    pub(crate) nodes: Vec<Node>,
    pub(crate) variables: Vec<(i64, i64)>,
}

impl Terms {
    pub fn new() -> Terms {
        Terms::default()
    }

    /// Forgets every term and keeps the memory.
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.variables.clear();
    }

    /// A new variable in `lo..=hi`. If that is empty, nothing in this arena is satisfiable.
    pub fn variable(&mut self, lo: i64, hi: i64) -> Term {
        let variable = self.variables.len() as u32;
        self.variables.push((lo, hi));
        let range = Range::new(lo.into(), hi.max(lo).into());
        Term { variable, ..self.push(Kind::Variable(variable), range, false) }
    }

    #[inline]
    pub fn constant(&mut self, value: i64) -> Term {
        self.wide_constant(value.into())
    }

    /// The term's value, if it is known to have only one and that fits.
    #[inline]
    pub fn as_constant(&self, term: Term) -> Option<i64> {
        let range = self.node(term).range;
        range.lo.try_into().ok().filter(|_| range.is_point())
    }

    /// Sound bounds of the term's values; all of `i128` if they may leave it.
    #[inline]
    pub fn range(&self, term: Term) -> (i128, i128) {
        let range = self.node(term).range;
        (range.lo, range.hi)
    }

    pub fn binary(&mut self, op: Op, a: Term, b: Term) -> Term {
        let (op, a, b) = match op {
            Op::Gt => (Op::Lt, b, a),
            Op::Ge => (Op::Le, b, a),
            Op::And | Op::Or => (op, self.truth(a), self.truth(b)),
            _ => (op, a, b),
        };
        let (left, right) = (self.node(a), self.node(b));
        let (x, y, overflows) = (left.range, right.range, left.overflows || right.overflows);
        let range = match op {
            _ if a == b && matches!(op, Op::Eq | Op::Le) => Range::TRUE,
            _ if a == b && matches!(op, Op::Ne | Op::Lt | Op::Sub | Op::BitXor) => Range::FALSE,
            _ if x.is_bounded() && y.is_bounded() => Range::image(op, x, y),
            _ if op.yields_truth() => Range::TRUTH,
            _ => Range::ALL,
        };
        if range.is_point() && range.is_bounded() {
            self.wide_constant(range.lo)
        } else if yields_left(op, x, y) || a == b && op.is_idempotent() {
            a
        } else if op.is_commutative() && yields_left(op, y, x) {
            b
        } else {
            self.push(Kind::Binary(op, a.node, b.node), range, overflows)
        }
    }

    pub fn not(&mut self, term: Term) -> Term {
        let (op, a, b) = match self.node(term).kind {
            Kind::Binary(Op::Eq, a, b) => (Op::Ne, a, b),
            Kind::Binary(Op::Ne, a, b) => (Op::Eq, a, b),
            Kind::Binary(Op::Lt, a, b) => (Op::Le, b, a),
            Kind::Binary(Op::Le, a, b) => (Op::Lt, b, a),
            _ => return self.compare(Op::Eq, term, 0),
        };
        self.push(Kind::Binary(op, a, b), Range::TRUTH, self.node(term).overflows)
    }

    /// `a` where `condition` is non-zero, and `b` elsewhere.
    pub fn ite(&mut self, condition: Term, a: Term, b: Term) -> Term {
        let condition = self.truth(condition);
        let [c, x, y] = [condition, a, b].map(|term| *self.node(term));
        match (c.range, x.range, y.range) {
            (Range::TRUE, ..) => a,
            (Range::FALSE, ..) => b,
            (_, x, y) if a == b || x.is_point() && x == y => a,
            (_, Range::TRUE, Range::FALSE) => condition,
            _ => self.push(
                Kind::Ite(condition.node, a.node, b.node),
                x.range.hull(y.range),
                c.overflows || x.overflows || y.overflows,
            ),
        }
    }

    #[inline]
    pub(crate) fn node(&self, term: Term) -> &Node {
        &self.nodes[term.node as usize]
    }

    /// The term as 0 or 1.
    #[inline]
    pub(crate) fn truth(&mut self, term: Term) -> Term {
        if self.node(term).range.is_truth() { term } else { self.compare(Op::Ne, term, 0) }
    }

    pub(crate) fn compare(&mut self, op: Op, term: Term, value: i128) -> Term {
        let value = self.wide_constant(value);
        self.binary(op, term, value)
    }

    /// Runs `work` and then drops the terms that it made.
    pub(crate) fn scoped<T>(&mut self, work: impl FnOnce(&mut Terms) -> T) -> T {
        let (nodes, variables) = (self.nodes.len(), self.variables.len());
        let result = work(self);
        self.nodes.truncate(nodes);
        self.variables.truncate(variables);
        result
    }

    #[inline]
    fn wide_constant(&mut self, value: i128) -> Term {
        self.push(Kind::Constant, Range::point(value), false)
    }

    #[inline]
    fn push(&mut self, kind: Kind, range: Range, overflows: bool) -> Term {
        let node = u32::try_from(self.nodes.len()).expect("fewer than 2^32 terms");
        let bounded = range.is_bounded();
        self.nodes.push(Node {
            kind,
            range: if bounded { range } else { Range::ALL },
            overflows: overflows || !bounded,
        });
        Term { node, variable: NO_VARIABLE }
    }
}

/// Whether `a op b` is `a` throughout the ranges.
#[inline]
fn yields_left(op: Op, a: Range, b: Range) -> bool {
    match op {
        Op::Add | Op::Sub | Op::BitOr | Op::BitXor | Op::Shl | Op::Shr | Op::Or => {
            b == Range::FALSE
        }
        Op::Mul | Op::Div | Op::And => b == Range::TRUE,
        Op::Rem => a.lo >= 0 && a.hi < b.lo,
        Op::Min => a.is_bounded() && a.hi <= b.lo,
        Op::Max => a.is_bounded() && a.lo >= b.hi,
        Op::Eq => b == Range::TRUE && a.is_truth(),
        Op::Ne => b == Range::FALSE && a.is_truth(),
        _ => false,
    }
}
