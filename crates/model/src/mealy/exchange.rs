//! Machines that pass messages: the graph of their single moves, on which the synchronous parallel
//! operator, the projection and mutual acceptance are defined.

use std::fmt;

use super::operator::{require_own_inputs, require_parts, within_limit};
use super::table::Lists;
use super::{ComposeError, Mealy, Table, Transition};
use crate::{Diagnostic, Span};

/// One machine's answer to one input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reaction {
    pub machine: String,
    pub input: String,
    pub output: String,
    pub span: Span,
}

/// Why machines do not work together, and the fewest reactions that lead there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Misfit {
    pub trace: Vec<Reaction>,
    pub kind: MisfitKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MisfitKind {
    /// The trace's last output goes to a machine that does not specify it in this state.
    Reception { receiver: String, state: String, span: Span },
    /// After the trace, these reactions can repeat for ever.
    Livelock { cycle: Vec<Reaction> },
}

impl fmt::Display for Reaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} / {}  ({})", self.machine, self.input, self.output, self.span)
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.trace.iter().try_for_each(|reaction| writeln!(f, "  {reaction}"))?;
        match &self.kind {
            MisfitKind::Reception { receiver, state, span } => {
                write!(f, "`{receiver}` does not specify that message in state `{state}` ({span})")
            }
            MisfitKind::Livelock { cycle } => {
                f.write_str("livelock: these reactions can then repeat for ever")?;
                cycle.iter().try_for_each(|reaction| write!(f, "\n  {reaction}"))
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Move {
    pub part: usize,
    pub transition: Transition,
    pub from: u32,
    pub to: u32,
}

/// A part, and one of its inputs.
type Delivery = (u32, u32);
const AT_REST: Delivery = (u32::MAX, 0);

/// A node is the parts' states, followed by the message under way. Nodes are numbered breadth
/// first, from the initial one.
pub(super) struct Exchange<'a> {
    pub parts: &'a [&'a Mealy],
    /// Whether each input of each part comes from outside.
    pub external: Vec<Vec<bool>>,
    nodes: Table<u32>,
    moves: Lists<Move>,
    /// The move that first reached each node but the initial one.
    arrivals: Vec<Move>,
}

