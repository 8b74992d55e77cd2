//! Bringing a program to its initial state, and bounding when its clocks started.

use tioco_model::Nanos;
use tioco_model::time::SECOND;

use super::clock::SLICE;
use super::connection::Connection;
use super::family::Family;
use super::framing::Frame;
use super::process::Launcher;
use super::secrets::Secrets;
use super::session::{Event, Session};
use super::sleepers::all_asleep;
use super::starvation::processor_time;
use super::transport::Role;
use super::wire::{Outgoing, Recogniser, Wire};
use super::{Reset, Settings, Time};
use crate::LinkError;

const MAX_START_UP: Nanos = 2 * SECOND;
/// About a third of a second of looks.
const MAX_DOUBTS: u32 = 500;

/// The earliest and the latest time at which the program's clocks may have started.
type Start = (Nanos, Nanos);

pub(super) struct Starter {
    ready: Vec<Recogniser>,
    reset: Option<Exchange>,
    time: Time,
    /// With traffic to ignore, a first line may be a mere banner.
    any_line_is_output: bool,
    /// How long the program may yet take to subscribe once it sleeps.
    handshake: Nanos,
}

struct Exchange {
    command: Option<Launcher>,
    send: Option<Outgoing>,
    connection: usize,
    expect: Vec<Recogniser>,
    settle: Nanos,
    reconnect: bool,
}

impl Exchange {
    fn new(
        reset: &Reset,
        settings: &Settings,
        (connections, wire): (&[Connection], &Wire),
        secrets: &Secrets,
    ) -> Result<Self, String> {
        let on = reset.on.as_ref().map(|on| Connection::position(connections, on)).transpose()?;
        let send = match (&reset.send, &reset.action) {
            (Some(_), Some(_)) => return Err("give either `reset.send` or `reset.action`".into()),
            (Some(text), None) => {
                let (text, connection) = (secrets.fill(text)?, on.unwrap_or(0));
                let frames = match connections[connection].framing.is_lines() {
                    true => text.lines().map(Frame::of).collect(),
                    false => vec![Frame::of(text)],
                };
                Some(Outgoing { connection, frames, ..Outgoing::default() })
            }
            (None, Some(line)) => {
                Some(wire.encode_line(line).map_err(|why| format!("in `reset.action`: {why}"))?)
            }
            (None, None) => None,
        };
        let has = |role| connections.iter().any(|own| own.role() == role);
        let reconnect = reset.reconnect.unwrap_or(!has(Role::Pipes) && !has(Role::Server));
        let command = Launcher::new(&reset.command, settings.directory.as_deref());
        if reconnect && has(Role::Pipes) {
            return Err("`reset.reconnect` needs `connect`".into());
        } else if send.is_none() && command.is_none() && !reconnect {
            return Err("a reset needs `send`, `action`, `command` or `reconnect`".into());
        }
        let expect = Recogniser::all(&reset.expect, "reset.expect", secrets)?;
        let round_trip = if expect.is_empty() { 2 * settings.tolerance().latency } else { 0 };
        Ok(Self {
            command,
            connection: on.or(send.as_ref().map(|own| own.connection)).unwrap_or(0),
            send,
            expect,
            settle: reset.settle.map_or(round_trip, |settle| settle.0),
            reconnect,
        })
    }
}

impl Starter {
    pub fn new(
        settings: &Settings,
        connections: &[Connection],
        wire: &Wire,
        secrets: &Secrets,
    ) -> Result<Self, String> {
        let exchange = |reset| Exchange::new(reset, settings, (connections, wire), secrets);
        let tells = !settings.ready_log.0.is_empty() || !settings.ready_command.is_empty();
        // Connecting, logging in and subscribing each take a round trip to the broker.
        let trips = if settings.has_broker() && !tells { 3 } else { 0 };
        Ok(Self {
            handshake: trips * settings.tolerance().latency,
            ready: Recogniser::all(&settings.ready, "ready", secrets)?,
            reset: settings.reset.as_ref().map(exchange).transpose()?,
            time: settings.time,
            any_line_is_output: settings.ignore.0.is_empty(),
        })
    }

    pub fn patterns(&self) -> Vec<&Recogniser> {
        self.ready.iter().chain(self.reset.iter().flat_map(|reset| &reset.expect)).collect()
    }

    /// If the program ends meanwhile, the session's next event says so.
    pub fn start(&self, session: &mut Session) -> Result<Start, LinkError> {
        if self.reset.is_some() && session.is_alive() {
            match self.begin(session, false) {
                // The last run may have left the program unable to reset.
                Ok(_) if session.ending().is_some() => {}
                Err(LinkError::Limit(_)) => {}
                outcome => return outcome,
            }
        }
        self.begin(session, true)
    }

