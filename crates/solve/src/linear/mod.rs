//! Linear integer arithmetic as the theory of a SAT solver.

mod encode;
mod form;
mod integers;
mod ratio;
mod simplex;
mod theory;

use rand::RngExt;

use crate::circuit::Fuel;
use crate::domains::Domains;
use crate::op::Op;
use crate::problem::{Outcome, Problem};
use crate::range::Range;
use crate::search::Pick;
use crate::terms::Kind;

const FUEL: usize = 10_000_000;
const PINNING_ATTEMPTS: u64 = 8;

/// Solves the problem with each nonlinear term taken for a variable of its own.
pub(crate) fn solve(problem: &mut Problem, domains: &[Range], pick: &mut Pick) -> Outcome {
    solve_with(problem, domains, pick, Fuel::new(FUEL))
}

fn solve_with(problem: &mut Problem, domains: &[Range], pick: &mut Pick, fuel: Fuel) -> Outcome {
    let Some(mut encoding) = encode::encode(problem, domains, pick, fuel) else {
        return Outcome::Unknown;
    };
    let outcome = encoding.circuit.solve(&mut encoding.theory);
    let outcome = encoding.theory.qualify(outcome);
    if outcome != Outcome::Sat {
        return outcome;
    }
    for (node, column) in encoding.variables {
        problem.values[node] = encoding.theory.simplex.columns[column].value.floor();
    }
    problem.confirm()
}

/// Makes products linear by fixing one factor at random. This can never prove `Unsat`.
pub(crate) fn solve_pinned(problem: &mut Problem, domains: &Domains, pick: &mut Pick) -> Outcome {
    let fuel = Fuel::new(FUEL);
    for attempt in 0..PINNING_ATTEMPTS {
        let mut dice = Pick::random(pick.rng().map_or(attempt, |rng| rng.random()));
        let mut pinned = domains.clone();
        if pin(problem, &mut pinned, &mut dice, attempt % 2 == 1, &fuel).is_some()
            && solve_with(problem, &pinned.ranges, pick, fuel.clone()) == Outcome::Sat
        {
            return Outcome::Sat;
        }
    }
    Outcome::Unknown
}

/// Whether a product, quotient or shift has two operands that both vary.
pub(crate) fn has_products(problem: &Problem, domains: &[Range]) -> bool {
    let images = problem.images(domains);
    problem.kinds.iter().any(|&kind| factors(kind, &images).is_some())
}

/// The operands of a nonlinear node of which either, once fixed, makes it linear.
fn factors(kind: Kind, images: &[Range]) -> Option<[u32; 2]> {
    let factors = match kind {
        Kind::Binary(Op::Mul, a, b) => [a, b],
        Kind::Binary(Op::Div | Op::Rem | Op::Shl | Op::Shr, _, b) => [b, b],
        _ => return None,
    };
    factors.iter().all(|&node| !images[node as usize].is_point()).then_some(factors)
}

/// Small factors leave the densest lattice of products, so `small` favours them.
fn pin(
    problem: &Problem,
    domains: &mut Domains,
    dice: &mut Pick,
    small: bool,
    fuel: &Fuel,
) -> Option<()> {
    let mut images = problem.images(&domains.ranges);
    let mut visited = vec![false; problem.len()];
    for &kind in &problem.kinds {
        let Some(factors) = factors(kind, &images) else {
            continue;
        };
        let mut pending = vec![factors[dice.value(Range::TRUTH, 1) as usize] as usize];
        while let Some(node) = pending.pop() {
            if std::mem::replace(&mut visited[node], true) {
                continue;
            }
            problem.kinds[node].for_each_operand(|operand| pending.push(operand));
            if let Kind::Variable(_) = problem.kinds[node] {
                let range = domains.ranges[node];
                let (centre, reach) = (range.nearest(0), if small { 4 } else { 1 << 64 });
                let value = dice.value(range.meet(Range::new(centre - reach, centre + reach)), 1);
                fuel.burn(8 * problem.len())?;
                domains.restrict(node, Range::point(value))?;
                domains.narrow(problem)?;
            }
        }
        fuel.burn(problem.len())?;
        images = problem.images(&domains.ranges);
    }
    Some(())
}
