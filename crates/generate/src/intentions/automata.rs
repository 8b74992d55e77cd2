//! Timed automata as a model for intentions. An event is an input and the outputs that follow it,
//! until the program may stay silent: for ever, or up to the end of the event's window.

use std::rc::Rc;

use tioco_coopn::intentions::{Model, Outcome};
use tioco_coopn::{Background, Head, Kind, Logic, OpId, Signature, SortId, Stop, Store, Term};
use tioco_engine::Halt;
use tioco_engine::reach::Liveness;
use tioco_engine::semantics::{Doubts, EdgeId, Situation, Step};
use tioco_model::{Direction, Nanos, Span};
use tioco_solve::Op;

use crate::{Subject, Test};

/// A silence this long has no end.
const FOR_EVER: Nanos = 1 << 56;
/// The most steps before the input of an event, and after it.
const MAX_PRELUDE: usize = 16;
const MAX_RESPONSE: usize = 64;
/// The most paths that are tried for one event.
const MAX_TRIED: usize = 20_000;

pub struct Automata {
    pub(super) subject: Subject,
    pub(super) logic: Logic,
    /// By action of the specification.
    ports: Vec<Option<OpId>>,
    /// For events that have no `within`.
    window: Option<Nanos>,
    liveness: Liveness,
    doubts: Doubts,
    tried: usize,
}

/// A path so far. Its values and times are variables of the store.
#[derive(Clone)]
pub struct Trail {
    pub(super) start: Rc<[i64]>,
    pub(super) steps: Vec<Step>,
    pub(super) values: Vec<Vec<Term>>,
    pub(super) times: Vec<Term>,
    pub(super) events: Vec<Extent>,
    situation: Rc<Situation>,
}

/// Where an event lies among the steps.
#[derive(Clone)]
pub(super) struct Extent {
    pub input: usize,
    pub end: usize,
    /// Each is `null` or a duration.
    pub after: Term,
    pub within: Term,
    /// The time up to which the program may then stay silent.
    silent_until: Term,
}

impl PartialEq for Trail {
    fn eq(&self, other: &Self) -> bool {
        (&self.start, &self.steps, &self.values) == (&other.start, &other.steps, &other.values)
    }
}

impl Eq for Trail {}

impl std::hash::Hash for Trail {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.steps.hash(state);
    }
}

/// The search for the ways to take one event.
struct Search<'a> {
    stimulus: &'a Term,
    /// The outputs that are expected, if the event names each.
    expected: Option<&'a [Term]>,
    after: &'a Term,
    within: Term,
    /// The first step that belongs to it.
    first: usize,
    may_hear_first: bool,
    outcomes: Vec<Outcome<Trail>>,
    is_cut: bool,
}

fn stop(halt: Halt) -> Stop {
    match halt {
        Halt::Error(error) => Stop::Error(error),
        Halt::Limit(reason) => Stop::Limit(reason.into()),
    }
}

impl Automata {
    pub fn new(
        subject: Subject,
        logic: Logic,
        ports: Vec<Option<OpId>>,
        window: Option<Nanos>,
    ) -> Self {
        Self {
            liveness: Liveness::new(subject.network()),
            subject,
            logic,
            ports,
            window,
            doubts: Doubts::default(),
            tried: 0,
        }
    }

    /// Why tests may be missing, besides what the tallies say.
    pub fn doubts(&self) -> impl Iterator<Item = String> {
        let avoided =
            self.doubts.error.iter().map(|error| {
                format!("steps were avoided that meet an error of the model: {error}")
            });
        self.doubts.undecided.iter().map(Halt::to_string).chain(avoided)
    }

    fn own_processes(&self) -> u32 {
        self.subject.specification().processes.len() as u32
    }

    fn port(&self, step: &Step) -> Option<OpId> {
        *self.ports.get(self.subject.semantics.action_of(step.sync)?)?
    }

    fn sorts(&self, step: &Step) -> Vec<SortId> {
        let raw = |slot: &tioco_model::Slot| {
            if slot.symbol.is_some() { Signature::STRING } else { Signature::INTEGER }
        };
        match self.port(step) {
            Some(op) => self.logic.signature.op(op).parameters.clone(),
            None => self
                .subject
                .action(step)
                .map(|own| own.slots().iter().map(raw).collect())
                .unwrap_or_default(),
        }
    }

