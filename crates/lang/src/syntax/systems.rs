//! Expressions that combine components.

use super::Parser;
use super::SyntaxKind::{self, *};
use super::ast::{ActionName, System, SystemKind};
use crate::limits::MAX_NESTING;
use crate::{Reported, Result};

/// The operators that are written as calls, and how many of their first operands are systems.
pub const OPERATORS: [(&str, usize); 8] = [
    ("hide", 1),
    ("rename", 1),
    ("sequence", 2),
    ("interrupt", 2),
    ("complete", 1),
    ("project", 2),
    ("choice", 2),
    ("timeout", 1),
];

impl Parser<'_> {
    pub fn system(&mut self) -> Result<System> {
        self.nested(|parser| {
            let start = parser.here();
            let mut parts = vec![parser.operand()?];
            let (infix, operator) = (parser.kind(0), parser.here());
            while matches!(parser.kind(0), Or | And | Quotient) {
                if !parser.eat(infix) {
                    let message = "different operators on systems need brackets";
                    return Err(parser.fail(message, parser.here(), "write `(A || B) && C`"));
                }
                parts.push(parser.operand()?);
            }
            let kind = match infix {
                Or => SystemKind::Parallel(parts),
                And => SystemKind::Unsupported("&&", operator),
                Quotient => SystemKind::Unsupported("\\\\", operator),
                _ => return Ok(parts.remove(0)),
            };
            Ok(System { kind, at: parser.close(SyntaxKind::System, start) })
        })
    }

    fn operand(&mut self) -> Result<System> {
        let start = self.here();
        let operator = OPERATORS.iter().find(|(name, _)| self.at_keyword(name, OpenParen));
        let kind = if self.eat(OpenParen) {
            let inner = self.system()?;
            self.expect(CloseParen, "`)`")?;
            inner.kind
        } else if self.eat_keyword("for", Word) {
            let binder = self.binder()?;
            let replica = self.after(OpenBrace, "`{`", Self::system)?;
            self.expect(CloseBrace, "`}`")?;
            SystemKind::Replicated(Box::new(binder), Box::new(replica))
        } else if let Some(&(name, systems)) = operator {
            self.operator(name, systems)?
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

    fn operator(&mut self, name: &'static str, systems: usize) -> Result<SystemKind> {
        let at = self.bump();
        self.bump();
        let first = Box::new(self.system()?);
        for _ in 1..systems {
            self.after(Comma, "`,` and another system", Self::system)?;
        }
        if name == "timeout" {
            self.after(Comma, "`,` and a duration", Self::expression)?;
            self.after(Comma, "`,` and another system", Self::system)?;
        }
        if !self.at(CloseParen) {
            self.expect(Comma, "`,` or `)`")?;
        }
        if name == "rename" {
            let pairs = self.list(CloseParen, |parser| {
                Ok((parser.action_name()?, parser.after(Arrow, "`->`", Self::action_name)?))
            });
            return Ok(SystemKind::Rename(first, pairs?));
        }
        let actions = self.list(CloseParen, Self::action_name)?;
        Ok(if name == "hide" {
            SystemKind::Hide(first, actions)
        } else {
            SystemKind::Unsupported(name, at)
        })
    }

    fn action_name(&mut self) -> Result<ActionName> {
        let name = self.name("the name of an action")?;
        let index = self.bracketed(Self::expression)?;
        Ok(ActionName { at: self.since(name.at), name, index })
    }
}
