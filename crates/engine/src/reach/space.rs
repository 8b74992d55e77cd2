//! The abstract state space: the successors of the semantics, packed and summarised.

use tioco_model::{Condition, Footprint, Formula, Network, Visitor};
use tioco_solve::Solver;
use tioco_zones::{Dbm, Federation};

use super::abstraction::{Abstraction, Fidelity};
use super::dead_slots::DeadSlots;
use super::layout::Layout;
use super::{Stop, classes, formula};
use crate::Halt;
use crate::semantics::{Breadth, DelayRules, Effect, Move, Semantics};

/// A symbolic state as it is stored.
#[derive(Clone, Default)]
pub(super) struct Image {
    /// The truth of each difference of clocks, then the packed slots.
    pub words: Vec<u64>,
    pub summary: Vec<i64>,
    /// No zone of its discrete state can be larger.
    pub is_universal: bool,
}

/// A symbolic state as it is worked on.
pub(super) struct Unpacked {
    pub state: Vec<i64>,
    pub zone: Dbm,
}

pub(super) struct Space {
    pub semantics: Semantics,
    pub abstraction: Abstraction,
    pub layout: Layout,
    dead: DeadSlots,
    /// Whether a stopwatch has let in states that may not be reachable.
    pub is_approximate: bool,
    /// The moves of the state last expanded, and the index of the one being taken.
    pub moves: Vec<Move>,
    pub taking: Option<usize>,
    rules: DelayRules,
    image: Image,
    /// Working memory, out on loan during an expansion.
    spare: Option<Box<(Effect, Dbm)>>,
}

impl Space {
    /// Rewrites `formulas` to the unit of time that the space uses.
    pub fn new(
        mut network: Network,
        formulas: &mut [&mut Formula],
        fidelity: Fidelity,
        solver: Solver,
    ) -> Self {
        let mut observed: Vec<&mut Condition> = Vec::new();
        formulas.iter_mut().for_each(|own| formula::conditions(own, &mut observed));
        network.coarsen_time_unit(&mut observed);
        classes::keep_representatives(&mut network, &observed);
        let layout = Layout::new(&network);
        let reads =
            Footprint::of(&network, |code| observed.iter().for_each(|own| code.condition(own)));
        let dead = DeadSlots::new(&network, &layout, &reads);
        let semantics = Semantics::new(network, solver);
        Self {
            abstraction: Abstraction::new(&semantics, &observed, fidelity),
            semantics,
            layout,
            dead,
            is_approximate: false,
            moves: Vec::new(),
            taking: None,
            rules: DelayRules::default(),
            image: Image::default(),
            spare: None,
        }
    }

    pub fn network(&self) -> &Network {
        self.semantics.network()
    }

    fn diagonal_words(&self) -> usize {
        self.abstraction.diagonal_count().div_ceil(64)
    }

    /// The number of words of an image that identify its discrete state, and of those that follow.
    pub fn words(&self) -> (usize, usize) {
        (self.diagonal_words() + self.layout.identity, self.layout.words() - self.layout.identity)
    }

    pub fn blank(&self) -> Unpacked {
        let network = self.network();
        Unpacked { state: vec![0; network.slots.len()], zone: Dbm::zero(network.dimension()) }
    }

    /// Fills `unpacked` from the words of an image, and from the summary that `read` fills in.
    #[inline]
    pub fn unpack(
        &mut self,
        words: &[u64],
        read: impl FnOnce(&mut [i64]),
        unpacked: &mut Unpacked,
    ) {
        self.layout.unpack(&words[self.diagonal_words()..], &mut unpacked.state);
        self.abstraction.focus(&self.semantics, &unpacked.state);
        self.image.summary.resize(self.abstraction.shape.entries(), 0);
        read(&mut self.image.summary);
        unpacked.zone.restore(&self.abstraction.shape, &self.image.summary);
        for (index, diagonal) in self.abstraction.live_diagonals() {
            let holds = words[index / 64] >> (index % 64) & 1 == 1;
            unpacked.zone.constrain(if holds { diagonal } else { diagonal.negated() });
        }
    }

    #[inline]
    pub fn pack(&self, state: &[i64], words: &mut [u64]) {
        self.layout.pack(state, words);
        self.dead.clear(state, words);
    }

    /// The part of a zone in which `formula` holds.
    #[inline]
    pub fn holding(
        &mut self,
        formula: &Formula,
        state: &[i64],
        zone: &Dbm,
    ) -> Result<Federation, Stop> {
        let admit = &mut |tested: &[_]| self.abstraction.admit(tested);
        formula::holding(&mut self.semantics, formula, state, zone, admit)
    }

    /// A zone around every valuation that the state last unpacked stands for.
    pub fn enclosure(&mut self, at: &Unpacked) -> Result<Dbm, Halt> {
        let mut zone = at.zone.clone();
        self.abstraction.enclose(&mut zone);
        if let [invariant] = &self.semantics.invariant(&at.state)?[..] {
            zone.constrain_all(invariant);
        }
        Ok(zone)
    }

    /// Gives the images of an initial state.
    pub fn start(
        &mut self,
        state: &[i64],
        avoided: Option<&Formula>,
        found: &mut impl FnMut(&Image),
    ) -> Result<(), Stop> {
        self.abstraction.admit(self.semantics.invariant(state)?.iter().flatten())?;
        self.settle(state, &mut Dbm::zero(self.network().dimension()), avoided, found)
    }

