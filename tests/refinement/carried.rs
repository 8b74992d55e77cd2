//! Wide values that are only carried from inputs to outputs, against trying every value.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tioco::engine::Rng;
use tioco::engine::reach::Limits;
use tioco::engine::refine::{Unproved, conforms};

use crate::network;

/// The choices for each `#` of the model.
const CHOICES: [&[&str]; 6] = [
    &["true", "v < 9", "v != 1"],
    &["v", "v", "0", "1"],
    &["v", "v", "a", "9"],
    &["a, b", "a, a", "b, a", "a, 1", "0, b", "a, min(b, 30)", "a, _"],
    &["a < 9", "a == 0", "b >= 31"],
    &["a, b", "b, b", "a, 0", "9, b"],
];

fn verdict(ty: &str, guard: &str, sides: [&[&str]; 2]) -> &'static str {
    let [implementation, specification] = sides.map(|side| {
        let [test, first, second, sent, choice, other] = side else { unreachable!() };
        let text = format!(
            "type V = {ty}
            component C {{
              input put(v: V), add(v: V)  output got(a: V, b: V)  var a: V, b: V
              initial state A {{ put?(v) when {test} && {guard} {{ a := {first} }} -> B }}
              state B {{ add?(v) when {guard} {{ b := {second} }} -> C }}
              state C {{ lazy got!({sent}) when {choice} -> D  lazy got!({other}) when !({choice}) -> D }}
              state D {{}}
            }}"
        );
        network(&text, "C")
    });
    match conforms(&implementation, &specification, None, &mut Limits::default()) {
        Ok(()) => "holds",
        Err(Unproved::Refuted(_)) => "fails",
        Err(_) => "open",
    }
}

#[test]
fn a_few_values_of_each_class_decide_as_all_do() {
    let mut verdicts = Vec::new();
    for seed in 0..150 {
        let mut rng = Rng::seed_from_u64(seed);
        let specification = CHOICES.map(|all| *all.choose(&mut rng).unwrap());
        let (mut implementation, at) = (specification, rng.random_range(0..CHOICES.len()));
        implementation[at] = CHOICES[at].choose(&mut rng).unwrap();
        let sides = [&implementation[..], &specification];
        // Computing with a value makes every one count.
        let [few, all] = ["true", "v * v != 2"].map(|guard| verdict("int[0, 33]", guard, sides));
        assert_eq!(few, all, "{sides:?}");
        verdicts.push(few);
    }
    let count = |wanted| verdicts.iter().filter(|&&own| own == wanted).count();
    assert!(count("holds") > 30 && count("fails") > 30, "{verdicts:?}");
}

#[test]
fn a_billion_values_and_texts_are_carried_at_no_cost() {
    let right = ["true", "v", "v", "a, b", "true", "a, b"];
    let wrong = ["true", "v", "a", "a, b", "true", "a, b"];
    for ty in ["int[0, 1000000000]", "text"] {
        assert_eq!(verdict(ty, "true", [&right, &right]), "holds");
        assert_eq!(verdict(ty, "true", [&wrong, &right]), "fails");
    }
}
