//! Samples are reproducible and well spread.

use std::collections::BTreeMap;

use super::expr::{Case, var};
use super::hard::{I32, I64};
use crate::Op::*;
use crate::{Answer, Solver};

const SAMPLES: usize = 600;

fn samples(case: &Case) -> Vec<Vec<i64>> {
    let (mut built, mut solver) = (case.build(), Solver::new());
    let draw = |seed| {
        let answer = solver.sample(&mut built.terms, &built.assertions, seed);
        assert_eq!(answer, Solver::new().sample(&mut built.terms, &built.assertions, seed));
        let Answer::Sat(witness) = answer else { panic!("{answer:?}") };
        assert!(case.holds(&built.point(&witness)));
        built.point(&witness)
    };
    (0..SAMPLES as u64).map(draw).collect()
}

/// Each of the classes gets at least half of an even share.
#[track_caller]
fn assert_spread<K: Ord + std::fmt::Debug>(
    case: &Case,
    classes: usize,
    class: impl Fn(&[i64]) -> K,
) {
    let mut counts = BTreeMap::new();
    samples(case).iter().for_each(|point| *counts.entry(class(point)).or_insert(0) += 1);
    assert_eq!(counts.len(), classes, "{counts:?}");
    assert!(counts.values().all(|count| 2 * count * classes >= SAMPLES), "{counts:?}");
}

#[test]
fn over_values() {
    assert_spread(&Case::new(&[I64], []), 8, |p| p[0] >> 61);
    assert_spread(&Case::new(&[(0, 40)], [var(0).op(Rem, 10).op(Eq, 3)]), 4, |p| p[0]);
    assert_spread(&Case::new(&[(0, 5)], [var(0).op(Ne, 2), var(0).op(Ne, 3)]), 4, |p| p[0]);
    assert_spread(&Case::new(&[(0, 3); 2], [var(0).op(Lt, var(1))]), 6, <[i64]>::to_vec);
    let sum = Case::new(&[(0, I32.1); 2], [var(0).op(Add, var(1)).op(Eq, 999)]);
    assert_spread(&sum, 10, |p| p[0] / 100);
}

#[test]
fn over_disjuncts() {
    let wide = var(0).op(Gt, 1000);
    let any = (0..7).fold(wide, |any, value| any.op(Or, var(0).op(Eq, value)));
    assert_spread(&Case::new(&[I64], [any]), 8, |p| p[0].min(1000));
    let nested = var(0).op(Eq, 1).op(And, var(1).op(Eq, 5).op(Or, var(1).op(Lt, 0)));
    let case = Case::new(&[I32; 2], [nested.op(Or, var(0).op(Lt, 0))]);
    assert_spread(&case, 3, |p| (p[0] == 1).then_some(p[1] == 5));
}

#[test]
fn over_solutions_that_need_the_later_stages() {
    let residues = [var(0).op(Rem, 1009).op(Eq, 5), var(0).op(Rem, 1013).op(Eq, 700)];
    assert_spread(&Case::new(&[I32], residues), 4, |p| p[0] >> 29);
    let masked = var(0).op(BitAnd, 0x0ff0_f0f0).op(Eq, 0x0120_3040);
    assert_spread(&Case::new(&[I32], [masked]), 8, |p| p[0] >> 29);
}
