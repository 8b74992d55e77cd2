//! Reports on CO-OPN contexts, and on suites from intentions.

use std::collections::BTreeSet;
use std::time::Duration;

use tioco_coopn::intentions::Tally;
use tioco_coopn::net::{Exploration, System};
use tioco_coopn::{Head, Stop, Term};
use tioco_formats::excerpt;
use tioco_model::{Span, Verdict};
use tioco_run::context::{Examiner, Exchange, Finding, Outcome, Violation};

use crate::suite::{Standing, TestResult};
use crate::{Object, Report, headline, plural, render, written_report};

/// How many of the last exchanges, of the allowed answers and of the tokens are printed.
const SHOWN: usize = 24;

pub struct ContextRun<'a> {
    pub examiner: &'a Examiner,
    pub outcome: &'a Outcome,
}

impl ContextRun<'_> {
    fn system(&self) -> &System {
        &self.examiner.tracker.net.system
    }

    /// Why the run has its verdict, and the details.
    fn finding(&self) -> (String, Report) {
        let (Outcome { finding, trace, steps, line, .. }, mut report) =
            (self.outcome, Report::new(self.outcome.verdict(), String::new()));
        let sent = |exchange: &Exchange| self.system().methods().write(&exchange.stimulus);
        let reason = match finding {
            None => return (format!("{} judged, with no fault", plural(*steps, "step")), report),
            Some(Finding::Open(reason)) => return (reason.clone(), report),
            Some(Finding::ModelError(error)) => {
                format!("the model has an error: {}", error.message)
            }
            Some(Finding::Violation(own)) => format!(
                "at `{}`, the program {}",
                trace.last().map(sent).unwrap_or_default(),
                own.deed
            ),
        };
        let skipped = trace.len().saturating_sub(SHOWN);
        report.text.extend((skipped > 0).then(|| "  …\n".to_string()));
        for exchange in &trace[skipped..] {
            report.text += &format!("  in  {}\n", sent(exchange));
            report.text.extend(
                (!exchange.answer.is_empty()).then(|| format!("  out {}\n", exchange.answer)),
            );
        }
        let step = |exchange: &Exchange| {
            Object::default().with("input", sent(exchange)).with("output", &exchange.answer)
        };
        report.json.set("trace", trace.iter().map(step).collect::<Vec<_>>());
        report.json.set("line", line);
        match finding {
            Some(Finding::Violation(violation)) => explain(violation, &mut report),
            Some(Finding::ModelError(error)) => {
                report.text += &render(error);
                report.json.set("diagnostics", [Object::of_diagnostic(error)]);
            }
            _ => {}
        }
        (reason, report)
    }

    /// Of an online test or a log. With `must_cover`, an axiom that never fired leaves it inconclusive.
    pub fn report(&self, seed: Option<u64>, must_cover: bool, saved: Option<String>) -> Report {
        let (system, fired) = (self.system(), &self.examiner.tracker.fired);
        let (all, (mut reason, mut details)) = (system.axioms_in_use(), self.finding());
        let unfired = unfired(system, &all, fired);
        if must_cover && details.verdict == Verdict::Pass && !unfired.is_empty() {
            (reason, details) = (
                format!("{} never fired", plural(unfired.len(), "axiom")),
                Report::new(Verdict::Inconclusive, String::new()),
            );
        }
        let place = self.outcome.line.map(|line| format!("line {line}: ")).unwrap_or_default();
        details.text.insert_str(0, &headline(details.verdict, &(place + &reason)));
        details.json.set("reason", reason);
        add_coverage(&mut details, all.len(), &unfired);
        details.text.extend(seed.map(|seed| format!("seed:     {seed}\n")));
        details.text.extend(saved.iter().map(|path| format!("saved:    {path}\n")));
        details.json.set("seed", seed);
        details.json.set("trace_file", saved);
        details.json.set("steps", self.outcome.steps);
        details.json.set("episodes", self.outcome.episodes);
        details
    }

    pub fn result(&self, test: usize, attempts: u32, took: Duration) -> TestResult {
        let standing = match self.outcome.finding {
            None => Standing::Pass,
            Some(Finding::Violation(_)) => Standing::Fail,
            Some(Finding::ModelError(_)) => Standing::Error,
            Some(Finding::Open(_)) => Standing::Inconclusive,
        };
        let fired = self.examiner.tracker.fired.iter().map(|&own| own as usize).collect();
        TestResult::of_formula(
            test,
            standing,
            (attempts, took, self.outcome.steps),
            self.finding(),
            fired,
        )
    }
}

fn explain(Violation { allowed, marking, error_output, .. }: &Violation, report: &mut Report) {
    for (answer, spans) in allowed.iter().take(SHOWN) {
        report.text += &format!("expected: {answer}  ({})\n", lines(spans.iter()));
    }
    let more = if marking.len() > SHOWN { ", …" } else { "" };
    report.text += &format!("marking:  {}{more}\n", marking[..marking.len().min(SHOWN)].join(", "));
    report.text.extend(error_output.lines().map(|line| format!("stderr:   {}\n", excerpt(line))));
    let answer = |(answer, spans): &(String, Vec<Span>)| {
        Object::default()
            .with("output", answer)
            .with("axioms", spans.iter().map(Object::of_span).collect::<Vec<_>>())
    };
    report.json.set("expected", allowed.iter().map(answer).collect::<Vec<_>>());
}

