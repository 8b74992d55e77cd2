//! Judging records against a specification and, if there is one, a model of the environment.

use tioco_engine::Halt;
use tioco_engine::estimate::{Estimate, MAX_STATES, Offence, Parked, Role, Stop, Violation};
use tioco_engine::reach::{Liveness, edges_in_use, narrow_hidden_choices};
use tioco_engine::semantics::Semantics;
use tioco_model::{
    Action, ActionId, Diagnostic, Direction, Location, Message, Nanos, Network, Observed, Record,
    Timing, Trace,
};
use tioco_solve::Solver;

use crate::Finding;
use crate::recording::Recording;

/// What a program is tested against.
#[derive(Clone)]
pub struct Models {
    pub specification: Network,
    /// Its outputs are the specification's inputs. Inputs that it does not mention are never sent.
    /// The context of a projection also limits the goals of coverage to those that it can reach.
    pub environment: Option<Network>,
    pub purpose: Option<Network>,
    /// The cap on the state estimate.
    pub max_states: usize,
    pub solver: Solver,
}

impl Models {
    pub fn new(specification: Network) -> Self {
        Self {
            specification,
            environment: None,
            purpose: None,
            max_states: MAX_STATES,
            solver: Solver::new(),
        }
    }
}

#[derive(Clone)]
pub struct Judge {
    pub(crate) specification: Estimate,
    pub(crate) environment: Option<Environment>,
    recording: Recording,
}

#[derive(Clone)]
pub(crate) struct Environment {
    pub estimate: Estimate,
    /// For each action of the specification, its namesake here.
    actions: Vec<Option<ActionId>>,
}

/// What a [`Judge`] knows of one run.
#[derive(Default)]
pub(crate) struct ParkedRun(Parked, Option<Box<Parked>>);

impl ParkedRun {
    pub fn values_in_use(&self) -> impl Iterator<Item = i64> {
        self.0.values_in_use().chain(self.1.iter().flat_map(|other| other.values_in_use()))
    }
}

impl Judge {
    pub fn new(models: Models) -> Result<Self, Halt> {
        let Models { mut specification, environment, purpose, max_states, solver } = models;
        let estimate = |network, role| {
            Estimate::new(Semantics::in_nanoseconds(network, solver.clone()), role, max_states)
        };
        let mut in_use = None;
        let environment = match environment {
            None => None,
            Some(mut network) => {
                let actions = mirror(&specification, &mut network)?;
                if network.processes.iter().any(|it| it.role == tioco_model::Role::Context) {
                    narrow_hidden_choices(&mut network);
                    in_use = edges_in_use(&specification, &network, &solver);
                }
                specification.literals.extend(&network.literals);
                Some(Environment { actions, estimate: estimate(network, Role::Environment)? })
            }
        };
        if let Some(purpose) = purpose {
            specification = specification.watched_by(purpose)?;
        }
        let mut specification = estimate(specification, Role::Specification)?;
        in_use.inspect(|in_use| specification.restrict_coverage(in_use));
        Ok(Self { specification, environment, recording: Recording::default() })
    }

    /// The specification, with the purpose that watches it.
    pub fn network(&self) -> &Network {
        self.specification.semantics().network()
    }

    pub fn environment_network(&self) -> Option<&Network> {
        self.environment.as_ref().map(|environment| environment.estimate.semantics().network())
    }

    pub fn estimate(&self) -> &Estimate {
        &self.specification
    }

    /// From now on, keeps the episodes that it judges, up to a million records.
    pub fn record(&mut self) {
        self.recording = Recording::switched_on();
    }

    pub fn recording(&self) -> &[tioco_model::Trace] {
        &self.recording.episodes
    }

    pub fn restart(&mut self, timing: Timing) {
        self.recording.restart(timing);
        self.specification.restart(timing);
        self.environment.iter_mut().for_each(|environment| environment.estimate.restart(timing));
    }

    pub(crate) fn estimates(&mut self) -> impl Iterator<Item = &mut Estimate> {
        let environment = self.environment.iter_mut().map(|own| &mut own.estimate);
        std::iter::once(&mut self.specification).chain(environment)
    }

    pub(crate) fn restart_anywhere(&mut self, timing: Timing) {
        self.estimates().for_each(|estimate| estimate.restart_anywhere(timing));
    }

    pub(crate) fn allow_losses(&mut self, count: u32) {
        self.estimates().for_each(|estimate| estimate.allow_losses(count));
    }

    /// Goes on with the run in `other`, and leaves the current one there.
    #[inline]
    pub(crate) fn exchange(&mut self, other: &mut ParkedRun) {
        self.specification.exchange(&mut other.0);
        if let Some(environment) = &mut self.environment {
            environment.estimate.exchange(other.1.get_or_insert_default());
        }
    }

    #[inline]
    pub(crate) fn next_alarm(&mut self) -> Result<Option<Nanos>, Halt> {
        let sooner = |soonest: Option<Nanos>, own: &mut Estimate| {
            Ok(own.next_alarm()?.into_iter().chain(soonest).min())
        };
        self.estimates().try_fold(None, sooner)
    }

