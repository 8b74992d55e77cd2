//! How to reach a program and talk to it: one `[components.NAME]` of a project file.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::path::PathBuf;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use tioco_model::time::{MILLISECOND, SECOND, parse_decimal, parse_duration};
use tioco_model::{Nanos, Tolerance};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    pub command: Vec<String>,
    /// Where the command runs; by default, the current folder.
    #[serde(skip)]
    pub directory: Option<PathBuf>,
    /// The files that the program is built from.
    pub sources: Vec<PathBuf>,
    /// A command that makes the program; whoever opens the link runs it first.
    pub build: Vec<String>,
    /// `HOST:PORT`, to talk over TCP rather than over the command's standard streams.
    pub connect: Option<String>,
    /// `NAME`, or `NAME=HOST:PORT` for another address than `connect`.
    pub connections: Vec<String>,
    pub time: Time,
    pub latency: Option<Duration>,
    pub resolution: Duration,
    pub drift: Drift,
    /// How long the program may take to listen, be ready, read, or answer in virtual time.
    pub timeout: Option<Duration>,
    pub ready: OneOrMany<Pattern>,
    pub line_ending: LineEnding,
    pub inputs: BTreeMap<String, OneOrMany<InputRule>>,
    pub outputs: BTreeMap<String, OneOrMany<OutputRule>>,
    pub ignore: OneOrMany<Pattern>,
    pub spellings: BTreeMap<String, String>,
    pub reset: Option<Reset>,
}

impl Settings {
    pub fn tolerance(&self) -> Tolerance {
        match self.time {
            Time::Virtual => Tolerance::default(),
            Time::Real => Tolerance {
                latency: self.latency.map_or(15 * MILLISECOND, |latency| latency.0),
                resolution: self.resolution.0,
                drift_ppm: self.drift.0,
            },
        }
    }

    pub(super) fn timeout(&self) -> Nanos {
        self.timeout.map_or(10 * SECOND, |timeout| timeout.0)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Time {
    #[default]
    Real,
    Virtual,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LineEnding {
    #[default]
    #[serde(alias = "LF", alias = "\n")]
    Lf,
    #[serde(alias = "CRLF", alias = "\r\n")]
    Crlf,
    #[serde(alias = "CR", alias = "\r")]
    Cr,
}

impl LineEnding {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Lf => "\n",
            Self::Crlf => "\r\n",
            Self::Cr => "\r",
        }
    }
}

/// Written with a unit, as in `15ms`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Duration(pub Nanos);

impl TryFrom<String> for Duration {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        parse_duration(&text).map(Self)
    }
}

/// Parts per million, written as `100ppm` or `0.01%`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Drift(pub u32);

impl TryFrom<String> for Drift {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let read = |(suffix, unit)| parse_decimal(text.strip_suffix(suffix)?.trim(), unit);
        match [("ppm", 1), ("%", 10_000)].into_iter().find_map(read) {
            Some(ppm) if ppm.nanos < 999_999 => Ok(Self(ppm.nanos as u32 + u32::from(ppm.inexact))),
            _ if text == "0" => Ok(Self(0)),
            _ => Err(format!("`{text}` is not a drift below 100%, such as `100ppm` or `0.01%`")),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InputRule {
    pub send: String,
    /// The connection; by default, the first.
    pub on: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OutputRule {
    #[serde(rename = "match")]
    pub template: Option<String>,
    pub regex: Option<String>,
    /// The connection; by default, any.
    pub on: Option<String>,
    /// The inputs that this output answers.
    pub after: OneOrMany<String>,
    /// Parameters that the pattern implies rather than shows, written as on a line.
    pub values: BTreeMap<String, String>,
}

/// Lines to recognise, whose contents do not matter.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pattern {
    #[serde(rename = "match")]
    pub template: Option<String>,
    pub regex: Option<String>,
}

/// An exchange that takes the place of a restart.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reset {
    pub send: Option<String>,
    pub on: Option<String>,
    pub expect: OneOrMany<Pattern>,
    pub settle: Option<Duration>,
    /// By default, connections over TCP are made anew.
    pub reconnect: Option<bool>,
}

impl From<String> for InputRule {
    fn from(send: String) -> Self {
        Self { send, on: None }
    }
}

impl From<String> for OutputRule {
    fn from(template: String) -> Self {
        Self { template: Some(template), ..Self::default() }
    }
}

impl From<String> for Pattern {
    fn from(template: String) -> Self {
        Self { template: Some(template), regex: None }
    }
}

/// Written as a string, a table or a list of these. Unlike an untagged enum, it keeps the
/// messages about unknown keys.
#[derive(Clone, Debug)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de> + From<String>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OneOrManyVisitor(PhantomData))
    }
}

struct OneOrManyVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de> + From<String>> Visitor<'de> for OneOrManyVisitor<T> {
    type Value = OneOrMany<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string, a table or a list")
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(OneOrMany(vec![text.to_string().into()]))
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Self::Value, M::Error> {
        Ok(OneOrMany(vec![T::deserialize(MapAccessDeserializer::new(map))?]))
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut list: S) -> Result<Self::Value, S::Error> {
        let mut all = Vec::new();
        while let Some(OneOrMany(items)) = list.next_element()? {
            all.extend(items);
        }
        Ok(OneOrMany(all))
    }
}
