//! Deadlines and eager edges, as invariants.
//!
//! A deadline binds only if its guard can still be met when the location is entered; otherwise the
//! invariant would forbid entering. So each bound is conditional on what held on entry.

use tioco_model::{BinOp, ClockBound, ClockRef, Condition, Edge, Expr, Stay, Urgency, Visitor};

use super::entry::{Changes, Entry};
use super::{Atom, Cell, Plain, Usage, alternatives};
use crate::clike::Result;
use crate::ranges::combinations;

/// One way in which a guard can hold.
struct Window {
    data: Expr,
    bounds: Vec<ClockBound>,
}

impl Window {
    fn uppers(&self) -> impl Iterator<Item = &ClockBound> {
        self.bounds.iter().filter(|bound| bound.right == ClockRef::ZERO)
    }

    fn lowers(&self) -> impl Iterator<Item = &ClockBound> {
        self.bounds.iter().filter(|bound| bound.left == ClockRef::ZERO)
    }

    /// The bounds under which it is open now or will be after a delay.
    fn ahead(&self) -> Vec<ClockBound> {
        let opens_in_time = self.uppers().flat_map(|upper| {
            self.lowers().map(|lower| ClockBound {
                left: upper.left.clone(),
                right: lower.right.clone(),
                strict: upper.strict || lower.strict,
                limit: Expr::binary(BinOp::Add, upper.limit.clone(), lower.limit.clone()),
            })
        });
        self.bounds
            .iter()
            .filter(|bound| bound.left != ClockRef::ZERO)
            .cloned()
            .chain(opens_in_time)
            .collect()
    }
}

impl Plain {
    pub(super) fn encode_deadlines(&mut self, process: usize) -> Result<()> {
        let edges = self.network.processes[process].edges.clone();
        let mut urgent: Vec<_> =
            edges.iter().filter(|edge| edge.urgency != Urgency::Lazy).collect();
        if urgent.is_empty() {
            return Ok(());
        }
        let group = |edge: &Edge| {
            if let Urgency::Delayable { group } = edge.urgency { Some(group) } else { None }
        };
        urgent.sort_by_key(|edge| (edge.source, group(edge)));
        let mut changes = Changes::new(process, &edges);
        for here in urgent.chunk_by(|a, b| a.source == b.source) {
            let watched =
                Usage::of(|usage| here.iter().for_each(|edge| usage.condition(&edge.guard)));
            let mut entry = changes.entry(&edges, here[0].source, watched);
            let mut rules = Vec::new();
            for members in here.chunk_by(|a, b| group(a) == group(b)) {
                self.span = members[0].span.clone();
                let windows = self.windows(members)?;
                let own = match members[0].urgency {
                    Urgency::Eager => windows
                        .iter()
                        .map(|own| self.eager(own, &mut entry))
                        .collect::<Result<_>>()?,
                    _ => self.deadline(&windows, &mut entry)?,
                };
                let is_shared = self.others_write(process, entry.reads())
                    && own.iter().any(|rule| !rule.is_true());
                if is_shared {
                    return Err(
                        self.refuse("deadlines that depend on what another process changes")
                    );
                }
                rules.extend(own);
            }
            let location = &mut self.network.processes[process].locations[here[0].source as usize];
            location.invariant =
                Condition::all([location.invariant.clone()].into_iter().chain(rules));
        }
        changes.apply(self, edges)
    }

    /// The windows of the edges' guards, for all the values that they may choose.
    fn windows(&mut self, edges: &[&Edge]) -> Result<Vec<Window>> {
        let mut found: Vec<(Vec<ClockBound>, Vec<Expr>)> = Vec::new();
        for edge in edges {
            let slots = self.selected_in(&Usage::of(|usage| usage.condition(&edge.guard)));
            for values in combinations(&self.domains(&slots)?) {
                let bindings = slots
                    .iter()
                    .map(|&slot| Cell::Scratch(slot))
                    .zip(values.into_iter().map(Expr::Const));
                let guard = self.bind_condition(&edge.guard, &bindings.collect())?;
                for atoms in alternatives(self, &guard)? {
                    self.spend(found.len())?;
                    let (mut tests, mut bounds) = (Vec::new(), Vec::new());
                    atoms.into_iter().for_each(|atom| match atom {
                        Atom::Data(test) => tests.push(test),
                        Atom::Clock(bound) => bounds.push(bound),
                    });
                    match found.iter_mut().find(|(old, _)| *old == bounds) {
                        Some((_, cases)) => cases.push(Expr::all(tests)),
                        None => found.push((bounds, vec![Expr::all(tests)])),
                    }
                }
            }
        }
        let window = |(bounds, mut cases): (_, Vec<_>)| {
            cases.dedup();
            Window {
                bounds,
                data: if cases.contains(&Expr::TRUE) { Expr::TRUE } else { Expr::any(cases) },
            }
        };
        Ok(found.into_iter().map(window).collect())
    }

