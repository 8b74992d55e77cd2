//! Conditions on the past and the future of a state, written as conditions on the state itself.

use crate::{
    Access, Address, BinOp, ClockBound, ClockRef, Condition, Diagnostic, Edge, Expr, Footprint,
    Network, Place, Span, Stmt, Visitor,
};

const MAX_CASES: usize = 4096;

impl Condition {
    /// Replaces each test of data and each bound.
    pub(super) fn rewritten(self, change: &mut impl FnMut(Self) -> Self) -> Self {
        match self {
            Self::All(parts) => Self::all(parts.into_iter().map(|part| part.rewritten(change))),
            Self::Any(parts) => Self::any(parts.into_iter().map(|part| part.rewritten(change))),
            atom => change(atom),
        }
    }

    /// The conjunctions of tests and bounds whose disjunction this is.
    pub(super) fn cases(&self, span: &Span) -> Result<Vec<Vec<Self>>, Diagnostic> {
        match self {
            Self::Any(parts) => {
                let cases = parts.iter().map(|part| part.cases(span));
                Ok(cases.collect::<Result<Vec<_>, _>>()?.concat())
            }
            Self::All(parts) => parts.iter().try_fold(vec![Vec::new()], |so_far, part| {
                let own = part.cases(span)?;
                if so_far.len() * own.len() > MAX_CASES {
                    let message = format!("this guard has more than {MAX_CASES} cases, the limit");
                    return Err(Diagnostic::error(message).at(span, ""));
                }
                let pairs = so_far.iter().flat_map(|a| own.iter().map(move |b| (a, b)));
                Ok(pairs.map(|(a, b)| [&a[..], &b[..]].concat()).collect())
            }),
            atom => Ok(vec![vec![atom.clone()]]),
        }
    }
}

impl ClockBound {
    pub(super) fn is_upper(&self) -> bool {
        self.left.base != 0 && self.right.base == 0
    }

    pub(super) fn is_lower(&self) -> bool {
        self.left.base == 0 && self.right.base != 0
    }

    /// What the bound says where its two clocks are equal.
    pub(super) fn at_zero(self) -> Condition {
        let op = if self.strict { BinOp::Lt } else { BinOp::Le };
        Condition::Data(Expr::binary(op, Expr::Const(0), self.limit))
    }

    fn simplified(self) -> Condition {
        if self.left == self.right { self.at_zero() } else { Condition::Clock(self) }
    }
}

/// The bounds among the parts of a conjunction.
pub(super) fn bounds(case: &[Condition]) -> impl Iterator<Item = &ClockBound> {
    case.iter()
        .filter_map(|atom| if let Condition::Clock(bound) = atom { Some(bound) } else { None })
}

/// Holds where some delay leads into the conjunction `case`.
pub(super) fn ahead(case: &[Condition]) -> Condition {
    let is_lower = |atom: &&Condition| matches!(atom, Condition::Clock(bound) if bound.is_lower());
    let gaps = bounds(case).filter(|bound| bound.is_upper()).flat_map(|upper| {
        bounds(case).filter(|bound| bound.is_lower()).map(move |lower| {
            let gap = ClockBound {
                left: upper.left.clone(),
                right: lower.right.clone(),
                strict: upper.strict || lower.strict,
                limit: Expr::binary(BinOp::Add, upper.limit.clone(), lower.limit.clone()),
            };
            gap.simplified()
        })
    });
    Condition::all(case.iter().filter(|atom| !is_lower(atom)).cloned().chain(gaps))
}

impl Network {
    /// Holds where the guard of an edge of `process` does, and its target's invariant will.
    pub fn enabling(&mut self, process: usize, edge: &Edge) -> Result<Condition, Diagnostic> {
        let invariant = self.processes[process].locations[edge.target as usize].invariant.clone();
        Ok(edge.guard.clone().and(self.before(&edge.updates, invariant, &edge.span)?))
    }

