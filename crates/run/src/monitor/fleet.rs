//! The instances of a model. One at a time is in the judge; the others are parked.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hint::black_box;

use hashbrown::{HashMap, HashSet};
use tioco_formats::Key;
use tioco_model::Nanos;

use super::history::History;
use crate::Judge;
use crate::judge::ParkedRun;

/// Fewer instances than this are not worth evicting.
const ROOMY: usize = 4096;
/// How many instances are preloaded together.
pub(super) const LOOKAHEAD: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// Its next event finds it in the initial state.
    New,
    /// Its next event finds it in any state: the log may have begun after it did.
    Unknown,
    /// The same, after a finding.
    Broken,
    Running,
}

pub(super) struct Instance {
    pub key: Key,
    pub phase: Phase,
    pub history: History,
    pub false_alarms: u8,
    run: ParkedRun,
    alarm: Nanos,
    /// The time of its entry in the queue. Alarms mostly move later, and then the entry stays.
    queued: Nanos,
}

pub(super) struct Fleet {
    instances: Vec<Instance>,
    by_key: HashMap<Key, usize>,
    /// The one whose run is in the judge.
    current: Option<usize>,
    alarms: BinaryHeap<Reverse<(Nanos, usize)>>,
    /// The keys that were evicted, if a key that has never been seen may be anywhere.
    evicted: Option<HashSet<Key>>,
    crowded: usize,
}

impl Fleet {
    pub fn new(starts_anywhere: bool) -> Self {
        Self {
            instances: Vec::new(),
            by_key: HashMap::new(),
            current: None,
            alarms: BinaryHeap::new(),
            evicted: starts_anywhere.then(HashSet::new),
            crowded: ROOMY,
        }
    }

    pub fn len(&self) -> usize {
        self.instances.len()
    }

    #[inline]
    pub fn current(&mut self) -> &mut Instance {
        &mut self.instances[self.current.expect("an instance has been entered")]
    }

    #[inline]
    pub fn enter(&mut self, index: usize, judge: &mut Judge) -> &mut Instance {
        if self.current != Some(index) {
            self.leave(judge);
            judge.exchange(&mut self.instances[index].run);
            self.current = Some(index);
        }
        &mut self.instances[index]
    }

    fn leave(&mut self, judge: &mut Judge) {
        if let Some(index) = self.current.take() {
            judge.exchange(&mut self.instances[index].run);
        }
    }

    #[inline]
    pub fn enter_by_key(&mut self, key: Key, judge: &mut Judge) -> &mut Instance {
        if self.current.is_some_and(|index| self.instances[index].key == key) {
            return self.current();
        }
        let index = *self.by_key.entry(key).or_insert_with_key(|key| {
            let is_unknown = self.evicted.as_mut().is_some_and(|evicted| !evicted.remove(key));
            self.instances.push(Instance {
                key: key.clone(),
                phase: if is_unknown { Phase::Unknown } else { Phase::New },
                history: History::default(),
                false_alarms: 0,
                run: ParkedRun::default(),
                alarm: Nanos::MAX,
                queued: Nanos::MAX,
            });
            self.instances.len() - 1
        });
        self.enter(index, judge)
    }

    /// Reads a little of the instances that come next. With many keys most of the time goes to
    /// cache misses, and these overlap only where they lie this close together.
    pub fn preload<'a>(&self, keys: impl Iterator<Item = &'a Key>) {
        if self.len() < ROOMY {
            return;
        }
        let mut next = [&self.instances[0]; LOOKAHEAD];
        for (own, &index) in next.iter_mut().zip(keys.filter_map(|key| self.by_key.get(key))) {
            *own = &self.instances[index];
        }
        for own in next {
            black_box((own.phase, own.queued, own.key.len(), own.history.count()));
        }
        for own in next {
            black_box(own.history.last_time());
            black_box(own.run.values_in_use().next());
        }
    }

    /// For the current instance; `Nanos::MAX` is never.
    #[inline]
    pub fn set_alarm(&mut self, time: Nanos) {
        self.current().alarm = time;
        self.current.into_iter().for_each(|index| self.queue(index));
    }

    fn queue(&mut self, index: usize) {
        let instance = &mut self.instances[index];
        if instance.alarm < instance.queued {
            instance.queued = instance.alarm;
            self.alarms.push(Reverse((instance.alarm, index)));
        }
    }

    /// The instance with the earliest alarm, if that is due.
    #[inline]
    pub fn next_due(&mut self, now: Nanos) -> Option<usize> {
        while self.alarms.peek()?.0.0 <= now {
            let Reverse((time, index)) = self.alarms.pop()?;
            let instance = &mut self.instances[index];
            if instance.queued == time {
                instance.queued = Nanos::MAX;
                if instance.alarm == time {
                    return Some(index);
                }
                self.queue(index);
            }
        }
        None
    }

    /// Looks at every instance whenever their number has doubled.
    #[inline]
    pub fn evict_if_crowded(
        &mut self,
        judge: &mut Judge,
        mut is_finished: impl FnMut(&mut Judge, &Instance) -> bool,
    ) {
        if self.len() < self.crowded {
            return;
        }
        self.leave(judge);
        for instance in self.instances.extract_if(.., |instance| {
            judge.exchange(&mut instance.run);
            let is_finished = is_finished(judge, instance);
            judge.exchange(&mut instance.run);
            is_finished
        }) {
            self.evicted.iter_mut().for_each(|evicted| _ = evicted.insert(instance.key.clone()));
        }
        self.by_key.clear();
        self.alarms.clear();
        for index in 0..self.len() {
            self.by_key.insert(self.instances[index].key.clone(), index);
            self.instances[index].queued = Nanos::MAX;
            self.queue(index);
        }
        self.crowded = (2 * self.len()).max(ROOMY);
    }

    pub fn values_in_use(&self) -> impl Iterator<Item = i64> {
        self.instances.iter().flat_map(|own| own.run.values_in_use().chain(own.history.values()))
    }
}
