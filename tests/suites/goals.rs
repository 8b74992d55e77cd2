//! What each criterion asks for, on models that are small enough to know the answer.

use tioco::generate::cover::{self, Cover, Criterion, Status};
use tioco::generate::{Limits, Test, purpose};
use tioco::model::time::MILLISECOND;
use tioco::run::Models;
use tioco::run::suite::{Fate, score};

use crate::in_process::network;
use crate::{models, purpose_tests};

fn cover(text: &str, criterion: Criterion) -> Cover {
    let subject = models(text).unwrap().subject().unwrap();
    cover::generate(&subject, criterion, Limits::default()).unwrap()
}

fn values(tests: &[Test]) -> Vec<Vec<i64>> {
    tests.iter().flat_map(Test::events).map(|(.., message)| message.values.to_vec()).collect()
}

fn with(cover: &Cover, status: Status) -> Vec<&str> {
    cover.goals.iter().filter(|goal| goal.1 == status).map(|goal| &*goal.0.name).collect()
}

fn sum_and_difference(sum: i64, difference: i64) -> String {
    format!(
        "component Lock {{
          input first(a: int[0, 1000000000]), second(b: int[0, 1000000000])
          output open
          var a: int[0, 1000000000]
          initial state A {{ first?(n) {{ a := n }} -> B }}
          state B {{ second?(b) when a + b == {sum} && a - b == {difference} -> C }}
          state C {{ eager open! -> A }}
        }}"
    )
}

#[test]
fn wide_ranges_are_solved_and_contradictions_proved() {
    let aimed = |text: &str| {
        let plain = models(text).unwrap();
        Models { purpose: purpose::in_order(&plain.specification, "open").ok(), ..plain }
    };
    let (tests, _) = purpose_tests(&aimed(&sum_and_difference(1_234_567_891, 7)), 1, 10);
    assert_eq!(values(&tests), [vec![617_283_949], vec![617_283_942], vec![]]);

    let odd = sum_and_difference(1_234_567_891, 8);
    assert!(purpose_tests(&aimed(&odd), 1, 10).1.impasse.unwrap().is_proved);
    assert_eq!(with(&cover(&odd, Criterion::States), Status::Unreachable), ["Lock.C"]);
}

#[test]
fn a_bound_is_tried_where_it_decides_the_guard() {
    let text = "component C {
      input set(a: int[0, 99], b: int[0, 99]), poke
      output done
      clock x
      var quick: bool
      initial state A { set?(a, b) when a <= 40 || b <= 60 { quick := a < 10; x := 0 } -> B }
      state B { poke? when quick || x >= 70ms -> C }
      state C { eager done! -> A }
    }";
    let cover = cover(text, Criterion::Boundaries);
    assert_eq!(with(&cover, Status::Covered).len(), cover.goals.len());
    let sets: Vec<_> = values(&cover.tests).into_iter().filter(|own| own.len() == 2).collect();
    assert!([39, 40].iter().all(|&a| sets.iter().any(|set| set[0] == a && set[1] > 60)));
    assert!([59, 60].iter().all(|&b| sets.iter().any(|set| set[0] > 40 && set[1] == b)));
    let acts: Vec<_> = cover.tests.iter().flat_map(|test| test.acts.iter().flatten()).collect();
    for wait in [70 * MILLISECOND, 70 * MILLISECOND + 1] {
        let is_slow = |set: &[i64]| set.first().is_some_and(|&a| a >= 10);
        assert!(acts.windows(2).any(|two| is_slow(&two[0].message.values) && two[1].after == wait));
    }
}

#[test]
fn a_test_goes_on_until_a_stored_value_shows() {
    let text = "component C {
      input put(n: int[0, 999]), next, get
      output value(n: int[0, 999])
      var kept: int[0, 999]
      initial state A { put?(n) { kept := n } -> B }
      state B { next? -> C }
      state C { get? -> D }
      state D { eager value!(kept) -> A }
    }";
    let shown = values(&cover(text, Criterion::Boundaries).tests);
    for end in [0, 999] {
        assert!(shown.windows(4).any(|four| four[0] == [end] && four[3] == [end]), "{shown:?}");
    }
}

#[test]
fn interactions_are_pairs_of_edges() {
    let text = "
      component Sender {
        input go(fast: bool)  output job(n: int[0, 9])  var fast: bool
        initial state Idle { go?(f) { fast := f } -> Busy }
        state Busy { eager job!(1) when fast -> Idle
                     eager job!(7) when !fast -> Idle }
      }
      component Worker {
        input job(n: int[0, 9])
        initial state Ready { job?(n) when n < 5 -> Ready
                              job?(n) when n >= 5 -> Ready }
      }
      system Both = Sender || Worker";
    let cover = cover(text, Criterion::Interactions);
    let pair =
        |one, other| format!("Sender.Busy job! (line {one}) with Worker.Ready job? (line {other})");
    assert_eq!(with(&cover, Status::Covered), [pair(5, 10), pair(6, 11)]);
    assert_eq!(with(&cover, Status::Unreachable), [pair(5, 11), pair(6, 10)]);
    assert_eq!(cover.tests.len(), 1);
}

#[test]
fn a_long_test_of_products_is_solved_piece_by_piece() {
    let models = Models::new(network("examples/grades/grades.tio:Calculator"));
    let cover =
        cover::generate(&models.subject().unwrap(), Criterion::Boundaries, Limits::default());
    assert!(cover.unwrap().goals.iter().all(|goal| goal.1 == Status::Covered));
}

#[test]
fn goals_are_merged_unless_they_lie_behind_different_choices() {
    let unasked = "component C {
      input a, b, c  output done, chime
      initial state A { a? -> B  b? -> B  c? -> B  lazy chime! -> A }
      state B { eager done! -> A }
    }";
    let branching = "component C {
      input go  output started, left, right
      initial state A { go? -> L  go? -> R }
      state L { eager started! -> L2 }  state L2 { eager left! -> A }
      state R { eager started! -> R2 }  state R2 { eager right! -> A }
    }";
    assert!(cover(unasked, Criterion::Edges).tests.len() <= 2);
    for test in cover(branching, Criterion::Edges).tests {
        let sought = &test.steps[..test.goals.last().unwrap().steps];
        let ways = sought.iter().map(|step| step.edges[0].edge).filter(|&edge| edge < 2);
        assert_eq!(ways.collect::<std::collections::BTreeSet<_>>().len(), 1);
    }
}

#[test]
fn a_mutant_is_not_set_aside_for_an_output_that_the_environment_refuses() {
    let specification = "component C { input ask  output tell(n: int[0, 9]), pass  clock x
      initial state A { ask? { x := 0 } -> B }
      state B { either { pass! when x <= 1s -> A  tell!(3) when x <= 1s -> A } } }";
    let environment = "component E { output ask  input tell(n: int[0, 9]), pass
      initial state A { lazy ask! -> B }
      state B { pass? -> A  tell?(n) when n != 3 -> A } }";
    let environment = models(environment).map(|own| own.specification);
    let models = Models { environment, ..models(specification).unwrap() };
    let fates = score(&models, &[], Limits::default()).unwrap();
    let (_, fate) = fates.iter().find(|own| own.0.name.ends_with("sends the next n")).unwrap();
    assert!(matches!(fate, Fate::Survived(..)), "{fate:?}");
}
