//! Logs and traces, in JSON Lines and CSV.

mod csv;
mod decoder;
mod jsonl;
pub(crate) mod lines;
mod reorder;
mod timestamps;
mod trace;

use std::io::BufRead;

use smallvec::SmallVec;
use tioco_model::{Nanos, Network, Record, Symbols, Timing};

use crate::values::excerpt;
use decoder::Decoder;
pub(crate) use decoder::of_fault;
use lines::Lines;
use reorder::Reorder;
use timestamps::Timestamps;
pub use trace::{read_trace, record_to_json, write_trace};

/// How many lines of titles may stand above the header of a CSV log.
const MAX_TITLES: usize = 100;
const ROWS_AHEAD: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}: {message}")]
pub struct LogError {
    pub file: String,
    pub line: usize,
    pub message: String,
}

#[derive(Clone, Debug, Default)]
pub struct LogOptions {
    /// Actions, or indexed families of them, whose lines count as silence; `*` for all that the
    /// model lacks.
    pub ignore: Vec<String>,
    /// Nanoseconds per unit of the log's times. By default, what the header states, or seconds.
    pub time_unit: Option<Nanos>,
    /// The layout of the log's dates, as for `strptime`.
    pub time_format: Option<String>,
    /// The log's own field for `time`, `action`, `args`, a parameter or `action.parameter`.
    pub fields: Vec<(String, String)>,
    /// The log's own names of actions, each with the model's.
    pub names: Vec<(String, String)>,
    /// The fields or parameters that make up an event's key.
    pub by: Vec<String>,
    /// How far a row may lie before one above it. Entries are given in the order of their times.
    pub reorder: Option<Nanos>,
}

impl LogOptions {
    fn field(&self, role: &str) -> Option<&str> {
        self.fields.iter().find(|(own, _)| own == role).map(|(_, field)| field.as_str())
    }
}

/// What an event is about, as UTF-8. Its parts are separated by zero bytes.
pub type Key = SmallVec<[u8; 24]>;

/// What the rows that have been read leave open.
#[derive(Clone, Copy, Debug, Default)]
pub struct LogShape {
    /// Its times count from the first row, so they do not tell when the program started.
    pub is_dated: bool,
    /// The line of a last row of CSV that has no ending, and so may have been cut short.
    pub unended_line: Option<usize>,
}

/// Entries in the order of their times.
pub trait Log {
    fn next(&mut self, symbols: &mut Symbols) -> Result<Option<Entry>, LogError>;

    fn shape(&self) -> LogShape {
        LogShape::default()
    }

    /// Some of the next entries, if they are at hand. Only their keys are final.
    fn upcoming(&self) -> &[Entry] {
        &[]
    }

    /// The values of the entries that have been read but not given yet.
    fn values_held(&self) -> Vec<i64> {
        Vec::new()
    }

    /// Looks at the next rows only for their order. Disorder just after a finding may be its cause.
    fn check_order_ahead(&mut self) -> Result<(), LogError> {
        let mut symbols = Symbols::default();
        let mut rows = (0..ROWS_AHEAD).map_while(|_| self.next(&mut symbols).transpose());
        let error = rows.find_map(Result::err);
        error.filter(|error| error.message.contains(timestamps::BACKWARDS)).map_or(Ok(()), Err)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub line: usize,
    pub key: Key,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Record(Record),
    /// An input that no model can specify. `silence` stands for the time up to it.
    InputOutsideType {
        silence: Record,
        reason: String,
    },
}

impl Content {
    pub fn record(&self) -> &Record {
        let (Self::Record(record) | Self::InputOutsideType { silence: record, .. }) = self;
        record
    }
}

/// Reads a log as a stream: each entry is given as soon as its line is complete.
pub struct LogReader<R> {
    lines: Lines<R>,
    /// `None` for JSON Lines.
    table: Option<csv::Table>,
    header: Option<trace::Header>,
    decoder: Decoder,
    reorder: Option<Reorder>,
}

impl<R: BufRead> LogReader<R> {
    /// Reads as far as the header or the first event, which tell the format.
    pub fn new(
        input: R,
        name: &str,
        network: &Network,
        options: &LogOptions,
    ) -> Result<Self, LogError> {
        let mut lines = Lines::new(input, name);
        let (mut table, mut header) = (None, None);
        if lines.advance_past_blanks()? {
            if lines.current().trim_ascii_start().starts_with(b"{") {
                header = trace::Header::parse(lines.current()).map_err(|why| lines.error(why))?;
                if header.is_none() {
                    lines.repeat();
                }
            } else {
                table = Some(find_table(&mut lines, options)?);
            }
        }
        let stated = match (&table, &header) {
            (Some(table), _) => table.unit,
            (_, header) => header.as_ref().map(|_| tioco_model::time::SECOND),
        };
        let decoder = Timestamps::new(stated, options, table.is_some())
            .and_then(|timestamps| Decoder::new(network, options, timestamps))
            .map_err(|why| lines.error(why))?;
        Ok(Self { lines, table, header, decoder, reorder: options.reorder.map(Reorder::new) })
    }

