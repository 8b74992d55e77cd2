//! Running code while reading, where it does not depend on the state.

use tioco_model::{Expr, Fault, Footprint, Machine, Network, Visitor, VisitorMut};

use super::Lowering;
use crate::clike::syntax::{At, Node};
use crate::clike::{Limit, Result};
use crate::rewrite::called_functions;

impl Lowering {
    pub(super) fn constant(&mut self, node: &Node) -> Result<i64> {
        let expr = self.int(node)?;
        Ok(self.constants(vec![expr], node.at)?[0])
    }

    pub(super) fn constants(&mut self, exprs: Vec<Expr>, at: At) -> Result<Vec<i64>> {
        if let Some(known) = exprs.iter().map(Expr::as_const).collect() {
            return Ok(known);
        }
        // Statements may read locals, which have no values yet.
        if self.in_code || !exprs.iter().all(|expr| self.ignores_state(expr)) {
            return Err(self.error("this must be a constant", at));
        }
        self.run(exprs, at)?.map_err(|fault| fault.in_context(&self.span(at)))
    }

    pub(super) fn ignores_state(&self, expr: &Expr) -> bool {
        let used = Footprint::of(&self.network, |footprint| footprint.expr(expr));
        used.reads.is_empty() && used.writes.is_empty() && used.clock_writes.is_empty()
    }

    /// Runs on a network of only the functions that are called, which is quick to set up.
    pub(super) fn run(
        &mut self,
        mut exprs: Vec<Expr>,
        at: At,
    ) -> Result<std::result::Result<Vec<i64>, Fault>> {
        self.spend(self.network.scratch.len() / 64, at)?;
        let mut small = Network::new("", &self.network.span);
        small.functions =
            called_functions(&self.network.functions, |calls| calls.exprs(&mut exprs));
        small.scratch.clone_from(&self.network.scratch);
        let mut machine = Machine::new(&small);
        let mut values = Vec::new();
        for expr in &exprs {
            let value = machine.evaluate(expr);
            self.turns += machine.turns() as usize;
            self.limit(Limit::TURNS, self.turns, at)?;
            match value {
                Ok(value) => values.push(value),
                Err(fault) => return Ok(Err(fault)),
            }
        }
        Ok(Ok(values))
    }
}
