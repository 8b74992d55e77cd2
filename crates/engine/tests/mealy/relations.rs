use std::collections::BTreeSet;

use rand::SeedableRng;
use tioco_engine::Rng;
use tioco_engine::mealy::{Outcome, Relation, WpSuite, compare};
use tioco_model::Verdict;
use tioco_model::mealy::Mealy;

use crate::brute::{answers, failure, machine, passes_wp, random};

const DEPTH: usize = 5;

/// The length of a shortest violation within `depth` steps, by trying every trace.
fn violation(
    machines: [&Mealy; 2],
    sets: [BTreeSet<u32>; 2],
    relation: Relation,
    depth: usize,
) -> Option<usize> {
    let on_input = |input| {
        let moves = [0, 1].map(|side| {
            Vec::from_iter(sets[side].iter().map(|&state| answers(machines[side], state, input)))
        });
        let [shown, allowed] =
            moves.each_ref().map(|it| BTreeSet::from_iter(it.iter().flatten().map(|it| &it.0)));
        let surely = moves.each_ref().map(|it| it.iter().all(|answers| !answers.is_empty()));
        let is_fine = match relation {
            Relation::Cioco if !surely[1] => return None,
            Relation::Cioco => surely[0] && shown.is_subset(&allowed),
            Relation::Equivalence => shown == allowed,
            Relation::Reduction => shown.is_subset(&allowed),
            Relation::QuasiEquivalence => allowed.is_empty() || shown == allowed,
            Relation::QuasiReduction => {
                allowed.is_empty() || !shown.is_empty() && shown.is_subset(&allowed)
            }
        };
        let later = |output: &&String| {
            let after = moves.each_ref().map(|it| {
                it.iter().flatten().filter(|it| it.0 == **output).map(|it| it.1).collect()
            });
            Some(1 + violation(machines, after, relation, depth - 1)?)
        };
        if is_fine { shown.intersection(&allowed).filter_map(later).min() } else { Some(1) }
    };
    if depth == 0 { None } else { ["a", "b"].into_iter().filter_map(on_input).min() }
}

#[test]
fn each_relation_agrees_with_brute_force() {
    let (mut rng, mut lengths) = (Rng::seed_from_u64(1), BTreeSet::new());
    let counts: [&[usize]; 4] = [&[1], &[0, 1, 1], &[1, 2, 3], &[0, 1, 2, 3]];
    for round in 0..1600 {
        let pair =
            [round % 4, round / 4 % 4].map(|kind| random(&mut rng, "ab", "xy", counts[kind]));
        for relation in Relation::ALL {
            let length = failure(&pair[0], &pair[1], relation);
            let expected = violation(pair.each_ref(), [[0].into(), [0].into()], relation, DEPTH);
            assert_eq!(length.filter(|&it| it <= DEPTH), expected, "{relation}, round {round}");
            lengths.insert((relation.name(), length.map(|it| it.min(3))));
        }
    }
    assert_eq!(lengths.len(), 4 * Relation::ALL.len());
}

#[test]
fn cioco_leaves_unspecified_inputs_free() {
    let (partial, complete) = (machine("s", "0 a/x 1, 1 b/y 0"), machine("i", "0 a/x 0, 0 b/y 0"));
    assert_eq!(failure(&complete, &partial, Relation::Cioco), None);
    assert_eq!(failure(&complete, &partial, Relation::Reduction), Some(1));
    assert_eq!(failure(&partial, &complete, Relation::Cioco), Some(1));
}

#[test]
fn a_counterexample_follows_one_run() {
    let implementation = machine("i", "0 a/x 1, 0 a/x 2, 1 b/y 0, 2 b/z 0");
    let specification = machine("s", "0 a/x 1, 1 b/y 0");
    let Outcome::Fails(found) = compare(&implementation, &specification, Relation::Cioco, 99)
    else {
        panic!("it should fail")
    };
    let expected = "  a / x  (i:2, s:1)\n  b / z  (i:4)\nthe specification answers the last input only with\n  y  (s:2)";
    assert_eq!(found.to_string(), expected);
}

#[test]
fn too_many_subsets_are_inconclusive() {
    let shifts = (1..20).map(|at| format!(", {at} a/x {0}, {at} a/y {0}", at + 1));
    let guessing = machine("s", &format!("0 a/x 0, 0 a/y 0, 0 a/x 1{}", String::from_iter(shifts)));
    assert_eq!(
        compare(&guessing, &guessing, Relation::Reduction, 1000).verdict(),
        Verdict::Inconclusive
    );
}

#[test]
fn wp_finds_each_fault_within_its_bound() {
    let (mut rng, mut verdicts) = (Rng::seed_from_u64(2), BTreeSet::new());
    for round in 0..4000 {
        let specification =
            random(&mut rng, "ab", "xy", if round % 2 == 0 { &[1] } else { &[0, 1, 1] });
        let implementation = random(&mut rng, "ab", "xy", &[1]);
        let conforms =
            failure(&implementation, &specification, Relation::QuasiEquivalence).is_none();
        if conforms || WpSuite::new(&specification, 0).unwrap().inseparable_states().is_none() {
            let extra = implementation.states().count() as usize - 1;
            assert_eq!(
                passes_wp(&implementation, &specification, extra),
                conforms,
                "round {round}"
            );
            verdicts.insert(conforms);
        }
    }
    assert_eq!(verdicts.len(), 2);
}

#[test]
fn wp_knows_what_it_cannot_do() {
    let error = WpSuite::new(&machine("s", "0 a/x 0, 0 a/y 0"), 0).err().unwrap();
    assert_eq!(error.to_string(), "s:2: the Wp method needs a deterministic machine");
    let partial = machine("s", "0 a/x 1, 1 b/y 0");
    assert_eq!(WpSuite::new(&partial, 0).unwrap().inseparable_states(), Some(["0", "1"]));
}
