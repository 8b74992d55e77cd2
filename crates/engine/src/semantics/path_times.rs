//! The times of a path as unknowns, for clocks whose bounds depend on unknown data.
//!
//! Every run satisfies these conditions. The reverse can fail for an invariant with gaps, an
//! urgent sync, or a deadline that holds for only some of the values that its edge may choose.

use tioco_model::time::MAX_DURATION;
use tioco_model::{Nanos, Stay};
use tioco_solve::{Op, Term};

use super::EdgeId;
use super::symbolic::{Clocks, Message, Symbolic};
use super::tables::Tables;

/// All its terms are doubled, as in [`Clocks::Doubled`].
#[derive(Clone)]
pub(super) struct Timer {
    /// How many of the processes limit a wait.
    processes: u32,
    now: Term,
    /// When each clock was zero.
    origins: Vec<Term>,
    clocks: Vec<Term>,
}

impl Timer {
    pub fn new(tables: &Tables, symbolic: &mut Symbolic) -> Self {
        let zeros = vec![symbolic.terms.constant(0); tables.network.dimension()];
        let processes = tables.network.processes.len() as u32;
        Self { processes, now: zeros[0], origins: zeros.clone(), clocks: zeros }
    }

    /// With any value on each clock.
    pub fn at_any_time(tables: &Tables, symbolic: &mut Symbolic) -> Self {
        let mut timer = Self::new(tables, symbolic);
        for clock in &mut timer.clocks[1..] {
            let value = symbolic.terms.variable(0, MAX_DURATION);
            *clock = symbolic.with_constant(Op::Mul, value, 2);
        }
        timer
    }

    /// A copy whose waits only the first `processes` limit.
    pub fn only(&self, processes: u32) -> Self {
        Self { processes, ..self.clone() }
    }

    pub fn clocks(&self) -> Clocks<'_> {
        Clocks::Doubled(&self.clocks)
    }

    /// Lets time pass in the locations of `state`, up to a new unknown within `window`, and gives that.
    pub fn wait(
        &mut self,
        tables: &Tables,
        symbolic: &mut Symbolic,
        state: &[i64],
        window: Option<(Nanos, Nanos)>,
        facts: &mut Vec<Term>,
    ) -> Term {
        let (then, before) = (self.now, self.clocks.clone());
        let (first, last) = window.unwrap_or((0, MAX_DURATION));
        let time = symbolic.terms.variable(first.max(0), last.min(MAX_DURATION));
        self.now = symbolic.with_constant(Op::Mul, time, 2);
        self.read_clocks(symbolic);
        let processes = 0..self.processes;
        let is_frozen = processes.clone().any(|p| tables.location(state, p).stay != Stay::Timed);
        facts.push(symbolic.terms.binary(if is_frozen { Op::Eq } else { Op::Le }, then, self.now));
        for &process in tables.constrained.iter().filter(|own| processes.contains(own)) {
            let invariant = &tables.location(state, process).invariant;
            facts.push(symbolic.condition(&tables.network.functions, invariant, self.clocks()));
        }

        let delay = symbolic.terms.binary(Op::Sub, self.now, then);
        // A bound may fault where the data rules its edge out.
        let defined = symbolic.defined;
        for process in processes {
            let site = tables.site(state, process);
            let mut edges = Edges { tables, symbolic, process };
            for group in &site.deadlines {
                let applies = edges.surely_open(group, &before, None);
                let is_free = edges.symbolic.terms.not(applies);
                let allows = edges.may_open(group, &self.clocks);
                facts.push(edges.symbolic.terms.binary(Op::Or, is_free, allows));
            }
            let is_passed = edges.surely_open(&site.eager, &before, Some(delay));
            facts.push(symbolic.terms.not(is_passed));
        }
        symbolic.defined = defined;
        time
    }

    /// Applies the resets of the step just taken.
    pub fn reset(&mut self, symbolic: &mut Symbolic) {
        for [active, clock, source, value] in symbolic.trail.take().unwrap_or_default().resets {
            let mut origin = self.now;
            for (index, &own) in (0..).zip(&self.origins).skip(1) {
                let is_source = symbolic.with_constant(Op::Eq, source, index);
                origin = symbolic.terms.ite(is_source, own, origin);
            }
            let value = symbolic.with_constant(Op::Mul, value, 2);
            let origin = symbolic.terms.binary(Op::Sub, origin, value);
            for (index, own) in (0..).zip(&mut self.origins).skip(1) {
                let is_meant = symbolic.with_constant(Op::Eq, clock, index);
                let is_set = symbolic.terms.binary(Op::And, active, is_meant);
                *own = symbolic.terms.ite(is_set, origin, *own);
            }
        }
        self.read_clocks(symbolic);
    }

    fn read_clocks(&mut self, symbolic: &mut Symbolic) {
        for (clock, &origin) in self.clocks.iter_mut().zip(&self.origins).skip(1) {
            *clock = symbolic.terms.binary(Op::Sub, self.now, origin);
        }
    }
}

