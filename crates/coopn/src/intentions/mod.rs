//! From test intentions to tests, over any [`Model`].
//!
//! An intention is expanded into patterns that include no other. Each pattern is walked along the
//! model twice, with unknown values: once to choose representatives, and once to list its tests.

mod choose;
mod expand;
mod paths;
mod walk;

use std::hash::{BuildHasher, Hash};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use tioco_model::{Diagnostic, Span};

use self::expand::Pattern;
use self::walk::{Leaf, Verdict, Walk};
use crate::{Head, Logic, OpId, SortId, Stop, Store, Term, VarId};

/// The axioms or edges behind an event, ascending. Events with equal marks are in one class.
pub type Marks = Arc<[(u32, u32)]>;

pub struct Outcome<S> {
    pub state: S,
    pub observation: Term,
    pub marks: Marks,
    /// With the conditions under which it comes about.
    pub store: Store,
}

/// What intentions need of a specification.
pub trait Model {
    type State: Clone + Eq + Hash;
    /// What a test holds besides its formula.
    type Test;
    /// Its tests are single paths, on which the program chooses the times and values of outputs.
    const IS_TIMED: bool;

    fn start(&mut self, store: &Store) -> Result<Vec<(Self::State, Store)>, Stop>;

    /// Every way to take the stimulus of an event, whatever the event expects to observe.
    fn step(
        &mut self,
        state: &Self::State,
        event: &Term,
        store: &Store,
    ) -> Result<Vec<Outcome<Self::State>>, Stop>;

    /// The state, if the store leaves nothing in it unknown.
    fn known(&mut self, state: &Self::State, store: &Store) -> Result<Option<Self::State>, Stop>;

    /// Replays a formula without variables. `None` unless its truth is `holds`.
    fn confirm(
        &mut self,
        formula: &Term,
        holds: bool,
        end: Option<&Self::State>,
        store: &Store,
    ) -> Result<Option<Self::Test>, Stop>;

    fn origin(&self, mark: (u32, u32)) -> &Span;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Quantifier {
    Uniform,
    PerClass,
}

#[derive(Clone)]
pub(crate) struct Variable {
    pub name: String,
    pub sort: SortId,
}

/// An axiom of an intention.
#[derive(Clone)]
pub(crate) struct Rule {
    pub variables: Vec<Variable>,
    pub quantified: Vec<(VarId, Quantifier)>,
    /// Each formula is in the intention beside it.
    pub inclusions: Vec<(Term, Term)>,
    pub conditions: Vec<Term>,
    pub formula: Term,
    /// The intention, with its parameters.
    pub call: Term,
    pub span: Span,
}

/// The values to use for a sort where an intention does not spell out a call.
type Domains = Arc<[(SortId, Vec<Term>)]>;

#[derive(Clone)]
pub(crate) struct Intention {
    pub op: OpId,
    pub rules: Vec<Rule>,
    pub domains: Domains,
}

pub(crate) struct Wanted {
    pub name: String,
    pub call: Term,
}

pub(crate) struct Pin {
    pub text: String,
    pub variable: String,
    /// For each sort that a variable of this name has.
    pub values: Vec<(SortId, Term)>,
}

/// The intentions to make tests of.
pub struct Intentions {
    /// The name of the model that they are about.
    pub focus: String,
    pub(crate) methods: Vec<OpId>,
    pub(crate) gates: Vec<OpId>,
    pub(crate) all: Vec<Intention>,
    pub(crate) wanted: Vec<Wanted>,
    pub(crate) pins: Vec<Pin>,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Also the formulas that are false.
    pub negative: bool,
    /// The most calls in one stimulus of a free path.
    pub simultaneous: usize,
    pub seed: Option<u64>,
    /// How many steps a search may take without finding anything.
    pub effort: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { negative: false, simultaneous: 1, seed: None, effort: 1_000_000 }
    }
}

pub struct Test<'a, T> {
    pub intention: &'a str,
    pub formula: &'a Term,
    pub holds: bool,
    pub payload: T,
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub intention: String,
    pub positive: usize,
    pub negative: usize,
    /// Why tests may be missing.
    pub doubts: Vec<String>,
}

/// Takes a test, and says whether to go on.
pub type Emit<'a, T> = &'a mut dyn FnMut(Test<T>) -> bool;

/// An event that has no unknowns, and the state after it.
type Edges<S> = Rc<[(Term, S)]>;

struct Engine<'a, M: Model> {
    model: &'a mut M,
    logic: Logic,
    intentions: &'a Intentions,
    options: Options,
    domains: Domains,
    /// `None` where a state has too many edges to list.
    edges: HashMap<M::State, Option<Edges<M::State>>>,
    used_pins: Vec<bool>,
    doubts: Vec<String>,
}

impl Intentions {
    fn get(&self, call: &Term) -> (usize, &Intention) {
        self.all
            .iter()
            .enumerate()
            .find(|own| call.is(Head::Port(own.1.op)))
            .expect("a call names an intention")
    }

