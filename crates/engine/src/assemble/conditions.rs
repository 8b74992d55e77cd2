//! A short condition that holds on some states and fails on others, and may do either elsewhere.

use std::collections::BTreeMap;

use tioco_model::{BinOp, ClockBound, ClockRef, Condition, Expr};
use tioco_zones::{Constraint, Dbm, Federation};

/// For one value of each term, where the condition must hold and where it must not.
#[derive(Clone)]
pub(super) struct Sample {
    pub values: Vec<i64>,
    pub inside: Federation,
    pub outside: Federation,
}

/// `terms` are what the condition may test besides clocks.
pub(super) fn separating(mut terms: Vec<Expr>, samples: Vec<Sample>) -> Condition {
    if samples.iter().all(|sample| sample.outside.is_empty()) {
        return Condition::TRUE;
    }
    let mut samples = merged(samples.into_iter());
    for term in (0..terms.len()).rev() {
        let coarser = merged(samples.iter().cloned().map(|mut sample| {
            sample.values.remove(term);
            sample
        }));
        if coarser.iter().all(|sample| !sample.inside.clone().intersect(&sample.outside)) {
            samples = coarser;
            terms.remove(term);
        }
    }
    let cases: Vec<_> = samples.iter().map(|it| (&it.values[..], of_clocks(it))).collect();
    let Some(last) = terms.len().checked_sub(1) else {
        return Condition::any(cases.into_iter().map(|(_, clocks)| clocks));
    };
    let test = |op, term: usize, value| Expr::binary(op, terms[term].clone(), Expr::Const(value));
    let mut alternatives = Vec::new();
    for row in cases.chunk_by(|a, b| a.0[..last] == b.0[..last]) {
        let (least, greatest) = (row[0].0[last], row[row.len() - 1].0[last]);
        for run in row.chunk_by(|a, b| a.1 == b.1).filter(|run| run[0].1 != Condition::FALSE) {
            let (from, to) = (run[0].0[last], run[run.len() - 1].0[last]);
            let mut tests: Vec<_> = (0..last).map(|it| test(BinOp::Eq, it, run[0].0[it])).collect();
            if from == to && least < greatest {
                tests.push(test(BinOp::Eq, last, from));
            } else {
                tests.extend((from > least).then(|| test(BinOp::Ge, last, from)));
                tests.extend((to < greatest).then(|| test(BinOp::Le, last, to)));
            }
            alternatives.push(Condition::Data(Expr::all(tests)).and(run[0].1.clone()));
        }
    }
    Condition::any(alternatives)
}

/// One sample for each list of values, in order.
fn merged(samples: impl Iterator<Item = Sample>) -> Vec<Sample> {
    let mut merged: BTreeMap<Vec<i64>, Sample> = BTreeMap::new();
    for sample in samples.filter(|it| !it.inside.is_empty() || !it.outside.is_empty()) {
        if let Some(known) = merged.get_mut(&sample.values) {
            known.inside.union(&sample.inside);
            known.outside.union(&sample.outside);
        } else {
            merged.insert(sample.values.clone(), sample);
        }
    }
    merged.into_values().collect()
}

fn of_clocks(sample: &Sample) -> Condition {
    let mut inside = sample.inside.clone();
    inside.reduce();
    let (mut covered, mut cases) = (Federation::empty(inside.dim()), Vec::new());
    for zone in &inside {
        if !covered.includes_zone(zone) {
            let bounds = needed_bounds(zone, &sample.outside);
            let mut widened = Dbm::universe(zone.dim());
            widened.constrain_all(&bounds);
            covered.add(widened);
            cases.push(Condition::all(bounds.into_iter().map(condition_of)));
        }
    }
    Condition::any(cases)
}

/// Few bounds of a zone that keep `outside` out. Differences of clocks are the first to go.
fn needed_bounds(zone: &Dbm, outside: &Federation) -> Vec<Constraint> {
    // The last clock is the game's own.
    let clocks = 0..zone.dim() - 1;
    let pairs = clocks.clone().flat_map(|left| clocks.clone().map(move |right| (left, right)));
    let mut bounds: Vec<_> = (pairs.filter(|(left, right)| left != right))
        .map(|(left, right)| Constraint::new(left, right, zone.at(left, right)))
        .filter(|constraint| !constraint.bound.is_infinite())
        .collect();
    bounds.sort_by_key(|it| (it.left != 0 && it.right != 0, it.left != 0));
    for index in (0..bounds.len()).rev() {
        let dropped = bounds.remove(index);
        if outside.iter().any(|zone| zone.clone().constrain_all(&bounds)) {
            bounds.insert(index, dropped);
        }
    }
    bounds
}

fn condition_of(Constraint { left, right, bound }: Constraint) -> Condition {
    Condition::Clock(ClockBound {
        left: ClockRef::fixed(left),
        right: ClockRef::fixed(right),
        strict: bound.is_strict(),
        limit: Expr::Const(bound.value()),
    })
}
