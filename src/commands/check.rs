use tioco::ModelFile;
use tioco_model::Verdict;
use tioco_report::{Object, Report, headline, plural};

use super::{Conclusion, Exit};
use crate::console;

/// Check a model
#[derive(clap::Args)]
#[command(after_help = "Example: tioco check door.tio")]
pub struct Check {
    /// PATH or PATH:Name
    model: String,
    /// Check only names, types and lints
    #[arg(long)]
    syntax_only: bool,
}

impl Check {
    pub fn run(self) -> Result<Conclusion, Exit> {
        let file = ModelFile::open(&self.model)?;
        if file.name().is_some() {
            file.network()?;
        }
        console::diagnose(&file.warnings);
        let text = format!(
            "names and types are in order, with {}",
            plural(file.warnings.len(), "warning")
        );
        let mut report = Report::new(Verdict::Pass, headline(Verdict::Pass, &text));
        report.json.set(
            "diagnostics",
            file.warnings.iter().map(Object::of_diagnostic).collect::<Vec<_>>(),
        );
        Ok(Conclusion::Report(report))
    }
}
