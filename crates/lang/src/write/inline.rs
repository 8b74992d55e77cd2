//! Turns code with temporaries, calls and loops into plain expressions and guarded assignments.
//!
//! A temporary stands for its expression, and is given a name only if an assignment changes what
//! that reads. Calls are expanded, and loops unrolled as far as the ranges allow them to run.

use std::ops::Range;

use hashbrown::HashMap;
use tioco_model::{
    Address, BinOp, ClockBound, ClockRef, Condition, Expr, Footprint, Network, Place, Stmt, Visitor,
};

use super::Written;

const MAX_WORK: usize = 2_000_000;
const MAX_TURNS: usize = 256;
const MAX_DEPTH: usize = 400;

/// In these, a scratch slot is a value of the action, or from [`Inliner::first_local`] on a local.
pub enum Step {
    Let(u32, Expr),
    When(Expr, Effect),
}

pub enum Effect {
    Assign(Place, Expr),
    SetClock(ClockRef, Expr),
    /// It matters only for its range error.
    Check(Expr),
}

pub struct Inliner<'a> {
    network: &'a Network,
    frame: Range<u32>,
    /// For each scratch slot, what was stored there and under which path, oldest first.
    stored: HashMap<u32, Vec<(Vec<Expr>, Expr)>>,
    locals: Vec<Local>,
    /// The tests under which the code at hand runs.
    path: Vec<Expr>,
    pub steps: Vec<Step>,
    work: usize,
}

struct Local {
    value: Expr,
    path: Vec<Expr>,
    reads: Vec<Range<u32>>,
    range: (i64, i64),
    is_named: bool,
}

/// Whether the statements so far have returned, and what.
struct Outcome {
    returned: Expr,
    value: Expr,
}

impl Outcome {
    const GOES_ON: Self = Self { returned: Expr::FALSE, value: Expr::FALSE };
}

impl<'a> Inliner<'a> {
    pub fn new(network: &'a Network, frame: Range<u32>) -> Self {
        let (stored, locals, path, steps) = Default::default();
        Self { network, frame, stored, locals, path, steps, work: 0 }
    }

    fn first_local(&self) -> u32 {
        self.network.scratch.len() as u32
    }

    pub fn condition(&mut self, condition: &Condition) -> Written<Condition> {
        let mut each = |parts: &[Condition]| -> Written<Vec<_>> {
            parts.iter().map(|part| self.condition(part)).collect()
        };
        let plain = match condition {
            Condition::All(parts) => return each(parts).map(Condition::all),
            Condition::Any(parts) => return each(parts).map(Condition::any),
            Condition::Data(test) => Condition::Data(self.plain(test)?),
            Condition::Clock(bound) => Condition::Clock(ClockBound {
                left: self.clock(&bound.left)?,
                right: self.clock(&bound.right)?,
                strict: bound.strict,
                limit: self.plain(&bound.limit)?,
            }),
        };
        let checks = self.steps.drain(..).map(|step| match step {
            Step::When(when, Effect::Check(check)) => {
                let lo = if let Expr::Checked(_, range) = &check { range.lo } else { 0 };
                Ok(when.negated().or(Expr::binary(BinOp::Ge, check, Expr::Const(lo))))
            }
            _ => Err("a condition that changes a variable".to_string()),
        });
        Ok(Condition::Data(Expr::all(checks.collect::<Written<Vec<_>>>()?)).and(plain))
    }

    /// What is sent in this slot of the frame, where the updates then find it.
    pub fn sent(&mut self, slot: u32, expr: &Expr) -> Written<Expr> {
        let value = self.held(expr)?;
        self.remember(slot, value.clone());
        self.resolved(&value, 0)
    }

    /// Adds the steps of the updates.
    pub fn updates(&mut self, statements: &[Stmt]) -> Written<()> {
        self.under(Expr::TRUE, |it| it.body(statements)).map(drop)
    }

    fn plain(&mut self, expr: &Expr) -> Written<Expr> {
        let value = self.expr(expr)?;
        self.resolved(&value, 0)
    }

    fn clock(&mut self, clock: &ClockRef) -> Written<ClockRef> {
        let Some(offset) = &clock.offset else { return Ok(clock.clone()) };
        Ok(ClockRef::element(clock.base, clock.extent, self.plain(offset)?))
    }

