//! Stimuli that the specification suggests: for a search for its faults, and for testing online.

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashSet;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use super::{Net, State};
use crate::{Head, Kind, Rng, Stop, Store, Term};

#[derive(Default)]
pub struct Exploration {
    pub states: usize,
    pub fired: BTreeSet<u32>,
    /// What ended the search, and the stimuli that led to it.
    pub stop: Option<(Stop, Vec<Term>)>,
}

impl Net {
    /// Visits up to `most` states, breadth first, with one value for each way in which a method can go.
    /// `is_overdue` gives a reason to stop before that.
    pub fn explore(&mut self, most: usize, is_overdue: &dyn Fn() -> Option<String>) -> Exploration {
        let mut found = Exploration {
            stop: self.logic.probe_operations().err().map(|stop| (stop, Vec::new())),
            ..Default::default()
        };
        let (mut waiting, mut seen) =
            (VecDeque::from([(self.initial(), Vec::new())]), HashSet::from_iter([self.initial()]));
        while found.states < most
            && found.stop.is_none()
            && let Some((state, trace)) = waiting.pop_front()
        {
            if let Some(reason) = is_overdue() {
                found.stop = Some((Stop::Limit(reason), Vec::new()));
                break;
            }
            found.states += 1;
            let mut last = None;
            let mut visit = || {
                for &method in &self.system.clone().methods {
                    let mut store = Store::default();
                    let call = last
                        .insert(self.system.signature.open_call(Head::Port, method, &mut store))
                        .clone();
                    for outcome in self.outcomes(&state, &call, &store)? {
                        let Some(stimulus) = self.instance(&outcome.store, &call, None)? else {
                            continue;
                        };
                        for own in self.moves(&state, last.insert(stimulus.clone()))?.iter() {
                            found.fired.extend(own.marks.iter().map(|mark| mark.0));
                            if seen.insert(own.state.clone()) {
                                waiting.push_back((
                                    own.state.clone(),
                                    [&trace[..], std::slice::from_ref(&stimulus)].concat(),
                                ));
                            }
                        }
                    }
                }
                Ok(())
            };
            found.stop = visit().err().map(|stop| (stop, trace.into_iter().chain(last).collect()));
        }
        found
    }

    fn instance(
        &mut self,
        store: &Store,
        term: &Term,
        seed: Option<u64>,
    ) -> Result<Option<Term>, Stop> {
        let solution = self.logic.witness(store, std::slice::from_ref(term), seed)?;
        solution.map(|store| self.logic.resolve(&store, term)).transpose()
    }

    /// A stimulus of up to `width` calls; `None` if there is no method. Most can be taken, and axioms
    /// that have not `fired` are preferred.
    pub fn suggest(
        &mut self,
        state: &State,
        width: usize,
        fired: &BTreeSet<u32>,
        rng: &mut Rng,
    ) -> Result<Option<Term>, Stop> {
        let (system, is_blind) = (self.system.clone(), rng.random_ratio(1, 5));
        let mut methods = system.methods.clone();
        methods.shuffle(rng);
        let (mut usual, mut blind) = (None, None);
        for &method in &methods {
            let mut store = Store::default();
            let others = if rng.random_ratio(1, 4) { rng.random_range(0..width.max(1)) } else { 0 };
            let called: Vec<_> =
                (0..others).filter_map(|_| methods.choose(rng).copied()).chain([method]).collect();
            let call = Term::join(
                Head::Par,
                called.iter().map(|&op| system.signature.open_call(Head::Port, op, &mut store)),
            );
            blind.get_or_insert_with(|| (store.clone(), call.clone()));
            let mut outcomes =
                if is_blind { Vec::new() } else { self.outcomes(state, &call, &store)? };
            outcomes.shuffle(rng);
            for outcome in outcomes {
                let is_new = outcome.marks.iter().any(|mark| !fired.contains(&mark.0));
                if (is_new || usual.is_none())
                    && let Some(stimulus) = self.near(state, &outcome.store, &call, rng)?
                {
                    if is_new && rng.random_ratio(3, 4) {
                        return Ok(Some(stimulus));
                    }
                    usual.get_or_insert(stimulus);
                }
            }
        }
        match (usual, blind) {
            (None, Some((store, call))) => self.near(state, &store, &call, rng),
            (usual, _) => Ok(usual),
        }
    }

    /// Faults sit at bounds, so a number is often one that the state holds, or next to that.
    fn near(
        &mut self,
        state: &State,
        store: &Store,
        call: &Term,
        rng: &mut Rng,
    ) -> Result<Option<Term>, Stop> {
        let mut numbers = vec![0];
        for (_, token) in state.0.tokens.iter().filter(|own| own.1.head().is_some()) {
            token.any(&mut |own| {
                numbers.extend(if let Term::Int(number) = own { Some(*number) } else { None });
                false
            });
        }
        let mut store = store.clone();
        for variable in Term::variables_of([call]) {
            if self.system.signature.kind(store.sort(variable)) == Kind::Natural
                && rng.random_ratio(2, 3)
            {
                let number = numbers
                    .choose(rng)
                    .map_or(0, |own| own.saturating_add(rng.random_range(-1..=1)));
                match self.logic.unify(
                    store.clone(),
                    &Term::Var(variable),
                    &Term::Int(number.min(1 << 32)),
                )? {
                    Some(narrowed) if self.logic.may_hold(&narrowed)? => store = narrowed,
                    _ => {}
                }
            }
        }
        self.instance(&store, call, Some(rng.random()))
    }
}
