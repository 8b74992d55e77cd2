//! A program of the user's that answers each line with one line: a codec, or `extern fn`s.

use rustix::event::PollFlags;
use tioco_formats::excerpt;

use super::Patience;
use super::channel::CHUNK;
use super::framing::MAX_FRAME;
use super::process::{Launcher, Process};
use super::transport::{Pipes, Stream, Transport};
use crate::LinkError;

pub(super) struct Assistant {
    launcher: Launcher,
    patience: Patience,
    /// It is started by the first question, and again after a failure.
    running: Option<(Process, Stream)>,
    chunk: Box<[u8]>,
}

impl Assistant {
    pub fn new(launcher: Launcher, patience: Patience) -> Self {
        Self { launcher, patience, running: None, chunk: vec![0; CHUNK].into() }
    }

    pub fn ask(&mut self, question: &str) -> Result<String, LinkError> {
        let (process, mut stream) = self.running.take().map_or_else(|| self.start(), Ok)?;
        match self.exchange(&mut stream, question) {
            Ok(answer) => {
                self.running = Some((process, stream));
                Ok(answer)
            }
            Err(error) => {
                self.patience.check_interrupt()?;
                let why = process
                    .await_ending()
                    .map_or(error.to_string(), |ending| format!("it {}", ending.text));
                let (name, question) = (&self.launcher.program, excerpt(question));
                Err(process.failure(format!("`{name}` did not answer `{question}`: {why}")))
            }
        }
    }

    fn start(&self) -> Result<(Process, Stream), LinkError> {
        let pipes = Pipes::default();
        let stream = pipes.open(&self.patience).map_err(|error| self.launcher.failure(error))?;
        Ok((self.launcher.start(pipes.take_far_ends())?, stream))
    }

    fn exchange(&mut self, stream: &mut Stream, question: &str) -> std::io::Result<String> {
        self.patience.write(stream, format!("{question}\n").as_bytes())?;
        let (mut answer, deadline) = (Vec::new(), self.patience.deadline());
        let mut end = None;
        while end.is_none() {
            if answer.len() > 4 * MAX_FRAME {
                return Err(std::io::Error::other("its line does not end"));
            }
            self.patience.await_ready(stream.incoming(), PollFlags::IN, deadline)?;
            let count = stream.read(&mut self.chunk)?.unwrap_or(0);
            end = memchr::memchr(b'\n', &self.chunk[..count]).map(|at| answer.len() + at + 1);
            answer.extend_from_slice(&self.chunk[..count]);
        }
        if end != Some(answer.len()) {
            return Err(std::io::Error::other("it printed more than one line"));
        }
        Ok(String::from_utf8(answer).map_err(std::io::Error::other)?.trim().into())
    }
}
