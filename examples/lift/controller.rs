//! Sends the lift to the floor that it is called to.

#[path = "../support/lines.rs"]
mod lines;
#[path = "../support/program.rs"]
#[allow(dead_code)]
mod program;

use program::{MS, Nanos, Program, Setup};

fn main() -> std::process::ExitCode {
    lines::serve::<Controller>()
}

struct Controller {
    setup: Setup,
    here: i64,
    target: i64,
    decides_at: Option<Nanos>,
}

impl Program for Controller {
    const FAULTS: &[&str] = &["decision-1ms-late", "stops-short-of-the-top"];

    fn new(setup: Setup) -> Self {
        Self { setup, here: 0, target: 0, decides_at: None }
    }

    fn input(&mut self, words: &[&str], now: Nanos) {
        let top = 3 - self.setup.slip("stops-short-of-the-top");
        match words {
            ["call", floor] => self.target = floor.parse().unwrap_or(0).min(top),
            ["reached", floor] => self.here = floor.parse().unwrap_or(0),
            _ => return,
        }
        self.decides_at = Some(now + self.setup.delay("decision", 0, 50 * MS));
    }

    fn next_timer(&self) -> Option<Nanos> {
        self.decides_at
    }

    fn ring(&mut self, _: Nanos) -> Option<String> {
        self.decides_at = None;
        let order = match self.target - self.here {
            0 => "open",
            1.. => "drive Up",
            _ => "drive Down",
        };
        Some(order.into())
    }
}
