//! The report of a claim about models: refinement, conformance, consistency or determinism.

use tioco_engine::refine::{Outcome, Unproved};
use tioco_engine::{Halt, mealy};
use tioco_formats::record_to_json;
use tioco_model::{Diagnostic, Verdict};

use crate::json::raw;
use crate::wording::trace;
use crate::{Object, Report, headline};

fn report(verdict: Verdict, claim: &str, reason: Option<&str>) -> Report {
    let mut report = Report::new(verdict, headline(verdict, claim));
    report.text.extend(reason.map(|reason| format!("{reason}\n")));
    report.json = report.json.with("query", claim).with("reason", reason);
    report
}

/// Gives the error instead if a model has one.
pub fn of_comparison(claim: &str, outcome: &Outcome) -> Result<Report, Diagnostic> {
    let (verdict, reason, run) = match outcome {
        Ok(()) => return Ok(report(Verdict::Pass, claim, None)),
        Err(Unproved::Halted(Halt::Error(error))) => return Err((**error).clone()),
        Err(Unproved::Halted(Halt::Limit(reason))) => {
            return Ok(report(Verdict::Inconclusive, claim, Some(reason)));
        }
        Err(Unproved::NotExact(reason)) => (Verdict::Inconclusive, &**reason, None),
        Err(Unproved::Refuted(found)) => (Verdict::Fail, &found.reason, found.run.as_ref()),
    };
    let mut report = report(verdict, claim, Some(&reason.message));
    if let Some((network, run)) = run {
        report.text += &trace(network, &run.records, 0, &network.literals);
        let records =
            run.records.iter().map(|it| raw(record_to_json(it, network, &network.literals)));
        report.json.set("trace", records.collect::<Vec<_>>());
    }
    report.text.extend(reason.help.as_ref().map(|help| format!("{help}\n")));
    for label in &reason.labels {
        let gap = if label.text.is_empty() { "" } else { ": " };
        report.text += &format!("  {}{gap}{}\n", label.span, label.text);
    }
    let lines = reason.labels.iter().map(|it| Object::of_span(&it.span).with("note", &it.text));
    report.json = report.json.with("help", &reason.help).with("lines", lines.collect::<Vec<_>>());
    Ok(report)
}

pub fn of_mealy_comparison(claim: &str, outcome: &mealy::Outcome) -> Report {
    let found = match outcome {
        mealy::Outcome::Holds => return report(Verdict::Pass, claim, None),
        mealy::Outcome::Inconclusive(reason) => {
            return report(Verdict::Inconclusive, claim, Some(reason));
        }
        mealy::Outcome::Fails(found) => found,
    };
    let mut report = report(Verdict::Fail, claim, None);
    report.text += &format!("{found}\n");
    let step = |step: &mealy::Step| {
        let lines = step.implementation.iter().chain(&step.specification).map(Object::of_span);
        let entry = Object::default().with("input", &step.input).with("output", &step.output);
        entry.with("lines", lines.collect::<Vec<_>>())
    };
    report.json.set("trace", found.steps.iter().map(step).collect::<Vec<_>>());
    report.json.set("allowed", found.allowed.iter().map(|it| &it.output).collect::<Vec<_>>());
    report
}
