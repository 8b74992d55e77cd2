//! The assembly controller: the paper's example, and random systems against a game on a grid.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use rand::RngExt;
use tioco_engine::Halt;
use tioco_engine::assemble::{Assembly, Scope, assemble};
use tioco_engine::reach::{Limits, Receptions, check_model};
use tioco_engine::semantics::{Breadth, DelayRules, Effect, Semantics, Window};
use tioco_lang::{Imported, Importer, compile, write_assembly};
use tioco_model::time::SECOND;
use tioco_model::{Diagnostic, Direction, Network, Parts, Source, Verdict};
use tioco_solve::Solver;
use tioco_zones::Bound;

use crate::cli::{TIOCO, expect};
use crate::network;
use crate::random::{Alphabet, Dice, LONGEST, Mark};

pub const WINDOW: &str = include_str!("../../examples/assembly/window.tio");

#[test]
fn the_window_of_bouaziz_and_berrada_is_from_five_to_ten() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str], status, phrase| expect(folder.path(), arguments, status, phrase);
    fs::write(folder.path().join("window.tio"), WINDOW).unwrap();
    fs::create_dir(folder.path().join("out")).unwrap();
    run(&["check", "window.tio"], 1, "unspecified reception");
    run(&["assemble", "window.tio", "-o", "window.tio"], 2, "will not be overwritten");
    run(&["assemble", "window.tio", "-o", "out/a.tio"], 0, "in (5s, 10s] instead of (5s, ∞)");
    assert!(!run(&["check", "out/a.tio:Assembled"], 0, "pass").contains("warning"));
    run(&["check", "out/a.tio", "--query", "A[] not deadlock"], 0, "pass");
    for (event, status) in [
        (r#"{"t": 5, "action": "message"}"#, 1),
        (r#"{"t": 5.001, "action": "message"}"#, 0),
        (r#"{"t": 10, "action": "message"}"#, 0),
        (r#"{"t": 10.001}"#, 1),
    ] {
        fs::write(folder.path().join("log.jsonl"), event).unwrap();
        run(&["monitor", "out/a.tio", "log.jsonl"], status, "");
    }
}

#[test]
fn a_narrowed_deadline_binds_only_the_part_that_has_to_send() {
    let folder = tempfile::tempdir().unwrap();
    // Each of the two is lazy, and has to be hurried for the other.
    let text = WINDOW
        .replace("done? {", "done? when x <= 13s {")
        .replace("done! when y <= 2s", "lazy done!");
    fs::write(folder.path().join("w.tio"), &text).unwrap();
    expect(folder.path(), &["assemble", "w.tio", "-o", "a.tio"], 0, "2 windows");
    for (part, old, new, status) in [
        ("Sender", "lazy message! when x > 5s", "message! when 6s <= x <= 10s", 0),
        ("Sender", "lazy message! when x > 5s", "message! when 11s <= x <= 12s", 1),
        ("Receiver", "lazy done!", "done! when y <= 3s", 0),
        ("Receiver", "lazy done!", "done! when 9s <= y <= 10s", 1),
    ] {
        fs::write(folder.path().join("p.tio"), text.replace(old, new)).unwrap();
        let model = format!("a.tio:project(Assembled, Parts.{part})");
        let test = ["test", &model, "--time", "virtual", "--steps", "100", "--seed", "1"];
        let program = ["--", TIOCO, "simulate", &format!("p.tio:{part}"), "--time", "virtual"];
        expect(folder.path(), &[&test[..], &program].concat(), status, "");
    }
}

#[test]
fn disjoint_windows_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("w.tio"), WINDOW.replace("y <= 10s", "y <= 4s")).unwrap();
    let conflict = "`Sender` sends `message` in (5s, ∞) on Sender.x, but `Receiver` can accept it only in [0s, 4s]";
    expect(folder.path(), &["assemble", "w.tio", "-o", "a.tio"], 1, conflict);
    assert!(!folder.path().join("a.tio").exists());
}

fn solved(system: &Network, scope: Scope) -> Result<Assembly, Halt> {
    assemble(system, scope, &Solver::new(), &mut Limits::default())
}

#[test]
fn parts_that_cannot_be_followed_are_refused_by_name() {
    let refusal = |text: String, system| match solved(&network(&text, system), Scope::Best) {
        Err(Halt::Error(error)) => error.message,
        other => panic!("{other:?}"),
    };
    let with = |edge| WINDOW.replace("state Sent {", &format!("state Sent {{ {edge}"));
    assert!(
        refusal(with("lazy tau -> Ready"), "Exchange").starts_with("`Sender` has an internal step")
    );
    assert!(refusal(with("done? -> Sent"), "Exchange").starts_with("`done` is nondeterministic"));
    assert!(refusal(WINDOW.into(), "hide(Exchange, done)").contains("the hidden action `done`"));
}

struct Only<'a>(&'a str);

