//! Sorts, operations and equations.

use tioco_model::Span;

use crate::{Head, Object, OpId, Term};

pub type SortId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Truth,
    Natural,
    Integer,
    Duration,
    Text,
    Algebraic,
    Object,
    Formula,
    Stimulus,
    Observation,
}

#[derive(Clone, Debug)]
pub struct Sort {
    pub name: String,
    pub kind: Kind,
    pub generators: Vec<OpId>,
    /// Those directly below it.
    pub subsorts: Vec<SortId>,
}

/// A piece of mixfix notation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Word(String),
    Hole,
}

impl Part {
    pub fn word(&self) -> Option<&str> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct Op {
    /// Its first word.
    pub name: String,
    pub(crate) parts: Vec<Part>,
    pub parameters: Vec<SortId>,
    pub result: SortId,
    pub(crate) equations: Vec<Equation>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct Equation {
    pub variables: Vec<SortId>,
    pub patterns: Vec<Term>,
    pub condition: Term,
    pub result: Term,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub struct Signature {
    pub(crate) sorts: Vec<Sort>,
    pub(crate) ops: Vec<Op>,
    /// The objects that the chosen context declares.
    pub(crate) objects: Vec<(String, Object)>,
    /// Texts that only a [`Background`](crate::Background) mentions.
    pub(crate) texts: Vec<String>,
}

impl Signature {
    /// The library declares these first.
    pub const BOOLEAN: SortId = 0;
    pub const NATURAL: SortId = 1;
    pub const STRING: SortId = 2;
    pub const INTEGER: SortId = 3;
    pub const DURATION: SortId = 4;
    pub const FORMULA: SortId = 5;
    pub const STIMULUS: SortId = 6;
    pub const OBSERVATION: SortId = 7;

    pub fn sort(&self, sort: SortId) -> &Sort {
        &self.sorts[sort as usize]
    }

    pub fn op(&self, op: OpId) -> &Op {
        &self.ops[op as usize]
    }

    pub fn kind(&self, sort: SortId) -> Kind {
        self.sort(sort).kind
    }

    pub(crate) fn add_sort(&mut self, name: &str, kind: Kind) -> SortId {
        self.sorts.push(Sort { name: name.into(), kind, generators: vec![], subsorts: vec![] });
        self.sorts.len() as SortId - 1
    }

    pub(crate) fn add_op(
        &mut self,
        parts: Vec<Part>,
        parameters: Vec<SortId>,
        result: SortId,
        span: &Span,
    ) -> OpId {
        let name = parts.iter().find_map(Part::word).unwrap_or("_").into();
        self.ops.push(Op {
            name,
            parts,
            parameters,
            result,
            equations: vec![],
            span: span.clone(),
        });
        self.ops.len() as OpId - 1
    }

    /// A sort, and all that `next` leads to from it.
    fn reached(&self, sort: SortId, next: impl Fn(&Sort) -> Vec<SortId>) -> Vec<SortId> {
        let (mut all, mut done) = (vec![sort], 0);
        while let Some(&own) = all.get(done) {
            for other in next(self.sort(own)) {
                all.extend((!all.contains(&other)).then_some(other));
            }
            done += 1;
        }
        all
    }

    /// The sort and all its subsorts.
    pub(crate) fn below(&self, sort: SortId) -> Vec<SortId> {
        self.reached(sort, |own| own.subsorts.clone())
    }

    /// Whether a value of a sort may be, or have a part, of the other.
    pub(crate) fn may_contain(&self, sort: SortId, part: SortId) -> bool {
        let parts = |own: &Sort| {
            let parameters = own.generators.iter().flat_map(|&op| &self.op(op).parameters);
            parameters.chain(&own.subsorts).copied().collect()
        };
        self.reached(sort, parts).contains(&part)
    }

    pub(crate) fn fits(&self, sort: SortId, wanted: SortId) -> bool {
        sort == wanted
            || !self.sort(wanted).subsorts.is_empty() && self.below(wanted).contains(&sort)
    }

    /// Whether a term that starts with a constructor is of this sort.
    pub(crate) fn has(&self, sort: SortId, term: &Term) -> bool {
        let is_own = |sort: SortId| match (term, self.kind(sort)) {
            (Term::Bool(_), Kind::Truth) | (Term::Text(_), Kind::Text) => true,
            (Term::Int(value), Kind::Natural | Kind::Duration) => *value >= 0,
            (Term::Int(_), Kind::Integer) => true,
            (Term::Object(object), _) => object.class == sort,
            (_, Kind::Formula | Kind::Stimulus | Kind::Observation) => true,
            _ => matches!(term.head(), Some(Head::Generator(op)) if self.op(op).result == sort),
        };
        is_own(sort)
            || !self.sort(sort).subsorts.is_empty() && self.below(sort).into_iter().any(is_own)
    }

    /// Whether the solver can stand one integer for a value.
    pub(crate) fn is_scalar(&self, sort: SortId) -> bool {
        let Sort { kind, generators, subsorts, .. } = self.sort(sort);
        match kind {
            Kind::Algebraic => {
                subsorts.is_empty()
                    && !generators.is_empty()
                    && generators.iter().all(|&op| self.op(op).parameters.is_empty())
            }
            Kind::Object | Kind::Formula | Kind::Stimulus | Kind::Observation => false,
            _ => true,
        }
    }
}
