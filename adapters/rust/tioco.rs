//! The line protocol of tioco, on the wall clock and, given `--virtual`, in virtual time.
//! Copy this file beside your program. Write diagnostics to standard error.

use std::collections::VecDeque;
use std::io::stdin;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

pub enum Event {
    /// The line: the action's name, then its values.
    Input(String),
    Timeout,
    End,
}

pub struct Tioco(Clock);

enum Clock {
    Real { start: Instant, lines: Receiver<String> },
    Virtual(Lockstep),
}

#[derive(Default)]
struct Lockstep {
    now: Duration,
    /// The start and the end of a `@wait` that has no answer yet.
    wait: Option<(Duration, Duration)>,
    outputs: VecDeque<String>,
}

impl Tioco {
    /// Starts the clock at zero.
    pub fn open() -> Self {
        if std::env::args().any(|argument| argument == "--virtual") {
            return Self(Clock::Virtual(Lockstep::default()));
        }
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self(Clock::Real { start: Instant::now(), lines })
    }

    pub fn now(&self) -> Duration {
        match &self.0 {
            Clock::Real { start, .. } => start.elapsed(),
            Clock::Virtual(lockstep) => lockstep.now,
        }
    }

    pub fn emit(&mut self, output: &str) {
        match &mut self.0 {
            Clock::Real { .. } => println!("{output}"),
            Clock::Virtual(lockstep) => lockstep.outputs.push_back(output.into()),
        }
    }

    /// Waits for an input, or until the clock shows `deadline`. Virtual time passes only here.
    pub fn receive(&mut self, deadline: Option<Duration>) -> Event {
        let left = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_sub(self.now()));
        match &mut self.0 {
            Clock::Virtual(lockstep) => lockstep.receive(deadline),
            Clock::Real { lines, .. } => match lines.recv_timeout(left) {
                Ok(line) => Event::Input(line),
                Err(RecvTimeoutError::Timeout) => Event::Timeout,
                Err(RecvTimeoutError::Disconnected) => Event::End,
            },
        }
    }
}

impl Lockstep {
    fn receive(&mut self, deadline: Option<Duration>) -> Event {
        loop {
            if let Some((start, end)) = self.wait {
                if let Some(output) = self.outputs.pop_front() {
                    println!("@at {} {output}", (self.now - start).as_nanos());
                } else if let Some(deadline) = deadline.filter(|&deadline| deadline <= end) {
                    self.now = self.now.max(deadline);
                    return Event::Timeout;
                } else {
                    self.now = end;
                    println!("@idle");
                }
                self.wait = None;
            }
            let Some(Ok(line)) = stdin().lines().next() else { return Event::End };
            let due = if self.outputs.is_empty() { deadline } else { Some(self.now) };
            match (line.strip_prefix("@wait "), due) {
                (Some(nanos), _) => {
                    let nanos = nanos.trim().parse().expect("a wait is a number of nanoseconds");
                    self.wait = Some((self.now, self.now + Duration::from_nanos(nanos)));
                }
                _ if line != "@next" => return Event::Input(line),
                (None, Some(due)) => println!("@in {}", due.saturating_sub(self.now).as_nanos()),
                (None, None) => println!("@never"),
            }
        }
    }
}
