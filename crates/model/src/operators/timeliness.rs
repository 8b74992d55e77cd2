//! Turning everything that stops time into a condition, so that a quotient can let time pass and
//! ask afterwards whether an operand could have waited that long.

use std::collections::BTreeMap;
use std::ops::Range;

use super::frames::reframe;
use super::precondition::{ahead, bounds};
use super::turns::equals;
use crate::{
    Address, BinOp, ClockBound, ClockRef, Comparison, Condition, Diagnostic, Edge, Expr, Footprint,
    Location, Network, Place, Slot, Stay, Stmt, Type, Urgency, Visitor, VisitorMut,
};

const MAX_VALUES: i128 = 256;
const MAX_DEADLINES: usize = 8;

impl Location {
    /// The label of a location whose invariant no move can break.
    pub(super) const KEPT: &str = "kept by every move";
}

/// A state that is entered where `applies` holds may be delayed only within `allows`.
struct Deadline {
    applies: Condition,
    allows: Condition,
}

impl Network {
    /// Leaves the processes without invariants, deadlines and urgency. Gives, for each, the
    /// condition under which it has not waited longer than they allowed. `values` gives what a
    /// port of a process carries.
    pub(super) fn release_time(
        &mut self,
        processes: Range<usize>,
        values: impl Fn(usize, u32) -> Vec<Slot>,
    ) -> Result<Vec<Condition>, Diagnostic> {
        self.require_private_timing(processes.clone())?;
        processes.map(|process| self.release(process, &|port| values(process, port))).collect()
    }

    fn require_private_timing(&self, processes: Range<usize>) -> Result<(), Diagnostic> {
        let processes = &self.processes[processes];
        let changes: Vec<_> = (processes.iter())
            .map(|process| {
                let mut changed = Footprint::of(self, |code| {
                    process.edges.iter().for_each(|edge| code.statements(&edge.updates))
                });
                changed.writes.push(process.slot..process.slot + 1);
                changed
            })
            .collect();
        for (index, process) in processes.iter().enumerate() {
            let timing = Footprint::of(self, |code| {
                let free = process.locations.iter().filter(|it| !it.has_label(Location::KEPT));
                free.for_each(|location| code.condition(&location.invariant));
                let urgent = process.edges.iter().filter(|edge| stops_time(edge));
                urgent.for_each(|edge| code.condition(&edge.guard));
            });
            let interferes = |&other: &usize| {
                other != index
                    && (Footprint::overlap(&timing.reads, &changes[other].writes)
                        || !timing.clock_reads.is_disjoint(&changes[other].clock_writes))
            };
            if let Some(other) = (0..processes.len()).find(interferes) {
                let message = "in an operand of `\\\\`, each part must set its own deadlines";
                return Err(Diagnostic::error(message)
                    .at(&process.span, "the invariants or deadlines of this part")
                    .at(&processes[other].span, "depend on the moves of this one"));
            }
        }
        Ok(())
    }

