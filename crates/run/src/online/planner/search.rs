//! The order in which the planner explores.

use std::collections::VecDeque;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use tioco_engine::semantics::{DelayRules, Move, Semantics};
use tioco_model::Network;
use tioco_model::time::MAX_DURATION;
use tioco_zones::Dbm;

/// A value of a slot with no more values than this makes a state worth exploring first.
const NOVEL_RANGE: u64 = 4096;
/// Pairs of values count for this many slots, each with at most this many values.
const PAIRED: usize = 16;

pub(super) struct Node {
    pub state: Arc<[i64]>,
    pub zone: Dbm,
    /// The node that it was reached from, and how.
    pub parent: Option<(usize, Move)>,
}

/// Breadth first, but states in which a slot has a new value go before the others (Lipovetzky and
/// Geffner, "Width and serialization of classical planning problems", 2012). That reaches the far
/// end of a counter without trying every mix of the other inputs on the way.
#[derive(Default)]
pub(super) struct Search {
    pub nodes: Vec<Node>,
    by_state: HashMap<Arc<[i64]>, Vec<usize>>,
    values: HashSet<(usize, i64)>,
    /// A purpose asks for things that hold together, so new pairs of values go first.
    paired: Vec<usize>,
    pairs: HashSet<[(usize, i64); 2]>,
    mixes: HashSet<Vec<i64>>,
    /// Nodes with a new pair, with a new mix of all paired slots, with a new value, and the rest.
    waiting: [VecDeque<usize>; 4],
    rules: DelayRules,
}

impl Search {
    pub fn new(network: &Network, has_purpose: bool) -> Self {
        let is_small = |&index: &usize| {
            has_purpose && network.slots[index].hi.abs_diff(network.slots[index].lo) < PAIRED as u64
        };
        // The purpose's own slots come last.
        let paired = (0..network.slots.len()).rev().filter(is_small).take(PAIRED).collect();
        Self { paired, ..Self::default() }
    }

    pub fn next(&mut self) -> Option<usize> {
        self.waiting.iter_mut().find_map(VecDeque::pop_front)
    }

    pub fn add(
        &mut self,
        semantics: &mut Semantics,
        state: &[i64],
        zone: Dbm,
        parent: Option<(usize, &Move)>,
    ) {
        if semantics.delay_rules(state, &mut self.rules).is_err() {
            return;
        }
        let mut ceilings = vec![0; zone.dim()];
        semantics.clock_bounds().ceilings(state, &mut ceilings);
        ceilings.iter_mut().for_each(|ceiling| *ceiling = (*ceiling).clamp(0, MAX_DURATION));
        let slots = semantics.network().slots.iter().zip(state).enumerate();
        let narrow = slots.filter(|(_, (slot, _))| slot.hi.abs_diff(slot.lo) < NOVEL_RANGE);
        let is_novel =
            narrow.filter(|&(index, (_, &value))| self.values.insert((index, value))).count() > 0;
        let mut rank = if is_novel { 2 } else { 3 };
        if self.mixes.insert(self.paired.iter().map(|&slot| state[slot]).collect()) {
            rank = 1;
        }
        for (index, &first) in self.paired.iter().enumerate() {
            for &second in &self.paired[..index] {
                if self.pairs.insert([(first, state[first]), (second, state[second])]) {
                    rank = 0;
                }
            }
        }

        let state: Arc<[i64]> = state.into();
        let known = self.by_state.entry(state.clone()).or_default();
        self.rules.elapse(zone, &mut |mut zone| {
            zone.extrapolate_max(&ceilings);
            if !known.iter().any(|&index| self.nodes[index].zone.includes(&zone)) {
                known.push(self.nodes.len());
                self.waiting[rank].push_back(self.nodes.len());
                self.nodes.push(Node {
                    state: state.clone(),
                    zone,
                    parent: parent.map(|(index, step)| (index, step.clone())),
                });
            }
        });
    }
}
