//! Taking an edge at one of its boundaries.

use tioco_model::{
    BinOp, ClockBound, Comparison, Condition, Edge, Expr, Function, Network, Visitor,
};

use tioco_solve::{Op, Term};

use super::EdgeId;
use super::symbolic::{Clocks, Symbolic, Trail};
use super::tables::Tables;

/// What a step must meet besides its guards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Aim {
    /// The left side of one of the edge's [`Compared`] is the right side plus `offset`.
    Comparison { edge: EdgeId, index: u32, offset: i8 },
    /// One of the guard's bounds on clocks holds with this many units of time to spare.
    Bound { edge: EdgeId, index: u32, spare: u8 },
    /// A slot of the action's values has this value.
    Value { slot: u32, value: i64 },
    /// The guard of another edge for the same action holds too, but for the one of its
    /// [`conjuncts`] that is `missed`, which only just fails.
    Rival { edge: EdgeId, missed: Option<u8> },
}

/// The parts of a guard that must all hold.
pub fn conjuncts(guard: &Condition) -> Vec<Condition> {
    match guard {
        Condition::All(parts) => parts.iter().flat_map(conjuncts).collect(),
        Condition::Data(Expr::Binary(BinOp::And, sides)) => {
            sides.iter().flat_map(|side| conjuncts(&Condition::Data(side.clone()))).collect()
        }
        _ => vec![guard.clone()],
    }
}

/// The bound holds with this much time to spare, or fails by as much.
fn beside(bound: &ClockBound, spare: i64) -> Condition {
    let ClockBound { left, right, strict, limit } = bound.clone();
    let limit = Expr::binary(BinOp::Sub, limit, Expr::Const(i64::from(strict) + spare));
    Condition::compare(left, right, Comparison::Eq, limit)
}

fn just_failing(part: &Condition) -> Condition {
    let (sides, offset) = match part {
        Condition::Clock(bound) => return beside(bound, -1),
        Condition::Data(Expr::Binary(BinOp::Lt | BinOp::Gt, sides)) => (sides, 0),
        Condition::Data(Expr::Binary(BinOp::Le, sides)) => (sides, 1),
        Condition::Data(Expr::Binary(BinOp::Ge, sides)) => (sides, -1),
        _ => return part.clone().negated(),
    };
    let [left, right] = (**sides).clone();
    let right = Expr::binary(BinOp::Add, right, Expr::Const(offset));
    Condition::Data(Expr::binary(BinOp::Eq, left, right))
}

/// A comparison of data in an edge's code, or in a function that it calls.
pub struct Compared {
    pub op: BinOp,
    pub operands: [Expr; 2],
    /// The address of the operands, which tells it from an equal one elsewhere.
    pub(super) site: usize,
}

impl Compared {
    pub fn all_in(network: &Network, edge: &Edge) -> Vec<Self> {
        let mut search =
            Search { functions: &network.functions, entered: Vec::new(), found: Vec::new() };
        search.condition(&edge.guard);
        edge.sends.iter().flatten().for_each(|sent| search.expr(sent));
        search.statements(&edge.updates);
        search.found
    }
}

struct Search<'a> {
    functions: &'a [Function],
    entered: Vec<u32>,
    found: Vec<Compared>,
}

impl Visitor for Search<'_> {
    fn on_expr(&mut self, expr: &Expr) {
        if let Expr::Binary(op, operands) = expr
            && op.is_comparison()
        {
            let site = operands.as_ptr().addr();
            self.found.push(Compared { op: *op, operands: (**operands).clone(), site });
        }
    }

    fn on_call(&mut self, &function: &u32) {
        if !self.entered.contains(&function) {
            self.entered.push(function);
            let functions = self.functions;
            self.statements(&functions[function as usize].body);
        }
    }
}

/// What the data says of a guard. Bounds on clocks count as `bounds`, or else are left out.
fn of_data(
    symbolic: &mut Symbolic,
    functions: &[Function],
    guard: &Condition,
    bounds: Option<Term>,
) -> Option<Term> {
    let (op, parts) = match guard {
        Condition::Data(_) => return Some(symbolic.condition(functions, guard, Clocks::Ignored)),
        Condition::Clock(_) => return bounds,
        Condition::All(parts) => (Op::And, parts),
        Condition::Any(parts) => (Op::Or, parts),
    };
    let parts = parts.iter().filter_map(|part| of_data(symbolic, functions, part, bounds));
    parts.collect::<Vec<_>>().into_iter().reduce(|a, b| symbolic.terms.binary(op, a, b))
}

impl Aim {
    /// When the guard holds only thanks to what is aimed at: `a <= 5` says nothing of a program
    /// while `a <= 5 || b` holds for `b`. It runs before the updates.
    pub(super) fn decides(
        self,
        tables: &Tables,
        symbolic: &mut Symbolic,
        values: &[Term],
    ) -> Option<Term> {
        let (Self::Comparison { edge, index, .. } | Self::Bound { edge, index, .. }) = self else {
            return None;
        };
        let (edge, functions, defined) =
            (tables.edge(edge), &tables.network.functions, symbolic.defined);
        symbolic.bind(edge.frame as usize, values);
        let holds_anyway = if let Self::Bound { .. } = self {
            let never = symbolic.terms.constant(0);
            of_data(symbolic, functions, &edge.guard, Some(never))
        } else {
            // The comparison may be one that a bound on a clock makes, and so not be on the trail.
            edge.guard.for_each_bound(&mut |bound| _ = symbolic.expr(functions, &bound.limit));
            let site = Compared::all_in(&tables.network, edge)[index as usize].site;
            let trail = symbolic.trail.replace(Trail { flipped: Some(site), ..Trail::default() });
            let holds = of_data(symbolic, functions, &edge.guard, None);
            let flipped = std::mem::replace(&mut symbolic.trail, trail).unwrap_or_default();
            holds.filter(|_| flipped.compared.iter().any(|made| made.0 == site))
        };
        symbolic.defined = defined;
        holds_anyway.map(|holds| symbolic.terms.not(holds))
    }

    /// For an aim that may concern the clocks: its edge, and what must hold before the step.
    pub(super) fn timing(self, tables: &Tables) -> Option<(&Edge, Condition)> {
        let (Self::Bound { edge, .. } | Self::Rival { edge, .. }) = self else { return None };
        let edge = tables.edge(edge);
        let condition = match self {
            Self::Bound { index, spare, .. } => {
                beside(edge.guard.clock_bounds()[index as usize], spare.into())
            }
            Self::Rival { missed: Some(index), .. } => {
                let mut parts = conjuncts(&edge.guard);
                parts[usize::from(index)] = just_failing(&parts[usize::from(index)]);
                Condition::all(parts)
            }
            _ => edge.guard.clone(),
        };
        Some((edge, condition))
    }
}
