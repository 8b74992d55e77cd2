//! Watching and stopping a search.

use std::ops::ControlFlow;

use tioco_model::Network;

use crate::Halt;

pub const DEFAULT_MAX_MEMORY: usize = 2 << 30;

/// The number of successors between two polls.
const INTERVAL: usize = 512;
/// There are fewer if together they have more slots and bounds than this.
const INTERVAL_WORDS: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The symbolic states that are kept.
    pub states: usize,
    /// Those that have been explored, with some that larger ones have since replaced.
    pub visited: usize,
    pub waiting: usize,
    pub bytes: usize,
}

type Poll<'a> = Box<dyn FnMut(Progress) -> ControlFlow<String> + 'a>;

pub struct Limits<'a> {
    max_memory: usize,
    poll: Poll<'a>,
    work: usize,
    interval: usize,
    /// The successors that are left to the current attempt.
    ration: usize,
    pub(super) progress: Progress,
}

impl Default for Limits<'_> {
    fn default() -> Self {
        Self::new(DEFAULT_MAX_MEMORY, |_| ControlFlow::Continue(()))
    }
}

impl<'a> Limits<'a> {
    /// `poll` is called every few hundred successors, and stops the search by giving the reason.
    pub fn new(max_memory: usize, poll: impl FnMut(Progress) -> ControlFlow<String> + 'a) -> Self {
        Self {
            max_memory,
            poll: Box::new(poll),
            work: 0,
            interval: INTERVAL,
            ration: usize::MAX,
            progress: Progress::default(),
        }
    }

    /// Lets `attempt` have at most this many successors, whatever the machine's speed.
    pub(crate) fn rationed<T>(&mut self, ration: usize, attempt: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, ration) = (self.ration, ration.min(self.ration));
        self.ration = ration;
        let result = attempt(self);
        self.ration = outer - (ration - self.ration);
        result
    }

    /// Looks at the limits more often if the states of this network are large.
    pub(crate) fn pace_for(&mut self, network: &Network) {
        self.interval =
            INTERVAL.min(INTERVAL_WORDS / (network.dimension().pow(2) + network.slots.len()));
    }

    /// Counts `work` in successors, and now and then asks whether to go on.
    #[inline]
    pub(crate) fn spend(
        &mut self,
        work: usize,
        now: impl FnOnce() -> Progress,
    ) -> Result<(), Halt> {
        self.work += work;
        if self.work < self.interval {
            return Ok(());
        }
        self.ration = self.ration.saturating_sub(self.work);
        (self.work, self.progress) = (0, now());
        if self.ration == 0 {
            let states = self.progress.states;
            return Err(Halt::limit(format!("the search was given up after {states} states")));
        }
        if self.progress.bytes > self.max_memory {
            return Err(Halt::limit(format!(
                "the search reached the memory limit of {} MB after {} states",
                self.max_memory >> 20,
                self.progress.states
            )));
        }
        match (self.poll)(self.progress) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(reason) => Err(Halt::limit(reason)),
        }
    }
}