impl Importer for Only<'_> {
    fn import(&mut self, _: &Source, path: &str) -> Result<Imported, Diagnostic> {
        Ok(Imported::Tio(Source::new(path, self.0)))
    }
}

/// Through the written file, which is given too.
pub fn assembled(text: &str, scope: Scope) -> Option<(Network, String)> {
    let outcome =
        solved(&network(text, "S"), scope).unwrap_or_else(|halt| panic!("{halt}\n{text}"));
    let Assembly::Controlled(controllers) = outcome else { return None };
    let controllers: Vec<_> =
        controllers.iter().map(|it| (&it.network, it.parts.clone())).collect();
    let file = write_assembly("parts.tio", Some("S"), &controllers)
        .unwrap_or_else(|it| panic!("{it:?}\n{text}"));
    let module = compile(&Source::new("assembled.tio", file.as_str()), &mut Only(text)).0;
    Some((module.select(None).unwrap_or_else(|error| panic!("{error}\n{file}")), file))
}

#[test]
fn values_that_lead_to_a_dead_end_are_forbidden() {
    let text = "
        enum Mode { Slow, Fast }
        component A { input ok  output job(size: int[0, 99], mode: Mode)
          initial state S { lazy job!(any n, any m) when n > 0 -> T } state T { ok? -> S } }
        component B { input job(size: int[0, 99], mode: Mode)  output ok  var left: int[0, 99]
          initial state S { job?(n, m) when m == Fast || n < 70 { left := n } -> T }
          state T { lazy ok! when left <= 40 -> S } }
        system S = A || B";
    let (system, file) = assembled(text, Scope::Best).unwrap();
    assert!(file.contains("<= 40") && !file.contains("false"), "{file}");
    assert_eq!(crate::faults(&system), [""; 0]);
}

#[test]
fn one_hasty_stage_of_a_long_pipeline_is_restrained_by_a_small_controller() {
    let text = crate::fit::pipeline(12)
        .replace(
            "item[i + 1]! when credits > 0 && x <= 10ms",
            "lazy item[i + 1]! when credits > 0 || i == 7",
        )
        .replace("credits - 1", "0")
        .replace("credits + 1", "1")
        .replace("system Pipeline", "system S");
    let (system, file) = assembled(&text, Scope::Best).unwrap();
    assert!(file.contains("// Stage(7)\n// Stage(8)\ncontroller Assembly {"), "{file}");
    let fit = tioco_engine::reach::check_fit(&system, &Solver::new(), &mut Limits::default());
    assert_eq!(fit.verdict(), Verdict::Pass);
}

/// A chain of deterministic parts.
pub fn random_system(seed: u64, count: usize) -> String {
    let (mut dice, mut text) = (Dice::new(seed), String::new());
    let mut alphabets = vec![Alphabet::default(); count];
    for link in 0..count {
        let (left, name) = (link.min(count - 2), format!("a{link}"));
        let (sender, receiver) =
            if dice.rng.random() { (left, left + 1) } else { (left + 1, left) };
        alphabets[sender].outputs.push(name.clone());
        alphabets[receiver].inputs.push(name);
    }
    let own = &mut alphabets[dice.rng.random_range(0..count)];
    if dice.rng.random() { &mut own.inputs } else { &mut own.outputs }.push("e".into());
    for (index, alphabet) in alphabets.iter().enumerate() {
        let (mut part, mut seen) = (dice.component(alphabet), BTreeSet::new());
        part.edges.retain(|edge| {
            edge.action.is_some() && seen.insert((edge.source, edge.action.clone()))
        });
        for edge in &mut part.edges {
            edge.stores &= dice.rng.random_bool(0.3);
            edge.resets |= dice.rng.random_bool(0.4);
            if dice.rng.random_bool(0.5) {
                edge.mark = Mark::Lazy;
            }
        }
        part.invariants.iter_mut().for_each(|it| *it = it.filter(|_| dice.rng.random_bool(0.3)));
        text += &part.text(&format!("P{index}"), |_| String::new());
    }
    let names: Vec<_> = (0..count).map(|index| format!("P{index}")).collect();
    format!("{text}system S = {}", names.join(" || "))
}

