//! Taking a move.

use tioco_model::{Reset, Role};
use tioco_zones::{Bound, Constraint, Dbm, Federation};

use super::clauses::{self, Clause, Clauses};
use super::tables::Tables;
use super::{Move, Semantics, Stepper, Window};
use crate::Halt;

/// Where a move leads. Reuse one, and nothing is allocated.
#[derive(Clone, Debug, Default)]
pub struct Effect {
    pub state: Vec<i64>,
    pub resets: Vec<Reset>,
    /// The invariants of the new state, over the new values of the clocks.
    pub invariant: Clauses,
}

impl Semantics {
    /// Runs the updates. Call it only once the guard is known to hold, since it reports faults.
    pub fn fire(&mut self, state: &[i64], step: &Move, effect: &mut Effect) -> Result<(), Halt> {
        self.stepper.fire(&self.tables, state, step, effect)
    }

    /// The valuations of `zone` at which none of `moves` can be taken. `effect` is working memory.
    pub fn disabled(
        &mut self,
        state: &[i64],
        zone: &Dbm,
        moves: &[Move],
        effect: &mut Effect,
    ) -> Result<Federation, Halt> {
        let mut enabled = Clauses::new();
        for step in moves {
            if self.tables.constrained.is_empty() {
                enabled.push(step.guard.clone());
            } else if step.within(zone).is_some() {
                self.fire(state, step, effect)?;
                enabled.extend(effect.enabling(step));
            }
        }
        if enabled.iter().any(|clause| clause.iter().all(|&constraint| zone.satisfies(constraint)))
        {
            return Ok(Federation::empty(zone.dim()));
        }
        let mut disabled = Federation::from(zone.clone());
        enabled.iter().for_each(|clause| disabled.subtract_constraints(clause));
        Ok(disabled)
    }

    /// Those of `moves` that can be taken from one valuation after a whole delay of at most
    /// `longest`, with those delays. `effect` is working memory.
    pub fn windows(
        &mut self,
        (state, clocks): (&[i64], &[i64]),
        moves: &mut Vec<Move>,
        longest: Bound,
        effect: &mut Effect,
    ) -> Result<Vec<(Move, Window)>, Halt> {
        let in_time = |clause: &[_]| {
            let window = Window::of_delays(clause, clocks)?;
            let window = window.intersection(Window { closes: longest, ..Window::FROM_ZERO })?;
            window.contains(window.first()).then_some(window)
        };
        let mut open = Vec::new();
        for step in moves.drain(..).filter(|step| in_time(&step.guard).is_some()) {
            self.fire(state, &step, effect)?;
            let windows = effect.enabling(&step).filter_map(|clause| in_time(&clause));
            open.extend(windows.map(|window| (step.clone(), window)));
        }
        Ok(open)
    }

    /// The valuations that the invariants allow in `state`.
    pub fn invariant(&mut self, state: &[i64]) -> Result<Clauses, Halt> {
        let mut invariant = Clauses::new();
        self.stepper.load(state);
        self.stepper.invariant(&self.tables, state, &mut invariant)?;
        Ok(invariant)
    }
}

impl Stepper {
    #[inline]
    pub(super) fn fire(
        &mut self,
        tables: &Tables,
        state: &[i64],
        step: &Move,
        effect: &mut Effect,
    ) -> Result<(), Halt> {
        self.load(state);
        self.machine.resets.clear();
        let mut is_ruled_out = false;
        for &id in &step.edges {
            let (edge, process) = (tables.edge(id), &tables.network.processes[id.process as usize]);
            self.bind(edge, &step.values);
            match self.machine.execute(&edge.updates) {
                Err(_) if process.role == Role::Context => is_ruled_out = true,
                result => result.map_err(Halt::at(&edge.span))?,
            }
            self.machine.state_mut()[process.slot as usize] = edge.target.into();
        }
        effect.state.clear();
        effect.state.extend_from_slice(self.machine.state());
        std::mem::swap(&mut effect.resets, &mut self.machine.resets);
        for reset in &effect.resets {
            clauses::representable(reset.value, &tables.edge(step.edges[0]).span)?;
        }
        if is_ruled_out {
            effect.invariant.clear();
            return Ok(());
        }
        self.invariant(tables, &effect.state, &mut effect.invariant)
    }

    /// `state` is already loaded.
    #[inline]
    pub(super) fn invariant(
        &mut self,
        tables: &Tables,
        state: &[i64],
        invariant: &mut Clauses,
    ) -> Result<(), Halt> {
        if invariant.len() != 1 {
            invariant.resize(1, Clause::new());
        }
        invariant[0].clear();
        for &process in &tables.constrained {
            if let Some(bounds) = &tables.site(state, process).invariant {
                if !bounds.is_empty() {
                    invariant.iter_mut().for_each(|clause| clauses::append(clause, bounds));
                }
                continue;
            }
            let location = tables.location(state, process);
            clauses::narrow(&mut self.machine, &location.invariant, &location.span, invariant)?;
            if invariant.is_empty() {
                break;
            }
        }
        Ok(())
    }
}

impl Effect {
    pub fn reset_point(&self, clocks: &mut [i64]) {
        for reset in &self.resets {
            clocks[reset.clock as usize] = clocks[reset.source as usize] + reset.value;
        }
    }

    #[inline]
    pub fn reset_zone(&self, zone: &mut Dbm) {
        for reset in &self.resets {
            zone.assign(reset.clock as usize, reset.source as usize, reset.value);
        }
    }

    /// Gives each convex part of where the valuations of `zone` arrive.
    pub fn arrive(&self, mut zone: Dbm, mut arrived: impl FnMut(Dbm)) {
        self.reset_zone(&mut zone);
        let Some((last, others)) = self.invariant.split_last() else { return };
        let mut within = |mut zone: Dbm, clause: &Clause| {
            if zone.constrain_all(clause) {
                arrived(zone);
            }
        };
        others.iter().for_each(|clause| within(zone.clone(), clause));
        within(zone, last);
    }

    /// What must hold before the resets for `clause` to hold after them.
    pub fn before(&self, clause: &[Constraint]) -> Clause {
        let undo = |mut constraint: Constraint, reset: &Reset| {
            if constraint.left == reset.clock {
                (constraint.left, constraint.bound) =
                    (reset.source, constraint.bound + Bound::le(-reset.value));
            }
            if constraint.right == reset.clock {
                (constraint.right, constraint.bound) =
                    (reset.source, constraint.bound + Bound::le(reset.value));
            }
            constraint
        };
        clause.iter().map(|&constraint| self.resets.iter().rev().fold(constraint, undo)).collect()
    }

    /// The valuations at which the move with this effect can really be taken.
    pub fn enabling<'a>(&'a self, step: &'a Move) -> impl Iterator<Item = Clause> + 'a {
        self.invariant.iter().map(|invariant| {
            let mut clause = self.before(invariant);
            clause.extend_from_slice(&step.guard);
            clause
        })
    }
}