    /// Holds where `condition` will, once the updates have run.
    pub(crate) fn before(
        &mut self,
        updates: &[Stmt],
        mut condition: Condition,
        span: &Span,
    ) -> Result<Condition, Diagnostic> {
        for update in updates.iter().rev() {
            let update = std::slice::from_ref(update);
            let (done, needed) = (
                Footprint::of(self, |code| code.statements(update)),
                Footprint::of(self, |code| code.condition(&condition)),
            );
            let sets_clock = !done.clock_writes.is_disjoint(&needed.clock_reads);
            let is_fixed = |clock: &ClockRef| clock.offset.is_none();
            let fixed_bounds =
                || condition.clock_bounds().iter().all(|b| is_fixed(&b.left) && is_fixed(&b.right));
            condition = match &update[0] {
                Stmt::SetClock { .. } if !sets_clock => continue,
                Stmt::SetClock { clock, source, value } if is_fixed(clock) && fixed_bounds() => {
                    before_reset(condition, clock, source, value)
                }
                Stmt::If(test, then, otherwise) if sets_clock => {
                    let test = Condition::Data(test.clone());
                    let then = test.clone().and(self.before(then, condition.clone(), span)?);
                    then.or(test.negated().and(self.before(otherwise, condition, span)?))
                }
                _ if sets_clock => {
                    let message = "an operator cannot foresee which clocks this edge sets";
                    return Err(Diagnostic::error(message)
                        .at(span, "it sets one in a loop, in a function or by a computed index"));
                }
                _ => self.before_data(update, condition),
            };
        }
        Ok(condition)
    }

    /// Each expression that depends on the update runs it, and then restores the state.
    fn before_data(&mut self, update: &[Stmt], condition: Condition) -> Condition {
        let written = Footprint::of(self, |code| code.statements(update)).writes;
        let mut temporaries = Temporaries(Vec::new());
        temporaries.statements(update);
        let mut foreseen = |expr: Expr| {
            let needed = Footprint::of(self, |code| code.expr(&expr));
            if !Footprint::overlap(&needed.reads, &written)
                && !Footprint::overlap(&needed.scratch_reads, &temporaries.0)
            {
                return expr;
            }
            let (lo, hi) = expr.range(&self.slots, &|_| None);
            let (mut code, mut restore) = (Vec::new(), Vec::new());
            for range in &written {
                let (own, width) =
                    (Place::new(Address::State(range.start), range.len()), range.len());
                let saved = Place::new(Address::Scratch(self.add_scratch(&vec![0; width])), width);
                code.push(Stmt::Copy { to: saved.clone(), from: own.clone(), width: width as u32 });
                restore.push(Stmt::Copy { to: own, from: saved, width: width as u32 });
            }
            let result = Place::new(Address::Scratch(self.add_scratch(&[0])), 1);
            code.extend([update[0].clone(), Stmt::Store(result.clone(), expr)]);
            code.extend(restore);
            // The check never fails; it tells the analysis of clock bounds how large this can be.
            result.load().after(code).checked(lo, hi, "a bound", &self.span)
        };
        condition.rewritten(&mut |atom| atom.with_expr(&mut foreseen))
    }
}

impl Condition {
    /// Changes the test or the limit of an atom.
    pub(super) fn with_expr(self, change: impl FnOnce(Expr) -> Expr) -> Self {
        match self {
            Self::Data(test) => Self::Data(change(test)),
            Self::Clock(bound) => Self::Clock(ClockBound { limit: change(bound.limit), ..bound }),
            compound => compound,
        }
    }
}

/// The scratch slots that statements write.
struct Temporaries(Vec<std::ops::Range<u32>>);

impl Visitor for Temporaries {
    fn on_place(&mut self, place: &Place, access: Access) {
        if let (Address::Scratch(slot), Access::Write | Access::Borrow) = (place.base, access) {
            self.0.push(slot..slot + place.extent);
        }
    }
}

fn before_reset(
    condition: Condition,
    clock: &ClockRef,
    source: &ClockRef,
    value: &Expr,
) -> Condition {
    condition.rewritten(&mut |atom| {
        let Condition::Clock(mut bound) = atom else { return atom };
        for (side, op) in [(&mut bound.left, BinOp::Sub), (&mut bound.right, BinOp::Add)] {
            if side == clock {
                side.clone_from(source);
                bound.limit = Expr::binary(op, bound.limit.clone(), value.clone());
            }
        }
        bound.simplified()
    })
}
