//! Questions about the reachable states of a network.

use crate::Condition;

/// A property of one state, with negation pushed inwards.
#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    Holds(Condition),
    /// Whether no move is possible, now or after any delay.
    Deadlocked(bool),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

impl Formula {
    pub fn negated(self) -> Self {
        match self {
            Self::Holds(condition) => Self::Holds(condition.negated()),
            Self::Deadlocked(wanted) => Self::Deadlocked(!wanted),
            Self::All(parts) => Self::Any(parts.into_iter().map(Self::negated).collect()),
            Self::Any(parts) => Self::All(parts.into_iter().map(Self::negated).collect()),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    /// `E<> p`
    Possibly(Formula),
    /// `A[] p`
    Invariantly(Formula),
    /// `A<> p`
    Eventually(Formula),
    /// `E[] p`
    PotentiallyAlways(Formula),
    /// `p --> q`
    LeadsTo(Formula, Formula),
}
