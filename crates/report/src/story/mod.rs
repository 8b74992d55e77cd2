//! A run told moment by moment, with the states that the model could be in. Charts and pages are
//! made from it. It only illustrates a verdict that was reached elsewhere.

mod narrator;

use tioco_engine::estimate::{Offence, StateView};
use tioco_engine::reach::{self, Run};
use tioco_engine::semantics::EdgeId;
use tioco_model::{ActionId, Direction, Nanos, Network, Observed, Record, Span, Symbols, Trace};
use tioco_run::Finding;

pub(crate) use self::narrator::{Narrator, Response};
use crate::RunReport;
use crate::violation::Explanation;
use crate::wording::when;

/// Of a longer run, only the end is told.
const MAX_MOMENTS: usize = 100_000;
const MAX_WINDOWS: usize = 3;

#[derive(Default)]
pub(crate) struct Story {
    pub moments: Vec<Moment>,
    /// How many earlier events are left out.
    pub omitted: u64,
    /// The outputs that the model allowed where the run went wrong.
    pub allowed: Vec<Allowed>,
    /// The lines of the model that explain it, each with a remark.
    pub lines: Vec<(Span, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Start,
    Action(Direction),
    Silence,
    Misbehaviour,
    Deadline,
}

pub(crate) struct Moment {
    pub time: Nanos,
    pub kind: Kind,
    pub text: String,
    /// A process; `None` for the environment.
    pub sender: Option<usize>,
    pub receivers: Vec<usize>,
    pub offends: bool,
    /// The edges that may have been taken.
    pub edges: Vec<EdgeId>,
    /// Some of the states afterwards, or before an offence. Empty if they are not known.
    pub states: Vec<StateView>,
}

pub(crate) struct Allowed {
    pub text: String,
    pub when: String,
    pub first: Nanos,
    pub last: Option<Nanos>,
    pub sender: usize,
}

/// A moment, or an end of the allowed window with this index.
pub(crate) enum Row<'a> {
    Moment(&'a Moment),
    Opens(usize),
    Closes(usize),
}

impl Moment {
    fn new(time: Nanos, kind: Kind, text: impl Into<String>) -> Self {
        let (receivers, edges, states) = Default::default();
        let text = text.into();
        Self { time, kind, text, sender: None, receivers, offends: false, edges, states }
    }

    fn of_record(
        network: &Network,
        record: &Record,
        symbols: &Symbols,
        edges: Vec<EdgeId>,
    ) -> Self {
        match &record.observed {
            Observed::Silence => Self::new(record.time, Kind::Silence, "(silence until here)"),
            Observed::Misbehaviour(text) => {
                Self::new(record.time, Kind::Misbehaviour, format!("the program {text}"))
            }
            Observed::Message(message) => {
                let action = &network.actions[message.action];
                let text = action.to_line(&message.values, symbols);
                let moment = Self::new(record.time, Kind::Action(action.direction), text);
                moment.between(network, Some(message.action), edges)
            }
        }
    }

