//! The threads of a program and of all that it has started, from Linux's `/proc`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::Pid;

/// Up to so many ids, it is quicker to try each than to list all processes.
const FEW: i32 = 32;

pub(super) struct Family {
    leader: i32,
    pub threads: BTreeSet<i32>,
    /// The leader's process group, and those that members have founded.
    pub groups: BTreeSet<i32>,
    /// The newest id at the last two updates. An id is taken a moment before `/proc` shows it.
    newest: [i32; 2],
}

impl Family {
    /// `None` where there is no telling.
    pub fn of(leader: Pid) -> Option<Self> {
        let leader = leader.as_raw_pid();
        let (threads, groups) = (BTreeSet::new(), BTreeSet::from([leader]));
        let mut family = Self { leader, threads, groups, newest: [leader; 2] };
        family.update()?;
        family.newest[0] = family.newest[1];
        Some(family)
    }

    /// Adds the threads that have begun since the last update.
    pub fn update(&mut self) -> Option<()> {
        let load = fs::read_to_string("/proc/loadavg").ok()?;
        let (first, newest) = (self.newest[0], load.split(' ').nth(4)?.trim().parse().ok()?);
        self.newest = [self.newest[1], newest];
        let mut candidates = Vec::new();
        if (0..FEW).contains(&(newest - first)) {
            candidates.extend((first..=newest).filter(|id| !self.threads.contains(id)));
        } else {
            // Members are younger than the leader, so their ids are higher until ids wrap around.
            let processes = ids_in("/proc".as_ref());
            candidates.extend(processes.filter(|&id| id >= self.leader || newest < self.leader));
        }
        candidates.into_iter().for_each(|id| _ = self.consider(id));
        Some(())
    }

    fn consider(&mut self, id: i32) -> Option<()> {
        let status = stat(&folder(id))?;
        let mut numbers = status.split(' ').skip(1).map(|field| field.parse().ok());
        let (parent, group) = (numbers.next()??, numbers.next()??);
        if self.groups.contains(&group) || self.threads.contains(&parent) {
            self.threads.extend(ids_in(format!("/proc/{id}/task").as_ref()));
            self.groups.extend((group == id).then_some(group));
        }
        Some(())
    }

    pub fn folders(&self) -> Vec<PathBuf> {
        self.threads.iter().copied().map(folder).collect()
    }
}

pub(super) fn folder(thread: i32) -> PathBuf {
    format!("/proc/{thread}/task/{thread}").into()
}

pub(super) fn state_of(thread: &Path) -> Option<char> {
    stat(thread)?.chars().next()
}

fn ids_in(folder: &Path) -> impl Iterator<Item = i32> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// The fields after the name: the state, the parent, the process group and more.
fn stat(thread: &Path) -> Option<String> {
    let stat = fs::read(thread.join("stat")).ok()?;
    Some(String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.into())
}
