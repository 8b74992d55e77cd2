//! Bit-blasting. Each node gets the width of its range, so arithmetic modulo that width is exact.

use batsat::{EmptyTheory, Lit};

use crate::circuit::{Circuit, Fuel};
use crate::op::{MAX_SHIFT, Op};
use crate::problem::{Outcome, Problem};
use crate::range::Range;
use crate::search::Pick;
use crate::terms::Kind;

const FUEL: usize = 12_000_000;
const MAX_GATES: usize = 400_000;
const MAX_BITS: usize = 8_000_000;

/// Two's complement, least significant bit first; the last bit repeats for ever.
type Word = Vec<Lit>;

pub(crate) fn solve(problem: &mut Problem, domains: &[Range], pick: &mut Pick) -> Outcome {
    let ranges = problem.images(domains);
    if ranges.iter().map(|range| range.width()).sum::<usize>() > MAX_BITS {
        return Outcome::Unknown;
    }
    let mut circuit = Circuit::new(Fuel::new(FUEL), pick);
    let mut words: Vec<Word> = Vec::with_capacity(problem.len());
    for (&kind, &range) in problem.kinds.iter().zip(&ranges) {
        if circuit.size() > MAX_GATES {
            return Outcome::Unknown;
        }
        words.push(circuit.node(kind, range, &words));
    }
    problem.roots.iter().for_each(|&root| circuit.clause(&[words[root][0]]));
    let outcome = circuit.solve(&mut EmptyTheory::new());
    if outcome != Outcome::Sat {
        return outcome;
    }
    for &node in &problem.variables {
        let bits = (0..128).map(|i| i128::from(circuit.value(bit(&words[node], i))) << i);
        problem.values[node] = bits.fold(0, |value, bit| value | bit);
    }
    problem.confirm()
}

fn bit(word: &[Lit], index: usize) -> Lit {
    word[index.min(word.len() - 1)]
}

fn sign(word: &[Lit]) -> Lit {
    word[word.len() - 1]
}

impl Circuit {
    fn node(&mut self, kind: Kind, range: Range, words: &[Word]) -> Word {
        let width = range.width();
        let word = |operand: u32| &words[operand as usize][..];
        let mut result = match kind {
            Kind::Binary(op, a, b) if !range.is_point() => self.binary(op, word(a), word(b), width),
            Kind::Ite(c, a, b) if !range.is_point() => {
                self.select(word(c)[0], word(a), word(b), width)
            }
            Kind::Variable(_) if !range.is_point() => self.variable(range),
            _ => self.number(range.lo),
        };
        result.resize(width, sign(&result));
        if range.lo >= 0 || range.hi < 0 {
            result[width - 1] = self.constant(range.hi < 0);
        }
        result
    }

    fn number(&self, value: i128) -> Word {
        (0..Range::point(value).width()).map(|i| self.constant(value >> i & 1 == 1)).collect()
    }

    fn variable(&mut self, range: Range) -> Word {
        let word: Word = (0..range.width()).map(|_| self.fresh()).collect();
        let inside = self.within(&word, range);
        self.clause(&[inside]);
        word
    }

    fn within(&mut self, word: &[Lit], range: Range) -> Lit {
        let below = self.less(word, &self.number(range.lo));
        let above = self.less(&self.number(range.hi), word);
        self.and(!below, !above)
    }

    fn binary(&mut self, op: Op, a: &[Lit], b: &[Lit], width: usize) -> Word {
        let truth = match op {
            Op::Add => return self.add(a, b, !self.yes, width),
            Op::Sub => return self.add(a, b, self.yes, width),
            Op::Mul => return self.multiply(a, b, width),
            Op::Div | Op::Rem => return self.divide(op, a, b, width),
            Op::Shl | Op::Shr => return self.shift(op, a, b, width),
            Op::BitAnd => return self.bitwise(Circuit::and, a, b, width),
            Op::BitOr => return self.bitwise(Circuit::or, a, b, width),
            Op::BitXor => return self.bitwise(Circuit::xor, a, b, width),
            Op::Min | Op::Max => {
                let less = self.less(a, b);
                return self.select(if op == Op::Min { less } else { !less }, a, b, width);
            }
            Op::Eq => !self.differ(a, b),
            Op::Ne => self.differ(a, b),
            Op::Lt => self.less(a, b),
            Op::Le => !self.less(b, a),
            Op::Gt | Op::Ge => unreachable!("the arena mirrors these"),
            Op::And => self.and(a[0], b[0]),
            Op::Or => self.or(a[0], b[0]),
        };
        vec![truth, !self.yes]
    }

