//! Drains a program's standard error, and keeps the end.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, PipeReader, Read};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::event::{PollFd, PollFlags};
use tioco_model::time::SECOND;

use super::channel::{CHUNK, sleep};

const SHOWN: usize = 4096;
/// A server may log a lot between its ready line and the next look for it.
const KEPT: usize = 256 << 10;

pub(super) struct ErrorTail {
    pipe: PipeReader,
    tail: Mutex<VecDeque<u8>>,
}

impl ErrorTail {
    /// A thread reads the pipe, so that the program never waits for a busy tester.
    pub fn watch(pipe: PipeReader) -> io::Result<Arc<Self>> {
        rustix::io::ioctl_fionbio(&pipe, true)?;
        let shared = Arc::new(Self { pipe, tail: Mutex::default() });
        let own = shared.clone();
        std::thread::Builder::new().spawn(move || {
            while own.drain(&mut own.lock()) {
                sleep(&mut [PollFd::new(&own.pipe, PollFlags::IN)], SECOND);
            }
        })?;
        Ok(shared)
    }

    pub fn text(&self) -> String {
        self.last(SHOWN)
    }

    pub fn log(&self) -> String {
        self.last(KEPT)
    }

    fn last(&self, bytes: usize) -> String {
        let mut tail = self.lock();
        self.drain(&mut tail);
        let start = tail.len().saturating_sub(bytes);
        String::from_utf8_lossy(&tail.make_contiguous()[start..]).into_owned()
    }

    pub fn clear(&self) {
        let mut tail = self.lock();
        self.drain(&mut tail);
        tail.clear();
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<u8>> {
        self.tail.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads a pipeful, and tells whether more may come.
    fn drain(&self, tail: &mut VecDeque<u8>) -> bool {
        let mut chunk = [0; CHUNK];
        match (&self.pipe).read(&mut chunk) {
            Ok(count) => {
                tail.extend(&chunk[..count]);
                tail.drain(..tail.len().saturating_sub(KEPT));
                count > 0
            }
            Err(error) => matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted),
        }
    }
}
