//! A log's timestamps, as nanoseconds from its start.

use jiff::civil::DateTime;
use jiff::tz::Offset;
use tioco_model::time::{MAX_DURATION, SECOND, Scaled, format_seconds, parse_decimal};
use tioco_model::{Nanos, Observed, Record};

use crate::values::excerpt;

pub(super) const BACKWARDS: &str = "time runs backwards";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Notation {
    Number,
    DateWithOffset,
    LocalDate,
}

pub(super) struct Timestamps {
    unit: Nanos,
    /// How the first row is written, and the time from which all rows count.
    origin: Option<(Notation, Scaled)>,
    latest: Nanos,
    /// How far a row may lie before one above it.
    slack: Nanos,
}

impl Timestamps {
    pub fn new(stated: Option<Nanos>, chosen: Option<Nanos>, slack: Nanos) -> Result<Self, String> {
        if stated.zip(chosen).is_some_and(|(stated, chosen)| stated != chosen) {
            return Err("the header states another time unit than the one asked for".into());
        }
        Ok(Self { unit: stated.or(chosen).unwrap_or(SECOND), origin: None, latest: 0, slack })
    }

    /// The silence up to the next row's time.
    #[inline(always)]
    pub fn advance(&mut self, text: &str) -> Result<Record, String> {
        let (notation, read) = match parse_decimal(text, self.unit) {
            Some(number) => (Notation::Number, number),
            None => date(text)?,
        };
        let (first, origin) = *self.origin.get_or_insert_with(|| {
            // No run lasts long enough to start at such a number, so it is an epoch time.
            let absolute = notation != Notation::Number || read.nanos > MAX_DURATION;
            (notation, if absolute { read } else { Scaled { nanos: 0, inexact: false } })
        });
        let time = read.nanos.saturating_sub(origin.nanos);
        if notation != first
            || origin.inexact
            || !(self.latest - self.slack..=MAX_DURATION).contains(&time)
        {
            return Err(self.refusal(text, notation == first, origin, time));
        }
        self.latest = self.latest.max(time);
        Ok(Record { inexact: read.inexact, ..Record::at(time, Observed::Silence) })
    }

    #[cold]
    fn refusal(&self, text: &str, like_first: bool, origin: Scaled, time: Nanos) -> String {
        let text = excerpt(text);
        if !like_first {
            format!("the time `{text}` is not written as that of the first row is")
        } else if origin.inexact {
            format!("the epoch time `{text}` is finer than a nanosecond")
        } else if time < self.latest {
            let back = format_seconds(self.latest.saturating_sub(time));
            let advice = if self.slack == 0 { "for a merged log, use" } else { "use a longer" };
            format!("{BACKWARDS}: `{text}` is {back} s before a row above; {advice} `--reorder`")
        } else {
            format!("`{text}` is past the limit of nine years from the start")
        }
    }

    /// A second time on a row, which may lie before the start.
    pub fn beside(&self, text: &str) -> Result<Nanos, String> {
        let origin = self.origin.map_or(0, |(_, origin)| origin.nanos);
        offset(text, self.unit, origin)
    }
}

/// A signed decimal, less `origin`.
pub(super) fn offset(text: &str, unit: Nanos, origin: Nanos) -> Result<Nanos, String> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    parse_decimal(digits, unit)
        .and_then(|read| (sign * read.nanos).checked_sub(origin))
        .filter(|time| (-MAX_DURATION..=MAX_DURATION).contains(time))
        .ok_or_else(|| format!("`{}` is not a time within nine years", excerpt(text)))
}

#[inline(never)]
fn date(text: &str) -> Result<(Notation, Scaled), String> {
    let shown = excerpt(text);
    if text.is_empty() {
        return Err("the row has no time".into());
    } else if text.parse::<f64>().is_ok_and(f64::is_finite) {
        return Err(if text.starts_with('-') {
            format!("the time `{shown}` is negative")
        } else {
            format!("the time `{shown}` is too large: if it is an epoch time, state its unit")
        });
    }
    let zoned = text.parse::<jiff::Timestamp>().map(|instant| (Notation::DateWithOffset, instant));
    let local = || Offset::UTC.to_timestamp(text.parse::<DateTime>()?);
    let read = zoned.or_else(|_| local().map(|instant| (Notation::LocalDate, instant))).ok();
    read.and_then(|(notation, instant)| {
        let nanos = instant.as_nanosecond().try_into().ok()?;
        Some((notation, Scaled { nanos, inexact: false }))
    })
    .ok_or_else(|| {
        format!("`{shown}` is not a time: write a number, or a date as in 2030-01-31T09:30:00.25Z")
    })
}