    fn spend(&mut self, amount: usize) -> Written<()> {
        self.work += amount;
        if self.work > MAX_WORK {
            return Err(format!("code that expands to more than {MAX_WORK} operations"));
        }
        Ok(())
    }

    fn under<T>(&mut self, test: Expr, run: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.path.len();
        self.path.extend((test != Expr::TRUE).then_some(test));
        let result = run(self);
        self.path.truncate(depth);
        result
    }

    fn held(&mut self, expr: &Expr) -> Written<Expr> {
        self.expr(expr).map(|value| self.hold(value))
    }

    /// An expression that keeps this value, whatever is assigned later.
    fn hold(&mut self, value: Expr) -> Expr {
        if let Expr::Const(_)
        | Expr::AddressOf(_)
        | Expr::Load(Place { base: Address::Scratch(_), .. }) = value
        {
            return value;
        }
        let reads = Footprint::of(self.network, |code| code.expr(&value)).reads;
        let (range, path) = (self.range(&value), self.path.clone());
        self.work += path.len();
        self.locals.push(Local { value, path, reads, range, is_named: false });
        scratch(self.first_local() + self.locals.len() as u32 - 1)
    }

    fn local(&self, place: &Place) -> Option<&Local> {
        let Address::Scratch(slot) = place.base else { return None };
        self.locals.get(slot.checked_sub(self.first_local())? as usize)
    }

    fn range(&self, expr: &Expr) -> (i64, i64) {
        expr.range(&self.network.slots, &|place| self.local(place).map(|local| local.range))
    }

    /// Puts in the expressions of the locals that have no name.
    fn resolved(&mut self, expr: &Expr, depth: usize) -> Written<Expr> {
        self.spend(1)?;
        if depth > MAX_DEPTH {
            return Err(format!("code that expands to more than {MAX_DEPTH} levels"));
        }
        if let Expr::Load(place) = expr
            && let Some(local) = self.local(place).filter(|local| !local.is_named)
        {
            return self.resolved(&local.value.clone(), depth + 1);
        }
        let mut part = |expr| self.resolved(expr, depth + 1);
        Ok(match expr {
            Expr::Load(place @ Place { offset: Some(offset), .. }) => {
                Place { offset: Some(Box::new(part(offset)?)), ..*place }.load()
            }
            Expr::Not(inner) => part(inner)?.negated(),
            Expr::Binary(op, both) => Expr::binary(*op, part(&both[0])?, part(&both[1])?),
            Expr::Ite(all) => Expr::ite(part(&all[0])?, part(&all[1])?, part(&all[2])?),
            Expr::Checked(inner, check) => Expr::Checked(Box::new(part(inner)?), check.clone()),
            _ => expr.clone(),
        })
    }

    fn expr(&mut self, expr: &Expr) -> Written<Expr> {
        self.spend(1)?;
        Ok(match expr {
            Expr::Const(_) => expr.clone(),
            Expr::Load(place) => self.place(place).and_then(|place| self.load(&place))?,
            Expr::AddressOf(place) => Expr::AddressOf(self.place(place)?),
            Expr::Not(inner) => self.expr(inner)?.negated(),
            Expr::Binary(op, operands) => {
                let left = self.held(&operands[0])?;
                let is_needed = match op {
                    BinOp::And => left.clone().truth(),
                    BinOp::Or => left.clone().negated(),
                    _ => Expr::TRUE,
                };
                Expr::binary(*op, left, self.branch(is_needed, &operands[1])?)
            }
            Expr::Ite(parts) => {
                let test = self.held(&parts[0])?;
                let then = self.branch(test.clone().truth(), &parts[1])?;
                choose(test.clone(), then, self.branch(test.negated(), &parts[2])?)
            }
            Expr::Checked(inner, check) => match self.expr(inner)? {
                Expr::Const(value) if (check.lo..=check.hi).contains(&value) => Expr::Const(value),
                // The compiler refuses a constant that is out of range, even where it is not reached.
                value @ Expr::Const(_) => {
                    let guarded =
                        choose(Expr::all(self.path.clone()), value, Expr::Const(check.lo));
                    self.check(&Expr::Checked(Box::new(guarded), check.clone()))?;
                    Expr::Const(check.lo)
                }
                value => Expr::Checked(Box::new(value), check.clone()),
            },
            Expr::Call(function, arguments) => {
                let function = &self.network.functions[*function as usize];
                if function.external.is_some() {
                    return Err(format!("a call of the extern function `{}`", function.name));
                }
                let values: Written<Vec<_>> = arguments.iter().map(|it| self.held(it)).collect();
                (function.parameters..).zip(values?).for_each(|(at, it)| self.remember(at, it));
                let outcome = self.under(Expr::TRUE, |it| it.body(&function.body))?;
                choose(outcome.returned, outcome.value, Expr::FALSE)
            }
            Expr::Block(statements, result) => {
                self.updates(statements)?;
                self.expr(result)?
            }
        })
    }

