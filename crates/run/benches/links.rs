//! What a link to a process costs: a restart, and an input with its answer.

use std::io::BufRead;
use std::time::Instant;

use tioco_model::time::SECOND;
use tioco_model::{Action, Direction, Message, Network, Source, Span, Symbols};
use tioco_run::program::{Settings, Time, open};

fn main() {
    if let Some(time) = std::env::args().find(|word| word == "Real" || word == "Virtual") {
        return answer(&time);
    }
    let span = Span::new(&Source::new("bench", ""), 0..0);
    let mut network = Network::new("Echo", &span);
    for (name, direction) in [("ping", Direction::Input), ("pong", Direction::Output)] {
        let (name, span) = (name.into(), span.clone());
        network.actions.push(Action { name, direction, parameters: Vec::new(), span });
    }
    let (ping, mut symbols) = (Message { action: 0, values: [][..].into() }, Symbols::default());
    for time in [Time::Real, Time::Virtual] {
        let program = std::env::current_exe().unwrap().display().to_string();
        let settings =
            Settings { command: vec![program, format!("{time:?}")], time, ..Settings::default() };
        let mut link = open(&settings, &network, Default::default()).unwrap();
        report(&format!("{time:?}, restart"), 100, || _ = link.start().unwrap());
        report(&format!("{time:?}, round trip"), 10_000, || {
            link.send(&ping, &symbols).unwrap();
            assert!(link.wait(link.now() + SECOND, &mut symbols).unwrap().message().is_some());
        });
    }
}

fn answer(time: &str) {
    for line in std::io::stdin().lock().lines().map_while(Result::ok) {
        if time == "Real" {
            println!("pong");
        } else if line.starts_with("@wait") {
            println!("@at 1 pong");
        }
    }
}

fn report(what: &str, rounds: usize, mut work: impl FnMut()) {
    let round = |_| {
        let began = Instant::now();
        work();
        began.elapsed()
    };
    let mut times: Vec<_> = (0..rounds).map(round).collect();
    times.sort_unstable();
    println!("{what}: {:.1?} at the median", times[rounds / 2]);
}
