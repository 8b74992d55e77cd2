//! The SocketAdapter's protocol: the adapter declares its channels, and then actions go both ways.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tioco_formats::tron::{Call, Channel, Preamble};
use tioco_formats::{Alphabet, MessageError};
use tioco_model::time::{MAX_DURATION, MICROSECOND, MILLISECOND, format_duration};
use tioco_model::{ActionId, Message, Nanos, Network, Observed, Record, Symbols, Timing};

use super::clock::Clock;
use super::peer::{Fields, PATIENCE, Peer};
use crate::{Link, LinkError};

/// As long as TRON tries to connect.
const CONNECTING: Duration = Duration::from_secs(20);
const NAP: Nanos = 50 * MILLISECOND;
const ACKNOWLEDGED: i32 = i32::MIN | 1;

pub enum Address {
    Listen(u16),
    Connect(String, u16),
}

enum Request {
    Declare { is_input: bool, name: String },
    Bind { is_input: bool, channel: i32, variable: String },
    Unit(i64),
    Timeout(i32),
    Start,
    Explain,
    Unknown(u8),
}

/// A connected adapter, before the test.
pub struct SocketAdapter {
    peer: Peer,
    clock: Option<Clock>,
    /// Whether each is an input. Ids count from 1.
    channels: Vec<(bool, Channel)>,
}

impl SocketAdapter {
    /// With a port for the clock, time is virtual. Both ports are opened on `interface`.
    pub fn open(
        address: &Address,
        interface: IpAddr,
        clock: Option<u16>,
    ) -> Result<Self, LinkError> {
        let listen = |port| {
            let address = SocketAddr::new(interface, port);
            let listener =
                TcpListener::bind(address).and_then(|own| own.set_nonblocking(true).map(|()| own));
            listener
                .map_err(|error| LinkError::Setup(format!("cannot listen on {address}: {error}")))
        };
        let mut clock = clock.map(listen).transpose()?.map(Clock::new);
        let attempt: Box<dyn Fn() -> io::Result<TcpStream>> = match address {
            Address::Listen(port) => {
                let listener = listen(*port)?;
                Box::new(move || Ok(listener.accept()?.0))
            }
            Address::Connect(host, port) => {
                Box::new(move || TcpStream::connect((host.as_str(), *port)))
            }
        };
        let began = Instant::now();
        loop {
            match attempt().and_then(Peer::new) {
                Ok(peer) => return Ok(Self { peer, clock, channels: Vec::new() }),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(error)
                    if error.kind() == ErrorKind::ConnectionRefused
                        && began.elapsed() < CONNECTING => {}
                Err(error) => {
                    return Err(LinkError::Setup(format!("cannot reach the adapter: {error}")));
                }
            }
            // The adapter's threads may need the clock before they can listen or connect.
            look(None, &mut clock, NAP);
        }
    }

    /// Answers requests up to the one to start. `model` has every channel as an action.
    pub fn configure(&mut self, model: &Network) -> Result<Preamble, LinkError> {
        let (mut preamble, mut last_error) = (Preamble::default(), String::new());
        loop {
            let Some(request) = self.peer.take(parse_request) else {
                if self.peer.is_closed {
                    let cause = if last_error.is_empty() { "" } else { ", after: " };
                    return Err(LinkError::Setup(format!(
                        "the adapter left before the test{cause}{last_error}"
                    )));
                }
                look(Some(&mut self.peer), &mut self.clock, NAP);
                continue;
            };
            let reply = match request {
                Request::Declare { is_input, name } => self.declare(is_input, name, model),
                Request::Bind { is_input, channel, variable } => {
                    let own = index_of(channel).and_then(|index| self.channels.get_mut(index));
                    let bound = own
                        .filter(|own| own.0 == is_input)
                        .map(|own| own.1.variables.push(variable));
                    bound
                        .map(|()| 0)
                        .ok_or(format!("no channel in that direction has the id {channel}"))
                }
                Request::Unit(microseconds @ 1..) if microseconds <= MAX_DURATION / MICROSECOND => {
                    preamble.unit = microseconds * MICROSECOND;
                    Ok(0)
                }
                Request::Timeout(units @ 1..) => {
                    preamble.timeout = units.into();
                    Ok(0)
                }
                Request::Unit(_) | Request::Timeout(_) => {
                    Err("a time must be above zero, and under nine years".into())
                }
                Request::Explain => {
                    self.peer.send_text(&last_error);
                    continue;
                }
                Request::Unknown(code) => {
                    self.peer.send_int(-1);
                    return Err(self.refuse(format!("the adapter sent the unknown command {code}")));
                }
                Request::Start if preamble.unit == 0 || preamble.timeout == 0 => {
                    return Err(
                        self.refuse("the adapter must set the time unit and the timeout".into())
                    );
                }
                Request::Start => break,
            };
            self.peer.send_int(reply.map_err(|error| last_error = error).unwrap_or(-1));
        }
        for (is_input, channel) in self.channels.iter().cloned() {
            (if is_input { &mut preamble.inputs } else { &mut preamble.outputs }).push(channel);
        }
        Ok(preamble)
    }

