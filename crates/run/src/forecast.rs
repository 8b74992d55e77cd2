//! When an input can be sent and how long an output may take, with the link's tolerance in mind.

use tioco_engine::Halt;
use tioco_engine::estimate::{Outlook, Times, Unseen};
use tioco_engine::semantics::{EdgeId, Move};
use tioco_model::time::MILLISECOND;
use tioco_model::{Message, Nanos, Tolerance};

use crate::Judge;

/// All zero in virtual time.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Margins {
    /// An input arrives at most this long after the time planned for it.
    pub lead: Nanos,
    /// It may seem to arrive this much before.
    pub lag: Nanos,
}

impl Margins {
    pub fn new(tolerance: Tolerance, is_virtual: bool) -> Self {
        /// For waking up and writing.
        const OWN_DELAY: Nanos = 2 * MILLISECOND;
        let own = if is_virtual { 0 } else { OWN_DELAY };
        Self { lead: tolerance.latency + tolerance.resolution + own, lag: tolerance.resolution }
    }

    pub fn round_trip(self) -> Nanos {
        2 * self.lead
    }
}

/// The future of both models if the program stays silent.
#[derive(Default)]
pub(crate) struct Forecast {
    pub margins: Margins,
    pub now: Nanos,
    pub specification: Outlook,
    pub environment: Option<Outlook>,
    arrival: Outlook,
}

impl Forecast {
    /// About two months: as far as a tester ever looks or waits at once.
    pub const FAR: Nanos = 1 << 52;

    pub fn update(&mut self, judge: &mut Judge, now: Nanos, until: Nanos) -> Result<(), Halt> {
        self.now = now;
        judge.specification.look_ahead((now, until), Unseen::Never, &mut self.specification)?;
        if let Some(environment) = &mut judge.environment {
            let outlook = self.environment.get_or_insert_default();
            environment.estimate.look_ahead((now, until), Unseen::Never, outlook)?;
        }
        Ok(())
    }

    /// By when the program must have shown an output, if it must.
    pub fn deadline(&self) -> Option<Nanos> {
        deadline(&self.specification, self.now)
    }

    /// By when the tester should have sent an input, if it must.
    pub fn own_deadline(&self) -> Option<Nanos> {
        Some(deadline(self.environment.as_ref()?, self.now)? - self.margins.lead)
    }

    /// Late enough to convict a program that missed `deadline`, and to see a narrow miss.
    pub fn past(&self, deadline: Nanos) -> Nanos {
        deadline + self.margins.round_trip() + ((deadline - self.now) / 4).max(2 * MILLISECOND)
    }

    /// Cuts a wait short where the environment could not keep silent.
    pub fn within_environment(&self, until: Nanos) -> Nanos {
        let known = self.environment.as_ref().map(|outlook| outlook.until);
        until.min(self.own_deadline().or(known).unwrap_or(until)).max(self.now)
    }

    /// When `input` can be sent, so that it is specified however long it is under way. With an
    /// `edge`, that edge must be able to take it.
    pub fn sending_times(
        &self,
        judge: &mut Judge,
        input: &Message,
        edge: Option<EdgeId>,
    ) -> Result<Times, Halt> {
        let Margins { lead, lag } = self.margins;
        let wanted = |step: &Move| edge.is_none_or(|edge| step.edges.contains(&edge));
        // The specification may well have an error on an input that its environment never sends.
        let allowed = self.allowed_times(judge, input)?;
        if allowed.as_ref().is_some_and(Times::is_empty) {
            return Ok(Times::default());
        }
        let times = judge.specification.times_for(&self.specification, input, wanted)?;
        let safe = times.taken.without(&times.refused.moved(-lead, lag));
        let Some(allowed) = allowed else { return Ok(safe) };
        let comfortable = safe.intersection(&allowed.moved(lag, -lead));
        // A window narrower than the latency can only be aimed at.
        Ok(if comfortable.is_empty() {
            safe.intersection(&allowed.moved(-lead / 2, -lead / 2))
        } else {
            comfortable
        })
    }

    /// When the environment may send `input`, if there is a model of it.
    fn allowed_times(&self, judge: &mut Judge, input: &Message) -> Result<Option<Times>, Halt> {
        let (Some(environment), Some(outlook)) = (&mut judge.environment, &self.environment) else {
            return Ok(None);
        };
        let Some(output) = environment.translate(input) else { return Ok(Some(Times::default())) };
        Ok(Some(environment.estimate.times_for(outlook, &output, |_| true)?.taken))
    }

    /// The last check on the wall clock, just before sending.
    pub fn is_safe(
        &mut self,
        judge: &mut Judge,
        now: Nanos,
        input: &Message,
        unseen: Unseen,
    ) -> Result<bool, Halt> {
        let arrival = (now - self.margins.lag, now + self.margins.lead);
        judge.specification.look_ahead(arrival, unseen, &mut self.arrival)?;
        let times = judge.specification.times_for(&self.arrival, input, |_| true)?;
        if times.taken.is_empty() || !times.refused.is_empty() {
            return Ok(false);
        }
        let Some(environment) = &mut judge.environment else { return Ok(true) };
        let Some(output) = environment.translate(input) else { return Ok(false) };
        environment.estimate.look_ahead(arrival, Unseen::Never, &mut self.arrival)?;
        Ok(!environment.estimate.times_for(&self.arrival, &output, |_| true)?.taken.is_empty())
    }

    /// The times at which a clock reaches a bound of an edge from a possible state.
    pub fn landmarks(
        &self,
        judge: &mut Judge,
        prospect: usize,
        more: &[EdgeId],
        times: &mut Vec<Nanos>,
    ) {
        let prospect = self.specification.get(prospect);
        let edges =
            judge.specification.semantics().edges_from(prospect.state).chain(more.iter().copied());
        let edges: smallvec::SmallVec<[EdgeId; 32]> = edges.collect();
        judge.specification.landmarks(prospect, &edges, times);
    }
}

fn deadline(outlook: &Outlook, now: Nanos) -> Option<Nanos> {
    match outlook.latest {
        Some(latest) => (latest < outlook.until).then_some(latest),
        None => Some(now),
    }
}