impl<'a> Exchange<'a> {
    pub fn explore(parts: &'a [&'a Mealy]) -> Result<Self, ComposeError> {
        require_parts("parallel", parts)?;
        require_own_inputs("parallel", parts)?;
        let routes = routes(parts)?;
        let mut external: Vec<_> =
            parts.iter().map(|part| vec![true; part.inputs().count() as usize]).collect();
        for &(part, input) in routes.iter().flatten().filter(|&&route| route != AT_REST) {
            external[part as usize][input as usize] = false;
        }
        let (nodes, moves, arrivals) = Default::default();
        let mut graph = Self { parts, external, nodes, moves, arrivals };
        let initial = parts.iter().map(|part| part.initial()).chain([AT_REST.0, AT_REST.1]);
        graph.nodes.intern(&initial.collect::<Vec<_>>());
        while graph.moves.len() < graph.count() {
            graph.expand(graph.moves.len(), &routes);
            within_limit(graph.moves.items().len())?;
        }
        Ok(graph)
    }

    fn expand(&mut self, from: u32, routes: &[Vec<Delivery>]) {
        let (pending, count) = (self.pending(from), self.parts.len());
        let (mut node, mut moves) = (self.nodes.get(from).to_vec(), Vec::new());
        for (part, machine) in self.parts.iter().enumerate() {
            let state = node[part];
            let enabled = |transition: &&Transition| match pending {
                Some(delivery) => delivery == (part as u32, transition.input),
                None => self.external[part][transition.input as usize],
            };
            for &transition in machine.row(state).iter().filter(enabled) {
                node[part] = transition.target;
                (node[count], node[count + 1]) = routes[part][transition.output as usize];
                let step = Move { part, transition, from, to: self.nodes.intern(&node) };
                if step.to as usize > self.arrivals.len() {
                    self.arrivals.push(step);
                }
                moves.push(step);
            }
            node[part] = state;
        }
        self.moves.push(moves);
    }

    pub fn count(&self) -> u32 {
        self.nodes.count()
    }

    pub fn states(&self, node: u32) -> &[u32] {
        &self.nodes.get(node)[..self.parts.len()]
    }

    fn pending(&self, node: u32) -> Option<Delivery> {
        let message = &self.nodes.get(node)[self.parts.len()..];
        Some((message[0], message[1])).filter(|&delivery| delivery != AT_REST)
    }

    pub fn at_rest(&self, node: u32) -> bool {
        self.pending(node).is_none()
    }

    pub fn moves(&self, node: u32) -> &[Move] {
        self.moves.get(node)
    }

    pub fn spans(&self, step: &Move) -> &'a [Span] {
        self.parts[step.part].spans(&step.transition)
    }

    pub fn unspecified_reception(&self) -> Option<Misfit> {
        let mut stuck = (0..self.count()).filter(|&node| self.moves(node).is_empty());
        let (node, (part, _)) = stuck.find_map(|node| Some((node, self.pending(node)?)))?;
        let (receiver, state) = (self.parts[part as usize], self.states(node)[part as usize]);
        let span = receiver.row(state).first().map_or(&receiver.span, |it| receiver.span_of(it));
        let kind = MisfitKind::Reception {
            receiver: receiver.name.clone(),
            state: receiver.states().get(state).into(),
            span: span.clone(),
        };
        Some(Misfit { trace: self.trace_to(node), kind })
    }

    /// For each node, whether some chain from it comes to rest; or else a livelock.
    pub fn completions(&self) -> Result<Vec<bool>, Box<Misfit>> {
        let mut completes: Vec<_> = (0..self.count()).map(|node| self.at_rest(node)).collect();
        let (mut done, mut on_path) = (completes.clone(), vec![false; completes.len()]);
        for root in 0..self.count() {
            // Each node on the path, with the index of the move being followed.
            let mut path = if done[root as usize] { continue } else { vec![(root, 0)] };
            while let Some((node, index)) = path.last_mut() {
                let node = *node as usize;
                on_path[node] = true;
                match self.moves(node as u32).get(*index) {
                    None => {
                        done[node] = true;
                        path.pop();
                    }
                    Some(step) if done[step.to as usize] => {
                        completes[node] |= completes[step.to as usize];
                        *index += 1;
                    }
                    Some(step) if on_path[step.to as usize] => {
                        return Err(Box::new(self.livelock(step.to, &path)));
                    }
                    Some(step) => path.push((step.to, 0)),
                }
            }
        }
        Ok(completes)
    }

    fn livelock(&self, entry: u32, path: &[(u32, usize)]) -> Misfit {
        let cycle = path.iter().skip_while(|&&(node, _)| node != entry);
        let cycle = cycle.map(|&(node, index)| self.reaction(&self.moves(node)[index])).collect();
        Misfit { trace: self.trace_to(entry), kind: MisfitKind::Livelock { cycle } }
    }

    fn trace_to(&self, mut node: u32) -> Vec<Reaction> {
        let mut trace = Vec::new();
        while node != 0 {
            let step = &self.arrivals[node as usize - 1];
            trace.push(self.reaction(step));
            node = step.from;
        }
        trace.reverse();
        trace
    }

    fn reaction(&self, Move { part, transition, .. }: &Move) -> Reaction {
        let machine = self.parts[*part];
        Reaction {
            machine: machine.name.clone(),
            input: machine.inputs().get(transition.input).into(),
            output: machine.outputs().get(transition.output).into(),
            span: machine.span_of(transition).clone(),
        }
    }
}

/// Where each output of each part goes. A machine sends nothing to itself.
fn routes(parts: &[&Mealy]) -> Result<Vec<Vec<Delivery>>, Diagnostic> {
    let mut routes: Vec<Vec<Delivery>> = Vec::new();
    for (index, sender) in (0..).zip(parts) {
        let mut own = Vec::new();
        for (output, name) in (0..).zip(sender.outputs().iter()) {
            let mut others = (0..).zip(parts).filter(|&(other, _)| other != index);
            let route = others.find_map(|(other, part)| Some((other, part.inputs().find(name)?)));
            let rival = parts.iter().zip(&routes).find_map(|(part, routes)| {
                let same = part.outputs().find(name)?;
                (Some(routes[same as usize]) == route).then_some((part, same))
            });
            if let Some((rival, same)) = rival {
                let message = format!("both `{}` and `{}` send `{name}`", rival.name, sender.name);
                return Err(Diagnostic::error(message)
                    .at(sender.output_span(output), format!("`{}` sends it here", sender.name))
                    .at(rival.output_span(same), format!("`{}` sends it here", rival.name))
                    .help("a message between machines has one sender"));
            }
            own.push(route.unwrap_or(AT_REST));
        }
        routes.push(own);
    }
    Ok(routes)
}
