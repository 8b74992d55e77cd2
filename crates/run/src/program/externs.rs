//! The user's program that computes a model's `extern fn`s.

use std::path::Path;
use std::sync::mpsc::{Sender, channel};

use tioco_formats::{excerpt, read_word};
use tioco_model::external::Provider;
use tioco_model::{Symbols, Type, Values};

use super::assistant::Assistant;
use super::process::Launcher;
use super::{Patience, Settings};
use crate::LinkError;

type Question = (String, Sender<Result<String, LinkError>>);

/// It is started by the first call, and answers each line with a value.
pub struct ExternProgram(Sender<Question>);

impl ExternProgram {
    /// `None` without words.
    pub fn new(words: &[String], directory: Option<&Path>) -> Option<Self> {
        let launcher = Launcher::new(words, directory)?;
        let (questions, asked) = channel::<Question>();
        // A child dies with the thread that starts it, and callers' threads may be short-lived.
        std::thread::spawn(move || {
            let timeout = Settings::default().timeout();
            let mut assistant =
                Assistant::new(launcher, Patience { timeout, interrupted: Default::default() });
            for (line, reply) in asked {
                _ = reply.send(assistant.ask(&line));
            }
        });
        Some(Self(questions))
    }
}

impl Provider for ExternProgram {
    fn call(&self, line: &str, result: &Type, symbols: &mut Symbols) -> Result<Values, String> {
        let (reply, replied) = channel();
        // If this fails, so does the wait for the reply.
        _ = self.0.send((line.into(), reply));
        let answer = replied.recv().map_err(|why| why.to_string())?;
        let (answer, mut values) = (answer.map_err(|why| why.to_string())?, Values::new());
        read_word(result, &answer, symbols, &mut values).map_err(|why| {
            format!(
                "the extern program answered `{}` with `{}`: {why}",
                excerpt(line),
                excerpt(&answer)
            )
        })?;
        Ok(values)
    }
}
