//! A queue of messages in front of a stop-and-wait sender.

use std::collections::VecDeque;

use crate::program::{MS, Nanos, Program, Setup};

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Sending,
    /// For an acknowledgement, up to this time.
    Waiting(Nanos),
    Reporting,
}

struct Transfer {
    size: i64,
    tries: i64,
    stage: Stage,
    due: Nanos,
}

pub struct Courier {
    setup: Setup,
    queue: VecDeque<i64>,
    transfer: Option<Transfer>,
    serial: i64,
    overflow_due: Option<Nanos>,
    /// Tries that the next transfer wrongly starts with.
    leftover: i64,
}

impl Courier {
    fn submit(&mut self, size: i64, now: Nanos) {
        if (self.queue.len() as i64) < 3 + self.setup.slip("queue-holds-four") {
            self.queue.push_back(size);
            return self.start_next(now);
        }
        if self.setup.has("overflow-evicts-oldest") {
            self.queue.pop_front();
            self.queue.push_back(size);
        }
        if !self.setup.has("silent-overflow") {
            self.overflow_due = Some(now + self.setup.delay("overflow", 0, 2 * MS));
        }
    }

    fn start_next(&mut self, now: Nanos) {
        if self.transfer.is_some() {
            return;
        }
        let is_reversed = self.setup.has("full-queue-sends-newest") && self.queue.len() == 3;
        let next = if is_reversed { self.queue.pop_back() } else { self.queue.pop_front() };
        self.transfer = next.map(|size| Transfer {
            size,
            tries: std::mem::take(&mut self.leftover),
            stage: Stage::Sending,
            due: now + size * 20_000 + self.setup.delay("frame", 2 * MS, 8 * MS),
        });
    }

    fn acknowledge(&mut self, serial: i64, now: Nanos) {
        let is_current = serial == self.serial
            || self.setup.has("accepts-previous-ack") && (serial + 1) % 8 == self.serial;
        if let Some(transfer) = self.transfer.as_mut().filter(|_| is_current)
            && let Stage::Waiting(limit) = transfer.stage
            && now <= limit - self.setup.slip("ack-at-the-limit-ignored")
        {
            transfer.stage = Stage::Reporting;
            transfer.due = now + self.setup.delay("report", 0, 4 * MS);
        }
    }

    fn transmit(&mut self, mut transfer: Transfer, now: Nanos) -> String {
        let setup = &mut self.setup;
        transfer.tries += 1;
        let is_large = transfer.size > 1000 - setup.slip("size-1000-is-large");
        let rounds = transfer.tries.min(3 - setup.slip("backoff-stops-growing"));
        let limit = now + rounds * 100 * MS + if is_large { 50 * MS } else { 0 };
        transfer.stage = Stage::Waiting(limit);
        transfer.due = limit
            + match transfer.tries {
                ..3 => transfer.size * 20_000 + setup.delay("retry", 10 * MS, 23 * MS),
                _ => setup.delay("giving-up", 10 * MS, 20 * MS),
            };
        let size = transfer.size.min(1500 - setup.slip("largest-frame-cut"));
        self.transfer = Some(transfer);
        format!("frame {} {size}", self.serial)
    }

    fn finish(&mut self, report: &str, now: Nanos) -> String {
        let line = format!("{report} {}", self.serial);
        self.serial = (self.serial + 1) % (8 - self.setup.slip("serial-wraps-early"));
        self.start_next(now);
        line
    }
}

impl Program for Courier {
    const FAULTS: &[&str] = &[
        "frame-1ms-late",
        "frame-1ms-early",
        "retry-1ms-late",
        "retry-1ms-early",
        "giving-up-1ms-early",
        "report-1ms-late",
        "overflow-1ms-late",
        "size-1000-is-large",
        "ack-at-the-limit-ignored",
        "largest-frame-cut",
        "queue-holds-four",
        "silent-overflow",
        "overflow-evicts-oldest",
        "full-queue-sends-newest",
        "accepts-previous-ack",
        "backoff-stops-growing",
        "serial-wraps-early",
        "tries-survive-a-last-chance",
    ];

    fn new(setup: Setup) -> Self {
        let queue = VecDeque::new();
        Self { setup, queue, transfer: None, serial: 0, overflow_due: None, leftover: 0 }
    }

    fn input(&mut self, words: &[&str], now: Nanos) {
        let [name, number] = words else { return };
        match (*name, number.parse()) {
            ("submit", Ok(size)) => self.submit(size, now),
            ("ack", Ok(serial)) => self.acknowledge(serial, now),
            _ => {}
        }
    }

    fn next_timer(&self) -> Option<Nanos> {
        self.transfer.iter().map(|transfer| transfer.due).chain(self.overflow_due).min()
    }

    fn ring(&mut self, now: Nanos) -> Option<String> {
        if self.overflow_due.take_if(|due| *due == now).is_some() {
            return Some("overflow".into());
        }
        let transfer = self.transfer.take()?;
        Some(match (transfer.stage, transfer.tries) {
            (Stage::Reporting, tries) => {
                self.leftover = self.setup.slip("tries-survive-a-last-chance") * (tries / 3);
                self.finish("delivered", now)
            }
            (Stage::Waiting(_), 3..) => self.finish("abandoned", now),
            _ => self.transmit(transfer, now),
        })
    }
}
