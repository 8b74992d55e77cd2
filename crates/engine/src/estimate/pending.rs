//! Events that were observed but that not every state has taken yet.

use std::collections::VecDeque;

use smallvec::SmallVec;
use tioco_model::{Record, Tolerance};
use tioco_zones::Bound;

use crate::semantics::Window;

/// For each stream, how many of its events a state has taken. Trailing zeros are left out.
/// Then how many it has taken that were not recorded.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Cursor(SmallVec<[u64; 2]>, u32);

impl Cursor {
    /// With one more lost event, unless that makes more than `most`.
    pub fn losing(&self, most: u32) -> Option<Self> {
        (self.1 < most).then(|| Self(self.0.clone(), self.1 + 1))
    }

    fn on(&self, stream: usize) -> u64 {
        self.0.get(stream).copied().unwrap_or(0)
    }

    pub fn advanced(&self, stream: usize) -> Self {
        let mut next = self.clone();
        if next.0.len() <= stream {
            next.0.resize(stream + 1, 0);
        }
        next.0[stream] += 1;
        next
    }

    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Event {
    pub record: Record,
    pub tag: u64,
    /// The tester sent it.
    pub is_sent: bool,
    /// When it can have happened at the program.
    pub window: Window,
    /// The outputs that had been read when it was sent, and that therefore came before it.
    after: Cursor,
}

/// One direction of one connection; without latency, everything.
#[derive(Clone, Debug)]
struct Stream {
    key: (u16, bool),
    /// How many events have left the queue.
    settled: u64,
    queue: VecDeque<Event>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Pending {
    tolerance: Tolerance,
    streams: Vec<Stream>,
}

impl Pending {
    pub fn new(tolerance: Tolerance) -> Self {
        Self { tolerance, streams: Vec::new() }
    }

    pub fn push(&mut self, record: &Record, is_sent: bool, tag: u64) {
        let Tolerance { latency, resolution, .. } = self.tolerance;
        let (first, last) = match is_sent {
            true => (record.time, record.until + latency),
            false => (record.heard - latency, record.time),
        };
        let window = Window {
            opens: Bound::new(resolution - first, record.inexact),
            closes: Bound::new(last + resolution + i64::from(record.inexact), record.inexact),
        };
        // A stalled tester reads several connections in no particular order, even without latency.
        let is_blurred = latency > 0 || record.channel != 0 || record.heard != record.time;
        let key = if is_blurred { (record.channel, is_sent) } else { (0, false) };
        let read = |stream: &Stream| {
            if stream.key.1 { 0 } else { stream.settled + stream.queue.len() as u64 }
        };
        let after = Cursor(self.streams.iter().filter(|_| key.1).map(read).collect(), 0);
        let stream =
            self.streams.iter().position(|stream| stream.key == key).unwrap_or_else(|| {
                self.streams.push(Stream { key, settled: 0, queue: VecDeque::new() });
                self.streams.len() - 1
            });
        self.streams[stream].queue.push_back(Event {
            record: record.clone(),
            tag,
            is_sent,
            window,
            after,
        });
    }

    pub fn len(&self) -> usize {
        self.streams.iter().map(|stream| stream.queue.len()).sum()
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.streams.iter().flat_map(|stream| &stream.queue)
    }

    /// Whether the order of the records is the order of the events.
    pub fn is_ordered(&self) -> bool {
        self.tolerance.latency == 0 && self.streams.len() <= 1
    }

    pub fn has_several_connections(&self) -> bool {
        self.streams.iter().any(|stream| stream.key.0 != 0)
    }

    /// The first event of each stream that a state has not taken.
    pub fn next<'a>(&'a self, cursor: &'a Cursor) -> impl Iterator<Item = (usize, &'a Event)> {
        self.streams.iter().enumerate().filter_map(|(index, stream)| {
            Some((index, stream.queue.get((cursor.on(index) - stream.settled) as usize)?))
        })
    }

    /// The pending events that a state has taken.
    pub fn taken<'a>(&'a self, cursor: &'a Cursor) -> impl Iterator<Item = &'a Event> {
        let streams = self.streams.iter().enumerate();
        streams.flat_map(|(index, stream)| {
            stream.queue.range(..(cursor.on(index) - stream.settled) as usize)
        })
    }

    /// Whether a state has taken every output.
    pub fn has_heard_all(&self, cursor: &Cursor) -> bool {
        self.next(cursor).all(|(stream, _)| self.streams[stream].key.1)
    }

    /// A cursor that has taken nothing that is still pending.
    pub fn start(&self) -> Cursor {
        let mut counts: SmallVec<_> = self.streams.iter().map(|stream| stream.settled).collect();
        while counts.last() == Some(&0) {
            counts.pop();
        }
        Cursor(counts, 0)
    }

    /// Drops the events that all of `cursors` have taken, and gives the latest of their openings.
    pub fn settle<'a>(&mut self, cursors: impl Iterator<Item = &'a Cursor> + Clone) -> Option<i64> {
        let mut latest = None;
        for (index, stream) in self.streams.iter_mut().enumerate() {
            let taken =
                cursors.clone().map(|cursor| cursor.on(index)).min().unwrap_or(stream.settled);
            let dropped = stream.queue.drain(..(taken - stream.settled) as usize);
            latest = latest.max(dropped.map(|event| event.window.first()).max());
            stream.settled = taken;
        }
        latest
    }
}

impl Event {
    pub fn can_follow(&self, cursor: &Cursor) -> bool {
        self.after.0.iter().enumerate().all(|(stream, &count)| cursor.on(stream) >= count)
    }
}
