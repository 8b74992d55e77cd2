//! Input completion: after an input that is not specified, anything may happen.

use super::turns::{equals, gate, ports_of};
use crate::{
    Action, Condition, Diagnostic, Direction, Edge, Expr, Location, Network, Participant, Place,
    Port, Span, Stmt, Sync,
};

const SPECIFIED: u32 = 0;
const CHAOS: u32 = 1;

impl Location {
    /// The label of the location that `complete` adds.
    pub const CHAOS: &str = "chaos";
}

impl Network {
    /// Accepts every input at all times. One that no guard allows leads to a state with every
    /// action and no deadline. A process that is added takes each input first, and decides.
    pub fn complete(self, span: &Span) -> Result<Self, Diagnostic> {
        let mut whole = Self { time_unit: self.time_unit, ..Self::new(&self.name, &self.span) };
        let part = whole.take_part(self);
        let locations = vec![
            Location { initial: true, ..Location::new("Specified", span) },
            Location { labels: vec![Location::CHAOS.into()], ..Location::new("Chaos", span) },
        ];
        let judge = whole.add_process("complete".into(), locations, span);
        let active = equals(Place::state(whole.processes[judge].slot), SPECIFIED as usize);
        for (action, mut ways) in part.actions {
            match action.direction {
                Direction::Input => ways = whole.complete_input(judge, &action, ways, &active),
                Direction::Output => {
                    let frame = whole.add_scratch(&vec![0; action.slots().len()]);
                    ways.push(Sync::new(None, vec![whole.allow_in_chaos(judge, &action, frame)]));
                }
                Direction::Internal => {}
            }
            whole.add_action(action, ways);
        }
        whole.syncs.extend(part.silent);
        for process in &mut whole.processes[part.processes] {
            gate(process, &active, &vec![true; process.locations.len()], |_| false)?;
        }
        Ok(whole)
    }

    fn complete_input(
        &mut self,
        judge: usize,
        action: &Action,
        mut ways: Vec<Sync>,
        active: &Expr,
    ) -> Vec<Sync> {
        let width = action.slots().len();
        let frame = self.add_scratch(&vec![0; width]);
        let mut accepts: Vec<_> =
            ways.iter().map(|way| self.accepts(way, frame, width, |_, _| true)).collect();
        let refuses = Condition::any(accepts.clone()).negated();
        // Where only some receivers join, the judge has already left for chaos.
        for port in ports_of(&ways) {
            for edge in self.edges_on(port).filter(|edge| !edge.updates.is_empty()) {
                let updates = std::mem::take(&mut edge.updates);
                edge.updates.push(Stmt::If(active.clone(), updates, Vec::new()));
            }
        }
        if ways.is_empty() {
            ways.push(Sync::new(None, Vec::new()));
            accepts.push(Condition::FALSE);
        }
        for (way, accepts) in ways.iter_mut().zip(accepts) {
            let first = self.allow_in_chaos(judge, action, frame);
            let process = &mut self.processes[judge];
            for (guard, target) in [(accepts, SPECIFIED), (refuses.clone(), CHAOS)] {
                let edge = Edge::new(SPECIFIED, first.port, target, &process.span);
                process.edges.push(Edge { frame, guard, ..edge });
            }
            way.participants.iter_mut().for_each(|member| member.optional = true);
            way.participants.insert(0, first);
        }
        ways
    }

    fn allow_in_chaos(&mut self, judge: usize, action: &Action, frame: u32) -> Participant {
        let process = &mut self.processes[judge];
        let (name, direction) = (action.name.clone(), action.direction);
        let port = process.ports.len() as u32;
        process.ports.push(Port { name, direction, span: action.span.clone() });
        let chosen = if direction == Direction::Output { action.slots().len() } else { 0 };
        let edge = Edge::new(CHAOS, port, CHAOS, &process.span);
        process.edges.push(Edge { frame, sends: vec![None; chosen], ..edge });
        Participant { process: judge as u32, port, optional: false }
    }
}
