//! Judging a log as it streams by, with one instance of the model for each key.

mod fleet;
mod history;

use hashbrown::HashSet;
use tioco_engine::reach::Liveness;
use tioco_formats::{Content, Entry, Key, Log, LogError};
use tioco_model::time::SECOND;
use tioco_model::{Direction, Nanos, Observed, Record, Symbols, Timing, Trace};

use self::fleet::{Fleet, Instance, LOOKAHEAD, Phase};
use self::history::Start;
use crate::outcome::doubt;
use crate::{Finding, Judge, Outcome, Tally};

/// How many of an instance's last events are kept: to show what led to a finding, the same with
/// many instances, and to judge them again as if some were lost.
const KEPT: usize = 32;
const KEPT_BY_KEY: usize = 5;
const KEPT_FOR_LOSSES: usize = 256;
/// Symbols that nothing holds are forgotten once there are this many more than last time.
const SWEEP: usize = 4096;
/// After this many alarms in a row that showed nothing, an instance gets them ever more rarely.
const PATIENCE: u8 = 16;
/// How long a program may have run before the first row of a dated log, if that is an output.
const HEAD_START: Nanos = 24 * 3600 * SECOND;

#[derive(Clone, Copy, Debug, Default)]
pub struct MonitorOptions {
    pub timing: Timing,
    /// Each key of the log has an instance of its own.
    pub by_key: bool,
    /// After a finding, its instance goes on from any state.
    pub keep_going: bool,
    /// The log may begin in the middle of a run.
    pub start_anywhere: bool,
    /// A failure that this many lost events could explain is inconclusive.
    pub max_lost: u32,
}

pub struct Monitored {
    /// The finding that stopped the monitor, or else the log as a whole.
    pub outcome: Outcome,
    /// The key that the finding is about.
    pub key: Key,
    /// The most that were held at once.
    pub instances: usize,
    /// Events that came while the state was not known.
    pub unjudged: u64,
}

/// Reads up to the first finding or the end of the log.
pub fn monitor(judge: &mut Judge, log: &mut impl Log, timing: Timing) -> Result<Outcome, LogError> {
    let options = MonitorOptions { timing, ..MonitorOptions::default() };
    Ok(monitor_with(judge, log, options, &mut |_, _, _| {})?.outcome)
}

/// With `keep_going`, findings go to `passed_over` as they are made.
pub fn monitor_with(
    judge: &mut Judge,
    log: &mut impl Log,
    options: MonitorOptions,
    passed_over: &mut dyn FnMut(&Judge, &Key, &Outcome),
) -> Result<Monitored, LogError> {
    let mut monitor = Monitor {
        symbols: judge.network().literals.clone(),
        liveness: options.by_key.then(|| Liveness::new(judge.network())),
        judge,
        options,
        passed_over,
        fleet: Fleet::new(options.start_anywhere),
        lossy: None,
        tally: Tally { episodes: 1, ..Tally::default() },
        instances: 0,
        unjudged: 0,
        latest: (0, Record::at(0, Observed::Silence)),
    };
    let (outcome, key) = match monitor.read(log) {
        Ok(()) => (monitor.conclusion(), Key::new()),
        Err(Interruption::Found(found)) => *found,
        Err(Interruption::Log(error)) => return Err(error),
    };
    Ok(Monitored { outcome, key, instances: monitor.instances, unjudged: monitor.unjudged })
}

enum Interruption {
    Found(Box<(Outcome, Key)>),
    Log(LogError),
}

struct Monitor<'a> {
    judge: &'a mut Judge,
    options: MonitorOptions,
    passed_over: &'a mut dyn FnMut(&Judge, &Key, &Outcome),
    fleet: Fleet,
    /// The judge that allows for lost events.
    lossy: Option<Judge>,
    liveness: Option<Liveness>,
    symbols: Symbols,
    tally: Tally,
    instances: usize,
    unjudged: u64,
    /// The last line, and the silence up to it.
    latest: (u64, Record),
}

