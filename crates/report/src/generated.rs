//! The report of generating a suite.

use tioco_engine::Halt;
use tioco_engine::semantics::Step;
use tioco_generate::cover::{Cover, Status};
use tioco_generate::purpose::{Impasse, Summary};
use tioco_generate::{Subject, Test};
use tioco_model::time::format_duration;
use tioco_model::{Direction, Verdict};

use crate::{Object, Report, headline, plural};

/// `cut` says why there could be more tests.
pub fn written_report(verdict: Verdict, tests: usize, path: &str, cut: Option<&str>) -> Report {
    let written = match tests {
        0 => "there is no test to write".into(),
        _ => format!("wrote {} to {path}", plural(tests, "test")),
    };
    let mut report = Report::new(verdict, headline(verdict, &written));
    report.json.set("tests", tests);
    report.json.set("suite", (tests > 0).then_some(path));
    report.text.extend(cut.map(|reason| format!("incomplete: {reason}\n")));
    report.json.set("incomplete", cut);
    report
}

pub fn purpose_report(
    subject: &Subject,
    summary: &Summary,
    asked_loops: u32,
    path: &str,
) -> Report {
    let mut report = match &summary.impasse {
        Some(impasse) => unreached(subject, impasse, summary),
        None => written_report(Verdict::Pass, summary.tests, path, summary.incomplete.as_deref()),
    };
    if summary.tests > 0 && summary.loops != asked_loops {
        report.text +=
            &format!("loops:      raised to {}, since the purpose needs as many\n", summary.loops);
    }
    report.json.set("loops", summary.loops);
    add_avoided(&mut report, summary.avoided.as_ref());
    report
}

fn unreached(subject: &Subject, impasse: &Impasse, summary: &Summary) -> Report {
    let limit = format!("no path with up to {} has a run", plural(summary.loops, "loop"));
    let (verdict, reason) = match impasse.is_proved {
        true => (Verdict::Fail, "the purpose cannot be reached by any test".into()),
        false => (
            Verdict::Inconclusive,
            format!(
                "the purpose was not reached: {}",
                summary.incomplete.as_ref().unwrap_or(&limit)
            ),
        ),
    };
    let mut report = Report::new(verdict, headline(verdict, &reason));
    let label = |step: &Step| match (subject.action(step), subject.direction(step.sync)) {
        (Some(action), Direction::Input) => format!("{}?", action.name),
        (Some(action), Direction::Output) => format!("{}!", action.name),
        (action, _) => action.map_or("tau", |action| &action.name).into(),
    };
    let way: Vec<_> = impasse.way.iter().map(label).collect();
    let purposes = subject.network().processes.iter().filter(|process| process.observer);
    let awaited = purposes.flat_map(|own| {
        let leaving = own.edges.iter().filter(|edge| edge.source != edge.target);
        leaving.filter(|edge| own.locations[edge.source as usize].name == impasse.location.name)
    });
    let mut awaited: Vec<_> = awaited.map(|edge| edge.span.text()).collect();
    awaited.dedup();
    let after =
        if way.is_empty() { "at the start".into() } else { format!("after {}", way.join(", ")) };
    report.text += &format!("it gets as far as its state {}, {after}\n", impasse.location.name);
    report.text.extend(awaited.iter().map(|edge| format!("  and waits there for: {edge}\n")));
    report.json.set("reason", reason);
    report.json.set("tests", 0);
    let furthest = Object::default().with("state", &impasse.location.name);
    report.json.set("furthest", furthest.with("after", way).with("awaits", awaited));
    report
}

pub fn cover_report(cover: &Cover, criterion: &str, path: &str) -> Report {
    let with = |status| cover.goals.iter().filter(move |goal| goal.1 == status).map(|goal| &goal.0);
    let is_whole = with(Status::GivenUp).count() == 0 && !cover.tests.is_empty();
    let verdict = if is_whole { Verdict::Pass } else { Verdict::Inconclusive };
    let mut report = written_report(verdict, cover.tests.len(), path, None);
    add_length(&mut report, &cover.tests);
    let [covered, optional] = [Status::Covered, Status::Optional].map(|own| with(own).count());
    report.text += &format!("covered: {} of {} {criterion}", covered + optional, cover.goals.len());
    report.text.extend(
        (optional > 0).then(|| format!(", {optional} of them only if the program chooses")),
    );
    report.text += "\n";
    let mut goals = Object::default()
        .with("total", cover.goals.len())
        .with("covered", covered + optional)
        .with("optional", optional);
    for (status, key, word) in [
        (Status::Unreachable, "unreachable", "unreachable"),
        (Status::GivenUp, "given_up", "given up"),
    ] {
        report.text.extend(with(status).map(|goal| format!("  {word}: {}\n", goal.name)));
        let listed = with(status).map(|goal| Object::of_span(&goal.span).with("goal", &goal.name));
        goals.set(key, listed.collect::<Vec<_>>());
    }
    report.json.set("goals", goals);
    add_avoided(&mut report, cover.avoided.as_ref());
    report
}

pub(crate) fn add_length(report: &mut Report, tests: &[Test]) {
    let steps: usize = tests.iter().map(|test| test.steps.len()).sum();
    let duration = tests.iter().fold(0, |sum, test| test.duration().saturating_add(sum));
    let unit = 10i64.pow(duration.max(1).ilog10().saturating_sub(2));
    let duration = format_duration(duration / unit * unit);
    report.text +=
        &format!("length:  {}, about {duration} on the program's clock\n", plural(steps, "step"));
    report.json.set("steps", steps);
}

fn add_avoided(report: &mut Report, error: Option<&Halt>) {
    report.text.extend(error.map(|error| {
        format!("avoided: steps that would meet an error of the model, as in {error}\n")
    }));
    report.json.set("avoided", error.map(Halt::to_string));
}
