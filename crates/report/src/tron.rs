//! A run in UPPAAL TRON's words, which scripts search for.

use tioco_engine::estimate::Offence;
use tioco_model::Verdict;
use tioco_model::time::{MICROSECOND, SECOND};
use tioco_run::tron::{Options, Run};
use tioco_run::{Finding, Judge};

use crate::{Report, RunReport};

pub fn of_tron_run(run: &Run, judge: &Judge, options: &Options) -> Report {
    let Run { verdict, outcome, elapsed } = run;
    let seed = Some(options.seed);
    let explained = RunReport { outcome, judge, seed, log: None, saved: None };
    let (reason, own) = explained.finding();
    let mut report = Report::new(*verdict, String::new());
    report.json = report.json.with_missing(&own.json);
    explained.add_figures(&mut report);

    let offence = outcome.finding.as_ref().and_then(Finding::violation).map(|own| &own.offence);
    let is_environment = matches!(outcome.finding, Some(Finding::OutsideEnvironment(_)));
    let line = match (verdict, offence) {
        (Verdict::Pass, _) if *elapsed < options.end => "PASSED: End of trace",
        (Verdict::Pass, _) => "PASSED: Time out for testing",
        (Verdict::Fail, Some(Offence::Overdue { .. })) => {
            "FAILED: IUT failed to produce output in time"
        }
        (Verdict::Fail, _) if reason.ends_with("too early") => "FAILED: Output produced too early",
        (Verdict::Fail, _) if reason.ends_with("too late") => "FAILED: Output produced too late",
        (Verdict::Fail, _) => "FAILED: Observed unacceptable output",
        (_, Some(Offence::TimeLock { .. })) => "INCONCLUSIVE: Model contains deadlock(s)",
        (_, Some(Offence::Overdue { .. })) if is_environment => {
            "INCONCLUSIVE: Tester failed to offer an input in time"
        }
        _ => &format!("INCONCLUSIVE: {reason}"),
    };
    let details = own.text.split_once('\n').map_or("", |(_, details)| details);
    report.text = if outcome.is_complete { String::new() } else { format!("{reason}\n{details}") };
    report.text += &format!("TEST {line}\n");
    for (name, time) in [("elapsed", *elapsed), ("   left", options.end - elapsed)] {
        let (units, micros) = (time / options.stamps.unit, time % SECOND / MICROSECOND);
        report.text += &format!("Time {name}: {units} tu = {}.{micros:06}s\n", time / SECOND);
    }
    report.text += &format!("Random  seed: {}\n", options.seed);
    report
}
