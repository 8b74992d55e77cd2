//! The local fit check, against the product.

use std::ops::ControlFlow;

use rand::RngExt;
use tioco_engine::reach::{
    Fit, Limits, Method, Receptions, check_fit, check_fit_locally, check_model,
};
use tioco_model::{Network, Parts, Verdict};
use tioco_solve::Solver;

use crate::network;
use crate::random::{Alphabet, Dice, Edge, Mark, System};

const PIPELINE: &str = include_str!("../../examples/pipeline/pipeline.tio");

pub fn pipeline(stages: usize) -> String {
    PIPELINE.replace("STAGES = 500", &format!("STAGES = {stages}"))
}

fn fit(text: &str, system: &str) -> Fit {
    check_fit(&network(text, system), &Solver::new(), &mut Limits::default())
}

fn locally(network: &Network) -> Fit {
    check_fit_locally(network, &Solver::new(), &mut Limits::default())
}

fn fault(fit: &Fit) -> &str {
    &fit.health.faults.first().unwrap_or_else(|| panic!("{:?}", fit.health)).diagnostic.message
}

#[test]
fn the_work_for_a_pipeline_grows_linearly() {
    let states = [10, 20, 30].map(|stages| {
        let fit = fit(&pipeline(stages), "Pipeline");
        assert_eq!(fit.verdict(), Verdict::Pass, "{:?}", fit.health);
        assert!(matches!(fit.method, Method::Local { largest: 2, .. }), "{:?}", fit.method);
        fit.health.progress.states
    });
    assert_eq!(states[1] - states[0], states[2] - states[1]);
}

#[test]
fn a_pipeline_of_eager_stages_lets_time_pass() {
    let text = pipeline(15)
        .replace(
            "item[i + 1]! when credits > 0 && x <= 10ms",
            "eager item[i + 1]! when credits > 0",
        )
        .replace("credit[i]! when x <= 1ms", "eager credit[i]!");
    assert_eq!(fit(&text, "Pipeline").verdict(), Verdict::Pass);
}

#[test]
fn a_stage_that_ignores_its_credit_is_found_deep_in_the_pipeline() {
    let text = pipeline(30)
        .replace("when credits > 0 &&", "when (credits > 0 || i == 25) &&")
        .replace("credits - 1", "0")
        .replace("credits + 1", "1");
    let fit = fit(&text, "Pipeline");
    assert!(fault(&fit).contains("`Stage(25)` may send `item[26]`"), "{}", fault(&fit));
    assert_eq!(fit.shown.unwrap().processes.len(), 2);
}

fn ring(relays: usize, edge: &str) -> String {
    format!(
        "const N = {relays}
        component Relay(i: int[0, N - 1]) {{
          input token[i]  output token[(i + 1) % N]  clock x  var holds: bool = i == 0
          initial state S {{
            token[i]? {{ holds := true; x := 0 }} -> S
            {edge} {{ holds := false }} -> S
          }}
        }}
        system Ring = for i: int[0, N - 1] {{ Relay(i) }}"
    )
}

#[test]
fn a_ring_of_eager_relays_stops_time_though_each_pair_fits() {
    for relays in [3, 20] {
        let text = ring(relays, "eager token[(i + 1) % N]! when holds");
        assert!(fault(&locally(&network(&text, "Ring"))).starts_with("time-lock"));
        assert_eq!(fit(&text, "Ring").verdict(), Verdict::Fail);
    }
}

#[test]
fn a_ring_of_relays_that_may_wait_does_not() {
    for edge in ["when holds && x <= 1ms", "when holds && x < 1ms"] {
        let text = ring(20, &format!("token[(i + 1) % N]! {edge}"));
        assert_eq!(locally(&network(&text, "Ring")).verdict(), Verdict::Pass);
    }
}

#[test]
fn parts_that_take_turns_are_proved_by_their_product() {
    let text = "
component Node(i: int[0, 19]) {
  input token[i]  output token[(i + 1) % 20]  clock x  var holds: bool = i == 0
  initial state S {
    token[i]? when !holds { holds := true; x := 0 } -> S
    token[(i + 1) % 20]! when holds && 1ms <= x <= 2ms { holds := false } -> S
  }
}
system Ring = for i: int[0, 19] { Node(i) }";
    let fit = fit(text, "Ring");
    assert_eq!((fit.verdict(), fit.method), (Verdict::Pass, Method::Whole));
}

#[test]
fn a_third_part_joins_where_it_keeps_a_pair_in_step() {
    let text = "
        component Ask { input done  output ask  initial state A { lazy ask! -> B } state B { done? -> A } }
        component Pass { input ask  output job  clock x
          initial state A { ask? { x := 0 } -> B } state B { job! when x <= 1s -> A } }
        component Work { input job  output done  clock x
          initial state A { job? { x := 0 } -> B } state B { done! when x <= 1s -> A } }
        component Idle { output beat  initial state A { lazy beat! -> A } }
        system S = Ask || Pass || Work || Idle";
    let fit = locally(&network(text, "S"));
    assert_eq!(fit.verdict(), Verdict::Pass);
    assert!(matches!(fit.method, Method::Local { parts: 4, largest: 3, .. }), "{:?}", fit.method);
}