    /// What a trace's header says; `None` for a log without one.
    pub fn timing(&self) -> Option<Timing> {
        self.header.as_ref().map(|header| header.timing)
    }

    /// The seed of the run that a trace was saved from.
    pub fn seed(&self) -> Option<u64> {
        self.header.as_ref()?.seed
    }

    #[inline]
    fn read(&mut self, symbols: &mut Symbols) -> Result<Option<Entry>, LogError> {
        if let Some(table) = &mut self.table {
            return table.next(&mut self.lines, &mut self.decoder, symbols);
        } else if !self.lines.advance_past_blanks()? {
            return Ok(None);
        }
        let mut key = Key::new();
        match jsonl::read(&self.lines, self.header.is_some(), &mut self.decoder, symbols, &mut key)
        {
            Ok(content) => Ok(Some(Entry { line: self.lines.number(), key, content })),
            Err(message) => Err(self.lines.error(message)),
        }
    }
}

impl<R: BufRead> Log for LogReader<R> {
    #[inline]
    fn next(&mut self, symbols: &mut Symbols) -> Result<Option<Entry>, LogError> {
        loop {
            if let Some(entry) = self.reorder.as_mut().and_then(Reorder::pop_ripe) {
                return Ok(Some(entry));
            }
            match (self.read(symbols)?, &mut self.reorder) {
                (entry, None) => return Ok(entry),
                (Some(entry), Some(reorder)) => {
                    reorder.push(entry).map_err(|why| self.lines.error(why))?;
                }
                (None, Some(reorder)) => return Ok(reorder.pop()),
            }
        }
    }

    fn shape(&self) -> LogShape {
        LogShape {
            is_dated: self.decoder.timestamps.is_dated,
            unended_line: self.table.as_ref().and_then(|table| table.unended_line),
        }
    }

    fn values_held(&self) -> Vec<i64> {
        self.reorder.iter().flat_map(Reorder::values).collect()
    }
}

fn find_table(
    lines: &mut Lines<impl BufRead>,
    options: &LogOptions,
) -> Result<csv::Table, LogError> {
    let first = String::from_utf8_lossy(lines.current());
    let not_a_log = lines.error(if lines.current().contains(&0) {
        "the log is binary or UTF-16: save it as UTF-8".into()
    } else if first.trim_start().starts_with('[') {
        "a JSON log has one object on each line, with no array around them".into()
    } else {
        format!(
            "`{}` is neither a JSON object nor followed by a CSV header that has the columns \
             `{}` and `{}`; give other names with `--field`",
            excerpt(&first),
            options.field("time").unwrap_or("time"),
            options.field("action").unwrap_or("action"),
        )
    });
    for _ in 0..=MAX_TITLES {
        if let Some(table) = csv::Table::from_header(lines, options)? {
            return Ok(table);
        }
        if !lines.advance_past_blanks()? {
            break;
        }
    }
    Err(not_a_log)
}
