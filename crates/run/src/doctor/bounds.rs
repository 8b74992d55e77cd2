//! The bounds of a model that a tolerance blurs by more than their own size.

use tioco_model::time::MAX_DURATION;
use tioco_model::{
    ClockBound, ClockRef, Condition, Direction, Nanos, Network, Span, Tolerance, Urgency,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A program may take over twice as long, and pass.
    Deadline,
    /// A program may not wait at all, and pass.
    Delay,
    /// A program may miss it by more than its width, and pass.
    Window,
    /// No input can be aimed into it.
    InputWindow,
}

#[derive(Clone, Debug)]
pub struct Blurred {
    pub kind: Kind,
    pub size: Nanos,
    /// How far off a program may be unnoticed.
    pub blur: Nanos,
    pub span: Span,
}

/// In the order of the model. A bound that depends on data counts with its largest value.
pub fn blurred_bounds(network: &Network, tolerance: Tolerance) -> Vec<Blurred> {
    let mut found = Vec::<Blurred>::new();
    // A clock runs from one event to another, and each may have been under way.
    let mut check = |kind, size: Nanos, since_reset: Nanos, span: &Span| {
        let drift = i128::from(since_reset) * i128::from(tolerance.drift_ppm) / 1_000_000;
        let blur = 2 * (tolerance.latency + tolerance.resolution) + drift as Nanos;
        let is_new = !found.iter().any(|own| own.span == *span);
        found.extend((size < blur && is_new).then(|| Blurred {
            kind,
            size,
            blur,
            span: span.clone(),
        }));
    };
    for process in network.processes.iter().filter(|process| !process.observer) {
        for location in &process.locations {
            for (_, latest) in windows(network, &location.invariant) {
                latest.inspect(|&latest| check(Kind::Deadline, latest, latest, &location.span));
            }
        }
        for edge in &process.edges {
            let is_input = process.ports[edge.port as usize].direction == Direction::Input;
            let (windows, span) = (windows(network, &edge.guard), &edge.span);
            let is_eager = edge.urgency == Urgency::Eager;
            if is_eager && windows.is_empty() {
                check(Kind::Deadline, 0, 0, span);
            }
            for (earliest, latest) in windows {
                match if is_eager { Some(earliest) } else { latest } {
                    Some(latest) if is_input => {
                        check(Kind::InputWindow, latest - earliest, latest, span)
                    }
                    Some(latest) => {
                        check(Kind::Deadline, latest, latest, span);
                        check(Kind::Window, latest - earliest, latest, span);
                    }
                    None => {}
                }
                if earliest > 0 && !is_input {
                    check(Kind::Delay, earliest, earliest, span);
                }
            }
        }
    }
    found
}

/// For each clock of each alternative, the least and the greatest value that it may have.
fn windows(network: &Network, condition: &Condition) -> Vec<(Nanos, Option<Nanos>)> {
    let parts = match condition {
        Condition::Any(parts) => {
            return parts.iter().flat_map(|own| windows(network, own)).collect();
        }
        Condition::All(parts) => &parts[..],
        _ => std::slice::from_ref(condition),
    };
    let (mut nested, mut clocks) = (Vec::new(), Vec::<([&ClockRef; 2], _)>::new());
    for part in parts {
        let Condition::Clock(ClockBound { left, right, limit, .. }) = part else {
            nested.extend(matches!(part, Condition::Any(_)).then(|| windows(network, part)));
            continue;
        };
        let is_upper = left.base > right.base;
        let key = if is_upper { [left, right] } else { [right, left] };
        let at = clocks.iter().position(|(own, _)| *own == key).unwrap_or_else(|| {
            clocks.push((key, (0, None)));
            clocks.len() - 1
        });
        let (lo, hi) = limit.range(&network.slots, &|_| None);
        let (earliest, latest): &mut (Nanos, Option<Nanos>) = &mut clocks[at].1;
        let widest = hi.saturating_mul(network.time_unit).clamp(-MAX_DURATION, MAX_DURATION);
        match is_upper {
            true => *latest = Some(latest.map_or(widest, |own| own.min(widest))),
            false if lo == hi => *earliest = (*earliest).max(-widest),
            false => {}
        }
    }
    let own = clocks.into_iter().map(|(_, window)| window);
    let possible = own.filter(|&(earliest, latest)| latest.is_none_or(|latest| earliest <= latest));
    possible.chain(nested.into_iter().flatten()).collect()
}
