//! Saved traces: logs with a header, which keep everything that the tester saw.

use std::io::{self, BufRead, Write};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tioco_model::time::{SECOND, format_seconds};
use tioco_model::{Network, Observed, Record, Symbols, Timing, Tolerance, Trace};

use super::timestamps::offset;
use super::{Content, Log, LogError, LogOptions, LogReader};

const FORMAT: &str = "tioco-trace";
const VERSION: u64 = 1;

pub(super) struct Header {
    pub timing: Timing,
    pub seed: Option<u64>,
}

impl Header {
    /// `None` if the line is no header.
    pub fn parse(line: &[u8]) -> Result<Option<Self>, String> {
        #[derive(Deserialize)]
        struct Label {
            format: String,
            version: Option<Value>,
        }
        #[derive(Deserialize)]
        struct Fields<'a> {
            #[serde(borrow)]
            latency: Option<&'a RawValue>,
            resolution: Option<&'a RawValue>,
            drift_ppm: Option<u32>,
            start: Option<(&'a RawValue, &'a RawValue)>,
            seed: Option<u64>,
        }

        let label = serde_json::from_slice::<Label>(line).ok();
        let Some(label) = label.filter(|label| label.format == FORMAT) else { return Ok(None) };
        let version = label.version.unwrap_or_default();
        if version != VERSION {
            return Err(format!(
                "this is version {version} of the trace format, and this tioco reads version \
                 {VERSION}"
            ));
        }
        let fields: Fields = serde_json::from_slice(line)
            .map_err(|error| format!("the trace's header is malformed: {error}"))?;
        let seconds =
            |raw: Option<&RawValue>| raw.map_or(Ok(0), |raw| offset(raw.get(), SECOND, 0));
        let tolerance = Tolerance {
            latency: seconds(fields.latency)?,
            resolution: seconds(fields.resolution)?,
            drift_ppm: fields.drift_ppm.unwrap_or(0),
        };
        let (earliest, latest) = fields.start.unzip();
        let start = (seconds(earliest)?, seconds(latest)?);
        if tolerance.latency.min(tolerance.resolution) < 0 || tolerance.drift_ppm >= 1_000_000 {
            return Err("the header's tolerance is negative, or its drift is 100% or more".into());
        } else if start.0 > start.1 {
            return Err("the header's `start` ends before it begins".into());
        }
        Ok(Some(Self { timing: Timing { tolerance, start }, seed: fields.seed }))
    }
}

pub fn write_trace(
    output: impl Write,
    network: &Network,
    symbols: &Symbols,
    trace: &Trace,
    seed: Option<u64>,
) -> io::Result<()> {
    let mut output = io::BufWriter::new(output);
    let Timing { tolerance, start } = trace.timing;
    let [latency, resolution, earliest, latest] =
        [tolerance.latency, tolerance.resolution, start.0, start.1].map(format_seconds);
    let drift = tolerance.drift_ppm;
    let seed = seed.map(|seed| format!(r#","seed":{seed}"#)).unwrap_or_default();
    write!(output, r#"{{"t":0,"format":"{FORMAT}","version":{VERSION},"latency":{latency},"#)?;
    write!(output, r#""resolution":{resolution},"drift_ppm":{drift},"#)?;
    writeln!(output, r#""start":[{earliest},{latest}]{seed}}}"#)?;
    for record in &trace.records {
        writeln!(output, "{}", record_to_json(record, network, symbols))?;
    }
    output.flush()
}

/// One record as a JSON object, on one line.
pub fn record_to_json(record: &Record, network: &Network, symbols: &Symbols) -> String {
    let mut json = format!(r#"{{"t":{}"#, format_seconds(record.time));
    let mut add = |key: &str, value: String| json.extend([",\"", key, "\":", &value]);
    match &record.observed {
        Observed::Silence => {}
        Observed::Message(message) => {
            let action = &network.actions[message.action];
            add("action", Value::from(&*action.name).to_string());
            add("args", action.to_json_arguments(&message.values, symbols));
        }
        Observed::Misbehaviour(text) => add("misbehaviour", Value::from(&**text).to_string()),
    }
    for (key, time) in [("heard", record.heard), ("until", record.until)] {
        if time != record.time {
            add(key, format_seconds(time));
        }
    }
    if record.channel != 0 {
        add("channel", record.channel.to_string());
    }
    if record.inexact {
        add("inexact", true.to_string());
    }
    json + "}"
}

/// Reads a whole trace. A log without a header is taken as exact.
pub fn read_trace(
    input: impl BufRead,
    name: &str,
    network: &Network,
    symbols: &mut Symbols,
) -> Result<Trace, LogError> {
    let mut reader = LogReader::new(input, name, network, &LogOptions::default())?;
    let mut trace = Trace { timing: reader.timing().unwrap_or_default(), records: Vec::new() };
    while let Some(entry) = reader.next(symbols)? {
        match entry.content {
            Content::Record(record) => trace.records.push(record),
            Content::InputOutsideType { reason, .. } => {
                return Err(LogError { file: name.into(), line: entry.line, message: reason });
            }
        }
    }
    Ok(trace)
}
