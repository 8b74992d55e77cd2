//! Wide ranges, deep terms and the edges of the number types.

use std::sync::Arc;

use super::expr::{Built, Case, Expr, var};
use crate::Op::*;
use crate::{Answer, Oracle, Solutions, Solver, Term, Terms};

pub const I32: (i64, i64) = (i32::MIN as i64, i32::MAX as i64);
pub const I64: (i64, i64) = (i64::MIN, i64::MAX);

/// Whether there is a solution, by `solve` and `sample` alike; `None` if unknown.
fn satisfiable(case: &Case) -> Option<bool> {
    let mut built = case.build();
    let mut solver = Solver::new();
    let answers = [
        solver.solve(&mut built.terms, &built.assertions),
        solver.sample(&mut built.terms, &built.assertions, 1),
    ];
    let [solved, sampled] = answers.map(|answer| match answer {
        Answer::Sat(witness) => {
            assert!(case.holds(&built.point(&witness)));
            Some(true)
        }
        Answer::Unsat => Some(false),
        Answer::Unknown => None,
    });
    assert_eq!(solved, sampled);
    solved
}

/// The least and the greatest value of the first variable.
fn extremes(case: &Case) -> [i64; 2] {
    let Built { mut terms, assertions, variables } = case.build();
    [Solver::minimize, Solver::maximize].map(|optimize| {
        match optimize(&mut Solver::new(), &mut terms, &assertions, variables[0]) {
            Answer::Sat(witness) => witness.value(variables[0]),
            other => panic!("{other:?}"),
        }
    })
}

fn enumerate(case: &Case, projected: usize, limit: usize) -> Solutions {
    let Built { mut terms, assertions, variables } = case.build();
    Solver::new().enumerate(&mut terms, &assertions, &variables[..projected], limit)
}

#[test]
fn cycles_of_strict_inequalities_have_no_solution() {
    for (length, range) in [(2, I32), (20, I32), (2, I64), (20, I64)] {
        let cycle = (0..length).map(|i| var(i).op(Lt, var((i + 1) % length)));
        assert_eq!(satisfiable(&Case::new(&vec![range; length], cycle)), Some(false));
    }
}

#[test]
fn sums_with_remainders() {
    for range in [I32, I64] {
        let assertions =
            [var(0).op(Add, var(1)).op(Eq, var(2)), var(2).op(Gt, 10), var(0).op(Rem, 7).op(Eq, 3)];
        assert_eq!(satisfiable(&Case::new(&[range; 3], assertions)), Some(true));
        let parity = [var(0).op(Rem, 4).op(Eq, 1), var(0).op(Rem, 6).op(Eq, 2)];
        assert_eq!(satisfiable(&Case::new(&[range], parity)), Some(false));
    }
}

#[test]
fn equations_whose_solutions_lie_far_apart() {
    let residues = [(1009, 5), (1013, 700), (1019, 33)];
    let case = Case::new(&[I32], residues.map(|(k, rest)| var(0).op(Rem, k).op(Eq, rest)));
    let period = 1009 * 1013 * 1019;
    let first = (33..).step_by(1019).find(|&x| case.holds(&[x])).unwrap();
    let all: Vec<_> = (first..=I32.1).step_by(period).map(|x| vec![x]).collect();
    assert_eq!(extremes(&case), [first, all[all.len() - 1][0]]);
    assert_eq!(enumerate(&case, 1, 10), Solutions::All(all));
    let bezout = var(0).op(Mul, 1_000_003).op(Sub, var(1).op(Mul, 618_031)).op(Eq, 1);
    assert_eq!(satisfiable(&Case::new(&[I32; 2], [bezout])), Some(true));
}

#[test]
fn disjunctive_chains() {
    let step = |i, by: i64| var(i + 1).op(Eq, var(i).op(Add, by));
    for (goal, expected) in [(30 * 3 + 2 * 17, true), (30 * 3 - 1, false), (30 * 5 + 1, false)] {
        let steps = (0..30).map(|i| step(i, 3).op(Or, step(i, 5)));
        let case = Case::new(&[I32; 31], steps.chain([var(30).op(Sub, var(0)).op(Eq, goal)]));
        assert_eq!(satisfiable(&case), Some(expected), "{goal}");
    }
}

#[test]
fn products() {
    let product = || var(0).op(Mul, var(1));
    let large = || [var(0).op(Gt, 1000), var(1).op(Gt, 1000)];
    let near_overflow = [product().op(Gt, I32.1 - 5000), product().op(Le, I32.1)];
    assert_eq!(
        satisfiable(&Case::new(&[I32; 2], large().into_iter().chain(near_overflow))),
        Some(true)
    );
    for (number, composite) in [(I32.1, false), (46_337 * 46_327, true)] {
        let case = Case::new(&[(2, I32.1); 2], [product().op(Eq, number)]);
        assert_eq!(satisfiable(&case), Some(composite));
    }
    assert_eq!(satisfiable(&Case::new(&[I64], [var(0).op(Mul, var(0)).op(Lt, 0)])), Some(false));
}

#[test]
fn bit_operations_on_wide_ranges() {
    let mixed = var(0).op(BitXor, var(0).op(Shr, 7)).op(Eq, -0x1234_5678_9abc + i64::MAX);
    assert_eq!(satisfiable(&Case::new(&[I64], [mixed])), Some(true));
    let law =
        var(0).op(BitAnd, var(1)).op(Add, var(0).op(BitOr, var(1))).op(Ne, var(0).op(Add, var(1)));
    assert_eq!(satisfiable(&Case::new(&[I32; 2], [law])), Some(false));
}

