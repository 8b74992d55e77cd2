//! Reading actions and their values, from a line or from JSON.

pub(crate) mod json;
pub(crate) mod words;

use hashbrown::HashMap;
use serde_json::value::RawValue;
use tioco_model::{Action, ActionId, Direction, Message, Network, Symbols, Values, closest_name};

pub(crate) use json::Text;
pub use words::read_word;
use words::split_name;

/// Why a text is not a value of some type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ValueError {
    #[error("{0}")]
    Malformed(String),
    /// It is well formed, but the type does not contain it.
    #[error("{0}")]
    OutsideType(String),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MessageError {
    #[error(
        "`{name}` is not an input or output of the model{}",
        .suggestion.as_ref().map(|name| format!(" (did you mean `{name}`?)")).unwrap_or_default()
    )]
    UnknownAction { name: String, suggestion: Option<String> },
    #[error("{reason}")]
    Malformed { action: ActionId, reason: String },
    #[error("{reason}")]
    OutsideType { action: ActionId, reason: String },
}

/// The inputs and outputs of a network, by name.
#[derive(Clone, Debug)]
pub struct Alphabet {
    actions: Vec<Action>,
    visible: HashMap<Box<str>, ActionId>,
}

impl Alphabet {
    pub fn new(network: &Network) -> Self {
        let visible = network.actions.iter().enumerate().filter(|(_, action)| action.is_visible());
        let visible = visible.map(|(id, action)| (action.name.as_str().into(), id)).collect();
        Self { actions: network.actions.clone(), visible }
    }

    pub fn action(&self, id: ActionId) -> &Action {
        &self.actions[id]
    }

    #[inline]
    pub fn find(&self, name: &str) -> Result<ActionId, MessageError> {
        self.get(name).ok_or_else(|| self.unknown(name))
    }

    #[inline]
    pub(crate) fn get(&self, name: &str) -> Option<ActionId> {
        self.visible.get(name).copied()
    }

    #[cold]
    pub(crate) fn unknown(&self, name: &str) -> MessageError {
        MessageError::UnknownAction {
            name: excerpt(name),
            suggestion: closest_name(name, self.visible.keys().map(|name| &**name)).map(Into::into),
        }
    }

    /// Reads a line such as `badge 42`.
    pub fn parse_line(&self, line: &str, symbols: &mut Symbols) -> Result<Message, MessageError> {
        let (name, rest) = self.split(line);
        self.parse_words(self.find(name)?, rest, symbols)
    }

    /// Reads a program's line. An output that is spelt like an input has a `!` added to its name.
    pub fn parse_printed(
        &self,
        line: &str,
        symbols: &mut Symbols,
    ) -> Result<Message, MessageError> {
        let message = self.parse_line(line, symbols)?;
        let action = &self.actions[message.action];
        if action.direction == Direction::Input
            && let Some(&action) = self.visible.get(&*format!("{}!", action.name))
        {
            return Ok(Message { action, ..message });
        }
        Ok(message)
    }

    /// An action's name and the rest of the line. A name with blanks in it fills its line.
    pub(crate) fn split<'a>(&self, line: &'a str) -> (&'a str, &'a str) {
        match split_name(line) {
            (_, rest) if !rest.is_empty() && self.visible.contains_key(line.trim()) => {
                (line.trim(), "")
            }
            parts => parts,
        }
    }

    /// Reads the values of an action from the elements of a JSON array.
    #[inline(always)]
    pub fn parse_json(
        &self,
        action: ActionId,
        arguments: &[&RawValue],
        symbols: &mut Symbols,
    ) -> Result<Message, MessageError> {
        self.message(action, arguments, |ty, raw, out| json::read(ty, raw.get(), symbols, out))
    }

    pub(crate) fn parse_words(
        &self,
        action: ActionId,
        text: &str,
        symbols: &mut Symbols,
    ) -> Result<Message, MessageError> {
        let words = words::split(text).map_err(|reason| MessageError::Malformed {
            action,
            reason: format!("in `{}`, {reason}", self.actions[action].name),
        })?;
        self.message(action, &words, |ty, word, out| read_word(ty, word, symbols, out))
    }

    #[inline(always)]
    pub(crate) fn message<T>(
        &self,
        action: ActionId,
        arguments: &[T],
        mut read: impl FnMut(&tioco_model::Type, &T, &mut Values) -> Result<(), ValueError>,
    ) -> Result<Message, MessageError> {
        let Action { name, parameters, .. } = &self.actions[action];
        if arguments.len() != parameters.len() {
            let (wanted, given) = (parameters.len(), arguments.len());
            let plural = if wanted == 1 { "" } else { "s" };
            let reason = format!("`{name}` takes {wanted} value{plural}, not {given}");
            return Err(MessageError::Malformed { action, reason });
        }
        let (mut values, mut outside) = (Values::new(), None);
        for (parameter, argument) in parameters.iter().zip(arguments) {
            let placed = |reason| format!("for `{}` of `{name}`, {reason}", parameter.name);
            match read(&parameter.ty, argument, &mut values) {
                Ok(()) => {}
                Err(ValueError::Malformed(reason)) => {
                    return Err(MessageError::Malformed { action, reason: placed(reason) });
                }
                // A malformed value further on still counts for more.
                Err(ValueError::OutsideType(reason)) => {
                    outside.get_or_insert_with(|| placed(reason));
                }
            }
        }
        match outside {
            Some(reason) => Err(MessageError::OutsideType { action, reason }),
            None => Ok(Message { action, values }),
        }
    }
}

/// The start of a text from outside, fit to be shown on one line.
pub fn excerpt(text: &str) -> String {
    const SHOWN: usize = 120;
    let mut shown = String::new();
    for character in text[..text.floor_char_boundary(SHOWN)].chars() {
        if character.is_control() {
            shown.extend(character.escape_debug());
        } else {
            shown.push(character);
        }
    }
    if text.len() > SHOWN { shown + "…" } else { shown }
}
