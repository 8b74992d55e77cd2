use std::collections::BTreeSet;

use rand::SeedableRng;
use tioco_engine::Rng;
use tioco_engine::mealy::Relation::Cioco;
use tioco_model::mealy::{self, ComposeError, Mealy, MisfitKind, find_misfit, parallel, project};

use crate::brute::{answers, explore, failure, machine, random, traces};

type States = [u32; 2];
type Steps = Vec<(String, States)>;

const ANY: &[usize] = &[0, 1, 1, 2];

fn one(parts: [&Mealy; 2], part: usize, states: States, input: &str) -> Steps {
    let moved = |(output, target)| {
        (output, if part == 0 { [target, states[1]] } else { [states[0], target] })
    };
    answers(parts[part], states[part], input).into_iter().map(moved).collect()
}

fn through(parts: [&Mealy; 2], first: usize, states: States, input: &str) -> Steps {
    one(parts, first, states, input)
        .into_iter()
        .flat_map(|(sent, states)| one(parts, 1 - first, states, &sent))
        .collect()
}

fn both(parts: [&Mealy; 2], states: States, inputs: [&str; 2]) -> Steps {
    let second = |(left, states): (String, States)| {
        one(parts, 1, states, inputs[1])
            .into_iter()
            .map(move |(right, states)| (format!("({left},{right})"), states))
    };
    one(parts, 0, states, inputs[0]).into_iter().flat_map(second).collect()
}

/// Capital letters are messages between the parts.
fn chain(parts: [&Mealy; 2], states: States, input: &str) -> Steps {
    let steps = [0, 1].into_iter().flat_map(|part| one(parts, part, states, input));
    let on = |(output, states): (String, States)| {
        if output.contains(char::is_uppercase) {
            chain(parts, states, &output)
        } else {
            vec![(output, states)]
        }
    };
    steps.flat_map(on).collect()
}

fn agree(built: Result<Mealy, ComposeError>, inputs: &str, step: impl Fn(States, &str) -> Steps) {
    let inputs: Vec<_> = inputs.split(' ').map(String::from).collect();
    let expected = explore([0, 0], &inputs, 3, |&states, input| step(states, input));
    assert_eq!(traces(&built.unwrap(), 3), expected.into_keys().collect());
}

#[test]
fn products_have_the_traces_of_their_definitions() {
    let mut rng = Rng::seed_from_u64(3);
    for _ in 0..40 {
        let [a, b, c] =
            [("ab", "cd"), ("cd", "ab"), ("bc", "xy")].map(|(i, o)| random(&mut rng, i, o, ANY));
        let (pair, sharing) = ([&a, &b], [&a, &c]);
        agree(mealy::cascade(&pair), "a b c", |states, input| through(pair, 0, states, input));
        agree(mealy::double_cascade(&a, &b), "a b c d", |states, input| {
            [0, 1].map(|first| through(pair, first, states, input)).concat()
        });
        agree(mealy::synchronous(&sharing), "a b c", |states, input| match input {
            "b" => both(sharing, states, [input; 2]),
            _ => one(sharing, usize::from(input == "c"), states, input),
        });
        let joint = |states, input: &str| both(pair, states, [&input[1..2], &input[3..4]]);
        agree(mealy::cartesian(&pair), "(a,c) (a,d) (b,c) (b,d)", joint);
        agree(mealy::concurrent(&pair), "a b c d (a,c) (a,d) (b,c) (b,d)", |states, input| {
            if input.len() == 1 {
                [0, 1].map(|part| one(pair, part, states, input)).concat()
            } else {
                joint(states, input)
            }
        });
    }
}

#[test]
fn products_take_three_machines() {
    let [a, b, c] = ["0 a/b 0", "0 b/c 0", "0 c/d 0"].map(|text| machine("m", text));
    let only =
        |input: &str, output: &str| BTreeSet::from([vec![], vec![(input.into(), output.into())]]);
    assert_eq!(traces(&mealy::cascade(&[&a, &b, &c]).unwrap(), 1), only("a", "d"));
    assert_eq!(traces(&mealy::cartesian(&[&a, &b, &c]).unwrap(), 1), only("(a,b,c)", "(b,c,d)"));
    assert_eq!(mealy::concurrent(&[&a, &b, &c]).unwrap().inputs().count(), 7);
}

fn talkers(rng: &mut Rng, count: &[usize]) -> [Mealy; 2] {
    [random(rng, "aQ", "xP", count), random(rng, "bP", "yQ", count)]
}

