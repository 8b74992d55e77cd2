//! Time-locks: reachable valuations from which time cannot diverge.
//!
//! Time can diverge from everywhere exactly if one more unit can pass from everywhere (Henzinger,
//! Nicollin, Sifakis and Yovine, "Symbolic model checking for real-time systems", 1994). So the
//! valuations that can bring the last clock to 1 without an input are computed backwards. A
//! discrete state is *safe* once all its reachable valuations can; getting there is as good.

use std::collections::BinaryHeap;

use smallvec::SmallVec;
use tioco_model::Diagnostic;
use tioco_zones::{Bound, Constraint, Dbm, Federation};

use super::search::{Search, untimed};
use super::space::{Space, Unpacked};
use super::store::States;
use super::{Finding, Limits, Progress, Stop, concretise};
use crate::Halt;
use crate::semantics::{Breadth, Clause, DelayRules, Effect, Semantics};

pub(super) fn find(
    search: &Search,
    space: &mut Space,
    limits: &mut Limits,
) -> Result<Option<Finding>, Stop> {
    let mut solver = Fixpoint::new(search, space);
    solver.solve(limits)?;
    solver.witness()
}

struct Fixpoint<'a> {
    search: &'a Search,
    space: &'a mut Space,
    states: States,
    places: Vec<Place>,
    /// The clock that measures the unit.
    timer: usize,
    /// The zones in all of `passing`.
    zones: usize,
}

/// A discrete state.
struct Place {
    nodes: SmallVec<[u32; 2]>,
    /// The valuations from which the timer can reach 1; `None` once the state is safe.
    passing: Option<Federation>,
    /// The states that have looked at this one.
    readers: SmallVec<[u32; 2]>,
    is_queued: bool,
}

impl<'a> Fixpoint<'a> {
    fn new(search: &'a Search, space: &'a mut Space) -> Self {
        let (states, timer) = (States::new(space.layout.identity), space.network().clocks.len());
        let (mut current, mut words) = (space.blank(), Vec::new());
        let mut fixpoint = Self { search, space, states, places: Vec::new(), timer, zones: 0 };
        for node in 0..search.nodes() {
            if search.unpack(fixpoint.space, node, &mut words, &mut current) {
                let place = fixpoint.place(&current.state);
                fixpoint.places[place].nodes.push(node);
            }
        }
        fixpoint
    }

    fn packed(&self, state: &[i64]) -> Vec<u64> {
        let mut words = vec![0; self.space.layout.words()];
        self.space.pack(state, &mut words);
        words
    }

    fn place(&mut self, state: &[i64]) -> usize {
        let place = self.states.number(&self.packed(state)) as usize;
        if place == self.places.len() {
            let passing = Some(Federation::empty(self.timer + 1));
            self.places.push(Place {
                nodes: SmallVec::new(),
                passing,
                readers: SmallVec::new(),
                is_queued: true,
            });
        }
        place
    }

    /// The slots of a state, and its reachable zones.
    fn unpack(&mut self, place: usize) -> (Vec<i64>, Vec<Dbm>) {
        let (mut current, mut words, mut zones) = (self.space.blank(), Vec::new(), Vec::new());
        for &node in &self.places[place].nodes {
            self.search.unpack(self.space, node, &mut words, &mut current);
            zones.push(current.zone.clone());
        }
        let Unpacked { state, .. } = current;
        (state, zones)
    }

    /// Later states go first, since they tend to be the successors.
    fn solve(&mut self, limits: &mut Limits) -> Result<(), Halt> {
        let mut waiting: BinaryHeap<u32> = (0..self.places.len() as u32).collect();
        let mut next_round = BinaryHeap::new();
        while let Some(place) = waiting.pop() {
            self.places[place as usize].is_queued = false;
            if self.update(place as usize)? {
                for reader in std::mem::take(&mut self.places[place as usize].readers) {
                    if !std::mem::replace(&mut self.places[reader as usize].is_queued, true) {
                        if reader < place { &mut waiting } else { &mut next_round }.push(reader);
                    }
                }
            }
            if waiting.is_empty() {
                std::mem::swap(&mut waiting, &mut next_round);
            }
            limits.spend(16, || {
                let zone = size_of::<Dbm>() + (self.timer + 1).pow(2) * size_of::<Bound>();
                let own = self.zones * zone + size_of_val(&self.places[..]) + self.states.bytes();
                let outer = self.search.progress();
                Progress {
                    waiting: waiting.len() + next_round.len(),
                    bytes: outer.bytes + own,
                    ..outer
                }
            })?;
        }
        Ok(())
    }

    /// Recomputes what is known of a state, and tells whether that has grown.
    fn update(&mut self, place: usize) -> Result<bool, Halt> {
        let Some(mut passing) = self.places[place].passing.clone() else { return Ok(false) };
        let (state, reached) = self.unpack(place);
        let mut rules = DelayRules::default();
        self.space.semantics.delay_rules(&state, &mut rules)?;
        let delays = rules.delays(&self.scope(&reached, &rules));
        let (known, mut has_grown, timer) = (passing.len(), false, self.timer);
        let mut suffice = |targets: &[Clause]| {
            for target in targets {
                for zone in delays.iter().filter_map(|delay| delay.reaching(target)) {
                    has_grown |= !passing.iter().any(|known| known.includes(&zone));
                    passing.add(zone);
                }
            }
            let passing = from_zero(&passing, timer);
            reached.iter().all(|zone| passing.includes_zone(zone))
        };
        let is_safe = has_finished(&self.space.semantics, &state)
            || suffice(&[Clause::from_slice(&[Constraint::new(0, timer, Bound::le(-1))])])
            || suffice(&self.exits(place, &state, &reached)?);
        self.zones = self.zones - known + if is_safe { 0 } else { passing.len() };
        self.places[place].passing = (!is_safe).then_some(passing);
        Ok(is_safe || has_grown)
    }

