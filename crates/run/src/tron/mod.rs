//! UPPAAL TRON's way of testing: one long run, its timestamp rule, and its two built-in adapters.

mod choice;
mod clock;
mod peer;
mod socket_adapter;
mod stamps;
mod trace_adapter;

use std::collections::VecDeque;

pub use choice::Delays;
pub use socket_adapter::{Address, SocketAdapter, SocketLink};
pub use stamps::Stamps;
use tioco_engine::estimate::Offence;
use tioco_model::{Direction, Nanos, Observed, Record, Symbols, Timing, Trace, Verdict};
pub use trace_adapter::TraceAdapter;

use self::choice::{Chooser, Plan};
use crate::episode::End;
use crate::outcome::doubt;
use crate::{Finding, Judge, Link, LinkError, Outcome, Tally};

/// How many of the last events are kept, to show what led to a finding.
const KEPT: usize = 32;
const MAX_EVENTS_AT_ONCE: u32 = 100_000;

/// Which events the tester makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Test,
    /// None, so any event can fail the run.
    Monitor,
    /// All of them.
    Emulate,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub mode: Mode,
    pub stamps: Stamps,
    /// When the test is over.
    pub end: Nanos,
    pub delays: Delays,
    /// How long before its last moment an input is sent at the latest.
    pub latency: Nanos,
    pub seed: u64,
}

pub struct Run {
    pub verdict: Verdict,
    pub outcome: Outcome,
    pub elapsed: Nanos,
}

/// Each record goes to `observed`, with its true time.
pub fn test(
    judge: &mut Judge,
    link: &mut dyn Link,
    options: &Options,
    observed: &mut dyn FnMut(&Record),
) -> Result<Run, LinkError> {
    judge.specification.forgive_refusals();
    judge.restart(Timing::default());
    let mut tester = Tester {
        chooser: Chooser::new(judge, options, link.is_virtual()),
        judge,
        link,
        options,
        observed,
        symbols: Symbols::default(),
        recent: VecDeque::new(),
        tally: Tally { episodes: 1, ..Tally::default() },
        at_once: 0,
    };
    let finding = match tester.run() {
        Err(End::Found(finding)) => Some(finding),
        Err(End::Link(error @ LinkError::Setup(_))) => return Err(error),
        // What was seen before the end may already be wrong.
        ending => match tester.judge.finish() {
            Err(finding) => Some(finding),
            Ok(()) => ending.err().map(End::into_finding).transpose()?.flatten(),
        },
    };
    Ok(tester.conclude(finding))
}

struct Tester<'a> {
    judge: &'a mut Judge,
    link: &'a mut dyn Link,
    options: &'a Options,
    observed: &'a mut dyn FnMut(&Record),
    chooser: Chooser,
    symbols: Symbols,
    /// Each with its tag: the number of events before it.
    recent: VecDeque<(u64, Record)>,
    tally: Tally,
    /// Events since time last passed.
    at_once: u32,
}

impl Tester<'_> {
    fn run(&mut self) -> Result<(), End> {
        self.link.start()?;
        loop {
            let now = self.link.now();
            let plan = match self.options.mode {
                Mode::Monitor => Plan::wait(self.options.end),
                _ => self.chooser.plan(self.judge, now, self.at_once)?,
            };
            let mut record = self.link.wait(plan.time, &mut self.symbols)?;
            let is_over = self.link.has_finished() || record.heard > self.options.end;
            if is_over {
                let end = record.heard.min(self.options.end);
                record = Record::at(end, Observed::Silence);
            }
            let is_quiet = record.observed == Observed::Silence;
            self.record(record)?;
            if is_over || is_quiet && self.link.now() >= self.options.end && plan.event.is_none() {
                return Ok(());
            }
            if let Some(event) = plan.event.as_ref().filter(|_| is_quiet)
                && self.chooser.is_still_good(self.judge, &plan, self.link.now())?
            {
                let record = self.link.send(event, &self.symbols)?;
                self.record(record)?;
            }
        }
    }

    fn record(&mut self, record: Record) -> Result<(), End> {
        let tag = self.tally.inputs + self.tally.outputs;
        let direction =
            record.message().map(|own| self.judge.network().actions[own.action].direction);
        let is_input = direction == Some(Direction::Input);
        let is_event = record.observed != Observed::Silence;
        self.tally.steps += 1;
        *(if is_input { &mut self.tally.inputs } else { &mut self.tally.outputs }) +=
            u64::from(is_event);
        if self.recent.back().is_some_and(|(_, last)| last.time < record.time) {
            self.at_once = 0;
        }
        self.at_once += u32::from(is_event);
        (self.observed)(&record);

        let stamped = self.options.stamps.widen(&record, is_input, self.link.is_virtual());
        let has_misbehaved = matches!(record.observed, Observed::Misbehaviour(_));
        self.recent.pop_back_if(|(_, last)| last.observed == Observed::Silence);
        if self.recent.len() >= KEPT + self.judge.estimate().pending() {
            self.recent.pop_front();
        }
        self.recent.push_back((tag, record));
        self.judge.observe(&stamped, tag)?;
        if has_misbehaved {
            self.judge.finish()?;
        } else if self.at_once > MAX_EVENTS_AT_ONCE {
            let reason = format!("over {MAX_EVENTS_AT_ONCE} events came without time passing");
            return Err(Finding::Open(reason).into());
        }
        Ok(())
    }

    fn conclude(mut self, mut finding: Option<Finding>) -> Run {
        if let Some(Finding::Violation(violation) | Finding::OutsideEnvironment(violation)) =
            &mut finding
        {
            while self.recent.pop_back_if(|(tag, _)| *tag > violation.tag).is_some() {}
            if let (
                Offence::Unexpected { record, .. } | Offence::Unspecified { record },
                Some((_, seen)),
            ) = (&mut violation.offence, self.recent.back())
            {
                record.clone_from(seen);
            }
        }
        let estimate = self.judge.estimate();
        let excuse = match self.options.mode {
            Mode::Test if estimate.has_forgiven() => Some(
                "the run breaks the model, but an input may have arrived where the model does not take it",
            ),
            Mode::Emulate => Some("the model reached a deadlock"),
            _ => None,
        };
        if let Some(excuse) = excuse.filter(|_| finding.as_ref().is_some_and(Finding::is_failure)) {
            finding = Some(Finding::Open(excuse.into()));
        }
        let offence = finding.as_ref().and_then(Finding::violation).map(|own| &own.offence);
        let breaks_a_side = offence.is_some_and(|own| !matches!(own, Offence::TimeLock { .. }));
        let events = self.tally.inputs + self.tally.outputs;
        let outcome = Outcome {
            is_complete: finding.is_none(),
            finding: finding.or_else(|| doubt(events, estimate.is_approximate())),
            omitted: self.recent.front().map_or(0, |(tag, _)| *tag),
            trace: Trace {
                timing: Timing::default(),
                records: self.recent.into_iter().map(|(_, record)| record).collect(),
            },
            symbols: self.symbols,
            error_output: String::new(),
            line: None,
            tally: self.tally,
            coverage: estimate.coverage().clone(),
            shrinking: None,
            first_input_at: 0,
        };
        let verdict = match self.options.mode {
            Mode::Monitor if breaks_a_side => Verdict::Fail,
            _ => outcome.verdict(),
        };
        Run { verdict, outcome, elapsed: self.link.now().min(self.options.end) }
    }
}
