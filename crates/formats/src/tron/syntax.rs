//! Reading statements one by one, so that a trace can be typed or piped in.

use std::io::BufRead;

use tioco_model::Nanos;
use tioco_model::time::{MAX_DURATION, MICROSECOND, SECOND, parse_decimal};

use super::{Call, Channel, Command, Expected, Preamble, When};
use crate::log::lines::Lines;
use crate::{LogError, excerpt};

const MAX_STATEMENT: usize = 1 << 20;

/// Whether a log that starts with this line is TRON's rather than JSON Lines or CSV. A blank line
/// or a comment does not tell.
pub fn starts_script(line: &[u8]) -> Option<bool> {
    let line = String::from_utf8_lossy(line);
    let code = line.trim_start_matches('\u{feff}').split("//").next()?.trim();
    let mut cursor = Cursor { rest: code, unit: SECOND };
    (!code.is_empty()).then(|| match cursor.name().as_deref() {
        Ok("input") if cursor.eat(';') => cursor.is_done() || cursor.rest.contains('('),
        Ok("input" | "output") => cursor.name().is_ok() && cursor.eat('('),
        Ok("delay") => cursor.when().is_ok() && (cursor.eat(';') || cursor.eat(',')),
        _ => false,
    })
}

pub struct Script<R> {
    lines: Lines<R>,
    /// What has been read past the last statement, without comments.
    rest: String,
    taken: usize,
    /// A statement that was looked at too soon, and its line.
    ahead: Vec<(String, usize)>,
    /// Where the last statement began.
    line: usize,
}

impl<R: BufRead> Script<R> {
    pub fn new(input: R, name: &str) -> Self {
        Self {
            lines: Lines::new(input, name),
            rest: String::new(),
            taken: 0,
            ahead: Vec::new(),
            line: 1,
        }
    }

    /// An error at the last statement.
    pub fn error(&self, message: String) -> LogError {
        LogError { line: self.line, ..self.lines.error(message) }
    }

    pub fn line(&self) -> usize {
        self.line
    }

    /// The preamble, if the text starts with one.
    pub fn preamble(&mut self) -> Result<Option<Preamble>, LogError> {
        // `input a(); output b();` may as well be two commands; only `precision` tells.
        let mut statements = Vec::new();
        for keyword in ["input", "output", "precision"] {
            let Some(text) = self.statement()? else { break };
            let fits = Cursor { rest: &text, unit: 0 }.name().is_ok_and(|name| name == keyword);
            statements.push((text, self.line));
            if !fits {
                break;
            } else if keyword == "precision" {
                self.ahead.extend(statements.into_iter().rev());
                return self.declarations().map(Some);
            }
        }
        self.ahead.extend(statements.into_iter().rev());
        Ok(None)
    }

    fn declarations(&mut self) -> Result<Preamble, LogError> {
        let inputs = self.declaration("input", |cursor| cursor.list(Cursor::channel))?;
        let outputs = self.declaration("output", |cursor| cursor.list(Cursor::channel))?;
        let unit =
            self.declaration("precision", |cursor| cursor.count(MAX_DURATION / MICROSECOND))?;
        let unit = unit * MICROSECOND;
        let timeout = self.declaration("timeout", |cursor| cursor.count(i64::MAX))?;
        Ok(Preamble { inputs, outputs, unit, timeout })
    }

    fn declaration<T>(
        &mut self,
        keyword: &str,
        rest: impl FnOnce(&mut Cursor) -> Result<T, String>,
    ) -> Result<T, LogError> {
        let missing = || format!("the preamble needs `{keyword}` here");
        let parse = |cursor: &mut Cursor| match cursor.name() {
            Ok(name) if name == keyword => rest(cursor),
            _ => Err(missing()),
        };
        self.parse(0, parse)?.ok_or_else(|| self.error(missing()))
    }

    /// The next command. A time with a decimal point counts in `unit`.
    pub fn command(&mut self, unit: Nanos) -> Result<Option<Command>, LogError> {
        self.parse(unit, |cursor| cursor.command())
    }

    fn parse<T>(
        &mut self,
        unit: Nanos,
        whole: impl FnOnce(&mut Cursor) -> Result<T, String>,
    ) -> Result<Option<T>, LogError> {
        let Some(text) = self.statement()? else { return Ok(None) };
        let mut cursor = Cursor { rest: &text, unit };
        let parsed = whole(&mut cursor).map_err(|why| self.error(why))?;
        match cursor.is_done() {
            true => Ok(Some(parsed)),
            false => Err(self.error(cursor.expected("`;`"))),
        }
    }

    /// The text up to the next `;`.
    fn statement(&mut self) -> Result<Option<String>, LogError> {
        if let Some((text, line)) = self.ahead.pop() {
            self.line = line;
            return Ok(Some(text));
        }
        let mut text = String::new();
        loop {
            let rest = &self.rest[self.taken..];
            let (part, is_ended) =
                rest.split_once(';').map_or((rest, false), |(own, _)| (own, true));
            self.taken += part.len() + usize::from(is_ended);
            if text.is_empty() {
                self.line = self.lines.number().max(1);
            }
            text.extend([part, " "].into_iter().filter(|_| !part.trim().is_empty()));
            if text.len() > MAX_STATEMENT {
                return Err(self.error("the statement is longer than the limit of 1 MiB".into()));
            } else if is_ended && !text.is_empty() {
                return Ok(Some(text));
            } else if is_ended {
                continue;
            } else if !self.lines.advance()? {
                return match text.is_empty() {
                    true => Ok(None),
                    false => {
                        Err(self
                            .error("the last statement has no `;`, and may be cut short".into()))
                    }
                };
            }
            let line = String::from_utf8_lossy(self.lines.current());
            line.split_once("//").map_or(&*line, |(code, _)| code).clone_into(&mut self.rest);
            self.taken = 0;
        }
    }
}

