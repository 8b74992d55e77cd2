//! Which locations can be reached, and the range that each narrow variable has in them.
//!
//! Each process is analysed alone, with any value in the clocks and in what others write. So what
//! is impossible here is impossible in every run, whatever the size of the state space.

use tioco_model::{Footprint, Slot, Visitor};
use tioco_solve::{Answer, Term};

use super::path::{Taken, free_values, lead, take};
use super::path_times::Timer;
use super::symbolic::Symbolic;
use super::tables::Tables;
use super::{Aim, EdgeId, Semantics, Step};

/// A range grows by at least one value a round, so only ranges up to this size are followed.
const NARROW: u64 = 16;
const MAX_FOLLOWED: usize = 32;

type Bounds = Vec<(i64, i64)>;

#[derive(Clone, Debug)]
pub struct Ranges {
    processes: Vec<OfProcess>,
}

#[derive(Clone, Debug)]
struct OfProcess {
    /// Narrow slots that no other process writes.
    slots: Vec<usize>,
    /// By location; `None` where it cannot be reached.
    bounds: Vec<Option<Bounds>>,
}

impl Semantics {
    pub fn ranges(&mut self) -> Ranges {
        let tables = self.tables.clone();
        let network = &tables.network;
        let mut writers = vec![Vec::new(); network.slots.len()];
        for (process, own) in (0..).zip(&network.processes) {
            let code = Footprint::of(network, |code| {
                own.edges.iter().for_each(|edge| code.statements(&edge.updates));
            });
            for slot in code.writes.into_iter().flatten() {
                writers[slot as usize].push(process);
                writers[slot as usize].dedup();
            }
        }
        let mut ranges = Ranges { processes: Vec::new() };
        for (process, own) in (0..).zip(&network.processes) {
            let starts = network.variables.iter().flat_map(|variable| {
                (variable.slot as usize..).zip(variable.initial.iter().flatten().copied())
            });
            let followed = starts.filter(|&(slot, _)| {
                let Slot { lo, hi, .. } = network.slots[slot];
                writers[slot] == [process] && hi.abs_diff(lo) < NARROW
            });
            let (slots, start): (_, Bounds) =
                followed.take(MAX_FOLLOWED).map(|(slot, value)| (slot, (value, value))).unzip();
            let bounds = own.locations.iter().map(|it| it.initial.then(|| start.clone()));
            let mut found = OfProcess { slots, bounds: bounds.collect() };
            self.spread(&tables, process, &mut found);
            ranges.processes.push(found);
        }
        ranges
    }

    fn spread(&mut self, tables: &Tables, process: u32, found: &mut OfProcess) {
        let reached = (0..).zip(&found.bounds).filter(|(_, bounds)| bounds.is_some());
        let mut waiting: Vec<u32> = reached.map(|(location, _)| location).collect();
        while let Some(location) = waiting.pop() {
            for &edge in &tables.site_at(process, location).edges {
                let id = EdgeId { process, edge };
                let target = tables.edge(id).target;
                let after = self.bounds_after(tables, id, found);
                if after.is_some() && after != found.bounds[target as usize] {
                    found.bounds[target as usize] = after;
                    waiting.extend((!waiting.contains(&target)).then_some(target));
                }
            }
        }
    }

    /// The bounds of an edge's target, widened to what the edge leads to.
    fn bounds_after(&mut self, tables: &Tables, id: EdgeId, found: &OfProcess) -> Option<Bounds> {
        let (symbolic, solver) = (&mut self.stepper.symbolic, &mut self.stepper.solver);
        let (network, edge) = (&tables.network, tables.edge(id));
        let (step, timer) = found.begin(tables, symbolic, id, None)?;
        let free = free_values(tables, symbolic, &step, |_| None);
        let offer = lead(tables, symbolic, &step, free, timer.clocks());
        // The updates of other participants may run first.
        let others = network.slots.iter().enumerate().filter(|it| !found.slots.contains(&it.0));
        others.for_each(|(index, slot)| _ = symbolic.forget(index, slot));
        symbolic.bind(edge.frame as usize, &offer.values);
        symbolic.execute(&network.functions, &edge.updates);
        let is_known = !symbolic.exhausted;
        if is_known && solver.solve(&mut symbolic.terms, &[offer.allowed]) == Answer::Unsat {
            return None;
        }
        let so_far = found.bounds[edge.target as usize].as_ref();
        let widened = |(index, &slot): (usize, &usize)| {
            let (Slot { lo, hi, .. }, term) = (&network.slots[slot], symbolic.read(slot));
            let terms = &mut symbolic.terms;
            let (least, most) = terms.range(term);
            let (mut first, mut last) = so_far.map_or((*hi, *lo), |bounds| bounds[index]);
            let value = |answer: Answer, terms: &tioco_solve::Terms, term: Term| match answer {
                Answer::Sat(witness) => i64::try_from(terms.evaluate(term, &witness)?).ok(),
                _ => None,
            };
            if least < first.into() {
                let answer = solver.minimize(terms, &[offer.allowed], term);
                first = value(answer, terms, term).unwrap_or(*lo).clamp(*lo, first);
            }
            if most > last.into() {
                let answer = solver.maximize(terms, &[offer.allowed], term);
                last = value(answer, terms, term).unwrap_or(*hi).clamp(last, *hi);
            }
            if is_known { (first, last) } else { (*lo, *hi) }
        };
        Some(found.slots.iter().enumerate().map(widened).collect())
    }

    /// False if no values within the ranges let this edge be taken with this aim.
    pub fn is_conceivable(&mut self, ranges: &Ranges, edge: EdgeId, aim: Option<Aim>) -> bool {
        let (tables, stepper) = (&*self.tables, &mut self.stepper);
        let (symbolic, found) = (&mut stepper.symbolic, &ranges.processes[edge.process as usize]);
        let Some((step, timer)) = found.begin(tables, symbolic, edge, aim) else { return false };
        let free = free_values(tables, symbolic, &step, |_| None);
        let Taken { allowed, aimed, .. } = take(tables, symbolic, &step, free, timer.clocks());
        symbolic.exhausted
            || stepper.solver.solve(&mut symbolic.terms, &[allowed, aimed]) != Answer::Unsat
    }
}

impl OfProcess {
    /// Puts the machine in any state at the source of an edge, unless the edge is never in reach.
    fn begin(
        &self,
        tables: &Tables,
        symbolic: &mut Symbolic,
        edge: EdgeId,
        aim: Option<Aim>,
    ) -> Option<(Step, Timer)> {
        let bounds = self.bounds[tables.edge(edge).source as usize].as_ref()?;
        let sync = *tables.port(edge).syncs.first()?;
        symbolic.begin(&vec![0; tables.network.slots.len()]);
        for (index, slot) in tables.network.slots.iter().enumerate() {
            match self.slots.iter().position(|&own| own == index) {
                Some(at) => symbolic.forget(index, &Slot::int(bounds[at].0, bounds[at].1)),
                None => symbolic.forget(index, slot),
            };
        }
        let step = Step { sync, edges: [edge].into_iter().collect(), aim };
        Some((step, Timer::at_any_time(tables, symbolic)))
    }
}
