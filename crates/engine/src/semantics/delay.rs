//! Letting time pass under invariants, deadlines and urgency.

use smallvec::SmallVec;
use tioco_zones::{Bound, Constraint, Dbm, Federation};

use super::clauses::{Clause, Clauses, ahead, is_lower, is_upper};
use super::{EdgeId, Window};

/// What limits delays in one discrete state.
#[derive(Clone, Debug, Default)]
pub struct DelayRules {
    /// No time passes at all.
    pub frozen: bool,
    /// The invariants that are convex.
    pub invariant: Clause,
    /// Clocks that stand still. With any, zones are over-approximated and points are not served.
    pub stopped: Vec<usize>,
    pub(super) rules: Vec<Rule>,
    /// The bounds in the guards that the rules come from.
    sources: Vec<Constraint>,
}

/// Every delay from a valuation in `from` to one in `to` is allowed.
#[derive(Clone, Debug)]
pub struct Delay {
    pub from: Dbm,
    pub to: Dbm,
    /// Otherwise only the delay of zero is meant.
    pub waits: bool,
}

impl Delay {
    /// The part of `from` that gets to `target`.
    pub fn reaching(&self, target: &[Constraint]) -> Option<Dbm> {
        let mut zone = target.iter().all(|&c| self.to.admits(c)).then(|| self.to.clone())?;
        if zone.constrain_all(target) && self.waits {
            zone.down();
        }
        zone.intersect(&self.from).then_some(zone)
    }

    /// The valuations from which one of `delays`, or none, leads into `goal` without touching
    /// `avoided`.
    pub(crate) fn leading_into(
        delays: &[Self],
        goal: &Federation,
        avoided: &Federation,
    ) -> Federation {
        let mut before = goal.clone();
        before.subtract(avoided);
        for delay in delays.iter().filter(|delay| delay.waits) {
            let mut ahead = goal.clone();
            if ahead.intersect_zone(&delay.to) {
                let mut past = ahead.past_avoiding(avoided);
                past.intersect_zone(&delay.from);
                before.union(&past);
            }
        }
        before.reduce();
        before
    }

    /// The part of `from` that can wait for ever.
    pub fn endless(&self) -> Option<Dbm> {
        let is_open = (1..self.to.dim()).all(|clock| self.to.at(clock, 0).is_infinite());
        if self.waits && is_open { self.reaching(&[]) } else { None }
    }
}

/// A valuation in `applies` may be delayed only as far as it stays in `allows`; others are free.
#[derive(Clone, Debug)]
pub(super) struct Rule {
    applies: Clauses,
    allows: Clauses,
    /// Valuations in `applies` may already be outside `allows`, and then stay where they are.
    is_barrier: bool,
    pub edge: Option<EdgeId>,
}

/// A part of a zone, and the rules that apply throughout it.
type Piece<'a> = (Dbm, SmallVec<[&'a Rule; 4]>);

impl DelayRules {
    pub(super) fn clear(&mut self) {
        self.frozen = false;
        self.invariant.clear();
        self.stopped.clear();
        self.rules.clear();
        self.sources.clear();
    }

    /// For rules that are kept: gives back the spare room, and tells how much they take besides
    /// themselves.
    pub(crate) fn shrink(&mut self) -> usize {
        self.rules.shrink_to_fit();
        self.sources.shrink_to_fit();
        size_of_val(&self.rules[..]) + size_of_val(&self.sources[..])
    }

    /// Time may not pass the last instant at which `guard` holds, if that is still ahead.
    pub(super) fn add_deadline(&mut self, guard: &[Clause], edge: EdgeId) {
        if guard.iter().flatten().any(is_upper) {
            self.sources.extend(guard.iter().flatten());
            let applies: Clauses = guard.iter().map(ahead).collect();
            self.rules.push(Rule {
                allows: applies.clone(),
                applies,
                is_barrier: false,
                edge: Some(edge),
            });
        }
    }

    /// Time may pass up to the first instant of `guard`, and no further.
    pub(super) fn add_eager(&mut self, guard: &Clause, edge: EdgeId) {
        let up_to = |lower: Constraint| Constraint {
            bound: Bound::le(-lower.bound.value()),
            ..lower.negated()
        };
        self.frozen |= guard.is_empty();
        self.sources.extend(guard);
        self.add_barrier(guard, up_to, Some(edge));
    }

