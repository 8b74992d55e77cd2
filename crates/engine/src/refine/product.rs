//! The steps that an implementation, a specification and an environment take together.

use std::collections::BTreeSet;
use std::ops::Range;

use hashbrown::HashMap;
use tioco_model::time::gcd;
use tioco_model::{
    Access, Action, ActionId, Clock, ClockRef, Direction, Message, Network, Reset, Values,
    VisitorMut,
};
use tioco_zones::{Dbm, Federation};

use super::probe::Probe;
use super::side::{INTERNAL, Side, Step};
use crate::Halt;
use crate::reach::keep_representatives_beside;

pub const IMPLEMENTATION: usize = 0;
pub const SPECIFICATION: usize = 1;
pub const ENVIRONMENT: usize = 2;

const MAX_STARTS: usize = 1 << 20;

/// A place of each side.
pub type Key = [u32; 3];
/// A step of each side, or [`STAYS`].
pub type Choice = [u32; 3];
pub const STAYS: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    /// An input that the implementation lacks is a fault. An action that only one side has leaves
    /// the other where it is.
    Refinement,
    /// An input that the implementation lacks is ignored by it. Only the specification's inputs
    /// are sent, and only its outputs allowed.
    Tioco,
}

/// An action, under one number for all sides.
pub struct Label {
    pub action: Action,
    pub known: [Option<ActionId>; 3],
    /// The side whose steps say when it can happen.
    leader: Option<usize>,
}

/// A message or an internal step, with the steps that each side has for it.
#[derive(Clone)]
pub struct Offer {
    pub label: u32,
    pub values: Values,
    pub leader: usize,
    pub steps: [Range<u32>; 3],
}

pub enum Meeting {
    /// The sides move together from these valuations.
    Moves(Choice, Dbm),
    /// From these valuations, this step of the leader finds no partner.
    Unmatched(u32, Dbm),
}

pub struct Product {
    pub sides: [Side; 3],
    pub labels: Vec<Label>,
    pub relation: Relation,
    /// The last clock belongs to no side, and measures single delays.
    pub dim: usize,
    has_environment: bool,
    probes: Vec<Probe>,
    valued: HashMap<Key, Vec<Offer>>,
    valued_count: usize,
}

struct Shift(u32);

impl VisitorMut for Shift {
    fn on_clock(&mut self, clock: &mut ClockRef, _: Access) {
        clock.base += self.0;
    }
}

impl Product {
    /// The caller has checked that actions of the same name fit.
    pub fn new(
        implementation: Network,
        specification: Option<Network>,
        environment: Option<Network>,
        relation: Relation,
    ) -> Result<Self, Halt> {
        let has_environment = environment.is_some();
        let nothing = || Network {
            time_unit: implementation.time_unit,
            ..Network::new("", &implementation.span)
        };
        let (mut specification, environment) =
            (specification.unwrap_or_else(nothing), environment.unwrap_or_else(nothing));
        keep_representatives_beside(&mut specification, [&implementation, &environment]);
        let mut networks = [implementation, specification, environment];
        let unit = networks.iter().fold(0, |unit, network| gcd(unit, network.time_unit));
        let mut clocks = Vec::new();
        for network in &mut networks {
            network.refine_time_unit(unit);
            if !network.clocks.is_empty() {
                Shift(clocks.len() as u32).network(network);
                clocks.append(&mut network.clocks);
            }
        }
        clocks.push(Clock { name: "delay".into(), span: networks[0].span.clone() });
        networks.iter_mut().for_each(|network| network.clocks.clone_from(&clocks));
        let (mut labels, mut numbers, mut index) = (Vec::new(), HashMap::new(), 0);
        let sides = networks.map(|network| {
            let own = label_actions(&network, index, &mut labels, &mut numbers);
            index += 1;
            Side::new(network, own)
        });
        for label in &mut labels {
            label.leader = label.choose_leader(relation, has_environment);
        }
        let mut probes = Vec::new();
        for leader in [IMPLEMENTATION, SPECIFICATION] {
            probes.extend(Probe::new(&sides, leader, |it| {
                labels[it as usize].leader == Some(leader)
            })?);
        }
        let (dim, valued) = (clocks.len() + 1, HashMap::new());
        Ok(Self { sides, labels, relation, dim, has_environment, probes, valued, valued_count: 0 })
    }

    pub fn has_environment(&self) -> bool {
        self.has_environment
    }

    /// The initial places; of the specification's, at most two.
    pub fn starts(&mut self) -> Result<Vec<Key>, Halt> {
        let [implemented, specified, around] = self.sides.each_mut().map(Side::initial_places);
        let (implemented, specified, around) = (implemented?, specified?, around?);
        if implemented.len() * around.len() > MAX_STARTS {
            return Err(Halt::limit(format!("there are more than {MAX_STARTS} initial states")));
        }
        let mut starts = Vec::new();
        for &specified in specified.iter().take(2) {
            for &first in &implemented {
                starts.extend(around.iter().map(|&last| [first, specified, last]));
            }
        }
        Ok(starts)
    }

