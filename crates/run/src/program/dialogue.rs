//! A program that answers each line with one line, as that of a CO-OPN context does.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tioco_formats::excerpt;
use tioco_model::time::format_duration;
use tioco_model::{Nanos, Network};

use super::framing::Frame;
use super::session::{Event, Session};
use super::start::Starter;
use super::wire::{Outgoing, Wire};
use super::{Patience, Secrets, Settings, Time, parts};
use crate::LinkError;
use crate::context::Partner;

pub struct Dialogue {
    session: Session,
    starter: Starter,
    wire: Wire,
    secrets: Secrets,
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
        if settings.latency.is_some() || settings.resolution.0 > 0 || settings.drift.0 > 0 {
            let reason = "a context has no time: leave out `latency`, `resolution` and `drift`";
            return Err(LinkError::Setup(reason.into()));
        }
        // No clock has to be started, so there is no need to wait for the program to settle.
        settings.time = Time::Virtual;
        let (secrets, patience) =
            (Secrets::default(), Patience { timeout: settings.timeout(), interrupted });
        let (session, starter, wire) = parts(&settings, network, patience, &secrets)
            .map_err(|why| LinkError::Setup(secrets.hide(&why)))?;
        Ok(Self { session, starter, wire, secrets })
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
        // An end of the program, or of its connection, is reported at the next stimulus.
        Ok(match self.next_line(self.session.clock.now()) {
            Ok(Some(Ok(more))) => {
                let [answer, more] = [answer, more].map(|own| excerpt(&self.secrets.hide(&own)));
                Err(format!("answered `{answer}`, and then wrote a second line, `{more}`"))
            }
            _ => Ok(answer),
        })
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
        self.starter.start(&mut self.session).map(drop).map_err(|error| self.discreet(error))
    }

    fn ask(&mut self, line: &str) -> Result<Result<String, String>, LinkError> {
        self.exchange(line).map_err(|error| self.discreet(error))
    }

    fn error_output(&mut self) -> String {
        self.secrets.hide(&self.session.error_output())
    }

    fn shown(&self, answer: &str) -> String {
        self.secrets.hide(answer)
    }
}
