//! `choice` and `timeout`: the first visible action decides which part goes on.

use super::frames::reframe;
use super::turns::{Contest, Turns, equals, ports_of, resets};
use crate::time::gcd;
use crate::{
    ClockRef, Comparison, Condition, Diagnostic, Direction, Edge, Expr, Location, Nanos, Network,
    Participant, Place, Port, Span, Sync, Type, Urgency, VisitorMut,
};

impl Network {
    /// All parts run, with their deadlines, until one takes an input or gives an output; from then
    /// on it runs alone. An input that several accept goes to any one of them.
    pub fn choice(name: &str, span: &Span, parts: Vec<Self>) -> Result<Self, Diagnostic> {
        let mut turns = Turns::new(name, span, parts, Some("undecided"));
        for part in 0..turns.parts.len() {
            turns.run_until_decided(part)?;
        }
        let mut favourite = None;
        turns.finish(|turns, owners| Some(turns.contest(owners, &mut favourite)))
    }

    /// `first`, unless it has had no input or output by `limit`; then `second` starts. At `limit`
    /// itself, either may happen.
    pub fn timeout(
        name: &str,
        span: &Span,
        [first, second]: [Self; 2],
        limit: Nanos,
    ) -> Result<Self, Diagnostic> {
        let mut turns = Turns::new(name, span, vec![first, second], Some("waiting"));
        turns.whole.refine_time_unit(gcd(turns.whole.time_unit, limit));
        turns.run_until_decided(0)?;
        turns.rest_at_start(1);

        let clock = ClockRef::fixed(turns.whole.add_clock("timeout.waited".into(), span));
        let limit = Expr::Const(limit / turns.whole.time_unit);
        let is_due = Condition::compare(clock, ClockRef::ZERO, Comparison::Ge, limit);
        let expiry = Edge {
            guard: Condition::Data(turns.is_undecided()).and(is_due),
            updates: resets(turns.parts[1].clocks.clone()).chain([turns.activate(1)]).collect(),
            urgency: Urgency::Eager,
            ..Edge::new(0, 0, 0, span)
        };
        let location = Location { initial: true, ..Location::new("Timer", span) };
        let process = turns.whole.add_process("timeout".into(), vec![location], span);
        let timer = &mut turns.whole.processes[process];
        timer.ports.push(Port {
            name: "tau".into(),
            direction: Direction::Internal,
            span: span.clone(),
        });
        timer.edges.push(expiry);
        let alone = Participant { process: process as u32, port: 0, optional: false };
        turns.whole.syncs.push(Sync::new(None, vec![alone]));
        turns.finish(|turns, owners| {
            let mut lost = vec![Condition::Data(turns.is_undecided()); 2];
            lost[0] = Condition::FALSE;
            let is_received = !turns.parts[0].actions[owners[0].1].1.is_empty();
            is_received.then_some(Contest { lost, frame: 0 })
        })
    }
}

impl Turns {
    /// Makes the part active from the start, and chosen by its first visible action.
    fn run_until_decided(&mut self, index: usize) -> Result<(), Diagnostic> {
        self.rest_at_start(index);
        let (undecided, activate) = (self.is_undecided(), self.activate(index));
        let part = &mut self.parts[index];
        part.active = part.active.clone().or(undecided);
        let (visible, internal) = (part.ports(true), part.ports(false));
        if let Some(&(process, port)) = visible.intersection(&internal).next() {
            let port = &self.whole.processes[process].ports[port as usize];
            let message = format!("`{}` takes part in both visible and internal moves", port.name);
            return Err(Diagnostic::error(message)
                .at(&port.span, "")
                .at(&self.whole.span, "so it is unclear whether it decides this"));
        }
        for process in part.processes.clone() {
            let (rests, edges) =
                (&mut self.rests[process], &mut self.whole.processes[process].edges);
            let mut unseen = vec![Vec::new(); rests.len()];
            for edge in edges.iter().filter(|edge| internal.contains(&(process, edge.port))) {
                unseen[edge.source as usize].push(edge.target as usize);
            }
            let mut waiting: Vec<_> = (0..rests.len()).filter(|&at| rests[at]).collect();
            while let Some(source) = waiting.pop() {
                let is_new = |&target: &usize| !std::mem::replace(&mut rests[target], true);
                waiting.extend(unseen[source].iter().copied().filter(is_new));
            }
            for edge in edges {
                if rests[edge.source as usize] && visible.contains(&(process, edge.port)) {
                    edge.updates.push(activate.clone());
                }
            }
        }
        Ok(())
    }

    /// Gives a shared input to exactly one of the parts that accept it. Guards cannot agree on an
    /// arbitrary choice, so it is made in advance, by a variable that starts with any value.
    fn contest(&mut self, owners: &[(usize, usize)], favourite: &mut Option<Place>) -> Contest {
        let action = |&(part, at): &(usize, usize)| &self.parts[part].actions[at];
        let width = action(&owners[0]).0.slots().len();
        let frame = self.whole.add_scratch(&vec![0; width]);
        let at_start = |process: usize, location: usize| self.rests[process][location];
        let accepts = |way| self.whole.accepts(way, frame, width, at_start);
        let accepts: Vec<_> =
            owners.iter().map(|it| Condition::any(action(it).1.iter().map(accepts))).collect();
        let rivals: Vec<_> =
            (0..owners.len()).filter(|&it| accepts[it] != Condition::FALSE).collect();
        if rivals.len() > 1 && favourite.is_none() {
            let ty = Type::Int { lo: 0, hi: self.parts.len() as i64 - 1 };
            let (name, span) = (format!("{}.favourite", self.whole.name), self.whole.span.clone());
            *favourite = Some(self.whole.add_variable(name, ty, None, &span));
        }
        let is_favourite = |position: usize| {
            let test = favourite.clone().map(|place| equals(place, owners[position].0));
            Condition::Data(test.unwrap_or(Expr::FALSE))
        };
        let undecided = Condition::Data(self.is_undecided());
        let mut lost = Vec::new();
        for (own, &(part, at)) in owners.iter().enumerate() {
            let others = || rivals.iter().copied().filter(|&other| other != own);
            let beaten = Condition::any(others().map(|other| {
                let ahead =
                    if other < own { is_favourite(own).negated() } else { is_favourite(other) };
                ahead.and(accepts[other].clone())
            }));
            let wanted = Condition::any(others().map(|other| accepts[other].clone()));
            let passed = accepts[own].clone().negated().and(wanted);
            lost.push(undecided.clone().and(beaten.clone().or(passed)));
            let ports = ports_of(&self.parts[part].actions[at].1);
            // One process must not take the input while another of its part lets it go by.
            let refused =
                if ports.len() > 1 { accepts[own].clone().negated() } else { Condition::FALSE };
            let allowed = undecided.clone().and(beaten.or(refused)).negated();
            for port in ports {
                let rests = &self.rests[port.0];
                for edge in self.whole.edges_on(port).filter(|edge| rests[edge.source as usize]) {
                    let mut allowed = allowed.clone();
                    reframe(frame, edge.frame, width).condition(&mut allowed);
                    edge.guard = edge.guard.clone().and(allowed);
                }
            }
        }
        Contest { lost, frame }
    }
}