/// A discrete state and the values of the clocks.
type Point = (Vec<i64>, Vec<i64>);
/// An action with its values, or `None` for a delay.
type Label = Option<(String, Vec<i64>)>;

/// The concrete steps of a network, with delays of one size.
struct Stepper {
    semantics: Semantics,
    delay: i64,
}

impl Stepper {
    fn new(network: &Network, delay: i64) -> (Self, Point) {
        let mut semantics = Semantics::in_nanoseconds(network.clone(), Solver::new());
        let start = (semantics.initial_states().unwrap().remove(0), vec![0; network.dimension()]);
        (Self { semantics, delay }, start)
    }

    fn steps(&mut self, (state, clocks): &Point) -> BTreeMap<Label, Point> {
        let holds = |clause: &[_], clocks: &[i64]| {
            Window::of_delays(clause, clocks).is_some_and(|it| it.contains(0))
        };
        let (mut moves, mut rules, mut steps) =
            (Vec::new(), DelayRules::default(), BTreeMap::new());
        self.semantics.moves(state, Breadth::Exact, &mut moves).unwrap();
        for step in moves.iter().filter(|step| holds(&step.guard, clocks)) {
            let (mut effect, mut clocks) = (Effect::default(), clocks.clone());
            self.semantics.fire(state, step, &mut effect).unwrap();
            effect.reset_point(&mut clocks);
            if effect.invariant.iter().any(|clause| holds(clause, &clocks)) {
                let action =
                    &self.semantics.network().actions[self.semantics.action_of(step.sync).unwrap()];
                steps.insert(
                    Some((action.name.clone(), step.values.to_vec())),
                    (effect.state, clocks),
                );
            }
        }
        self.semantics.delay_rules(state, &mut rules).unwrap();
        if Bound::le(self.delay) <= rules.longest_delay(clocks) {
            let later = [0].into_iter().chain(clocks[1..].iter().map(|it| it + self.delay));
            steps.insert(None, (state.clone(), later.collect()));
        }
        steps
    }
}

/// The definition, on a grid of quarter seconds: the steps that the best controller leaves.
fn naive_game(system: &Network) -> (Point, BTreeMap<Point, BTreeMap<Label, Point>>) {
    let (mut stepper, start) = Stepper::new(system, SECOND / 4);
    let (mut graph, mut waiting) = (BTreeMap::new(), vec![start.clone()]);
    while let Some(point) = waiting.pop() {
        graph.entry(point).or_insert_with_key(|point| {
            let mut steps = stepper.steps(point);
            let clocks = steps.values_mut().flat_map(|(_, clocks)| clocks);
            clocks.for_each(|clock| *clock = (LONGEST * SECOND + SECOND / 4).min(*clock));
            waiting.extend(steps.values().cloned());
            steps
        });
    }
    let number: BTreeMap<_, _> = graph.keys().zip(0..).collect();
    let arcs: Vec<Vec<(&Label, usize)>> = graph
        .values()
        .map(|steps| steps.iter().map(|(label, to)| (label, number[to])).collect())
        .collect();
    let is_shared = |label: &Label| label.as_ref().is_some_and(|it| it.0 != "e");
    let has_input = system.actions.iter().any(|it| it.direction == Direction::Input);
    let is_input = |label: &Label| has_input && label.is_some() && !is_shared(label);
    let finished: Vec<_> =
        graph.keys().map(|it| stepper.semantics.edges_from(&it.0).count() == 0).collect();
    let mut winning = vec![true; arcs.len()];
    loop {
        let left = |at: usize| arcs[at].iter().filter(|arc| winning[arc.1]);
        // The points that can take a `goal` step after some steps that are `allowed`.
        let reaching = |goal: &dyn Fn(&Label) -> bool, allowed: &dyn Fn(&Label) -> bool| {
            let mut can = finished.clone();
            while let Some(found) = Some(
                (0..can.len())
                    .filter(|&at| {
                        !can[at]
                            && left(at).any(|&(label, to)| goal(label) || allowed(label) && can[to])
                    })
                    .collect::<Vec<_>>(),
            )
            .filter(|found| !found.is_empty())
            {
                found.into_iter().for_each(|at| can[at] = true);
            }
            can
        };
        let can_step = reaching(&Option::is_some, &Option::is_none);
        let can_wait = reaching(&Option::is_none, &|label| !is_input(label));
        let is_safe = |at: usize| {
            let can_force = left(at).any(|arc| is_shared(arc.0));
            let is_harmless = |&(label, to): &(&Label, usize)| {
                winning[to] || is_shared(label) || label.is_none() && can_force
            };
            winning[at] && can_step[at] && can_wait[at] && arcs[at].iter().all(is_harmless)
        };
        let next: Vec<_> = (0..arcs.len()).map(is_safe).collect();
        if next == winning {
            break;
        }
        winning = next;
    }
    let kept = graph.iter().filter(|(point, _)| winning[number[point]]).map(|(point, steps)| {
        let steps = steps.iter().filter(|(_, to)| winning[number[to]]);
        (point.clone(), steps.map(|(label, to)| (label.clone(), to.clone())).collect())
    });
    (start, kept.collect())
}

