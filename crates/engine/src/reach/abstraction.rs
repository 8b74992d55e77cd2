//! Which clock valuations need to be told apart.
//!
//! A valuation stands for another if the local bounds of the state cannot separate them and both
//! agree on every difference of clocks that the model tests. Bounds that depend on data are first
//! assumed to be no larger than the model's constants. Every bound that the search meets is checked
//! against that assumption, and if one breaks it, the assumption grows and the search starts again.

use tioco_model::time::MAX_DURATION;
use tioco_model::{Condition, Expr, Network, Visitor};
use tioco_zones::{Bound, Constraint, Dbm, Shape};

use super::Stop;
use crate::Halt;
use crate::semantics::{Effect, NO_BOUND, Semantics, UNBOUNDED, constant_constraint};

const MAX_DIAGONALS: usize = 256;

/// What has to be preserved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fidelity {
    /// The states that can be reached. A valuation stands for those that can do less.
    Reachability,
    /// Also what is impossible in them, as for deadlocks.
    Behaviour,
}

pub(super) struct Abstraction {
    pub fidelity: Fidelity,
    /// No bound and no value given to a clock has been larger.
    cap: i64,
    /// The tested differences, each with `left < right`.
    diagonals: Vec<Constraint>,
    /// Whether the search may meet a bound that the text of the model does not show.
    is_watchful: bool,
    /// Whether clocks are compared with or copied to each other.
    relates_clocks: bool,
    /// The bounds that hold in every state: those of the query.
    observed: Vec<[i64; 2]>,
    bounds: Vec<[i64; 2]>,
    /// For the state last focused on.
    pub shape: Shape,
}

#[derive(Default)]
struct Durations {
    largest: i64,
    vary: bool,
}

impl Visitor for Durations {
    fn on_duration(&mut self, duration: &Expr) {
        match duration.as_const() {
            Some(value) => {
                self.largest = self.largest.max(value.saturating_abs().min(MAX_DURATION))
            }
            None => self.vary = true,
        }
    }
}

impl Abstraction {
    pub fn new(semantics: &Semantics, observed: &[&mut Condition], fidelity: Fidelity) -> Self {
        let network = semantics.network();
        let mut durations = Durations::default();
        durations.network(network);
        observed.iter().for_each(|condition| durations.condition(condition));
        let bounds = observed_bounds(network, observed);
        let relates_clocks =
            semantics.clock_bounds().relates_clocks() || bounds.contains(&[UNBOUNDED; 2]);
        Self {
            fidelity,
            cap: durations.largest,
            diagonals: written_diagonals(network),
            is_watchful: durations.vary || relates_clocks,
            relates_clocks,
            observed: bounds.clone(),
            bounds,
            shape: Shape::default(),
        }
    }

    /// No bound in a [`Shape`] is larger. After `y := c`, a test of `x - y` is one of `x` against
    /// a sum of two constants.
    pub fn largest_bound(&self) -> i64 {
        if self.relates_clocks { 2 * self.cap + 1 } else { self.cap }
    }

    pub fn diagonal_count(&self) -> usize {
        self.diagonals.len()
    }

    /// Computes the bounds of `state`, and the shape that they give to summaries.
    #[inline]
    pub fn focus(&mut self, semantics: &Semantics, state: &[i64]) {
        self.bounds.copy_from_slice(&self.observed);
        semantics.clock_bounds().in_state(state).for_each(|(clock, lower, upper)| {
            let bounds = &mut self.bounds[clock];
            *bounds = [bounds[0].max(lower), bounds[1].max(upper)];
        });
        if self.fidelity == Fidelity::Behaviour {
            self.bounds.iter_mut().for_each(|bounds| *bounds = [bounds[0].max(bounds[1]); 2]);
        }
        if self.is_watchful {
            let cap = self.cap;
            let capped = |bound| if bound == UNBOUNDED { 2 * cap + 1 } else { cap.min(bound) };
            self.bounds.iter_mut().for_each(|bounds| *bounds = bounds.map(capped));
        }
        self.shape.set(&self.bounds);
    }

    /// The larger bound of a clock in the focused state, or [`NO_BOUND`].
    fn ceiling(&self, clock: usize) -> i64 {
        self.bounds[clock][0].max(self.bounds[clock][1])
    }

    /// Grows a zone of the focused state to hold every valuation that it stands for.
    pub fn enclose(&self, zone: &mut Dbm) {
        for (clock, &[lower, upper]) in self.bounds.iter().enumerate().skip(1) {
            let (least, most) = (zone.at(0, clock), zone.at(clock, 0));
            if most > Bound::le(lower.min(upper)) {
                zone.free(clock);
                zone.constrain(Constraint::new(0, clock, least.max(Bound::lt(-upper))));
                if most <= Bound::le(lower) {
                    zone.constrain(Constraint::new(clock, 0, most));
                }
            }
        }
    }

