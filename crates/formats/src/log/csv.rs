//! CSV logs. The parser is fed line by line, so that rows stream and know their line.

use std::io::BufRead;

use csv_core::{ReadRecordResult, Reader, ReaderBuilder, Terminator};
use tioco_model::time::{MICROSECOND, MILLISECOND, SECOND};
use tioco_model::{Message, Nanos, Observed, Record, Symbols, Type};

use super::lines::{Lines, MAX_LINE};
use super::{Content, Decoder, Entry, LogError};

const TIME: [&str; 3] = ["time", "t", "timestamp"];
const ACTION: [&str; 2] = ["action", "event"];
const ARGUMENTS: [&str; 2] = ["args", "arguments"];

pub(super) struct Table {
    row: Row,
    decimal_comma: bool,
    columns: usize,
    time: usize,
    action: usize,
    arguments: Option<usize>,
    /// The time unit that the header states.
    pub unit: Option<Nanos>,
}

impl Table {
    /// The table that starts here, if the current line is a header.
    pub fn from_header<R>(lines: &Lines<R>) -> Result<Option<Self>, LogError> {
        for separator in *b",;\t|" {
            let mut row = Row::new(separator);
            if !row.feed(lines.current()) {
                continue;
            }
            let title = |at| String::from_utf8_lossy(row.cell(at)).to_lowercase();
            let titles: Vec<_> = (0..row.cells).map(title).collect();
            if titles.iter().any(|title| title.contains('\r')) {
                let advice = "lines end in a bare CR: save the log with LF or CRLF endings";
                return Err(lines.error(advice.into()));
            }
            let (names, units): (Vec<_>, Vec<_>) =
                titles.iter().map(|title| split_unit(title)).unzip();
            let titles: Vec<_> = titles.iter().map(String::as_str).collect();
            let find = |titles, names| column(titles, names).map_err(|why| lines.error(why));
            let Some(action) = find(&titles, &ACTION)? else { continue };
            let Some(time) = find(&titles, &TIME[..1])?
                .map_or_else(|| find(&names, &TIME), |at| Ok(Some(at)))?
            else {
                continue;
            };
            return Ok(Some(Self {
                decimal_comma: separator != b',',
                columns: row.cells,
                time,
                action,
                arguments: find(&titles, &ARGUMENTS)?,
                unit: unit_named(units[time]).map_err(|why| lines.error(why))?,
                row,
            }));
        }
        Ok(None)
    }

    pub fn next(
        &mut self,
        lines: &mut Lines<impl BufRead>,
        decoder: &mut Decoder,
        symbols: &mut Symbols,
    ) -> Result<Option<Entry>, LogError> {
        while lines.advance_past_blanks()? {
            let line = lines.number();
            self.split(lines)?;
            if (0..self.row.cells).any(|at| !self.row.cell(at).is_empty()) {
                return match self.read(decoder, symbols, lines.is_ended()) {
                    Ok(content) => Ok(Some(Entry { line, content })),
                    Err(message) => Err(LogError { line, ..lines.error(message) }),
                };
            }
        }
        Ok(None)
    }

    /// Takes the row that starts at the current line; a quoted cell may span several.
    fn split(&mut self, lines: &mut Lines<impl BufRead>) -> Result<(), LogError> {
        let line = lines.number();
        (self.row.length, self.row.cells) = (0, 0);
        while !self.row.feed(lines.current()) {
            if self.row.length + self.row.cells > MAX_LINE || !lines.advance()? {
                let cause = "a quote is not closed, or the last row is cut short";
                return Err(LogError { line, ..lines.error(cause.into()) });
            }
        }
        Ok(())
    }

    fn read(
        &self,
        decoder: &mut Decoder,
        symbols: &mut Symbols,
        is_ended: bool,
    ) -> Result<Content, String> {
        match self.decode(decoder, symbols) {
            content if is_ended => content,
            // Half a value is no evidence against the program.
            Err(reason)
            | Ok(Content::Record(Record { observed: Observed::Misbehaviour(reason), .. })) => {
                Err(format!("the last line has no ending, and may be cut short: {reason}"))
            }
            content => content,
        }
    }

