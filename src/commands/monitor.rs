use std::io::{BufReader, Read};
use std::path::PathBuf;

use tioco::{Error, files};
use tioco_formats::{LogOptions, LogReader};
use tioco_model::Nanos;
use tioco_model::time::parse_duration;
use tioco_report::RunReport;
use tioco_run::program::Drift;

use super::html::HtmlArgs;
use super::judging::{JudgingArgs, Opened, conclude};
use super::{Conclusion, Exit};

/// Judge a recorded or streaming log
#[derive(clap::Args)]
#[command(after_help = "Example: tioco monitor door.tio:Reader yesterday.jsonl")]
pub struct Monitor {
    /// PATH or PATH:Name
    model: String,
    /// JSON Lines or CSV; `-` is standard input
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
    /// An action in the log that the model is not about
    #[arg(long, value_name = "ACTION")]
    ignore: Vec<String>,
    /// The unit of the log's times [default: what its header says, or s]
    #[arg(long, value_name = "UNIT", value_parser = parse_unit)]
    log_unit: Option<Nanos>,
    #[command(flatten)]
    html: HtmlArgs,
    #[command(flatten)]
    judging: JudgingArgs,
}

impl Monitor {
    pub fn run(self) -> Result<Conclusion, Exit> {
        let Opened { mut judge, paths } = self.judging.open(&self.model, None, false)?;
        self.html.spare(paths.iter().chain([&self.log]))?;
        self.html.watch(&mut judge);
        let (input, name): (Box<dyn Read>, _) = match self.log.to_str() {
            Some("-") => (Box::new(std::io::stdin()), "standard input".into()),
            _ => (Box::new(files::open(&self.log)?), self.log.display().to_string()),
        };
        if let Some(own) =
            self.ignore.iter().find(|name| judge.network().visible_action(name).is_some())
        {
            return Err(Error::new(format!(
                "`{own}` is an action of the model, so it cannot be ignored"
            ))
            .into());
        }
        let options = LogOptions { ignore: self.ignore, time_unit: self.log_unit };
        let mut log = LogReader::new(
            BufReader::with_capacity(1 << 16, input),
            &name,
            judge.network(),
            &options,
        )?;

        let mut timing = log.timing().unwrap_or_default();
        let tolerance = &mut timing.tolerance;
        tolerance.latency = self.latency.unwrap_or(tolerance.latency);
        tolerance.resolution = self.resolution.unwrap_or(tolerance.resolution);
        tolerance.drift_ppm = self.drift.map_or(tolerance.drift_ppm, |drift| drift.0);
        let outcome = tioco_run::monitor(&mut judge, &mut log, timing)?;
        Ok(conclude(
            "monitor",
            &RunReport {
                outcome: &outcome,
                judge: &judge,
                seed: None,
                log: Some(&name),
                saved: None,
            },
            &self.html,
        ))
    }
}

/// `ms` or `10ms`.
fn parse_unit(text: &str) -> Result<Nanos, String> {
    let unit = parse_duration(text)
        .or_else(|error| parse_duration(&format!("1{text}")).map_err(|_| error))?;
    if unit > 0 { Ok(unit) } else { Err("a unit must be above zero".into()) }
}
