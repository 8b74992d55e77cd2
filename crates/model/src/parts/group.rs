//! Some parts as a network of their own, in time that does not depend on the others.

use hashbrown::HashSet;

use super::usage::Usage;
use super::{Parts, sorted};
use crate::{
    Access, Action, ActionId, Address, ClockRef, Direction, Function, Network, Participant, Place,
    Sync, Variable, VisitorMut,
};

/// Whatever these parts do within the whole, they can do here.
pub struct Group {
    pub network: Network,
    pub parts: Vec<usize>,
    /// For each process, action and slot, and each clock from 1 on, its number in the whole.
    pub processes: Vec<usize>,
    pub actions: Vec<ActionId>,
    pub slots: Vec<u32>,
    pub clocks: Vec<u32>,
}

/// What is kept, in order, so that a run of slots stays a run.
struct Renumbering {
    slots: Vec<u32>,
    scratch: Vec<u32>,
    clocks: Vec<u32>,
    functions: Vec<u32>,
}

fn rank<T: Ord>(kept: &[T], old: T) -> u32 {
    kept.partition_point(|other| *other < old) as u32
}

impl VisitorMut for Renumbering {
    fn on_place(&mut self, place: &mut Place, _: Access) {
        match &mut place.base {
            Address::State(slot) => *slot = rank(&self.slots, *slot),
            Address::Scratch(slot) | Address::Through(slot) => *slot = rank(&self.scratch, *slot),
        }
    }

    fn on_clock(&mut self, clock: &mut ClockRef, _: Access) {
        clock.base = 1 + rank(&self.clocks, clock.base);
    }

    fn on_call(&mut self, function: &mut u32) {
        *function = rank(&self.functions, *function);
    }
}

impl Parts<'_> {
    /// What a part outside sends becomes an input. What it receives is an output, even if hidden.
    pub fn group(&self, parts: &[usize]) -> Group {
        let (whole, parts) = (self.network, sorted(parts.iter().copied()));
        let own = || parts.iter().map(|&part| &self.parts[part]);
        let mut usage = Usage::default();
        own().for_each(|part| usage.extend(&part.usage));
        let processes = sorted(own().flat_map(|part| &part.processes).copied());
        let actions = sorted(own().flat_map(|part| &part.actions).copied());
        let mut kept = Renumbering {
            slots: usage.slots.into_iter().collect(),
            scratch: usage.scratch.into_iter().collect(),
            clocks: usage.clocks.into_iter().collect(),
            functions: usage.functions.into_iter().collect(),
        };
        let variable = |index: usize| {
            let old = &whole.variables[index];
            Variable { slot: rank(&kept.slots, old.slot), ..old.clone() }
        };
        let function = |&index: &u32| {
            let old = &whole.functions[index as usize];
            Function { parameters: rank(&kept.scratch, old.parameters), ..old.clone() }
        };
        let initially = own().flat_map(|part| &part.initially);
        let names: Vec<_> = parts.iter().map(|&part| self.name(part)).collect();
        let mut network = Network {
            name: names.join(" || "),
            span: match processes[..] {
                [only] => whole.processes[only].span.clone(),
                _ => whole.span.clone(),
            },
            time_unit: whole.time_unit,
            slots: kept.slots.iter().map(|&slot| whole.slots[slot as usize].clone()).collect(),
            variables: usage.variables.into_iter().map(variable).collect(),
            initially: initially.map(|&index| whole.initially[index].clone()).collect(),
            scratch: kept.scratch.iter().map(|&slot| whole.scratch[slot as usize]).collect(),
            clocks: kept.clocks.iter().map(|&it| whole.clocks[it as usize - 1].clone()).collect(),
            functions: kept.functions.iter().map(function).collect(),
            processes: processes.iter().map(|&process| whole.processes[process].clone()).collect(),
            actions: actions.iter().map(|&action| self.seen_by(&parts, action)).collect(),
            syncs: self.syncs_of(&parts, &processes, &actions),
            literals: whole.literals.clone(),
        };
        kept.network(&mut network);
        for process in &mut network.processes {
            process.slot = rank(&kept.slots, process.slot);
            process.edges.iter_mut().for_each(|edge| edge.frame = rank(&kept.scratch, edge.frame));
        }
        Group { network, parts, processes, actions, slots: kept.slots, clocks: kept.clocks }
    }

    fn seen_by(&self, parts: &[usize], id: ActionId) -> Action {
        let is_inside = |part: &usize| parts.binary_search(part).is_ok();
        let action = &self.network.actions[id];
        let direction = match self.senders(id).first() {
            _ if self.members(id).iter().all(is_inside) => action.direction,
            Some(sender) if is_inside(sender) && action.direction != Direction::Input => {
                Direction::Output
            }
            _ => Direction::Input,
        };
        Action { direction, ..action.clone() }
    }

    fn syncs_of(&self, parts: &[usize], processes: &[usize], actions: &[ActionId]) -> Vec<Sync> {
        let inside = |member: &Participant| {
            let process = processes.binary_search(&(member.process as usize)).ok()?;
            Some(Participant { process: process as u32, ..*member })
        };
        let restricted = |&index: &usize| {
            let sync = &self.network.syncs[index];
            Sync {
                action: sync.action.map(|action| rank(actions, action) as usize),
                participants: sync.participants.iter().filter_map(inside).collect(),
                ..*sync
            }
        };
        let mut seen = HashSet::new();
        let syncs = sorted(parts.iter().flat_map(|&part| &self.parts[part].syncs));
        let is_new = |sync: &Sync| seen.insert((sync.action, sync.participants.clone()));
        syncs.into_iter().map(restricted).filter(is_new).collect()
    }
}

impl Group {
    /// Its share of a state of the whole.
    pub fn state(&self, whole: &[i64]) -> Vec<i64> {
        self.slots.iter().map(|&slot| whole[slot as usize]).collect()
    }
}
