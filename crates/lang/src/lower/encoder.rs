//! Guards as terms for the solver, with the clocks left out.

use hashbrown::HashMap;
use tioco_model::{Address, BinOp, ClockBound, ClockRef, Condition, Expr, Network, Place, Stmt};
use tioco_solve::{Op, Term, Terms};

/// How many operations of one pair of edges are looked into; the rest are unknown.
const MAX_TERMS: usize = 2_000;

pub fn is_upper(bound: &ClockBound) -> bool {
    bound.left.base != 0 && bound.right.base == 0
}

#[derive(Clone, Copy)]
pub enum Moment<'m> {
    Sometime,
    /// After this bound, whose limit is the term.
    Past(&'m ClockBound, Term),
}

/// Turns code into terms. What it cannot follow is unknown, but equal wherever it is the same.
pub struct Encoder<'e> {
    network: &'e Network,
    scratch_ranges: &'e [(i64, i64)],
    pub terms: Terms,
    known: HashMap<Key, Term>,
    scratch: HashMap<u32, Term>,
    /// When the statements at hand run, inside an `if`.
    active: Option<Term>,
    steps: usize,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Constant(i64),
    Binary(Op, Term, Term),
    State(u32, Option<Term>),
    Ite(Term, Term, Term),
    Table(u32, Term),
    Call(u32, Vec<Term>),
}

impl<'e> Encoder<'e> {
    pub fn new(network: &'e Network, scratch_ranges: &'e [(i64, i64)]) -> Self {
        Self {
            network,
            scratch_ranges,
            terms: Terms::new(),
            known: HashMap::new(),
            scratch: HashMap::new(),
            active: None,
            steps: 0,
        }
    }

    pub fn has_read_only_scratch(&self) -> bool {
        !self.scratch.is_empty() && !self.known.keys().any(|key| matches!(key, Key::State(..)))
    }

    /// Two edges choose their values separately.
    pub fn forget_scratch(&mut self) {
        self.scratch.clear();
    }

    fn shared(&mut self, key: Key, make: impl FnOnce(&mut Terms) -> Term) -> Term {
        *self.known.entry(key).or_insert_with(|| make(&mut self.terms))
    }

    pub fn constant(&mut self, value: i64) -> Term {
        self.shared(Key::Constant(value), |terms| terms.constant(value))
    }

    fn binary(&mut self, op: Op, a: Term, b: Term) -> Term {
        self.shared(Key::Binary(op, a, b), |terms| terms.binary(op, a, b))
    }

    fn joined(
        &mut self,
        op: Op,
        parts: &[Condition],
        mut part: impl FnMut(&mut Self, &Condition) -> Term,
    ) -> Term {
        let mut whole = self.constant((op == Op::And).into());
        for next in parts {
            let next = part(self, next);
            whole = self.binary(op, whole, next);
        }
        whole
    }

    /// Whether the data allows the condition to hold at the moment.
    pub fn holds(&mut self, condition: &Condition, moment: Moment) -> Term {
        match (condition, moment) {
            (Condition::Data(test), _) => self.expr(test),
            (Condition::All(parts), _) => {
                self.joined(Op::And, parts, |it, part| it.holds(part, moment))
            }
            (Condition::Any(parts), _) => {
                self.joined(Op::Or, parts, |it, part| it.holds(part, moment))
            }
            (Condition::Clock(bound), Moment::Past(deadline, limit)) if is_upper(bound) => {
                let (own, other) = (self.clock(&bound.left), self.clock(&deadline.left));
                let is_other_clock = self.binary(Op::Ne, own, other);
                let end = self.expr(&bound.limit);
                let is_later = self.binary(
                    if deadline.strict && !bound.strict { Op::Ge } else { Op::Gt },
                    end,
                    limit,
                );
                self.binary(Op::Or, is_other_clock, is_later)
            }
            (Condition::Clock(_), _) => self.constant(1),
        }
    }

