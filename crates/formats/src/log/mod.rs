//! Logs and traces, in JSON Lines and CSV.

mod csv;
mod jsonl;
mod lines;
mod timestamps;
mod trace;

use std::io::BufRead;

use hashbrown::HashSet;
use tioco_model::{
    ActionId, Direction, Message, Nanos, Network, Observed, Record, Symbols, Timing,
};

use crate::values::{Alphabet, MessageError, excerpt};
use lines::Lines;
use timestamps::Timestamps;
pub use trace::{read_trace, record_to_json, write_trace};

/// How many lines of titles may stand above the header of a CSV log.
const MAX_TITLES: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}: {message}")]
pub struct LogError {
    pub file: String,
    pub line: usize,
    pub message: String,
}

#[derive(Clone, Debug, Default)]
pub struct LogOptions {
    /// Actions, or indexed families of them, whose lines count as silence.
    pub ignore: Vec<String>,
    /// Nanoseconds per unit of the log's times. By default, what the header states, or seconds.
    pub time_unit: Option<Nanos>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub line: usize,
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

/// Reads a log as a stream: each entry is given as soon as its line is complete.
pub struct LogReader<R> {
    lines: Lines<R>,
    /// `None` for JSON Lines.
    table: Option<csv::Table>,
    header: Option<trace::Header>,
    decoder: Decoder,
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
                table = Some(find_table(&mut lines)?);
            }
        }
        let stated = match (&table, &header) {
            (Some(table), _) => table.unit,
            (_, header) => header.as_ref().map(|_| tioco_model::time::SECOND),
        };
        let decoder = Decoder {
            alphabet: Alphabet::new(network),
            ignored: options.ignore.iter().cloned().collect(),
            timestamps: Timestamps::new(stated, options.time_unit)
                .map_err(|why| lines.error(why))?,
        };
        Ok(Self { lines, table, header, decoder })
    }

    /// What a trace's header says; `None` for a log without one.
    pub fn timing(&self) -> Option<Timing> {
        self.header.as_ref().map(|header| header.timing)
    }

    /// The seed of the run that a trace was saved from.
    pub fn seed(&self) -> Option<u64> {
        self.header.as_ref()?.seed
    }

    pub fn next(&mut self, symbols: &mut Symbols) -> Result<Option<Entry>, LogError> {
        if let Some(table) = &mut self.table {
            return table.next(&mut self.lines, &mut self.decoder, symbols);
        } else if !self.lines.advance_past_blanks()? {
            return Ok(None);
        }
        match jsonl::read(&self.lines, &mut self.decoder, symbols) {
            Ok(content) => Ok(Some(Entry { line: self.lines.number(), content })),
            Err(message) => Err(self.lines.error(message)),
        }
    }
}

fn find_table(lines: &mut Lines<impl BufRead>) -> Result<csv::Table, LogError> {
    let first = String::from_utf8_lossy(lines.current());
    let not_a_log = lines.error(if lines.current().contains(&0) {
        "the log is binary or UTF-16: save it as UTF-8".into()
    } else if first.trim_start().starts_with('[') {
        "a JSON log has one object on each line, with no array around them".into()
    } else {
        format!(
            "`{}` is neither a JSON object nor followed by a CSV header that has the columns \
             `time` and `action`",
            excerpt(&first)
        )
    });
    for _ in 0..=MAX_TITLES {
        if let Some(table) = csv::Table::from_header(lines)? {
            return Ok(table);
        }
        if !lines.advance_past_blanks()? {
            break;
        }
    }
    Err(not_a_log)
}

/// What the two formats share: the meaning of a time, a name and values.
struct Decoder {
    alphabet: Alphabet,
    ignored: HashSet<String>,
    timestamps: Timestamps,
}

impl Decoder {
    /// Completes a record of silence with the action `name`, whose values `parse` reads.
    #[inline(always)]
    fn observe(
        &self,
        record: Record,
        name: &str,
        parse: impl FnOnce(&Alphabet, ActionId) -> Result<Message, MessageError>,
    ) -> Result<Content, String> {
        if self.ignores(name) {
            return Ok(Content::Record(record));
        }
        let action = self.alphabet.find(name).map_err(|error| error.to_string())?;
        match parse(&self.alphabet, action) {
            Ok(message) => {
                Ok(Content::Record(Record { observed: Observed::Message(message), ..record }))
            }
            Err(error) => self.observe_fault(record, error),
        }
    }

    #[cold]
    fn observe_fault(&self, silence: Record, error: MessageError) -> Result<Content, String> {
        let MessageError::OutsideType { action, reason } = error else {
            return Err(error.to_string());
        };
        if self.alphabet.action(action).direction == Direction::Input {
            return Ok(Content::InputOutsideType { silence, reason });
        }
        let observed = Observed::Misbehaviour(format!("gave a value outside its type: {reason}"));
        Ok(Content::Record(Record { observed, ..silence }))
    }

    #[inline]
    fn ignores(&self, name: &str) -> bool {
        let family = || name.split_once('[').map_or(name, |(family, _)| family);
        !self.ignored.is_empty() && (self.ignored.contains(name) || self.ignored.contains(family()))
    }
}
