//! The operators whose parts take turns, and input completion.

use tioco_model::{Network, Type};

use super::Lowering;
use super::system::name_apart;
use crate::syntax::ast::{ActionName, At, System, SystemKind};
use crate::{Reported, Result};

impl<'a> Lowering<'a> {
    #[inline(never)]
    #[expect(clippy::vec_box, reason = "the callers recurse, and a network is large")]
    pub(super) fn taking_turns(
        &mut self,
        system: &'a System,
        parts: Vec<Box<Network>>,
        name: &str,
    ) -> Result<Box<Network>> {
        let mut parts: Vec<_> = parts.into_iter().map(|part| *part).collect();
        name_apart(&mut parts);
        let (span, before) = (self.span(system.at), parts.iter().map(edge_count).sum());
        let pair = |parts: Vec<Network>| <[Network; 2]>::try_from(parts).map_err(|_| Reported);
        let named = |it: &mut Self, action: &'a ActionName| {
            Ok((it.action_name(action)?, it.span(action.at)))
        };
        let whole = match &system.kind {
            SystemKind::Sequence(_, handovers) => {
                Network::sequence(name, &span, parts, &self.all(handovers, named)?)
            }
            SystemKind::Interrupt(_, actions) => match &self.all(actions, named)?[..] {
                [enter, resume] => Network::interrupt(name, &span, pair(parts)?, enter, resume),
                actions => Network::abort(name, &span, pair(parts)?, &actions[0]),
            },
            SystemKind::Timeout(_, limit) => {
                let limit = self.constant(limit, Some(&Type::Duration), limit.at)?;
                Network::timeout(name, &span, pair(parts)?, limit.slots[0])
            }
            _ => Network::choice(name, &span, parts),
        };
        let whole = whole.map_err(|error| self.report(error))?;
        self.grown(whole, before, system.at)
    }

    #[inline(never)]
    pub(super) fn completed(&mut self, network: Box<Network>, at: At) -> Result<Box<Network>> {
        let before = edge_count(&network);
        let whole = network.complete(&self.span(at)).map_err(|error| self.report(error))?;
        self.grown(whole, before, at)
    }

    /// Accounts for the edges and the copies of guards that an operator added, which nesting
    /// multiplies, and names the process that it added apart from the others.
    fn grown(&mut self, mut whole: Network, edges: usize, at: At) -> Result<Box<Network>> {
        self.count_edges(edge_count(&whole) - edges, at)?;
        let guards = whole.processes.iter().flat_map(|process| &process.edges);
        self.spend(guards.map(|edge| edge.guard.size()).sum(), at)?;
        name_apart(std::slice::from_mut(&mut whole));
        Ok(Box::new(whole))
    }
}

fn edge_count(network: &Network) -> usize {
    network.processes.iter().map(|process| process.edges.len()).sum()
}
