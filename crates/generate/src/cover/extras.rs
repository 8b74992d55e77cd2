//! Steps that belong to no goal, but without which a fault at a boundary could stay hidden.

use std::collections::BTreeMap;

use tioco_engine::semantics::{Aim, EdgeId, Ranges, Step, conjuncts};
use tioco_model::{Address, Expr, Footprint, Place, Stmt, Visitor};

use super::effects::{Effect, Effects, MAX_FOLLOWED};
use super::goals::{Goal, edge, groups, takes_input};
use crate::Subject;

/// Of the edges that take one input in one state, this many are compared.
const MAX_RIVALS: usize = 8;

/// Reaching a goal that is not reported, then a relay if there is one, then showing an effect.
pub(super) struct Extra {
    pub goal: Goal,
    pub relay: Option<Relay>,
    pub effect: Effect,
}

/// One of these edges, taken while a variable still holds what the goal has stored.
#[derive(Clone)]
pub(super) struct Relay {
    pub variable: u32,
    pub edges: Vec<EdgeId>,
    pub aim: Option<Aim>,
}

impl Relay {
    /// Leaves the aim aside.
    pub fn is_taken_in(&self, step: &Step) -> bool {
        step.edges.iter().any(|edge| self.edges.contains(edge))
    }

    /// Where these steps take it, for the value that was stored at `goal`.
    pub fn place_after(&self, goal: usize, steps: &[Step], effects: &Effects) -> Option<usize> {
        let is_met = |step: &Step| {
            self.is_taken_in(step) && self.aim.is_none_or(|aim| step.aim == Some(aim))
        };
        (goal + 1..steps.len())
            .find(|&at| is_met(&steps[at]) || !effects.keeps(&steps[at], self.variable))
            .filter(|&at| is_met(&steps[at]))
    }
}

pub(super) fn extras(subject: &mut Subject, ranges: &Ranges, effects: &Effects) -> Vec<Extra> {
    let groups = groups(subject.specification());
    let mut writers: BTreeMap<u32, Vec<&[EdgeId]>> = BTreeMap::new();
    for group in &groups {
        effects
            .overwritten_by(group[0])
            .for_each(|own| writers.entry(own).or_default().push(group));
    }
    let mut extras = near_misses(subject, ranges, &groups, &writers);
    extras.extend(groups.iter().flat_map(|group| changes(subject, effects, group, &writers)));
    extras
}

/// Where two edges can take the same input, the bounds of one do not show where the other ends.
/// So it is sent just outside each guard, also straight after each edge that sets what that reads.
fn near_misses(
    subject: &mut Subject,
    ranges: &Ranges,
    groups: &[Vec<EdgeId>],
    writers: &BTreeMap<u32, Vec<&[EdgeId]>>,
) -> Vec<Extra> {
    let mut takers: BTreeMap<_, Vec<EdgeId>> = BTreeMap::new();
    for id in groups.iter().map(|group| group[0]).filter(|&id| takes_input(subject, id)) {
        let own = subject.semantics.edge(id);
        let same = takers.entry((id.process, own.source, own.port)).or_default();
        same.extend((same.len() < MAX_RIVALS).then_some(id));
    }
    let pairs = takers.values().flat_map(|same| {
        same.iter().flat_map(move |&taken| same.iter().map(move |&rival| (taken, rival)))
    });
    let mut extras = Vec::new();
    for (taken, rival) in pairs.filter(|(taken, rival)| taken != rival) {
        let aim = |missed| Some(Aim::Rival { edge: rival, missed });
        if !subject.semantics.is_conceivable(ranges, taken, aim(None)) {
            continue;
        }
        let effect = Effect::Location(taken.process);
        for (part, index) in conjuncts(&subject.semantics.edge(rival).guard).iter().zip(0..u8::MAX)
        {
            let aim = aim(Some(index));
            if !subject.semantics.is_conceivable(ranges, taken, aim) {
                continue;
            }
            extras.push(Extra {
                goal: Goal { aim, ..edge(subject, &[taken]) },
                relay: None,
                effect,
            });
            let reads = Footprint::of(subject.network(), |code| code.condition(part)).reads;
            for variable in reads.iter().map(|slots| slots.start) {
                for writer in writers.get(&variable).into_iter().flatten().take(MAX_FOLLOWED) {
                    let relay = Some(Relay { variable, edges: vec![taken], aim });
                    extras.push(Extra { goal: edge(subject, writer), relay, effect });
                }
            }
        }
    }
    extras
}

/// Storing a constant shows only if the variable held something else.
fn changes(
    subject: &Subject,
    effects: &Effects,
    group: &[EdgeId],
    writers: &BTreeMap<u32, Vec<&[EdgeId]>>,
) -> Vec<Extra> {
    let updates = |id: EdgeId| &subject.semantics.edge(id).updates;
    let change = |update: &Stmt| {
        let Stmt::Store(Place { base: Address::State(variable), .. }, Expr::Const(_)) = *update
        else {
            return None;
        };
        let others = writers.get(&variable)?.iter().flat_map(|group| group.iter().copied());
        let others: Vec<_> = others.filter(|&other| !updates(other).contains(update)).collect();
        let effect = Effect::Variable(variable);
        (!others.is_empty() && effects.set_by(group[0]).contains(&effect)).then(|| Extra {
            goal: Goal { edges: others, ..edge(subject, group) },
            relay: Some(Relay { variable, edges: group.to_vec(), aim: None }),
            effect,
        })
    };
    updates(group[0]).iter().filter_map(change).collect()
}
