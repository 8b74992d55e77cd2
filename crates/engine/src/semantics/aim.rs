//! Taking an edge at one of its boundaries.

use tioco_model::{
    BinOp, ClockBound, Comparison, Condition, Edge, Expr, Function, Network, Visitor,
};

use super::EdgeId;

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

impl Aim {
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
