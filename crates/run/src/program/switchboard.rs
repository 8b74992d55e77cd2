//! The open channels of a program's connections: opening, writing, reading and losing them.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use tioco_model::Nanos;

use super::Patience;
use super::channel::{CHUNK, Channel, sleep};
use super::clock::{Clock, SLICE};
use super::connection::Connection;
use super::framing::{Frame, Framing, show};
use super::process::{Ending, Process};
use super::system::System;
use super::transport::{Role, Stream};
use super::wire::Outgoing;
use crate::LinkError;

const MAX_CHANNELS: usize = 256;

/// Why the run cannot go on, unless the program's exit explains it better.
pub(super) enum Loss {
    /// With what the program had begun to send.
    Closed(Ending, Option<String>),
    /// The program may be blameless.
    Link(String),
}

pub(super) enum Taken {
    Frame {
        lane: usize,
        time: Nanos,
    },
    /// Completes "the program …".
    Malformed(String),
}

/// What one read of each channel gave.
#[derive(Default)]
pub(super) struct Reading {
    pub bytes: usize,
    pub found_any: bool,
    pub found_end: bool,
    pub may_have_more: bool,
}

pub(super) struct Switchboard {
    /// Oldest first. They are dropped before the system, since a server that is killed first
    /// keeps its port in TIME_WAIT.
    channels: Vec<Channel>,
    pub system: System,
    pub connections: Vec<Connection>,
    pub loss: Option<Loss>,
    /// By connection: it has been opened, and the tester has not closed it since.
    is_usable: Vec<bool>,
    patience: Patience,
    chunk: Box<[u8]>,
}

impl Switchboard {
    pub fn new(connections: Vec<Connection>, system: System, patience: Patience) -> Self {
        let (is_usable, chunk) = (vec![false; connections.len()], vec![0; CHUNK].into());
        Self { channels: Vec::new(), system, connections, loss: None, is_usable, patience, chunk }
    }

    /// Closes every channel, and with `stop` ends the system. Does what need not be timed.
    pub fn close(&mut self, stop: bool) -> Result<(), LinkError> {
        if stop {
            self.survey();
        }
        self.channels.clear();
        self.is_usable.fill(false);
        self.loss = None;
        if stop {
            self.system.stop()?;
        }
        if stop && self.system.is_managed() {
            self.connections.iter().try_for_each(|own| self.await_vacancy(own))?;
        }
        self.connections.iter().try_for_each(|own| own.framing.begin())
    }

    /// A program may exit as soon as its channels close.
    fn survey(&self) {
        self.system.process.iter().for_each(|process| _ = process.survey());
    }

    /// Otherwise another program would be tested, or the last run's as it dies.
    fn await_vacancy(&self, connection: &Connection) -> Result<(), LinkError> {
        let began = Instant::now();
        let is_ours = match connection.role() {
            Role::Client => self.system.has_command(),
            role => role == Role::Server,
        };
        while is_ours && connection.transport.open(&self.patience).is_ok() {
            self.patience.check_interrupt()?;
            let (address, is_server) = (&connection.address, connection.role() == Role::Server);
            if began.elapsed() > Duration::from_secs(1) {
                let does = if is_server { "calls" } else { "listens on" };
                return Err(LinkError::Setup(format!(
                    "something already {does} {address}: stop it, or leave the command out to test it"
                )));
            } else if !is_server {
                sleep(&mut [], 10 * SLICE);
            }
        }
        Ok(())
    }

    /// Starts the system unless it is up, and opens what is open from the start.
    pub fn open(&mut self) -> Result<(), LinkError> {
        // These come first, so as to miss no output. The program may also be what provides them.
        for index in 0..self.connections.len() {
            let connection = &self.connections[index];
            match connection.role() {
                Role::Server | Role::Client => {}
                role => match connection.transport.open(&self.patience) {
                    Ok(stream) => _ = self.add(stream, index)?,
                    Err(_) if role == Role::Medium => {}
                    Err(error) => return Err(self.system.failure(error.to_string())),
                },
            }
        }
        if !self.system.is_up() {
            let streams = self.connections.iter().find_map(|own| own.transport.take_far_ends());
            self.system.start(streams)?;
        }
        for index in 0..self.connections.len() {
            let connection = &self.connections[index];
            let is_deferred = connection.opening_is_action || connection.framing.is_http();
            // A client's first stream at least shows that the program listens.
            if !self.is_usable[index] && (!is_deferred || connection.role() == Role::Client) {
                let stream = self.reach(connection)?;
                if !is_deferred {
                    self.add(stream, index)?;
                }
            }
        }
        Ok(())
    }

