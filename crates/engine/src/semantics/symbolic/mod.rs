//! Running code on unknown values: the symbolic twin of [`tioco_model::Machine`].

mod code;
mod edges;

use smallvec::SmallVec;
use tioco_model::{Address, Function, Network, Place, Slot};
use tioco_solve::{Op, Term, Terms};

use super::guesses::Guess;

pub(super) type Message = SmallVec<[Term; 4]>;

#[derive(Clone, Copy)]
pub(super) enum Clocks<'a> {
    /// Every bound on a clock counts as true.
    Ignored,
    /// Twice the value of each clock, so that odd numbers stand for the times between two units.
    Doubled(&'a [Term]),
}

/// What an edge can send.
pub(super) struct Offer {
    pub values: Message,
    pub allowed: Term,
}

/// What the code did on the way, for those who follow a path.
#[derive(Default)]
pub(super) struct Trail {
    /// The address of a comparison's operands, then when it is made and its two sides.
    pub compared: Vec<(usize, [Term; 3])>,
    /// The comparison at this address gives the wrong answer.
    pub flipped: Option<usize>,
    /// When a clock is set, which one, from which, and what is added.
    pub resets: Vec<[Term; 4]>,
}

pub(super) struct Symbolic {
    pub terms: Terms,
    /// Holds unless the code so far faults.
    pub defined: Term,
    /// The two sides of each comparison so far that the unknowns decide.
    pub comparisons: Vec<(Term, Term)>,
    /// Each test of data so far that the unknowns decide.
    pub tests: Vec<Term>,
    /// A loop was cut short or a result guessed, so the terms are not to be trusted.
    pub exhausted: bool,
    /// The calls of `extern fn`s so far.
    pub guesses: Vec<Guess>,
    pub trail: Option<Trail>,
    /// The state, then the scratch area, as far as `overlay` does not cover them.
    memory: Vec<i64>,
    state_width: usize,
    overlay: Vec<Option<Term>>,
    written: Vec<usize>,
    /// Holds when control is here.
    active: Term,
    returned: Term,
    turns: u32,
}

impl Clone for Symbolic {
    /// Terms last only from one `begin` to the next, so a clone starts without them.
    fn clone(&self) -> Self {
        Self::with_memory(self.memory.clone(), self.state_width)
    }
}

impl Symbolic {
    pub fn new(network: &Network) -> Self {
        let memory = [&vec![0; network.slots.len()][..], &network.scratch].concat();
        Self::with_memory(memory, network.slots.len())
    }

    fn with_memory(memory: Vec<i64>, state_width: usize) -> Self {
        let mut terms = Terms::new();
        let one = terms.constant(1);
        Self {
            terms,
            defined: one,
            comparisons: Vec::new(),
            tests: Vec::new(),
            exhausted: false,
            guesses: Vec::new(),
            trail: None,
            overlay: vec![None; memory.len()],
            memory,
            state_width,
            written: Vec::new(),
            active: one,
            returned: one,
            turns: 0,
        }
    }

    /// Starts afresh from a known state.
    pub fn begin(&mut self, state: &[i64]) {
        self.terms.clear();
        self.rewind(state);
    }

    /// As [`Self::begin`], but the terms so far stay valid.
    pub fn rewind(&mut self, state: &[i64]) {
        self.trail = None;
        self.memory[..self.state_width].copy_from_slice(state);
        self.written.drain(..).for_each(|address| self.overlay[address] = None);
        self.comparisons.clear();
        self.tests.clear();
        self.guesses.clear();
        let one = self.terms.constant(1);
        (self.defined, self.active, self.returned) = (one, one, one);
        (self.exhausted, self.turns) = (false, 0);
    }

    /// Makes a slot of the state unknown.
    pub fn forget(&mut self, slot: usize, range: &Slot) -> Term {
        let unknown = self.terms.variable(range.lo, range.hi);
        self.write(slot, unknown);
        unknown
    }

    pub fn bind(&mut self, frame: usize, values: &[Term]) {
        for (index, &value) in values.iter().enumerate() {
            self.write(self.state_width + frame + index, value);
        }
    }

    /// Runs `code` as if only where `condition` holds.
    pub fn when<T>(&mut self, condition: Term, code: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.active;
        self.active = self.terms.binary(Op::And, before, condition);
        let result = code(self);
        self.active = before;
        result
    }

    fn require(&mut self, condition: Term) {
        let elsewhere = self.terms.not(self.active);
        let safe = self.terms.binary(Op::Or, elsewhere, condition);
        self.defined = self.terms.binary(Op::And, self.defined, safe);
    }

    /// Gives the value clamped, so that an index stays within its array even where it faults.
    fn require_within(&mut self, value: Term, lo: i64, hi: i64) -> Term {
        let (least, greatest) = self.terms.range(value);
        let mut clamped = value;
        for (may_break, holds, clamp, limit) in
            [(least < lo.into(), Op::Ge, Op::Max, lo), (greatest > hi.into(), Op::Le, Op::Min, hi)]
        {
            if may_break {
                let within = self.with_constant(holds, value, limit);
                self.require(within);
                clamped = self.with_constant(clamp, clamped, limit);
            }
        }
        clamped
    }

    pub fn with_constant(&mut self, op: Op, left: Term, right: i64) -> Term {
        let right = self.terms.constant(right);
        self.terms.binary(op, left, right)
    }

    fn truth(&mut self, value: Term) -> Term {
        match self.terms.range(value) {
            (0 | 1, 0 | 1) => value,
            _ => self.with_constant(Op::Ne, value, 0),
        }
    }

    fn address(&mut self, functions: &[Function], place: &Place) -> Term {
        let base = match place.base {
            Address::State(slot) => self.terms.constant(slot.into()),
            Address::Scratch(slot) => {
                self.terms.constant((self.state_width + slot as usize) as i64)
            }
            Address::Through(slot) => self.read(self.state_width + slot as usize),
        };
        let Some(offset) = &place.offset else { return base };
        let offset = self.expr(functions, offset);
        self.terms.binary(Op::Add, base, offset)
    }

    fn candidates(&self, address: Term) -> std::ops::RangeInclusive<usize> {
        let (first, last) = self.terms.range(address);
        let inside = |address: i128| address.clamp(0, self.memory.len() as i128 - 1) as usize;
        inside(first)..=inside(last)
    }

    fn load(&mut self, address: Term) -> Term {
        let candidates = self.candidates(address);
        let first = self.read(*candidates.start());
        candidates.skip(1).fold(first, |otherwise, candidate| {
            let chosen = self.with_constant(Op::Eq, address, candidate as i64);
            let value = self.read(candidate);
            self.terms.ite(chosen, value, otherwise)
        })
    }

    fn store(&mut self, address: Term, value: Term) {
        for candidate in self.candidates(address) {
            let chosen = self.with_constant(Op::Eq, address, candidate as i64);
            let written = self.terms.binary(Op::And, self.active, chosen);
            let old = self.read(candidate);
            let new = self.terms.ite(written, value, old);
            self.write(candidate, new);
        }
    }

    pub fn read(&mut self, address: usize) -> Term {
        self.overlay[address].unwrap_or_else(|| self.terms.constant(self.memory[address]))
    }

    pub fn write(&mut self, address: usize, value: Term) {
        if self.overlay[address].replace(value).is_none() {
            self.written.push(address);
        }
    }
}
