//! Gathering the rules for delays from the current locations.

use hashbrown::HashMap;
use tioco_model::{Edge, Footprint, Stay, Visitor};
use tioco_solve::{Answer, Op};
use tioco_zones::{Bound, Constraint};

use super::choices::Question;
use super::clauses::{self, Clause, Clauses};
use super::symbolic::Clocks;
use super::tables::{Site, Tables};
use super::{Breadth, DelayRules, EdgeId, Semantics, Stepper};
use crate::Halt;

const MAX_CACHED: usize = 4096;

/// The guards of edges that may choose values, with those values projected away.
#[derive(Clone, Default)]
pub(super) struct GuardCache(HashMap<EdgeId, OpenGuard>);

#[derive(Clone)]
struct OpenGuard {
    reads: Vec<usize>,
    /// By the values of the slots in `reads`.
    known: HashMap<Vec<i64>, Clauses>,
}

impl Semantics {
    /// Replaces the contents of `rules` with those of `state`.
    pub fn delay_rules(&mut self, state: &[i64], rules: &mut DelayRules) -> Result<(), Halt> {
        let (tables, stepper) = (&*self.tables, &mut self.stepper);
        rules.clear();
        stepper.load(state);
        for &process in &tables.timed {
            match tables.site(state, process) {
                site @ Site { invariant: Some(bounds), has_rules: false, .. } => {
                    rules.frozen |= site.stay != Stay::Timed;
                    clauses::append(&mut rules.invariant, bounds);
                }
                _ => stepper.add_rules(tables, state, process, rules)?,
            }
        }
        let mut urgent = Vec::new();
        for &sync in &tables.urgent_syncs {
            if rules.frozen {
                break;
            }
            stepper.moves_of_sync(tables, state, sync, Breadth::Exact, &mut urgent)?;
            urgent.drain(..).for_each(|step| rules.add_eager(&step.guard, step.edges[0]));
        }
        Ok(())
    }

    /// The rules that one process contributes.
    pub fn delay_rules_of(&mut self, state: &[i64], process: u32) -> Result<DelayRules, Halt> {
        let mut rules = DelayRules::default();
        self.stepper.load(state);
        self.stepper.add_rules(&self.tables, state, process, &mut rules)?;
        Ok(rules)
    }
}

impl Stepper {
    fn add_rules(
        &mut self,
        tables: &Tables,
        state: &[i64],
        process: u32,
        rules: &mut DelayRules,
    ) -> Result<(), Halt> {
        let (location, site) = (tables.location(state, process), tables.site(state, process));
        rules.frozen |= location.stay != Stay::Timed;
        if !location.invariant.is_true() {
            match &clauses::evaluate(&mut self.machine, &location.invariant, &location.span)?[..] {
                [convex] => rules.invariant.extend_from_slice(convex),
                parts => clauses::without(&Clause::new(), parts)?
                    .iter()
                    .for_each(|gap| rules.add_forbidden(gap)),
            }
        }
        for (clock, condition) in &location.stopped {
            if self.machine.evaluate(condition).map_err(Halt::at(&location.span))? != 0 {
                rules
                    .stopped
                    .push(self.machine.clock(clock).map_err(Halt::at(&location.span))? as usize);
            }
        }
        for group in &site.deadlines {
            let (mut guards, mut last_enabled) = (Clauses::new(), group[0]);
            for &edge in group {
                let guard = self.own_guard(tables, state, EdgeId { process, edge })?;
                if !guard.is_empty() {
                    guards.extend(guard);
                    last_enabled = edge;
                }
            }
            rules.add_deadline(&guards, EdgeId { process, edge: last_enabled });
        }
        for id in site.eager.iter().map(|&edge| EdgeId { process, edge }) {
            self.own_guard(tables, state, id)?
                .iter()
                .for_each(|clause| rules.add_eager(clause, id));
        }
        Ok(())
    }