    pub(crate) fn is_at_rest(&mut self, liveness: &Liveness) -> bool {
        self.environment.is_none() && self.specification.is_at_rest(liveness).unwrap_or(false)
    }

    /// After a finding, restart before observing more.
    #[inline]
    pub fn observe(&mut self, record: &Record, tag: u64) -> Result<(), Finding> {
        self.recording.add(record);
        let own = self.specification.observe(record, tag);
        let Some(environment) = &mut self.environment else { return own.map_err(Finding::from) };
        let observed = record.message().and_then(|message| environment.translate(message));
        let record =
            Record { observed: observed.map_or(Observed::Silence, Observed::Message), ..*record };
        match (own, environment.estimate.observe(&record, tag)) {
            (Ok(()), Ok(())) => Ok(()),
            // The other side may have an earlier violation among its pending events.
            (own, other) => earlier(
                own.and_then(|()| self.specification.finish()),
                other.and_then(|()| environment.estimate.finish()),
            ),
        }
    }

    /// Judges what is still pending when nothing more will be observed.
    pub fn finish(&mut self) -> Result<(), Finding> {
        let other =
            self.environment.as_mut().map_or(Ok(()), |environment| environment.estimate.finish());
        earlier(self.specification.finish(), other)
    }

    /// Judges a recorded episode from its start. Coverage adds up over episodes.
    pub fn review(&mut self, trace: &Trace) -> Result<(), Finding> {
        self.restart(trace.timing);
        (0..).zip(&trace.records).try_for_each(|(tag, record)| self.observe(record, tag))?;
        self.finish()
    }

    pub(crate) fn has_purpose(&self) -> bool {
        self.network().processes.iter().any(|process| process.observer)
    }

    /// Whether the purpose is at this end in every possible state.
    pub(crate) fn is_purpose_at(&self, label: &str) -> bool {
        let mut states = self.specification.states().peekable();
        self.has_purpose()
            && states.peek().is_some()
            && states.all(|state| purpose_at(self.network(), state, label))
    }

    /// Every number that a state or a pending event holds.
    pub(crate) fn values_in_use(&self) -> impl Iterator<Item = i64> {
        let others =
            self.environment.iter().flat_map(|environment| environment.estimate.values_in_use());
        self.specification.values_in_use().chain(others).chain(self.recording.values())
    }
}

impl Environment {
    /// One of its own messages, as the specification has it.
    pub fn translate_back(&self, message: Message) -> Option<Message> {
        let action = self.actions.iter().position(|&own| own == Some(message.action))?;
        Some(Message { action, ..message })
    }

    pub fn translate(&self, message: &Message) -> Option<Message> {
        Some(Message { action: self.actions[message.action]?, values: message.values.clone() })
    }
}

/// `label` is [`Location::ACCEPT`] or [`Location::REJECT`].
pub(crate) fn purpose_at(network: &Network, state: &[i64], label: &str) -> bool {
    let observers = network.processes.iter().filter(|process| process.observer);
    let mut locations = observers
        .map(|process| -> &Location { &process.locations[state[process.slot as usize] as usize] });
    locations.any(|location| location.has_label(label))
}

/// Pairs the two alphabets. An input that the environment lacks becomes an output that it never sends.
pub fn mirror(
    specification: &Network,
    environment: &mut Network,
) -> Result<Vec<Option<ActionId>>, Diagnostic> {
    let mut actions = vec![None; specification.actions.len()];
    for (id, action) in
        environment.actions.iter().enumerate().filter(|(_, action)| action.is_visible())
    {
        let Some(own) = specification.visible_action(&action.name) else {
            let message =
                format!("`{}` has no input or output `{}`", specification.name, action.name);
            let error = Diagnostic::error(message).at(&action.span, "the environment has it");
            return Err(error.suggest(&action.name, specification.visible_names()));
        };
        specification.actions[own].check_mirrored_by(action)?;
        actions[own] = Some(id);
    }
    for (action, namesake) in specification.actions.iter().zip(&mut actions) {
        if action.direction == Direction::Input && namesake.is_none() {
            *namesake = Some(environment.actions.len());
            environment.actions.push(Action { direction: Direction::Output, ..action.clone() });
        }
    }
    Ok(actions)
}

/// The program is to blame only for what it did while the environment kept to its model.
fn earlier(specification: Result<(), Stop>, environment: Result<(), Stop>) -> Result<(), Finding> {
    let time = |violation: &Violation| match &violation.offence {
        Offence::Unexpected { record, .. } | Offence::Unspecified { record } => (record.time, 0),
        Offence::Overdue { deadline, .. } | Offence::TimeLock { deadline, .. } => {
            (deadline.value(), 1)
        }
    };
    match (specification, environment) {
        (own, Ok(())) => own.map_err(Finding::from),
        (_, Err(Stop::Halt(halt))) => Err(halt.into()),
        (Err(Stop::Violation(own)), Err(Stop::Violation(other))) if time(&own) <= time(&other) => {
            Err(Finding::Violation(own))
        }
        (_, Err(Stop::Violation(other))) => Err(Finding::OutsideEnvironment(other)),
    }
}