impl Monitor<'_> {
    fn read(&mut self, log: &mut impl Log) -> Result<(), Interruption> {
        let mut next_sweep = self.symbols.len() + SWEEP;
        while let Some(entry) = log.next(&mut self.symbols).map_err(Interruption::Log)? {
            if self.tally.steps == 0 && log.shape().is_dated && !self.starts_the_run(&entry) {
                self.options.timing.start.0 -= HEAD_START;
            }
            if self.tally.steps.is_multiple_of(LOOKAHEAD as u64) {
                self.fleet.preload(log.upcoming().iter().take(LOOKAHEAD).map(|entry| &entry.key));
            }
            self.take(entry)?;
            if self.symbols.len() > next_sweep {
                self.forget_symbols(log.values_held());
                next_sweep = 2 * self.symbols.len() + self.fleet.len() + SWEEP;
            }
        }
        for index in 0..self.fleet.len() {
            if self.fleet.enter(index, self.judge).phase == Phase::Running {
                let judged = self.pass_time().and_then(|()| self.judge.finish());
                judged.or_else(|finding| self.found(finding))?;
            }
        }
        Ok(())
    }

    /// Dates do not tell when the program started. An input or a mark is taken as its start, but a
    /// program that speaks first was there before.
    fn starts_the_run(&self, first: &Entry) -> bool {
        let actions = &self.judge.network().actions;
        let message = first.content.record().message();
        message.is_none_or(|own| actions[own.action].direction == Direction::Input)
    }

    #[inline]
    fn take(&mut self, Entry { line, key, content }: Entry) -> Result<(), Interruption> {
        self.latest = (line as u64, Record { observed: Observed::Silence, ..*content.record() });
        self.tally.steps += 1;
        if self.options.by_key {
            self.ring_alarms()?;
            if matches!(content, Content::Record(Record { observed: Observed::Silence, .. })) {
                return Ok(());
            }
            self.evict();
        }
        let actions = &self.judge.network().actions;
        let is_input = match &content {
            Content::Record(own) => {
                own.message().is_some_and(|own| actions[own.action].direction == Direction::Input)
            }
            Content::InputOutsideType { .. } => true,
        };
        let phase = self.fleet.enter_by_key(key, self.judge).phase;
        if phase != Phase::Running {
            self.start(phase, is_input);
        }
        let judged = match content {
            Content::Record(record) if record.observed == Observed::Silence => self.pass_time(),
            Content::Record(record) => self.observe(record, is_input),
            Content::InputOutsideType { reason, .. } => {
                let reason = format!("the model says nothing about this input: {reason}");
                self.pass_time().and_then(|()| self.judge.finish()).and(Err(Finding::Open(reason)))
            }
        };
        self.fleet.current().false_alarms = 0;
        self.settle(judged)
    }

    fn start(&mut self, phase: Phase, is_input: bool) {
        let (mut timing, record) = (self.options.timing, &self.latest.1);
        let latency = if is_input { 0 } else { timing.tolerance.latency };
        let earliest = record.heard - latency - timing.tolerance.resolution;
        let is_anywhere = phase != Phase::New;
        if is_anywhere {
            timing.start = (earliest, earliest);
        } else if self.options.by_key {
            // An input creates its instance. One that speaks first may have been there all along.
            let first = if is_input { earliest } else { earliest.min(timing.start.0) };
            timing.start = (first, record.time + timing.tolerance.resolution);
        }
        let start = Start { timing, is_anywhere };
        start.apply(self.judge);
        self.instances = self.instances.max(self.fleet.len());
        let instance = self.fleet.current();
        instance.phase = Phase::Running;
        instance.history.restart(start);
    }

    #[inline]
    fn observe(&mut self, record: Record, is_input: bool) -> Result<(), Finding> {
        *(if is_input { &mut self.tally.inputs } else { &mut self.tally.outputs }) += 1;
        let history = &mut self.fleet.current().history;
        let judged = self.judge.observe(&record, history.count());
        self.unjudged += u64::from(self.judge.estimate().is_adrift());
        let kept = match self.options {
            MonitorOptions { max_lost: 1.., .. } => KEPT_FOR_LOSSES,
            MonitorOptions { by_key: true, .. } => KEPT_BY_KEY,
            _ => KEPT,
        };
        history.push(self.latest.0, record, kept + self.judge.estimate().pending());
        judged
    }

    fn pass_time(&mut self) -> Result<(), Finding> {
        self.judge.observe(&self.latest.1, self.fleet.current().history.count())
    }

    /// Shows the log's time to the instances whose silence may now be too long.
    fn ring_alarms(&mut self) -> Result<(), Interruption> {
        while let Some(index) = self.fleet.next_due(self.latest.1.heard) {
            let instance = self.fleet.enter(index, self.judge);
            instance.false_alarms = instance.false_alarms.saturating_add(1);
            let judged = self.pass_time();
            self.settle(judged)?;
        }
        Ok(())
    }

    /// Deals with the current instance's finding, or else sets its alarm.
    #[inline]
    fn settle(&mut self, judged: Result<(), Finding>) -> Result<(), Interruption> {
        let alarm = match judged {
            Ok(()) if !self.options.by_key => return Ok(()),
            judged => judged.and_then(|()| Ok(self.judge.next_alarm()?)),
        };
        let (now, instance) = (self.latest.1.heard, self.fleet.current());
        match alarm {
            Err(finding) => return self.found(finding),
            Ok(None) if self.judge.estimate().is_over() => instance.phase = Phase::New,
            Ok(_) => {}
        }
        let pause = match instance.false_alarms {
            ..PATIENCE => 1,
            _ => (now - instance.history.last_time()).max(1),
        };
        self.fleet.set_alarm(alarm.ok().flatten().map_or(Nanos::MAX, |time| time.max(now + pause)));
        Ok(())
    }

    /// Forgets the instances that a new one can stand in for.
    fn evict(&mut self) {
        // What was lost may have left an instance elsewhere than it seems to be.
        let liveness = self.liveness.as_ref().filter(|_| self.options.max_lost == 0);
        self.fleet.evict_if_crowded(self.judge, |judge, instance: &Instance| {
            match instance.phase {
                Phase::Running => liveness.is_some_and(|liveness| judge.is_at_rest(liveness)),
                phase => phase == Phase::New,
            }
        });
    }

    #[cold]
    fn found(&mut self, mut finding: Finding) -> Result<(), Interruption> {
        let instance = self.fleet.current();
        instance.phase = Phase::Broken;
        let (history, key) = (&instance.history, instance.key.clone());
        let tag = finding.violation().map_or(u64::MAX, |violation| violation.tag);
        let (line, records, omitted) = history.up_to(tag, &self.latest);
        if finding.is_failure() && self.options.max_lost > 0 {
            let lossy = self.lossy.get_or_insert_with(|| self.judge.clone());
            if let Some(reason) = history.excuse(lossy, &self.options, &self.latest.1) {
                finding = Finding::Open(reason);
            }
        }
        self.fleet.set_alarm(Nanos::MAX);
        let goes_on = self.options.keep_going && !matches!(finding, Finding::ModelError(_));
        let mut outcome = self.outcome(Some(finding));
        (outcome.line, outcome.trace.records, outcome.omitted) = (Some(line), records, omitted);
        if !goes_on {
            return Err(Interruption::Found(Box::new((outcome, key))));
        }
        (self.passed_over)(self.judge, &key, &outcome);
        self.symbols = outcome.symbols;
        Ok(())
    }

    fn conclusion(&mut self) -> Outcome {
        let (events, unjudged) = (self.tally.inputs + self.tally.outputs, self.unjudged);
        let adrift = (2 * unjudged > events).then(|| {
            Finding::Open(format!(
                "{unjudged} of the {events} events could not be judged: the model has too many \
                 states to start from, and the log did not tell which it was in"
            ))
        });
        let doubt = adrift.or_else(|| doubt(events, self.judge.estimate().is_approximate()));
        Outcome { is_complete: true, ..self.outcome(doubt) }
    }

    /// It takes the symbols along.
    fn outcome(&mut self, finding: Option<Finding>) -> Outcome {
        Outcome {
            finding,
            is_complete: false,
            trace: Trace { timing: self.options.timing, records: Vec::new() },
            omitted: 0,
            symbols: std::mem::take(&mut self.symbols),
            error_output: String::new(),
            line: None,
            tally: self.tally,
            coverage: self.judge.estimate().coverage().clone(),
            shrinking: None,
            first_input_at: 0,
        }
    }

    fn forget_symbols(&mut self, held: Vec<i64>) {
        let states = self.judge.values_in_use().chain(self.fleet.values_in_use());
        let in_use: HashSet<i64> =
            states.chain(held).chain(self.judge.network().literals.all()).collect();
        self.symbols.retain(|symbol| in_use.contains(&symbol));
    }
}
