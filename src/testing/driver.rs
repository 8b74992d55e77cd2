//! The code under test, and the virtual clock that it runs on.

use std::collections::VecDeque;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use serde::de::DeserializeOwned;
use tioco_formats::{Alphabet, excerpt};
use tioco_model::time::MAX_DURATION;
use tioco_model::{Action, Direction, Message, Nanos, Network, Symbols};
use tioco_run::{Answer, LinkError, VirtualProgram};

const MAX_SILENT_WAKES: u32 = 10_000_000;

/// Code that reacts to inputs and to one timer. Its calls take no time, and a panic fails the test.
pub trait Program {
    fn input(&mut self, input: &Input, context: &mut Context);

    /// The timer has rung.
    fn wake(&mut self, _context: &mut Context) {}

    /// Called at time 0, before any input.
    fn start(&mut self, _context: &mut Context) {}
}

/// An input with its values.
pub struct Input<'a> {
    action: &'a Action,
    values: &'a [i64],
    symbols: &'a Symbols,
}

impl Input<'_> {
    /// With its index, if it has one: `request[2]`.
    pub fn name(&self) -> &str {
        &self.action.name
    }

    /// The value at `index`, by way of JSON: an enum value is a string or a unit variant, a record
    /// a struct, and a duration a number of seconds. Panics if there is none of that type.
    #[track_caller]
    pub fn arg<T: DeserializeOwned>(&self, index: usize) -> T {
        let Some((ty, slots)) = self.action.arguments(self.values).nth(index) else {
            panic!("`{}` has no value at index {index}", self.name());
        };
        match serde_json::from_str(&ty.to_json(slots, self.symbols)) {
            Ok(value) => value,
            Err(error) => panic!("value {index} of `{}` has another type: {error}", self.name()),
        }
    }
}

/// A program's clock, timer and outputs.
#[derive(Default)]
pub struct Context {
    now: Nanos,
    timer: Option<Nanos>,
    outputs: VecDeque<String>,
}

impl Context {
    /// The virtual time since the start.
    pub fn now(&self) -> Duration {
        Duration::from_nanos(self.now as u64)
    }

    /// Sends an output, written as a line such as `refuse Expired` or `reply 3 "text"`.
    pub fn output(&mut self, line: impl Display) {
        self.outputs.push_back(line.to_string());
    }

    /// Sets the timer, in place of any earlier setting.
    pub fn wake_in(&mut self, delay: Duration) {
        self.wake_at(Some(self.now().saturating_add(delay)));
    }

    /// Sets the timer to a time since the start, or stops it. A time that is past rings at once.
    pub fn wake_at(&mut self, time: Option<Duration>) {
        let nanos = |time: Duration| time.as_nanos().min(2 * MAX_DURATION as u128) as Nanos;
        self.timer = time.map(|time| nanos(time).max(self.now));
    }
}

pub(super) struct Driver<P, F> {
    new: F,
    alphabet: Alphabet,
    /// Or the message that it panicked with.
    program: Result<P, String>,
    context: Context,
}

impl<P: Program, F: FnMut() -> P> Driver<P, F> {
    pub fn new(new: F, network: &Network) -> Self {
        let (program, context) = (Err(String::new()), Context::default());
        Self { new, alphabet: Alphabet::new(network), program, context }
    }

    fn answer(&self, line: &str, delay: Nanos, symbols: &mut Symbols) -> Answer {
        let why = match self.alphabet.parse_printed(line, symbols) {
            Ok(message) if self.alphabet.action(message.action).direction == Direction::Output => {
                return Answer::Output { delay, message };
            }
            Ok(_) => "it is an input".into(),
            Err(error) => error.to_string(),
        };
        Answer::Misbehaviour { delay, text: format!("gave `{}`, but {why}", excerpt(line)) }
    }
}

fn call<P>(program: &mut Result<P, String>, code: impl FnOnce(&mut P)) {
    if let Ok(own) = program
        && let Err(panic) = catch_unwind(AssertUnwindSafe(|| code(own)))
    {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        *program = Err(excerpt(text.or(panic.downcast_ref().copied()).unwrap_or("")));
    }
}

impl<P: Program, F: FnMut() -> P> VirtualProgram for Driver<P, F> {
    fn reset(&mut self) -> Result<(), LinkError> {
        (self.program, self.context) = (Ok((self.new)()), Context::default());
        call(&mut self.program, |program| program.start(&mut self.context));
        Ok(())
    }

    fn input(&mut self, input: &Message, symbols: &Symbols) -> Result<(), LinkError> {
        let input =
            Input { action: self.alphabet.action(input.action), values: &input.values, symbols };
        call(&mut self.program, |program| program.input(&input, &mut self.context));
        Ok(())
    }

    fn wait(&mut self, at_most: Nanos, symbols: &mut Symbols) -> Result<Answer, LinkError> {
        let began = self.context.now;
        for _ in 0..MAX_SILENT_WAKES {
            let delay = self.context.now - began;
            if let Some(line) = self.context.outputs.pop_front() {
                return Ok(self.answer(&line, delay, symbols));
            } else if let Err(message) = &self.program {
                return Ok(Answer::Misbehaviour { delay, text: format!("panicked: {message}") });
            }
            let due = self.context.timer.take_if(|due| *due <= began + at_most);
            self.context.now = due.unwrap_or(began + at_most);
            if due.is_none() {
                return Ok(Answer::Idle);
            }
            call(&mut self.program, |program| program.wake(&mut self.context));
        }
        let reason = format!("the timer rang {MAX_SILENT_WAKES} times in one wait, with no output");
        Err(LinkError::Limit(reason))
    }
}
