//! Which `meta` variables a search may really leave out of its states.
//!
//! Merging states that differ in a value which is read later would make the answer depend on the
//! order of the search. So such a variable counts as an ordinary one.

use hashbrown::HashSet;
use tioco_model::{
    Access, Address, Footprint, Formula, Network, Place, Query, Stmt, Variable, Visitor,
};

/// The meta variables that are read only to work out their own next value, as a counter is.
pub struct Unread(Vec<usize>);

impl Unread {
    pub fn find(network: &mut Network) -> Self {
        let mut readers =
            Readers { variables: &network.variables, read: HashSet::new(), own: None };
        if network.variables.iter().any(|variable| variable.meta) {
            readers.network(network);
        }
        let read = readers.read;
        read.into_iter().for_each(|index| network.variables[index].meta = false);
        Self((0..network.variables.len()).filter(|&index| network.variables[index].meta).collect())
    }

    /// Leaves out of the states only those that the query does not read either.
    pub fn prepare(&self, network: &mut Network, query: &Query) {
        let reads = Footprint::of(network, |code| match query {
            Query::Possibly(own)
            | Query::Invariantly(own)
            | Query::Eventually(own)
            | Query::PotentiallyAlways(own) => visit(code, own),
            Query::LeadsTo(cause, effect) => {
                [cause, effect].iter().for_each(|own| visit(code, own))
            }
        })
        .reads;
        for &index in &self.0 {
            let variable = &mut network.variables[index];
            variable.meta = !reads.iter().any(|read| holds(variable, read.start));
        }
    }
}

fn visit(code: &mut Footprint, formula: &Formula) {
    match formula {
        Formula::Holds(condition) => code.condition(condition),
        Formula::Deadlocked(_) => {}
        Formula::All(parts) | Formula::Any(parts) => parts.iter().for_each(|own| visit(code, own)),
    }
}

fn holds(variable: &Variable, slot: u32) -> bool {
    (variable.slot..variable.slot + variable.ty.width() as u32).contains(&slot)
}

struct Readers<'a> {
    variables: &'a [Variable],
    read: HashSet<usize>,
    /// The variable whose next value is being worked out.
    own: Option<usize>,
}

impl Readers<'_> {
    fn variable(&self, place: &Place) -> Option<usize> {
        let Address::State(slot) = place.base else { return None };
        let index = self.variables.partition_point(|own| own.slot <= slot).checked_sub(1)?;
        holds(&self.variables[index], slot).then_some(index)
    }
}

impl Visitor for Readers<'_> {
    fn on_place(&mut self, place: &Place, _: Access) {
        self.read.extend(self.variable(place).filter(|&index| Some(index) != self.own));
    }

    fn on_call(&mut self, _: &u32) {
        self.read.extend(self.own);
    }

    fn statements(&mut self, statements: &[Stmt]) {
        // Code within an expression may pass the value on.
        self.read.extend(self.own);
        let outer = self.own.take();
        for statement in statements {
            match statement {
                Stmt::Store(to, value) => {
                    self.own = self.variable(to);
                    self.place(to, Access::Write);
                    self.expr(value);
                    self.own = None;
                }
                Stmt::Copy { to, from, .. } => {
                    self.own = self.variable(to);
                    [to, from].iter().for_each(|place| self.place(place, Access::Read));
                    self.own = None;
                }
                Stmt::SetClock { clock, source, value } => {
                    [clock, source].iter().for_each(|clock| self.clock(clock, Access::Read));
                    self.expr(value);
                }
                Stmt::If(test, then, otherwise) => {
                    self.expr(test);
                    [then, otherwise].iter().for_each(|branch| self.statements(branch));
                }
                Stmt::While(test, body) => {
                    self.expr(test);
                    self.statements(body);
                }
                Stmt::Return(value) | Stmt::Evaluate(value) => self.expr(value),
            }
        }
        self.own = outer;
    }
}
