//! The link to a program that runs in real time.

use tioco_model::{Message, Nanos, Observed, Record, Symbols, Timing, Tolerance};

use super::Settings;
use super::echoes::Echoes;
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
    echoes: Echoes,
}

impl WallClock {
    pub fn new(session: Session, starter: Starter, wire: Wire, settings: &Settings) -> Self {
        let (tolerance, echoes) = (settings.tolerance(), Echoes::new(settings));
        Self {
            session,
            starter,
            wire,
            tolerance,
            latest: 0,
            ended: false,
            bytes: Vec::new(),
            echoes,
        }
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
        self.echoes.clear();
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
        self.echoes.expect(&outgoing, &switchboard.connections);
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
            let is_echo = self.echoes.take(connection, &self.session.frame);
            match self.wire.decode((connection, channel), &self.session.frame, symbols)? {
                Observed::Silence => self.session.skip()?,
                Observed::Misbehaviour(_) if is_echo => self.session.skip()?,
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
