//! Proving that a mutant conforms, so that no test can expose it.

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

use tioco_engine::reach::{
    DEFAULT_MAX_MEMORY, Limits, Liveness, Receptions, check_model, edges_in_use,
    keep_representatives,
};
use tioco_engine::refine::{self, Unproved};
use tioco_engine::semantics::{EdgeId, Ranges, Semantics};
use tioco_model::{
    Action, Address, BinOp, Condition, Direction, Edge, Expr, Footprint, Network, Place, Record,
    Stay, Stmt, Urgency, Visitor,
};

use super::cargo::Cargo;
use super::{Kind, Mutant};
use crate::cover::goals::frame;

pub enum Proof {
    Conforms,
    /// No trace of it fails, but played as a program it falls silent where it would stop time.
    StopsTime,
    /// A trace of the specification whose last record is the mutant's fault. An output that is the
    /// fault may be no action of the specification.
    Refuted(Vec<Record>),
    Unknown,
}

#[derive(Clone)]
pub struct Prover {
    original: Semantics,
    environment: Option<Network>,
    ranges: Ranges,
    effort: u64,
    /// How the original can be searched whole, if it is small enough. Otherwise no mutant is.
    method: Arc<OnceLock<Option<Method>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Exact,
    /// The mutant must take the same internal steps too. A difference then proves nothing.
    InStep,
}

impl Prover {
    /// `original` counts in nanoseconds.
    pub fn new(mut original: Semantics, environment: Option<Network>, effort: u64) -> Self {
        Self { ranges: original.ranges(), original, environment, effort, method: Arc::default() }
    }

    fn method(&self) -> Option<Method> {
        let compare = |method| self.compare(self.original.network(), method, 3 * self.effort);
        *self.method.get_or_init(|| match compare(Method::Exact) {
            Ok(()) => Some(Method::Exact),
            Err(Unproved::NotExact(_)) if self.environment.is_none() => {
                compare(Method::InStep).ok().map(|()| Method::InStep)
            }
            Err(_) => None,
        })
    }

    /// By exploring the mutant and the original side by side.
    pub fn search(&self, mutant: &Network) -> Proof {
        let Some(method) = self.method() else { return Proof::Unknown };
        let run = match self.compare(mutant, method, 8 * self.effort) {
            Ok(()) if self.goes_wrong(mutant) => return Proof::StopsTime,
            Ok(()) => return Proof::Conforms,
            Err(Unproved::Refuted(found)) if method == Method::Exact => found.run,
            Err(_) => None,
        };
        let Some((alphabet, mut trace)) = run else { return Proof::Unknown };
        for record in &mut trace.records {
            if let tioco_model::Observed::Message(message) = &mut record.observed {
                let name = &alphabet.actions[message.action].name;
                message.action = mutant.visible_action(name).unwrap_or_default();
            }
        }
        Proof::Refuted(trace.records)
    }

    /// Whether it is found to stop time or to meet an error.
    fn goes_wrong(&self, network: &Network) -> bool {
        let network = Cargo::of(&self.original, network).pinned(network, None);
        let (solver, limits) = (self.original.solver(), &mut limits(self.effort));
        !check_model(&network, Receptions::MayBlock, solver, limits).faults.is_empty()
    }

    fn compare(&self, mutant: &Network, method: Method, effort: u64) -> refine::Outcome {
        let prepared = |mut network: Network| {
            forget_dead_values(&mut network);
            if method == Method::InStep {
                show_internal_steps(&mut network);
            }
            network
        };
        let (ready, original) = (prepared(mutant.clone()), self.original.network());
        let conforms = |original| {
            let environment = self.environment.as_ref();
            refine::has_no_failing_trace(
                &ready,
                &prepared(original),
                environment,
                &mut limits(effort),
            )
        };
        if self.environment.is_some() {
            return conforms(original.clone());
        }
        let cargo = Cargo::of(&self.original, mutant);
        cargo.searches().into_iter().try_for_each(|free| {
            let mut original = cargo.pinned(original, free);
            narrow_inputs(&mut original, mutant);
            conforms(original)
        })
    }