    fn reach(&self, connection: &Connection) -> Result<Stream, LinkError> {
        let is_server = connection.role() == Role::Server;
        let failure = |why: String| {
            let what = if is_server { "no connection on" } else { "cannot connect to" };
            self.system.failure(format!("{what} {}: {why}", connection.address))
        };
        let mut last = None;
        let reached = self.patience.retry(|| {
            let ending = self.system.process.as_ref().and_then(Process::ending);
            let error = match connection.transport.open(&self.patience) {
                Ok(stream) => return Ok(Some(stream)),
                Err(error) => last.insert(error),
            };
            self.patience.check_interrupt()?;
            let may_come = is_server || self.system.is_managed();
            match ending {
                _ if error.kind() == ErrorKind::PermissionDenied => Err(failure(error.to_string())),
                Some(ending) => Err(failure(format!("the program {}", ending.text))),
                None if may_come => Ok(None),
                None => Err(failure(error.to_string())),
            }
        });
        reached?.ok_or_else(|| {
            let timeout = self.patience.describe();
            failure(match (connection.role(), last) {
                (Role::Medium, Some(error)) => error.to_string(),
                (Role::Server, _) => format!("the program did not connect within {timeout}"),
                _ => format!("the program did not listen within {timeout}"),
            })
        })
    }

    fn add(&mut self, stream: Stream, connection: usize) -> Result<&mut Channel, LinkError> {
        let lanes = (connection..).step_by(self.connections.len());
        let is_free = |lane: &usize| self.channels.iter().all(|other| other.lane != *lane);
        let lane = lanes.take(MAX_CHANNELS).find(is_free).ok_or_else(|| {
            LinkError::Limit(format!("{} has {MAX_CHANNELS} streams open", self.title(connection)))
        })?;
        self.is_usable[connection] = true;
        Ok(self.channels.push_mut(Channel::new(stream, connection, lane)))
    }

    pub fn connection_of(&self, lane: usize) -> usize {
        lane % self.connections.len()
    }

    fn title(&self, connection: usize) -> String {
        match &self.connections[..] {
            [_] => "the connection".into(),
            all => format!("connection `{}`", all[connection].name),
        }
    }

    pub fn pack(&self, outgoing: &Outgoing, out: &mut Vec<u8>) -> Result<(), LinkError> {
        let framing = &self.connections[outgoing.connection].framing;
        if outgoing.opens {
            framing.begin()?;
        }
        outgoing.frames.iter().try_for_each(|frame| framing.wrap(frame, out))
    }

    /// Sends what [`Self::pack`] made, and gives its lane. If the program refuses it, that is
    /// noted as a loss, to be told after the outputs that came before.
    pub fn deliver(&mut self, outgoing: &Outgoing, bytes: &[u8]) -> Result<usize, LinkError> {
        let index = outgoing.connection;
        let is_request = matches!(self.connections[index].framing, Framing::HttpClient { .. });
        let is_response = matches!(self.connections[index].framing, Framing::HttpServer);
        if outgoing.opens && self.current(index).is_some() {
            return Err(LinkError::Setup(format!("{} is open already", self.title(index))));
        } else if (outgoing.opens || is_request)
            && !self.call(index, bytes.starts_with(b"HEAD "))?
        {
            return Ok(index);
        }
        let position = match is_response {
            true => self.channels.iter().position(|own| own.connection == index && own.has_spoken),
            false => self.current(index),
        };
        let Some(position) = position else {
            // The input has crossed the program's closing, which the model gets to judge.
            if self.is_usable[index] && !is_response || bytes.is_empty() {
                return Ok(index);
            }
            let lack = if is_response { "has no request to answer" } else { "is not open" };
            return Err(LinkError::Setup(format!("cannot send: {} {lack}", self.title(index))));
        };
        self.write(position, bytes)?;
        let channel = &mut self.channels[position];
        let lane = channel.lane;
        if is_response {
            self.channels.remove(position);
        } else if outgoing.closes {
            channel.stream.hang_up();
            (channel.has_hung_up, self.is_usable[index]) = (true, false);
        }
        Ok(lane)
    }

