//! What JSON Lines and CSV share: the meaning of a name, of values and of a key.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use tioco_model::{Action, Direction, Network, Observed, Record, Symbols, Type, Values};

use super::{Content, Key, LogOptions, Timestamps};
use crate::values::{Alphabet, MessageError, Text, ValueError};

pub(super) const TIME: [&str; 3] = ["time", "t", "timestamp"];
pub(super) const ACTION: [&str; 2] = ["action", "event"];
pub(super) const ARGUMENTS: [&str; 2] = ["args", "arguments"];

/// One row, as the text of its parts.
pub(super) trait Fields {
    fn field(&self, name: &str) -> Result<Option<&str>, String>;

    /// The values that are given by position.
    fn arguments(&self, action: &Action) -> Result<SmallVec<[&str; 4]>, String>;

    fn read(
        ty: &Type,
        text: &str,
        symbols: &mut Symbols,
        out: &mut Values,
    ) -> Result<(), ValueError>;
}

pub(super) struct Decoder {
    pub alphabet: Alphabet,
    pub timestamps: Timestamps,
    options: LogOptions,
    ignored: HashSet<String>,
    names: HashMap<String, String>,
    /// By action and parameter, the field that holds the value where none is given by position.
    value_fields: Vec<Vec<String>>,
}

impl Decoder {
    pub fn new(
        network: &Network,
        options: &LogOptions,
        timestamps: Timestamps,
    ) -> Result<Self, String> {
        let alphabet = Alphabet::new(network);
        for (_, action) in &options.names {
            alphabet.find(action).map_err(|error| format!("in `--rename`, {error}"))?;
        }
        let mut roles: HashSet<String> = ["time", "action", "args"].map(Into::into).into();
        let mut fields_of = |action: &Action| {
            let names = action.parameters.iter().map(|parameter| {
                let ways = [
                    format!("{}.{}", family(&action.name), parameter.name),
                    parameter.name.clone(),
                ];
                let field = ways.iter().find_map(|role| options.field(role));
                roles.extend(ways);
                field.unwrap_or(&parameter.name).to_string()
            });
            names.collect()
        };
        let value_fields = network.actions.iter().map(&mut fields_of).collect();
        if let Some((role, _)) = options.fields.iter().find(|(role, _)| !roles.contains(role)) {
            return Err(format!(
                "in `--field`, `{role}` is not `time`, `action`, `args` or a parameter of the model"
            ));
        }
        Ok(Self {
            alphabet,
            timestamps,
            options: options.clone(),
            ignored: options.ignore.iter().cloned().collect(),
            names: options.names.iter().cloned().collect(),
            value_fields,
        })
    }

    pub fn field(&self, role: &str) -> Option<&str> {
        self.options.field(role)
    }

    #[inline]
    pub fn has_own_fields(&self) -> bool {
        let is_of_traces = |name: &String| ["heard", "until", "channel"].contains(&name.as_str());
        !self.options.fields.is_empty() || self.options.by.iter().any(is_of_traces)
    }

    pub fn ignores_the_rest(&self) -> bool {
        self.ignored.contains("*")
    }

    /// Whether an option speaks of exactly this name.
    #[inline]
    pub fn is_mapped(&self, name: &str) -> bool {
        self.names.contains_key(name) || self.ignored.contains(name)
    }

    /// Completes a record of silence with the action `name` and its values.
    #[inline(always)]
    pub fn observe<F: Fields>(
        &self,
        silence: Record,
        name: &str,
        row: &F,
        symbols: &mut Symbols,
        key: &mut Key,
    ) -> Result<Content, String> {
        let name = self.names.get(name).map_or(name, String::as_str);
        if self.ignores(name) {
            return Ok(Content::Record(silence));
        }
        let id = self.alphabet.find(name).map_err(|error| error.to_string())?;
        let action = self.alphabet.action(id);
        let mut values = row.arguments(action)?;
        if values.is_empty() {
            for (parameter, field) in action.parameters.iter().zip(&self.value_fields[id]) {
                let absent = matches!(parameter.ty, Type::Optional(_)).then_some("null");
                values.push(row.field(field)?.or(absent).ok_or_else(|| {
                    format!(
                        "`{name}` needs `{}`, but the row has neither `args` nor `{field}`",
                        parameter.name
                    )
                })?);
            }
        }
        for (index, part) in self.options.by.iter().enumerate() {
            let parameter =
                || values.get(action.parameters.iter().position(|own| own.name == *part)?);
            let text = row.field(part)?.or_else(|| parameter().copied());
            let Some(text) = text.filter(|text| !["", "null"].contains(text)) else {
                return Err(format!("this `{name}` has no `{part}` to tell whose event it is"));
            };
            key.extend((index > 0).then_some(0));
            match text.starts_with('"').then(|| serde_json::from_str(text)) {
                Some(Ok(Text(text))) => key.extend_from_slice(text.as_bytes()),
                _ => key.extend_from_slice(text.as_bytes()),
            }
        }
        match self.alphabet.message(id, &values, |ty, text, out| F::read(ty, text, symbols, out)) {
            Ok(message) => {
                Ok(Content::Record(Record { observed: Observed::Message(message), ..silence }))
            }
            Err(error) => of_fault(&self.alphabet, silence, error),
        }
    }

    #[inline]
    fn ignores(&self, name: &str) -> bool {
        !self.ignored.is_empty()
            && (self.ignored.contains(name)
                || self.ignored.contains(family(name))
                || self.ignores_the_rest() && !self.alphabet.has(name))
    }
}

/// A value outside its type is an event; any other fault is an error of the log.
#[cold]
pub(crate) fn of_fault(
    alphabet: &Alphabet,
    silence: Record,
    error: MessageError,
) -> Result<Content, String> {
    let MessageError::OutsideType { action, reason } = error else {
        return Err(error.to_string());
    };
    if alphabet.action(action).direction == Direction::Input {
        return Ok(Content::InputOutsideType { silence, reason });
    }
    let observed = Observed::Misbehaviour(format!("gave a value outside its type: {reason}"));
    Ok(Content::Record(Record { observed, ..silence }))
}

fn family(name: &str) -> &str {
    name.split_once('[').map_or(name, |(family, _)| family)
}
