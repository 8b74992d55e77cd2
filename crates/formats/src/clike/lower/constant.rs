//! Running code while reading, where it does not depend on the state.

use tioco_model::{Expr, Fault, Footprint, Machine, Network, Visitor, VisitorMut};

use super::Lowering;
use crate::clike::Result;
use crate::clike::syntax::{At, Node};

/// Numbers the functions that code calls from 0, in the order in which they are met.
struct Renumber(Vec<u32>);

impl VisitorMut for Renumber {
    fn on_call(&mut self, function: &mut u32) {
        let known = self.0.iter().position(|old| old == function);
        let new = known.unwrap_or_else(|| {
            self.0.push(*function);
            self.0.len() - 1
        });
        *function = new as u32;
    }
}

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
        let mut called = Renumber(Vec::new());
        VisitorMut::exprs(&mut called, &mut exprs);
        while let Some(&old) = called.0.get(small.functions.len()) {
            let mut function = self.network.functions[old as usize].clone();
            VisitorMut::statements(&mut called, &mut function.body);
            small.functions.push(function);
        }
        small.scratch.clone_from(&self.network.scratch);
        let mut machine = Machine::new(&small);
        Ok(exprs.iter().map(|expr| machine.evaluate(expr)).collect())
    }
}
