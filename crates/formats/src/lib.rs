//! Readers and writers of logs and of other tools' models.

mod clike;
mod dot;
pub mod ecdar;
mod export;
mod log;
mod ranges;
mod rewrite;
mod stamp;
pub mod tck;
pub mod tron;
pub mod uppaal;
mod values;

pub use dot::{read_dot, write_dot};
pub use log::{
    Content, Entry, Key, Log, LogError, LogOptions, LogReader, LogShape, read_trace,
    record_to_json, write_trace,
};
pub use values::{Alphabet, MessageError, ValueError, excerpt, read_word};