    fn branch(&mut self, test: Expr, expr: &Expr) -> Written<Expr> {
        if test == Expr::FALSE { Ok(Expr::FALSE) } else { self.under(test, |it| it.held(expr)) }
    }

    /// The place in the state or the scratch area, with an offset only if that is not constant.
    fn place(&mut self, place: &Place) -> Written<Place> {
        let (mut whole, mut offset) = (Place { offset: None, ..*place }, Expr::FALSE);
        if let Some(own) = &place.offset {
            offset = self.expr(own)?;
        }
        let mut skip = 0;
        if let Address::Through(slot) = place.base {
            let latest = self.stored.get(&slot).and_then(|stored| stored.last());
            let Some((_, Expr::AddressOf(target))) = latest else {
                return Err("a reference that depends on data".into());
            };
            whole = Place { offset: None, ..*target };
            offset = without_constants(offset, &mut skip);
            let outer = target.offset.as_deref().cloned().unwrap_or(Expr::FALSE);
            offset = Expr::binary(BinOp::Add, outer, offset);
        }
        if let Expr::Const(constant) = offset {
            (skip, offset) = (skip + constant, Expr::FALSE);
        }
        let extent = whole.extent.saturating_sub(skip as u32).max(1);
        let mut place = whole.part(skip as usize, extent as usize);
        place.offset = (offset != Expr::FALSE).then(|| Box::new(self.hold(offset)));
        Ok(place)
    }

    fn load(&mut self, place: &Place) -> Written<Expr> {
        let Address::Scratch(first) = place.base else { return Ok(place.clone().load()) };
        let Some(offset) = &place.offset else { return Ok(self.recall(first)) };
        let candidates = self.candidates(offset, place.extent)?;
        let values: Vec<_> =
            candidates.iter().map(|&at| (at, self.recall(first + at as u32))).collect();
        Ok(pick(offset, &values))
    }

    /// The values that an offset may have.
    fn candidates(&mut self, offset: &Expr, extent: u32) -> Written<Vec<i64>> {
        let (lo, hi) = self.range(offset);
        let stride = super::places::stride(&self.resolved(offset, 0)?).max(1);
        let all = lo.max(0)..=hi.min(i64::from(extent) - 1);
        self.spend(extent as usize)?;
        Ok(all.filter(|at| at % stride == 0).collect())
    }

    fn remember(&mut self, slot: u32, value: Expr) {
        let history = self.stored.entry(slot).or_default();
        history.retain(|(path, _)| !path.starts_with(&self.path));
        self.work += self.path.len() + history.len();
        history.push((self.path.clone(), value));
    }

    fn recall(&self, slot: u32) -> Expr {
        let mut value = match self.frame.contains(&slot) {
            true => scratch(slot),
            false => Expr::Const(self.network.scratch[slot as usize]),
        };
        for (path, stored) in self.stored.get(&slot).into_iter().flatten() {
            let shared = path.iter().zip(&self.path).take_while(|(a, b)| a == b).count();
            value = choose(Expr::all(path[shared..].to_vec()), stored.clone(), value);
        }
        value
    }

    fn body(&mut self, statements: &[Stmt]) -> Written<Outcome> {
        let mut outcome = Outcome::GOES_ON;
        self.run(statements, &mut outcome).map(|()| outcome)
    }

