//! Choosing representatives: one value of a uniform variable, and one in each class of the others.

use foldhash::HashMap;
use tioco_model::Nanos;
use tioco_model::time::{MAX_DURATION, SECOND};

use super::expand::Pattern;
use super::walk::{Class, Leaf, Verdict, Walk};
use super::{Engine, Model};
use crate::{Head, Stop, Store, Term, VarId};

/// How many ways through a pattern are kept for each combination of classes.
const LEAVES_PER_CLASS: usize = 8;
const MAX_LEAVES: usize = 100_000;
/// How often to start again when the first choices rule a class out.
const RESTARTS: usize = 12;
/// How many solutions to draw where a replay can reject one.
const DRAWS: u64 = 24;
/// For a `within` that nothing bounds.
const ENDLESS_WINDOW: Nanos = 10 * SECOND;

#[derive(Clone)]
pub(super) struct Choice {
    pub class: Class,
    pub value: Term,
}

/// For each variable with classes, and then for each uniform one, whose only class is empty.
type Choices = Vec<Vec<Choice>>;
/// A solution, its formula, and the test.
type Instance<M> = (Store, Term, <M as Model>::Test);

impl Pattern {
    fn quantified(&self) -> impl Iterator<Item = VarId> {
        self.per_class.iter().chain(&self.uniform).copied()
    }
}

impl<S> Leaf<S> {
    fn class(&self, variable: usize) -> &[super::Marks] {
        self.classes.get(variable).map_or(&[], |own| own)
    }

    fn choice<'a>(&self, variable: usize, choices: &'a Choices) -> Option<&'a Choice> {
        choices[variable].iter().find(|own| own.class == self.class(variable))
    }
}

