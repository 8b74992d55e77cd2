//! The verdicts, against a search of the region graph.

use std::collections::{BTreeMap, BTreeSet};

use rand::SeedableRng;
use tioco::engine::Rng;
use tioco::engine::reach::Limits;
use tioco::engine::refine::{Outcome, Unproved, conforms, refines};
use tioco::model::{Observed, time::SECOND};

use crate::definitions::{State, Successor, System, TICKS, messages, reset};
use crate::network;
use crate::random::{Component, LARGEST};

const BEYOND: i32 = (LARGEST + 1) * TICKS;

/// The states of implementation, specification and environment, and their clocks.
type Point = ([State; 3], Vec<i32>);

/// The one valuation that stands for a region: its fractions are the even numbers in order.
fn region(clocks: Vec<i32>) -> Vec<i32> {
    let within = clocks.iter().filter(|&&x| x <= LARGEST * TICKS);
    let fractions: BTreeSet<_> = within.map(|x| x % TICKS).chain([0]).collect();
    let rank = |x: i32| 2 * fractions.range(..x % TICKS).count() as i32;
    clocks
        .iter()
        .map(|&x| if x > LARGEST * TICKS { BEYOND } else { x - x % TICKS + rank(x) })
        .collect()
}

/// The regions that a short delay leads to; the first is that of the shortest ones.
fn later(clocks: &[i32]) -> Vec<Vec<i32>> {
    let fractions = || clocks.iter().filter(|&&x| x != BEYOND).map(|x| x % TICKS);
    let after = |delay: i32| region(clocks.iter().map(|x| x + delay).collect());
    match fractions().max() {
        Some(largest) if fractions().all(|fraction| fraction > 0) => {
            vec![after(0), after(TICKS - largest)]
        }
        _ => vec![after(1)],
    }
}

struct Brute<'a> {
    systems: [&'a System; 3],
    ignores_inputs: bool,
}

#[derive(Default)]
struct Options {
    inputs: Vec<Point>,
    own: Vec<Point>,
    /// Those of `own` that a delay leads to.
    later: Vec<Point>,
}

impl Brute<'_> {
    /// `None` if the specification is violated here.
    fn options(&self, point: &Point) -> Option<Options> {
        let ((states, clocks), mut options) = (point, Options::default());
        let steps = |side: usize, message| self.systems[side].steps(&states[side], clocks, message);
        let stays = |side: usize| vec![(states[side].clone(), 0)];
        let wait =
            |side: usize, later: &[i32]| self.systems[side].wait(&states[side], clocks, later);
        let together = |[a, b, c]: [Vec<Successor>; 3]| {
            let (b, c) = (&b, &c);
            let all =
                a.iter().flat_map(|a| b.iter().flat_map(move |b| c.iter().map(move |c| [a, b, c])));
            let point = |three: [&Successor; 3]| {
                (
                    three.map(|it| it.0.clone()),
                    region(reset(clocks, three.iter().map(|it| it.1).sum())),
                )
            };
            all.map(point).collect::<Vec<_>>()
        };
        let is_fleeting = wait(0, &later(clocks)[0]).is_none() && !steps(0, None).is_empty();
        for message in messages("abpq") {
            let [mut shown, specified, around] = [0, 1, 2].map(|side| steps(side, Some(message)));
            if self.systems[0].is_input(message.0) == Some(false) {
                (shown.is_empty() || !specified.is_empty()).then_some(())?;
                options.own.extend(together([shown, specified, around]));
                continue;
            }
            if shown.is_empty() && !is_fleeting {
                (self.ignores_inputs || specified.is_empty()).then_some(())?;
                shown = stays(0);
            }
            options.inputs.extend(together([shown, specified, around]));
        }
        options.own.extend(together([steps(0, None), stays(1), stays(2)]));
        options.own.extend(together([stays(0), stays(1), steps(2, None)]));
        for later in later(clocks) {
            if let (Some(shown), Some(around)) = (wait(0, &later), wait(2, &later)) {
                let next = ([shown, wait(1, &later)?, around], later);
                let is_progress = next != *point || clocks.iter().all(|&x| x == BEYOND);
                options.later.push(next.clone());
                options.own.extend(is_progress.then_some(next));
            }
        }
        Some(options)
    }

    fn verdict(&self) -> &'static str {
        let start = (self.systems.map(System::start), vec![0; 3]);
        let (mut waiting, mut graph) = (vec![start.clone()], BTreeMap::new());
        while let Some(point) = waiting.pop() {
            if let std::collections::btree_map::Entry::Vacant(entry) = graph.entry(point) {
                let Some(options) = self.options(entry.key()) else { return "violated" };
                waiting.extend(options.inputs.iter().chain(&options.own).cloned());
                entry.insert(options);
            }
        }
        let mut lost = BTreeSet::new();
        loop {
            let loses = |options: &Options| {
                options.inputs.iter().any(|it| lost.contains(it))
                    || options.own.iter().all(|it| lost.contains(it))
            };
            let more: BTreeSet<_> =
                graph.iter().filter(|(_, options)| loses(options)).map(|it| it.0).collect();
            if more.len() == lost.len() {
                return match lost.contains(&start) {
                    true => "time-lock",
                    false if can_diverge(&graph, &start) => "holds",
                    false => "spins",
                };
            }
            lost = more;
        }
    }
}

