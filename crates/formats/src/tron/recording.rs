//! A TRON trace read as a log, with its times as they stand.

use std::io::BufRead;

use tioco_model::time::MAX_DURATION;
use tioco_model::{Nanos, Network, Observed, Record, Symbols};

use super::{Call, Command, Expected, Script};
use crate::log::of_fault;
use crate::{Alphabet, Content, Entry, Key, Log, LogError};

pub struct Recording<R> {
    script: Script<R>,
    alphabet: Alphabet,
    unit: Nanos,
    ignored: Vec<String>,
    now: Nanos,
}

impl<R: BufRead> Recording<R> {
    /// `script` is past its preamble. The actions named in `ignored` count as silence.
    pub fn new(script: Script<R>, network: &Network, unit: Nanos, ignored: Vec<String>) -> Self {
        Self { script, alphabet: Alphabet::new(network), unit, ignored, now: 0 }
    }

    fn content(&mut self, command: Command) -> Result<Content, String> {
        match command {
            Command::Delay(when, _) => {
                let (first, last) = when.from(self.now);
                if first != last {
                    return Err(
                        "a log has exact times: run a trace that leaves a choice with `tioco tron`"
                            .into(),
                    );
                } else if first < self.now {
                    return Err("time runs backwards".into());
                } else if first > MAX_DURATION {
                    return Err("the trace is past the limit of nine years".into());
                }
                self.now = first;
                Ok(Content::Record(Record::at(first, Observed::Silence)))
            }
            Command::Output(call) => self.event(&call),
            Command::Input(expected) => match &expected[..] {
                [Expected { call: Some(call), when: None }] => self.event(call),
                _ => Err("a log has one event in an `input`, and its time in a `delay`".into()),
            },
        }
    }

    fn event(&self, call: &Call) -> Result<Content, String> {
        let silence = Record::at(self.now, Observed::Silence);
        let covers = |own: &String| {
            let family = call.channel.split('[').next();
            *own == call.channel
                || Some(&**own) == family
                || own == "*" && self.alphabet.get(&call.channel).is_none()
        };
        match call.to_message(&self.alphabet) {
            _ if self.ignored.iter().any(covers) => Ok(Content::Record(silence)),
            Ok(message) => Ok(Content::Record(Record::at(self.now, Observed::Message(message)))),
            Err(error) => of_fault(&self.alphabet, silence, error),
        }
    }
}

impl<R: BufRead> Log for Recording<R> {
    fn next(&mut self, _: &mut Symbols) -> Result<Option<Entry>, LogError> {
        let Some(command) = self.script.command(self.unit)? else { return Ok(None) };
        let content = self.content(command).map_err(|why| self.script.error(why))?;
        Ok(Some(Entry { line: self.script.line(), key: Key::new(), content }))
    }
}
