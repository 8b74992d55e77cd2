//! Results on standard output; progress and diagnostics on standard error.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tioco::Error;
use tioco_model::{Diagnostic, Verdict};
use tioco_report::{Object, Report, render};

use crate::commands::Conclusion;

const BAD_INPUT: u8 = 2;
const DIAGNOSTICS_SHOWN: usize = 50;

pub fn conclude(result: Result<Conclusion, Error>, as_json: bool) -> ExitCode {
    let (report, is_bad_input) = match result {
        Ok(Conclusion::Quiet) => return ExitCode::SUCCESS,
        Ok(Conclusion::Status(status)) => return status,
        Ok(Conclusion::Report(report)) => (report, false),
        Ok(Conclusion::ModelError(report)) => (report, true),
        Err(error) => {
            diagnose(&error.0);
            let mut report = Report::new(Verdict::Inconclusive, String::new());
            report.json.set("error", error.to_string());
            report
                .json
                .set("diagnostics", error.0.iter().map(Object::of_diagnostic).collect::<Vec<_>>());
            (report, true)
        }
    };
    let text = if as_json { format!("{}\n", report.json) } else { report.text };
    match anstream::stdout().write_all(text.as_bytes()) {
        // The reader has seen what it wanted, and the status still tells the verdict.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            diagnose(&Error::new(format!("cannot write the result: {error}")).0);
            BAD_INPUT.into()
        }
        _ if is_bad_input => BAD_INPUT.into(),
        _ => ExitCode::from(match report.verdict {
            Verdict::Pass => 0,
            Verdict::Fail => 1,
            Verdict::Inconclusive => 3,
        }),
    }
}

/// Errors come first if there are too many to show.
pub fn diagnose(diagnostics: &[Diagnostic]) {
    let mut shown: Vec<_> = diagnostics.iter().collect();
    if shown.len() > DIAGNOSTICS_SHOWN {
        shown.sort_by_key(|diagnostic| !diagnostic.is_error());
    }
    let mut text: String =
        shown.iter().take(DIAGNOSTICS_SHOWN).map(|diagnostic| render(diagnostic)).collect();
    text.extend(
        (shown.len() > DIAGNOSTICS_SHOWN)
            .then(|| format!("… and {} more\n", shown.len() - DIAGNOSTICS_SHOWN)),
    );
    // There is nowhere left to report a failure to.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

pub fn warn(message: impl Into<String>) {
    diagnose(&[Diagnostic::warning(message)]);
}

/// A line that shows only on a terminal, and goes when it is dropped.
pub fn progress_line() -> ProgressBar {
    let style =
        ProgressStyle::with_template("{elapsed:>4} {wide_msg}").expect("the template is valid");
    ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Set by Ctrl-C and by requests to end, so that a command can stop its children and keep its results.
pub fn interruption() -> Result<Arc<AtomicBool>, Error> {
    let flag = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, flag.clone()).map_err(Error::new)?;
    }
    Ok(flag)
}
