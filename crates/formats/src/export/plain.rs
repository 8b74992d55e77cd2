//! A network without calls, references, copies or deadlines, in a coarse unit of time.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use tioco_model::{
    Action, ActionId, Address, Condition, Diagnostic, Edge, Expr, Function, Network, Place, Span,
    Stmt, Type, Variable, Visitor,
};

use super::usage::Cells;
use super::{Bindings, Cell, Target, Usage};
use crate::clike::{Limit, Result};
use crate::ranges::count;

/// How many combinations of an action's values an edge may be expanded to.
const MAX_VALUES: usize = 100_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scratch {
    /// It is never written.
    Constant(i64),
    /// A slot of an action's values, with its bounds. An edge that reads it chooses it.
    Selected(i64, i64),
    Temporary,
}

/// Each edge's `sends` has every slot of its action: a computed value or a selected one.
pub struct Plain {
    pub network: Network,
    pub target: Target,
    /// What is being worked on, for messages.
    pub span: Span,
    pub(super) scratch: Vec<Scratch>,
    pub(super) functions: std::sync::Arc<[Function]>,
    /// What each reference stands for, while its function is being inlined.
    pub(super) references: HashMap<u32, Place>,
    /// The first selected slot of each action.
    selected: Vec<u32>,
    /// For each variable's slot and each clock, the first and the last process that writes it.
    writers: BTreeMap<Cell, (usize, usize)>,
    work: usize,
}

impl Plain {
    pub fn new(network: &Network, target: Target) -> Result<Self> {
        refuse_foreign(network, target)?;
        let mut network = network.clone();
        let mut scratch: Vec<_> =
            network.scratch.iter().map(|&value| Scratch::Constant(value)).collect();
        for run in Usage::of(|usage| usage.network(&network)).writes.0 {
            if let (Cell::Scratch(first), Cell::Scratch(last)) = run {
                scratch[first as usize..=last as usize].fill(Scratch::Temporary);
            }
        }
        let mut selected = Vec::new();
        for action in &network.actions {
            selected.push(scratch.len() as u32);
            scratch.extend(action.slots().iter().map(|slot| Scratch::Selected(slot.lo, slot.hi)));
        }
        let (functions, span) =
            (std::mem::take(&mut network.functions).into(), network.span.clone());
        let references = HashMap::new();
        let mut plain = Self {
            network,
            target,
            span,
            scratch,
            functions,
            references,
            selected,
            writers: BTreeMap::new(),
            work: 0,
        };
        plain.inline_all()?;
        plain.writers = writers(&plain.network);
        plain.coarsen_time();
        (0..plain.network.processes.len())
            .try_for_each(|process| plain.encode_deadlines(process))?;
        Ok(plain)
    }

    pub fn refuse(&self, feature: &str) -> Diagnostic {
        self.target.refuse(feature, &self.span)
    }

    pub fn spend(&mut self, operations: usize) -> Result<()> {
        self.work = self.work.saturating_add(operations);
        Limit::EXPORT.check(self.work, || self.span.clone())
    }

    /// Whether another process changes any of these variables or clocks.
    pub fn others_write(&self, process: usize, cells: &Cells) -> bool {
        let mut writers =
            cells.0.iter().flat_map(|&(first, last)| self.writers.range(first..=last));
        writers.any(|(_, &ends)| ends != (process, process))
    }

    pub(super) fn temporary(&mut self) -> Place {
        self.scratch.push(Scratch::Temporary);
        Place::new(Address::Scratch(self.scratch.len() as u32 - 1), 1)
    }

    /// The selected slots of an action's values.
    pub fn selected_slots(&self, action: Option<ActionId>) -> std::ops::Range<u32> {
        action.map_or(0..0, |action| {
            let first = self.selected[action];
            first
                ..first
                    + self.network.actions[action]
                        .parameters
                        .iter()
                        .map(|own| own.ty.width() as u32)
                        .sum::<u32>()
        })
    }

    /// The name of the parameter that a selected slot is, or is a part of.
    pub(super) fn parameter_name(&self, slot: u32) -> &str {
        let action = self.selected.partition_point(|&first| first <= slot) - 1;
        let parameters = self.network.actions[action].parameters.iter();
        let mut names = parameters.flat_map(|own| std::iter::repeat_n(&own.name, own.ty.width()));
        names.nth((slot - self.selected[action]) as usize).map_or("value", String::as_str)
    }

