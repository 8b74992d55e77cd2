//! A pass on the wall clock holds only within its tolerance, so the parts must also fit when each
//! may act that much sooner or later.

use std::collections::HashMap;
use std::ops::Range;

use tioco_engine::reach::check_fit;
use tioco_engine::semantics::Semantics;
use tioco_model::time::{MAX_DURATION, MILLISECOND, format_duration};
use tioco_model::{
    BinOp, ClockBound, ClockRef, Comparison, Condition, Direction, Edge, Expr, Nanos, Network,
    Parts, Stay, Stmt, Urgency, Verdict,
};
use tioco_report::{Obligation, Report, Status, of_fit};

use super::system::{Component, System};
use crate::commands::SearchArgs;

const CLAIM: &str = "the parts also fit within the tolerance of the wall clock";
/// The margin is looked for up to this many times what is needed.
const AMPLE: Nanos = 32;
/// In a larger system, only what is needed is tried.
const FEW_PARTS: usize = 12;

/// `None` if no test leaves any doubt about time.
pub fn margin(system: &System, search: SearchArgs) -> Option<Obligation> {
    let loose = loose_processes(system);
    let is_alone = system.components.len() == 1 && system.environment.is_none();
    let needed = loose.iter().map(|(_, slack)| *slack).max().filter(|_| !is_alone)?;
    let mut exact = system.closed.clone();
    exact.refine_time_unit(1);
    // Every slack is scaled alike, so that the largest becomes `width`.
    let fit_at = |width: Nanos| -> Report {
        let mut network = exact.clone();
        for (processes, slack) in &loose {
            let scaled = i128::from(*slack) * i128::from(width) / i128::from(needed);
            widen(&mut network, processes.clone(), scaled as Nanos);
        }
        of_fit(&network, &check_fit(&network, &tioco::solver(), &mut search.limits()))
    };
    let fits = |width| fit_at(width).verdict == Verdict::Pass;
    let (report, is_small) = (fit_at(needed), system.components.len() <= FEW_PARTS);
    let ample = needed.saturating_mul(AMPLE).min(MAX_DURATION / 4);
    let found = match report.verdict {
        Verdict::Pass if !is_small => format!("at least {}", format_duration(needed)),
        Verdict::Pass if fits(ample) => format!("at least {}", format_duration(ample)),
        Verdict::Pass => format_duration(widest(needed, ample, fits)),
        Verdict::Fail if is_small => format!("only {}", format_duration(widest(0, needed, fits))),
        Verdict::Fail => "less".into(),
        Verdict::Inconclusive => "not known".into(),
    };
    let note = format!(
        "the tests allow {} early or late, and the margin is {found}",
        format_duration(needed)
    );
    Some(match report.verdict {
        Verdict::Pass => Obligation::new(CLAIM, Status::Proved, note),
        // The programs may well be more punctual than their tests can tell.
        _ => Obligation { evidence: Some(report), ..Obligation::new(CLAIM, Status::Open, note) },
    })
}

/// Each run of processes with its slack, in order. A part that oversteps its windows also oversteps
/// those of the controllers that restrict it.
fn loose_processes(system: &System) -> Vec<(Range<usize>, Nanos)> {
    let (parts, mut loose) = (Parts::of(&system.closed), HashMap::<_, Nanos>::new());
    for component in &system.components {
        let Some((wired, slack)) = component.wired.as_ref().zip(slack(component)) else { continue };
        let own = Vec::from_iter(wired.processes.clone().map(|it| parts.of_process(it)));
        let restricting = parts.with_controllers(&own).into_iter().filter(|it| !own.contains(it));
        let controllers = restricting.flat_map(|it| parts.processes(it)).map(|&it| it..it + 1);
        for processes in controllers.chain([wired.processes.clone()]) {
            loose.entry(processes).and_modify(|it| *it = slack.max(*it)).or_insert(slack);
        }
    }
    let mut loose = Vec::from_iter(loose);
    loose.sort_unstable_by_key(|(processes, _)| (processes.start, processes.end));
    loose
}

