//! Resolving a stimulus against the axioms, with every way kept.

use std::cell::Cell;

use super::{Net, Origin, State, Sync, System, Token, Transition, alive, counter, living};
use crate::intentions::Outcome;
use crate::{Head, Logic, Object, Stop, Store, Term, VarId};

const MAX_DEPTH: u32 = 256;
const MAX_CALLS: u32 = 200_000;
/// Each way has a copy of the marking.
const MAX_COPIED_TOKENS: usize = 10_000_000;
/// What a way holds besides, counted in tokens.
const WAY_SIZE: usize = 16;

/// One way to resolve what has been asked so far.
#[derive(Clone)]
struct Way {
    /// What can still be taken. A token that the left side of a `..` made has the depth of that `..`.
    rest: Vec<(Token, u32)>,
    /// What is out of reach until the event, or the left side of a `..`, is over.
    made: Vec<Token>,
    /// The objects that were called meanwhile.
    used: Vec<Object>,
    /// Of the last goal.
    observed: Term,
    marks: Vec<(u32, u32)>,
    store: Store,
}

/// The axiom that a goal is from.
#[derive(Clone, Copy)]
struct Frame {
    base: VarId,
    scope: u32,
    this: Option<Object>,
    depth: u32,
}

enum Caller {
    Outside,
    Object(Object),
    Context(u32),
}

struct Resolver<'a> {
    system: &'a System,
    logic: &'a Logic,
    by_object: bool,
    calls: Cell<u32>,
    copied: Cell<usize>,
}

type Ways = Result<Vec<Way>, Stop>;

impl Net {
    /// As [`Net::moves`], with unknowns anywhere. The stores are not checked by the solver.
    pub(super) fn outcomes(
        &self,
        state: &State,
        stimulus: &Term,
        store: &Store,
    ) -> Result<Vec<Outcome<State>>, Stop> {
        let resolver = Resolver {
            system: &self.system,
            logic: &self.logic,
            by_object: self.by_object,
            calls: Cell::new(0),
            copied: Cell::new(0),
        };
        let rest = state.0.tokens.iter().map(|token| (token.clone(), 0)).collect();
        let mut ways = vec![Way {
            rest,
            made: vec![],
            used: vec![],
            observed: Term::null(),
            marks: vec![],
            store: store.clone(),
        }];
        for call in stimulus.parts(Head::Par) {
            ways = each(ways, |way| {
                beside(way, |way| resolver.route(0, &Caller::Outside, call, way, 1))
            })?;
        }
        ways.into_iter().map(|way| resolver.finish(way)).collect()
    }
}

fn each(ways: Vec<Way>, mut go_on: impl FnMut(Way) -> Ways) -> Ways {
    let mut all = Vec::new();
    for way in ways {
        all.extend(go_on(way)?);
    }
    Ok(all)
}

/// Resolves a goal at the same time as the last one.
fn beside(way: Way, solve: impl FnOnce(Way) -> Ways) -> Ways {
    let first = way.observed.clone();
    let mut ways = solve(way)?;
    ways.iter_mut().for_each(|way| {
        way.observed = Term::join(Head::Par, [first.clone(), way.observed.clone()])
    });
    Ok(ways)
}

impl Way {
    fn position(&self, test: impl Fn(&Token) -> bool) -> Option<usize> {
        self.rest.iter().rposition(|own| test(&own.0))
    }

    /// Gives the next serial number of a class, and keeps others from it meanwhile.
    fn take_serial(&mut self, class: u32, step: i64) -> Option<u32> {
        let ((owner, Term::Int(serial)), _) =
            self.rest.remove(self.position(|own| own.0 == counter(class))?)
        else {
            return None;
        };
        self.made.push((owner, Term::Int(serial + step)));
        serial.try_into().ok()
    }
}

