//! The ways of writing a term that a module declares or can see.

use crate::rewrite::native;
use crate::signature::Part;
use crate::{Head, Signature, SortId, Term};

/// How tightly notations bind.
pub(super) mod level {
    pub const NOT: u8 = 3;
    pub const COMPARISON: u8 = 4;
    pub const OTHER_INFIX: u8 = 5;
    pub const PREFIX: u8 = 8;
    pub const CLOSED: u8 = 9;
}

/// How a notation makes its term.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Build {
    Apply(Head),
    /// With the two arguments exchanged.
    Swapped(Head),
    Constant(Term),
    Successor,
    Negative,
}

#[derive(Clone, Debug)]
pub(crate) struct Notation {
    pub parts: Vec<Part>,
    pub parameters: Vec<SortId>,
    pub result: SortId,
    pub build: Build,
    pub is_public: bool,
}

impl Notation {
    /// Its level, and the least that the holes at its left and right ends take.
    pub(super) fn levels(&self) -> (u8, u8, u8) {
        let infix = |own| (own, own, own + 1);
        match &self.parts[..] {
            _ if matches!(self.build, Build::Apply(Head::Port(_))) => (0, 0, 0),
            [Part::Hole, Part::Word(word), Part::Hole] => match word.as_str() {
                "or" | "xor" => infix(1),
                "and" => infix(2),
                "=" | "<" | "<=" | ">" | ">=" | "<>" => {
                    (level::COMPARISON, level::OTHER_INFIX, level::OTHER_INFIX)
                }
                "+" | "-" => infix(6),
                "*" | "/" => infix(7),
                _ => (level::OTHER_INFIX, level::OTHER_INFIX, level::OTHER_INFIX),
            },
            [Part::Word(word), Part::Hole] if word == "not" => (level::NOT, 0, level::NOT),
            [Part::Hole, .., Part::Hole] => {
                (level::OTHER_INFIX, level::OTHER_INFIX, level::OTHER_INFIX)
            }
            [Part::Hole, ..] | [.., Part::Hole] => (level::PREFIX, level::PREFIX, level::PREFIX),
            _ => (level::CLOSED, 0, 0),
        }
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.parts.iter().any(|part| part.word() == Some(word))
    }

    pub(super) fn make(&self, arguments: &[Term]) -> Term {
        let (head, arguments) = match &self.build {
            Build::Apply(head) => (*head, arguments.to_vec()),
            Build::Swapped(head) => (*head, arguments.iter().rev().cloned().collect()),
            Build::Constant(term) => return term.clone(),
            Build::Successor => (Head::Add, vec![arguments[0].clone(), Term::Int(1)]),
            Build::Negative => (Head::Sub, vec![Term::Int(0), arguments[0].clone()]),
        };
        // Folding makes `3 - 1` one reading, whatever sort its numerals have.
        native(head, arguments.iter().cloned().collect())
            .unwrap_or_else(|_| Term::app(head, arguments))
    }
}

/// What a module can see.
#[derive(Clone)]
pub(crate) struct Grammar<'a> {
    pub signature: &'a Signature,
    pub sorts: Vec<SortId>,
    pub notations: Vec<&'a Notation>,
    /// Variables and objects, which hide constants of the same name.
    pub names: Vec<(String, Term, SortId)>,
    /// The methods and the gates that formulas are about.
    pub focus: Option<[Vec<&'a Notation>; 2]>,
}
