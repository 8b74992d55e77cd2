//! What `check`, `simulate`, `test`, `replay` and `monitor` do with a CO-OPN context.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use tioco::files::{self, refuse_to_overwrite, refuse_to_share, write_atomically};
use tioco::{ContextFile, Error, Sources};
use tioco_coopn::net::Net;
use tioco_coopn::{Logic, Stop, Wire};
use tioco_engine::estimate::MAX_STATES;
use tioco_formats::{Log, LogOptions, LogReader, excerpt, write_trace};
use tioco_model::{Network, Source, Span, Verdict};
use tioco_report::{ContextRun, Report, headline, of_exploration};
use tioco_run::context::{
    Examiner, Finding, Outcome, Simulated, Walks, log_interface, logged_stimuli,
};

use super::html::HtmlArgs;
use super::log_args::LogArgs;
use super::search_args::SearchArgs;
use super::{Conclusion, Exit};
use crate::console;
use crate::program_args::ProgramArgs;

/// How many states `check` visits.
const SAMPLE: usize = 500;
const MAX_LINE_BYTES: u64 = 1 << 20;

impl Exit {
    pub fn of_stop(stop: Stop) -> Self {
        match stop {
            Stop::Error(error) => (*error).into(),
            other => Self::Limit(other.to_string()),
        }
    }
}

/// Refuses the first of these options that was given.
pub fn refuse<'a>(options: impl IntoIterator<Item = (&'a str, bool)>) -> Result<(), Error> {
    let given = options.into_iter().find(|own| own.1);
    given.map_or(Ok(()), |(name, _)| {
        Err(Error::new(format!("`--{name}` does not apply to a CO-OPN context")))
    })
}

/// Warns of each of these options that was given.
pub fn ignore<'a>(options: impl IntoIterator<Item = (&'a str, bool)>) {
    for (name, _) in options.into_iter().filter(|own| own.1) {
        console::warn(format!("`--{name}` has no effect on a CO-OPN context"));
    }
}

/// Refuses the options that say how to read automata.
pub fn refuse_interface(options: &impl serde::Serialize) -> Result<(), Error> {
    let options = serde_json::to_value(options).map_err(Error::new)?;
    let given = options.as_object().into_iter().flatten().filter(|(name, value)| {
        (*name != "max_states" || **value != MAX_STATES)
            && !value.is_null()
            && value.as_array().is_none_or(|list| !list.is_empty())
    });
    given.map(|own| own.0.replace('_', "-")).try_for_each(|name| refuse([(&*name, true)]))
}

fn open(model: &str, html: &HtmlArgs) -> Result<ContextFile, Error> {
    Outputs { html, trace: None }.open(model, Vec::new())
}

/// Where the results of a run go.
pub struct Outputs<'a> {
    pub html: &'a HtmlArgs,
    pub trace: Option<&'a PathBuf>,
}

impl Outputs<'_> {
    /// Refuses to overwrite a file of the model, or one of the other `inputs`.
    fn open(&self, model: &str, mut inputs: Vec<PathBuf>) -> Result<ContextFile, Error> {
        let mut sources = Sources::default();
        let file = ContextFile::open(model, None, &mut sources)?;
        inputs.extend(sources.paths());
        refuse_to_share(self.trace.into_iter().chain(self.html.path()))?;
        self.trace.map(|trace| refuse_to_overwrite(trace, &inputs)).transpose()?;
        self.html.spare(inputs).map(|()| file)
    }
}

/// Gives the name of the file, if there is one.
fn save(
    path: Option<&PathBuf>,
    net: &Net,
    outcome: &Outcome,
    seed: Option<u64>,
) -> Result<Option<String>, Error> {
    let Some(path) = path else { return Ok(None) };
    let interface = log_interface(&net.system, &nameplate(net).span)?;
    let (trace, symbols) = outcome.to_log(&net.system, &interface);
    write_atomically(path, |file| write_trace(file, &interface, &symbols, &trace, seed))?;
    Ok(Some(path.display().to_string()))
}

/// What links and logs take in place of a model.
pub fn nameplate(net: &Net) -> Network {
    Network::new(&net.system.name, &Span::new(&Source::new(&net.system.name, ""), 0..0))
}

/// Without a name, every context of the file is checked.
pub fn check(
    model: &str,
    syntax_only: bool,
    search: &SearchArgs,
    html: &HtmlArgs,
) -> Result<Conclusion, Exit> {
    let ContextFile { specification, name } = open(model, html)?;
    if specification.is_empty() {
        return Err(Error::new(format!("{model} holds no module")).into());
    }
    console::diagnose(&specification.warnings);
    let names = name.as_deref().map_or_else(|| specification.contexts(false), |name| vec![name]);
    let systems =
        names.iter().map(|name| specification.system(name)).collect::<Result<Vec<_>, _>>()?;
    if !syntax_only && systems.is_empty() {
        let mut logic = Logic::new(specification.signature().clone().into(), tioco::solver());
        logic.probe_operations().map_err(Exit::of_stop)?;
    }
    if syntax_only || systems.is_empty() {
        return Ok(Conclusion::Report(Report::new(
            Verdict::Pass,
            headline(Verdict::Pass, "names, sorts and routes are in order"),
        )));
    }
    let (mut reports, is_overdue) = (Vec::new(), search.timer());
    for mut net in systems.into_iter().map(|system| Net::new(system, tioco::solver())) {
        let found = net.explore(SAMPLE, &is_overdue);
        reports.push(of_exploration(&net.system, &found));
        if matches!(found.stop, Some((Stop::Error(_), _))) {
            return Ok(Conclusion::ModelError(reports.swap_remove(reports.len() - 1)));
        }
    }
    Ok(Conclusion::Report(Report::combined(reports, "contexts")))
}

