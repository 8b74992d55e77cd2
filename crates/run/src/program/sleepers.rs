//! Tells when a program has finished starting up, from Linux's `/proc`.

use std::fs;
use std::path::Path;

use rustix::process::Pid;

/// Whether all threads of a process group were asleep at one instant.
///
/// One pass could see each of two threads asleep while they hand work to and fro. If a second
/// pass finds the same threads, with the same counts of context switches, none ran in between.
pub(super) fn all_asleep(group: Pid) -> bool {
    let pass = || sleepers(group.as_raw_pid());
    pass().is_some_and(|first| Some(first) == pass())
}

/// The threads' ids and context switches; `None` if one is awake, or there is no telling.
fn sleepers(group: i32) -> Option<String> {
    let newest: i32 =
        fs::read_to_string("/proc/loadavg").ok()?.split(' ').nth(4)?.trim().parse().ok()?;
    let mut seen = String::new();
    for process in fs::read_dir("/proc").ok()?.flatten() {
        let id = process.file_name().to_str().and_then(|name| name.parse::<i32>().ok());
        // Members are younger than the leader, so their ids are higher until ids wrap around.
        if id.is_none_or(|id| id < group && newest >= group)
            || group_of(&process.path()) != Some(group)
        {
            continue;
        }
        for thread in fs::read_dir(process.path().join("task")).ok()? {
            let status = fs::read(thread.ok()?.path().join("status")).ok()?;
            for line in String::from_utf8_lossy(&status).lines() {
                match line.split_once(":\t") {
                    Some(("State", state)) if !state.starts_with(['S', 'Z']) => return None,
                    Some(("Pid" | "voluntary_ctxt_switches", _)) => seen += line,
                    _ => {}
                }
            }
        }
    }
    Some(seen)
}

/// Rustix's `getpgid` cannot be asked about a kernel thread, whose group is 0.
fn group_of(process: &Path) -> Option<i32> {
    let stat = fs::read(process.join("stat")).ok()?;
    String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(2)?.parse().ok()
}
