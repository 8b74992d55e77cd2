//! The reports of queries, and of the checks that need none.

use tioco_engine::reach::{Answer, Ending, Finding, Fit, Health, Method, Outcome, Run, Step};
use tioco_formats::record_to_json;
use tioco_model::time::format_duration;
use tioco_model::{Label, Network, Verdict};

use crate::diagnostics::excerpt;
use crate::json::{Object, raw, seconds};
use crate::wording::{discrete_state, headline, plural, timeline};
use crate::{Report, render};

pub fn of_query(network: &Network, query: &str, answer: &Answer) -> Report {
    let is_bare = query == "deadlock";
    let (verdict, text, reason) = match &answer.outcome {
        Outcome::Holds(_) if is_bare => (Verdict::Pass, "no deadlock is reachable".into(), None),
        Outcome::Fails(_) if is_bare => (Verdict::Fail, "a deadlock is reachable".into(), None),
        Outcome::Holds(_) => (Verdict::Pass, format!("{query} holds"), None),
        Outcome::Fails(_) => (Verdict::Fail, format!("{query} does not hold"), None),
        Outcome::Unknown(reason) => (Verdict::Inconclusive, query.into(), Some(reason.clone())),
        Outcome::Error(error) => (
            Verdict::Inconclusive,
            query.into(),
            Some(format!("the model has an error: {}", error.diagnostic.message)),
        ),
    };
    let explained = reason.iter().fold(text, |text, reason| format!("{text}: {reason}"));
    let mut report = Report::new(
        verdict,
        headline(verdict, &format!("{explained} ({})", plural(answer.progress.states, "state"))),
    );
    report.json = report
        .json
        .with("query", query)
        .with("reason", reason)
        .with("states", answer.progress.states);
    if let Some(run) = answer.outcome.run() {
        report.text += &run_text(network, run);
        add_run(&mut report.json, network, run);
        report.text += &match (&answer.outcome, run.steps.last()) {
            (Outcome::Error(error), _) => render(&error.diagnostic),
            (Outcome::Fails(_), Some(last)) => {
                let labels = last
                    .spans(network)
                    .take(3)
                    .map(|span| Label { span: span.clone(), text: "the last step".into() });
                excerpt(&labels.collect::<Vec<_>>())
            }
            _ => String::new(),
        };
    }
    report
}

/// `checked` lists what was looked for. Dead edges are warnings, for the caller to show.
pub fn of_health(network: &Network, checked: &str, health: &Health) -> Report {
    let reason =
        health.faults.first().map(|fault| &fault.diagnostic.message).or(health.unknown.as_ref());
    let text = match reason {
        Some(reason) => format!("{}: {reason}", network.name),
        None => format!(
            "{} has no {checked} ({})",
            network.name,
            plural(health.progress.states, "state")
        ),
    };
    let mut report = Report::new(health.verdict(), headline(health.verdict(), &text));
    report.json = report
        .json
        .with("system", &network.name)
        .with("reason", reason)
        .with("states", health.progress.states);
    for Finding { diagnostic, run } in &health.faults {
        report.text += &format!("\n{}{}", render(diagnostic), run_text(network, run));
    }
    if let Some(first) = health.faults.first() {
        add_run(&mut report.json, network, &first.run);
        let fault = |fault: &Finding| {
            let mut json = Object::of_diagnostic(&fault.diagnostic);
            json.set(
                "places",
                fault
                    .diagnostic
                    .labels
                    .iter()
                    .map(|label| Object::of_span(&label.span))
                    .collect::<Vec<_>>(),
            );
            add_run(&mut json, network, &fault.run);
            json
        };
        report.json.set("faults", health.faults.iter().map(fault).collect::<Vec<_>>());
    }
    report
}

