//! Expanding transitions: one edge for each selected value and each channel that an index can give.

use hashbrown::HashMap;
use tioco_model::{Condition, Direction, Edge, Expr, Port, Visitor};

use super::file::Transition;
use crate::clike::lower::{Lowering, Ty, Value};
use crate::clike::{Limit, Result};
use crate::ranges::{combinations, count};
use crate::rewrite;

/// The channel of each of a process's ports; `tau` has none.
pub type Ports = Vec<Option<usize>>;

/// Gives `process` its edges, and counts them in `total`.
pub fn add(
    lowering: &mut Lowering,
    process: usize,
    transitions: &[Transition],
    total: &mut usize,
) -> Result<Ports> {
    let mut expander =
        Expander { lowering, process, total, ports: Vec::new(), numbers: HashMap::new() };
    transitions.iter().try_for_each(|transition| expander.transition(transition))?;
    Ok(expander.ports)
}

struct Expander<'a> {
    lowering: &'a mut Lowering,
    process: usize,
    total: &'a mut usize,
    ports: Ports,
    /// Each port by its channel, and whether it sends.
    numbers: HashMap<(Option<usize>, bool), u32>,
}

impl Expander<'_> {
    fn transition(&mut self, transition: &Transition) -> Result<()> {
        let domains = transition.selects.iter().map(|select| self.lowering.domain(&select.ty));
        let domains = domains.collect::<Result<Vec<_>>>()?;
        self.lowering.limit(Limit::EDGES, count(&domains), transition.at)?;
        let before = *self.total;
        for values in combinations(&domains) {
            let names = transition.selects.iter().map(|select| select.name.clone());
            let selected = names.zip(values.into_iter().map(Value::number));
            let edges = self.lowering.with(selected, |lowering| instances(lowering, transition))?;
            edges
                .into_iter()
                .try_for_each(|(channel, edge)| self.push(channel, edge, transition))?;
        }
        if *self.total == before {
            // It stays, so that it can be reported as dead.
            let edge = Edge::new(
                transition.source,
                0,
                transition.target,
                &self.lowering.span(transition.at),
            );
            self.push(None, Edge { guard: Condition::FALSE, ..edge }, transition)?;
        }
        Ok(())
    }

    fn push(&mut self, channel: Option<usize>, edge: Edge, transition: &Transition) -> Result<()> {
        *self.total += 1;
        self.lowering.limit(Limit::EDGES, *self.total, transition.at)?;
        let network = &mut self.lowering.network;
        let (name, direction) = match (channel, &transition.channel) {
            (Some(channel), Some((_, direction))) => {
                (network.actions[channel].name.as_str(), *direction)
            }
            _ => ("tau", Direction::Internal),
        };
        let process = &mut network.processes[self.process];
        let port =
            *self.numbers.entry((channel, direction == Direction::Output)).or_insert_with(|| {
                process.ports.push(Port { name: name.into(), direction, span: edge.span.clone() });
                self.ports.push(channel);
                process.ports.len() as u32 - 1
            });
        process.edges.push(Edge { port, ..edge });
        Ok(())
    }
}

/// The edges for one choice of the selected values, each with its channel.
fn instances(
    lowering: &mut Lowering,
    transition: &Transition,
) -> Result<Vec<(Option<usize>, Edge)>> {
    lowering.spend(1, transition.at)?;
    let mut edge =
        Edge::new(transition.source, 0, transition.target, &lowering.span(transition.at));
    let guards = transition.guards.iter().map(|guard| lowering.condition(guard));
    edge.guard = Condition::all(guards.collect::<Result<Vec<_>>>()?);
    if edge.guard == Condition::FALSE {
        return Ok(Vec::new());
    }
    transition.updates.iter().try_for_each(|update| lowering.effect(update, &mut edge.updates))?;
    let Some((node, _)) = &transition.channel else { return Ok(vec![(None, edge)]) };
    let choices = match lowering.observing(node.at, |lowering| lowering.value(node))? {
        Value::Channels(choices, Ty::Channel(_)) => choices,
        other => return Err(lowering.mismatch("a channel", &other, node.at)),
    };
    let size = rewrite::size(|size| {
        size.condition(&edge.guard);
        size.statements(&edge.updates);
    });
    lowering.spend(size.saturating_mul(choices.len() - 1), node.at)?;
    if choices.iter().any(|&(channel, _)| lowering.channels[channel].urgent)
        && !edge.guard.clock_bounds().is_empty()
    {
        return Err(lowering.unsupported("guards on clocks beside an urgent channel", node.at));
    }
    let chosen = |(channel, when): (usize, Expr)| {
        (
            Some(channel),
            Edge { guard: edge.guard.clone().and(Condition::Data(when)), ..edge.clone() },
        )
    };
    Ok(choices.into_iter().map(chosen).collect())
}
