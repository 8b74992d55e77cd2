//! Running several components together.
//!
//! The online tester drives the [`Assembly`] as if it were one program, by a model of the whole.
//! That model only steers. Verdicts come from one judge for each member, which sees exactly what
//! that member was given and when, so that passing messages on cannot make a correct one fail.

mod assembly;
mod seat;

use tioco_model::{Nanos, Trace, Verdict};

use self::assembly::Assembly;
use self::seat::Seat;
use crate::episode::Episode;
use crate::shrink::shrink;
use crate::{Blame, Finding, Judge, Link, LinkError, Outcome, Progress, Tally, TestOptions, test};

/// Taking a program back in time costs its whole episode, so episodes are then kept this short.
const REWOUND_STEPS: u64 = 256;
/// A run proves nothing if it is abandoned once in this many events.
const EVENTS_PER_ABANDONMENT: u64 = 10;

pub struct Member {
    pub name: String,
    pub link: Box<dyn Link>,
    pub judge: Judge,
    /// For each of its actions, the wire that carries it. A wire is an action of the whole, or a
    /// larger number for a message that the whole does not show.
    pub wires: Vec<Option<usize>>,
    /// A model stands in for its program.
    pub is_played: bool,
    /// Its link answers [`Link::silent_for`].
    pub can_foresee: bool,
}

pub struct Incident {
    /// The member whose judge objected.
    pub member: usize,
    pub blame: Blame,
    /// The run as that member saw it.
    pub outcome: Outcome,
    /// The run of the whole.
    pub trace: Trace,
}

pub struct Integration {
    pub incident: Option<Incident>,
    /// Why a run without an incident is still no pass.
    pub doubt: Option<String>,
    pub tally: Tally,
}

impl Integration {
    pub fn verdict(&self) -> Verdict {
        match (&self.incident, &self.doubt) {
            (Some(_), _) => Verdict::Fail,
            (None, Some(_)) => Verdict::Inconclusive,
            (None, None) => Verdict::Pass,
        }
    }
}

/// Time is virtual if it is so for every member. Coverage is not required here.
pub fn integrate(
    whole: &mut Judge,
    members: &mut [Member],
    options: &TestOptions,
    progress: &mut dyn FnMut(Progress),
) -> Result<Integration, LinkError> {
    let is_played: Vec<_> = members.iter().map(|member| member.is_played).collect();
    let is_foreseen = members.iter().all(|member| member.can_foresee);
    let seats = members.iter_mut().map(|Member { name, link, judge, wires, .. }| {
        Seat::new(name, wires, Episode::new(&mut **link, judge))
    });
    let mut assembly = Assembly::new(seats.collect(), whole.network().actions.len());
    let is_virtual = assembly.is_virtual();
    let (steps, duration) = options.budget(is_virtual);
    let slice = if is_virtual && !is_foreseen { REWOUND_STEPS } else { u64::MAX };

    let (mut tally, mut abandoned, mut limit) = (Tally::default(), None, None);
    let (mut seed, shrink_time) = (options.seed, options.shrink_time.filter(|_| is_virtual));
    while tally.steps < steps && assembly.elapsed() < duration.unwrap_or(Nanos::MAX) {
        let options = TestOptions {
            seed,
            steps: Some(slice.min(steps - tally.steps)),
            duration: duration.map(|duration| duration - assembly.elapsed()),
            require_cover: None,
            shrink_time: None,
        };
        let outcome = test(whole, &mut assembly, &options, progress)?;
        // The whole also fails when two messages cross, which is nobody's fault.
        let is_fault = assembly.incident.is_some() && outcome.verdict() == Verdict::Fail;
        if let Some(time) = shrink_time.filter(|_| is_fault) {
            let mut episode = Episode::new(&mut assembly, whole);
            episode.symbols = outcome.symbols.clone();
            shrink(&mut episode, outcome.clone(), time, progress);
        }
        let closed = assembly.close();
        tally += Tally { steps: outcome.tally.steps.max(1), ..outcome.tally };
        seed = seed.wrapping_add(1 << 32);
        let cut_short = match (assembly.abandoned.take(), closed, outcome.finding) {
            _ if assembly.incident.is_some() => break,
            (Some(why), ..) => Some(why),
            (_, Err(error @ LinkError::Setup(_)), _) => return Err(error),
            (.., Some(Finding::ModelError(error))) => {
                return Err(LinkError::Setup(error.to_string()));
            }
            (_, Err(error), _) => {
                limit = Some(error.to_string());
                break;
            }
            (.., Some(Finding::Open(why))) if !outcome.is_complete => {
                limit = Some(why);
                break;
            }
            (.., Some(Finding::Violation(_) | Finding::OutsideEnvironment(_))) => {
                Some("the delays of passing messages on led off the model of the whole".into())
            }
            (.., Some(Finding::Open(_)) | None) => None,
        };
        tally.inconclusive_episodes += u64::from(cut_short.is_some());
        abandoned = cut_short.or(abandoned);
    }

    let is_patchy =
        tally.inputs + tally.outputs < EVENTS_PER_ABANDONMENT * tally.inconclusive_episodes;
    let mut real = assembly.seats.iter().zip(is_played).filter(|(_, is_played)| !is_played);
    let idle = real.find(|(seat, _)| seat.episode.tally.steps == 0).map(|(seat, _)| seat.name);
    let is_approximate =
        assembly.seats.iter().any(|seat| seat.episode.judge.estimate().is_approximate());
    let doubt = limit
        .or(is_patchy.then(|| {
            let why = abandoned.as_deref().unwrap_or("inputs crossed outputs");
            format!("too many episodes were cut short: {why}")
        }))
        .or(idle.map(|name| format!("`{name}` had no input or output")))
        .or(is_approximate.then(|| "stopwatches were over-approximated".into()))
        .or((whole.has_purpose() && tally.accepted == 0)
            .then(|| "the purpose was not reached".into()));
    Ok(Integration { incident: assembly.incident, doubt, tally })
}
