//! Expressions, by precedence climbing.

use tioco_model::time::{UNITS, parse_duration};
use tioco_model::{BinOp, Comparison};

use super::Parser;
use super::SyntaxKind::*;
use super::ast::{Argument, At, Binder, Connective, Expr, ExprKind, Let, Question};
use crate::Result;

const IMPLY: u8 = 0;
const OR: u8 = 1;
const AND: u8 = 2;
const COMPARE: u8 = 3;
const PREFIX: u8 = 10;

#[derive(Clone, Copy)]
enum Infix {
    Imply,
    Logic(Connective),
    Compare(Comparison),
    Binary(BinOp),
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.binding_from(IMPLY)
    }

    /// An expression after which `=` can only be a slip.
    pub(super) fn condition(&mut self) -> Result<Expr> {
        let condition = self.expression()?;
        if self.at(Equals) || self.at(Assign) {
            let message = format!("`{}` does not compare", self.text(0));
            return Err(self.fail(&message, self.here(), "did you mean `==`?"));
        }
        Ok(condition)
    }

    pub fn question(&mut self) -> Result<Question> {
        let form = match (self.text(0), self.text(1), self.text(2)) {
            ("E", "<", ">") => Question::Possibly,
            ("A", "[", "]") => Question::Invariantly,
            ("A", "<", ">") => Question::Eventually,
            ("E", "[", "]") => Question::PotentiallyAlways,
            _ => {
                let cause = self.condition()?;
                let leads_on = self.eat(LeadsTo);
                if !leads_on && cause.as_name() == Some("deadlock") {
                    let never = Expr { at: cause.at, kind: ExprKind::Not(Box::new(cause)) };
                    return Ok(Question::Invariantly(never));
                } else if !leads_on {
                    let help = "write `E<> p`, `A[] p`, `A<> p`, `E[] p` or `p --> q`";
                    return Err(self.fail("this is not a query", cause.at, help));
                }
                return Ok(Question::LeadsTo(cause, self.condition()?));
            }
        };
        for _ in 0..3 {
            self.bump();
        }
        self.condition().map(form)
    }

    fn infix(&self) -> Option<(u8, Infix)> {
        Some(match self.text(0) {
            "imply" => (IMPLY, Infix::Imply),
            "||" | "or" => (OR, Infix::Logic(Connective::Any)),
            "&&" | "and" => (AND, Infix::Logic(Connective::All)),
            "==" => (COMPARE, Infix::Compare(Comparison::Eq)),
            "!=" => (COMPARE, Infix::Compare(Comparison::Ne)),
            "<" => (COMPARE, Infix::Compare(Comparison::Lt)),
            "<=" => (COMPARE, Infix::Compare(Comparison::Le)),
            ">" => (COMPARE, Infix::Compare(Comparison::Gt)),
            ">=" => (COMPARE, Infix::Compare(Comparison::Ge)),
            "|" => (4, Infix::Binary(BinOp::BitOr)),
            "^" => (5, Infix::Binary(BinOp::BitXor)),
            "&" => (6, Infix::Binary(BinOp::BitAnd)),
            "<<" => (7, Infix::Binary(BinOp::Shl)),
            ">>" => (7, Infix::Binary(BinOp::Shr)),
            "+" => (8, Infix::Binary(BinOp::Add)),
            "-" => (8, Infix::Binary(BinOp::Sub)),
            "*" => (9, Infix::Binary(BinOp::Mul)),
            "/" => (9, Infix::Binary(BinOp::Div)),
            "%" => (9, Infix::Binary(BinOp::Rem)),
            _ => return None,
        })
    }

    fn node(&mut self, kind: ExprKind, start: At) -> Expr {
        Expr { kind, at: self.close(Expression, start) }
    }

    /// An expression whose operators bind at least as tightly as `weakest`.
    fn binding_from(&mut self, weakest: u8) -> Result<Expr> {
        self.nested(|parser| {
            let start = parser.here();
            let mut left = parser.prefixed()?;
            while let Some((level, infix)) = parser.infix().filter(|(level, _)| *level >= weakest) {
                parser.deepen()?;
                let kind = parser.rest_of(left, level, infix)?;
                left = parser.node(kind, start);
            }
            Ok(left)
        })
    }

    fn rest_of(&mut self, left: Expr, level: u8, infix: Infix) -> Result<ExprKind> {
        if let Infix::Binary(op) = infix {
            self.bump();
            return Ok(ExprKind::Binary(op, Box::new([left, self.binding_from(level + 1)?])));
        }
        if let Infix::Imply = infix {
            self.bump();
            let unless = Expr { at: left.at, kind: ExprKind::Not(Box::new(left)) };
            return Ok(ExprKind::Logic(Connective::Any, vec![unless, self.expression()?]));
        }
        let (mut operands, mut comparisons) = (vec![left], Vec::new());
        while let Some((_, next)) = self.infix().filter(|(next, _)| *next == level) {
            self.bump();
            if let Infix::Compare(comparison) = next {
                comparisons.push(comparison);
            }
            operands.push(self.binding_from(level + 1)?);
        }
        Ok(match infix {
            Infix::Logic(connective) => ExprKind::Logic(connective, operands),
            _ => ExprKind::Compare(operands, comparisons),
        })
    }

    fn prefixed(&mut self) -> Result<Expr> {
        let (form, level): (fn(Box<Expr>) -> ExprKind, u8) = match self.text(0) {
            "not" => (ExprKind::Not, COMPARE),
            "!" => (ExprKind::Not, PREFIX),
            "-" => (ExprKind::Negate, PREFIX),
            "~" => (ExprKind::Complement, PREFIX),
            _ => return self.postfixed(),
        };
        let start = self.bump();
        let operand = self.binding_from(level)?;
        Ok(self.node(form(Box::new(operand)), start))
    }

    /// An operand with its fields, indices and arguments; also a type.
    pub(super) fn postfixed(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let start = parser.here();
            let mut left = parser.primary()?;
            loop {
                let same_line = !parser.starts_line(0);
                let kind = if parser.eat(Dot) {
                    ExprKind::Field(Box::new(left), parser.name("a name")?)
                } else if same_line && parser.eat(OpenBracket) {
                    ExprKind::Index(Box::new(left), parser.list(CloseBracket, Self::expression)?)
                } else if same_line && parser.eat(OpenParen) {
                    ExprKind::Call(Box::new(left), parser.list(CloseParen, Self::argument)?)
                } else {
                    return Ok(left);
                };
                parser.deepen()?;
                left = parser.node(kind, start);
            }
        })
    }

    pub(super) fn ty(&mut self) -> Result<Expr> {
        if self.at(Word) { self.postfixed() } else { Err(self.expected("a type", &[])) }
    }

    fn argument(&mut self) -> Result<Argument> {
        let mut name = None;
        if self.kind(1) == Colon {
            name = Some(self.name("a name")?);
            self.bump();
        }
        Ok(Argument { name, value: self.expression()? })
    }

    pub(super) fn binder(&mut self) -> Result<Binder> {
        let name = self.name("a name")?;
        if !self.eat_word("in") {
            self.expect(Colon, "`:` and a type")?;
        }
        let ty = self.ty()?;
        self.close(Parameter, name.at);
        Ok(Binder { name, ty })
    }

    fn primary(&mut self) -> Result<Expr> {
        let start = self.here();
        let has_binder = self.kind(1) == OpenParen && matches!(self.text(3), ":" | "in");
        let kind = match (self.kind(0), self.text(0)) {
            (Number, _) => self.number()?,
            (Text, _) => ExprKind::Text(self.quoted()?),
            (OpenParen, _) => {
                self.bump();
                let inner = self.condition()?;
                self.expect(CloseParen, "`)`")?;
                inner.kind
            }
            (OpenBracket, _) => self.elements()?,
            (Word, "if") => self.choice()?,
            (Word, "forall" | "exists") => self.quantified()?,
            (Word, "sum") if has_binder => self.quantified()?,
            (Word, word) if !matches!(word, "when" | "then" | "else" | "and" | "or") => {
                self.bump();
                word.parse().map_or_else(|_| ExprKind::Name(word.into()), ExprKind::Bool)
            }
            _ => return Err(self.expected("an expression", &[])),
        };
        Ok(self.node(kind, start))
    }

    fn number(&mut self) -> Result<ExprKind> {
        let mut text = self.text(0).replace('_', "");
        let start = self.bump();
        let unit = self.text(0);
        if !self.starts_line(0) && UNITS.iter().any(|(known, _)| *known == unit) {
            text += unit;
            self.bump();
        }
        let (digits, radix) = match text.split_at_checked(2) {
            Some(("0x" | "0X", digits)) => (digits, 16),
            Some(("0b", digits)) => (digits, 2),
            _ => (text.as_str(), 10),
        };
        let number = if !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix)) {
            let number = i64::from_str_radix(digits, radix).map(ExprKind::Int);
            number.map_err(|_| format!("`{text}` does not fit in 64 bits"))
        } else if radix == 10 {
            parse_duration(&text).map(ExprKind::Duration)
        } else {
            Err(format!("`{text}` is not a number"))
        };
        number.map_err(|message| self.report(self.error(message, self.since(start))))
    }

    pub(super) fn quoted(&mut self) -> Result<String> {
        let (quoted, at) = (self.text(0), self.here());
        self.expect(Text, "a text in double quotes")?;
        let mut characters = super::unquoted(quoted).chars();
        let mut text = String::new();
        while let Some(character) = characters.next() {
            text.push(match (character == '\\').then(|| characters.next()).flatten() {
                None => character,
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                Some(escaped @ ('\\' | '"')) => escaped,
                Some(other) => {
                    let help = r#"the escapes are \\, \", \n, \r and \t"#;
                    return Err(self.fail(&format!("unknown escape `\\{other}`"), at, help));
                }
            });
        }
        Ok(text)
    }

    fn elements(&mut self) -> Result<ExprKind> {
        self.bump();
        if self.eat(CloseBracket) {
            return Ok(ExprKind::List(Vec::new()));
        }
        let mut elements = vec![self.expression()?];
        if self.eat(Semicolon) {
            let count = self.expression()?;
            self.expect(CloseBracket, "`]`")?;
            return Ok(ExprKind::Repeat(Box::new([elements.remove(0), count])));
        }
        if !self.at(CloseBracket) {
            self.expect(Comma, "`,` or `]`")?;
        }
        elements.extend(self.list(CloseBracket, Self::expression)?);
        Ok(ExprKind::List(elements))
    }

    fn choice(&mut self) -> Result<ExprKind> {
        self.bump();
        let condition = self.condition()?;
        if !self.at(OpenBrace) {
            self.expect_word("then")?;
        }
        let then = self.block_or_expression()?;
        self.expect_word("else")?;
        Ok(ExprKind::If(Box::new([condition, then, self.block_or_expression()?])))
    }

    fn quantified(&mut self) -> Result<ExprKind> {
        let word = self.text(0);
        self.bump();
        self.expect(OpenParen, "`(`")?;
        let binder = Box::new(self.binder()?);
        self.expect(CloseParen, "`)`")?;
        Ok(match word {
            "sum" => ExprKind::Sum(binder, Box::new(self.binding_from(COMPARE + 1)?)),
            "forall" => ExprKind::Quantified(Connective::All, binder, Box::new(self.expression()?)),
            _ => ExprKind::Quantified(Connective::Any, binder, Box::new(self.expression()?)),
        })
    }

    pub(super) fn block_or_expression(&mut self) -> Result<Expr> {
        let start = self.here();
        if !self.eat(OpenBrace) {
            return self.expression();
        }
        let mut bindings = Vec::new();
        while self.eat_keyword("let", Word) {
            bindings.push(self.binding()?);
            self.eat(Semicolon);
        }
        self.eat_word("return");
        let result = self.expression()?;
        self.eat(Semicolon);
        self.expect(CloseBrace, "`}`")?;
        Ok(self.node(ExprKind::Block(bindings, Box::new(result)), start))
    }

    /// What follows `let` or `const`.
    pub(super) fn binding(&mut self) -> Result<Let> {
        let name = self.name("a name")?;
        let ty = self.eat(Colon).then(|| self.ty()).transpose()?;
        if !self.eat(Assign) {
            self.expect(Equals, "`=`")?;
        }
        Ok(Let { name, ty, value: self.expression()? })
    }
}
