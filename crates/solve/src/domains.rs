//! Interval narrowing over a problem's nodes (HC4; Benhamou et al., 1999).

use crate::op::Op;
use crate::problem::{Problem, image};
use crate::range::{Range, ceil_div, floor_div};
use crate::terms::Kind;

/// Narrowing never runs to a fixpoint: `x < y && y < x` would take a round for each value.
const ROUNDS: usize = 4;

/// Bounds that every node keeps in every solution. Methods return `None` when there is none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Domains {
    pub ranges: Vec<Range>,
    /// Marks the inner nodes whose bounds may not yet follow from those of their operands.
    pub open: Vec<bool>,
    changed: bool,
}

impl Domains {
    /// Starts from the assertions alone, ready for a backward pass.
    pub fn reset(&mut self, problem: &Problem) -> Option<()> {
        self.ranges.clone_from(&problem.ranges);
        self.open.clear();
        self.open.resize(problem.len(), false);
        problem.roots.iter().try_for_each(|&root| self.restrict(root, Range::TRUE))
    }

    #[inline(always)]
    pub fn restrict(&mut self, node: usize, bounds: Range) -> Option<()> {
        let range = &mut self.ranges[node];
        if bounds.lo > range.lo || bounds.hi < range.hi {
            *range = range.meet(bounds);
            if range.is_empty() {
                return None;
            }
            self.open[node] = true;
            self.changed = true;
        }
        Some(())
    }

    pub fn narrow(&mut self, problem: &Problem) -> Option<()> {
        for _ in 0..ROUNDS {
            self.forward(problem)?;
            self.changed = false;
            self.backward(problem)?;
            if !self.changed {
                break;
            }
        }
        Some(())
    }

    /// Narrows each node by its operands.
    pub fn forward(&mut self, problem: &Problem) -> Option<()> {
        for (node, (&kind, open)) in problem.kinds.iter().zip(&mut self.open).enumerate() {
            *open = false;
            if let Some(image) = image(kind, &self.ranges) {
                let range = self.ranges[node].meet(image);
                if range.is_empty() {
                    return None;
                }
                self.ranges[node] = range;
                *open = range != image;
            }
        }
        Some(())
    }

    /// Narrows the operands of each open node.
    pub fn backward(&mut self, problem: &Problem) -> Option<()> {
        for (node, &kind) in problem.kinds.iter().enumerate().rev() {
            let result = self.ranges[node];
            match kind {
                _ if !self.open[node] => {}
                Kind::Binary(op, a, b) => self.revise(op, result, a as usize, b as usize)?,
                Kind::Ite(c, a, b) => {
                    self.revise_ite(result, c as usize, a as usize, b as usize)?
                }
                Kind::Constant | Kind::Variable(_) => {}
            }
        }
        Some(())
    }

    fn revise_ite(&mut self, result: Range, condition: usize, a: usize, b: usize) -> Option<()> {
        if self.ranges[a].meet(result).is_empty() {
            self.restrict(condition, Range::FALSE)?;
        } else if self.ranges[b].meet(result).is_empty() {
            self.restrict(condition, Range::TRUE)?;
        }
        match self.ranges[condition] {
            Range::TRUE => self.restrict(a, result),
            Range::FALSE => self.restrict(b, result),
            _ => Some(()),
        }
    }