    /// Whether a lower bound may keep the condition false until the deadline has passed.
    pub fn starts_past(
        &mut self,
        condition: &Condition,
        deadline: &ClockBound,
        limit: Term,
    ) -> Term {
        let mut any = self.constant(0);
        for bound in condition.clock_bounds().into_iter().filter(|bound| bound.left.base == 0) {
            let (own, other, zero) =
                (self.clock(&bound.right), self.clock(&deadline.left), self.constant(0));
            let (is_other_clock, negated) =
                (self.binary(Op::Ne, own, other), self.expr(&bound.limit));
            let start = self.binary(Op::Sub, zero, negated);
            let is_later = self.binary(if deadline.strict { Op::Ge } else { Op::Gt }, start, limit);
            let may_be_later = self.binary(Op::Or, is_other_clock, is_later);
            any = self.binary(Op::Or, any, may_be_later);
        }
        any
    }

    fn clock(&mut self, clock: &ClockRef) -> Term {
        let (base, offset) = (
            self.constant(clock.base.into()),
            self.expr(clock.offset.as_deref().unwrap_or(&Expr::FALSE)),
        );
        self.binary(Op::Add, base, offset)
    }

    fn unknown(&mut self, expr: &Expr) -> Term {
        let (lo, hi) = expr.range(&self.network.slots, &|_| None);
        self.terms.variable(lo, hi)
    }

    pub fn expr(&mut self, expr: &Expr) -> Term {
        self.steps += 1;
        match expr {
            Expr::Const(value) => self.constant(*value),
            _ if self.steps > MAX_TERMS => self.unknown(expr),
            Expr::Load(place) => self.load(expr, place),
            Expr::Not(inner) => {
                let (inner, zero) = (self.expr(inner), self.constant(0));
                self.binary(Op::Eq, inner, zero)
            }
            Expr::Binary(op, operands) => {
                let (a, b) = (self.expr(&operands[0]), self.expr(&operands[1]));
                self.binary(solver_op(*op), a, b)
            }
            Expr::Ite(parts) => {
                let [test, then, otherwise] = parts.each_ref().map(|part| self.expr(part));
                self.ite(test, then, otherwise)
            }
            Expr::Checked(inner, _) => self.expr(inner),
            Expr::Block(statements, result) => match self.run(statements) {
                Some(()) => self.expr(result),
                None => self.unknown(expr),
            },
            Expr::Call(function, arguments) => self.call(*function, arguments),
            Expr::AddressOf(_) => self.unknown(expr),
        }
    }

    fn load(&mut self, expr: &Expr, place: &Place) -> Term {
        let offset = place.offset.as_ref().map(|offset| self.expr(offset));
        match (place.base, offset) {
            (Address::State(slot), _) => {
                let (lo, hi) = expr.range(&self.network.slots, &|_| None);
                self.shared(Key::State(slot, offset), |terms| terms.variable(lo, hi))
            }
            (Address::Scratch(slot), None) => {
                let (lo, hi) = self.scratch_ranges[slot as usize];
                *self.scratch.entry(slot).or_insert_with(|| self.terms.variable(lo, hi))
            }
            (Address::Scratch(slot), Some(offset)) => {
                let slots = slot..slot + place.extent;
                let held: Option<Vec<_>> =
                    slots.map(|slot| self.scratch.get(&slot).copied()).collect();
                if let Some(held) = held {
                    return self.selected(&held, offset);
                }
                let ranges = &self.scratch_ranges[slot as usize..(slot + place.extent) as usize];
                if ranges.iter().any(|(lo, hi)| lo != hi) {
                    return self.unknown(expr);
                }
                let (lo, hi) = ranges
                    .iter()
                    .fold((i64::MAX, i64::MIN), |(lo, hi), it| (lo.min(it.0), hi.max(it.0)));
                self.shared(Key::Table(slot, offset), |terms| terms.variable(lo, hi))
            }
            (Address::Through(_), _) => self.unknown(expr),
        }
    }