/// Whether, whatever the inputs, there is a way on that waits again and again, and on which each
/// clock is again and again zero or beyond its bounds (Alur and Dill's progress).
fn can_diverge(graph: &BTreeMap<Point, Options>, start: &Point) -> bool {
    let points: Vec<_> = graph.keys().collect();
    let numbers =
        |some: &[Point]| Vec::from_iter(some.iter().map(|it| points.binary_search(&it).unwrap()));
    let moves: Vec<_> =
        graph.values().map(|it| [&it.inputs, &it.own, &it.later].map(|it| numbers(it))).collect();
    let mut sources = vec![Vec::new(); points.len()];
    for (source, [_, own, _]) in moves.iter().enumerate() {
        own.iter().for_each(|&target| sources[target].push(source));
    }
    let mut wins = vec![true; points.len()];
    loop {
        let before = wins.clone();
        for clock in 0..3 {
            let is_goal = |at: usize| {
                [0, BEYOND].contains(&points[at].1[clock])
                    && moves[at][2].iter().any(|&it| wins[it])
            };
            let mut waiting: Vec<_> = (0..points.len()).filter(|&at| is_goal(at)).collect();
            let mut reaches = vec![false; points.len()];
            while let Some(at) = waiting.pop() {
                if wins[at]
                    && moves[at][0].iter().all(|&it| wins[it])
                    && !std::mem::replace(&mut reaches[at], true)
                {
                    waiting.extend(&sources[at]);
                }
            }
            wins = reaches;
        }
        if wins == before {
            return wins[points.binary_search(&start).unwrap()];
        }
    }
}

fn verdict(outcome: &Outcome) -> &'static str {
    match outcome {
        Ok(()) => "holds",
        Err(Unproved::Refuted(found)) if found.reason.message.contains("not consistent") => {
            "time-lock"
        }
        Err(Unproved::Refuted(_)) => "violated",
        Err(Unproved::Halted(halt)) if halt.to_string().contains("not consistent") => "time-lock",
        Err(Unproved::Halted(halt)) if halt.to_string().contains("endless steps") => "spins",
        Err(other) => panic!("{other:?}"),
    }
}

