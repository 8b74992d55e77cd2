//! The part of an arena that one query depends on.

use crate::range::Range;
use crate::terms::{Kind, Term, Terms};

/// What a stage found. A solution is left in [`Problem::values`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Sat,
    Unsat,
    Unknown,
}

impl Outcome {
    /// Goes on to the next stage if this one did not decide.
    pub fn or_else(self, next: impl FnOnce() -> Outcome) -> Outcome {
        if self == Outcome::Unknown { next() } else { self }
    }
}

/// Nodes renumbered densely, operands first. None of them can overflow.
#[derive(Clone, Debug, Default)]
pub(crate) struct Problem {
    pub kinds: Vec<Kind>,
    pub ranges: Vec<Range>,
    /// The nodes that must be 1.
    pub roots: Vec<usize>,
    pub variables: Vec<usize>,
    /// The candidate solution: stages set the variables, and `check` the rest.
    pub values: Vec<i128>,
    /// By node of the arena.
    places: Vec<u32>,
}

const UNUSED: u32 = u32::MAX;

impl Problem {
    /// Takes in `assertions`, which are 0 or 1, and the `watched` terms.
    pub fn load(&mut self, terms: &Terms, assertions: &[Term], watched: &[Term]) {
        self.mark(terms, assertions.iter().chain(watched));
        self.kinds.clear();
        self.ranges.clear();
        self.variables.clear();
        self.values.clear();
        for (index, node) in terms.nodes.iter().enumerate() {
            if self.places[index] == UNUSED {
                continue;
            }
            self.places[index] = self.kinds.len() as u32;
            let place = |operand: u32| self.places[operand as usize];
            if let Kind::Variable(_) = node.kind {
                self.variables.push(self.kinds.len());
            }
            self.kinds.push(match node.kind {
                Kind::Binary(op, a, b) => Kind::Binary(op, place(a), place(b)),
                Kind::Ite(c, a, b) => Kind::Ite(place(c), place(a), place(b)),
                leaf => leaf,
            });
            self.ranges.push(node.range);
            self.values.push(node.range.lo);
        }
        self.roots.clear();
        self.roots.extend(assertions.iter().map(|term| self.places[term.node as usize] as usize));
    }

    fn mark<'a>(&mut self, terms: &Terms, tops: impl Iterator<Item = &'a Term>) {
        self.places.clear();
        self.places.resize(terms.nodes.len(), UNUSED);
        tops.for_each(|term| self.places[term.node as usize] = 0);
        for (index, node) in terms.nodes.iter().enumerate().rev() {
            if self.places[index] != UNUSED {
                node.kind.for_each_operand(|operand| self.places[operand] = 0);
            }
        }
    }

    pub fn len(&self) -> usize {
        self.kinds.len()
    }

    pub fn has_bit_operations(&self) -> bool {
        self.kinds.iter().any(|kind| matches!(kind, Kind::Binary(op, ..) if op.is_bitwise()))
    }

    /// The node of a loaded term.
    pub fn place(&self, term: Term) -> usize {
        self.places[term.node as usize] as usize
    }

    /// Evaluates the candidate: whether it lies within the ranges and meets every assertion.
    pub fn check(&mut self) -> bool {
        let values = &mut self.values[..];
        for (node, &kind) in self.kinds.iter().enumerate() {
            let value = |operand: u32| values[operand as usize];
            values[node] = match kind {
                Kind::Variable(_) if !self.ranges[node].contains(values[node]) => return false,
                Kind::Constant | Kind::Variable(_) => continue,
                Kind::Ite(c, a, b) => value(if value(c) != 0 { a } else { b }),
                Kind::Binary(op, a, b) => match op.apply(value(a), value(b)) {
                    Some(result) => result,
                    None => return false,
                },
            };
        }
        self.roots.iter().all(|&root| values[root] != 0)
    }

    /// The outcome for a candidate that a stage takes for a solution.
    pub fn confirm(&mut self) -> Outcome {
        if self.check() { Outcome::Sat } else { Outcome::Unknown }
    }

    /// Bounds of every node that follow from the variables' bounds in `domains` alone, so that an
    /// encoding may rely on them once it has bounded the variables.
    pub fn images(&self, domains: &[Range]) -> Vec<Range> {
        let mut images = self.ranges.clone();
        for (node, &kind) in self.kinds.iter().enumerate() {
            images[node] = image(kind, &images).unwrap_or(domains[node]).meet(images[node]);
        }
        images
    }
}

/// Bounds of an inner node, given those of its operands.
#[inline(always)]
pub(crate) fn image(kind: Kind, ranges: &[Range]) -> Option<Range> {
    let range = |operand: u32| ranges[operand as usize];
    match kind {
        Kind::Constant | Kind::Variable(_) => None,
        Kind::Binary(op, a, b) => Some(Range::image(op, range(a), range(b))),
        Kind::Ite(c, a, b) => Some(Range::ite(range(c), range(a), range(b))),
    }
}
