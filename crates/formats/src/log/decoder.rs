//! What JSON Lines and CSV share: the meaning of a name, of values and of a key.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use tioco_model::{Action, ActionId, Direction, Network, Observed, Record, Symbols, Type, Values};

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
        &self,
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
    /// `None` where two actions differ only in letter case.
    by_lower_case: HashMap<String, Option<ActionId>>,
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
        let mut by_lower_case = HashMap::new();
        for (id, action) in network.actions.iter().enumerate().filter(|(_, own)| own.is_visible()) {
            let entry = by_lower_case.entry(action.name.to_lowercase());
            entry.and_modify(|known| *known = None).or_insert(Some(id));
        }
        Ok(Self {
            alphabet,
            by_lower_case,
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
        !self.options.fields.is_empty()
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
        let Some(id) = self.action_named(name)? else { return Ok(Content::Record(silence)) };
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
        match self
            .alphabet
            .message(id, &values, |ty, text, out| read_value(row, ty, text, symbols, out))
        {
            Ok(message) => {
                Ok(Content::Record(Record { observed: Observed::Message(message), ..silence }))
            }
            Err(error) => of_fault(&self.alphabet, silence, error),
        }
    }

    /// `None` for one that is ignored.
    #[inline]
    fn action_named(&self, name: &str) -> Result<Option<ActionId>, String> {
        let name = self.names.get(name).map_or(name, String::as_str);
        let ignored = &self.ignored;
        if !ignored.is_empty() && (ignored.contains(name) || ignored.contains(family(name))) {
            return Ok(None);
        }
        let in_any_case = || *self.by_lower_case.get(&name.trim().to_lowercase())?;
        match self.alphabet.get(name).or_else(in_any_case) {
            None if !self.ignores_the_rest() => Err(self.alphabet.unknown(name).to_string()),
            id => Ok(id),
        }
    }
}

/// A logger's way to spell a value is no fault of the program.
#[inline(always)]
fn read_value(
    row: &impl Fields,
    ty: &Type,
    text: &str,
    symbols: &mut Symbols,
    out: &mut Values,
) -> Result<(), ValueError> {
    let before = out.len();
    row.read(ty, text, symbols, out).or_else(|error| {
        out.truncate(before);
        row.read(ty, &respell(ty, text).ok_or(error)?, symbols, out)
    })
}

/// A number or a bool without quotes, or a variant in the model's letter case.
#[cold]
fn respell(ty: &Type, text: &str) -> Option<String> {
    let bare = text.trim_matches('"').trim();
    match ty {
        Type::Optional(value) => respell(value, text),
        Type::Bool | Type::Int { .. } | Type::Duration if bare != text => Some(bare.to_lowercase()),
        Type::Enum(names) => {
            let mut alike = names.variants.iter().filter(|own| own.eq_ignore_ascii_case(bare));
            alike.next().filter(|_| alike.next().is_none()).map(|own| format!("\"{own}\""))
        }
        _ => None,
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