/// As in `bank.coopn:12, 40`.
fn lines<'a>(spans: impl Iterator<Item = &'a Span>) -> String {
    let mut file = "";
    let place = |span: &'a Span| {
        if std::mem::replace(&mut file, &span.source.name) == span.source.name {
            span.line().to_string()
        } else {
            span.to_string()
        }
    };
    let mut spans: Vec<_> = spans.collect();
    spans.dedup_by_key(|own| own.to_string());
    spans.into_iter().map(place).collect::<Vec<_>>().join(", ")
}

fn unfired<'a>(system: &'a System, all: &[u32], fired: &BTreeSet<u32>) -> Vec<&'a Span> {
    all.iter().filter(|own| !fired.contains(own)).map(|&own| &system.axioms[own as usize]).collect()
}

fn add_coverage(report: &mut Report, all: usize, unfired: &[&Span]) {
    report.text += &format!("fired:    {} of {}\n", all - unfired.len(), plural(all, "axiom"));
    if report.verdict != Verdict::Fail && !unfired.is_empty() {
        report.text += &format!("          not {}\n", lines(unfired.iter().copied().take(SHOWN)));
    }
    let uncovered: Vec<_> = unfired.iter().map(|own| Object::of_span(own)).collect();
    let axioms = Object::default()
        .with("covered", all - unfired.len())
        .with("total", all)
        .with("uncovered", uncovered);
    report.json.set("coverage", Object::default().with("axioms", axioms));
}

/// Of checking a context. The search is a sample of its states, which may have no end.
pub fn of_exploration(system: &System, found: &Exploration) -> Report {
    let (verdict, reason) = match &found.stop {
        None => {
            let states = plural(found.states, "state");
            (
                Verdict::Pass,
                format!(
                    "`{}` is well formed, and a sample of {states} shows no error",
                    system.name
                ),
            )
        }
        Some((Stop::Error(error), _)) => {
            (Verdict::Inconclusive, format!("the model has an error: {}", error.message))
        }
        Some((stop, _)) => (Verdict::Inconclusive, stop.to_string()),
    };
    let mut report = Report::new(verdict, headline(verdict, &reason));
    report.json.set("reason", reason);
    report.json.set("states", found.states);
    let Some((stop, trace)) = &found.stop else {
        let all = system.axioms_in_use();
        add_coverage(&mut report, all.len(), &unfired(system, &all, &found.fired));
        return report;
    };
    let show = |call: &Term| {
        if call.is_value() && !call.is(Head::Null) {
            system.methods().write(call)
        } else {
            system.signature.show(call)
        }
    };
    report.text.extend(trace.iter().map(|call| format!("  in  {}\n", show(call))));
    report.json.set(
        "trace",
        trace.iter().map(|call| Object::default().with("input", show(call))).collect::<Vec<_>>(),
    );
    if let Stop::Error(error) = stop {
        report.text += &render(error);
        report.json.set("diagnostics", [Object::of_diagnostic(error)]);
    }
    report
}

/// `doubts` are those that belong to no one intention. Without a `path`, the tests were only printed.
pub fn intentions_report(
    tallies: &[Tally],
    doubts: &[String],
    path: Option<&str>,
    is_cut: bool,
) -> Report {
    let tests: usize = tallies.iter().map(|own| own.positive + own.negative).sum();
    let doubts: Vec<_> = tallies.iter().flat_map(|own| &own.doubts).chain(doubts).collect();
    let verdict = match (tests, doubts.len()) {
        (_, 1..) => Verdict::Inconclusive,
        (0, _) => Verdict::Fail,
        _ => Verdict::Pass,
    };
    let mut report = written_report(
        verdict,
        tests,
        path.unwrap_or("standard output"),
        is_cut.then_some("there are more than the limit on tests"),
    );
    let width = tallies.iter().map(|own| own.intention.chars().count()).max().unwrap_or(0);
    for Tally { intention, positive, negative, .. } in tallies {
        let more = match (positive, negative) {
            (0, 0) if !is_cut && doubts.is_empty() => {
                ": the model satisfies none of its formulas".into()
            }
            (_, 0) => String::new(),
            _ => format!(", {negative} of them negative"),
        };
        report.text +=
            &format!("  {intention:width$}  {}{more}\n", plural(positive + negative, "test"));
    }
    report.text.extend(doubts.iter().map(|doubt| format!("given up: {doubt}\n")));
    let tally = |own: &Tally| {
        Object::default()
            .with("name", &own.intention)
            .with("tests", own.positive + own.negative)
            .with("negative", own.negative)
    };
    report.json.set("intentions", tallies.iter().map(tally).collect::<Vec<_>>());
    report.json.set("given_up", doubts);
    report
}