    fn decode(&self, decoder: &mut Decoder, symbols: &mut Symbols) -> Result<Content, String> {
        if (self.columns..self.row.cells).any(|at| !self.row.cell(at).is_empty()) {
            return Err("the row has more cells than the header: quote a cell that holds the \
                        separator"
                .into());
        }
        let cell = |at| str::from_utf8(self.row.cell(at)).map_err(|_| "the row is not UTF-8");
        let time = cell(self.time)?;
        let record = if self.decimal_comma && time.contains(',') {
            decoder.timestamps.advance(&time.replace(',', "."))?
        } else {
            decoder.timestamps.advance(time)?
        };
        let (name, beside) = decoder.alphabet.split(cell(self.action)?);
        let words = match (self.arguments.map_or(Ok(""), cell)?, beside) {
            (words, "") | ("", words) => words,
            _ => return Err("the row has values in both `action` and `args`".into()),
        };
        match (name, words) {
            ("", "") => Ok(Content::Record(record)),
            ("", _) => Err("the row has values, but no action".into()),
            _ => decoder.observe(record, name, |alphabet, action| {
                match &alphabet.action(action).parameters[..] {
                    // CSV takes the quotes around a lone text for its own.
                    [only]
                        if only.ty == Type::Text
                            && !words.is_empty()
                            && !words.starts_with('"') =>
                    {
                        Ok(Message { action, values: [symbols.intern(words)][..].into() })
                    }
                    _ => alphabet.parse_words(action, words, symbols),
                }
            }),
        }
    }
}

/// The column with the first of `names` that occurs.
fn column(titles: &[&str], names: &[&str]) -> Result<Option<usize>, String> {
    for name in names {
        let mut found = (0..titles.len()).filter(|&at| titles[at] == *name);
        match (found.next(), found.next()) {
            (Some(_), Some(_)) => return Err(format!("two columns are named `{name}`")),
            (Some(at), None) => return Ok(Some(at)),
            _ => {}
        }
    }
    Ok(None)
}

/// Splits `time (ms)`, `time_ms` and `time in ms` alike.
fn split_unit(title: &str) -> (&str, &str) {
    let is_mark = |character: char| !character.is_alphanumeric();
    let title = title.trim_matches(is_mark);
    let (name, unit) = title.split_once(is_mark).unwrap_or((title, ""));
    let unit = unit.trim_matches(is_mark);
    (name, unit.strip_prefix("in ").unwrap_or(unit))
}

fn unit_named(name: &str) -> Result<Option<Nanos>, String> {
    Ok(Some(match name {
        "" | "utc" | "stamp" => return Ok(None),
        "ns" | "nanos" | "nanoseconds" => 1,
        "us" | "µs" | "μs" | "usec" | "micros" | "microseconds" => MICROSECOND,
        "ms" | "msec" | "millis" | "milliseconds" => MILLISECOND,
        "s" | "sec" | "secs" | "seconds" => SECOND,
        "min" | "minutes" => 60 * SECOND,
        "h" | "hours" => 3600 * SECOND,
        _ => return Err(format!("`{name}` is not a time unit: write ns, us, ms, s, min or h")),
    }))
}

struct Row {
    parser: Reader,
    bytes: Vec<u8>,
    ends: Vec<usize>,
    length: usize,
    cells: usize,
}

impl Row {
    fn new(separator: u8) -> Self {
        let parser =
            ReaderBuilder::new().delimiter(separator).terminator(Terminator::Any(b'\n')).build();
        Self { parser, bytes: vec![0; 256], ends: vec![0; 16], length: 0, cells: 0 }
    }

    /// Adds a line, and tells whether it ends the row.
    fn feed(&mut self, line: &[u8]) -> bool {
        for mut input in [line, b"\n"] {
            while !input.is_empty() {
                let (bytes, ends) = (&mut self.bytes[self.length..], &mut self.ends[self.cells..]);
                let (result, read, length, cells) = self.parser.read_record(input, bytes, ends);
                input = &input[read..];
                self.length += length;
                self.cells += cells;
                match result {
                    ReadRecordResult::InputEmpty => {}
                    ReadRecordResult::OutputFull => self.bytes.resize(2 * self.length, 0),
                    ReadRecordResult::OutputEndsFull => self.ends.resize(2 * self.cells, 0),
                    ReadRecordResult::Record | ReadRecordResult::End => return true,
                }
            }
        }
        false
    }

    /// A cell that the row lacks is empty.
    fn cell(&self, at: usize) -> &[u8] {
        if at >= self.cells {
            return &[];
        }
        let start = at.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.bytes[start..self.ends[at]].trim_ascii()
    }
}
