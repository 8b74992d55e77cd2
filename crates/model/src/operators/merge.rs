//! Putting one network's store and processes beside another's.

use crate::time::gcd;
use crate::{Access, Address, ClockRef, Network, Place, VisitorMut};

struct Relocation {
    state: u32,
    scratch: u32,
    clocks: u32,
    functions: u32,
}

impl VisitorMut for Relocation {
    fn on_place(&mut self, place: &mut Place, _: Access) {
        match &mut place.base {
            Address::State(slot) => *slot += self.state,
            Address::Scratch(slot) | Address::Through(slot) => *slot += self.scratch,
        }
    }

    fn on_clock(&mut self, clock: &mut ClockRef, _: Access) {
        clock.base += self.clocks;
    }

    fn on_call(&mut self, function: &mut u32) {
        *function += self.functions;
    }
}

impl Network {
    /// Takes in all of `other` but its actions and syncs, which are returned for the operator to
    /// connect. The syncs' participants already name the processes by their new indices.
    pub(crate) fn absorb(&mut self, mut other: Self) -> (Vec<crate::Action>, Vec<crate::Sync>) {
        let unit = gcd(self.time_unit, other.time_unit);
        self.refine_time_unit(unit);
        other.refine_time_unit(unit);

        let mut by = Relocation {
            state: self.slots.len() as u32,
            scratch: self.scratch.len() as u32,
            clocks: self.clocks.len() as u32,
            functions: self.functions.len() as u32,
        };
        by.network(&mut other);
        other.variables.iter_mut().for_each(|variable| variable.slot += by.state);
        other.functions.iter_mut().for_each(|function| function.parameters += by.scratch);
        for process in &mut other.processes {
            process.slot += by.state;
            process.edges.iter_mut().for_each(|edge| edge.frame += by.scratch);
        }
        for participant in other.syncs.iter_mut().flat_map(|sync| &mut sync.participants) {
            participant.process += self.processes.len() as u32;
        }

        self.slots.extend(other.slots);
        self.variables.extend(other.variables);
        self.initially.extend(other.initially);
        self.scratch.extend(other.scratch);
        self.clocks.extend(other.clocks);
        self.functions.extend(other.functions);
        self.processes.extend(other.processes);
        self.literals.extend(&other.literals);
        (other.actions, other.syncs)
    }
}
