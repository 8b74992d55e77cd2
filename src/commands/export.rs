use std::path::PathBuf;

use tioco::files::{refuse_to_overwrite, write_atomically};
use tioco::{Error, ModelFile};
use tioco_formats::{tck, uppaal};
use tioco_model::Verdict;
use tioco_report::{Report, headline};

use super::{Conclusion, Exit};

/// Write a model in another tool's format, or as one component
#[derive(clap::Args)]
#[command(after_help = "Example: tioco export door.tio -o door.xml")]
pub struct Export {
    /// PATH or PATH:Name
    model: String,
    /// The file to write: .xml for UPPAAL, .tck for TChecker, .tio for one flat component
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl Export {
    pub fn run(self) -> Result<Conclusion, Exit> {
        let file = ModelFile::open(&self.model)?;
        refuse_to_overwrite(&self.output, &file.paths)?;
        let network = file.network()?;
        let text = match self.output.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("xml") => uppaal::write(&network)?,
            Some("tck") => tck::write(&network)?,
            Some("tio") => tioco_lang::write_flattened(&network)?,
            _ => {
                return Err(Error::new(
                    "the file's name must end in .xml, .tck or .tio, which tells the format",
                )
                .into());
            }
        };
        write_atomically(&self.output, |file| file.write_all(text.as_bytes()))?;
        let text = headline(
            Verdict::Pass,
            &format!("wrote {} to {}", network.name, self.output.display()),
        );
        Ok(Conclusion::Report(Report::new(Verdict::Pass, text)))
    }
}
