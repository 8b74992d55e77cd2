//! The values that a move can carry, where nobody has given them.
//!
//! A slot that is stored, or that a bound on a clock depends on, is enumerated. For the others,
//! one value stands for each class that the guards can tell apart.

use smallvec::{SmallVec, smallvec};
use tioco_model::{ActionId, Edge, Slot, Span, Values, Visitor};
use tioco_solve::{Answer, Op, Solutions, Term};

use super::symbolic::Clocks;
use super::tables::Tables;
use super::{EdgeId, Stepper, clauses};
use crate::Halt;

/// Up to this many combinations are simply tried.
const FEW: i128 = 32;
const MAX_CHOICES: usize = 1 << 16;
const MAX_CLASSES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breadth {
    /// Every successor, or [`Halt::Limit`] naming the parameter that has too many values.
    Exact,
    /// One value for each class of the guards: every edge is found, but not every successor.
    Representative,
}

type Choices = SmallVec<[Values; 1]>;

pub(super) struct Question<'a> {
    pub action: ActionId,
    pub sender: EdgeId,
    /// For each other participant, whether it may stay out, and its edges.
    pub receivers: &'a [(bool, Vec<&'a Edge>)],
    /// The slots whose every value matters.
    pub exact: &'a [bool],
}

impl Stepper {
    /// Candidates for the values on the first edge of a sync; the guards still have to be checked.
    pub(super) fn choices(
        &mut self,
        tables: &Tables,
        state: &[i64],
        sync: u32,
        sender: EdgeId,
        breadth: Breadth,
    ) -> Result<Choices, Halt> {
        let (edge, slots) = (tables.edge(sender), tables.slots(sync));
        let sync = &tables.network.syncs[sync as usize];
        let Some(action) = sync.action else { return Ok(smallvec![Values::new()]) };
        let is_free = |index: &usize| edge.sends.get(*index).is_none_or(Option::is_none);
        let free = || (0..slots.len()).filter(is_free);
        let count = free().fold(1i128, |count, index| count.saturating_mul(size(&slots[index])));

        let every = || {
            let nth = |mut rest: i128| {
                let mut values: Values = smallvec![0; slots.len()];
                for index in free() {
                    values[index] = slots[index].lo + (rest % size(&slots[index])) as i64;
                    rest /= size(&slots[index]);
                }
                values
            };
            (0..count).map(nth).collect()
        };
        let candidates = if count <= FEW {
            every()
        } else {
            let edges_of = |member: &tioco_model::Participant| {
                let edges = tables.site(state, member.process).edges_on(member.port).iter();
                let edges =
                    edges.map(|&edge| tables.edge(EdgeId { process: member.process, edge }));
                (member.optional, edges.collect())
            };
            let receivers: Vec<(bool, Vec<&Edge>)> =
                sync.participants[1..].iter().map(edges_of).collect();
            let mut exact = vec![false; slots.len()];
            if breadth == Breadth::Exact {
                let involved = receivers.iter().flat_map(|(_, edges)| edges.iter().copied());
                mark_exact(tables, edge, involved, &mut exact);
            }
            let question = Question { action, sender, receivers: &receivers, exact: &exact };
            match self.solve_choices(tables, state, &question) {
                // The solver cannot see into an `extern fn`.
                Err(_) if !self.symbolic.guesses.is_empty() && count <= MAX_CHOICES as i128 => {
                    every()
                }
                solved => solved?,
            }
        };

        let mut choices = Choices::new();
        for mut values in candidates {
            if self.complete(tables, action, edge, &mut values)? {
                choices.push(values);
            }
        }
        Ok(choices)
    }

    /// Fills in what the sender computes. False if it cannot send the rest, or they form no value.
    fn complete(
        &mut self,
        tables: &Tables,
        action: ActionId,
        edge: &Edge,
        values: &mut Values,
    ) -> Result<bool, Halt> {
        if edge.sends.iter().any(Option::is_some) {
            self.bind(edge, values);
            if clauses::evaluate(&mut self.machine, &edge.guard, &edge.span)?.is_empty() {
                return Ok(false);
            }
            for (value, sent) in values.iter_mut().zip(&edge.sends) {
                if let Some(sent) = sent {
                    *value = self.machine.evaluate(sent).map_err(Halt::at(&edge.span))?;
                }
            }
        }
        Ok(self.is_laid_out(tables, action, values))
    }

    pub(super) fn is_laid_out(
        &mut self,
        tables: &Tables,
        action: ActionId,
        values: &[i64],
    ) -> bool {
        self.machine.scratch_mut()[tables.message_frame..][..values.len()].copy_from_slice(values);
        self.machine.evaluate(&tables.actions[action].layout).is_ok_and(|holds| holds != 0)
    }

