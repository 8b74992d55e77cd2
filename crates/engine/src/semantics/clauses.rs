//! Conditions with their data evaluated: unions of conjunctions of clock constraints.

use smallvec::{SmallVec, smallvec};
use tioco_model::time::MAX_DURATION;
use tioco_model::{ClockBound, Condition, Expr, Machine, Span};
use tioco_zones::{Bound, Constraint};

use super::{EdgeId, Semantics};
use crate::Halt;

/// A conjunction.
pub type Clause = SmallVec<[Constraint; 4]>;
/// A disjunction; empty if the data rules the condition out.
pub type Clauses = SmallVec<[Clause; 1]>;

const MAX_CLAUSES: usize = 1 << 14;
/// How many cases a new one is compared with, to see whether it is needed.
const MAX_COMPARED: usize = 64;

/// A condition of the commonest form, compiled: a test of data, and constant bounds on clocks.
pub(super) struct Plain {
    test: Option<Expr>,
    pub bounds: Vec<Constraint>,
}

impl Plain {
    pub fn new(condition: &Condition) -> Option<Self> {
        let parts = match condition {
            Condition::All(parts) => &parts[..],
            _ => std::slice::from_ref(condition),
        };
        let (mut tests, mut bounds) = (Vec::new(), Vec::new());
        for part in parts {
            match part {
                Condition::Data(test) => tests.push(test.clone()),
                Condition::Clock(bound) => bounds.push(constant_constraint(bound)?),
                Condition::All(_) | Condition::Any(_) => return None,
            }
        }
        Some(Self { test: Some(Expr::all(tests)).filter(|test| *test != Expr::TRUE), bounds })
    }

    #[inline]
    pub fn passes(&self, machine: &mut Machine, context: &Span) -> Result<bool, Halt> {
        let Some(test) = &self.test else { return Ok(true) };
        Ok(machine.evaluate(test).map_err(Halt::at(context))? != 0)
    }

    /// The bounds, if there is nothing else to it.
    pub fn into_fixed(self) -> Option<Vec<Constraint>> {
        self.test.is_none().then_some(self.bounds)
    }
}

/// The constraint that a bound stands for, if data has no say in it.
pub(crate) fn constant_constraint(bound: &ClockBound) -> Option<Constraint> {
    let ClockBound { left, right, strict, limit } = bound;
    let limit = limit.as_const().filter(|limit| limit.unsigned_abs() <= MAX_DURATION as u64)?;
    (left.offset.is_none() && right.offset.is_none()).then(|| Constraint {
        left: left.base,
        right: right.base,
        bound: Bound::new(limit, *strict),
    })
}

/// Faster than `extend_from_slice` for the one or two constraints that are usual.
#[inline(always)]
pub(super) fn append(clause: &mut Clause, more: &[Constraint]) {
    more.iter().for_each(|&constraint| clause.push(constraint));
}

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
    check_cases(these.len() * those.len())?;
    // Negated guards repeat their bounds, and without pruning the cases multiply.
    let mut cases = Clauses::new();
    for (this, that) in these.iter().flat_map(|this| those.iter().map(move |that| (this, that))) {
        let mut case = this.clone();
        case.extend(that.iter().copied().filter(|&new| !implies(this, new)));
        if are_compatible(&case, &case)
            && !cases.iter().take(MAX_COMPARED).any(|it| is_within(&case, it))
        {
            if cases.len() <= MAX_COMPARED {
                cases.retain(|other| !is_within(other, &case));
            }
            cases.push(case);
        }
    }
    Ok(cases)
}

fn is_within(these: &[Constraint], those: &[Constraint]) -> bool {
    those.iter().all(|&bound| implies(these, bound))
}

/// False only if the two cannot hold together.
pub(super) fn are_compatible(these: &[Constraint], those: &[Constraint]) -> bool {
    let is_negative = |it: &Constraint| is_upper(it) && it.bound < Bound::LE_ZERO;
    !those.iter().any(|b| is_negative(b) || these.iter().any(|a| clash(*a, *b)))
}

fn check_cases(count: usize) -> Result<(), Halt> {
    if count > MAX_CLAUSES {
        return Err(Halt::limit(format!(
            "a condition splits time into more than {MAX_CLAUSES} cases"
        )));
    }
    Ok(())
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
        for mut piece in std::mem::take(&mut remaining) {
            if piece.iter().any(|&own| excluded.iter().any(|&other| clash(own, other))) {
                remaining.push(piece);
                continue;
            }
            for &constraint in excluded {
                if !implies(&piece, constraint) {
                    remaining.push(piece.iter().copied().chain([constraint.negated()]).collect());
                    piece.push(constraint);
                }
            }
        }
        check_cases(remaining.len())?;
    }
    Ok(remaining)
}

/// Whether one constraint of `clause`, or the fact that no clock is negative, implies `constraint`.
pub(super) fn implies(clause: &[Constraint], constraint: Constraint) -> bool {
    constraint.left == 0 && constraint.bound >= Bound::LE_ZERO
        || clause.iter().any(|&own| clash(own, constraint.negated()))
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