pub fn simulate(model: &str, seed: u64) -> Result<Conclusion, Exit> {
    let (mut program, mut input, mut bytes) = (
        Simulated::new(open(model, &HtmlArgs::default())?.net()?, seed),
        std::io::stdin().lock(),
        Vec::new(),
    );
    loop {
        bytes.clear();
        match input
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut bytes)
            .map_err(Error::new)? as u64
        {
            0 => return Ok(Conclusion::Quiet),
            MAX_LINE_BYTES => {
                return Err(Error::new("a line is longer than the limit of 1 MiB").into());
            }
            _ => {}
        }
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_start_matches('\u{feff}').trim();
        let answer = match program.read(line) {
            _ if line.is_empty() => continue,
            Ok(stimulus) => program.answer(&stimulus).map_err(Exit::of_stop)?,
            Err(why) => {
                console::warn(format!("`{}` was refused: {why}", excerpt(line)));
                Wire::REFUSED.into()
            }
        };
        match writeln!(std::io::stdout(), "{answer}") {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(Conclusion::Quiet),
            written => written.map_err(Error::new)?,
        }
    }
}

pub fn test(
    model: &str,
    program: &ProgramArgs,
    walks: &Walks,
    must_cover: bool,
    outputs: &Outputs,
) -> Result<Conclusion, Exit> {
    let net = outputs.open(model, program.paths().collect())?.net()?;
    let usual = super::test::trace_path(&net.system.name, walks.seed);
    let mut dialogue = program.dialogue(&nameplate(&net), console::interruption()?)?;
    let mut examiner = Examiner::new(net);
    let outcome = examiner.test(&mut dialogue, walks)?;
    let path = outputs.trace.or((outcome.verdict() == Verdict::Fail).then_some(&usual));
    let saved = match save(path, &examiner.tracker.net, &outcome, Some(walks.seed)) {
        // Nobody asked for the file, so the verdict stands without it.
        Err(error) if outputs.trace.is_none() => {
            console::warn(error.to_string());
            Ok(None)
        }
        saved => saved,
    };
    let conclusion = conclude(&examiner, &outcome, Some(walks.seed), must_cover, saved);
    Ok(outputs.html.write(&format!("tioco test: {model}"), conclusion))
}

pub fn replay(
    model: &str,
    recorded: &Path,
    program: &ProgramArgs,
    outputs: &Outputs,
) -> Result<Conclusion, Exit> {
    let net = outputs.open(model, program.paths().chain([recorded.into()]).collect())?.net()?;
    let interface = log_interface(&net.system, &nameplate(&net).span)?;
    let (file, name) = (BufReader::new(files::open(recorded)?), recorded.display().to_string());
    let mut log = LogReader::new(file, &name, &interface, &LogOptions::default())?;
    let stimuli = logged_stimuli(&net.system, &mut log, &name, &interface)?;
    let mut dialogue = program.dialogue(&nameplate(&net), console::interruption()?)?;
    let mut examiner = Examiner::new(net);
    let outcome = examiner.replay(&mut dialogue, &stimuli)?;
    let saved = save(outputs.trace, &examiner.tracker.net, &outcome, None);
    let conclusion = conclude(&examiner, &outcome, None, false, saved);
    Ok(outputs.html.write(&format!("tioco replay: {model}"), conclusion))
}

pub fn monitor(
    model: &str,
    input: impl BufRead,
    (name, is_file): (&str, bool),
    reading: &LogArgs,
    html: &HtmlArgs,
) -> Result<Conclusion, Exit> {
    let net = open(model, html)?.net()?;
    let interface = log_interface(&net.system, &nameplate(&net).span)?;
    let options = &reading.options(&interface)?;
    let mut examiner = Examiner::new(net);
    let mut log = LogReader::new(input, name, &interface, options)?;
    let outcome = examiner.monitor(&mut log, name, &interface)?;
    // A pipe may have nothing more to give for a long time.
    if is_file {
        log.check_order_ahead()?;
    }
    Ok(html.write(
        &format!("tioco monitor: {model}"),
        conclude(&examiner, &outcome, None, false, Ok(None)),
    ))
}

fn conclude(
    examiner: &Examiner,
    outcome: &Outcome,
    seed: Option<u64>,
    must_cover: bool,
    saved: Result<Option<String>, Error>,
) -> Conclusion {
    let report =
        ContextRun { examiner, outcome }.report(seed, must_cover, saved.clone().unwrap_or(None));
    match outcome.finding {
        Some(Finding::ModelError(_)) => Conclusion::ModelError(report),
        _ => Conclusion::Report(report),
    }
    .unless(saved.map(drop))
}
