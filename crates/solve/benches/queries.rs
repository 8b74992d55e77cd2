//! The time to build and answer one query, on 32-bit variables.

use std::hint::black_box;
use std::time::{Duration, Instant};

use tioco_solve::Op::{self, *};
use tioco_solve::{Answer, Solver, Term, Terms};

#[derive(Default)]
struct Query {
    terms: Terms,
    assertions: Vec<Term>,
}

impl Query {
    fn variables<const N: usize>(&mut self) -> [Term; N] {
        std::array::from_fn(|_| self.terms.variable(i32::MIN.into(), i32::MAX.into()))
    }

    fn with(&mut self, term: Term, op: Op, value: i64) -> Term {
        let value = self.terms.constant(value);
        self.terms.binary(op, term, value)
    }

    fn bound(&mut self, term: Term, op: Op, value: i64) {
        let assertion = self.with(term, op, value);
        self.assertions.push(assertion);
    }

    fn relate(&mut self, a: Term, op: Op, b: Term) {
        self.assertions.push(self.terms.binary(op, a, b));
    }
}

fn bounds(query: &mut Query) {
    let [x, y] = query.variables();
    query.bound(x, Ge, 10);
    query.bound(x, Lt, 500);
    query.bound(x, Ne, 10);
    query.relate(x, Lt, y);
}

fn disjunction(query: &mut Query) {
    let [x, y] = query.variables();
    let (low, high) = (query.with(x, Eq, 5), query.with(x, Gt, 1000));
    query.relate(low, Or, high);
    query.relate(x, Ne, y);
}

fn sum_and_remainder(query: &mut Query) {
    let [x, y, z] = query.variables();
    let (sum, rest) = (query.terms.binary(Add, x, y), query.with(x, Rem, 7));
    query.relate(sum, Eq, z);
    query.bound(z, Gt, 10);
    query.bound(rest, Eq, 3);
}

fn cycle<const N: usize>(query: &mut Query) {
    let xs: [Term; N] = query.variables();
    (0..N).for_each(|i| query.relate(xs[i], Lt, xs[(i + 1) % N]));
}

fn chain<const GOAL: i64>(query: &mut Query) {
    let xs: [Term; 31] = query.variables();
    for pair in xs.windows(2) {
        let step = query.terms.binary(Sub, pair[1], pair[0]);
        let (short, long) = (query.with(step, Eq, 3), query.with(step, Eq, 5));
        query.relate(short, Or, long);
    }
    let total = query.terms.binary(Sub, xs[30], xs[0]);
    query.bound(total, Eq, GOAL);
}

fn product<const SLACK: i64>(query: &mut Query) {
    let [x, y] = query.variables();
    let product = query.terms.binary(Mul, x, y);
    query.bound(x, Gt, 1000);
    query.bound(y, Gt, 1000);
    query.bound(product, Le, i32::MAX.into());
    query.bound(product, Ge, i64::from(i32::MAX) - SLACK);
}

/// Microseconds per call in the quickest batch, which other processes disturbed the least.
fn measure(mut call: impl FnMut(u64) -> Answer) -> f64 {
    let mut batch = |calls: u64| {
        let start = Instant::now();
        (0..calls).for_each(|seed| drop(black_box(call(seed))));
        start.elapsed().as_secs_f64() * 1e6 / calls as f64
    };
    let calls = (500.0 / batch(1).min(batch(1))).ceil() as u64;
    let (start, mut best) = (Instant::now(), f64::MAX);
    while start.elapsed() < Duration::from_millis(200) {
        best = best.min(batch(calls));
    }
    best
}

fn report(name: &str, build: fn(&mut Query)) {
    let (mut query, mut solver) = (Query::default(), Solver::new());
    let mut run = |seed: Option<u64>| {
        query.terms.clear();
        query.assertions.clear();
        build(&mut query);
        match seed {
            Some(seed) => solver.sample(&mut query.terms, &query.assertions, seed),
            None => solver.solve(&mut query.terms, &query.assertions),
        }
    };
    let answer = match run(None) {
        Answer::Sat(_) => "sat",
        Answer::Unsat => "unsat",
        Answer::Unknown => "unknown",
    };
    let (solve, sample) = (measure(|_| run(None)), measure(|seed| run(Some(seed))));
    println!("{name:<26}{answer:<8}{solve:>12.2}{sample:>12.2}");
}

fn main() {
    println!("{:<34}{:>12}{:>12}", "microseconds", "solve", "sample");
    report("bounds", bounds);
    report("disjunction", disjunction);
    report("sum and remainder", sum_and_remainder);
    report("cycle of 2", cycle::<2>);
    report("cycle of 20", cycle::<20>);
    report("30 disjunctive steps", chain::<124>);
    report("30 steps, out of reach", chain::<151>);
    report("product near overflow", product::<5000>);
    report("factors of a prime", product::<0>);
}
