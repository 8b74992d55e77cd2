//! `--html`, for every command that has it.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use tioco::Error;
use tioco::files::{refuse_to_overwrite, write_atomically};
use tioco_report::Page;
use tioco_run::Judge;

use super::Conclusion;

#[derive(clap::Args, Default)]
pub struct HtmlArgs {
    /// Write a report for a browser, as one file that works offline
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    html: Option<PathBuf>,
    #[arg(skip)]
    page: Mutex<Page>,
}

impl HtmlArgs {
    pub fn path(&self) -> Option<&PathBuf> {
        self.html.as_ref()
    }

    pub fn spare(&self, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<(), Error> {
        self.html.as_ref().map_or(Ok(()), |path| refuse_to_overwrite(path, inputs))
    }

    /// Makes the judge keep what it sees from now on, if a report is wanted.
    pub fn watch(&self, judge: &mut Judge) {
        if self.html.is_some() {
            judge.record();
        }
    }

    /// Does nothing unless a report is wanted.
    pub fn add(&self, add: impl FnOnce(&mut Page)) {
        if self.html.is_some() {
            add(&mut self.page.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }

    /// If the file cannot be written, the result is still shown, with the status of an error.
    pub fn write(&self, title: &str, conclusion: Conclusion) -> Conclusion {
        let (Some(path), Conclusion::Report(report) | Conclusion::ModelError(report)) =
            (&self.html, &conclusion)
        else {
            return conclusion;
        };
        let text = self.page.lock().unwrap_or_else(PoisonError::into_inner).render(title, report);
        conclusion.unless(write_atomically(path, |file| file.write_all(text.as_bytes())))
    }
}
