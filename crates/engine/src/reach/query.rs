//! Answering a query.

use tioco_model::{Formula, Network, Query, Verdict};
use tioco_solve::Solver;

use super::abstraction::Fidelity;
use super::search::{Search, untimed};
use super::space::{Space, Unpacked};
use super::{Finding, Limits, Progress, Run, Stop, concretise, cycles, formula, refining};

/// How many paths that stopwatches may have made up are tried before giving up.
const MAX_ATTEMPTS: usize = 64;

#[derive(Clone, Debug)]
pub struct Answer {
    pub outcome: Outcome,
    /// The size of the search when it ended.
    pub progress: Progress,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// With a witness, for `E<>` and `E[]`.
    Holds(Option<Run>),
    /// With a counterexample, for `A[]`, `A<>` and `-->`.
    Fails(Option<Run>),
    /// The search met an error of the model, such as a value out of range.
    Error(Finding),
    Unknown(String),
}

impl Outcome {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Holds(_) => Verdict::Pass,
            Self::Fails(_) | Self::Error(_) => Verdict::Fail,
            Self::Unknown(_) => Verdict::Inconclusive,
        }
    }

    pub fn run(&self) -> Option<&Run> {
        match self {
            Self::Holds(run) | Self::Fails(run) => run.as_ref(),
            Self::Error(finding) => Some(&finding.run),
            Self::Unknown(_) => None,
        }
    }
}

/// The run that decides a query.
enum Wanted {
    Reaching(Formula),
    /// A maximal run on which `avoided` never holds, from the start or from where `cause` holds.
    Avoiding {
        cause: Option<Formula>,
        avoided: Formula,
    },
}

pub fn check_query(
    network: &Network,
    query: &Query,
    solver: &Solver,
    limits: &mut Limits,
) -> Answer {
    let avoiding = |cause, avoided| Wanted::Avoiding { cause, avoided };
    let (mut wanted, is_witness) = match query.clone() {
        Query::Possibly(p) => (Wanted::Reaching(p), true),
        Query::Invariantly(p) => (Wanted::Reaching(p.negated()), false),
        Query::PotentiallyAlways(p) => (avoiding(None, p.negated()), true),
        Query::Eventually(p) => (avoiding(None, p), false),
        Query::LeadsTo(p, q) => (avoiding(Some(p), q), false),
    };
    let (fidelity, mut formulas) = match &mut wanted {
        Wanted::Reaching(goal) => (Fidelity::Reachability, vec![goal]),
        Wanted::Avoiding { cause, avoided } => {
            (Fidelity::Behaviour, cause.iter_mut().chain([avoided]).collect())
        }
    };
    let mut space = Space::new(network.clone(), &mut formulas, fidelity, solver.clone());
    let found = refining(|| match &wanted {
        Wanted::Reaching(goal) => reach(&mut space, goal, limits),
        Wanted::Avoiding { cause: None, avoided } => {
            cycles::from_start(&mut space, avoided, limits)
        }
        Wanted::Avoiding { cause: Some(cause), avoided } => {
            cycles::after(&mut space, cause, avoided, limits)
        }
    });
    let outcome = match found {
        Ok(run) if run.is_some() == is_witness => Outcome::Holds(run),
        Ok(run) => Outcome::Fails(run),
        Err(Ok(finding)) => Outcome::Error(*finding),
        Err(Err(reason)) => Outcome::Unknown(reason),
    };
    Answer { outcome, progress: limits.progress }
}

/// The coarser abstraction does not preserve deadlocks. It is tried first all the same, on zones
/// around all that each state stands for, until it points at a deadlock that is not there.
fn reach(space: &mut Space, goal: &Formula, limits: &mut Limits) -> Result<Option<Run>, Stop> {
    let is_rough =
        formula::mentions_deadlock(goal) && space.abstraction.fidelity == Fidelity::Reachability;
    let mut attempts = 0;
    let doubt = |space: &Space| Stop::from(untimed(space, "that decides the query"));
    let inspect = |search: &Search, space: &mut Space, _: &mut Limits, node, at: &Unpacked| {
        let enclosure = is_rough.then(|| space.enclosure(at)).transpose()?;
        if space.holding(goal, &at.state, enclosure.as_ref().unwrap_or(&at.zone))?.is_empty() {
            return Ok(None);
        }
        let path = search.path(space, node)?;
        let run =
            concretise(&mut space.semantics, &path.start, &path.moves, formula::exactly(goal))?;
        if run.is_none() && is_rough {
            space.abstraction.fidelity = Fidelity::Behaviour;
            return Err(Stop::Refined);
        }
        attempts += 1;
        if run.is_none() && attempts == MAX_ATTEMPTS { Err(doubt(space)) } else { Ok(run) }
    };
    match Search::new(space)?.run(space, limits, inspect, |_| {})? {
        None if attempts > 0 => Err(doubt(space)),
        run => Ok(run),
    }
}
