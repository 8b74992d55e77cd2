//! One open stream to a program: bytes in, frames out. Nothing here blocks.

use std::io;

use rustix::event::{PollFd, Timespec, poll};
use tioco_model::Nanos;

use super::connection::Connection;
use super::framing::{CONTINUE, Cut, Frame, MAX_FRAME, Unread, show};
use super::transport::Stream;
use crate::LinkError;

pub(super) const CHUNK: usize = 1 << 16;

pub(super) struct Channel {
    pub stream: Stream,
    pub connection: usize,
    /// Tells apart the streams that are open at once, since nothing keeps an order between them.
    pub lane: usize,
    /// Taken after the last read that gave something.
    pub read_at: Nanos,
    /// Why it can no longer be read.
    pub end: Option<io::Error>,
    /// The program has opened it, and that has yet to be told.
    pub is_news: bool,
    /// The tester has closed its side.
    pub has_hung_up: bool,
    /// Over HTTP: it has given its one message.
    pub has_spoken: bool,
    /// Over HTTP: the request was `HEAD`.
    pub is_bodiless: bool,
    /// Over HTTP: the program has been told to send the body.
    has_go_ahead: bool,
    buffer: Vec<u8>,
    /// Where the bytes that have not been handed on begin.
    start: usize,
    /// So many of them are known to make no frame.
    searched: usize,
}

impl Channel {
    pub fn new(stream: Stream, connection: usize, lane: usize) -> Self {
        Self {
            stream,
            connection,
            lane,
            read_at: 0,
            end: None,
            is_news: false,
            has_hung_up: false,
            has_spoken: false,
            is_bodiless: false,
            has_go_ahead: false,
            buffer: Vec::new(),
            start: 0,
            searched: 0,
        }
    }

    pub fn is_readable(&self) -> bool {
        self.end.is_none() && !self.has_spoken
    }

    /// Reads once, and gives the number of bytes if anything came, be it only the end.
    pub fn fill(&mut self, chunk: &mut [u8]) -> Option<usize> {
        self.buffer.drain(..std::mem::take(&mut self.start));
        let count = self.stream.read(chunk).unwrap_or_else(|error| {
            (self.end, self.searched) = (Some(error), 0);
            Some(0)
        })?;
        self.buffer.extend_from_slice(&chunk[..count]);
        Some(count)
    }

    /// Whether there is a next frame. The inner error completes "the program …".
    pub fn take(
        &mut self,
        Connection { framing, may_be_long, .. }: &Connection,
        frame: &mut Frame,
    ) -> Result<Result<bool, String>, LinkError> {
        while self.searched < self.buffer.len() - self.start && !self.has_spoken {
            let unread = Unread {
                bytes: &self.buffer[self.start..],
                searched: self.searched,
                is_all: self.end.is_some(),
                is_bodiless: self.is_bodiless,
            };
            frame.clear();
            match framing.cut(&unread, frame)? {
                Cut::TooFew if unread.bytes.len() <= MAX_FRAME => {
                    self.searched = unread.bytes.len();
                    if frame.awaits_go_ahead() && !std::mem::replace(&mut self.has_go_ahead, true) {
                        // If this fails, the next read tells why.
                        _ = self.stream.write(CONTINUE);
                    }
                }
                Cut::TooFew | Cut::TooLong => {
                    let what = if framing.is_lines() { "printed a line" } else { "sent a message" };
                    let (limit, start) = (MAX_FRAME >> 20, show(unread.bytes));
                    let deed = format!("{what} of over {limit} MiB");
                    return match may_be_long {
                        true => Err(LinkError::Limit(format!(
                            "the program {deed}, which is the limit: `{start}`"
                        ))),
                        false => Ok(Err(format!("{deed}: `{start}`"))),
                    };
                }
                Cut::Malformed(why) => {
                    return Ok(Err(format!("sent `{}`, which {why}", show(unread.bytes))));
                }
                Cut::Skip(used) => (self.start, self.searched) = (self.start + used, 0),
                Cut::Frame(used) => {
                    (self.start, self.searched) = (self.start + used, 0);
                    self.has_spoken = framing.is_http();
                    return Ok(Ok(true));
                }
            }
        }
        Ok(Ok(false))
    }

    pub fn unfinished(&self) -> &[u8] {
        &self.buffer[self.start..]
    }
}

/// Sleeps until one of `watched` is ready, and tells whether one is. It may return early.
pub(super) fn sleep(watched: &mut [PollFd], at_most: Nanos) -> bool {
    let timeout = Timespec::try_from(std::time::Duration::from_nanos(at_most.max(0) as u64));
    poll(watched, timeout.ok().as_ref()).is_ok_and(|ready| ready > 0)
}
