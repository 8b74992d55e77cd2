//! Timestamped frames to and from a running program, in bounded time and memory.

use std::time::{Duration, Instant};

use tioco_model::Nanos;

use super::channel::sleep;
use super::clock::{Clock, SLICE};
use super::framing::Frame;
use super::process::{Ending, Process};
use super::starvation::Watch;
use super::switchboard::{Loss, Switchboard, Taken};
use super::transport::Role;
use super::uptake::Uptake;
use super::wire::Outgoing;
use super::{OnLoss, Patience, Settings};
use crate::{HoldUp, LinkError};

/// The most bytes that are read without ever catching up.
const MAX_BACKLOG: usize = 16 << 20;
/// Ignored lines are a flood if so many, for so long, keep the tester from catching up.
const MAX_SKIPPED: u32 = 1000;
const MAX_SKIPPING: Duration = Duration::from_secs(1);

pub(super) enum Event {
    /// It is in [`Session::frame`]. The channel is a lane.
    Line {
        channel: usize,
        time: Nanos,
    },
    /// Completes "the program …".
    Misbehaviour(String),
    Silence,
}

pub(super) struct Session {
    pub clock: Clock,
    pub patience: Patience,
    pub switchboard: Switchboard,
    /// The last frame read.
    pub frame: Frame,
    pub uptake: Uptake,
    on_loss: OnLoss,
    run: Run,
}

/// What is forgotten when the channels are opened anew.
#[derive(Default)]
struct Run {
    is_open: bool,
    ending: Option<Ending>,
    /// The last look left nothing unread.
    caught_up: bool,
    /// The last look found the end of a channel, which the next may have to report.
    is_ending: bool,
    backlog: usize,
    watch: Option<Watch>,
    /// How many lines were ignored since the tester last caught up, and when the first was.
    skipped: Option<(u32, Instant)>,
}

impl Session {
    pub fn new(switchboard: Switchboard, settings: &Settings, patience: Patience) -> Self {
        Self {
            clock: Clock::new(settings.tolerance().latency),
            patience,
            switchboard,
            frame: Frame::default(),
            uptake: Uptake::default(),
            on_loss: settings.on_loss,
            run: Run::default(),
        }
    }

    /// Opens the channels anew, with the clock at 0. With `restart`, a program that tioco runs
    /// is started anew too.
    pub fn open(&mut self, restart: bool) -> Result<(), LinkError> {
        self.patience.check_interrupt()?;
        self.run = Run::default();
        self.uptake.settle();
        self.switchboard.close(restart)?;
        self.clock = Clock::new(self.clock.latency());
        self.switchboard.open()?;
        self.run.is_open = true;
        Ok(())
    }

    pub fn process(&self) -> Option<&Process> {
        self.switchboard.system.process.as_ref()
    }

    /// Whether the program is there, and none of its channels has broken.
    pub fn is_alive(&self) -> bool {
        self.run.is_open
            && self.switchboard.loss.is_none()
            && self.run.ending.is_none()
            && self.process().and_then(Process::ending).is_none()
    }

    /// The end of the program, once [`Session::next`] has reported it.
    pub fn ending(&self) -> Option<&Ending> {
        self.run.ending.as_ref()
    }

    pub fn error_output(&self) -> String {
        self.process().map(|process| process.errors.text()).unwrap_or_default()
    }

    /// Measures hold-ups from now until the clock is restarted.
    pub fn watch(&mut self) {
        let group = self.process().map(Process::group);
        self.run.watch = Some(Watch::new(group, self.clock.latency(), self.clock.now()));
    }

    pub fn hold_ups(&mut self) -> Result<Vec<HoldUp>, LinkError> {
        self.await_first_read()?;
        let Some(watch) = &mut self.run.watch else { return Ok(Vec::new()) };
        let (is_queued, deadline) =
            (watch.queue(self.clock.now()), self.clock.now() + self.patience.timeout);
        while is_queued() {
            self.patience.check_interrupt()?;
            if self.clock.now() > deadline {
                let timeout = self.patience.describe();
                return Err(LinkError::Limit(format!(
                    "the host did not run the program for {timeout}"
                )));
            }
            watch.look_at(self.clock.now());
            sleep(&mut [], SLICE);
        }
        watch.look_at(self.clock.now());
        watch.sample(self.clock.now());
        Ok(self.uptake.hold_up().into_iter().chain(watch.hold_ups.iter().copied()).collect())
    }

    fn await_first_read(&mut self) -> Result<(), LinkError> {
        let patience = self.patience.clone();
        let waited = patience.retry(|| {
            let now = self.clock.now();
            self.run.watch.iter_mut().for_each(|watch| watch.look_at(now));
            self.check_uptake();
            Ok((!self.uptake.is_unread() || self.uptake.is_deaf || !self.is_alive()).then_some(()))
        });
        self.uptake.is_deaf |= waited?.is_none();
        Ok(())
    }

    fn check_uptake(&mut self) {
        if self.uptake.is_unread() {
            let in_pipe = self.switchboard.unread_input();
            self.uptake.look_at(self.clock.now(), in_pipe, self.clock.latency() / 2);
        }
    }

