//! The checks of [`check_model`] on a system, without its product.
//!
//! A group of parts that gets any input at any time does all that those parts do in the system, so
//! what never happens in the group never happens at all. Receptions are judged for each sender and
//! receiver, and errors and dead ends for each part. A group grows only while it shows a fault.
//! That time goes on is then argued from the parts' cycles, in [`zeno`].

mod deadlocks;
mod progress;
mod prover;
mod walk;
mod zeno;

use tioco_model::{Formula, Network, Parts, Query, Verdict};
use tioco_solve::Solver;

pub(crate) use self::deadlocks::is_locally_deadlock_free;
use self::prover::Prover;
pub(crate) use self::zeno::may_spin;
use super::{Finding, Health, Limits, Receptions, check_model, check_query};

/// The product of up to this many parts is tried first, since it also shows every dead edge.
const FEW_PARTS: usize = 8;
/// The product of up to this many parts is explored to the end if nothing else decides.
const SOME_PARTS: usize = 12;
/// Work, as [`successors`] counts it: for a first look at the product, and for a last one.
const GLANCE: usize = 20_000_000;
const LAST_RESORT: usize = 1_000_000_000;
/// A look at the product of many parts may take this many successors for each.
const TURNS: usize = 16;
/// The work for a group that had to grow: before random runs are tried, and after.
const PATIENCE: [usize; 2] = [1_000_000, 200_000_000];

#[derive(Clone, Debug)]
pub struct Fit {
    pub health: Health,
    pub method: Method,
    /// The parts that the runs speak of, unless that is the whole system.
    pub shown: Option<Network>,
    /// With an open verdict: what goes wrong if the parts in `shown` get any input at any time.
    pub suspicion: Option<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// The product was explored.
    Whole,
    /// This many groups were explored, the largest of this many parts.
    Local { parts: usize, groups: usize, largest: usize },
}

impl Fit {
    pub fn verdict(&self) -> Verdict {
        self.health.verdict()
    }

    pub fn of_whole(health: Health) -> Self {
        Self { health, method: Method::Whole, shown: None, suspicion: None }
    }
}

/// Looks for errors of range, unspecified receptions and time-locks, in the cheapest way that
/// decides. A fault is always one of the whole system.
pub fn check_fit(network: &Network, solver: &Solver, limits: &mut Limits) -> Fit {
    let parts = Parts::of(network);
    let whole = |limits: &mut Limits, ration: usize| {
        Fit::of_whole(limits.rationed(ration, |limits| {
            check_model(network, Receptions::MustBeSpecified, solver, limits)
        }))
    };
    let decided = |fit: Fit| Some(fit).filter(|fit| fit.health.unknown.is_none());
    if parts.count() <= 1 {
        return whole(limits, usize::MAX);
    }
    if parts.count() <= FEW_PARTS
        && let Some(fit) = decided(whole(limits, successors(network, GLANCE)))
    {
        return fit;
    }
    let local = locally(&parts, solver, limits, &|limits| at_a_glance(&parts, solver, limits));
    if local.verdict() != Verdict::Inconclusive {
        return local;
    }
    if parts.count() <= SOME_PARTS {
        return whole(limits, usize::MAX);
    }
    let last = whole(limits, successors(network, LAST_RESORT));
    if last.verdict() == Verdict::Inconclusive { local } else { last }
}

/// The proof from the product of many parts, if that is small. So it is where they take turns, as
/// in a ring, and then no group of them fits alone.
fn at_a_glance(parts: &Parts, solver: &Solver, limits: &mut Limits) -> Option<Fit> {
    let network = parts.network();
    let ration = successors(network, GLANCE).max(TURNS * parts.count());
    let passing = |receptions, limits: &mut Limits| {
        Some(check_model(network, receptions, solver, limits))
            .filter(|it| it.verdict() == Verdict::Pass)
    };
    (parts.count() > FEW_PARTS).then_some(())?;
    limits.rationed(ration, |limits| passing(Receptions::Only, limits))?;
    passing(Receptions::MustBeSpecified, limits).map(Fit::of_whole)
}

/// Whether such a look shows that the parts fit, and never come to a halt.
pub(crate) fn runs_at_a_glance(parts: &Parts, solver: &Solver, limits: &mut Limits) -> bool {
    let query = Query::Invariantly(Formula::Deadlocked(false));
    at_a_glance(parts, solver, limits).is_some()
        && check_query(parts.network(), &query, solver, limits).outcome.verdict() == Verdict::Pass
}

/// As [`check_fit`], but inconclusive where only the product could decide.
pub fn check_fit_locally(network: &Network, solver: &Solver, limits: &mut Limits) -> Fit {
    locally(&Parts::of(network), solver, limits, &|_| None)
}

/// The parts that could not be shown to fit, if there are any.
pub(crate) fn suspects(parts: &Parts, solver: &Solver, limits: &mut Limits) -> Option<Vec<usize>> {
    Prover::new(parts, solver, limits, PATIENCE[0]).prove().err().map(|doubt| doubt.parts)
}

/// `shortcut` is tried at the first doubt, before anything that takes long.
fn locally(
    parts: &Parts,
    solver: &Solver,
    limits: &mut Limits,
    shortcut: &dyn Fn(&mut Limits) -> Option<Fit>,
) -> Fit {
    let mut attempt = |patience: usize, is_first: bool| {
        let mut prover = Prover::new(parts, solver, limits, patience);
        let outcome = prover.prove();
        let (mut health, method) = prover.summary(outcome.is_ok());
        let Err(doubt) = outcome else { return (Fit { method, ..Fit::of_whole(health) }, false) };
        if is_first && let Some(fit) = shortcut(limits) {
            return (fit, false);
        }
        if is_first
            && let Ok(Some((fault, group))) = walk::find_fault(parts, &doubt.parts, solver, limits)
        {
            health.faults.push(fault);
            return (Fit { health, method, shown: Some(group), suspicion: None }, false);
        }
        health.unknown = Some(doubt.reason);
        let shown = Some(parts.group(&doubt.parts).network);
        (Fit { health, method, shown, suspicion: doubt.finding }, doubt.was_cut_short)
    };
    match attempt(PATIENCE[0], true) {
        (_, true) => attempt(PATIENCE[1], false).0,
        (fit, false) => fit,
    }
}

/// How many successors of a network take about this much work.
pub(super) fn successors(network: &Network, work: usize) -> usize {
    work / (network.dimension().pow(2) + network.slots.len() + 400)
}
