//! Where in a zone a formula holds.

use tioco_model::{Condition, Formula};
use tioco_zones::{Constraint, Dbm, Federation};

use crate::Halt;
use crate::semantics::{Breadth, Clause, DelayRules, Effect, Semantics};

pub(super) fn conditions<'a>(formula: &'a mut Formula, found: &mut Vec<&'a mut Condition>) {
    match formula {
        Formula::Holds(condition) => found.push(condition),
        Formula::Deadlocked(_) => {}
        Formula::All(parts) | Formula::Any(parts) => {
            parts.iter_mut().for_each(|part| conditions(part, found))
        }
    }
}

pub(super) fn mentions_deadlock(formula: &Formula) -> bool {
    match formula {
        Formula::Holds(_) => false,
        Formula::Deadlocked(_) => true,
        Formula::All(parts) | Formula::Any(parts) => parts.iter().any(mentions_deadlock),
    }
}

/// For following a path with exact zones, where no abstraction has to know what is tested.
pub(super) fn exactly(
    formula: &Formula,
) -> impl FnMut(&mut Semantics, &[i64], &Dbm) -> Result<Federation, Halt> {
    move |semantics, state, zone| holding(semantics, formula, state, zone, &mut |_| Ok(()))
}

/// `tested` is told the constraints that the answer rests on.
pub(super) fn holding<E: From<Halt>>(
    semantics: &mut Semantics,
    formula: &Formula,
    state: &[i64],
    zone: &Dbm,
    tested: &mut impl FnMut(&[Constraint]) -> Result<(), E>,
) -> Result<Federation, E> {
    let mut result = Federation::empty(zone.dim());
    match formula {
        Formula::Holds(condition) => {
            for clause in semantics.clauses_of_query(state, condition)? {
                tested(&clause)?;
                let mut part = zone.clone();
                part.constrain_all(&clause);
                result.add(part);
            }
        }
        Formula::Deadlocked(true) => result = deadlocked(semantics, state, zone, tested)?,
        Formula::Deadlocked(false) => {
            result.add(zone.clone());
            result.subtract(&deadlocked(semantics, state, zone, tested)?);
        }
        Formula::All(parts) => {
            result.add(zone.clone());
            for part in parts {
                for zone in std::mem::replace(&mut result, Federation::empty(zone.dim())) {
                    result.extend(holding(semantics, part, state, &zone, tested)?);
                }
            }
        }
        Formula::Any(parts) => {
            for part in parts {
                result.extend(holding(semantics, part, state, zone, tested)?);
                if result.iter().any(|found| found.includes(zone)) {
                    break;
                }
            }
        }
    }
    Ok(result)
}

/// The valuations from which no move is possible, now or after any delay.
fn deadlocked<E: From<Halt>>(
    semantics: &mut Semantics,
    state: &[i64],
    zone: &Dbm,
    tested: &mut impl FnMut(&[Constraint]) -> Result<(), E>,
) -> Result<Federation, E> {
    let (mut rules, mut moves, mut effect) = (DelayRules::default(), Vec::new(), Effect::default());
    semantics.delay_rules(state, &mut rules)?;
    if !rules.stopped.is_empty() && !rules.frozen {
        return Err(Halt::limit("deadlocks cannot be decided while a stopwatch is stopped").into());
    }
    semantics.moves(state, Breadth::Exact, &mut moves)?;
    // The moves with the simplest guards are the likeliest to settle it.
    moves.sort_by_key(|step| step.guard.len());
    let delays = rules.delays(zone);
    let mut stuck = Federation::from(zone.clone());
    for step in &moves {
        tested(&step.guard)?;
        if delays.iter().all(|delay| step.within(&delay.to).is_none()) {
            continue;
        }
        match semantics.fire(state, step, &mut effect) {
            // The search reports the error when it takes this move.
            Err(Halt::Error(_)) => {
                (effect.resets, effect.invariant) = (Vec::new(), [Clause::new()].into())
            }
            fired => fired?,
        }
        effect.invariant.iter().try_for_each(|clause| tested(clause))?;
        for enabled in effect.enabling(step) {
            let live = delays.iter().filter_map(|delay| delay.reaching(&enabled));
            live.for_each(|live| stuck.subtract_zone(&live));
        }
        if stuck.is_empty() {
            break;
        }
    }
    Ok(stuck)
}
