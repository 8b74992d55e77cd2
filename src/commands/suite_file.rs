//! Reading suites and results: JSON Lines whose first line says what they are.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use tioco::files::{open, read_source};
use tioco::{Error, Sources};
use tioco_generate::{Header, SourceText, TestLine};
use tioco_run::Models;

use super::Exit;
use super::judging::JudgingArgs;

const MAX_LINE_BYTES: u64 = 512 << 20;
pub const SUITE: &str = "tioco_suite";
pub const RESULTS: &str = "tioco_results";

/// For a command that reads the file twice.
pub fn refuse_stream(path: &Path) -> Result<(), Error> {
    match std::fs::metadata(path) {
        Ok(own) if !own.is_file() && !own.is_dir() => {
            Err(Error::new(format!("{} is a pipe or a device: name a file", path.display())))
        }
        _ => Ok(()),
    }
}

/// The lines of a file that are not blank.
pub struct Lines {
    path: PathBuf,
    reader: BufReader<File>,
    number: usize,
    text: String,
}

impl Lines {
    /// Stands on the first line.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let reader = BufReader::new(open(path)?);
        let mut lines = Self { path: path.into(), reader, number: 0, text: String::new() };
        lines.advance()?;
        Ok(lines)
    }

    pub fn advance(&mut self) -> Result<bool, Error> {
        loop {
            self.number += 1;
            let bytes = self.read_line().map_err(|error| self.error(error))?;
            self.text = match String::from_utf8(bytes) {
                Ok(text) => text,
                // It ends within a character, so it is no JSON whatever stands in for that.
                Err(error) if error.utf8_error().error_len().is_none() => {
                    String::from_utf8_lossy(error.as_bytes()).into()
                }
                Err(_) => return Err(self.error("this is not UTF-8")),
            };
            if self.text.is_empty() || !self.text().is_empty() {
                return Ok(!self.text.is_empty());
            }
        }
    }

    /// A line that is plainly no JSON object is not read to its end.
    fn read_line(&mut self) -> io::Result<Vec<u8>> {
        const START: usize = 1 << 12;
        let mut bytes = std::mem::take(&mut self.text).into_bytes();
        bytes.clear();
        self.reader.by_ref().take(START as u64).read_until(b'\n', &mut bytes)?;
        if bytes.len() == START && !bytes.ends_with(b"\n") {
            if !bytes.contains(&b'{') {
                return Err(io::Error::other("this is not JSON Lines, as suites and results are"));
            }
            self.reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)?;
        }
        match bytes.len() as u64 > MAX_LINE_BYTES {
            true => Err(io::Error::other("the line is longer than the limit of 512 MiB")),
            false => Ok(bytes),
        }
    }

    pub fn text(&self) -> &str {
        self.text.trim_start_matches('\u{feff}').trim()
    }

    /// Whether the line has its end, as one does that was written whole.
    pub fn is_whole(&self) -> bool {
        self.text.ends_with('\n')
    }

    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::new(format!("{}:{}: {message}", self.path.display(), self.number))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_str(self.text()).map_err(|error| {
            if error.is_eof() && !self.is_whole() && !self.text.is_empty() {
                return self.error("the file is cut short within this line");
            }
            let text = error.to_string();
            self.error(text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause))
        })
    }

    /// The version of the format, if the first line has it under this key.
    pub fn version(&self, key: &str) -> Option<u64> {
        self.parse::<serde_json::Value>().ok()?.get(key)?.as_u64()
    }

    /// `what` completes "this is not …".
    pub fn header<T: DeserializeOwned>(
        &self,
        key: &str,
        known: u32,
        what: &str,
    ) -> Result<T, Error> {
        match self.version(key) {
            None if self.text().starts_with(&format!("{{\"{key}\"")) => self.parse(),
            None => Err(self.error(format!("this is not {what}"))),
            Some(version) if version == u64::from(known) => self.parse(),
            Some(version) => Err(self.error(format!(
                "this has format {version}, and this tioco reads only format {known}"
            ))),
        }
    }
}

/// Which tests of a suite to take.
#[derive(clap::Args, Debug)]
pub struct Selection {
    /// Only the tests with these numbers, as in '3,10-12'
    #[arg(long = "test", value_name = "NUMBERS", value_delimiter = ',', value_parser = numbers)]
    tests: Vec<(usize, usize)>,
    /// Only the tests with this text in a goal, an input or an output; repeat for alternatives
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
}

