//! One traversal of code, for reading and for rewriting.

use crate::{ClockRef, Condition, Expr, Network, Place, Process, Stmt};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// Passed by reference, so it may be read or written.
    Borrow,
}

macro_rules! visitor {
    ($(#[$doc:meta])* $name:ident $(, $mutable:tt)?) => {
        $(#[$doc])*
        pub trait $name {
            fn on_place(&mut self, _place: &$($mutable)? Place, _access: Access) {}
            fn on_clock(&mut self, _clock: &$($mutable)? ClockRef, _access: Access) {}
            /// The function's body is not visited.
            fn on_call(&mut self, _function: &$($mutable)? u32) {}
            /// Every expression, before its parts.
            fn on_expr(&mut self, _expr: &$($mutable)? Expr) {}
            /// A number that a clock is compared with or set to.
            fn on_duration(&mut self, _duration: &$($mutable)? Expr) {}

            fn place(&mut self, place: &$($mutable)? Place, access: Access) {
                if let Some(offset) = &$($mutable)? place.offset {
                    self.expr(offset);
                }
                self.on_place(place, access);
            }

            fn clock(&mut self, clock: &$($mutable)? ClockRef, access: Access) {
                if let Some(offset) = &$($mutable)? clock.offset {
                    self.expr(offset);
                }
                if clock.base != 0 {
                    self.on_clock(clock, access);
                }
            }

            fn exprs(&mut self, exprs: &$($mutable)? [Expr]) {
                for expr in exprs {
                    self.expr(expr);
                }
            }

            fn expr(&mut self, expr: &$($mutable)? Expr) {
                self.on_expr(expr);
                match expr {
                    Expr::Const(_) => {}
                    Expr::Load(place) => self.place(place, Access::Read),
                    Expr::AddressOf(place) => self.place(place, Access::Borrow),
                    Expr::Not(inner) | Expr::Checked(inner, _) => self.expr(inner),
                    Expr::Binary(_, operands) => self.exprs(&$($mutable)? operands[..]),
                    Expr::Ite(parts) => self.exprs(&$($mutable)? parts[..]),
                    Expr::Call(function, arguments) => {
                        self.exprs(arguments);
                        self.on_call(function);
                    }
                    Expr::Block(statements, result) => {
                        self.statements(statements);
                        self.expr(result);
                    }
                }
            }

            fn statements(&mut self, statements: &$($mutable)? [Stmt]) {
                for statement in statements {
                    match statement {
                        Stmt::Store(place, value) => {
                            self.expr(value);
                            self.place(place, Access::Write);
                        }
                        Stmt::Copy { to, from, .. } => {
                            self.place(from, Access::Read);
                            self.place(to, Access::Write);
                        }
                        Stmt::SetClock { clock, source, value } => {
                            self.expr(value);
                            self.on_duration(value);
                            self.clock(source, Access::Read);
                            self.clock(clock, Access::Write);
                        }
                        Stmt::If(condition, then, otherwise) => {
                            self.expr(condition);
                            self.statements(then);
                            self.statements(otherwise);
                        }
                        Stmt::While(condition, body) => {
                            self.expr(condition);
                            self.statements(body);
                        }
                        Stmt::Return(value) | Stmt::Evaluate(value) => self.expr(value),
                    }
                }
            }

            fn condition(&mut self, condition: &$($mutable)? Condition) {
                match condition {
                    Condition::Data(test) => self.expr(test),
                    Condition::Clock(bound) => {
                        self.clock(&$($mutable)? bound.left, Access::Read);
                        self.clock(&$($mutable)? bound.right, Access::Read);
                        self.expr(&$($mutable)? bound.limit);
                        self.on_duration(&$($mutable)? bound.limit);
                    }
                    Condition::All(parts) | Condition::Any(parts) => {
                        for part in parts {
                            self.condition(part);
                        }
                    }
                }
            }

            /// All the code of a network, each function once.
            fn network(&mut self, network: &$($mutable)? Network) {
                for (condition, _) in &$($mutable)? network.initially {
                    self.expr(condition);
                }
                for function in &$($mutable)? network.functions {
                    self.statements(&$($mutable)? function.body);
                }
                for process in &$($mutable)? network.processes {
                    self.process(process);
                }
            }

            fn process(&mut self, process: &$($mutable)? Process) {
                for location in &$($mutable)? process.locations {
                    self.condition(&$($mutable)? location.invariant);
                    for (clock, condition) in &$($mutable)? location.stopped {
                        self.clock(clock, Access::Read);
                        self.expr(condition);
                    }
                }
                for edge in &$($mutable)? process.edges {
                    self.condition(&$($mutable)? edge.guard);
                    for sent in (&$($mutable)? edge.sends).into_iter().flatten() {
                        self.expr(sent);
                    }
                    self.statements(&$($mutable)? edge.updates);
                }
            }
        }
    };
}

visitor!(
    /// Reads code; implement the `on_` methods.
    Visitor
);
visitor!(
    /// Rewrites code in place; implement the `on_` methods.
    VisitorMut, mut
);
