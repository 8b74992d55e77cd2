//! Walking a pattern along a model, depth first, with unknown values.

use super::choose::Choice;
use super::expand::Pattern;
use super::{Engine, Marks, Model};
use crate::{Head, OpId, Signature, Stop, Store, Term};

/// The most calls that a condition on `nbSynchro` can ask for.
const MAX_WIDTH: usize = 6;

/// The marks of the events that a variable is in. An event that is not taken has none.
pub(super) type Class = Vec<Marks>;

/// One way through the whole pattern.
#[derive(Clone)]
pub(super) struct Leaf<S> {
    pub store: Store,
    pub state: Option<S>,
    /// For each variable that has one value per class.
    pub classes: Vec<Class>,
    /// Each of these events must be impossible in the state beside it.
    pub refusals: Vec<(S, Term)>,
    /// Where the way was not walked again: its formula. The store then has another path in it.
    pub formula: Option<Term>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Useless,
    Found,
    /// Found, and no more are wanted.
    Enough,
}

/// Whether to go on.
pub(super) type Flow = Result<bool, Stop>;
type Visit<'a, 'b, M> =
    &'a mut dyn FnMut(&mut Engine<'b, M>, &Leaf<<M as Model>::State>) -> Result<Verdict, Stop>;
/// What follows an event. Without a state the model is left behind, and any event will do.
pub(super) type Next<'c, W, S> = &'c mut dyn FnMut(&mut W, Option<&S>, &Store) -> Flow;

pub(super) struct Walk<'a, 'b, M: Model> {
    pub engine: &'a mut Engine<'b, M>,
    pub pattern: &'a Pattern,
    /// The representatives, once they are known.
    pub choices: Option<&'a [Vec<Choice>]>,
    visit: Visit<'a, 'b, M>,
    /// The branches of conjunctions that are still to come, each with the truth that it needs.
    pub agenda: Vec<(Term, Option<M::State>, bool)>,
    /// The events so far as the pattern has them, if classes matter.
    trail: Vec<(Term, Marks)>,
    refusals: Vec<(M::State, Term)>,
    /// Which of its choices each variable has.
    picks: Vec<Option<usize>>,
    pub found: u64,
    /// How many leaves were visited, and the last of them.
    pub visits: u64,
    pub last: Option<Leaf<M::State>>,
    idle_steps: u64,
}

impl<'a, 'b, M: Model> Walk<'a, 'b, M> {
    pub fn new(
        engine: &'a mut Engine<'b, M>,
        pattern: &'a Pattern,
        choices: Option<&'a [Vec<Choice>]>,
        visit: Visit<'a, 'b, M>,
    ) -> Self {
        let (picks, (agenda, trail, refusals)) =
            (vec![None; pattern.per_class.len()], Default::default());
        Self {
            engine,
            pattern,
            choices,
            visit,
            agenda,
            trail,
            refusals,
            picks,
            found: 0,
            visits: 0,
            last: None,
            idle_steps: 0,
        }
    }

    pub fn run(mut self, store: &Store, holds: bool) -> Result<(), Stop> {
        for (state, store) in self.engine.model.start(store)? {
            if self.engine.logic.may_hold(&store)?
                && !self.formula(&self.pattern.formula, Some(&state), holds, &store)?
            {
                break;
            }
        }
        Ok(())
    }