    /// The differences that may still be tested from the focused state, with their indices.
    pub fn live_diagonals(&self) -> impl Iterator<Item = (usize, Constraint)> {
        let is_related = |clock: u32| self.ceiling(clock as usize) > self.cap;
        let diagonals = self.diagonals.iter().copied().enumerate();
        diagonals
            .filter(move |(_, diagonal)| is_related(diagonal.left) && is_related(diagonal.right))
    }

    /// Checks that the abstraction can tell where these constraints hold.
    #[inline]
    pub fn admit<'a>(
        &mut self,
        tested: impl IntoIterator<Item = &'a Constraint>,
    ) -> Result<(), Stop> {
        if !self.is_watchful {
            return Ok(());
        }
        let before = (self.cap, self.diagonals.len());
        for &constraint in tested.into_iter().filter(|tested| tested.left != tested.right) {
            self.allow_for(constraint.bound.value());
            let diagonal = as_diagonal(constraint);
            self.diagonals.extend(diagonal.filter(|diagonal| !self.diagonals.contains(diagonal)));
        }
        self.unless_changed(before)
    }

    /// As [`Self::admit`], for the invariant of an effect and for what its resets turn tests into.
    #[inline]
    pub fn admit_effect(&mut self, effect: &Effect) -> Result<(), Stop> {
        if !self.is_watchful {
            return Ok(());
        }
        if !self.diagonals.is_empty() {
            let before = (self.cap, self.diagonals.len());
            effect.resets.iter().for_each(|reset| self.allow_for(reset.value));
            self.unless_changed(before)?;
            if effect.resets.iter().any(|reset| reset.source != 0) {
                let mut earlier = effect.before(&self.diagonals);
                let is_covered = |tested: &Constraint| tested.bound.value().abs() <= 2 * self.cap;
                earlier.retain(|tested| as_diagonal(*tested).is_some() || !is_covered(tested));
                self.admit(&earlier)?;
            }
        }
        self.admit(effect.invariant.iter().flatten())
    }

    fn allow_for(&mut self, constant: i64) {
        if constant.abs() > self.cap {
            self.cap = constant.abs().max((self.cap + self.cap / 2).min(MAX_DURATION));
        }
    }

    fn unless_changed(&self, before: (i64, usize)) -> Result<(), Stop> {
        if before == (self.cap, self.diagonals.len()) {
            return Ok(());
        }
        if self.diagonals.len() > MAX_DIAGONALS || self.cap > MAX_DURATION {
            return Err(Halt::limit(format!(
                "differences of clocks are tested against more than {MAX_DIAGONALS} bounds, \
                 or against ever larger ones"
            ))
            .into());
        }
        Err(Stop::Refined)
    }
}

fn as_diagonal(constraint: Constraint) -> Option<Constraint> {
    let ordered =
        if constraint.left < constraint.right { constraint } else { constraint.negated() };
    (ordered.left != 0 && ordered.left != ordered.right).then_some(ordered)
}

/// Those that need no data. Knowing them at once saves restarts.
fn written_diagonals(network: &Network) -> Vec<Constraint> {
    let mut diagonals = Vec::new();
    for process in &network.processes {
        let invariants = process.locations.iter().map(|location| &location.invariant);
        for condition in invariants.chain(process.edges.iter().map(|edge| &edge.guard)) {
            condition.for_each_bound(&mut |bound| {
                let diagonal = constant_constraint(bound).and_then(as_diagonal);
                diagonals.extend(diagonal.filter(|diagonal| !diagonals.contains(diagonal)));
            });
        }
    }
    diagonals
}

fn observed_bounds(network: &Network, observed: &[&mut Condition]) -> Vec<[i64; 2]> {
    let mut bounds = vec![[NO_BOUND; 2]; network.dimension()];
    for bound in observed.iter().flat_map(|condition| condition.clock_bounds()) {
        let (least, greatest) = bound.limit.range(&network.slots, &|_| None);
        let largest = match (bound.left.base, bound.right.base) {
            (0, _) | (_, 0) => least.saturating_abs().max(greatest).min(MAX_DURATION),
            _ => UNBOUNDED,
        };
        for clock in bound.left.candidates().chain(bound.right.candidates()) {
            bounds[clock] = [bounds[clock][0].max(largest); 2];
        }
    }
    bounds[0] = [0, 0];
    bounds
}
