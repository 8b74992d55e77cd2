//! One of the models that a search follows, with what it can do in each discrete state remembered.

use std::ops::Range;
use std::rc::Rc;

use hashbrown::HashMap;
use smallvec::SmallVec;
use tioco_model::{Message, Network, Reset, Values};
use tioco_solve::Solver;
use tioco_zones::{Bound, Constraint, Dbm};

use crate::Halt;
use crate::reach::{Liveness, has_wide_choices};
use crate::semantics::{Breadth, Clause, DelayRules, EdgeId, Effect, Move, Semantics};

/// The label of every step that is not seen.
pub const INTERNAL: u32 = u32::MAX;

/// A move, with its target's invariant as part of its guard.
pub struct Step {
    /// The action among those of all sides.
    pub label: u32,
    pub guard: Clause,
    pub resets: SmallVec<[Reset; 1]>,
    /// A place, or the index of the fault that taking the step raises.
    pub target: Result<u32, u32>,
    pub edge: EdgeId,
}

impl Step {
    /// The part of a zone in which the step can be taken.
    #[inline]
    pub fn within(&self, zone: &Dbm) -> Option<Dbm> {
        let mut part = self.guard.iter().all(|&it| zone.admits(it)).then(|| zone.clone())?;
        part.constrain_all(&self.guard).then_some(part)
    }

    pub fn has_effect_of(&self, other: &Self) -> bool {
        let is_among = |these: &[Reset], those: &[Reset]| these.iter().all(|it| those.contains(it));
        let is_simple = |resets: &[Reset]| {
            let is_only = |it: &Reset| resets.iter().all(|r| r.clock != it.clock || r == it);
            resets.iter().all(|it| it.source == 0 && is_only(it))
        };
        let (own, theirs) = (&self.resets[..], &other.resets[..]);
        self.target == other.target
            && (own == theirs || is_simple(own) && is_among(own, theirs) && is_among(theirs, own))
    }
}

/// A discrete state.
pub struct Place {
    pub state: Rc<[i64]>,
    /// These two are known once the place has been entered.
    pub rules: Option<Box<DelayRules>>,
    /// The internal steps and those whose action has no values, in the order of their labels.
    pub steps: Range<u32>,
}

pub struct Side {
    pub semantics: Semantics,
    /// By action of this side.
    pub labels: Vec<u32>,
    pub places: Vec<Place>,
    pub steps: Vec<Step>,
    pub faults: Vec<Halt>,
    ids: HashMap<Rc<[i64]>, u32>,
    by_message: HashMap<(u32, usize, Values), Range<u32>>,
    /// By sync: whether it is among a place's own steps.
    is_plain: Vec<bool>,
    /// Forgets wide values once nothing will read them, or each would multiply the places.
    liveness: Option<Liveness>,
    moves: Vec<Move>,
    effect: Effect,
    rule_bytes: usize,
}

impl Side {
    pub fn new(network: Network, labels: Vec<u32>) -> Self {
        let is_plain = |action: usize| {
            labels[action] == INTERNAL || network.actions[action].parameters.is_empty()
        };
        Self {
            is_plain: network.syncs.iter().map(|sync| sync.action.is_none_or(is_plain)).collect(),
            liveness: has_wide_choices(&network).then(|| Liveness::new(&network)),
            semantics: Semantics::new(network, Solver::new()),
            labels,
            places: Vec::new(),
            steps: Vec::new(),
            faults: Vec::new(),
            ids: HashMap::new(),
            by_message: HashMap::new(),
            moves: Vec::new(),
            effect: Effect::default(),
            rule_bytes: 0,
        }
    }

    pub fn network(&self) -> &Network {
        self.semantics.network()
    }

    pub fn initial_places(&mut self) -> Result<Vec<u32>, Halt> {
        Ok(self.semantics.initial_states()?.iter().map(|state| self.intern(state)).collect())
    }

    fn intern(&mut self, state: &[i64]) -> u32 {
        if let Some(&id) = self.ids.get(state) {
            return id;
        }
        let (state, id): (Rc<[i64]>, _) = (state.into(), self.places.len() as u32);
        self.ids.insert(state.clone(), id);
        self.places.push(Place { state, rules: None, steps: 0..0 });
        id
    }

    #[inline]
    pub fn enter(&mut self, place: u32) -> Result<(), Halt> {
        if self.places[place as usize].rules.is_some() { Ok(()) } else { self.survey(place) }
    }

