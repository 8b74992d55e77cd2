//! The numbered lines of a log, in one reused buffer.

use std::io::{BufRead, ErrorKind};

use super::LogError;

pub(super) const MAX_LINE: usize = 16 << 20;

pub(crate) struct Lines<R> {
    input: R,
    file: String,
    buffer: Vec<u8>,
    number: usize,
    ended: bool,
    repeat: bool,
}

impl<R: BufRead> Lines<R> {
    pub fn new(input: R, file: &str) -> Self {
        Self { input, file: file.into(), buffer: Vec::new(), number: 0, ended: true, repeat: false }
    }

    /// Moves to the next line, if there is one.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<bool, LogError> {
        if std::mem::take(&mut self.repeat) {
            return Ok(true);
        }
        self.buffer.clear();
        self.number += 1;
        self.ended = false;
        // `read_until` has no limit, and its search is slower on short lines.
        while !self.ended {
            let chunk = match self.input.fill_buf() {
                Ok([]) => break,
                Ok(chunk) => chunk,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => return Err(self.error(format!("cannot read the log: {error}"))),
            };
            let end = memchr::memchr(b'\n', chunk);
            let taken = end.unwrap_or(chunk.len());
            if self.buffer.len() + taken > MAX_LINE {
                let limit = MAX_LINE >> 20;
                return Err(self.error(format!("the line is longer than the limit of {limit} MiB")));
            }
            self.buffer.extend_from_slice(&chunk[..taken]);
            self.ended = end.is_some();
            self.input.consume(taken + usize::from(self.ended));
        }
        if self.number == 1 && self.buffer.starts_with("\u{feff}".as_bytes()) {
            self.buffer.drain(..'\u{feff}'.len_utf8());
        }
        Ok(self.ended || !self.buffer.is_empty())
    }

    pub fn advance_past_blanks(&mut self) -> Result<bool, LogError> {
        while self.advance()? {
            if !self.buffer.trim_ascii_start().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl<R> Lines<R> {
    /// Makes the next advance stay on this line.
    pub fn repeat(&mut self) {
        self.repeat = true;
    }

    /// The line without its ending.
    pub fn current(&self) -> &[u8] {
        self.buffer.strip_suffix(b"\r").unwrap_or(&self.buffer)
    }

    pub fn number(&self) -> usize {
        self.number
    }

    /// Only the last line can lack its ending.
    pub fn is_ended(&self) -> bool {
        self.ended
    }

    pub fn error(&self, message: String) -> LogError {
        LogError { file: self.file.clone(), line: self.number, message }
    }
}
