//! Using one edge's code on another edge, which keeps the action's values elsewhere.

use std::ops::Range;

use super::turns::equals;
use crate::{Access, Address, Condition, Network, Participant, Place, Sync, VisitorMut};

pub(crate) struct Reframe {
    from: Range<u32>,
    to: u32,
}

/// Rewrites code that reads `width` values at scratch slot `from` to read them at `to`.
pub(crate) fn reframe(from: u32, to: u32, width: usize) -> Reframe {
    Reframe { from: from..from + width as u32, to }
}

impl VisitorMut for Reframe {
    fn on_place(&mut self, place: &mut Place, _: Access) {
        if let Address::Scratch(slot) = &mut place.base
            && self.from.contains(slot)
        {
            *slot = *slot - self.from.start + self.to;
        }
    }
}

impl Network {
    /// Holds when each participant that must join has an edge whose guard holds, for the values at
    /// `frame`. It is false outside the locations that are `considered`.
    pub(super) fn accepts(
        &self,
        way: &Sync,
        frame: u32,
        width: usize,
        considered: impl Fn(usize, usize) -> bool,
    ) -> Condition {
        let can_join = |member: &Participant| {
            let process = &self.processes[member.process as usize];
            let edges = process.edges.iter().filter(|edge| {
                edge.port == member.port
                    && considered(member.process as usize, edge.source as usize)
            });
            Condition::any(edges.map(|edge| {
                let mut guard = edge.guard.clone();
                reframe(edge.frame, frame, width).condition(&mut guard);
                Condition::Data(equals(Place::state(process.slot), edge.source as usize)).and(guard)
            }))
        };
        let mut required = way.participants.iter().filter(|member| !member.optional).peekable();
        match required.peek() {
            Some(_) => Condition::all(required.map(can_join)),
            None => Condition::any(way.participants.iter().map(can_join)),
        }
    }
}

struct Size(usize);

impl crate::Visitor for Size {
    fn on_place(&mut self, _: &Place, _: Access) {
        self.0 += 1;
    }

    fn on_clock(&mut self, _: &crate::ClockRef, _: Access) {
        self.0 += 1;
    }
}

impl Condition {
    /// How often it mentions data or a clock.
    pub fn size(&self) -> usize {
        let mut size = Size(0);
        crate::Visitor::condition(&mut size, self);
        size.0
    }
}
