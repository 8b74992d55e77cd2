//! Tells when a program has finished starting up, from Linux's `/proc`.

use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use rustix::process::Pid;

/// Whether all threads of a process group were asleep at one instant.
///
/// One pass could see each of two threads asleep while they hand work to and fro. If a second
/// pass finds the same threads, with the same counts of context switches, none ran in between.
/// The first `doubts` times that a sleep may be feigned, it does not count.
pub(super) fn all_asleep(group: Pid, doubts: &mut u32) -> bool {
    let Some(first) = sleepers(group) else { return false };
    if *doubts > 0 && any_feigns_sleep(group) {
        *doubts -= 1;
        return false;
    }
    Some(first) == sleepers(group)
}

/// Whether a thread that is marked as sleeping is still running or queued, as a shell is while it
/// reaps a child. Where the kernel hides what threads wait for, all seem so.
fn any_feigns_sleep(group: Pid) -> bool {
    threads(group).unwrap_or_default().iter().any(|thread| {
        fs::read(thread.join("wchan")).is_ok_and(|place| place == b"0")
            && state_of(thread) != Some('Z')
    })
}

/// The threads' ids and context switches; `None` if one is awake, or there is no telling.
fn sleepers(group: Pid) -> Option<String> {
    let mut seen = String::new();
    for thread in threads(group)? {
        let status = fs::read(thread.join("status")).ok()?;
        for line in String::from_utf8_lossy(&status).lines() {
            match line.split_once(":\t") {
                Some(("State", state)) if !state.starts_with(['S', 'Z']) => return None,
                Some(("Pid" | "voluntary_ctxt_switches", _)) => seen += line,
                _ => {}
            }
        }
    }
    Some(seen)
}

/// The folders of a process group's threads.
pub(super) fn threads(group: Pid) -> Option<Vec<PathBuf>> {
    let group = group.as_raw_pid();
    let newest: i32 =
        fs::read_to_string("/proc/loadavg").ok()?.split(' ').nth(4)?.trim().parse().ok()?;
    let mut threads = Vec::new();
    for process in fs::read_dir("/proc").ok()?.flatten() {
        let id = process.file_name().to_str().and_then(|name| name.parse::<i32>().ok());
        // Members are younger than the leader, so their ids are higher until ids wrap around.
        // Rustix's `getpgid` cannot be asked about a kernel thread, whose group is 0.
        if id.is_some_and(|id| id >= group || newest < group)
            && stat_field(&process.path(), 2) == Some(group)
        {
            let own = fs::read_dir(process.path().join("task")).ok()?;
            threads.extend(own.flatten().map(|thread| thread.path()));
        }
    }
    Some(threads)
}

pub(super) fn state_of(thread: &Path) -> Option<char> {
    stat_field(thread, 0)
}

/// Fields count from the one after the name.
fn stat_field<T: FromStr>(folder: &Path, index: usize) -> Option<T> {
    let stat = fs::read(folder.join("stat")).ok()?;
    String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(index)?.parse().ok()
}
