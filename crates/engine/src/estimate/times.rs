//! Sets of whole nanoseconds.

use rand::RngExt;
use smallvec::SmallVec;
use tioco_model::Nanos;

use crate::Rng;
use crate::semantics::Window;

/// Disjoint, inclusive ranges in ascending order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Times(SmallVec<[(Nanos, Nanos); 2]>);

impl Times {
    pub fn ranges(&self) -> &[(Nanos, Nanos)] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, time: Nanos) -> bool {
        self.0.iter().any(|&(first, last)| first <= time && time <= last)
    }

    pub fn add_window(&mut self, window: Window) {
        self.add(window.first(), window.last().unwrap_or(Nanos::MAX / 2));
    }

    pub fn add(&mut self, mut first: Nanos, mut last: Nanos) {
        if first > last {
            return;
        }
        self.0.retain(|own| {
            let touches = own.0 <= last + 1 && first <= own.1 + 1;
            if touches {
                (first, last) = (first.min(own.0), last.max(own.1));
            }
            !touches
        });
        self.0.insert(self.0.partition_point(|own| own.0 < first), (first, last));
    }

    /// Moves the first time of each range by `early`, and the last by `late`.
    pub fn moved(&self, early: Nanos, late: Nanos) -> Self {
        let mut moved = Self::default();
        self.0.iter().for_each(|&(first, last)| moved.add(first + early, last + late));
        moved
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let pairs =
            self.0.iter().flat_map(|a| other.0.iter().map(move |b| (a.0.max(b.0), a.1.min(b.1))));
        Self(pairs.filter(|(first, last)| first <= last).collect())
    }

    pub fn between(&self, first: Nanos, last: Nanos) -> Self {
        self.intersection(&Self(SmallVec::from_slice(&[(first, last)])))
    }

    pub fn without(&self, other: &Self) -> Self {
        let firsts = std::iter::once(Nanos::MIN).chain(other.0.iter().map(|range| range.1 + 1));
        let lasts = other.0.iter().map(|range| range.0 - 1).chain([Nanos::MAX]);
        self.intersection(&Self(firsts.zip(lasts).collect()))
    }

    /// Each range is as likely as the others, however short.
    pub fn random(&self, rng: &mut Rng) -> Option<Nanos> {
        let &(first, last) = rand::seq::IndexedRandom::choose(&self.0[..], rng)?;
        Some(rng.random_range(first..=last))
    }
}
