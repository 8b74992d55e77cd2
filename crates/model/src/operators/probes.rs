//! Edges that are never taken, but show when a message would be refused or accepted.

use crate::{Action, ActionId, Condition, Edge, Network, Participant, Sync};

impl Network {
    /// Adds two actions, with loops beside the edges that send `id`. The first is enabled where
    /// the sender may send and a receiver has no edge; the second where the receivers have one.
    pub fn add_probes(&mut self, id: ActionId) -> [ActionId; 2] {
        let action = self.actions[id].clone();
        let ways: Vec<_> = self.syncs.iter().filter(|it| it.action == Some(id)).cloned().collect();
        let mut senders: Vec<_> = ways.iter().map(|way| way.participants[0]).collect();
        senders.sort_by_key(|sender| (sender.process, sender.port));
        senders.dedup();
        ["refused", "accepted"].map(|kind| {
            let probe = Action { name: format!("{} {kind}", action.name), ..action.clone() };
            for &sender in &senders {
                let process = sender.process as usize;
                let own = self.add_port(process, &probe);
                let edges =
                    self.processes[process].edges.iter().filter(|it| it.port == sender.port);
                let probing = |edge: &Edge| {
                    let mut edge = edge.clone();
                    edge.test_what_is_sent();
                    let accepted = self.accepted(&ways, sender, &edge);
                    Edge {
                        guard: if kind == "refused" {
                            edge.guard.and(accepted.negated())
                        } else {
                            accepted
                        },
                        frame: edge.frame,
                        sends: edge.sends,
                        ..Edge::new(edge.source, own.port, edge.source, &edge.span)
                    }
                };
                let loops: Vec<_> = edges.map(probing).collect();
                self.processes[process].edges.extend(loops);
                self.syncs.push(Sync::new(Some(self.actions.len()), vec![own]));
            }
            self.actions.push(probe);
            self.actions.len() - 1
        })
    }

    fn accepted(&self, ways: &[Sync], sender: Participant, edge: &Edge) -> Condition {
        Condition::any(ways.iter().filter(|way| way.participants[0] == sender).map(|way| {
            let required = way.participants[1..].iter().filter(|member| !member.optional);
            Condition::all(required.map(|&member| {
                let alone = Sync::new(None, vec![member]);
                self.accepts(&alone, edge.frame, edge.sends.len(), |_, _| true)
            }))
        }))
    }
}
