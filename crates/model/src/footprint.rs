//! What a piece of code may read and write.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::{Access, Address, ClockRef, Function, Network, Place, Visitor};

/// Filled by the [`Visitor`] methods, which here follow calls.
pub struct Footprint<'a> {
    functions: &'a [Function],
    entered: BTreeSet<u32>,
    pub reads: Vec<Range<u32>>,
    pub writes: Vec<Range<u32>>,
    pub scratch_reads: Vec<Range<u32>>,
    pub clock_reads: BTreeSet<usize>,
    pub clock_writes: BTreeSet<usize>,
    pub calls_external: bool,
}

impl<'a> Footprint<'a> {
    pub fn of(network: &'a Network, visit: impl FnOnce(&mut Self)) -> Self {
        let mut footprint = Self {
            functions: &network.functions,
            entered: BTreeSet::new(),
            reads: Vec::new(),
            writes: Vec::new(),
            scratch_reads: Vec::new(),
            clock_reads: BTreeSet::new(),
            clock_writes: BTreeSet::new(),
            calls_external: false,
        };
        visit(&mut footprint);
        footprint
    }

    pub fn overlap(these: &[Range<u32>], those: &[Range<u32>]) -> bool {
        these
            .iter()
            .any(|this| those.iter().any(|that| this.start < that.end && that.start < this.end))
    }
}

impl Visitor for Footprint<'_> {
    fn on_place(&mut self, place: &Place, access: Access) {
        let note = |ranges: &mut Vec<Range<u32>>, slot: u32| {
            let range = slot..slot + place.extent;
            if ranges.last() != Some(&range) {
                ranges.push(range);
            }
        };
        match place.base {
            Address::State(slot) => {
                if access != Access::Write {
                    note(&mut self.reads, slot);
                }
                if access != Access::Read {
                    note(&mut self.writes, slot);
                }
            }
            Address::Scratch(slot) if access != Access::Write => {
                note(&mut self.scratch_reads, slot)
            }
            // What a reference stands for was noted where its address was taken.
            Address::Scratch(_) | Address::Through(_) => {}
        }
    }

    fn on_clock(&mut self, clock: &ClockRef, access: Access) {
        let clocks =
            if access == Access::Write { &mut self.clock_writes } else { &mut self.clock_reads };
        clocks.extend(clock.candidates());
    }

    fn on_call(&mut self, function: &u32) {
        if self.entered.insert(*function) {
            let functions = self.functions;
            self.calls_external |= functions[*function as usize].external.is_some();
            self.statements(&functions[*function as usize].body);
        }
    }
}
