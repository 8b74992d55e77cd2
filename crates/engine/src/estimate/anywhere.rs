//! Joining a run that began before its log did.
//!
//! The estimate then starts from every state that the model can reach. Where those are too many to
//! list, events are passed over until the locations alone tell the whole state.

use std::sync::Arc;

use hashbrown::HashMap;
use tioco_model::{ActionId, Footprint, Network, Participant, Record, Timing, Visitor};
use tioco_zones::{Bound, Dbm};

use super::Estimate;
use super::search::Node;
use crate::Halt;
use crate::reach::Liveness;
use crate::semantics::{Breadth, DelayRules, Effect};

const MAX_REACHABLE: usize = 50_000;
const MAX_MOVES: usize = 1_000_000;

/// States with their clocks. The zones leave `now` free.
pub(super) type Starts = Arc<[(Arc<[i64]>, Dbm)]>;

pub(super) struct Survey {
    reachable: Option<Starts>,
    liveness: Liveness,
    /// The slots that some edge assigns to.
    written: Vec<usize>,
}

/// By process and location, whether the process may be there.
#[derive(Clone)]
pub(super) struct Whereabouts(Vec<Vec<bool>>);

impl Estimate {
    /// As [`Self::restart`], from any state of the model. Until one state is left, an input is
    /// taken as evidence for the states that specify it.
    pub fn restart_anywhere(&mut self, timing: Timing) {
        if self.survey.is_none() {
            self.survey = Some(Arc::new(self.survey()));
        }
        let reachable = self.survey.as_ref().and_then(|survey| survey.reachable.clone());
        let adrift = reachable.is_none().then(|| Whereabouts::all(self.semantics.network(), true));
        self.restart_from(timing, Some(reachable.unwrap_or_default()));
        self.run.adrift = adrift.map(Box::new);
    }

    /// Whether events are being passed over, since the state is not known yet.
    pub fn is_adrift(&self) -> bool {
        self.run.adrift.is_some()
    }

    /// Whether one state is left, with its clocks known as well as the timestamps allow.
    pub(super) fn is_certain(&self) -> bool {
        let [Node { zone, .. }] = &self.run.frontier[..] else { return false };
        let blur = 2 * (self.run.timing.tolerance.latency + self.run.timing.tolerance.resolution);
        (1..self.search.now).all(|clock| zone.at(clock, 0) + zone.at(0, clock) <= Bound::le(blur))
    }

    /// Follows the locations, and starts judging before the first event that leaves no doubt.
    pub(super) fn drift(&mut self, record: &Record) {
        // Only a complete log in the true order tells the locations.
        let is_faithful = self.run.timing.tolerance.latency == 0 && self.search.max_lost == 0;
        let (Some(here), Some(message), true) = (&self.run.adrift, record.message(), is_faithful)
        else {
            return;
        };
        let network = self.semantics.network();
        let (before, after) = here
            .around(network, message.action)
            .unwrap_or_else(|| ((**here).clone(), Whereabouts::all(network, true)));
        match self.state_told_by(&before) {
            Some(state) => {
                let start = record.heard - self.run.timing.tolerance.resolution;
                let only = (state.into(), Dbm::universe(self.search.now + 1));
                let timing = Timing { start: (start, record.time), ..self.run.timing };
                self.restart_from(timing, Some(Arc::new([only])));
            }
            None => self.run.adrift = Some(Box::new(after.with_internal_steps(network))),
        }
    }

    /// The state, if each process has one location and no variable or clock matters there.
    fn state_told_by(&self, whereabouts: &Whereabouts) -> Option<Vec<i64>> {
        let (network, survey) = (self.semantics.network(), self.survey.as_ref()?);
        let mut told = self.initial.iter().flat_map(|initial| {
            [false, true].map(|is_high| {
                let mut state = initial.to_vec();
                for &slot in &survey.written {
                    let range = &network.slots[slot];
                    state[slot] = if is_high { range.hi } else { range.lo };
                }
                for (process, here) in network.processes.iter().zip(&whereabouts.0) {
                    let mut places = (0..).zip(here).filter(|(_, is_here)| **is_here);
                    let (Some((only, _)), None) = (places.next(), places.next()) else {
                        return None;
                    };
                    state[process.slot as usize] = only;
                }
                survey.liveness.clear(&mut state);
                Some(state)
            })
        });
        let state = told.next()??;
        let is_timeless = self.semantics.clock_bounds().in_state(&state).next().is_none();
        (is_timeless && told.all(|other| other.as_ref() == Some(&state))).then_some(state)
    }

    fn survey(&mut self) -> Survey {
        let network = self.semantics.network();
        let writes = Footprint::of(network, |code| {
            let edges = network.processes.iter().flat_map(|process| &process.edges);
            edges.for_each(|edge| code.statements(&edge.updates));
        })
        .writes;
        let written = writes.into_iter().flatten().map(|slot| slot as usize).collect();
        let liveness = Liveness::new(network);
        Survey { reachable: self.reachable(&liveness), liveness, written }
    }

