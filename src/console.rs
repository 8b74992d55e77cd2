//! Results on standard output; progress and diagnostics on standard error.

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use tioco::Error;
use tioco_model::{Diagnostic, Verdict};
use tioco_report::{Object, Report, render};
use tioco_run::program::ignores_hang_up;

use crate::commands::Conclusion;

const BAD_INPUT: u8 = 2;
const DIAGNOSTICS_SHOWN: usize = 50;
/// A second signal this long after the first ends tioco at once. `timeout` sends two together.
const INSISTENCE: Duration = Duration::from_secs(1);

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
    match print(&text) {
        Err(error) => {
            diagnose(&error.0);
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

/// A reader that has gone has seen what it wanted, and the status still tells the verdict.
pub fn print(text: &str) -> Result<(), Error> {
    let mut output = anstream::stdout();
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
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
    static FLAG: OnceLock<Result<Arc<AtomicBool>, Error>> = OnceLock::new();
    FLAG.get_or_init(|| catch_signals().map_err(Error::new)).clone()
}

fn catch_signals() -> io::Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    let caught = [SIGINT, SIGTERM].into_iter().chain((!ignores_hang_up()).then_some(SIGHUP));
    for signal in caught.clone() {
        signal_hook::flag::register(signal, flag.clone())?;
    }
    let mut signals = Signals::new(caught)?;
    std::thread::Builder::new().spawn(move || {
        let mut first = None;
        for signal in &mut signals {
            if first.get_or_insert_with(Instant::now).elapsed() > INSISTENCE {
                _ = emulate_default_handler(signal);
            }
        }
    })?;
    Ok(flag)
}

/// Makes a write past the limit on file sizes an error like a full disk, instead of a sudden end.
pub fn survive_size_limit() {
    _ = signal_hook::flag::register(SIGXFSZ, Arc::default());
}
