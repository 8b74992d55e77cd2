//! Plain expression trees with a naive evaluator, and random ones.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::Op::{self, *};
use crate::search::Rng;
use crate::{Term, Terms, Witness};

pub const ARITHMETIC: [Op; 12] =
    [Add, Sub, Mul, Div, Rem, Min, Max, BitAnd, BitOr, BitXor, Shl, Shr];
pub const COMPARISONS: [Op; 6] = [Eq, Ne, Lt, Le, Gt, Ge];

#[derive(Clone, Debug)]
pub enum Expr {
    Number(i64),
    Variable(usize),
    Not(Box<Expr>),
    Binary(Op, Box<[Expr; 2]>),
    Ite(Box<[Expr; 3]>),
}

impl From<i64> for Expr {
    fn from(value: i64) -> Expr {
        Expr::Number(value)
    }
}

pub fn var(index: usize) -> Expr {
    Expr::Variable(index)
}

impl Expr {
    pub fn op(self, op: Op, other: impl Into<Expr>) -> Expr {
        Expr::Binary(op, Box::new([self, other.into()]))
    }

    pub fn value(&self, point: &[i64]) -> i128 {
        match self {
            Expr::Number(value) => (*value).into(),
            Expr::Variable(index) => point[*index].into(),
            Expr::Not(inner) => (inner.value(point) == 0).into(),
            Expr::Ite(parts) => parts[if parts[0].value(point) != 0 { 1 } else { 2 }].value(point),
            Expr::Binary(op, parts) => meaning(*op, parts[0].value(point), parts[1].value(point)),
        }
    }

    pub fn build(&self, terms: &mut Terms, variables: &[Term]) -> Term {
        match self {
            Expr::Number(value) => terms.constant(*value),
            Expr::Variable(index) => variables[*index],
            Expr::Not(inner) => {
                let inner = inner.build(terms, variables);
                terms.not(inner)
            }
            Expr::Binary(op, parts) => {
                let [a, b] = parts.each_ref().map(|part| part.build(terms, variables));
                terms.binary(*op, a, b)
            }
            Expr::Ite(parts) => {
                let [c, a, b] = parts.each_ref().map(|part| part.build(terms, variables));
                terms.ite(c, a, b)
            }
        }
    }
}

fn meaning(op: Op, a: i128, b: i128) -> i128 {
    let power = (0..63).contains(&b).then(|| 2i128.pow(b as u32));
    match op {
        Add => a + b,
        Sub => a - b,
        Mul => a * b,
        Div => a.checked_div(b).unwrap_or(0),
        Rem => a.checked_rem(b).unwrap_or(0),
        Min => a.min(b),
        Max => a.max(b),
        BitAnd => a & b,
        BitOr => a | b,
        BitXor => a ^ b,
        Shl => power.map_or(0, |power| a * power),
        Shr => power.map_or(0, |power| a.div_euclid(power)),
        Eq => (a == b).into(),
        Ne => (a != b).into(),
        Lt => (a < b).into(),
        Le => (a <= b).into(),
        Gt => (a > b).into(),
        Ge => (a >= b).into(),
        And => (a != 0 && b != 0).into(),
        Or => (a != 0 || b != 0).into(),
    }
}

#[derive(Clone, Debug)]
pub struct Case {
    pub ranges: Vec<(i64, i64)>,
    pub assertions: Vec<Expr>,
}

/// A case in an arena.
pub struct Built {
    pub terms: Terms,
    pub variables: Vec<Term>,
    pub assertions: Vec<Term>,
}

impl Built {
    pub fn point(&self, witness: &Witness) -> Vec<i64> {
        self.variables.iter().map(|&variable| witness.value(variable)).collect()
    }
}

impl Case {
    pub fn new(ranges: &[(i64, i64)], assertions: impl IntoIterator<Item = Expr>) -> Case {
        Case { ranges: ranges.to_vec(), assertions: assertions.into_iter().collect() }
    }

    pub fn build(&self) -> Built {
        let mut terms = Terms::new();
        let variables: Vec<Term> =
            self.ranges.iter().map(|&(lo, hi)| terms.variable(lo, hi)).collect();
        let assertions =
            self.assertions.iter().map(|expr| expr.build(&mut terms, &variables)).collect();
        Built { terms, variables, assertions }
    }

    pub fn holds(&self, point: &[i64]) -> bool {
        self.ranges.iter().zip(point).all(|((lo, hi), value)| (lo..=hi).contains(&value))
            && self.assertions.iter().all(|expr| expr.value(point) != 0)
    }

    /// In ascending order.
    pub fn points(&self) -> Vec<Vec<i64>> {
        self.ranges.iter().fold(vec![Vec::new()], |points, &(lo, hi)| {
            points
                .iter()
                .flat_map(|point| (lo..=hi).map(move |value| [point, &[value][..]].concat()))
                .collect()
        })
    }

    pub fn solutions(&self) -> Vec<Vec<i64>> {
        self.points().into_iter().filter(|point| self.holds(point)).collect()
    }
}

pub struct Generator {
    pub rng: Rng,
    pub variables: usize,
    pub operators: &'static [Op],
    /// Whether the right operand of every product, division and shift is a small number.
    pub linear: bool,
    pub largest: i64,
}

impl Generator {
    pub fn new(seed: u64) -> Generator {
        let rng = Rng::seed_from_u64(seed);
        Generator { rng, variables: 3, operators: &ARITHMETIC, linear: false, largest: 9 }
    }

    pub fn linear(seed: u64) -> Generator {
        let operators = &[Add, Add, Add, Sub, Sub, Mul, Mul, Div, Rem, Min, Max];
        Generator { operators, linear: true, ..Generator::new(seed) }
    }

    pub fn number(&mut self, depth: u32) -> Expr {
        match self.rng.random_range(0..if depth == 0 { 3 } else { 12 }) {
            0 => Expr::Number(self.rng.random_range(-self.largest..=self.largest)),
            1 | 2 => var(self.rng.random_range(0..self.variables)),
            3 => Expr::Ite(Box::new([
                self.formula(depth - 1),
                self.number(depth - 1),
                self.number(depth - 1),
            ])),
            4 => self.formula(depth - 1),
            _ => {
                let op = *self.operators.choose(&mut self.rng).unwrap();
                if self.linear && matches!(op, Mul | Div | Rem | Shl | Shr) {
                    self.number(depth - 1).op(op, self.rng.random_range(-9..=9i64))
                } else {
                    self.number(depth - 1).op(op, self.number(depth - 1))
                }
            }
        }
    }

    pub fn formula(&mut self, depth: u32) -> Expr {
        match self.rng.random_range(if depth == 0 { 6 } else { 0 }..14) {
            0 => self.formula(depth - 1).op(And, self.formula(depth - 1)),
            1 | 2 => self.formula(depth - 1).op(Or, self.formula(depth - 1)),
            3 => Expr::Not(Box::new(self.formula(depth - 1))),
            4 => Expr::Ite(Box::new([(); 3].map(|()| self.formula(depth - 1)))),
            5 => self.number(depth),
            _ => {
                let op = *COMPARISONS.choose(&mut self.rng).unwrap();
                self.number(depth).op(op, self.number(depth.saturating_sub(1)))
            }
        }
    }

    pub fn small_case(&mut self) -> Case {
        let range = |_| {
            let lo = self.rng.random_range(-8..=4);
            (lo, lo + self.rng.random_range(0..=9))
        };
        let ranges = (0..self.variables).map(range).collect();
        let assertions = (0..self.rng.random_range(1..=4)).map(|_| self.formula(2)).collect();
        Case { ranges, assertions }
    }
}
