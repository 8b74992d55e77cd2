//! Successors of states whose data is partly unknown.
//!
//! The unknowns are split into classes within which every test that decides a move, a reset or a
//! deadline comes out the same. One member then stands for its class before the concrete semantics.

use smallvec::{SmallVec, smallvec};
use tioco_model::{Condition, Direction, Edge, Footprint, Visitor};
use tioco_solve::{Answer, Op, Term, Terms, Witness};

use super::clauses::{Clause, Clauses};
use super::path::{evaluate, free_values, invariants, lead, take};
use super::symbolic::{Clocks, Message, Symbolic};
use super::tables::Tables;
use super::{EdgeId, Effect, Semantics, Step};
use crate::Halt;
use crate::reach::Liveness;

/// Up to this many combinations of an action's values are tried one by one.
const FEW: u64 = 3;
const MAX_CLASSES: usize = 256;

/// A set of discrete states with the same locations. Equal sets are often, not always, equal here.
#[derive(Clone, Debug)]
pub struct Situation {
    /// One of them.
    pub example: Vec<i64>,
    /// They do not all let time pass alike.
    pub is_vague: bool,
    identity: Identity,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Identity {
    /// With the unknown slots at the high end of their ranges.
    known: Vec<i64>,
    slots: Vec<usize>,
    unknowns: Vec<Term>,
    facts: Vec<Term>,
    terms: Terms,
}

impl PartialEq for Situation {
    fn eq(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}

impl Eq for Situation {}

impl std::hash::Hash for Situation {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.identity.hash(state);
    }
}

impl Situation {
    pub fn known(mut state: Vec<i64>, liveness: &Liveness) -> Self {
        liveness.clear(&mut state);
        let identity = Identity { known: state.clone(), ..Identity::default() };
        Self { example: state, is_vague: false, identity }
    }

    /// A measure of its memory, and of what it costs to solve.
    pub fn size(&self) -> usize {
        self.example.len() + 8 * self.identity.facts.len()
    }

    /// The slots whose values are known.
    pub fn known_slots(&self) -> impl Iterator<Item = (usize, i64)> {
        let slots = self.example.iter().copied().enumerate();
        slots.filter(|(slot, _)| self.identity.slots.binary_search(slot).is_err())
    }

    fn load(&self, symbolic: &mut Symbolic) {
        symbolic.rewind(&self.example);
        let unknowns = self.identity.slots.iter().zip(&self.identity.unknowns);
        unknowns.for_each(|(&slot, &unknown)| symbolic.write(slot, unknown));
    }

