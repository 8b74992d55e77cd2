//! Finding values with which a given sequence of edges can be taken.
//!
//! Only the data goes to the solver at first, and zones find the times. Event times become
//! unknowns too where that fails.

use smallvec::SmallVec;
use tioco_model::{Nanos, Values};
use tioco_solve::{Answer, Op, Solver, Term, Terms, Witness};

use super::path_times::Timer;
use super::symbolic::{Clocks, Message, Offer, Symbolic, Trail};
use super::tables::Tables;
use super::{Aim, Compared, EdgeId, Semantics};

/// A move without its values.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Step {
    pub sync: u32,
    pub edges: SmallVec<[EdgeId; 2]>,
    pub aim: Option<Aim>,
}

/// What is known or wished of one step.
#[derive(Clone, Debug, Default)]
pub struct Hint {
    pub values: Option<Values>,
    /// The values are a fact rather than a wish.
    pub is_firm: bool,
    /// The earliest and the latest time, which count only where times are solved for.
    pub time: Option<(Nanos, Nanos)>,
}

#[derive(Clone, Debug, Default)]
pub struct Solution {
    pub start: Vec<i64>,
    pub values: Vec<Values>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unsolved {
    Impossible,
    Unknown,
}

impl Semantics {
    /// Values for a path from the start, with one hint for each step or none at all. Without a
    /// seed they lie near zero. Priorities are left out, so [`Self::follow`] has the last word.
    pub fn solve_path(
        &mut self,
        steps: &[Step],
        hints: &[Hint],
        with_times: bool,
        seed: Option<u64>,
    ) -> Result<Solution, Unsolved> {
        let (mut start, open, unknowns, mut facts) =
            self.open_start().map_err(|_| Unsolved::Unknown)?;
        let (tables, stepper) = (&*self.tables, &mut self.stepper);
        let symbolic = &mut stepper.symbolic;
        set_first_locations(tables, steps, &mut start, symbolic);
        let mut timer = with_times.then(|| Timer::new(tables, symbolic));
        let (mut locations, mut wishes, mut sent) = (start.clone(), Vec::new(), Vec::new());
        let no_hint = Hint::default();
        for (step, hint) in steps.iter().zip(hints.iter().chain(std::iter::repeat(&no_hint))) {
            if let Some(timer) = &mut timer {
                timer.wait(tables, symbolic, &locations, hint.time, &mut facts);
            }
            let clocks = timer.as_ref().map_or(Clocks::Ignored, Timer::clocks);
            let known = hint.values.as_deref().filter(|_| hint.is_firm);
            let free = free_values(tables, symbolic, step, |index| known.map(|all| all[index]));
            let taken = take(tables, symbolic, step, free, clocks);
            facts.extend([taken.allowed, taken.alone, taken.aimed]);
            let slots = tables.slots(step.sync).iter().zip(&taken.values).enumerate();
            for (index, (slot, &value)) in slots {
                match &hint.values {
                    Some(hinted) => {
                        let agrees = symbolic.with_constant(Op::Eq, value, hinted[index]);
                        if hint.is_firm { &mut facts } else { &mut wishes }.push(agrees);
                    }
                    // The symbol 0 is the empty text.
                    None if slot.symbol.is_some() => {
                        wishes.push(symbolic.with_constant(Op::Ne, value, 0))
                    }
                    None => {}
                }
            }
            for id in &step.edges {
                let slot = tables.network.processes[id.process as usize].slot;
                locations[slot as usize] = tables.edge(*id).target.into();
            }
            timer.iter_mut().for_each(|timer| timer.reset(symbolic));
            let clocks = timer.as_ref().map_or(Clocks::Ignored, Timer::clocks);
            facts.push(invariants(tables, symbolic, &locations, clocks));
            sent.push(taken.values);
        }
        facts.push(symbolic.defined);
        if symbolic.exhausted {
            return Err(Unsolved::Unknown);
        }
        let terms = &mut symbolic.terms;
        facts.retain(|&fact| terms.as_constant(fact) != Some(1));
        wishes.retain(|&wish| terms.as_constant(wish).is_none());
        let witness = Wisher { solver: &mut stepper.solver, terms, facts, seed }.solve(&wishes)?;
        open.iter().zip(unknowns).for_each(|(&slot, own)| start[slot] = witness.value(own));
        let values = sent.iter().map(|message| evaluate(terms, message, &witness));
        Ok(Solution { start, values: values.collect::<Option<_>>().ok_or(Unsolved::Unknown)? })
    }
}

/// A process starts where its first edge does, or else in its first initial location.
fn set_first_locations(
    tables: &Tables,
    steps: &[Step],
    start: &mut [i64],
    symbolic: &mut Symbolic,
) {
    for (index, process) in (0..).zip(&tables.network.processes) {
        let first = steps.iter().flat_map(|step| &step.edges).find(|id| id.process == index);
        let initial = || process.locations.iter().position(|own| own.initial).unwrap_or(0) as u32;
        let location = first.map_or_else(initial, |&id| tables.edge(id).source).into();
        start[process.slot as usize] = location;
        let location = symbolic.terms.constant(location);
        symbolic.write(process.slot as usize, location);
    }
}

pub(super) fn evaluate(terms: &Terms, values: &[Term], witness: &Witness) -> Option<Values> {
    values.iter().map(|&value| terms.evaluate(value, witness)?.try_into().ok()).collect()
}

/// A term for each slot that the first edge does not compute: the `known` value, or an unknown.
pub(super) fn free_values(
    tables: &Tables,
    symbolic: &mut Symbolic,
    step: &Step,
    mut known: impl FnMut(usize) -> Option<i64>,
) -> Message {
    let sends = &tables.edge(step.edges[0]).sends;
    let slots = tables.slots(step.sync).iter().enumerate();
    let term = |(index, slot): (usize, &tioco_model::Slot)| match sends
        .get(index)
        .and_then(Option::as_ref)
        .map(|_| 0)
        .or_else(|| known(index))
    {
        Some(value) => symbolic.terms.constant(value),
        None => symbolic.terms.variable(slot.lo, slot.hi),
    };
    slots.map(term).collect()
}

/// The values that the first edge of a step sends, and when it can.
pub(super) fn lead(
    tables: &Tables,
    symbolic: &mut Symbolic,
    step: &Step,
    free: Message,
    clocks: Clocks,
) -> Offer {
    let edge = tables.edge(step.edges[0]);
    match tables.network.syncs[step.sync as usize].action.filter(|_| !free.is_empty()) {
        Some(action) => symbolic.offer_of(tables, action, edge, free, clocks),
        None => {
            let allowed = symbolic.condition(&tables.network.functions, &edge.guard, clocks);
            Offer { values: free, allowed }
        }
    }
}

pub(super) struct Taken {
    pub values: Message,
    /// The guards hold.
    pub allowed: Term,
    /// No optional participant that stays out has to join.
    pub alone: Term,
    pub aimed: Term,
}

/// Runs a step's guards and updates, and leaves its trail.
pub(super) fn take(
    tables: &Tables,
    symbolic: &mut Symbolic,
    step: &Step,
    free: Message,
    clocks: Clocks,
) -> Taken {
    let (network, functions) = (&tables.network, &tables.network.functions[..]);
    symbolic.trail = Some(Trail::default());
    let Offer { values, mut allowed } = lead(tables, symbolic, step, free, clocks);
    for &id in &step.edges[1..] {
        let accepts = symbolic.accepts(functions, tables.edge(id), &values, clocks);
        allowed = symbolic.terms.binary(Op::And, allowed, accepts);
    }
    let alone = stay_out(tables, symbolic, step, &values, clocks);
    let timing = step.aim.and_then(|aim| aim.timing(tables)).map(|(edge, condition)| {
        symbolic.bind(edge.frame as usize, &values);
        symbolic.condition(functions, &condition, clocks)
    });
    let decides = step.aim.and_then(|aim| aim.decides(tables, symbolic, &values));
    for &id in &step.edges {
        let edge = tables.edge(id);
        symbolic.bind(edge.frame as usize, &values);
        symbolic.execute(functions, &edge.updates);
        let target = symbolic.terms.constant(edge.target.into());
        symbolic.write(network.processes[id.process as usize].slot as usize, target);
    }
    let aimed = match step.aim {
        Some(Aim::Value { slot, value }) => {
            symbolic.with_constant(Op::Eq, values[slot as usize], value)
        }
        Some(Aim::Comparison { edge, index, offset }) => {
            let site = Compared::all_in(network, tables.edge(edge))[index as usize].site;
            let trail = symbolic.trail.iter().flat_map(|trail| &trail.compared);
            let made: Vec<_> = trail.filter(|made| made.0 == site).map(|made| made.1).collect();
            made.into_iter().fold(symbolic.terms.constant(0), |any, [active, left, right]| {
                let beside = symbolic.with_constant(Op::Add, right, offset.into());
                let meets = symbolic.terms.binary(Op::Eq, left, beside);
                let meets = symbolic.terms.binary(Op::And, active, meets);
                symbolic.terms.binary(Op::Or, any, meets)
            })
        }
        Some(Aim::Bound { .. } | Aim::Rival { .. }) | None => {
            timing.unwrap_or_else(|| symbolic.terms.constant(1))
        }
    };
    let aimed = decides.map_or(aimed, |decides| symbolic.terms.binary(Op::And, aimed, decides));
    Taken { values, allowed, alone, aimed }
}

fn stay_out(
    tables: &Tables,
    symbolic: &mut Symbolic,
    step: &Step,
    values: &[Term],
    clocks: Clocks,
) -> Term {
    let mut alone = symbolic.terms.constant(1);
    let participants = tables.network.syncs[step.sync as usize].participants.iter();
    for absent in participants.filter(|p| step.edges.iter().all(|id| id.process != p.process)) {
        let process = absent.process;
        let location = symbolic.read(tables.network.processes[process as usize].slot as usize);
        let Some(location) = symbolic.terms.as_constant(location) else { continue };
        for &edge in tables.site_at(process, location as u32).edges_on(absent.port) {
            let edge = tables.edge(EdgeId { process, edge });
            if matches!(clocks, Clocks::Doubled(_)) || edge.guard.clock_bounds().is_empty() {
                let joins = symbolic.accepts(&tables.network.functions, edge, values, clocks);
                let stays = symbolic.terms.not(joins);
                alone = symbolic.terms.binary(Op::And, alone, stays);
            }
        }
    }
    alone
}

/// Only the locations of `state` are read.
pub(super) fn invariants(
    tables: &Tables,
    symbolic: &mut Symbolic,
    state: &[i64],
    clocks: Clocks,
) -> Term {
    tables.constrained.iter().fold(symbolic.terms.constant(1), |all, &process| {
        let invariant = &tables.location(state, process).invariant;
        let holds = symbolic.condition(&tables.network.functions, invariant, clocks);
        symbolic.terms.binary(Op::And, all, holds)
    })
}

struct Wisher<'a> {
    solver: &'a mut Solver,
    terms: &'a mut Terms,
    facts: Vec<Term>,
    seed: Option<u64>,
}