    /// Whether the window was open, or still to open, on entry.
    fn is_alive(&mut self, window: &Window, entry: &mut Entry) -> Result<Expr> {
        let held = window
            .ahead()
            .into_iter()
            .map(|bound| entry.held(self, bound, &window.data))
            .collect::<Result<Vec<_>>>()?;
        Ok(if held.contains(&Expr::FALSE) {
            Expr::FALSE
        } else {
            window.data.clone().and(Expr::all(held))
        })
    }

    /// The last window to close, of those that are alive, sets the deadline.
    fn deadline(&mut self, windows: &[Window], entry: &mut Entry) -> Result<Vec<Condition>> {
        let (closing, endless): (Vec<_>, Vec<_>) =
            windows.iter().partition(|own| own.uppers().next().is_some());
        if closing.is_empty() {
            return Ok(Vec::new());
        }
        self.spend(closing.len() * closing.len())?;
        let endless =
            endless.into_iter().map(|own| self.is_alive(own, entry)).collect::<Result<Vec<_>>>()?;
        let binds = Expr::any(endless).negated();
        let alive =
            closing.iter().map(|own| self.is_alive(own, entry)).collect::<Result<Vec<_>>>()?;
        if let ([only], [alive]) = (&closing[..], &alive[..]) {
            return Ok(only
                .uppers()
                .map(|upper| rule(binds.clone().and(alive.clone()), upper.clone()))
                .collect());
        }
        let ends: Vec<_> = closing.iter().flat_map(|own| own.uppers()).collect();
        if ends.len() > closing.len() || ends.iter().any(|end| end.left != ends[0].left) {
            return Err(self.refuse("deadlines of alternatives that end on different clocks"));
        }
        let rules = (0..ends.len()).map(|own| {
            let outlasted = (0..ends.len()).filter(|&other| other != own).map(|other| {
                let wins_tie = (ends[other].strict, other) < (ends[own].strict, own);
                let op = if wins_tie { BinOp::Ge } else { BinOp::Gt };
                alive[other].clone().and(Expr::binary(
                    op,
                    ends[other].limit.clone(),
                    ends[own].limit.clone(),
                ))
            });
            let when =
                Expr::all([binds.clone(), alive[own].clone(), Expr::any(outlasted).negated()]);
            Ok(rule(self.tidy(&when)?, ends[own].clone()))
        });
        rules.collect()
    }

    /// Time passes until the window opens, and not at all if it is open.
    fn eager(&mut self, window: &Window, entry: &mut Entry) -> Result<Condition> {
        let mut alive = self.is_alive(window, entry)?;
        let mut until_open = Condition::TRUE;
        match window.lowers().collect::<Vec<_>>()[..] {
            [] => {}
            [lower] => {
                let limit = Expr::binary(BinOp::Sub, Expr::Const(0), lower.limit.clone());
                let opening = ClockBound {
                    left: lower.right.clone(),
                    right: ClockRef::ZERO,
                    strict: false,
                    limit,
                };
                let is_early = entry.held(self, opening.clone(), &window.data)?;
                until_open = rule(alive.clone().and(is_early.clone()), opening);
                alive = self.tidy(&alive.and(is_early.negated()))?;
            }
            _ => return Err(self.refuse("eager edges with several lower bounds")),
        }
        let location = entry.location(self);
        if alive == Expr::TRUE && location.stay == Stay::Timed {
            location.stay = Stay::Urgent;
        }
        if alive == Expr::FALSE || location.stay != Stay::Timed {
            return Ok(until_open);
        }
        let frozen = ClockBound {
            left: entry.clock_since(self),
            right: ClockRef::ZERO,
            strict: false,
            limit: Expr::Const(0),
        };
        Ok(until_open.and(rule(alive, frozen)))
    }
}

fn rule(when: Expr, bound: ClockBound) -> Condition {
    Condition::Data(when.negated()).or(Condition::Clock(bound))
}
