//! An open stream of any transport. Nothing here blocks.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::io::{ioctl_fionbio, ioctl_fionread};
use socket2::Socket;
use tioco_model::Nanos;

pub(in crate::program) enum Stream {
    Pipes {
        incoming: File,
        outgoing: Option<File>,
    },
    Socket(Socket),
    Serial {
        port: File,
        byte_time: Nanos,
    },
    /// With `answers`, the peer is whoever sent the last datagram.
    Datagrams {
        socket: UdpSocket,
        peer: Option<SocketAddr>,
        answers: bool,
    },
}

impl Stream {
    pub fn pipes(incoming: OwnedFd, outgoing: OwnedFd) -> io::Result<Self> {
        ioctl_fionbio(&incoming, true)?;
        ioctl_fionbio(&outgoing, true)?;
        Ok(Self::Pipes { incoming: incoming.into(), outgoing: Some(outgoing.into()) })
    }

    /// `None` if there is nothing to read now. The end of the stream is `UnexpectedEof`.
    pub fn read(&mut self, chunk: &mut [u8]) -> io::Result<Option<usize>> {
        loop {
            let count = match self {
                Self::Pipes { incoming: file, .. } | Self::Serial { port: file, .. } => {
                    file.read(chunk)
                }
                Self::Socket(socket) => socket.read(chunk).inspect(|_| acknowledge(socket)),
                Self::Datagrams { socket, peer, answers } => {
                    socket.recv_from(chunk).map(|(count, sender)| {
                        *peer = if *answers { Some(sender) } else { *peer };
                        count
                    })
                }
            };
            return match count {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
                Ok(0) if !matches!(self, Self::Datagrams { .. }) => {
                    Err(ErrorKind::UnexpectedEof.into())
                }
                count => count.map(Some),
            };
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Pipes { outgoing: None, .. } => Err(ErrorKind::BrokenPipe.into()),
            Self::Pipes { outgoing: Some(file), .. } | Self::Serial { port: file, .. } => {
                file.write(bytes)
            }
            Self::Socket(socket) => socket.write(bytes),
            Self::Datagrams { socket, peer: Some(peer), .. } => socket.send_to(bytes, *peer),
            Self::Datagrams { socket, peer: None, answers: false } => socket.send(bytes),
            Self::Datagrams { .. } => Err(io::Error::other("no datagram has come to answer")),
        }
    }

    /// Ends the writing side only, so that outputs which are under way still arrive.
    pub fn hang_up(&mut self) {
        match self {
            Self::Pipes { outgoing, .. } => *outgoing = None,
            // It fails only if the other side has gone, which the next read tells.
            Self::Socket(socket) => _ = socket.shutdown(Shutdown::Write),
            Self::Serial { .. } | Self::Datagrams { .. } => {}
        }
    }

    /// Whether a read that does not fill its buffer has left nothing behind.
    pub fn reads_all_at_once(&self) -> bool {
        matches!(self, Self::Pipes { .. } | Self::Socket(_))
    }

    /// How many bytes the other side has yet to read; 0 where there is no telling.
    pub fn unread_input(&self) -> usize {
        let Self::Pipes { outgoing: Some(pipe), .. } = self else { return 0 };
        ioctl_fionread(pipe).unwrap_or(0) as usize
    }

    /// How long one byte occupies the line.
    pub fn byte_time(&self) -> Nanos {
        if let Self::Serial { byte_time, .. } = self { *byte_time } else { 0 }
    }

    pub fn incoming(&self) -> BorrowedFd<'_> {
        match self {
            Self::Pipes { incoming: file, .. } | Self::Serial { port: file, .. } => file.as_fd(),
            Self::Socket(socket) => socket.as_fd(),
            Self::Datagrams { socket, .. } => socket.as_fd(),
        }
    }

    pub fn outgoing(&self) -> BorrowedFd<'_> {
        match self {
            Self::Pipes { outgoing: Some(file), .. } => file.as_fd(),
            _ => self.incoming(),
        }
    }
}

/// A program that leaves Nagle's algorithm on holds its next output back until the last one is
/// acknowledged, which Linux would put off for 40 ms.
fn acknowledge(_socket: &Socket) {
    // It fails on a Unix socket, which has no such delay.
    #[cfg(target_os = "linux")]
    let _ = _socket.set_tcp_quickack(true);
}
