use std::io::BufReader;
use std::path::PathBuf;

use tioco::files::{self, refuse_to_overwrite, refuse_to_share};
use tioco_report::RunReport;

use super::html::HtmlArgs;
use super::judging::{JudgingArgs, Opened, conclude, save_asked_trace};
use super::{Conclusion, Exit, context};
use crate::console;
use crate::program_args::ProgramArgs;

/// Repeat a recorded run against a program
#[derive(clap::Args)]
#[command(after_help = "Example: tioco replay door.tio:Reader Reader-7.trace.jsonl -- ./reader")]
pub struct Replay {
    /// PATH or PATH:Name
    model: String,
    /// A trace that tioco saved, or a log
    #[arg(value_name = "TRACE")]
    recorded: PathBuf,
    /// Save the new run here
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    html: HtmlArgs,
    #[command(flatten)]
    judging: JudgingArgs,
    #[command(flatten)]
    program: ProgramArgs,
}

impl Replay {
    pub fn run(mut self) -> Result<Conclusion, Exit> {
        self.judging.env = self.judging.env.take().or(self.program.project()?.test.env);
        if tioco::ContextFile::is_meant(&self.model) {
            context::refuse_interface(&self.judging)?;
            let outputs = context::Outputs { html: &self.html, trace: self.trace.as_ref() };
            return context::replay(&self.model, &self.recorded, &self.program, &outputs);
        }
        let Opened { mut judge, paths } = self.judging.open(&self.model, None, true)?;
        self.html
            .spare(paths.iter().chain([&self.recorded]).cloned().chain(self.program.paths()))?;
        refuse_to_share(self.trace.iter().chain(self.html.path()))?;
        if let Some(trace) = &self.trace {
            refuse_to_overwrite(
                trace,
                paths.into_iter().chain(self.program.paths()).chain([self.recorded.clone()]),
            )?;
        }
        let (file, name) =
            (BufReader::new(files::open(&self.recorded)?), self.recorded.display().to_string());
        let mut symbols = judge.network().literals.clone();
        let recorded = tioco_formats::read_trace(file, &name, judge.network(), &mut symbols)?;

        let mut link = self.program.open(judge.network(), console::interruption()?)?;
        let outcome = tioco_run::replay(&mut judge, &mut *link, &recorded, &symbols)?;
        drop(link);
        let (saved, written) = save_asked_trace(self.trace.as_deref(), &judge, &outcome, None);
        let (outcome, judge, saved) = (&outcome, &judge, saved.as_deref());
        let report = RunReport { outcome, judge, seed: None, log: None, saved };
        Ok(conclude("replay", &report, &self.html).unless(written))
    }
}
