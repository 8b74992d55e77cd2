//! Branches, loops and returns, as the tests under which each statement runs.

use tioco_model::{BinOp, Expr, Stmt};

use super::{Effect, Inliner, Written, choose};

const MAX_TURNS: usize = 256;

/// Whether the statements so far have returned, and what.
pub(super) struct Outcome {
    pub returned: Expr,
    pub value: Expr,
}

impl Outcome {
    const GOES_ON: Self = Self { returned: Expr::FALSE, value: Expr::FALSE };
}

impl Inliner<'_> {
    pub(super) fn body(&mut self, statements: &[Stmt]) -> Written<Outcome> {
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
}
