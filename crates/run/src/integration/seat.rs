//! One member of an integration run: its link, its own judge, and how far it has run ahead.

use tioco_model::{Direction, Message, Nanos, Observed, Record, Symbols};

use crate::LinkError;
use crate::episode::{End, Episode};
use crate::forecast::Forecast;

pub(super) struct Seat<'a> {
    pub name: &'a str,
    pub wires: &'a [Option<usize>],
    pub episode: Episode<'a>,
    /// It has ended where its model has nothing left to do.
    pub has_finished: bool,
    /// In virtual time, what is known of its future unless it gets an input.
    future: Future,
    /// In virtual time, each input of the episode, and each wait with its end and its answer.
    history: Vec<(Option<Nanos>, Record)>,
}

#[derive(Default)]
struct Future {
    /// What it has answered to `@next`: it shows nothing before this time.
    promise: Option<Nanos>,
    /// It has run up to this time, and shown nothing but `output`.
    explored: Option<Nanos>,
    output: Option<Record>,
    /// When its model expects its next output.
    expected: Option<Nanos>,
}

impl<'a> Seat<'a> {
    pub fn new(name: &'a str, wires: &'a [Option<usize>], episode: Episode<'a>) -> Self {
        Self {
            name,
            wires,
            episode,
            has_finished: false,
            future: Future::default(),
            history: Vec::new(),
        }
    }

    pub fn start(&mut self) -> Result<(), End> {
        (self.has_finished, self.future) = (false, Future::default());
        self.history.clear();
        self.episode.start()
    }

    /// Judges something that has happened to it.
    pub fn record(&mut self, record: Record) -> Result<(), End> {
        match record.message().map(|own| self.episode.judge.network().actions[own.action].direction)
        {
            Some(Direction::Input) => self.episode.tally.inputs += 1,
            Some(_) => self.episode.tally.outputs += 1,
            None => {}
        }
        if record.observed != Observed::Silence {
            self.episode.tally.steps += 1;
            self.future = Future::default();
        }
        match self.episode.record(record) {
            Err(End::Finished) => self.has_finished = true,
            other => other?,
        }
        Ok(())
    }

    /// The first time at which it may show something, if it can tell without running.
    pub fn promise(&mut self) -> Result<Option<Nanos>, LinkError> {
        if self.has_finished {
            return Ok(Some(Nanos::MAX));
        }
        if self.future.promise.is_none() {
            let link = &mut *self.episode.link;
            self.future.promise = link.silent_for()?.map(|delay| link.now().saturating_add(delay));
        }
        Ok(self.future.promise)
    }

    /// A guess at when it will speak. Those that speak first are run first, so that few overshoot.
    pub fn expected(&mut self, now: Nanos) -> Nanos {
        let Episode { forecast, judge, .. } = &mut self.episode;
        *self.future.expected.get_or_insert_with(|| {
            let times = forecast
                .update(judge, now, now + Forecast::FAR)
                .and_then(|()| judge.specification.output_times(&forecast.specification, |_| true));
            let first = times.ok().and_then(|times| Some(times.ranges().first()?.0));
            first.map_or(Nanos::MAX, |first| first.midpoint(forecast.deadline().unwrap_or(first)))
        })
    }

    /// Runs it up to `until` or its first output, and gives the time of that.
    pub fn explore(
        &mut self,
        until: Nanos,
        symbols: &mut Symbols,
    ) -> Result<Option<Nanos>, LinkError> {
        let future = &mut self.future;
        if future.output.is_none() && (future.explored < Some(until) || future.promise.is_some()) {
            let record = self.episode.link.wait(until, symbols)?;
            self.history.push((Some(until), record.clone()));
            let is_output = record.message().is_some();
            if is_output && future.promise.is_some_and(|promise| record.time < promise) {
                return Err(LinkError::Limit(
                    "it spoke sooner than it had answered to `@next`".into(),
                ));
            }
            (future.promise, future.explored) = (None, Some(record.time));
            future.output = Some(record).filter(|record| record.observed != Observed::Silence);
        }
        Ok(future.output.as_ref().map(|record| record.time))
    }

    pub fn take_output(&mut self, now: Nanos) -> Option<Record> {
        self.future.output.take_if(|record| record.time <= now)
    }

    /// In virtual time, sends an input at `now`, wherever the program's own clock is.
    pub fn send_at(
        &mut self,
        now: Nanos,
        input: &Message,
        symbols: &mut Symbols,
    ) -> Result<Record, LinkError> {
        if self.episode.link.now() > now {
            self.rewind(now, symbols)?;
        } else if self.episode.link.now() < now && self.explore(now, symbols)?.is_some() {
            return Ok(self.future.output.take().expect("it has just been found"));
        }
        let record = self.episode.link.send(input, symbols)?;
        self.history.push((None, record.clone()));
        Ok(record)
    }

    /// Restarts the program, and repeats every line that it was sent up to `now`.
    fn rewind(&mut self, now: Nanos, symbols: &mut Symbols) -> Result<(), LinkError> {
        self.history.retain(|(_, record)| record.time <= now);
        self.history.push((Some(now), Record::at(now, Observed::Silence)));
        let link = &mut *self.episode.link;
        link.start()?;
        for (until, record) in &self.history {
            let again = match (until, record.message()) {
                (None, Some(input)) => link.send(input, symbols)?,
                (until, _) => link.wait(until.unwrap_or(now), symbols)?,
            };
            if again != *record {
                return Err(LinkError::Limit(
                    "it ran differently when it was restarted with the same inputs; let it answer \
                     `@next`, and set `next = true`"
                        .into(),
                ));
            }
        }
        Ok(())
    }
}