    /// The valuations at which a move, other than an input, leads to where time is known to pass.
    fn exits(&mut self, place: usize, state: &[i64], reached: &[Dbm]) -> Result<Vec<Clause>, Halt> {
        let (mut moves, mut effect, mut exits) = (Vec::new(), Effect::default(), Vec::new());
        self.space.semantics.own_moves(state, Breadth::Exact, &mut moves)?;
        moves.retain(|step| reached.iter().any(|zone| step.within(zone).is_some()));
        for step in &moves {
            self.space.semantics.fire(state, step, &mut effect)?;
            let Some(next) = self.states.find(&self.packed(&effect.state)) else { continue };
            let next = &mut self.places[next as usize];
            let Some(onward) = &next.passing else {
                exits.extend(effect.enabling(step));
                continue;
            };
            for before in onward.iter().map(|zone| effect.before(&zone.constraints())) {
                exits.extend(
                    effect.enabling(step).map(|own| [&own[..], &before[..]].concat().into()),
                );
            }
            if !next.readers.contains(&(place as u32)) {
                next.readers.push(place as u32);
            }
        }
        Ok(exits)
    }

    /// A zone around every valuation that the zones of the focused state stand for.
    fn scope(&self, reached: &[Dbm], rules: &DelayRules) -> Dbm {
        let mut scope = reached[0].clone();
        reached[1..].iter().for_each(|zone| scope.hull(zone));
        self.space.abstraction.enclose(&mut scope);
        scope.constrain_all(&rules.invariant);
        scope
    }

    /// The first lock in the order of the search; one at which time has already stopped, if any.
    fn witness(&mut self) -> Result<Option<Finding>, Stop> {
        let locked: Vec<_> =
            (0..self.places.len()).filter(|&at| self.places[at].passing.is_some()).collect();
        for has_stopped in [true, false] {
            for &place in &locked {
                let (state, reached) = self.unpack(place);
                let Some(passing) = &self.places[place].passing else { continue };
                let passing = from_zero(passing, self.timer);
                let mut rules = DelayRules::default();
                self.space.semantics.delay_rules(&state, &mut rules)?;
                let locks = |zone: &Dbm| {
                    let mut locks = Federation::from(zone.clone());
                    locks.subtract(&passing);
                    if has_stopped {
                        locks.subtract(&rules.can_wait(zone));
                    }
                    locks
                };
                let mut nodes = self.places[place].nodes.iter().zip(&reached);
                let Some((&node, lock)) =
                    nodes.find_map(|(node, zone)| Some((node, locks(zone).into_iter().next()?)))
                else {
                    continue;
                };
                let path = self.search.path(self.space, node)?;
                let semantics = &mut self.space.semantics;
                let diagnostic = describe(semantics, &state, lock, self.timer)?;
                let run =
                    concretise(semantics, &path.start, &path.moves, |_, _, zone| Ok(locks(zone)))?;
                let run = run.ok_or_else(|| untimed(self.space, "to a time-lock"))?;
                return Ok(Some(Finding { diagnostic, run }));
            }
        }
        Ok(None)
    }
}

/// The valuations that are in `passing` when the timer starts.
pub(crate) fn from_zero(passing: &Federation, timer: usize) -> Federation {
    let mut started = passing.clone();
    started.constrain(Constraint::new(timer, 0, Bound::LE_ZERO));
    started.transform(|zone| zone.free(timer));
    started
}

pub(super) fn has_finished(semantics: &Semantics, state: &[i64]) -> bool {
    semantics
        .edges_from(state)
        .all(|id| semantics.network().processes[id.process as usize].observer)
}

/// Points at what stops time soonest in `lock`.
pub(super) fn describe(
    semantics: &mut Semantics,
    state: &[i64],
    mut lock: Dbm,
    timer: usize,
) -> Result<Diagnostic, Halt> {
    lock.reset(timer, 0);
    let mut soonest = (Bound::INFINITY, None);
    for process in 0..semantics.network().processes.len() {
        let rules = semantics.delay_rules_of(state, process as u32)?;
        let longest = rules.delays(&lock).iter().map(|delay| delay.to.at(timer, 0)).max();
        if let Some(longest) = longest.filter(|&longest| longest < soonest.0) {
            soonest = (longest, Some((process, rules.binding_edge(&lock, timer))));
        }
    }
    let (mut moves, mut rules) = (Vec::new(), DelayRules::default());
    semantics.own_moves(state, Breadth::Exact, &mut moves)?;
    semantics.delay_rules(state, &mut rules)?;
    let can_move =
        !semantics.disabled(state, &lock, &moves, &mut Effect::default())?.includes_zone(&lock);
    let error = Diagnostic::error(match can_move {
        true => "time-lock: steps are possible, but none of them lets time go on",
        false => "time-lock: time cannot go on, and no step of the model frees it",
    });
    let network = semantics.network();
    Ok(match (soonest.1, rules.binding_edge(&lock, timer)) {
        (Some((_, Some(edge))), _) | (None, Some(edge)) => {
            error.at(&semantics.edge(edge).span, "time may not pass unless this edge is taken")
        }
        (Some((process, None)), _) => {
            let process = &network.processes[process];
            let location = &process.locations[state[process.slot as usize] as usize];
            error.at(
                &location.span,
                format!("`{}` may not stay in `{}`", process.name, location.name),
            )
        }
        (None, None) => error.at(&network.span, ""),
    })
}
