//! One TCP connection that carries TRON's big-endian messages.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

/// How long a peer may take to read, or to get anywhere in virtual time.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);
/// Above the longest message, which is an action with 65,535 values.
const MAX_INBOX: usize = 1 << 20;

pub(super) struct Peer {
    pub stream: TcpStream,
    pub is_closed: bool,
    inbox: Vec<u8>,
    taken: usize,
}

impl Peer {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nonblocking(false)?;
        stream.set_nodelay(true)?;
        stream.set_write_timeout(Some(PATIENCE))?;
        Ok(Self { stream, is_closed: false, inbox: Vec::new(), taken: 0 })
    }

    /// Call it when the stream is readable. Says whether it read all that was there.
    pub fn fill(&mut self) -> bool {
        let mut chunk = [0; 4096];
        self.inbox.drain(..std::mem::take(&mut self.taken));
        let length = self.stream.read(&mut chunk).unwrap_or(0);
        self.inbox.extend(&chunk[..length]);
        self.is_closed |= length == 0 || self.inbox.len() > MAX_INBOX;
        length < chunk.len()
    }

    /// The next message, once it is complete.
    pub fn take<T>(&mut self, parse: impl FnOnce(&mut Fields) -> Option<T>) -> Option<T> {
        let mut fields = Fields(&self.inbox[self.taken..]);
        let message = parse(&mut fields)?;
        self.taken = self.inbox.len() - fields.0.len();
        Some(message)
    }

    /// In one piece, since clients read a reply with one call.
    pub fn send(&mut self, bytes: &[u8]) {
        self.is_closed |= self.stream.write_all(bytes).is_err();
    }

    pub fn send_int(&mut self, value: i32) {
        self.send(&value.to_be_bytes());
    }

    /// Java's client reads the length as a signed byte.
    pub fn send_text(&mut self, text: &str) {
        let text = &text.as_bytes()[..text.floor_char_boundary(127)];
        self.send(&[&[text.len() as u8], text].concat());
    }
}

pub(super) struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    pub fn bytes<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub fn int(&mut self) -> Option<i32> {
        self.bytes().map(i32::from_be_bytes)
    }

    /// Seconds and microseconds, as microseconds. The second part may exceed a second, since clients
    /// send a unit as one 64-bit count.
    pub fn microseconds(&mut self) -> Option<i64> {
        Some(i64::from(self.int()?) * 1_000_000 + i64::from(self.int()?))
    }

    pub fn text(&mut self) -> Option<String> {
        let length = self.byte()?.into();
        Some(String::from_utf8_lossy(self.0.split_off(..length)?).trim_end_matches('\0').into())
    }
}
