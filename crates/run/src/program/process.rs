//! A child process, in a process group that ends with it.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::channel::Channel;
use super::error_tail::ErrorTail;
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
    pub arguments: Vec<String>,
    pub directory: Option<PathBuf>,
}

impl Launcher {
    /// Starts a program that talks over its standard streams.
    pub fn start_piped(&self) -> Result<(Process, Channel), LinkError> {
        let start = || {
            let ((its_input, outgoing), (incoming, its_output)) = (io::pipe()?, io::pipe()?);
            let process = self.spawn(its_input.into(), Some(its_output.into()))?;
            Ok((process, Channel::new(incoming, outgoing)?))
        };
        start().map_err(|error| self.failure(error))
    }

    /// Starts a server; what it prints is kept with its standard error.
    pub fn start_server(&self) -> Result<Process, LinkError> {
        self.spawn(Stdio::piped(), None).map_err(|error| self.failure(error))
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
        Ok(Process { child: command.spawn()?, errors })
    }

    fn failure(&self, error: io::Error) -> LinkError {
        LinkError::Setup(format!("cannot start `{}`: {error}", self.program))
    }
}

/// Has the kernel kill the child when the thread that starts it ends, however that happens.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub(crate) fn die_with_parent(command: &mut Command) {
    use rustix::process::{getpid, getppid, set_parent_process_death_signal};
    let parent = getpid();
    let arrange = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        // The parent may have died before the call above.
        if getppid() == Some(parent) { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
    };
    // SAFETY: the closure makes two system calls, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(arrange) };
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn die_with_parent(_: &mut Command) {}

pub(super) struct Process {
    child: Child,
    pub errors: Arc<ErrorTail>,
}

impl Process {
    pub fn group(&self) -> Pid {
        Pid::from_child(&self.child)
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
        _ = kill_process_group(self.group(), Signal::KILL);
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
