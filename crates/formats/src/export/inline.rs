//! Inlining calls, and moving statements out of expressions.

use tioco_model::{Address, BinOp, ClockRef, Expr, Place, Stmt};

use super::plain::{Plain, Scratch};
use crate::clike::Result;
use crate::rewrite::may_return;

/// Where a function's `Return` puts its value, and notes that it has happened.
struct Exit {
    result: Place,
    done: Option<Place>,
}

impl Plain {
    /// The statements with only `Store`, `SetClock`, `If` and `While`, and no block or call within.
    pub(super) fn inlined(&mut self, statements: &[Stmt]) -> Result<Vec<Stmt>> {
        let mut out = Vec::new();
        self.statements(statements, None, &mut out)?;
        Ok(out)
    }

    /// Gives an expression without blocks and calls, to be read just after `out`.
    pub(super) fn hoist(&mut self, expr: &Expr, out: &mut Vec<Stmt>) -> Result<Expr> {
        self.spend(1)?;
        Ok(match expr {
            Expr::Const(_) => expr.clone(),
            Expr::Load(place) => self.place(place, out)?.part(0, 1).load(),
            Expr::AddressOf(_) => return Err(self.refuse("references that are chosen at run time")),
            Expr::Not(inner) => self.hoist(inner, out)?.negated(),
            Expr::Checked(inner, check) => {
                Expr::Checked(Box::new(self.hoist(inner, out)?), check.clone())
            }
            Expr::Binary(op @ (BinOp::And | BinOp::Or), parts) => {
                let left = self.hoist(&parts[0], out)?;
                let mut later = Vec::new();
                let right = self.hoist(&parts[1], &mut later)?;
                match op {
                    _ if later.is_empty() => Expr::binary(*op, left, right),
                    BinOp::And => {
                        self.branch(left, [(later, right.truth()), (Vec::new(), Expr::FALSE)], out)
                    }
                    _ => self.branch(left, [(Vec::new(), Expr::TRUE), (later, right.truth())], out),
                }
            }
            Expr::Binary(op, parts) => {
                let mut left = self.hoist(&parts[0], out)?;
                let right = self.after(&mut left, out, |this, out| this.hoist(&parts[1], out))?;
                Expr::binary(*op, left, right)
            }
            Expr::Ite(parts) => {
                let test = self.hoist(&parts[0], out)?;
                let (mut first, mut second) = (Vec::new(), Vec::new());
                let (a, b) =
                    (self.hoist(&parts[1], &mut first)?, self.hoist(&parts[2], &mut second)?);
                match first.is_empty() && second.is_empty() {
                    true => Expr::ite(test, a, b),
                    false => self.branch(test, [(first, a), (second, b)], out),
                }
            }
            Expr::Block(statements, result) => {
                self.statements(statements, None, out)?;
                self.hoist(result, out)?
            }
            Expr::Call(function, arguments) => self.call(*function, arguments, out)?,
        })
    }

    /// Runs `later`; if that adds statements, `earlier` is worked out before them.
    fn after<T>(
        &mut self,
        earlier: &mut Expr,
        out: &mut Vec<Stmt>,
        later: impl FnOnce(&mut Self, &mut Vec<Stmt>) -> Result<T>,
    ) -> Result<T> {
        let mut added = Vec::new();
        let result = later(self, &mut added)?;
        if !added.is_empty() {
            *earlier = self.hold(std::mem::replace(earlier, Expr::FALSE), out);
            out.append(&mut added);
        }
        Ok(result)
    }

    fn hold(&mut self, value: Expr, out: &mut Vec<Stmt>) -> Expr {
        if value.as_const().is_some() {
            return value;
        }
        let held = self.temporary();
        out.push(Stmt::Store(held.clone(), value));
        held.load()
    }

    fn branch(
        &mut self,
        test: Expr,
        branches: [(Vec<Stmt>, Expr); 2],
        out: &mut Vec<Stmt>,
    ) -> Expr {
        let result = self.temporary();
        let [then, otherwise] = branches.map(|(mut statements, value)| {
            statements.push(Stmt::Store(result.clone(), value));
            statements
        });
        out.push(Stmt::If(test, then, otherwise));
        result.load()
    }

    fn place(&mut self, place: &Place, out: &mut Vec<Stmt>) -> Result<Place> {
        let offset = place.offset.as_ref().map(|offset| self.hoist(offset, out)).transpose()?;
        let whole = match place.base {
            Address::Through(slot) => self
                .references
                .get(&slot)
                .cloned()
                .ok_or_else(|| self.refuse("references that are chosen at run time"))?,
            base => Place { base, extent: place.extent, offset: None },
        };
        Ok(match offset {
            Some(Expr::Const(skip)) => {
                whole.part(skip as usize, (whole.extent - skip as u32) as usize)
            }
            Some(offset) => whole.element(offset, 1),
            None => whole,
        })
    }

    /// The place with its offset worked out now.
    fn held_place(&mut self, place: &Place, out: &mut Vec<Stmt>) -> Result<Place> {
        let place = self.place(place, out)?;
        Ok(Place { offset: place.offset.map(|offset| Box::new(self.hold(*offset, out))), ..place })
    }