    /// Notes that the program has shown something that is not ignored.
    pub fn spoke(&mut self) {
        self.check_uptake();
        self.uptake.spoke();
    }

    /// Makes `time` the new 0.
    pub fn restart_clock_at(&mut self, time: Nanos) {
        self.run.watch = None;
        self.clock.restart_at(time);
        self.uptake.restart_clock_at(time);
        self.switchboard.restart_clock_at(time);
    }

    /// Sends what [`Switchboard::pack`] made, and gives its lane. A closed channel is reported by
    /// [`Session::next`], after the frames that came before.
    pub fn deliver(&mut self, outgoing: &Outgoing, bytes: &[u8]) -> Result<usize, LinkError> {
        if !self.run.is_open {
            return Err(not_started());
        } else if self.switchboard.connections[outgoing.connection].role() == Role::Pipes {
            self.uptake.sent(bytes.len(), self.clock.now());
        }
        self.switchboard.deliver(outgoing, bytes)
    }

    /// The next line, or silence if a look at or after `until` finds none.
    pub fn next(&mut self, until: Nanos) -> Result<Event, LinkError> {
        let mut was_due = false;
        loop {
            self.patience.check_interrupt()?;
            if let Some(line) = self.take_line()? {
                return Ok(line);
            } else if let Some(ending) = &self.run.ending {
                return Ok(Event::Misbehaviour(ending.text.clone()));
            } else if std::mem::take(&mut self.run.caught_up) && self.clock.drained() {
                self.run.skipped = None;
            }
            if was_due {
                return Ok(Event::Silence);
            }
            let began = self.clock.now();
            let found = self.look(began)?;
            was_due = began >= until && !std::mem::take(&mut self.run.is_ending);
            if !found && began < until {
                self.sleep(until - self.clock.now());
            }
        }
    }

    /// Sleeps for at most a slice, and tells whether there is something to read.
    pub fn sleep(&self, at_most: Nanos) -> bool {
        self.switchboard.sleep(at_most.min(SLICE))
    }

    /// Counts a line that was no output.
    pub fn skip(&mut self) -> Result<(), LinkError> {
        let (count, since) = self.run.skipped.get_or_insert_with(|| (0, Instant::now()));
        *count += 1;
        if *count > MAX_SKIPPED && since.elapsed() > MAX_SKIPPING {
            return Err(flood());
        }
        Ok(())
    }

    fn take_line(&mut self) -> Result<Option<Event>, LinkError> {
        if self.run.ending.is_some() {
            return Ok(None);
        }
        Ok(self.switchboard.take(&mut self.frame)?.and_then(|taken| match taken {
            Taken::Frame { lane, time } => Some(Event::Line { channel: lane, time }),
            Taken::Malformed(text) => {
                self.run.ending = Some(Ending { text, orderly: false });
                None
            }
        }))
    }

    /// Reads each channel once, and tells whether anything came of it.
    fn look(&mut self, began: Nanos) -> Result<bool, LinkError> {
        if !self.run.is_open {
            return Err(not_started());
        }
        self.clock.look_at(began);
        self.run.watch.iter_mut().for_each(|watch| watch.look_at(began));
        self.check_uptake();
        // Asked before reading, so that all it printed comes first.
        let exit = self.process().and_then(Process::ending);
        let reading = self.switchboard.read(&self.clock)?;
        let is_over = exit.is_some() || self.switchboard.loss.is_some();
        self.run.is_ending = reading.found_end;
        let has_more = reading.may_have_more || reading.found_end;
        self.run.caught_up = !(has_more || is_over || self.switchboard.is_trickling(&self.clock));
        self.run.backlog = if reading.may_have_more { self.run.backlog + reading.bytes } else { 0 };
        if is_over && !reading.found_any {
            self.run.ending = Some(self.explain_end()?);
        } else if self.run.backlog > MAX_BACKLOG {
            return Err(flood());
        }
        Ok(reading.found_any || is_over)
    }

    fn explain_end(&self) -> Result<Ending, LinkError> {
        let loss = &self.switchboard.loss;
        let mut ending = match (self.process().and_then(Process::await_ending), loss) {
            (Some(exit), _) => exit,
            (None, Some(Loss::Closed(ending, _))) if self.on_loss == OnLoss::Fail => ending.clone(),
            (None, Some(Loss::Closed(ending, _))) => {
                return Err(LinkError::Limit(format!("the program {}", ending.text)));
            }
            (None, Some(Loss::Link(reason))) => return Err(LinkError::Limit(reason.clone())),
            (None, None) => unreachable!("a run ends by an exit or a loss"),
        };
        // A signal that ends the tester often reaches the program too.
        self.patience.check_interrupt()?;
        let cut_short = if let Some(Loss::Closed(_, rest)) = loss { rest.clone() } else { None };
        if let Some(rest) = cut_short.or_else(|| self.switchboard.any_remainder()) {
            ending.text += &format!(", without ending {rest}");
            ending.orderly = false;
        }
        Ok(ending)
    }
}

fn not_started() -> LinkError {
    LinkError::Setup("the program has not been started".into())
}

fn flood() -> LinkError {
    LinkError::Limit("the program floods: it prints faster than tioco can read".into())
}
