//! The ways to reach a program or a log, other than the built-in transports.

#[allow(dead_code)]
#[path = "../online/harness.rs"]
mod harness;

mod libraries;
mod logs;
mod rust_api;
mod tron_sockets;
mod tron_traces;