    fn call(&mut self, function: u32, arguments: &[Expr], out: &mut Vec<Stmt>) -> Result<Expr> {
        let functions = self.functions.clone();
        let function = &functions[function as usize];
        let (mut stores, mut references) = (Vec::new(), Vec::new());
        for (slot, argument) in (function.parameters..).zip(arguments) {
            self.scratch[slot as usize] = Scratch::Temporary;
            if let Expr::AddressOf(place) = argument {
                references.push((slot, self.held_place(place, out)?));
            } else {
                let value = self.hoist(argument, out)?;
                let value = if arguments.len() == 1 { value } else { self.hold(value, out) };
                stores.push(Stmt::Store(Place::new(Address::Scratch(slot), 1), value));
            }
        }
        out.extend(stores);
        self.references.extend(references);
        let returns_early = match function.body.split_last() {
            Some((Stmt::Return(_), rest)) => rest.iter().any(may_return),
            _ => function.body.iter().any(may_return),
        };
        let exit = Exit { result: self.temporary(), done: returns_early.then(|| self.temporary()) };
        out.extend(
            [&exit.result]
                .into_iter()
                .chain(&exit.done)
                .map(|place| Stmt::Store(place.clone(), Expr::FALSE)),
        );
        self.statements(&function.body, Some(&exit), out)?;
        Ok(exit.result.load())
    }

    fn statements(
        &mut self,
        statements: &[Stmt],
        exit: Option<&Exit>,
        out: &mut Vec<Stmt>,
    ) -> Result<()> {
        let mut runs = statements.split_inclusive(may_return);
        runs.next()
            .into_iter()
            .flatten()
            .try_for_each(|statement| self.statement(statement, exit, out))?;
        for run in runs {
            let mut guarded = Vec::new();
            run.iter().try_for_each(|statement| self.statement(statement, exit, &mut guarded))?;
            out.push(Stmt::If(is_running(exit), guarded, Vec::new()));
        }
        Ok(())
    }

    /// A branch or a loop's body. References that it sets do not outlast it.
    fn nested(&mut self, statements: &[Stmt], exit: Option<&Exit>) -> Result<Vec<Stmt>> {
        let (before, mut out) = (self.references.clone(), Vec::new());
        self.statements(statements, exit, &mut out)?;
        self.references.retain(|slot, place| before.get(slot) == Some(place));
        Ok(out)
    }

    fn statement(
        &mut self,
        statement: &Stmt,
        exit: Option<&Exit>,
        out: &mut Vec<Stmt>,
    ) -> Result<()> {
        match statement {
            Stmt::Store(
                Place { base: Address::Scratch(slot), offset: None, .. },
                Expr::AddressOf(place),
            ) => {
                let place = self.held_place(place, out)?;
                self.references.insert(*slot, place);
            }
            Stmt::Store(place, value) => {
                let mut value = self.hoist(value, out)?;
                let place = self.after(&mut value, out, |this, out| this.place(place, out))?;
                out.push(Stmt::Store(place.part(0, 1), value));
            }
            Stmt::Copy { to, from, width } => self.copy(to, from, *width as usize, out)?,
            Stmt::SetClock { clock, source, value } => {
                let (mut clock, source) = (self.clock(clock, out)?, self.clock(source, out)?);
                let value = match &mut clock.offset {
                    Some(offset) => self.after(offset, out, |this, out| this.hoist(value, out))?,
                    None => self.hoist(value, out)?,
                };
                out.push(Stmt::SetClock { clock, source, value });
            }
            Stmt::If(test, then, otherwise) => {
                let test = self.hoist(test, out)?;
                out.push(Stmt::If(test, self.nested(then, exit)?, self.nested(otherwise, exit)?));
            }
            Stmt::While(test, body) => {
                let test = if may_return(statement) {
                    is_running(exit).and(test.clone())
                } else {
                    test.clone()
                };
                let mut before = Vec::new();
                let test = self.hoist(&test, &mut before)?;
                self.spend(crate::rewrite::size(|size| {
                    tioco_model::Visitor::statements(size, &before)
                }))?;
                let turn = [self.nested(body, exit)?, before.clone()].concat();
                out.extend(before.into_iter().chain([Stmt::While(test, turn)]));
            }
            Stmt::Return(value) => {
                let (value, exit) = (self.hoist(value, out)?, exit.expect("only functions return"));
                out.push(Stmt::Store(exit.result.clone(), value));
                out.extend(exit.done.clone().map(|done| Stmt::Store(done, Expr::TRUE)));
            }
            Stmt::Evaluate(value) => {
                let value = self.hoist(value, out)?;
                if super::simplify::may_fail(&value) {
                    self.hold(value, out);
                }
            }
        }
        Ok(())
    }

    fn clock(&mut self, clock: &ClockRef, out: &mut Vec<Stmt>) -> Result<ClockRef> {
        self.map_clock(clock, &mut |this, offset| this.hoist(offset, out))
    }

    fn copy(&mut self, to: &Place, from: &Place, width: usize, out: &mut Vec<Stmt>) -> Result<()> {
        self.spend(width)?;
        let (from, to) = (self.held_place(from, out)?, self.held_place(to, out)?);
        let end = |place: &Place| super::Cell::of(place, place.extent);
        let may_overlap =
            super::Cell::of(&to, 0) < end(&from) && super::Cell::of(&from, 0) < end(&to);
        let mut values: Vec<_> = (0..width).map(|at| from.part(at, 1).load()).collect();
        if may_overlap {
            values = values.into_iter().map(|value| self.hold(value, out)).collect();
        }
        out.extend(
            values.into_iter().enumerate().map(|(at, value)| Stmt::Store(to.part(at, 1), value)),
        );
        Ok(())
    }
}

fn is_running(exit: Option<&Exit>) -> Expr {
    exit.and_then(|exit| exit.done.clone()).map_or(Expr::TRUE, |done| done.load().negated())
}
