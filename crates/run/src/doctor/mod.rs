//! How precisely this host and a link keep time, and what that leaves of a model's timing.

mod bounds;
mod round_trips;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub use bounds::{Blurred, Kind, blurred_bounds};
pub use round_trips::{RoundTrips, round_trips};
use tioco_model::Nanos;
use tioco_model::time::MILLISECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spread {
    pub count: usize,
    pub median: Nanos,
    /// The 99th percentile.
    pub high: Nanos,
    pub worst: Nanos,
}

impl Spread {
    pub fn of(mut samples: Vec<Nanos>) -> Option<Self> {
        samples.sort_unstable();
        let (count, worst) = (samples.len(), *samples.last()?);
        Some(Self { count, median: samples[count / 2], high: samples[count * 99 / 100], worst })
    }
}

/// How late the host ends a sleep of one millisecond.
pub fn host_jitter(duration: Duration, interrupted: &AtomicBool) -> Spread {
    let (began, nap, mut samples) = (Instant::now(), Duration::from_millis(1), Vec::new());
    while samples.is_empty() || began.elapsed() < duration && !interrupted.load(Ordering::Relaxed) {
        let before = Instant::now();
        std::thread::sleep(nap);
        samples.push(before.elapsed().saturating_sub(nap).as_nanos() as Nanos);
    }
    Spread::of(samples).expect("there is a sample")
}

/// In whole milliseconds. A round trip may all be spent one way, and the program may wake late
/// on top of that.
pub fn needed_latency(jitter: Spread, round_trip: Option<Spread>) -> Nanos {
    let needed = jitter.high + round_trip.unwrap_or(jitter).high;
    (needed / MILLISECOND + 1) * MILLISECOND
}