    /// The parts are those of `edges`, or else those that the action always has.
    fn between(mut self, network: &Network, action: Option<ActionId>, edges: Vec<EdgeId>) -> Self {
        let mut parts: Vec<_> = edges.iter().map(|id| id.process as usize).collect();
        if parts.is_empty() {
            parts.extend(usual_parts(network, action));
        }
        parts.retain(|&part| !network.processes[part].observer);
        self.sender =
            parts.first().copied().filter(|_| self.kind != Kind::Action(Direction::Input));
        parts.retain(|&part| Some(part) != self.sender);
        parts.sort_unstable();
        parts.dedup();
        Self { receivers: parts, edges, ..self }
    }
}

fn usual_parts(network: &Network, action: Option<ActionId>) -> impl Iterator<Item = usize> {
    let sync = network.syncs.iter().find(|sync| sync.action == action);
    let members = sync.into_iter().flat_map(|sync| &sync.participants);
    members.filter(|member| !member.optional).map(|member| member.process as usize)
}

impl Story {
    /// What a test, a replay or a monitor saw last.
    pub fn of_run(run: &RunReport) -> Self {
        let (outcome, network) = (run.outcome, run.judge.network());
        // A monitor keeps at most the end of its log, but a recording may have all of it.
        let events = |trace: &Trace| {
            trace.records.iter().filter(|it| it.observed != Observed::Silence).count() as u64
        };
        let omitted = match outcome.is_complete && outcome.trace.records.is_empty() {
            true => outcome.tally.inputs + outcome.tally.outputs,
            false => outcome.omitted,
        };
        let whole = run.judge.recording().last();
        let whole =
            whole.filter(|whole| omitted > 0 && events(whole) >= omitted + events(&outcome.trace));
        let trace = whole.unwrap_or(&outcome.trace);
        let mut story =
            Self { omitted: if whole.is_some() { 0 } else { omitted }, ..Self::default() };

        let mut narrator = Narrator::new(run.judge.estimate().clone());
        if story.omitted == 0 {
            narrator.restart(trace.timing);
            let start = Moment::new(0, Kind::Start, "(start)");
            story.moments.push(Moment { states: narrator.states(0), ..start });
        }
        let skipped = trace.records.len().saturating_sub(MAX_MOMENTS);
        if skipped > 0 {
            story.moments.clear();
            story.omitted += skipped as u64;
        }
        let violation = outcome.finding.as_ref().and_then(Finding::violation);
        let offender = violation.and_then(|violation| match &violation.offence {
            Offence::Unexpected { record, .. } | Offence::Unspecified { record } => {
                Some(offender(trace, record, run))
            }
            Offence::Overdue { .. } | Offence::TimeLock { .. } => None,
        });
        for (at, record) in trace.records.iter().enumerate() {
            let edges = narrator.observe(record).0;
            let says_nothing = record.observed == Observed::Silence
                && story.moments.last().is_some_and(|last| last.time == record.time);
            if at >= skipped && !says_nothing {
                let moment = Moment::of_record(network, record, &outcome.symbols, edges);
                let offends = offender == Some(Some(at));
                story.moments.push(Moment {
                    states: narrator.states(record.time),
                    offends,
                    ..moment
                });
            }
        }
        if let Some(explanation) = outcome.finding.as_ref().and_then(|it| run.explanation(it)) {
            story.explain(network, &explanation);
        }
        story
    }

    /// A witness or a counterexample. Its internal steps are known, and its clocks are not kept.
    pub fn of_witness(network: &Network, run: &Run) -> Self {
        let view = |state: &[i64]| vec![StateView { state: state.into(), clocks: Vec::new() }];
        let skipped = run.steps.len().saturating_sub(MAX_MOMENTS);
        let mut story = Self { omitted: skipped as u64, ..Self::default() };
        if run.start.is_empty() {
            return story;
        }
        let start = Moment { states: view(&run.start), ..Moment::new(0, Kind::Start, "(start)") };
        story.moments.extend((skipped == 0).then_some(start));
        for step in &run.steps[skipped..] {
            let action = step.action.map(|action| &network.actions[action]);
            let text =
                action.map_or("tau".into(), |it| it.to_line(&step.values, &network.literals));
            let kind = Kind::Action(action.map_or(Direction::Internal, |it| it.direction));
            let moment = Moment { states: view(&step.state), ..Moment::new(step.time, kind, text) };
            story.moments.push(moment.between(network, step.action, step.edges.to_vec()));
        }
        if run.end > run.steps.last().map_or(0, |step| step.time) {
            let end = Moment::new(run.end, Kind::Silence, "(time passes until here)");
            story.moments.push(Moment { states: view(run.last_state()), ..end });
        }
        story
    }

