//! Invariants, and the rates of clocks that stand among them.

use tioco_model::{BinOp, ClockRef, Condition, Expr};

use super::{Lowering, Ty, Value};
use crate::clike::Result;
use crate::clike::syntax::{Kind, Node};

type Stopped = Vec<(ClockRef, Expr)>;

impl Lowering {
    /// The invariant, and the clocks that it stops.
    pub fn invariant(&mut self, node: &Node) -> Result<(Condition, Stopped)> {
        let mut stopped = Vec::new();
        let invariant = self.with_rates(node, &Expr::TRUE, &mut stopped)?;
        if !is_convex(&invariant) {
            return Err(self.unsupported("invariants with alternative bounds on clocks", node.at));
        }
        Ok((invariant, stopped))
    }

    /// The rates in `node` apply only `when` this holds.
    fn with_rates(&mut self, node: &Node, when: &Expr, stopped: &mut Stopped) -> Result<Condition> {
        if !sets_rate(node) {
            return self.condition(node);
        }
        self.spend(1, node.at)?;
        let mut parts = Vec::new();
        match &node.kind {
            Kind::Chain(BinOp::And, terms) => {
                for term in terms {
                    parts.push(self.with_rates(term, when, stopped)?);
                }
            }
            Kind::Chain(_, terms) => {
                let (last, tests) = terms.split_last().expect("a chain that sets a rate has terms");
                let tests = tests.iter().map(|test| self.observing(test.at, |this| this.int(test)));
                let exempt = Expr::any(tests.collect::<Result<Vec<_>>>()?);
                let when = when.clone().and(exempt.clone().negated());
                parts.push(Condition::Data(exempt).or(self.with_rates(last, &when, stopped)?));
            }
            Kind::Quantified(_, binder, body) => {
                let (lo, hi) = self.domain(&binder.ty)?;
                for value in lo..=hi {
                    let bound = [(binder.name.clone(), Value::number(value))];
                    parts.push(self.with(bound, |this| this.with_rates(body, when, stopped))?);
                }
            }
            Kind::Binary(_, sides) => {
                let (clock, is_stopped) = self.observing(node.at, |this| this.rate(sides))?;
                let is_stopped = when.clone().and(is_stopped);
                stopped.extend((is_stopped != Expr::FALSE).then_some((clock, is_stopped)));
            }
            _ => unreachable!("nothing else sets a rate"),
        }
        Ok(Condition::all(parts))
    }

    /// The clock of `x' == e`, and when it stands still.
    fn rate(&mut self, sides: &[Node; 2]) -> Result<(ClockRef, Expr)> {
        let (clock, node) = match sides {
            [Node { kind: Kind::Rate(clock), .. }, rate]
            | [rate, Node { kind: Kind::Rate(clock), .. }] => (clock, rate),
            _ => unreachable!("one side is a rate"),
        };
        let clock = match self.value(clock)? {
            Value::Clocks(clock, Ty::Clock) => clock,
            _ => return Err(self.unsupported("rates of variables (hybrid dynamics)", clock.at)),
        };
        let rate = self.int(node)?;
        let (lo, hi) = self.range(&rate);
        if lo > 1 || hi < 0 {
            return Err(
                self.unsupported("clock rates other than 0 and 1 (hybrid dynamics)", node.at)
            );
        }
        Ok((clock, self.fit(rate, (0, 1), || "the rate of a stopwatch".into(), node.at).negated()))
    }
}

fn sets_rate(node: &Node) -> bool {
    match &node.kind {
        Kind::Binary(BinOp::Eq, sides) => {
            sides.iter().any(|side| matches!(side.kind, Kind::Rate(_)))
        }
        Kind::Chain(BinOp::And, terms) => terms.iter().any(sets_rate),
        Kind::Chain(BinOp::Or, terms) => terms.last().is_some_and(sets_rate),
        Kind::Quantified(BinOp::And, _, body) => sets_rate(body),
        _ => false,
    }
}

/// Whether the data always leaves at most one conjunction of bounds.
fn is_convex(condition: &Condition) -> bool {
    match condition {
        Condition::Data(_) | Condition::Clock(_) => true,
        Condition::All(parts) => parts.iter().all(is_convex),
        Condition::Any(parts) => {
            let timed = parts.iter().filter(|part| !matches!(part, Condition::Data(_)));
            timed.count() <= 1 && parts.iter().all(is_convex)
        }
    }
}
