//! Substituting values into inlined code, and turning short computations into single expressions.

use std::collections::BTreeMap;

use tioco_model::{Address, BinOp, ClockBound, ClockRef, Condition, Expr, Place, Stmt};

use super::plain::{Plain, Scratch};
use super::{Cell, Target};
use crate::clike::Result;

pub type Bindings = BTreeMap<Cell, Expr>;
/// The bounds of temporaries, where they are known.
pub(super) type Bounds = BTreeMap<u32, (i64, i64)>;

pub(super) const UNKNOWN: (i64, i64) = (i64::MIN, i64::MAX);
/// How many statements, counting each turn of a loop, may go into one expression.
const MAX_STEPS: usize = 20_000;
/// How many turns deep a loop whose end depends on the state is followed.
const MAX_TURNS: usize = 64;

type Mapping<'a> = &'a mut dyn FnMut(&mut Plain, &Expr) -> Result<Expr>;

impl Plain {
    pub fn range(&self, expr: &Expr) -> (i64, i64) {
        self.range_given(expr, &Bounds::new())
    }

    pub(super) fn range_given(&self, expr: &Expr, temporaries: &Bounds) -> (i64, i64) {
        expr.range(&self.network.slots, &|place: &Place| {
            let Address::Scratch(first) = place.base else { return None };
            let bounds =
                (first..first + place.extent).map(|slot| match self.scratch[slot as usize] {
                    Scratch::Constant(value) => (value, value),
                    Scratch::Selected(lo, hi) => (lo, hi),
                    Scratch::Temporary => temporaries.get(&slot).copied().unwrap_or(UNKNOWN),
                });
            bounds.reduce(hull)
        })
    }

    pub(super) fn map_condition(
        &mut self,
        condition: &Condition,
        map: Mapping,
    ) -> Result<Condition> {
        let mut each = |this: &mut Self, parts: &[Condition]| {
            parts.iter().map(|part| this.map_condition(part, map)).collect::<Result<Vec<_>>>()
        };
        Ok(match condition {
            Condition::All(parts) => Condition::all(each(self, parts)?),
            Condition::Any(parts) => Condition::any(each(self, parts)?),
            Condition::Data(test) => Condition::Data(map(self, test)?),
            Condition::Clock(bound) => Condition::Clock(ClockBound {
                left: self.map_clock(&bound.left, map)?,
                right: self.map_clock(&bound.right, map)?,
                strict: bound.strict,
                limit: map(self, &bound.limit)?,
            }),
        })
    }

    pub(super) fn map_clock(&mut self, clock: &ClockRef, map: Mapping) -> Result<ClockRef> {
        match &clock.offset {
            Some(offset) => Ok(ClockRef::element(clock.base, clock.extent, map(self, offset)?)),
            None => Ok(ClockRef::fixed(clock.base)),
        }
    }

    pub fn bind_condition(
        &mut self,
        condition: &Condition,
        bindings: &Bindings,
    ) -> Result<Condition> {
        self.map_condition(condition, &mut |this, expr| this.tidy_with(expr, bindings))
    }

    pub(super) fn tidy(&mut self, expr: &Expr) -> Result<Expr> {
        self.tidy_with(expr, &Bindings::new())
    }

    /// Gives a plain expression if it can, and otherwise one block of inlined statements.
    pub fn tidy_with(&mut self, expr: &Expr, bindings: &Bindings) -> Result<Expr> {
        let mut statements = Vec::new();
        let result = self.hoist(expr, &mut statements)?;
        let bound = self.substitute(&result.after(statements), bindings);
        // The bindings may have brought blocks of their own.
        let mut statements = Vec::new();
        let result = self.hoist(&bound, &mut statements)?;
        if statements.is_empty() {
            return Ok(result);
        }
        let (mut values, mut steps) = (Bindings::new(), 0);
        let finished = self.execute(&statements, &mut values, &mut steps, 0);
        self.spend(steps)?;
        let single = finished.map(|()| self.substitute(&result, &values));
        Ok(single
            .filter(|single| self.is_short(single))
            .unwrap_or_else(|| result.after(statements)))
    }

    /// UPPAAL has functions for what is long; TChecker has nothing but expressions.
    fn is_short(&self, expr: &Expr) -> bool {
        let (mut size, most) = (0, if self.target == Target::Uppaal { 60 } else { 2000 });
        !any_part(expr, &mut |_| {
            size += 1;
            size > most
        })
    }