    fn declare(
        &mut self,
        is_input: bool,
        mut name: String,
        model: &Network,
    ) -> Result<i32, String> {
        name.retain(|own| !own.is_whitespace());
        match self.channels.iter().position(|own| own.1.name == name) {
            Some(known) if self.channels[known].0 == is_input => return Ok(known as i32 + 1),
            Some(_) => return Err(format!("`{name}` cannot be both an input and an output")),
            None if model.actions.iter().all(|action| action.name != name) => {
                return Err(format!(
                    "the model has no channel `{}`",
                    tioco_formats::excerpt(&name)
                ));
            }
            None => self.channels.push((is_input, Channel { name, variables: Vec::new() })),
        }
        Ok(self.channels.len() as i32)
    }

    /// Tells the adapter why the test does not start.
    pub fn refuse(&mut self, reason: String) -> LinkError {
        self.peer.send_text(&reason);
        LinkError::Setup(reason)
    }

    pub fn into_link(self, specification: &Network, interrupted: Arc<AtomicBool>) -> SocketLink {
        SocketLink {
            interrupted,
            actions: self
                .channels
                .iter()
                .map(|own| specification.visible_action(&own.1.name))
                .collect(),
            adapter: self,
            alphabet: Alphabet::new(specification),
            zero: Instant::now(),
            heard: 0,
            outputs: VecDeque::new(),
            unacknowledged: 0,
        }
    }
}

pub struct SocketLink {
    adapter: SocketAdapter,
    alphabet: Alphabet,
    /// By channel.
    actions: Vec<Option<ActionId>>,
    zero: Instant,
    /// On the wall clock, every output that had arrived by then has been read.
    heard: Nanos,
    outputs: VecDeque<Record>,
    unacknowledged: i32,
    interrupted: Arc<AtomicBool>,
}

impl SocketLink {
    /// Takes in what arrives within `timeout`, and says whether anything did.
    fn listen(&mut self, timeout: Nanos) -> Result<bool, LinkError> {
        if self.interrupted.load(Ordering::Relaxed) {
            return Err(LinkError::Interrupted);
        } else if self.adapter.peer.is_closed {
            let time = format_duration(self.now());
            return Err(LinkError::Limit(format!(
                "the adapter closed its connection at {time}, before the timeout"
            )));
        }
        let began = self.now();
        let (has_news, is_drained) =
            look(Some(&mut self.adapter.peer), &mut self.adapter.clock, timeout);
        while let Some((channel, values)) = self.adapter.peer.take(parse_action) {
            if channel < 0 {
                self.unacknowledged = (self.unacknowledged - (channel & i32::MAX)).max(0);
                continue;
            }
            let observed = self.decode(channel, values)?;
            self.outputs.push_back(self.record(observed));
            if self.is_virtual() {
                self.adapter.peer.send_int(ACKNOWLEDGED);
            }
        }
        if is_drained {
            self.heard = began;
        }
        Ok(has_news)
    }

    fn decode(&self, id: i32, values: Vec<i64>) -> Result<Observed, LinkError> {
        let Some((false, channel)) =
            index_of(id).and_then(|index| self.adapter.channels.get(index))
        else {
            return Err(LinkError::Limit(format!(
                "the adapter sent {id}, which is the id of no output"
            )));
        };
        match (Call { channel: channel.name.clone(), values }).to_message(&self.alphabet) {
            Ok(message) => Ok(Observed::Message(message)),
            Err(MessageError::OutsideType { reason, .. }) => {
                Ok(Observed::Misbehaviour(format!("gave a value outside its type: {reason}")))
            }
            Err(error) => Err(LinkError::Limit(format!("the adapter is at fault: {error}"))),
        }
    }

    fn record(&self, observed: Observed) -> Record {
        let now = self.now();
        Record {
            heard: if self.is_virtual() { now } else { self.heard },
            ..Record::at(now, observed)
        }
    }

    fn check_patience(&self, since: Instant) -> Result<(), LinkError> {
        if since.elapsed() < PATIENCE {
            return Ok(());
        }
        let cause = match self.adapter.clock.as_ref().and_then(Clock::busy_thread) {
            _ if self.unacknowledged > 0 => "the adapter did not acknowledge an input".into(),
            Some(name) => format!("the thread `{}` did not wait", tioco_formats::excerpt(name)),
            None => "the threads kept waking each other".into(),
        };
        Err(LinkError::Limit(format!("virtual time stood still for a minute: {cause}")))
    }
}

