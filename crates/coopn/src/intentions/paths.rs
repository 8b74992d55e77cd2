//! Variables over paths. One that is free stands for the traces that the model can take.

use foldhash::{HashMap, HashSet};
use smallvec::{SmallVec, smallvec};

use super::expand::occurrences;
use super::walk::{Flow, Leaf, Walk};
use super::{Edges, Engine, Model};
use crate::rewrite::{count, native};
use crate::{Head, Signature, Stop, Store, Term, VarId};

/// The most edges of one state that are listed.
const MAX_EDGES: usize = 50_000;
const MAX_LISTED_STATES: usize = 100_000;
const MAX_ENDINGS: usize = 10_000;

/// The value of each measure that a condition takes of a path.
type Size = SmallVec<[i64; 2]>;

/// A free variable, while it grows.
struct Growth<'a, S> {
    variable: VarId,
    rest: &'a Term,
    truth: bool,
    /// As it was before the first event.
    entry: &'a Store,
    events: Vec<Term>,
    measures: Vec<Head>,
    /// Nothing but its size and the state after it matters to the rest of the pattern.
    is_forgettable: bool,
    may_grow: HashMap<Size, bool>,
    /// From here no test follows; from here none follows if the path ends.
    barren: HashSet<(S, Size)>,
    no_ending: HashSet<(S, Size)>,
    /// From here one test follows if the path ends: its leaf, and its formula with the path left open.
    endings: HashMap<(S, Size), (Leaf<S>, Term)>,
    /// Where one test is enough: the length being tried, and how many were found before.
    deepening: Option<(usize, u64)>,
    is_cut: bool,
}

impl<M: Model> Walk<'_, '_, M> {
    pub(super) fn path(
        &mut self,
        written: &Term,
        rest: &Term,
        state: Option<&M::State>,
        truth: bool,
        store: &Store,
    ) -> Flow {
        let value = self.engine.logic.resolve(store, written)?;
        let Some(variable) = value.variable() else {
            return self.follow([&value, written], rest, state, truth, store);
        };
        let (mut measures, mut is_counted) = (vec![Head::Depth, Head::Events], true);
        store.pending().iter().for_each(|condition| {
            is_counted &= is_only_counted(condition, variable, &mut measures)
        });
        let is_classed = self.pattern.per_class.contains(&variable);
        let is_forgettable =
            is_counted && !is_classed && occurrences(&self.pattern.formula, written) == 1;
        let size = smallvec![0; measures.len()];
        let (events, may_grow, barren, no_ending, endings) = Default::default();
        let mut growth = Growth {
            variable,
            rest,
            truth,
            entry: store,
            events,
            measures,
            is_forgettable,
            may_grow,
            barren,
            no_ending,
            endings,
            deepening: None,
            is_cut: false,
        };
        if !is_counted {
            growth.measures.clear();
        }
        let ahead = || self.agenda.iter().map(|own| &own.0).chain([written, rest]);
        if self.choices.is_some()
            || self.pattern.per_class.iter().any(|&own| ahead().any(|term| term.mentions(own)))
        {
            return self.grow(&mut growth, state, store, &size);
        }
        // The classes are settled, so one short path will do.
        for length in 0.. {
            (growth.deepening, growth.is_cut) = (Some((length, self.found)), false);
            growth.barren.clear();
            let (found, goes_on) = (self.found, self.grow(&mut growth, state, store, &size)?);
            if !goes_on || self.found > found || !growth.is_cut {
                return Ok(goes_on);
            }
        }
        unreachable!("a path has a bound")
    }

    /// Along a path that has a value.
    fn follow(
        &mut self,
        [value, written]: [&Term; 2],
        rest: &Term,
        state: Option<&M::State>,
        truth: bool,
        store: &Store,
    ) -> Flow {
        let (Some(Head::Then), [event, tail]) = (value.head(), value.arguments()) else {
            return self.formula(
                &native(Head::Concat, [value.clone(), rest.clone()].into())?,
                state,
                truth,
                store,
            );
        };
        self.event([event, written], state, truth, store, &mut |walk, state, store| {
            walk.follow([tail, written], rest, state, truth, store)
        })
    }

