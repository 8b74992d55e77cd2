//! Expressions, by precedence climbing.

use tioco_model::BinOp;

use super::parser::Class;
use super::{At, Binder, Dialect, Kind, Node, Parser, Write};
use crate::clike::Result;

const EQUALITY: u8 = 6;
const ORDER: u8 = 7;

#[derive(Clone, Copy)]
enum Infix {
    Plain(BinOp),
    Imply,
    Xor,
    Power,
}

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Node> {
        self.nested(|parser| {
            let left = parser.conditional()?;
            let op = match parser.peek(0) {
                "=" | ":=" => None,
                "+=" => Some(BinOp::Add),
                "-=" => Some(BinOp::Sub),
                "*=" => Some(BinOp::Mul),
                "/=" => Some(BinOp::Div),
                "%=" => Some(BinOp::Rem),
                "&=" => Some(BinOp::BitAnd),
                "|=" => Some(BinOp::BitOr),
                "^=" => Some(BinOp::BitXor),
                "<<=" => Some(BinOp::Shl),
                ">>=" => Some(BinOp::Shr),
                _ => return Ok(left),
            };
            parser.advance();
            parser.note_write(&left);
            let right = parser.expression()?;
            Ok(pair(left, right, |parts| Kind::Assign(op, parts)))
        })
    }

    fn note_write(&mut self, target: &Node) {
        if let Kind::Conditional(parts) = &target.kind {
            parts[1..].iter().for_each(|branch| self.note_write(branch));
        }
        let write = target.root().map(|name| Write { name: name.clone(), passed_to: None });
        self.notes.writes.extend(write);
    }

    fn conditional(&mut self) -> Result<Node> {
        let test = self.binary(0)?;
        if !self.eat("?") {
            return Ok(test);
        }
        let then = self.expression()?;
        self.expect(":")?;
        let otherwise = self.expression()?;
        let at = test.at.to(otherwise.at);
        Ok(Node { kind: Kind::Conditional(Box::new([test, then, otherwise])), at })
    }

    fn infix(&self) -> Option<(u8, Infix)> {
        let words = self.dialect != Dialect::TChecker;
        let (level, op) = match self.peek(0) {
            "imply" if words => return Some((1, Infix::Imply)),
            "xor" if words => return Some((1, Infix::Xor)),
            "**" => return Some((12, Infix::Power)),
            "or" if words => (1, BinOp::Or),
            "and" if words => (2, BinOp::And),
            "||" => (1, BinOp::Or),
            "&&" => (2, BinOp::And),
            "|" => (3, BinOp::BitOr),
            "^" => (4, BinOp::BitXor),
            "&" => (5, BinOp::BitAnd),
            "==" => (if words { EQUALITY } else { ORDER }, BinOp::Eq),
            "!=" => (if words { EQUALITY } else { ORDER }, BinOp::Ne),
            "<" => (ORDER, BinOp::Lt),
            "<=" => (ORDER, BinOp::Le),
            ">" => (ORDER, BinOp::Gt),
            ">=" => (ORDER, BinOp::Ge),
            "<?" => (8, BinOp::Min),
            ">?" => (8, BinOp::Max),
            "<<" => (9, BinOp::Shl),
            ">>" => (9, BinOp::Shr),
            "+" => (10, BinOp::Add),
            "-" => (10, BinOp::Sub),
            "*" => (11, BinOp::Mul),
            "/" => (11, BinOp::Div),
            "%" => (11, BinOp::Rem),
            _ => return None,
        };
        Some((level, Infix::Plain(op)))
    }

    /// Takes the operators of this level and tighter ones.
    fn binary(&mut self, lowest: u8) -> Result<Node> {
        let depth = self.depth;
        let mut left = self.unary()?;
        let mut previous = 0;
        while let Some((level, infix)) = self.infix().filter(|(level, _)| *level >= lowest) {
            self.advance();
            let right = self.nested(|parser| parser.binary(level + 1))?;
            let at = left.at.to(right.at);
            match (infix, &mut left.kind) {
                (Infix::Plain(op), Kind::Chain(own, terms)) if op == *own => {
                    terms.push(right);
                    left.at = at;
                    continue;
                }
                // TChecker reads `1 < x < 3` as mathematics does.
                (Infix::Plain(op), Kind::Binary(_, first))
                    if self.dialect == Dialect::TChecker && (previous, level) == (ORDER, ORDER) =>
                {
                    let second = join(Infix::Plain(op), first[1].clone(), right);
                    left = join(Infix::Plain(BinOp::And), left, second);
                    if self.infix().is_some_and(|(level, _)| level == ORDER) {
                        return Err(self.expected("`&&`"));
                    }
                }
                _ => left = join(infix, left, right),
            }
            previous = level;
            self.deepen()?;
        }
        self.depth = depth;
        Ok(left)
    }

    fn unary(&mut self) -> Result<Node> {
        let start = self.here();
        let tchecker = self.dialect == Dialect::TChecker;
        let prefix = self.peek(0);
        if !matches!(prefix, "!" | "-" | "+" | "~" | "++" | "--") && (prefix != "not" || tchecker) {
            return self.postfix();
        }
        self.advance();
        let operand = self.nested(|parser| match prefix {
            "!" if tchecker => parser.binary(ORDER),
            _ => parser.unary(),
        })?;
        let number = |value| Node { kind: Kind::Number(value), at: start };
        let at = self.since(start);
        if prefix == "not" && self.infix().is_some_and(|(level, _)| level >= EQUALITY) {
            self.warn("`not` applies only to this operand; old UPPAAL let it reach further", at);
        }
        let kind = match prefix {
            "+" => operand.kind,
            "-" => Kind::Binary(BinOp::Sub, Box::new([number(0), operand])),
            "~" => Kind::Binary(BinOp::BitXor, Box::new([number(-1), operand])),
            "++" | "--" => {
                self.note_write(&operand);
                Kind::Assign(Some(BinOp::Add), Box::new([operand, number(step(prefix))]))
            }
            _ => Kind::Not(Box::new(operand)),
        };
        Ok(Node { kind, at })
    }

    /// An operand with its indices, fields and arguments.
    pub fn postfix(&mut self) -> Result<Node> {
        let (start, depth) = (self.here(), self.depth);
        let mut node = self.primary()?;
        while matches!(self.peek(0), "[" | "." | "(" | "'" | "++" | "--") {
            self.deepen()?;
            let kind = match self.advance() {
                "[" => {
                    let index = self.expression()?;
                    self.expect("]")?;
                    Kind::Index(Box::new([node, index]))
                }
                "." => Kind::Member(Box::new(node), self.name()?),
                "(" => {
                    let arguments = self.arguments(node.root().map_or("", |name| name))?;
                    Kind::Call(Box::new(node), arguments)
                }
                "'" => Kind::Rate(Box::new(node)),
                op => {
                    self.note_write(&node);
                    Kind::Postfix(Box::new(node), step(op))
                }
            };
            node = Node { kind, at: self.since(start) };
        }
        self.depth = depth;
        Ok(node)
    }

    /// What follows `callee(`.
    pub fn arguments(&mut self, callee: &str) -> Result<Vec<Node>> {
        let arguments = self.list(")", Self::expression)?;
        self.notes.writes.extend(arguments.iter().enumerate().filter_map(
            |(position, argument)| {
                Some(Write {
                    name: argument.root()?.clone(),
                    passed_to: Some((callee.into(), position)),
                })
            },
        ));
        Ok(arguments)
    }

    fn primary(&mut self) -> Result<Node> {
        let token = self.ahead(0);
        let uppaal = self.dialect != Dialect::TChecker;
        let binds = uppaal && self.peek(1) == "(" && self.peek(3) == ":";
        let kind = match (token.class, token.text) {
            (_, "(") => return self.bracketed(),
            (_, "forall") if binds => return self.quantified(BinOp::And),
            (_, "exists") if binds => return self.quantified(BinOp::Or),
            (_, "sum") if binds => return self.quantified(BinOp::Add),
            (_, "spawn") if uppaal && self.ahead(1).class == Class::Word => {
                return Err(self.unsupported("dynamic templates"));
            }
            (_, "true") if uppaal => Kind::Number(1),
            (_, "false") if uppaal => Kind::Number(0),
            (Class::Word, name) => Kind::Name(name.into()),
            (Class::Quoted, _) => Kind::Unsupported("strings"),
            (Class::Number, digits) => match digits.parse() {
                Ok(value) if value <= 1 << 31 => Kind::Number(value),
                _ if digits.contains(['.', 'e', 'E']) => {
                    Kind::Unsupported("floating-point numbers")
                }
                _ => return Err(self.error(format!("`{digits}` is not a 32-bit integer"))),
            },
            _ => return Err(self.expected("an expression")),
        };
        self.advance();
        Ok(Node { kind, at: token.at })
    }

    fn bracketed(&mut self) -> Result<Node> {
        let start = self.here();
        self.advance();
        let kind = if self.dialect == Dialect::TChecker && self.eat("if") {
            let test = self.expression()?;
            self.expect("then")?;
            let then = self.expression()?;
            self.expect("else")?;
            Kind::Conditional(Box::new([test, then, self.expression()?]))
        } else {
            self.expression()?.kind
        };
        self.expect(")")?;
        Ok(Node { kind, at: self.since(start) })
    }

    fn quantified(&mut self, op: BinOp) -> Result<Node> {
        let start = self.here();
        self.advance();
        self.expect("(")?;
        let binder = self.binder()?;
        self.expect(")")?;
        let body = self.expression()?;
        let kind = Kind::Quantified(op, Box::new(binder), Box::new(body));
        Ok(Node { kind, at: self.since(start) })
    }

    pub fn binder(&mut self) -> Result<Binder> {
        let name = self.name()?;
        self.expect(":")?;
        Ok(Binder { name, ty: self.type_node()? })
    }

    /// A guard or an invariant. It may be empty, and old files put commas for `&&`.
    pub fn conjunction(&mut self) -> Result<Node> {
        let start = self.here();
        let terms = self.list("", Self::expression)?;
        Ok(Node { kind: Kind::Chain(BinOp::And, terms), at: self.since(start) })
    }
}

fn step(op: &str) -> i64 {
    if op == "++" { 1 } else { -1 }
}

fn pair(left: Node, right: Node, kind: impl FnOnce(Box<[Node; 2]>) -> Kind) -> Node {
    let at: At = left.at.to(right.at);
    Node { kind: kind(Box::new([left, right])), at }
}

fn join(infix: Infix, left: Node, right: Node) -> Node {
    let not = |node: Node| Node { at: node.at, kind: Kind::Not(Box::new(node)) };
    match infix {
        Infix::Plain(op @ (BinOp::And | BinOp::Or | BinOp::Add)) => {
            Node { at: left.at.to(right.at), kind: Kind::Chain(op, vec![left, right]) }
        }
        Infix::Plain(op) => pair(left, right, |parts| Kind::Binary(op, parts)),
        Infix::Imply => join(Infix::Plain(BinOp::Or), not(left), right),
        Infix::Xor => join(Infix::Plain(BinOp::Ne), not(left), not(right)),
        Infix::Power => pair(left, right, Kind::Power),
    }
}
