//! The synchronous parallel operator of Kanso and Chebaro, with chains of any length.

use hashbrown::HashSet;

use super::exchange::{Exchange, Move};
use super::operator::{finish, state_name, within_limit};
use super::{Builder, ComposeError, Mealy, Misfit, Table};
use crate::DisjointSets;

/// An output that is another machine's input is passed on, unseen, until an output leaves the
/// system. A chain that meets an unspecified reception is no step; [`find_misfit`] reports those.
pub fn parallel(parts: &[&Mealy]) -> Result<Mealy, ComposeError> {
    let graph = Exchange::explore(parts)?;
    graph.completions().map_err(ComposeError::Livelock)?;
    let (mut builder, mut seen) = (Builder::default(), Table::default());
    let (linked, mut involved) = (linked(parts), Vec::new());
    for (index, (part, external)) in parts.iter().zip(&graph.external).enumerate() {
        for (name, _) in part.inputs().iter().zip(external).filter(|(_, external)| **external) {
            builder.inputs.intern(name);
            involved.extend(linked.iter().find(|set| set.contains(&index)).cloned());
        }
    }
    seen.intern(&[0]);
    let mut source = 0;
    while source < seen.count() {
        let node = seen.get(source)[0];
        builder.states.intern(&state_name(parts, graph.states(node)));
        for &first in graph.moves(node) {
            let input =
                builder.inputs.intern(parts[first.part].inputs().get(first.transition.input));
            follow_chains(&graph, first, |chain| {
                let last = chain[chain.len() - 1];
                let output = parts[last.part].outputs().get(last.transition.output);
                let label = (input, builder.outputs.intern(output));
                let spans = chain.iter().flat_map(|step| graph.spans(step)).cloned();
                builder.add(source, label, seen.intern(&[last.to]), spans);
            });
            within_limit(builder.transition_count())?;
        }
        source += 1;
    }
    Ok(finish(builder, "parallel", parts, involved))
}

/// The sets of machines that pass messages to each other.
fn linked(parts: &[&Mealy]) -> Vec<Vec<usize>> {
    let mut sets = DisjointSets::new(parts.len());
    for (index, sender) in parts.iter().enumerate() {
        let receives = |&other: &usize| {
            sender.outputs().iter().any(|name| parts[other].inputs().find(name).is_some())
        };
        (0..parts.len()).filter(receives).for_each(|other| sets.join(index, other));
    }
    sets.sets()
}

/// An unspecified reception, or else a livelock. Machines with neither are mutually accepting:
/// implementations that conform to them one by one conform as a whole.
pub fn find_misfit(parts: &[&Mealy]) -> Result<Option<Misfit>, ComposeError> {
    let graph = Exchange::explore(parts)?;
    Ok(graph.unspecified_reception().or_else(|| graph.completions().err().map(|misfit| *misfit)))
}

/// Visits one chain from `first` for each move that can end it.
fn follow_chains(graph: &Exchange, first: Move, mut visit: impl FnMut(&[Move])) {
    let (mut waiting, mut chain, mut seen) = (vec![(0, first)], Vec::new(), HashSet::new());
    while let Some((depth, step)) = waiting.pop() {
        chain.truncate(depth);
        chain.push(step);
        if graph.at_rest(step.to) {
            visit(&chain);
        } else if seen.insert(step.to) {
            waiting.extend(graph.moves(step.to).iter().map(|&next| (depth + 1, next)));
        }
    }
}
