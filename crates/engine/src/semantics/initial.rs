//! The states in which a network can start. Every clock starts at zero.

use tioco_model::{Address, Diagnostic, Place, Variable};
use tioco_solve::{Answer, Solutions, Term};
use tioco_zones::Bound;

use super::Semantics;
use super::choices::gave_up;
use crate::{Halt, Rng};

const MAX_INITIAL: usize = 1 << 16;

impl Semantics {
    /// Every initial state; there is at least one.
    pub fn initial_states(&mut self) -> Result<Vec<Vec<i64>>, Halt> {
        let (state, slots, unknowns, assertions) = self.open_start()?;
        let (network, stepper) = (&self.tables.network, &mut self.stepper);
        let too_many = |what: String| {
            Halt::limit(format!("{what} gives more than {MAX_INITIAL} initial states"))
        };
        let tuples = match stepper.solver.enumerate(
            &mut stepper.symbolic.terms,
            &assertions,
            &unknowns,
            MAX_INITIAL,
        ) {
            Solutions::All(tuples) => tuples,
            Solutions::Unknown => return Err(gave_up(&network.span)),
            Solutions::TooMany => {
                let open = network.variables.iter().filter(|variable| variable.initial.is_none());
                let names: Vec<_> = open.map(|variable| format!("`{}`", variable.name)).collect();
                return Err(too_many(format!("starting {} with any value", names.join(" and "))));
            }
        };
        let mut states: Vec<_> = tuples.iter().map(|tuple| filled(&state, &slots, tuple)).collect();
        for process in &network.processes {
            let starts: Vec<i64> = (0..)
                .zip(&process.locations)
                .filter(|(_, l)| l.initial)
                .map(|(at, _)| at)
                .collect();
            if states.len() * starts.len() > MAX_INITIAL {
                return Err(too_many("the choice of initial locations".into()));
            }
            let slot = [process.slot as usize];
            if let [only] = starts[..] {
                states.iter_mut().for_each(|state| state[slot[0]] = only);
            } else {
                states = states
                    .iter()
                    .flat_map(|state| starts.iter().map(|&at| filled(state, &slot, &[at])))
                    .collect();
            }
        }
        let mut legal = Vec::new();
        for state in states {
            if self.holds_at_zero(&state)? {
                legal.push(state);
            }
        }
        if legal.is_empty() { Err(self.cannot_start()) } else { Ok(legal) }
    }

    /// One initial state, however many there are.
    pub fn random_initial_state(&mut self, rng: &mut Rng) -> Result<Vec<i64>, Halt> {
        use rand::RngExt;
        use rand::seq::IteratorRandom;
        for _ in 0..1000 {
            let (state, slots, unknowns, assertions) = self.open_start()?;
            let stepper = &mut self.stepper;
            let witness =
                match stepper.solver.sample(&mut stepper.symbolic.terms, &assertions, rng.random())
                {
                    Answer::Sat(witness) => witness,
                    Answer::Unsat => break,
                    Answer::Unknown => return Err(gave_up(&self.tables.network.span)),
                };
            let values: Vec<_> = unknowns.iter().map(|&unknown| witness.value(unknown)).collect();
            let mut state = filled(&state, &slots, &values);
            for process in &self.tables.network.processes {
                let start = (0..)
                    .zip(&process.locations)
                    .filter(|(_, location)| location.initial)
                    .choose(rng);
                state[process.slot as usize] = start.map_or(0, |(at, _)| at);
            }
            if self.holds_at_zero(&state)? {
                return Ok(state);
            }
        }
        Err(self.cannot_start())
    }

    /// The known part of the start, then the open slots, their unknowns and what those satisfy.
    pub(super) fn open_start(&mut self) -> Result<OpenStart, Halt> {
        let (network, symbolic) = (&self.tables.network, &mut self.stepper.symbolic);
        let mut state = vec![0; network.slots.len()];
        for Variable { slot, initial, .. } in &network.variables {
            let initial = initial.as_deref().unwrap_or_default();
            state[*slot as usize..][..initial.len()].copy_from_slice(initial);
        }
        symbolic.begin(&state);
        let (mut slots, mut unknowns, mut assertions) = (Vec::new(), Vec::new(), Vec::new());
        for variable in network.variables.iter().filter(|variable| variable.initial.is_none()) {
            let place = Place::new(Address::State(variable.slot), variable.ty.width());
            for slot in (variable.slot as usize..).take(variable.ty.width()) {
                slots.push(slot);
                unknowns.push(symbolic.forget(slot, &network.slots[slot]));
            }
            assertions.push(symbolic.expr(&network.functions, &variable.ty.is_laid_out(&place)));
        }
        for (condition, span) in &network.initially {
            assertions.push(symbolic.expr(&network.functions, condition));
            if symbolic.exhausted {
                return Err(gave_up(span));
            }
        }
        assertions.push(symbolic.defined);
        Ok((state, slots, unknowns, assertions))
    }

    fn holds_at_zero(&mut self, state: &[i64]) -> Result<bool, Halt> {
        let invariant = self.invariant(state)?;
        Ok(invariant
            .iter()
            .any(|clause| clause.iter().all(|constraint| constraint.bound >= Bound::LE_ZERO)))
    }

    fn cannot_start(&self) -> Halt {
        let network = self.network();
        let span = network.initially.first().map_or(&network.span, |(_, span)| span);
        let message = format!("`{}` has no initial state", network.name);
        Diagnostic::error(message)
            .at(span, "no start satisfies the initial conditions and invariants")
            .into()
    }
}

type OpenStart = (Vec<i64>, Vec<usize>, Vec<Term>, Vec<Term>);

fn filled(state: &[i64], slots: &[usize], values: &[i64]) -> Vec<i64> {
    let mut state = state.to_vec();
    slots.iter().zip(values).for_each(|(&slot, &value)| state[slot] = value);
    state
}
