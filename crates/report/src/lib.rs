//! Results for people and for programs. Text carries ANSI styles, for the caller to strip.

mod argument;
mod assembly;
mod comparison;
mod context;
mod diagnostics;
mod doctor;
pub mod draw;
mod generated;
mod integration;
mod json;
mod junit;
mod log;
mod mutation;
mod page;
mod properties;
mod run;
mod steps;
mod story;
mod suite;
mod tours;
mod tron;
mod violation;
mod walk;
mod wording;

pub use argument::{Argument, ComponentResult, Obligation, Status};
pub use assembly::{narrowing_text, of_conflicts, of_controllers};
pub use comparison::{of_comparison, of_mealy_comparison};
pub use context::{ContextRun, intentions_report, of_exploration};
pub use diagnostics::render;
pub use doctor::Checkup;
pub use generated::{cover_report, purpose_report, written_report};
pub use integration::of_integration;
pub use json::Object;
pub use log::LogReport;
pub use mutation::{killing_report, mutation_report};
pub use page::Page;
pub use properties::{of_fit, of_health, of_query};
pub use run::{RunReport, slow_start, tolerance};
pub use steps::{steps_as_dot, steps_as_text};
pub use suite::{Plan, Results, TestResult};
use tioco_model::Verdict;
pub use tours::tours_report;
pub use tron::of_tron_run;
pub use walk::of_walk;
pub use wording::{headline, plural};

/// A command's result in both forms.
#[derive(Clone, Debug)]
pub struct Report {
    pub verdict: Verdict,
    pub text: String,
    /// Starts with `verdict`.
    pub json: Object,
}

impl Report {
    pub fn new(verdict: Verdict, text: String) -> Self {
        Self { verdict, text, json: Object::default().with("verdict", verdict.to_string()) }
    }

    /// The first of the worst reports, with all of them listed under `key`. There is at least one.
    pub fn combined(mut reports: Vec<Self>, key: &str) -> Self {
        let with = |verdict| reports.iter().filter(move |report| report.verdict == verdict);
        let [passed, failed, open] = [Verdict::Pass, Verdict::Fail, Verdict::Inconclusive]
            .map(|verdict| with(verdict).count());
        let verdict = if failed > 0 {
            Verdict::Fail
        } else if open > 0 {
            Verdict::Inconclusive
        } else {
            Verdict::Pass
        };
        let all: Vec<_> = reports.iter().map(|report| report.json.clone()).collect();
        let mut text: String = reports.iter().map(|report| &*report.text).collect();
        if reports.len() > 1 {
            text += &format!(
                "\n{}",
                headline(
                    verdict,
                    &format!(
                        "{} {key}: {passed} pass, {failed} fail, {open} inconclusive",
                        reports.len()
                    )
                )
            );
        }
        let worst = reports
            .swap_remove(reports.iter().position(|report| report.verdict == verdict).unwrap_or(0));
        Self { verdict, text, json: worst.json.with(key, all) }
    }
}