    /// What the constants of an enumeration are numbered from.
    pub(super) fn offsets(&self, step: &Step) -> Vec<i64> {
        let signature = &self.logic.signature;
        let first = |sort| {
            signature
                .sort(sort)
                .generators
                .first()
                .filter(|_| signature.kind(sort) == Kind::Algebraic)
        };
        self.sorts(step).into_iter().map(|sort| first(sort).map_or(0, |&op| op.into())).collect()
    }

    fn successors(&mut self, trail: &Trail) -> Vec<(Step, Rc<Situation>)> {
        let all = self.subject.semantics.transitions(
            &trail.situation,
            None,
            &self.liveness,
            &mut self.doubts,
        );
        all.into_iter()
            .filter(|own| !self.subject.is_never_sent(own.step.sync))
            .map(|own| (own.step, Rc::new(own.target)))
            .collect()
    }

    /// The trail with one more step, with new variables for its values and its time.
    fn extended(
        &self,
        trail: &Trail,
        store: &Store,
        (step, situation): (Step, Rc<Situation>),
    ) -> (Trail, Store) {
        let (mut trail, mut store) = (Trail { situation, ..trail.clone() }, store.clone());
        trail.values.push(self.sorts(&step).into_iter().map(|sort| store.fresh(sort)).collect());
        trail.times.push(store.fresh(Signature::DURATION));
        trail.steps.push(step);
        (trail, store)
    }

    fn call(&self, trail: &Trail, step: usize) -> Option<Term> {
        Some(Term::app(
            Head::Port(self.port(&trail.steps[step])?),
            trail.values[step].iter().cloned(),
        ))
    }

    /// Adds conditions and the constraints of the path, unless that leaves no solution.
    fn constrained(
        &mut self,
        trail: &Trail,
        mut store: Store,
        conditions: impl IntoIterator<Item = Term>,
    ) -> Result<Option<Store>, Stop> {
        for condition in conditions {
            let Some(narrower) = self.logic.assume(store, &condition)? else { return Ok(None) };
            store = narrower;
        }
        self.tried += 1;
        if self.tried > MAX_TRIED {
            return Err(Stop::Limit(format!("one event has more than {MAX_TRIED} paths")));
        }
        let (rests, resting): (Vec<_>, _) =
            (trail.events.iter().map(|own| own.end).collect(), self.own_processes());
        let open = self.subject.semantics.open_path(&trail.start, &trail.steps, &rests, resting);
        let mut open = open
            .ok_or_else(|| Stop::Limit("the code on a path is too long for the solver".into()))?;
        let mut links: Vec<_> = trail.times.iter().cloned().zip(open.times).collect();
        links.extend(trail.events.iter().map(|own| own.silent_until.clone()).zip(open.rests));
        for ((step, terms), numbers) in trail.steps.iter().zip(&trail.values).zip(open.values) {
            for ((term, number), offset) in terms.iter().zip(numbers).zip(self.offsets(step)) {
                let offset = open.terms.constant(offset);
                links.push((term.clone(), open.terms.binary(Op::Add, number, offset)));
            }
        }
        store.set_background(Background { terms: open.terms, facts: open.facts, links });
        Ok(self.logic.may_hold(&store)?.then_some(store))
    }

    /// The time from which the delay of the next input counts.
    fn base(&self, trail: &Trail, before: usize) -> Term {
        match trail.events.last() {
            Some(last) if last.within.is(Head::Null) => trail.times[last.end - 1].clone(),
            Some(last) => last.silent_until.clone(),
            None => self
                .last_output(&trail.steps[..before])
                .map_or(Term::Int(0), |step| trail.times[step].clone()),
        }
    }

    pub(super) fn last_output(&self, steps: &[Step]) -> Option<usize> {
        steps.iter().rposition(|own| self.subject.direction(own.sync) == Direction::Output)
    }

