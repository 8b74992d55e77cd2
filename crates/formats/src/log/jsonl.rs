//! One line of JSON Lines, read without allocating.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use smallvec::SmallVec;
use tioco_model::{Action, Observed, Symbols, Type, Values};

use super::decoder::{ACTION, ARGUMENTS, Fields, TIME};
use super::lines::Lines;
use super::{Content, Decoder, Key};
use crate::values::{Text, ValueError, excerpt, json};

#[inline]
pub(super) fn read<R>(
    lines: &Lines<R>,
    is_trace: bool,
    decoder: &mut Decoder,
    symbols: &mut Symbols,
    key: &mut Key,
) -> Result<Content, String> {
    let mut row = Row { is_foreign: decoder.has_own_fields(), is_trace, ..Row::default() };
    row.fill(lines)?;
    if row.is_foreign || !row.others.is_empty() {
        row.adopt(decoder)?;
    }
    let Some(time) = row.time.map(RawValue::get) else {
        let name = decoder.field("time").unwrap_or("t");
        return Err(format!(
            "the line has no time `{name}`; give its name with `--field time=NAME`"
        ));
    };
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
    match (&row.action, &row.misbehaviour, row.others.first()) {
        (Some(Some(Text(name))), None, _) => decoder.observe(record, name, &row, symbols, key),
        (Some(Some(_)), Some(_), _) => Err("the line has both `action` and `misbehaviour`".into()),
        (_, Some(Text(text)), _) => {
            record.observed = Observed::Misbehaviour(text.to_string());
            Ok(Content::Record(record))
        }
        // Taking such a line for silence would drop an event whose key is misspelt.
        (None, _, Some((other, _))) if !decoder.ignores_the_rest() => Err(format!(
            "the line has `{}`, but no `{}`; name the action's field with `--field action=NAME`",
            excerpt(other),
            decoder.field("action").unwrap_or("action")
        )),
        _ if !row.arguments.is_empty() => Err("the line has `args`, but no `action`".into()),
        _ => Ok(Content::Record(record)),
    }
}

#[derive(Default)]
struct Row<'a> {
    /// The log has field names of its own, so none has the meaning that it has in a trace.
    is_foreign: bool,
    /// Only under a trace's header do keys such as `until` widen the timing.
    is_trace: bool,
    time: Option<&'a RawValue>,
    action: Option<Option<Text<'a>>>,
    arguments: SmallVec<[&'a RawValue; 4]>,
    has_arguments: bool,
    heard: Option<&'a RawValue>,
    until: Option<&'a RawValue>,
    channel: Option<u16>,
    inexact: Option<bool>,
    misbehaviour: Option<Text<'a>>,
    others: SmallVec<[(Cow<'a, str>, &'a RawValue); 4]>,
}

impl Fields for Row<'_> {
    #[inline]
    fn field(&self, name: &str) -> Result<Option<&str>, String> {
        Ok(self.find(name)?.map(RawValue::get))
    }

    #[inline]
    fn arguments(&self, _: &Action) -> Result<SmallVec<[&str; 4]>, String> {
        Ok(self.arguments.iter().map(|raw| raw.get()).collect())
    }

    #[inline]
    fn read(
        &self,
        ty: &Type,
        text: &str,
        symbols: &mut Symbols,
        out: &mut Values,
    ) -> Result<(), ValueError> {
        json::read(ty, text, symbols, out)
    }
}

impl<'a> Row<'a> {
    /// A field by its name, or by a path such as `request.id`.
    #[inline]
    fn find(&self, path: &str) -> Result<Option<&'a RawValue>, String> {
        let mut named = self.others.iter().filter(|(name, _)| name == path);
        match (named.next(), named.next()) {
            (Some(_), Some(_)) => return Err(format!("`{path}` is given twice")),
            (Some(&(_, value)), None) => return Ok(Some(value)),
            _ => {}
        }
        let Some((parent, name)) = path.rsplit_once('.') else { return Ok(None) };
        let object = |raw: &'a RawValue| serde_json::from_str::<BTreeMap<Text, _>>(raw.get()).ok();
        let fields = self.find(parent)?.and_then(object).unwrap_or_default();
        Ok(fields.into_iter().find(|(own, _)| own.0 == name).map(|(_, value)| value))
    }

    /// Removes the field that was asked for, or else the first with a usual name in any case.
    fn take(&mut self, own: Option<&str>, usual: &[&str]) -> Result<Option<&'a RawValue>, String> {
        let is_named = |name: &&str| {
            self.others.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|own| &own.0)
        };
        let Some(name) = own.map(Cow::from).or_else(|| usual.iter().find_map(is_named).cloned())
        else {
            return Ok(None);
        };
        let value = self.find(&name)?;
        self.others.retain(|(other, _)| *other != name);
        Ok(value)
    }

    /// Finds the time, the action and the values under other names than those of a trace.
    fn adopt(&mut self, decoder: &Decoder) -> Result<(), String> {
        let misfit = |raw: &RawValue, what| format!("`{}` is not {what}", excerpt(raw.get()));
        if self.time.is_none() {
            self.time = self.take(decoder.field("time"), &TIME)?;
        }
        if self.action.is_none()
            && let Some(raw) = self.take(decoder.field("action"), &ACTION)?
        {
            let code = || raw.get().parse::<i64>().map(|_| Some(Text(raw.get().into())));
            let name = serde_json::from_str(raw.get()).or_else(|_| code());
            self.action = Some(name.map_err(|_| misfit(raw, "the name of an action"))?);
        }
        if !self.has_arguments
            && let Some(raw) = self.take(decoder.field("args"), &ARGUMENTS)?
        {
            let values: Option<_> =
                serde_json::from_str(raw.get()).map_err(|_| misfit(raw, "an array of values"))?;
            self.arguments = values.unwrap_or_default();
        }
        Ok(())
    }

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
        while let Some(Text(key)) = map.next_key()? {
            let repeated = match if self.is_foreign { "" } else { &*key } {
                "t" => set(&mut self.time, &mut map)?,
                "action" => set(&mut self.action, &mut map)?,
                "args" => {
                    map.next_value_seed(Arguments(&mut self.arguments))?;
                    std::mem::replace(&mut self.has_arguments, true)
                }
                "heard" if self.is_trace => set(&mut self.heard, &mut map)?,
                "until" if self.is_trace => set(&mut self.until, &mut map)?,
                "channel" if self.is_trace => set(&mut self.channel, &mut map)?,
                "inexact" if self.is_trace => set(&mut self.inexact, &mut map)?,
                "misbehaviour" if self.is_trace => set(&mut self.misbehaviour, &mut map)?,
                _ => {
                    self.others.push((key, map.next_value()?));
                    continue;
                }
            };
            if repeated {
                return Err(M::Error::custom(format!("`{key}` is given twice")));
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