fn numbers(text: &str) -> Result<(usize, usize), &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range = first.trim().parse().ok().zip(last.trim().parse().ok());
    range.filter(|(first, last)| first <= last).ok_or("expected a number, or a range such as 10-12")
}

impl Selection {
    pub fn has(&self, test: &TestLine) -> bool {
        let actions = test.steps.iter().flat_map(|step| step.input.iter().chain(&step.output));
        let calls = test.formula.iter().flatten().flat_map(|step| step.texts());
        let mut texts = test
            .goals
            .iter()
            .map(|reach| &reach.goal)
            .chain(&test.intention)
            .chain(actions)
            .chain(calls);
        (self.tests.is_empty()
            || self.tests.iter().any(|&(first, last)| (first..=last).contains(&test.test)))
            && (self.filter.is_empty()
                || texts.any(|text| self.filter.iter().any(|part| text.contains(part))))
    }

    pub fn describe(&self) -> String {
        let tests = self.tests.iter().map(|(first, last)| format!("--test {first}-{last}"));
        tests
            .chain(self.filter.iter().map(|text| format!("--filter {text}")))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

pub struct SuiteFile {
    pub header: Header,
    pub lines: Lines,
    /// The number of the last test.
    previous: usize,
}

impl SuiteFile {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let lines = Lines::open(path)?;
        let header: Header =
            lines.header(SUITE, Header::VERSION, "a suite; `tioco generate` writes one")?;
        if header.hash != hash_of(&header.sources) {
            return Err(
                lines.error("the suite's copy of its model has been edited: generate it again")
            );
        }
        Ok(Self { header, lines, previous: 0 })
    }

    pub fn next_test(&mut self) -> Result<Option<TestLine>, Error> {
        let Some(test) =
            self.lines.advance()?.then(|| self.lines.parse::<TestLine>()).transpose()?
        else {
            return Ok(None);
        };
        if test.test <= std::mem::replace(&mut self.previous, test.test) {
            return Err(self.lines.error("the numbers of the tests must ascend from 1"));
        }
        Ok(Some(test))
    }

    /// Read from the suite's own copies.
    pub fn models(&self) -> Result<Models, Exit> {
        let Header { model, purpose, options, sources, .. } = &self.header;
        let judging: JudgingArgs =
            serde_json::from_value(options.clone()).map_err(|error| self.lines.error(error))?;
        judging.models(model, purpose.as_deref(), true, &mut Sources::sealed(sources))
    }

    pub fn context(&self) -> Result<tioco_coopn::net::Net, Error> {
        tioco::ContextFile::open(
            &self.header.model,
            None,
            &mut Sources::sealed(&self.header.sources),
        )?
        .net()
    }

    /// The model's files, as far as they are found from here or from the suite's folder.
    pub fn originals(&self) -> impl Iterator<Item = (PathBuf, &SourceText)> {
        self.header.sources.iter().filter_map(|source| {
            let folders = self.lines.path.ancestors().skip(1).take(1);
            let mut paths =
                [Path::new("")].into_iter().chain(folders).map(|folder| folder.join(&source.path));
            Some((paths.find(|path| path.is_file())?, source))
        })
    }

    /// Gives the files of the model that differ from the suite's copies.
    pub fn warn_of_changes(&self) -> Vec<String> {
        let changed = self.changed();
        for path in &changed {
            crate::console::warn(format!(
                "{path} has changed since the suite was generated: generate it again"
            ));
        }
        changed
    }

    fn changed(&self) -> Vec<String> {
        let differs = |(path, copy): &(PathBuf, &SourceText)| {
            read_source(path).is_ok_and(|source| source.text.lines().ne(copy.text.lines()))
        };
        self.originals().filter(differs).map(|(path, _)| path.display().to_string()).collect()
    }
}

pub fn hash_of(sources: &[SourceText]) -> String {
    let mut hasher = blake3::Hasher::new();
    for source in sources {
        hasher.update(blake3::hash(source.text.as_bytes()).as_bytes());
    }
    hasher.finalize().to_string()
}