    /// Time may not enter `region`, such as a gap in an invariant.
    pub(super) fn add_forbidden(&mut self, region: &Clause) {
        self.add_barrier(region, Constraint::negated, None);
    }

    /// Keeps time out of the valuations that `avoided` picks from the future of `zone`, and gives
    /// the part of `zone` that is outside them.
    pub(crate) fn avoid<E>(
        &mut self,
        zone: &Dbm,
        mut avoided: impl FnMut(&Dbm) -> Result<Federation, E>,
    ) -> Result<Federation, E> {
        let mut outside = Federation::from(zone.clone());
        for delay in self.delays(zone) {
            for region in avoided(&delay.to)? {
                outside.subtract_zone(&region);
                if !outside.is_empty() {
                    self.add_forbidden(&region.constraints().into());
                }
            }
        }
        Ok(outside)
    }

    fn add_barrier(
        &mut self,
        region: &Clause,
        before: impl Fn(Constraint) -> Constraint,
        edge: Option<EdgeId>,
    ) {
        let lowers = region.iter().copied().filter(is_lower);
        let allows = lowers.map(|lower| Clause::from_slice(&[before(lower)])).collect();
        self.rules.push(Rule { applies: [ahead(region)].into(), allows, is_barrier: true, edge });
    }

    /// Whether only a convex invariant, or nothing, limits a delay.
    pub fn is_plain(&self) -> bool {
        self.rules.is_empty() && self.stopped.is_empty()
    }

    /// The bounds in the guards that impose deadlines or urgency.
    pub(crate) fn sources(&self) -> &[Constraint] {
        &self.sources
    }

    /// How long one valuation, which satisfies the invariants, may wait.
    pub fn longest_delay(&self, clocks: &[i64]) -> Bound {
        if self.frozen {
            return Bound::LE_ZERO;
        }
        let closes =
            |clause: &Clause| Window::of_delays(clause, clocks).map(|window| window.closes);
        let mut longest = closes(&self.invariant).unwrap_or(Bound::LE_ZERO);
        for rule in &self.rules {
            if rule.applies.iter().any(|clause| closes(clause).is_some()) {
                longest = longest
                    .min(rule.allows.iter().filter_map(closes).max().unwrap_or(Bound::LE_ZERO));
            }
        }
        longest
    }

    /// Gives zones, which may overlap, that together are all that `zone` reaches by delays. Clocks
    /// beyond the network's are carried along. `zone` satisfies the invariants.
    pub fn elapse(&self, zone: Dbm, reached: &mut impl FnMut(Dbm)) {
        if self.frozen {
            return reached(zone);
        }
        for (zone, binding) in self.pieces(zone) {
            self.elapse_under(zone, &binding, &mut |zone, _| reached(zone));
        }
    }

    /// As [`Self::elapse`] but in place, for rules that are frozen or plain.
    #[inline]
    pub fn elapse_plainly(&self, zone: &mut Dbm) {
        debug_assert!(self.frozen || self.is_plain());
        if !self.frozen {
            zone.up_within(&self.invariant);
        }
    }

    /// As [`Self::elapse`], with the part of `zone` from which each result comes.
    pub fn delays(&self, zone: &Dbm) -> SmallVec<[Delay; 1]> {
        let mut delays = SmallVec::new();
        if self.frozen {
            delays.push(Delay { from: zone.clone(), to: zone.clone(), waits: false });
            return delays;
        }
        for (from, binding) in self.pieces(zone.clone()) {
            self.elapse_under(from.clone(), &binding, &mut |to, waits| {
                delays.push(Delay { from: from.clone(), to, waits })
            });
        }
        delays
    }