    fn survey(&mut self, place: u32) -> Result<(), Halt> {
        let state = self.state(place).clone();
        let mut rules = Box::<DelayRules>::default();
        self.semantics.delay_rules(&state, &mut rules)?;
        self.rule_bytes += rules.shrink();
        if !rules.stopped.is_empty() {
            let name = &self.network().name;
            return Err(Halt::limit(format!(
                "`{name}` stops a clock, which cannot be followed exactly"
            )));
        }
        let is_plain = |sync: u32| self.is_plain[sync as usize];
        self.semantics.moves_where(&state, Breadth::Exact, is_plain, &mut self.moves)?;
        let steps = self.add_steps(&state);
        self.steps[steps.start as usize..].sort_by_key(|step| step.label);
        self.places[place as usize] = Place { state, rules: Some(rules), steps };
        Ok(())
    }

    pub fn state(&self, place: u32) -> &Rc<[i64]> {
        &self.places[place as usize].state
    }

    pub fn rules(&self, place: u32) -> &DelayRules {
        self.places[place as usize].rules.as_ref().expect("the place has been entered")
    }

    pub fn run(&self, steps: &Range<u32>) -> &[Step] {
        &self.steps[steps.start as usize..steps.end as usize]
    }

    /// The steps with a label that has no values.
    #[inline]
    pub fn steps_on(&self, place: u32, label: u32) -> Range<u32> {
        let all = &self.places[place as usize].steps;
        let before = self.run(all).partition_point(|step| step.label < label);
        let count = self.run(all)[before..].iter().take_while(|step| step.label == label).count();
        all.start + before as u32..all.start + (before + count) as u32
    }

    pub fn steps_with(&mut self, place: u32, message: Message) -> Result<Range<u32>, Halt> {
        let key = (place, message.action, message.values.clone());
        if let Some(known) = self.by_message.get(&key) {
            return Ok(known.clone());
        }
        let state = self.state(place).clone();
        self.semantics.moves_with(&state, &message, &mut self.moves)?;
        let steps = self.add_steps(&state);
        self.by_message.insert(key, steps.clone());
        Ok(steps)
    }

    fn add_steps(&mut self, state: &[i64]) -> Range<u32> {
        let first = self.steps.len() as u32;
        let (moves, mut effect) =
            (std::mem::take(&mut self.moves), std::mem::take(&mut self.effect));
        for step in &moves {
            let label = self.semantics.action_of(step.sync).map_or(INTERNAL, |it| self.labels[it]);
            let edge = self.written_edge(step);
            // A fault counts only if the clocks let the step be taken.
            if let Err(fault) = self.semantics.fire(state, step, &mut effect) {
                let (guard, target) = (step.guard.clone(), Err(self.faults.len() as u32));
                self.faults.push(fault);
                self.steps.push(Step { label, guard, resets: SmallVec::new(), target, edge });
                continue;
            }
            self.liveness.iter().for_each(|liveness| liveness.clear(&mut effect.state));
            let target = Ok(self.intern(&effect.state));
            for guard in effect.enabling(step).filter_map(tidied) {
                let resets = SmallVec::from_slice(&effect.resets);
                self.steps.push(Step { label, guard, resets, target, edge });
            }
        }
        (self.moves, self.effect) = (moves, effect);
        first..self.steps.len() as u32
    }

    /// The first edge of a move that stands for a line of its own, and not for a whole state.
    fn written_edge(&self, step: &Move) -> EdgeId {
        let is_written = |id: &&EdgeId| {
            let edge = self.semantics.edge(**id);
            self.network().processes[id.process as usize].locations[edge.source as usize].span
                != edge.span
        };
        *step.edges.iter().find(is_written).unwrap_or(&step.edges[0])
    }

    pub fn bytes(&self) -> usize {
        let place =
            size_of::<Place>() + size_of::<DelayRules>() + 8 * self.network().slots.len() + 64;
        self.places.len() * place
            + self.rule_bytes
            + self.steps.capacity() * size_of::<Step>()
            + self.by_message.len() * 80
    }
}

/// Keeps the tightest bound on each difference. `None` if the clause plainly cannot hold.
fn tidied(mut clause: Clause) -> Option<Clause> {
    clause.retain(|it| it.left != it.right && it.left != 0 || it.bound < Bound::LE_ZERO);
    clause.sort_unstable_by_key(|it| (it.left, it.right, it.bound));
    clause.dedup_by_key(|it| (it.left, it.right));
    let clashes = |a: &Constraint| {
        let opposed = |b: &&Constraint| (a.left, a.right) == (b.right, b.left);
        a.right == 0 && a.bound < Bound::LE_ZERO
            || clause.iter().filter(opposed).any(|b| a.bound + b.bound < Bound::LE_ZERO)
    };
    (!clause.iter().any(clashes)).then(|| Clause::from_slice(&clause))
}
