//! Expressions that combine components.

use super::Parser;
use super::SyntaxKind::{self, *};
use super::ast::{ActionName, At, ExprKind, Name, System, SystemKind};
use crate::limits::MAX_NESTING;
use crate::{Reported, Result};

/// The operators that are written as calls.
pub const OPERATORS: [&str; 13] = [
    "hide",
    "rename",
    "sequence",
    "interrupt",
    "complete",
    "project",
    "choice",
    "timeout",
    "cascade",
    "double_cascade",
    "synchronous",
    "cartesian",
    "concurrent",
];

impl Parser<'_> {
    pub fn system(&mut self) -> Result<System> {
        self.nested(|parser| {
            let start = parser.here();
            let mut parts = vec![parser.operand()?];
            let infix = parser.kind(0);
            while matches!(parser.kind(0), Or | And | Quotient) {
                if !parser.eat(infix) {
                    let message = "different operators on systems need brackets";
                    return Err(parser.fail(message, parser.here(), "write `(A || B) && C`"));
                }
                parts.push(parser.operand()?);
            }
            let kind = match infix {
                Or => SystemKind::Parallel(parts),
                And => SystemKind::Conjunction(parts),
                Quotient => SystemKind::Quotient(parts),
                _ => return Ok(parts.remove(0)),
            };
            Ok(System { kind, at: parser.close(SyntaxKind::System, start) })
        })
    }

    fn operand(&mut self) -> Result<System> {
        let start = self.here();
        let operator = OPERATORS.iter().find(|name| self.at_keyword(name, OpenParen));
        let kind = if self.eat(OpenParen) {
            let inner = self.system()?;
            self.expect(CloseParen, "`)`")?;
            inner.kind
        } else if self.eat_keyword("for", Word) {
            let binder = self.binder()?;
            let replica = self.after(OpenBrace, "`{`", Self::system)?;
            self.expect(CloseBrace, "`}`")?;
            SystemKind::Replicated(Box::new(binder), Box::new(replica))
        } else if let Some(name) = operator {
            self.operator(name)?
        } else if self.at(Word) {
            // Other misspelt operators parse as components, and are found as unknown names.
            let mut line = (1..MAX_NESTING).take_while(|&ahead| !self.starts_line(ahead));
            let renames = self.kind(1) == OpenParen
                && self.kind(3) == Comma
                && line.any(|ahead| self.kind(ahead) == Arrow);
            if renames && self.text(0).starts_with('r') && self.misspelt(&["rename"]).is_some() {
                return Err(Reported);
            }
            SystemKind::Named(self.postfixed()?)
        } else {
            return Err(self.expected("a component or a system", &[]));
        };
        Ok(System { kind, at: self.close(SyntaxKind::System, start) })
    }

    fn operator(&mut self, name: &'static str) -> Result<SystemKind> {
        let at = self.bump();
        self.bump();
        match name {
            "hide" | "rename" => self.on_actions(name),
            "timeout" => self.timeout(),
            _ => {
                let operands = self.list(CloseParen, Self::system)?;
                self.on_systems(name, operands, at)
            }
        }
    }

    fn on_actions(&mut self, name: &str) -> Result<SystemKind> {
        let system = Box::new(self.system()?);
        if !self.at(CloseParen) {
            self.expect(Comma, "`,` or `)`")?;
        }
        if name == "hide" {
            return Ok(SystemKind::Hide(system, self.list(CloseParen, Self::action_name)?));
        }
        let pairs = self.list(CloseParen, |parser| {
            Ok((parser.action_name()?, parser.after(Arrow, "`->`", Self::action_name)?))
        });
        Ok(SystemKind::Rename(system, pairs?))
    }

    fn timeout(&mut self) -> Result<SystemKind> {
        let first = self.system()?;
        let limit = self.after(Comma, "`,` and a duration", Self::expression)?;
        let second = self.after(Comma, "`,` and another system", Self::system)?;
        self.eat(Comma);
        self.expect(CloseParen, "`)`")?;
        Ok(SystemKind::Timeout(vec![first, second], Box::new(limit)))
    }

    /// An action reads like a system, so only its position tells which it is.
    fn on_systems(
        &mut self,
        name: &'static str,
        mut operands: Vec<System>,
        at: At,
    ) -> Result<SystemKind> {
        let usage = match (name, operands.len()) {
            ("complete", 1) => return Ok(SystemKind::Complete(Box::new(operands.remove(0)))),
            ("choice", 2..) => return Ok(SystemKind::Choice(operands)),
            ("interrupt", 3 | 4) => {
                let actions = self.as_actions(operands.split_off(2))?;
                return Ok(SystemKind::Interrupt(operands, actions));
            }
            ("sequence", count @ 3..) if count % 2 == 1 => {
                let actions = self.as_actions(operands.split_off(count / 2 + 1))?;
                return Ok(SystemKind::Sequence(operands, actions));
            }
            ("complete", _) => "`complete(S)`",
            ("choice", _) => "`choice(A, B)`, with two or more systems",
            ("interrupt", _) => "`interrupt(A, B, enter, resume)`, or leave out `resume`",
            ("sequence", _) => "`sequence(A, B, handover)` or `sequence(A, B, C, first, second)`",
            ("double_cascade", 0 | 1 | 3..) => "`double_cascade(A, B)`",
            ("project", 0 | 1 | 3..) => "`project(S, A)`",
            (_, 0 | 1) => "two or more machines",
            _ => return Ok(SystemKind::Mealy(name, operands)),
        };
        let message = format!("`{name}` has the wrong number of operands");
        Err(self.fail(&message, self.since(at), &format!("write {usage}")))
    }

    fn as_actions(&mut self, operands: Vec<System>) -> Result<Vec<ActionName>> {
        let as_action = |operand: System| {
            let SystemKind::Named(expr) = operand.kind else { return None };
            let (name, index) = match expr.kind {
                ExprKind::Index(name, mut index) if index.len() == 1 => (*name, index.pop()),
                _ => (expr, None),
            };
            let name = Name { text: name.as_name()?.into(), at: name.at };
            Some(ActionName { name, index, at: operand.at })
        };
        let help = "the systems come first, then the actions that connect them";
        let read = |operand: System| {
            let at = operand.at;
            as_action(operand).ok_or_else(|| self.fail("expected the name of an action", at, help))
        };
        operands.into_iter().map(read).collect()
    }

    fn action_name(&mut self) -> Result<ActionName> {
        let name = self.name("the name of an action")?;
        let index = self.bracketed(Self::expression)?;
        Ok(ActionName { at: self.since(name.at), name, index })
    }
}
