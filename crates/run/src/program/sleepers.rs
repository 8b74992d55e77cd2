//! Tells when a program has finished starting up, from Linux's `/proc`.

use std::fs;
use std::path::{Path, PathBuf};

use super::family::state_of;

/// Whether all threads, whose folders `list` gives, were asleep at one instant.
///
/// One pass could see each of two threads asleep while they hand work to and fro. If a second
/// pass finds the same threads, with the same counts of context switches, none ran in between.
/// The first `doubts` times that a sleep may be feigned, it does not count.
pub(super) fn all_asleep(list: impl Fn() -> Option<Vec<PathBuf>>, doubts: &mut u32) -> bool {
    let Some(threads) = list() else { return false };
    let Some(first) = sleepers(&threads) else { return false };
    if *doubts > 0 && threads.iter().any(|thread| feigns_sleep(thread)) {
        *doubts -= 1;
        return false;
    }
    Some(first) == list().and_then(|threads| sleepers(&threads))
}

/// Whether a thread that is marked as sleeping is still running or queued, as a shell is while it
/// reaps a child. Where the kernel hides what threads wait for, all seem so.
fn feigns_sleep(thread: &Path) -> bool {
    fs::read(thread.join("wchan")).is_ok_and(|place| place == b"0") && state_of(thread) != Some('Z')
}

/// The threads' ids and context switches; `None` if one is awake, or there is no telling.
fn sleepers(threads: &[PathBuf]) -> Option<String> {
    let mut seen = String::new();
    for thread in threads {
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

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// A folder as `/proc` has it.
    fn thread(root: &Path, id: u32, state: char, waits_in: &str, switches: u32) -> PathBuf {
        let folder = root.join(id.to_string());
        let status = format!("State:\t{state}\nPid:\t{id}\nvoluntary_ctxt_switches:\t{switches}\n");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("stat"), format!("{id} (a) b) {state} 1 1")).unwrap();
        fs::write(folder.join("status"), status).unwrap();
        fs::write(folder.join("wchan"), waits_in).unwrap();
        folder
    }

    #[test]
    fn a_shell_that_reaps_a_child_is_not_asleep() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        let shell_in =
            |place| Some(vec![thread(root, 7, 'S', place, 1), thread(root, 8, 'Z', "0", 1)]);
        let mut doubts = 2;
        assert!(all_asleep(|| shell_in("pipe_read"), &mut doubts));
        let looks = [(); 3].map(|()| all_asleep(|| shell_in("0"), &mut doubts));
        assert_eq!(looks, [false, false, true]);
    }

    #[test]
    fn a_thread_that_runs_between_two_looks_is_not_asleep() {
        let (root, looks) = (tempfile::tempdir().unwrap(), Cell::new(0));
        let restless = || {
            let switches = looks.replace(looks.get() + 1);
            Some(vec![thread(root.path(), 7, 'S', "pipe_read", switches)])
        };
        assert!(!all_asleep(restless, &mut 0));
        assert!(!all_asleep(|| Some(vec![thread(root.path(), 7, 'R', "0", 0)]), &mut 0));
    }
}
