//! Catches a start-up that was taken to be over too soon, as when a wrapper script sleeps.
//!
//! A program that has shown nothing, and leaves its first input in the pipe, may not be up yet.
//! If the run then fails, that counts as a hold-up, once: later runs hold their inputs back instead.

use tioco_model::Nanos;

use crate::HoldUp;

#[derive(Default)]
pub(super) struct Uptake {
    /// For how long after its launch the program gets no input.
    start_up: Nanos,
    /// It has been waited for in vain, so it never reads.
    pub is_deaf: bool,
    state: State,
    launched: Nanos,
    /// When it was taken to have started.
    started: Nanos,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Settled,
    NothingSent,
    Unread {
        bytes: usize,
        since: Nanos,
    },
    ReadLate(Nanos),
}

impl Uptake {
    /// Forgets the last run.
    pub fn settle(&mut self) {
        self.state = State::Settled;
    }

    /// For a program that was launched at time 0, and seems to be up.
    pub fn begin(&mut self, now: Nanos) {
        let state = if self.start_up > 0 { State::Settled } else { State::NothingSent };
        (self.state, self.launched, self.started) = (state, 0, now);
    }

    pub fn first_input_at(&self) -> Nanos {
        (self.launched + self.start_up).max(0)
    }

    /// Makes `time` the new 0, at which the program is taken to have started.
    pub fn restart_clock_at(&mut self, time: Nanos) {
        (self.launched, self.started) = (self.launched - time, 0);
        match &mut self.state {
            State::Unread { since, .. } => *since -= time,
            State::ReadLate(_) => self.settle(),
            State::Settled | State::NothingSent => {}
        }
    }

    pub fn sent(&mut self, count: usize, now: Nanos) {
        match &mut self.state {
            State::NothingSent if count > 0 => {
                self.state = State::Unread { bytes: count, since: now }
            }
            State::Unread { bytes, .. } => *bytes += count,
            _ => {}
        }
    }

    pub fn is_unread(&self) -> bool {
        matches!(self.state, State::Unread { .. })
    }

    /// `in_pipe` is how many bytes the program has yet to read.
    pub fn look_at(&mut self, now: Nanos, in_pipe: usize, negligible: Nanos) {
        if let State::Unread { bytes, since } = self.state
            && in_pipe < bytes
        {
            let is_late = now - since > negligible;
            self.state = if is_late { State::ReadLate(now) } else { State::Settled };
        }
    }

    /// The program has shown something, so it is up whether it reads or not.
    pub fn spoke(&mut self) {
        if !matches!(self.state, State::ReadLate(_)) {
            self.settle();
        }
    }

    /// Called after a failure.
    pub fn hold_up(&mut self) -> Option<HoldUp> {
        let State::ReadLate(time) = self.state else { return None };
        // Start-ups vary, and there is no second excuse.
        self.start_up = 2 * (time - self.launched);
        Some(HoldUp { from: self.launched, to: time, length: time - self.started })
    }
}
