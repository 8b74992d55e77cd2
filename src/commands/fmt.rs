use std::io::{self, Write};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use tioco::Error;
use tioco::files::{decode_strictly, open, read_bounded, write_atomically};
use tioco_model::Verdict;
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
                    io::stdout().write_all(&new).map_err(Error::new)?;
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
            changed.iter().try_for_each(|(path, bytes)| {
                write_atomically(path, |file| file.write_all(bytes))
            })?;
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

    /// The bytes before and after. Those that are not text are refused, since they would be lost.
    fn formatted(&self, path: &Path) -> Result<(Vec<u8>, Vec<u8>), Error> {
        let is_model = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("tio"));
        let name = path.display();
        let old = match is_stream(path) {
            true if self.files.len() > 1 => return Err(Error::new("`-` must be the only file")),
            true => read_bounded(io::stdin(), path)?,
            false if is_model => read_bounded(open(path)?, path)?,
            false => return Err(Error::new(format!("{name} is not a .tio file"))),
        };
        let formatted = tioco_lang::format(&decode_strictly(&old, path)?)?;
        let new = encoded_like(&old, &formatted);
        Ok((old, new))
    }
}

/// With the same byte-order mark, if there is one, and in its encoding.
fn encoded_like(old: &[u8], text: &str) -> Vec<u8> {
    let (encoding, length) = Encoding::for_bom(old).unwrap_or((UTF_8, 0));
    let mut bytes = old[..length].to_vec();
    if encoding == UTF_8 {
        bytes.extend(text.bytes());
    } else {
        let unit = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        bytes.extend(text.encode_utf16().flat_map(unit));
    }
    bytes
}

fn is_stream(path: &Path) -> bool {
    path == Path::new("-")
}
