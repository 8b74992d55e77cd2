use std::collections::BTreeMap;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tioco_engine::estimate::{Estimate, MAX_STATES, Offence, Outlook, Role, Stop, Unseen};
use tioco_engine::semantics::Semantics;
use tioco_engine::{Pace, Player, Rng};
use tioco_model::time::MILLISECOND;
use tioco_model::{Message, Observed, Record, Timing, Tolerance, Verdict};
use tioco_run::{Judge, Lockstep, Models, Simulated, TestOptions};
use tioco_solve::Solver;

use crate::brute_force::{self, Event, Judgement};
use crate::network;
use crate::random_model::{Label, Part, UNIT, random_system, text};

fn semantics(system: &[Part]) -> Semantics {
    Semantics::in_nanoseconds(network(&text(system), None), Solver::new())
}

fn message(estimate: &Estimate, event: Event) -> Message {
    let name = format!("{:?}", event.label).to_lowercase();
    let action = estimate.semantics().network().visible_action(&name).unwrap();
    Message { action, values: event.label.has_value().then_some(event.value).into_iter().collect() }
}

fn observe(estimate: &mut Estimate, event: Event, tag: usize) -> Result<(), Stop> {
    let message = message(estimate, event);
    estimate.observe(&Record::at(event.time * MILLISECOND, Observed::Message(message)), tag as u64)
}

fn keep_silent(estimate: &mut Estimate, until: i64) -> Result<(), Stop> {
    estimate.observe(&Record::at(until * MILLISECOND, Observed::Silence), u64::MAX)
}

fn judgement(result: Result<(), Stop>) -> Judgement {
    match result {
        Ok(()) => Judgement::Accepted,
        Err(Stop::Violation(violation))
            if matches!(violation.offence, Offence::Unspecified { .. }) =>
        {
            Judgement::Unspecified
        }
        Err(Stop::Violation(_)) => Judgement::Rejected,
        Err(Stop::Halt(halt)) => panic!("{halt}"),
    }
}

/// Mostly events that the estimate accepts, so that runs get past their first steps.
fn random_run(start: &Estimate, rng: &mut Rng) -> Vec<Event> {
    let (mut estimate, mut events) = (start.clone(), Vec::<Event>::new());
    let length = rng.random_range(1..8);
    for _ in 0..60 {
        let time = events.last().map_or(0, |last| last.time)
            + UNIT / 2 * [0, 0, 1, 1, 2, 2, 3, 4, 6, 7].choose(rng).unwrap();
        let event = Event {
            time,
            label: *[Label::Ask, Label::Tell, Label::Ping].choose(rng).unwrap(),
            value: rng.random_range(0..3),
        };
        let mut next = estimate.clone();
        let is_accepted =
            observe(&mut next, event, events.len()).is_ok() && next.clone().finish().is_ok();
        if is_accepted || rng.random_bool(0.02) {
            events.push(event);
            estimate = next;
            if !is_accepted || events.len() == length {
                break;
            }
        }
    }
    events
}

fn agrees_with_brute_force(latency: i64, models: u64) {
    let mut seen = BTreeMap::new();
    for seed in 0..models {
        let rng = &mut Rng::seed_from_u64(seed);
        let system = random_system(rng);
        let mut start = Estimate::new(semantics(&system), Role::Specification, MAX_STATES).unwrap();
        start.restart(Timing {
            tolerance: Tolerance { latency: latency * MILLISECOND, ..Tolerance::default() },
            start: (0, 0),
        });
        for _ in 0..4 {
            let events = random_run(&start, rng);
            let end = events.last().map_or(0, |last| last.time)
                + latency
                + UNIT / 2 * rng.random_range(i64::from(latency > 0)..4);
            let mut estimate = start.clone();
            let mut run = || {
                for (tag, &event) in events.iter().enumerate() {
                    // Where the horizon is cut must not matter.
                    if tag > 0 && rng.random_bool(0.3) {
                        keep_silent(
                            &mut estimate,
                            rng.random_range(events[tag - 1].time..=event.time),
                        )?;
                    }
                    observe(&mut estimate, event, tag)?;
                }
                keep_silent(&mut estimate, end + latency)
            };
            let found = judgement(run());
            let wanted = brute_force::judge(&system, &events, latency, end);
            assert_eq!(found, wanted, "seed {seed}: {events:?} until {end}\n{}", text(&system));
            *seen.entry(found).or_insert(0) += u64::from(events.len() > 1);
        }
    }
    assert!(seen.len() == 3 && seen.values().all(|&count| count > models / 100), "{seen:?}");
}

#[test]
fn the_estimate_agrees_with_brute_force_on_exact_times() {
    agrees_with_brute_force(0, 200);
}

#[test]
fn the_estimate_agrees_with_brute_force_under_latency() {
    agrees_with_brute_force(UNIT / 2, 100);
}

#[test]
fn a_forecast_offers_exactly_the_inputs_that_would_be_accepted() {
    let mut offered = 0;
    for seed in 0..300 {
        let rng = &mut Rng::seed_from_u64(seed);
        let system = random_system(rng);
        let mut estimate =
            Estimate::new(semantics(&system), Role::Specification, MAX_STATES).unwrap();
        let events = random_run(&estimate, rng);
        if events
            .iter()
            .enumerate()
            .any(|(tag, &event)| observe(&mut estimate, event, tag).is_err())
        {
            continue;
        }
        let (now, mut outlook) = (events.last().map_or(0, |last| last.time), Outlook::default());
        estimate
            .look_ahead(
                (now * MILLISECOND, (now + 4 * UNIT) * MILLISECOND),
                Unseen::Never,
                &mut outlook,
            )
            .unwrap();
        let ask = Event { time: now, label: Label::Ask, value: rng.random_range(0..3) };
        let times = estimate.times_for(&outlook, &message(&estimate, ask), |_| true).unwrap();
        for time in (now..=outlook.until / MILLISECOND).step_by(UNIT as usize / 4) {
            let is_offered = times.taken.without(&times.refused).contains(time * MILLISECOND);
            let is_accepted =
                observe(&mut estimate.clone(), Event { time, ..ask }, events.len()).is_ok();
            assert_eq!(
                is_offered,
                is_accepted,
                "seed {seed}: {events:?}, {ask:?} at {time}\n{}",
                text(&system)
            );
            offered += usize::from(is_offered);
        }
    }
    assert!(offered > 500, "{offered}");
}

#[test]
fn a_model_played_as_a_program_never_fails_its_own_test() {
    let mut passed = 0;
    for seed in 0..60 {
        let system = random_system(&mut Rng::seed_from_u64(seed));
        let specification = network(&text(&system), None);
        let pace = [Pace::Earliest, Pace::Latest, Pace::Random][seed as usize % 3];
        let player = Player::new(semantics(&system), pace, seed).unwrap();
        let mut program = Lockstep::new(Simulated::new(player, &specification));
        let options =
            TestOptions { seed, steps: Some(30), shrink_time: None, ..TestOptions::default() };
        let mut judge = Judge::new(Models::new(specification)).unwrap();
        let outcome = tioco_run::test(&mut judge, &mut program, &options, &mut |_| {}).unwrap();
        assert_ne!(
            outcome.verdict(),
            Verdict::Fail,
            "seed {seed}: {:?}\n{:?}\n{}",
            outcome.finding,
            outcome.trace,
            text(&system)
        );
        assert_eq!(outcome.tally.inconclusive_episodes, 0, "seed {seed}\n{}", text(&system));
        passed += usize::from(outcome.verdict() == Verdict::Pass);
    }
    assert!(passed > 20, "{passed}");
}
