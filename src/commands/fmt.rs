use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tioco::Error;
use tioco::files::write_atomically;
use tioco_model::{Source, Verdict};
use tioco_report::{Report, headline, plural};

use super::{Conclusion, Exit};

/// Lay out .tio files in the standard way
#[derive(clap::Args)]
#[command(after_help = "Example: tioco fmt --check *.tio")]
pub struct Fmt {
    /// The files to change in place; `-` copies standard input to standard output
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Change nothing, and fail if a file would change
    #[arg(long)]
    check: bool,
}

impl Fmt {
    pub fn run(self) -> Result<Conclusion, Exit> {
        // Nothing is written unless every file can be read.
        let (mut changed, mut errors) = (Vec::new(), Vec::new());
        for path in &self.files {
            match self.formatted(path) {
                Ok((_, new)) if is_stream(path) && !self.check => {
                    io::stdout().write_all(new.as_bytes()).map_err(Error::new)?;
                    return Ok(Conclusion::Quiet);
                }
                Ok((old, new)) => changed.extend((old != new).then_some((path, new))),
                Err(error) => errors.extend(error.0),
            }
        }
        if !errors.is_empty() {
            return Err(errors.into());
        }
        if !self.check {
            changed.iter().try_for_each(|(path, text)| replace(path, text))?;
        }
        let names: Vec<_> = changed.iter().map(|(path, _)| path.display().to_string()).collect();
        let (verdict, text) = match (names.is_empty(), self.check) {
            (true, _) => {
                (Verdict::Pass, format!("{} already formatted", plural(self.files.len(), "file")))
            }
            (false, true) => (Verdict::Fail, format!("not formatted: {}", names.join(", "))),
            (false, false) => (Verdict::Pass, format!("formatted {}", names.join(", "))),
        };
        let mut report = Report::new(verdict, headline(verdict, &text));
        report.json.set("files", names);
        Ok(Conclusion::Report(report))
    }

    /// The text before and after. Bytes that are not UTF-8 are refused, since they would be lost.
    fn formatted(&self, path: &Path) -> Result<(String, String), Error> {
        let is_model = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("tio"));
        let text = match is_stream(path) {
            true if self.files.len() > 1 => return Err(Error::new("`-` must be the only file")),
            true => io::read_to_string(io::stdin()),
            false if is_model => fs::read_to_string(path),
            false => return Err(Error::new(format!("{} is not a .tio file", path.display()))),
        };
        let name = path.display();
        let text = text.map_err(|error| Error::new(format!("cannot read {name}: {error}")))?;
        let formatted = tioco_lang::format(&Source::new(name.to_string(), &text))?;
        Ok((text, formatted))
    }
}

fn is_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// A link stays a link, and the file keeps its permissions.
fn replace(path: &Path, text: &str) -> Result<(), Error> {
    let failed = |error| Error::new(format!("cannot write {}: {error}", path.display()));
    let target = path.canonicalize().map_err(failed)?;
    let permissions = target.metadata().map_err(failed)?.permissions();
    write_atomically(&target, |file| file.write_all(text.as_bytes()))?;
    fs::set_permissions(&target, permissions).map_err(failed)
}