    fn selected(&mut self, terms: &[Term], offset: Term) -> Term {
        self.steps += terms.len();
        terms.iter().zip(0..).fold(terms[0], |earlier, (&term, at)| {
            let index = self.constant(at);
            let is_here = self.binary(Op::Eq, offset, index);
            self.ite(is_here, term, earlier)
        })
    }

    /// Follows code that fills temporaries; `None` if there is more to it.
    fn run(&mut self, statements: &[Stmt]) -> Option<()> {
        for statement in statements {
            self.steps += 1;
            match statement {
                _ if self.steps > MAX_TERMS => return None,
                Stmt::Evaluate(Expr::Call(function, arguments)) => {
                    self.pass(*function, arguments);
                    self.run(&self.network.functions[*function as usize].body)?;
                }
                Stmt::Evaluate(_) => {}
                Stmt::Store(to, value) => {
                    let value = self.expr(value);
                    self.store(to, value)?;
                }
                Stmt::Copy { to, from, width } if (*width as usize) < MAX_TERMS => {
                    let slots = 0..*width as usize;
                    let values: Vec<_> =
                        slots.map(|at| self.expr(&from.part(at, 1).load())).collect();
                    for (at, value) in values.into_iter().enumerate() {
                        self.store(&to.part(at, 1), value)?;
                    }
                }
                Stmt::If(test, then, otherwise) => {
                    let (outer, test, zero) = (self.active, self.expr(test), self.constant(0));
                    for (op, branch) in [(Op::Ne, then), (Op::Eq, otherwise)] {
                        let is_taken = self.binary(op, test, zero);
                        self.active = Some(
                            outer.map_or(is_taken, |outer| self.binary(Op::And, outer, is_taken)),
                        );
                        let followed = self.run(branch);
                        self.active = outer;
                        followed?;
                    }
                }
                _ => return None,
            }
        }
        Some(())
    }

    fn store(&mut self, to: &Place, value: Term) -> Option<()> {
        let Address::Scratch(first) = to.base else { return None };
        let offset = to.offset.as_ref().map(|offset| self.expr(offset));
        self.steps += to.extent as usize;
        for at in (0..to.extent).take(MAX_TERMS) {
            let index = self.constant(at.into());
            let is_here = offset.map(|offset| self.binary(Op::Eq, offset, index));
            let old = self.scratch.get(&(first + at)).copied().unwrap_or(value);
            let new = [is_here, self.active]
                .into_iter()
                .flatten()
                .fold(value, |new, test| self.ite(test, new, old));
            self.scratch.insert(first + at, new);
        }
        (self.steps <= MAX_TERMS).then_some(())
    }

    fn ite(&mut self, test: Term, then: Term, otherwise: Term) -> Term {
        self.shared(Key::Ite(test, then, otherwise), |terms| terms.ite(test, then, otherwise))
    }

    fn pass(&mut self, function: u32, arguments: &[Expr]) -> Vec<Term> {
        let arguments: Vec<_> = arguments.iter().map(|argument| self.expr(argument)).collect();
        let first = self.network.functions[function as usize].parameters;
        self.scratch.extend((first..).zip(arguments.iter().copied()));
        arguments
    }

    fn call(&mut self, function: u32, arguments: &[Expr]) -> Term {
        let key = Key::Call(function, self.pass(function, arguments));
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let result = match &self.network.functions[function as usize].body[..] {
            [Stmt::Return(result)] => self.expr(result),
            _ => self.terms.variable(i64::MIN, i64::MAX),
        };
        self.shared(key, |_| result)
    }
}

fn solver_op(op: BinOp) -> Op {
    macro_rules! same_names {
        ($($name:ident)*) => { match op { $(BinOp::$name => Op::$name,)* } };
    }
    same_names!(Add Sub Mul Div Rem Min Max BitAnd BitOr BitXor Shl Shr Eq Ne Lt Le Gt Ge And Or)
}
