//! Keeping everything that a judge sees, for a report that shows more than the last episode.

use tioco_model::{Observed, Record, Timing, Trace};

/// Later records are not kept.
const MAX_RECORDS: usize = 1_000_000;

#[derive(Default)]
pub(crate) struct Recording {
    pub episodes: Vec<Trace>,
    /// How many more records it takes; none unless it was switched on.
    room: usize,
}

/// A copy of a judge goes over old runs again, so it does not record.
impl Clone for Recording {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Recording {
    pub fn switched_on() -> Self {
        Self { episodes: Vec::new(), room: MAX_RECORDS }
    }

    pub fn restart(&mut self, timing: Timing) {
        if self.room > 0 {
            self.room -= 1;
            self.episodes.push(Trace { timing, records: Vec::new() });
        }
    }

    #[inline]
    pub fn add(&mut self, record: &Record) {
        if self.room > 0
            && let Some(Trace { records, .. }) = self.episodes.last_mut()
        {
            let silence = records.pop_if(|last| last.observed == Observed::Silence);
            self.room -= usize::from(silence.is_none());
            records.push(record.clone());
        }
    }

    pub fn values(&self) -> impl Iterator<Item = i64> {
        let records = self.episodes.iter().flat_map(|episode| &episode.records);
        records.filter_map(Record::message).flat_map(|message| message.values.iter().copied())
    }
}
