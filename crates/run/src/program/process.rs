//! A child process, in a process group that ends with it.

use std::cell::OnceCell;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use tioco_model::time::MILLISECOND;

use super::Patience;
use super::error_tail::ErrorTail;
use super::family::Family;
use super::tether::{Tether, die_with_parent};
use crate::LinkError;

/// Why nothing more will come from a program.
#[derive(Clone)]
pub(super) struct Ending {
    /// Completes "the program …".
    pub text: String,
    pub orderly: bool,
}

pub(super) struct Launcher {
    pub program: String,
    arguments: Vec<String>,
    directory: Option<PathBuf>,
}

impl Launcher {
    /// `None` without words.
    pub fn new(words: &[String], directory: Option<&Path>) -> Option<Self> {
        let (program, arguments) = words.split_first()?;
        let directory = directory.map(Into::into);
        Some(Self { program: program.clone(), arguments: arguments.into(), directory })
    }

    /// Without `streams`, what it prints is kept with its standard error.
    pub fn start(&self, streams: Option<(Stdio, Stdio)>) -> Result<Process, LinkError> {
        let (input, output) = streams.unzip();
        self.spawn(input.unwrap_or(Stdio::piped()), output).map_err(|error| self.failure(error))
    }

    /// Runs it to its end. What it leaves running in the background is left alone.
    pub fn finish(&self, patience: &Patience) -> Result<Process, LinkError> {
        let mut process = self.spawn(Stdio::null(), None).map_err(|error| self.failure(error))?;
        if patience.retry(|| Ok(process.ending()))?.is_none() {
            let (program, timeout) = (&self.program, patience.describe());
            return Err(process.failure(format!("`{program}` did not end within {timeout}")));
        }
        process.tether.take().into_iter().for_each(Tether::cut);
        process.spares_group = true;
        Ok(process)
    }

    /// Runs it to its end, which must be orderly.
    pub fn run(&self, patience: &Patience) -> Result<(), LinkError> {
        let process = self.finish(patience)?;
        let failed = process.ending().filter(|ending| !ending.orderly);
        failed
            .map_or(Ok(()), |end| Err(process.failure(format!("`{}` {}", self.program, end.text))))
    }

    fn spawn(&self, input: Stdio, output: Option<Stdio>) -> io::Result<Process> {
        let (errors, its_errors) = io::pipe()?;
        let output = output.map_or_else(|| its_errors.try_clone().map(Stdio::from), Ok)?;
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).stdin(input).stdout(output).stderr(its_errors);
        if let Some(directory) = &self.directory {
            command.current_dir(directory);
        }
        die_with_parent(command.process_group(0));
        let errors = ErrorTail::watch(errors)?;
        let (child, groups) = (command.spawn()?, OnceCell::new());
        let mut process = Process { child, errors, tether: None, spares_group: false, groups };
        process.tether = Some(Tether::to(process.group())?);
        Ok(process)
    }

    pub fn failure(&self, error: io::Error) -> LinkError {
        LinkError::Setup(format!("cannot start `{}`: {error}", self.program))
    }
}

pub(super) struct Process {
    child: Child,
    pub errors: Arc<ErrorTail>,
    tether: Option<Tether>,
    spares_group: bool,
    /// The process groups of its descendants, once they have been looked for.
    groups: OnceCell<Vec<Pid>>,
}

impl Process {
    pub fn group(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    /// Notes the groups that are to end with it. Once it has exited, its children cannot be found.
    pub fn survey(&self) -> &[Pid] {
        let groups = || Family::of(self.group()).into_iter().flat_map(|family| family.groups);
        self.groups.get_or_init(|| groups().filter_map(Pid::from_raw).collect())
    }

    /// With the end of what it printed.
    pub fn failure(&self, message: String) -> LinkError {
        LinkError::Setup(format!("{message}\n{}", self.errors.text()).trim_end().into())
    }

    /// A stream closes a moment before the exit that explains it.
    pub fn await_ending(&self) -> Option<Ending> {
        let grace = Patience { timeout: 250 * MILLISECOND, interrupted: Arc::default() };
        grace.retry(|| Ok(self.ending())).ok()?
    }

    /// The child is not reaped here, so the id of its group stays ours until the drop.
    pub fn ending(&self) -> Option<Ending> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let status = waitid(WaitId::Pid(self.group()), options).ok()??;
        let text = match status.terminating_signal() {
            Some(signal) => format!("was killed by signal {signal}{}", signal_name(signal)),
            None => format!("exited with status {}", status.exit_status()?),
        };
        Some(Ending { text, orderly: status.exit_status() == Some(0) })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // These fail only if there is nothing left to kill. The child may have left its group.
        if !self.spares_group {
            for &group in self.survey().iter().chain([&self.group()]) {
                _ = kill_process_group(group, Signal::KILL);
            }
        }
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn signal_name(number: i32) -> &'static str {
    match Signal::from_named_raw(number) {
        Some(Signal::ABORT) => " (SIGABRT)",
        Some(Signal::BUS) => " (SIGBUS)",
        Some(Signal::FPE) => " (SIGFPE)",
        Some(Signal::ILL) => " (SIGILL)",
        Some(Signal::KILL) => " (SIGKILL)",
        Some(Signal::SEGV) => " (SIGSEGV)",
        Some(Signal::TERM) => " (SIGTERM)",
        _ => "",
    }
}
