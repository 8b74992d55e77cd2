//! A part in its context, as a finite automaton.

use hashbrown::HashSet;

use super::exchange::{Exchange, Move};
use super::operator::within_limit;
use super::{Builder, ComposeError, Mealy, Table};

/// What `parts[part]` does within `parallel(parts)`, with the others' moves hidden. A trace leads to
/// one state of the result, since the context may do what any of its states allows. Conformance to
/// the projections carries over to the whole only if [`super::find_misfit`] finds nothing.
pub fn project(parts: &[&Mealy], part: usize) -> Result<Mealy, ComposeError> {
    let graph = Exchange::explore(parts)?;
    let completes = graph.completions().map_err(ComposeError::Livelock)?;
    let context = Context { graph, completes, part };
    let machine = parts[part];
    let (mut builder, mut sets) = (Builder::default(), Table::default());
    (builder.inputs, builder.outputs) = (machine.inputs().clone(), machine.outputs().clone());
    sets.intern(&context.closure(vec![0]));
    let mut source = 0;
    while source < sets.count() {
        let states = context.own_states(sets.get(source));
        builder.states.intern(&format!("{}#{source}", machine.states().get(states[0])));
        let label = |step: &Move| (step.transition.input, step.transition.output);
        let mut moves: Vec<_> =
            sets.get(source).iter().flat_map(|&node| context.moves(node)).collect();
        // An input that the part may have left unspecified stays so.
        moves.retain(|step| {
            let has_input =
                |&state: &u32| !machine.answers(state, step.transition.input).is_empty();
            step.part == part && states.iter().all(has_input)
        });
        moves.sort_by_key(label);
        for alike in moves.chunk_by(|a, b| label(a) == label(b)) {
            let target = sets.intern(&context.closure(alike.iter().map(|step| step.to).collect()));
            builder.add(source, label(&alike[0]), target, context.graph.spans(&alike[0]).to_vec());
            within_limit(sets.size().max(builder.transition_count()))?;
        }
        source += 1;
    }
    Ok(builder.finish(format!("project({})", machine.name), 0, &machine.span))
}

struct Context<'a> {
    graph: Exchange<'a>,
    completes: Vec<bool>,
    part: usize,
}

impl Context<'_> {
    /// The moves that belong to some step of the whole.
    fn moves(&self, node: u32) -> impl Iterator<Item = Move> {
        self.graph.moves(node).iter().copied().filter(|step| self.completes[step.to as usize])
    }

    /// The nodes that the other parts can reach from these, in order.
    fn closure(&self, mut waiting: Vec<u32>) -> Vec<u32> {
        let mut seen = HashSet::new();
        while let Some(node) = waiting.pop() {
            if seen.insert(node) {
                let hidden = self.moves(node).filter(|step| step.part != self.part);
                waiting.extend(hidden.map(|step| step.to));
            }
        }
        let mut nodes: Vec<_> = seen.into_iter().collect();
        nodes.sort_unstable();
        nodes
    }

    fn own_states(&self, nodes: &[u32]) -> Vec<u32> {
        let mut states: Vec<_> =
            nodes.iter().map(|&node| self.graph.states(node)[self.part]).collect();
        states.sort_unstable();
        states.dedup();
        states
    }
}
