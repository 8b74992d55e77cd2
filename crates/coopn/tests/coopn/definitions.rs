//! The step function, the oracles and the classes against their definitions, on random nets.

use std::collections::{BTreeMap, BTreeSet};

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tioco_coopn::intentions::Options;
use tioco_coopn::net::{Net, System};
use tioco_coopn::{Head, Rng, Term};
use tioco_solve::Solver;

use crate::random::{Event, METHODS, Marking, RandomNet, VALUES};
use crate::support::{Request, ask, read};

/// A net with the events of each call, unless they are so many that the rules take too long.
struct Sample {
    net: RandomNet,
    events: Vec<BTreeSet<Event>>,
    system: System,
    rng: Rng,
}

fn samples(count: u64) -> impl Iterator<Item = Sample> {
    (0..count).filter_map(|seed| {
        let mut rng = Rng::seed_from_u64(seed);
        let net = RandomNet::new(&mut rng);
        (1..METHODS)
            .all(|method| (0..VALUES).all(|value| net.events(method, value).len() < 14))
            .then_some(())?;
        let events: Vec<_> =
            (0..METHODS * VALUES).map(|call| net.events(call / VALUES, call % VALUES)).collect();
        let system = read(&net.text())
            .and_then(|own| own.system("Top"))
            .unwrap_or_else(|error| panic!("{error}\n{}", net.text()));
        events.iter().all(|own| own.len() < 100).then_some(Sample { net, events, system, rng })
    })
}

#[test]
fn steps_follow_the_rules() {
    let (mut taken, mut refused) = (0, 0);
    for Sample { net: random, events, system, mut rng } in samples(150) {
        let mut net = Net::new(system, Solver::new());
        let (system, mut state, mut marking) = (net.system.clone(), net.initial(), random.initial);
        for _ in 0..8 {
            let calls: Vec<_> =
                (0..rng.random_range(1..3)).map(|_| rng.random_range(0..events.len())).collect();
            let line = calls
                .iter()
                .map(|call| format!("m{} {}", call / VALUES, call % VALUES))
                .collect::<Vec<_>>()
                .join(" // ");
            let possible =
                |call: usize| events[call].iter().filter(|own| own.from(&marking).is_some());
            let both = |&second: &usize| {
                possible(calls[0])
                    .flat_map(|a| possible(second).map(move |b| a.join("//", b)))
                    .collect()
            };
            let all: Vec<_> =
                calls.get(1).map_or_else(|| possible(calls[0]).cloned().collect(), both);
            let outcome = |event: &Event| {
                let next = event.from(&marking)?;
                Some((
                    (system.gates().read(&event.observed).unwrap(), RandomNet::show(&next)),
                    next,
                ))
            };
            let expected: BTreeMap<_, _> = all.iter().filter_map(outcome).collect();
            let moves = net.moves(&state, &system.methods().read(&line).unwrap()).unwrap();
            let key = |own: &tioco_coopn::net::Move| {
                (own.observation.clone(), own.state.show(&system.signature))
            };
            assert!(
                moves.iter().map(key).collect::<BTreeSet<_>>().iter().eq(expected.keys()),
                "{line} from {marking:?} in\n{}",
                random.text()
            );
            match moves.choose(&mut rng) {
                Some(chosen) => {
                    (state, marking, taken) =
                        (chosen.state.clone(), expected[&key(chosen)], taken + 1)
                }
                None => refused += 1,
            }
        }
    }
    assert!(taken > 200 && refused > 100, "{taken} taken, {refused} refused");
}

impl Sample {
    fn after(
        &self,
        marking: &Marking,
        call: &Term,
    ) -> impl Iterator<Item = (Term, &Event, Marking)> {
        let line = self.system.methods().write(call);
        let [method, value] = [1, 3].map(|at| usize::from(line.as_bytes()[at] - b'0'));
        let events = self.events[method * VALUES + value].iter();
        events
            .filter_map(|own| Some((own, own.from(marking)?)))
            .map(|(own, next)| (self.system.gates().read(&own.observed).unwrap(), own, next))
            .collect::<Vec<_>>()
            .into_iter()
    }

    fn satisfies(&self, marking: &Marking, formula: &Term) -> bool {
        match (formula.head().unwrap(), formula.arguments()) {
            (Head::Then, [event, rest]) => {
                let [call, observation, ..] = event.arguments() else { unreachable!() };
                self.after(marking, call)
                    .any(|(seen, _, next)| seen == *observation && self.satisfies(&next, rest))
            }
            (Head::Neg, [inner]) => !self.satisfies(marking, inner),
            (_, parts) => parts.iter().all(|part| self.satisfies(marking, part)),
        }
    }

    /// A formula over `a` and `b`, as text and for each of their values.
    fn formula(&mut self, depth: u32) -> (String, Vec<Term>) {
        let each = |make: &dyn Fn(usize) -> Term| (0..VALUES * VALUES).map(make).collect();
        match if depth == 0 { 0 } else { self.rng.random_range(1..7) } {
            0 => ("T".into(), each(&|_| Term::atom(Head::True))),
            1 => {
                let (text, inner) = self.formula(depth - 1);
                (format!("not({text})"), each(&|at| Term::app(Head::Neg, [inner[at].clone()])))
            }
            2 => {
                let [left, right] = [0, 1].map(|_| self.formula(depth - 1));
                (
                    format!("({} and {})", left.0, right.0),
                    each(&|at| Term::binary(Head::Both, &left.1[at], &right.1[at])),
                )
            }
            _ => {
                let (text, rest) = self.formula(depth - 1);
                let call = format!(
                    "m{} {}",
                    self.rng.random_range(0..METHODS),
                    ["A", "B"][self.rng.random_range(0..2)]
                );
                let gate =
                    ["@null", "@null", "g0 A", "g1 A", "g0 B", "g1 B"][self.rng.random_range(0..6)];
                let under = |line: &str, at: usize| {
                    line.replace('A', &(at / VALUES).to_string())
                        .replace('B', &(at % VALUES).to_string())
                };
                let event = |at| {
                    Term::event(
                        self.system.methods().read(&under(&call, at)).unwrap(),
                        self.system.gates().read(&under(gate, at)).unwrap(),
                    )
                };
                (
                    format!("{{{call} with {}}} {text}", gate.trim_start_matches('@')),
                    each(&|at| Term::path(&[event(at)], rest[at].clone())),
                )
            }
        }
    }