    fn current(&self, connection: usize) -> Option<usize> {
        self.channels.iter().rposition(|own| own.connection == connection && !own.has_hung_up)
    }

    /// Opens a stream during a run, and tells whether that worked.
    fn call(&mut self, connection: usize, is_bodiless: bool) -> Result<bool, LinkError> {
        match self.connections[connection].transport.open(&self.patience) {
            Ok(stream) => self.add(stream, connection)?.is_bodiless = is_bodiless,
            Err(error) => {
                self.patience.check_interrupt()?;
                let loss = match error.kind() {
                    ErrorKind::ConnectionRefused | ErrorKind::NotFound => {
                        let text = format!("refused {}", self.title(connection));
                        Loss::Closed(Ending { text, orderly: false }, None)
                    }
                    _ => self.loss_of(connection, &error, false),
                };
                self.loss.get_or_insert(loss);
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn write(&mut self, position: usize, bytes: &[u8]) -> Result<(), LinkError> {
        let Channel { stream, connection, .. } = &mut self.channels[position];
        let (index, connection) = (*connection, &self.connections[*connection]);
        let written = self.patience.write(stream, bytes);
        // A serial line takes its time, and the input is not sent until that has passed.
        std::thread::sleep(Duration::from_nanos(stream.byte_time() as u64 * bytes.len() as u64));
        match written {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.patience.check_interrupt()?;
                let timeout = self.patience.describe();
                let reason = format!("the program did not read its input for {timeout}");
                return Err(LinkError::Limit(reason));
            }
            Err(error) => match self.loss_of(index, &error, false) {
                Loss::Closed(..)
                    if connection.closing_is_output || connection.framing.is_http() => {}
                loss => _ = self.loss.get_or_insert(loss),
            },
        }
        Ok(())
    }

    fn loss_of(&self, connection: usize, error: &io::Error, reading: bool) -> Loss {
        use ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        let (title, own) = (self.title(connection), &self.connections[connection]);
        match (own.role(), error.kind()) {
            (Role::Pipes, _) => {
                let stream = if reading { "output" } else { "input" };
                Loss::Closed(
                    Ending { text: format!("closed its standard {stream}"), orderly: false },
                    None,
                )
            }
            (Role::Client | Role::Server, UnexpectedEof | ConnectionReset | BrokenPipe) => {
                let is_http = own.framing.is_http();
                let text =
                    format!("closed {title}{}", if is_http { " without a response" } else { "" });
                Loss::Closed(Ending { text, orderly: !is_http }, None)
            }
            (_, UnexpectedEof) => {
                Loss::Link(format!("{title} to {} was closed from afar", own.address))
            }
            _ => Loss::Link(format!("{title} to {} was lost: {error}", own.address)),
        }
    }

    /// Takes the calls that wait, and reads each channel once.
    pub fn read(&mut self, clock: &Clock) -> Result<Reading, LinkError> {
        let mut reading = Reading::default();
        for index in 0..self.connections.len() {
            while self.takes_calls(index)
                && let Ok(stream) = self.connections[index].transport.open(&self.patience)
            {
                self.connections[index].framing.begin()?;
                let is_news = self.connections[index].opening_is_action;
                let channel = self.add(stream, index)?;
                (channel.is_news, channel.read_at, reading.found_any) =
                    (is_news, clock.now(), true);
            }
        }
        for channel in self.channels.iter_mut().filter(|own| own.is_readable()) {
            if let Some(count) = channel.fill(&mut self.chunk) {
                channel.read_at = clock.now();
                (reading.bytes, reading.found_any) = (reading.bytes + count, true);
                reading.found_end |= channel.end.is_some();
                reading.may_have_more |= count == CHUNK || !channel.stream.reads_all_at_once();
            }
        }
        Ok(reading)
    }

    fn takes_calls(&self, index: usize) -> bool {
        let connection = &self.connections[index];
        connection.role() == Role::Server
            && (connection.framing.is_http() || self.current(index).is_none())
    }

    /// Whether a message is still trickling in over a serial line. It was made before its first
    /// byte came, so there is no silence to vouch for meanwhile. The same goes for one that has
    /// queued behind the last.
    pub fn is_trickling(&self, clock: &Clock) -> bool {
        self.channels.iter().any(|own| {
            let byte_time = own.stream.byte_time();
            let gap = if own.unfinished().is_empty() { SLICE } else { clock.latency() };
            byte_time > 0 && clock.now() < own.read_at + gap + 2 * byte_time
        })
    }

    /// How many bytes wait in the program's standard input.
    pub fn unread_input(&self) -> usize {
        self.channels.iter().map(|own| own.stream.unread_input()).sum()
    }

    /// The next frame that has been read. Channels that have given all they had are dropped.
    pub fn take(&mut self, frame: &mut Frame) -> Result<Option<Taken>, LinkError> {
        let mut position = 0;
        while let Some(channel) = self.channels.get_mut(position) {
            let connection = &self.connections[channel.connection];
            let taken = Taken::Frame { lane: channel.lane, time: channel.read_at };
            if std::mem::take(&mut channel.is_news) {
                frame.clear();
                frame.set(Frame::EVENT, "opened");
                return Ok(Some(taken));
            }
            match channel.take(connection, frame)? {
                Err(text) => return Ok(Some(Taken::Malformed(text))),
                Ok(true) => {
                    if matches!(connection.framing, Framing::HttpClient { .. }) {
                        self.channels.remove(position);
                    }
                    return Ok(Some(taken));
                }
                Ok(false) if channel.end.is_none() || channel.has_spoken => position += 1,
                Ok(false) if self.retire(position) => {
                    frame.clear();
                    frame.set(Frame::EVENT, "closed");
                    return Ok(Some(taken));
                }
                Ok(false) => {}
            }
        }
        Ok(None)
    }

    /// Drops a channel that has ended, and tells whether that is an output.
    fn retire(&mut self, position: usize) -> bool {
        let channel = self.channels.remove(position);
        let connection = &self.connections[channel.connection];
        let Some(error) = &channel.end else { return false };
        let mut loss = self.loss_of(channel.connection, error, true);
        match (&mut loss, self.remainder(&channel)) {
            (Loss::Closed(..), _) if matches!(connection.framing, Framing::HttpServer) => {
                return false;
            }
            (Loss::Closed(..), None) if connection.closing_is_output => return true,
            (Loss::Closed(..), None) if channel.has_hung_up => return false,
            (Loss::Closed(_, unfinished), rest) => *unfinished = rest,
            _ => {}
        }
        self.loss = Some(loss);
        false
    }

    /// Says what a channel has begun and not ended.
    fn remainder(&self, channel: &Channel) -> Option<String> {
        let (what, rest) = match self.connections[channel.connection].framing {
            Framing::Lines(_) => ("line", channel.unfinished().trim_ascii()),
            _ => ("message", channel.unfinished()),
        };
        (!rest.is_empty()).then(|| format!("the {what} `{}`", show(rest)))
    }

    pub fn any_remainder(&self) -> Option<String> {
        self.channels.iter().find_map(|channel| self.remainder(channel))
    }

    /// Tells whether there is something to read.
    pub fn sleep(&self, at_most: Nanos) -> bool {
        let streams = self.channels.iter().filter(|own| own.is_readable());
        let doorbells = (0..self.connections.len())
            .filter(|&index| self.takes_calls(index))
            .filter_map(|index| self.connections[index].transport.doorbell());
        let files = streams.map(|own| own.stream.incoming()).chain(doorbells);
        let watch = |file| PollFd::from_borrowed_fd(file, PollFlags::IN);
        sleep(&mut files.map(watch).collect::<Vec<_>>(), at_most)
    }

    /// Makes `time` the new 0.
    pub fn restart_clock_at(&mut self, time: Nanos) {
        self.channels.iter_mut().for_each(|channel| channel.read_at -= time);
    }
}

impl Drop for Switchboard {
    fn drop(&mut self) {
        self.survey();
    }
}
