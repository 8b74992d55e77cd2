//! Virtual time over lines: `@wait N` is answered by `@at M OUTPUT` or `@idle`, and `@next` by
//! `@in M` or `@never`.

use tioco_formats::excerpt;
use tioco_model::time::format_duration;
use tioco_model::{Message, Nanos, Observed, Symbols};

use super::channel::CHUNK;
use super::framing::Frame;
use super::session::{Event, Session};
use super::start::Starter;
use super::wire::{Outgoing, Wire};
use crate::{Answer, LinkError, VirtualProgram};

pub(super) struct Protocol {
    session: Session,
    starter: Starter,
    wire: Wire,
    /// Inputs travel with the next `@wait`, which saves a write and a wake-up.
    unsent: Vec<u8>,
    has_answered: bool,
    answers_next: bool,
}

impl Protocol {
    pub fn new(session: Session, starter: Starter, wire: Wire, answers_next: bool) -> Self {
        Self { session, starter, wire, unsent: Vec::new(), has_answered: false, answers_next }
    }

    fn flush(&mut self) -> Result<(), LinkError> {
        let written = self.session.deliver(&Outgoing::default(), &self.unsent).map(drop);
        self.unsent.clear();
        written
    }

    fn ask(&mut self, question: String) -> Result<(), LinkError> {
        let framing = &self.session.switchboard.connections[0].framing;
        framing.wrap(&Frame::of(question), &mut self.unsent)?;
        self.flush()
    }

    fn hint(&self) -> &'static str {
        if self.has_answered { "" } else { " (if it runs on the wall clock, use `--time real`)" }
    }

    /// Reads up to the line that answers a wait; the inner error is a misbehaviour.
    fn read_answer(&mut self, deadline: Nanos) -> Result<Result<(), String>, LinkError> {
        // The program was just given work, so a look before the first sleep would be wasted.
        self.session.sleep(self.session.patience.timeout);
        loop {
            match self.session.next(deadline)? {
                Event::Misbehaviour(text) => return Ok(Err(text)),
                Event::Line { time, .. } => {
                    let line = &self.session.frame;
                    if line.body.starts_with(b"@") || !self.wire.ignores(line) {
                        return Ok(Ok(()));
                    } else if time > deadline {
                        return Err(self.timed_out());
                    }
                    self.session.skip()?;
                }
                Event::Silence => return Err(self.timed_out()),
            }
        }
    }

    fn timed_out(&self) -> LinkError {
        LinkError::Limit(format!(
            "the program did not answer `@wait` within {}; it must flush each line{}",
            format_duration(self.session.patience.timeout),
            self.hint()
        ))
    }
}

/// The delay of `@at M …`, and where the rest begins.
fn parse_at(line: &str) -> Option<(Nanos, usize)> {
    let (delay, rest) = line.strip_prefix("@at ")?.split_once(' ')?;
    let delay = delay.parse().ok().filter(|&delay| delay >= 0)?;
    (!rest.trim().is_empty()).then_some((delay, line.len() - rest.len()))
}

impl VirtualProgram for Protocol {
    fn reset(&mut self) -> Result<(), LinkError> {
        self.unsent.clear();
        self.wire.reset();
        self.starter.start(&mut self.session).map(drop)
    }

    fn input(&mut self, input: &Message, symbols: &Symbols) -> Result<(), LinkError> {
        self.session.switchboard.pack(&self.wire.encode(input, symbols)?, &mut self.unsent)?;
        self.wire.sent(input.action, 0, false)?;
        if self.unsent.len() > CHUNK { self.flush() } else { Ok(()) }
    }

    fn wait(&mut self, at_most: Nanos, symbols: &mut Symbols) -> Result<Answer, LinkError> {
        let (deadline, mut delay) = (self.session.clock.now() + self.session.patience.timeout, 0);
        let text = loop {
            let left = at_most - delay;
            self.ask(format!("@wait {left}"))?;
            if let Err(text) = self.read_answer(deadline)? {
                break text + if self.has_finished() { "" } else { self.hint() };
            }
            let line = &*self.session.frame.text();
            if line.trim_end() == "@idle" {
                self.has_answered = true;
                return Ok(Answer::Idle);
            }
            let wrong =
                |why: &str| format!("answered `@wait {left}` with `{}`, {why}", excerpt(line));
            let output = match parse_at(line) {
                None => break wrong("not with `@at M OUTPUT` or `@idle`") + self.hint(),
                Some((after, _)) if after > left => {
                    break wrong("which is past the end of the wait");
                }
                Some((after, output)) => {
                    delay += after;
                    Frame::of(&self.session.frame.body[output..])
                }
            };
            self.has_answered = true;
            match self.wire.decode((0, 0), &output, symbols)? {
                Observed::Message(message) => return Ok(Answer::Output { delay, message }),
                Observed::Misbehaviour(text) => break text,
                Observed::Silence if self.session.clock.now() > deadline => {
                    let reason = "the program floods: a wait brought ignored traffic without end";
                    return Err(LinkError::Limit(reason.into()));
                }
                Observed::Silence => {}
            }
        };
        Ok(Answer::Misbehaviour { delay, text })
    }

    fn silent_for(&mut self) -> Result<Option<Nanos>, LinkError> {
        if !self.answers_next {
            return Ok(None);
        }
        self.ask("@next".into())?;
        let answered = self.read_answer(self.session.clock.now() + self.session.patience.timeout);
        let line = match answered {
            // The wait that follows shows what became of the program.
            Ok(Err(_)) => return Ok(Some(0)),
            Ok(Ok(())) => self.session.frame.text(),
            Err(LinkError::Limit(why)) => {
                return Err(LinkError::Limit(why.replace("@wait", "@next")));
            }
            Err(error) => return Err(error),
        };
        let delay = match line.trim_end() {
            "@never" => Some(Nanos::MAX),
            line => line.strip_prefix("@in ").and_then(|delay| delay.parse().ok()),
        };
        let wrong = || {
            format!(
                "the program answered `@next` with `{}`, not with `@in M` or `@never`",
                excerpt(&line)
            )
        };
        delay.filter(|&delay| delay >= 0).map(Some).ok_or_else(|| LinkError::Limit(wrong()))
    }

    fn has_finished(&self) -> bool {
        self.session.ending().is_some_and(|ending| ending.orderly) && !self.wire.is_midway()
    }

    fn error_output(&mut self) -> String {
        self.session.error_output()
    }
}
