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

    /// For an aim at a bound: its edge, and what must hold of the clocks.
    pub(super) fn timing(self, network: &Network) -> Option<(&Edge, Condition)> {
        let Self::Bound { edge, index, spare } = self else { return None };
        let edge = &network.processes[edge.process as usize].edges[edge.edge as usize];
        let ClockBound { left, right, strict, limit } =
            edge.guard.clock_bounds()[index as usize].clone();
        let inside = Expr::Const(i64::from(strict) + i64::from(spare));
        let limit = Expr::binary(BinOp::Sub, limit, inside);
        Some((edge, Condition::compare(left, right, Comparison::Eq, limit)))
    }
}
