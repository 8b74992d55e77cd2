//! Choosing values for actions, so that every case that any side tells apart is among them.

use std::collections::BTreeSet;

use tioco_model::{Network, Participant, Stay, Sync, Values};
use tioco_solve::Solver;

use super::side::{INTERNAL, Side};
use crate::Halt;
use crate::semantics::{Breadth, Move, Semantics};

/// The side that leads some actions, watched by the others.
pub struct Probe {
    semantics: Semantics,
    /// The sides in the order of their slots; the leader is first.
    order: Vec<usize>,
    moves: Vec<Move>,
}

impl Probe {
    /// `None` if no label that the side `leads` has values.
    pub fn new(
        sides: &[Side],
        leader: usize,
        leads: impl Fn(u32) -> bool,
    ) -> Result<Option<Self>, Halt> {
        let own = &sides[leader];
        let is_probed = |action: usize| {
            let label = own.labels[action];
            label != INTERNAL
                && leads(label)
                && !own.network().actions[action].parameters.is_empty()
        };
        let probed: Vec<_> = (0..own.labels.len()).filter(|&action| is_probed(action)).collect();
        if probed.is_empty() {
            return Ok(None);
        }
        let mut network = own.network().clone();
        network.syncs.retain(|sync| sync.action.is_some_and(is_probed));
        let mut order = vec![leader];
        for (index, side) in sides.iter().enumerate().filter(|&(index, _)| index != leader) {
            let is_shared = |label| probed.iter().any(|&action| own.labels[action] == label);
            network = network.watched_by(watcher(side, is_shared))?;
            order.push(index);
        }
        network.syncs.iter_mut().for_each(|sync| sync.priority = 0);
        for process in &mut network.processes {
            process.priority = 0;
            process.locations.iter_mut().for_each(|location| location.stay = Stay::Timed);
        }
        Ok(Some(Self {
            semantics: Semantics::new(network, Solver::new()),
            order,
            moves: Vec::new(),
        }))
    }

    /// Adds each label with each choice of values that matters at these places.
    pub fn messages(
        &mut self,
        sides: &[Side],
        places: &[u32],
        messages: &mut BTreeSet<(u32, Values)>,
    ) -> Result<(), Halt> {
        let states = self.order.iter().map(|&side| sides[side].state(places[side]));
        let state: Vec<i64> = states.flat_map(|state| state.iter().copied()).collect();
        self.semantics.moves(&state, Breadth::Exact, &mut self.moves)?;
        for step in self.moves.drain(..) {
            let label =
                self.semantics.action_of(step.sync).map(|it| sides[self.order[0]].labels[it]);
            messages.extend(label.map(|label| (label, step.values)));
        }
        Ok(())
    }
}

/// The side with one sync for each shared label, which holds every port that it has for it.
fn watcher(side: &Side, is_shared: impl Fn(u32) -> bool) -> Network {
    let mut network = side.network().clone();
    let mut ports = vec![BTreeSet::new(); network.actions.len()];
    for sync in std::mem::take(&mut network.syncs) {
        if let Some(action) = sync.action.filter(|&action| is_shared(side.labels[action])) {
            ports[action].extend(sync.participants.iter().map(|it| (it.process, it.port)));
        }
    }
    for (action, ports) in ports.into_iter().enumerate().filter(|(_, ports)| !ports.is_empty()) {
        let members =
            ports.into_iter().map(|(process, port)| Participant { process, port, optional: true });
        network.syncs.push(Sync::new(Some(action), members.collect()));
    }
    network
}
