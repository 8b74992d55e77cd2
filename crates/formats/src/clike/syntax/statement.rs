//! Statements, in the two dialects.

use std::sync::Arc;

use super::{
    Body, Declaration, Dimension, Kind, Node, Parser, Statement, TypeKind, TypeNode, Variable,
};
use crate::clike::Result;

impl Parser<'_> {
    /// One of UPPAAL's statements or blocks, with the names that it may write.
    pub(super) fn body(&mut self) -> Result<Body> {
        let mark = self.notes.writes.len();
        let statements = self.statement()?;
        let mut writes = self.notes.writes[mark..].to_vec();
        writes.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Body { statements, writes })
    }

    fn statement(&mut self) -> Result<Vec<Statement>> {
        self.nested(|parser| {
            let at = parser.here();
            let statement = match parser.peek(0) {
                ";" | "{" | "if" | "while" | "do" | "for" | "return" => match parser.advance() {
                    ";" => return Ok(Vec::new()),
                    "{" => parser.block()?,
                    "if" => {
                        let (test, then) = (parser.test()?, parser.statement()?);
                        let otherwise = parser.eat("else").then(|| parser.statement());
                        Statement::If(test, then, otherwise.transpose()?.unwrap_or_default())
                    }
                    "while" => {
                        let (condition, body) = (parser.test()?, parser.body()?);
                        Statement::Loop { start: Vec::new(), condition, step: Vec::new(), body }
                    }
                    "do" => {
                        let body = parser.statement()?;
                        parser.expect("while")?;
                        Statement::DoWhile(body, parser.test()?)
                    }
                    "for" => parser.for_loop()?,
                    _ => {
                        let value = (parser.peek(0) != ";").then(|| parser.expression());
                        let value = value.transpose()?;
                        parser.expect(";")?;
                        Statement::Return(value, at)
                    }
                },
                word @ ("break" | "continue") if parser.peek(1) == ";" => {
                    return Err(parser.unsupported(&format!("`{word}` statements")));
                }
                "switch" if parser.peek(1) == "(" && parser.after_brackets(1) == "{" => {
                    return Err(parser.unsupported("`switch` statements"));
                }
                _ if parser.starts_declaration() => {
                    return Ok(parser.declaration()?.into_iter().map(Statement::Declare).collect());
                }
                _ => {
                    return parser.list(";", |parser| parser.expression().map(Statement::Evaluate));
                }
            };
            Ok(vec![statement])
        })
    }

    fn block(&mut self) -> Result<Statement> {
        let mut statements = Vec::new();
        while !self.eat("}") {
            if self.is_done() {
                return Err(self.expected("`}`"));
            }
            statements.extend(self.statement()?);
        }
        Ok(Statement::Block(statements, self.here()))
    }

    fn test(&mut self) -> Result<Node> {
        self.expect("(")?;
        let test = self.expression()?;
        self.expect(")")?;
        Ok(test)
    }

    fn for_loop(&mut self) -> Result<Statement> {
        self.expect("(")?;
        if self.peek(1) == ":" {
            let binder = self.binder()?;
            self.expect(")")?;
            return Ok(Statement::Each(binder, self.body()?));
        }
        let start = self.list(";", Self::expression)?;
        let condition = match self.peek(0) {
            ";" => Node { kind: Kind::Number(1), at: self.here() },
            _ => self.expression()?,
        };
        self.expect(";")?;
        let step = self.list(")", Self::expression)?;
        Ok(Statement::Loop { start, condition, step, body: self.body()? })
    }

    /// TChecker's statements, up to `else`, `end` or the end of the text.
    pub fn sequence(&mut self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        while !matches!(self.peek(0), "" | "else" | "end") {
            if !self.eat("nop") {
                statements.push(self.nested(Self::tchecker_statement)?);
            }
            if !self.eat(";") {
                break;
            }
        }
        Ok(statements)
    }

    fn tchecker_statement(&mut self) -> Result<Statement> {
        let statement = if self.eat("if") {
            let test = self.expression()?;
            self.expect("then")?;
            let then = self.sequence()?;
            let otherwise = if self.eat("else") { self.sequence()? } else { Vec::new() };
            Statement::If(test, then, otherwise)
        } else if self.eat("while") {
            let condition = self.expression()?;
            self.expect("do")?;
            let body = Body { statements: self.sequence()?, writes: Vec::new() };
            Statement::Loop { start: Vec::new(), condition, step: Vec::new(), body }
        } else if self.eat("local") {
            return self.local();
        } else {
            let target = self.postfix()?;
            self.expect("=")?;
            let (start, value) = (target.at, self.expression()?);
            let kind = Kind::Assign(None, Box::new([target, value]));
            return Ok(Statement::Evaluate(Node { kind, at: self.since(start) }));
        };
        self.expect("end")?;
        Ok(statement)
    }

    fn local(&mut self) -> Result<Statement> {
        let at = self.here();
        let name = self.name()?;
        let mut dimensions = Vec::new();
        if self.eat("[") {
            dimensions.push(Dimension::Size(self.expression()?));
            self.expect("]")?;
        }
        let initial = self.eat("=").then(|| self.expression()).transpose()?;
        let bounds =
            [i32::MIN, i32::MAX].map(|bound| Node { kind: Kind::Number(bound.into()), at });
        let kind = TypeKind::Range(Box::new(bounds));
        let ty = Arc::new(TypeNode { kind, constant: false, meta: false, at });
        let variable = Variable { name, ty, dimensions, by_reference: false, initial, at };
        Ok(Statement::Declare(Declaration::Variable(variable)))
    }
}