    fn grow(
        &mut self,
        growth: &mut Growth<M::State>,
        state: Option<&M::State>,
        store: &Store,
        size: &Size,
    ) -> Flow {
        if growth.deepening.is_some_and(|own| self.found > own.1) {
            return Ok(true);
        }
        let is_listable = growth.truth && !self.pattern.per_class.contains(&growth.variable);
        let known = state
            .filter(|_| is_listable)
            .map(|own| self.engine.model.known(own, store))
            .transpose()?
            .flatten();
        let key = known
            .clone()
            .filter(|_| growth.is_forgettable && store.is_same(growth.entry))
            .map(|own| (own, size.clone()));
        if key.as_ref().is_some_and(|key| growth.barren.contains(key)) {
            return Ok(true);
        }
        self.spend()?;
        let (found, length) = (self.found, growth.events.len());
        if growth.deepening.is_none_or(|own| own.0 == length)
            && !key.as_ref().is_some_and(|key| growth.no_ending.contains(key))
        {
            if !self.end(growth, key.as_ref(), state, store)? {
                return Ok(false);
            }
            growth.no_ending.extend(key.clone().filter(|_| self.found == found));
        }
        if self.may_grow(growth, store, size)? {
            if growth.deepening.is_some_and(|own| own.0 == length) {
                growth.is_cut = true;
            } else if !self.extend(growth, state, known, store, size)? {
                return Ok(false);
            }
        }
        growth.barren.extend(key.filter(|_| self.found == found));
        Ok(true)
    }

    /// Ends the path here, and walks the rest of the pattern unless it is known where that leads.
    fn end(
        &mut self,
        growth: &mut Growth<M::State>,
        key: Option<&(M::State, Size)>,
        state: Option<&M::State>,
        store: &Store,
    ) -> Flow {
        if let Some((leaf, open)) = key.and_then(|key| growth.endings.get(key)) {
            let formula = open.replaced(&mut |part| match (part.head(), part.arguments()) {
                (Some(Head::Concat), [_, rest]) => Some(Term::path(&growth.events, rest.clone())),
                (None, _) => Some(Term::path(&growth.events, Term::atom(Head::True))),
                _ => None,
            });
            return self.arrive(Leaf { formula: Some(formula), ..leaf.clone() });
        }
        let (mut ended, visits) = (store.clone(), self.visits);
        ended.bind(growth.variable, Term::path(&growth.events, Term::atom(Head::True)));
        let Some(ended) = self.engine.logic.propagate(ended)? else { return Ok(true) };
        let goes_on = self.formula(growth.rest, state, growth.truth, &ended)?;
        let is_single = self.choices.is_some() && self.visits == visits + 1;
        if let Some(key) = key.filter(|_| is_single && growth.endings.len() < MAX_ENDINGS)
            && let Some(leaf) = self.last.take()
            && leaf.formula.is_none()
            && leaf.store.is_unconstrained()
        {
            let without = leaf.store.without(growth.variable);
            let open = self.engine.logic.resolve(&without, &self.pattern.formula)?;
            if Term::variables_of([&open]) == [growth.variable] {
                growth.endings.insert(key.clone(), (leaf, open));
            }
        }
        Ok(goes_on)
    }

