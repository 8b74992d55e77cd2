//! Problems built around a known solution, with numbers at the ends of `i64`.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::expr::{Case, Generator};
use super::hard::I64;
use crate::{Answer, Op, Solver, Witness};

const SEEDS: u64 = 200;

#[test]
fn a_planted_solution_is_never_denied() {
    let edges = [i64::MIN, i64::MIN + 1, -1, 0, 1, 62, 1 << 32, i64::MAX - 1, i64::MAX];
    let mut found = 0;
    for seed in 0..SEEDS {
        let mut generator =
            if seed % 2 == 0 { Generator::new(seed) } else { Generator::linear(seed) };
        generator.largest = if generator.rng.random() { 70 } else { i64::MAX };
        let values = (0..3).map(|_| *edges.choose(&mut generator.rng).unwrap()).collect();
        let planted = Witness { values };
        let mut built = Case::new(&[I64; 3], []).build();
        for _ in 0..3 {
            let term = generator.number(2).build(&mut built.terms, &built.variables);
            if let Some(value) = built.terms.evaluate(term, &planted) {
                let op = *[Op::Eq, Op::Le, Op::Ge].choose(&mut generator.rng).unwrap();
                built.assertions.push(built.terms.compare(op, term, value));
            }
        }
        match Solver::new().sample(&mut built.terms, &built.assertions, seed) {
            Answer::Sat(witness) => {
                let holds = |&term| built.terms.evaluate(term, &witness) == Some(1);
                assert!(built.assertions.iter().all(holds), "seed {seed}");
                found += 1;
            }
            Answer::Unsat => panic!("seed {seed}"),
            Answer::Unknown => {}
        }
    }
    assert!(found * 100 > SEEDS * 95, "{found}");
}