impl Wisher<'_> {
    /// Grants each wish that the facts and the earlier wishes allow.
    fn solve(&mut self, wishes: &[Term]) -> Result<Witness, Unsolved> {
        let all = self.grant(wishes);
        if all.is_ok() || wishes.is_empty() {
            return all;
        }
        let mut witness = self.grant(&[])?;
        self.grant_by_halves(wishes, &mut witness);
        Ok(witness)
    }

    /// The wishes cannot all be granted.
    fn grant_by_halves(&mut self, wishes: &[Term], witness: &mut Witness) {
        if wishes.len() > 1 {
            for half in wishes.chunks(wishes.len().div_ceil(2)) {
                match self.grant(half) {
                    Ok(better) => *witness = better,
                    Err(_) => self.grant_by_halves(half, witness),
                }
            }
        }
    }

    /// On success the wishes become facts.
    fn grant(&mut self, wishes: &[Term]) -> Result<Witness, Unsolved> {
        let before = self.facts.len();
        self.facts.extend(wishes);
        let answer = match self.seed {
            Some(seed) => self.solver.sample(self.terms, &self.facts, seed),
            None => self.solver.solve(self.terms, &self.facts),
        };
        let unsolved = match answer {
            Answer::Sat(witness) => return Ok(witness),
            Answer::Unsat => Unsolved::Impossible,
            Answer::Unknown => Unsolved::Unknown,
        };
        self.facts.truncate(before);
        Err(unsolved)
    }
}
