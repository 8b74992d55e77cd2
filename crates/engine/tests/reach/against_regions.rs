//! Random networks: every verdict is that of the region graph, and every run can really be made.

use tioco_engine::estimate::{Estimate, MAX_STATES, Role};
use tioco_engine::reach::{Ending, Limits, Outcome, Receptions, Run, check_model, check_query};
use tioco_engine::semantics::Semantics;
use tioco_model::{Direction, Formula, Network, Query, Stay, Verdict};
use tioco_solve::Solver;

use crate::points::{Interpreter, Point};
use crate::random::Generator;
use crate::regions::Regions;

const CHANCE: f64 = 0.3;

fn seeds(count: u64) -> std::ops::Range<u64> {
    0..std::env::var("TIOCO_SEEDS").map_or(count, |count| count.parse().unwrap())
}

fn formula(generator: &mut Generator, depth: u32) -> Formula {
    if depth > 0 && generator.chance(0.6) {
        let parts = vec![formula(generator, depth - 1), formula(generator, depth - 1)];
        return if generator.chance(0.6) { Formula::All(parts) } else { Formula::Any(parts) };
    }
    let place = generator.place();
    let leaf = match () {
        _ if generator.chance(0.1) => Formula::Deadlocked(true),
        _ if generator.chance(0.4) => Formula::Holds(generator.atom()),
        _ => Formula::Holds(generator.is_at(place)),
    };
    if generator.chance(0.3) { leaf.negated() } else { leaf }
}

fn queries(generator: &mut Generator) -> Vec<Query> {
    let mut next = || formula(generator, 2);
    vec![
        Query::Possibly(next()),
        Query::Possibly(Formula::All(vec![next(), next()])),
        Query::Invariantly(Formula::Any(vec![next(), next()])),
        Query::Invariantly(Formula::Deadlocked(false)),
        Query::Eventually(next()),
        Query::PotentiallyAlways(next()),
        Query::LeadsTo(next(), next()),
    ]
}

/// Follows a run in half nanoseconds, and gives a point in each region on the way.
fn replay<'a>(generator: &'a Generator, run: &Run) -> (Interpreter<'a>, Vec<Point>) {
    let network = &generator.network;
    let mut interpreter = Interpreter::new(network, 2 * network.time_unit, generator.step);
    let mut point = Point { state: run.start.clone(), clocks: vec![0; network.dimension()] };
    assert!(interpreter.starts(network.dimension()).contains(&point));
    let (mut points, mut now) = (vec![point.clone()], 0);
    for (time, step) in
        run.steps.iter().map(|step| (step.time, Some(step))).chain([(run.end, None)])
    {
        assert!(now <= 2 * time);
        while now < 2 * time {
            let ticks = interpreter.distance(&point).unwrap_or(i64::MAX).min(2 * time - now);
            assert!(interpreter.may_wait(&point, ticks), "time may not pass at {now}");
            (point, now) = (Interpreter::delayed(&point, ticks), now + ticks);
            points.push(point.clone());
        }
        if let Some(step) = step {
            let mut transitions = interpreter.transitions(&point).into_iter();
            point = transitions
                .find(|own| own.edges[..] == step.edges[..])
                .expect("a move")
                .target
                .unwrap();
            assert_eq!(point.state, step.state);
            points.push(point.clone());
        }
    }
    (interpreter, points)
}

fn assert_decides(generator: &Generator, query: &Query, run: &Run) {
    let (mut interpreter, mut points) = replay(generator, run);
    let last = points[points.len() - 1].clone();
    match run.ending {
        Ending::Reached => {}
        Ending::Loops { from } => assert!(from < run.steps.len()),
        Ending::Deadlocks | Ending::Waits => {
            let mut point = last.clone();
            while let Some(ticks) =
                interpreter.distance(&point).filter(|&ticks| interpreter.may_wait(&point, ticks))
            {
                point = Interpreter::delayed(&point, ticks);
                points.push(point.clone());
            }
            let is_endless =
                interpreter.distance(&point).is_none() && interpreter.may_wait(&point, 0);
            assert!(if run.ending == Ending::Waits {
                is_endless
            } else {
                interpreter.is_deadlocked(&last)
            });
        }
    }
    let mut holds = |formula: &Formula, point: &Point| {
        let is_deadlocked = interpreter.is_deadlocked(point);
        interpreter.satisfies(formula, point, is_deadlocked)
    };
    assert_eq!(
        run.ending == Ending::Reached,
        matches!(query, Query::Possibly(_) | Query::Invariantly(_))
    );
    match query {
        Query::Possibly(p) => assert!(holds(p, &last)),
        Query::Invariantly(p) => assert!(!holds(p, &last)),
        Query::PotentiallyAlways(p) => assert!(points.iter().all(|point| holds(p, point))),
        Query::Eventually(p) => assert!(!points.iter().any(|point| holds(p, point))),
        Query::LeadsTo(p, q) => {
            let since = points.iter().rposition(|point| holds(q, point)).map_or(0, |at| at + 1);
            assert!(points[since..].iter().any(|point| holds(p, point)));
        }
    }
}

