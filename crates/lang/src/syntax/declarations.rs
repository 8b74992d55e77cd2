//! Declarations, in a file and in a component.

use tioco_model::Direction;

use super::Parser;
use super::SyntaxKind::{self, *};
use super::ast::{self, Binder, Body, Declared, Function, Name, Start};
use crate::Result;

const ANYWHERE: [&str; 7] = ["const", "type", "opaque", "enum", "record", "fn", "extern"];
const IN_FILE: [&str; 5] = ["component", "controller", "system", "purpose", "import"];
const IN_BODY: [&str; 8] =
    ["input", "output", "clock", "var", "initially", "initial", "state", "always"];

impl Parser<'_> {
    pub fn file(&mut self) -> Vec<ast::Declaration> {
        let mut declarations = Vec::new();
        while !self.at(End) {
            // After an error, a stray brace most likely belongs to what was skipped.
            if self.errors.is_empty() || !self.eat(CloseBrace) {
                declarations.extend(self.recovering(Self::top_level));
            }
        }
        declarations
    }

    pub(super) fn at_top_level(&self) -> bool {
        IN_FILE.contains(&self.text(0))
            && matches!(self.kind(1), Word | Text)
            && !self.starts_line(1)
    }

    /// Whether something starts here that a state cannot hold.
    pub(super) fn at_member(&self) -> bool {
        let word = self.text(0);
        let declares = IN_BODY.contains(&word) || ANYWHERE.contains(&word);
        declares && self.kind(1) == Word && !self.starts_line(1)
            || self.at_keyword("always", OpenBrace)
            || self.at_top_level()
    }

    /// Takes one of the keywords, or reports a misspelling of one and goes on as if it were right.
    fn keyword(&mut self, own: &[&'static str], what: &str) -> Result<&'static str> {
        let (word, keywords) = (self.text(0), [own, &ANYWHERE].concat());
        let keyword = match keywords.iter().find(|&&keyword| keyword == word) {
            Some(keyword) => Some(*keyword),
            None if IN_BODY.contains(&word) => {
                let message = format!("`{word}` belongs inside a component");
                return Err(self.fail(&message, self.here(), "components share actions only"));
            }
            None if matches!(self.kind(1), Word | Text | OpenBrace) => self.misspelt(&keywords),
            None => None,
        };
        let keyword = keyword.ok_or_else(|| self.expected(what, &keywords))?;
        self.bump();
        Ok(keyword)
    }

    fn top_level(&mut self) -> Result<ast::Declaration> {
        let start = self.here();
        let keyword = self.keyword(&IN_FILE, "a declaration such as `component` or `const`")?;
        let declaration = self.declaration(keyword)?;
        self.close(Declaration, start);
        Ok(declaration)
    }

    fn declaration(&mut self, keyword: &str) -> Result<ast::Declaration> {
        if keyword == "const" {
            let ast::Let { name, ty, value } = self.binding()?;
            return Ok(ast::Declaration { name, kind: Declared::Constant(ty, value) });
        }
        if keyword == "import" {
            let path = Name { at: self.here(), text: self.quoted()? };
            self.expect_word("as")?;
            return Ok(ast::Declaration {
                name: self.name("a name")?,
                kind: Declared::Import(path),
            });
        }
        if keyword == "extern" {
            self.expect_word("fn")?;
        }
        let name = self.name("a name")?;
        let kind = match keyword {
            "type" => Declared::Alias(self.after(Equals, "`=`", Self::ty)?),
            "opaque" => Declared::Opaque,
            "enum" => Declared::Enum(self.members(|parser| parser.name("a variant"))?),
            "record" => Declared::Record(self.members(Self::binder)?),
            "fn" => Declared::Function(self.function()?),
            "extern" => Declared::Function(self.external()?),
            "var" => self.variable()?,
            "clock" => Declared::Clock(self.bracketed(Self::expression)?),
            "component" => Declared::Component(self.parameters()?, self.body()?),
            "controller" => {
                let parameters = self.parameters()?;
                Declared::Component(parameters, Body { is_controller: true, ..self.body()? })
            }
            "system" => Declared::System(self.after(Equals, "`=`", Self::system)?),
            _ => {
                self.expect_word("for")?;
                let system = self.system()?;
                let body = if self.eat(Equals) { self.in_order()? } else { self.body()? };
                Declared::Purpose(system, body)
            }
        };
        Ok(ast::Declaration { name, kind })
    }

    pub(super) fn after<T>(
        &mut self,
        kind: SyntaxKind,
        what: &str,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.expect(kind, what)?;
        parse(self)
    }

    fn members<T>(&mut self, member: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let open = self.here();
        let members = self.after(OpenBrace, "`{`", |parser| parser.list(CloseBrace, member))?;
        let at = self.close(Braces, open);
        if members.is_empty() {
            return Err(self.fail("this type has no members", at, "give it at least one"));
        }
        Ok(members)
    }

    /// `[ inside ]`, if a bracket comes next.
    pub(super) fn bracketed<T>(&mut self, inside: fn(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if !self.eat(OpenBracket) {
            return Ok(None);
        }
        let inside = inside(self)?;
        if self.at(Comma) || self.at(CloseBracket) && self.kind(1) == OpenBracket {
            let message = "actions and clocks take one index";
            return Err(self.fail(message, self.here(), "combine the indices, as in `i * N + j`"));
        }
        self.expect(CloseBracket, "`]`").map(|()| Some(inside))
    }

    fn parameters(&mut self) -> Result<Vec<Binder>> {
        if self.eat(OpenParen) { self.list(CloseParen, Self::binder) } else { Ok(Vec::new()) }
    }

    fn function(&mut self) -> Result<Function> {
        let parameters = self.parameters()?;
        let result = (self.eat(Arrow) || self.eat(Colon)).then(|| self.ty()).transpose()?;
        if !self.at(OpenBrace) {
            self.expect(Equals, "`=` or `{`")?;
        }
        Ok(Function { parameters, result, body: Some(self.block_or_expression()?) })
    }

    fn external(&mut self) -> Result<Function> {
        let parameters = self.parameters()?;
        let result = self.after(Arrow, "`->` and the type of the result", Self::ty)?;
        Ok(Function { parameters, result: Some(result), body: None })
    }

    fn variable(&mut self) -> Result<Declared> {
        let ty = self.after(Colon, "`:` and a type", Self::ty)?;
        let start = if !self.eat(Equals) && !self.eat(Assign) {
            Start::Simplest
        } else if self.eat_word("any") {
            Start::Any
        } else {
            Start::Value(self.expression()?)
        };
        Ok(Declared::Variable(ty, start))
    }

    fn body(&mut self) -> Result<Body> {
        let mut body = Body::default();
        self.braces(Self::at_top_level, |parser| parser.member(&mut body))?;
        Ok(body)
    }

    fn member(&mut self, body: &mut Body) -> Result<()> {
        let start = self.here();
        if matches!(self.kind(1), Question | Bang) {
            let help = "put it in a `state` or in `always { }`";
            return Err(self.fail("this edge is outside every state", start, help));
        }
        let mut node = Declaration;
        match self.keyword(&IN_BODY, "a declaration such as `state`, `input` or `var`")? {
            "initially" => body.initially.push(self.condition()?),
            "always" => {
                body.always.extend(self.edges(true)?);
                node = Always;
            }
            keyword @ ("initial" | "state") => {
                if keyword == "initial" && self.kind(1) == Word && self.text(1) != "while" {
                    self.expect_word("state")?;
                }
                body.states.push(self.state(keyword == "initial")?);
                node = State;
            }
            keyword => loop {
                match keyword {
                    "input" => body.actions.push(self.action(Direction::Input)?),
                    "output" => body.actions.push(self.action(Direction::Output)?),
                    _ => body.declarations.push(self.declaration(keyword)?),
                }
                if !self.eat(Comma) || !self.at(Word) || self.at_member() {
                    break;
                }
            },
        }
        self.close(node, start);
        Ok(())
    }

    fn action(&mut self, direction: Direction) -> Result<ast::Action> {
        let name = self.name("the name of an action")?;
        if name.text == "tau" {
            return Err(self.fail("`tau` cannot be declared", name.at, "every component has it"));
        }
        let (index, parameters) = (self.bracketed(Self::index)?, self.parameters()?);
        self.close(Action, name.at);
        Ok(ast::Action { name, direction, index, parameters })
    }
}
