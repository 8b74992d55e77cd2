//! A solved trail as a test: one run with the delays that its events ask for, checked by the semantics.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use tioco_coopn::{Head, Stop, Store, Term};
use tioco_engine::semantics::{Solution, Window};
use tioco_model::{Direction, Nanos, Symbols, Values};

use super::automata::{Automata, Trail};
use crate::Test;

/// How long after an earlier input or output, or else after the start, a step has to come.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spacing {
    pub step: usize,
    pub since: Option<usize>,
    pub least_ns: Nanos,
    pub most_ns: Nanos,
}

/// An event's steps, with its delay and its window where it has them.
struct Timed {
    input: usize,
    end: usize,
    after: Option<Nanos>,
    within: Option<Nanos>,
}

impl Timed {
    fn closes(&self, times: &[Nanos]) -> Nanos {
        self.within.map_or_else(|| times[self.end - 1], |within| times[self.input] + within)
    }
}

impl Automata {
    pub(super) fn schedule(&mut self, trail: &Trail, store: &Store) -> Result<Option<Test>, Stop> {
        let mut symbols = self.subject.network().literals.clone();
        let mut solution = Solution { start: trail.start.to_vec(), values: Vec::new() };
        for (step, terms) in trail.steps.iter().zip(&trail.values) {
            let slot = |(term, offset): (&Term, i64)| {
                Ok(self.number(store, term, &mut symbols)?.unwrap_or(offset) - offset)
            };
            solution.values.push(
                terms.iter().zip(self.offsets(step)).map(slot).collect::<Result<Values, Stop>>()?,
            );
        }
        let (mut events, mut solved) = (Vec::new(), Vec::new());
        for own in &trail.events {
            let (after, within) = (
                self.number(store, &own.after, &mut symbols)?,
                self.number(store, &own.within, &mut symbols)?,
            );
            events.push(Timed { input: own.input, end: own.end, after, within });
        }
        for time in &trail.times {
            solved.push(self.number(store, time, &mut symbols)?.unwrap_or(0));
        }
        let Some(course) = self.subject.course(&trail.steps, &solution) else { return Ok(None) };
        let first_output =
            events.first().and_then(|own| self.last_output(&trail.steps[..own.input]));
        let base = |event: usize, times: &[Nanos]| match event.checked_sub(1) {
            Some(before) => events[before].closes(times),
            None => first_output.and_then(|step| times.get(step).copied()).unwrap_or(0),
        };
        // The shortest run comes first; the solver's times serve where that breaks a condition.
        for is_solved in [false, true] {
            let times = RefCell::new(Vec::new());
            let choose = |step: usize, window: Window, _: &[i64]| {
                let mut times = times.borrow_mut();
                times.truncate(step);
                let (now, index) = (
                    times.last().copied().unwrap_or(0),
                    events.partition_point(|own| own.end <= step),
                );
                let (event, is_unseen) = (
                    &events[index],
                    self.subject.direction(trail.steps[step].sync) == Direction::Internal,
                );
                // Once an unseen step is overdue, the tester knows that it has been taken.
                let usual = now + window.last().filter(|_| is_unseen).unwrap_or(window.first());
                let sending = base(index, &times) + event.after.unwrap_or(0);
                let time = match step.cmp(&event.input) {
                    _ if is_solved => solved[step],
                    std::cmp::Ordering::Less if event.after.is_some() => usual.min(sending),
                    std::cmp::Ordering::Less => usual,
                    std::cmp::Ordering::Equal => sending,
                    std::cmp::Ordering::Greater => {
                        event.within.map_or(usual, |within| usual.min(times[event.input] + within))
                    }
                };
                let delay = (time - now).clamp(window.first(), window.last().unwrap_or(Nanos::MAX));
                times.push(now + delay);
                delay
            };
            let Some(delays) = course.schedule(choose) else { continue };
            let times = times.into_inner();
            let is_kept = |(index, event): (usize, &Timed)| {
                let delay = times[event.input] - base(index, &times);
                event.after.map_or(delay >= 0, |after| delay == after)
                    && times[event.end - 1] <= event.closes(&times)
            };
            if events.iter().enumerate().all(is_kept) {
                let mut test = Test {
                    symbols: symbols.clone(),
                    ..self.subject.timed(&trail.steps, solution.clone(), &delays)
                };
                test.spacings = spacings(&events, &times, &test);
                test.quiet +=
                    events.last().map_or(0, |last| last.closes(&times) - times[last.end - 1]);
                if self.subject.specifies(&test) {
                    return Ok(Some(test));
                }
            }
        }
        Ok(None)
    }

    /// As it is in a slot, but for the offset of an enumeration. `None` for `null`.
    fn number(
        &self,
        store: &Store,
        term: &Term,
        symbols: &mut Symbols,
    ) -> Result<Option<i64>, Stop> {
        let value = self.logic.resolve(store, term)?;
        Ok(match (&value, value.head()) {
            (Term::Bool(truth), _) => Some((*truth).into()),
            (Term::Int(number), _) => Some(*number),
            (Term::Text(text), _) => Some(symbols.intern(text)),
            (_, Some(Head::Generator(op))) => Some(op.into()),
            _ => None,
        })
    }
}

/// What `after` and `within` ask of the steps that can be seen.
fn spacings(events: &[Timed], times: &[Nanos], test: &Test) -> Vec<Spacing> {
    let last_seen = |end: usize| test.acts[..end].iter().rposition(Option::is_some);
    let (mut spacings, mut window) = (Vec::new(), None);
    for event in events {
        if event.after.is_some() {
            let since = window.or_else(|| last_seen(event.input));
            let delay = times[event.input] - since.map_or(0, |step| times[step]);
            spacings.push(Spacing { step: event.input, since, least_ns: delay, most_ns: delay });
        }
        window = event.within.map(|_| event.input);
        if let Some((step, most_ns)) =
            last_seen(event.end).filter(|&step| step > event.input).zip(event.within)
        {
            spacings.push(Spacing { step, since: window, least_ns: 0, most_ns });
        }
    }
    spacings
}
