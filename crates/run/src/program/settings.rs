//! How to reach a program and talk to it: one `[components.NAME]` of a project file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tioco_model::time::{MILLISECOND, SECOND, parse_decimal, parse_duration};
use tioco_model::{Nanos, Tolerance};

use super::{InputRule, OneOrMany, OutputRule, Scalar};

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
    /// Commands that run to their end, before and after each run of the program.
    pub start: Vec<String>,
    pub stop: Vec<String>,
    /// An address to call, rather than talking over the command's standard streams.
    pub connect: Option<Scalar>,
    /// An address at which the program calls.
    pub listen: Option<Scalar>,
    pub connections: OneOrMany<ConnectionSettings>,
    pub framing: OneOrMany<FramingSettings>,
    pub mqtt: Option<Mqtt>,
    pub on_loss: OnLoss,
    pub time: Time,
    /// In virtual time, the program answers `@next`.
    pub next: bool,
    pub latency: Option<Duration>,
    pub resolution: Duration,
    pub drift: Drift,
    /// How long the program may take to listen, be ready, read, or answer in virtual time.
    pub timeout: Option<Duration>,
    pub ready: OneOrMany<OutputRule>,
    /// What the command prints when it can be called.
    pub ready_log: OneOrMany<OutputRule>,
    /// It succeeds once the program can be called.
    pub ready_command: Vec<String>,
    pub line_ending: LineEnding,
    pub inputs: BTreeMap<String, OneOrMany<InputRule>>,
    pub outputs: BTreeMap<String, OneOrMany<OutputRule>>,
    pub ignore: OneOrMany<OutputRule>,
    pub spellings: BTreeMap<String, String>,
    pub reset: Option<Reset>,
}

impl Settings {
    pub fn tolerance(&self) -> Tolerance {
        // The hop between a broker and the program can wait 40 ms for a delayed acknowledgement.
        let usual = if self.has_broker() { 60 * MILLISECOND } else { 15 * MILLISECOND };
        match self.time {
            Time::Virtual => Tolerance::default(),
            Time::Real => Tolerance {
                latency: self.latency.map_or(usual, |latency| latency.0),
                resolution: self.resolution.0,
                drift_ppm: self.drift.0,
            },
        }
    }

    /// Whether two copies of the program would get in each other's way.
    pub fn has_one_place(&self) -> bool {
        !self.addresses().is_empty() || !self.start.is_empty()
    }

    /// Where the program is reached, if not over its standard streams.
    pub fn addresses(&self) -> Vec<&str> {
        let named = self.connections.0.iter().flat_map(|own| [&own.connect, &own.listen]);
        let all = [&self.connect, &self.listen].into_iter().chain(named).flatten();
        all.map(|address| &**address).filter(|&address| address != "stdio").collect()
    }

    /// Its sources, and every word of its commands that may be a file in `directory`.
    pub fn files(&self, directory: &Path) -> Vec<PathBuf> {
        let framings = self.connections.0.iter().map(|own| &own.framing).chain([&self.framing]);
        let commands = [&self.command, &self.build, &self.start, &self.stop, &self.ready_command]
            .into_iter()
            .chain(self.reset.iter().map(|reset| &reset.command))
            .chain(framings.flat_map(|own| &own.0).map(|own| &own.codec));
        // An option such as `--config=FILE` names one too.
        let words = commands.flatten().flat_map(|word| word.split('=').chain([&**word]));
        let paths = words.map(Path::new).chain(self.sources.iter().map(Path::new));
        paths.map(|path| directory.join(path)).collect()
    }

    /// Only an `mqtt://` address takes an `mqtt` table, and it needs one.
    pub(super) fn has_broker(&self) -> bool {
        self.mqtt.is_some()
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

/// What it counts as when the program closes, resets or refuses a connection, and no output says so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnLoss {
    #[default]
    Fail,
    Inconclusive,
}

/// Also written `NAME` or `NAME=ADDRESS`. What it leaves out is as for the component.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConnectionSettings {
    pub name: String,
    pub connect: Option<Scalar>,
    pub listen: Option<Scalar>,
    #[serde(default)]
    pub framing: OneOrMany<FramingSettings>,
}

impl From<String> for ConnectionSettings {
    fn from(text: String) -> Self {
        let (name, address) = text.split_once('=').map_or((&*text, None), |(a, b)| (a, Some(b)));
        let connect = address.map(|address| Scalar(address.into()));
        Self { name: name.trim().into(), connect, ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FramingSettings {
    /// The whole setting, where it is written as a string.
    #[serde(skip)]
    pub name: Option<String>,
    pub delimiter: Option<Delimiter>,
    pub length: Option<String>,
    /// How many bytes come before the length.
    pub offset: usize,
    /// How many more bytes follow the length than it says.
    pub adjust: i32,
    pub codec: Vec<String>,
}

impl From<String> for FramingSettings {
    fn from(name: String) -> Self {
        Self { name: Some(name.to_ascii_lowercase()), ..Self::default() }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a string, or a list of bytes such as [0xc0]")]
pub enum Delimiter {
    Text(String),
    Bytes(Vec<u8>),
}

impl Delimiter {
    pub(super) fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Mqtt {
    /// The topic of inputs that name none.
    pub publish: Option<String>,
    pub subscribe: OneOrMany<String>,
    pub client_id: Option<String>,
    pub username: Option<String>,
    pub password: Option<String>,
}

/// What takes the place of a restart.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reset {
    /// It runs to its end.
    pub command: Vec<String>,
    pub send: Option<String>,
    /// An input, written as on a line, instead of `send`.
    pub action: Option<String>,
    pub on: Option<String>,
    pub expect: OneOrMany<OutputRule>,
    pub settle: Option<Duration>,
    /// By default, the connections that tioco opens are made anew.
    pub reconnect: Option<bool>,
}
