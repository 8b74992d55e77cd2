//! Finding an unmarked edge whose deadline could cut short the window of another edge.

use tioco_model::{Address, BinOp, ClockBound, Condition, Diagnostic, Expr, Place, Urgency};
use tioco_solve::Answer;

use super::edges::Draft;
use super::encoder::{Encoder, Moment, is_upper};
use super::{Lowering, Role};
use crate::Result;

impl Lowering<'_> {
    pub(super) fn refuse_ambiguity(
        &mut self,
        drafts: &[Draft],
        invariant: &Condition,
    ) -> Result<()> {
        let urgent: Vec<_> =
            drafts.iter().filter(|draft| draft.edge.urgency != Urgency::Lazy).collect();
        if self.unit.role == Role::Trial
            || urgent.iter().all(|draft| std::ptr::eq(draft.written, urgent[0].written))
        {
            return Ok(());
        }
        let mut by_case: Vec<_> = urgent.iter().map(|&it| (case_of(&it.edge.guard), it)).collect();
        by_case.sort_by_key(|(case, _)| *case);
        for first in urgent.iter().filter(|draft| draft.is_unmarked) {
            let deadlines: Vec<_> = first
                .edge
                .guard
                .clock_bounds()
                .into_iter()
                .filter(|bound| is_upper(bound))
                .collect();
            let open: Vec<_> = deadlines
                .into_iter()
                .filter(|deadline| !plainly_within(invariant, deadline))
                .collect();
            if open.is_empty() {
                continue;
            }
            let rivals = rivals(&by_case, case_of(&first.edge.guard));
            self.spend(rivals.iter().map(|run| run.len()).sum::<usize>() / 16, first.written.at)?;
            let rivals = rivals.into_iter().flatten().map(|(_, second)| second);
            for second in rivals.filter(|second| !std::ptr::eq(first.written, second.written)) {
                for deadline in
                    open.iter().filter(|deadline| !plainly_within(&second.edge.guard, deadline))
                {
                    self.spend(8, first.written.at)?;
                    if self.may_cut_short(first, deadline, second, invariant) {
                        return self.ambiguous(first, second);
                    }
                }
            }
        }
        Ok(())
    }

    fn may_cut_short(
        &mut self,
        first: &Draft,
        deadline: &ClockBound,
        second: &Draft,
        invariant: &Condition,
    ) -> bool {
        let mut encoder = Encoder::new(&self.unit.network, &self.unit.scratch_ranges);
        let (own, mut limit) = (&first.edge.guard, encoder.expr(&deadline.limit));
        let is_chosen = first.edge.sends.contains(&None) && encoder.has_read_only_scratch();
        let mut assertions = vec![encoder.holds(own, Moment::Sometime)];
        // A deadline that depends on the values sent is the latest that any choice gives.
        if is_chosen
            && let Answer::Sat(latest) =
                self.solver.maximize(&mut encoder.terms, &assertions, limit)
        {
            limit = encoder
                .terms
                .evaluate(limit, &latest)
                .and_then(|end| end.try_into().ok())
                .map_or(limit, |end| encoder.constant(end));
        }
        let past = Moment::Past(deadline, limit);
        let later = encoder.holds(own, past);
        assertions.extend([encoder.terms.not(later), encoder.holds(invariant, past)]);
        encoder.forget_scratch();
        assertions.push(encoder.holds(&second.edge.guard, past));
        if second.edge.urgency == Urgency::Eager {
            // An eager edge needs only its first instant.
            assertions.push(encoder.starts_past(&second.edge.guard, deadline, limit));
        }
        !matches!(self.solver.solve(&mut encoder.terms, &assertions), Answer::Unsat)
    }

    fn ambiguous(&mut self, first: &Draft, second: &Draft) -> Result<()> {
        let (this, that) = (first.written, second.written);
        let message = format!(
            "the deadline of {} could cut short the window of {}",
            self.quote(this.label),
            self.quote(that.label)
        );
        let error = Diagnostic::error(message)
            .at(&self.span(this.at), "this must happen before its guard closes")
            .at(&self.span(that.at), "so this may never get its full time")
            .help("put both in `either { … }` to share the later deadline, or mark the first `delayable` to keep its own");
        Err(self.bad_value(error))
    }
}

/// A slot, and the one value that a guard allows it.
type Case = Option<(u32, i64)>;

fn case_of(condition: &Condition) -> Case {
    match condition {
        Condition::All(parts) => parts.iter().find_map(case_of),
        Condition::Data(test) => case_of_test(test),
        _ => None,
    }
}

fn case_of_test(test: &Expr) -> Case {
    let Expr::Binary(op, operands) = test else { return None };
    match (op, &**operands) {
        (BinOp::And, both) => both.iter().find_map(case_of_test),
        (
            BinOp::Eq,
            [Expr::Load(Place { base: Address::State(slot), offset: None, .. }), other],
        ) => Some((*slot, other.as_const()?)),
        _ => None,
    }
}

/// Of edges that are sorted by case, all but those that need another value in the same slot. So a
/// long table of cases needs no look at each pair.
fn rivals<T>(by_case: &[(Case, T)], case: Case) -> [&[(Case, T)]; 3] {
    let Some((slot, value)) = case else { return [by_case, &[], &[]] };
    let start = |value| by_case.partition_point(|it| it.0 < Some((slot, value)));
    let end = |value| by_case.partition_point(|it| it.0 <= Some((slot, value)));
    [&by_case[..start(i64::MIN)], &by_case[start(value)..end(value)], &by_case[end(i64::MAX)..]]
}

/// Whether the condition closes no later than the deadline, whatever the data.
fn plainly_within(condition: &Condition, deadline: &ClockBound) -> bool {
    match condition {
        Condition::Clock(bound) if is_upper(bound) && bound.left == deadline.left => {
            let end = |bound: &ClockBound| Some((bound.limit.as_const()?, !bound.strict));
            end(bound).zip(end(deadline)).is_some_and(|(own, other)| own <= other)
        }
        Condition::All(parts) => parts.iter().any(|part| plainly_within(part, deadline)),
        _ => false,
    }
}