    /// Works out what the statements leave in each temporary, as an expression of the state.
    fn execute(
        &self,
        statements: &[Stmt],
        values: &mut Bindings,
        steps: &mut usize,
        turns: usize,
    ) -> Option<()> {
        for statement in statements {
            *steps += 1;
            (*steps <= MAX_STEPS && turns <= MAX_TURNS).then_some(())?;
            match statement {
                Stmt::Store(place, value) => self.execute_store(place, value, values)?,
                Stmt::If(test, then, otherwise) => match self.substitute(test, values) {
                    Expr::Const(known) => self.execute(
                        if known != 0 { then } else { otherwise },
                        values,
                        steps,
                        turns,
                    )?,
                    test => {
                        let mut taken = values.clone();
                        self.execute(then, &mut taken, steps, turns)?;
                        self.execute(otherwise, values, steps, turns)?;
                        self.merge(&test, taken, values, steps)?;
                    }
                },
                Stmt::While(test, body) => loop {
                    *steps += 1;
                    match self.substitute(test, values) {
                        Expr::Const(0) => break,
                        Expr::Const(_) if *steps <= MAX_STEPS => {
                            self.execute(body, values, steps, turns)?
                        }
                        test => {
                            let mut taken = values.clone();
                            self.execute(body, &mut taken, steps, turns)?;
                            self.execute(
                                std::slice::from_ref(statement),
                                &mut taken,
                                steps,
                                turns + 1,
                            )?;
                            break self.merge(&test, taken, values, steps)?;
                        }
                    }
                },
                _ => return None,
            }
        }
        Some(())
    }

    fn execute_store(&self, place: &Place, value: &Expr, values: &mut Bindings) -> Option<()> {
        let (place, value) = (self.substitute_place(place, values), self.substitute(value, values));
        // A function keeps a range error even where the value goes unused.
        let is_kept = self.target == Target::TChecker || !may_fail(&value);
        (matches!(place.base, Address::Scratch(_)) && is_kept).then_some(())?;
        for at in 0..place.extent {
            let cell = Cell::of(&place, at);
            let new = match (&place.offset, values.remove(&cell)) {
                (Some(offset), Some(old)) => Expr::ite(
                    Expr::binary(BinOp::Eq, (**offset).clone(), Expr::Const(at.into())),
                    value.clone(),
                    old,
                ),
                _ => value.clone(),
            };
            self.is_short(&new).then(|| values.insert(cell, new))?;
        }
        Some(())
    }

    fn merge(
        &self,
        test: &Expr,
        taken: Bindings,
        values: &mut Bindings,
        steps: &mut usize,
    ) -> Option<()> {
        *steps += taken.len();
        for (cell, new) in taken {
            let merged = match (new, values.remove(&cell)) {
                (Expr::Const(1), Some(Expr::Const(0))) => test.clone().truth(),
                (new, Some(old)) if new != old => Expr::ite(test.clone(), new, old),
                (new, _) => new,
            };
            self.is_short(&merged).then(|| values.insert(cell, merged))?;
        }
        Some(())
    }

    /// Replaces the loads of bound cells, which the code does not write, and folds what it can.
    pub(super) fn substitute(&self, expr: &Expr, bindings: &Bindings) -> Expr {
        let sub = |expr| self.substitute(expr, bindings);
        match expr {
            Expr::Load(place) => self.read(self.substitute_place(place, bindings), bindings),
            Expr::Not(inner) => sub(inner).negated(),
            Expr::Binary(op, parts) => match (op, sub(&parts[0])) {
                (BinOp::And, Expr::Const(0)) => Expr::FALSE,
                (_, left) => self.fold(*op, left, sub(&parts[1])),
            },
            Expr::Ite(parts) => match sub(&parts[0]) {
                Expr::Const(known) => sub(&parts[if known != 0 { 1 } else { 2 }]),
                test => Expr::ite(test, sub(&parts[1]), sub(&parts[2])),
            },
            Expr::Checked(inner, check) => {
                let inner = sub(inner);
                let (lo, hi) = self.range(&inner);
                if check.lo <= lo && hi <= check.hi {
                    inner
                } else {
                    Expr::Checked(Box::new(inner), check.clone())
                }
            }
            Expr::Block(statements, result) => {
                sub(result).after(self.substitute_all(statements, bindings))
            }
            Expr::Const(_) | Expr::AddressOf(_) | Expr::Call(..) => expr.clone(),
        }
    }

    fn fold(&self, op: BinOp, left: Expr, right: Expr) -> Expr {
        let is_safe = || !may_fail(&left) && !may_fail(&right);
        let (a, b) = match (op, &right) {
            (BinOp::And, Expr::Const(0)) | (BinOp::Or, Expr::Const(1)) if is_safe() => {
                return right;
            }
            (BinOp::Lt | BinOp::Le | BinOp::Gt | BinOp::Ge, _) if is_safe() => {
                (self.range(&left), self.range(&right))
            }
            _ => return Expr::binary(op, left, right),
        };
        match (op.apply(a.0, b.1), op.apply(a.1, b.0)) {
            (Some(one), Some(other)) if one == other => Expr::Const(one),
            _ => Expr::binary(op, left, right),
        }
    }

