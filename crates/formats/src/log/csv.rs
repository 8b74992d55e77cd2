//! CSV logs. The parser is fed line by line, so that rows stream and know their line.

use std::io::BufRead;

use csv_core::{ReadRecordResult, Reader, ReaderBuilder, Terminator};
use smallvec::{SmallVec, smallvec};
use tioco_model::time::{MICROSECOND, MILLISECOND, SECOND};
use tioco_model::{Action, Nanos, Observed, Record, Symbols, Type, Values};

use super::decoder::{ACTION, ARGUMENTS, Fields, TIME};
use super::lines::{Lines, MAX_LINE};
use super::{Content, Decoder, Entry, Key, LogError, LogOptions};
use crate::values::{ValueError, read_word, words};

pub(super) struct Table {
    row: Row,
    decimal_comma: bool,
    titles: Vec<String>,
    time: usize,
    action: usize,
    arguments: Option<usize>,
    /// The time unit that the header states.
    pub unit: Option<Nanos>,
    pub unended_line: Option<usize>,
}

impl Table {
    /// The table that starts here, if the current line is a header.
    pub fn from_header<R>(
        lines: &Lines<R>,
        options: &LogOptions,
    ) -> Result<Option<Self>, LogError> {
        let own = ["time", "action", "args"].map(|role| options.field(role).map(str::to_lowercase));
        let named = |role: usize, usual: &[&'static str]| {
            own[role].as_deref().map_or(usual.to_vec(), |name| vec![name])
        };
        let (time_names, action_names) = (named(0, &TIME), named(1, &ACTION));
        let argument_names = named(2, &ARGUMENTS);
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
            let Some(action) = find(&titles, &action_names)? else { continue };
            let Some(time) = find(&titles, &time_names[..1])?
                .map_or_else(|| find(&names, &time_names), |at| Ok(Some(at)))?
            else {
                continue;
            };
            return Ok(Some(Self {
                decimal_comma: separator != b',',
                titles: titles.iter().map(|&title| title.into()).collect(),
                time,
                action,
                arguments: find(&titles, &argument_names)?,
                unit: match unit_named(units[time]) {
                    // A column that was asked for by name may end in any word.
                    Err(_) if titles[time] == time_names[0] => None,
                    unit => unit.map_err(|why| lines.error(why))?,
                },
                unended_line: None,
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
                self.unended_line = (!lines.is_ended()).then_some(line);
                let mut key = Key::new();
                return match self.read(decoder, symbols, &mut key, lines.is_ended()) {
                    Ok(content) => Ok(Some(Entry { line, key, content })),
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
        key: &mut Key,
        is_ended: bool,
    ) -> Result<Content, String> {
        match self.decode(decoder, symbols, key) {
            content if is_ended => content,
            // Half a value is no evidence against the program.
            Err(reason)
            | Ok(Content::Record(Record { observed: Observed::Misbehaviour(reason), .. })) => {
                Err(format!("the last line has no ending, and may be cut short: {reason}"))
            }
            content => content,
        }
    }

    fn decode(
        &self,
        decoder: &mut Decoder,
        symbols: &mut Symbols,
        key: &mut Key,
    ) -> Result<Content, String> {
        if (self.titles.len()..self.row.cells).any(|at| !self.row.cell(at).is_empty()) {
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
        let written = cell(self.action)?;
        let (name, beside) = if decoder.is_mapped(written) {
            (written, "")
        } else {
            decoder.alphabet.split(written)
        };
        let words = match (self.arguments.map_or(Ok(""), cell)?, beside) {
            (words, "") | ("", words) => words,
            _ => return Err("the row has values in both `action` and `args`".into()),
        };
        match (name, words) {
            ("", "") => Ok(Content::Record(record)),
            ("", _) => Err("the row has values, but no action".into()),
            _ => decoder.observe(record, name, &Cells { table: self, words }, symbols, key),
        }
    }
}

struct Cells<'a> {
    table: &'a Table,
    words: &'a str,
}

impl Fields for Cells<'_> {
    fn field(&self, name: &str) -> Result<Option<&str>, String> {
        let titles = &self.table.titles;
        let mut found = (0..titles.len()).filter(|&at| is_title(&titles[at], name));
        let Some(at) = found.next() else { return Ok(None) };
        if found.next().is_some() {
            return Err(format!("two columns are named `{name}`"));
        }
        str::from_utf8(self.table.row.cell(at)).map(Some).map_err(|_| "the row is not UTF-8".into())
    }

    fn arguments(&self, action: &Action) -> Result<SmallVec<[&str; 4]>, String> {
        match &action.parameters[..] {
            // CSV takes the quotes around a lone text for its own.
            [only]
                if only.ty == Type::Text
                    && !self.words.is_empty()
                    && !self.words.starts_with('"') =>
            {
                Ok(smallvec![self.words])
            }
            _ => words::split(self.words).map_err(|why| format!("in `{}`, {why}", action.name)),
        }
    }

    fn read(
        &self,
        ty: &Type,
        text: &str,
        symbols: &mut Symbols,
        out: &mut Values,
    ) -> Result<(), ValueError> {
        if self.table.decimal_comma && is_integer(ty) && may_group_thousands(text) {
            let advice = "may have a decimal point or a thousands separator: leave it out";
            return Err(ValueError::Malformed(format!("`{text}` {advice}")));
        }
        let is_absent = text.is_empty() && matches!(ty, Type::Optional(_));
        read_word(ty, if is_absent { "null" } else { text }, symbols, out)
    }
}

fn is_integer(ty: &Type) -> bool {
    match ty {
        Type::Optional(value) => is_integer(value),
        _ => matches!(ty, Type::Int { .. }),
    }
}

/// As in `2.000`, where the comma is the decimal mark.
fn may_group_thousands(text: &str) -> bool {
    let parts = text.trim_start_matches('-').split_once('.');
    parts.is_some_and(|(whole, rest)| whole.len() <= 3 && whole != "0" && rest.len() == 3)
}

/// `title` is in lower case.
fn is_title(title: &str, name: &str) -> bool {
    title.chars().eq(name.chars().flat_map(char::to_lowercase))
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
