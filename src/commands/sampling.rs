//! The part of `conforms` that samples runs.

use tioco_model::{Network, Verdict};
use tioco_report::{Report, RunReport, headline, plural};
use tioco_run::{Judge, Models, SAMPLED_STEPS, Sampled, failure_bound, sample};

use super::Exit;
use super::search_args::SearchArgs;
use crate::console;

const DEFAULT_RUNS: u64 = 300;
/// The work for runs that nobody asked for, in steps of the two models.
const MAX_WORK: u64 = 5_000_000;

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Sampling")]
pub struct SamplingArgs {
    /// Sample this many runs rather than search exactly [300, where the search is not exact]
    #[arg(long, value_name = "RUNS", value_parser = clap::value_parser!(u64).range(1..))]
    pub sample: Option<u64>,
    /// The seed of the first sampled run
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl SamplingArgs {
    /// `why` says what kept the search from an answer, if it was tried.
    pub fn run(
        &self,
        claim: &str,
        why: Option<String>,
        (implementation, models): (Network, Models),
        search: &SearchArgs,
    ) -> Result<Report, Exit> {
        let judge = Judge::new(models).map_err(Exit::of)?;
        let (wanted, line) = (self.sample.unwrap_or(DEFAULT_RUNS), console::progress_line());
        let (is_overdue, mut shown, mut limit) = (search.timer(), None, None);
        let mut goes_on = |done, work| {
            if shown.replace(done) != Some(done) {
                line.set_message(format!("sampled {done} of {wanted} runs"));
            }
            let is_spent = self.sample.is_none() && work > MAX_WORK;
            limit = is_overdue().or_else(|| {
                is_spent.then(|| {
                    format!(
                        "the models have taken {MAX_WORK} steps; `--sample RUNS` has no such limit"
                    )
                })
            });
            limit.is_none()
        };
        let seeds = (0..wanted).map(|run| self.seed.wrapping_add(run));
        let mut report = match sample(&judge, implementation, seeds, &mut goes_on) {
            Err(halt) => return Err(Exit::of(halt)),
            Ok(Sampled::Clean { runs }) => without_a_failure(claim, runs, limit),
            Ok(Sampled::Stopped(outcome)) => {
                let (outcome, judge) = (&*outcome, &judge);
                RunReport { outcome, judge, seed: None, log: None, saved: None }.build()
            }
        };
        if report.verdict == Verdict::Inconclusive {
            report.text.extend(why.map(|why| format!("{why}\n")));
        }
        report.json.set("query", claim);
        Ok(report)
    }
}

fn without_a_failure(claim: &str, runs: u64, limit: Option<String>) -> Report {
    let bound = (runs > 0).then(|| failure_bound(runs));
    let none = if limit.is_some() {
        "no sampled run came to its end"
    } else {
        "no sampled run exercised anything"
    };
    let mut reason = bound.map_or(none.into(), |bound| {
        format!(
            "no fault in {} of {SAMPLED_STEPS} steps; with 95% confidence, fewer than {:.2}% of \
             such runs fail",
            plural(runs, "sampled run"),
            (bound * 1e4).ceil() / 100.0
        )
    });
    reason.extend(limit.map(|limit| format!(" (stopped early: {limit})")));
    let text = format!("{}{reason}\n", headline(Verdict::Inconclusive, claim));
    let mut report = Report::new(Verdict::Inconclusive, text);
    report.json =
        report.json.with("reason", reason).with("runs", runs).with("failure_bound", bound);
    report
}