/// Whether edges of one process are enabled now or after some delay.
struct Edges<'a> {
    tables: &'a Tables,
    symbolic: &'a mut Symbolic,
    process: u32,
}

impl Edges<'_> {
    /// Can be made true if one is enabled for some values.
    fn may_open(&mut self, edges: &[u32], clocks: &[Term]) -> Term {
        self.any_opens(edges, clocks, None, |symbolic, lo, hi| symbolic.terms.variable(lo, hi))
    }

    /// Is true only if one is enabled, before the delay `within`, for values at an end of their range.
    fn surely_open(&mut self, edges: &[u32], clocks: &[Term], within: Option<Term>) -> Term {
        let low = self.any_opens(edges, clocks, within, |it, lo, _| it.terms.constant(lo));
        let edge = |&edge: &u32| self.tables.edge(EdgeId { process: self.process, edge });
        if !edges.iter().any(|own| edge(own).sends.contains(&None)) {
            return low;
        }
        let high = self.any_opens(edges, clocks, within, |it, _, hi| it.terms.constant(hi));
        self.symbolic.terms.binary(Op::Or, low, high)
    }

    /// If a guard ever holds, it does at once or when a clock reaches one of its lower bounds.
    fn any_opens(
        &mut self,
        edges: &[u32],
        clocks: &[Term],
        within: Option<Term>,
        value: impl Fn(&mut Symbolic, i64, i64) -> Term,
    ) -> Term {
        let (tables, symbolic) = (self.tables, &mut *self.symbolic);
        let functions = &tables.network.functions[..];
        let mut any = symbolic.terms.constant(0);
        for id in edges.iter().map(|&edge| EdgeId { process: self.process, edge }) {
            let edge = tables.edge(id);
            let slots = tables.port(id).action.map_or(&[][..], |own| &tables.actions[own].slots);
            let values: Message = slots.iter().map(|own| value(symbolic, own.lo, own.hi)).collect();
            symbolic.bind(edge.frame as usize, &values);
            let mut delays = vec![symbolic.terms.constant(0)];
            for lower in edge.guard.clock_bounds().into_iter().filter(|own| own.left.base == 0) {
                let limit = symbolic.expr(functions, &lower.limit);
                let opens = symbolic.with_constant(Op::Mul, limit, -2);
                let opens = symbolic.with_constant(Op::Add, opens, lower.strict.into());
                let clock = symbolic.clock(functions, &lower.right, clocks);
                delays.push(symbolic.terms.binary(Op::Sub, opens, clock));
            }
            for delay in delays {
                let mut later = clocks.to_vec();
                later[1..].iter_mut().for_each(|c| *c = symbolic.terms.binary(Op::Add, *c, delay));
                let holds = symbolic.condition(functions, &edge.guard, Clocks::Doubled(&later));
                let is_ahead = symbolic.with_constant(Op::Ge, delay, 0);
                let mut opens = symbolic.terms.binary(Op::And, is_ahead, holds);
                if let Some(within) = within {
                    let is_soon = symbolic.terms.binary(Op::Lt, delay, within);
                    opens = symbolic.terms.binary(Op::And, opens, is_soon);
                }
                any = symbolic.terms.binary(Op::Or, any, opens);
            }
        }
        any
    }
}
