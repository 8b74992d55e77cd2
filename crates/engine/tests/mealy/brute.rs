//! Small machines, and what they do by brute force.

use std::collections::{BTreeMap, BTreeSet};

use rand::RngExt;
use tioco_engine::Rng;
use tioco_engine::mealy::{DEFAULT_LIMIT, Outcome, Relation, WpSuite, compare};
use tioco_formats::read_dot;
use tioco_model::mealy::{Builder, Mealy};
use tioco_model::{Source, Span};

pub type Trace = Vec<(String, String)>;

/// From transitions such as `0 a/x 1`, separated by commas. The n-th is on line n.
pub fn machine(name: &str, transitions: &str) -> Mealy {
    let edge = |text: &str| {
        let words: Vec<_> = text.split_whitespace().collect();
        format!("{} -> {} [label=\"{}\"]\n", words[0], words[2], words[1])
    };
    let edges: String = transitions.split(',').map(edge).collect();
    read_dot(&Source::new(name, format!("digraph {{ __start0 -> 0 {edges} }}"))).unwrap()
}

/// A machine over one-letter labels, with `count` transitions for each state and input.
pub fn random(rng: &mut Rng, inputs: &str, outputs: &str, count: &[usize]) -> Mealy {
    let (mut builder, states) = (Builder::default(), rng.random_range(1..=3));
    for output in outputs.chars() {
        builder.outputs.intern(&output.to_string());
    }
    for (state, input) in (0..states).flat_map(|state| inputs.chars().map(move |it| (state, it))) {
        builder.states.intern(&state.to_string());
        let input = builder.inputs.intern(&input.to_string());
        for _ in 0..count[rng.random_range(0..count.len())] {
            let output = rng.random_range(0..outputs.len() as u32);
            builder.add(state, (input, output), rng.random_range(0..states), []);
        }
    }
    builder.finish(inputs, 0, &Span::new(&Source::new(inputs, ""), 0..0))
}

pub fn answers(machine: &Mealy, state: u32, input: &str) -> Vec<(String, u32)> {
    let row = machine.row(state).iter().filter(|it| machine.inputs().get(it.input) == input);
    row.map(|it| (machine.outputs().get(it.output).into(), it.target)).collect()
}

/// Each trace of up to `depth` steps, with the states after it.
pub fn explore<S: Ord + Clone>(
    initial: S,
    inputs: &[String],
    depth: usize,
    step: impl Fn(&S, &str) -> Vec<(String, S)>,
) -> BTreeMap<Trace, BTreeSet<S>> {
    let (mut found, mut waiting) =
        (BTreeMap::<_, BTreeSet<_>>::new(), vec![(Trace::new(), initial)]);
    while let Some((trace, state)) = waiting.pop() {
        if found.entry(trace.clone()).or_default().insert(state.clone()) && trace.len() < depth {
            for input in inputs {
                let longer =
                    |(output, next)| ([&trace[..], &[(input.clone(), output)]].concat(), next);
                waiting.extend(step(&state, input).into_iter().map(longer));
            }
        }
    }
    found
}

pub fn traces(machine: &Mealy, depth: usize) -> BTreeSet<Trace> {
    let inputs: Vec<_> = machine.inputs().iter().map(String::from).collect();
    explore(machine.initial(), &inputs, depth, |&state, input| answers(machine, state, input))
        .into_keys()
        .collect()
}

/// The length of a shortest counterexample, or `None` if the relation holds.
pub fn failure(implementation: &Mealy, specification: &Mealy, relation: Relation) -> Option<usize> {
    match compare(implementation, specification, relation, DEFAULT_LIMIT) {
        Outcome::Holds => None,
        Outcome::Fails(found) => Some(found.steps.len()),
        Outcome::Inconclusive(reason) => panic!("{reason}"),
    }
}

pub fn passes_wp(implementation: &Mealy, specification: &Mealy, extra_states: usize) -> bool {
    WpSuite::new(specification, extra_states).unwrap().all(|test| {
        let mut state = implementation.initial();
        test.iter().all(|it| {
            let found = answers(implementation, state, specification.inputs().get(it.input));
            found.first().is_some_and(|(output, target)| {
                state = *target;
                output == specification.outputs().get(it.output)
            })
        })
    })
}