    fn member(&self, terms: &Terms, witness: &Witness) -> Option<Vec<i64>> {
        let mut state = self.example.clone();
        let values = evaluate(terms, &self.identity.unknowns, witness)?;
        self.identity.slots.iter().zip(values).for_each(|(&slot, value)| state[slot] = value);
        Some(state)
    }
}

/// Bounds on clocks that depend on unknown data are left out, so it may allow too much.
#[derive(Clone, Debug)]
pub struct Transition {
    pub step: Step,
    pub guard: Clauses,
    /// Its resets and invariant; `None` if the clocks are set to unknown values.
    pub effect: Option<Effect>,
    pub target: Situation,
}

/// Why some transitions may be missing.
#[derive(Clone, Debug, Default)]
pub struct Doubts {
    pub undecided: Option<Halt>,
    /// An error of the model; the steps that meet one are left out.
    pub error: Option<Halt>,
}

impl Doubts {
    pub fn note(&mut self, halt: Halt) {
        let kind =
            if matches!(halt, Halt::Error(_)) { &mut self.error } else { &mut self.undecided };
        kind.get_or_insert(halt);
    }
}

impl Semantics {
    /// Every transition from a situation, or those of `only` one step, which may have an aim.
    pub fn transitions(
        &mut self,
        from: &Situation,
        only: Option<&Step>,
        liveness: &Liveness,
        doubts: &mut Doubts,
    ) -> Vec<Transition> {
        let tables = self.tables.clone();
        if tables.has_priorities && !from.identity.slots.is_empty() {
            doubts.note(Halt::limit("priorities may depend on data that is not known"));
        }
        let leads = only.map_or_else(|| leads(&tables, &from.example), |step| vec![step.clone()]);
        let found = Vec::new();
        let mut search = Search { semantics: self, tables: &tables, from, liveness, doubts, found };
        for step in &leads {
            let sends = &tables.edge(step.edges[0]).sends;
            let mut count = 1;
            let radix = |(index, slot): (usize, &tioco_model::Slot)| {
                let size = slot.hi.abs_diff(slot.lo).saturating_add(1);
                let is_free = sends.get(index).is_none_or(Option::is_none);
                (is_free && size.saturating_mul(count) <= FEW).then(|| {
                    count *= size;
                    (slot.lo, count / size, size)
                })
            };
            let digits: Vec<_> = tables.slots(step.sync).iter().enumerate().map(radix).collect();
            for nth in 0..count {
                let known = |index: usize| {
                    digits[index].map(|(lo, weight, size)| lo + (nth / weight % size) as i64)
                };
                search.expand(step, only.is_some(), known);
            }
        }
        search.found
    }
}

/// For each sync, the edges that can come first in it.
fn leads(tables: &Tables, state: &[i64]) -> Vec<Step> {
    let led = tables.sites(state).flat_map(|site| &site.leads).map(|lead| &lead.sync);
    let mut leads = Vec::new();
    for &sync in led.chain(&tables.leaderless) {
        let members = &tables.network.syncs[sync as usize].participants;
        let edges = |at: usize| tables.site(state, members[at].process).edges_on(members[at].port);
        if (0..members.len()).any(|at| !members[at].optional && edges(at).is_empty()) {
            continue;
        }
        let first_required = members.iter().position(|member| !member.optional);
        for (at, member) in
            members.iter().enumerate().take(first_required.map_or(usize::MAX, |at| at + 1))
        {
            let id = |&edge| EdgeId { process: member.process, edge };
            leads.extend(edges(at).iter().map(|edge| Step {
                sync,
                edges: smallvec![id(edge)],
                aim: None,
            }));
        }
    }
    leads
}

struct Search<'a> {
    semantics: &'a mut Semantics,
    tables: &'a Tables,
    from: &'a Situation,
    liveness: &'a Liveness,
    doubts: &'a mut Doubts,
    found: Vec<Transition>,
}

/// A step, with the part of the unknowns for which its guards on clocks are the same.
struct Case<'a> {
    step: Step,
    free: &'a Message,
    facts: &'a [Term],
    guard: Clauses,
}

