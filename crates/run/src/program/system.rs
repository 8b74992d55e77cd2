//! Starting and stopping what is tested, and waiting until it is ready.

use std::process::Stdio;

use super::framing::Frame;
use super::process::{Launcher, Process};
use super::secrets::Secrets;
use super::wire::Recogniser;
use super::{Patience, Settings};
use crate::LinkError;

pub(super) struct System {
    pub process: Option<Process>,
    command: Option<Launcher>,
    start: Option<Launcher>,
    stop: Option<Launcher>,
    ready_log: Vec<Recogniser>,
    ready_command: Option<Launcher>,
    is_up: bool,
    patience: Patience,
}

impl System {
    pub fn new(
        settings: &Settings,
        patience: &Patience,
        secrets: &Secrets,
    ) -> Result<Self, String> {
        let launcher = |words| Launcher::new(words, settings.directory.as_deref());
        let ready_log = Recogniser::all(&settings.ready_log, "ready-log", secrets)?;
        if !ready_log.is_empty() && settings.command.is_empty() {
            return Err("`ready-log` needs a `command`".into());
        }
        Ok(Self {
            process: None,
            command: launcher(&settings.command),
            start: launcher(&settings.start),
            stop: launcher(&settings.stop),
            ready_log,
            ready_command: launcher(&settings.ready_command),
            is_up: false,
            patience: patience.clone(),
        })
    }

    /// Whether tioco starts it.
    pub fn is_managed(&self) -> bool {
        self.command.is_some() || self.start.is_some()
    }

    pub fn has_command(&self) -> bool {
        self.command.is_some()
    }

    pub fn is_up(&self) -> bool {
        self.is_up
    }

    /// Runs `start`, then the command with these standard streams.
    pub fn start(&mut self, streams: Option<(Stdio, Stdio)>) -> Result<(), LinkError> {
        self.is_up = true;
        self.start.iter().try_for_each(|start| start.run(&self.patience))?;
        self.process = self.command.as_ref().map(|own| own.start(streams)).transpose()?;
        if let Some(process) = self.process.as_ref().filter(|_| !self.ready_log.is_empty()) {
            self.await_until("log its ready line", || {
                let lines: Vec<_> = process.errors.log().lines().map(Frame::of).collect();
                let is_ready = |end| self.ready_log.iter().any(|own| own.ends(&lines[..=end]));
                Ok((0..lines.len()).any(is_ready))
            })?;
        }
        let Some(probe) = &self.ready_command else { return Ok(()) };
        self.await_until("satisfy `ready-command`", || {
            Ok(probe.finish(&self.patience)?.ending().is_some_and(|ending| ending.orderly))
        })
    }

    fn await_until(
        &self,
        what: &str,
        mut holds: impl FnMut() -> Result<bool, LinkError>,
    ) -> Result<(), LinkError> {
        let outcome = self.patience.retry(|| {
            let ending = self.process.as_ref().and_then(Process::ending);
            match (holds()?, ending) {
                (false, Some(ending)) => {
                    Err(self.failure(format!("the program {} before it was ready", ending.text)))
                }
                (holds, _) => Ok(holds.then_some(())),
            }
        });
        outcome?.ok_or_else(|| {
            let timeout = self.patience.describe();
            LinkError::Limit(format!("the program did not {what} within {timeout}"))
        })
    }

    /// Runs `stop`, even after an interrupt, then kills the command.
    pub fn stop(&mut self) -> Result<(), LinkError> {
        let patience = Patience { interrupted: Default::default(), ..self.patience };
        let was_up = std::mem::take(&mut self.is_up);
        let stopped = self.stop.iter().filter(|_| was_up).try_for_each(|own| own.run(&patience));
        self.process = None;
        stopped
    }

    /// With the end of what the program printed.
    pub fn failure(&self, message: String) -> LinkError {
        match &self.process {
            Some(process) => process.failure(message),
            None => LinkError::Setup(message),
        }
    }
}

impl Drop for System {
    fn drop(&mut self) {
        // The verdict stands, whether or not this works.
        _ = self.stop();
    }
}
