//! A Mealy machine as a timed network, for testing and monitoring.

use super::{Mealy, Transition};
use crate::time::MAX_DURATION;
use crate::{
    Action, ClockRef, Comparison, Condition, Diagnostic, Direction, Edge, Expr, Location, Nanos,
    Network, Participant, Port, Span, Stmt, Sync,
};

const CLOCK: ClockRef = ClockRef::fixed(1);

impl Mealy {
    /// A network in which each input is answered within `reply_timeout`, and no input is specified
    /// before the answer. The outputs in `silent`, and the empty one, stand for that long a silence.
    ///
    /// An action's name is its label. Where that is also an input's label, the output's name ends
    /// in `!`. Input `i` of the machine is action `i`, and state `s` is location `s`.
    pub fn to_network(&self, reply_timeout: Nanos, silent: &[&str]) -> Result<Network, Diagnostic> {
        if !(1..=MAX_DURATION).contains(&reply_timeout) {
            return Err(Diagnostic::error(
                "the reply timeout must be above zero and under nine years",
            ));
        }
        if let Some(name) = silent.iter().find(|name| self.outputs().find(name).is_none()) {
            return Err(Diagnostic::error(format!("`{name}` is not an output of `{}`", self.name))
                .at(&self.span, "in this machine")
                .suggest(name, self.outputs().iter()));
        }
        let mut network = Network::new(&self.name, &self.span);
        network.add_clock(format!("{}.waited", self.name), &self.span);
        let output_ports = self.declare_actions(&mut network.actions, silent)?;
        let mut ports = Vec::new();
        for (index, Action { name, direction, span, .. }) in network.actions.iter().enumerate() {
            let participant = Participant { process: 0, port: index as u32, optional: false };
            network.syncs.push(Sync::new(Some(index), vec![participant]));
            ports.push(Port { name: name.clone(), direction: *direction, span: span.clone() });
        }
        let audible = |port: u32| ports[port as usize].direction == Direction::Output;
        let (locations, edges) = self.automaton(reply_timeout, &output_ports, audible);
        let process = network.add_process(self.name.clone(), locations, &self.span);
        (network.processes[process].ports, network.processes[process].edges) = (ports, edges);
        network.processes[process].answerers.clone_from(&self.answerers);
        Ok(network)
    }

    /// Declares the inputs and then the outputs, and gives each output's action.
    fn declare_actions(
        &self,
        actions: &mut Vec<Action>,
        silent: &[&str],
    ) -> Result<Vec<u32>, Diagnostic> {
        let mut declare = |name: String, direction| {
            let span = self.span.clone();
            actions.push(Action { name, direction, parameters: Vec::new(), span });
            actions.len() as u32 - 1
        };
        for label in self.inputs().iter() {
            declare(label.into(), Direction::Input);
        }
        let output = |(output, label): (u32, &str)| {
            if label.is_empty() || silent.contains(&label) {
                return Ok(declare(
                    if label.is_empty() { "silence" } else { label }.into(),
                    Direction::Internal,
                ));
            }
            if self.inputs().find(label).is_none() {
                return Ok(declare(label.into(), Direction::Output));
            }
            let marked = format!("{label}!");
            if self.inputs().find(&marked).or(self.outputs().find(&marked)).is_none() {
                return Ok(declare(marked, Direction::Output));
            }
            let message =
                format!("`{label}` is both an input and an output, and `{marked}` is taken");
            Err(Diagnostic::error(message).at(self.output_span(output), "rename this output"))
        };
        (0..).zip(self.outputs().iter()).map(output).collect()
    }

    /// A location for each state, and one for each state and input that awaits its answer.
    fn automaton(
        &self,
        timeout: Nanos,
        output_ports: &[u32],
        audible: impl Fn(u32) -> bool,
    ) -> (Vec<Location>, Vec<Edge>) {
        let waited = |comparison| {
            Condition::compare(CLOCK, ClockRef::ZERO, comparison, Expr::Const(timeout))
        };
        let (in_time, timed_out) = (waited(Comparison::Le), waited(Comparison::Ge));
        let restart =
            Stmt::SetClock { clock: CLOCK, source: ClockRef::ZERO, value: Expr::Const(0) };
        let states = (0..).zip(self.states().iter());
        let ready = |(state, name)| Location::new(name, self.first_of(self.row(state)));
        let (mut locations, mut edges): (Vec<_>, _) = (states.map(ready).collect(), Vec::new());
        locations[self.initial() as usize].initial = true;
        for (state, name) in (0..).zip(self.states().iter()) {
            for answers in self.row(state).chunk_by(|a, b| a.input == b.input) {
                let (input, span) = (answers[0].input, self.first_of(answers));
                let waiting = locations.len() as u32;
                let location = Location::new([name, "/", self.inputs().get(input)].concat(), span);
                locations.push(Location { invariant: in_time.clone(), ..location });
                edges.push(Edge {
                    updates: vec![restart.clone()],
                    ..Edge::new(state, input, waiting, span)
                });
                for answer in answers {
                    let port = output_ports[answer.output as usize];
                    let guard = if audible(port) { Condition::TRUE } else { timed_out.clone() };
                    edges.push(Edge {
                        guard,
                        ..Edge::new(waiting, port, answer.target, self.span_of(answer))
                    });
                }
            }
        }
        (locations, edges)
    }

    fn first_of(&self, transitions: &[Transition]) -> &Span {
        transitions.first().map_or(&self.span, |transition| self.span_of(transition))
    }
}