impl Link for SocketLink {
    fn start(&mut self) -> Result<Timing, LinkError> {
        self.zero = Instant::now();
        self.adapter.peer.send_text("");
        Ok(Timing::default())
    }

    fn now(&self) -> Nanos {
        self.adapter
            .clock
            .as_ref()
            .map_or_else(|| self.zero.elapsed().as_nanos() as Nanos, |clock| clock.now)
    }

    fn send(&mut self, input: &Message, _: &Symbols) -> Result<Record, LinkError> {
        let index = self.actions.iter().position(|&action| action == Some(input.action));
        let id = index.expect("the inputs are the adapter's channels") as i32 + 1;
        let mut bytes =
            [&id.to_be_bytes()[..], &(input.values.len() as u16).to_be_bytes()].concat();
        bytes.extend(input.values.iter().flat_map(|&value| (value as i32).to_be_bytes()));
        let (record, since) = (self.record(Observed::Message(input.clone())), Instant::now());
        self.adapter.peer.send(&bytes);
        self.unacknowledged = self.is_virtual().into();
        while self.unacknowledged > 0 && !self.adapter.peer.is_closed {
            self.listen(NAP)?;
            self.check_patience(since)?;
        }
        Ok(Record { until: self.now(), ..record })
    }

    fn wait(&mut self, until: Nanos, _: &mut Symbols) -> Result<Record, LinkError> {
        let (mut since, mut is_over) = (Instant::now(), false);
        loop {
            if let Some(output) = self.outputs.pop_front() {
                return Ok(output);
            } else if is_over {
                return Ok(self.record(Observed::Silence));
            }
            let Some(clock) = &self.adapter.clock else {
                // Short sleeps, so that an output's time is known even if the tester is held up.
                let left = (until - self.now()).clamp(0, MILLISECOND);
                is_over = !self.listen(left)? && left == 0;
                continue;
            };
            let (is_idle, now) = (clock.busy_thread().is_none(), clock.now);
            if !self.listen(if is_idle { 0 } else { NAP })? && is_idle {
                is_over = !self.adapter.clock.as_mut().is_some_and(|clock| clock.advance(until));
            }
            if self.now() > now {
                since = Instant::now();
            }
            self.check_patience(since)?;
        }
    }

    fn is_virtual(&self) -> bool {
        self.adapter.clock.is_some()
    }
}

/// Reads what comes within `timeout`, and serves the clock. Says whether anything came, and
/// whether nothing from the adapter is left unread.
fn look(adapter: Option<&mut Peer>, clock: &mut Option<Clock>, timeout: Nanos) -> (bool, bool) {
    let (listener, threads) = clock.as_mut().map(|own| (&own.listener, &mut own.threads)).unzip();
    let threads = threads.into_iter().flatten().map(|thread| &mut thread.peer);
    let mut peers: Vec<_> = adapter.into_iter().chain(threads).collect();
    let mut polled: Vec<_> =
        peers.iter().map(|peer| PollFd::new(&peer.stream, PollFlags::IN)).collect();
    polled.extend(listener.map(|listener| PollFd::new(listener, PollFlags::IN)));
    let Ok(count) = poll(&mut polled, Some(&Timespec { tv_sec: 0, tv_nsec: timeout as _ })) else {
        return (true, false);
    };
    let ready: Vec<_> = polled.iter().map(|own| !own.revents().is_empty()).collect();
    let mut is_drained = true;
    for (peer, _) in peers.iter_mut().zip(&ready).filter(|(_, is_ready)| **is_ready) {
        is_drained &= peer.fill();
    }
    if let Some(clock) = clock.as_mut().filter(|_| count > 0) {
        if ready.last() == Some(&true) {
            clock.accept();
        }
        clock.serve();
    }
    (count > 0, is_drained)
}

fn index_of(id: i32) -> Option<usize> {
    usize::try_from(id).ok()?.checked_sub(1)
}

fn parse_request(fields: &mut Fields) -> Option<Request> {
    Some(match fields.byte()? {
        code @ (1 | 2) => Request::Declare { is_input: code == 1, name: fields.text()? },
        code @ (3 | 4) => {
            Request::Bind { is_input: code == 3, channel: fields.int()?, variable: fields.text()? }
        }
        5 => Request::Unit(fields.microseconds()?),
        6 => Request::Timeout(fields.int()?),
        64 => Request::Start,
        127 => fields.int().map(|_| Request::Explain)?,
        code => Request::Unknown(code),
    })
}

/// A negative channel is an acknowledgement, and has no values.
fn parse_action(fields: &mut Fields) -> Option<(i32, Vec<i64>)> {
    let channel = fields.int()?;
    let count = if channel < 0 { 0 } else { u16::from_be_bytes(fields.bytes()?) };
    Some((channel, (0..count).map(|_| fields.int().map(i64::from)).collect::<Option<_>>()?))
}
