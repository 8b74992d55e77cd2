//! Conditions with their data evaluated: unions of conjunctions of clock constraints.

use smallvec::{SmallVec, smallvec};
use tioco_model::time::MAX_DURATION;
use tioco_model::{ClockBound, Condition, Machine, Span};
use tioco_zones::{Bound, Constraint};

use super::{EdgeId, Semantics};
use crate::Halt;

/// A conjunction.
pub type Clause = SmallVec<[Constraint; 4]>;
/// A disjunction; empty if the data rules the condition out.
pub type Clauses = SmallVec<[Clause; 1]>;

const MAX_CLAUSES: usize = 1 << 14;

impl Semantics {
    /// The clock valuations at which `condition` holds in `state`. Faults point at `context`.
    pub fn clauses(
        &mut self,
        state: &[i64],
        condition: &Condition,
        context: &Span,
    ) -> Result<Clauses, Halt> {
        self.stepper.load(state);
        evaluate(&mut self.stepper.machine, condition, context)
    }

    /// As [`Self::clauses`], with faults that point at the network as a whole.
    #[inline]
    pub fn clauses_of_query(
        &mut self,
        state: &[i64],
        condition: &Condition,
    ) -> Result<Clauses, Halt> {
        self.stepper.load(state);
        evaluate(&mut self.stepper.machine, condition, &self.tables.network.span)
    }

    /// Gives the bounds on clocks in the guards of these edges, as far as `state` decides them.
    pub fn bounds_in(
        &mut self,
        state: &[i64],
        edges: &[EdgeId],
        mut found: impl FnMut(Constraint),
    ) {
        self.stepper.load(state);
        for edge in edges.iter().map(|&id| self.tables.edge(id)) {
            edge.guard.for_each_bound(&mut |bound| {
                // A bound may fault where the data rules its edge out.
                constraint(&mut self.stepper.machine, bound, &edge.span)
                    .into_iter()
                    .for_each(&mut found);
            });
        }
    }
}

#[inline]
pub(super) fn evaluate(
    machine: &mut Machine,
    condition: &Condition,
    context: &Span,
) -> Result<Clauses, Halt> {
    let mut clauses = smallvec![Clause::new()];
    narrow(machine, condition, context, &mut clauses)?;
    Ok(clauses)
}

/// Conjoins `condition` to `clauses`.
pub(super) fn narrow(
    machine: &mut Machine,
    condition: &Condition,
    context: &Span,
    clauses: &mut Clauses,
) -> Result<(), Halt> {
    match condition {
        Condition::Data(test) => {
            if machine.evaluate(test).map_err(Halt::at(context))? == 0 {
                clauses.clear();
            }
        }
        Condition::Clock(bound) => {
            let constraint = constraint(machine, bound, context)?;
            clauses.iter_mut().for_each(|clause| clause.push(constraint));
        }
        Condition::All(parts) => {
            for part in parts {
                if clauses.is_empty() {
                    break;
                }
                narrow(machine, part, context, clauses)?;
            }
        }
        Condition::Any(parts) => {
            let mut union = Clauses::new();
            for part in parts {
                let alternative = evaluate(machine, part, context)?;
                if alternative.iter().any(Clause::is_empty) {
                    return Ok(());
                }
                union.extend(alternative);
            }
            *clauses = conjoined(clauses, &union)?;
        }
    }
    Ok(())
}

#[inline]
fn constraint(
    machine: &mut Machine,
    bound: &ClockBound,
    context: &Span,
) -> Result<Constraint, Halt> {
    let left = machine.clock(&bound.left).map_err(Halt::at(context))?;
    let right = machine.clock(&bound.right).map_err(Halt::at(context))?;
    let limit = machine.evaluate(&bound.limit).map_err(Halt::at(context))?;
    Ok(Constraint { left, right, bound: Bound::new(representable(limit, context)?, bound.strict) })
}

#[inline]
pub(super) fn representable(duration: i64, context: &Span) -> Result<i64, Halt> {
    if duration.unsigned_abs() > MAX_DURATION as u64 {
        return Err(Halt::limit(format!(
            "a duration at {context} is beyond the limit of nine years"
        )));
    }
    Ok(duration)
}

fn conjoined(these: &[Clause], those: &[Clause]) -> Result<Clauses, Halt> {
    if these.len() * those.len() > MAX_CLAUSES {
        return Err(Halt::limit(format!(
            "a condition splits time into more than {MAX_CLAUSES} cases"
        )));
    }
    let pairs = these.iter().flat_map(|this| those.iter().map(move |that| (this, that)));
    let possible =
        pairs.filter(|(this, that)| !this.iter().any(|a| that.iter().any(|b| clash(*a, *b))));
    Ok(possible.map(|(this, that)| this.iter().chain(that).copied().collect()).collect())
}

fn clash(a: Constraint, b: Constraint) -> bool {
    (a.left, a.right) == (b.right, b.left) && a.bound + b.bound < Bound::LE_ZERO
}

/// What remains of `clause` outside all of `excluded`, in disjoint pieces.
pub(super) fn without<'a>(
    clause: &Clause,
    excluded: impl IntoIterator<Item = &'a Clause>,
) -> Result<Clauses, Halt> {
    let mut remaining: Clauses = smallvec![clause.clone()];
    for excluded in excluded {
        let broken_first =
            |at: usize| excluded[..at].iter().copied().chain([excluded[at].negated()]).collect();
        let outside: Clauses = (0..excluded.len()).map(broken_first).collect();
        remaining = conjoined(&remaining, &outside)?;
    }
    Ok(remaining)
}

#[inline]
pub(super) fn is_upper(constraint: &Constraint) -> bool {
    constraint.right == 0 && constraint.left != 0
}

#[inline]
pub(super) fn is_lower(constraint: &Constraint) -> bool {
    constraint.left == 0 && constraint.right != 0
}

/// The valuations from which some delay leads into `clause`, by eliminating that delay.
pub(super) fn ahead(clause: &Clause) -> Clause {
    let mut ahead: Clause =
        clause.iter().copied().filter(|constraint| !is_lower(constraint)).collect();
    for upper in clause.iter().filter(|constraint| is_upper(constraint)) {
        for lower in clause.iter().filter(|constraint| is_lower(constraint)) {
            let gap = Constraint {
                left: upper.left,
                right: lower.right,
                bound: upper.bound + lower.bound,
            };
            if gap.left != gap.right || gap.bound < Bound::LE_ZERO {
                ahead.push(gap);
            }
        }
    }
    ahead
}
