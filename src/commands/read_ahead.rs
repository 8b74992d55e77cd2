//! Parsing a log on a thread of its own, which takes about as long as judging it.

use std::io::{self, BufReader, Read};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard};

use tioco_formats::{Entry, Log, LogError, LogOptions, LogReader};
use tioco_model::{Network, Symbols, Timing};

use super::log_args::Input;

const BATCH: usize = 512;
const BATCHES_AHEAD: usize = 8;

type Batch = Result<Vec<Entry>, LogError>;

pub struct ReadAhead {
    batches: Receiver<Batch>,
    entries: std::vec::IntoIter<Entry>,
    pub timing: Option<Timing>,
}

impl ReadAhead {
    /// Texts have to be numbered in the judge's own table, so on its thread.
    pub fn suits(network: &Network) -> bool {
        network.actions.iter().flat_map(|action| action.slots()).all(|slot| slot.symbol.is_none())
    }

    pub fn new(
        input: Input,
        name: &str,
        network: &Network,
        options: &LogOptions,
    ) -> Result<Self, LogError> {
        let (sender, batches) = sync_channel(BATCHES_AHEAD);
        let outbox = Arc::new(Outbox { entries: Mutex::default(), sender });
        let input = BufReader::with_capacity(1 << 16, Flushing { input, outbox: outbox.clone() });
        let log = LogReader::new(input, name, network, options)?;
        let timing = log.timing();
        // It is not joined, since a pipe may keep it waiting after the verdict is known.
        std::thread::spawn(move || outbox.fill(log));
        Ok(Self { batches, entries: Vec::new().into_iter(), timing })
    }
}

impl Log for ReadAhead {
    #[inline]
    fn next(&mut self, _: &mut Symbols) -> Result<Option<Entry>, LogError> {
        if self.entries.len() == 0 {
            // The end is an empty batch, so that a thread that has died is not taken for it.
            let batch = self.batches.recv().expect("the log's end is announced");
            self.entries = batch?.into_iter();
        }
        Ok(self.entries.next())
    }
}

struct Outbox {
    entries: Mutex<Vec<Entry>>,
    sender: SyncSender<Batch>,
}

impl Outbox {
    fn entries(&self) -> MutexGuard<'_, Vec<Entry>> {
        self.entries.lock().expect("one thread uses it at a time")
    }

    fn fill(&self, mut log: impl Log) -> io::Result<()> {
        let mut symbols = Symbols::default();
        let end = loop {
            match log.next(&mut symbols) {
                Ok(Some(entry)) => {
                    let mut entries = self.entries();
                    entries.push(entry);
                    if entries.len() == BATCH {
                        drop(entries);
                        self.flush()?;
                    }
                }
                end => break end.map(|_| Vec::new()),
            }
        };
        self.flush()?;
        // Whoever asks past the end gets it again.
        loop {
            self.send(end.clone())?;
        }
    }

    fn flush(&self) -> io::Result<()> {
        let entries = std::mem::replace(&mut *self.entries(), Vec::with_capacity(BATCH));
        if entries.is_empty() { Ok(()) } else { self.send(Ok(entries)) }
    }

    fn send(&self, batch: Batch) -> io::Result<()> {
        self.sender.send(batch).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

/// Hands over what has been parsed before each read, which may block.
struct Flushing {
    input: Input,
    outbox: Arc<Outbox>,
}

impl Read for Flushing {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.outbox.flush()?;
        self.input.read(buffer)
    }
}
