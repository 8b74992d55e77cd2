//! What a context means: objects with markings, and all-or-nothing events.

mod explore;
mod steps;
mod tracker;

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

pub use explore::Exploration;
use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use smallvec::{SmallVec, smallvec};
use tioco_model::{Diagnostic, Span};
use tioco_solve::Solver;
pub use tracker::{Answer, Tracker};

use crate::intentions::{Marks, Model, Outcome};
use crate::{Head, Logic, Object, OpId, Signature, SortId, Stop, Store, Term, Wire};

/// Past this many, the known moves are forgotten.
const MAX_CACHED: usize = 100_000;

/// A context with all that it holds.
pub struct System {
    pub name: String,
    pub signature: Arc<Signature>,
    pub(crate) methods: Vec<OpId>,
    pub(crate) gates: Vec<OpId>,
    pub(crate) classes: Vec<Class>,
    /// The context itself comes first.
    pub(crate) scopes: Vec<Scope>,
    /// Those that are declared, each with its marking.
    pub(crate) objects: Vec<(Object, Vec<Term>)>,
    /// By the numbers that marks use.
    pub axioms: Vec<Span>,
}

#[derive(Clone)]
pub(crate) struct Class {
    pub sort: SortId,
    pub initial: Vec<Term>,
    pub transitions: Vec<Transition>,
}

/// An axiom of a class. Its variable 0 is the object.
#[derive(Clone)]
pub(crate) struct Transition {
    pub id: u32,
    pub variables: Vec<SortId>,
    pub call: Term,
    pub condition: Term,
    pub sync: Option<Sync>,
    pub before: Vec<Term>,
    pub after: Vec<Term>,
    pub span: Span,
}

pub(crate) struct Scope {
    pub parent: Option<u32>,
    pub routes: Vec<Route>,
}

/// An axiom of a context.
pub(crate) struct Route {
    pub id: u32,
    pub variables: Vec<SortId>,
    pub origin: Origin,
    pub call: Term,
    pub condition: Term,
    pub sync: Sync,
    pub span: Span,
}

/// Whose call a route serves.
pub(crate) enum Origin {
    Outside,
    Object(Term),
    Context(u32),
}

#[derive(Clone)]
pub(crate) enum Sync {
    /// `null`, which always happens.
    Nothing,
    /// An object and a call.
    Method(Term, Term),
    /// A gate of the object whose axiom this is.
    Emit(Term),
    /// A method, and a gate, of a scope.
    Enter(u32, Term),
    Leave(u32, Term),
    Create(Term, SortId),
    Destroy(Term),
    Par(Box<[Sync; 2]>),
    Seq(Box<[Sync; 2]>),
    Alt(Box<[Sync; 2]>),
}

impl Sync {
    pub fn for_each_call(&self, visit: &mut dyn FnMut(&Self)) {
        match self {
            Self::Par(sides) | Self::Seq(sides) | Self::Alt(sides) => {
                sides.iter().for_each(|side| side.for_each_call(visit))
            }
            call => visit(call),
        }
    }

    /// Those of a single call.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        let terms = match self {
            Self::Method(object, call) => [Some(object), Some(call)],
            Self::Emit(own)
            | Self::Enter(_, own)
            | Self::Leave(_, own)
            | Self::Create(own, _)
            | Self::Destroy(own) => [Some(own), None],
            _ => [None, None],
        };
        terms.into_iter().flatten()
    }
}

impl System {
    pub(crate) fn class(&self, sort: SortId) -> &Class {
        self.classes.iter().find(|class| class.sort == sort).expect("a type has a class")
    }

    pub fn methods(&self) -> Wire<'_> {
        Wire { signature: &self.signature, ports: &self.methods, what: "method" }
    }

    pub fn gates(&self) -> Wire<'_> {
        Wire { signature: &self.signature, ports: &self.gates, what: "gate" }
    }

    /// The axioms of the contexts, and of the classes that can have an object.
    pub fn axioms_in_use(&self) -> Vec<u32> {
        let routes = || self.scopes.iter().flat_map(|scope| &scope.routes);
        let mut sorts: Vec<_> = self.objects.iter().map(|own| own.0.class).collect();
        let transitions = self.classes.iter().flat_map(|class| &class.transitions);
        for sync in routes().map(|own| &own.sync).chain(transitions.flat_map(|own| &own.sync)) {
            sync.for_each_call(&mut |own| {
                sorts.extend(if let Sync::Create(_, sort) = own { Some(*sort) } else { None })
            });
        }
        let classes = self.classes.iter().filter(|class| sorts.contains(&class.sort));
        classes
            .flat_map(|class| &class.transitions)
            .map(|own| own.id)
            .chain(routes().map(|own| own.id))
            .collect()
    }
}

