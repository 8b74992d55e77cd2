//! A machine seen as sets of states, built on demand, over an alphabet shared with another.

use tioco_model::mealy::{Mealy, Names, Table, Transition};

#[derive(Default)]
pub struct Alphabet {
    pub inputs: Names,
    pub outputs: Names,
}

/// An input and an output of the shared alphabet.
pub type Label = (u32, u32);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Move {
    pub label: Label,
    target: u32,
    source: u32,
}

/// A set of one state has that state's number; larger sets are numbered after those.
pub struct Subsets<'a> {
    pub machine: &'a Mealy,
    inputs: Vec<u32>,
    outputs: Vec<u32>,
    larger: Table<u32>,
}

impl<'a> Subsets<'a> {
    pub fn new(machine: &'a Mealy, shared: &mut Alphabet) -> Self {
        let inputs = machine.inputs().iter().map(|name| shared.inputs.intern(name)).collect();
        let outputs = machine.outputs().iter().map(|name| shared.outputs.intern(name)).collect();
        Self { machine, inputs, outputs, larger: Table::default() }
    }

    pub fn members<'s>(&'s self, set: &'s u32) -> &'s [u32] {
        match set.checked_sub(self.machine.states().count()) {
            Some(larger) => self.larger.get(larger),
            None => std::slice::from_ref(set),
        }
    }

    pub fn label(&self, transition: &Transition) -> Label {
        (self.inputs[transition.input as usize], self.outputs[transition.output as usize])
    }

    /// Replaces `moves` with those of a set, in order.
    pub fn moves(&self, set: u32, moves: &mut Vec<Move>) {
        moves.clear();
        for &source in self.members(&set) {
            let row = self.machine.row(source).iter();
            moves.extend(row.map(|it| Move { label: self.label(it), target: it.target, source }));
        }
        moves.sort_unstable();
    }

    /// Whether each state of the set has one of these moves.
    pub fn all_take(&self, set: u32, moves: &[Move]) -> bool {
        let members = self.members(&set).len();
        moves.len() >= members && (members == 1 || distinct(moves, |it| it.source).len() == members)
    }

    /// The set that these moves lead to.
    pub fn after(&mut self, moves: &[Move]) -> u32 {
        if moves.iter().all(|it| it.target == moves[0].target) {
            return moves[0].target;
        }
        self.machine.states().count() + self.larger.intern(&distinct(moves, |it| it.target))
    }

    /// How many states the larger sets hold in all.
    pub fn size(&self) -> usize {
        self.larger.size()
    }
}

fn distinct(moves: &[Move], state: impl Fn(&Move) -> u32) -> Vec<u32> {
    let mut states: Vec<_> = moves.iter().map(state).collect();
    states.sort_unstable();
    states.dedup();
    states
}

/// Splits off the moves at the start that are `wanted`.
pub fn take<'a>(moves: &mut &'a [Move], wanted: impl Fn(Label) -> bool) -> &'a [Move] {
    let (taken, rest) = moves.split_at(moves.iter().take_while(|it| wanted(it.label)).count());
    *moves = rest;
    taken
}
