//! UPPAAL TRON's text: the preamble that declares a test's interface, and the commands of a trace.

mod recording;
mod syntax;

pub use recording::Recording;
pub use syntax::{Script, starts_script};
use tioco_model::{ActionId, Message, Nanos, Network};

use crate::{Alphabet, MessageError};

/// The observable channels of a model, and the test's time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Preamble {
    pub inputs: Vec<Channel>,
    pub outputs: Vec<Channel>,
    /// The length of one model time unit.
    pub unit: Nanos,
    /// The length of the test, in units.
    pub timeout: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Channel {
    pub name: String,
    pub variables: Vec<String>,
}

impl std::fmt::Display for Channel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}({})", self.name, self.variables.join(", "))
    }
}

impl std::fmt::Display for Preamble {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for (side, channels) in [("input", &self.inputs), ("output", &self.outputs)] {
            let channels: Vec<_> = channels.iter().map(Channel::to_string).collect();
            writeln!(f, "{side} {};", channels.join(", "))?;
        }
        writeln!(f, "precision {};\ntimeout {};", self.unit / 1000, self.timeout)
    }
}

/// An action as TRON has it: a channel, and the integers of its variables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub channel: String,
    pub values: Vec<i64>,
}

impl Call {
    pub fn of(message: &Message, network: &Network) -> Self {
        Self {
            channel: network.actions[message.action].name.clone(),
            values: message.values.to_vec(),
        }
    }

    pub fn to_message(&self, alphabet: &Alphabet) -> Result<Message, MessageError> {
        let action: ActionId = alphabet.find(&self.channel)?;
        let slots = alphabet.action(action).slots();
        if slots.len() != self.values.len() || slots.iter().any(|slot| slot.symbol.is_some()) {
            let reason = format!(
                "`{self}` does not fit the {} integers that `{}` carries",
                slots.iter().filter(|slot| slot.symbol.is_none()).count(),
                self.channel
            );
            return Err(MessageError::Malformed { action, reason });
        }
        match slots
            .iter()
            .zip(&self.values)
            .find(|(slot, value)| !(slot.lo..=slot.hi).contains(value))
        {
            Some((slot, value)) => {
                let reason =
                    format!("in `{self}`, {value} is outside `int[{}, {}]`", slot.lo, slot.hi);
                Err(MessageError::OutsideType { action, reason })
            }
            None => Ok(Message { action, values: self.values[..].into() }),
        }
    }
}

impl std::fmt::Display for Call {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let values: Vec<_> = self.values.iter().map(i64::to_string).collect();
        write!(f, "{}({})", self.channel, values.join(","))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct When {
    /// It counts from the start of the test rather than from now.
    pub is_absolute: bool,
    pub first: Nanos,
    pub last: Nanos,
}

impl When {
    /// Its first and last time from the start, for a command that began at `now`.
    pub fn from(self, now: Nanos) -> (Nanos, Nanos) {
        let origin = if self.is_absolute { 0 } else { now };
        (origin + self.first, origin + self.last)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expected {
    /// `None` for `*`.
    pub call: Option<Call>,
    pub when: Option<When>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    /// Waits for one of these inputs.
    Input(Vec<Expected>),
    Output(Call),
    /// Waits until then, or for one of these inputs.
    Delay(When, Vec<Expected>),
}
