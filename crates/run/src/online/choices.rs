//! The random part of steering: a mood for each episode, and times on and beside boundaries.

use rand::RngExt;
use rand::seq::IndexedRandom;
use tioco_engine::Rng;
use tioco_engine::estimate::Times;
use tioco_model::Nanos;

use crate::forecast::Margins;

/// Faults hide behind long runs of one kind, which an even mix almost never produces (Groce and
/// others, "Swarm testing", 2012). So each stretch of a run has its own leanings.
pub(super) struct Mood {
    /// By action.
    pub appetite: Vec<f64>,
    /// The weight of the member of a family that was taken last. What a program keeps for one
    /// client shows only if that client comes back.
    pub loyalty: f64,
    /// The chance to send an input as early as possible.
    pub haste: f64,
    /// The chance to wait for an output that is owed, rather than send.
    pub patience: f64,
    /// The chance to wait when nothing is owed.
    pub idleness: f64,
    /// The chance to send the last input again, if it changed the state.
    pub insistence: f64,
    /// How many more decisions it lasts.
    pub lasts: u32,
}

impl Mood {
    pub fn new(actions: usize, rng: &mut Rng) -> Self {
        let mut one_of = |options: &[f64]| options[rng.random_range(0..options.len())];
        Self {
            appetite: (0..actions).map(|_| one_of(&[0.05, 1.0, 1.0, 1.0, 6.0])).collect(),
            loyalty: one_of(&[1.0, 10.0, 100.0]),
            haste: one_of(&[0.1, 0.3, 0.5, 0.95]),
            patience: one_of(&[0.02, 0.1, 0.3, 0.7]),
            idleness: one_of(&[0.01, 0.05, 0.15]),
            insistence: one_of(&[0.05, 0.2, 0.5, 0.8]),
            lasts: rng.random_range(15..90),
        }
    }
}

/// The stretch of time that a choice is made in.
pub(super) struct Calendar<'a> {
    pub now: Nanos,
    /// Times at which a guard opens or closes.
    pub landmarks: &'a [Nanos],
    /// How long a wait of no particular length is.
    pub scale: Nanos,
    pub margins: Margins,
}

impl Calendar<'_> {
    /// One of `allowed`, which is not empty: mostly on a landmark, just beside one, or at an end.
    pub fn choose(&self, allowed: &Times, haste: f64, rng: &mut Rng) -> Nanos {
        let first = allowed.ranges()[0].0;
        if rng.random_bool(haste) {
            return first;
        }
        let horizon = self.landmarks.iter().copied().fold(first, Nanos::max) + self.scale;
        let allowed = allowed.between(first, horizon);
        if rng.random_bool(0.7) {
            // On the wall clock, a verdict can tell the sides apart only beyond the tolerance.
            let (before, after) = ((self.margins.round_trip()).max(1), self.margins.lead.max(1));
            let beside =
                self.landmarks.iter().flat_map(|&time| [time - before, time, time + after]);
            let ends = allowed
                .ranges()
                .iter()
                .flat_map(|&(first, last)| [first, last])
                .filter(|&time| time < horizon);
            let telling: smallvec::SmallVec<[Nanos; 32]> =
                beside.chain(ends).filter(|&time| allowed.contains(time)).collect();
            if let Some(&time) = telling.choose(rng) {
                return time;
            }
        }
        // A random landmark as the end keeps microseconds likely beside hours.
        let end =
            self.landmarks.choose(rng).copied().filter(|&end| end > first && rng.random_bool(0.8));
        allowed.between(first, end.unwrap_or(horizon)).random(rng).unwrap_or(first)
    }

    /// The end of a wait in which nothing is owed: past a landmark, or for a while.
    pub fn idle_until(&self, rng: &mut Rng) -> Nanos {
        let ahead = self.landmarks.choose(rng).copied().filter(|&time| time >= self.now);
        let pause = match ahead {
            Some(time) if rng.random_bool(0.5) => time - self.now + (time - self.now) / 8,
            _ => rng.random_range(self.scale / 2..=2 * self.scale),
        };
        self.now + pause.max(1) + self.margins.round_trip()
    }
}