    /// Where an edge's guard holds for some choice of values, whatever the receivers say.
    #[inline]
    fn own_guard(&mut self, tables: &Tables, state: &[i64], id: EdgeId) -> Result<Clauses, Halt> {
        let edge = tables.edge(id);
        if edge.sends.iter().all(Option::is_some) {
            return clauses::evaluate(&mut self.machine, &edge.guard, &edge.span);
        }
        let cache = self.open_guards.0.entry(id).or_insert_with(|| {
            let reads = Footprint::of(&tables.network, |code| code.condition(&edge.guard)).reads;
            let reads = reads.into_iter().flatten().map(|slot| slot as usize).collect();
            OpenGuard { reads, known: HashMap::new() }
        });
        let key: smallvec::SmallVec<[i64; 8]> =
            cache.reads.iter().map(|&slot| state[slot]).collect();
        if let Some(known) = cache.known.get(&key[..]) {
            return Ok(known.clone());
        }
        let guard = self.project_guard(tables, state, id)?;
        if let Some(cache) = self.open_guards.0.get_mut(&id) {
            if cache.known.len() == MAX_CACHED {
                cache.known.clear();
            }
            cache.known.insert(key.to_vec(), guard.clone());
        }
        Ok(guard)
    }

    #[cold]
    fn project_guard(
        &mut self,
        tables: &Tables,
        state: &[i64],
        id: EdgeId,
    ) -> Result<Clauses, Halt> {
        let edge = tables.edge(id);
        let Some(action) = tables.port(id).action else { return Ok(Clauses::new()) };
        let exact = tables.timing_reads(edge, edge.sends.len());
        if exact.contains(&true)
            && edge.urgency != tioco_model::Urgency::Eager
            && let Some(last) = self.last_instant(tables, state, action, edge)?
        {
            return Ok(last);
        }
        let question = Question { action, sender: id, receivers: &[], exact: &exact };
        let mut guard = Clauses::new();
        let mut seen = hashbrown::HashSet::new();
        for values in self.solve_choices(tables, state, &question)? {
            self.bind(edge, &values);
            let clauses = clauses::evaluate(&mut self.machine, &edge.guard, &edge.span)?;
            guard.extend(clauses.into_iter().filter(|clause| seen.insert(clause.clone())));
        }
        Ok(guard)
    }

    /// For a guard on one clock, the bound up to which it can hold. That is all that a deadline
    /// needs, and the solver finds it however many values there are to choose from.
    fn last_instant(
        &mut self,
        tables: &Tables,
        state: &[i64],
        action: usize,
        edge: &Edge,
    ) -> Result<Option<Clauses>, Halt> {
        let clocks = Footprint::of(&tables.network, |code| code.condition(&edge.guard)).clock_reads;
        let (Some(&clock), 1) = (clocks.first(), clocks.len()) else { return Ok(None) };
        let symbolic = &mut self.symbolic;
        symbolic.begin(state);
        let never = 2 * tioco_model::time::MAX_DURATION + 1;
        let mut doubled = vec![symbolic.terms.constant(0); tables.network.dimension()];
        doubled[clock] = symbolic.terms.variable(0, never);
        let offer = symbolic.offer(tables, action, edge, Clocks::Doubled(&doubled));
        let holds = symbolic.terms.binary(Op::And, offer.allowed, symbolic.defined);
        let answer = self.solver.maximize(&mut symbolic.terms, &[holds], doubled[clock]);
        Ok(Some(match answer {
            _ if symbolic.exhausted => return Err(super::choices::gave_up(&edge.span)),
            Answer::Unknown => return Err(super::choices::gave_up(&edge.span)),
            Answer::Unsat => Clauses::new(),
            Answer::Sat(witness) => match witness.value(doubled[clock]) {
                last if last == never => [Clause::new()].into(),
                last => {
                    let bound = Bound::new((last + 1) / 2, last % 2 == 1);
                    [Clause::from_slice(&[Constraint::new(clock, 0, bound)])].into()
                }
            },
        }))
    }
}
