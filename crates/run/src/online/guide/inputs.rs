//! Choosing an input without a plan: a rare edge, the same again, or a near miss.

use rand::RngExt;
use rand::seq::IndexedRandom;
use tioco_engine::Halt;
use tioco_engine::coverage::Goal;
use tioco_engine::estimate::Times;
use tioco_engine::semantics::EdgeId;
use tioco_model::{Message, Nanos};

use super::{Decision, Guide};
use crate::episode::Episode;

/// How many inputs are tried for one decision.
const MAX_TRIES: usize = 64;

/// An edge that takes an input.
pub(super) struct Candidate {
    edge: EdgeId,
    /// Edges that were written as one share this.
    goal: usize,
    weight: f64,
}

impl Guide {
    pub(super) fn random_input(
        &mut self,
        episode: &mut Episode,
        end: Nanos,
    ) -> Result<Option<Decision>, Halt> {
        let count = episode.forecast.specification.len();
        let first = self.rng.random_range(0..count);
        // The program may count what the model does not.
        let had_effect = episode.forecast.specification.get(0).state != self.last_state;
        let insistence = match (had_effect, self.is_on_a_streak) {
            (true, true) => self.mood.insistence.max(0.7),
            (true, false) => self.mood.insistence,
            (false, _) => self.mood.insistence / 4.0,
        };
        if self.rng.random_bool(insistence)
            && let Some(decision) = self.repeat(episode, first, end)?
        {
            return Ok(Some(decision));
        }
        let mut tries = 0;
        // One prospect nearly always has an input; the others are looked at only if it has none.
        for prospect in (first..count).chain(0..first) {
            self.list_candidates(episode, prospect);
            while let Some(edge) = self.draw_candidate() {
                tries += 1;
                if tries > MAX_TRIES + self.candidates.len() {
                    return Ok(None);
                }
                for _ in 0..3 {
                    self.world.sample(&episode.forecast, prospect, Some(&mut self.rng));
                    let picked = self.world.pick(edge, &mut episode.symbols, &mut self.rng);
                    let is_final =
                        picked.as_ref().map_or(episode.forecast.environment.is_none(), |input| {
                            input.values.is_empty()
                        });
                    if let Some(input) = picked {
                        let times = episode
                            .forecast
                            .sending_times(episode.judge, &input, Some(edge))?
                            .between(0, end);
                        if !times.is_empty() {
                            let (input, times) = self
                                .near_miss(episode, &input, &times, end)?
                                .unwrap_or((input, times));
                            return self.send(episode, prospect, (input, edge), &times).map(Some);
                        }
                    }
                    if is_final {
                        break;
                    }
                }
            }
        }
        Ok(None)
    }

    /// The same input again runs counters up to their limits, and then past them.
    pub(super) fn repeat(
        &mut self,
        episode: &mut Episode,
        prospect: usize,
        end: Nanos,
    ) -> Result<Option<Decision>, Halt> {
        let Some((input, edge)) = self.last.clone() else { return Ok(None) };
        for wanted in [Some(edge), None] {
            let times = episode.forecast.sending_times(episode.judge, &input, wanted)?;
            let times = times.between(0, end);
            if !times.is_empty() {
                return self.send(episode, prospect, (input, edge), &times).map(Some);
            }
        }
        Ok(None)
    }

    /// Sometimes an input that is like `input` in all but one thing: its time, a value or the
    /// action. Of the many ways to miss a guard, only those show that a condition was forgotten.
    fn near_miss(
        &mut self,
        episode: &mut Episode,
        input: &Message,
        hit: &Times,
        end: Nanos,
    ) -> Result<Option<(Message, Times)>, Halt> {
        let (world, mut input) = (&self.world, input.clone());
        let mut near = hit.clone();
        match self.rng.random_range(0..6) {
            0 => {
                let reach = episode.forecast.margins.round_trip() + 1;
                near = hit.moved(-reach, reach).without(hit);
            }
            1 => {
                let (symbols, rng) = (&mut episode.symbols, &mut self.rng);
                world.picker.vary(&world.semantics, &world.state, &mut input, symbols, rng);
            }
            2 if !input.values.is_empty() => {
                let types = |action: usize| {
                    world.semantics.network().actions[action].parameters.iter().map(|own| &own.ty)
                };
                let others = self.candidates.iter().filter_map(|own| world.input_of(own.edge));
                let alike: Vec<_> =
                    others.filter(|&own| types(own).eq(types(input.action))).collect();
                input.action = *alike.choose(&mut self.rng).unwrap_or(&input.action);
            }
            _ => return Ok(None),
        }
        if !self.world.semantics.is_well_formed(&input) {
            return Ok(None);
        }
        let times = episode.forecast.sending_times(episode.judge, &input, None)?;
        let times = times.intersection(&near).between(0, end);
        Ok((!times.is_empty()).then_some((input, times)))
    }

    fn list_candidates(&mut self, episode: &Episode, prospect: usize) {
        let estimate = episode.judge.estimate();
        self.candidates.clear();
        for edge in
            estimate.semantics().edges_from(episode.forecast.specification.get(prospect).state)
        {
            if let Some(action) = self.world.input_of(edge) {
                let (goal, Goal { visits, .. }) = estimate.coverage().of_edge(edge);
                let loyalty =
                    if self.members.get(&goal) == Some(&edge) { self.mood.loyalty } else { 1.0 };
                let weight = loyalty * self.mood.appetite[action] / ((1 + visits) as f64).powi(2);
                self.candidates.push(Candidate { edge, goal, weight });
            }
        }
    }

    /// The rest of a family comes next, since its guard may hold for one member only.
    fn draw_candidate(&mut self) -> Option<EdgeId> {
        let total: f64 = self.candidates.iter().map(|own| own.weight).sum();
        let mut rest = self.rng.random::<f64>() * total;
        let drawn = self.candidates.iter().position(|own| {
            rest -= own.weight;
            rest <= 0.0
        });
        let drawn = self.candidates.swap_remove(drawn.or(self.candidates.len().checked_sub(1))?);
        for own in self.candidates.iter_mut().filter(|own| own.goal == drawn.goal) {
            own.weight = 1e9;
        }
        Some(drawn.edge)
    }
}
