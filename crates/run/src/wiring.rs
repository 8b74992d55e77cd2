//! Where the parts of a system are in its network.

use std::ops::Range;

use hashbrown::HashMap;
use tioco_model::{ActionId, Network};

#[derive(Clone, Debug)]
pub struct Wired {
    pub processes: Range<usize>,
    /// For each input and output of the part, the action of the whole that it takes part in.
    pub actions: Vec<Option<ActionId>>,
}

/// The parts are in the order of their processes. `None` if they are not those of `whole`.
pub fn wire<'a>(
    whole: &Network,
    parts: impl IntoIterator<Item = &'a Network>,
) -> Option<Vec<Wired>> {
    let mut carried = HashMap::new();
    for sync in &whole.syncs {
        carried.extend(
            sync.participants.iter().map(|it| ((it.process as usize, it.port), sync.action)),
        );
    }
    let mut next = 0;
    let mut locate = |part: &Network| {
        // Operators add processes of their own, between those of their operands.
        let first = part.processes.first()?;
        let start = next + whole.processes[next..].iter().position(|it| it.span == first.span)?;
        next = Some(start + part.processes.len()).filter(|&end| end <= whole.processes.len())?;
        let mut actions = vec![None; part.actions.len()];
        for sync in &part.syncs {
            if let Some(action) = sync.action.filter(|&own| part.actions[own].is_visible()) {
                let member = sync.participants.first()?;
                let port = (start + member.process as usize, member.port);
                actions[action] = carried.get(&port).copied().flatten();
            }
        }
        Some(Wired { processes: start..next, actions })
    };
    parts.into_iter().map(&mut locate).collect()
}