    pub fn enter(&mut self, key: Key) -> Result<(), Halt> {
        self.sides.iter_mut().zip(key).try_for_each(|(side, place)| side.enter(place))
    }

    pub fn is_input(&self, label: u32) -> bool {
        label != INTERNAL && self.labels[label as usize].action.direction == Direction::Input
    }

    /// Replaces the contents of `offers` with all that can happen at `key`.
    pub fn offers(&mut self, key: Key, offers: &mut Vec<Offer>) -> Result<(), Halt> {
        offers.clear();
        for (leader, side) in self.sides.iter().enumerate() {
            let all = &side.places[key[leader] as usize].steps;
            let mut end = all.start;
            for run in side.run(all).chunk_by(|a, b| a.label == b.label) {
                let (label, own) = (run[0].label, end..end + run.len() as u32);
                end = own.end;
                let known = match self.labels.get(label as usize) {
                    Some(label) if label.leader == Some(leader) => label.known,
                    None if leader != SPECIFICATION => [None; 3],
                    _ => continue,
                };
                let steps = std::array::from_fn(|side| match known[side] {
                    _ if side == leader => own.clone(),
                    Some(_) => self.sides[side].steps_on(key[side], label),
                    None => 0..0,
                });
                offers.push(Offer { label, values: Values::new(), leader, steps });
            }
        }
        if !self.probes.is_empty() {
            if !self.valued.contains_key(&key) {
                let valued = self.valued_offers(key)?;
                self.valued_count += valued.len() + 1;
                self.valued.insert(key, valued);
            }
            offers.extend_from_slice(&self.valued[&key]);
        }
        Ok(())
    }

    fn valued_offers(&mut self, key: Key) -> Result<Vec<Offer>, Halt> {
        let mut messages = BTreeSet::new();
        for probe in &mut self.probes {
            probe.messages(&self.sides, &key, &mut messages)?;
        }
        let mut offers = Vec::new();
        for (label, values) in messages {
            let Label { known, leader: Some(leader), .. } = self.labels[label as usize] else {
                continue;
            };
            let mut steps = [0..0, 0..0, 0..0];
            for (side, action) in known.into_iter().enumerate() {
                if let Some(action) = action {
                    let message = Message { action, values: values.clone() };
                    steps[side] = self.sides[side].steps_with(key[side], message)?;
                }
            }
            offers.push(Offer { label, values, leader, steps });
        }
        Ok(offers)
    }

    /// Gives every way in which an offer works out within a zone.
    pub fn meet(&self, key: Key, offer: &Offer, zone: &Dbm, meetings: &mut Vec<Meeting>) {
        for lead in offer.steps[offer.leader].clone() {
            let Some(zone) = self.sides[offer.leader].steps[lead as usize].within(zone) else {
                continue;
            };
            let mut choice = [STAYS; 3];
            choice[offer.leader] = lead;
            if offer.label == INTERNAL {
                meetings.push(Meeting::Moves(choice, zone));
            } else if self.is_input(offer.label) {
                self.with_environment(offer, choice, zone, |choice, zone| {
                    self.answer(key, offer, choice, zone, &mut |meeting| meetings.push(meeting))
                });
            } else {
                self.answer(key, offer, choice, zone, &mut |meeting| match meeting {
                    Meeting::Moves(choice, zone) => {
                        self.with_environment(offer, choice, zone, |choice, zone| {
                            meetings.push(Meeting::Moves(choice, zone))
                        })
                    }
                    unmatched => meetings.push(unmatched),
                });
            }
        }
    }

    #[inline]
    fn with_environment(
        &self,
        offer: &Offer,
        mut choice: Choice,
        zone: Dbm,
        mut next: impl FnMut(Choice, Dbm),
    ) {
        if self.labels[offer.label as usize].known[ENVIRONMENT].is_none() {
            return next(choice, zone);
        }
        for step in offer.steps[ENVIRONMENT].clone() {
            if let Some(zone) = self.sides[ENVIRONMENT].steps[step as usize].within(&zone) {
                choice[ENVIRONMENT] = step;
                next(choice, zone);
            }
        }
    }

