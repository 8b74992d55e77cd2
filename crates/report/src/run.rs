//! The report of a test, a replay or a monitor.

use tioco_engine::coverage::{Criterion, Goal};
use tioco_formats::{excerpt, record_to_json};
use tioco_model::time::{MILLISECOND, format_duration};
use tioco_model::{Network, Observed, Tolerance, Verdict};
use tioco_run::{Finding, Judge, Outcome, Shrinking, blame};

use crate::argument::add_blame;
use crate::json::{Object, raw, seconds};
use crate::violation::Explanation;
use crate::wording::{self, headline, plural};
use crate::{Report, render};

const UNCOVERED_SHOWN: usize = 8;

pub struct RunReport<'a> {
    pub outcome: &'a Outcome,
    pub judge: &'a Judge,
    pub seed: Option<u64>,
    /// The name of the log, if the run was read from one.
    pub log: Option<&'a str>,
    /// Where the trace was saved.
    pub saved: Option<&'a str>,
}

/// What was done about a slow start-up, if there was one.
pub fn slow_start(outcome: &Outcome) -> Option<String> {
    let wait = outcome.first_input_at / MILLISECOND * MILLISECOND;
    (wait > 0).then(|| {
        format!(
            "the program was slow to read its first input, so inputs were held back for {}",
            format_duration(wait)
        )
    })
}