    fn release(
        &mut self,
        process: usize,
        values: &dyn Fn(u32) -> Vec<Slot>,
    ) -> Result<Condition, Diagnostic> {
        let mut edges = std::mem::take(&mut self.processes[process].edges);
        let (name, span) =
            (self.processes[process].name.clone(), self.processes[process].span.clone());
        let count = self.processes[process].locations.len();
        let is_urgent = edges.iter().any(|edge| edge.urgency == Urgency::Eager)
            || self.processes[process].locations.iter().any(|it| it.stay != Stay::Timed);
        let stay =
            is_urgent.then(|| ClockRef::fixed(self.add_clock(format!("{name}.stay"), &span)));
        let just_entered = stay.clone().map_or(Condition::TRUE, |clock| {
            Condition::compare(clock, ClockRef::ZERO, Comparison::Le, Expr::Const(0))
        });

        let mut leaving = vec![Vec::new(); count];
        edges.iter().for_each(|edge| leaving[edge.source as usize].push(edge));
        let deadlines = leaving.iter().map(|edges| self.deadlines(edges, values, &just_entered));
        let deadlines = deadlines.collect::<Result<Vec<_>, _>>()?;
        let flags = self.add_flags(process, &deadlines);

        let mut released = Vec::new();
        for mut edge in edges.drain(..) {
            if !self.processes[process].locations[edge.target as usize].has_label(Location::KEPT) {
                edge.guard = self.enabling(process, &edge)?;
            }
            edge.urgency = Urgency::Lazy;
            let reset =
                |clock| Stmt::SetClock { clock, source: ClockRef::ZERO, value: Expr::FALSE };
            edge.updates.extend(stay.clone().map(reset));
            let pending = &deadlines[edge.target as usize];
            released.extend(self.split_by(edge, pending, &flags)?);
        }

        let process = &mut self.processes[process];
        process.edges = released;
        let mut in_time = Vec::new();
        for (index, (location, deadlines)) in
            process.locations.iter_mut().zip(deadlines).enumerate()
        {
            let mut limits = vec![std::mem::replace(&mut location.invariant, Condition::TRUE)];
            if std::mem::replace(&mut location.stay, Stay::Timed) != Stay::Timed {
                limits.push(just_entered.clone());
            }
            for (deadline, flag) in deadlines.into_iter().zip(&flags) {
                limits.push(Condition::Data(flag.clone().load().negated()).or(deadline.allows));
            }
            let limit = Condition::all(limits);
            if !limit.is_true() {
                let elsewhere = equals(Place::state(process.slot), index).negated();
                in_time.push(Condition::Data(elsewhere).or(limit));
            }
        }
        Ok(Condition::all(in_time))
    }

    /// The deadlines of the location that `edges` leave.
    fn deadlines(
        &mut self,
        edges: &[&Edge],
        values: &dyn Fn(u32) -> Vec<Slot>,
        just_entered: &Condition,
    ) -> Result<Vec<Deadline>, Diagnostic> {
        let mut deadlines = Vec::new();
        let mut groups: BTreeMap<u32, Vec<&Edge>> = BTreeMap::new();
        for &edge in edges {
            match edge.urgency {
                Urgency::Lazy => {}
                Urgency::Delayable { group } => groups.entry(group).or_default().push(edge),
                Urgency::Eager => {
                    for case in self.own_guard(edge, values(edge.port))?.cases(&edge.span)? {
                        let lowers = bounds(&case).filter(|bound| bound.is_lower());
                        let up_to = lowers.map(|lower| {
                            Condition::Clock(ClockBound { strict: true, ..lower.clone() }).negated()
                        });
                        let allows = Condition::any(up_to.chain([just_entered.clone()]));
                        deadlines.push(Deadline { applies: ahead(&case), allows });
                    }
                }
            }
        }
        for group in groups.values().filter(|group| group.iter().any(|edge| stops_time(edge))) {
            let mut open = Vec::new();
            for edge in group {
                let cases = self.own_guard(edge, values(edge.port))?.cases(&edge.span)?;
                open.extend(cases.iter().map(|case| ahead(case)));
            }
            let applies = Condition::any(open);
            deadlines.push(Deadline { allows: applies.clone(), applies });
        }
        if deadlines.len() > MAX_DEADLINES {
            let message =
                format!("an operand of `\\\\` may have {MAX_DEADLINES} deadlines in a state");
            return Err(Diagnostic::error(message).at(&edges[0].span, "this state has more"));
        }
        Ok(deadlines)
    }

