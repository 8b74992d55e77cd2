//! One run of a program from its reset: sending, waiting, recording and judging.

use tioco_engine::Halt;
use tioco_engine::estimate::Unseen;
use tioco_engine::semantics::Breadth;
use tioco_model::time::{MILLISECOND, SECOND, format_duration};
use tioco_model::{Direction, Message, Nanos, Observed, Record, Symbols, Trace};

use crate::forecast::{Forecast, Margins};
use crate::{Finding, Judge, Link, LinkError, Outcome, Tally};

/// How many outputs are waited for at the end of an episode.
const MAX_OWED: usize = 4;
const MAX_CATCHING_UP: Nanos = 2 * SECOND;

/// Why an episode cannot go on.
#[derive(Debug)]
pub(crate) enum End {
    Found(Finding),
    Link(LinkError),
    /// The program has ended where its model has nothing left to do.
    Finished,
    /// It failed, but the host holding it up for this long may be the cause.
    HeldUp(Nanos),
}

impl From<Finding> for End {
    fn from(finding: Finding) -> Self {
        Self::Found(finding)
    }
}

impl From<Halt> for End {
    fn from(halt: Halt) -> Self {
        Self::Found(halt.into())
    }
}

impl From<LinkError> for End {
    fn from(error: LinkError) -> Self {
        Self::Link(error)
    }
}

impl End {
    /// A wrong set-up is an error rather than a result.
    pub fn into_finding(self) -> Result<Option<Finding>, LinkError> {
        match self {
            Self::Found(finding) => Ok(Some(finding)),
            Self::Finished => Ok(None),
            Self::HeldUp(length) => Ok(Some(Finding::Open(format!(
                "the timing was off, but the host held the program up for as long as {}; \
                 use a quieter host, or a larger `--latency`",
                format_duration((length + MILLISECOND - 1) / MILLISECOND * MILLISECOND)
            )))),
            Self::Link(error @ LinkError::Setup(_)) => Err(error),
            Self::Link(error) => Ok(Some(Finding::Open(error.to_string()))),
        }
    }
}

pub(crate) struct Episode<'a> {
    pub link: &'a mut dyn Link,
    pub judge: &'a mut Judge,
    pub forecast: Forecast,
    pub symbols: Symbols,
    pub trace: Trace,
    pub tally: Tally,
}

impl<'a> Episode<'a> {
    pub fn new(link: &'a mut dyn Link, judge: &'a mut Judge) -> Self {
        let symbols = judge.network().literals.clone();
        Self {
            link,
            judge,
            forecast: Forecast::default(),
            symbols,
            trace: Trace::default(),
            tally: Tally::default(),
        }
    }

    pub fn start(&mut self) -> Result<(), End> {
        self.trace.records.clear();
        self.tally.episodes += 1;
        self.trace.timing = self.link.start()?;
        self.forecast.margins = Margins::new(self.trace.timing.tolerance, self.link.is_virtual());
        self.judge.restart(self.trace.timing);
        Ok(())
    }

    /// Waits for `time`, then sends the input if that is still safe. Gives the output that came
    /// first instead, if any. With `daring`, it may cross an output that has not been read yet.
    pub fn send_at(&mut self, time: Nanos, input: &Message, daring: bool) -> Result<Sent, End> {
        let time = time.max(self.link.first_input_at());
        let is_quiet =
            self.trace.records.last().is_some_and(|last| last.observed == Observed::Silence);
        if time > self.link.now() || !is_quiet || !self.link.is_virtual() {
            let is_step = time > self.link.now();
            match self.listen(time)? {
                Some(output) => return Ok(Sent::Overtaken(output)),
                None => self.tally.steps += u64::from(is_step),
            }
        }
        if !self.link.is_virtual() {
            let unseen = if daring { Unseen::Never } else { Unseen::Last };
            if !self.forecast.is_safe(self.judge, self.link.now(), input, unseen)? {
                return Ok(Sent::Withheld);
            }
        }
        let record = self.link.send(input, &self.symbols)?;
        self.tally.steps += 1;
        self.tally.inputs += u64::from(record.message().is_some());
        self.record(record)?;
        Ok(Sent::Done)
    }

