//! The traces of `&&` and `\\`: random runs, with all that is allowed compared at each step.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tioco::engine::Rng;
use tioco::engine::semantics::{DelayRules, Effect, Semantics};
use tioco::model::{Direction, Message, time::SECOND};

use crate::definitions::{System, TICKS, messages, reset};
use crate::network;
use crate::random::{Component, has_value};

const TICK: i64 = SECOND / TICKS as i64;

/// Where a message can lead from one valuation.
fn successors(
    semantics: &mut Semantics,
    (state, clocks): &(Vec<i64>, Vec<i64>),
    message: &Message,
) -> Vec<(Vec<i64>, Vec<i64>)> {
    let (mut moves, mut effect, mut found) = (Vec::new(), Effect::default(), Vec::new());
    semantics.moves_with(state, message, &mut moves).unwrap();
    for step in moves {
        semantics.fire(state, &step, &mut effect).unwrap();
        let is_enabled = effect.enabling(&step).any(|clause| {
            clause.iter().all(|it| {
                clocks[it.left as usize] - clocks[it.right as usize]
                    <= it.bound.value() - i64::from(it.bound.is_strict())
            })
        });
        let mut clocks = clocks.clone();
        effect.reset_point(&mut clocks);
        found.extend(is_enabled.then(|| (effect.state.clone(), clocks)));
    }
    found.dedup();
    found
}

/// Gives the number of steps taken.
fn walk(rng: &mut Rng, semantics: &mut Semantics, system: &System, context: &str) -> usize {
    let [start] = &semantics.initial_states().unwrap()[..] else { panic!("{context}") };
    let mut point = (start.clone(), vec![0; semantics.network().dimension()]);
    let (mut state, mut clocks, mut history) = (system.start(), vec![0; 3], Vec::new());
    while history.len() < 20 {
        let mut options = Vec::new();
        for (name, bit) in messages("abcpqr") {
            let action = semantics.network().visible_action(&name.to_string());
            let is_input =
                action.map(|it| semantics.network().actions[it].direction == Direction::Input);
            assert_eq!(is_input, system.is_input(name), "{name}\n{context}");
            let Some(action) = action else { continue };
            let values = has_value(name).then_some(bit.into()).into_iter().collect();
            let mut found = successors(semantics, &point, &Message { action, values });
            let mut defined = system.steps(&state, &clocks, Some((name, bit)));
            assert_eq!(found.len(), defined.len(), "{name} {bit} after {history:?}\n{context}");
            options
                .extend(found.pop().zip(defined.pop()).map(|next| (format!("{name} {bit}"), next)));
        }
        // Five ticks at once, so that events fall both on whole seconds and between them.
        let after = |ticks: i32| clocks.iter().map(|x| x + ticks).collect::<Vec<_>>();
        let waited = (0..5).try_fold(state.clone(), |state, tick| {
            system.wait(&state, &after(tick), &after(tick + 1))
        });
        let mut rules = DelayRules::default();
        semantics.delay_rules(&point.0, &mut rules).unwrap();
        let longest = rules.longest_delay(&point.1);
        let can_wait =
            longest.is_infinite() || longest.value() - i64::from(longest.is_strict()) >= 5 * TICK;
        assert_eq!(can_wait, waited.is_some(), "a delay after {history:?}\n{context}");
        match (waited.filter(|_| options.is_empty() || rng.random_bool(0.6)), options.choose(rng)) {
            (Some(waited), _) => {
                (state, clocks) = (waited, after(5));
                point.1[1..].iter_mut().for_each(|x| *x += 5 * TICK);
                history.push("wait".to_string());
            }
            (None, Some((line, (found, (next, resets))))) => {
                (point, state, clocks) = (found.clone(), next.clone(), reset(&clocks, *resets));
                history.push(line.clone());
            }
            (None, None) => break,
        }
    }
    history.len()
}

fn compare(expression: &str, alphabets: &[[&'static str; 2]], build: fn(Vec<System>) -> System) {
    let mut steps = 0;
    for seed in 0..60 {
        let rng = &mut Rng::seed_from_u64(seed);
        let parts: Vec<_> = alphabets
            .iter()
            .map(|[inputs, outputs]| Component::deterministic(rng, inputs, outputs))
            .collect();
        let text: String =
            parts.iter().zip(["A", "B", "C"]).map(|(part, name)| part.text(name)).collect();
        let system = build(
            parts.into_iter().zip(0..).map(|(part, clock)| System::Leaf(part, clock)).collect(),
        );
        let mut semantics = Semantics::in_nanoseconds(network(&text, expression), tioco::solver());
        let context = format!("seed {seed}\n{text}");
        steps += (0..8).map(|_| walk(rng, &mut semantics, &system, &context)).sum::<usize>();
    }
    assert!(steps > 3000, "{steps}");
}

fn first_two(parts: &mut Vec<System>) -> Box<[System; 2]> {
    Box::new([parts.remove(0), parts.remove(0)])
}

#[test]
fn conjunction_has_the_traces_of_its_definition() {
    compare("A && B", &[["ap", "bq"], ["apr", "cq"]], |mut parts| {
        System::Conjunction(first_two(&mut parts))
    });
}

#[test]
fn quotient_has_the_traces_of_its_definition() {
    compare(r"A \\ B", &[["ap", "bq"], ["abr", "cq"]], |mut parts| {
        System::Quotient(first_two(&mut parts))
    });
}

#[test]
fn a_conjunction_can_be_divided() {
    compare(r"(A && B) \\ C", &[["a", "bq"], ["ap", "q"], ["pb", "q"]], |mut parts| {
        System::Quotient(Box::new([System::Conjunction(first_two(&mut parts)), parts.remove(0)]))
    });
}

#[test]
fn a_quotient_can_be_divided_again() {
    compare(r"A \\ B \\ C", &[["a", "bq"], ["ac", "q"], ["q", "c"]], |mut parts| {
        System::Quotient(Box::new([System::Quotient(first_two(&mut parts)), parts.remove(0)]))
    });
}
