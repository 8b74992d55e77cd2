//! Immutable terms that share their parts.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::quality::FixedState;
use smallvec::SmallVec;

pub type OpId = u32;
pub type VarId = u32;
pub(crate) type Arguments = SmallVec<[Term; 2]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Head {
    Generator(OpId),
    /// A method, a gate, a place or an intention.
    Port(OpId),
    /// Defined by equations.
    Operation(OpId),

    Add,
    Sub,
    /// Subtraction that stops at zero.
    Monus,
    Mul,
    Div,
    Eq,
    Lt,
    Le,
    Not,
    And,
    Or,

    /// No call at all, or no time given.
    Null,
    /// `//`, `..` and `(+)`, over two or more parts; see [`Term::join`].
    Par,
    Seq,
    Alt,
    /// A stimulus, an observation, a delay and a time to respond.
    Event,

    /// The formulas `T`, `{event} f`, `not(f)`, `(f and g)` and `f . g`.
    True,
    Then,
    Neg,
    Both,
    Concat,

    Depth,
    Events,
    Occurrences(OpId),
    Calls,
    IsSequence,
    IsPositive,
    OnlyPar,
    OnlySeq,
    OnlyAlt,
}

impl Head {
    /// Whether two terms with such heads are equal only if their heads and arguments are.
    pub(crate) fn is_free(self) -> bool {
        use Head::*;
        matches!(self, Generator(_) | Port(_) | Null | Event | True | Then | Neg | Both)
    }

    pub(crate) fn is_join(self) -> bool {
        matches!(self, Self::Par | Self::Seq | Self::Alt)
    }

    pub(crate) fn is_measure(self) -> bool {
        self >= Self::Depth
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Object {
    /// The sort of its class.
    pub class: u32,
    pub serial: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Term {
    Bool(bool),
    /// A number, or a duration in nanoseconds.
    Int(i64),
    Text(Arc<String>),
    Object(Object),
    App(Arc<Node>),
    Var(VarId),
}

#[derive(Debug, PartialOrd, Ord, Eq)]
pub struct Node {
    head: Head,
    arguments: Arguments,
    hash: u64,
    height: u32,
    size: u32,
    is_value: bool,
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && self.head == other.head && self.arguments == other.arguments
    }
}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl Term {
    pub fn app(head: Head, arguments: impl IntoIterator<Item = Self>) -> Self {
        Self::node(head, arguments.into_iter().collect())
    }

    fn node(head: Head, arguments: Arguments) -> Self {
        Self::App(Arc::new(Node {
            hash: FixedState::default().hash_one((head, &arguments[..])),
            height: 1 + arguments.iter().map(Self::height).max().unwrap_or(0),
            size: arguments.iter().map(Self::size).fold(1, u32::saturating_add),
            is_value: (head.is_free() || head.is_join()) && arguments.iter().all(Self::is_value),
            head,
            arguments,
        }))
    }

    pub fn atom(head: Head) -> Self {
        Self::app(head, [])
    }

    pub fn null() -> Self {
        Self::atom(Head::Null)
    }

    /// In normal form: the operators are associative, `//` is commutative, and `null` is neutral
    /// for `//` and `..`.
    pub fn join(head: Head, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Arguments::new();
        for part in parts {
            match part.head() {
                Some(own) if own == head => flat.extend(part.arguments().iter().cloned()),
                Some(Head::Null) if head != Head::Alt => {}
                _ => flat.push(part),
            }
        }
        if head == Head::Par {
            flat.sort();
        }
        match flat.len() {
            0 => Self::null(),
            1 => flat.swap_remove(0),
            _ => Self::app(head, flat),
        }
    }

    /// The parts that [`Self::join`] would make this of.
    pub fn parts(&self, head: Head) -> &[Self] {
        match self.head() {
            Some(own) if own == head || own == Head::Null && head != Head::Alt => self.arguments(),
            _ => std::slice::from_ref(self),
        }
    }

    /// An event with no times.
    pub fn event(stimulus: Self, observation: Self) -> Self {
        let null = Self::null();
        Self::app(Head::Event, [stimulus, observation, null.clone(), null])
    }

    /// The formula that takes these events in turn, and then is `rest`.
    pub fn path(events: &[Self], rest: Self) -> Self {
        events
            .iter()
            .rfold(rest, |rest, event| Self::node(Head::Then, [event.clone(), rest].into()))
    }

    pub fn binary(head: Head, left: &Self, right: &Self) -> Self {
        Self::app(head, [left.clone(), right.clone()])
    }

    pub fn head(&self) -> Option<Head> {
        if let Self::App(node) = self { Some(node.head) } else { None }
    }

    pub fn is(&self, head: Head) -> bool {
        self.head() == Some(head)
    }

    pub fn arguments(&self) -> &[Self] {
        if let Self::App(node) = self { &node.arguments } else { &[] }
    }

    /// It has no variable, and nothing in it is left to compute.
    pub fn is_value(&self) -> bool {
        match self {
            Self::App(node) => node.is_value,
            other => !matches!(other, Self::Var(_)),
        }
    }

    pub(crate) fn height(&self) -> u32 {
        if let Self::App(node) = self { node.height } else { 0 }
    }

    /// A part that is shared counts each time, as it does for whatever walks the term.
    pub(crate) fn size(&self) -> u32 {
        if let Self::App(node) = self { node.size } else { 1 }
    }

    pub(crate) fn rebuilt(head: Head, arguments: impl IntoIterator<Item = Self>) -> Self {
        if head.is_join() { Self::join(head, arguments) } else { Self::app(head, arguments) }
    }

    /// Replaces each outermost part, other than a value, for which `replace` has a term.
    pub(crate) fn replaced(&self, replace: &mut impl FnMut(&Self) -> Option<Self>) -> Self {
        if self.is_value() {
            return self.clone();
        }
        replace(self).unwrap_or_else(|| match self.head() {
            Some(head) => Self::rebuilt(head, self.arguments().iter().map(|a| a.replaced(replace))),
            None => self.clone(),
        })
    }

    /// With its variables numbered from `base`.
    pub(crate) fn shifted(&self, base: VarId) -> Self {
        self.replaced(&mut |part| part.variable().map(|own| Self::Var(own + base)))
    }

    pub fn variable(&self) -> Option<VarId> {
        if let Self::Var(variable) = self { Some(*variable) } else { None }
    }

    /// Appends the variables that are not listed yet, from left to right.
    pub(crate) fn add_variables(&self, variables: &mut Vec<VarId>) {
        match self {
            Self::Var(own) if !variables.contains(own) => variables.push(*own),
            Self::App(node) if !node.is_value => {
                node.arguments.iter().for_each(|argument| argument.add_variables(variables));
            }
            _ => {}
        }
    }

    pub(crate) fn variables_of<'a>(terms: impl IntoIterator<Item = &'a Self>) -> Vec<VarId> {
        let mut variables = Vec::new();
        terms.into_iter().for_each(|term| term.add_variables(&mut variables));
        variables
    }

    pub(crate) fn mentions(&self, variable: VarId) -> bool {
        self.variable() == Some(variable)
            || !self.is_value() && self.arguments().iter().any(|own| own.mentions(variable))
    }

    /// Whether this or any term in it passes the test.
    pub fn any(&self, test: &mut impl FnMut(&Self) -> bool) -> bool {
        test(self) || self.arguments().iter().any(|argument| argument.any(test))
    }
}
