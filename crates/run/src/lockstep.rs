//! Virtual time: the program's clock moves only when the tester waits.

use tioco_model::time::format_duration;
use tioco_model::{Message, Nanos, Observed, Record, Symbols, Timing};

use crate::{Link, LinkError};

/// What a program did during a wait. A delay counts from the start of the wait, and ends it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Idle,
    Output {
        delay: Nanos,
        message: Message,
    },
    /// The text completes "the program …".
    Misbehaviour {
        delay: Nanos,
        text: String,
    },
}

/// A program that runs on the tester's clock.
pub trait VirtualProgram {
    /// Goes to the initial state; also called before the first run.
    fn reset(&mut self) -> Result<(), LinkError>;

    fn input(&mut self, input: &Message, symbols: &Symbols) -> Result<(), LinkError>;

    /// Lets time pass until the first output that is due within `at_most`, inclusive.
    fn wait(&mut self, at_most: Nanos, symbols: &mut Symbols) -> Result<Answer, LinkError>;

    /// See [`Link::silent_for`].
    fn silent_for(&mut self) -> Result<Option<Nanos>, LinkError> {
        Ok(None)
    }

    /// See [`Link::has_finished`].
    fn has_finished(&self) -> bool {
        false
    }

    /// See [`Link::error_output`].
    fn error_output(&mut self) -> String {
        String::new()
    }
}

/// The link to a [`VirtualProgram`].
pub struct Lockstep<P> {
    program: P,
    now: Nanos,
}

impl<P: VirtualProgram> Lockstep<P> {
    pub fn new(program: P) -> Self {
        Self { program, now: 0 }
    }
}

impl<P: VirtualProgram> Link for Lockstep<P> {
    fn start(&mut self) -> Result<Timing, LinkError> {
        self.now = 0;
        self.program.reset().map(|()| Timing::default())
    }

    fn now(&self) -> Nanos {
        self.now
    }

    fn send(&mut self, input: &Message, symbols: &Symbols) -> Result<Record, LinkError> {
        self.program.input(input, symbols)?;
        Ok(Record::at(self.now, Observed::Message(input.clone())))
    }

    fn wait(&mut self, until: Nanos, symbols: &mut Symbols) -> Result<Record, LinkError> {
        let at_most = until.saturating_sub(self.now).max(0);
        let (delay, observed) = match self.program.wait(at_most, symbols)? {
            Answer::Idle => (at_most, Observed::Silence),
            Answer::Output { delay, message } => (delay, Observed::Message(message)),
            Answer::Misbehaviour { delay, text } => (delay, Observed::Misbehaviour(text)),
        };
        if !(0..=at_most).contains(&delay) {
            let [wait, delay] = [at_most, delay.max(-Nanos::MAX)].map(format_duration);
            let text = format!("answered a wait of {wait} with an output after {delay}");
            return Ok(Record::at(self.now, Observed::Misbehaviour(text)));
        }
        self.now += delay;
        Ok(Record::at(self.now, observed))
    }

    fn silent_for(&mut self) -> Result<Option<Nanos>, LinkError> {
        self.program.silent_for()
    }

    fn is_virtual(&self) -> bool {
        true
    }

    fn has_finished(&self) -> bool {
        self.program.has_finished()
    }

    fn error_output(&mut self) -> String {
        self.program.error_output()
    }
}
