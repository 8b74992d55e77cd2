//! Measures how long the host keeps a program from running, from Linux's `/proc`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::Pid;
use tioco_model::Nanos;
use tioco_model::time::MILLISECOND;

use super::clock::SLICE;
use super::sleepers::{state_of, threads};
use crate::HoldUp;

const SAMPLE_EVERY: Nanos = 5 * MILLISECOND;
const LIST_EVERY: Nanos = 250 * MILLISECOND;
/// The unit of `/proc/stat`.
const TICK: Nanos = 10 * MILLISECOND;
/// Waits add up, and are forgotten at one part in this many of the time that passes.
const RECOVERY: Nanos = 10;

/// How long a thread has run, and how long it has waited for a processor.
#[derive(Clone, Copy, Default, PartialEq)]
struct Schedule {
    ran: Nanos,
    waited: Nanos,
}

impl Schedule {
    fn of(thread: &Path) -> Option<Self> {
        let text = fs::read_to_string(thread.join("schedstat")).ok()?;
        let mut numbers = text.split(' ').map(str::parse);
        Some(Self { ran: numbers.next()?.ok()?, waited: numbers.next()?.ok()? })
    }

    fn of_tester() -> Self {
        Self::of(Path::new("/proc/thread-self")).unwrap_or_default()
    }
}

/// The processor time that the living threads of a process group have had.
pub(super) fn processor_time(group: Pid) -> Option<Nanos> {
    let schedules = threads(group)?.into_iter().filter_map(|thread| Schedule::of(&thread));
    schedules.map(|schedule| schedule.ran).reduce(|a, b| a + b)
}

#[derive(Default)]
pub(super) struct Watch {
    pub hold_ups: Vec<HoldUp>,
    group: Option<Pid>,
    /// Shorter hold-ups are part of the latency.
    negligible: Nanos,
    /// The program's threads, with their waits so far.
    waits: BTreeMap<PathBuf, Nanos>,
    tester: Schedule,
    stolen: Vec<Nanos>,
    /// How far behind the program may be.
    arrears: Nanos,
    sampled_at: Nanos,
    listed_at: Nanos,
    looked_at: Nanos,
    longest_gap: Nanos,
}

impl Watch {
    pub fn new(group: Option<Pid>, latency: Nanos, now: Nanos) -> Self {
        let mut watch = Self { group, negligible: latency / 2, looked_at: now, ..Self::default() };
        watch.list(now);
        watch.sample(now);
        Self { hold_ups: Vec::new(), arrears: 0, ..watch }
    }

    /// Called at each look for outputs.
    pub fn look_at(&mut self, now: Nanos) {
        self.longest_gap = self.longest_gap.max(now - self.looked_at - SLICE);
        self.looked_at = now;
        if now - self.listed_at >= LIST_EVERY {
            self.list(now);
        }
        if now - self.sampled_at >= SAMPLE_EVERY {
            self.sample(now);
        }
    }

    /// The kernel counts a wait only once it is over. This tells whether a thread that is waiting
    /// now has still not had its turn.
    pub fn queue(&mut self, now: Nanos) -> impl Fn() -> bool + use<> {
        self.list(now);
        let schedules = self.waits.keys().map(|thread| (thread.clone(), Schedule::of(thread)));
        let schedules: Vec<_> = schedules.collect();
        move || {
            schedules.iter().any(|(thread, before)| {
                matches!(state_of(thread), Some('R' | 'D')) && Schedule::of(thread) == *before
            })
        }
    }

    fn list(&mut self, now: Nanos) {
        self.listed_at = now;
        let threads = self.group.and_then(threads).unwrap_or_default();
        let schedulable = threads.into_iter().filter(|thread| thread.join("schedstat").exists());
        schedulable.for_each(|thread| _ = self.waits.entry(thread).or_insert(0));
    }

    pub fn sample(&mut self, now: Nanos) {
        let mut waited = 0;
        self.waits.retain(|thread, before| {
            let Some(schedule) = Schedule::of(thread) else { return false };
            waited += (schedule.waited - std::mem::replace(before, schedule.waited)).max(0);
            true
        });
        let recovered = (now - self.sampled_at) / RECOVERY;
        self.arrears = (self.arrears + waited - recovered).max(waited);

        let length = self.arrears + self.theft().max(self.freeze());
        if length > self.negligible && (waited > 0 || length > self.arrears) {
            self.hold_ups.push(HoldUp { from: self.sampled_at - length, to: now, length });
        }
        self.sampled_at = now;
    }

    /// How long the whole host may have stood still. Where the program's threads cannot be seen,
    /// all of the tester's lateness counts.
    fn freeze(&mut self) -> Nanos {
        let before = std::mem::replace(&mut self.tester, Schedule::of_tester());
        let explained = self.tester.ran - before.ran + self.tester.waited - before.waited;
        std::mem::take(&mut self.longest_gap) - if self.waits.is_empty() { 0 } else { explained }
    }

    /// The most that a hypervisor has taken from one processor since the last sample.
    fn theft(&mut self) -> Nanos {
        let text = fs::read_to_string("/proc/stat").unwrap_or_default();
        let processors = text.lines().skip(1).take_while(|line| line.starts_with("cpu"));
        let stolen = processors.filter_map(|line| line.split(' ').nth(8)?.parse().ok()).collect();
        let before = std::mem::replace(&mut self.stolen, stolen);
        let ticks = self.stolen.iter().zip(before).map(|(now, before)| now - before).max();
        ticks.unwrap_or(0) * TICK
    }
}
