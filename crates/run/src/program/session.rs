//! Timestamped lines to and from a running program, in bounded time and memory.

use std::io::{ErrorKind, Write};

use rustix::event::{PollFd, PollFlags};
use tioco_formats::excerpt;
use tioco_model::Nanos;
use tioco_model::time::{MILLISECOND, SECOND, format_duration};

use super::channel::{CHUNK, Channel, MAX_LINE, sleep};
use super::clock::{Clock, SLICE};
use super::process::{Ending, Process};
use super::starvation::Watch;
use super::transport::Transport;
use super::{Interrupt, LineEnding, Settings};
use crate::{HoldUp, LinkError};

/// The most bytes that are read without ever catching up.
const MAX_BACKLOG: usize = 16 << 20;
const MAX_SKIPPED_PER_SECOND: u32 = 100_000;
/// How long after a stream closes an exit may still explain it.
const EXIT_GRACE: Nanos = 250 * MILLISECOND;

pub(super) enum Event {
    /// The text is in [`Session::line`].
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
    pub timeout: Nanos,
    pub line_ending: LineEnding,
    /// The last line read. What was not UTF-8 in it has been replaced.
    pub line: String,
    pub line_is_utf8: bool,
    transport: Box<dyn Transport>,
    interrupt: Interrupt,
    channels: Vec<Channel>,
    chunk: Box<[u8]>,
    run: Run,
}

/// What is forgotten when the channels are opened anew.
#[derive(Default)]
struct Run {
    /// A channel that can no longer be read (`true`) or written.
    closed: Option<(usize, bool)>,
    ending: Option<Ending>,
    /// The last look left nothing unread.
    caught_up: bool,
    backlog: usize,
    watch: Option<Watch>,
    skipped: u32,
    skipped_since: Option<std::time::Instant>,
}

impl Session {
    pub fn new(transport: Box<dyn Transport>, settings: &Settings, interrupt: Interrupt) -> Self {
        Self {
            clock: Clock::new(settings.tolerance().latency),
            timeout: settings.timeout(),
            line_ending: settings.line_ending,
            line: String::new(),
            line_is_utf8: true,
            transport,
            interrupt,
            channels: Vec::new(),
            chunk: vec![0; CHUNK].into(),
            run: Run::default(),
        }
    }

    /// Opens the channels anew, with the clock at 0. With `restart`, a program that tioco runs
    /// is started anew too.
    pub fn open(&mut self, restart: bool) -> Result<(), LinkError> {
        self.interrupt.check()?;
        // A server that is killed first keeps its port in TIME_WAIT.
        self.channels.clear();
        if restart {
            self.transport.stop();
        }
        (self.clock, self.run) = (Clock::new(self.clock.latency()), Run::default());
        self.channels = self.transport.open(&self.interrupt)?;
        Ok(())
    }

    pub fn process(&self) -> Option<&Process> {
        self.transport.process()
    }

    /// Whether the program is there, and none of its channels has broken.
    pub fn is_alive(&self) -> bool {
        !self.channels.is_empty()
            && self.run.closed.is_none()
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
        let Some(watch) = &mut self.run.watch else { return Ok(Vec::new()) };
        let (is_queued, deadline) =
            (watch.queue(self.clock.now()), self.clock.now() + self.timeout);
        while is_queued() {
            self.interrupt.check()?;
            if self.clock.now() > deadline {
                let timeout = format_duration(self.timeout);
                return Err(LinkError::Limit(format!(
                    "the host did not run the program for {timeout}"
                )));
            }
            watch.look_at(self.clock.now());
            sleep(&mut [], SLICE);
        }
        watch.look_at(self.clock.now());
        watch.sample(self.clock.now());
        Ok(watch.hold_ups.clone())
    }

    /// Makes `time` the new 0.
    pub fn restart_clock_at(&mut self, time: Nanos) {
        self.run.watch = None;
        self.clock.restart_at(time);
        self.channels.iter_mut().for_each(|channel| channel.read_at -= time);
    }

    /// A closed channel is reported by [`Session::next`], after the lines that came before.
    pub fn write(&mut self, channel: usize, text: &str) -> Result<(), LinkError> {
        let (mut rest, deadline) = (text.as_bytes(), self.clock.now() + self.timeout);
        let Some(Channel { outgoing, .. }) = self.channels.get_mut(channel) else {
            return Err(not_started());
        };
        while !rest.is_empty() {
            self.interrupt.check()?;
            match outgoing.write(rest).map_err(|error| error.kind()) {
                Ok(count) => rest = &rest[count..],
                Err(ErrorKind::WouldBlock) if self.clock.now() > deadline => {
                    let timeout = format_duration(self.timeout);
                    let reason = format!("the program did not read its input for {timeout}");
                    return Err(LinkError::Limit(reason));
                }
                Err(ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    sleep(&mut [PollFd::new(outgoing, PollFlags::OUT)], SLICE);
                }
                Err(_) => {
                    self.run.closed.get_or_insert((channel, false));
                    break;
                }
            }
        }
        Ok(())
    }

