//! One line of JSON Lines, read without allocating.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use smallvec::SmallVec;
use tioco_model::{Observed, Symbols};

use super::lines::Lines;
use super::{Content, Decoder};
use crate::values::{Text, excerpt};

#[inline]
pub(super) fn read<R>(
    lines: &Lines<R>,
    decoder: &mut Decoder,
    symbols: &mut Symbols,
) -> Result<Content, String> {
    let mut row = Row::default();
    row.fill(lines)?;
    let time = row.time.ok_or("the line has no time `t`")?.get();
    let time = if time.starts_with('"') { &time[1..time.len() - 1] } else { time };
    let mut record = decoder.timestamps.advance(time)?;
    if let Some(heard) = row.heard {
        record.heard = decoder.timestamps.beside(heard.get())?;
    }
    if let Some(until) = row.until {
        record.until = decoder.timestamps.beside(until.get())?;
    }
    if record.heard > record.time || record.until < record.time {
        return Err("`t` must lie between `heard` and `until`".into());
    }
    record.channel = row.channel.unwrap_or(0);
    record.inexact |= row.inexact == Some(true);
    let arguments = &row.arguments[..];
    match (&row.action, &row.misbehaviour) {
        (Some(Some(Text(name))), None) => {
            decoder.observe(record, name, |names, id| names.parse_json(id, arguments, symbols))
        }
        (Some(Some(_)), Some(_)) => Err("the line has both `action` and `misbehaviour`".into()),
        (_, Some(Text(text))) => {
            record.observed = Observed::Misbehaviour(text.to_string());
            Ok(Content::Record(record))
        }
        // Taking such a line for silence would drop an event whose key is misspelt.
        _ if row.has_other => {
            Err(format!("the line has `{}`, but no `action`", other_key(lines.current())))
        }
        _ if !arguments.is_empty() => Err("the line has `args`, but no `action`".into()),
        _ => Ok(Content::Record(record)),
    }
}

#[derive(Default)]
struct Row<'a> {
    time: Option<&'a RawValue>,
    action: Option<Option<Text<'a>>>,
    arguments: SmallVec<[&'a RawValue; 4]>,
    has_arguments: bool,
    heard: Option<&'a RawValue>,
    until: Option<&'a RawValue>,
    channel: Option<u16>,
    inexact: Option<bool>,
    misbehaviour: Option<Text<'a>>,
    has_other: bool,
}

#[derive(Debug, Deserialize)]
#[serde(field_identifier, rename_all = "lowercase")]
enum Key {
    T,
    Action,
    Args,
    Heard,
    Until,
    Channel,
    Inexact,
    Misbehaviour,
    #[serde(other)]
    Other,
}

/// A key of the line that means nothing here.
fn other_key(line: &[u8]) -> String {
    let keys: BTreeMap<String, IgnoredAny> = serde_json::from_slice(line).unwrap_or_default();
    let is_other = |key: &String| matches!(serde_json::from_value(key[..].into()), Ok(Key::Other));
    excerpt(&keys.into_keys().find(is_other).unwrap_or_default())
}

impl<'a> Row<'a> {
    fn fill<R>(&mut self, lines: &'a Lines<R>) -> Result<(), String> {
        let cut_short = || "the last line is cut short".to_string();
        let text = str::from_utf8(lines.current()).map_err(|error| match error.error_len() {
            None if !lines.is_ended() => cut_short(),
            _ => "the line is not UTF-8".into(),
        })?;
        let mut json = serde_json::Deserializer::from_str(text);
        json.deserialize_map(self).and_then(|()| json.end()).map_err(|error| {
            if error.is_eof() && !lines.is_ended() {
                cut_short()
            } else if error.is_eof() {
                "the JSON object does not end on its line".into()
            } else {
                let reason = error.to_string().replace(" line 1 column", " column");
                format!("the line is not an event in JSON: {}", excerpt(&reason))
            }
        })
    }
}

impl<'a> Visitor<'a> for &mut Row<'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    #[inline]
    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(key) = map.next_key::<Key>()? {
            let repeated = match key {
                Key::T => set(&mut self.time, &mut map)?,
                Key::Action => set(&mut self.action, &mut map)?,
                Key::Args => {
                    map.next_value_seed(Arguments(&mut self.arguments))?;
                    std::mem::replace(&mut self.has_arguments, true)
                }
                Key::Heard => set(&mut self.heard, &mut map)?,
                Key::Until => set(&mut self.until, &mut map)?,
                Key::Channel => set(&mut self.channel, &mut map)?,
                Key::Inexact => set(&mut self.inexact, &mut map)?,
                Key::Misbehaviour => set(&mut self.misbehaviour, &mut map)?,
                Key::Other => {
                    map.next_value::<IgnoredAny>()?;
                    self.has_other = true;
                    continue;
                }
            };
            if repeated {
                return Err(M::Error::custom(format!("`{key:?}` is given twice").to_lowercase()));
            }
        }
        Ok(())
    }
}

/// Tells whether the field had a value already.
#[inline(always)]
fn set<'a, T: Deserialize<'a>, M: MapAccess<'a>>(
    field: &mut Option<T>,
    map: &mut M,
) -> Result<bool, M::Error> {
    Ok(field.replace(map.next_value()?).is_some())
}

/// Reads `args` in place, since moving the list costs more than parsing it.
struct Arguments<'a, 'list>(&'list mut SmallVec<[&'a RawValue; 4]>);

impl<'a> DeserializeSeed<'a> for Arguments<'a, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Arguments<'a, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array of values")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<S: SeqAccess<'a>>(self, mut items: S) -> Result<(), S::Error> {
        while let Some(item) = items.next_element()? {
            self.0.push(item);
        }
        Ok(())
    }
}
