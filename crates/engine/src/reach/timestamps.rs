//! Solving for the times of a run, once each of its steps is convex.

use tioco_model::time::MAX_DURATION;
use tioco_model::{Nanos, Reset};
use tioco_solve::{Answer, Op, Terms};
use tioco_zones::Constraint;

use crate::Halt;
use crate::semantics::Semantics;

pub(crate) enum Event<'a> {
    Holds(Constraint),
    /// With these clocks stopped.
    Delay(&'a [usize]),
    Move(&'a [Reset]),
}

/// The time of each move, and the time at the end.
type Times = (Vec<Nanos>, Nanos);

pub(crate) fn timestamps(semantics: &Semantics, events: &[Event]) -> Result<Option<Times>, Halt> {
    let has_stopwatch = |event: &Event| matches!(event, Event::Delay([_, ..]));
    let instants = match events.iter().any(has_stopwatch) {
        true => with_stopwatches(semantics, events),
        false => earliest(semantics, events)?,
    };
    let Some(instants) = instants else { return Ok(None) };
    let (mut times, mut now) = (Vec::new(), 0);
    for event in events {
        match event {
            Event::Delay(_) => now += 1,
            Event::Move(_) => times.push(instants[now]),
            Event::Holds(_) => {}
        }
    }
    Ok(Some((times, instants[now])))
}

/// Whole units, and a number of infinitesimals for the strict bounds.
type Span = (i128, i128);

/// Instant `later` is at least `gap` after instant `earlier`.
struct Order {
    later: usize,
    earlier: usize,
    gap: Span,
}

/// A clock's value is the time since some instant plus a constant, so every bound orders two
/// instants. Bellman and Ford's relaxation gives the least solution.
fn earliest(semantics: &Semantics, events: &[Event]) -> Result<Option<Vec<Nanos>>, Halt> {
    let mut origins = vec![(0, 0); semantics.network().dimension()];
    let mut orders = Vec::new();
    for event in events {
        match event {
            Event::Holds(Constraint { left, right, bound }) => {
                let (left, right) = (origins[*left as usize], origins[*right as usize]);
                let gap = (left.1 - right.1 - i128::from(bound.value()), bound.is_strict().into());
                orders.push(Order { later: left.0, earlier: right.0, gap });
            }
            Event::Delay(_) => {
                orders.push(Order { later: origins[0].0 + 1, earlier: origins[0].0, gap: (0, 0) });
                origins[0].0 += 1;
            }
            Event::Move(resets) => resets.iter().for_each(|reset| {
                let (instant, offset) = origins[reset.source as usize];
                origins[reset.clock as usize] = (instant, offset + i128::from(reset.value));
            }),
        }
    }
    let mut instants: Vec<Span> = vec![(0, 0); origins[0].0 + 1];
    for _ in 0..=instants.len() {
        let mut changed = false;
        for order in orders.iter().chain(orders.iter().rev()) {
            let from = instants[order.earlier];
            let least = (from.0 + order.gap.0, from.1 + order.gap.1);
            changed |= least > instants[order.later];
            instants[order.later] = instants[order.later].max(least);
        }
        if !changed {
            break;
        }
    }
    in_nanoseconds(semantics.network().time_unit, &instants, &orders)
}

/// Gives the infinitesimal the largest round value that satisfies all `orders`.
fn in_nanoseconds(
    unit: Nanos,
    instants: &[Span],
    orders: &[Order],
) -> Result<Option<Vec<Nanos>>, Halt> {
    let powers = (0..=unit.ilog10()).rev().map(|exponent| 10i64.pow(exponent));
    for small in std::iter::once(unit).chain(powers).map(i128::from) {
        let at = |instant: usize| {
            instants[instant]
                .0
                .saturating_mul(unit.into())
                .saturating_add(instants[instant].1 * small)
        };
        if at(instants.len() - 1) > MAX_DURATION.into() && small == 1 {
            return Err(Halt::limit(
                "the run that decides it is longer than the limit of nine years",
            ));
        }
        let holds = |order: &Order| {
            at(order.later) - at(order.earlier) >= order.gap.0 * i128::from(unit) + order.gap.1
        };
        if at(instants.len() - 1) <= MAX_DURATION.into() && orders.iter().all(holds) {
            return Ok(Some((0..instants.len()).map(|instant| at(instant) as Nanos).collect()));
        }
    }
    Ok(None)
}

/// With stopwatches a clock's value is a sum of delays, which takes the solver. Whole units are
/// tried before finer steps.
fn with_stopwatches(semantics: &Semantics, events: &[Event]) -> Option<Vec<Nanos>> {
    let unit = semantics.network().time_unit;
    let mut divisions = vec![1, 1000, unit];
    divisions.retain(|parts| unit % parts == 0);
    divisions.dedup();
    divisions.into_iter().find_map(|parts| {
        let mut terms = Terms::new();
        let mut clocks = vec![terms.constant(0); semantics.network().dimension()];
        let (mut delays, mut assertions) = (Vec::new(), Vec::new());
        for event in events {
            match event {
                Event::Holds(Constraint { left, right, bound }) => {
                    let gap =
                        terms.binary(Op::Sub, clocks[*left as usize], clocks[*right as usize]);
                    let limit = terms.constant(bound.value().checked_mul(parts)?);
                    let op = if bound.is_strict() { Op::Lt } else { Op::Le };
                    assertions.push(terms.binary(op, gap, limit));
                }
                Event::Delay(stopped) => {
                    let delay = terms.variable(0, MAX_DURATION / (unit / parts));
                    for clock in (1..clocks.len()).filter(|clock| !stopped.contains(clock)) {
                        clocks[clock] = terms.binary(Op::Add, clocks[clock], delay);
                    }
                    delays.push(delay);
                }
                Event::Move(resets) => {
                    for reset in *resets {
                        let value = terms.constant(reset.value.checked_mul(parts)?);
                        clocks[reset.clock as usize] =
                            terms.binary(Op::Add, clocks[reset.source as usize], value);
                    }
                }
            }
        }
        let Answer::Sat(witness) = semantics.solver().clone().solve(&mut terms, &assertions) else {
            return None;
        };
        let mut instants = vec![0];
        for delay in delays {
            let later = instants[instants.len() - 1] + witness.value(delay) * (unit / parts);
            instants.push(Some(later).filter(|&later| later <= MAX_DURATION)?);
        }
        Some(instants)
    })
}
