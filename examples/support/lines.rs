//! The line protocol, on the wall clock and in virtual time.

use std::io::stdin;
use std::process::ExitCode;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use crate::program::{Nanos, Pace, Program, Setup};

pub fn serve<P: Program>() -> ExitCode {
    match options(P::FAULTS) {
        Some((setup, true)) => in_virtual_time(P::new(setup)),
        Some((setup, false)) => on_the_wall_clock(P::new(setup)),
        None => {
            eprintln!("options: --virtual, --pace earliest|latest|random, --seed N, --fault NAME");
            eprintln!("faults: {}", P::FAULTS.join(", "));
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}

/// The set-up, and whether time is virtual.
fn options(faults: &[&'static str]) -> Option<(Setup, bool)> {
    let (mut setup, mut is_virtual) = (Setup { pace: Pace::Random, fault: None, seed: 0 }, false);
    let mut words = std::env::args().skip(1);
    while let Some(option) = words.next() {
        if option == "--virtual" {
            is_virtual = true;
            continue;
        }
        match (option.as_str(), words.next()?.as_str()) {
            ("--pace", "earliest") => setup.pace = Pace::Earliest,
            ("--pace", "latest") => setup.pace = Pace::Latest,
            ("--pace", "random") => setup.pace = Pace::Random,
            ("--seed", seed) => setup.seed = seed.parse().ok()?,
            ("--fault", name) => setup.fault = Some(faults.iter().find(|own| **own == name)?),
            _ => return None,
        }
    }
    Some((setup, is_virtual))
}

fn in_virtual_time(mut program: impl Program) {
    let mut now = 0;
    for line in stdin().lines().map_while(Result::ok) {
        let words: Vec<_> = line.split_whitespace().collect();
        if words == ["@next"] {
            match program.next_timer() {
                Some(due) => println!("@in {}", (due - now).max(0)),
                None => println!("@never"),
            }
            continue;
        }
        let ["@wait", wait] = words[..] else {
            program.input(&words, now);
            continue;
        };
        let until = now + wait.parse::<Nanos>().expect("a wait is a number of nanoseconds");
        match program.run_until(until) {
            Some((time, output)) => {
                println!("@at {} {output}", time - now);
                now = time;
            }
            None => {
                println!("@idle");
                now = until;
            }
        }
    }
}

fn on_the_wall_clock(mut program: impl Program) {
    let (sender, lines) = channel();
    std::thread::spawn(move || {
        stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    let start = Instant::now();
    loop {
        let due =
            program.next_timer().map_or(Duration::MAX, |due| Duration::from_nanos(due as u64));
        let received = lines.recv_timeout(due.saturating_sub(start.elapsed()));
        let now = start.elapsed().as_nanos() as Nanos;
        while let Some((_, output)) = program.run_until(now) {
            println!("{output}");
        }
        match received {
            Ok(line) => program.input(&line.split_whitespace().collect::<Vec<_>>(), now),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}
