//! What each relation demands after a trace that both machines have.

use std::fmt;
use std::str::FromStr;

use tioco_model::mealy::Mealy;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Relation {
    /// Each input that the specification surely defines is surely answered, as it allows.
    #[default]
    Cioco,
    /// The same traces.
    Equivalence,
    /// Each input that the specification may define has the same outputs in both.
    QuasiEquivalence,
    /// Each trace of the implementation is one of the specification.
    Reduction,
    /// Each input that the specification may define has some of its outputs, and no others.
    QuasiReduction,
}

impl Relation {
    pub const ALL: [Self; 5] = [
        Self::Cioco,
        Self::Equivalence,
        Self::QuasiEquivalence,
        Self::Reduction,
        Self::QuasiReduction,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cioco => "cioco",
            Self::Equivalence => "equivalence",
            Self::QuasiEquivalence => "quasi-equivalence",
            Self::Reduction => "reduction",
            Self::QuasiReduction => "quasi-reduction",
        }
    }

    /// Whether on these machines it amounts to equal traces over some fixed set of inputs.
    pub(super) fn is_an_equivalence(self, implementation: &Mealy, specification: &Mealy) -> bool {
        let deterministic =
            || implementation.nondeterminism().or(specification.nondeterminism()).is_none();
        match self {
            Self::Equivalence => true,
            Self::QuasiEquivalence => specification.is_complete(),
            Self::Cioco | Self::QuasiReduction => specification.is_complete() && deterministic(),
            Self::Reduction => implementation.is_complete() && deterministic(),
        }
    }
}

impl fmt::Display for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Relation {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            format!("`{name}` is not a relation between Mealy machines: choose from {known}")
        })
    }
}