    /// Leaves on the path that no statement has returned.
    fn run(&mut self, statements: &[Stmt], outcome: &mut Outcome) -> Written<()> {
        for statement in statements {
            if outcome.returned == Expr::TRUE {
                break;
            }
            let Outcome { returned, value } = self.statement(statement)?;
            self.add_return(outcome, returned, value);
        }
        Ok(())
    }

    fn add_return(&mut self, outcome: &mut Outcome, returned: Expr, value: Expr) {
        if returned != Expr::FALSE {
            let returned = self.hold(returned);
            outcome.value = choose(outcome.returned.clone(), outcome.value.clone(), value);
            outcome.returned = choose(outcome.returned.clone(), Expr::TRUE, returned.clone());
            self.path.push(returned.negated());
        }
    }

    fn statement(&mut self, statement: &Stmt) -> Written<Outcome> {
        match statement {
            Stmt::Store(place, value) => {
                let value = self.held(value)?;
                self.place(place).and_then(|place| self.store(&place, value))?;
            }
            Stmt::Copy { to, from, width } => {
                let (from, to, width) = (self.place(from)?, self.place(to)?, *width as usize);
                let mut read = |at| self.load(&from.part(at, 1)).map(|value| self.hold(value));
                for (at, value) in
                    (0..width).map(&mut read).collect::<Vec<_>>().into_iter().enumerate()
                {
                    self.store(&to.part(at, 1), value?)?;
                }
            }
            Stmt::SetClock { source, .. } if source.base != 0 => {
                return Err("a clock that is set from another clock".into());
            }
            Stmt::SetClock { clock, value, .. } => {
                let effect = Effect::SetClock(self.clock(clock)?, self.plain(value)?);
                self.emit(effect)?;
            }
            Stmt::If(test, then, otherwise) => return self.either(test, then, otherwise),
            Stmt::While(test, body) => return self.under(Expr::TRUE, |it| it.unrolled(test, body)),
            Stmt::Return(value) => {
                return Ok(Outcome { returned: Expr::TRUE, value: self.held(value)? });
            }
            Stmt::Evaluate(value) => self.expr(value).and_then(|value| self.check(&value))?,
        }
        Ok(Outcome::GOES_ON)
    }

    fn either(&mut self, test: &Expr, then: &[Stmt], otherwise: &[Stmt]) -> Written<Outcome> {
        let test = self.held(test)?;
        let mut branch = |test: Expr, statements| match test {
            Expr::Const(0) => Ok(Outcome::GOES_ON),
            _ => self.under(test, |it| it.body(statements)),
        };
        let (a, b) =
            (branch(test.clone().truth(), then)?, branch(test.clone().negated(), otherwise)?);
        let value = match (&a.returned, &b.returned) {
            (Expr::Const(0), _) => b.value,
            (_, Expr::Const(0)) => a.value,
            _ => choose(test.clone(), a.value, b.value),
        };
        Ok(Outcome { returned: choose(test, a.returned, b.returned), value })
    }

    fn unrolled(&mut self, test: &Expr, body: &[Stmt]) -> Written<Outcome> {
        let (mut outcome, mut entered) = (Outcome::GOES_ON, Expr::TRUE);
        for _ in 0..MAX_TURNS {
            let test = self.expr(test)?;
            if self.is_never(&test) || outcome.returned == Expr::TRUE {
                return Ok(outcome);
            }
            let test = self.hold(test).truth();
            self.path.extend((test != Expr::TRUE).then(|| test.clone()));
            entered = entered.and(test);
            let turn = self.body(body)?;
            if turn.returned != Expr::FALSE {
                outcome.value = choose(outcome.returned.clone(), outcome.value, turn.value);
                let returned = entered.clone().and(turn.returned);
                outcome.returned = choose(outcome.returned, Expr::TRUE, returned);
            }
        }
        Err(format!("a loop that may turn more than {MAX_TURNS} times"))
    }