    /// The next line, or silence if a look at or after `until` finds none.
    pub fn next(&mut self, until: Nanos) -> Result<Event, LinkError> {
        let mut was_due = false;
        loop {
            self.interrupt.check()?;
            if let Some(line) = self.take_line() {
                return Ok(line);
            } else if let Some(ending) = &self.run.ending {
                return Ok(Event::Misbehaviour(ending.text.clone()));
            } else if std::mem::take(&mut self.run.caught_up) {
                self.clock.drained();
            }
            if was_due {
                return Ok(Event::Silence);
            }
            let began = self.clock.now();
            let found = self.look(began)?;
            was_due = began >= until;
            if !found && !was_due {
                self.sleep(until - self.clock.now());
            }
        }
    }

    /// Sleeps for at most a slice, and tells whether there is something to read.
    pub fn sleep(&self, at_most: Nanos) -> bool {
        let watch = |channel| PollFd::new(channel, PollFlags::IN);
        let mut watched: Vec<_> = self.channels.iter().map(|own| watch(&own.incoming)).collect();
        sleep(&mut watched, at_most.min(SLICE))
    }

    pub fn check_interrupt(&self) -> Result<(), LinkError> {
        self.interrupt.check()
    }

    /// Counts a line that was no output.
    pub fn skip(&mut self) -> Result<(), LinkError> {
        let Run { skipped, skipped_since, .. } = &mut self.run;
        if skipped_since.is_none_or(|since| since.elapsed().as_nanos() > SECOND as u128) {
            (*skipped, *skipped_since) = (0, Some(std::time::Instant::now()));
        }
        *skipped += 1;
        if *skipped > MAX_SKIPPED_PER_SECOND {
            return Err(LinkError::Limit(format!(
                "the program floods: over {MAX_SKIPPED_PER_SECOND} ignored lines in a second"
            )));
        }
        Ok(())
    }

    fn take_line(&mut self) -> Option<Event> {
        let terminator = if let LineEnding::Cr = self.line_ending { b'\r' } else { b'\n' };
        self.channels.iter_mut().enumerate().find_map(|(index, channel)| {
            let time = channel.read_at;
            let line = String::from_utf8_lossy(channel.take_line(terminator)?);
            self.line_is_utf8 = matches!(line, std::borrow::Cow::Borrowed(_));
            self.line.clear();
            self.line.push_str(&line);
            Some(Event::Line { channel: index, time })
        })
    }

    /// Reads each channel once, and tells whether anything came of it.
    fn look(&mut self, began: Nanos) -> Result<bool, LinkError> {
        if self.channels.is_empty() {
            return Err(not_started());
        }
        self.clock.look_at(began);
        self.run.watch.iter_mut().for_each(|watch| watch.look_at(began));
        // Asked before reading, so that all it printed comes first.
        let exit = self.process().and_then(Process::ending);
        let mut most = 0;
        for (index, channel) in self.channels.iter_mut().enumerate() {
            if channel.unfinished().len() > MAX_LINE {
                let start = excerpt(&String::from_utf8_lossy(channel.unfinished()));
                let text = format!("printed a line of over {} MiB: `{start}`", MAX_LINE >> 20);
                self.run.ending = Some(Ending { text, orderly: false });
                return Ok(true);
            }
            match channel.fill(&mut self.chunk) {
                Some(0) => {}
                Some(count) => {
                    channel.read_at = self.clock.now();
                    self.run.backlog += count;
                    most = most.max(count);
                }
                None => self.run.closed = self.run.closed.or(Some((index, true))),
            }
        }
        let is_over = exit.is_some() || self.run.closed.is_some();
        self.run.caught_up = most < CHUNK && !is_over;
        if most == 0 && is_over {
            self.run.ending = Some(self.explain_end()?);
        } else if most == 0 || self.run.caught_up {
            self.run.backlog = 0;
        } else if self.run.backlog > MAX_BACKLOG {
            let reason = "the program floods: it prints faster than tioco can read";
            return Err(LinkError::Limit(reason.into()));
        }
        Ok(most > 0 || is_over)
    }

    fn explain_end(&self) -> Result<Ending, LinkError> {
        let deadline = self.clock.now() + EXIT_GRACE;
        let mut ending = loop {
            self.interrupt.check()?;
            match (self.process().map(Process::ending), self.run.closed) {
                (Some(Some(exit)), _) => break exit,
                (exit, Some((channel, reading)))
                    if exit.is_none() || self.clock.now() > deadline =>
                {
                    break self.transport.closed(channel, reading);
                }
                _ => _ = sleep(&mut [], SLICE / 4),
            }
        };
        let mut unfinished = self.channels.iter().map(|own| own.unfinished().trim_ascii());
        if let Some(rest) = unfinished.find(|rest| !rest.is_empty()) {
            let rest = excerpt(&String::from_utf8_lossy(rest));
            ending.text += &format!(", without ending the line `{rest}`");
            ending.orderly = false;
        }
        Ok(ending)
    }
}

fn not_started() -> LinkError {
    LinkError::Setup("the program has not been started".into())
}