    fn extend(
        &mut self,
        growth: &mut Growth<M::State>,
        state: Option<&M::State>,
        known: Option<M::State>,
        store: &Store,
        size: &Size,
    ) -> Flow {
        let (variable, truth) = (Term::Var(growth.variable), growth.truth);
        let mut take = |walk: &mut Self, event: Term, state: Option<&M::State>, store: &Store| {
            let size = growth
                .measures
                .iter()
                .zip(size)
                .map(|(&measure, own)| own + count(measure, &event).unwrap_or(0))
                .collect();
            growth.events.push(event);
            let goes_on = walk.grow(growth, state, store, &size);
            growth.events.pop();
            goes_on
        };
        if let Some(edges) = known.map(|own| self.engine.edges(&own)).transpose()?.flatten() {
            for (event, state) in edges.iter() {
                if !take(self, event.clone(), Some(state), store)? {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        let mut store = store.clone();
        let event =
            Term::event(store.fresh(Signature::STIMULUS), store.fresh(Signature::OBSERVATION));
        self.event([&event, &variable], state, truth, &store, &mut |walk, state, store| {
            let event = walk.engine.logic.resolve(store, &event)?;
            take(walk, event, state, store)
        })
    }

    /// Whether the conditions may hold for a longer path.
    fn may_grow(
        &mut self,
        growth: &mut Growth<M::State>,
        store: &Store,
        size: &Size,
    ) -> Result<bool, Stop> {
        let is_counted = !growth.measures.is_empty();
        if let Some(&known) = growth.may_grow.get(size).filter(|_| is_counted) {
            return Ok(known);
        }
        // Without the data, the answer holds for every path of this size.
        let bare = |event: &Term| {
            let calls =
                event.arguments()[0].parts(Head::Par).iter().filter_map(Term::head).map(Term::atom);
            Term::event(Term::join(Head::Par, calls), Term::null())
        };
        let (mut store, events) = if is_counted {
            (growth.entry.clone(), growth.events.iter().map(bare).collect())
        } else {
            (store.clone(), growth.events.clone())
        };
        let tail = store.fresh(Signature::FORMULA);
        store.bind(growth.variable, Term::path(&events, tail.clone()));
        let longer =
            self.engine.logic.propagate(store)?.map(|store| {
                self.engine.logic.may_reach(&store, Term::app(Head::Depth, [tail]), 1)
            });
        let may_grow = longer.transpose()? == Some(true);
        growth.may_grow.insert(size.clone(), may_grow);
        Ok(may_grow)
    }
}

/// Whether a condition asks only for the sizes of a path. Adds the measures that it takes.
fn is_only_counted(condition: &Term, path: VarId, measures: &mut Vec<Head>) -> bool {
    match condition.head() {
        _ if !condition.mentions(path) => true,
        Some(Head::Depth | Head::Events | Head::IsSequence | Head::IsPositive) => true,
        Some(measure @ Head::Occurrences(_)) => {
            measures.extend((!measures.contains(&measure)).then_some(measure));
            true
        }
        Some(_) => condition.arguments().iter().all(|own| is_only_counted(own, path, measures)),
        None => false,
    }
}

impl<M: Model> Engine<'_, M> {
    /// Every event of a known state, unless there are too many.
    fn edges(&mut self, state: &M::State) -> Result<Option<Edges<M::State>>, Stop> {
        if let Some(known) = self.edges.get(state) {
            return Ok(known.clone());
        }
        let edges = match self.list_edges(state) {
            Err(Stop::Endless(_)) => None,
            other => other?,
        };
        if self.edges.len() == MAX_LISTED_STATES {
            self.edges.clear();
        }
        self.edges.insert(state.clone(), edges.clone());
        Ok(edges)
    }

    fn list_edges(&mut self, state: &M::State) -> Result<Option<Edges<M::State>>, Stop> {
        let mut empty = Store::default();
        let open = empty.fresh(Signature::STIMULUS);
        let (mut stimuli, mut seen) = (Vec::new(), HashSet::default());
        for store in self.spell_out(&open, &empty, false)? {
            let call = self.logic.resolve(&store, &open)?;
            for outcome in
                self.model.step(state, &Term::event(call.clone(), Term::null()), &store)?
            {
                let is_whole = self.logic.solutions(
                    outcome.store,
                    std::slice::from_ref(&call),
                    &mut |logic, store| {
                        let stimulus = logic.resolve(&store, &call)?;
                        stimuli.extend(seen.insert(stimulus.clone()).then_some(stimulus));
                        Ok(stimuli.len() <= MAX_EDGES)
                    },
                )?;
                if !is_whole {
                    return Ok(None);
                }
            }
        }
        let (mut edges, mut seen) = (Vec::new(), HashSet::default());
        for stimulus in stimuli {
            for outcome in
                self.model.step(state, &Term::event(stimulus.clone(), Term::null()), &empty)?
            {
                let edge = (Term::event(stimulus.clone(), outcome.observation), outcome.state);
                edges.extend(seen.insert(edge.clone()).then_some(edge));
            }
        }
        Ok(Some(edges.into()))
    }
}
