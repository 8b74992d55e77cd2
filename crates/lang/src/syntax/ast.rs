//! The typed tree. Types are written as expressions are, so `int[0, 9]` is an `Index`.

use tioco_model::{BinOp, Comparison, Direction};

/// A range of bytes in the file at hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct At {
    pub start: usize,
    pub end: usize,
}

pub struct Name {
    pub text: String,
    pub at: At,
}

/// `name: Type`
pub struct Binder {
    pub name: Name,
    pub ty: Expr,
}

pub struct Expr {
    pub kind: ExprKind,
    pub at: At,
}

pub enum ExprKind {
    Int(i64),
    Duration(i64),
    Bool(bool),
    Text(String),
    Name(String),
    Field(Box<Expr>, Name),
    Index(Box<Expr>, Vec<Expr>),
    Call(Box<Expr>, Vec<Argument>),
    List(Vec<Expr>),
    Repeat(Box<[Expr; 2]>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Complement(Box<Expr>),
    Binary(BinOp, Box<[Expr; 2]>),
    Logic(Connective, Vec<Expr>),
    /// One comparison between each pair of neighbours.
    Compare(Vec<Expr>, Vec<Comparison>),
    If(Box<[Expr; 3]>),
    Quantified(Connective, Box<Binder>, Box<Expr>),
    Sum(Box<Binder>, Box<Expr>),
    Block(Vec<Let>, Box<Expr>),
}

impl Expr {
    pub fn as_name(&self) -> Option<&str> {
        if let ExprKind::Name(name) = &self.kind { Some(name) } else { None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Connective {
    All,
    Any,
}

pub struct Argument {
    pub name: Option<Name>,
    pub value: Expr,
}

pub struct Let {
    pub name: Name,
    pub ty: Option<Expr>,
    pub value: Expr,
}

pub enum Statement {
    Assign(Expr, Expr),
    Let(Let),
    If(Expr, Vec<Statement>, Vec<Statement>),
    For(Binder, Vec<Statement>),
}

pub struct Declaration {
    pub name: Name,
    pub kind: Declared,
}

pub enum Declared {
    Constant(Option<Expr>, Expr),
    Alias(Expr),
    Opaque,
    Enum(Vec<Name>),
    Record(Vec<Binder>),
    Function(Function),
    Variable(Expr, Start),
    /// With the size, for an array.
    Clock(Option<Expr>),
    Import(Name),
    Component(Vec<Binder>, Body),
    System(System),
    Purpose(System, Body),
}

pub struct Function {
    pub parameters: Vec<Binder>,
    pub result: Option<Expr>,
    /// An `extern fn` has a result type instead.
    pub body: Option<Expr>,
}

impl Function {
    pub fn end(&self) -> usize {
        self.body.as_ref().or(self.result.as_ref()).map_or(0, |last| last.at.end)
    }
}

pub enum Start {
    Simplest,
    Any,
    Value(Expr),
}

/// The inside of a component or a purpose.
#[derive(Default)]
pub struct Body {
    pub declarations: Vec<Declaration>,
    pub actions: Vec<Action>,
    pub initially: Vec<Expr>,
    pub states: Vec<State>,
    pub always: Vec<Edges>,
    pub is_controller: bool,
}

pub struct Action {
    pub name: Name,
    pub direction: Direction,
    pub index: Option<Index>,
    pub parameters: Vec<Binder>,
}

pub enum Index {
    /// `[i: Id]`
    Each(Binder),
    /// `[any i]` or `[_]`
    Any(Name),
    One(Expr),
}

pub struct State {
    pub name: Name,
    pub initial: bool,
    pub invariant: Option<Expr>,
    pub edges: Vec<Edges>,
}

pub enum Edges {
    One(Box<Edge>),
    Either(Vec<Edges>),
    For(Box<Binder>, Vec<Edges>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Lazy,
    Delayable,
    Eager,
}

pub struct Edge {
    pub mark: Option<(Mark, At)>,
    /// It counts for its deadline, but is never taken.
    pub is_blocked: bool,
    pub action: Name,
    /// `Internal` for `tau`.
    pub direction: Direction,
    pub index: Option<Index>,
    pub values: Vec<Carried>,
    pub label: At,
    pub guard: Option<Expr>,
    pub updates: Vec<Statement>,
    pub target: Option<Name>,
    pub at: At,
}

/// What a label says about one parameter of its action.
pub enum Carried {
    Bound(Name),
    Fresh(Name),
    Value(Expr),
}

pub struct System {
    pub kind: SystemKind,
    pub at: At,
}

pub enum SystemKind {
    /// A component, with its arguments, or a system.
    Named(Expr),
    Parallel(Vec<System>),
    Replicated(Box<Binder>, Box<System>),
    Hide(Box<System>, Vec<ActionName>),
    Rename(Box<System>, Vec<(ActionName, ActionName)>),
    /// The parts, and the hand-over between each two.
    Sequence(Vec<System>, Vec<ActionName>),
    /// With the action that enters, and the one that resumes if there is one.
    Interrupt(Vec<System>, Vec<ActionName>),
    Choice(Vec<System>),
    Timeout(Vec<System>, Box<Expr>),
    Complete(Box<System>),
    /// An operator that takes only Mealy machines.
    Mealy(&'static str, Vec<System>),
    Conjunction(Vec<System>),
    /// The first, divided by each of the others in turn.
    Quotient(Vec<System>),
}

pub struct ActionName {
    pub name: Name,
    pub index: Option<Expr>,
    pub at: At,
}

pub enum Question {
    Possibly(Expr),
    Invariantly(Expr),
    Eventually(Expr),
    PotentiallyAlways(Expr),
    LeadsTo(Expr, Expr),
}
