//! Types, variables and functions, as UPPAAL declares them.

use std::sync::Arc;

use super::parser::Class;
use super::{
    Declaration, Dimension, Function, Kind, Name, Node, Parser, TypeKind, TypeNode, Variable,
};
use crate::clike::Result;

impl Parser<'_> {
    pub(super) fn starts_declaration(&self) -> bool {
        let two_words = self.ahead(0).class == Class::Word && self.ahead(1).class == Class::Word;
        match (self.peek(0), self.peek(1)) {
            ("int" | "scalar", "[") | ("struct", "{") => true,
            ("not" | "spawn", _) | (_, "and" | "or" | "xor" | "imply") => false,
            _ => two_words,
        }
    }

    /// One declaration, which may declare several names.
    pub fn declaration(&mut self) -> Result<Vec<Declaration>> {
        if self.eat("typedef") {
            let ty = Arc::new(self.type_node()?);
            return self.list(";", |parser| parser.declarator(&ty).map(Declaration::Type));
        }
        let ty = Arc::new(self.type_node()?);
        if self.peek(1) == "(" {
            return Ok(vec![Declaration::Function(Arc::new(self.function(ty)?))]);
        }
        let variables = self.separated(|parser| {
            let mut variable = parser.declarator(&ty)?;
            if parser.eat("=") || parser.eat(":=") {
                variable.initial = Some(parser.initialiser()?);
            }
            Ok(Declaration::Variable(variable))
        })?;
        self.expect(";")?;
        Ok(variables)
    }

    fn function(&mut self, result: Arc<TypeNode>) -> Result<Function> {
        let at = self.here();
        let name = self.name()?;
        self.expect("(")?;
        let parameters = self.parameters(&name, ")")?;
        if self.peek(0) != "{" {
            return Err(self.expected("`{`"));
        }
        Ok(Function { name, result, parameters, body: self.body()?, at })
    }

    /// The parameters of the function or template `owner`, then `close`.
    pub fn parameters(&mut self, owner: &Name, close: &str) -> Result<Vec<Variable>> {
        let parameters = self.list(close, |parser| {
            let ty = Arc::new(parser.type_node()?);
            let by_reference = parser.eat("&");
            Ok(Variable { by_reference, ..parser.declarator(&ty)? })
        })?;
        for (position, parameter) in parameters.iter().enumerate() {
            if parameter.by_reference && !parameter.ty.constant {
                self.notes.borrowers.insert((owner.clone(), position));
            }
        }
        Ok(parameters)
    }

    fn declarator(&mut self, ty: &Arc<TypeNode>) -> Result<Variable> {
        let at = self.here();
        let name = self.name()?;
        let (mut dimensions, depth) = (Vec::new(), self.depth);
        while self.eat("[") {
            self.deepen()?;
            dimensions.push(match self.peek(0) {
                "int" | "scalar" => Dimension::Type(self.type_node()?),
                _ => Dimension::Size(self.expression()?),
            });
            self.expect("]")?;
        }
        self.depth = depth;
        Ok(Variable { name, ty: ty.clone(), dimensions, by_reference: false, initial: None, at })
    }

    fn initialiser(&mut self) -> Result<Node> {
        let start = self.here();
        if !self.eat("{") {
            return self.expression();
        }
        let items = self.nested(|parser| parser.list("}", Self::initialiser))?;
        Ok(Node { kind: Kind::List(items), at: self.since(start) })
    }

    pub(super) fn type_node(&mut self) -> Result<TypeNode> {
        let start = self.here();
        let mut prefixes = Vec::new();
        while matches!(self.peek(0), "const" | "meta" | "urgent" | "broadcast" | "hybrid") {
            prefixes.push(self.advance());
        }
        let has = |prefix| prefixes.contains(&prefix);
        if has("const") && (self.ahead(1).class == Class::Number || self.peek(1) == "-") {
            return Err(self.unsupported("declarations in the syntax of UPPAAL 3 (`const N 5`)"));
        }
        if self.ahead(0).class != Class::Word {
            return Err(self.expected("a type"));
        }
        if (has("urgent") || has("broadcast")) && self.peek(0) != "chan" {
            return Err(self.expected("`chan`"));
        }
        let kind = match self.advance() {
            _ if has("hybrid") => TypeKind::Unsupported("hybrid clocks"),
            "double" => TypeKind::Unsupported("floating-point variables (`double`)"),
            "void" => TypeKind::Void,
            "bool" => TypeKind::Bool,
            "clock" => TypeKind::Clock,
            "chan" => TypeKind::Channel { urgent: has("urgent"), broadcast: has("broadcast") },
            "int" if self.eat("[") => {
                let lo = self.expression()?;
                self.expect(",")?;
                let hi = self.expression()?;
                self.expect("]")?;
                TypeKind::Range(Box::new([lo, hi]))
            }
            "int" => TypeKind::Int,
            "scalar" if self.eat("[") => {
                let size = self.expression()?;
                self.expect("]")?;
                TypeKind::Scalar(Box::new(size))
            }
            "struct" => TypeKind::Record(self.nested(Self::fields)?),
            name => TypeKind::Named(name.into()),
        };
        Ok(TypeNode { kind, constant: has("const"), meta: has("meta"), at: self.since(start) })
    }

    fn fields(&mut self) -> Result<Vec<Variable>> {
        self.expect("{")?;
        let mut fields = Vec::new();
        while fields.is_empty() || !self.eat("}") {
            let ty = Arc::new(self.type_node()?);
            fields.extend(self.separated(|parser| parser.declarator(&ty))?);
            self.expect(";")?;
        }
        Ok(fields)
    }
}