    #[inline(always)]
    fn revise(&mut self, op: Op, z: Range, a: usize, b: usize) -> Option<()> {
        let (x, y) = (self.ranges[a], self.ranges[b]);
        let (left, right) = match (op, z.lo != 0) {
            (Op::Add, _) => (Range::image(Op::Sub, z, y), Range::image(Op::Sub, z, x)),
            (Op::Sub, _) => (Range::image(Op::Add, z, y), Range::image(Op::Sub, x, z)),
            (Op::Mul, _) => (factor(z, x, y), factor(z, y, x)),
            (Op::Div, _) => (dividend(z, y), y),
            (Op::Rem, _) => (congruent(z, x, y), y),
            (Op::Shl, _) => (power(y).map_or(x, |power| factor(z, x, power)), y),
            (Op::Shr, _) => (power(y).map_or(x, |power| unshifted(z, power.lo)), y),
            (Op::Min | Op::And, _) => (lesser(z, y), lesser(z, x)),
            (Op::Max | Op::Or, _) => (greater(z, y), greater(z, x)),
            _ if !z.is_point() => return Some(()),
            (Op::Eq, true) | (Op::Ne, false) => (y, x),
            (Op::Eq, false) | (Op::Ne, true) => (distinct(x, y), distinct(y, x)),
            (Op::Lt, true) => (Range::at_most(y.hi - 1), Range::at_least(x.lo + 1)),
            (Op::Lt, false) => (Range::at_least(y.lo), Range::at_most(x.hi)),
            (Op::Le, true) => (Range::at_most(y.hi), Range::at_least(x.lo)),
            (Op::Le, false) => (Range::at_least(y.lo + 1), Range::at_most(x.hi - 1)),
            _ => return Some(()),
        };
        self.restrict(a, left)?;
        self.restrict(b, right)
    }
}

fn distinct(x: Range, other: Range) -> Range {
    if other.is_point() { x.without(other.lo) } else { x }
}

fn lesser(minimum: Range, other: Range) -> Range {
    if other.lo > minimum.hi { minimum } else { Range::at_least(minimum.lo) }
}

fn greater(maximum: Range, other: Range) -> Range {
    if other.hi < maximum.lo { maximum } else { Range::at_most(maximum.hi) }
}

/// Bounds of `x`, given `x * other`.
fn factor(product: Range, x: Range, other: Range) -> Range {
    if x.is_point() || product.contains(0) && other.contains(0) {
        return x;
    }
    let other = other.without(0);
    if other.is_empty() {
        return Range::EMPTY;
    }
    if other.contains(0) {
        return Range::new(-product.magnitude(), product.magnitude());
    }
    let (z, y) = if other.lo > 0 { (product, other) } else { (product.negated(), other.negated()) };
    Range::new(
        ceil_div(z.lo, if z.lo < 0 { y.lo } else { y.hi }),
        floor_div(z.hi, if z.hi < 0 { y.hi } else { y.lo }),
    )
}

/// Bounds of `x`, given `x / divisor`.
fn dividend(quotient: Range, divisor: Range) -> Range {
    if divisor.contains(0) {
        return Range::ALL;
    }
    let exact = Range::image(Op::Mul, quotient, divisor);
    let slack = divisor.magnitude() - 1;
    Range::new(
        exact.lo.saturating_sub(if exact.lo > 0 { 0 } else { slack }),
        exact.hi.saturating_add(if exact.hi < 0 { 0 } else { slack }),
    )
}

/// Bounds of `x`, given `x % divisor`.
fn congruent(rest: Range, mut x: Range, divisor: Range) -> Range {
    if rest.lo > 0 {
        x.lo = x.lo.max(rest.lo);
    } else if rest.hi < 0 {
        x.hi = x.hi.min(rest.hi);
    }
    if !rest.is_point() || !divisor.is_point() || divisor.lo == 0 {
        return x;
    }
    let gap = |to: i128, from| to.checked_sub(from).map_or(0, |gap| gap.rem_euclid(divisor.lo));
    Range::new(x.lo.saturating_add(gap(rest.lo, x.lo)), x.hi.saturating_sub(gap(x.hi, rest.lo)))
}

/// The factor that a fixed, valid shift count stands for.
fn power(count: Range) -> Option<Range> {
    Some(Range::image(Op::Shl, Range::TRUE, count)).filter(|p| p.is_point() && p.lo > 0)
}

/// Bounds of `x`, given `x / power` rounded down.
fn unshifted(result: Range, power: i128) -> Range {
    let exact = Range::image(Op::Mul, result, Range::point(power));
    Range::new(exact.lo, exact.hi.saturating_add(power - 1))
}
