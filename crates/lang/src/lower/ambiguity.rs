//! Finding an unmarked edge whose deadline could cut short the window of another edge.

use hashbrown::HashMap;
use tioco_model::{Address, BinOp, ClockBound, Condition, Expr, Network, Stmt, Urgency};
use tioco_solve::{Answer, Op, Term, Terms};

use super::edges::Draft;
use super::{Lowering, Role};
use crate::Result;

/// How many operations of one pair of edges are looked into; the rest are unknown.
const MAX_TERMS: usize = 2_000;

impl Lowering<'_> {
    pub(super) fn refuse_ambiguity(
        &mut self,
        drafts: &[Draft],
        invariant: &Condition,
    ) -> Result<()> {
        let urgent: Vec<_> =
            drafts.iter().filter(|draft| draft.edge.urgency != Urgency::Lazy).collect();
        if self.unit.role == Role::Trial
            || urgent.iter().all(|draft| std::ptr::eq(draft.written, urgent[0].written))
        {
            return Ok(());
        }
        for first in urgent.iter().filter(|draft| draft.is_unmarked) {
            let deadlines: Vec<_> = first
                .edge
                .guard
                .clock_bounds()
                .into_iter()
                .filter(|bound| is_upper(bound))
                .collect();
            let open: Vec<_> = deadlines
                .into_iter()
                .filter(|deadline| !plainly_within(invariant, deadline))
                .collect();
            if open.is_empty() {
                continue;
            }
            self.spend(urgent.len() / 16, first.written.at)?;
            for second in
                urgent.iter().filter(|second| !std::ptr::eq(first.written, second.written))
            {
                for deadline in
                    open.iter().filter(|deadline| !plainly_within(&second.edge.guard, deadline))
                {
                    self.spend(8, first.written.at)?;
                    if self.may_cut_short(first, deadline, second, invariant) {
                        return self.ambiguous(first, second);
                    }
                }
            }
        }
        Ok(())
    }

    fn may_cut_short(
        &mut self,
        first: &Draft,
        deadline: &ClockBound,
        second: &Draft,
        invariant: &Condition,
    ) -> bool {
        let mut encoder = Encoder::new(&self.unit.network, &self.unit.scratch_ranges);
        let (own, mut limit) = (&first.edge.guard, encoder.expr(&deadline.limit));
        let is_chosen = first.edge.sends.contains(&None) && encoder.has_read_only_scratch();
        let mut assertions = vec![encoder.holds(own, Moment::Sometime)];
        // A deadline that depends on the values sent is the latest that any choice gives.
        if is_chosen
            && let Answer::Sat(latest) =
                self.solver.maximize(&mut encoder.terms, &assertions, limit)
        {
            limit = encoder.constant(latest.value(limit));
        }
        let past = Moment::Past(deadline, limit);
        let later = encoder.holds(own, past);
        assertions.extend([encoder.terms.not(later), encoder.holds(invariant, past)]);
        encoder.forget_scratch();
        assertions.push(encoder.holds(&second.edge.guard, past));
        if second.edge.urgency == Urgency::Eager {
            // An eager edge needs only its first instant.
            assertions.push(encoder.starts_past(&second.edge.guard, deadline, limit));
        }
        !matches!(self.solver.solve(&mut encoder.terms, &assertions), Answer::Unsat)
    }

    fn ambiguous(&mut self, first: &Draft, second: &Draft) -> Result<()> {
        let (this, that) = (first.written, second.written);
        let message = format!(
            "the deadline of {} could cut short the window of {}",
            self.quote(this.label),
            self.quote(that.label)
        );
        let error = tioco_model::Diagnostic::error(message)
            .at(&self.span(this.at), "this must happen before its guard closes")
            .at(&self.span(that.at), "so this may never get its full time")
            .help("put both in `either { … }` to share the later deadline, or mark the first `delayable` to keep its own");
        Err(self.bad_value(error))
    }
}

fn is_upper(bound: &ClockBound) -> bool {
    bound.left.base != 0 && bound.right.base == 0
}

/// Whether the condition closes no later than the deadline, whatever the data.
fn plainly_within(condition: &Condition, deadline: &ClockBound) -> bool {
    match condition {
        Condition::Clock(bound) if is_upper(bound) && bound.left == deadline.left => {
            let end = |bound: &ClockBound| Some((bound.limit.as_const()?, !bound.strict));
            end(bound).zip(end(deadline)).is_some_and(|(own, other)| own <= other)
        }
        Condition::All(parts) => parts.iter().any(|part| plainly_within(part, deadline)),
        _ => false,
    }
}

#[derive(Clone, Copy)]
enum Moment<'m> {
    Sometime,
    /// After this bound, whose limit is the term.
    Past(&'m ClockBound, Term),
}

/// Turns code into terms. What it cannot follow is unknown, but equal wherever it is the same.
struct Encoder<'e> {
    network: &'e Network,
    scratch_ranges: &'e [(i64, i64)],
    terms: Terms,
    known: HashMap<Key, Term>,
    scratch: HashMap<u32, Term>,
    steps: usize,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Constant(i64),
    Binary(Op, Term, Term),
    State(u32, Option<Term>),
    Table(u32, Term),
    Call(u32, Vec<Term>),
}

impl<'e> Encoder<'e> {
    fn new(network: &'e Network, scratch_ranges: &'e [(i64, i64)]) -> Self {
        Self {
            network,
            scratch_ranges,
            terms: Terms::new(),
            known: HashMap::new(),
            scratch: HashMap::new(),
            steps: 0,
        }
    }

    fn has_read_only_scratch(&self) -> bool {
        !self.scratch.is_empty() && !self.known.keys().any(|key| matches!(key, Key::State(..)))
    }

    /// Two edges choose their values separately.
    fn forget_scratch(&mut self) {
        self.scratch.clear();
    }

    fn shared(&mut self, key: Key, make: impl FnOnce(&mut Terms) -> Term) -> Term {
        *self.known.entry(key).or_insert_with(|| make(&mut self.terms))
    }

    fn constant(&mut self, value: i64) -> Term {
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
    fn holds(&mut self, condition: &Condition, moment: Moment) -> Term {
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
    fn starts_past(&mut self, condition: &Condition, deadline: &ClockBound, limit: Term) -> Term {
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

    fn clock(&mut self, clock: &tioco_model::ClockRef) -> Term {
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

    fn expr(&mut self, expr: &Expr) -> Term {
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
                self.terms.ite(test, then, otherwise)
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

    fn load(&mut self, expr: &Expr, place: &tioco_model::Place) -> Term {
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

    /// Follows straight code that only fills temporaries.
    fn run(&mut self, statements: &[Stmt]) -> Option<()> {
        for statement in statements {
            match statement {
                Stmt::Evaluate(Expr::Checked(..)) => {}
                Stmt::Store(
                    tioco_model::Place { base: Address::Scratch(slot), offset: None, .. },
                    value,
                ) => {
                    let value = self.expr(value);
                    self.scratch.insert(*slot, value);
                }
                _ => return None,
            }
        }
        Some(())
    }

    fn call(&mut self, index: u32, arguments: &[Expr]) -> Term {
        let arguments: Vec<_> = arguments.iter().map(|argument| self.expr(argument)).collect();
        let key = Key::Call(index, arguments.clone());
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let function = &self.network.functions[index as usize];
        self.scratch.extend((function.parameters..).zip(arguments));
        let result = match &function.body[..] {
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
