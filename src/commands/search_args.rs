//! The options that bound an exhaustive search.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tioco_engine::reach::{DEFAULT_MAX_MEMORY, Limits};
use tioco_model::Nanos;
use tioco_model::time::{format_duration, parse_duration};

#[derive(Clone, Copy, clap::Args)]
pub struct SearchArgs {
    /// Give up after this long, such as 30s
    #[arg(long, value_name = "D", value_parser = parse_duration)]
    timeout: Option<Nanos>,
    /// Give up when a search needs more memory than this
    #[arg(long, value_name = "MB", default_value_t = DEFAULT_MAX_MEMORY >> 20)]
    max_memory: usize,
}

impl SearchArgs {
    /// The time counts from now.
    pub fn limits(&self) -> Limits<'static> {
        let (start, timeout) = (Instant::now(), self.timeout);
        Limits::new(self.max_memory.saturating_mul(1 << 20), move |_| match timeout {
            Some(timeout) if start.elapsed() >= Duration::from_nanos(timeout as u64) => {
                ControlFlow::Break(format!("no answer within {}", format_duration(timeout)))
            }
            _ => ControlFlow::Continue(()),
        })
    }
}