/// Checks that the specification allows all of a counterexample but its end. Clocks count ticks, so
/// this tells nothing of a trace with finer times.
fn refutes(outcome: &Outcome, specification: &System) -> Option<bool> {
    let Err(Unproved::Refuted(found)) = outcome else { return None };
    let (alphabet, trace) = found.run.as_ref().unwrap();
    let (tick, mut now) = (SECOND / i64::from(TICKS), 0);
    let (mut state, mut clocks) = (specification.start(), vec![0; 3]);
    for (index, record) in trace.records.iter().enumerate() {
        let is_last = index + 1 == trace.records.len();
        (record.time % (2 * tick) == 0).then_some(())?;
        while now < record.time {
            let later: Vec<_> = clocks.iter().map(|x| x + 1).collect();
            let Some(next) = specification.wait(&state, &clocks, &later) else {
                return Some(is_last && record.observed == Observed::Silence);
            };
            (state, clocks, now) = (next, later, now + tick);
        }
        let message = record.message()?;
        let action = alphabet.actions[message.action].name.chars().next().unwrap();
        let message = (action, message.values.first().map_or(0, |&bit| bit as i32));
        let Some((next, resets)) = specification.steps(&state, &clocks, Some(message)).pop() else {
            return Some(is_last);
        };
        (state, clocks) = (next, reset(&clocks, resets));
    }
    Some(found.reason.message.contains("does not accept"))
}

fn compare(check: impl Fn(&mut Rng, &str, [&System; 3]) -> [&'static str; 2]) {
    let mut counts = BTreeMap::new();
    for seed in 0..200 {
        let rng = &mut Rng::seed_from_u64(seed);
        let specification = Component::deterministic(rng, "ap", "bq");
        let implementation = specification.mutated(rng);
        let text = implementation.text("I") + &specification.text("S");
        let nobody =
            Component { inputs: "", outputs: "", invariants: vec![None], edges: Vec::new() };
        let systems = [
            System::Leaf(implementation, 0),
            System::Leaf(specification, 1),
            System::Leaf(nobody, 2),
        ];
        let [found, defined] = check(rng, &text, systems.each_ref());
        assert_eq!(found, defined, "seed {seed}\n{text}");
        *counts.entry(found).or_insert(0) += 1;
    }
    assert!(counts["holds"] > 20 && counts["violated"] > 20, "{counts:?}");
}

#[test]
fn refinement_follows_its_definition() {
    compare(|_, text, systems| {
        let outcome = refines(&network(text, "I"), &network(text, "S"), &mut Limits::default());
        assert_ne!(refutes(&outcome, systems[1]), Some(false), "{outcome:?}\n{text}");
        [verdict(&outcome), Brute { systems, ignores_inputs: false }.verdict()]
    });
}

#[test]
fn tioco_follows_its_definition() {
    compare(|_, text, systems| {
        let outcome =
            conforms(&network(text, "I"), &network(text, "S"), None, &mut Limits::default());
        assert_ne!(refutes(&outcome, systems[1]), Some(false), "{outcome:?}\n{text}");
        [verdict(&outcome), Brute { systems, ignores_inputs: true }.verdict()]
    });
}

#[test]
fn tioco_in_an_environment_follows_its_definition() {
    compare(|rng, text, [implementation, specification, _]| {
        let environment = Component::deterministic(rng, "bq", "ap").mutated(rng);
        let around = network(&environment.text("E"), "E");
        let outcome = conforms(
            &network(text, "I"),
            &network(text, "S"),
            Some(&around),
            &mut Limits::default(),
        );
        let systems = [implementation, specification, &System::Leaf(environment, 2)];
        let is_violated = Brute { systems, ignores_inputs: true }.verdict() == "violated";
        // The definition does not ask whether time stops.
        let is_locked = |why: String| {
            ["not consistent", "time can stop", "endless steps"].iter().any(|it| why.contains(it))
        };
        let found = match &outcome {
            Err(Unproved::Halted(why)) if is_locked(why.to_string()) => "holds",
            _ => verdict(&outcome),
        };
        [found, if is_violated { "violated" } else { "holds" }]
    });
}