impl<M: Model> Engine<'_, M> {
    /// The pattern's store with the uniform variables bound, and the values of the others. `None`
    /// if it has no test.
    pub(super) fn choose(
        &mut self,
        pattern: &Pattern,
        holds: bool,
    ) -> Result<Option<(Store, Choices)>, Stop> {
        let Some(mut store) = self.pinned(pattern)? else { return Ok(None) };
        if pattern.quantified().next().is_none() {
            return Ok(Some((store, Vec::new())));
        }
        let mut leaves = self.leaves(pattern, holds, &store)?;
        if leaves.is_empty() {
            return Ok(None);
        }
        let (mut best, mut seed) = (None::<(Choices, Vec<(usize, Class)>)>, self.options.seed);
        for restart in 0..RESTARTS {
            let choices = self.select(pattern, holds, &leaves, seed)?;
            let mut missed = Vec::new();
            for (leaf, own) in
                leaves.iter().flat_map(|leaf| (0..choices.len()).map(move |own| (leaf, own)))
            {
                let class = (own, leaf.class(own).to_vec());
                missed.extend(
                    (leaf.choice(own, &choices).is_none() && !missed.contains(&class))
                        .then_some(class),
                );
            }
            // The classes that were missed choose first next time; then chance has its turn.
            leaves.sort_by_key(|leaf| missed.iter().all(|(own, class)| leaf.class(*own) != class));
            seed = seed.or((restart >= 2).then_some(0)).map(|own| own.wrapping_add(0x9e37_79b9));
            if best.as_ref().is_none_or(|best| missed.len() < best.1.len())
                && best.insert((choices, missed)).1.is_empty()
            {
                break;
            }
        }
        let (mut choices, missed) = best.expect("there was an attempt");
        for (own, class) in missed.iter().filter(|own| own.0 < pattern.per_class.len()) {
            let mut lines: Vec<_> = class
                .iter()
                .flat_map(|marks| marks.iter())
                .map(|&mark| self.model.origin(mark).to_string())
                .collect();
            lines.dedup();
            let class = if lines.is_empty() { "refusals".into() } else { lines.join(", ") };
            let name = self.name(pattern, pattern.per_class[*own]);
            self.doubt(format!(
                "no value of `{name}` in the class of {class} goes with the other choices"
            ));
        }
        for (&variable, chosen) in
            pattern.uniform.iter().zip(choices.split_off(pattern.per_class.len()))
        {
            let value = chosen
                .first()
                .map(|own| self.logic.unify(store.clone(), &Term::Var(variable), &own.value));
            let Some(bound) = value.transpose()?.flatten() else {
                return Err(Stop::Limit("no uniform value was found".into()));
            };
            store = bound;
        }
        Ok(Some((store, choices)))
    }

    /// The pins that name a variable, each with its value.
    fn pins(&self, pattern: &Pattern, variable: VarId) -> Vec<(usize, Term)> {
        let value = |pin: &super::Pin| {
            let named = self.names(pattern, variable).find(|own| own.name == pin.variable)?;
            pin.values.iter().find(|own| own.0 == named.sort).map(|own| own.1.clone())
        };
        self.intentions
            .pins
            .iter()
            .enumerate()
            .filter_map(|(index, pin)| Some((index, value(pin)?)))
            .collect()
    }

    /// With the pins of the variables that have no classes.
    fn pinned(&mut self, pattern: &Pattern) -> Result<Option<Store>, Stop> {
        let mut store = pattern.store.clone();
        let open =
            Term::variables_of([&pattern.formula].into_iter().chain(pattern.store.pending()));
        for variable in open
            .into_iter()
            .filter(|own| !self.intentions.pins.is_empty() && !pattern.per_class.contains(own))
            .collect::<Vec<_>>()
        {
            if let Some((pin, value)) = self.pins(pattern, variable).into_iter().next() {
                let Some(bound) = self.logic.unify(store, &Term::Var(variable), &value)? else {
                    return Ok(None);
                };
                (store, self.used_pins[pin]) = (bound, true);
            }
        }
        Ok(Some(store))
    }

    /// Ways through the pattern that have a test, a few for each combination of classes.
    fn leaves(
        &mut self,
        pattern: &Pattern,
        holds: bool,
        store: &Store,
    ) -> Result<Vec<Leaf<M::State>>, Stop> {
        let (mut leaves, mut counts) = (Vec::new(), HashMap::<Vec<Class>, usize>::default());
        let mut visit = |engine: &mut Self, leaf: &Leaf<M::State>| {
            let count = counts.entry(leaf.classes.clone()).or_default();
            if *count == LEAVES_PER_CLASS {
                return Ok(Verdict::Found);
            } else if engine.search(pattern, holds, leaf, &leaf.store, None)?.is_none() {
                return Ok(Verdict::Useless);
            } else if leaves.len() == MAX_LEAVES {
                return Err(Stop::Limit(format!(
                    "{} has more than {MAX_LEAVES} classes",
                    pattern.span
                )));
            }
            *count += 1;
            leaves.push(leaf.clone());
            Ok(if pattern.per_class.is_empty() { Verdict::Enough } else { Verdict::Found })
        };
        Walk::new(self, pattern, None, &mut visit).run(store, holds)?;
        Ok(leaves)
    }

    /// Gives each class a value that goes with those chosen before it, if it can.
    fn select(
        &mut self,
        pattern: &Pattern,
        holds: bool,
        leaves: &[Leaf<M::State>],
        seed: Option<u64>,
    ) -> Result<Choices, Stop> {
        let mut choices = vec![Vec::new(); pattern.quantified().count()];
        for (own, &variable) in pattern.per_class.iter().enumerate() {
            for (pin, value) in self.pins(pattern, variable) {
                for leaf in leaves {
                    if leaf.choice(own, &choices).is_some() {
                        continue;
                    }
                    choices[own]
                        .push(Choice { class: leaf.class(own).into(), value: value.clone() });
                    if self.agreeing(pattern, holds, leaf, &choices, seed)?.is_some() {
                        self.used_pins[pin] = true;
                        break;
                    }
                    choices[own].pop();
                }
            }
        }
        for leaf in leaves {
            let open: Vec<_> = pattern
                .quantified()
                .enumerate()
                .filter(|own| leaf.choice(own.0, &choices).is_none())
                .collect();
            if !open.is_empty()
                && let Some(solution) = self.agreeing(pattern, holds, leaf, &choices, seed)?
            {
                for (own, variable) in open {
                    choices[own].push(Choice {
                        class: leaf.class(own).into(),
                        value: self.logic.resolve(&solution, &Term::Var(variable))?,
                    });
                }
            }
        }
        Ok(choices)
    }

    fn agreeing(
        &mut self,
        pattern: &Pattern,
        holds: bool,
        leaf: &Leaf<M::State>,
        choices: &Choices,
        seed: Option<u64>,
    ) -> Result<Option<Store>, Stop> {
        let mut store = leaf.store.clone();
        for (own, variable) in pattern.quantified().enumerate() {
            if let Some(choice) = leaf.choice(own, choices) {
                let Some(bound) = self.logic.unify(store, &Term::Var(variable), &choice.value)?
                else {
                    return Ok(None);
                };
                store = bound;
            }
        }
        self.search(pattern, holds, leaf, &store, seed)
    }

    /// A solution that a replay confirms. What makes a formula false is only partly in the store, so
    /// there solutions are drawn, and then listed.
    fn search(
        &mut self,
        pattern: &Pattern,
        holds: bool,
        leaf: &Leaf<M::State>,
        store: &Store,
        seed: Option<u64>,
    ) -> Result<Option<Store>, Stop> {
        let formula = self.logic.resolve(store, &pattern.formula)?;
        let is_guess = !formula.is_value() && (!holds || formula.any(&mut |own| own.is(Head::Neg)));
        let mut found = self.draw(
            pattern,
            holds,
            leaf,
            store,
            (seed, if is_guess || M::IS_TIMED { DRAWS } else { 1 }),
        )?;
        if found.is_none() && is_guess {
            let listed =
                self.logic.clone().solutions(store.clone(), &[formula], &mut |_, store| {
                    found = self.draw(pattern, holds, leaf, &store, (seed, 1))?;
                    Ok(found.is_none())
                });
            match listed {
                Err(Stop::Endless(_)) => self.doubt(format!(
                    "there are too many values to try under a `not` or in a false test of {}",
                    pattern.span
                )),
                other => _ = other?,
            }
        }
        Ok(found.map(|own| own.0))
    }

    /// The test of a solution, in which only what the tester does not choose may be open.
    pub(super) fn instance(
        &mut self,
        pattern: &Pattern,
        holds: bool,
        leaf: &Leaf<M::State>,
        store: &Store,
        formula: &Term,
    ) -> Result<Option<Instance<M>>, Stop> {
        if formula.is_value() && store.is_unconstrained() {
            return self.confirm(holds, leaf, store.clone(), formula.clone());
        }
        self.draw(
            pattern,
            holds,
            leaf,
            store,
            (self.options.seed, if M::IS_TIMED { DRAWS } else { 1 }),
        )
    }

    fn draw(
        &mut self,
        pattern: &Pattern,
        holds: bool,
        leaf: &Leaf<M::State>,
        store: &Store,
        (seed, draws): (Option<u64>, u64),
    ) -> Result<Option<Instance<M>>, Stop> {
        let shown: Vec<_> =
            pattern.quantified().map(Term::Var).chain([pattern.formula.clone()]).collect();
        if M::IS_TIMED
            && let Some(widest) = self.with_widest_windows(&pattern.formula, store)?
            && let Some(solution) = self.logic.witness(&widest, &shown, seed)?
            && let formula = self.logic.resolve(&solution, &pattern.formula)?
            && let Some(instance) = self.confirm(holds, leaf, solution, formula)?
        {
            return Ok(Some(instance));
        }
        for draw in 0..draws {
            let seed = if draw == 0 { seed } else { Some(seed.unwrap_or(0).wrapping_add(draw)) };
            let Some(solution) = self.logic.witness(store, &shown, seed)? else { return Ok(None) };
            let formula = self.logic.resolve(&solution, &pattern.formula)?;
            if let Some(instance) = self.confirm(holds, leaf, solution, formula)? {
                return Ok(Some(instance));
            }
        }
        if M::IS_TIMED {
            self.doubt(format!(
                "a path of {} was left out: no run of it was found on which every input is safe",
                pattern.span
            ));
        }
        Ok(None)
    }

    /// A test holds the program to its `within`, so one that is open gets all the time that it can.
    fn with_widest_windows(
        &mut self,
        formula: &Term,
        store: &Store,
    ) -> Result<Option<Store>, Stop> {
        let mut widest = None;
        for event in super::events(&self.logic.resolve(store, formula)?) {
            let (window, store) = (&event.arguments()[3], widest.as_ref().unwrap_or(store));
            if !window.is_value() {
                let least =
                    self.logic.greatest(store, window, MAX_DURATION / 2)?.unwrap_or(ENDLESS_WINDOW);
                widest = self
                    .logic
                    .assume(store.clone(), &Term::binary(Head::Le, &Term::Int(least), window))?;
            }
        }
        Ok(widest)
    }

    fn confirm(
        &mut self,
        holds: bool,
        leaf: &Leaf<M::State>,
        store: Store,
        formula: Term,
    ) -> Result<Option<Instance<M>>, Stop> {
        for (state, event) in &leaf.refusals {
            let event = self.logic.resolve(&store, event)?;
            for outcome in self.model.step(state, &event, &store)? {
                for taken in self.logic.observe(
                    outcome.store,
                    &event.arguments()[1],
                    &outcome.observation,
                )? {
                    if self.logic.witness(&taken, &[], None)?.is_some() {
                        return Ok(None);
                    }
                }
            }
        }
        Ok(self
            .model
            .confirm(&formula, holds, leaf.state.as_ref(), &store)?
            .map(|test| (store, formula, test)))
    }
}
