//! The report of `assemble`.

use tioco_engine::assemble::{Conflict, Controller, Narrowing, Place};
use tioco_engine::semantics::Window;
use tioco_model::time::format_duration;
use tioco_model::{Network, Verdict};

use crate::json::{Object, seconds};
use crate::{Report, headline, plural};

/// How many windows the text lists.
const SHOWN: usize = 40;

pub fn of_controllers(system: &str, controllers: &[Controller], path: &str) -> Report {
    let narrowings: Vec<_> = controllers.iter().flat_map(|it| &it.narrowings).collect();
    let text = match controllers.len() {
        0 => format!("{system} needs no controller; wrote {path}"),
        count => format!(
            "{system} is assembled by {} that narrow{} {}; wrote {path}",
            plural(count, "controller"),
            if count == 1 { "s" } else { "" },
            plural(narrowings.len(), "window")
        ),
    };
    let mut report = Report::new(Verdict::Pass, headline(Verdict::Pass, &text));
    report.text += &listed(narrowings.iter().map(|it| (narrowing_text(it), &it.place)));
    let json = |it: &&Narrowing| {
        place_json(&it.place)
            .with("offered", window_json(it.offered))
            .with("allowed", it.allowed.map(window_json))
    };
    report.json.set(
        "controllers",
        controllers.iter().map(|it| it.network.name.clone()).collect::<Vec<_>>(),
    );
    report.json.set("windows", narrowings.iter().map(json).collect::<Vec<_>>());
    report
}

/// `example` is the report of one way in which the parts go wrong.
pub fn of_conflicts(parts: &Network, conflicts: &[Conflict], example: Option<Report>) -> Report {
    let reason = format!("no controller keeps {} free of deadlocks and time-locks", parts.name);
    let mut report = Report::new(Verdict::Fail, headline(Verdict::Fail, &reason));
    report.text += &listed(conflicts.iter().map(|it| (conflict_text(it), &it.place)));
    if let Some(example) = example {
        let (_, details) = example.text.split_once('\n').unwrap_or_default();
        report.text += &format!("\nWithout a controller:\n{}", details.trim_start_matches('\n'));
        report.json.set("trace", example.json.get("trace"));
    }
    let json = |it: &Conflict| {
        place_json(&it.place)
            .with("offered", window_json(it.offered))
            .with("accepted", it.accepted.map(window_json))
    };
    report.json.set("reason", reason);
    report.json.set("conflicts", conflicts.iter().map(json).collect::<Vec<_>>());
    report
}

/// One line, such as "`Sender` may send `a` in (5s, 10s] instead of (5s, ∞), on Sender.x".
pub fn narrowing_text(Narrowing { place, offered, allowed }: &Narrowing) -> String {
    let Place { sender, action, .. } = place;
    let change = match (allowed, &place.clock) {
        (None, _) => format!("`{sender}` may not send `{action}`"),
        (Some(allowed), Some(clock)) if allowed != offered => format!(
            "`{sender}` may send `{action}` in {} instead of {}, on {clock}",
            interval(*allowed),
            interval(*offered)
        ),
        _ => format!("`{sender}` may send `{action}` only with some values or at some times"),
    };
    change + &whereabouts(place)
}

fn conflict_text(Conflict { place, offered, accepted, is_total }: &Conflict) -> String {
    let (sender, receivers) = (&place.sender, place.receivers.join("` and `"));
    let receivers =
        if receivers.is_empty() { "its receiver".into() } else { format!("`{receivers}`") };
    let on = place
        .clock
        .as_ref()
        .map_or(String::new(), |it| format!(" in {} on {it}", interval(*offered)));
    let refusal = match (accepted, &place.clock) {
        (None, _) => "cannot accept it".into(),
        (Some(accepted), Some(_)) if accepted.intersection(*offered) != Some(*offered) => {
            format!("can accept it only in {}", interval(*accepted))
        }
        _ if *is_total => "can accept none of its values".into(),
        _ => "cannot accept all its values or times".into(),
    };
    format!(
        "`{sender}` sends `{}`{on}, but {receivers} {refusal}{}",
        place.action,
        whereabouts(place)
    )
}

fn whereabouts(place: &Place) -> String {
    if place.states.is_empty() {
        String::new()
    } else {
        format!(", in {}", place.states.join(", "))
    }
}

fn listed<'a>(rows: impl ExactSizeIterator<Item = (String, &'a Place)>) -> String {
    let more = rows.len().checked_sub(SHOWN + 1).map(|more| format!("  … and {} more\n", more + 1));
    rows.take(SHOWN)
        .map(|(text, place)| format!("  {text}  ({})\n", place.span))
        .chain(more)
        .collect()
}

/// Such as `(5s, 10s]`.
fn interval(window: Window) -> String {
    let opens = if window.opens.is_strict() { '(' } else { '[' };
    let from = format_duration(-window.opens.value());
    match (window.closes.is_infinite(), window.closes.is_strict()) {
        (true, _) => format!("{opens}{from}, ∞)"),
        (false, strict) => {
            let closes = if strict { ')' } else { ']' };
            format!("{opens}{from}, {}{closes}", format_duration(window.closes.value()))
        }
    }
}

fn window_json(window: Window) -> Object {
    let end = (!window.closes.is_infinite()).then(|| seconds(window.closes.value()));
    Object::default()
        .with("window", interval(window))
        .with("from", seconds(-window.opens.value()))
        .with("to", end)
}

fn place_json(place: &Place) -> Object {
    Object::default()
        .with("sender", &place.sender)
        .with("receivers", place.receivers.clone())
        .with("action", &place.action)
        .with("states", place.states.clone())
        .with("clock", place.clock.clone())
        .with("model", Object::of_span(&place.span))
}
