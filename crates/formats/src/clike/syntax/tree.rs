//! Syntax trees.

use std::sync::Arc;

use tioco_model::BinOp;

use super::At;

pub type Name = Arc<str>;

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub at: At,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Number(i64),
    Name(Name),
    Index(Box<[Node; 2]>),
    Member(Box<Node>, Name),
    Call(Box<Node>, Vec<Node>),
    Not(Box<Node>),
    /// `x'`
    Rate(Box<Node>),
    Binary(BinOp, Box<[Node; 2]>),
    Power(Box<[Node; 2]>),
    /// Terms joined by `&&`, `||` or `+`; flat, because generated models have very long ones.
    Chain(BinOp, Vec<Node>),
    Conditional(Box<[Node; 3]>),
    /// `a = b`, or `a += b` and its like.
    Assign(Option<BinOp>, Box<[Node; 2]>),
    /// `a++` or `a--`, with the step.
    Postfix(Box<Node>, i64),
    /// `forall`, `exists` or `sum`, as the operator that joins the terms.
    Quantified(BinOp, Box<Binder>, Box<Node>),
    /// An initialiser in braces.
    List(Vec<Node>),
    /// Refused only if the model uses it.
    Unsupported(&'static str),
}

impl Node {
    /// The variable that this is a part of.
    pub fn root(&self) -> Option<&Name> {
        match &self.kind {
            Kind::Name(name) => Some(name),
            Kind::Index(parts) | Kind::Assign(_, parts) => parts[0].root(),
            Kind::Member(whole, _) => whole.root(),
            _ => None,
        }
    }

    pub fn is_name(&self, name: &str) -> bool {
        matches!(&self.kind, Kind::Name(own) if **own == *name)
    }
}

/// `name : type`
#[derive(Clone, Debug)]
pub struct Binder {
    pub name: Name,
    pub ty: TypeNode,
}

#[derive(Clone, Debug)]
pub struct TypeNode {
    pub kind: TypeKind,
    pub constant: bool,
    pub meta: bool,
    pub at: At,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    Void,
    Bool,
    Int,
    Range(Box<[Node; 2]>),
    Scalar(Box<Node>),
    Clock,
    Channel { urgent: bool, broadcast: bool },
    Record(Vec<Variable>),
    Named(Name),
    Unsupported(&'static str),
}

#[derive(Clone, Debug)]
pub enum Dimension {
    /// A length, or the name of a type.
    Size(Node),
    Type(TypeNode),
}

/// A variable, constant, parameter, field or type name.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    pub ty: Arc<TypeNode>,
    pub dimensions: Vec<Dimension>,
    pub by_reference: bool,
    pub initial: Option<Node>,
    pub at: At,
}

#[derive(Debug)]
pub struct Function {
    pub name: Name,
    pub result: Arc<TypeNode>,
    pub parameters: Vec<Variable>,
    pub body: Body,
    pub at: At,
}

#[derive(Debug)]
pub struct Body {
    pub statements: Vec<Statement>,
    /// In the order of their names.
    pub writes: Vec<Write>,
}

/// A name that code may assign to.
#[derive(Clone, Debug)]
pub struct Write {
    pub name: Name,
    /// If it is only an argument: of what, and at which position.
    pub passed_to: Option<(Name, usize)>,
}

#[derive(Debug)]
pub enum Declaration {
    Variable(Variable),
    Type(Variable),
    Function(Arc<Function>),
}

#[derive(Debug)]
pub enum Statement {
    Declare(Declaration),
    Evaluate(Node),
    Block(Vec<Statement>, At),
    If(Node, Vec<Statement>, Vec<Statement>),
    /// `for (start; condition; step)`, or `while`.
    Loop {
        start: Vec<Node>,
        condition: Node,
        step: Vec<Node>,
        body: Body,
    },
    DoWhile(Vec<Statement>, Node),
    Each(Binder, Body),
    Return(Option<Node>, At),
}
