//! Several programs behind one link: what one sends, the others are given.

use std::time::{Duration, Instant};

use tioco_engine::estimate::Offence;
use tioco_model::{Direction, Message, Nanos, Observed, Record, Symbols, Timing, Tolerance, Trace};

use super::Incident;
use super::seat::Seat;
use crate::episode::End;
use crate::{Blame, Finding, Link, LinkError};

/// The pause between two looks at programs on the wall clock.
const PAUSE: Duration = Duration::from_micros(250);
/// How often the programs may speak, or be woken for nothing, within one wait.
const MAX_ROUNDS: usize = 1_000_000;

/// Why an episode cannot go on.
enum Break {
    /// A member has this finding, on a message from that one.
    Found {
        seat: usize,
        finding: Finding,
        sender: Option<usize>,
    },
    /// The episode tells nothing more, for this reason.
    Abandoned(String),
    Link(LinkError),
}

pub(super) struct Assembly<'a> {
    pub seats: Vec<Seat<'a>>,
    /// By wire, the seats that receive it, with their actions.
    receivers: Vec<Vec<(usize, usize)>>,
    /// The wires below this are actions of the model that steers the run.
    shown: usize,
    /// When the episode began; `None` in virtual time.
    origin: Option<Instant>,
    /// Virtual time or, on the wall clock, when the last look at every program began.
    reached: Nanos,
    /// Outputs that have been judged and not yet passed on, each with its sender and its wire.
    outbox: Vec<(usize, Message)>,
    /// Two messages have crossed, so a receiver may be where the system's model never is.
    is_blurred: bool,
    /// Judging goes on; a break ends that until the next start.
    is_live: bool,
    trace: Trace,
    symbols: Symbols,
    /// Of all the failures so far, the one with the fewest events.
    pub incident: Option<Incident>,
    pub abandoned: Option<String>,
    /// The length of the episodes before this one.
    elapsed: Nanos,
}

impl<'a> Assembly<'a> {
    pub fn new(seats: Vec<Seat<'a>>, shown: usize) -> Self {
        let last = seats.iter().flat_map(|seat| seat.wires.iter().flatten()).max();
        let mut receivers = vec![Vec::new(); shown.max(last.map_or(0, |last| last + 1))];
        for (index, seat) in seats.iter().enumerate() {
            for (action, own) in seat.episode.judge.network().actions.iter().enumerate() {
                if let Some(wire) = seat.wires[action].filter(|_| own.direction == Direction::Input)
                {
                    receivers[wire].push((index, action));
                }
            }
        }
        let is_virtual = seats.iter().all(|seat| seat.episode.link.is_virtual());
        Self {
            seats,
            receivers,
            shown,
            origin: (!is_virtual).then(Instant::now),
            reached: 0,
            outbox: Vec::new(),
            is_blurred: false,
            is_live: false,
            trace: Trace::default(),
            symbols: Symbols::default(),
            incident: None,
            abandoned: None,
            elapsed: 0,
        }
    }

    /// The time of all episodes so far.
    pub fn elapsed(&self) -> Nanos {
        self.elapsed.saturating_add(self.reached)
    }

    /// Judges what is still pending at the end of an episode.
    pub fn close(&mut self) -> Result<(), LinkError> {
        if !std::mem::take(&mut self.is_live) {
            return Ok(());
        }
        let finished = (0..self.seats.len()).try_for_each(|seat| {
            let ended = self.seats[seat].episode.judge.finish();
            ended.map_err(|finding| self.breaks(seat, None, finding.into()))
        });
        finished.or_else(|broken| self.stop(broken).map(drop))
    }

    fn breaks(&self, seat: usize, sender: Option<usize>, end: End) -> Break {
        let named = |text: String| format!("in `{}`: {text}", self.seats[seat].name);
        match end {
            End::Found(finding) => Break::Found { seat, finding, sender },
            End::Link(LinkError::Setup(why)) => Break::Link(LinkError::Setup(named(why))),
            End::Link(LinkError::Limit(why)) => Break::Link(LinkError::Limit(named(why))),
            End::Link(error) => Break::Link(error),
            End::Finished | End::HeldUp(_) => {
                Break::Abandoned(named("the host held the program up".into()))
            }
        }
    }

