//! How a log is to be read.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use tioco::{Error, files};
use tioco_formats::LogOptions;
use tioco_formats::tron::{Preamble, Script, starts_script};
use tioco_model::time::{MAX_DURATION, parse_duration};
use tioco_model::{Nanos, Network};

pub type Input = BufReader<Box<dyn Read + Send>>;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading the log")]
pub struct LogArgs {
    /// Judge the events of each value of this field or parameter by an instance of their own
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub by: Vec<String>,
    /// The log's own field for `time`, `action`, `args` or a parameter, as in time=ts or card=user.id
    #[arg(long, value_name = "ROLE=FIELD", value_parser = parse_pair)]
    field: Vec<(String, String)>,
    /// The log's own name of an action, as in 'door opened=open'
    #[arg(long, value_name = "LOGGED=ACTION", value_parser = parse_pair)]
    rename: Vec<(String, String)>,
    /// An action in the log that the model is not about, or '*' for all that it lacks
    #[arg(long, value_name = "ACTION")]
    pub ignore: Vec<String>,
    /// Sort rows that are out of order by up to this long, or without a value the whole log
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    reorder: Option<Option<Nanos>>,
    /// The unit of the log's times [default: what its header says, or s]
    #[arg(long, value_name = "UNIT", value_parser = parse_unit)]
    pub log_unit: Option<Nanos>,
    /// The layout of the log's dates, as in '%d/%m/%Y %H:%M:%S%.f'
    #[arg(long, value_name = "LAYOUT", conflicts_with = "log_unit")]
    time_format: Option<String>,
    /// The preamble of an UPPAAL TRON trace that has none of its own
    #[arg(long, value_name = "FILE")]
    pub preamble: Option<PathBuf>,
}

impl LogArgs {
    pub fn options(&self, network: &Network) -> Result<LogOptions, Error> {
        if let Some(own) = self.ignore.iter().find(|name| network.visible_action(name).is_some()) {
            return Err(Error::new(format!(
                "`{own}` is an action of the model, so it cannot be ignored"
            )));
        }
        Ok(LogOptions {
            ignore: self.ignore.clone(),
            time_unit: self.log_unit,
            time_format: self.time_format.clone(),
            fields: self.field.clone(),
            names: self.rename.clone(),
            by: self.by.clone(),
            reorder: self.reorder.map(|window| window.unwrap_or(MAX_DURATION)),
        })
    }

    /// Whether an option speaks of rows and their fields.
    pub fn needs_rows(&self) -> bool {
        !(self.by.is_empty()
            && self.field.is_empty()
            && self.rename.is_empty()
            && self.time_format.is_none()
            && self.reorder.is_none())
    }
}

/// The file, or standard input for `-`, and its name.
pub fn open(path: &Path) -> Result<(Input, String), Error> {
    let (input, name): (Box<dyn Read + Send>, _) = match path.to_str() {
        Some("-") => (Box::new(io::stdin()), "standard input".into()),
        _ => (Box::new(files::open(path)?), path.display().to_string()),
    };
    // Windows saves text as UTF-16, with a byte-order mark.
    Ok((buffered(DecodeReaderBytesBuilder::new().utf8_passthru(true).build(input)), name))
}

fn buffered(input: impl Read + Send + 'static) -> Input {
    BufReader::with_capacity(1 << 16, Box::new(input))
}

pub fn is_tron_trace(input: &mut Input, path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let mut head = Vec::new();
    let mut start = input.by_ref().take(1 << 16);
    // A failure to read is reported by whichever reader comes next.
    let is_script = loop {
        let before = head.len();
        if start.read_until(b'\n', &mut head).unwrap_or(0) == 0 {
            break false;
        } else if let Some(is_script) = starts_script(&head[before..]) {
            break is_script;
        }
    };
    let rest = std::mem::replace(input, buffered(io::empty()));
    *input = buffered(io::Cursor::new(head).chain(rest));
    is_script || extension == "trn"
}

pub fn read_preamble(script: &mut Script<Input>) -> Result<Preamble, Error> {
    let missing = "expected a preamble: `input …; output …; precision …; timeout …;`";
    Ok(script.preamble()?.ok_or_else(|| script.error(missing.into()))?)
}

pub fn open_script(path: &Path) -> Result<Script<Input>, Error> {
    open(path).map(|(input, name)| Script::new(input, &name))
}

fn parse_pair(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.rsplit_once('=').map(|(left, right)| (left.trim(), right.trim()));
    let pair = pair.filter(|(left, right)| !left.is_empty() && !right.is_empty());
    pair.map(|(left, right)| (left.into(), right.into()))
        .ok_or("write two names with `=` between them")
}

/// `ms` or `10ms`.
fn parse_unit(text: &str) -> Result<Nanos, String> {
    let unit = parse_duration(text)
        .or_else(|error| parse_duration(&format!("1{text}")).map_err(|_| error))?;
    if unit > 0 { Ok(unit) } else { Err("a unit must be above zero".into()) }
}
