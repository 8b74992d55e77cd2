//! One connection to a program: bytes out, lines in. Nothing here blocks.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;

use rustix::event::{PollFd, Timespec, poll};
use tioco_model::Nanos;

pub(super) const MAX_LINE: usize = 1 << 20;
pub(super) const CHUNK: usize = 1 << 16;

pub(super) struct Channel {
    pub incoming: File,
    pub outgoing: File,
    buffer: Vec<u8>,
    /// Where the bytes that have not been handed on begin.
    start: usize,
    /// No line ends between `start` and here.
    searched: usize,
    /// Taken after the last read that gave something.
    pub read_at: Nanos,
}

impl Channel {
    pub fn new(incoming: impl Into<OwnedFd>, outgoing: impl Into<OwnedFd>) -> io::Result<Self> {
        let (incoming, outgoing) = (File::from(incoming.into()), File::from(outgoing.into()));
        rustix::io::ioctl_fionbio(&incoming, true)?;
        rustix::io::ioctl_fionbio(&outgoing, true)?;
        Ok(Self { incoming, outgoing, buffer: Vec::new(), start: 0, searched: 0, read_at: 0 })
    }

    /// Reads once, and gives the number of bytes; `None` if the other end is closed.
    pub fn fill(&mut self, chunk: &mut [u8]) -> Option<usize> {
        self.buffer.drain(..self.start);
        self.searched -= std::mem::take(&mut self.start);
        loop {
            return match self.incoming.read(chunk) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) if error.kind() == ErrorKind::WouldBlock => Some(0),
                Ok(0) | Err(_) => None,
                Ok(count) => {
                    self.buffer.extend_from_slice(&chunk[..count]);
                    Some(count)
                }
            };
        }
    }

    /// The next complete line, without the CR or LF beside its `terminator`.
    pub fn take_line(&mut self, terminator: u8) -> Option<&[u8]> {
        let Some(length) = memchr::memchr(terminator, &self.buffer[self.searched..]) else {
            self.searched = self.buffer.len();
            return None;
        };
        let line = &self.buffer[self.start..self.searched + length];
        self.searched += length + 1;
        self.start = self.searched;
        Some(line.strip_suffix(b"\r").or(line.strip_prefix(b"\n")).unwrap_or(line))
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