    /// Runs `act` on a seat.
    fn on<T, E: Into<End>>(
        &mut self,
        seat: usize,
        act: impl FnOnce(&mut Seat<'a>) -> Result<T, E>,
    ) -> Result<T, Break> {
        act(&mut self.seats[seat]).map_err(|end| self.breaks(seat, None, end.into()))
    }

    /// Notes why the episode ends. A failure in virtual time is shown to the tester as one of the
    /// whole, so that it gets reduced.
    fn stop(&mut self, broken: Break) -> Result<Record, LinkError> {
        self.is_live = false;
        let (index, finding, sender) = match broken {
            Break::Found { seat, finding, sender } => (seat, finding, sender),
            Break::Abandoned(why) => {
                return Err(LinkError::Limit(self.abandoned.insert(why).clone()));
            }
            Break::Link(error) => return Err(error),
        };
        let (is_exact, sender) =
            (self.is_virtual() && !self.is_blurred, sender.map(|it| self.seats[it].name));
        let Seat { name, episode, .. } = &mut self.seats[index];
        episode.symbols = self.symbols.clone();
        let finding = match episode.reconsider(finding.into()) {
            End::Found(finding) => finding,
            other => return self.stop(self.breaks(index, None, other)),
        };
        let blame = match (&finding, sender) {
            _ if finding.is_failure() => Blame::Component((*name).into()),
            (Finding::Violation(own), Some(sender))
                if is_exact && matches!(own.offence, Offence::Unspecified { .. }) =>
            {
                Blame::Misfit { sender: sender.into(), receiver: (*name).into() }
            }
            _ if finding.ends_only_the_episode() => {
                let why = format!("a message may have reached `{name}` where it is not specified");
                return self.stop(Break::Abandoned(why));
            }
            (Finding::ModelError(error), _) => return Err(LinkError::Setup(error.to_string())),
            (Finding::Open(why), _) => return Err(LinkError::Limit(format!("in `{name}`: {why}"))),
            _ => return Err(LinkError::Limit(format!("the model of `{name}` stops time"))),
        };
        if self
            .incident
            .as_ref()
            .is_none_or(|best| self.trace.records.len() <= best.trace.records.len())
        {
            let (outcome, trace) = (episode.outcome(Some(finding)), self.trace.clone());
            self.incident = Some(Incident { member: index, blame, outcome, trace });
        }
        let text = "has a part that failed".to_string();
        match self.origin {
            None => Ok(Record::at(self.reached, Observed::Misbehaviour(text))),
            Some(_) => Err(LinkError::Limit(text)),
        }
    }

    /// Gives a message, whose action is a wire, to all that receive it.
    fn deliver(&mut self, sender: Option<usize>, message: &Message) -> Result<(), Break> {
        for receiver in 0..self.receivers[message.action].len() {
            let (index, action) = self.receivers[message.action][receiver];
            let (seat, input) =
                (&mut self.seats[index], Message { action, values: message.values.clone() });
            let sent = match self.origin {
                _ if seat.has_finished => Ok(Record::at(
                    seat.episode.link.now().max(self.reached),
                    Observed::Message(input),
                )),
                None => seat.send_at(self.reached, &input, &mut self.symbols),
                Some(_) => seat.episode.link.send(&input, &self.symbols),
            };
            let judged = sent.map_err(End::from).and_then(|record| seat.record(record));
            judged.map_err(|end| self.breaks(index, sender, end))?;
        }
        Ok(())
    }

    /// Judges what a seat has shown, and keeps an output for its receivers.
    fn accept(&mut self, index: usize, record: Record) -> Result<(), Break> {
        let wire = |own: &Message| {
            Some(Message { action: self.seats[index].wires[own.action]?, ..own.clone() })
        };
        let output = record.message().and_then(wire);
        if let Some(output) = &output {
            self.note(output);
        }
        self.on(index, |seat| seat.record(record))?;
        self.outbox.extend(output.map(|output| (index, output)));
        Ok(())
    }

    fn note(&mut self, message: &Message) {
        let record = Record::at(self.now(), Observed::Message(message.clone()));
        self.trace.records.extend((message.action < self.shown).then_some(record));
    }

    /// Passes on one output: if possible, one whose receivers have sent nothing that is under way.
    fn pass_on(&mut self) -> Result<(usize, Message), Break> {
        let is_sending = |seat: usize| self.outbox.iter().any(|(sender, _)| *sender == seat);
        let is_clear = |(_, own): &(usize, Message)| {
            self.receivers[own.action].iter().all(|it| !is_sending(it.0))
        };
        let clear = self.outbox.iter().position(is_clear);
        self.is_blurred |= clear.is_none();
        let (sender, message) = self.outbox.remove(clear.unwrap_or(0));
        self.deliver(Some(sender), &message)?;
        Ok((sender, message))
    }

    /// Moves virtual time to the first moment, up to `until`, at which a program may speak. Says
    /// whether there is none before the end.
    fn step_together(&mut self, until: Nanos) -> Result<bool, Break> {
        let (mut horizon, mut promises, mut blind) =
            (until.max(self.reached), Vec::new(), Vec::new());
        for index in 0..self.seats.len() {
            match self.on(index, Seat::promise)? {
                Some(promise) => promises.push((promise, index)),
                None => blind.push((self.seats[index].expected(self.reached), index)),
            }
        }
        horizon =
            promises.iter().fold(horizon, |horizon, own| horizon.min(own.0)).max(self.reached);
        blind.sort_unstable();
        let explore = |it: &mut Self, index: usize, horizon| {
            let found = it.seats[index].explore(horizon, &mut it.symbols);
            found.map_err(|error| it.breaks(index, None, error.into()))
        };
        for (_, index) in blind {
            horizon =
                horizon.min(explore(self, index, horizon)?.unwrap_or(horizon)).max(self.reached);
        }
        promises.retain(|own| own.0 <= horizon);
        for &(_, index) in &promises {
            explore(self, index, horizon)?;
        }
        if horizon > std::mem::replace(&mut self.reached, horizon) {
            self.keep_silent()?;
        }
        for index in 0..self.seats.len() {
            if let Some(record) = self.seats[index].take_output(horizon) {
                self.accept(index, Record::at(horizon, record.observed))?;
            }
        }
        Ok(horizon >= until && promises.is_empty())
    }

    /// Of several seats that should have spoken by now, the one with the first deadline is at fault.
    fn keep_silent(&mut self) -> Result<(), Break> {
        let silence = Record::at(self.reached, Observed::Silence);
        let judged = self.seats.iter_mut().map(|seat| seat.record(silence.clone()).err());
        let deadline = |(_, end): &(usize, End)| match end {
            End::Found(Finding::Violation(own)) => match own.offence {
                Offence::Overdue { deadline, .. } => deadline.value(),
                _ => Nanos::MAX,
            },
            _ => Nanos::MAX,
        };
        let first =
            judged.enumerate().filter_map(|(seat, end)| Some((seat, end?))).min_by_key(deadline);
        first.map_or(Ok(()), |(seat, end)| Err(self.breaks(seat, None, end)))
    }

    /// Looks once at every program, on the wall clock. Says whether `until` had come before.
    fn look_around(&mut self, until: Nanos) -> Result<bool, Break> {
        let began = self.now();
        for index in 0..self.seats.len() {
            let Seat { episode, has_finished: false, .. } = &mut self.seats[index] else {
                continue;
            };
            let own = if episode.link.is_virtual() { began } else { episode.link.now() };
            let record = episode.link.wait(own, &mut self.symbols);
            let record = record.map_err(|error| self.breaks(index, None, error.into()))?;
            self.accept(index, record)?;
        }
        if self.outbox.is_empty() {
            self.reached = began;
            std::thread::sleep(PAUSE.min(Duration::from_nanos((until - self.now()).max(0) as u64)));
        }
        Ok(began >= until)
    }

    fn listen(&mut self, until: Nanos) -> Result<Record, Break> {
        let mut is_over = false;
        for _ in 0..if self.is_virtual() { MAX_ROUNDS } else { usize::MAX } {
            if !self.outbox.is_empty() {
                let (sender, message) = self.pass_on()?;
                if message.action < self.shown {
                    return Ok(self.stamped(sender, Observed::Message(message)));
                }
                is_over = false;
            } else if is_over {
                return Ok(self.stamped(0, Observed::Silence));
            } else {
                is_over = if self.is_virtual() {
                    self.step_together(until)?
                } else {
                    self.look_around(until)?
                };
            }
        }
        Err(Break::Link(LinkError::Limit(format!(
            "the programs took {MAX_ROUNDS} turns without an output"
        ))))
    }

    /// On the wall clock, the order of events holds only within one program.
    fn stamped(&self, seat: usize, observed: Observed) -> Record {
        let channel = if self.is_virtual() { 0 } else { seat as u16 };
        Record { heard: self.reached, channel, ..Record::at(self.now(), observed) }
    }

    /// Makes the texts of a message known in another table.
    fn share(message: &Message, from: &Symbols, to: &mut Symbols) {
        message
            .values
            .iter()
            .filter_map(|&value| from.text(value))
            .for_each(|text| _ = to.intern(text));
    }
}

impl Link for Assembly<'_> {
    fn start(&mut self) -> Result<Timing, LinkError> {
        self.close()?;
        (self.elapsed, self.reached, self.is_blurred) = (self.elapsed(), 0, false);
        (self.trace, self.outbox, self.symbols) = Default::default();
        let began = Instant::now();
        for index in 0..self.seats.len() {
            self.on(index, Seat::start).or_else(|broken| self.stop(broken).map(drop))?;
            self.symbols.extend(&self.seats[index].episode.judge.network().literals);
        }
        self.is_live = true;
        let Some(origin) = &mut self.origin else { return Ok(Timing::default()) };
        *origin = Instant::now();
        // A message between two programs is under way twice.
        let tolerances = || self.seats.iter().map(|seat| seat.episode.trace.timing.tolerance);
        let latency = 2 * tolerances().map(|own| own.latency + own.resolution).max().unwrap_or(0);
        let drift_ppm = tolerances().map(|own| own.drift_ppm).max().unwrap_or(0);
        let tolerance = Tolerance { latency, resolution: 0, drift_ppm };
        self.trace.timing =
            Timing { tolerance, start: (-(began.elapsed().as_nanos() as Nanos), latency) };
        Ok(self.trace.timing)
    }

    fn now(&self) -> Nanos {
        self.origin.map_or(self.reached, |origin| origin.elapsed().as_nanos() as Nanos)
    }

    fn send(&mut self, input: &Message, symbols: &Symbols) -> Result<Record, LinkError> {
        Self::share(input, symbols, &mut self.symbols);
        self.note(input);
        let seat = self.receivers[input.action].first().map_or(0, |receiver| receiver.0);
        let record = self.stamped(seat, Observed::Message(input.clone()));
        match self.deliver(None, input) {
            Ok(()) => Ok(Record { until: self.now(), ..record }),
            Err(broken) => self.stop(broken),
        }
    }

    fn wait(&mut self, until: Nanos, symbols: &mut Symbols) -> Result<Record, LinkError> {
        let record = self.listen(until).or_else(|broken| self.stop(broken))?;
        record.message().inspect(|output| Self::share(output, &self.symbols, symbols));
        Ok(record)
    }

    fn is_virtual(&self) -> bool {
        self.origin.is_none()
    }
}