    /// Values for the sender's free slots. Those that make a guard fault are among them.
    pub(super) fn solve_choices(
        &mut self,
        tables: &Tables,
        state: &[i64],
        question: &Question,
    ) -> Result<Choices, Halt> {
        let (symbolic, edge) = (&mut self.symbolic, tables.edge(question.sender));
        symbolic.begin(state);
        let offer = symbolic.offer(tables, question.action, edge, Clocks::Ignored);
        let mut possible = offer.allowed;
        for (optional, edges) in question.receivers {
            let mut joins = symbolic.terms.constant((*optional).into());
            for edge in edges {
                let accepts = symbolic.when(possible, |this| {
                    this.accepts(&tables.network.functions, edge, &offer.values, Clocks::Ignored)
                });
                joins = symbolic.terms.binary(Op::Or, joins, accepts);
            }
            possible = symbolic.terms.binary(Op::And, possible, joins);
        }
        if symbolic.exhausted {
            return Err(gave_up(&edge.span));
        }
        let faults = symbolic.terms.not(symbolic.defined);
        let wanted = symbolic.terms.binary(Op::Or, possible, faults);
        symbolic.tests.push(faults);

        let free: Vec<usize> = (0..offer.values.len())
            .filter(|&index| edge.sends.get(index).is_none_or(Option::is_none))
            .collect();
        let exact: Vec<usize> =
            free.iter().copied().filter(|&index| question.exact[index]).collect();
        let unknowns: Vec<Term> = exact.iter().map(|&index| offer.values[index]).collect();
        let tuples = match &unknowns[..] {
            [] => vec![Vec::new()],
            _ => {
                match self.solver.enumerate(&mut symbolic.terms, &[wanted], &unknowns, MAX_CHOICES)
                {
                    Solutions::All(tuples) => tuples,
                    Solutions::TooMany => return Err(too_wide(tables, question.action, &exact)),
                    Solutions::Unknown => return Err(gave_up(&edge.span)),
                }
            }
        };

        let mut choices = Choices::new();
        let mut add = |slots: &[usize], found: &[i64]| {
            let mut values: Values = smallvec![0; offer.values.len()];
            slots.iter().zip(found).for_each(|(&index, &value)| values[index] = value);
            choices.push(values);
        };
        let free_terms: Vec<Term> = free.iter().map(|&index| offer.values[index]).collect();
        for tuple in tuples {
            if exact.len() == free.len() {
                add(&exact, &tuple);
                continue;
            }
            let pinned = unknowns
                .iter()
                .zip(tuple)
                .map(|(&unknown, value)| self.symbolic.with_constant(Op::Eq, unknown, value));
            let assertions = pinned.chain([wanted]).collect();
            self.classes(assertions, &free_terms, &edge.span)?
                .iter()
                .for_each(|found| add(&free, found));
        }
        Ok(choices)
    }

    /// One solution for each way in which the tests made so far can come out.
    fn classes(
        &mut self,
        mut assertions: Vec<Term>,
        unknowns: &[Term],
        context: &Span,
    ) -> Result<Vec<Vec<i64>>, Halt> {
        let mut found = Vec::new();
        let terms = &mut self.symbolic.terms;
        while found.len() < MAX_CLASSES {
            let witness = match self.solver.solve(terms, &assertions) {
                Answer::Sat(witness) => witness,
                Answer::Unsat => return Ok(found),
                Answer::Unknown => break,
            };
            found.push(unknowns.iter().map(|&unknown| witness.value(unknown)).collect());
            let mut differs = terms.constant(0);
            for &test in &self.symbolic.tests {
                let flipped =
                    if terms.evaluate(test, &witness) == Some(0) { test } else { terms.not(test) };
                differs = terms.binary(Op::Or, differs, flipped);
            }
            assertions.push(differs);
        }
        Err(gave_up(context))
    }
}

fn size(slot: &Slot) -> i128 {
    i128::from(slot.hi) - i128::from(slot.lo) + 1
}

/// Marks the slots that reach the state or the clocks, directly or through a computed slot.
fn mark_exact<'a>(
    tables: &Tables,
    sender: &'a Edge,
    receivers: impl Iterator<Item = &'a Edge>,
    exact: &mut [bool],
) {
    let width = exact.len();
    let mark = |exact: &mut [bool], reads: Vec<bool>| {
        exact.iter_mut().zip(reads).for_each(|(slot, read)| *slot |= read)
    };
    for edge in receivers.chain([sender]) {
        mark(exact, tables.timing_reads(edge, width));
        mark(exact, tables.frame_reads(edge, width, |code| code.statements(&edge.updates)));
    }
    if sender.sends.iter().zip(&*exact).any(|(sent, &exact)| exact && sent.is_some()) {
        mark(
            exact,
            tables.frame_reads(sender, width, |code| {
                sender.sends.iter().flatten().for_each(|sent| code.expr(sent))
            }),
        );
    }
}

#[cold]
pub(super) fn gave_up(context: &Span) -> Halt {
    Halt::limit(format!("the solver could not decide the condition at {context}"))
}

#[cold]
fn too_wide(tables: &Tables, action: ActionId, exact: &[usize]) -> Halt {
    let widest = exact.iter().max_by_key(|&&index| size(&tables.actions[action].slots[index]));
    let action = &tables.network.actions[action];
    let mut owners =
        action.parameters.iter().flat_map(|p| std::iter::repeat_n(p.name.as_str(), p.ty.width()));
    let name = widest.and_then(|&index| owners.nth(index)).unwrap_or_default();
    Halt::limit(format!(
        "parameter `{name}` of `{}` ({}) has more than {MAX_CHOICES} values that lead to different states",
        action.name, action.span
    ))
}
