//! Keeping every episode of a test, so that it can be judged again under other models.

use tioco_model::{Message, Nanos, Observed, Record, Symbols, Timing, Trace};

use crate::{HoldUp, Link, LinkError};

/// Episodes that start after this many records are not kept.
const MAX_RECORDS: usize = 200_000;

/// A link that remembers what went over it.
pub struct Recorder {
    link: Box<dyn Link>,
    pub episodes: Vec<Trace>,
    /// The texts that the episodes' values stand for.
    pub symbols: Symbols,
    records: usize,
    is_recording: bool,
}

impl Recorder {
    pub fn new(link: Box<dyn Link>) -> Self {
        let (episodes, symbols) = Default::default();
        Self { link, episodes, symbols, records: 0, is_recording: false }
    }

    fn keep(&mut self, record: &Record, symbols: &Symbols) {
        let Some(episode) = self.episodes.last_mut().filter(|_| self.is_recording) else { return };
        // In a run that passes, the only misbehaviour is an orderly end.
        if matches!(record.observed, Observed::Misbehaviour(_)) {
            self.is_recording = false;
            return;
        }
        for &value in record.message().iter().flat_map(|message| &message.values) {
            symbols.text(value).map(|text| self.symbols.intern(text));
        }
        episode.records.pop_if(|last| last.observed == Observed::Silence);
        episode.records.push(record.clone());
        self.records += 1;
    }
}

impl Link for Recorder {
    fn start(&mut self) -> Result<Timing, LinkError> {
        let timing = self.link.start()?;
        self.is_recording = self.records < MAX_RECORDS;
        self.episodes.extend(self.is_recording.then(|| Trace { timing, records: Vec::new() }));
        Ok(timing)
    }

    fn now(&self) -> Nanos {
        self.link.now()
    }

    fn send(&mut self, input: &Message, symbols: &Symbols) -> Result<Record, LinkError> {
        self.link.send(input, symbols).inspect(|record| self.keep(record, symbols))
    }

    fn wait(&mut self, until: Nanos, symbols: &mut Symbols) -> Result<Record, LinkError> {
        self.link.wait(until, symbols).inspect(|record| self.keep(record, symbols))
    }

    fn is_virtual(&self) -> bool {
        self.link.is_virtual()
    }

    fn has_finished(&self) -> bool {
        self.link.has_finished()
    }

    fn hold_ups(&mut self) -> Result<Vec<HoldUp>, LinkError> {
        self.link.hold_ups()
    }

    fn first_input_at(&self) -> Nanos {
        self.link.first_input_at()
    }

    fn error_output(&mut self) -> String {
        self.link.error_output()
    }
}