#[test]
fn parallel_has_the_traces_of_its_definition() {
    let (mut rng, mut livelocks) = (Rng::seed_from_u64(4), 0);
    for _ in 0..300 {
        let parts = talkers(&mut rng, ANY);
        match parallel(&parts.each_ref()) {
            Err(ComposeError::Livelock(_)) => livelocks += 1,
            built => agree(built, "a b", |states, input| chain(parts.each_ref(), states, input)),
        }
    }
    assert!((20..200).contains(&livelocks), "{livelocks}");
}

#[test]
fn conforming_parts_of_a_mutually_accepting_system_conform_as_a_whole() {
    let (mut rng, mut checked) = (Rng::seed_from_u64(5), 0);
    for round in 0..600 {
        let specifications = talkers(&mut rng, &[0, 1, 2, 2]);
        let parts = specifications.each_ref();
        if find_misfit(&parts).unwrap().is_some() {
            continue;
        }
        let goals = [0, 1].map(|part| {
            if round % 2 == 0 { parts[part].clone() } else { project(&parts, part).unwrap() }
        });
        let candidates: Vec<_> = (0..40).map(|_| talkers(&mut rng, &[1])).collect();
        let conforming = |part: usize| {
            candidates
                .iter()
                .map(|it| &it[part])
                .rfind(|it| failure(it, &goals[part], Cioco).is_none())
        };
        let (Some(first), Some(second)) = (conforming(0), conforming(1)) else { continue };
        // Inputs that the specifications leave free may lead the implementations into a livelock.
        if let Ok(whole) = parallel(&[first, second]) {
            assert_eq!(failure(&whole, &parallel(&parts).unwrap(), Cioco), None, "round {round}");
            checked += 1;
        }
    }
    assert!(checked > 50, "{checked}");
}

#[test]
fn chains_are_followed_and_endless_ones_reported() {
    let second = machine("two", "0 P/Q 0");
    let whole = parallel(&[&machine("one", "0 a/P 1, 1 Q/P 2, 2 Q/x 0"), &second]).unwrap();
    assert_eq!(failure(&whole, &machine("s", "0 a/x 0"), Cioco), None);
    assert_eq!(whole.spans(&whole.row(0)[0]).len(), 5);
    let error = parallel(&[&machine("one", "0 a/P 0, 0 Q/P 0"), &second]).unwrap_err();
    let expected = "  one: a / P  (one:1)\nlivelock: these reactions can then repeat for ever\n  two: P / Q  (two:1)\n  one: Q / P  (one:2)";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn projections_are_not_enough_without_mutual_acceptance() {
    let specifications =
        [machine("s1", "0 i/a 0, 0 i/b 0"), machine("s2", "0 a/x 0, 0 j/y 1, 1 j/y 1")];
    let implementations =
        [machine("i1", "0 i/a 0"), machine("i2", "0 a/x 0, 0 j/y 1, 1 j/y 1, 1 a/z 1")];
    let parts = specifications.each_ref();
    for (part, implementation) in implementations.iter().enumerate() {
        let projection = project(&parts, part).unwrap();
        assert_eq!(traces(&projection, 4), traces(parts[part], 4));
        assert_eq!(failure(implementation, &projection, Cioco), None);
    }
    let whole = parallel(&implementations.each_ref()).unwrap();
    assert_eq!(failure(&whole, &parallel(&parts).unwrap(), Cioco), Some(2));
    let misfit = find_misfit(&parts).unwrap().unwrap();
    assert_eq!(Vec::from_iter(misfit.trace.iter().map(|it| &it.input)), ["j", "i"]);
    assert!(matches!(misfit.kind, MisfitKind::Reception { receiver, .. } if receiver == "s2"));
}

#[test]
fn a_projection_drops_what_the_context_never_asks() {
    let parts =
        [&machine("user", "0 go/add 1, 1 go/div 0"), &machine("sums", "0 add/s 0, 0 div/q 0")];
    assert_eq!(
        traces(&project(&parts, 1).unwrap(), 5),
        traces(&machine("used", "0 add/s 1, 1 div/q 0"), 5)
    );
}

#[test]
fn a_misuse_names_both_machines() {
    let [one, two, rival, sink] =
        [("one", "0 a/P 0"), ("two", "0 a/x 0"), ("two", "0 b/P 0"), ("sink", "0 P/x 0")]
            .map(|(name, text)| machine(name, text));
    for built in [
        parallel(&[&one, &two]),
        parallel(&[&one, &rival, &sink]),
        mealy::cascade(&[&one, &two]),
        mealy::double_cascade(&one, &two),
        mealy::concurrent(&[&one, &two]),
    ] {
        let Err(ComposeError::Misuse(error)) = built else { panic!("it should be refused") };
        assert!(error.message.contains("`one`") && error.message.contains("`two`"), "{error}");
        assert_eq!(error.labels.len(), 2);
    }
}
