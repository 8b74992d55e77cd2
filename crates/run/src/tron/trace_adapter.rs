//! A script that plays the program.

use std::io::BufRead;

use rand::{RngExt, SeedableRng};
use tioco_engine::Rng;
use tioco_formats::tron::{Call, Command, Expected, Script};
use tioco_formats::{Alphabet, MessageError};
use tioco_model::time::{MICROSECOND, format_duration};
use tioco_model::{Direction, Message, Nanos, Network, Symbols};

use super::{Mode, Options};
use crate::{Answer, LinkError, VirtualProgram};

pub struct TraceAdapter<R> {
    script: Script<R>,
    alphabet: Alphabet,
    mode: Mode,
    unit: Nanos,
    rng: Rng,
    now: Nanos,
    pause: Option<Pause>,
    has_ended: bool,
}

/// A command that takes time.
struct Pause {
    began: Nanos,
    /// `None` for `input`, which also lets inputs that it does not list go by.
    until: Option<Nanos>,
    expected: Vec<Expected>,
}

impl<R: BufRead> TraceAdapter<R> {
    /// `script` is past its preamble.
    pub fn new(script: Script<R>, network: &Network, options: &Options) -> Self {
        Self {
            script,
            alphabet: Alphabet::new(network),
            mode: options.mode,
            unit: options.stamps.unit,
            rng: Rng::seed_from_u64(!options.seed),
            now: 0,
            pause: None,
            has_ended: false,
        }
    }

    fn error(&self, message: impl ToString) -> LinkError {
        LinkError::Setup(self.script.error(message.to_string()).to_string())
    }

    /// Begins the next command, and gives its answer if it takes no time.
    fn begin(&mut self, delay: Nanos) -> Result<Option<Answer>, LinkError> {
        let command =
            self.script.command(self.unit).map_err(|error| LinkError::Setup(error.to_string()))?;
        let (until, expected) = match command {
            None if self.mode == Mode::Emulate => (None, Vec::new()),
            None => {
                self.has_ended = true;
                return Ok(Some(Answer::Misbehaviour { delay, text: "ended".into() }));
            }
            Some(Command::Output(call)) => return self.output(&call, delay).map(Some),
            Some(Command::Input(expected)) => match (&expected[..], self.mode) {
                ([Expected { call: Some(call), when: None }], Mode::Monitor) => {
                    return self.output(call, delay).map(Some);
                }
                (_, Mode::Monitor) => {
                    return Err(self.error("with `-m`, there is no input to wait for"));
                }
                _ => (None, expected),
            },
            Some(Command::Delay(when, expected)) => {
                let (first, last) = when.from(self.now);
                let (first, last) = (first / MICROSECOND, last / MICROSECOND);
                (Some((self.rng.random_range(first..=last) * MICROSECOND).max(self.now)), expected)
            }
        };
        for call in expected.iter().filter_map(|own| own.call.as_ref()) {
            call.to_message(&self.alphabet).map_err(|error| self.error(error))?;
        }
        self.pause = Some(Pause { began: self.now, until, expected });
        Ok(None)
    }

    fn output(&self, call: &Call, delay: Nanos) -> Result<Answer, LinkError> {
        let action = self.alphabet.find(&call.channel).map_err(|error| self.error(error))?;
        let is_input = self.alphabet.action(action).direction == Direction::Input;
        if self.mode == Mode::Emulate || self.mode == Mode::Test && is_input {
            return Err(
                self.error(format!("`{call}` is the tester's to send; `-m` replays a whole run"))
            );
        }
        match call.to_message(&self.alphabet) {
            Ok(message) => Ok(Answer::Output { delay, message }),
            Err(MessageError::OutsideType { reason, .. }) => Ok(Answer::Misbehaviour {
                delay,
                text: format!("gave a value outside its type: {reason}"),
            }),
            Err(error) => Err(self.error(error)),
        }
    }
}

impl<R: BufRead> VirtualProgram for TraceAdapter<R> {
    fn reset(&mut self) -> Result<(), LinkError> {
        Ok(())
    }

    fn input(&mut self, input: &Message, _: &Symbols) -> Result<(), LinkError> {
        let Some(Pause { began, until, expected }) = &self.pause else { return Ok(()) };
        let call = Call {
            channel: self.alphabet.action(input.action).name.clone(),
            values: input.values.to_vec(),
        };
        let mut listed = expected
            .iter()
            .filter(|own| own.call.as_ref().is_none_or(|own| *own == call))
            .peekable();
        let is_passed_over =
            listed.peek().is_none() && (until.is_none() || self.mode == Mode::Emulate);
        let mut windows =
            listed.map(|own| own.when.map_or((0, Nanos::MAX), |when| when.from(*began)));
        if windows.any(|(first, last)| (first..=last).contains(&self.now)) {
            self.pause = None;
        } else if !is_passed_over {
            let reason =
                format!("the trace does not expect `{call}` at {}", format_duration(self.now));
            return Err(LinkError::Limit(self.script.error(reason).to_string()));
        }
        Ok(())
    }

    fn wait(&mut self, at_most: Nanos, _: &mut Symbols) -> Result<Answer, LinkError> {
        let (began, end) = (self.now, self.now + at_most);
        loop {
            match self.pause.as_ref().map(|pause| pause.until) {
                Some(Some(until)) if until <= end => (self.now, self.pause) = (until, None),
                Some(_) => {
                    self.now = end;
                    return Ok(Answer::Idle);
                }
                None => {
                    if let Some(answer) = self.begin(self.now - began)? {
                        return Ok(answer);
                    }
                }
            }
        }
    }

    fn has_finished(&self) -> bool {
        self.has_ended
    }
}