    #[inline]
    fn pieces(&self, zone: Dbm) -> SmallVec<[Piece<'_>; 1]> {
        let mut pieces: SmallVec<[Piece; 1]> = [(zone, SmallVec::new())].into();
        // With a stopped clock, a rule's geometry no longer holds; leaving it out only adds delays.
        for rule in self.rules.iter().filter(|_| self.stopped.is_empty()) {
            for index in (0..pieces.len()).rev() {
                let (zone, binding) = &mut pieces[index];
                if rule.applies.iter().any(|clause| clause.iter().all(|&c| zone.satisfies(c))) {
                    binding.push(rule);
                } else if rule.applies.iter().any(|clause| clause.iter().all(|&c| zone.admits(c))) {
                    let (zone, binding) = pieces.swap_remove(index);
                    let bound: SmallVec<_> = binding.iter().copied().chain([rule]).collect();
                    pieces.extend(
                        within(&zone, &rule.applies).into_iter().map(|part| (part, bound.clone())),
                    );
                    pieces.extend(
                        outside(zone, &rule.applies)
                            .into_iter()
                            .map(|part| (part, binding.clone())),
                    );
                }
            }
        }
        pieces
    }

    fn elapse_under(&self, mut zone: Dbm, binding: &[&Rule], reached: &mut impl FnMut(Dbm, bool)) {
        let is_before = |rule: &Rule| {
            rule.allows.iter().any(|clause| clause.iter().all(|&c| zone.satisfies(c)))
        };
        if binding.iter().any(|rule| rule.is_barrier && !is_before(rule)) {
            reached(zone.clone(), false);
        }
        match &self.stopped[..] {
            [] => zone.up(),
            stopped => zone.up_with_stopped(|clock| stopped.contains(&clock)),
        }
        let convex =
            binding.iter().filter(|rule| rule.allows.len() == 1).map(|rule| &rule.allows[0]);
        if !std::iter::once(&self.invariant).chain(convex).all(|clause| zone.constrain_all(clause))
        {
            return;
        }
        let mut others = binding.iter().filter(|rule| rule.allows.len() != 1).peekable();
        if others.peek().is_none() {
            return reached(zone, true);
        }
        let parts = others.fold(Federation::from(zone), |parts, rule| {
            let mut allowed = Federation::empty(parts.dim());
            parts.iter().for_each(|part| allowed.union(&within(part, &rule.allows)));
            allowed
        });
        parts.into_iter().for_each(|part| reached(part, true));
    }

    /// The valuations of `zone` that can wait for some time above zero.
    pub fn can_wait(&self, zone: &Dbm) -> Federation {
        // A moment later, `x <= c` needs `x < c` now, and `x > c` needs `x >= c`.
        let a_moment_later = |clause: &Clause| -> Clause {
            let shifted = |c: &Constraint| match (is_upper(c), is_lower(c)) {
                (false, false) => *c,
                (upper, _) => Constraint { bound: Bound::new(c.bound.value(), upper), ..*c },
            };
            clause.iter().map(shifted).collect()
        };
        if self.frozen {
            return Federation::empty(zone.dim());
        }
        let mut free = within(zone, &[a_moment_later(&self.invariant)]);
        for rule in &self.rules {
            let mut stuck = within(zone, &rule.applies);
            rule.allows
                .iter()
                .for_each(|clause| stuck.subtract_constraints(&a_moment_later(clause)));
            free.subtract(&stuck);
        }
        free
    }

    /// The edge whose deadline or urgency stops `clock` first, unless an invariant is as soon.
    pub fn binding_edge(&self, zone: &Dbm, clock: usize) -> Option<EdgeId> {
        let latest = |rules: Vec<Rule>| {
            let mut latest = Bound::LE_ZERO;
            let alone = Self { rules, frozen: false, ..self.clone() };
            alone.elapse(zone.clone(), &mut |reached| latest = latest.max(reached.at(clock, 0)));
            latest
        };
        let by_rule = self.rules.iter().map(|rule| (latest(vec![rule.clone()]), rule.edge));
        let (soonest, edge) = by_rule.min_by_key(|&(latest, _)| latest)?;
        edge.filter(|_| soonest < latest(Vec::new()))
    }
}

fn within(zone: &Dbm, clauses: &[Clause]) -> Federation {
    let mut parts = Federation::empty(zone.dim());
    for clause in clauses {
        let mut part = zone.clone();
        if part.constrain_all(clause) {
            parts.add(part);
        }
    }
    parts
}

fn outside(zone: Dbm, clauses: &[Clause]) -> Federation {
    let mut parts = Federation::from(zone);
    clauses.iter().for_each(|clause| parts.subtract_constraints(clause));
    parts
}