    /// The run that leads to a fault of a model, and the fault as its offence.
    pub fn of_fault(network: &Network, fault: &reach::Finding) -> Self {
        let (mut story, diagnostic) = (Self::of_witness(network, &fault.run), &fault.diagnostic);
        story.lines =
            diagnostic.labels.iter().map(|it| (it.span.clone(), it.text.clone())).collect();
        if let Some(last) = story.moments.last() {
            let kind = diagnostic.message.split(':').next().unwrap_or_default().replace('`', "");
            story.moments.push(Moment {
                offends: true,
                sender: story.lines.first().and_then(|(span, _)| owner(network, span)),
                states: last.states.clone(),
                ..Moment::new(last.time, Kind::Misbehaviour, kind)
            });
        }
        story
    }

    /// The moments from `first` on and the ends of the windows, in the order of time. At one
    /// instant, a window opens after what led to it, and closes before its deadline is missed.
    pub fn rows(&self, first: usize) -> Vec<(Nanos, Row<'_>)> {
        let offence = self.moments.iter().position(|it| it.offends).unwrap_or(usize::MAX);
        let mut rows = Vec::new();
        for (at, moment) in self.moments.iter().enumerate().skip(first) {
            let is_within = at == offence && moment.kind != Kind::Deadline;
            let rank = if at < offence {
                0
            } else if is_within {
                2
            } else {
                4
            };
            rows.push((moment.time, rank, Row::Moment(moment)));
        }
        for (at, allowed) in self.allowed.iter().enumerate() {
            rows.push((allowed.first, 1, Row::Opens(at)));
            rows.extend(allowed.last.map(|last| (last, 3, Row::Closes(at))));
        }
        rows.sort_by_key(|&(time, rank, _)| (time, rank));
        rows.into_iter().map(|(time, _, row)| (time, row)).collect()
    }

    fn explain(&mut self, network: &Network, explanation: &Explanation) {
        let violation = explanation.violation;
        self.lines = explanation.labels().into_iter().map(|it| (it.span, it.text)).collect();
        if let Offence::Overdue { deadline, span } | Offence::TimeLock { deadline, span } =
            &violation.offence
        {
            let time = deadline.value();
            let at = self.moments.partition_point(|moment| moment.time <= time);
            let missed = Moment::new(time, Kind::Deadline, "deadline missed");
            self.moments
                .insert(at, Moment { offends: true, sender: owner(network, span), ..missed });
        }
        // What follows is about the specification's own states and actions.
        if explanation.is_environment {
            return;
        }
        let mut rest = self.moments.iter_mut().skip_while(|moment| !moment.offends);
        if let Some(offence) = rest.next() {
            (offence.states, offence.edges) = (violation.states.clone(), Vec::new());
        }
        rest.for_each(|moment| (moment.states, moment.edges) = Default::default());
        if !matches!(violation.offence, Offence::Unspecified { .. }) {
            self.allowed.extend(violation.expected.iter().take(MAX_WINDOWS).map(|own| Allowed {
                text: explanation.output(own),
                when: when(own.window),
                first: -own.window.opens.value(),
                last: own.window.last().map(|_| own.window.closes.value()),
                sender: usual_parts(network, Some(own.action)).next().unwrap_or(0),
            }));
        }
    }
}

/// The process that has the edge or the state written there.
fn owner(network: &Network, span: &Span) -> Option<usize> {
    network.processes.iter().position(|process| {
        process.edges.iter().any(|edge| edge.span == *span)
            || process.locations.iter().any(|location| location.span == *span)
    })
}

/// Where `record` is in `trace`. Of equal ones at one time, it is the last that was judged.
fn offender(trace: &Trace, record: &Record, run: &RunReport) -> Option<usize> {
    // The environment's model numbers its actions in its own way.
    let is_foreign = matches!(run.outcome.finding, Some(Finding::OutsideEnvironment(_)));
    trace.records.iter().rposition(|own| {
        own == record || is_foreign && own.time == record.time && own.message().is_some()
    })
}
