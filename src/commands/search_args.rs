//! The options that bound an exhaustive search.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use tioco_engine::reach::{DEFAULT_MAX_MEMORY, Limits, Progress};
use tioco_model::Nanos;
use tioco_model::time::{format_duration, parse_duration};

use crate::console;

/// A search that ends sooner shows no progress.
const REFRESH: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, clap::Args)]
pub struct SearchArgs {
    /// Give up after this long, such as 30s
    #[arg(long, value_name = "D", value_parser = parse_duration)]
    timeout: Option<Nanos>,
    /// Give up when a search needs more memory than this, such as 8GiB; a bare number is in MiB
    #[arg(long, value_name = "SIZE", value_parser = parse_size, default_value_t = ByteSize(DEFAULT_MAX_MEMORY as u64))]
    max_memory: ByteSize,
}

fn parse_size(text: &str) -> Result<ByteSize, String> {
    if text.parse::<f64>().is_ok() { format!("{text}MiB").parse() } else { text.parse() }
}

impl SearchArgs {
    /// The time counts from now.
    pub fn limits(&self) -> Limits<'static> {
        let (is_overdue, mut shown, mut line) = (self.timer(), Instant::now(), None);
        let poll = move |Progress { states, waiting, bytes, .. }| {
            if shown.elapsed() >= REFRESH {
                shown = Instant::now();
                let text = format!("{states} states, {waiting} waiting, {} MB", bytes >> 20);
                line.get_or_insert_with(console::progress_line).set_message(text);
            }
            is_overdue().map_or(ControlFlow::Continue(()), ControlFlow::Break)
        };
        Limits::new(self.max_memory.0.try_into().unwrap_or(usize::MAX), poll)
    }

    /// Whether the default was replaced.
    pub fn has_memory_limit(&self) -> bool {
        self.max_memory.0 != DEFAULT_MAX_MEMORY as u64
    }

    /// Gives the reason to stop, once the time from now is up.
    pub fn timer(&self) -> impl Fn() -> Option<String> + use<> {
        let (start, timeout) = (Instant::now(), self.timeout);
        move || {
            let timeout = timeout.filter(|&it| start.elapsed() >= Duration::from_nanos(it as u64));
            timeout.map(|timeout| format!("no answer within {}", format_duration(timeout)))
        }
    }
}
