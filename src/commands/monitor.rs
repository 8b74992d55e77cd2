use std::io::Write;
use std::path::PathBuf;

use tioco::Error;
use tioco_formats::tron::{Recording, Script};
use tioco_formats::{Log, LogReader, LogShape};
use tioco_model::time::{SECOND, parse_duration};
use tioco_model::{Nanos, Record, Timing};
use tioco_report::LogReport;
use tioco_run::program::Drift;
use tioco_run::{Finding, Judge, MonitorOptions, Outcome};

use super::html::HtmlArgs;
use super::judging::{JudgingArgs, Opened};
use super::log_args::{self, Input, LogArgs};
use super::read_ahead::ReadAhead;
use super::{Conclusion, Exit, context};

const FINDINGS_ON_A_PAGE: u64 = 200;

/// Judge a recorded or streaming log
#[derive(clap::Args)]
#[command(after_help = "Example: tioco monitor door.tio:Reader yesterday.jsonl")]
pub struct Monitor {
    /// PATH or PATH:Name
    model: String,
    /// JSON Lines, CSV or an UPPAAL TRON trace; `-` is standard input
    log: PathBuf,
    /// The longest that a message was under way between the program and the logger [default: 0]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    latency: Option<Nanos>,
    /// How far a timestamp may be off [default: 0]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    resolution: Option<Nanos>,
    /// How far the rate of the program's clock may be off, as in 100ppm or 0.01% [default: 0]
    #[arg(long, value_name = "RATE", value_parser = |text: &str| Drift::try_from(text.to_string()))]
    drift: Option<Drift>,
    /// List every finding, rather than stop at the first
    #[arg(long)]
    keep_going: bool,
    /// Where the model is when the log begins
    #[arg(long, value_enum, default_value = "initial")]
    start: Start,
    /// A failure that up to N events missing from the log could explain is inconclusive
    #[arg(long, value_name = "N", default_value_t = 0)]
    max_lost: u32,
    #[arg(from_global)]
    json: bool,
    #[command(flatten)]
    html: HtmlArgs,
    #[command(flatten)]
    judging: JudgingArgs,
    #[command(flatten)]
    reading: LogArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Start {
    Initial,
    Anywhere,
}

impl Monitor {
    pub fn run(self) -> Result<Conclusion, Exit> {
        let (mut input, name) = log_args::open(&self.log)?;
        if tioco::ContextFile::is_meant(&self.model) {
            return self.judge_by_context(input, &name);
        }
        if self.reading.preamble.is_some() || log_args::is_tron_trace(&mut input, &self.log) {
            return self.judge_tron_trace(Script::new(input, &name), &name);
        }
        let judge = self.open()?;
        let options = self.reading.options(judge.network())?;
        if ReadAhead::suits(judge.network()) {
            let log = ReadAhead::new(input, &name, judge.network(), &options)?;
            self.judge_rows(judge, log.timing, log, &name)
        } else {
            let log = LogReader::new(input, &name, judge.network(), &options)?;
            self.judge_rows(judge, log.timing(), log, &name)
        }
    }

    fn judge_rows(
        &self,
        judge: Judge,
        timing: Option<Timing>,
        mut log: impl Log,
        name: &str,
    ) -> Result<Conclusion, Exit> {
        let conclusion = self.judge(judge, &mut log, timing.unwrap_or_default(), name)?;
        // A pipe may have nothing more to give for a long time.
        if self.log.is_file() {
            log.check_order_ahead()?;
        }
        Ok(self.html.write(&format!("tioco monitor: {}", self.model), conclusion))
    }

    fn open(&self) -> Result<Judge, Exit> {
        let Opened { mut judge, paths } = self.judging.open(&self.model, None, false)?;
        self.html.spare(paths.iter().chain([&self.log]).chain(&self.reading.preamble))?;
        // Otherwise, what the judge sees is not one run from the initial state.
        if self.reading.by.is_empty() && !self.keep_going && self.start == Start::Initial {
            self.html.watch(&mut judge);
        }
        Ok(judge)
    }