    /// Gives each successor, with its move and that move's index, along which `avoided` is false.
    #[inline]
    pub fn expand(
        &mut self,
        from: &Unpacked,
        avoided: Option<&Formula>,
        mut found: impl FnMut(usize, &Move, &Image),
    ) -> Result<(), Stop> {
        self.semantics.moves(&from.state, Breadth::Exact, &mut self.moves)?;
        self.abstraction.admit(self.moves.iter().flat_map(|step| &step.guard))?;
        let moves = std::mem::take(&mut self.moves);
        let fresh = || Box::new((Effect::default(), from.zone.clone()));
        let mut spare = self.spare.take().unwrap_or_else(fresh);
        let result = moves.iter().enumerate().try_for_each(|(index, step)| {
            self.taking = Some(index);
            self.take(from, step, &mut spare, avoided, &mut |image| found(index, step, image))
        });
        (self.moves, self.spare) = (moves, Some(spare));
        result.inspect(|()| self.taking = None)
    }

    #[inline]
    fn take(
        &mut self,
        from: &Unpacked,
        step: &Move,
        (effect, zone): &mut (Effect, Dbm),
        avoided: Option<&Formula>,
        found: &mut impl FnMut(&Image),
    ) -> Result<(), Stop> {
        if !step.guard.iter().all(|&constraint| from.zone.admits(constraint)) {
            return Ok(());
        }
        zone.copy_from(&from.zone);
        if !zone.constrain_all(&step.guard) {
            return Ok(());
        }
        self.semantics.fire(&from.state, step, effect)?;
        self.abstraction.admit_effect(effect)?;
        if let [invariant] = &effect.invariant[..] {
            effect.reset_zone(zone);
            if zone.constrain_all(invariant) {
                self.settle(&effect.state, zone, avoided, found)?;
            }
            return Ok(());
        }
        let mut parts = Vec::new();
        effect.arrive(zone.clone(), |part| parts.push(part));
        parts.iter_mut().try_for_each(|part| self.settle(&effect.state, part, avoided, found))
    }

    /// Lets time pass from `zone`, which is used up, and gives the images of the result.
    #[inline]
    pub fn settle(
        &mut self,
        state: &[i64],
        zone: &mut Dbm,
        avoided: Option<&Formula>,
        found: &mut impl FnMut(&Image),
    ) -> Result<(), Stop> {
        self.semantics.delay_rules(state, &mut self.rules)?;
        self.abstraction.admit(self.rules.sources())?;
        self.abstraction.focus(&self.semantics, state);
        let mut words = std::mem::take(&mut self.image.words);
        words.resize(self.diagonal_words() + self.layout.words(), 0);
        self.pack(state, &mut words[self.diagonal_words()..]);
        self.image.words = words;
        if avoided.is_none() && (self.rules.frozen || self.rules.is_plain()) {
            self.rules.elapse_plainly(zone);
            self.emit(zone, found);
            return Ok(());
        }
        self.note_stopwatches()?;
        let mut reached = Federation::empty(zone.dim());
        let mut rules = std::mem::take(&mut self.rules);
        match avoided {
            None => rules.elapse(zone.clone(), &mut |zone| reached.add(zone)),
            Some(avoided) => {
                for start in rules.avoid(zone, |future| self.holding(avoided, state, future))? {
                    rules.elapse(start, &mut |zone| reached.add(zone));
                }
            }
        }
        self.rules = rules;
        reached.iter().for_each(|zone| self.emit(zone, found));
        Ok(())
    }

    fn note_stopwatches(&mut self) -> Result<(), Halt> {
        if self.rules.stopped.is_empty() || self.rules.frozen {
            return Ok(());
        }
        self.is_approximate = true;
        match self.abstraction.diagonal_count() {
            0 => Ok(()),
            _ => Err(Halt::limit(
                "stopwatches cannot be analysed together with differences of clocks",
            )),
        }
    }

    #[inline]
    fn emit(&mut self, zone: &Dbm, found: &mut impl FnMut(&Image)) {
        if self.abstraction.diagonal_count() > 0 {
            return self.emit_split(zone, found);
        }
        zone.summarise(&self.abstraction.shape, &mut self.image.summary);
        self.image.is_universal = self.abstraction.shape.is_universal(&self.image.summary);
        found(&self.image);
    }

    /// Splits the zone so that each part is on one side of every difference that is still tested.
    #[inline(never)]
    fn emit_split(&mut self, zone: &Dbm, found: &mut impl FnMut(&Image)) {
        let mut parts = vec![zone.clone()];
        for (_, diagonal) in self.abstraction.live_diagonals() {
            for index in 0..parts.len() {
                if parts[index].admits(diagonal) && !parts[index].satisfies(diagonal) {
                    let mut outside = parts[index].clone();
                    outside.constrain(diagonal.negated());
                    parts[index].constrain(diagonal);
                    parts.push(outside);
                }
            }
        }
        let words = self.diagonal_words();
        for part in parts {
            self.image.words[..words].fill(0);
            for (index, diagonal) in self.abstraction.live_diagonals() {
                self.image.words[index / 64] |= u64::from(part.satisfies(diagonal)) << (index % 64);
            }
            part.summarise(&self.abstraction.shape, &mut self.image.summary);
            found(&self.image);
        }
    }
}
