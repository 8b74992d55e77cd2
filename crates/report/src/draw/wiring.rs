//! Who sends what to whom.

use std::collections::BTreeSet;

use tioco_model::{Direction, Network};

use super::{Caption, Graph, Node, Shape};

impl Graph {
    /// A box for each process, and one for the environment if the network has inputs or outputs.
    pub fn of_wiring(network: &Network) -> Self {
        let node = |name: &str, shape| Node { name: name.into(), details: Vec::new(), shape };
        // The environment comes first, so that it is drawn on top.
        let offset = usize::from(network.visible_names().next().is_some());
        let mut nodes = vec![node("environment", Shape::Outside); offset];
        nodes.extend(network.processes.iter().map(|process| node(&process.name, Shape::Part)));

        let mut wires = BTreeSet::new();
        for sync in &network.syncs {
            let Some(id) = sync.action else { continue };
            let mut parts = sync.participants.iter().map(|it| it.process as usize + offset);
            let direction = network.actions[id].direction;
            let sender = if direction == Direction::Input { Some(0) } else { parts.next() };
            let receivers = parts.chain((direction == Direction::Output).then_some(0));
            wires.extend(receivers.filter_map(|receiver| Some((sender?, receiver, id))));
        }
        let title = format!("{}: wiring", network.name);
        let mut graph = Self { title, nodes, ..Self::default() };
        // An output that a part receives is shown there; the environment only overhears it.
        let received: BTreeSet<_> = wires.iter().filter(|it| it.1 > 0).map(|it| it.2).collect();
        wires.retain(|&(_, to, id)| to >= offset || !received.contains(&id));
        graph.connect(wires.into_iter().map(|(from, to, id)| {
            let action = &network.actions[id];
            let hidden = if action.is_visible() || offset == 0 { "" } else { " (hidden)" };
            (from, to, Caption::new(format!("{}{hidden}", action.name), action.direction))
        }));
        graph
    }
}
