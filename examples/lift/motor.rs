//! Moves the car of the lift, one floor at a time.

#[path = "../support/lines.rs"]
mod lines;
#[path = "../support/program.rs"]
#[allow(dead_code)]
mod program;

use program::{MS, Nanos, Program, Setup};

fn main() -> std::process::ExitCode {
    lines::serve::<Motor>()
}

struct Motor {
    setup: Setup,
    floor: i64,
    arrives_at: Option<Nanos>,
}

impl Program for Motor {
    const FAULTS: &[&str] = &["travel-1ms-late", "travel-1ms-early"];

    fn new(setup: Setup) -> Self {
        Self { setup, floor: 0, arrives_at: None }
    }

    fn input(&mut self, words: &[&str], now: Nanos) {
        if let (["drive", way], None) = (words, self.arrives_at) {
            self.floor += if *way == "Up" { 1 } else { -1 };
            self.arrives_at = Some(now + self.setup.delay("travel", 1500 * MS, 2000 * MS));
        }
    }

    fn next_timer(&self) -> Option<Nanos> {
        self.arrives_at
    }

    fn ring(&mut self, _: Nanos) -> Option<String> {
        self.arrives_at = None;
        Some(format!("reached {}", self.floor))
    }
}