    /// Where the guard holds for some of the values that the edge may choose.
    fn own_guard(&mut self, edge: &Edge, slots: Vec<Slot>) -> Result<Condition, Diagnostic> {
        let (mut guard, frame) = (edge.guard.clone(), self.add_scratch(&vec![0; slots.len()]));
        reframe(edge.frame, frame, slots.len()).condition(&mut guard);
        let reads = Footprint::of(self, |code| code.condition(&guard)).scratch_reads;
        let chosen = (frame..).zip(&slots);
        let chosen: Vec<_> =
            chosen.filter(|(at, _)| reads.iter().any(|r| r.contains(at))).collect();
        let size = |slot: &Slot| i128::from(slot.hi) - i128::from(slot.lo) + 1;
        if chosen.iter().fold(1, |count, (_, slot)| size(slot).saturating_mul(count)) > MAX_VALUES {
            let message = format!(
                "in an operand of `\\\\`, a guard with a deadline may test {MAX_VALUES} chosen values"
            );
            return Err(Diagnostic::error(message).at(&edge.span, "this one tests more"));
        }
        Ok(chosen.into_iter().fold(guard, |guard, (at, slot)| {
            let place = Place::new(Address::Scratch(at), 1);
            Condition::any((slot.lo..=slot.hi).map(|value| {
                guard.clone().rewritten(&mut |atom| {
                    atom.with_expr(|expr| self.given(expr, &place, value, frame, &slots))
                })
            }))
        }))
    }

    /// `expr` with `value` at `place`, which lies in a frame of these slots.
    fn given(&self, expr: Expr, place: &Place, value: i64, frame: u32, slots: &[Slot]) -> Expr {
        if expr.as_const().is_some() {
            return expr;
        }
        let (lo, hi) = expr.range(&self.slots, &|read: &Place| {
            let (Address::Scratch(at), None) = (read.base, &read.offset) else { return None };
            slots.get(at.checked_sub(frame)? as usize).map(|slot| (slot.lo, slot.hi))
        });
        let bound = vec![Stmt::Store(place.clone(), Expr::Const(value))];
        expr.after(bound).checked(lo, hi, "a bound", &self.span)
    }

    /// One variable for each deadline of a location, which says whether it applied on entry.
    fn add_flags(&mut self, process: usize, deadlines: &[Vec<Deadline>]) -> Vec<Place> {
        let process = self.processes[process].clone();
        let start = process.locations.iter().position(|location| location.initial).unwrap_or(0);
        let add = |index: usize| {
            let applies =
                deadlines[start].get(index).map_or(Condition::FALSE, |it| it.applies.clone());
            let at_zero = applies.rewritten(&mut |atom| match atom {
                Condition::Clock(bound) => bound.at_zero(),
                test => test,
            });
            let Condition::Data(applies) = at_zero else { unreachable!("no bound is left") };
            let applies = applies.truth();
            let (name, known) = (format!("{}.due{index}", process.name), applies.as_const());
            let flag = self.add_variable(name, Type::Bool, known.map(|it| vec![it]), &process.span);
            if known.is_none() {
                let agrees = Expr::binary(BinOp::Eq, flag.clone().load(), applies);
                self.initially.push((agrees, process.span.clone()));
            }
            flag
        };
        (0..deadlines.iter().map(Vec::len).max().unwrap_or(0)).map(add).collect()
    }

    /// A copy of the edge for each choice of the target's deadlines that can apply after it.
    fn split_by(
        &mut self,
        edge: Edge,
        deadlines: &[Deadline],
        flags: &[Place],
    ) -> Result<Vec<Edge>, Diagnostic> {
        let mut copies = vec![edge.clone()];
        for (index, flag) in flags.iter().enumerate() {
            let applies = deadlines.get(index).map_or(Condition::FALSE, |it| it.applies.clone());
            let applies = self.before(&edge.updates, applies, &edge.span)?;
            let outcomes = [(applies.clone(), Expr::TRUE), (applies.negated(), Expr::FALSE)];
            let split = |copy: &Edge| {
                outcomes.clone().map(|(when, value)| {
                    let mut copy = Edge { guard: copy.guard.clone().and(when), ..copy.clone() };
                    copy.updates.push(Stmt::Store(flag.clone(), value));
                    copy
                })
            };
            copies =
                copies.iter().flat_map(split).filter(|it| it.guard != Condition::FALSE).collect();
        }
        Ok(copies)
    }
}

fn stops_time(edge: &Edge) -> bool {
    match edge.urgency {
        Urgency::Lazy => false,
        Urgency::Eager => true,
        Urgency::Delayable { .. } => edge.guard.clock_bounds().iter().any(|bound| bound.is_upper()),
    }
}
