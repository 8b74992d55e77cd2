//! Opens the doors of the lift, and closes them once the way is free.

#[path = "../support/lines.rs"]
mod lines;
#[path = "../support/program.rs"]
#[allow(dead_code)]
mod program;

use program::{MS, Nanos, Program, Setup};

fn main() -> std::process::ExitCode {
    lines::serve::<Doors>()
}

struct Doors {
    setup: Setup,
    are_open: bool,
    /// When they will have opened or closed.
    done_at: Option<Nanos>,
}

impl Doors {
    fn dwell(&mut self, now: Nanos) {
        self.done_at = Some(now + self.setup.delay("dwell", 3000 * MS, 4000 * MS));
    }
}

impl Program for Doors {
    const FAULTS: &[&str] = &["ignores-obstacles", "dwell-1ms-early"];

    fn new(setup: Setup) -> Self {
        Self { setup, are_open: false, done_at: None }
    }

    fn input(&mut self, words: &[&str], now: Nanos) {
        match (words, self.are_open) {
            (["open"], false) => self.done_at = Some(now + self.setup.between(600 * MS, 1000 * MS)),
            (["obstacle"], true) if !self.setup.has("ignores-obstacles") => self.dwell(now),
            _ => {}
        }
    }

    fn next_timer(&self) -> Option<Nanos> {
        self.done_at
    }

    fn ring(&mut self, now: Nanos) -> Option<String> {
        (self.are_open, self.done_at) = (!self.are_open, None);
        if self.are_open {
            self.dwell(now);
        }
        Some(if self.are_open { "opened" } else { "closed" }.into())
    }
}
