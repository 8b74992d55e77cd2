//! Running code on unknown values: the symbolic twin of [`tioco_model::Machine`].

use std::sync::Arc;

use smallvec::SmallVec;
use tioco_model::external::External;
use tioco_model::{
    ActionId, Address, BinOp, ClockRef, Condition, Edge, Expr, Function, Network, Place, Slot, Stmt,
};
use tioco_solve::{Op, Term, Terms};

use super::guesses::Guess;
use super::tables::Tables;

const MAX_TURNS: u32 = 100_000;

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

    /// The values on the first edge of a sync: an unknown wherever the edge does not compute one.
    pub fn offer(
        &mut self,
        tables: &Tables,
        action: ActionId,
        edge: &Edge,
        clocks: Clocks,
    ) -> Offer {
        let unknown = |(index, slot): (usize, &Slot)| match edge.sends.get(index) {
            Some(Some(_)) => self.terms.constant(0),
            _ => self.terms.variable(slot.lo, slot.hi),
        };
        let values = tables.actions[action].slots.iter().enumerate().map(unknown).collect();
        self.offer_of(tables, action, edge, values, clocks)
    }

    /// As [`Self::offer`], with these values wherever the edge does not compute one.
    pub fn offer_of(
        &mut self,
        tables: &Tables,
        action: ActionId,
        edge: &Edge,
        mut values: Message,
        clocks: Clocks,
    ) -> Offer {
        let (action, functions) = (&tables.actions[action], &tables.network.functions[..]);
        self.bind(edge.frame as usize, &values);
        let guard = self.condition(functions, &edge.guard, clocks);
        self.when(guard, |this| {
            for (value, sent) in values.iter_mut().zip(&edge.sends) {
                *value = sent.as_ref().map_or(*value, |sent| this.expr(functions, sent));
            }
        });
        let noted = self.comparisons.len();
        self.bind(tables.message_frame, &values);
        let laid_out = self.expr(functions, &action.layout);
        self.comparisons.truncate(noted);
        // Slots that form no value are never evaluated, so they cannot fault.
        let malformed = self.terms.not(laid_out);
        self.defined = self.terms.binary(Op::Or, malformed, self.defined);
        Offer { allowed: self.terms.binary(Op::And, laid_out, guard), values }
    }

    /// Whether an edge can take part with these values.
    pub fn accepts(
        &mut self,
        functions: &[Function],
        edge: &Edge,
        values: &[Term],
        clocks: Clocks,
    ) -> Term {
        self.bind(edge.frame as usize, values);
        let mut accepts = self.condition(functions, &edge.guard, clocks);
        for (&value, sent) in values.iter().zip(&edge.sends) {
            let Some(sent) = sent else { continue };
            let sent = self.when(accepts, |this| this.expr(functions, sent));
            let agrees = self.terms.binary(Op::Eq, value, sent);
            self.tests.push(agrees);
            accepts = self.terms.binary(Op::And, accepts, agrees);
        }
        accepts
    }

    pub fn condition(
        &mut self,
        functions: &[Function],
        condition: &Condition,
        clocks: Clocks,
    ) -> Term {
        match (condition, clocks) {
            (Condition::Data(test), _) => {
                let value = self.expr(functions, test);
                let test = self.truth(value);
                self.tests.extend(self.terms.as_constant(test).is_none().then_some(test));
                test
            }
            (Condition::Clock(_), Clocks::Ignored) => self.terms.constant(1),
            (Condition::Clock(bound), Clocks::Doubled(clocks)) => {
                let left = self.clock(functions, &bound.left, clocks);
                let right = self.clock(functions, &bound.right, clocks);
                let difference = self.terms.binary(Op::Sub, left, right);
                let limit = self.expr(functions, &bound.limit);
                let limit = self.with_constant(Op::Mul, limit, 2);
                self.terms.binary(if bound.strict { Op::Lt } else { Op::Le }, difference, limit)
            }
            (Condition::All(parts), _) => {
                parts.iter().fold(self.terms.constant(1), |so_far, part| {
                    self.lazily(Op::And, so_far, |this| this.condition(functions, part, clocks))
                })
            }
            // A bound that is ignored must not hide the alternatives after it.
            (Condition::Any(parts), _) => {
                let mut settled = self.terms.constant(0);
                let mut any = settled;
                for part in parts {
                    let holds = self
                        .lazily(Op::Or, settled, |this| this.condition(functions, part, clocks));
                    any = self.terms.binary(Op::Or, any, holds);
                    if part.clock_bounds().is_empty() {
                        settled = holds;
                    }
                }
                any
            }
        }
    }

    fn clock_number(&mut self, functions: &[Function], clock: &ClockRef) -> Term {
        let offset = self.expr(functions, clock.offset.as_deref().unwrap_or(&Expr::FALSE));
        self.with_constant(Op::Add, offset, clock.base.into())
    }

    pub fn clock(&mut self, functions: &[Function], clock: &ClockRef, clocks: &[Term]) -> Term {
        let candidates = &clocks[clock.candidates()];
        let Some(offset) = &clock.offset else { return candidates[0] };
        let offset = self.expr(functions, offset);
        (1..candidates.len()).fold(candidates[0], |otherwise, index| {
            let chosen = self.with_constant(Op::Eq, offset, index as i64);
            self.terms.ite(chosen, candidates[index], otherwise)
        })
    }

    pub fn expr(&mut self, functions: &[Function], expr: &Expr) -> Term {
        match expr {
            Expr::Const(value) => self.terms.constant(*value),
            Expr::Load(place) => {
                let address = self.address(functions, place);
                self.load(address)
            }
            Expr::AddressOf(place) => self.address(functions, place),
            Expr::Not(inner) => {
                let inner = self.expr(functions, inner);
                self.terms.not(inner)
            }
            Expr::Binary(op, operands) => self.binary(functions, *op, operands),
            Expr::Ite(parts) => {
                let condition = self.expr(functions, &parts[0]);
                if let Some(known) = self.terms.as_constant(condition) {
                    return self.expr(functions, &parts[if known != 0 { 1 } else { 2 }]);
                }
                let then = self.when(condition, |this| this.expr(functions, &parts[1]));
                let opposite = self.terms.not(condition);
                let otherwise = self.when(opposite, |this| this.expr(functions, &parts[2]));
                self.terms.ite(condition, then, otherwise)
            }
            Expr::Checked(inner, check) => {
                let value = self.expr(functions, inner);
                self.require_within(value, check.lo, check.hi)
            }
            Expr::Call(function, arguments) => {
                let function = &functions[*function as usize];
                let arguments: Message =
                    arguments.iter().map(|argument| self.expr(functions, argument)).collect();
                if let Some(external) = &function.external {
                    return self.call_external(external, arguments);
                }
                self.bind(function.parameters as usize, &arguments);
                let caller = (self.active, self.returned);
                self.returned = self.terms.constant(0);
                if self.turn() {
                    self.execute(functions, &function.body);
                }
                let result = self.returned;
                (self.active, self.returned) = caller;
                result
            }
            Expr::Block(statements, result) => {
                self.execute(functions, statements);
                self.expr(functions, result)
            }
        }
    }

    fn call_external(&mut self, function: &Arc<External>, arguments: Message) -> Term {
        let known: Option<Vec<_>> =
            arguments.iter().map(|&it| self.terms.as_constant(it)).collect();
        let result = match known.and_then(|known| function.call(&known).ok()) {
            Some(value) => self.terms.constant(value),
            None => {
                self.exhausted = true;
                let slot = self.terms.as_constant(arguments[0]).unwrap_or(0);
                let Slot { lo, hi, .. } = function.result().slots()[slot as usize];
                self.terms.variable(lo, hi)
            }
        };
        let (function, active) = (function.clone(), self.active);
        self.guesses.push(Guess { function, arguments, result, active });
        result
    }

    fn binary(&mut self, functions: &[Function], op: BinOp, operands: &[Expr; 2]) -> Term {
        let [left, right] = operands;
        let left = self.expr(functions, left);
        if matches!(op, BinOp::And | BinOp::Or) {
            return self.lazily(solver_op(op), left, |this| this.expr(functions, right));
        }
        let right = self.expr(functions, right);
        match op {
            BinOp::Div | BinOp::Rem => self.require(right),
            BinOp::Shl | BinOp::Shr => _ = self.require_within(right, 0, 62),
            _ => {}
        }
        let mut result = self.terms.binary(solver_op(op), left, right);
        if let Some(trail) = self.trail.as_mut().filter(|_| op.is_comparison()) {
            trail.compared.push((operands.as_ptr().addr(), [self.active, left, right]));
            if trail.flipped == Some(operands.as_ptr().addr()) {
                result = self.terms.not(result);
            }
        }
        if op.is_comparison() && self.terms.as_constant(result).is_none() {
            self.comparisons.push((left, right));
        }
        self.require_within(result, i64::MIN, i64::MAX)
    }

    /// `And` or `Or`, running the right side only where the left leaves the answer open.
    fn lazily(&mut self, op: Op, left: Term, right: impl FnOnce(&mut Self) -> Term) -> Term {
        let open = if op == Op::And { left } else { self.terms.not(left) };
        if self.terms.as_constant(open) == Some(0) {
            return self.truth(left);
        }
        let right = self.when(open, right);
        self.terms.binary(op, left, right)
    }

    pub fn execute(&mut self, functions: &[Function], statements: &[Stmt]) {
        for statement in statements {
            if self.terms.as_constant(self.active) == Some(0) {
                return;
            }
            match statement {
                Stmt::Store(place, value) => {
                    let value = self.expr(functions, value);
                    let address = self.address(functions, place);
                    self.store(address, value);
                }
                Stmt::Copy { to, from, width } => {
                    let (from, to) = (self.address(functions, from), self.address(functions, to));
                    let load = |index| {
                        let address = self.with_constant(Op::Add, from, index);
                        self.load(address)
                    };
                    for (index, value) in
                        (0..).zip((0..i64::from(*width)).map(load).collect::<Message>())
                    {
                        let address = self.with_constant(Op::Add, to, index);
                        self.store(address, value);
                    }
                }
                Stmt::SetClock { clock, source, value } => {
                    let value = self.expr(functions, value);
                    let [source, clock] = [source, clock].map(|c| self.clock_number(functions, c));
                    if let Some(trail) = &mut self.trail {
                        trail.resets.push([self.active, clock, source, value]);
                    }
                }
                Stmt::Evaluate(value) => _ = self.expr(functions, value),
                Stmt::If(condition, then, otherwise) => {
                    self.branch(functions, condition, then, otherwise)
                }
                Stmt::While(condition, body) => self.repeat(functions, condition, body),
                Stmt::Return(value) => {
                    let value = self.expr(functions, value);
                    self.returned = self.terms.ite(self.active, value, self.returned);
                    self.active = self.terms.constant(0);
                }
            }
        }
    }

    fn branch(
        &mut self,
        functions: &[Function],
        condition: &Expr,
        then: &[Stmt],
        otherwise: &[Stmt],
    ) {
        let condition = self.expr(functions, condition);
        let before = self.active;
        let mut after = self.terms.constant(0);
        let mut has_returned = false;
        for (taken, body) in [(condition, then), (self.terms.not(condition), otherwise)] {
            let entered = self.terms.binary(Op::And, before, taken);
            self.active = entered;
            self.execute(functions, body);
            has_returned |= self.active != entered;
            after = self.terms.binary(Op::Or, after, self.active);
        }
        self.active = if has_returned { after } else { before };
    }

    fn repeat(&mut self, functions: &[Function], condition: &Expr, body: &[Stmt]) {
        let before = self.active;
        let mut after = self.terms.constant(0);
        let mut has_returned = false;
        while self.terms.as_constant(self.active) != Some(0) && self.turn() {
            let goes_on = self.expr(functions, condition);
            let ends = self.terms.not(goes_on);
            let leaves = self.terms.binary(Op::And, self.active, ends);
            after = self.terms.binary(Op::Or, after, leaves);
            let entered = self.terms.binary(Op::And, self.active, goes_on);
            self.active = entered;
            self.execute(functions, body);
            has_returned |= self.active != entered;
        }
        self.active = if has_returned { after } else { before };
    }

    fn turn(&mut self) -> bool {
        self.turns += 1;
        self.exhausted |= self.turns > MAX_TURNS;
        self.turns <= MAX_TURNS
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

fn solver_op(op: BinOp) -> Op {
    macro_rules! same_names {
        ($($name:ident)*) => { match op { $(BinOp::$name => Op::$name,)* } };
    }
    same_names!(Add Sub Mul Div Rem Min Max BitAnd BitOr BitXor Shl Shr Eq Ne Lt Le Gt Ge And Or)
}
