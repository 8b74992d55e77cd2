//! A program that answers each line with one line, as that of a CO-OPN context does.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tioco_formats::excerpt;
use tioco_model::time::{MILLISECOND, SECOND, format_duration};
use tioco_model::{Nanos, Network};

use super::clock::SLICE;
use super::framing::Frame;
use super::session::{Event, Session};
use super::start::Starter;
use super::switchboard::Taken;
use super::transport::Role;
use super::wire::{Outgoing, Wire};
use super::{Patience, Secrets, Settings, Time, parts};
use crate::LinkError;
use crate::context::Partner;

/// Twice this is the wait for a line after the last answer, unless a latency is set.
const USUAL_LATENCY: Nanos = 15 * MILLISECOND;
/// How long a program may take to end once its input has.
const PARTING: Nanos = SECOND;

pub struct Dialogue {
    session: Session,
    starter: Starter,
    wire: Wire,
    secrets: Secrets,
    latency: Option<Nanos>,
    /// The program ends quietly with its input, which shows at once that it has no more to say.
    may_hang_up: bool,
    /// Since the last reset.
    sent: Vec<String>,
}

impl Dialogue {
    /// `network` has only a name. Nothing runs until [`Partner::reset`].
    pub fn open(
        mut settings: Settings,
        network: &Network,
        interrupted: Arc<AtomicBool>,
    ) -> Result<Self, LinkError> {
        if !settings.inputs.is_empty()
            || !settings.outputs.is_empty()
            || !settings.spellings.is_empty()
            || !settings.connections.0.is_empty()
        {
            let reason = "a context is tested over one connection, with no templates: leave out `inputs`, `outputs`, `spellings` and `connections`";
            return Err(LinkError::Setup(reason.into()));
        }
        if settings.resolution.0 > 0 || settings.drift.0 > 0 {
            let reason = "a context has no time: leave out `resolution` and `drift`";
            return Err(LinkError::Setup(reason.into()));
        }
        // No clock has to be started, so there is no need to wait for the program to settle.
        settings.time = Time::Virtual;
        let latency = settings.latency.take().map(|latency| latency.0);
        let (secrets, patience) =
            (Secrets::default(), Patience { timeout: settings.timeout(), interrupted });
        let (session, starter, wire) = parts(&settings, network, patience, &secrets)
            .map_err(|why| LinkError::Setup(secrets.hide(&why)))?;
        let may_hang_up =
            settings.reset.is_none() && session.switchboard.connections[0].role() == Role::Pipes;
        Ok(Self { session, starter, wire, secrets, latency, may_hang_up, sent: Vec::new() })
    }

    fn exchange(&mut self, line: &str) -> Result<Result<String, String>, LinkError> {
        let (session, mut bytes) = (&mut self.session, Vec::new());
        let (timeout, deadline) =
            (session.patience.timeout, session.clock.now() + session.patience.timeout);
        session.switchboard.connections[0].framing.wrap(&Frame::of(line), &mut bytes)?;
        session.deliver(&Outgoing::default(), &bytes)?;
        let answer = match self.next_line(deadline)? {
            Some(Ok(answer)) => answer,
            Some(Err(deed)) => return Ok(Err(deed)),
            None => {
                let timeout = format_duration(timeout);
                let advice =
                    "it must answer every line and flush, with `@null` if it calls no gate";
                return Err(LinkError::Limit(format!(
                    "the program did not answer `{line}` within {timeout}; {advice}"
                )));
            }
        };
        // An end of the program, or of its connection, is reported at the next stimulus or the end.
        Ok(match self.next_line(self.session.clock.now()) {
            Ok(Some(Ok(more))) => {
                let [answer, more] = [answer, more].map(|own| excerpt(&self.secrets.hide(&own)));
                Err(format!("answered `{answer}`, and then wrote a second line, `{more}`"))
            }
            _ => Ok(answer),
        })
    }

