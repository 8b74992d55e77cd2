//! One line of JSON Lines, read without allocating.

use std::fmt;

use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use smallvec::SmallVec;
use tioco_model::{Observed, Symbols};

use super::lines::Lines;
use super::{Content, Decoder};
use crate::values::{Text, excerpt};

pub(super) fn read<R>(
    lines: &Lines<R>,
    decoder: &mut Decoder,
    symbols: &mut Symbols,
) -> Result<Content, String> {
    let mut row = Row::default();
    row.fill(lines)?;
    let time = row.time.ok_or("the line has no time `t`")?;
    let mut record = decoder.timestamps.advance(time.get().trim_matches('"'))?;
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
    let arguments = row.arguments.as_ref().and_then(|list| list.as_deref()).unwrap_or_default();
    match (row.action.flatten(), row.misbehaviour) {
        (Some(Text(name)), None) => {
            decoder.observe(record, &name, |names, id| names.parse_json(id, arguments, symbols))
        }
        (Some(_), Some(_)) => Err("the line has both `action` and `misbehaviour`".into()),
        (None, Some(Text(text))) => {
            record.observed = Observed::Misbehaviour(text.into_owned());
            Ok(Content::Record(record))
        }
        // Taking such a line for silence would drop an event whose key is misspelt.
        (None, None) => match row.other {
            Some(Text(key)) => Err(format!("the line has `{}`, but no `action`", excerpt(&key))),
            None if !arguments.is_empty() => Err("the line has `args`, but no `action`".into()),
            None => Ok(Content::Record(record)),
        },
    }
}

#[derive(Default)]
struct Row<'a> {
    time: Option<&'a RawValue>,
    action: Option<Option<Text<'a>>>,
    arguments: Option<Option<SmallVec<[&'a RawValue; 8]>>>,
    heard: Option<&'a RawValue>,
    until: Option<&'a RawValue>,
    channel: Option<u16>,
    inexact: Option<bool>,
    misbehaviour: Option<Text<'a>>,
    /// A key that means nothing here.
    other: Option<Text<'a>>,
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

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(key) = map.next_key::<Text>()? {
            let repeated = match &*key.0 {
                "t" => set(&mut self.time, &mut map)?,
                "action" => set(&mut self.action, &mut map)?,
                "args" => set(&mut self.arguments, &mut map)?,
                "heard" => set(&mut self.heard, &mut map)?,
                "until" => set(&mut self.until, &mut map)?,
                "channel" => set(&mut self.channel, &mut map)?,
                "inexact" => set(&mut self.inexact, &mut map)?,
                "misbehaviour" => set(&mut self.misbehaviour, &mut map)?,
                _ => {
                    map.next_value::<IgnoredAny>()?;
                    self.other = Some(key);
                    continue;
                }
            };
            if repeated {
                return Err(M::Error::custom(format_args!("`{}` is given twice", key.0)));
            }
        }
        Ok(())
    }
}

/// Tells whether the field had a value already.
fn set<'a, T: Deserialize<'a>, M: MapAccess<'a>>(
    field: &mut Option<T>,
    map: &mut M,
) -> Result<bool, M::Error> {
    Ok(field.replace(map.next_value()?).is_some())
}