impl Resolver<'_> {
    fn branch(&self, way: &Way, store: Store) -> Result<Way, Stop> {
        self.copied.update(|copied| copied + way.rest.len() + way.made.len() + WAY_SIZE);
        if self.copied.get() > MAX_COPIED_TOKENS {
            return Err(Stop::Limit(format!(
                "the ways to take one event hold more than {MAX_COPIED_TOKENS} tokens"
            )));
        }
        Ok(Way { store, ..way.clone() })
    }

    fn finish(&self, mut way: Way) -> Result<Outcome<State>, Stop> {
        way.marks.sort_unstable();
        way.marks.dedup();
        let in_axiom = |stop: Stop| {
            way.marks
                .first()
                .map_or(stop.clone(), |mark| stop.within(&self.system.axioms[mark.0 as usize]))
        };
        let mut tokens: Vec<_> = way.rest.into_iter().map(|own| own.0).chain(way.made).collect();
        let is_dead =
            |object: &&Object| tokens.iter().filter_map(living).all(|own| own.0 != **object);
        let dead: Vec<_> = way.used.iter().filter(is_dead).copied().collect();
        tokens.retain(|own| !dead.contains(&own.0));
        for (_, token) in &mut tokens {
            *token = self.logic.resolve(&way.store, token).map_err(in_axiom)?;
            if token.height() > crate::rewrite::MAX_NESTING {
                return Err(Stop::Limit(format!(
                    "a token nests deeper than {}",
                    crate::rewrite::MAX_NESTING
                )));
            }
        }
        let observation = self.logic.resolve(&way.store, &way.observed).map_err(in_axiom)?;
        Ok(Outcome {
            state: State::new(tokens),
            observation,
            marks: way.marks.into(),
            store: way.store,
        })
    }

    fn solve(&self, sync: &Sync, frame: Frame, mut way: Way) -> Ways {
        let frame = Frame { depth: frame.depth + 1, ..frame };
        self.calls.set(self.calls.get() + 1);
        if frame.depth > MAX_DEPTH {
            return Err(Stop::Limit(format!(
                "calls nest deeper than {MAX_DEPTH}: the routing may be cyclic"
            )));
        } else if self.calls.get() > MAX_CALLS {
            return Err(Stop::Limit(format!(
                "one event takes more than {MAX_CALLS} calls to resolve"
            )));
        }
        way.observed = Term::null();
        let own = |term: &Term| term.shifted(frame.base);
        match sync {
            Sync::Nothing => Ok(vec![way]),
            Sync::Method(object, call) => {
                let call = own(call);
                self.for_objects(&own(object), frame, way, |object, scope, way| {
                    self.method(object, &call, Frame { scope, ..frame }, way)
                })
            }
            Sync::Emit(call) => {
                let object = frame.this.expect("only a class has such gates");
                self.route(frame.scope, &Caller::Object(object), &own(call), way, frame.depth)
            }
            Sync::Enter(scope, call) => {
                self.route(*scope, &Caller::Outside, &own(call), way, frame.depth)
            }
            Sync::Leave(scope, call) => match self.system.scopes[*scope as usize].parent {
                Some(parent) => {
                    self.route(parent, &Caller::Context(*scope), &own(call), way, frame.depth)
                }
                None => Ok(vec![Way { observed: own(call), ..way }]),
            },
            Sync::Create(variable, class) => {
                let Some(serial) = way.take_serial(*class, 1) else { return Ok(Vec::new()) };
                let object = Object { class: *class, serial };
                way.made.extend(
                    self.system
                        .class(*class)
                        .initial
                        .iter()
                        .chain([&alive(frame.scope)])
                        .map(|token| (object, token.clone())),
                );
                let named =
                    self.logic.unify(way.store.clone(), &own(variable), &Term::Object(object))?;
                Ok(Vec::from_iter(named.map(|store| Way { store, ..way })))
            }
            Sync::Destroy(object) => {
                self.for_objects(&own(object), frame, way, |object, scope, mut way| {
                    if way.used.contains(&object) || way.take_serial(object.class, 0).is_none() {
                        return Ok(Vec::new());
                    }
                    way.rest.retain(|own| own.0 != (object, alive(scope)));
                    way.used.push(object);
                    Ok(vec![way])
                })
            }
            Sync::Par(sides) => each(self.solve(&sides[0], frame, way)?, |way| {
                beside(way, |way| self.solve(&sides[1], frame, way))
            }),
            Sync::Seq(sides) => self.in_sequence(sides, frame, way),
            Sync::Alt(sides) => {
                let mut ways =
                    self.solve(&sides[0], frame, self.branch(&way, way.store.clone())?)?;
                ways.extend(self.solve(&sides[1], frame, way)?);
                Ok(ways)
            }
        }
    }

    /// The second side may take what the first made. What is left of that is still out of reach for
    /// whatever happens at the same time as both.
    fn in_sequence(&self, [first, second]: &[Sync; 2], frame: Frame, mut way: Way) -> Ways {
        let (made, used) = (way.made.len(), way.used.len());
        way.observed = Term::null();
        each(self.solve(first, frame, way)?, |mut way| {
            let (earlier, called) = (way.observed.clone(), way.used.split_off(used));
            way.rest.extend(way.made.split_off(made).into_iter().map(|token| (token, frame.depth)));
            let mut ways = self.solve(second, frame, way)?;
            for way in &mut ways {
                way.made
                    .extend(way.rest.extract_if(.., |own| own.1 == frame.depth).map(|own| own.0));
                way.used.extend(&called);
                way.observed = Term::join(Head::Seq, [earlier.clone(), way.observed.clone()]);
            }
            Ok(ways)
        })
    }

    /// A variable without a value stands for each living object of the scope.
    fn for_objects(
        &self,
        object: &Term,
        frame: Frame,
        way: Way,
        mut act: impl FnMut(Object, u32, Way) -> Ways,
    ) -> Ways {
        let wanted = self.logic.resolve(&way.store, object)?;
        let is_candidate = |(own, scope): &(Object, u32)| match &wanted {
            Term::Object(known) => own == known,
            Term::Var(variable) => {
                *scope == frame.scope
                    && self.logic.signature.fits(own.class, way.store.sort(*variable))
            }
            _ => false,
        };
        let mut ways = Vec::new();
        for (object, scope) in way.rest.iter().filter_map(|own| living(&own.0)).filter(is_candidate)
        {
            if let Some(store) =
                self.logic.unify(way.store.clone(), &wanted, &Term::Object(object))?
            {
                ways.extend(act(object, scope, self.branch(&way, store)?)?);
            }
        }
        Ok(ways)
    }

    /// Applies the head and the condition of an axiom.
    fn enter(
        &self,
        store: Store,
        base: VarId,
        [head, condition]: [&Term; 2],
        call: &Term,
    ) -> Result<Option<Store>, Stop> {
        let Some(store) = self.logic.unify(store, &head.shifted(base), call)? else {
            return Ok(None);
        };
        self.logic.assume(store, &condition.shifted(base))
    }

    fn method(&self, object: Object, call: &Term, frame: Frame, mut way: Way) -> Ways {
        way.used.push(object);
        let mut ways = Vec::new();
        for transition in self
            .system
            .class(object.class)
            .transitions
            .iter()
            .filter(|own| own.call.head() == call.head())
        {
            ways.extend(
                self.fire(transition, object, call, frame, &way)
                    .map_err(|stop| stop.within(&transition.span))?,
            );
        }
        Ok(ways)
    }

    fn fire(
        &self,
        transition: &Transition,
        object: Object,
        call: &Term,
        frame: Frame,
        way: &Way,
    ) -> Ways {
        let mut store = way.store.clone();
        let base = store.declare(&transition.variables);
        store.bind(base, Term::Object(object));
        let Some(store) = self.logic.unify(store, &transition.call.shifted(base), call)? else {
            return Ok(Vec::new());
        };
        let mut ways = vec![self.branch(way, store)?];
        for wanted in &transition.before {
            ways = each(ways, |way| self.take(object, &wanted.shifted(base), &way))?;
        }
        let frame = Frame { base, this: Some(object), ..frame };
        let mut ways = each(ways, |mut way| {
            let Some(store) = self.logic.assume(way.store, &transition.condition.shifted(base))?
            else {
                return Ok(Vec::new());
            };
            way.store = store;
            way.marks.push((transition.id, if self.by_object { object.serial } else { 0 }));
            match &transition.sync {
                Some(sync) => self.solve(sync, frame, way),
                None => Ok(vec![way]),
            }
        })?;
        // They are computed only once the whole event is known to happen.
        for way in &mut ways {
            way.made.extend(transition.after.iter().map(|token| (object, token.shifted(base))));
        }
        Ok(ways)
    }

    /// Of equal tokens it takes the newest, which leaves the most to what happens at the same time.
    fn take(&self, object: Object, wanted: &Term, way: &Way) -> Ways {
        let (mut ways, mut tried) = (Vec::new(), Vec::new());
        for (at, ((owner, token), _)) in way.rest.iter().enumerate().rev() {
            if *owner != object || token.head() != wanted.head() {
                continue;
            }
            let token = self.logic.resolve(&way.store, token)?;
            if !tried.contains(&token) {
                if let Some(store) = self.logic.unify(way.store.clone(), wanted, &token)? {
                    let mut way = self.branch(way, store)?;
                    way.rest.remove(at);
                    ways.push(way);
                }
                tried.push(token);
            }
        }
        ways.reverse();
        Ok(ways)
    }

    fn route(&self, scope: u32, caller: &Caller, call: &Term, way: Way, depth: u32) -> Ways {
        let mut ways = Vec::new();
        for route in self.system.scopes[scope as usize]
            .routes
            .iter()
            .filter(|own| own.call.head() == call.head())
        {
            let mut store = way.store.clone();
            let base = store.declare(&route.variables);
            let store = match (&route.origin, caller) {
                (Origin::Outside, Caller::Outside) => Some(store),
                (Origin::Context(own), Caller::Context(child)) if own == child => Some(store),
                (Origin::Object(own), Caller::Object(object)) => {
                    self.logic.unify(store, &own.shifted(base), &Term::Object(*object))?
                }
                _ => None,
            };
            let entered =
                store.map(|store| self.enter(store, base, [&route.call, &route.condition], call));
            let Some(store) =
                entered.transpose().map_err(|stop| stop.within(&route.span))?.flatten()
            else {
                continue;
            };
            let mut way = self.branch(&way, store)?;
            way.marks.push((route.id, 0));
            let solved = self.solve(&route.sync, Frame { base, scope, this: None, depth }, way);
            ways.extend(solved.map_err(|stop| stop.within(&route.span))?);
        }
        Ok(ways)
    }
}
