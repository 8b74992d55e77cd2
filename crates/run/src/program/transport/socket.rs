//! TCP, Unix and UDP sockets.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream;

use rustix::event::PollFlags;
use rustix::io::Errno;
use socket2::{SockAddr, Socket, Type};

use super::{Role, Stream, Transport};
use crate::program::Patience;

/// `HOST:PORT`, or a port on loopback.
pub(in crate::program) fn resolve(address: &str) -> Result<Vec<SocketAddr>, String> {
    if let Ok(port) = address.trim_start_matches(':').parse() {
        return Ok(vec![(Ipv4Addr::LOCALHOST, port).into()]);
    }
    let resolved = address.to_socket_addrs().map(Vec::from_iter);
    resolved
        .map_err(|error| format!("`{address}` is not an address such as `127.0.0.1:6379`: {error}"))
}

fn prepared(socket: Socket, address: &SockAddr) -> io::Result<Socket> {
    socket.set_nonblocking(true)?;
    if !address.is_unix() {
        socket.set_tcp_nodelay(true)?;
    }
    Ok(socket)
}

/// With the addresses to try.
pub(in crate::program) struct Client(pub Vec<SockAddr>);

impl Transport for Client {
    fn role(&self) -> Role {
        Role::Client
    }

    fn open(&self, patience: &Patience) -> io::Result<Stream> {
        let mut outcome = Err(ErrorKind::AddrNotAvailable.into());
        for address in &self.0 {
            outcome = outcome.or_else(|_| connect(address, patience));
        }
        outcome.map(Stream::Socket)
    }
}

fn connect(address: &SockAddr, patience: &Patience) -> io::Result<Socket> {
    let socket = prepared(Socket::new(address.domain(), Type::STREAM, None)?, address)?;
    match socket.connect(address) {
        Err(error) if Errno::from_io_error(&error) == Some(Errno::INPROGRESS) => {
            patience.await_ready(socket.as_fd(), PollFlags::OUT, patience.deadline())?;
            socket.take_error()?.map_or(Ok(()), Err)?;
        }
        outcome => outcome?,
    }
    // While nothing listens, loopback may pick the wanted port as the source.
    if socket.local_addr()? == *address {
        return Err(ErrorKind::ConnectionRefused.into());
    }
    Ok(socket)
}

pub(in crate::program) struct Server {
    listener: Socket,
    address: SockAddr,
}

impl Server {
    pub fn bind(address: SockAddr) -> io::Result<Self> {
        let listener = Socket::new(address.domain(), Type::STREAM, None)?;
        listener.set_reuse_address(true)?;
        listener.set_nonblocking(true)?;
        remove_if_stale(&address)?;
        listener.bind(&address)?;
        let server = Self { listener, address };
        server.listener.listen(128)?;
        Ok(server)
    }
}

/// A tester that was killed leaves its Unix socket behind.
fn remove_if_stale(address: &SockAddr) -> io::Result<()> {
    let Some(path) = address.as_pathname() else { return Ok(()) };
    let is_stale = path.symlink_metadata().is_ok_and(|file| file.file_type().is_socket())
        && UnixStream::connect(path).is_err_and(|why| why.kind() == ErrorKind::ConnectionRefused);
    if is_stale { std::fs::remove_file(path) } else { Ok(()) }
}

impl Transport for Server {
    fn role(&self) -> Role {
        Role::Server
    }

    fn open(&self, _: &Patience) -> io::Result<Stream> {
        prepared(self.listener.accept()?.0, &self.address).map(Stream::Socket)
    }

    fn doorbell(&self) -> Option<BorrowedFd<'_>> {
        Some(self.listener.as_fd())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.address.as_pathname().map(std::fs::remove_file);
    }
}

/// At least one of the two is given.
pub(in crate::program) struct Udp {
    pub own: Option<SocketAddr>,
    pub peer: Option<SocketAddr>,
}

impl Transport for Udp {
    fn role(&self) -> Role {
        Role::Medium
    }

    fn open(&self, _: &Patience) -> io::Result<Stream> {
        let any: SocketAddr = match self.peer {
            Some(SocketAddr::V6(_)) => (Ipv6Addr::UNSPECIFIED, 0).into(),
            _ => (Ipv4Addr::UNSPECIFIED, 0).into(),
        };
        let socket = UdpSocket::bind(self.own.unwrap_or(any))?;
        socket.set_nonblocking(true)?;
        let peer = match (self.own, self.peer) {
            // A connected socket hears that peer only, and learns when nothing listens there.
            (None, Some(peer)) => socket.connect(peer).map(|()| None)?,
            (_, peer) => peer,
        };
        Ok(Stream::Datagrams { socket, peer, answers: self.peer.is_none() })
    }
}