/// With inputs turned into outputs, any state may explain an event.
fn assert_observable(network: &Network, run: &Run) {
    let mut closed = network.clone();
    closed.actions.iter_mut().for_each(|action| action.direction = Direction::Output);
    let semantics = Semantics::in_nanoseconds(closed, Solver::new());
    let mut estimate = Estimate::new(semantics, Role::Specification, MAX_STATES).unwrap();
    for (tag, record) in (0..).zip(run.records(network)) {
        estimate.observe(&record, tag).unwrap();
    }
    estimate.finish().unwrap();
}

/// Names the seed if a test fails.
struct Seed(u64);

impl Drop for Seed {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("with seed {}", self.0);
        }
    }
}

#[test]
fn every_form_of_query_agrees() {
    let mut verdicts = [[0; 2]; 7];
    for seed in seeds(1100).map(Seed) {
        let mut generator = Generator::new(seed.0, CHANCE);
        let queries = queries(&mut generator);
        let (network, mut regions) = (&generator.network, Regions::new(&generator, false));
        for (query, verdicts) in queries.iter().zip(&mut verdicts) {
            let outcome =
                check_query(network, query, &Solver::new(), &mut Limits::default()).outcome;
            if regions.has_error || !regions.can_start() {
                continue;
            }
            let expected = regions.answer(query);
            let context = || format!("{query:?} gives {outcome:?} with {:?}", generator.features);
            assert!(
                matches!(
                    (&outcome, expected),
                    (Outcome::Holds(_), true) | (Outcome::Fails(_), false)
                ),
                "{}",
                context()
            );
            verdicts[usize::from(expected)] += 1;
            if let Some(run) = outcome.run() {
                assert_decides(&generator, query, run);
                // The estimate follows a clock that is shifted again and again without end.
                if !generator.features.copies {
                    assert_observable(network, run);
                }
            }
        }
    }
    assert!(
        verdicts.iter().all(|[no, yes]| no + yes >= 1000 && *no.min(yes) >= 100),
        "{verdicts:?}"
    );
}

#[test]
fn time_locks_errors_and_dead_edges_agree() {
    let (mut locks, mut errors, mut sound) = (0, 0, 0);
    for seed in seeds(1000).map(Seed) {
        let generator = Generator::new(seed.0, CHANCE);
        // The metronome is one more clock, and with four the regions take too long.
        if generator.network.clocks.len() > 2 {
            continue;
        }
        let regions = Regions::new(&generator, true);
        let health = check_model(
            &generator.network,
            Receptions::MayBlock,
            &Solver::new(),
            &mut Limits::default(),
        );
        assert_eq!(health.unknown, None);
        let message = health.faults.first().map_or("", |fault| &fault.diagnostic.message);
        if !regions.can_start() {
            assert!(message.ends_with("has no initial state"));
            continue;
        }
        if regions.has_error {
            assert_eq!(message, "`n` is 3, outside 0 to 2");
            let (mut interpreter, points) = replay(&generator, &health.faults[0].run);
            assert!(
                interpreter
                    .transitions(&points[points.len() - 1])
                    .iter()
                    .any(|own| own.target.is_none())
            );
            errors += 1;
            continue;
        }
        assert_eq!(message.starts_with("time-lock"), regions.has_time_lock(), "{health:?}");
        health.faults.iter().for_each(|fault| drop(replay(&generator, &fault.run)));
        *if health.verdict() == Verdict::Pass { &mut sound } else { &mut locks } += 1;
        let edges: usize = generator.network.processes.iter().map(|own| own.edges.len()).sum();
        assert_eq!(health.dead_edges.len(), edges - regions.taken.len());
    }
    assert!(locks > 100 && sound > 100 && errors > 5, "{locks} {sound} {errors}");
}

#[test]
fn unspecified_receptions_agree() {
    let mut verdicts = [0; 2];
    for seed in seeds(1000).map(Seed) {
        let mut generator = Generator::new(seed.0, CHANCE);
        // Components have no priorities or committed states, and here receivers' invariants hold.
        for process in &mut generator.network.processes {
            let is_input = |edge: &&tioco_model::Edge| {
                process.ports[edge.port as usize].direction == Direction::Input
            };
            let entered: Vec<_> =
                process.edges.iter().filter(is_input).map(|edge| edge.target).collect();
            for (at, location) in (0..).zip(&mut process.locations) {
                location.stay =
                    if location.stay == Stay::Timed { Stay::Timed } else { Stay::Urgent };
                if entered.contains(&at) || generator.features.deadlines {
                    location.invariant = tioco_model::Condition::TRUE;
                }
            }
        }
        let mut regions = Regions::new(&generator, false);
        if generator.features.priorities || regions.has_error || !regions.can_start() {
            continue;
        }
        let health = check_model(
            &generator.network,
            Receptions::Only,
            &Solver::new(),
            &mut Limits::default(),
        );
        let has_invariants = generator
            .network
            .processes
            .iter()
            .flat_map(|own| &own.locations)
            .any(|own| !own.invariant.is_true());
        let expected = regions.has_refusal();
        // With shared clocks, the invariant of a third party may also refuse.
        assert!(health.faults.is_empty() != expected || has_invariants && !expected, "{health:?}");
        for fault in health.faults.iter().filter(|_| !has_invariants) {
            let (mut interpreter, points) = replay(&generator, &fault.run);
            assert!(interpreter.has_refusal(&points[points.len() - 1]));
        }
        verdicts[usize::from(expected)] += 1;
    }
    assert!(verdicts.iter().all(|&count| count > 100), "{verdicts:?}");
}
