//! Turns code with temporaries, calls and loops into plain expressions and guarded assignments.
//!
//! A temporary stands for its expression, and is given a name only if an assignment changes what
//! that reads. Calls are expanded, and loops unrolled as far as the ranges allow them to run.

mod memory;
mod statements;

use std::ops::Range;

use hashbrown::HashMap;
use tioco_model::{
    Address, BinOp, ClockBound, ClockRef, Condition, Expr, Footprint, Network, Place, Stmt, Visitor,
};

use super::Written;

const MAX_WORK: usize = 2_000_000;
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
