//! Guards, and the values that edges send and accept.

use tioco_model::{ActionId, ClockRef, Condition, Edge, Expr, Function, Slot};
use tioco_solve::{Op, Term};

use super::{Clocks, Message, Offer, Symbolic};
use crate::semantics::tables::Tables;

impl Symbolic {
    /// The values on the first edge of a sync: an unknown wherever the edge does not compute one.
    pub fn offer(
        &mut self,
        tables: &Tables,
        action: ActionId,
        edge: &Edge,
        clocks: Clocks,
    ) -> Offer {
        let unknown = |(index, slot): (usize, &Slot)| match edge.sends.get(index) {
            Some(Some(_)) => self.terms.constant(0),
            _ => self.terms.variable(slot.lo, slot.hi),
        };
        let values = tables.actions[action].slots.iter().enumerate().map(unknown).collect();
        self.offer_of(tables, action, edge, values, clocks)
    }

    /// As [`Self::offer`], with these values wherever the edge does not compute one.
    pub fn offer_of(
        &mut self,
        tables: &Tables,
        action: ActionId,
        edge: &Edge,
        mut values: Message,
        clocks: Clocks,
    ) -> Offer {
        let (action, functions) = (&tables.actions[action], &tables.network.functions[..]);
        self.bind(edge.frame as usize, &values);
        let guard = self.condition(functions, &edge.guard, clocks);
        self.when(guard, |this| {
            for (value, sent) in values.iter_mut().zip(&edge.sends) {
                *value = sent.as_ref().map_or(*value, |sent| this.expr(functions, sent));
            }
        });
        let noted = self.comparisons.len();
        self.bind(tables.message_frame, &values);
        let laid_out = self.expr(functions, &action.layout);
        self.comparisons.truncate(noted);
        // Slots that form no value are never evaluated, so they cannot fault.
        let malformed = self.terms.not(laid_out);
        self.defined = self.terms.binary(Op::Or, malformed, self.defined);
        Offer { allowed: self.terms.binary(Op::And, laid_out, guard), values }
    }

    /// Whether an edge can take part with these values.
    pub fn accepts(
        &mut self,
        functions: &[Function],
        edge: &Edge,
        values: &[Term],
        clocks: Clocks,
    ) -> Term {
        self.bind(edge.frame as usize, values);
        let mut accepts = self.condition(functions, &edge.guard, clocks);
        for (&value, sent) in values.iter().zip(&edge.sends) {
            let Some(sent) = sent else { continue };
            let sent = self.when(accepts, |this| this.expr(functions, sent));
            let agrees = self.terms.binary(Op::Eq, value, sent);
            self.tests.push(agrees);
            accepts = self.terms.binary(Op::And, accepts, agrees);
        }
        accepts
    }

    pub fn condition(
        &mut self,
        functions: &[Function],
        condition: &Condition,
        clocks: Clocks,
    ) -> Term {
        match (condition, clocks) {
            (Condition::Data(test), _) => {
                let value = self.expr(functions, test);
                let test = self.truth(value);
                self.tests.extend(self.terms.as_constant(test).is_none().then_some(test));
                test
            }
            (Condition::Clock(_), Clocks::Ignored) => self.terms.constant(1),
            (Condition::Clock(bound), Clocks::Doubled(clocks)) => {
                let left = self.clock(functions, &bound.left, clocks);
                let right = self.clock(functions, &bound.right, clocks);
                let difference = self.terms.binary(Op::Sub, left, right);
                let limit = self.expr(functions, &bound.limit);
                let limit = self.with_constant(Op::Mul, limit, 2);
                self.terms.binary(if bound.strict { Op::Lt } else { Op::Le }, difference, limit)
            }
            (Condition::All(parts), _) => {
                parts.iter().fold(self.terms.constant(1), |so_far, part| {
                    self.lazily(Op::And, so_far, |this| this.condition(functions, part, clocks))
                })
            }
            // A bound that is ignored must not hide the alternatives after it.
            (Condition::Any(parts), _) => {
                let mut settled = self.terms.constant(0);
                let mut any = settled;
                for part in parts {
                    let holds = self
                        .lazily(Op::Or, settled, |this| this.condition(functions, part, clocks));
                    any = self.terms.binary(Op::Or, any, holds);
                    if part.clock_bounds().is_empty() {
                        settled = holds;
                    }
                }
                any
            }
        }
    }

    pub(super) fn clock_number(&mut self, functions: &[Function], clock: &ClockRef) -> Term {
        let offset = self.expr(functions, clock.offset.as_deref().unwrap_or(&Expr::FALSE));
        self.with_constant(Op::Add, offset, clock.base.into())
    }

    pub fn clock(&mut self, functions: &[Function], clock: &ClockRef, clocks: &[Term]) -> Term {
        let candidates = &clocks[clock.candidates()];
        let Some(offset) = &clock.offset else { return candidates[0] };
        let offset = self.expr(functions, offset);
        (1..candidates.len()).fold(candidates[0], |otherwise, index| {
            let chosen = self.with_constant(Op::Eq, offset, index as i64);
            self.terms.ite(chosen, candidates[index], otherwise)
        })
    }
}
