//! The link to a program that runs in real time.

use hashbrown::HashSet;
use tioco_model::{Message, Nanos, Observed, Record, Symbols, Timing, Tolerance};

use super::framing::Framing;
use super::session::{Event, Session};
use super::start::Starter;
use super::wire::Wire;
use crate::{HoldUp, Link, LinkError};

pub(super) struct WallClock {
    session: Session,
    starter: Starter,
    wire: Wire,
    tolerance: Tolerance,
    /// The time of the last record.
    latest: Nanos,
    /// Whether the last record was the end of the program.
    ended: bool,
    bytes: Vec<u8>,
    /// The inputs that went to a broker, which sends them back if a filter covers their topic.
    published: HashSet<Vec<u8>>,
}

impl WallClock {
    pub fn new(session: Session, starter: Starter, wire: Wire, tolerance: Tolerance) -> Self {
        let (bytes, published) = Default::default();
        Self { session, starter, wire, tolerance, latest: 0, ended: false, bytes, published }
    }

    /// Whether the last frame is one of the tester's own.
    fn is_echo(&self, connection: usize) -> bool {
        let (framing, mut bytes) =
            (&self.session.switchboard.connections[connection].framing, Vec::new());
        matches!(framing, Framing::Mqtt(_))
            && framing.wrap(&self.session.frame, &mut bytes).is_ok()
            && self.published.contains(&bytes)
    }

    /// A line that was read before the last input was sent gets that input's time, which only
    /// widens its interval.
    fn record(&mut self, time: Nanos, channel: usize, observed: Observed) -> Record {
        self.latest = self.latest.max(time);
        let heard = self.session.clock.heard();
        Record { heard, channel: channel as u16, ..Record::at(self.latest, observed) }
    }
}

impl Link for WallClock {
    fn start(&mut self) -> Result<Timing, LinkError> {
        (self.latest, self.ended) = (0, false);
        self.wire.reset();
        self.published.clear();
        let start = self.starter.start(&mut self.session)?;
        self.session.watch();
        Ok(Timing { tolerance: self.tolerance, start })
    }

    fn now(&self) -> Nanos {
        self.session.clock.now()
    }

    fn send(&mut self, input: &Message, symbols: &Symbols) -> Result<Record, LinkError> {
        if let Some(ending) = self.session.ending().filter(|_| self.ended) {
            return Ok(self.record(self.now(), 0, Observed::Misbehaviour(ending.text.clone())));
        }
        self.bytes.clear();
        let outgoing = self.wire.encode(input, symbols)?;
        let switchboard = &self.session.switchboard;
        switchboard.pack(&outgoing, &mut self.bytes)?;
        let framing = &switchboard.connections[outgoing.connection].framing;
        let is_new = outgoing.opens || framing.is_http();
        if let Framing::Mqtt(_) = framing {
            self.published.insert(self.bytes.clone());
        }
        let began = self.now();
        let channel = self.session.deliver(&outgoing, &self.bytes)?;
        let until = self.now();
        self.wire.sent(input.action, channel, is_new)?;
        Ok(Record { until, ..self.record(began, channel, Observed::Message(input.clone())) })
    }

    fn wait(&mut self, until: Nanos, symbols: &mut Symbols) -> Result<Record, LinkError> {
        let mut overdue_since = None;
        loop {
            let (channel, time) = match self.session.next(until)? {
                Event::Line { channel, time } => (channel, time),
                Event::Silence => return Ok(self.record(self.now(), 0, Observed::Silence)),
                Event::Misbehaviour(text) => {
                    self.ended = true;
                    self.session.spoke();
                    return Ok(self.record(self.now(), 0, Observed::Misbehaviour(text)));
                }
            };
            let connection = self.session.switchboard.connection_of(channel);
            match self.wire.decode((connection, channel), &self.session.frame, symbols)? {
                Observed::Silence => self.session.skip()?,
                Observed::Misbehaviour(_) if self.is_echo(connection) => self.session.skip()?,
                observed => {
                    self.session.spoke();
                    return Ok(self.record(time, channel, observed));
                }
            }
            // Ignored traffic must not keep the wait going. `heard` says how far it got.
            if time > until && *overdue_since.get_or_insert(time) < time {
                return Ok(self.record(self.now(), 0, Observed::Silence));
            }
        }
    }

    fn is_virtual(&self) -> bool {
        false
    }

    fn has_finished(&self) -> bool {
        self.ended && self.session.ending().is_some_and(|end| end.orderly) && !self.wire.is_midway()
    }

    fn hold_ups(&mut self) -> Result<Vec<HoldUp>, LinkError> {
        self.session.hold_ups()
    }

    fn first_input_at(&self) -> Nanos {
        self.session.uptake.first_input_at()
    }

    fn error_output(&mut self) -> String {
        self.session.error_output()
    }
}