    /// Sends the input, perhaps after steps that nobody sees.
    fn approach(
        &mut self,
        search: &mut Search,
        trail: &Trail,
        store: &Store,
        visited: &[Rc<Situation>],
    ) -> Result<(), Stop> {
        let (at, found) = (trail.steps.len(), search.outcomes.len());
        let (inputs, others): (Vec<_>, Vec<_>) =
            self.successors(trail).into_iter().partition(|own| self.subject.is_input(own.0.sync));
        for next in inputs {
            if self.port(&next.0).map(Head::Port) != search.stimulus.head() {
                continue;
            }
            let (trail, store) = self.extended(trail, store, next);
            let (base, time) = (self.base(&trail, at), &trail.times[at]);
            let timing = match search.after.is(Head::Null) {
                true => Term::binary(Head::Le, &base, time),
                false => {
                    Term::binary(Head::Eq, time, &Term::binary(Head::Add, &base, search.after))
                }
            };
            let sent =
                self.call(&trail, at).map(|call| Term::binary(Head::Eq, &call, search.stimulus));
            if let Some(store) =
                self.constrained(&trail, store, sent.into_iter().chain([timing]))?
            {
                self.respond(search, &trail, &store, at, std::slice::from_ref(&trail.situation))?;
            }
        }
        let has_room = at - search.first < MAX_PRELUDE;
        // After a silence without end, what the program does unseen has been counted already.
        let may_move = trail.events.last().is_none_or(|own| !own.within.is(Head::Null));
        for next in others.into_iter().filter(|_| has_room) {
            let is_own = next.0.edges.iter().any(|edge| edge.process < self.own_processes());
            let is_heard = self.subject.direction(next.0.sync) == Direction::Output;
            // A loop is worth its while only for a given delay that nothing shorter has reached.
            let may_loop = search.outcomes.len() == found
                && search.after.is_value()
                && !search.after.is(Head::Null);
            if is_heard && !search.may_hear_first
                || is_own && !may_move
                || visited.contains(&next.1) && !may_loop
            {
                continue;
            }
            let (trail, store) = self.extended(trail, store, next);
            let (base, time) = (self.base(&trail, at), &trail.times[at]);
            let latest = (!search.after.is(Head::Null) && !is_heard).then(|| {
                Term::binary(Head::Le, time, &Term::binary(Head::Add, &base, search.after))
            });
            if let Some(store) = self.constrained(
                &trail,
                store,
                latest.into_iter().chain([Term::binary(Head::Le, &base, time)]),
            )? {
                self.approach(
                    search,
                    &trail,
                    &store,
                    &[visited, std::slice::from_ref(&trail.situation)].concat(),
                )?;
            }
        }
        Ok(())
    }

    /// Ends the event here if the program may stay silent, and follows all else that it may do.
    fn respond(
        &mut self,
        search: &mut Search,
        trail: &Trail,
        store: &Store,
        input: usize,
        visited: &[Rc<Situation>],
    ) -> Result<(), Stop> {
        let (at, has_window) = (trail.steps.len(), !search.within.is(Head::Null));
        let heard: Vec<_> = (input + 1..at).filter_map(|step| self.call(trail, step)).collect();
        let silent_until = match has_window {
            true => Term::binary(Head::Add, &trail.times[input], &search.within),
            false => Term::binary(Head::Add, &trail.times[at - 1], &Term::Int(FOR_EVER)),
        };
        if search.expected.is_none_or(|all| all.len() == heard.len()) {
            let (mut ended, after) = (trail.clone(), search.after.clone());
            ended.events.push(Extent {
                input,
                end: at,
                after,
                within: search.within.clone(),
                silent_until: silent_until.clone(),
            });
            if let Some(store) = self.constrained(&ended, store.clone(), [])? {
                let edges = trail.steps[search.first..]
                    .iter()
                    .flat_map(|step| &step.edges)
                    .filter(|own| own.process < self.own_processes());
                let mut marks: Vec<_> = edges.map(|&edge| self.mark(edge)).collect();
                marks.sort_unstable();
                marks.dedup();
                search.outcomes.push(Outcome {
                    state: ended,
                    observation: Term::join(Head::Seq, heard.clone()),
                    marks: marks.into(),
                    store,
                });
            }
        }
        for next in self.successors(trail) {
            let port = self.port(&next.0).map(Head::Port);
            let is_expected = search
                .expected
                .map(|all| port.is_none() || all.get(heard.len()).and_then(Term::head) == port);
            if self.subject.is_input(next.0.sync)
                || next.0.edges.iter().all(|own| own.process >= self.own_processes())
                || is_expected == Some(false)
            {
                continue;
            }
            let is_looping = !has_window
                && visited.contains(&next.1)
                && (port.is_none() || is_expected.is_none());
            let (trail, store) = self.extended(trail, store, next);
            let in_time =
                has_window.then(|| Term::binary(Head::Le, &trail.times[at], &silent_until));
            let Some(store) = self.constrained(&trail, store, in_time)? else { continue };
            if is_looping {
                search.is_cut = true;
            } else if at - input > MAX_RESPONSE {
                self.doubts.note(Halt::limit(format!(
                    "an event takes more than {MAX_RESPONSE} steps: give it a shorter `within`"
                )));
            } else {
                self.respond(
                    search,
                    &trail,
                    &store,
                    input,
                    &[visited, std::slice::from_ref(&trail.situation)].concat(),
                )?;
            }
        }
        Ok(())
    }