impl Search<'_> {
    /// Adds the transitions that start with the first edge of `first`, or are exactly that step.
    fn expand(&mut self, first: &Step, is_whole: bool, known: impl Fn(usize) -> Option<i64>) {
        let (tables, from) = (self.tables, self.from);
        let symbolic = &mut self.semantics.stepper.symbolic;
        symbolic.terms.clone_from(&from.identity.terms);
        from.load(symbolic);
        let free = free_values(tables, symbolic, first, known);
        let offer = lead(tables, symbolic, first, free.clone(), Clocks::Ignored);
        let mut blurred = Vec::new();
        let mut is_lossy = blur(tables, symbolic, &tables.edge(first.edges[0]).guard, &mut blurred);
        let members = tables.network.syncs[first.sync as usize].participants.iter();
        for member in members.filter(|member| member.process != first.edges[0].process) {
            for &edge in tables.site(&from.example, member.process).edges_on(member.port) {
                let edge = tables.edge(EdgeId { process: member.process, edge });
                let functions = &tables.network.functions;
                symbolic.when(offer.allowed, |it| {
                    it.accepts(functions, edge, &offer.values, Clocks::Ignored)
                });
                is_lossy |= blur(tables, symbolic, &edge.guard, &mut blurred)
                    || member.optional
                        && !blurred.is_empty()
                        && !edge.guard.clock_bounds().is_empty();
            }
        }
        let span = &tables.edge(first.edges[0]).span;
        if is_lossy {
            self.doubts.note(Halt::limit(format!("the alternatives at {span} depend on data")));
        }
        let faults = symbolic.terms.not(symbolic.defined);
        let worth_trying = symbolic.terms.binary(Op::Or, offer.allowed, faults);
        let mut moves = Vec::new();
        for (facts, witness) in
            self.classes([&from.identity.facts[..], &[worth_trying]].concat(), span)
        {
            let terms = &self.semantics.stepper.symbolic.terms;
            let (Some(state), Some(values)) =
                (from.member(terms, &witness), evaluate(terms, &offer.values, &witness))
            else {
                continue;
            };
            if let Err(halt) = self.semantics.moves_like(&state, first.sync, &values, &mut moves) {
                self.doubts.note(halt);
                continue;
            }
            moves.retain(|own| {
                own.sync == first.sync
                    && if is_whole {
                        own.edges == first.edges
                    } else {
                        own.edges[0] == first.edges[0]
                    }
            });
            moves.sort_by(|a, b| a.edges.cmp(&b.edges));
            for same in moves.chunk_by(|a, b| a.edges == b.edges) {
                let step = Step { edges: same[0].edges.clone(), ..*first };
                let aim = self.semantics.aimed_times(&state, &step, &values).unwrap_or_default();
                let sharp = |own: &super::Move| -> Clause {
                    let all = own.guard.iter().chain(&aim).copied();
                    all.filter(|c| !blurred.contains(&c.left) && !blurred.contains(&c.right))
                        .collect()
                };
                let guard = same.iter().map(sharp).collect();
                self.arrive(Case { step, free: &free, facts: &facts, guard });
            }
        }
    }

    /// Runs the updates, and splits by what decides the resets and the next delay.
    fn arrive(&mut self, case: Case) {
        let (tables, from) = (self.tables, self.from);
        let symbolic = &mut self.semantics.stepper.symbolic;
        from.load(symbolic);
        let taken = take(tables, symbolic, &case.step, case.free.clone(), Clocks::Ignored);
        let resets = symbolic.trail.take().unwrap_or_default().resets;
        let is_known = |&term: &Term| symbolic.terms.as_constant(term).is_some();
        let is_scrambled = resets.iter().any(|reset| !reset[1..].iter().all(is_known));
        symbolic.tests = resets.iter().map(|reset| reset[0]).collect();

        let mut target = self.target();
        let symbolic = &mut self.semantics.stepper.symbolic;
        let is_vague = !target.slots.is_empty() && test_timing(tables, symbolic, &target);
        let span = &tables.edge(case.step.edges[0]).span;
        let unknowns = std::mem::take(&mut target.unknowns);
        for (mut facts, witness) in self.classes([case.facts, &[taken.aimed]].concat(), span) {
            let terms = &self.semantics.stepper.symbolic.terms;
            let (Some(state), Some(values)) =
                (from.member(terms, &witness), evaluate(terms, &taken.values, &witness))
            else {
                continue;
            };
            let mut identity = Identity { unknowns: unknowns.clone(), ..target.clone() };
            if !unknowns.is_empty() {
                identity.terms = terms.extract(&mut identity.unknowns, &mut facts);
                identity.facts = facts;
            }
            let Step { sync, edges, .. } = case.step.clone();
            let (step, mut effect) =
                (super::Move { sync, edges, values, guard: Clause::new() }, Effect::default());
            if let Err(halt) = self.semantics.fire(&state, &step, &mut effect) {
                self.doubts.note(halt);
                continue;
            }
            let mut example = std::mem::take(&mut effect.state);
            self.liveness.clear(&mut example);
            if is_vague && !effect.invariant.is_empty() {
                effect.invariant = smallvec![Clause::new()];
            }
            self.found.push(Transition {
                step: case.step.clone(),
                guard: case.guard.clone(),
                effect: (!is_scrambled).then_some(effect),
                target: Situation { example, is_vague, identity },
            });
        }
    }

    /// The live slots of the state that the symbolic machine is in.
    fn target(&mut self) -> Identity {
        let (symbolic, slots) = (&mut self.semantics.stepper.symbolic, &self.tables.network.slots);
        let (mut target, mut open) = (Identity::default(), Vec::new());
        for (index, slot) in slots.iter().enumerate() {
            let term = symbolic.read(index);
            let value = symbolic.terms.as_constant(term);
            open.extend(value.is_none().then_some((index, term)));
            target.known.push(value.unwrap_or(slot.hi));
        }
        self.liveness.clear(&mut target.known);
        open.retain(|&(index, _)| target.known[index] != slots[index].lo);
        (target.slots, target.unknowns) = open.into_iter().unzip();
        target
    }

    /// For each way in which the tests made so far can come out: the facts, and a witness.
    fn classes(&mut self, facts: Vec<Term>, span: &tioco_model::Span) -> Vec<(Vec<Term>, Witness)> {
        let stepper = &mut self.semantics.stepper;
        let (symbolic, mut classes) = (&mut stepper.symbolic, Vec::new());
        let mut tests: SmallVec<[Term; 8]> = symbolic.tests.iter().copied().collect();
        tests.push(symbolic.defined);
        tests.retain(|test| symbolic.terms.as_constant(*test).is_none());
        let (terms, mut assertions) = (&mut symbolic.terms, facts.clone());
        while classes.len() < MAX_CLASSES && !symbolic.exhausted {
            let witness = match stepper.solver.solve(terms, &assertions) {
                Answer::Sat(witness) => witness,
                Answer::Unsat => return classes,
                Answer::Unknown => break,
            };
            let (mut own, mut differs) = (facts.clone(), terms.constant(0));
            for &test in &tests {
                let mut literals = [test, terms.not(test)];
                literals.rotate_left(usize::from(terms.evaluate(test, &witness) == Some(0)));
                own.push(literals[0]);
                differs = terms.binary(Op::Or, differs, literals[1]);
            }
            assertions.push(differs);
            classes.push((own, witness));
        }
        self.doubts.note(super::choices::gave_up(span));
        classes
    }
}

