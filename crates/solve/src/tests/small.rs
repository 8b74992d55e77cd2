//! Every query and every stage against enumeration, on small ranges.

use super::expr::{ARITHMETIC, Built, COMPARISONS, Case, Generator, var};
use crate::problem::Outcome;
use crate::search::{Budget, Pick};
use crate::{Answer, Op, Solutions, Solver, Witness, blast, linear};

/// Each operator over ranges of each sign, with its result pinned, bounded or excluded.
pub fn operator_cases() -> impl Iterator<Item = Case> {
    let ranges = [(-9, 8), (0, 5), (-4, -1), (3, 3), (-2, -2), (61, 64)];
    let operators = ARITHMETIC.into_iter().chain(COMPARISONS).chain([Op::And, Op::Or]);
    operators.flat_map(move |op| {
        let goals = [(Op::Eq, 0), (Op::Eq, 1), (Op::Eq, -2), (Op::Gt, 3), (Op::Le, -1)];
        let pairs = ranges.into_iter().flat_map(move |a| ranges.map(|b| [a, b]));
        pairs.flat_map(move |pair| {
            goals.map(|(goal, value)| Case::new(&pair, [var(0).op(op, var(1)).op(goal, value)]))
        })
    })
}

pub fn random_cases(count: u64) -> impl Iterator<Item = Case> {
    (0..count).map(|seed| {
        [Generator::new, Generator::linear][usize::from(seed % 3 == 0)](seed).small_case()
    })
}

/// Runs a stage without any narrowing before it, and returns how many cases it left undecided.
pub fn check_stage(
    cases: impl Iterator<Item = Case>,
    stage: impl Fn(&mut Solver, &mut Pick) -> Outcome,
) -> usize {
    let mut solver = Solver::new();
    let mut undecided = 0;
    for (case, seed) in cases.zip(0..) {
        let Built { mut terms, assertions, variables } = case.build();
        if solver.load(&mut terms, &assertions, &variables).is_err() {
            continue;
        }
        let mut pick = if seed % 2 == 0 { Pick::NearZero } else { Pick::random(seed) };
        match stage(&mut solver, &mut pick) {
            Outcome::Sat => {
                let value =
                    |&variable| solver.problem.values[solver.problem.place(variable)] as i64;
                assert!(case.holds(&variables.iter().map(value).collect::<Vec<_>>()), "{case:?}");
            }
            Outcome::Unsat => assert!(case.solutions().is_empty(), "{case:?}"),
            Outcome::Unknown => undecided += 1,
        }
    }
    undecided
}

#[test]
fn folding_ranges_and_evaluation_follow_the_definition() {
    for case in operator_cases().chain(random_cases(500)) {
        let Built { terms, assertions, .. } = case.build();
        for point in case.points() {
            let witness = Witness { values: point[..].into() };
            for (expr, &term) in case.assertions.iter().zip(&assertions) {
                let (value, (lo, hi)) = (expr.value(&point), terms.range(term));
                assert_eq!(terms.evaluate(term, &witness), Some(value), "{expr:?} at {point:?}");
                assert!((lo..=hi).contains(&value), "{expr:?} at {point:?}");
            }
        }
    }
}

#[test]
fn search_alone_decides() {
    let undecided = check_stage(operator_cases().chain(random_cases(4000)), |solver, pick| {
        match solver.search.domains.reset(&solver.problem) {
            Some(()) => solver.search.run(&mut solver.problem, pick, Budget::visits(100_000)),
            None => Outcome::Unsat,
        }
    });
    assert_eq!(undecided, 0);
}

#[test]
fn bit_blasting_alone_decides() {
    let undecided = check_stage(operator_cases().chain(random_cases(1500)), |solver, pick| {
        let ranges = solver.problem.ranges.clone();
        blast::solve(&mut solver.problem, &ranges, pick)
    });
    assert_eq!(undecided, 0);
}

fn linear_stage(solver: &mut Solver, pick: &mut Pick) -> Outcome {
    let ranges = solver.problem.ranges.clone();
    linear::solve(&mut solver.problem, &ranges, pick)
}

#[test]
fn linear_arithmetic_alone_decides_linear_cases() {
    let operators = &[Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::Shr, Op::Min, Op::Max];
    let cases =
        (0..4000).map(|seed| Generator { operators, ..Generator::linear(seed) }.small_case());
    assert_eq!(check_stage(cases, linear_stage), 0);
}

#[test]
fn linear_relaxation_is_sound_and_pinning_adds_to_it() {
    let cases = || operator_cases().chain(random_cases(2000));
    let relaxed = check_stage(cases(), linear_stage);
    let pinned = check_stage(cases(), |solver, pick| {
        linear_stage(solver, pick).or_else(|| match solver.narrow(&[]) {
            Some(()) => linear::solve_pinned(&mut solver.problem, &solver.search.domains, pick),
            None => Outcome::Unknown,
        })
    });
    assert!(pinned + 100 < relaxed, "{pinned} against {relaxed}");
}

#[test]
fn every_query_agrees_with_enumeration() {
    let mut solver = Solver::new();
    for (case, seed) in operator_cases().chain(random_cases(1500)).zip(0..) {
        let solutions = case.solutions();
        let mut built = case.build();
        let goal = Generator { variables: 2, ..Generator::new(seed) }.number(1);
        let objective = goal.build(&mut built.terms, &built.variables);
        let Built { terms, assertions, variables } = &mut built;
        let size = terms.nodes.len();

        let all = solver.enumerate(terms, assertions, variables, solutions.len());
        assert_eq!(all, Solutions::All(solutions.clone()), "{case:?}");
        let mut projected: Vec<_> = solutions.iter().map(|point| vec![point[1]; 2]).collect();
        projected.sort();
        projected.dedup();
        let twice = [variables[1]; 2];
        if let Some(limit) = projected.len().checked_sub(1) {
            assert_eq!(solver.enumerate(terms, assertions, &twice, limit), Solutions::TooMany);
        }
        assert_eq!(solver.enumerate(terms, assertions, &twice, 99), Solutions::All(projected));

        let values = solutions.iter().map(|point| goal.value(point));
        let answers = [
            (solver.solve(terms, assertions), None),
            (solver.sample(terms, assertions, seed), None),
            (solver.minimize(terms, assertions, objective), values.clone().min()),
            (solver.maximize(terms, assertions, objective), values.max()),
        ];
        assert_eq!(terms.nodes.len(), size);
        for (answer, optimum) in answers {
            let Answer::Sat(witness) = answer else {
                assert!(answer == Answer::Unsat && solutions.is_empty(), "{answer:?} {case:?}");
                continue;
            };
            let point = built.point(&witness);
            assert!(case.holds(&point), "{case:?}");
            assert!(optimum.is_none_or(|best| best == goal.value(&point)), "{goal:?} {case:?}");
        }
    }
}
