//! Has the kernel kill children when tioco ends, even by SIGKILL. It does so on Linux only.

use std::io;
use std::os::fd::OwnedFd;
use std::process::Command;

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::process::Pid;

/// Kills a whole process group when it is closed.
///
/// Both ends of a pipe ask for a signal on any change, and tioco holds both. Whichever end is
/// closed first makes the other send SIGKILL, so no process has to stand guard.
pub(super) struct Tether {
    ends: [OwnedFd; 2],
}

impl Tether {
    pub fn to(group: Pid) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let ends = [reader.into(), writer.into()];
        ends.iter().try_for_each(|end| kill_on_change(end, group))?;
        Ok(Self { ends })
    }

    /// Lets the group live on.
    pub fn cut(self) {
        self.ends.iter().for_each(|end| _ = fcntl_setfl(end, OFlags::empty()));
    }
}

/// Whether tioco was started so as to outlive its terminal, as by `nohup`.
#[allow(unsafe_code)]
pub fn ignores_hang_up() -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn kill_on_change(end: &OwnedFd, group: Pid) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    const F_SETSIG: libc::c_int = 10;
    for (request, value) in [
        (libc::F_SETOWN, -group.as_raw_pid()),
        (F_SETSIG, libc::SIGKILL),
        (libc::F_SETFL, libc::O_ASYNC),
    ] {
        // SAFETY: the descriptor is open, and each of these requests takes one integer.
        if unsafe { libc::fcntl(end.as_raw_fd(), request, value) } == -1 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn kill_on_change(_: &OwnedFd, _: Pid) -> io::Result<()> {
    Ok(())
}

/// Has the kernel kill the child when the thread that starts it ends, however that happens.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub(crate) fn die_with_parent(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};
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
