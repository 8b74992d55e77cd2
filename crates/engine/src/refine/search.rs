//! The breadth-first search of a product.

use tioco_model::Diagnostic;
use tioco_zones::{Dbm, Federation};

use super::game::Game;
use super::product::{Choice, IMPLEMENTATION, Key, Meeting, Offer, Product, SPECIFICATION, STAYS};
use super::side::INTERNAL;
use super::store::{Abstraction, ROOT, Store};
use crate::Halt;
use crate::reach::{Limits, Progress};

/// What a search looks for, besides what the specification does not allow.
pub enum Goal<'a> {
    Nothing,
    /// Everything is input-enabled and consistent, so it is enough that the implementation can
    /// be simulated, and nothing can go wrong once the specification allows everything.
    Simulation,
    /// A choice that an observer of the implementation cannot follow.
    Ambiguity,
    /// Notes in [`Search::met_stuck`] whether the implementation can get stuck; `true` stops there.
    AnyStuck(bool),
    /// A stuck state that the implementation cannot avoid.
    Losing(&'a Game),
    /// Records the moves, to solve the game.
    Recording(&'a mut Game),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// An output that the specification, or an input that the implementation, does not have.
    Unmatched,
    Overrun,
    Ambiguous,
    Stuck,
}

/// A fault, and the way to it.
pub struct Finding {
    pub fault: Fault,
    pub start: Key,
    pub choices: Vec<Choice>,
}

pub struct Search<'a> {
    product: &'a mut Product,
    goal: Goal<'a>,
    store: Store,
    /// The first choice of the specification that kept the search from going on.
    pub not_exact: Option<Diagnostic>,
    pub met_stuck: bool,
    reached: Vec<Dbm>,
}

impl<'a> Search<'a> {
    pub fn new(product: &'a mut Product, goal: Goal<'a>) -> Self {
        let abstraction = match goal {
            Goal::Simulation => Abstraction::Simulation,
            Goal::Recording(_) => Abstraction::Covering,
            _ => Abstraction::Bisimulation,
        };
        let store = Store::new(product, abstraction);
        Self { product, goal, store, not_exact: None, met_stuck: false, reached: Vec::new() }
    }

    pub fn run(&mut self, limits: &mut Limits) -> Result<Option<Finding>, Halt> {
        limits.pace_for(self.product.sides[IMPLEMENTATION].network());
        let starts = self.product.starts()?;
        if starts.iter().any(|start| start[SPECIFICATION] != starts[0][SPECIFICATION]) {
            let span = self.product.sides[SPECIFICATION].network().span.clone();
            self.note_not_exact(|error| error.at(&span, "it has several initial states"));
            return Ok(None);
        }
        for start in starts {
            if self.arrive(start, Dbm::zero(self.product.dim), (ROOT, [STAYS; 3]))? {
                return Ok(Some(Finding { fault: Fault::Overrun, start, choices: Vec::new() }));
            }
        }
        let (mut zone, mut offers, mut meetings) =
            (Dbm::zero(self.product.dim), Vec::new(), Vec::new());
        let mut node = 0;
        while (node as usize) < self.store.nodes.len() {
            limits.spend(1 + offers.len(), || self.progress(node as usize))?;
            if self.store.load(node, &mut zone)
                && let Some(finding) = self.expand(node, &zone, &mut offers, &mut meetings)?
            {
                return Ok(Some(finding));
            }
            node += 1;
        }
        Ok(None)
    }

    fn progress(&self, visited: usize) -> Progress {
        let recorded = if let Goal::Recording(game) = &self.goal { game.bytes() } else { 0 };
        let (states, bytes) =
            (self.store.nodes.len(), self.store.bytes() + self.product.bytes() + recorded);
        Progress { states, visited, waiting: states - visited, bytes }
    }

    fn note_not_exact(&mut self, locate: impl FnOnce(Diagnostic) -> Diagnostic) {
        let name = &self.product.sides[SPECIFICATION].network().name;
        let message = || format!("the specification `{name}` is not deterministic");
        self.not_exact.get_or_insert_with(|| locate(Diagnostic::error(message())));
    }

    fn span_of(&self, step: u32) -> tioco_model::Span {
        let side = &self.product.sides[SPECIFICATION];
        side.semantics.edge(side.steps[step as usize].edge).span.clone()
    }