    /// `None` if there are too many, or the abstraction of the clocks would not hold.
    fn reachable(&mut self, liveness: &Liveness) -> Option<Starts> {
        let (semantics, now) = (&mut self.semantics, self.search.now);
        if semantics.clock_bounds().relates_clocks() {
            return None;
        }
        let mut waiting: Vec<_> =
            self.initial.iter().map(|state| (state.to_vec(), Dbm::zero(now + 1))).collect();
        let (mut found, mut by_state) = (Vec::new(), HashMap::<Arc<[i64]>, Vec<usize>>::new());
        let (mut rules, mut effect) = (DelayRules::default(), Effect::default());
        let (mut moves, mut ceilings, mut work) = (Vec::new(), vec![0; now + 1], 0);
        while let Some((mut state, zone)) = waiting.pop() {
            liveness.clear(&mut state);
            let state: Arc<[i64]> = state.into();
            semantics.delay_rules(&state, &mut rules).ok()?;
            semantics.clock_bounds().ceilings(&state, &mut ceilings);
            ceilings[0] = 0;
            let mut reached = Vec::new();
            rules.elapse(zone, &mut |zone| reached.push(zone));
            for mut zone in reached {
                zone.extrapolate_max(&ceilings);
                let known = by_state.entry(state.clone()).or_default();
                let covers = |(_, own): &(_, Dbm)| own.includes(&zone);
                work += known.len() / 16;
                if known.iter().any(|&index| covers(&found[index])) {
                    continue;
                }
                known.push(found.len());
                semantics.moves(&state, Breadth::Exact, &mut moves).ok()?;
                work += moves.len();
                if found.len() >= MAX_REACHABLE || work > MAX_MOVES || !rules.stopped.is_empty() {
                    return None;
                }
                for step in &moves {
                    let Some(zone) = step.within(&zone) else { continue };
                    match semantics.fire(&state, step, &mut effect) {
                        Ok(()) => {
                            effect.arrive(zone, |to| waiting.push((effect.state.clone(), to)))
                        }
                        Err(Halt::Error(_)) => {}
                        Err(Halt::Limit(_)) => return None,
                    }
                }
                found.push((state.clone(), zone));
            }
        }
        (found.len() <= self.max_states / 4).then(|| found.into())
    }
}

impl Whereabouts {
    fn all(network: &Network, is_here: bool) -> Self {
        Self(network.processes.iter().map(|own| vec![is_here; own.locations.len()]).collect())
    }

    /// The source and target of each edge that a participant might take.
    fn steps<'a>(
        &'a self,
        network: &'a Network,
        member: &'a Participant,
    ) -> impl Iterator<Item = (usize, usize)> {
        let process = member.process as usize;
        let edges = network.processes[process].edges.iter().filter(|edge| edge.port == member.port);
        let steps = edges.map(|edge| (edge.source as usize, edge.target as usize));
        steps.filter(move |&(source, _)| self.0[process][source])
    }

    /// Where the processes may be just before an action and just after, if it can happen.
    fn around(&self, network: &Network, action: ActionId) -> Option<(Self, Self)> {
        let mut ends = None;
        let can_join = |own: &Participant| own.optional || self.steps(network, own).count() > 0;
        for sync in network.syncs.iter().filter(|sync| sync.action == Some(action)) {
            if !sync.participants.iter().all(can_join) {
                continue;
            }
            let (before, after) =
                ends.get_or_insert_with(|| (Self::all(network, false), Self::all(network, false)));
            for (process, here) in self.0.iter().enumerate() {
                let members =
                    || sync.participants.iter().filter(|own| own.process as usize == process);
                let may_stay = members().all(|own| own.optional);
                let stays = (0..here.len()).filter(|&at| may_stay && here[at]).map(|at| (at, at));
                for (source, target) in
                    members().flat_map(|own| self.steps(network, own)).chain(stays)
                {
                    before.0[process][source] = true;
                    after.0[process][target] = true;
                }
            }
        }
        ends
    }

    fn with_internal_steps(mut self, network: &Network) -> Self {
        let is_visible = |action: ActionId| network.actions[action].is_visible();
        let hidden = network.syncs.iter().filter(|sync| !sync.action.is_some_and(is_visible));
        let members = hidden.flat_map(|sync| &sync.participants);
        loop {
            let targets = members.clone().flat_map(|own| {
                self.steps(network, own).map(|(_, target)| (own.process as usize, target))
            });
            let new: Vec<_> = targets.filter(|&(process, at)| !self.0[process][at]).collect();
            if new.is_empty() {
                return self;
            }
            new.into_iter().for_each(|(process, at)| self.0[process][at] = true);
        }
    }
}