    /// Whether a look at the changed edges alone shows that the mutant conforms.
    pub fn is_harmless(&mut self, mutant: &Mutant) -> bool {
        let original = self.original.network();
        let mut network = original.clone();
        for (id, new) in mutant.edges() {
            let old = self.original.edge(id);
            let harm = match mutant.kind {
                Kind::Bound | Kind::Dropped => {
                    let gained = new.guard.clone().and(old.guard.clone().negated());
                    let lost = old.guard.clone().and(new.guard.clone().negated());
                    // A tester sends only what is specified, and another edge may stand in.
                    let [surely, maybe] = other_ways(&self.original, mutant, id)
                        .unwrap_or([Condition::FALSE, Condition::TRUE]);
                    let (gained, lost) = (gained.and(maybe), lost.and(surely.negated()));
                    if may_be_left_out(&self.original, id) { gained } else { gained.or(lost) }
                }
                Kind::Reset | Kind::Value => old.guard.clone().and(differs(original, id, new)),
                Kind::Target => old.guard.clone(),
            };
            network.processes[id.process as usize].edges[id.edge as usize].guard = harm;
        }
        let mut harms = Semantics::new(network, self.original.solver().clone());
        let mut edges = mutant.edges().peekable();
        edges.peek().is_some()
            && (edges.all(|(id, _)| !harms.is_conceivable(&self.ranges, id, None))
                || self.is_never_provoked(mutant, &harms))
    }

    /// Whether the environment never leads to a changed edge where its guard in `harms` holds.
    fn is_never_provoked(&self, mutant: &Mutant, harms: &Semantics) -> bool {
        // A program gives outputs that the environment refuses, and can pass a deadline at which
        // the original stops. Only the inputs of a single process are all up to the environment.
        let original = self.original.network();
        let (Some(environment), [own]) = (&self.environment, &original.processes[..]) else {
            return false;
        };
        let is_input = |edge: &Edge| own.ports[edge.port as usize].direction == Direction::Input;
        if !mutant.edges().all(|(_, edge)| is_input(edge)) {
            return false;
        }
        let mut watched = original.clone();
        let twin = |(id, _)| Edge { urgency: Urgency::Lazy, ..harms.edge(id).clone() };
        watched.processes[0].edges.extend(mutant.edges().map(twin));
        edges_in_use(&watched, environment, self.original.solver())
            .is_some_and(|used| !used[0][own.edges.len()..].contains(&true))
    }
}

fn limits(effort: u64) -> Limits<'static> {
    let mut polls = 0..effort / 10_000;
    Limits::new(DEFAULT_MAX_MEMORY.min(8 * effort as usize), move |_| match polls.next() {
        Some(_) => ControlFlow::Continue(()),
        None => ControlFlow::Break("the search reached its limit of effort".into()),
    })
}

/// Where another edge surely takes this edge's input, and where one may. `None` unless the guards
/// of the edge's process alone say whether it has a way.
fn other_ways(semantics: &Semantics, mutant: &Mutant, id: EdgeId) -> Option<[Condition; 2]> {
    let (network, old) = (semantics.network(), semantics.edge(id));
    let is_plain_input = |&sync: &u32| {
        let members = &network.syncs[sync as usize].participants;
        semantics.direction(sync) == Direction::Input && members.iter().all(|own| !own.optional)
    };
    let is_internal = |sync| semantics.direction(sync) == Direction::Internal;
    if network.has_priorities()
        || !semantics.syncs_of(id).iter().all(is_plain_input)
        || (0..network.syncs.len() as u32).any(is_internal)
    {
        return None;
    }
    let process = &network.processes[id.process as usize];
    let (mut surely, mut maybe) = (Vec::new(), Vec::new());
    for (other, edge) in (0..).map(|edge| EdgeId { edge, ..id }).zip(&process.edges) {
        if other == id || (edge.source, edge.port) != (old.source, old.port) {
            continue;
        }
        let reads = Footprint::of(network, |code| code.condition(&edge.guard)).scratch_reads;
        if edge.frame != old.frame && Footprint::overlap(&reads, &[frame(semantics, other)]) {
            return None;
        }
        maybe.push(edge.guard.clone());
        let is_sure = process.locations[edge.target as usize].invariant.is_true()
            && mutant.edges().all(|(changed, _)| changed != other);
        surely.extend(is_sure.then(|| edge.guard.clone()));
    }
    Some([surely, maybe].map(Condition::any))
}