    fn judge_by_context(&self, input: Input, name: &str) -> Result<Conclusion, Exit> {
        context::refuse_interface(&self.judging)?;
        context::refuse([
            ("latency", self.latency.is_some()),
            ("resolution", self.resolution.is_some()),
            ("drift", self.drift.is_some()),
            ("by", !self.reading.by.is_empty()),
            ("preamble", self.reading.preamble.is_some()),
            ("keep-going", self.keep_going),
            ("start", self.start == Start::Anywhere),
            ("max-lost", self.max_lost > 0),
        ])?;
        self.html.spare([&self.log])?;
        context::monitor(&self.model, input, (name, self.log.is_file()), &self.reading, &self.html)
    }

    fn judge_tron_trace(
        mut self,
        mut script: Script<Input>,
        name: &str,
    ) -> Result<Conclusion, Exit> {
        if self.reading.needs_rows() {
            let refusal = "`--by`, `--field`, `--rename`, `--time-format` and `--reorder` are for \
                           JSON Lines and CSV";
            return Err(Error::new(refusal).into());
        }
        let own = script.preamble()?;
        let interface = &mut self.judging.interface;
        interface.preamble = match &self.reading.preamble {
            Some(path) => Some(log_args::read_preamble(&mut log_args::open_script(path)?)?),
            None => own,
        };
        let unit = self.reading.log_unit.or(interface.unit()).unwrap_or(SECOND);
        let judge = self.open()?;
        let ignored = self.reading.options(judge.network())?.ignore;
        let mut log = Recording::new(script, judge.network(), unit, ignored);
        let conclusion = self.judge(judge, &mut log, Timing::default(), name)?;
        Ok(self.html.write(&format!("tioco monitor: {}", self.model), conclusion))
    }

    fn judge(
        &self,
        mut judge: Judge,
        log: &mut impl Log,
        mut timing: Timing,
        name: &str,
    ) -> Result<Conclusion, Exit> {
        let tolerance = &mut timing.tolerance;
        tolerance.latency = self.latency.unwrap_or(tolerance.latency);
        tolerance.resolution = self.resolution.unwrap_or(tolerance.resolution);
        tolerance.drift_ppm = self.drift.map_or(tolerance.drift_ppm, |drift| drift.0);
        let options = MonitorOptions {
            timing,
            by_key: !self.reading.by.is_empty(),
            keep_going: self.keep_going,
            start_anywhere: self.start == Start::Anywhere,
            max_lost: self.max_lost,
        };
        let mut findings = LogReport::new(name, &self.reading.by);
        let monitored =
            tioco_run::monitor_with(&mut judge, log, options, &mut |judge, key, outcome| {
                let text = findings.add(judge, key, outcome);
                if findings.count() <= FINDINGS_ON_A_PAGE {
                    self.html.add(|page| findings.add_to_page(page, judge, key, outcome));
                }
                if !self.json {
                    // If this fails, so does writing the summary, which says so.
                    _ = anstream::stdout().write_all(text.as_bytes());
                }
            })?;
        if findings.count() == 0 || !monitored.outcome.is_complete {
            self.html
                .add(|page| findings.add_to_page(page, &judge, &monitored.key, &monitored.outcome));
        }
        let mut report = findings.build(&judge, &monitored, self.keep_going);
        report.text.extend(self.note(log.shape(), &monitored.outcome));
        Ok(match monitored.outcome.finding {
            Some(Finding::ModelError(_)) => Conclusion::ModelError(report),
            _ => Conclusion::Report(report),
        })
    }

    /// What the log leaves open that could explain the finding.
    fn note(&self, shape: LogShape, outcome: &Outcome) -> Option<&'static str> {
        let (line, records) = (outcome.line?, &outcome.trace.records);
        let has_values = records.last()?.message().is_some_and(|last| !last.values.is_empty());
        if has_values && shape.unended_line == Some(line as usize) {
            return Some(
                "note: the last line has no ending, so its value may have been cut short\n",
            );
        }
        let events = records.iter().filter_map(Record::message).count() as u64 + outcome.omitted;
        (shape.is_dated && events <= 1 && self.start == Start::Initial).then_some(
            "note: dates do not tell when the program started; if the log begins in the middle \
             of a run, use `--start anywhere`\n",
        )
    }
}
