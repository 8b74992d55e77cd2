use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::ValueEnum;
use tioco::files::{refuse_to_overwrite, refuse_to_share};
use tioco::{Error, Sources};
use tioco_engine::coverage::Criterion;
use tioco_generate::cover;
use tioco_model::Nanos;
use tioco_model::time::parse_duration;
use tioco_report::RunReport;
use tioco_run::{Judge, Progress, TestOptions};

use super::html::HtmlArgs;
use super::judging::{JudgingArgs, conclude, save_asked_trace, save_trace};
use super::{Conclusion, Exit};
use crate::console;
use crate::program_args::ProgramArgs;

/// Test a running program against a model
#[derive(clap::Args)]
#[command(after_help = "Example: tioco test door.tio:Reader --time virtual -- python3 reader.py")]
pub struct Test {
    /// PATH or PATH:Name [default: the project's model]
    model: Option<String>,
    /// Steer towards this purpose; a run that never reaches it is inconclusive
    #[arg(long, value_name = "NAME")]
    purpose: Option<String>,
    /// A run that leaves any of these uncovered is inconclusive
    #[arg(long, value_name = "GOALS", ignore_case = true)]
    require_cover: Option<Cover>,
    /// Repeat the choices of an earlier run [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Stop after this many inputs, outputs and waits [default: 3000, within 10s of real time]
    #[arg(long, value_name = "N")]
    steps: Option<u64>,
    /// Stop after this long on the test's clock
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    duration: Option<Nanos>,
    /// Report a failure as it was found
    #[arg(long)]
    no_shrink: bool,
    /// How long to spend on reducing a failure
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "10s")]
    shrink_time: Nanos,
    /// Save the last episode here [default: MODEL-SEED.trace.jsonl, if it fails or is cut short]
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// For a CO-OPN context: the most calls in one stimulus [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=6))]
    simultaneous: Option<u8>,
    #[command(flatten)]
    html: HtmlArgs,
    #[command(flatten)]
    judging: JudgingArgs,
    #[command(flatten)]
    program: ProgramArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Cover {
    States,
    Edges,
    /// Each bound that the tester controls; generated tests go for them after the online test
    Boundaries,
    /// Each pair of edges that synchronise; likewise
    Interactions,
}

impl Cover {
    fn online(self) -> Option<Criterion> {
        match self {
            Self::States => Some(Criterion::States),
            Self::Edges => Some(Criterion::Edges),
            Self::Boundaries | Self::Interactions => None,
        }
    }

    fn generated(self) -> Option<cover::Criterion> {
        match self {
            Self::States | Self::Edges => None,
            Self::Boundaries => Some(cover::Criterion::Boundaries),
            Self::Interactions => Some(cover::Criterion::Interactions),
        }
    }
}

impl Test {
    pub fn run(mut self) -> Result<Conclusion, Exit> {
        let model = self.fill_in_from_project()?;
        if tioco::ContextFile::is_meant(&model) {
            return self.run_on_context(&model);
        } else if self.simultaneous.is_some() {
            return Err(Error::new("`--simultaneous` is for CO-OPN contexts only").into());
        }
        let generated = self.require_cover.and_then(Cover::generated);
        if generated.is_some() && self.purpose.is_some() {
            let reason = "with a purpose, `--require-cover` takes `states` or `edges`";
            return Err(Error::new(reason).into());
        }
        let mut sources = Sources::default();
        let models = self.judging.models(&model, self.purpose.as_deref(), true, &mut sources)?;
        let generated = generated.map(|criterion| (criterion, models.clone()));
        let (mut judge, paths) = (Judge::new(models).map_err(Exit::of)?, sources.paths());
        refuse_to_share(self.trace.iter().chain(self.html.path()))?;
        self.html.spare(paths.iter().cloned().chain(self.program.paths()))?;
        self.html.watch(&mut judge);
        if let Some(trace) = &self.trace {
            refuse_to_overwrite(trace, paths.into_iter().chain(self.program.paths()))?;
        }
        let options = TestOptions {
            seed: self.seed.unwrap_or_else(new_seed),
            steps: self.steps,
            duration: self.duration,
            require_cover: self.require_cover.and_then(Cover::online),
            shrink_time: (!self.no_shrink).then_some(Duration::from_nanos(self.shrink_time as u64)),
        };
        let mut link = self.program.open(judge.network(), console::interruption()?)?;
        let mut outcome =
            tioco_run::test(&mut judge, &mut *link, &options, &mut progress(options.seed))?;
        if let Some((criterion, models)) = generated.filter(|_| outcome.finding.is_none()) {
            outcome = tioco_run::cover_after(outcome, (models, &mut judge), &mut *link, criterion)?;
        }
        drop(link);

        let is_telling =
            outcome.finding.is_some() && !outcome.is_complete && !outcome.trace.records.is_empty();
        let (seed, usual) = (Some(options.seed), trace_path(&judge.network().name, options.seed));
        let (saved, written) = match &self.trace {
            None if is_telling => (save_trace(&usual, &judge, &outcome, seed), Ok(())),
            path => save_asked_trace(path.as_deref(), &judge, &outcome, seed),
        };
        let (outcome, judge, saved) = (&outcome, &judge, saved.as_deref());
        let report = RunReport { outcome, judge, seed, log: None, saved };
        Ok(conclude("test", &report, &self.html).unless(written))
    }