    fn begin(&self, session: &mut Session, restart: bool) -> Result<Start, LinkError> {
        let Some(reset) = &self.reset else { return self.open(session, restart) };
        if let Some(process) = session.process() {
            process.errors.clear();
        }
        let earliest = if restart || reset.reconnect {
            let (earliest, _) = self.open(session, restart)?;
            if reset.send.is_none() && reset.command.is_none() {
                earliest
            } else {
                session.clock.now()
            }
        } else {
            // An answer from the last run could pass for that of the reset.
            discard(session, 2 * session.clock.latency())?;
            session.clock.now()
        };
        reset.command.iter().try_for_each(|command| command.run(&session.patience))?;
        if let Some(outgoing) = &reset.send {
            let mut bytes = Vec::new();
            session.switchboard.pack(outgoing, &mut bytes)?;
            session.deliver(outgoing, &bytes)?;
        }
        if !reset.expect.is_empty() {
            expect(session, &reset.expect, Some(reset.connection), "answer the reset")?;
        }
        if reset.settle > 0 {
            discard(session, reset.settle)?;
        }
        let zero = session.clock.now();
        session.restart_clock_at(zero);
        Ok((earliest - zero, 0))
    }

    fn open(&self, session: &mut Session, restart: bool) -> Result<Start, LinkError> {
        session.open(restart)?;
        let latency = session.clock.latency();
        if !self.ready.is_empty() {
            let zero = expect(session, &self.ready, None, "print its ready line")?;
            session.restart_clock_at(zero);
            return Ok((session.clock.heard() - latency, 0));
        }
        if self.time == Time::Real && restart {
            self.await_start_up(session)?;
            session.uptake.begin(session.clock.now());
        }
        Ok((0, session.clock.now() + latency))
    }

    /// A program has started its clocks by the time that it first sleeps or speaks.
    fn await_start_up(&self, session: &mut Session) -> Result<(), LinkError> {
        let Some(group) = session.process().map(|process| process.group()) else { return Ok(()) };
        let (launched, timeout) = (session.clock.now(), session.patience.timeout);
        // A busy host stretches the start-up, so it is the program's own time that counts.
        let is_spent = |elapsed| {
            elapsed > MAX_START_UP
                && (elapsed > timeout || processor_time(group).is_none_or(|ran| ran > MAX_START_UP))
        };
        let (mut slept_at, mut doubts) = (None, MAX_DOUBTS);
        let mut has_settled = |now| {
            all_asleep(|| Some(Family::of(group)?.folders()), &mut doubts)
                && now - *slept_at.get_or_insert(now) >= self.handshake
        };
        while !is_spent(session.clock.now() - launched) && !has_settled(session.clock.now()) {
            session.patience.check_interrupt()?;
            let began = session.clock.now();
            session.clock.look_at(began);
            if !session.sleep(SLICE / 2) {
                session.clock.drained();
            } else if self.any_line_is_output {
                break;
            } else {
                super::channel::sleep(&mut [], SLICE / 2);
            }
        }
        Ok(())
    }
}

/// Skips lines up to one of `wanted`, and gives the time at which that was read.
fn expect(
    session: &mut Session,
    wanted: &[Recogniser],
    on: Option<usize>,
    purpose: &str,
) -> Result<Nanos, LinkError> {
    let deadline = session.clock.now() + session.patience.timeout;
    let longest = wanted.iter().map(Recogniser::length).max().unwrap_or(0);
    let mut recent = Vec::new();
    loop {
        match session.next(deadline)? {
            Event::Misbehaviour(_) => return Ok(session.clock.now()),
            Event::Line { channel, time }
                if on.is_none_or(|on| on == session.switchboard.connection_of(channel)) =>
            {
                recent.push(session.frame.clone());
                recent.drain(..recent.len().saturating_sub(longest));
                if wanted.iter().any(|pattern| pattern.ends(&recent)) {
                    return Ok(time);
                } else if time > deadline {
                    break;
                }
            }
            Event::Line { time, .. } if time <= deadline => {}
            _ => break,
        }
        session.skip()?;
    }
    let last = recent.last().map(Frame::show);
    Err(LinkError::Limit(format!(
        "the program did not {purpose} within {}{}",
        session.patience.describe(),
        last.map(|line| format!("; its last line was `{line}`")).unwrap_or_default()
    )))
}

fn discard(session: &mut Session, duration: Nanos) -> Result<(), LinkError> {
    let until = session.clock.now() + duration;
    while let Event::Line { time, .. } = session.next(until)? {
        session.skip()?;
        if time > until + session.patience.timeout {
            return Err(LinkError::Limit("the program never falls silent for a reset".into()));
        }
    }
    Ok(())
}
