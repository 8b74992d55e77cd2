//! Values that a model only carries from its inputs to its outputs.
//!
//! Slots between which values are copied form a family. If nothing else reads a family, its values
//! decide nothing. A fault then shows in one such family or in none, so each can be searched while
//! the others keep to a single value.

use hashbrown::HashMap;
use tioco_engine::semantics::{EdgeId, Semantics};
use tioco_model::{
    Address, BinOp, Condition, Direction, Expr, Footprint, Network, Place, Stmt, Type, Visitor,
};

pub(super) struct Cargo {
    /// Each input edge with each such family that it takes, and the test for the single value.
    pins: Vec<(EdgeId, usize, Expr)>,
}

impl Cargo {
    /// What both only carry.
    pub fn of(original: &Semantics, mutant: &Network) -> Self {
        let network = original.network();
        // Cells are the slots of the state, then those of the scratch.
        let scratch = |slot: u32| network.slots.len() + slot as usize;
        let cell = |place: &Place| match place.base {
            Address::State(slot) if place.offset.is_none() => Some(slot as usize),
            Address::Scratch(slot) if place.offset.is_none() => Some(scratch(slot)),
            _ => None,
        };
        let mut families: Vec<_> = (0..scratch(network.scratch.len() as u32)).collect();
        let mut join = |one: usize, other: usize| {
            let (old, new) = (families[one], families[other]);
            if old != new {
                families.iter_mut().filter(|own| **own == old).for_each(|own| *own = new);
            }
        };
        let mut copies = |to: &Place, from: &Place, width: u32| {
            let ends = cell(to).zip(cell(from));
            ends.inspect(|(to, from)| (0..width as usize).for_each(|at| join(to + at, from + at)))
                .is_some()
        };
        let others = Footprint::of(network, |code| {
            network.initially.iter().for_each(|(test, _)| code.expr(test));
            for process in network.processes.iter().chain(&mutant.processes) {
                process.locations.iter().for_each(|location| code.condition(&location.invariant));
                for edge in &process.edges {
                    code.condition(&edge.guard);
                    for (slot, sent) in (edge.frame..).zip(&edge.sends) {
                        let to = Place::new(Address::Scratch(slot), 1);
                        match sent {
                            Some(Expr::Load(from)) if copies(&to, from, 1) => {}
                            _ => sent.iter().for_each(|sent| code.expr(sent)),
                        }
                    }
                    for update in &edge.updates {
                        match update {
                            Stmt::Store(to, Expr::Load(from)) if copies(to, from, 1) => {}
                            Stmt::Copy { to, from, width } if copies(to, from, *width) => {}
                            _ => code.statements(std::slice::from_ref(update)),
                        }
                    }
                }
            }
        });
        let mut read: Vec<_> = others.reads.into_iter().flatten().map(|it| it as usize).collect();
        read.extend(others.scratch_reads.into_iter().flatten().map(scratch));

        let (mut frames, mut taken) = (HashMap::new(), Vec::new());
        for (process, own) in (0..).zip(&network.processes) {
            for (id, edge) in (0..).map(|edge| EdgeId { process, edge }).zip(&own.edges) {
                for action in original.syncs_of(id).iter().filter_map(|&it| original.action_of(it))
                {
                    let first = *frames.entry(action).or_insert(edge.frame);
                    let action = &network.actions[action];
                    let is_loose = action.parameters.iter().all(|own| has_loose_slots(&own.ty));
                    let is_input =
                        action.direction == Direction::Input && original.syncs_of(id).len() == 1;
                    for (at, slot) in (0..).zip(action.slots()) {
                        join(scratch(edge.frame + at), scratch(first + at));
                        read.extend((!is_loose).then_some(scratch(first + at)));
                        taken.extend(is_input.then_some((id, edge.frame + at, slot.lo)));
                    }
                }
            }
        }
        let read: hashbrown::HashSet<_> = read.into_iter().map(|cell| families[cell]).collect();
        let pin = |(id, slot, lowest)| {
            let value = Place::new(Address::Scratch(slot), 1).load();
            (id, families[scratch(slot)], Expr::binary(BinOp::Eq, value, Expr::Const(lowest)))
        };
        Self { pins: taken.into_iter().map(pin).filter(|pin| !read.contains(&pin.1)).collect() }
    }

    /// For each search, the family that keeps all its values.
    pub fn searches(&self) -> Vec<Option<usize>> {
        let mut families: Vec<_> = self.pins.iter().map(|pin| Some(pin.1)).collect();
        families.sort_unstable();
        families.dedup();
        families.resize(families.len().max(1), None);
        families
    }

    /// The original or a mutant, whose inputs have one value in each family but `free`.
    pub fn pinned(&self, network: &Network, free: Option<usize>) -> Network {
        let mut network = network.clone();
        for (id, _, test) in self.pins.iter().filter(|pin| Some(pin.1) != free) {
            let guard = &mut network.processes[id.process as usize].edges[id.edge as usize].guard;
            *guard = Condition::Data(test.clone()).and(guard.clone());
        }
        network
    }
}

/// Whether each slot can have any value, whatever the others hold.
fn has_loose_slots(ty: &Type) -> bool {
    match ty {
        Type::Record(record) => record.fields.iter().all(|(_, ty)| has_loose_slots(ty)),
        _ => ty.width() == 1 && ty.slots()[0].symbol.is_none(),
    }
}