    fn run_on_context(&self, model: &str) -> Result<Conclusion, Exit> {
        let wants_states = matches!(self.require_cover, Some(Cover::States));
        super::context::refuse([
            ("purpose", self.purpose.is_some()),
            ("require-cover states", wants_states),
            ("require-cover boundaries", matches!(self.require_cover, Some(Cover::Boundaries))),
            ("require-cover interactions", matches!(self.require_cover, Some(Cover::Interactions))),
        ])?;
        super::context::refuse_interface(&self.judging)?;
        let span = |nanos: Nanos| Duration::from_nanos(nanos as u64);
        let walks = tioco_run::context::Walks {
            seed: self.seed.unwrap_or_else(new_seed),
            steps: self.steps.unwrap_or(if self.duration.is_some() { u64::MAX } else { 3000 }),
            duration: self.duration.map(span),
            simultaneous: self.simultaneous.map_or(1, usize::from),
            shrink_time: (!self.no_shrink).then(|| span(self.shrink_time)),
        };
        let outputs = super::context::Outputs { html: &self.html, trace: self.trace.as_ref() };
        super::context::test(model, &self.program, &walks, self.require_cover.is_some(), &outputs)
    }

    /// Options override the project. Gives the model.
    fn fill_in_from_project(&mut self) -> Result<String, Error> {
        let project = self.program.project()?;
        let test = project.test;
        self.require_cover = self.require_cover.or(test.require_cover.map(|own| match own.0 {
            Criterion::States => Cover::States,
            Criterion::Edges => Cover::Edges,
        }));
        self.purpose = self.purpose.take().or(test.purpose);
        self.judging.env = self.judging.env.take().or(test.env);
        self.seed = self.seed.or(test.seed);
        if self.steps.is_none() && self.duration.is_none() {
            (self.steps, self.duration) = (test.steps, test.duration.map(|duration| duration.0));
        }
        self.no_shrink |= test.shrink == Some(false);
        self.model
            .take()
            .or(project.system.model)
            .ok_or_else(|| Error::new("name a model, or a project that has one"))
    }
}

/// Where a trace goes unless a file is named.
pub fn trace_path(model: &str, seed: u64) -> PathBuf {
    let name = model.replace(|letter: char| !letter.is_alphanumeric(), "_");
    format!("{name}-{seed}.trace.jsonl").into()
}

/// Short enough to type.
pub fn new_seed() -> u64 {
    RandomState::new().hash_one(()) % 1_000_000
}

fn progress(seed: u64) -> impl FnMut(Progress) {
    let (line, mut shown) = (console::progress_line(), Instant::now());
    let is_hidden = line.is_hidden();
    move |progress| {
        if is_hidden || shown.elapsed() < Duration::from_millis(100) {
            return;
        }
        shown = Instant::now();
        line.set_message(match progress {
            Progress::Testing { tally, coverage } => {
                let (covered, total) = coverage.count(Criterion::Edges);
                format!(
                    "seed {seed}: step {}, episode {}, {covered} of {total} edges covered",
                    tally.steps, tally.episodes
                )
            }
            Progress::Shrinking { trials, inputs } => {
                format!("seed {seed}: failed; shrinking, {inputs} inputs after {trials} trials")
            }
        });
    }
}