    /// Gives the first output before `until`.
    pub fn wait(&mut self, until: Nanos) -> Result<Option<Message>, End> {
        let output = self.listen(until)?;
        self.tally.steps += u64::from(output.is_none());
        Ok(output)
    }

    fn listen(&mut self, until: Nanos) -> Result<Option<Message>, End> {
        let record = self.link.wait(until, &mut self.symbols)?;
        let output = record.message().cloned();
        self.tally.steps += u64::from(output.is_some());
        self.tally.outputs += u64::from(output.is_some());
        self.record(record)?;
        Ok(output)
    }

    pub fn record(&mut self, record: Record) -> Result<(), End> {
        let has_misbehaved = matches!(record.observed, Observed::Misbehaviour(_));
        if has_misbehaved && self.link.has_finished() {
            self.record(Record { observed: Observed::Silence, ..record })?;
            if self.has_nothing_left(record.time)? {
                self.judge.finish()?;
                return Err(End::Finished);
            }
        }
        self.trace.records.pop_if(|last| last.observed == Observed::Silence);
        let judged = self.judge.observe(&record, self.trace.records.len() as u64);
        self.trace.records.push(record);
        judged?;
        if has_misbehaved {
            self.judge.finish()?;
        }
        Ok(())
    }

    /// Whether the model can be where it takes no input and owes no output.
    fn has_nothing_left(&mut self, now: Nanos) -> Result<bool, Halt> {
        self.forecast.update(self.judge, now, now + Forecast::FAR)?;
        let (semantics, mut moves) = (self.judge.specification.semantics_mut(), Vec::new());
        for prospect in
            self.forecast.specification.iter().filter(|_| self.forecast.deadline().is_none())
        {
            semantics.moves(prospect.state, Breadth::Representative, &mut moves)?;
            if moves.iter().all(|step| semantics.direction(step.sync) != Direction::Input) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Waits for the outputs that are owed by `latest`, then judges what is still pending.
    pub fn close(&mut self, latest: Nanos) -> Result<(), End> {
        let steps = self.tally.steps;
        let closed = self.collect_debts(latest).and_then(|()| self.outlast_stall());
        self.tally.steps = steps;
        closed?;
        Ok(self.judge.finish()?)
    }

    fn collect_debts(&mut self, latest: Nanos) -> Result<(), End> {
        for _ in 0..MAX_OWED {
            let now = self.link.now();
            self.forecast.update(self.judge, now, now + Forecast::FAR)?;
            let due = self.forecast.deadline().filter(|&due| due <= latest.max(now));
            // Even if nothing is owed, a stray answer to the last input should be seen.
            let moment = now + self.forecast.margins.round_trip() + MILLISECOND;
            let until =
                self.forecast.within_environment(due.map_or(moment, |due| self.forecast.past(due)));
            if self.wait(until)?.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// The silence during a stall of the tester counts only a little after it. A run whose end
    /// was never heard out is no pass.
    fn outlast_stall(&mut self) -> Result<(), End> {
        let Some(end) = self.trace.records.last().map(|last| last.time) else { return Ok(()) };
        let round_trip = self.forecast.margins.round_trip();
        let limit = self.link.now() + MAX_CATCHING_UP + 2 * round_trip;
        while !self.link.is_virtual()
            && self.trace.records.last().is_some_and(|last| last.heard < end - round_trip)
        {
            if self.link.now() > limit {
                self.judge.finish()?;
                let reason = "tioco fell too far behind to tell what came in time: \
                              the program floods, or the host is overloaded";
                return Err(Finding::Open(reason.into()).into());
            }
            self.wait(self.link.now() + round_trip)?;
        }
        Ok(())
    }

    pub fn outcome(&mut self, finding: Option<Finding>) -> Outcome {
        Outcome {
            finding,
            is_complete: false,
            trace: self.trace.clone(),
            omitted: 0,
            symbols: self.symbols.clone(),
            error_output: self.link.error_output(),
            line: None,
            tally: self.tally,
            coverage: self.judge.estimate().coverage().clone(),
            shrinking: None,
            first_input_at: self.link.first_input_at(),
        }
    }
}

pub(crate) enum Sent {
    Done,
    Overtaken(Message),
    /// It might have arrived where it is not specified.
    Withheld,
}