    /// What the program does after its last answer, if that is more than to wait or to end.
    fn afterword(&mut self) -> Result<Option<String>, LinkError> {
        let wait = 2 * self.latency.unwrap_or(USUAL_LATENCY);
        if !self.may_hang_up || self.latency.is_some() {
            let heard = self.listen(wait)?;
            if heard.is_some() || !self.may_hang_up {
                return Ok(heard);
            }
        }
        let began = self.session.clock.now();
        let Some(deed) = self.hang_up()? else { return Ok(None) };
        // The end of its input may have caused that, so the run is repeated with the input open.
        let took = self.session.clock.now() - began;
        self.starter.start(&mut self.session)?;
        for line in self.sent.clone() {
            if let Err(deed) = self.exchange(&line)? {
                return Ok(Some(deed));
            }
        }
        match self.listen(PARTING + took)? {
            None if self.hang_up()?.is_some() => {
                self.may_hang_up = false;
                Ok(None)
            }
            None => Err(LinkError::Limit(format!("the program {deed}, but not on a second run"))),
            heard => Ok(heard),
        }
    }

    /// A line or a crash within this time.
    fn listen(&mut self, wait: Nanos) -> Result<Option<String>, LinkError> {
        Ok(match self.next_line(self.session.clock.now() + wait)? {
            Some(Ok(_)) => Some(self.further_line()),
            Some(Err(_)) if self.session.ending().is_some_and(|end| end.orderly) => None,
            Some(Err(deed)) => Some(format!("answered, and then {deed}")),
            None => None,
        })
    }

    fn further_line(&self) -> String {
        let line = excerpt(&self.secrets.hide(self.session.frame.text().trim()));
        format!("answered, and later wrote a further line, `{line}`")
    }

    /// Ends the program's input, and listens until its output ends. That may be after the program
    /// has, if it leaves a child behind.
    fn hang_up(&mut self) -> Result<Option<String>, LinkError> {
        self.session.deliver(&Outgoing { closes: true, ..Outgoing::default() }, &[])?;
        let (deadline, mut has_ended) = (self.session.clock.now() + PARTING, false);
        while self.session.clock.now() < deadline {
            let Session { switchboard, frame, clock, patience, .. } = &mut self.session;
            patience.check_interrupt()?;
            match switchboard.take(frame)? {
                Some(Taken::Malformed(deed)) => return Ok(Some(self.secrets.hide(&deed))),
                Some(_) if self.wire.ignores(frame) => {}
                Some(_) => return Ok(Some(self.further_line())),
                None if has_ended || switchboard.loss.is_some() => {
                    let heard = self.listen(PARTING)?;
                    self.may_hang_up = self.session.ending().is_some();
                    return Ok(heard);
                }
                None => {
                    switchboard.sleep(SLICE);
                    has_ended = switchboard.read(clock)?.found_end;
                }
            }
        }
        self.may_hang_up = false;
        Ok(None)
    }

    /// The next line that is not ignored, or what the program did instead. `None` for silence.
    fn next_line(&mut self, deadline: Nanos) -> Result<Option<Result<String, String>>, LinkError> {
        loop {
            match self.session.next(deadline)? {
                Event::Misbehaviour(text) => return Ok(Some(Err(self.secrets.hide(&text)))),
                Event::Line { .. } if !self.wire.ignores(&self.session.frame) => {
                    return Ok(Some(Ok(self.session.frame.text().trim().into())));
                }
                Event::Line { time, .. } if time <= deadline => self.session.skip()?,
                _ => return Ok(None),
            }
        }
    }

    fn discreet(&self, error: LinkError) -> LinkError {
        match error {
            LinkError::Setup(text) => LinkError::Setup(self.secrets.hide(&text)),
            LinkError::Limit(text) => LinkError::Limit(self.secrets.hide(&text)),
            other => other,
        }
    }
}

impl Partner for Dialogue {
    fn reset(&mut self) -> Result<(), LinkError> {
        self.sent.clear();
        self.starter.start(&mut self.session).map(drop).map_err(|error| self.discreet(error))
    }

    fn ask(&mut self, line: &str) -> Result<Result<String, String>, LinkError> {
        self.sent.push(line.into());
        self.exchange(line).map_err(|error| self.discreet(error))
    }

    fn finish(&mut self) -> Result<Option<String>, LinkError> {
        self.afterword().map_err(|error| self.discreet(error))
    }

    fn error_output(&mut self) -> String {
        self.secrets.hide(&self.session.error_output())
    }

    fn shown(&self, answer: &str) -> String {
        self.secrets.hide(answer)
    }
}
