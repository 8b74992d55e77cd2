//! Expressions and statements.

use std::sync::Arc;

use tioco_model::external::External;
use tioco_model::{BinOp, Expr, Function, Slot, Stmt};
use tioco_solve::{Op, Term};

use super::{Message, Symbolic};
use crate::semantics::guesses::Guess;

const MAX_TURNS: u32 = 100_000;

impl Symbolic {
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
    pub(super) fn lazily(
        &mut self,
        op: Op,
        left: Term,
        right: impl FnOnce(&mut Self) -> Term,
    ) -> Term {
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
}

fn solver_op(op: BinOp) -> Op {
    macro_rules! same_names {
        ($($name:ident)*) => { match op { $(BinOp::$name => Op::$name,)* } };
    }
    same_names!(Add Sub Mul Div Rem Min Max BitAnd BitOr BitXor Shl Shr Eq Ne Lt Le Gt Ge And Or)
}