    /// Streams the tests. Each is emitted once for an intention, however many ways lead to it.
    pub fn generate<M: Model>(
        &self,
        model: &mut M,
        logic: Logic,
        options: Options,
        emit: Emit<M::Test>,
    ) -> Result<Vec<Tally>, Stop> {
        if M::IS_TIMED && (options.negative || options.simultaneous > 1) {
            return Err(Diagnostic::error(
                "negative tests and simultaneous stimuli are for CO-OPN contexts only",
            )
            .into());
        }
        let (used_pins, (domains, edges, doubts)) =
            (vec![false; self.pins.len()], Default::default());
        let mut engine =
            Engine { model, logic, intentions: self, options, domains, edges, used_pins, doubts };
        // An intention without end is refused before any test is written.
        let expanded =
            self.wanted.iter().map(|own| engine.expand(own)).collect::<Result<Vec<_>, _>>()?;
        let mut tallies = Vec::new();
        for (wanted, patterns) in self.wanted.iter().zip(&expanded) {
            engine.domains = self.get(&wanted.call).1.domains.clone();
            engine.edges.clear();
            let (mut tally, mut goes_on) =
                (Tally { intention: wanted.name.clone(), ..Tally::default() }, true);
            for holds in [true, false].into_iter().filter(|&holds| holds || options.negative) {
                let mut seen = HashSet::default();
                for pattern in patterns {
                    let listed = engine.list(pattern, holds, &mut seen, &mut |formula, payload| {
                        goes_on = emit(Test { intention: &wanted.name, formula, holds, payload });
                        *if holds { &mut tally.positive } else { &mut tally.negative } +=
                            usize::from(goes_on);
                        goes_on
                    });
                    match listed {
                        Err(Stop::Limit(reason)) => engine.doubt(reason),
                        other => other.map_err(|stop| stop.within(&pattern.span))?,
                    }
                    if !goes_on {
                        tallies.push(Tally { doubts: engine.doubts, ..tally });
                        return Ok(tallies);
                    }
                }
            }
            tallies.push(Tally { doubts: std::mem::take(&mut engine.doubts), ..tally });
        }
        match self.pins.iter().zip(&engine.used_pins).find(|own| !own.1) {
            Some((pin, _)) => {
                Err(Diagnostic::error(format!("no test can use the pin `{}`", pin.text)).into())
            }
            None => Ok(tallies),
        }
    }
}

impl<M: Model> Engine<'_, M> {
    fn doubt(&mut self, reason: String) {
        self.doubts.extend((!self.doubts.contains(&reason)).then_some(reason));
    }

    /// The tests of one pattern that have this truth.
    fn list(
        &mut self,
        pattern: &Pattern,
        holds: bool,
        seen: &mut HashSet<u64>,
        emit: &mut dyn FnMut(&Term, M::Test) -> bool,
    ) -> Result<(), Stop> {
        let Some((store, choices)) = self.choose(pattern, holds)? else { return Ok(()) };
        let mut visit = |engine: &mut Self, leaf: &Leaf<M::State>| {
            let formula = leaf.formula.as_ref().unwrap_or(&pattern.formula);
            let formula = engine.logic.resolve(&leaf.store, formula)?;
            // Two classes of a timed model may differ only in their times, which a formula need not give.
            let classes = if M::IS_TIMED { &leaf.classes[..] } else { &[] };
            let mut offer = |engine: &mut Self, store: &Store, formula: &Term| {
                if let Some((_, formula, test)) =
                    engine.instance(pattern, holds, leaf, store, formula)?
                    && seen.insert(FixedState::default().hash_one((&formula, classes)))
                {
                    return Ok(emit(&formula, test));
                }
                Ok(true)
            };
            let exhaustive = match M::IS_TIMED {
                true => events(&formula).map(|own| own.arguments()[0].clone()).collect(),
                false => vec![formula.clone()],
            };
            let goes_on = if exhaustive.iter().all(Term::is_value) {
                offer(engine, &leaf.store, &formula)?
            } else {
                let listed = engine.logic.clone().solutions(
                    leaf.store.clone(),
                    &exhaustive,
                    &mut |_, store| offer(engine, &store, &formula),
                );
                listed.map_err(|stop| engine.endless(stop, pattern, &leaf.store))?
            };
            Ok(if goes_on { Verdict::Found } else { Verdict::Enough })
        };
        Walk::new(self, pattern, Some(&choices), &mut visit).run(&store, holds)
    }

    /// Names the bound that is lacking.
    fn endless(&self, stop: Stop, pattern: &Pattern, store: &Store) -> Stop {
        let Stop::Endless(sort) = stop else { return stop };
        // The sort without end may be that of a part of a variable.
        let open_sort = |term: &Term| {
            let variables = Term::variables_of([&self.logic.resolve(store, term).ok()?]);
            variables
                .into_iter()
                .map(|own| store.sort(own))
                .find(|&own| self.logic.signature.may_contain(own, sort))
        };
        let is_data = |own: &&(Variable, Term)| {
            !(crate::Signature::FORMULA..=crate::Signature::OBSERVATION).contains(&own.0.sort)
        };
        let sort = &self.logic.signature.sort(open_sort(&pattern.formula).unwrap_or(sort)).name;
        let (what, help) = match pattern
            .named
            .iter()
            .filter(is_data)
            .find(|own| open_sort(&own.1).is_some())
        {
            Some((Variable { name, .. }, _)) => (
                format!("`{name}` has no bound"),
                format!(
                    "bound it by a condition, or choose values with `uniformity({name})` or `subUniformity({name})`"
                ),
            ),
            None => (
                format!("calls that it leaves open take any `{sort}`"),
                format!(
                    "list the values to use, as in `Domains {sort} : …;`, or add `subUniformity` on the path"
                ),
            ),
        };
        Diagnostic::error(format!(
            "`{}` has infinitely many tests, or over a million for one value: {what}",
            pattern.intention
        ))
        .help(help)
        .into()
    }
}

/// Those of a formula that is a single path.
fn events(formula: &Term) -> impl Iterator<Item = &Term> {
    let steps = std::iter::successors(Some(formula), |own| own.arguments().get(1));
    steps.filter_map(|own| own.arguments().first()).filter(|own| own.is(Head::Event))
}