/// Whether nobody could tell if an edge were never taken: an input that changes nothing, or an
/// output that nothing forces.
fn may_be_left_out(semantics: &Semantics, id: EdgeId) -> bool {
    let (network, edge) = (semantics.network(), semantics.edge(id));
    let mut syncs = semantics.syncs_of(id).iter().map(|&sync| &network.syncs[sync as usize]);
    let process = &network.processes[id.process as usize];
    if network.has_priorities() {
        return false;
    }
    if process.ports[edge.port as usize].direction == Direction::Input {
        let is_input = |&sync: &u32| semantics.direction(sync) == Direction::Input;
        return edge.source == edge.target
            && edge.updates.is_empty()
            && semantics.syncs_of(id).iter().all(is_input)
            && syncs.all(|sync| sync.participants.len() == 1);
    }
    let mut locations = network.processes.iter().flat_map(|process| &process.locations);
    let mut edges = network.processes.iter().flat_map(|process| &process.edges);
    let is_seen = |&sync: &u32| semantics.direction(sync) == Direction::Output;
    edge.urgency == Urgency::Lazy
        && semantics.syncs_of(id).iter().all(is_seen)
        && syncs.all(|sync| !sync.urgent)
        && locations.all(|own| own.stay == Stay::Timed && own.invariant.is_true())
        && (network.processes.len() == 1 || edges.all(|own| own.urgency == Urgency::Lazy))
}

/// Holds at least where a change to an edge's updates or values can matter.
fn differs(network: &Network, id: EdgeId, new: &Edge) -> Condition {
    let old = &network.processes[id.process as usize].edges[id.edge as usize];
    let Some(at) = (0..old.updates.len()).find(|&at| new.updates.get(at) != old.updates.get(at))
    else {
        return Condition::TRUE;
    };
    let is_dropped = new.updates[at..] == old.updates[at + 1..];
    if !is_dropped && new.updates.get(at + 1..) != old.updates.get(at + 1..) {
        return Condition::TRUE;
    }
    let [before, later] = [&old.updates[..at], &old.updates[at + 1..]]
        .map(|updates| Footprint::of(network, |code| code.statements(updates)));
    match &old.updates[at] {
        Stmt::SetClock { clock, .. } if clock.offset.is_none() => {
            let clock = clock.base as usize;
            let is_read = later.clock_reads.contains(&clock)
                || is_clock_live(network, id.process, old.target, clock);
            Condition::Data(Expr::Const(is_read.into()))
        }
        Stmt::Store(place @ Place { base: Address::State(slot), offset: None, .. }, value) => {
            let is_dead = !later.reads.iter().any(|slots| slots.contains(slot))
                && dead_slots(network, id.process)[old.target as usize].contains(slot);
            let test = Expr::binary(BinOp::Ne, place.clone().load(), value.clone());
            let own = Footprint::of(network, |code| code.expr(&test));
            let is_plain = network.processes.len() == 1
                && !Footprint::overlap(&own.reads, &before.writes)
                && old.updates[..at].iter().all(|update| {
                    matches!(
                        update,
                        Stmt::SetClock { .. }
                            | Stmt::Store(Place { base: Address::State(_), .. }, _)
                    )
                });
            match (is_dead, is_dropped && is_plain) {
                (true, _) => Condition::FALSE,
                (false, true) => Condition::Data(test),
                (false, false) => Condition::TRUE,
            }
        }
        _ => Condition::TRUE,
    }
}

/// Whether something may read a clock before this process, from this location, sets it again.
fn is_clock_live(network: &Network, process: u32, location: u32, clock: usize) -> bool {
    let reads = |process: &tioco_model::Process, location: u32| {
        let code = Footprint::of(network, |code| {
            code.condition(&process.locations[location as usize].invariant);
            for edge in process.edges.iter().filter(|edge| edge.source == location) {
                code.condition(&edge.guard);
                code.statements(&edge.updates);
            }
        });
        code.clock_reads.contains(&clock)
    };
    let mut others = (0..).zip(&network.processes).filter(|(index, _)| *index != process);
    if others.any(|(_, other)| (0..other.locations.len() as u32).any(|at| reads(other, at))) {
        return true;
    }
    let sets = |update: &Stmt| matches!(update, Stmt::SetClock { clock: own, .. } if own.candidates() == (clock..clock + 1));
    let (own, mut seen, mut next) = (&network.processes[process as usize], vec![location], 0);
    while let Some(&location) = seen.get(next) {
        if reads(own, location) {
            return true;
        }
        for edge in own.edges.iter().filter(|edge| edge.source == location) {
            let is_new = !edge.updates.iter().any(sets) && !seen.contains(&edge.target);
            seen.extend(is_new.then_some(edge.target));
        }
        next += 1;
    }
    false
}

