//! The wall clock, and how far silence can be vouched for.

use std::time::Instant;

use tioco_model::Nanos;
use tioco_model::time::MILLISECOND;

/// The longest sleep between two looks for outputs.
pub(super) const SLICE: Nanos = MILLISECOND;

pub(super) struct Clock {
    zero: Instant,
    latency: Nanos,
    heard: Nanos,
    last_look: Nanos,
    /// Looks before this time prove no silence.
    doubt_until: Nanos,
}

impl Clock {
    pub fn new(latency: Nanos) -> Self {
        Self { zero: Instant::now(), latency, heard: 0, last_look: 0, doubt_until: 0 }
    }

    pub fn now(&self) -> Nanos {
        self.zero.elapsed().as_nanos() as Nanos
    }

    pub fn latency(&self) -> Nanos {
        self.latency
    }

    /// Every line that arrived before this time has been handed on.
    pub fn heard(&self) -> Nanos {
        self.heard
    }

    /// Makes `time`, which is past, the new 0.
    pub fn restart_at(&mut self, time: Nanos) {
        self.zero += std::time::Duration::from_nanos(time.max(0) as u64);
        for own in [&mut self.heard, &mut self.last_look, &mut self.doubt_until] {
            *own -= time.max(0);
        }
    }

    /// Notes that a look for outputs begins at `time`. Whatever kept the tester from looking
    /// sooner may have held up the program too, which then gets one latency to catch up.
    pub fn look_at(&mut self, time: Nanos) {
        if time - self.last_look > (self.latency / 2).max(3 * SLICE) {
            self.doubt_until = time + self.latency;
        }
        self.last_look = time;
    }

    /// Notes that the last look left nothing behind, and that all it found has been handed on.
    /// Tells whether that proves silence.
    pub fn drained(&mut self) -> bool {
        let is_sure = self.last_look >= self.doubt_until;
        if is_sure {
            self.heard = self.last_look;
        }
        is_sure
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_holds_heard_back_for_one_latency() {
        let mut clock = Clock::new(15 * MILLISECOND);
        for time in (1..=10).chain(400..=420) {
            clock.look_at(time * MILLISECOND);
            clock.drained();
            let expected = if (400..415).contains(&time) { 10 } else { time };
            assert_eq!(clock.heard(), expected * MILLISECOND);
        }
    }
}
