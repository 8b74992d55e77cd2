//! All solutions, projected on some variables.

use smallvec::SmallVec;

use crate::op::Op;
use crate::problem::Outcome;
use crate::range::Range;
use crate::search::Pick;
use crate::solver::Solver;
use crate::terms::{NO_VARIABLE, Term, Terms};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Solutions {
    /// Distinct tuples in ascending order.
    All(Vec<Vec<i64>>),
    /// There are more than the limit.
    TooMany,
    Unknown,
}

/// Bounds of each projected variable.
type Region = SmallVec<[(usize, Range); 4]>;

impl Solver {
    /// The values that `variables` take together in solutions, if there are at most `limit` tuples.
    pub fn enumerate(
        &mut self,
        terms: &mut Terms,
        assertions: &[Term],
        variables: &[Term],
        limit: usize,
    ) -> Solutions {
        terms.scoped(|terms| {
            let mut assertions = assertions.to_vec();
            let Some(variables) = distinct_variables(terms, &mut assertions, variables) else {
                return Solutions::Unknown;
            };
            match self.load(terms, &assertions, &variables) {
                Ok(()) => {
                    let nodes = variables.iter().map(|&variable| self.problem.place(variable));
                    self.cover(nodes.map(|node| (node, Range::ALL)).collect(), limit)
                }
                Err(Outcome::Unsat) => Solutions::All(Vec::new()),
                Err(_) => Solutions::Unknown,
            }
        })
    }

    /// Takes a region whole if all its points are solutions; otherwise finds one and goes on with
    /// the regions around it.
    fn cover(&mut self, whole: Region, limit: usize) -> Solutions {
        let mut tuples = Vec::new();
        let mut pending = vec![whole];
        while let Some(mut region) = pending.pop() {
            let Some(solid) = self.shrink(&mut region) else {
                continue;
            };
            if !solid {
                match self.decide(&region, &mut Pick::NearZero) {
                    Outcome::Sat => split_around(&mut region, &self.problem.values, &mut pending),
                    Outcome::Unsat => continue,
                    Outcome::Unknown => return Solutions::Unknown,
                }
            }
            let size =
                region.iter().fold(1u128, |size, (_, range)| size.saturating_mul(range.span() + 1));
            if size > (limit - tuples.len()) as u128 {
                return Solutions::TooMany;
            }
            tuples.extend((0..size as u64).map(|rank| point(&region, rank)));
        }
        tuples.sort_unstable();
        Solutions::All(tuples)
    }

    /// Narrows the region, and tells whether it is known to hold nothing but solutions.
    fn shrink(&mut self, region: &mut Region) -> Option<bool> {
        self.narrow(region)?;
        let domains = &mut self.search.domains;
        domains.forward(&self.problem)?;
        region.iter_mut().for_each(|(node, range)| *range = domains.ranges[*node]);
        Some(!domains.open.contains(&true))
    }
}

/// Stands a new variable in for each term that is repeated or is not a variable.
fn distinct_variables(
    terms: &mut Terms,
    assertions: &mut Vec<Term>,
    wanted: &[Term],
) -> Option<Vec<Term>> {
    let mut seen = vec![false; terms.variables.len()];
    let stand_in = |&term: &Term| {
        if term.variable != NO_VARIABLE
            && !std::mem::replace(&mut seen[term.variable as usize], true)
        {
            return Some(term);
        }
        let (lo, hi) = terms.range(term);
        let variable = terms.variable(lo.try_into().ok()?, hi.try_into().ok()?);
        assertions.push(terms.binary(Op::Eq, variable, term));
        Some(variable)
    };
    wanted.iter().map(stand_in).collect()
}

/// Shrinks `region` to the point at `values`, and puts the rest of it in `pending`.
fn split_around(region: &mut Region, values: &[i128], pending: &mut Vec<Region>) {
    for axis in 0..region.len() {
        let (node, range) = region[axis];
        let value = values[node];
        for side in [Range::new(value + 1, range.hi), Range::new(range.lo, value - 1)] {
            if !side.is_empty() {
                region[axis].1 = side;
                pending.push(region.clone());
            }
        }
        region[axis].1 = Range::point(value);
    }
}

/// The point of the region that has the given place in ascending order.
fn point(region: &Region, mut rank: u64) -> Vec<i64> {
    let mut tuple = vec![0; region.len()];
    for (value, (_, range)) in tuple.iter_mut().zip(region).rev() {
        let size = range.span() as u64 + 1;
        *value = (range.lo + i128::from(rank % size)) as i64;
        rank /= size;
    }
    tuple
}