/// By location, the slots that only this process reads, and that it writes before it does.
fn dead_slots(network: &Network, process: u32) -> Vec<Vec<u32>> {
    let others = Footprint::of(network, |code| {
        for (_, other) in (0..).zip(&network.processes).filter(|(index, _)| *index != process) {
            other.locations.iter().for_each(|location| code.condition(&location.invariant));
            for edge in &other.edges {
                code.condition(&edge.guard);
                edge.sends.iter().flatten().for_each(|sent| code.expr(sent));
                code.statements(&edge.updates);
            }
        }
    });
    let (liveness, own) = (Liveness::new(network), &network.processes[process as usize]);
    let at_location = |location: i64| {
        let mut state: Vec<_> = network.slots.iter().map(|slot| slot.hi).collect();
        state[own.slot as usize] = location;
        liveness.clear(&mut state);
        let slots = network.variables.iter().flat_map(|it| it.slot..it.slot + it.ty.width() as u32);
        let is_dead = |slot: &u32| {
            state[*slot as usize] != network.slots[*slot as usize].hi
                && !others.reads.iter().any(|slots| slots.contains(slot))
        };
        slots.filter(is_dead).collect()
    };
    (0..own.locations.len() as i64).map(at_location).collect()
}

/// Leaves an input one value of each class that neither model can tell apart or pass on.
fn narrow_inputs(original: &mut Network, mutant: &Network) {
    let (mut both, mut shown) = (original.clone(), Vec::new());
    for (process, other) in both.processes.iter_mut().zip(&mutant.processes) {
        process.edges.extend(other.edges.iter().cloned());
        let slots = process.edges.iter().flat_map(|it| it.frame..it.frame + it.sends.len() as u32);
        shown.extend(
            slots.map(|slot| Condition::Data(Place::new(Address::Scratch(slot), 1).load())),
        );
    }
    keep_representatives(&mut both, &shown.iter_mut().collect::<Vec<_>>());
    for (process, narrowed) in original.processes.iter_mut().zip(both.processes) {
        process.edges.iter_mut().zip(narrowed.edges).for_each(|(own, other)| *own = other);
    }
}

/// States that differ only in values that are never read again become one.
fn forget_dead_values(network: &mut Network) {
    for process in 0..network.processes.len() {
        let dead = dead_slots(network, process as u32);
        let edges = network.processes[process].edges.iter();
        let writes =
            edges.map(|edge| Footprint::of(network, |code| code.statements(&edge.updates)).writes);
        let writes: Vec<_> = writes.collect();
        let all = writes.concat();
        let is_among =
            |ranges: &[std::ops::Range<u32>], slot| ranges.iter().any(|it| it.contains(slot));
        for (edge, writes) in network.processes[process].edges.iter_mut().zip(&writes) {
            for slot in dead[edge.target as usize].iter().filter(|slot| is_among(&all, slot)) {
                if is_among(writes, slot) || !dead[edge.source as usize].contains(slot) {
                    let lowest = Expr::Const(network.slots[*slot as usize].lo);
                    edge.updates.push(Stmt::Store(Place::state(*slot), lowest));
                }
            }
        }
    }
}

fn show_internal_steps(network: &mut Network) {
    for (index, sync) in network.syncs.iter_mut().enumerate() {
        let old = sync.action.map(|action| &network.actions[action]);
        if !old.is_some_and(Action::is_visible) {
            let parameters = old.map_or(Vec::new(), |action| action.parameters.clone());
            let (name, span) = (format!("step {index}"), network.span.clone());
            sync.action = Some(network.actions.len());
            network.actions.push(Action { name, direction: Direction::Output, parameters, span });
        }
    }
}
