//! The last events of one instance: to show with a finding, and to judge again with losses.

use std::collections::VecDeque;

use tioco_model::{Nanos, Record, Timing};

use super::MonitorOptions;
use crate::{Finding, Judge};

#[derive(Clone, Copy, Default)]
pub(super) struct Start {
    pub timing: Timing,
    pub is_anywhere: bool,
}

impl Start {
    pub fn apply(self, judge: &mut Judge) {
        if self.is_anywhere {
            judge.restart_anywhere(self.timing)
        } else {
            judge.restart(self.timing)
        }
    }
}

/// An event's tag is the number of events before it.
#[derive(Default)]
pub(super) struct History {
    /// With their lines.
    events: VecDeque<(u64, Record)>,
    count: u64,
    /// How the current run started, and its first tag.
    start: (Start, u64),
}

impl History {
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn last_time(&self) -> Nanos {
        self.events.back().map_or(0, |(_, record)| record.time)
    }

    pub fn restart(&mut self, start: Start) {
        self.start = (start, self.count);
    }

    #[inline]
    pub fn push(&mut self, line: u64, record: Record, kept: usize) {
        let length = self.events.len();
        if length >= kept {
            self.events.pop_front();
        } else if length == self.events.capacity() {
            self.events.reserve_exact(length.clamp(2, (kept - length).max(2)).min(kept - length));
        }
        self.events.push_back((line, record));
        self.count += 1;
    }

    fn first_tag(&self) -> u64 {
        self.count - self.events.len() as u64
    }

    /// The line of the record with this tag, the records up to it, and how many more came before.
    pub fn up_to(&self, tag: u64, latest: &(u64, Record)) -> (u64, Vec<Record>, u64) {
        let ends_in_silence = self.events.back().is_none_or(|(line, _)| *line != latest.0);
        let all = self.events.iter().chain(ends_in_silence.then_some(latest));
        let shown = tag.saturating_sub(self.first_tag()).saturating_add(1);
        let (lines, records): (Vec<_>, _) = all.take(shown as usize).cloned().unzip();
        (lines.last().copied().unwrap_or(latest.0), records, self.first_tag())
    }

    /// Why a failure does not stand if events may have been lost. Events that are no longer kept
    /// may have led anywhere.
    pub fn excuse(
        &self,
        judge: &mut Judge,
        options: &MonitorOptions,
        silence: &Record,
    ) -> Option<String> {
        let (mut start, first) = self.start;
        let mut events =
            self.events.iter().skip(first.saturating_sub(self.first_tag()) as usize).peekable();
        if let Some((_, record)) = events.peek().filter(|_| first < self.first_tag()) {
            let tolerance = start.timing.tolerance;
            let earliest = record.heard - tolerance.latency - tolerance.resolution;
            start = Start {
                timing: Timing { tolerance, start: (earliest, earliest) },
                is_anywhere: true,
            };
        } else if !start.is_anywhere {
            // A lost input may have created the instance.
            start.timing.start.0 = start.timing.start.0.min(options.timing.start.0);
        }
        judge.allow_losses(options.max_lost);
        start.apply(judge);
        let mut records = (0..).zip(events.map(|(_, record)| record).chain([silence]));
        let judged = records.try_for_each(|(tag, record)| judge.observe(record, tag));
        let lost = match options.max_lost {
            1 => "a lost event".into(),
            count => format!("up to {count} lost events"),
        };
        let unsure =
            |why: &str| format!("the log breaks the model, but {lost} cannot be ruled out: {why}");
        match judged.and_then(|()| judge.finish()) {
            Err(finding) if finding.is_failure() => None,
            Err(Finding::Open(reason)) => Some(unsure(&reason)),
            Ok(()) if judge.estimate().is_adrift() => Some(unsure("the model has too many states")),
            _ => Some(format!("the log breaks the model, but {lost} could explain that")),
        }
    }

    pub fn values(&self) -> impl Iterator<Item = i64> {
        let messages = self.events.iter().filter_map(|(_, record)| record.message());
        messages.flat_map(|message| message.values.iter().copied())
    }
}