/// A value in a place of an object. That the object lives is a token too, and so is the next
/// serial number of a class, so that creation and destruction conflict as tokens do.
pub(crate) type Token = (Object, Term);

/// An object lives in the context that routes its gates.
pub(crate) fn alive(scope: u32) -> Term {
    Term::Int(scope.into())
}

/// The object that a token says is alive, and its scope.
fn living((object, token): &Token) -> Option<(Object, u32)> {
    if let (Term::Int(scope), false) = (token, *object == counter(object.class)) {
        Some((*object, *scope as u32))
    } else {
        None
    }
}

fn counter(class: SortId) -> Object {
    Object { class, serial: u32::MAX }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State(Arc<Marking>);

#[derive(Debug, PartialEq, Eq)]
struct Marking {
    hash: u64,
    is_known: bool,
    /// Ascending.
    tokens: Vec<Token>,
}

impl Hash for State {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl State {
    fn new(mut tokens: Vec<Token>) -> Self {
        tokens.sort();
        let (hash, is_known) =
            (FixedState::default().hash_one(&tokens), tokens.iter().all(|own| own.1.is_value()));
        Self(Arc::new(Marking { hash, is_known, tokens }))
    }

    /// Each token as in `box: coins(2)`.
    pub fn show(&self, signature: &Signature) -> Vec<String> {
        let placed = self.0.tokens.iter().filter(|own| own.1.head().is_some());
        placed
            .map(|(object, token)| {
                format!("{}: {}", signature.object_name(*object), signature.show(token))
            })
            .collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Move {
    pub observation: Term,
    /// The axioms that fire.
    pub marks: Marks,
    pub state: State,
}

type States = SmallVec<[State; 2]>;

/// The step function of a system.
#[derive(Clone)]
pub struct Net {
    pub system: Arc<System>,
    /// Marks tell apart the objects in which an axiom fires. It is set before the first step.
    pub by_object: bool,
    logic: Logic,
    initial: State,
    moves: HashMap<(State, Term), Arc<[Move]>>,
    /// Equal states share their memory, which makes comparing them quick.
    states: HashSet<State>,
    /// The first events of the last test, with the states after each. The next test shares most.
    replayed: Vec<(Term, States)>,
}

impl Net {
    pub fn new(system: System, solver: Solver) -> Self {
        let mut tokens = Vec::new();
        for (object, marking) in &system.objects {
            tokens.extend(marking.iter().map(|token| (*object, token.clone())));
        }
        for class in &system.classes {
            let declared = system.objects.iter().filter(|own| own.0.class == class.sort).count();
            tokens.push((counter(class.sort), Term::Int(declared as i64)));
        }
        let (logic, initial) = (Logic::new(system.signature.clone(), solver), State::new(tokens));
        Self {
            system: Arc::new(system),
            by_object: false,
            logic,
            initial,
            moves: HashMap::default(),
            states: HashSet::default(),
            replayed: Vec::new(),
        }
    }

    pub fn initial(&self) -> State {
        self.initial.clone()
    }

    pub fn logic(&self) -> Logic {
        self.logic.clone()
    }

    /// Every way to take a stimulus that has no unknowns; none if it is refused.
    pub fn moves(&mut self, state: &State, stimulus: &Term) -> Result<Arc<[Move]>, Stop> {
        let key = (state.clone(), stimulus.clone());
        if let Some(known) = self.moves.get(&key) {
            return Ok(known.clone());
        }
        if self.moves.len() >= MAX_CACHED {
            self.moves.clear();
            self.states.clear();
        }
        let (mut moves, mut seen) = (Vec::new(), HashSet::default());
        for outcome in self.outcomes(state, stimulus, &Store::default())? {
            let tokens = outcome.state.0.tokens.iter().map(|own| &own.1);
            let open: Vec<_> = tokens
                .chain([&outcome.observation])
                .filter(|own| !own.is_value())
                .cloned()
                .collect();
            let solved = self.logic.solutions(outcome.store.clone(), &open, &mut |logic, store| {
                let state = resolved(logic, &outcome.state, &store)?;
                let state = self.states.get(&state).cloned().unwrap_or(state);
                self.states.insert(state.clone());
                let own = Move {
                    observation: logic.resolve(&store, &outcome.observation)?,
                    marks: outcome.marks.clone(),
                    state,
                };
                moves.extend(seen.insert(own.clone()).then_some(own));
                Ok(true)
            });
            solved.map_err(|stop| self.left_open(stop, stimulus, &outcome.marks))?;
        }
        Ok(self.moves.entry(key).or_insert(moves.into()).clone())
    }

    fn left_open(&self, stop: Stop, stimulus: &Term, marks: &Marks) -> Stop {
        let (Stop::Endless(sort), signature) = (&stop, &self.system.signature) else { return stop };
        let (call, sort) = (signature.show(stimulus), &signature.sort(*sort).name);
        let error = Diagnostic::error(format!(
            "`{call}` leaves a variable of the sort `{sort}` unbound, with too many values to try"
        ));
        marks
            .iter()
            .fold(error, |error, mark| {
                error.at(&self.system.axioms[mark.0 as usize], "this axiom fires")
            })
            .into()
    }

    /// The states that an event without variables can lead to.
    fn after(&mut self, states: &[State], event: &Term) -> Result<States, Stop> {
        let mut next = States::new();
        for state in states {
            for own in self.moves(state, &event.arguments()[0])?.iter() {
                if self.admits(&event.arguments()[1], &own.observation)?
                    && !next.contains(&own.state)
                {
                    next.push(own.state.clone());
                }
            }
        }
        Ok(next)
    }

    /// Whether a formula without variables is true in one of the states.
    fn holds(&mut self, states: &[State], formula: &Term) -> Result<bool, Stop> {
        if let (Some(Head::Then), [event, rest]) = (formula.head(), formula.arguments()) {
            let next = self.after(states, event)?;
            return self.holds(&next, rest);
        }
        for state in states.chunks(1) {
            let holds = match formula.arguments() {
                [inner] => !self.holds(state, inner)?,
                [left, right] => self.holds(state, left)? && self.holds(state, right)?,
                _ => true,
            };
            if holds {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether what was seen is the expected observation, or one of its alternatives.
    pub fn admits(&self, expected: &Term, seen: &Term) -> Result<bool, Stop> {
        Ok(expected == seen || !self.logic.observe(Store::default(), expected, seen)?.is_empty())
    }
}

fn resolved(logic: &Logic, state: &State, store: &Store) -> Result<State, Stop> {
    if state.0.is_known {
        return Ok(state.clone());
    }
    let tokens =
        state.0.tokens.iter().map(|(object, token)| Ok((*object, logic.resolve(store, token)?)));
    tokens.collect::<Result<_, _>>().map(State::new)
}

impl Model for Net {
    type State = State;
    type Test = ();
    const IS_TIMED: bool = false;

    fn start(&mut self, store: &Store) -> Result<Vec<(State, Store)>, Stop> {
        Ok(vec![(self.initial(), store.clone())])
    }

    fn step(
        &mut self,
        state: &State,
        event: &Term,
        store: &Store,
    ) -> Result<Vec<Outcome<State>>, Stop> {
        let (state, stimulus) = (resolved(&self.logic, state, store)?, &event.arguments()[0]);
        if !(state.0.is_known && stimulus.is_value()) {
            return self.outcomes(&state, stimulus, store);
        }
        let outcome = |Move { observation, marks, state }| Outcome {
            state,
            observation,
            marks,
            store: store.clone(),
        };
        Ok(self.moves(&state, stimulus)?.iter().cloned().map(outcome).collect())
    }

    fn known(&mut self, state: &State, store: &Store) -> Result<Option<State>, Stop> {
        Ok(Some(resolved(&self.logic, state, store)?).filter(|own| own.0.is_known))
    }

    fn confirm(
        &mut self,
        mut formula: &Term,
        holds: bool,
        _: Option<&State>,
        _: &Store,
    ) -> Result<Option<()>, Stop> {
        let reached = |net: &Self, events: usize| -> States {
            events
                .checked_sub(1)
                .map_or_else(|| smallvec![net.initial()], |at| net.replayed[at].1.clone())
        };
        let mut events = 0;
        while let (Some(Head::Then), [event, rest]) = (formula.head(), formula.arguments()) {
            if self.replayed.get(events).is_none_or(|own| own.0 != *event) {
                let next = self.after(&reached(self, events), event)?;
                self.replayed.truncate(events);
                self.replayed.push((event.clone(), next));
            }
            (events, formula) = (events + 1, rest);
        }
        Ok((self.holds(&reached(self, events), formula)? == holds).then_some(()))
    }

    fn origin(&self, mark: (u32, u32)) -> &Span {
        &self.system.axioms[mark.0 as usize]
    }
}