/// Checks that two systems have the same steps for five seconds, with delays of whole seconds.
fn assert_same_steps(
    start: [Point; 2],
    mut steps: impl FnMut(usize, &Point) -> BTreeMap<Label, Point>,
    context: &str,
) {
    let (mut seen, mut waiting) = (BTreeSet::new(), vec![(start, 0)]);
    while let Some((points, time)) = waiting.pop() {
        if time <= 5 && seen.insert(points.clone()) {
            let [own, other] = [0, 1].map(|side| steps(side, &points[side]));
            assert!(own.keys().eq(other.keys()), "{points:?}\n{own:?}\n{other:?}\n{context}");
            let next = own.into_iter().zip(other.into_values());
            waiting.extend(
                next.map(|((label, own), other)| ([own, other], time + i32::from(label.is_none()))),
            );
        }
    }
}

fn assert_fits(system: &Network, context: &str) {
    let health =
        check_model(system, Receptions::MustBeSpecified, &Solver::new(), &mut Limits::default());
    assert_eq!(health.verdict(), Verdict::Pass, "{:?}\n{context}", health.faults);
}

#[test]
fn the_controller_is_safe_and_allows_what_the_definition_does() {
    let (mut restricted, mut refused) = (0, 0);
    for seed in crate::seeds(80) {
        let text = random_system(seed, 2);
        let (start, game) = naive_game(&network(&text, "S"));
        let Some((system, file)) = assembled(&text, Scope::Whole) else {
            assert!(!game.contains_key(&start), "seed {seed}\n{text}");
            refused += 1;
            continue;
        };
        let context = format!("seed {seed}\n{text}\n{file}");
        assert!(game.contains_key(&start), "{context}");
        assert_fits(&system, &context);
        let (mut stepper, own_start) = Stepper::new(&system, SECOND);
        let steps = |side, point: &Point| {
            if side == 0 {
                return stepper.steps(point);
            }
            let mut steps = game[point].clone();
            steps.remove(&None);
            steps.extend(
                (0..4).try_fold(point, |at, _| game[at].get(&None)).map(|it| (None, it.clone())),
            );
            steps
        };
        assert_same_steps([own_start, start], steps, &context);
        restricted += usize::from(system.processes.len() > 2);
    }
    assert!(restricted >= 10 && refused >= 10, "{restricted}, {refused}");
}

#[test]
fn controllers_of_small_groups_allow_what_the_whole_game_does() {
    let mut local = 0;
    for seed in crate::seeds(80) {
        let text = random_system(seed, 3);
        match [Scope::Groups, Scope::Whole].map(|scope| assembled(&text, scope)) {
            [None, None] => {}
            [Some((own, file)), Some((_, same))] if file == same => {
                assert!(Parts::of(&own).count() >= 3)
            }
            [Some((own, file)), Some((other, _))] => {
                let context = format!("seed {seed}\n{text}\n{file}");
                assert_fits(&own, &context);
                let [(mut own, start), (mut other, other_start)] =
                    [own, other].map(|it| Stepper::new(&it, SECOND));
                let steps = |side, point: &Point| {
                    if side == 0 { own.steps(point) } else { other.steps(point) }
                };
                assert_same_steps([start, other_start], steps, &context);
                local += 1;
            }
            [own, _] => panic!("seed {seed}: groups gave {}\n{text}", own.is_some()),
        }
    }
    assert!(local >= 3, "{local}");
}
