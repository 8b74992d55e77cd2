//! A log's timestamps, as nanoseconds from its start.

use std::borrow::Cow;
use std::ops::Range;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::fmt::strtime;
use jiff::tz::Offset;
use tioco_model::time::{MAX_DURATION, SECOND, Scaled, format_seconds, parse_decimal};
use tioco_model::{Nanos, Observed, Record};

use super::LogOptions;
use crate::values::excerpt;

pub(super) const BACKWARDS: &str = "time runs backwards";

/// The layouts besides ISO 8601 that can be read in one way only.
const LAYOUTS: [&str; 6] = [
    "%F %T%.f %z",
    "%Y/%m/%d %T%.f",
    "%d.%m.%Y %T%.f",
    "%d %b %Y %T%.f",
    "%d/%b/%Y:%T%.f %z",
    "%T%.f",
];
/// This century, as spreadsheets number its days.
const SERIAL_DAYS: Range<i64> = 36_526..73_051;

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
    /// The times count from the first row.
    pub is_dated: bool,
    latest: Nanos,
    /// How far a row may lie before one above it.
    slack: Nanos,
    /// The layout that was asked for, or the one of [`LAYOUTS`] that the first row has.
    layout: Option<Cow<'static, str>>,
    /// It is a table without a unit, and every time so far could be a spreadsheet's date.
    may_count_days: bool,
}

impl Timestamps {
    pub fn new(
        stated: Option<Nanos>,
        options: &LogOptions,
        is_table: bool,
    ) -> Result<Self, String> {
        if stated.zip(options.time_unit).is_some_and(|(stated, chosen)| stated != chosen) {
            return Err("the header states another time unit than the one asked for".into());
        }
        let unit = stated.or(options.time_unit);
        Ok(Self {
            unit: unit.unwrap_or(SECOND),
            origin: None,
            is_dated: false,
            latest: 0,
            slack: options.reorder.unwrap_or(0),
            layout: options.time_format.clone().map(Cow::Owned),
            may_count_days: is_table && unit.is_none(),
        })
    }

    /// The silence up to the next row's time.
    #[inline(always)]
    pub fn advance(&mut self, text: &str) -> Result<Record, String> {
        let (notation, read) = match parse_decimal(text, self.unit) {
            Some(number) if self.layout.is_none() => (Notation::Number, number),
            _ => self.date(text)?,
        };
        if self.may_count_days {
            self.rule_out_days(text, read.nanos)?;
        }
        let (first, origin) = *self.origin.get_or_insert_with(|| {
            // No run lasts long enough to start at such a number, so it is an epoch time.
            self.is_dated = notation != Notation::Number || read.nanos > MAX_DURATION;
            (notation, if self.is_dated { read } else { Scaled { nanos: 0, inexact: false } })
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

    /// Days that were taken for seconds would meet every deadline.
    #[cold]
    fn rule_out_days(&mut self, text: &str, time: Nanos) -> Result<(), String> {
        self.may_count_days = SERIAL_DAYS.contains(&(time / SECOND));
        if self.may_count_days && text.split_once('.').is_some_and(|(_, rest)| rest.len() >= 5) {
            return Err(format!(
                "`{}` may be a spreadsheet's count of days: save the column as dates, or say \
                 `--log-unit s` if it counts seconds",
                excerpt(text)
            ));
        }
        Ok(())
    }

    #[inline(never)]
    fn date(&mut self, text: &str) -> Result<(Notation, Scaled), String> {
        let shown = || excerpt(text);
        if text.is_empty() {
            return Err("the row has no time".into());
        } else if let Some(layout) = &self.layout {
            return in_layout(text, layout)
                .ok_or_else(|| format!("the time `{}` is not written as `{layout}`", shown()));
        } else if text.parse::<f64>().is_ok_and(f64::is_finite) {
            return Err(if text.starts_with('-') {
                format!("the time `{}` is negative", shown())
            } else {
                format!(
                    "the time `{}` is too large: if it is an epoch time, state its unit",
                    shown()
                )
            });
        }
        let zoned = text.parse().ok().and_then(|own| since_epoch(Notation::DateWithOffset, own));
        let local = || local(text.parse().ok()?);
        let usual = || {
            let found = |layout| Some((layout, in_layout(text, layout)?));
            let (layout, read) =
                LAYOUTS.into_iter().find_map(found).filter(|_| self.origin.is_none())?;
            self.layout = Some(layout.into());
            Some(read)
        };
        zoned.or_else(local).or_else(usual).ok_or_else(|| {
            format!(
                "`{}` is not a time: write a number or a date as in 2030-01-31T09:30:00.25Z, or \
                 give its layout with `--time-format`",
                shown()
            )
        })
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

fn in_layout(text: &str, layout: &str) -> Option<(Notation, Scaled)> {
    let parts = strtime::parse(layout, text).ok()?;
    if let Ok(instant) = parts.to_timestamp() {
        return since_epoch(Notation::DateWithOffset, instant);
    }
    // Only differences count, so any day will do where none is written.
    let has_day = parts.day().is_some() || parts.day_of_year().is_some();
    let day = if has_day { parts.to_date().ok()? } else { Date::constant(2000, 1, 1) };
    local(day.to_datetime(parts.to_time().ok()?))
}

fn local(time: DateTime) -> Option<(Notation, Scaled)> {
    since_epoch(Notation::LocalDate, Offset::UTC.to_timestamp(time).ok()?)
}

fn since_epoch(notation: Notation, instant: Timestamp) -> Option<(Notation, Scaled)> {
    Some((notation, Scaled { nanos: instant.as_nanosecond().try_into().ok()?, inexact: false }))
}
