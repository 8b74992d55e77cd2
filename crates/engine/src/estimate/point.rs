//! The common case, without zones: one state, known clocks and exact timestamps.
//!
//! It only ever accepts a record. Anything else, a violation too, is left to the general search.

use smallvec::SmallVec;
use tioco_model::{Observed, Record};
use tioco_zones::{Bound, Constraint, Dbm};

use super::Estimate;
use super::search::Node;
use crate::Halt;
use crate::semantics::{Breadth, Window};

/// Small ones are inline: with many instances parked, each pointer is a miss of the cache.
#[derive(Clone, Debug)]
pub(super) struct Point {
    pub state: SmallVec<[i64; 4]>,
    pub clocks: SmallVec<[i64; 3]>,
}

impl Estimate {
    pub(super) fn enter_point(&mut self) {
        if let [node] = &self.run.frontier[..]
            && self.run.timing.tolerance.is_exact()
            && self.search.max_lost == 0
            && self.run.pending.len() == 0
            && let Some(mut clocks) = node.zone.as_point()
        {
            clocks.pop();
            self.run.point =
                Some(Point { state: node.state[..].into(), clocks: clocks[..].into() });
            self.run.frontier.clear();
        }
    }

    pub(super) fn leave_point(&mut self) {
        if let Some(point) = self.run.point.take() {
            self.run.frontier.push(self.node_of(&point));
        }
    }

    pub(super) fn node_of(&self, point: &Point) -> Node {
        let now = self.run.horizon - self.search.origin;
        let clocks: SmallVec<[i64; 8]> = point.clocks.iter().copied().chain([now]).collect();
        Node {
            state: point.state[..].into(),
            zone: Dbm::point(&clocks),
            taken: self.run.pending.start(),
            trail: SmallVec::new(),
        }
    }

    #[inline]
    pub(super) fn observe_at_point(&mut self, record: &Record) -> bool {
        let is_exact =
            !record.inexact && record.heard == record.time && record.until == record.time;
        is_exact && record.time >= self.run.horizon && self.step_point(record).unwrap_or(false)
    }

    fn step_point(&mut self, record: &Record) -> Result<bool, Halt> {
        let Some(point) = &mut self.run.point else { return Ok(false) };
        let (semantics, search) = (&mut self.semantics, &mut self.search);
        let delay = record.time - self.run.horizon;
        if delay > 0 {
            semantics.delay_rules(&point.state, &mut search.rules)?;
            if !search.rules.stopped.is_empty()
                || search.rules.longest_delay(&point.clocks) < Bound::le(delay)
            {
                return Ok(false);
            }
        }
        semantics.internal_moves(&point.state, Breadth::Exact, &mut search.moves)?;
        let mut openings =
            search.moves.iter().filter_map(|step| Window::of_delays(&step.guard, &point.clocks));
        if openings.any(|window| window.opens >= Bound::le(-delay)) {
            return Ok(false);
        }
        let message = match &record.observed {
            Observed::Message(message) => message,
            Observed::Misbehaviour(_) => return Ok(false),
            Observed::Silence => {
                point.clocks[1..].iter_mut().for_each(|clock| *clock += delay);
                self.run.horizon = record.time;
                return Ok(true);
            }
        };

        let clocks = &mut SmallVec::<[i64; 16]>::from_slice(&point.clocks)[..];
        clocks[1..].iter_mut().for_each(|clock| *clock += delay);
        semantics.moves_with(&point.state, message, &mut search.moves)?;
        let mut enabled = search.moves.iter().filter(|step| holds(&step.guard, clocks));
        let (Some(step), None) = (enabled.next(), enabled.next()) else { return Ok(false) };
        semantics.fire(&point.state, step, &mut search.effect)?;
        search.effect.reset_point(clocks);
        if !search.effect.invariant.iter().any(|clause| holds(clause, clocks)) {
            return Ok(false);
        }

        let mut uncovered: SmallVec<[u32; 4]> = SmallVec::new();
        self.coverage.visit(&step.edges, |goal| uncovered.push(goal));
        uncovered.into_iter().for_each(|goal| self.coverage.cover(goal));
        point.state.copy_from_slice(&search.effect.state);
        point.clocks.copy_from_slice(clocks);
        (self.run.horizon, self.run.settled) = (record.time, record.time);
        Ok(true)
    }
}

#[inline]
fn holds(clause: &[Constraint], clocks: &[i64]) -> bool {
    clause.iter().all(|c| Bound::le(clocks[c.left as usize] - clocks[c.right as usize]) <= c.bound)
}
