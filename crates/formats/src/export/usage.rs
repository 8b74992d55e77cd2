//! What code without calls reads and writes, in the state and in the scratch area alike.

use std::collections::BTreeSet;

use tioco_model::{Access, Address, ClockRef, Edge, Expr, Place, Visitor};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cell {
    State(u32),
    Scratch(u32),
    Clock(u32),
}

impl Cell {
    /// The cell that lies `skip` slots after the base of `place`.
    pub fn of(place: &Place, skip: u32) -> Self {
        match place.base {
            Address::State(slot) => Self::State(slot + skip),
            Address::Scratch(slot) | Address::Through(slot) => Self::Scratch(slot + skip),
        }
    }
}

/// Runs of cells, each from its first to its last.
#[derive(Default)]
pub struct Cells(pub BTreeSet<(Cell, Cell)>);

impl Cells {
    pub fn contains(&self, cell: Cell) -> bool {
        self.0.iter().any(|&(first, last)| first <= cell && cell <= last)
    }

    /// Whether the two have a variable or clock in common.
    pub fn shares_state_with(&self, other: &Self) -> bool {
        Self(self.0.iter().copied().filter(|run| !matches!(run.0, Cell::Scratch(_))).collect())
            .meets(other)
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().any(|a| other.0.iter().any(|b| a.0 <= b.1 && b.0 <= a.1))
    }
}

#[derive(Default)]
pub struct Usage {
    pub reads: Cells,
    pub writes: Cells,
    /// What is accessed by an index that is not constant.
    pub indexed: Cells,
}

impl Usage {
    pub fn of(visit: impl FnOnce(&mut Self)) -> Self {
        let mut usage = Self::default();
        visit(&mut usage);
        usage
    }

    pub fn edge(&mut self, edge: &Edge) {
        self.condition(&edge.guard);
        self.statements(&edge.updates);
    }

    /// Whether it matters which of two pieces of code runs first.
    pub fn interferes_with(&self, other: &Self) -> bool {
        self.writes.shares_state_with(&other.reads)
            || self.writes.shares_state_with(&other.writes)
            || other.writes.shares_state_with(&self.reads)
    }

    fn note(&mut self, run: (Cell, Cell), access: Access, offset: &Option<Box<Expr>>) {
        let cells = if access == Access::Write { &mut self.writes } else { &mut self.reads };
        cells.0.insert(run);
        self.indexed.0.extend(offset.is_some().then_some(run));
    }
}

impl Visitor for Usage {
    fn on_place(&mut self, place: &Place, access: Access) {
        if !matches!(place.base, Address::Through(_)) {
            self.note(
                (Cell::of(place, 0), Cell::of(place, place.extent.max(1) - 1)),
                access,
                &place.offset,
            );
        }
    }

    fn on_clock(&mut self, clock: &ClockRef, access: Access) {
        self.note(
            (Cell::Clock(clock.base), Cell::Clock(clock.base + clock.extent - 1)),
            access,
            &clock.offset,
        );
    }
}