impl RunReport<'_> {
    pub fn build(&self) -> Report {
        let (_, mut report) = self.finding();
        self.add_figures(&mut report);
        report
    }

    /// The reason for the verdict, and the report without its figures.
    pub(crate) fn finding(&self) -> (String, Report) {
        let (outcome, network) = (self.outcome, self.judge.network());
        let mut report = Report::new(outcome.verdict(), String::new());
        let explanation = outcome.finding.as_ref().and_then(|finding| self.explanation(finding));
        let reason = outcome.finding.as_ref().map(|finding| match (finding, &explanation) {
            (Finding::Open(reason), _) => reason.clone(),
            (Finding::ModelError(error), _) => format!("the model has an error: {}", error.message),
            (_, explanation) => explanation.as_ref().map(Explanation::summary).unwrap_or_default(),
        });
        let place = self
            .log
            .zip(outcome.line)
            .map(|(log, line)| format!("{log}:{line}: "))
            .unwrap_or_default();
        let passed = format!(
            "{} conforms to {}",
            if self.log.is_some() { "the log" } else { "every run" },
            network.name
        );
        report.text = headline(report.verdict, &(place + reason.as_ref().unwrap_or(&passed)));
        report.json.set("reason", &reason);
        report.json.set("line", outcome.line);

        if outcome.finding.is_some() {
            if !outcome.is_complete && !outcome.trace.records.is_empty() {
                report.text +=
                    &format!("\ntrace{}:\n", outcome.shrinking.map(shrinking).unwrap_or_default());
                report.text += &wording::trace(
                    network,
                    &outcome.trace.records,
                    outcome.omitted,
                    &outcome.symbols,
                );
            }
            let events =
                outcome.trace.records.iter().filter(|record| record.observed != Observed::Silence);
            let last =
                outcome.trace.records.last().filter(|record| record.observed == Observed::Silence);
            let records = events
                .chain(last)
                .map(|record| raw(record_to_json(record, network, &outcome.symbols)));
            report.json.set("trace", records.collect::<Vec<_>>());
            if let Some(explanation) = explanation {
                report.text += &explanation.details();
                explanation.add_to(&mut report.json);
            }
            if let Some(Finding::ModelError(error)) = &outcome.finding {
                report.text += &render(error);
                report.json.set("diagnostics", [Object::of_diagnostic(error)]);
            }
            self.add_blame(&mut report);
            self.add_error_output(&mut report);
            report.text += "\n";
        }
        (reason.unwrap_or_default(), report)
    }

    pub(crate) fn explanation<'a>(&'a self, finding: &'a Finding) -> Option<Explanation<'a>> {
        let environment = self
            .judge
            .environment_network()
            .filter(|_| matches!(finding, Finding::OutsideEnvironment(_)));
        Some(Explanation {
            violation: finding.violation()?,
            network: environment.unwrap_or(self.judge.network()),
            symbols: &self.outcome.symbols,
            is_environment: environment.is_some(),
        })
    }

    /// A system's log shows its components apart.
    fn add_blame(&self, report: &mut Report) {
        let finding = self.outcome.finding.as_ref().filter(|_| self.log.is_some());
        if let Some(blame) = finding.and_then(|finding| blame(self.judge, finding)) {
            add_blame(report, &blame);
        }
    }

    fn add_error_output(&self, report: &mut Report) {
        let lines: Vec<_> = self.outcome.error_output.trim_end().lines().collect();
        if !lines.is_empty() {
            report.text += "the end of the program's standard error:\n";
            report.text.extend(
                lines[lines.len().saturating_sub(12)..]
                    .iter()
                    .map(|line| format!("  {}\n", excerpt(line))),
            );
            report.json.set("stderr", &self.outcome.error_output);
        }
    }

    pub(crate) fn add_figures(&self, Report { text, json, .. }: &mut Report) {
        let Outcome { tally, coverage, trace, shrinking, .. } = self.outcome;
        let events =
            format!("{}, {}", plural(tally.inputs, "input"), plural(tally.outputs, "output"));
        if self.log.is_some() {
            *text += &format!("read:      {events}\n");
        } else {
            *text += &format!(
                "ran:       {} ({events}) in {}",
                plural(tally.steps, "step"),
                plural(tally.episodes, "episode")
            );
            for (count, what) in [
                (tally.inconclusive_episodes, "inconclusive"),
                (tally.accepted, "reached the purpose"),
            ] {
                text.extend((count > 0).then(|| format!(", {count} {what}")));
            }
            *text += "\n";
        }
        // A failure stands however late the program started.
        if let Some(note) =
            slow_start(self.outcome).filter(|_| self.outcome.verdict() != Verdict::Fail)
        {
            *text += &format!("start-up:  {note}\n");
            json.set("first_input_at", seconds(self.outcome.first_input_at));
        }
        let counts = [
            ("steps", tally.steps),
            ("inputs", tally.inputs),
            ("outputs", tally.outputs),
            ("episodes", tally.episodes),
        ];
        counts.into_iter().for_each(|(key, count)| json.set(key, count));
        json.set("inconclusive_episodes", tally.inconclusive_episodes);

        let [states, edges] =
            [Criterion::States, Criterion::Edges].map(|criterion| coverage.count(criterion));
        *text += &format!(
            "covered:   {} of {} states, {} of {} edges\n",
            states.0, states.1, edges.0, edges.1
        );
        let uncovered = || coverage.goals(Criterion::Edges).filter(|goal| !goal.covered);
        if self.log.is_none() && !self.outcome.finding.as_ref().is_some_and(Finding::is_failure) {
            let lines =
                uncovered().take(UNCOVERED_SHOWN).map(|goal| goal_line(self.judge.network(), goal));
            text.extend(lines.chain((edges.1 - edges.0 > UNCOVERED_SHOWN).then(|| "  …\n".into())));
        }
        let ratio =
            |(covered, total)| Object::default().with("covered", covered).with("total", total);
        let missing: Vec<_> =
            uncovered().take(1000).map(|goal| Object::of_span(&goal.span)).collect();
        json.set(
            "coverage",
            Object::default()
                .with("states", ratio(states))
                .with("edges", ratio(edges))
                .with("uncovered", missing),
        );

        let Tolerance { latency, resolution, drift_ppm } = trace.timing.tolerance;
        *text += &format!("tolerance: {}\n", tolerance(trace.timing.tolerance));
        let stated = Object::default()
            .with("latency", seconds(latency))
            .with("resolution", seconds(resolution));
        json.set("tolerance", stated.with("drift_ppm", drift_ppm));
        text.extend(self.seed.map(|seed| format!("seed:      {seed}\n")));
        json.set("seed", self.seed);
        text.extend(self.saved.map(|path| format!("saved:     {path}\n")));
        json.set("trace_file", self.saved);
        json.set(
            "shrinking",
            shrinking.map(|own| {
                let counts = [
                    ("inputs_before", own.inputs_before),
                    ("inputs", own.inputs_after),
                    ("trials", own.trials),
                    ("reruns", own.reruns),
                    ("reproduced", own.reproduced),
                ];
                counts
                    .into_iter()
                    .fold(Object::default(), |object, (key, count)| object.with(key, count))
            }),
        );
    }
}

fn goal_line(network: &Network, goal: &Goal) -> String {
    let process = &network.processes[goal.process as usize];
    let words: Vec<_> = goal.span.text().split_whitespace().collect();
    let source = &process.locations[goal.location as usize].name;
    format!("  not {} in {}.{source}: {}\n", goal.span, process.name, excerpt(&words.join(" ")))
}

fn shrinking(
    Shrinking { inputs_before, inputs_after, cut_short, reproduced, reruns, .. }: Shrinking,
) -> String {
    let haste = if cut_short { " before time ran out" } else { "" };
    let again = if reruns == 0 {
        String::new()
    } else {
        format!("; failed again in {reproduced} of {}", plural(reruns, "rerun"))
    };
    format!(" (shrunk from {} to {inputs_after}{haste}{again})", plural(inputs_before, "input"))
}

pub fn tolerance(tolerance @ Tolerance { latency, resolution, drift_ppm }: Tolerance) -> String {
    if tolerance.is_exact() {
        return "none, times are exact".into();
    }
    let parts = [
        Some(format!("latency {} each way", format_duration(latency))),
        (resolution > 0).then(|| format!("resolution {}", format_duration(resolution))),
        (drift_ppm > 0).then(|| format!("drift {drift_ppm}ppm")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