/// The greatest width that fits, to a millisecond or a tenth of itself, between one that does and
/// one that does not.
fn widest(mut fitting: Nanos, mut too_wide: Nanos, fits: impl Fn(Nanos) -> bool) -> Nanos {
    loop {
        let middle = fitting.midpoint(too_wide) / MILLISECOND * MILLISECOND;
        if middle <= fitting || too_wide - fitting <= fitting / 10 {
            return fitting;
        }
        *if fits(middle) { &mut fitting } else { &mut too_wide } = middle;
    }
}

/// How far outside a window the program can act without failing. Both the event that opens the
/// window and the one that it judges are uncertain.
fn slack(component: &Component) -> Option<Nanos> {
    let tolerance = component.program.as_ref()?.settings.tolerance();
    let drift = (tolerance.drift_ppm > 0).then(|| {
        let semantics = Semantics::in_nanoseconds(component.part.network.clone(), tioco::solver());
        let longest = semantics.clock_bounds().largest(MAX_DURATION).unwrap_or(0);
        (longest / 1000 + 1).saturating_mul(tolerance.drift_ppm.into()) / 1000
    });
    let slack = (tolerance.latency + tolerance.resolution)
        .saturating_mul(2)
        .saturating_add(drift.unwrap_or(0));
    Some(slack.min(MAX_DURATION / 4)).filter(|&slack| slack > 0)
}

/// Lets the processes take their own steps up to `by` sooner or later. What they accept stays.
fn widen(network: &mut Network, processes: Range<usize>, by: Nanos) {
    let is_single = processes.len() == 1;
    for index in processes {
        let own = &network.processes[index];
        let is_hasty = |stay| stay == Stay::Urgent || stay == Stay::Committed && is_single;
        let hurries = own.edges.iter().any(|edge| edge.urgency == Urgency::Eager)
            || own.locations.iter().any(|location| is_hasty(location.stay));
        let (name, span) = (format!("{}.since its last step", own.name), own.span.clone());
        let clock = hurries.then(|| ClockRef::fixed(network.add_clock(name, &span)));
        let waited = |comparison| {
            let compare =
                |clock| Condition::compare(clock, ClockRef::ZERO, comparison, Expr::Const(by));
            clock.clone().map_or(Condition::TRUE, compare)
        };

        let own = &mut network.processes[index];
        for location in &mut own.locations {
            location.invariant = moved(&location.invariant, by, by);
            if is_hasty(location.stay) {
                location.stay = Stay::Timed;
                location.invariant = location.invariant.clone().and(waited(Comparison::Le));
            }
        }
        let mut overdue = Vec::new();
        for edge in &mut own.edges {
            let restart =
                |clock| Stmt::SetClock { clock, source: ClockRef::ZERO, value: Expr::Const(0) };
            edge.updates.extend(clock.clone().map(restart));
            if own.ports[edge.port as usize].direction == Direction::Input {
                continue;
            }
            if edge.urgency == Urgency::Eager {
                let guard = moved(&edge.guard, -by, by).and(waited(Comparison::Ge));
                overdue.push(Edge { guard, ..edge.clone() });
                edge.urgency = Urgency::Lazy;
            }
            edge.guard = moved(&edge.guard, by, by);
        }
        own.edges.extend(overdue);
    }
}

/// The condition holds from `sooner` before it did until `later` after.
fn moved(condition: &Condition, sooner: Nanos, later: Nanos) -> Condition {
    let each = |parts: &[Condition]| parts.iter().map(|part| moved(part, sooner, later)).collect();
    match condition {
        Condition::Data(_) => condition.clone(),
        Condition::All(parts) => Condition::All(each(parts)),
        Condition::Any(parts) => Condition::Any(each(parts)),
        Condition::Clock(bound) => {
            let by = if bound.left == ClockRef::ZERO { sooner } else { later };
            let limit = Expr::binary(BinOp::Add, bound.limit.clone(), Expr::Const(by));
            Condition::Clock(ClockBound { limit, ..bound.clone() })
        }
    }
}
