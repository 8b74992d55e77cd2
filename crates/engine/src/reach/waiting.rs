//! The order of the search.
//!
//! Breadth first gives short runs, but explores small zones that larger ones later replace. Once
//! that has become common, two kinds of node go first (after Herbreteau and Tran, "Improving search
//! order for reachability testing in timed automata", 2015): those that nothing can replace, and
//! those that replace an explored node, whose successors will replace waiting ones.
//!
//! A long search also dives now and then, from each node to a random new successor, which finds what
//! lies too deep for breadth.

use std::collections::VecDeque;

use rand::{RngExt, SeedableRng};

use crate::Rng;

/// How many nodes are explored in vain before the order changes.
const PATIENCE: usize = 16;
/// Each time the explored nodes double from this number on, a 32nd as many are explored by diving.
const FIRST_DIVE: usize = 1 << 15;

#[derive(Default)]
pub(super) struct Waiting {
    /// In falling order of urgency.
    queues: [VecDeque<u32>; 3],
    wasted: usize,
    popped: usize,
    /// While diving, the successors of the last node, each with its queue.
    newest: Vec<(u32, usize)>,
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
        match self.is_diving() {
            true => self.newest.push((node, queue)),
            false => self.queues[queue].push_back(node),
        }
    }

    #[inline]
    pub fn pop(&mut self) -> Option<u32> {
        self.popped += 1;
        if self.newest.is_empty() {
            return self.queues.iter_mut().find_map(VecDeque::pop_front);
        }
        let chosen = Rng::seed_from_u64(self.popped as u64).random_range(0..self.newest.len());
        let (next, _) = self.newest.remove(chosen);
        self.newest.drain(..).for_each(|(node, queue)| self.queues[queue].push_back(node));
        Some(next)
    }

    #[inline]
    fn is_diving(&self) -> bool {
        self.popped >= FIRST_DIVE && self.popped >> (self.popped.ilog2() - 5) == 32
    }

    pub fn len(&self) -> usize {
        self.queues.iter().map(VecDeque::len).sum::<usize>() + self.newest.len()
    }
}
