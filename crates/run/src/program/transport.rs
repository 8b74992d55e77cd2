//! The ways of getting byte channels to a program.

use std::io;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use tioco_model::time::format_duration;

use super::channel::Channel;
use super::process::{Ending, Launcher, Process};
use super::{Interrupt, Settings};
use crate::LinkError;

pub(super) trait Transport {
    /// Opens every channel, and starts the program if tioco runs it and it is not running.
    fn open(&mut self, interrupt: &Interrupt) -> Result<Vec<Channel>, LinkError>;

    /// Ends the program, if tioco runs it.
    fn stop(&mut self);

    fn process(&self) -> Option<&Process>;

    /// What it means that a channel can no longer be read, or else written.
    fn closed(&self, channel: usize, reading: bool) -> Ending;
}

/// The transport, and the names of its channels.
pub(super) fn choose(settings: &Settings) -> Result<(Box<dyn Transport>, Vec<String>), String> {
    let launcher = settings.command.split_first().map(|(program, arguments)| Launcher {
        program: program.clone(),
        arguments: arguments.to_vec(),
        directory: settings.directory.clone(),
    });
    let lone = ["main".to_string()];
    if settings.connect.is_none() && settings.connections.is_empty() {
        let launcher = launcher
            .ok_or("no program to test: give a command after `--`, `--connect` or `--project`")?;
        if settings.reset.as_ref().is_some_and(|reset| reset.reconnect == Some(true)) {
            return Err("`reset.reconnect` needs `connect`".into());
        }
        return Ok((Box::new(Pipes { launcher, process: None }), lone.into()));
    }
    let mut peers = Vec::<Peer>::new();
    for entry in if settings.connections.is_empty() { &lone[..] } else { &settings.connections } {
        let peer = Peer::new(entry, settings.connect.as_deref())?;
        if peers.iter().any(|other| other.name == peer.name) {
            return Err(format!("two connections are named `{}`", peer.name));
        }
        peers.push(peer);
    }
    let names = peers.iter().map(|peer| peer.name.clone()).collect();
    let timeout = Duration::from_nanos(settings.timeout() as u64);
    Ok((Box::new(Tcp { peers, launcher, process: None, timeout }), names))
}

struct Pipes {
    launcher: Launcher,
    process: Option<Process>,
}

impl Transport for Pipes {
    fn open(&mut self, _: &Interrupt) -> Result<Vec<Channel>, LinkError> {
        let (process, channel) = self.launcher.start_piped()?;
        self.process = Some(process);
        Ok(vec![channel])
    }

    fn stop(&mut self) {
        self.process = None;
    }

    fn process(&self) -> Option<&Process> {
        self.process.as_ref()
    }

    fn closed(&self, _: usize, reading: bool) -> Ending {
        let stream = if reading { "output" } else { "input" };
        Ending { text: format!("closed its standard {stream}"), orderly: false }
    }
}

struct Peer {
    name: String,
    address: String,
    resolved: Vec<SocketAddr>,
}

impl Peer {
    fn new(entry: &str, shared: Option<&str>) -> Result<Self, String> {
        let (name, address) =
            entry.split_once('=').or(shared.map(|all| (entry, all))).ok_or_else(|| {
                format!("connection `{entry}` needs `connect`, or the form `{entry}=HOST:PORT`")
            })?;
        let resolved = address.trim().to_socket_addrs().map_err(|error| {
            format!("`{address}` is not an address such as `127.0.0.1:6379`: {error}")
        })?;
        Ok(Self { name: name.trim().into(), address: address.into(), resolved: resolved.collect() })
    }

    /// The blocking call is made on a thread, so that an interrupt need not wait for it.
    fn connect(
        &self,
        timeout: Duration,
        interrupt: &Interrupt,
    ) -> Result<io::Result<Channel>, LinkError> {
        let (addresses, (sender, receiver)) = (self.resolved.clone(), std::sync::mpsc::channel());
        std::thread::spawn(move || sender.send(connect(&addresses, timeout)));
        loop {
            interrupt.check()?;
            if let Ok(outcome) = receiver.recv_timeout(RETRY) {
                return Ok(outcome);
            }
        }
    }
}

fn connect(addresses: &[SocketAddr], timeout: Duration) -> io::Result<Channel> {
    let mut outcome = Err(io::ErrorKind::AddrNotAvailable.into());
    for address in addresses {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(address, timeout));
    }
    let stream = outcome?;
    // While nothing listens, loopback may pick the wanted port as the source.
    if stream.local_addr()? == stream.peer_addr()? {
        return Err(io::ErrorKind::ConnectionRefused.into());
    }
    stream.set_nodelay(true)?;
    Channel::new(stream.try_clone()?, stream)
}

const RETRY: Duration = Duration::from_millis(2);

struct Tcp {
    peers: Vec<Peer>,
    launcher: Option<Launcher>,
    process: Option<Process>,
    timeout: Duration,
}

impl Tcp {
    /// Otherwise another server would be tested, or the last run's as it dies.
    fn await_free_port(&self, interrupt: &Interrupt) -> Result<(), LinkError> {
        let (peer, began) = (&self.peers[0], Instant::now());
        while peer.connect(self.timeout, interrupt)?.is_ok() {
            if began.elapsed() > Duration::from_secs(1) {
                return Err(LinkError::Setup(format!(
                    "something already listens on {}: stop it, or leave the command out to test it",
                    peer.address
                )));
            }
            std::thread::sleep(5 * RETRY);
        }
        Ok(())
    }

    fn reach(&self, peer: &Peer, interrupt: &Interrupt) -> Result<Channel, LinkError> {
        let began = Instant::now();
        let reason = loop {
            let error = match peer.connect(self.timeout, interrupt)? {
                Ok(channel) => return Ok(channel),
                Err(error) => error,
            };
            match self.process.as_ref().map(Process::ending) {
                None => break error.to_string(),
                Some(Some(ending)) => break format!("the program {}", ending.text),
                Some(None) if began.elapsed() > self.timeout => {
                    let timeout = format_duration(self.timeout.as_nanos() as i64);
                    break format!("the program did not listen within {timeout}");
                }
                Some(None) => std::thread::sleep(RETRY),
            }
        };
        let printed = self.process.as_ref().map(|own| own.errors.text()).unwrap_or_default();
        let message = format!("cannot connect to {}: {reason}\n{printed}", peer.address);
        Err(LinkError::Setup(message.trim_end().into()))
    }
}

impl Transport for Tcp {
    fn open(&mut self, interrupt: &Interrupt) -> Result<Vec<Channel>, LinkError> {
        if let (Some(launcher), None) = (&self.launcher, &self.process) {
            self.await_free_port(interrupt)?;
            self.process = Some(launcher.start_server()?);
        }
        self.peers.iter().map(|peer| self.reach(peer, interrupt)).collect()
    }

    fn stop(&mut self) {
        self.process = None;
    }

    fn process(&self) -> Option<&Process> {
        self.process.as_ref()
    }

    fn closed(&self, channel: usize, _: bool) -> Ending {
        let text = match &self.peers[..] {
            [_] => "closed the connection".into(),
            peers => format!("closed connection `{}`", peers[channel].name),
        };
        Ending { text, orderly: true }
    }
}
