//! States, edges and updates.

use tioco_model::Direction;

use super::Parser;
use super::SyntaxKind::{self, *};
use super::ast::{self, Carried, Edges, Index, Mark, Name, Statement};
use crate::{Reported, Result};

impl Parser<'_> {
    pub(super) fn state(&mut self, initial: bool) -> Result<ast::State> {
        let name = self.name("the name of a state")?;
        let invariant = self.clause("while")?;
        if self.at(Word) && !self.starts_line(0) && !self.at_member() {
            return Err(self.expected("`while` or `{`", &["while"]));
        }
        let edges = if self.at(OpenBrace) { self.edges(false)? } else { Vec::new() };
        Ok(ast::State { name, initial, invariant, edges })
    }

    /// The keyword and its condition, unless the word starts the label of another edge.
    pub fn clause(&mut self, keyword: &'static str) -> Result<Option<ast::Expr>> {
        let may_be_label =
            self.starts_line(0) && matches!(self.kind(1), Question | Bang | OpenBracket);
        if self.text(0) == keyword
            || self.at(Word) && !may_be_label && self.misspelt(&[keyword]).is_some()
        {
            self.bump();
            return self.condition().map(Some);
        }
        Ok(None)
    }

    pub(super) fn edges(&mut self, may_stay: bool) -> Result<Vec<Edges>> {
        self.braces(Self::at_member, |parser| {
            let start = parser.here();
            let edges = if parser.eat_keyword("either", OpenBrace) {
                Edges::Either(parser.edges(may_stay)?)
            } else if parser.eat_keyword("for", Word) {
                Edges::For(Box::new(parser.binder()?), parser.edges(may_stay)?)
            } else {
                Edges::One(Box::new(parser.edge(may_stay)?))
            };
            parser.close(Edge, start);
            Ok(edges)
        })
    }

    /// A purpose as a list of edges without targets, each of which leads on to the next.
    pub(super) fn in_order(&mut self) -> Result<ast::Body> {
        let mut states = Vec::new();
        loop {
            let mut edge = self.edge(true)?;
            if let Some(target) = &edge.target {
                let help = "each action in the list leads on to the next";
                return Err(self.fail("a purpose on one line has no targets", target.at, help));
            }
            self.close(Edge, edge.at);
            let (at, is_last) = (edge.label, !self.eat(Comma));
            let step = |number: usize| Name { text: format!("Step{number}"), at };
            let accept = Name { text: tioco_model::Location::ACCEPT.into(), at };
            edge.target = Some(if is_last { accept } else { step(states.len() + 2) });
            let (name, edges) = (step(states.len() + 1), vec![Edges::One(Box::new(edge))]);
            states.push(ast::State { name, initial: states.is_empty(), invariant: None, edges });
            if is_last {
                return Ok(ast::Body { states, ..ast::Body::default() });
            }
        }
    }

    fn mark(&mut self) -> Option<(Mark, ast::At)> {
        let mark = match self.text(0) {
            _ if self.kind(1) != Word => return None,
            "lazy" => Mark::Lazy,
            "delayable" => Mark::Delayable,
            "eager" => Mark::Eager,
            _ => return None,
        };
        Some((mark, self.bump()))
    }

    pub fn edge(&mut self, may_stay: bool) -> Result<ast::Edge> {
        let start = self.here();
        let mark = self.mark();
        let is_blocked = !self.starts_line(1) && self.eat_keyword("blocked", Word);
        let is_label =
            self.text(0) == "tau" || matches!(self.kind(1), Question | Bang | OpenBracket);
        if !is_label
            && self.misspelt(&["lazy", "delayable", "eager", "either", "for", "tau"]).is_some()
        {
            return Err(Reported);
        }
        let action = self.name("an edge")?;
        let index = self.bracketed(Self::index)?;
        let direction = match self.kind(0) {
            _ if action.text == "tau" && index.is_none() => Direction::Internal,
            Question => Direction::Input,
            Bang => Direction::Output,
            _ => {
                let message = format!("expected `?` or `!` after `{}`", action.text);
                let help = "an input is written `a?(n)`, and an output `a!(e)`";
                return Err(self.fail(&message, action.at, help));
            }
        };
        let mut values = Vec::new();
        if direction != Direction::Internal {
            self.bump();
            if self.eat(OpenParen) {
                values = self.list(CloseParen, |parser| parser.carried(direction))?;
            }
        }
        let label = self.close(Label, action.at);
        let guard = self.clause("when")?;
        let updates = if self.at(OpenBrace) { self.statements()? } else { Vec::new() };
        let target = self.target(may_stay || is_blocked)?;
        if is_blocked && (direction == Direction::Input || target.is_some() || !updates.is_empty())
        {
            let help = "it is an output or `tau` with a guard, and no updates or target";
            return Err(self.fail("a `blocked` edge is only a deadline", self.since(start), help));
        }
        let at = self.since(start);
        Ok(ast::Edge {
            mark,
            is_blocked,
            action,
            direction,
            index,
            values,
            label,
            guard,
            updates,
            target,
            at,
        })
    }

    fn target(&mut self, may_stay: bool) -> Result<Option<Name>> {
        if !self.eat(Arrow) {
            return match self.text(0) {
                "if" | "while" => Err(self.fail(
                    "a guard starts with `when`",
                    self.here(),
                    "did you mean `when`?",
                )),
                _ if may_stay => Ok(None),
                _ => Err(self.expected("`->` and the next state", &[])),
            };
        }
        let target = self.name("the name of a state")?;
        if self.at(OpenBrace) || self.at_keyword("when", Word) {
            let help = "write `label when guard { updates } -> Target`";
            return Err(self.fail("the target comes last in an edge", self.here(), help));
        }
        Ok(Some(target))
    }

    pub(super) fn index(&mut self) -> Result<Index> {
        if self.eat_keyword("any", Word) && self.kind(1) != Colon
            || self.text(0) == "_" && self.kind(1) != Colon
        {
            self.name("a name").map(Index::Any)
        } else if self.kind(1) == Colon {
            self.binder().map(Index::Each)
        } else {
            self.expression().map(Index::One)
        }
    }

    fn carried(&mut self, direction: Direction) -> Result<Carried> {
        if direction == Direction::Input {
            self.eat_keyword("any", Word);
            let is_name = self.at(Word) && !matches!(self.text(0), "true" | "false" | "none");
            if !is_name
                || !matches!(self.kind(1), Comma | CloseParen | OpenBrace | Arrow)
                    && self.text(1) != "when"
            {
                let help = "bind a name and test it, as in `a?(n) when n == 1`";
                return Err(self.fail("an input only binds new names", self.here(), help));
            }
            return self.name("a name").map(Carried::Bound);
        }
        if self.eat_keyword("fresh", Word) {
            self.name("a name").map(Carried::Fresh)
        } else if self.eat_keyword("any", Word) || self.text(0) == "_" {
            self.name("a name").map(Carried::Bound)
        } else if self.kind(1) == Word
            && self.at(Word)
            && self.misspelt(&["any", "fresh"]).is_some()
        {
            Err(Reported)
        } else {
            self.expression().map(Carried::Value)
        }
    }

    fn statements(&mut self) -> Result<Vec<Statement>> {
        self.braces(|parser| parser.at(Arrow) || parser.at_member(), Self::statement)
    }

    fn statement(&mut self) -> Result<Statement> {
        let start = self.here();
        let statement = if self.eat_keyword("let", Word) {
            Statement::Let(self.binding()?)
        } else if self.eat_keyword("for", Word) {
            Statement::For(self.binder()?, self.statements()?)
        } else if self.eat_word("if") {
            let (condition, then) = (self.condition()?, self.statements()?);
            let otherwise = match self.eat_word("else") {
                false => Vec::new(),
                true if self.text(0) == "if" => vec![self.nested(Self::statement)?],
                true => self.statements()?,
            };
            Statement::If(condition, then, otherwise)
        } else {
            self.assignment()?
        };
        self.close(SyntaxKind::Statement, start);
        Ok(statement)
    }

    fn assignment(&mut self) -> Result<Statement> {
        if matches!(self.kind(1), Word | OpenBrace)
            && self.misspelt(&["let", "for", "if", "else"]).is_some()
        {
            return Err(Reported);
        }
        let target = self.postfixed()?;
        if !self.eat(Assign) {
            let help = "an update is written `name := value`";
            return Err(self.fail("expected `:=` after this", target.at, help));
        }
        Ok(Statement::Assign(target, self.expression()?))
    }
}
