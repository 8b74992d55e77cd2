//! Conditions in the shapes that guards and invariants have in the targets.

use tioco_model::{ClockBound, Condition, Expr, Place, Visitor};

use super::{Cell, Plain, Usage};
use crate::clike::Result;
use crate::ranges::{combinations, count};
use crate::rewrite::size;

const MAX_ALTERNATIVES: usize = 4096;
/// How many conjuncts a further one is compared with, which only makes a guard shorter.
const MAX_COMPARED: usize = 64;
/// How many operations may go into finding that a test always holds.
const MAX_TRIED: usize = 200_000;

#[derive(Clone, PartialEq)]
pub enum Atom {
    Data(Expr),
    Clock(ClockBound),
}

/// Conjunctions, of which one holds exactly when the condition does.
pub fn alternatives(plain: &Plain, condition: &Condition) -> Result<Vec<Vec<Atom>>> {
    let limited = |count: usize| match count {
        ..=MAX_ALTERNATIVES => Ok(()),
        _ => Err(plain
            .refuse(&format!("guards with more than {MAX_ALTERNATIVES} alternatives on clocks"))),
    };
    Ok(match condition {
        Condition::Data(Expr::Const(0)) => Vec::new(),
        Condition::Data(Expr::Const(_)) => vec![Vec::new()],
        Condition::Data(test) => vec![vec![Atom::Data(test.clone())]],
        Condition::Clock(bound) => vec![vec![Atom::Clock(bound.clone())]],
        Condition::All(parts) => parts.iter().try_fold(vec![Vec::new()], |so_far, part| {
            let next = alternatives(plain, part)?;
            limited(so_far.len() * next.len())?;
            let extended = |own| std::iter::repeat_n(own, next.len()).zip(&next);
            Ok(so_far.into_iter().flat_map(extended).filter_map(|(a, b)| both(a, b)).collect())
        })?,
        Condition::Any(parts) => {
            // A part is evaluated only if the tests of data before it fail.
            let (mut all, mut failed) = (Vec::new(), Vec::new());
            for part in parts {
                all.extend(
                    alternatives(plain, part)?.iter().filter_map(|own| both(failed.clone(), own)),
                );
                limited(all.len())?;
                if let Condition::Data(test) = part {
                    failed.push(Atom::Data(test.clone().negated()));
                }
            }
            all
        }
    })
}

/// `None` if the two plainly contradict each other.
fn both(mut all: Vec<Atom>, second: &[Atom]) -> Option<Vec<Atom>> {
    let compared = 0..all.len().min(MAX_COMPARED);
    for atom in second {
        let verdict = |known: &Atom| match (known, atom) {
            (Atom::Clock(known), Atom::Clock(bound)) => decides(known, bound),
            (Atom::Data(known), Atom::Data(test)) if *known == test.clone().negated() => {
                Some(false)
            }
            _ => (known == atom).then_some(true),
        };
        match all[compared.clone()].iter().filter_map(verdict).min() {
            Some(false) => return None,
            Some(true) => {}
            None => all.push(atom.clone()),
        }
    }
    Some(all)
}

/// Whether `bound` holds where `known` does, if their constants settle that.
pub(super) fn decides(known: &ClockBound, bound: &ClockBound) -> Option<bool> {
    let (own, other) = (known.limit.as_const()?, bound.limit.as_const()?);
    if (&known.left, &known.right) == (&bound.left, &bound.right) {
        return ((own, !known.strict) <= (other, !bound.strict)).then_some(true);
    }
    let is_opposite = (&known.left, &known.right) == (&bound.right, &bound.left);
    (is_opposite && (own + other, !known.strict && !bound.strict) < (0, true)).then_some(false)
}

/// An invariant as a test of data, and bounds that each apply when their test holds.
pub fn implications(
    plain: &Plain,
    invariant: &Condition,
) -> Result<(Expr, Vec<(Expr, ClockBound)>)> {
    let mut parts = (Vec::new(), Vec::new());
    collect(invariant, &Expr::TRUE, &mut parts)
        .ok_or_else(|| plain.refuse("invariants with alternative bounds on clocks"))?;
    for (when, _) in parts.1.iter_mut().filter(|(when, _)| always_holds(plain, when)) {
        *when = Expr::TRUE;
    }
    Ok((Expr::all(parts.0), parts.1))
}

/// Finds out by trying every value, if they are few. The cases of a deadline often leave none out.
fn always_holds(plain: &Plain, test: &Expr) -> bool {
    let (mut cells, mut domains) = (Vec::new(), Vec::new());
    for (first, last) in Usage::of(|usage| usage.expr(test)).reads.0 {
        let (Cell::State(slot), true) = (first, first == last) else { return false };
        cells.push(first);
        domains.push(plain.range(&Place::state(slot).load()));
    }
    let holds = |values: Vec<i64>| {
        let bindings = cells.iter().copied().zip(values.into_iter().map(Expr::Const)).collect();
        matches!(plain.substitute(test, &bindings), Expr::Const(value) if value != 0)
    };
    count(&domains).saturating_mul(size(|size| size.expr(test))) <= MAX_TRIED
        && combinations(&domains).all(holds)
}

fn collect(
    condition: &Condition,
    when: &Expr,
    into: &mut (Vec<Expr>, Vec<(Expr, ClockBound)>),
) -> Option<()> {
    match condition {
        Condition::Data(test) => into.0.push(when.clone().negated().or(test.clone())),
        Condition::Clock(bound) => match into.1.iter_mut().find(|(_, old)| old == bound) {
            Some((old, _)) if *when == Expr::TRUE => *old = Expr::TRUE,
            Some((old, _)) => *old = old.clone().or(when.clone()),
            None => into.1.push((when.clone(), bound.clone())),
        },
        Condition::All(parts) => parts.iter().try_for_each(|part| collect(part, when, into))?,
        Condition::Any(parts) => {
            let (mut when, mut timed) = (when.clone(), None);
            for part in parts {
                match part {
                    Condition::Data(test) => when = when.and(test.clone().negated()),
                    _ => timed.replace(part).is_none().then_some(())?,
                }
            }
            collect(timed.unwrap_or(&Condition::FALSE), &when, into)?;
        }
    }
    Some(())
}
