//! A model played as a program: in-process, or over lines as any other program speaks them.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use tioco_engine::{Halt, Player};
use tioco_formats::Alphabet;
use tioco_model::time::MAX_DURATION;
use tioco_model::{Direction, Message, Nanos, Symbols};

use crate::{Answer, LinkError, VirtualProgram};

/// A player for a [`Lockstep`](crate::Lockstep) link to a specification with the same actions.
pub struct Simulated {
    player: Player,
    /// For each action of the specification, the player's namesake, and the reverse.
    inward: Vec<Option<usize>>,
    outward: Vec<Option<usize>>,
}

impl Simulated {
    pub fn new(player: Player, specification: &tioco_model::Network) -> Self {
        let own = player.semantics().network();
        let namesakes = |from: &tioco_model::Network, to: &tioco_model::Network| {
            from.actions.iter().map(|action| to.visible_action(&action.name)).collect()
        };
        Self {
            inward: namesakes(specification, own),
            outward: namesakes(own, specification),
            player,
        }
    }

    pub(crate) fn player(&self) -> &Player {
        &self.player
    }
}

impl VirtualProgram for Simulated {
    fn reset(&mut self) -> Result<(), LinkError> {
        self.player.reset().map_err(link_error)
    }

    fn input(&mut self, input: &Message, _: &Symbols) -> Result<(), LinkError> {
        let Some(action) = self.inward[input.action] else { return Ok(()) };
        self.player
            .input(&Message { action, values: input.values.clone() })
            .map(drop)
            .map_err(link_error)
    }

    fn silent_for(&mut self) -> Result<Option<Nanos>, LinkError> {
        Ok(Some(self.player.next_step_in().map_err(link_error)?.unwrap_or(Nanos::MAX)))
    }

    fn wait(&mut self, at_most: Nanos, symbols: &mut Symbols) -> Result<Answer, LinkError> {
        let Some((delay, output)) = self.player.wait(at_most, symbols).map_err(link_error)? else {
            return Ok(Answer::Idle);
        };
        let network = self.player.semantics().network();
        Ok(match self.outward[output.action] {
            Some(action) => Answer::Output { delay, message: Message { action, ..output } },
            None => {
                let line = network.actions[output.action].to_line(&output.values, symbols);
                Answer::Misbehaviour {
                    delay,
                    text: format!("sent `{line}`, which is not an output of the specification"),
                }
            }
        })
    }
}

fn link_error(halt: Halt) -> LinkError {
    match halt {
        Halt::Error(error) => LinkError::Setup(error.to_string()),
        Halt::Limit(reason) => LinkError::Limit(reason.into()),
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error(transparent)]
    Model(#[from] Halt),
    #[error("line {line} of the input: {message}")]
    Input { line: usize, message: String },
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// As [`BufRead::lines`], but a line that never ends is an error before it fills the memory.
pub fn bounded_lines(mut input: impl BufRead) -> impl Iterator<Item = io::Result<String>> {
    const MAX_LINE: u64 = 16 << 20;
    std::iter::from_fn(move || {
        let mut line = String::new();
        match input.by_ref().take(MAX_LINE).read_line(&mut line) {
            Ok(0) => None,
            Ok(length) if length as u64 == MAX_LINE => {
                Some(Err(io::Error::other("a line of the input is over the limit of 16 MiB")))
            }
            read => Some(read.map(|_| line.trim_start_matches('\u{feff}').trim_end().into())),
        }
    })
}

/// Plays a model over lines. Inputs that it does not specify are ignored, and told to `ignored`.
pub struct Server<'a, W> {
    player: Player,
    alphabet: Alphabet,
    symbols: Symbols,
    output: W,
    line: usize,
    ignored: &'a mut dyn FnMut(&str),
}

impl<'a, W: Write> Server<'a, W> {
    pub fn new(player: Player, output: W, ignored: &'a mut dyn FnMut(&str)) -> Self {
        let network = player.semantics().network();
        Self {
            alphabet: Alphabet::new(network),
            symbols: network.literals.clone(),
            player,
            output,
            line: 0,
            ignored,
        }
    }

    /// Answers `@wait` and `@next` until the input ends.
    pub fn serve_virtual(mut self, input: impl BufRead) -> Result<(), ServeError> {
        for line in bounded_lines(input) {
            let line = line?;
            self.line += 1;
            if line.trim() == "@next" {
                let next = self.player.next_step_in()?;
                writeln!(
                    self.output,
                    "{}",
                    next.map_or("@never".into(), |it| format!("@in {it}"))
                )?;
                self.output.flush()?;
                continue;
            }
            let Some(wait) = line.trim().strip_prefix("@wait") else {
                self.take(&line)?;
                continue;
            };
            let at_most = wait.trim().parse().ok().filter(|wait| (0..=MAX_DURATION).contains(wait));
            let at_most =
                at_most.ok_or_else(|| self.error("`@wait` takes a number of nanoseconds"))?;
            match self.player.wait(at_most, &mut self.symbols)? {
                Some((delay, output)) => self.say(&format!("@at {delay} "), &output)?,
                None => self.output.write_all(b"@idle\n").and_then(|()| self.output.flush())?,
            }
        }
        Ok(())
    }

    /// Follows the wall clock until the input ends.
    pub fn serve_real(mut self, input: impl BufRead + Send + 'static) -> Result<(), ServeError> {
        let (sender, lines) = mpsc::sync_channel(1024);
        std::thread::spawn(move || bounded_lines(input).try_for_each(|line| sender.send(line)));
        let (start, mut played) = (Instant::now(), 0);
        loop {
            let next = self.player.next_step_in()?.unwrap_or(MAX_DURATION);
            let received = lines.recv_timeout(
                Duration::from_nanos((played + next) as u64).saturating_sub(start.elapsed()),
            );
            let now = start.elapsed().as_nanos() as Nanos;
            while let Some((delay, output)) = self.player.wait(now - played, &mut self.symbols)? {
                played += delay;
                self.say("", &output)?;
            }
            played = now;
            match received {
                Ok(line) => {
                    self.line += 1;
                    self.take(&line?)?;
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
        }
    }

    fn take(&mut self, line: &str) -> Result<(), ServeError> {
        let line = line.trim();
        if line.is_empty() {
            return Ok(());
        }
        if line.starts_with("@wait") {
            return Err(self.error("`@wait` needs `--time virtual`"));
        }
        let input =
            self.alphabet.parse_line(line, &mut self.symbols).map_err(|error| self.error(error))?;
        let action = self.alphabet.action(input.action);
        if action.direction != Direction::Input {
            return Err(self.error(format!("`{}` is an output", action.name)));
        }
        if !self.player.input(&input)? {
            (self.ignored)(line);
        }
        Ok(())
    }

    fn say(&mut self, prefix: &str, output: &Message) -> io::Result<()> {
        let line = self.alphabet.action(output.action).to_line(&output.values, &self.symbols);
        self.output.write_all(format!("{prefix}{line}\n").as_bytes())?;
        self.output.flush()
    }

    fn error(&self, message: impl ToString) -> ServeError {
        ServeError::Input { line: self.line, message: message.to_string() }
    }
}
