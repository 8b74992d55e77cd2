//! Measures how long the host keeps a program from running, from Linux's `/proc`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use rustix::process::Pid;
use tioco_model::Nanos;
use tioco_model::time::MILLISECOND;

use super::clock::SLICE;
use super::family::{Family, folder, state_of};
use crate::HoldUp;

const SAMPLE_EVERY: Nanos = 5 * MILLISECOND;
const LIST_EVERY: Nanos = 250 * MILLISECOND;
/// Two samples are at most this far apart while the tester keeps time.
const BETWEEN_SAMPLES: Nanos = SAMPLE_EVERY + 2 * SLICE;
/// Of a program that starts with more threads, those are taken to stay.
const FEW_THREADS: usize = 16;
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
    let threads = Family::of(group)?.folders();
    threads.iter().filter_map(|thread| Some(Schedule::of(thread)?.ran)).reduce(|a, b| a + b)
}

/// A thread at the last sample.
struct Thread {
    schedule: Schedule,
    /// When it was last seen not to be waiting for a processor. The kernel counts a wait once it
    /// is over, and the count goes with the thread, so this is all that is left of its last one.
    served_at: Nanos,
    may_end: bool,
}

#[derive(Default)]
pub(super) struct Watch {
    pub hold_ups: Vec<HoldUp>,
    group: Option<Pid>,
    /// Shorter hold-ups are part of the latency.
    negligible: Nanos,
    family: Option<Family>,
    threads: BTreeMap<i32, Thread>,
    /// Threads come and go, so some may never be seen.
    has_turnover: bool,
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
        let are_few = watch.threads.len() <= FEW_THREADS;
        watch.threads.values_mut().for_each(|thread| thread.may_end = are_few);
        Self { hold_ups: Vec::new(), arrears: 0, has_turnover: false, ..watch }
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
        let threads = self.family.iter().flat_map(Family::folders);
        let schedules = threads.map(|thread| (thread.clone(), Schedule::of(&thread)));
        let schedules: Vec<_> = schedules.collect();
        move || {
            schedules.iter().any(|(thread, before)| {
                matches!(state_of(thread), Some('R' | 'D')) && Schedule::of(thread) == *before
            })
        }
    }

    fn list(&mut self, now: Nanos) {
        self.listed_at = now;
        self.family = self.group.and_then(Family::of);
    }

    /// How long the program's threads have waited for a processor since the last sample.
    fn waits(&mut self, now: Nanos) -> Nanos {
        let Some(family) = &mut self.family else { return 0 };
        family.update();
        for &id in &family.threads {
            self.threads.entry(id).or_insert_with(|| {
                self.has_turnover = true;
                Thread { schedule: Schedule::default(), served_at: now, may_end: true }
            });
        }
        let mut waited = 0;
        self.threads.retain(|&id, thread| {
            let folder = folder(id);
            let Some(schedule) = Schedule::of(&folder) else {
                waited += (now - thread.served_at - BETWEEN_SAMPLES).max(0);
                family.threads.remove(&id);
                return false;
            };
            waited += (schedule.waited - thread.schedule.waited).max(0);
            let is_queued =
                thread.may_end && schedule == thread.schedule && state_of(&folder) == Some('R');
            thread.served_at = if is_queued { thread.served_at } else { now };
            thread.schedule = schedule;
            true
        });
        waited
    }

    pub fn sample(&mut self, now: Nanos) {
        let waited = self.waits(now);
        let recovered = (now - self.sampled_at) / RECOVERY;
        self.arrears = (self.arrears + waited - recovered).max(waited);

        let length = self.arrears + self.theft().max(self.freeze());
        if length > self.negligible && (waited > 0 || length > self.arrears) {
            self.hold_ups.push(HoldUp { from: self.sampled_at - length, to: now, length });
        }
        self.sampled_at = now;
    }

    /// How long the whole host may have stood still. Where the program's threads cannot be seen,
    /// all of the tester's lateness counts; where some may be missed, its waits do.
    fn freeze(&mut self) -> Nanos {
        let before = std::mem::replace(&mut self.tester, Schedule::of_tester());
        let waited = if self.has_turnover { 0 } else { self.tester.waited - before.waited };
        let explained = self.tester.ran - before.ran + waited;
        std::mem::take(&mut self.longest_gap) - if self.threads.is_empty() { 0 } else { explained }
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