#[test]
fn optima_at_the_ends_of_i64() {
    assert_eq!(extremes(&Case::new(&[I64], [])), [i64::MIN, i64::MAX]);
    let between = [var(1).op(Lt, var(0)), var(0).op(Add, 5).op(Lt, var(2))];
    assert_eq!(extremes(&Case::new(&[I64; 3], between)), [i64::MIN + 1, i64::MAX - 6]);
    let wedge = [
        var(0).op(Add, var(1)).op(Le, 1001),
        var(0).op(Le, var(1)),
        var(1).op(Le, var(0).op(Mul, 3).op(Sub, 9)),
    ];
    assert_eq!(extremes(&Case::new(&[I64; 2], wedge)), [5, 500]);
}

#[test]
fn terms_that_may_leave_i128_are_unknown() {
    let cube = var(0).op(Mul, var(0)).op(Mul, var(0));
    let case = Case::new(&[I64], [cube.clone().op(Gt, 5)]);
    assert_eq!(satisfiable(&case), None);
    assert_eq!(enumerate(&case, 1, 10), Solutions::Unknown);

    let Built { mut terms, assertions, variables } =
        Case::new(&[I64], [var(0).op(Eq, i64::MAX)]).build();
    let cube = cube.build(&mut terms, &variables);
    let Answer::Sat(witness) = Solver::new().solve(&mut terms, &assertions) else { panic!() };
    assert_eq!(terms.evaluate(cube, &witness), None);
    assert_eq!(terms.range(cube), (i128::MIN, i128::MAX));
}

#[test]
fn a_variable_without_values_leaves_no_solution() {
    assert_eq!(satisfiable(&Case::new(&[(1, 0)], [])), Some(false));
    assert_eq!(satisfiable(&Case::new(&[], [])), Some(true));
    assert_eq!(enumerate(&Case::new(&[], []), 0, 1), Solutions::All(vec![vec![]]));
}

#[test]
fn enumeration_of_many_solutions() {
    for assertions in [vec![], vec![var(0).op(Lt, var(1))]] {
        assert_eq!(enumerate(&Case::new(&[I64; 2], assertions), 2, 100_000), Solutions::TooMany);
    }
    let spaced = Solutions::All((0..100_000).map(|i| vec![7 * i + 3]).collect());
    let direct = Case::new(&[(0, 699_999)], [var(0).op(Rem, 7).op(Eq, 3)]);
    assert_eq!(enumerate(&direct, 1, 100_000), spaced);
    let hidden = Case::new(&[(0, 699_999), I64], [var(1).op(Mul, 7).op(Add, 3).op(Eq, var(0))]);
    assert_eq!(enumerate(&hidden, 1, 100_000), spaced);
}

/// Solves `chain == goal`, where `link` adds 100,000 links to a chain that starts as `x`.
fn solve_chain(goal: i64, link: impl Fn(&mut Terms, Term, Term, Term) -> Term) -> i64 {
    let mut terms = Terms::new();
    let x = terms.variable(0, 1 << 30);
    let chain = (0..100_000).fold(x, |chain, i| {
        let index = terms.constant(i);
        link(&mut terms, chain, x, index)
    });
    let reached = terms.compare(Eq, chain, goal.into());
    let Answer::Sat(witness) = Solver::new().solve(&mut terms, &[reached]) else {
        panic!("no witness")
    };
    assert_eq!(terms.evaluate(chain, &witness), Some(goal.into()));
    witness.value(x)
}

#[test]
fn deep_terms() {
    assert_eq!(solve_chain(100_001 * 77, |terms, sum, x, _| terms.binary(Add, sum, x)), 77);
    let table = |terms: &mut Terms, rest, x, index| {
        let entry = Expr::Number(-1).op(Sub, var(0)).build(terms, &[index]);
        let selected = terms.binary(Eq, x, index);
        terms.ite(selected, entry, rest)
    };
    assert_eq!(solve_chain(-54_322, table), 54_321);
}

#[test]
fn deep_terms_that_narrowing_cannot_decide() {
    let mut terms = Terms::new();
    let (x, y) = (terms.variable(I32.0, I32.1), terms.variable(I32.0, I32.1));
    let sum = (0..50_000).fold(x, |sum, _| {
        let more = terms.binary(Add, sum, y);
        terms.binary(Sub, more, y)
    });
    let differs = terms.binary(Ne, sum, x);
    assert_eq!(Solver::new().solve(&mut terms, &[differs]), Answer::Unsat);
}

struct Canned(&'static str);

impl Oracle for Canned {
    fn ask(&self, _: &str) -> Option<String> {
        Some(self.0.to_string())
    }
}

#[test]
fn only_sound_replies_of_the_oracle_count() {
    let Built { mut terms, assertions, .. } = Case::new(&[(-9, 9)], [var(0).op(Lt, -3)]).build();
    let mut solver = Solver::new();
    solver.load(&mut terms, &assertions, &[]).unwrap();
    let ranges = solver.problem.ranges.clone();
    let mut outcome = |reply| crate::oracle::solve(&mut solver.problem, &ranges, &Canned(reply));
    use crate::problem::Outcome::*;
    assert_eq!(outcome("sat\r\n((n0 (- 4)))\r\n"), Sat);
    assert_eq!(outcome("unsat\n(error \"no model\")"), Unsat);
    for reply in [
        "",
        "sat",
        "unknown",
        "sat ((n0 4))",
        "sat ((n0 (- 10)))",
        "sat ((n1 (- 4)))",
        "(error \"x\")\nunsat",
    ] {
        assert_eq!(outcome(reply), Unknown, "{reply}");
    }
}

#[test]
fn solvers_move_between_threads() {
    let mut solver = Solver::with_oracle(Arc::new(Canned(""))).clone();
    let answer = std::thread::spawn(move || solver.solve(&mut Terms::new(), &[])).join().unwrap();
    assert!(matches!(answer, Answer::Sat(_)));
}