    fn answer(
        &self,
        key: Key,
        offer: &Offer,
        choice: Choice,
        zone: Dbm,
        found: &mut impl FnMut(Meeting),
    ) {
        let partner = if offer.leader == IMPLEMENTATION { SPECIFICATION } else { IMPLEMENTATION };
        let is_known = self.labels[offer.label as usize].known[partner].is_some();
        if !is_known && (self.relation == Relation::Refinement || partner == IMPLEMENTATION) {
            return found(Meeting::Moves(choice, zone));
        }
        let answers = self.sides[partner].run(&offer.steps[partner]);
        let with = |step: u32| {
            std::array::from_fn(|side| if side == partner { step } else { choice[side] })
        };
        let covers = |step: &Step| step.guard.iter().all(|&constraint| zone.satisfies(constraint));
        let is_covered = answers.iter().any(covers);
        if is_covered && answers.len() == 1 {
            return found(Meeting::Moves(with(offer.steps[partner].start), zone));
        }
        for (step, answer) in offer.steps[partner].clone().zip(answers) {
            answer
                .within(&zone)
                .into_iter()
                .for_each(|part| found(Meeting::Moves(with(step), part)));
        }
        if is_covered {
            return;
        }
        let mut rest = Federation::from(zone);
        answers.iter().for_each(|answer| rest.subtract_constraints(&answer.guard));
        if partner == IMPLEMENTATION && !rest.is_empty() {
            self.drop_fleeting(key, &mut rest);
        }
        for part in rest {
            found(match (partner, self.relation) {
                (IMPLEMENTATION, Relation::Tioco) => Meeting::Moves(choice, part),
                _ => Meeting::Unmatched(choice[offer.leader], part),
            });
        }
    }

    /// An input waits for the internal steps of the implementation that must happen at once.
    fn drop_fleeting(&self, key: Key, valuations: &mut Federation) {
        let (side, place) = (&self.sides[IMPLEMENTATION], key[IMPLEMENTATION]);
        for step in side.run(&side.steps_on(place, INTERNAL)) {
            let enabled: Vec<_> = valuations.iter().filter_map(|zone| step.within(zone)).collect();
            for zone in enabled {
                let waiting = side.rules(place).can_wait(&zone);
                let mut fleeting = Federation::from(zone);
                fleeting.subtract(&waiting);
                valuations.subtract(&fleeting);
            }
        }
    }

    /// Two steps of a side for the offer that differ in their effect, and where both can be taken.
    pub fn rivals(&self, side: usize, offer: &Offer, zone: &Dbm) -> Option<([u32; 2], Dbm)> {
        let (range, steps) = (&offer.steps[side], &self.sides[side].steps);
        let pairs = range
            .clone()
            .flat_map(|second| (range.start..second).map(move |first| [first, second]));
        { pairs }.find_map(|pair| {
            let [first, second] = pair.map(|step| &steps[step as usize]);
            if first.has_effect_of(second) || first.target.is_err() || second.target.is_err() {
                return None;
            }
            Some((pair, second.within(&first.within(zone)?)?))
        })
    }

    pub fn chosen(&self, choice: Choice) -> impl Iterator<Item = (usize, &Step)> {
        let moving = choice.into_iter().enumerate().filter(|&(_, step)| step != STAYS);
        moving.map(|(side, step)| (side, &self.sides[side].steps[step as usize]))
    }

    pub fn resets(&self, choice: Choice) -> impl Iterator<Item = &Reset> {
        self.chosen(choice).flat_map(|(_, step)| &step.resets)
    }

    /// Where a choice leads; `zone` gets its resets.
    pub fn take(&self, mut key: Key, choice: Choice, zone: &mut Dbm) -> Result<Key, Halt> {
        for (side, step) in self.chosen(choice) {
            key[side] =
                step.target.map_err(|fault| self.sides[side].faults[fault as usize].clone())?;
            for reset in &step.resets {
                zone.assign(reset.clock as usize, reset.source as usize, reset.value);
            }
        }
        Ok(key)
    }

    pub fn bytes(&self) -> usize {
        self.sides.iter().map(Side::bytes).sum::<usize>() + self.valued_count * size_of::<Offer>()
    }
}

impl Label {
    fn choose_leader(&self, relation: Relation, has_environment: bool) -> Option<usize> {
        let [implemented, specified, in_environment] = self.known.map(|known| known.is_some());
        match self.action.direction {
            Direction::Input if has_environment && !in_environment => None,
            Direction::Input if specified => Some(SPECIFICATION),
            Direction::Input if relation == Relation::Tioco => None,
            _ => implemented.then_some(IMPLEMENTATION),
        }
    }
}

fn label_actions(
    network: &Network,
    side: usize,
    labels: &mut Vec<Label>,
    numbers: &mut HashMap<String, u32>,
) -> Vec<u32> {
    let label = |(id, action): (usize, &Action)| {
        if !action.is_visible() {
            return INTERNAL;
        }
        let number = *numbers.entry_ref(&action.name).or_insert_with(|| {
            labels.push(Label { action: action.clone(), known: [None; 3], leader: None });
            labels.len() as u32 - 1
        });
        labels[number as usize].known[side] = Some(id);
        number
    };
    network.actions.iter().enumerate().map(label).collect()
}
