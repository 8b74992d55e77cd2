//! What the example programs have in common. None of them knows tioco or its own model.

pub type Nanos = i64;
pub const MS: Nanos = 1_000_000;

/// A program that is told the time, so that it runs alike on the wall clock and in virtual time.
pub trait Program {
    /// The faults that can be planted.
    const FAULTS: &[&str];

    fn new(setup: Setup) -> Self;

    /// Takes a line, split into words. What it does not expect, it ignores.
    fn input(&mut self, words: &[&str], now: Nanos);

    /// When its next timer is due.
    fn next_timer(&self) -> Option<Nanos>;

    /// Handles that timer, and gives the line to print, if any.
    fn ring(&mut self, now: Nanos) -> Option<String>;

    /// The first line that is due by `until`, and its time.
    fn run_until(&mut self, until: Nanos) -> Option<(Nanos, String)> {
        loop {
            let due = self.next_timer().filter(|&due| due <= until)?;
            if let Some(line) = self.ring(due) {
                return Some((due, line));
            }
        }
    }
}

/// Where in a permitted window the program acts.
#[derive(Clone, Copy, Debug)]
pub enum Pace {
    Earliest,
    Latest,
    Random,
}

#[derive(Clone, Debug)]
pub struct Setup {
    pub pace: Pace,
    pub fault: Option<&'static str>,
    pub seed: u64,
}

impl Setup {
    pub fn has(&self, fault: &str) -> bool {
        self.fault == Some(fault)
    }

    /// 1 if the fault is planted, for moving a bound.
    pub fn slip(&self, fault: &str) -> i64 {
        i64::from(self.has(fault))
    }

    pub fn between(&mut self, earliest: Nanos, latest: Nanos) -> Nanos {
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        match self.pace {
            Pace::Earliest => earliest,
            Pace::Latest => latest,
            Pace::Random => earliest + (self.seed >> 16) as Nanos % (latest - earliest + 1),
        }
    }

    /// A delay in the window, or 1 ms outside it with the fault `NAME-1ms-early` or `NAME-1ms-late`.
    pub fn delay(&mut self, name: &str, earliest: Nanos, latest: Nanos) -> Nanos {
        match self.fault.and_then(|fault| fault.strip_prefix(name)) {
            Some("-1ms-early") => earliest - MS,
            Some("-1ms-late") => latest + MS,
            _ => self.between(earliest, latest),
        }
    }
}
