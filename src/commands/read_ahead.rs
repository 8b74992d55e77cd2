//! Parsing a log on a thread of its own, which takes about as long as judging it.

use std::collections::HashSet;
use std::io::{self, BufReader, Read};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard};

use tioco_formats::{Content, Entry, Log, LogError, LogOptions, LogReader, LogShape};
use tioco_model::{Action, Network, Observed, Record, Symbols, Timing, Type};

use super::log_args::Input;

const BATCH: usize = 512;
const BATCHES_AHEAD: usize = 8;

#[derive(Default)]
struct Batch {
    entries: Vec<Entry>,
    /// The text of each symbol in turn, since the judge has to number it in its own table.
    texts: String,
    lengths: Vec<usize>,
    shape: LogShape,
}

/// By action, which of its slots hold symbols.
type SymbolSlots = Vec<Vec<usize>>;

pub struct ReadAhead {
    batches: Receiver<Result<Batch, LogError>>,
    entries: std::vec::IntoIter<Entry>,
    texts: String,
    /// How much of `texts` has been used.
    taken: usize,
    lengths: std::vec::IntoIter<usize>,
    shape: LogShape,
    symbol_slots: SymbolSlots,
    pub timing: Option<Timing>,
}

impl ReadAhead {
    /// The members of a set are in the order of their symbols, so those cannot be numbered later.
    pub fn suits(network: &Network) -> bool {
        fn sorts_symbols(ty: &Type) -> bool {
            match ty {
                Type::Set(..) => ty.slots().iter().any(|slot| slot.symbol.is_some()),
                Type::Record(record) => record.fields.iter().any(|(_, ty)| sorts_symbols(ty)),
                Type::Array(ty, _) | Type::Queue(ty, _) | Type::Optional(ty) => sorts_symbols(ty),
                _ => false,
            }
        }
        let mut parameters = network.actions.iter().flat_map(|action| &action.parameters);
        !parameters.any(|parameter| sorts_symbols(&parameter.ty))
    }

    pub fn new(
        input: Input,
        name: &str,
        network: &Network,
        options: &LogOptions,
    ) -> Result<Self, LogError> {
        let (sender, batches) = sync_channel(BATCHES_AHEAD);
        let outbox = Arc::new(Outbox { batch: Mutex::default(), sender });
        let input = BufReader::with_capacity(1 << 16, Flushing { input, outbox: outbox.clone() });
        let log = LogReader::new(input, name, network, options)?;
        let timing = log.timing();
        let of_action = |action: &Action| {
            let slots = action.slots();
            (0..slots.len()).filter(|&at| slots[at].symbol.is_some()).collect()
        };
        let symbol_slots: SymbolSlots = network.actions.iter().map(of_action).collect();
        let slots = symbol_slots.clone();
        // It is not joined, since a pipe may keep it waiting after the verdict is known.
        std::thread::spawn(move || outbox.fill(log, &slots));
        let (entries, texts, taken, lengths, shape) = Default::default();
        Ok(Self { batches, entries, texts, taken, lengths, shape, symbol_slots, timing })
    }
}

impl Log for ReadAhead {
    #[inline]
    fn next(&mut self, symbols: &mut Symbols) -> Result<Option<Entry>, LogError> {
        if self.entries.len() == 0 {
            // The end is an empty batch, so that a thread that has died is not taken for it.
            let batch = self.batches.recv().expect("the log's end is announced")?;
            (self.entries, self.lengths) = (batch.entries.into_iter(), batch.lengths.into_iter());
            (self.texts, self.taken, self.shape) = (batch.texts, 0, batch.shape);
        }
        if let [Entry { content: Content::Record(record), .. }, ..] = self.entries.as_mut_slice()
            && let Record { observed: Observed::Message(message), .. } = record
        {
            for (&slot, length) in self.symbol_slots[message.action].iter().zip(&mut self.lengths) {
                message.values[slot] = symbols.intern(&self.texts[self.taken..][..length]);
                self.taken += length;
            }
        }
        Ok(self.entries.next())
    }

    fn shape(&self) -> LogShape {
        self.shape
    }

    fn upcoming(&self) -> &[Entry] {
        self.entries.as_slice()
    }
}

struct Outbox {
    batch: Mutex<Batch>,
    sender: SyncSender<Result<Batch, LogError>>,
}

impl Outbox {
    fn batch(&self) -> MutexGuard<'_, Batch> {
        self.batch.lock().expect("one thread uses it at a time")
    }

    fn fill(&self, mut log: impl Log, symbol_slots: &SymbolSlots) -> io::Result<()> {
        let (mut symbols, mut crowded) = (Symbols::default(), BATCH);
        let end = loop {
            let entry = match log.next(&mut symbols) {
                Ok(Some(entry)) => entry,
                end => break end.map(drop),
            };
            let mut batch = self.batch();
            if let Some(message) = entry.content.record().message() {
                for &slot in &symbol_slots[message.action] {
                    let text = symbols.text(message.values[slot]).expect("it was just read");
                    batch.texts.push_str(text);
                    batch.lengths.push(text.len());
                }
            }
            batch.entries.push(entry);
            batch.shape = log.shape();
            if batch.entries.len() == BATCH {
                drop(batch);
                self.flush()?;
            }
            if symbols.len() > crowded {
                let held: HashSet<_> = log.values_held().into_iter().collect();
                symbols.retain(|symbol| held.contains(&symbol));
                crowded = 2 * held.len() + BATCH;
            }
        };
        self.flush()?;
        // Whoever asks past the end gets it again.
        loop {
            self.send(end.clone().map(|()| Batch { shape: log.shape(), ..Batch::default() }))?;
        }
    }

    fn flush(&self) -> io::Result<()> {
        let empty = Batch { entries: Vec::with_capacity(BATCH), ..Batch::default() };
        let batch = std::mem::replace(&mut *self.batch(), empty);
        if batch.entries.is_empty() { Ok(()) } else { self.send(Ok(batch)) }
    }

    fn send(&self, batch: Result<Batch, LogError>) -> io::Result<()> {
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
