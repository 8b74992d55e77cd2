//! Timing a link by the answers in an ordinary test, so that any protocol can be measured.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tioco_model::time::MILLISECOND;
use tioco_model::{ActionId, Message, Nanos, Observed, Record, Symbols, Timing};

use super::Spread;
use crate::{Judge, Link, LinkError, TestOptions};

/// Fewer may be outputs that only happened to follow an input.
const MIN_SAMPLES: usize = 5;
/// Where a test mostly waits for timers, runs too short for that bring more answers.
const SHORT_RUN: Nanos = 200 * MILLISECOND;

pub struct RoundTrips {
    pub input: ActionId,
    pub output: ActionId,
    pub spread: Spread,
}

/// The input and output that follow each other fastest, since the program adds least to them.
/// Whether the program conforms plays no part.
pub fn round_trips(
    judge: &mut Judge,
    link: &mut dyn Link,
    duration: Duration,
    interrupted: &AtomicBool,
) -> Result<Option<RoundTrips>, LinkError> {
    let mut stopwatch =
        Stopwatch { link, round_trip: 0, asked: None, samples: BTreeMap::new(), early: None };
    let (began, mut seed) = (Instant::now(), 0);
    while !interrupted.load(Ordering::Relaxed) {
        let has_enough = stopwatch.samples.values().any(|own| own.len() >= MIN_SAMPLES);
        let left = match duration.checked_sub(began.elapsed()) {
            Some(left) => left.as_nanos() as Nanos,
            None if has_enough || began.elapsed() > 3 * duration => break,
            None => SHORT_RUN,
        };
        let options =
            TestOptions { seed, duration: Some(left), shrink_time: None, ..TestOptions::default() };
        crate::test(judge, &mut stopwatch, &options, &mut |_| {})?;
        seed += 1;
    }
    let pairs = stopwatch.samples.into_iter().filter_map(|((input, output), samples)| {
        let spread = Spread::of(samples).filter(|spread| spread.count >= MIN_SAMPLES)?;
        Some(RoundTrips { input, output, spread })
    });
    Ok(pairs.min_by_key(|pair| pair.spread.median))
}

struct Stopwatch<'a> {
    link: &'a mut dyn Link,
    round_trip: Nanos,
    /// The last input since the last output, and when it was sent.
    asked: Option<(ActionId, Nanos)>,
    samples: BTreeMap<(ActionId, ActionId), Vec<Nanos>>,
    /// What was read right after an input, with its texts, so as not to time the tester's thinking.
    early: Option<(Record, Symbols)>,
}

impl Link for Stopwatch<'_> {
    fn start(&mut self) -> Result<Timing, LinkError> {
        (self.asked, self.early) = (None, None);
        self.link.start().inspect(|timing| self.round_trip = 2 * timing.tolerance.latency)
    }

    fn now(&self) -> Nanos {
        self.link.now()
    }

    fn send(&mut self, input: &Message, symbols: &Symbols) -> Result<Record, LinkError> {
        let (sent, mut texts) = (self.link.send(input, symbols)?, Symbols::default());
        self.asked = Some((input.action, sent.time));
        let answer = self.link.wait(sent.until + self.round_trip, &mut texts)?;
        self.early = (answer.observed != Observed::Silence).then_some((answer, texts));
        Ok(sent)
    }

    fn wait(&mut self, until: Nanos, symbols: &mut Symbols) -> Result<Record, LinkError> {
        let record = match self.early.take() {
            Some((record, texts)) => {
                symbols.extend(&texts);
                record
            }
            None => self.link.wait(until, symbols)?,
        };
        if let Some(output) = record.message()
            && let Some((input, time)) = self.asked.take()
        {
            self.samples.entry((input, output.action)).or_default().push(record.time - time);
        }
        Ok(record)
    }

    fn is_virtual(&self) -> bool {
        false
    }

    fn has_finished(&self) -> bool {
        self.link.has_finished()
    }
}
