//! What the operators share: their errors, their limit and their way of naming things.

use std::collections::BTreeSet;
use std::fmt;

use super::{Builder, Mealy, Misfit};
use crate::Diagnostic;

/// The most transitions that an operator builds, and the most states that a projection tracks.
pub const MAX_COMPOSED: usize = 5_000_000;

#[derive(Clone, Debug)]
pub enum ComposeError {
    /// The operator does not apply to these machines.
    Misuse(Diagnostic),
    /// The parts can pass messages for ever, without an answer to the outside.
    Livelock(Box<Misfit>),
    /// [`MAX_COMPOSED`] was reached, so nothing is known.
    TooLarge,
}

impl fmt::Display for ComposeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Misuse(diagnostic) => diagnostic.fmt(f),
            Self::Livelock(misfit) => misfit.fmt(f),
            Self::TooLarge => {
                write!(f, "the composition exceeds the limit of {MAX_COMPOSED} transitions")
            }
        }
    }
}

impl std::error::Error for ComposeError {}

impl From<Diagnostic> for ComposeError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Misuse(diagnostic)
    }
}

pub(super) fn within_limit(size: usize) -> Result<(), ComposeError> {
    if size > MAX_COMPOSED { Err(ComposeError::TooLarge) } else { Ok(()) }
}

pub(super) fn require_parts(operator: &str, parts: &[&Mealy]) -> Result<(), Diagnostic> {
    match parts {
        [] => Err(Diagnostic::error(format!("`{operator}` needs at least one machine"))),
        _ => Ok(()),
    }
}

pub(super) fn require_own_inputs(operator: &str, parts: &[&Mealy]) -> Result<(), Diagnostic> {
    for (index, second) in parts.iter().enumerate() {
        for (own, name) in (0..).zip(second.inputs().iter()) {
            let mut earlier = parts[..index].iter();
            if let Some((first, other)) = earlier.find_map(|it| Some((it, it.inputs().find(name)?)))
            {
                let message =
                    format!("`{name}` is an input of both `{}` and `{}`", first.name, second.name);
                return Err(Diagnostic::error(message)
                    .at(second.input_span(own), format!("`{}` takes it here", second.name))
                    .at(first.input_span(other), format!("`{}` takes it here", first.name))
                    .help(format!("under `{operator}`, each input belongs to one machine")));
            }
        }
    }
    Ok(())
}

/// `(a,b)`, or a single member as it is. Quoting keeps different tuples apart.
pub(super) fn tuple<'a>(members: impl IntoIterator<Item = &'a str>) -> String {
    let members: Vec<_> = members.into_iter().collect();
    if let [single] = members[..] {
        return single.into();
    }
    let written = |member: &&str| {
        if member.contains([',', '"']) { format!("{member:?}") } else { (*member).into() }
    };
    format!("({})", members.iter().map(written).collect::<Vec<_>>().join(","))
}

pub(super) fn state_name(parts: &[&Mealy], states: &[u32]) -> String {
    tuple(parts.iter().zip(states).map(|(part, &state)| part.states().get(state)))
}

/// The machine whose initial state is the first one named. `involved` has, by input, the parts that
/// it may move.
pub(super) fn finish(
    builder: Builder,
    operator: &str,
    parts: &[&Mealy],
    involved: Vec<Vec<usize>>,
) -> Mealy {
    let names: Vec<_> = parts.iter().map(|part| part.name.as_str()).collect();
    let mut machine =
        builder.finish(format!("{operator}({})", names.join(", ")), 0, &parts[0].span);
    let leaves = |part: &&Mealy| match part.answerers.concat() {
        none if none.is_empty() => BTreeSet::from([part.name.clone()]),
        inner => BTreeSet::from_iter(inner),
    };
    let leaves: Vec<_> = parts.iter().map(leaves).collect();
    let named =
        |own: Vec<usize>| own.into_iter().flat_map(|part| leaves[part].iter().cloned()).collect();
    machine.answerers = involved.into_iter().map(named).collect();
    machine
}
