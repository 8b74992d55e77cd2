//! The ways of getting a stream of bytes to a program.

mod broker;
mod serial;
mod socket;
mod stream;

use std::cell::Cell;
use std::io;
use std::os::fd::BorrowedFd;
use std::process::Stdio;

pub(super) use broker::{Broker, covers};
pub(super) use serial::Serial;
pub(super) use socket::{Client, Server, Udp, resolve};
pub(super) use stream::Stream;

use super::Patience;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// The command's standard streams.
    Pipes,
    /// tioco calls the program.
    Client,
    /// The program calls tioco.
    Server,
    /// Both join something that is there without the program, so its loss is not the program's
    /// doing.
    Medium,
}

pub(super) trait Transport {
    fn role(&self) -> Role;

    /// One attempt. A server that nobody has called gives `WouldBlock`.
    fn open(&self, patience: &Patience) -> io::Result<Stream>;

    /// Becomes readable when the program calls.
    fn doorbell(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    /// The standard input and output for the command, once the stream is open.
    fn take_far_ends(&self) -> Option<(Stdio, Stdio)> {
        None
    }
}

#[derive(Default)]
pub(super) struct Pipes(Cell<Option<(Stdio, Stdio)>>);

impl Transport for Pipes {
    fn role(&self) -> Role {
        Role::Pipes
    }

    fn open(&self, _: &Patience) -> io::Result<Stream> {
        let ((its_input, outgoing), (incoming, its_output)) = (io::pipe()?, io::pipe()?);
        self.0.set(Some((its_input.into(), its_output.into())));
        Stream::pipes(incoming.into(), outgoing.into())
    }

    fn take_far_ends(&self) -> Option<(Stdio, Stdio)> {
        self.0.take()
    }
}