    /// Edges that were written as one count as one.
    fn mark(&self, id: EdgeId) -> (u32, u32) {
        let (edge, all) = (
            self.subject.semantics.edge(id),
            &self.subject.network().processes[id.process as usize].edges,
        );
        let first = all.iter().position(|own| {
            (own.source, own.port, &own.span) == (edge.source, edge.port, &edge.span)
        });
        (id.process, first.map_or(id.edge, |own| own as u32))
    }
}

impl Model for Automata {
    type State = Trail;
    type Test = Test;
    const IS_TIMED: bool = true;

    fn start(&mut self, store: &Store) -> Result<Vec<(Trail, Store)>, Stop> {
        let trail = |state: Vec<i64>| {
            let (start, (steps, values, times, events)) = (state[..].into(), Default::default());
            (
                Trail {
                    start,
                    steps,
                    values,
                    times,
                    events,
                    situation: Rc::new(Situation::known(state, &self.liveness)),
                },
                store.clone(),
            )
        };
        Ok(self.subject.semantics.initial_states().map_err(stop)?.into_iter().map(trail).collect())
    }

    fn step(
        &mut self,
        trail: &Trail,
        event: &Term,
        store: &Store,
    ) -> Result<Vec<Outcome<Trail>>, Stop> {
        let [stimulus, observation, after, within] = event.arguments() else {
            unreachable!("an event")
        };
        let expected = Some(observation.parts(Head::Seq))
            .filter(|all| all.iter().all(|own| matches!(own.head(), Some(Head::Port(_)))));
        let within =
            self.window.filter(|_| within.is(Head::Null)).map_or(within.clone(), Term::Int);
        let mut search = Search {
            stimulus,
            expected,
            after,
            within,
            first: trail.steps.len(),
            may_hear_first: false,
            outcomes: Vec::new(),
            is_cut: false,
        };
        self.tried = 0;
        self.approach(&mut search, trail, store, std::slice::from_ref(&trail.situation))?;
        // A program may have to speak before it can take its first input.
        if search.outcomes.is_empty() && trail.events.is_empty() {
            search.may_hear_first = true;
            self.approach(&mut search, trail, store, std::slice::from_ref(&trail.situation))?;
        }
        if search.outcomes.is_empty() && search.is_cut {
            let input = self.logic.signature.show(stimulus);
            self.doubts.note(Halt::limit(format!("the program never falls silent after `{input}`: end the event with `within` or `--within`")));
        }
        Ok(search.outcomes)
    }

    fn known(&mut self, _: &Trail, _: &Store) -> Result<Option<Trail>, Stop> {
        Ok(None)
    }

    fn confirm(
        &mut self,
        _: &Term,
        _: bool,
        end: Option<&Trail>,
        store: &Store,
    ) -> Result<Option<Test>, Stop> {
        end.map_or(Ok(None), |trail| self.schedule(trail, store))
    }

    fn origin(&self, (process, edge): (u32, u32)) -> &Span {
        &self.subject.semantics.edge(EdgeId { process, edge }).span
    }
}