    fn substitute_place(&self, place: &Place, bindings: &Bindings) -> Place {
        let whole = Place { offset: None, ..*place };
        match &place.offset {
            Some(offset) => whole.element(self.substitute(offset, bindings), 1),
            None => whole,
        }
    }

    fn read(&self, place: Place, bindings: &Bindings) -> Expr {
        let Some(offset) = &place.offset else {
            return match (bindings.get(&Cell::of(&place, 0)), place.base) {
                (Some(value), _) => value.clone(),
                (_, Address::Scratch(slot)) => match self.scratch[slot as usize] {
                    Scratch::Constant(value) => Expr::Const(value),
                    _ => place.load(),
                },
                _ => place.load(),
            };
        };
        if bindings.range(Cell::of(&place, 0)..Cell::of(&place, place.extent)).next().is_none() {
            return place.load();
        }
        choose(offset, &cells(&place).map(|cell| self.read(cell, bindings)).collect::<Vec<_>>())
    }

    pub fn substitute_all(&self, statements: &[Stmt], bindings: &Bindings) -> Vec<Stmt> {
        let (sub, all) =
            (|expr| self.substitute(expr, bindings), |body| self.substitute_all(body, bindings));
        let clock = |clock: &ClockRef| match &clock.offset {
            Some(offset) => {
                ClockRef::element(clock.base, clock.extent, self.substitute(offset, bindings))
            }
            None => clock.clone(),
        };
        let mut out = Vec::new();
        for statement in statements {
            match statement {
                Stmt::Store(place, value) => {
                    out.push(Stmt::Store(self.substitute_place(place, bindings), sub(value)))
                }
                Stmt::SetClock { clock: set, source, value } => {
                    out.push(Stmt::SetClock {
                        clock: clock(set),
                        source: clock(source),
                        value: sub(value),
                    });
                }
                Stmt::If(test, then, otherwise) => match sub(test) {
                    Expr::Const(known) => {
                        out.extend(all(if known != 0 { then } else { otherwise }))
                    }
                    test => out.push(Stmt::If(test, all(then), all(otherwise))),
                },
                Stmt::While(test, body) => out.push(Stmt::While(sub(test), all(body))),
                _ => unreachable!("the code is inlined"),
            }
        }
        out
    }
}

pub(super) fn hull(a: (i64, i64), b: (i64, i64)) -> (i64, i64) {
    (a.0.min(b.0), a.1.max(b.1))
}

/// The single slots that a place with an offset can be.
pub(super) fn cells(place: &Place) -> impl Iterator<Item = Place> {
    let whole = Place { offset: None, ..*place };
    (0..place.extent as usize).map(move |at| whole.part(at, 1))
}

/// `items[index]`, by bisection.
pub(super) fn choose(index: &Expr, items: &[Expr]) -> Expr {
    fn from(index: &Expr, first: usize, items: &[Expr]) -> Expr {
        if items.iter().all(|item| *item == items[0]) {
            items[0].clone()
        } else {
            split(index, first, items)
        }
    }
    fn split(index: &Expr, first: usize, items: &[Expr]) -> Expr {
        let (low, high) = items.split_at(items.len().div_ceil(2));
        let is_low =
            Expr::binary(BinOp::Lt, index.clone(), Expr::Const((first + low.len()) as i64));
        Expr::ite(
            is_low,
            from(index, first, low),
            from(index, first + low.len(), if high.is_empty() { low } else { high }),
        )
    }
    // The first split stays, so that the index is still checked.
    split(index, 0, items)
}

/// Whether `found` holds for the expression or a part of it. Statements are not entered.
pub(super) fn any_part(expr: &Expr, found: &mut impl FnMut(&Expr) -> bool) -> bool {
    let parts = match expr {
        Expr::Const(_) => &[],
        Expr::Load(place) | Expr::AddressOf(place) => {
            place.offset.as_deref().map_or(&[][..], std::slice::from_ref)
        }
        Expr::Not(inner) | Expr::Checked(inner, _) | Expr::Block(_, inner) => {
            std::slice::from_ref(&**inner)
        }
        Expr::Binary(_, parts) => &parts[..],
        Expr::Ite(parts) => &parts[..],
        Expr::Call(_, arguments) => arguments,
    };
    found(expr) || parts.iter().any(|part| any_part(part, found))
}

pub(super) fn may_fail(expr: &Expr) -> bool {
    any_part(expr, &mut |part| match part {
        Expr::Binary(BinOp::Div | BinOp::Rem | BinOp::Shl | BinOp::Shr, parts) => {
            !matches!(parts[1], Expr::Const(1..))
        }
        _ => matches!(part, Expr::Checked(..) | Expr::Block(..) | Expr::Call(..)),
    })
}
