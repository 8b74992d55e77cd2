//! The order of the search.
//!
//! Breadth first gives short runs, but explores small zones that larger ones later replace. Once
//! that has become common, two kinds of node go first (after Herbreteau and Tran, "Improving search
//! order for reachability testing in timed automata", 2015): those that nothing can replace, and
//! those that replace an explored node, whose successors will replace waiting ones.

use std::collections::VecDeque;

/// How many nodes are explored in vain before the order changes.
const PATIENCE: usize = 16;

#[derive(Default)]
pub(super) struct Waiting {
    /// In falling order of urgency.
    queues: [VecDeque<u32>; 3],
    wasted: usize,
}

impl Waiting {
    #[inline]
    pub fn push(&mut self, node: u32, is_universal: bool, replaces_explored: bool) {
        self.wasted += usize::from(replaces_explored);
        let queue = match self.wasted > PATIENCE {
            true if is_universal => 0,
            true if replaces_explored => 1,
            _ => 2,
        };
        self.queues[queue].push_back(node);
    }

    #[inline]
    pub fn pop(&mut self) -> Option<u32> {
        self.queues.iter_mut().find_map(VecDeque::pop_front)
    }

    pub fn len(&self) -> usize {
        self.queues.iter().map(VecDeque::len).sum()
    }
}