struct Cursor<'a> {
    rest: &'a str,
    unit: Nanos,
}

impl<'a> Cursor<'a> {
    fn is_done(&self) -> bool {
        self.rest.trim_start().is_empty()
    }

    fn expected(&self, what: &str) -> String {
        let found = if self.is_done() { ";" } else { self.rest.trim() };
        format!("expected {what}, not `{}`", excerpt(found))
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest.trim_start().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, mark: char) -> Result<(), String> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    fn peek(&self, belongs: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest.trim_start();
        &rest[..rest.find(|own| !belongs(own)).unwrap_or(rest.len())]
    }

    fn skip(&mut self, word: &str) {
        self.rest = &self.rest.trim_start()[word.len()..];
    }

    fn name(&mut self) -> Result<String, String> {
        let name = self.peek(|own| own.is_alphanumeric() || own == '_' || own == '.');
        if !name.starts_with(|own: char| own.is_alphabetic() || own == '_') {
            return Err(self.expected("a name"));
        }
        self.skip(name);
        Ok(name.into())
    }

    /// A name with its indices and members.
    fn place(&mut self) -> Result<String, String> {
        let mut place = self.name()?;
        loop {
            if self.eat('[') {
                place += &format!("[{}]", self.integer()?);
                self.expect(']')?;
            } else if self.eat('.') {
                place += &format!(".{}", self.name()?);
            } else {
                return Ok(place);
            }
        }
    }

    fn integer(&mut self) -> Result<i64, String> {
        let word = self.peek(|own| own.is_ascii_digit() || own == '-' || own == '.');
        let value = word.parse().map_err(|_| self.expected("a whole number"))?;
        self.skip(word);
        Ok(value)
    }

    fn count(&mut self, most: i64) -> Result<i64, String> {
        match self.integer()? {
            count if (1..=most).contains(&count) => Ok(count),
            count => Err(format!("{count} is not between 1 and {most}")),
        }
    }

    fn time(&mut self) -> Result<Nanos, String> {
        let word = self.peek(|own| own.is_ascii_digit() || own == '.');
        let unit = if word.contains('.') { self.unit } else { MICROSECOND };
        let time = parse_decimal(word, unit).filter(|time| time.nanos <= MAX_DURATION);
        let time = time.ok_or_else(|| self.expected("a time of up to nine years"))?;
        if time.inexact {
            return Err(format!("`{}` is finer than a nanosecond", excerpt(word)));
        }
        self.skip(word);
        Ok(time.nanos)
    }

    fn when(&mut self) -> Result<When, String> {
        let (is_absolute, is_range) = (self.eat('@'), self.eat('['));
        let first = self.time()?;
        let mut last = first;
        if is_range {
            self.expect(',')?;
            last = self.time()?;
            self.expect(']')?;
        }
        if first > last {
            return Err("the interval ends before it begins".into());
        }
        Ok(When { is_absolute, first, last })
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        let mut items = Vec::new();
        let is_empty = self.is_done() || self.rest.trim_start().starts_with(')');
        while !is_empty && (items.is_empty() || self.eat(',')) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn bracketed<T>(&mut self, item: fn(&mut Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        self.expect('(')?;
        let items = self.list(item)?;
        self.expect(')').map(|()| items)
    }

    fn channel(&mut self) -> Result<Channel, String> {
        Ok(Channel { name: self.place()?, variables: self.bracketed(Self::place)? })
    }

    fn call(&mut self) -> Result<Call, String> {
        Ok(Call { channel: self.place()?, values: self.bracketed(Self::integer)? })
    }

    fn expectation(&mut self) -> Result<Expected, String> {
        let call = if self.eat('*') { None } else { Some(self.call()?) };
        let is_timed = !self.is_done() && !self.rest.trim_start().starts_with(',');
        Ok(Expected { call, when: is_timed.then(|| self.when()).transpose()? })
    }

    fn command(&mut self) -> Result<Command, String> {
        match self.name()?.as_str() {
            "input" if self.is_done() => Err(self.expected("an input")),
            "input" => Ok(Command::Input(self.list(Self::expectation)?)),
            "output" => {
                let output = self.call()?;
                // The rest are inputs that may cross it, which cannot happen in virtual time.
                while self.eat(',') {
                    self.call()?;
                }
                Ok(Command::Output(output))
            }
            "delay" => {
                let when = self.when()?;
                let expected =
                    if self.eat(',') { self.list(Self::expectation)? } else { Vec::new() };
                Ok(Command::Delay(when, expected))
            }
            other => {
                Err(format!("expected `input`, `output` or `delay`, not `{}`", excerpt(other)))
            }
        }
    }
}