/// As [`of_health`], for a system of components.
pub fn of_fit(network: &Network, fit: &Fit) -> Report {
    const CHECKED: &str = "time-lock, range error or unspecified reception";
    let shown = fit.shown.clone().map(|it| Network { name: network.name.clone(), ..it });
    let mut report = of_health(shown.as_ref().unwrap_or(network), CHECKED, &fit.health);
    let Method::Local { parts, groups, largest } = fit.method else { return report };
    let local = Object::default().with("parts", parts).with("groups", groups);
    report.json.set("local", local.with("largest_group", largest));
    if let Some((shown, Finding { diagnostic, run })) = shown.as_ref().zip(fit.suspicion.as_ref()) {
        report.text += &format!("\n{}{}", render(diagnostic), run_text(shown, run));
    }
    let names = shown.iter().flat_map(|shown| &shown.processes).map(|it| it.name.clone());
    let names: Vec<_> = names.collect();
    report.text += &match fit.verdict() {
        Verdict::Pass => format!(
            "  shown for its {parts} parts in {} of at most {largest}\n",
            plural(groups, "group")
        ),
        Verdict::Fail if names.len() < network.processes.len() => {
            "The trace leaves out the steps of the other parts.\n".into()
        }
        Verdict::Fail => String::new(),
        Verdict::Inconclusive => "The other parts may rule this out, but the system is too large \
            to tell; `tioco check --whole` explores all of it.\n"
            .into(),
    };
    report.json.set("parts", (!names.is_empty()).then_some(names));
    report
}

fn run_text(network: &Network, run: &Run) -> String {
    if run.start.is_empty() {
        return String::new();
    }
    let mut rows: Vec<_> = run
        .steps
        .iter()
        .map(|step| (format_duration(step.time), step_text(network, step)))
        .collect();
    let ending = match run.ending {
        Ending::Reached
            if run.end == run.steps.last().map_or(0, |step| step.time) && !rows.is_empty() =>
        {
            None
        }
        Ending::Reached if run.end == 0 => Some("(the initial state)".into()),
        Ending::Reached => Some("(time passes until here)".into()),
        Ending::Loops { from } => Some(format!(
            "(the last {} can be repeated for ever)",
            plural(run.steps.len() - from, "step")
        )),
        Ending::Waits => Some("(time can pass for ever)".into()),
        Ending::Deadlocks => Some("(no step is possible any more)".into()),
    };
    rows.extend(ending.map(|text| (format_duration(run.end), text)));
    let state = discrete_state(network, run.last_state(), &network.literals).join(", ");
    format!("trace:\n{}state:\n  {state}\n", timeline(rows, 0))
}

/// Such as "unlock  (Reader: Checking -> Waiting, Door: Shut -> Open)".
fn step_text(network: &Network, step: &Step) -> String {
    let label = step.action.map_or("tau".into(), |action| {
        network.actions[action].to_line(&step.values, &network.literals)
    });
    let moves = step.edges.iter().map(|id| {
        let process = &network.processes[id.process as usize];
        let edge = &process.edges[id.edge as usize];
        let [source, target] =
            [edge.source, edge.target].map(|location| &process.locations[location as usize].name);
        format!("{}: {source} -> {target}", process.name)
    });
    format!("{label}  ({})", moves.collect::<Vec<_>>().join(", "))
}

/// `trace` is what an observer sees, as a log has it; `run` also has the internal steps.
fn add_run(json: &mut Object, network: &Network, run: &Run) {
    let records = run.records(network);
    json.set(
        "trace",
        records
            .iter()
            .map(|record| raw(record_to_json(record, network, &network.literals)))
            .collect::<Vec<_>>(),
    );
    let step = |step: &Step| {
        let edges: Vec<_> = step.spans(network).map(Object::of_span).collect();
        Object::default()
            .with("t", seconds(step.time))
            .with("step", step_text(network, step))
            .with("edges", edges)
    };
    json.set("run", run.steps.iter().map(step).collect::<Vec<_>>());
    json.set("loops_from", if let Ending::Loops { from } = run.ending { Some(from) } else { None });
}
