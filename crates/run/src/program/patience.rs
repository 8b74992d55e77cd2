//! Waits that a timeout or an interrupt ends.

use std::io::{self, ErrorKind};
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use tioco_model::Nanos;
use tioco_model::time::format_duration;

use super::channel::sleep;
use super::clock::SLICE;
use super::transport::Stream;
use crate::LinkError;

#[derive(Clone)]
pub(super) struct Patience {
    pub timeout: Nanos,
    pub interrupted: Arc<AtomicBool>,
}

impl Patience {
    pub fn check_interrupt(&self) -> Result<(), LinkError> {
        if self.interrupted.load(Ordering::Relaxed) { Err(LinkError::Interrupted) } else { Ok(()) }
    }

    pub fn deadline(&self) -> Instant {
        Instant::now() + Duration::from_nanos(self.timeout as u64)
    }

    pub fn describe(&self) -> String {
        format_duration(self.timeout)
    }

    /// Repeats `attempt` until it gives something; `None` once the time is up.
    pub fn retry<T>(
        &self,
        mut attempt: impl FnMut() -> Result<Option<T>, LinkError>,
    ) -> Result<Option<T>, LinkError> {
        let deadline = self.deadline();
        loop {
            self.check_interrupt()?;
            let is_last = Instant::now() > deadline;
            match attempt()? {
                None if !is_last => _ = sleep(&mut [], 2 * SLICE),
                outcome => return Ok(outcome),
            }
        }
    }

    /// An interrupt counts as a timeout here, so the caller checks for it.
    pub fn await_ready(&self, file: BorrowedFd, wanted: PollFlags, by: Instant) -> io::Result<()> {
        while Instant::now() <= by && self.check_interrupt().is_ok() {
            if sleep(&mut [PollFd::new(&file, wanted)], 10 * SLICE) {
                return Ok(());
            }
        }
        Err(io::Error::new(ErrorKind::TimedOut, format!("no answer within {}", self.describe())))
    }

    /// Gives `WouldBlock` if the other side does not read in time.
    pub fn write(&self, stream: &mut Stream, mut bytes: &[u8]) -> io::Result<()> {
        let mut deadline = None;
        while !bytes.is_empty() {
            match stream.write(bytes) {
                Ok(count) => bytes = &bytes[count..],
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    let by = *deadline.get_or_insert_with(|| self.deadline());
                    self.await_ready(stream.outgoing(), PollFlags::OUT, by).or(Err(error))?;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
