//! The checks that need no query.

use hashbrown::HashSet;
use tioco_model::{Diagnostic, Network, Span, Verdict};
use tioco_solve::Solver;

use super::abstraction::Fidelity;
use super::receptions::Listener;
use super::search::Search;
use super::space::{Space, Unpacked};
use super::{Finding, Limits, Progress, Stop, refining, time_locks};
use crate::Halt;
use crate::semantics::Move;

/// What it means when a receiver has no edge for what a sender may send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receptions {
    /// The sender waits, as on UPPAAL's channels.
    MayBlock,
    /// It is a fault, as between components.
    MustBeSpecified,
    /// The same, and time-locks and dead edges are not looked for: a part of a system may well
    /// have some that the whole has not.
    Only,
}

#[derive(Clone, Debug, Default)]
pub struct Health {
    /// Unspecified receptions, at most one for each sending edge and receiver; or else a time-lock.
    /// An error such as a value out of range ends the search, and comes last.
    pub faults: Vec<Finding>,
    /// A warning for each edge that is never taken. Empty unless the search was complete.
    pub dead_edges: Vec<Diagnostic>,
    /// Why the checks are incomplete, if they are.
    pub unknown: Option<String>,
    pub progress: Progress,
}

impl Health {
    pub fn verdict(&self) -> Verdict {
        match (&self.faults[..], &self.unknown) {
            ([_, ..], _) => Verdict::Fail,
            ([], Some(_)) => Verdict::Inconclusive,
            ([], None) => Verdict::Pass,
        }
    }
}

/// Looks for errors of range, unspecified receptions, time-locks and dead edges. Inputs may come
/// at any time, and may never come.
pub fn check_model(
    network: &Network,
    receptions: Receptions,
    solver: &Solver,
    limits: &mut Limits,
) -> Health {
    let mut extended = network.clone();
    // Nothing reads it; the check for time-locks measures with it.
    extended.add_clock("time".into(), &network.span);
    let mut space = Space::new(extended, &mut [], Fidelity::Behaviour, solver.clone());
    let mut health = Health::default();
    match refining(|| examine(&mut space, receptions, limits, &mut health)) {
        Ok(()) => {}
        Err(Ok(error)) => health.faults.push(*error),
        Err(Err(reason)) => health.unknown = Some(reason),
    }
    Health { progress: limits.progress, ..health }
}

fn examine(
    space: &mut Space,
    receptions: Receptions,
    limits: &mut Limits,
    health: &mut Health,
) -> Result<(), Stop> {
    *health = Health::default();
    let mut listener = (receptions != Receptions::MayBlock)
        .then(|| Listener::new(&space.semantics, |_| true))
        .flatten();
    let processes = space.network().processes.iter();
    let mut taken: Vec<_> = processes.map(|process| vec![false; process.edges.len()]).collect();
    let inspect = |search: &Search, space: &mut Space, _: &mut Limits, node, at: &Unpacked| {
        if let Some(listener) = &mut listener {
            listener.inspect(search, space, node, at, &mut health.faults)?;
        }
        Ok(None::<()>)
    };
    let note = |step: &Move| {
        step.edges.iter().for_each(|id| taken[id.process as usize][id.edge as usize] = true)
    };
    let mut search = Search::new(space)?;
    search.run(space, limits, inspect, note)?;
    // A blocked sender stops time and leaves edges untaken, which would only say the same again.
    if receptions == Receptions::Only || !health.faults.is_empty() {
        return Ok(());
    }
    health.dead_edges = dead_edges(space.network(), &taken);
    if space.is_approximate {
        return Err(Halt::limit("time-locks cannot be decided with stopwatches").into());
    }
    health.faults.extend(time_locks::find(&search, space, limits)?);
    Ok(())
}

/// Edges that were written as one, as in a template, are dead only if all of them are.
pub(super) fn dead_edges(network: &Network, taken: &[Vec<bool>]) -> Vec<Diagnostic> {
    let place = |span: &Span| (std::sync::Arc::as_ptr(&span.source), span.range());
    let processes = || network.processes.iter().zip(taken).filter(|(process, _)| !process.observer);
    let edges = || {
        processes()
            .flat_map(|(own, taken)| own.edges.iter().zip(taken).map(move |edge| (own, edge)))
    };
    let mut settled: HashSet<_> =
        edges().filter(|(_, (_, taken))| **taken).map(|(_, (edge, _))| place(&edge.span)).collect();
    let dead = edges()
        .filter(|(own, (edge, _))| !own.is_auxiliary(edge) && settled.insert(place(&edge.span)));
    dead.map(|(process, (edge, _))| {
        let message = format!("this edge of `{}` is never taken", process.name);
        Diagnostic::warning(message).at(&edge.span, "")
    })
    .collect()
}