    /// The selected slots that code reads, in order.
    pub fn selected_in(&self, usage: &Usage) -> Vec<u32> {
        let selected = |run: &(Cell, Cell)| match run.0 {
            Cell::Scratch(slot) if matches!(self.scratch[slot as usize], Scratch::Selected(..)) => {
                Some(slot)
            }
            _ => None,
        };
        usage.reads.0.iter().filter_map(selected).collect()
    }

    /// The bounds of selected slots, if together they have few enough values to go through.
    pub fn domains(&self, slots: &[u32]) -> Result<Vec<(i64, i64)>> {
        let domains: Vec<_> = slots.iter().map(|&slot| self.range(&load(slot))).collect();
        if count(&domains) <= MAX_VALUES {
            return Ok(domains);
        }
        let mut names: Vec<_> = slots.iter().map(|&slot| self.parameter_name(slot)).collect();
        names.dedup();
        Err(self.refuse(&format!(
            "parameters with more than {MAX_VALUES} values (`{}`)",
            names.join("`, `")
        )))
    }

    fn inline_all(&mut self) -> Result<()> {
        let mut roles = HashMap::new();
        for sync in &self.network.syncs {
            for (position, own) in sync.participants.iter().enumerate() {
                roles.entry((own.process, own.port)).or_insert((sync.action, false)).1 |=
                    position == 0;
            }
        }
        let mut processes = std::mem::take(&mut self.network.processes);
        for (index, process) in (0..).zip(&mut processes) {
            for location in &mut process.locations {
                self.span = location.span.clone();
                location.invariant = self.map_condition(&location.invariant, &mut Self::tidy)?;
                for (clock, condition) in &mut location.stopped {
                    *clock = self.map_clock(clock, &mut Self::tidy)?;
                    *condition = self.tidy(condition)?;
                }
            }
            for edge in &mut process.edges {
                self.span = edge.span.clone();
                let named = || {
                    self.network
                        .actions
                        .iter()
                        .position(|own| own.name == process.ports[edge.port as usize].name)
                };
                // A port without a sync never moves, but its deadlines still stop time.
                let (action, leads) =
                    roles.get(&(index, edge.port)).copied().unwrap_or_else(|| (named(), true));
                self.inline_edge(edge, action, leads)?;
            }
        }
        self.network.processes = processes;
        Ok(())
    }

    fn inline_edge(
        &mut self,
        edge: &mut Edge,
        action: Option<ActionId>,
        leads: bool,
    ) -> Result<()> {
        let (mut in_guard, mut in_updates) = (Bindings::new(), Bindings::new());
        let selected = self.selected_slots(action);
        self.scratch[edge.frame as usize..][..selected.len()].fill(Scratch::Temporary);
        edge.sends.resize(selected.len(), None);
        let chooses = leads && edge.sends.contains(&None);
        let mut updates = Vec::new();
        for ((sent, slot), in_frame) in
            edge.sends.iter_mut().zip(selected.clone()).zip(edge.frame..)
        {
            let value = match &sent {
                None => load(slot),
                Some(value) => self.tidy_with(value, &in_guard)?,
            };
            let held = if sent.is_none() || value.as_const().is_some() {
                value.clone()
            } else {
                load(in_frame)
            };
            if held != value {
                updates.push(Stmt::Store(Place::new(Address::Scratch(in_frame), 1), value.clone()));
            }
            in_updates.insert(Cell::Scratch(in_frame), held);
            in_guard.insert(Cell::Scratch(in_frame), value.clone());
            *sent = Some(value);
        }
        edge.guard =
            self.map_condition(&edge.guard, &mut |this, expr| this.tidy_with(expr, &in_guard))?;
        if let Some(action) = action.filter(|_| chooses) {
            let values = selected
                .clone()
                .map(Cell::Scratch)
                .zip(edge.sends.iter().flatten().cloned())
                .collect();
            let rule = self
                .tidy_with(&well_formed(&self.network.actions[action], selected.start), &values)?;
            edge.guard = Condition::Data(rule).and(edge.guard.clone());
        }
        let own = self.inlined(&edge.updates)?;
        let own = self.substitute_all(&own, &in_updates);
        let reads = Usage::of(|usage| usage.statements(&own)).reads;
        updates.retain(|store| matches!(store, Stmt::Store(place, value) if reads.contains(Cell::of(place, 0)) || super::simplify::may_fail(value)));
        edge.updates = self.inlined(&updates)?;
        edge.updates.extend(own);
        Ok(())
    }

