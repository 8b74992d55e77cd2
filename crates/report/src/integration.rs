//! The report of several components that ran together.

use tioco_engine::coverage::Criterion;
use tioco_formats::record_to_json;
use tioco_model::{Network, Verdict};
use tioco_run::{Blame, Incident, Integration, Member};

use crate::argument::add_blame;
use crate::json::raw;
use crate::wording::trace;
use crate::{Object, Report, RunReport, headline, plural};

pub fn of_integration(whole: &Network, members: &[Member], run: &Integration, seed: u64) -> Report {
    let mut report = match (&run.incident, &run.doubt) {
        (Some(incident), _) => of_incident(whole, &members[incident.member], incident),
        (None, doubt) => {
            let passed = format!("each part of {} kept to its specification", whole.name);
            let text = headline(run.verdict(), doubt.as_ref().unwrap_or(&passed));
            let report = Report::new(run.verdict(), text);
            Report { json: report.json.with("reason", doubt), ..report }
        }
    };
    let tally = &run.tally;
    report.text += &format!(
        "ran:       {} in {}",
        plural(tally.steps, "step"),
        plural(tally.episodes, "episode")
    );
    let open = tally.inconclusive_episodes;
    report.text += &if open > 0 { format!(", {open} inconclusive\n") } else { "\n".into() };

    let mut components = Object::default();
    for (index, member) in members.iter().enumerate() {
        let (covered, total) = member.judge.estimate().coverage().count(Criterion::Edges);
        let (label, clock) = match (member.is_played, member.link.is_virtual()) {
            (true, _) => ("played: ", "from its model"),
            (false, true) => ("program:", "in virtual time"),
            (false, false) => ("program:", "in real time"),
        };
        report.text += &format!("{label}   {} {clock}, {covered} of {total} edges\n", member.name);
        let verdict = match &run.incident {
            Some(Incident { member, blame: Blame::Component(_), .. }) if *member == index => {
                Verdict::Fail
            }
            None if !member.is_played => run.verdict(),
            _ => Verdict::Inconclusive,
        };
        let edges = Object::default().with("covered", covered).with("total", total);
        let result = Object::default().with("verdict", verdict.to_string()).with("cached", false);
        let result = result.with("played", member.is_played);
        components
            .set(&member.name, result.with("coverage", Object::default().with("edges", edges)));
    }
    report.text += &format!("seed:      {seed}\n");
    report.json = report
        .json
        .with("components", components)
        .with("steps", tally.steps)
        .with("episodes", tally.episodes)
        .with("inconclusive_episodes", open)
        .with("seed", seed);
    report
}

fn of_incident(whole: &Network, member: &Member, incident: &Incident) -> Report {
    let Incident { outcome, blame, .. } = incident;
    let own = RunReport { outcome, judge: &member.judge, seed: None, log: None, saved: None };
    let (reason, own) = own.finding();
    let reason = match blame {
        Blame::Misfit { .. } => {
            format!("`{}` was sent what its model does not specify", member.name)
        }
        _ => format!("in `{}`, {reason}", member.name),
    };
    let mut report = Report::new(Verdict::Fail, headline(Verdict::Fail, &reason));
    let (records, symbols) = (&incident.trace.records, &outcome.symbols);
    if !records.is_empty() {
        report.text +=
            &format!("\ntrace of {}:\n{}", whole.name, trace(whole, records, 0, symbols));
    }
    let (_, details) = own.text.split_once('\n').unwrap_or_default();
    report.text += &details.replacen("\ntrace", &format!("\ntrace of {}", member.name), 1);
    let events = records.iter().map(|record| raw(record_to_json(record, whole, symbols)));
    report.json.set("reason", reason);
    report.json.set("trace", events.collect::<Vec<_>>());
    report.json.set("component_trace", own.json.get("trace"));
    report.json = report.json.with_missing(&own.json);
    add_blame(&mut report, blame);
    report
}
