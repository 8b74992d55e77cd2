use std::path::PathBuf;

use tioco_formats::Alphabet;
use tioco_report::mutation_report;
use tioco_run::suite::score;

use super::generate::EffortArgs;
use super::suite_file::{Selection, SuiteFile};
use super::{Conclusion, Exit};

/// Score a suite against small faults planted in its model
#[derive(clap::Args)]
#[command(after_help = "Example: tioco mutate reader.jsonl --min-score 95")]
pub struct Mutate {
    /// A file that `tioco generate` wrote
    suite: PathBuf,
    /// The share of the mutants that must be killed for a pass
    #[arg(long, value_name = "PERCENT", default_value = "100", value_parser = percent)]
    min_score: f64,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    effort: EffortArgs,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').parse().ok();
    number.filter(|it| (0.0..=100.0).contains(it)).ok_or("expected a number from 0 to 100")
}

impl Mutate {
    pub fn run(self) -> Result<Conclusion, Exit> {
        let mut file = SuiteFile::open(&self.suite)?;
        let models = file.models()?;
        let subject = models.subject().map_err(Exit::of)?;
        let (alphabet, mut tests) = (Alphabet::new(subject.specification()), Vec::new());
        while let Some(line) = file.next_test()? {
            if self.selection.has(&line) {
                tests
                    .push(line.read(&subject, &alphabet).map_err(|error| file.lines.error(error))?);
            }
        }
        file.warn_of_changes();
        let fates = score(&models, &tests, self.effort.limits()).map_err(Exit::of)?;
        Ok(Conclusion::Report(mutation_report(&fates, tests.len(), self.min_score)))
    }
}
