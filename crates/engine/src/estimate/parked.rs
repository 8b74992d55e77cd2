//! Many runs of one model, which take turns in one estimate.

use std::mem::swap;

use tioco_model::Nanos;
use tioco_zones::Bound;

use super::{Estimate, Run};
use crate::Halt;
use crate::reach::Liveness;
use crate::semantics::Breadth;

/// All that an [`Estimate`] knows of one run. The default has to be restarted before use.
#[derive(Default)]
pub struct Parked {
    run: Run,
    origin: Nanos,
}

impl Parked {
    /// See [`Estimate::values_in_use`].
    pub fn values_in_use(&self) -> impl Iterator<Item = i64> {
        self.run.values_in_use()
    }
}

impl Estimate {
    /// Goes on with the run in `other`, and leaves the current one there.
    #[inline]
    pub fn exchange(&mut self, other: &mut Parked) {
        if self.run.frontier.capacity() > 4 * self.run.frontier.len() {
            self.run.frontier.shrink_to_fit();
        }
        swap(&mut self.run, &mut other.run);
        swap(&mut self.search.origin, &mut other.origin);
    }

    /// The first time at which a record of silence could show a violation or settle an event.
    pub fn next_alarm(&mut self) -> Result<Option<Nanos>, Halt> {
        let (semantics, search) = (&mut self.semantics, &mut self.search);
        let mut quiet = self.run.pending.events().map(|event| event.window.closes).min();
        if let Some(point) = &self.run.point {
            semantics.delay_rules(&point.state, &mut search.rules)?;
            quiet = Some(search.rules.longest_delay(&point.clocks) + Bound::le(self.run.horizon));
        } else if quiet.is_none() {
            for node in &self.run.frontier {
                semantics.delay_rules(&node.state, &mut search.rules)?;
                let mut reach = |zone| quiet = quiet.max(Some(search.times(&zone).closes));
                search.rules.elapse(node.zone.clone(), &mut reach);
            }
        }
        let lag = self.run.timing.tolerance.latency + self.run.timing.tolerance.resolution;
        let quiet = quiet.filter(|bound| !bound.is_infinite());
        Ok(quiet.map(|bound| bound.value() + i64::from(!bound.is_strict()) + lag))
    }

    /// Whether the model is certainly where no edge leads on.
    pub fn is_over(&self) -> bool {
        let is_final = |state| self.semantics.edges_from(state).next().is_none();
        self.states().all(is_final) && self.pending() == 0 && !self.is_adrift()
    }

    /// Whether the model is as good as new, and stays so however long nothing happens.
    pub fn is_at_rest(&mut self, liveness: &Liveness) -> Result<bool, Halt> {
        let [initial] = &self.initial[..] else { return Ok(false) };
        let essence = |state: &[i64]| {
            let mut state = state.to_vec();
            liveness.clear(&mut state);
            state
        };
        let initial = essence(initial);
        if self.is_adrift()
            || self.pending() > 0
            || self.semantics.clock_bounds().in_state(&initial).next().is_some()
            || self.states().any(|state| essence(state) != initial)
        {
            return Ok(false);
        }
        self.semantics.internal_moves(&initial, Breadth::Representative, &mut self.search.moves)?;
        Ok(self.search.moves.is_empty() && self.next_alarm()?.is_none())
    }
}