    fn tests(&self, axiom: &str, options: Options) -> Vec<(Term, bool)> {
        let variables = "A, B : natural; obs : primitiveObservation; f : primitiveHML;";
        let text = format!(
            "{}TestIntentionSet S Focus Top; Intentions it; Domains natural : 0, 1, 2; Axioms {axiom} in it; Variables {variables} End S;",
            self.net.text()
        );
        let mut tests = Vec::new();
        let streamed = Request { options, ..ask("it") }
            .stream(&text, &mut |formula, holds| tests.push((formula.clone(), holds)));
        assert_eq!(
            streamed.unwrap_or_else(|stop| panic!("{stop}\n{text}")).1.doubts,
            [""; 0],
            "{text}"
        );
        tests.sort();
        tests
    }
}

#[test]
fn the_tests_of_a_pattern_are_its_instances_with_their_truth() {
    let mut counts = [0, 0];
    for mut sample in samples(70) {
        let (text, instances) = sample.formula(3);
        let expected: BTreeSet<_> = instances
            .into_iter()
            .map(|own| (own.clone(), sample.satisfies(&sample.net.initial, &own)))
            .collect();
        let tests = sample.tests(
            &format!("A < 3, B < 3 => HML({text})"),
            Options { negative: true, ..Options::default() },
        );
        assert!(tests.iter().eq(&expected), "{text} in\n{}", sample.net.text());
        tests.iter().for_each(|own| counts[usize::from(own.1)] += 1);
    }
    assert!(counts[0] > 100 && counts[1] > 20, "{counts:?}");
}

#[test]
fn a_free_path_stands_for_every_trace() {
    let mut total = 0;
    for sample in samples(25) {
        let calls: Vec<_> = (0..METHODS * VALUES)
            .map(|own| {
                sample
                    .system
                    .methods()
                    .read(&format!("m{} {}", own / VALUES, own % VALUES))
                    .unwrap()
            })
            .collect();
        let (mut runs, mut expected) =
            (BTreeSet::from([(Vec::new(), sample.net.initial)]), BTreeSet::new());
        for _ in 0..2 {
            for (events, marking) in std::mem::take(&mut runs) {
                for call in &calls {
                    runs.extend(sample.after(&marking, call).map(|(seen, _, next)| {
                        ([&events[..], &[Term::event(call.clone(), seen)]].concat(), next)
                    }));
                }
            }
            let calls_m1_at_most_once = |events: &[Term]| {
                events
                    .iter()
                    .filter(|own| own.arguments()[0].head() == calls[VALUES].head())
                    .count()
                    <= 1
            };
            expected.extend(
                runs.iter()
                    .filter(|own| calls_m1_at_most_once(&own.0))
                    .map(|own| (Term::path(&own.0, Term::atom(Head::True)), true)),
            );
        }
        total += expected.len();
        assert!(
            sample
                .tests(
                    "depth(f) > 0, nbEvents(f) <= 2, nbOccur(m1, f) <= 1 => f",
                    Options::default()
                )
                .iter()
                .eq(&expected),
            "{}",
            sample.net.text()
        );
    }
    assert!(total > 500, "{total}");
}

#[test]
fn every_class_has_one_representative() {
    let mut total = 0;
    for (seed, sample) in (0..).zip(samples(60)) {
        let method = seed % METHODS;
        // The values and observations in each class.
        let mut classes = BTreeMap::<_, BTreeSet<_>>::new();
        for call in (0..VALUES)
            .map(|value| sample.system.methods().read(&format!("m{method} {value}")).unwrap())
        {
            for (seen, event, _) in sample.after(&sample.net.initial, &call) {
                classes.entry(event.axioms.clone()).or_default().insert((call.clone(), seen));
            }
        }
        let options =
            Options { seed: (seed % 2 == 1).then_some(seed as u64), ..Options::default() };
        let tests =
            sample.tests(&format!("subUniformity(A) | A < 3 => <m{method} A with obs>"), options);
        let event = |(formula, _): &(Term, bool)| {
            (
                formula.arguments()[0].arguments()[0].clone(),
                formula.arguments()[0].arguments()[1].clone(),
            )
        };
        let tests: BTreeSet<_> = tests.iter().map(event).collect();
        // Some choice of one value for each class gives exactly these tests.
        let mut unions = BTreeSet::from([BTreeSet::new()]);
        for members in classes.values() {
            let of_value = |call: &Term| {
                members.iter().filter(|own| own.0 == *call).cloned().collect::<BTreeSet<_>>()
            };
            let choices: Vec<_> = members
                .iter()
                .map(|own| of_value(&own.0))
                .filter(|own| own.is_subset(&tests))
                .collect();
            unions = unions
                .iter()
                .flat_map(|union| choices.iter().map(move |own| union | own))
                .collect();
        }
        assert!(unions.contains(&tests), "m{method} in\n{}", sample.net.text());
        total += classes.len();
    }
    assert!(total > 60, "{total}");
}
