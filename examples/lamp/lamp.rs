//! The lamp of `lamp.tio`, as a loop around one timer.

#[path = "../../adapters/rust/tioco.rs"]
mod tioco;

use std::time::Duration;

use tioco::{Event, Tioco};

#[derive(PartialEq)]
enum State {
    Dark,
    Lit,
    Fading,
}

fn main() {
    let (mut tioco, mut state, mut timer) = (Tioco::open(), State::Dark, None);
    loop {
        match tioco.receive(timer) {
            Event::Timeout if state == State::Lit => {
                tioco.emit("blink");
                state = State::Fading;
                timer = timer.map(|due| due + Duration::from_millis(100));
            }
            Event::Timeout => {
                tioco.emit("off");
                (state, timer) = (State::Dark, None);
            }
            Event::Input(line) => {
                let Some(Ok(seconds)) = line.strip_prefix("press ").map(str::parse) else {
                    continue;
                };
                if state == State::Dark {
                    tioco.emit("on");
                }
                (state, timer) = (State::Lit, Some(tioco.now() + Duration::from_secs(seconds)));
            }
            Event::End => return,
        }
    }
}