    fn expand(
        &mut self,
        node: u32,
        zone: &Dbm,
        offers: &mut Vec<Offer>,
        meetings: &mut Vec<Meeting>,
    ) -> Result<Option<Finding>, Halt> {
        let key = self.store.key(node);
        self.product.offers(key, offers)?;
        if let Some(fault) = self.inspect(key, offers, zone) {
            return Ok(Some(self.finding(fault, node, None)));
        }
        for offer in &*offers {
            meetings.clear();
            self.product.meet(key, offer, zone, meetings);
            if meetings.len() > 1
                && let Some((pair, _)) = self.product.rivals(SPECIFICATION, offer, zone)
                && pair.iter().all(|&step| meetings.iter().any(|it| it.takes(step)))
            {
                let [first, second] = pair.map(|step| self.span_of(step));
                self.note_not_exact(|it| {
                    it.at(&second, "this edge").at(&first, "is enabled together with this one")
                });
                continue;
            }
            for meeting in meetings.drain(..) {
                let Meeting::Moves(choice, mut part) = meeting else {
                    return Ok(Some(self.finding(Fault::Unmatched, node, None)));
                };
                let before = matches!(self.goal, Goal::Recording(_)).then(|| part.clone());
                let target = self.product.take(key, choice, &mut part)?;
                if let (Goal::Recording(game), Some(before)) = (&mut self.goal, before) {
                    game.add_move(key, choice, target, self.product.is_input(offer.label), before);
                }
                let is_idle = target == key && self.product.resets(choice).next().is_none();
                if !is_idle && self.arrive(target, part, (node, choice))? {
                    return Ok(Some(self.finding(Fault::Overrun, node, Some(choice))));
                }
            }
        }
        Ok(None)
    }

    fn inspect(&mut self, key: Key, offers: &[Offer], zone: &Dbm) -> Option<Fault> {
        match &mut self.goal {
            Goal::Nothing | Goal::Simulation => None,
            Goal::Ambiguity => self.product.ambiguity(offers, zone).map(|_| Fault::Ambiguous),
            Goal::AnyStuck(stops) => {
                self.met_stuck =
                    self.met_stuck || !self.product.stuck(key, offers, zone).is_empty();
                (*stops && self.met_stuck).then_some(Fault::Stuck)
            }
            Goal::Losing(_) => {
                (!self.product.stuck(key, offers, zone).is_empty()).then_some(Fault::Stuck)
            }
            Goal::Recording(game) => {
                game.add_zone(key, zone.clone());
                None
            }
        }
    }

    /// Stores what an entry leads to by delays. Tells whether the specification forbids one.
    fn arrive(&mut self, key: Key, entry: Dbm, origin: (u32, Choice)) -> Result<bool, Halt> {
        self.product.enter(key)?;
        match &self.goal {
            Goal::Simulation if self.product.allows_everything(key) => return Ok(false),
            Goal::Losing(game) if !game.loses_somewhere(key, &entry) => return Ok(false),
            _ => {}
        }
        self.reached.clear();
        self.product.elapse(key, &entry, &mut self.reached);
        let side = &self.product.sides[SPECIFICATION];
        let is_enabled = |&step: &u32| {
            self.reached.iter().any(|it| side.steps[step as usize].within(it).is_some())
        };
        if let Some(step) = side.steps_on(key[SPECIFICATION], INTERNAL).find(is_enabled) {
            let span = self.span_of(step);
            self.note_not_exact(|error| error.at(&span, "this step cannot be seen"));
            return Ok(false);
        }
        // A zone that is covered has the delays of one that was checked.
        let mut is_new = false;
        for zone in &self.reached {
            is_new |= self.store.add(self.product, key, zone, origin);
        }
        Ok(is_new && self.product.overruns_any(key, &entry, &self.reached))
    }

    fn finding(&self, fault: Fault, mut node: u32, last: Option<Choice>) -> Finding {
        let mut choices = Vec::from_iter(last);
        while self.store.nodes[node as usize].parent != ROOT {
            choices.push(self.store.nodes[node as usize].choice);
            node = self.store.nodes[node as usize].parent;
        }
        choices.reverse();
        Finding { fault, start: self.store.key(node), choices }
    }
}

impl Meeting {
    fn takes(&self, specified: u32) -> bool {
        matches!(self, Self::Moves(choice, _) if choice[SPECIFICATION] == specified)
    }
}

impl Product {
    /// An internal step of the implementation or two rival steps, and where they can be taken.
    pub fn ambiguity<'a>(
        &self,
        offers: &'a [Offer],
        zone: &Dbm,
    ) -> Option<(&'a Offer, Vec<u32>, Dbm)> {
        offers.iter().find_map(|offer| {
            if offer.label != INTERNAL {
                let (pair, zone) = self.rivals(IMPLEMENTATION, offer, zone)?;
                return Some((offer, pair.to_vec(), zone));
            }
            let steps = &self.sides[IMPLEMENTATION].steps;
            let mut own = offer.steps[IMPLEMENTATION].clone();
            own.find_map(|step| Some((offer, vec![step], steps[step as usize].within(zone)?)))
        })
    }

    /// Whether the specification stays where it is, whatever happens and whenever.
    fn allows_everything(&self, key: Key) -> bool {
        let (side, place) = (&self.sides[SPECIFICATION], key[SPECIFICATION]);
        let (rules, steps) = (side.rules(place), side.run(&side.places[place as usize].steps));
        steps.iter().all(|step| step.target == Ok(place) && step.guard.is_empty())
            && steps.chunk_by(|a, b| a.label == b.label).count() == side.labels.len()
            && rules.is_plain()
            && !rules.frozen
            && rules.invariant.is_empty()
    }
}

/// The first zone of a federation.
pub fn any_of(valuations: Federation) -> Option<Dbm> {
    valuations.into_iter().next()
}
