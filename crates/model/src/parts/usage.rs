//! What of a network's store each process needs.

use std::collections::BTreeSet;

use crate::{Access, Address, ClockRef, Expr, Network, Place, Visitor};

#[derive(Clone, Default)]
pub(super) struct Usage {
    /// Whole variables, and locations.
    pub slots: BTreeSet<u32>,
    pub variables: BTreeSet<usize>,
    pub scratch: BTreeSet<u32>,
    pub clocks: BTreeSet<u32>,
    pub functions: BTreeSet<u32>,
}

impl Usage {
    pub fn extend(&mut self, other: &Self) {
        self.slots.extend(&other.slots);
        self.variables.extend(&other.variables);
        self.scratch.extend(&other.scratch);
        self.clocks.extend(&other.clocks);
        self.functions.extend(&other.functions);
    }
}

struct Collector<'a> {
    network: &'a Network,
    /// By slot, the variable that it belongs to.
    variables: &'a [Option<usize>],
    usage: &'a mut Usage,
}

impl Collector<'_> {
    fn slot(&mut self, slot: u32) {
        self.usage.slots.insert(slot);
        let variable = self.variables.get(slot as usize).copied().flatten();
        if let Some(index) = variable.filter(|&index| self.usage.variables.insert(index)) {
            let variable = &self.network.variables[index];
            self.usage.slots.extend((variable.slot..).take(variable.ty.width()));
        }
    }

    fn scratch(&mut self, first: u32, width: usize) {
        self.usage.scratch.extend((first..self.network.scratch.len() as u32).take(width));
    }
}

impl Visitor for Collector<'_> {
    fn on_place(&mut self, place: &Place, _: Access) {
        match place.base {
            Address::State(first) => (first..first + place.extent).for_each(|slot| self.slot(slot)),
            Address::Scratch(first) => self.scratch(first, place.extent as usize),
            Address::Through(slot) => self.scratch(slot, 1),
        }
    }

    fn on_clock(&mut self, clock: &ClockRef, _: Access) {
        self.usage.clocks.extend(clock.base..clock.base + clock.extent);
    }

    fn on_expr(&mut self, expr: &Expr) {
        if let Expr::Call(index, arguments) = expr {
            let function = &self.network.functions[*index as usize];
            self.scratch(function.parameters, arguments.len());
            if self.usage.functions.insert(*index) {
                self.statements(&function.body);
            }
        }
    }
}

/// The usage of each process, and its initial conditions. What no process mentions goes to the
/// one that was declared last before it.
pub(super) fn by_process(network: &Network) -> (Vec<Usage>, Vec<Vec<usize>>) {
    let count = network.processes.len();
    let (mut usages, mut initially) = (vec![Usage::default(); count], vec![Vec::new(); count]);
    if count == 0 {
        return (usages, initially);
    }
    let mut variables = vec![None; network.slots.len()];
    for (index, variable) in network.variables.iter().enumerate() {
        variables[variable.slot as usize..][..variable.ty.width()].fill(Some(index));
    }
    let collect = |usage: &mut Usage, visit: &dyn Fn(&mut Collector)| {
        visit(&mut Collector { network, variables: &variables, usage })
    };
    let mut widths: Vec<_> = network.processes.iter().map(|it| vec![0; it.ports.len()]).collect();
    for sync in &network.syncs {
        let width = sync.action.map_or(0, |action| network.actions[action].slots().len());
        for member in &sync.participants {
            let own = &mut widths[member.process as usize][member.port as usize];
            *own = width.max(*own);
        }
    }
    let mut users = vec![None; network.slots.len()];
    for (index, (process, usage)) in network.processes.iter().zip(&mut usages).enumerate() {
        collect(usage, &|code| {
            code.slot(process.slot);
            code.process(process);
            for edge in &process.edges {
                code.scratch(edge.frame, widths[index][edge.port as usize].max(edge.sends.len()));
            }
        });
        usage.slots.iter().for_each(|&slot| users[slot as usize] = Some(index));
    }
    let mut last = 0;
    for (slot, user) in (0..).zip(&mut users) {
        if user.is_none() {
            collect(&mut usages[last], &|code| code.slot(slot));
        }
        last = *user.get_or_insert(last);
    }
    for (index, (condition, _)) in network.initially.iter().enumerate() {
        let mut usage = Usage::default();
        collect(&mut usage, &|code| code.expr(condition));
        let owner = usage.slots.first().and_then(|&slot| users[slot as usize]).unwrap_or(0);
        usages[owner].extend(&usage);
        initially[owner].push(index);
    }
    (usages, initially)
}