    fn bitwise(
        &mut self,
        gate: fn(&mut Circuit, Lit, Lit) -> Lit,
        a: &[Lit],
        b: &[Lit],
        width: usize,
    ) -> Word {
        (0..width).map(|i| gate(self, bit(a, i), bit(b, i))).collect()
    }

    fn select(&mut self, condition: Lit, a: &[Lit], b: &[Lit], width: usize) -> Word {
        (0..width).map(|i| self.ite(condition, bit(a, i), bit(b, i))).collect()
    }

    fn differ(&mut self, a: &[Lit], b: &[Lit]) -> Lit {
        let bits = self.bitwise(Circuit::xor, a, b, a.len().max(b.len()));
        bits.into_iter().fold(!self.yes, |any, bit| self.or(any, bit))
    }

    fn less(&mut self, a: &[Lit], b: &[Lit]) -> Lit {
        let top = a.len().max(b.len()) - 1;
        (0..=top).fold(!self.yes, |less, i| {
            let differ = self.xor(bit(a, i), bit(b, i));
            self.ite(differ, bit(if i == top { a } else { b }, i), less)
        })
    }

    /// `a - b` if `subtract` holds, and otherwise `a + b`.
    fn add(&mut self, a: &[Lit], b: &[Lit], subtract: Lit, width: usize) -> Word {
        let mut carry = subtract;
        let digit = |i| {
            let addend = self.xor(bit(b, i), subtract);
            let half = self.xor(bit(a, i), addend);
            let sum = self.xor(half, carry);
            carry = self.ite(half, carry, addend);
            sum
        };
        (0..width).map(digit).collect()
    }

    fn negate_if(&mut self, condition: Lit, word: &[Lit], width: usize) -> Word {
        self.add(&[!self.yes], word, condition, width)
    }

    fn multiply(&mut self, a: &[Lit], b: &[Lit], width: usize) -> Word {
        let (a, b) = if a.len() < b.len() { (b, a) } else { (a, b) };
        let mut product = vec![!self.yes; width];
        for (i, &digit) in b.iter().enumerate().take(width) {
            let reach = (a.len() + 1).min(width - i);
            let row = self.bitwise(Circuit::and, a, &[digit], reach);
            let sum = self.add(&product[i..], &row, self.constant(i + 1 == b.len()), reach);
            (i..width).for_each(|j| product[j] = bit(&sum, j - i));
        }
        product
    }

    /// Long division of the magnitudes.
    fn divide(&mut self, op: Op, a: &[Lit], b: &[Lit], width: usize) -> Word {
        let no = !self.yes;
        let dividend = self.negate_if(sign(a), a, a.len());
        let mut divisor = self.negate_if(sign(b), b, b.len());
        divisor.push(no);
        let (mut quotient, mut rest) = (vec![no; a.len() + 1], vec![no]);
        for (i, &digit) in dividend.iter().enumerate().rev() {
            rest.insert(0, digit);
            let reduced = self.add(&rest, &divisor, self.yes, b.len() + 2);
            quotient[i] = !sign(&reduced);
            rest = self.select(quotient[i], &reduced, &rest, b.len().min(rest.len() - 1));
            rest.push(no);
        }
        let (magnitude, negative) = match op {
            Op::Div => (quotient, self.xor(sign(a), sign(b))),
            _ => (rest, sign(a)),
        };
        let result = self.negate_if(negative, &magnitude, width);
        let defined = self.differ(b, &[no]);
        self.bitwise(Circuit::and, &result, &[defined], width)
    }

    fn shift(&mut self, op: Op, a: &[Lit], count: &[Lit], width: usize) -> Word {
        let length = width.max(a.len());
        let mut word = a.to_vec();
        for stage in 0..=MAX_SHIFT.ilog2() as usize {
            let moved = |i: usize| match op {
                Op::Shr => bit(&word, i + (1 << stage)),
                _ => i.checked_sub(1 << stage).map_or(!self.yes, |from| bit(&word, from)),
            };
            let moved: Word = (0..length).map(moved).collect();
            word = self.select(bit(count, stage), &moved, &word, length);
        }
        let defined = self.within(count, Range::new(0, MAX_SHIFT));
        self.bitwise(Circuit::and, &word, &[defined], width)
    }
}
