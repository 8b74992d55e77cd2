//! Sorting the rows of a merged log by time, as they stream by.

use std::collections::BTreeMap;

use tioco_model::Nanos;

use super::{Content, Entry};

const MAX_HELD: usize = 5_000_000;

pub(super) struct Reorder {
    window: Nanos,
    /// By time and line, so that rows of one instant keep their order.
    held: BTreeMap<(Nanos, usize), Entry>,
    latest: Nanos,
    /// What is added to each time. Dates count from the first row, which need not be the earliest.
    shift: Option<Nanos>,
}

impl Reorder {
    pub fn new(window: Nanos) -> Self {
        Self { window, held: BTreeMap::new(), latest: 0, shift: None }
    }

    pub fn push(&mut self, entry: Entry) -> Result<(), String> {
        if self.held.len() == MAX_HELD {
            return Err(format!(
                "over {MAX_HELD} rows wait to be sorted: use a shorter `--reorder`"
            ));
        }
        let time = entry.content.record().time;
        self.latest = self.latest.max(time);
        self.held.insert((time, entry.line), entry);
        Ok(())
    }

    /// The earliest entry, if no row to come can be earlier.
    pub fn pop_ripe(&mut self) -> Option<Entry> {
        let (&(time, _), _) = self.held.first_key_value()?;
        if time <= self.latest - self.window { self.pop() } else { None }
    }

    pub fn pop(&mut self) -> Option<Entry> {
        let ((time, _), mut entry) = self.held.pop_first()?;
        let shift = *self.shift.get_or_insert(-time.min(0));
        let (Content::Record(record) | Content::InputOutsideType { silence: record, .. }) =
            &mut entry.content;
        for time in [&mut record.time, &mut record.heard, &mut record.until] {
            *time += shift;
        }
        Some(entry)
    }

    pub fn values(&self) -> impl Iterator<Item = i64> {
        let messages = self.held.values().filter_map(|entry| entry.content.record().message());
        messages.flat_map(|message| message.values.iter().copied())
    }
}