    /// Whether the ranges of the variables show that the test is false.
    fn is_never(&self, test: &Expr) -> bool {
        match test {
            Expr::Load(place) => self.local(place).is_some_and(|it| self.is_never(&it.value)),
            Expr::Binary(op, operands) => {
                let [a, b] = operands.each_ref().map(|operand| self.range(operand));
                match op {
                    BinOp::And => operands.iter().any(|operand| self.is_never(operand)),
                    BinOp::Ne if b == (0, 0) => self.is_never(&operands[0]),
                    BinOp::Lt | BinOp::Le => op.apply(a.0, b.1) == Some(0),
                    BinOp::Gt | BinOp::Ge => op.apply(a.1, b.0) == Some(0),
                    _ => false,
                }
            }
            _ => *test == Expr::FALSE,
        }
    }

    fn check(&mut self, value: &Expr) -> Written<()> {
        match self.resolved(value, 0)? {
            checked @ Expr::Checked(..) => self.emit(Effect::Check(checked)),
            _ => Ok(()),
        }
    }

    fn emit(&mut self, effect: Effect) -> Written<()> {
        let when = self.resolved(&Expr::all(self.path.clone()), 0)?;
        self.steps.push(Step::When(when, effect));
        Ok(())
    }

    fn store(&mut self, place: &Place, value: Expr) -> Written<()> {
        match (place.base, &place.offset) {
            (Address::State(slot), offset) => {
                let value = self.resolved(&value, 0)?;
                let offset = offset.as_ref().map(|it| self.resolved(it, 0)).transpose()?;
                self.name_readers(slot..slot + offset.as_ref().map_or(1, |_| place.extent))?;
                self.emit(Effect::Assign(Place { offset: offset.map(Box::new), ..*place }, value))?;
            }
            (Address::Scratch(slot) | Address::Through(slot), None) => self.remember(slot, value),
            (Address::Scratch(first) | Address::Through(first), Some(offset)) => {
                for at in self.candidates(offset, place.extent)? {
                    let is_it = Expr::binary(BinOp::Eq, (**offset).clone(), Expr::Const(at));
                    let new =
                        self.hold(choose(is_it, value.clone(), self.recall(first + at as u32)));
                    self.remember(first + at as u32, new);
                }
            }
        }
        Ok(())
    }

    /// Names the locals that read slots which are about to change.
    fn name_readers(&mut self, slots: Range<u32>) -> Written<()> {
        self.spend(self.locals.len() / 16)?;
        for index in 0..self.locals.len() {
            let local = &self.locals[index];
            if !local.is_named && Footprint::overlap(&local.reads, std::slice::from_ref(&slots)) {
                let (value, path) = (local.value.clone(), Expr::all(local.path.clone()));
                let mut value = self.resolved(&value, 0)?;
                if !matches!(value, Expr::Load(Place { offset: None, .. })) {
                    value = choose(self.resolved(&path, 0)?, value, Expr::FALSE);
                }
                self.locals[index].is_named = true;
                self.steps.push(Step::Let(self.first_local() + index as u32, value));
            }
        }
        Ok(())
    }
}

fn scratch(slot: u32) -> Expr {
    Place::new(Address::Scratch(slot), 1).load()
}

fn choose(test: Expr, then: Expr, otherwise: Expr) -> Expr {
    match (then, otherwise) {
        (then, otherwise) if then == otherwise => then,
        (Expr::Const(1), Expr::Const(0)) => test.truth(),
        (then, otherwise) => Expr::ite(test, then, otherwise),
    }
}

/// The value that is listed with `index`, by halving.
fn pick(index: &Expr, values: &[(i64, Expr)]) -> Expr {
    let (low, high) = values.split_at(values.len() / 2);
    let (op, bound) = match (low, high) {
        (_, []) => return Expr::FALSE,
        ([], [only, ..]) => return only.1.clone(),
        ([only], _) => (BinOp::Eq, only.0),
        _ => (BinOp::Lt, high[0].0),
    };
    choose(Expr::binary(op, index.clone(), Expr::Const(bound)), pick(index, low), pick(index, high))
}

/// Moves the constant terms of a sum into `total`.
fn without_constants(sum: Expr, total: &mut i64) -> Expr {
    match sum {
        Expr::Const(value) => {
            *total += value;
            Expr::FALSE
        }
        Expr::Binary(BinOp::Add, terms) => {
            let [a, b] = terms.map(|term| without_constants(term, total));
            Expr::binary(BinOp::Add, a, b)
        }
        _ => sum,
    }
}