    /// Finds candidates for a formula to have this truth. Only a replay confirms that one is false.
    pub fn formula(
        &mut self,
        formula: &Term,
        state: Option<&M::State>,
        truth: bool,
        store: &Store,
    ) -> Flow {
        match (formula.head(), formula.arguments()) {
            (Some(Head::Then), [event, rest]) => self.pick(event, store, &mut |walk, _, store| {
                walk.event([event, event], state, truth, store, &mut |walk, state, store| {
                    walk.formula(rest, state, truth, store)
                })
            }),
            (Some(Head::Neg), [inner]) => self.formula(inner, state, !truth, store),
            (Some(Head::Both), [left, right]) => {
                let sides: &[_] = if truth || state.is_none() {
                    &[(state, state)]
                } else {
                    &[(state, None), (None, state)]
                };
                for (first, second) in sides {
                    self.agenda.push((right.clone(), second.cloned(), truth));
                    let goes_on = self.formula(left, *first, truth, store)?;
                    self.agenda.pop();
                    if !goes_on {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            (Some(Head::Concat), [variable, rest]) => {
                self.pick(variable, store, &mut |walk, _, store| {
                    walk.path(variable, rest, state, truth, store)
                })
            }
            (None, _) => self.formula(
                &Term::binary(Head::Concat, formula, &Term::atom(Head::True)),
                state,
                truth,
                store,
            ),
            _ if state.is_some() && !truth => Ok(true),
            _ => self.end_of_branch(state, store),
        }
    }

    fn end_of_branch(&mut self, state: Option<&M::State>, store: &Store) -> Flow {
        if let Some(branch) = self.agenda.pop() {
            let goes_on = self.formula(&branch.0, branch.1.as_ref(), branch.2, store);
            self.agenda.push(branch);
            return goes_on;
        }
        let classes: Vec<_> = (0..self.picks.len()).map(|own| self.class(own)).collect();
        if (0..classes.len())
            .any(|own| self.picked(own).is_some_and(|choice| choice.class != classes[own]))
        {
            return Ok(true);
        }
        self.arrive(Leaf {
            store: store.clone(),
            state: state.cloned(),
            classes,
            refusals: self.refusals.clone(),
            formula: None,
        })
    }

    pub fn arrive(&mut self, leaf: Leaf<M::State>) -> Flow {
        let verdict = (self.visit)(self.engine, &leaf)?;
        (self.visits, self.last) = (self.visits + 1, Some(leaf));
        if verdict != Verdict::Useless {
            (self.found, self.idle_steps) = (self.found + 1, 0);
        }
        Ok(verdict != Verdict::Enough)
    }

    fn picked(&self, variable: usize) -> Option<&Choice> {
        Some(&self.choices?[variable][self.picks[variable]?])
    }

    fn class(&self, variable: usize) -> Class {
        self.trail
            .iter()
            .filter(|own| own.0.mentions(self.pattern.per_class[variable]))
            .map(|own| own.1.clone())
            .collect()
    }

    /// Tries each representative of the variables that first occur in `written`.
    fn pick(&mut self, written: &Term, store: &Store, next: Next<Self, M::State>) -> Flow {
        let is_new = |&own: &usize| {
            self.picks[own].is_none() && written.mentions(self.pattern.per_class[own])
        };
        let Some((choices, own)) = self.choices.zip((0..self.picks.len()).find(is_new)) else {
            return next(self, None, store);
        };
        let mut goes_on = true;
        for (index, choice) in choices[own].iter().enumerate() {
            self.picks[own] = Some(index);
            if goes_on
                && let Some(store) = self.engine.logic.unify(
                    store.clone(),
                    &Term::Var(self.pattern.per_class[own]),
                    &choice.value,
                )?
            {
                goes_on = self.pick(written, &store, next)?;
            }
        }
        self.picks[own] = None;
        Ok(goes_on)
    }

    pub fn spend(&mut self) -> Result<(), Stop> {
        self.idle_steps += 1;
        match self.idle_steps > self.engine.options.effort {
            true => Err(Stop::Limit(format!(
                "the search for {} found nothing in {} steps",
                self.pattern.span, self.engine.options.effort
            ))),
            false => Ok(()),
        }
    }

    /// Takes an event, which the pattern has as `written`: itself, or the path that it is in.
    pub fn event(
        &mut self,
        [event, written]: [&Term; 2],
        state: Option<&M::State>,
        truth: bool,
        store: &Store,
        next: Next<Self, M::State>,
    ) -> Flow {
        self.spend()?;
        let is_written = event == written;
        for store in self.engine.spell_out(&event.arguments()[0], store, is_written)? {
            let event = self.engine.logic.resolve(&store, event)?;
            let expected = &event.arguments()[1];
            let outcomes =
                state.map(|state| self.engine.model.step(state, &event, &store)).transpose()?;
            for outcome in outcomes.into_iter().flatten() {
                let observation =
                    self.engine.logic.resolve(&outcome.store, &outcome.observation)?;
                for after in self.engine.logic.observe(outcome.store, expected, &observation)? {
                    let is_possible =
                        after.is_same(&store) || self.engine.logic.may_hold(&after)?;
                    if is_possible
                        && !self.go_on(
                            (written, &outcome.marks),
                            Some(&outcome.state),
                            &after,
                            next,
                        )?
                    {
                        return Ok(false);
                    }
                }
            }
            if truth && state.is_some() {
                continue;
            }
            // A formula is false from the first event that cannot happen.
            let refusal = state
                .filter(|_| !self.picks.is_empty())
                .map(|state| (state.clone(), event.clone()));
            let kept = self.refusals.len();
            self.refusals.extend(refusal);
            for store in self.engine.spell_out(expected, &store, is_written)? {
                if let Some(store) = self.engine.rule_out(state, &event, store)?
                    && !self.go_on((written, &Marks::default()), None, &store, next)?
                {
                    return Ok(false);
                }
            }
            self.refusals.truncate(kept);
        }
        Ok(true)
    }

    fn go_on(
        &mut self,
        (written, marks): (&Term, &Marks),
        state: Option<&M::State>,
        store: &Store,
        next: Next<Self, M::State>,
    ) -> Flow {
        if self.picks.is_empty() {
            return next(self, state, store);
        }
        self.trail.push((written.clone(), marks.clone()));
        let has_left_class = |own: usize| {
            self.picked(own).is_some_and(|choice| !choice.class.starts_with(&self.class(own)))
        };
        let goes_on = (0..self.picks.len()).any(has_left_class) || next(self, state, store)?;
        self.trail.pop();
        Ok(goes_on)
    }
}

impl<M: Model> Engine<'_, M> {
    /// Adds that an event cannot happen, as far as conditions can say so; a replay checks the rest.
    fn rule_out(
        &mut self,
        state: Option<&M::State>,
        event: &Term,
        store: Store,
    ) -> Result<Option<Store>, Stop> {
        let Some(state) = state else { return Ok(Some(store)) };
        let (event, mut narrowed) = (self.logic.resolve(&store, event)?, store.clone());
        for outcome in self.model.step(state, &event, &store)? {
            for taken in
                self.logic.observe(outcome.store, &event.arguments()[1], &outcome.observation)?
            {
                let Some(condition) = self.logic.added_condition(&store, &taken)? else { continue };
                let Some(without) =
                    self.logic.assume(narrowed, &Term::app(Head::Not, [condition]))?
                else {
                    return Ok(None);
                };
                narrowed = without;
            }
        }
        Ok((narrowed.is_same(&store) || self.logic.may_hold(&narrowed)?).then_some(narrowed))
    }

    /// Every way to give calls to the variables of a stimulus or an observation. Conditions can ask
    /// for several calls only of a variable that `is_written` in the pattern.
    pub(super) fn spell_out(
        &mut self,
        calls: &Term,
        store: &Store,
        is_written: bool,
    ) -> Result<Vec<Store>, Stop> {
        let open = if calls.is_value() {
            Vec::new()
        } else {
            Term::variables_of([&self.logic.resolve(store, calls)?])
        };
        let is_call =
            |own: &u32| matches!(store.sort(*own), Signature::STIMULUS | Signature::OBSERVATION);
        let Some(variable) = open.into_iter().find(is_call) else { return Ok(vec![store.clone()]) };
        let (is_stimulus, size) = (
            store.sort(variable) == Signature::STIMULUS,
            Term::app(Head::Calls, [Term::Var(variable)]),
        );
        let mut widest = if is_stimulus { self.options.simultaneous } else { 1 };
        if is_written && !M::IS_TIMED && !self.logic.may_reach(store, size.clone(), 1 << 30)? {
            widest = 1;
            while self.logic.may_reach(store, size.clone(), widest as i64 + 1)? {
                widest += 1;
                if widest > MAX_WIDTH {
                    return Err(Stop::Limit(format!(
                        "`nbSynchro` allows more than the limit of {MAX_WIDTH} calls"
                    )));
                }
            }
        }
        let (ports, operators): (_, &[_]) = if is_stimulus {
            (&self.intentions.methods, &[Head::Par])
        } else {
            (&self.intentions.gates, &[Head::Par, Head::Seq])
        };
        let mut stores = Vec::new();
        for width in usize::from(is_stimulus)..=widest {
            for (mut store, form) in self.forms(ports, operators, width, store) {
                store.bind(variable, form);
                if let Some(store) = self.logic.propagate(store)? {
                    stores.extend(self.spell_out(calls, &store, is_written)?);
                }
            }
        }
        Ok(stores)
    }

    /// All terms of `width` calls, with open arguments or those of their domains.
    fn forms(
        &self,
        ports: &[OpId],
        operators: &[Head],
        width: usize,
        store: &Store,
    ) -> Vec<(Store, Term)> {
        let mut forms = Vec::new();
        match width {
            0 => forms.push((store.clone(), Term::null())),
            1 => ports.iter().for_each(|&port| forms.extend(self.calls(port, store))),
            _ if operators.len() == 1 => {
                for (first, &port) in ports.iter().enumerate() {
                    for (store, call) in self.calls(port, store) {
                        let others =
                            self.forms(&ports[first..], operators, width - 1, &store).into_iter();
                        forms.extend(others.map(|(store, rest)| {
                            (store, Term::join(operators[0], [call.clone(), rest]))
                        }));
                    }
                }
            }
            _ => {
                for left in 1..width {
                    for (store, first) in self.forms(ports, operators, left, store) {
                        for (store, second) in self.forms(ports, operators, width - left, &store) {
                            forms.extend(operators.iter().map(|&own| {
                                (store.clone(), Term::join(own, [first.clone(), second.clone()]))
                            }));
                        }
                    }
                }
            }
        }
        forms
    }

    fn calls(&self, port: OpId, store: &Store) -> Vec<(Store, Term)> {
        let (mut store, mut lists) = (store.clone(), vec![Vec::new()]);
        for &sort in &self.logic.signature.op(port).parameters {
            let domain = self.domains.iter().find(|own| own.0 == sort);
            let values = domain.map_or_else(|| vec![store.fresh(sort)], |own| own.1.clone());
            lists = lists
                .iter()
                .flat_map(|list| {
                    values
                        .iter()
                        .map(move |value| [&list[..], std::slice::from_ref(value)].concat())
                })
                .collect();
        }
        lists.into_iter().map(|list| (store.clone(), Term::app(Head::Port(port), list))).collect()
    }
}
