//! Values of variables, and of terms under them.

use smallvec::{SmallVec, smallvec};

use crate::terms::{Kind, Term, Terms};

/// A value, within its range, for every variable that the arena had at the time of the query.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Witness {
    pub(crate) values: SmallVec<[i64; 8]>,
}

impl Witness {
    /// # Panics
    /// If the term is not such a variable; [`Terms::evaluate`] takes any term.
    #[inline]
    pub fn value(&self, variable: Term) -> i64 {
        *self.values.get(variable.variable as usize).expect("a variable of the solved arena")
    }
}

impl Terms {
    /// The term's value; `None` if an intermediate leaves `i128` or a variable is newer than the
    /// witness.
    pub fn evaluate(&self, term: Term, witness: &Witness) -> Option<i128> {
        // Indexed by the distance below `term`, so that a small term is cheap in a large arena.
        let mut known: SmallVec<[Option<i128>; 16]> = SmallVec::new();
        let mut pending: SmallVec<[u32; 16]> = smallvec![term.node];
        loop {
            let node = pending[pending.len() - 1];
            let value_of = |node: u32| match &self.nodes[node as usize] {
                leaf if matches!(leaf.kind, Kind::Constant) => Ok(leaf.range.lo),
                other => match other.kind {
                    Kind::Variable(index) => witness.values.get(index as usize).map(|&v| v.into()),
                    _ => known.get((term.node - node) as usize).copied().flatten(),
                }
                .ok_or(node),
            };
            let outcome = match self.nodes[node as usize].kind {
                Kind::Binary(op, a, b) => value_of(a).and_then(|a| Ok(op.apply(a, value_of(b)?))),
                Kind::Ite(c, a, b) => {
                    value_of(c).and_then(|c| value_of(if c != 0 { a } else { b }).map(Some))
                }
                Kind::Constant | Kind::Variable(_) => Ok(value_of(node).ok()),
            };
            match outcome {
                Err(operand) => pending.push(operand),
                Ok(value) if value.is_none() || node == term.node => return value,
                Ok(value) => {
                    let distance = (term.node - node) as usize;
                    known.resize(known.len().max(distance + 1), None);
                    known[distance] = value;
                    pending.pop();
                }
            }
        }
    }
}