/// Adds the clocks whose bounds are unknown. Says whether such a bound may have hidden one of the
/// condition's alternatives.
fn blur(
    tables: &Tables,
    symbolic: &mut Symbolic,
    condition: &Condition,
    clocks: &mut Vec<u32>,
) -> bool {
    let (before, defined) = (clocks.len(), symbolic.defined);
    condition.for_each_bound(&mut |bound| {
        let offsets = [&bound.left, &bound.right].into_iter().flat_map(|own| own.offset.as_deref());
        if offsets.chain([&bound.limit]).any(|part| {
            let term = symbolic.expr(&tables.network.functions, part);
            symbolic.terms.as_constant(term).is_none()
        }) {
            let candidates = bound.left.candidates().chain(bound.right.candidates());
            clocks.extend(candidates.filter(|&clock| clock != 0).map(|clock| clock as u32));
        }
    });
    symbolic.defined = defined;
    clocks.len() > before && has_alternatives(condition)
}

fn has_alternatives(condition: &Condition) -> bool {
    match condition {
        Condition::Any(_) => true,
        Condition::All(parts) => parts.iter().any(has_alternatives),
        Condition::Data(_) | Condition::Clock(_) => false,
    }
}

/// Makes the tests that decide what the program can do next, and by when. Says whether the
/// latter is still open after them.
fn test_timing(tables: &Tables, symbolic: &mut Symbolic, at: &Identity) -> bool {
    let (network, mut blurred) = (&tables.network, Vec::new());
    invariants(tables, symbolic, &at.known, Clocks::Ignored);
    let reads_unknown = |edge: &Edge| {
        let reads = Footprint::of(network, |code| code.condition(&edge.guard)).reads;
        at.slots.iter().any(|&slot| reads.iter().any(|range| range.contains(&(slot as u32))))
    };
    let (mut is_vague, defined) = (!tables.urgent_syncs.is_empty(), symbolic.defined);
    for (process, own) in (0..).zip(&network.processes) {
        blur(tables, symbolic, &tables.location(&at.known, process).invariant, &mut blurred);
        let site = tables.site(&at.known, process);
        for index in site.edges.iter().filter(|_| !own.observer) {
            let edge = &own.edges[*index as usize];
            let is_pressing =
                site.deadlines.iter().flatten().chain(&site.eager).any(|e| e == index);
            if edge.sends.contains(&None) {
                is_vague |= is_pressing && reads_unknown(edge);
            } else if own.ports[edge.port as usize].direction != Direction::Input {
                symbolic.condition(&network.functions, &edge.guard, Clocks::Ignored);
                if is_pressing {
                    blur(tables, symbolic, &edge.guard, &mut blurred);
                }
            }
        }
    }
    symbolic.defined = defined;
    is_vague || !blurred.is_empty()
}