    /// Gives a variable to each process whose location some code reads.
    pub fn mirror_locations(&mut self) -> Result<()> {
        let usage = Usage::of(|usage| usage.network(&self.network));
        for process in &mut self.network.processes {
            // A location is no part of an array, so it is accessed on its own.
            let cell = Cell::State(process.slot);
            if usage.writes.0.contains(&(cell, cell)) {
                return Err(self.target.refuse("processes that others can move", &process.span));
            }
            if !usage.reads.0.contains(&(cell, cell)) {
                continue;
            }
            let initial: Vec<_> = (0..)
                .zip(&process.locations)
                .filter(|(_, own)| own.initial)
                .map(|(at, _)| at)
                .collect();
            if initial.len() != 1 {
                return Err(self
                    .target
                    .refuse("several initial locations that others test for", &process.span));
            }
            for edge in process.edges.iter_mut().filter(|edge| edge.source != edge.target) {
                edge.updates
                    .push(Stmt::Store(Place::state(process.slot), Expr::Const(edge.target.into())));
            }
            self.network.variables.push(Variable {
                name: format!("{}.location", process.name),
                ty: Type::Int { lo: 0, hi: process.locations.len() as i64 - 1 },
                slot: process.slot,
                initial: Some(initial),
                meta: false,
                span: process.span.clone(),
            });
        }
        self.writers = writers(&self.network);
        Ok(())
    }
}

fn writers(network: &Network) -> BTreeMap<Cell, (usize, usize)> {
    let mut runs = BTreeMap::new();
    for (index, process) in network.processes.iter().enumerate() {
        let updates = process.edges.iter().map(|edge| &edge.updates);
        for run in Usage::of(|usage| updates.for_each(|own| usage.statements(own))).writes.0 {
            runs.entry(run).or_insert((index, index)).1 = index;
        }
    }
    let mut writers = BTreeMap::new();
    for (run, (first, last)) in runs {
        let (cell, numbers): (fn(u32) -> Cell, _) = match run {
            (Cell::State(from), Cell::State(to)) => (Cell::State, from..=to),
            (Cell::Clock(from), Cell::Clock(to)) => (Cell::Clock, from..=to),
            _ => continue,
        };
        for number in numbers {
            let ends = writers.entry(cell(number)).or_insert((first, last));
            *ends = (first.min(ends.0), last.max(ends.1));
        }
    }
    writers
}

pub(super) fn load(scratch_slot: u32) -> Expr {
    Place::new(Address::Scratch(scratch_slot), 1).load()
}

/// Holds when the scratch slots from `first` on are values of the action's parameters.
fn well_formed(action: &Action, mut first: u32) -> Expr {
    Expr::all(action.parameters.iter().map(|own| {
        let place = Place::new(Address::Scratch(first), own.ty.width());
        first += place.extent;
        own.ty.is_laid_out(&place)
    }))
}

/// What neither target has.
fn refuse_foreign(network: &Network, target: Target) -> Result<()> {
    if let Some(variable) = network.variables.iter().find(|variable| variable.initial.is_none()) {
        return Err(target.refuse(
            &format!("variables that start with any value (`{}`)", variable.name),
            &variable.span,
        ));
    }
    if let Some((function, span)) = network.externals().next() {
        return Err(target.refuse(&format!("extern functions (`{}`)", function.name()), span));
    }
    if let Some((_, span)) = network.initially.first() {
        return Err(target.refuse("`initially` conditions", span));
    }
    if let Some(process) = network.processes.iter().find(|process| process.observer) {
        return Err(target.refuse("test purposes", &process.span));
    }
    let variables = network.variables.iter().map(|own| (&own.name, &own.ty, &own.span));
    let parameters = network
        .actions
        .iter()
        .flat_map(|action| action.parameters.iter().map(|own| (&own.name, &own.ty, &action.span)));
    for (name, ty, span) in variables.chain(parameters) {
        if ty.slots().iter().any(|slot| slot.symbol.is_some()) {
            return Err(target.refuse(&format!("texts and opaque values (`{name}`)"), span));
        }
    }
    Ok(())
}