/// Parts with random links, most of whose inputs are welcome.
fn random_system(seed: u64) -> String {
    let mut dice = Dice::new(seed);
    let count = dice.rng.random_range(2..=4);
    let mut alphabets = vec![Alphabet::default(); count];
    for link in 0..dice.rng.random_range(count - 1..=count + 1) {
        let (name, sender) = (format!("a{link}"), dice.rng.random_range(0..=count));
        for (part, alphabet) in alphabets.iter_mut().enumerate() {
            if part == sender {
                alphabet.outputs.push(name.clone());
            } else if part == (sender + 1) % count || dice.rng.random_bool(0.15) {
                alphabet.inputs.push(name.clone());
            }
        }
    }
    let (mut file, mut parts) = (String::new(), Vec::new());
    for alphabet in &alphabets {
        if dice.rng.random_bool(0.08) {
            let operator = dice.rng.random_range(1..9);
            let inner = dice.system(operator, 0, alphabet);
            parts.push(System::Complete(inner.into()).text(&mut file));
            continue;
        }
        let mut part = dice.component(alphabet);
        let states = part.invariants.len();
        if dice.rng.random_bool(0.8) {
            part.invariants.fill(None);
        }
        for (input, source) in
            alphabet.inputs.iter().flat_map(|it| (0..states).map(move |at| (it, at)))
        {
            let edge = dice.edge(states, Some(input), true);
            let open = Edge {
                source,
                from: 0,
                until: None,
                needs_value: None,
                needs_variable: None,
                ..edge
            };
            part.edges.extend(dice.rng.random_bool(0.95).then_some(open));
        }
        for edge in &mut part.edges {
            edge.stores &= dice.rng.random_bool(0.4);
            if edge.mark != Mark::Lazy && dice.rng.random_bool(0.6) {
                (edge.resets, edge.from) = (true, edge.until.unwrap_or(1).min(1));
            }
        }
        let name = format!("P{}", parts.len());
        let mut text = part.text(&name, |_| String::new());
        if dice.rng.random_bool(0.3) {
            text = text.replace("&& x <= 2s", "&& x < 2s").replace("while x <= 1s", "while x < 1s");
        }
        if dice.rng.random_bool(0.15) {
            let counted = "{ n := if p then n + 1 else 0; v := p;";
            text = text.replace("var v:", "var n: int[0, 1]\nvar v:").replacen(
                "{ v := p;",
                counted,
                1,
            );
        }
        file += &text;
        parts.push(name);
    }
    let sent = alphabets.iter().flat_map(|alphabet| &alphabet.outputs);
    let hidden: String =
        sent.filter(|_| dice.rng.random_bool(0.3)).map(|it| format!(", {it}")).collect();
    format!("{file}system S = hide({}{hidden})", parts.join(" || "))
}

/// Limits that end a search after about 500 successors for each of `rounds`.
fn brief(mut rounds: i32) -> Limits<'static> {
    Limits::new(usize::MAX, move |_| {
        rounds -= 1;
        if rounds < 0 { ControlFlow::Break("too large".into()) } else { ControlFlow::Continue(()) }
    })
}

#[test]
fn the_local_check_never_contradicts_the_product() {
    let seeds = crate::seeds(200).end;
    let (mut sound, mut proved, mut faulty, mut confirmed) = (0, 0, 0, 0);
    for seed in 0..seeds {
        let text = random_system(seed);
        let Ok(system) = crate::module(&text).select(Some("S")) else { continue };
        let whole =
            check_model(&system, Receptions::MustBeSpecified, &Solver::new(), &mut brief(2));
        if whole.verdict() == Verdict::Inconclusive {
            continue;
        }
        let local = check_fit_locally(&system, &Solver::new(), &mut brief(8));
        let agrees = local.verdict() == whole.verdict();
        assert!(
            agrees || local.verdict() == Verdict::Inconclusive,
            "{seed}: {local:?}\n{whole:?}\n{text}"
        );
        if whole.verdict() == Verdict::Pass {
            assert!(
                local.health.dead_edges.iter().all(|it| whole.dead_edges.contains(it)),
                "{seed}"
            );
            (sound, proved) = (sound + 1, proved + u64::from(agrees));
        } else {
            (faulty, confirmed) = (faulty + 1, confirmed + u64::from(agrees));
        }
    }
    println!("proved {proved} of {sound}, confirmed {confirmed} of {faulty}");
    assert!(sound > seeds / 6 && proved > sound * 4 / 5, "{proved} of {sound}");
    assert!(faulty > seeds / 6 && confirmed > faulty / 2, "{confirmed} of {faulty}");
}

#[test]
fn parts_that_share_state_stay_together() {
    let text = "
        component A { output h  initial state S { lazy h! -> T } state T {} }
        component B { input h  output o  initial state S { h? -> T } state T { lazy o! -> T } }
        component C { input o  initial state S { o? -> S } }
        system S = complete(A || B) || C";
    let system = network(text, "S");
    let parts = Parts::of(&system);
    assert_eq!(parts.count(), 2);
    assert_eq!(parts.name(1), "C");
    assert_eq!(parts.neighbours(1), [0]);
}
