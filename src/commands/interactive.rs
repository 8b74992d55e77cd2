//! `simulate --interactive`: a prompt at which the user takes the steps.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use tioco::Error;
use tioco::files::{refuse_to_overwrite, write_atomically};
use tioco_engine::semantics::Semantics;
use tioco_engine::{Halt, Walk};
use tioco_formats::Alphabet;
use tioco_model::time::parse_duration;
use tioco_model::{Symbols, Trace};

use super::{Conclusion, Exit};
use crate::console;

const HELP: &str = "\
2           take that step, as soon as it is allowed
badge 42    take an input or an output, with these values
+50ms       let time pass
:undo       take back the last step or wait
:save FILE  save the trace, for `tioco replay`, `monitor` or `draw`
:quit
";

struct Session {
    walk: Walk,
    alphabet: Alphabet,
    symbols: Symbols,
    /// The files of the model.
    paths: Vec<PathBuf>,
}

fn error_of(halt: Halt) -> Error {
    match Exit::of(halt) {
        Exit::Error(error) => error,
        Exit::Limit(reason) => Error::new(reason),
    }
}

/// At a terminal a mistake costs nothing. In a script it ends the command, since the lines after
/// it would mean something else.
pub fn run(semantics: Semantics, seed: u64, paths: Vec<PathBuf>) -> Result<Conclusion, Exit> {
    let network = semantics.network();
    let (alphabet, symbols) = (Alphabet::new(network), network.literals.clone());
    let walk = Walk::new(semantics, seed).map_err(Exit::of)?;
    let mut session = Session { walk, alphabet, symbols, paths };
    let is_terminal = io::stdin().is_terminal();
    let prompt = if is_terminal { "> " } else { "" };
    let greeting = if is_terminal { "Type `:help` for what you can do.\n" } else { "" };
    console::print(&[greeting, &session.view()?, prompt].concat())?;
    for (number, line) in (1..).zip(tioco_run::bounded_lines(io::stdin().lock())) {
        let line = line.map_err(Error::new)?;
        let line = line.trim();
        if matches!(line, ":quit" | ":q") {
            break;
        }
        match session.obey(line) {
            Ok(answer) => console::print(&answer)?,
            Err(error) if is_terminal => console::diagnose(&error.0),
            Err(error) => {
                return Err(Error::new(format!("line {number} of the input: {error}")).into());
            }
        }
        console::print(prompt)?;
    }
    Ok(Conclusion::Quiet)
}

impl Session {
    fn view(&mut self) -> Result<String, Error> {
        let options = self.walk.options(None).map_err(error_of)?;
        let longest = self.walk.longest_delay().map_err(error_of)?;
        Ok(tioco_report::of_walk(&self.walk, &options, longest, &self.symbols))
    }

    fn obey(&mut self, line: &str) -> Result<String, Error> {
        match line.split_once(' ').unwrap_or((line, "")) {
            ("", _) => {}
            (":help" | "?", _) => return Ok(HELP.into()),
            (":save", "") => return Err(Error::new("name a file, as in `:save run.jsonl`")),
            (":save", path) => return self.save(Path::new(path.trim())),
            (":undo", _) if self.walk.undo() => {}
            (":undo", _) => return Err(Error::new("this is the start")),
            _ if line.starts_with(':') => {
                return Err(Error::new(format!("`{line}` is not a command: type `:help`")));
            }
            _ => match line.strip_prefix('+') {
                Some(delay) => self.wait(delay)?,
                None => self.take(line)?,
            },
        }
        self.view()
    }

    fn wait(&mut self, delay: &str) -> Result<(), Error> {
        match self.walk.wait(parse_duration(delay).map_err(Error::new)?).map_err(error_of)? {
            true => Ok(()),
            false => Err(Error::new(format!("the model does not let {} pass", delay.trim()))),
        }
    }

    fn take(&mut self, line: &str) -> Result<(), Error> {
        let option = match line.parse::<usize>() {
            Ok(number) => {
                let options = self.walk.options(None).map_err(error_of)?;
                let option = options.get(number.wrapping_sub(1)).cloned();
                option.ok_or_else(|| Error::new(format!("there is no step {number}")))?
            }
            Err(_) => {
                let message =
                    self.alphabet.parse_line(line, &mut self.symbols).map_err(Error::new)?;
                let options = self.walk.options(Some(&message)).map_err(error_of)?;
                let option = options.into_iter().next();
                option
                    .ok_or_else(|| Error::new(format!("the model does not allow `{line}` here")))?
            }
        };
        self.walk.take(&option).map_err(error_of)
    }

    fn save(&self, path: &Path) -> Result<String, Error> {
        refuse_to_overwrite(path, &self.paths)?;
        let network = self.walk.semantics().network();
        let trace = Trace { records: self.walk.run().records(network), ..Trace::default() };
        write_atomically(path, |file| {
            tioco_formats::write_trace(file, network, &self.symbols, &trace, None)
        })?;
        Ok(format!("saved {}\n", path.display()))
    }
}
