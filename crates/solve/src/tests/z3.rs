//! Z3 as the oracle, and as a second opinion on wide ranges.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;

use rand::RngExt;

use super::expr::{Built, Case, Generator, var};
use super::hard::{I32, I64};
use super::small::{check_stage, operator_cases, random_cases};
use crate::problem::Outcome;
use crate::{Answer, Op, Oracle, Solver, Term, Terms, oracle};

struct Z3;

impl Oracle for Z3 {
    fn ask(&self, script: &str) -> Option<String> {
        let mut command = Command::new("z3");
        command.args(["-in", "-T:2"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().expect("z3 is installed");
        child.stdin.take().unwrap().write_all(script.as_bytes()).expect("z3 reads the script");
        String::from_utf8(child.wait_with_output().ok()?.stdout).ok()
    }
}

/// Z3's view of a loaded problem, with no narrowing.
fn ask_z3(solver: &mut Solver) -> Outcome {
    let ranges = solver.problem.ranges.clone();
    oracle::solve(&mut solver.problem, &ranges, &Z3)
}

fn opinion(terms: &mut Terms, assertions: &[Term]) -> Outcome {
    let mut solver = Solver::new();
    solver.load(terms, assertions, &[]).err().unwrap_or_else(|| ask_z3(&mut solver))
}

fn wide_case(mut generator: Generator, depth: u32) -> Case {
    let rng = &mut generator.rng;
    let range =
        [I32, I32, (0, 65_535), I64][rng.random_range(0..if generator.linear { 4 } else { 3 })];
    let count = rng.random_range(3..=if generator.linear { 16 } else { 6 });
    generator.variables = rng.random_range(2..=6);
    generator.largest = [20, 1000, 1 << 30][rng.random_range(0..3)];
    Case::new(&vec![range; generator.variables], (0..count).map(|_| generator.formula(depth)))
}

/// The cases that we left undecided, and those of our `Unsat` answers that Z3 confirmed.
fn compare(cases: impl Iterator<Item = Case>) -> (usize, usize) {
    let (mut undecided, mut confirmed) = (0, 0);
    for case in cases {
        let mut built = case.build();
        let Built { terms, assertions, variables } = &mut built;
        match Solver::new().minimize(terms, assertions, variables[0]) {
            Answer::Sat(witness) => {
                let least = witness.value(variables[0]);
                assertions.push(terms.compare(Op::Lt, variables[0], least.into()));
                assert!(case.holds(&built.point(&witness)), "{case:?}");
            }
            Answer::Unsat => {}
            Answer::Unknown => {
                undecided += 1;
                continue;
            }
        }
        let outcome = opinion(&mut built.terms, &built.assertions);
        assert_ne!(outcome, Outcome::Sat, "{case:?}");
        confirmed += usize::from(outcome == Outcome::Unsat);
    }
    (undecided, confirmed)
}

#[test]
#[ignore = "needs z3"]
fn scripts_mean_what_the_terms_mean() {
    let cases = operator_cases().step_by(7).chain(random_cases(100));
    assert_eq!(check_stage(cases, |solver, _| ask_z3(solver)), 0);
}

#[test]
#[ignore = "needs z3"]
fn linear_optima_and_refutations_agree_with_z3() {
    let (undecided, confirmed) =
        compare((0..300).map(|seed| wide_case(Generator::linear(seed), 2)));
    assert!(undecided == 0 && confirmed > 280, "{undecided} undecided, {confirmed} confirmed");
}

#[test]
#[ignore = "needs z3"]
fn nonlinear_optima_and_refutations_agree_with_z3() {
    let (undecided, confirmed) = compare((0..100).map(|seed| wide_case(Generator::new(seed), 1)));
    assert!(undecided <= 2 && confirmed > 90, "{undecided} undecided, {confirmed} confirmed");
}

#[test]
#[ignore = "needs z3"]
fn the_oracle_decides_what_the_other_stages_cannot() {
    let expanded = var(0).op(Op::Mul, var(1)).op(Op::Add, var(0).op(Op::Mul, var(2)));
    let differs = var(0).op(Op::Mul, var(1).op(Op::Add, var(2))).op(Op::Ne, expanded);
    let Built { mut terms, assertions, .. } = Case::new(&[I32; 3], [differs]).build();
    assert_eq!(Solver::new().solve(&mut terms, &assertions), Answer::Unknown);
    assert_eq!(Solver::with_oracle(Arc::new(Z3)).solve(&mut terms, &assertions), Answer::Unsat);
}
