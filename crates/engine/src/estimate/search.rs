//! Exploring from a set of states through delays, internal steps and pending events.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use smallvec::SmallVec;
use tioco_model::{Direction, Nanos};
use tioco_zones::{Bound, Constraint, Dbm, Federation};

use super::pending::{Cursor, Event, Pending};
use crate::Halt;
use crate::coverage::Coverage;
use crate::semantics::{Breadth, DelayRules, Effect, Move, NO_BOUND, Semantics, Window};

/// The most memory for the nodes of one search, those that wait included.
const MAX_BYTES: usize = 1 << 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Node {
    pub state: Arc<[i64]>,
    pub zone: Dbm,
    pub taken: Cursor,
    /// The goals, not covered yet, that every way to this node goes through. Sorted.
    pub trail: SmallVec<[u32; 4]>,
}

/// Whether outputs that have not been read yet may be assumed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unseen {
    Never,
    /// After every output that has been read.
    Last,
    /// Also before those, as on another connection.
    Anywhere,
}

pub(super) struct Scope<'a> {
    pub pending: &'a Pending,
    pub until: Nanos,
    pub unseen: Unseen,
    /// Past this many nodes, `until` is brought forward.
    pub enough: usize,
    pub max_nodes: usize,
    /// The time that `until` stays after.
    pub from: Nanos,
    /// Whether an input must be specified wherever it can arrive.
    pub demands_inputs: bool,
    /// Where to count visits, unless the search is only a forecast.
    pub coverage: Option<&'a mut Coverage>,
}

pub(super) enum Ending {
    /// All nodes up to this time have been found.
    Complete(Nanos),
    /// The event with this tag can arrive in this node, where it is not specified.
    Unspecified(u64, Box<Node>),
}

/// The nodes found, closed under delay, and working memory.
#[derive(Clone)]
pub(super) struct Search {
    /// The index of the clock `now`.
    pub now: usize,
    /// The time at which `now` is zero.
    pub origin: Nanos,
    pub approximated: bool,
    /// How many visible steps a node may take without a record.
    pub max_lost: u32,
    /// The nodes are guesses, so one that refuses an input or faults was merely a wrong guess.
    pub is_guessing: bool,
    pub forgives: bool,
    pub has_forgiven: bool,
    pub waiting: VecDeque<Node>,
    /// A node that a larger one replaced has an empty zone.
    nodes: Vec<Node>,
    /// The nodes that are not replaced, grouped by state and cursor.
    groups: Vec<SmallVec<[u32; 4]>>,
    /// The hash and the number of each group.
    index: HashTable<(u64, u32)>,
    pub ceilings: Vec<i64>,
    pub moves: Vec<Move>,
    pub effect: Effect,
    pub rules: DelayRules,
    internal: Vec<Move>,
    reached: Vec<Dbm>,
}

impl Search {
    pub fn new(dimension: usize) -> Self {
        Self {
            now: dimension,
            origin: 0,
            approximated: false,
            max_lost: 0,
            is_guessing: false,
            forgives: false,
            has_forgiven: false,
            waiting: VecDeque::new(),
            nodes: Vec::new(),
            groups: Vec::new(),
            index: HashTable::new(),
            ceilings: vec![NO_BOUND; dimension],
            moves: Vec::new(),
            effect: Effect::default(),
            rules: DelayRules::default(),
            internal: Vec::new(),
            reached: Vec::new(),
        }
    }

    /// The times that a zone covers.
    pub fn times(&self, zone: &Dbm) -> Window {
        Window::of_clock(zone, self.now).shifted(self.origin)
    }

    pub fn during(&self, window: Window) -> [Constraint; 2] {
        window.shifted(-self.origin).constraints(self.now)
    }

    pub fn found(&self) -> impl Iterator<Item = &Node> + Clone {
        self.nodes.iter().filter(|node| !node.zone.is_empty())
    }

    pub fn found_count(&self) -> usize {
        self.nodes.len()
    }

    /// Moves the parts of the nodes that lie within `window` to `out`, if they are `wanted`.
    pub fn harvest(&mut self, window: Window, wanted: impl Fn(&Node) -> bool, out: &mut Vec<Node>) {
        let during = self.during(window);
        let parts = self.nodes.extract_if(.., |node| {
            wanted(node)
                && during.iter().all(|&c| node.zone.admits(c))
                && node.zone.constrain_all(&during)
        });
        out.extend(parts);
    }

    /// Explores from the nodes in `waiting`.
    pub fn run(&mut self, semantics: &mut Semantics, mut scope: Scope) -> Result<Ending, Halt> {
        self.nodes.clear();
        self.groups.clear();
        self.index.clear();
        let ending = self.explore(semantics, &mut scope);
        self.waiting.clear();
        ending
    }

    fn explore(&mut self, semantics: &mut Semantics, scope: &mut Scope) -> Result<Ending, Halt> {
        while let Some(mut seed) = self.waiting.pop_front() {
            semantics.clock_bounds().ceilings(&seed.state, &mut self.ceilings);
            (1..self.now)
                .filter(|&clock| self.ceilings[clock] == NO_BOUND)
                .for_each(|clock| seed.zone.free(clock));
            semantics.delay_rules(&seed.state, &mut self.rules)?;
            self.approximated |= !self.rules.stopped.is_empty();

            let due = scope.pending.next(&seed.taken).map(|(_, event)| event.window.closes);
            let closes = due.fold(Bound::le(scope.until), Bound::min);
            let limit = Constraint::new(self.now, 0, closes + Bound::le(-self.origin));
            let mut reached = std::mem::take(&mut self.reached);
            self.rules.elapse(seed.zone, &mut |zone| reached.push(zone));
            for mut zone in reached.drain(..) {
                if !zone.constrain(limit) {
                    continue;
                }
                let node = Node {
                    state: seed.state.clone(),
                    zone,
                    taken: seed.taken.clone(),
                    trail: seed.trail.clone(),
                };
                let Some((group, node)) = self.unless_known(node) else { continue };
                if let Some(ending) = self.expand(semantics, scope, &node)? {
                    return Ok(ending);
                }
                self.groups[group].push(self.nodes.len() as u32);
                self.nodes.push(node);
            }
            self.reached = reached;

            if self.nodes.len() > scope.enough {
                scope.until = self.nearer_end(scope);
                scope.enough += scope.enough / 2;
            }
            if self.nodes.len() > scope.max_nodes {
                return Err(Halt::limit(format!(
                    "the state estimate has grown past its cap of {} states",
                    scope.max_nodes
                )));
            }
            let size = size_of::<Node>() + size_of_val(&*seed.state) + 8 * (self.now + 1).pow(2);
            if (self.nodes.len() + self.waiting.len()) * size > MAX_BYTES {
                let reason =
                    format!("the state estimate has grown past its cap of {} MB", MAX_BYTES >> 20);
                return Err(Halt::limit(reason));
            }
        }
        Ok(Ending::Complete(scope.until))
    }

    /// An end that the search has mostly got to already.
    fn nearer_end(&self, scope: &Scope) -> Nanos {
        let reached = self.waiting.iter().map(|node| self.times(&node.zone).closes.value());
        let reached = reached.filter(|&time| time > scope.from).min().unwrap_or(scope.until);
        let halfway = scope.from.midpoint(scope.until);
        reached.min(halfway).max(scope.from + 1).min(scope.until)
    }

    /// Gives the node back, with its group, if it adds anything; it then replaces those within it.
    fn unless_known(&mut self, mut node: Node) -> Option<(usize, Node)> {
        let hash = FixedState::default().hash_one((&node.state, &node.taken));
        let is_its_group = |&(own, group): &(u64, u32)| {
            let member = || &self.nodes[self.groups[group as usize][0] as usize];
            own == hash && member().state == node.state && member().taken == node.taken
        };
        let Some(&(_, group)) = self.index.find(hash, is_its_group) else {
            self.index.insert_unique(hash, (hash, self.groups.len() as u32), |&(hash, _)| hash);
            self.groups.push(SmallVec::new());
            return Some((self.groups.len() - 1, node));
        };
        let members = &mut self.groups[group as usize];
        let mut larger = members.iter().map(|&index| &self.nodes[index as usize]);
        if let Some(known) = larger.find(|known| known.zone.includes(&node.zone)) {
            if known.trail.iter().all(|goal| node.trail.contains(goal)) {
                return None;
            }
            // What lies beyond the known node can also be reached with the shorter trail.
            node.zone.clone_from(&known.zone);
        }
        members.retain(|index| {
            let known = &mut self.nodes[*index as usize];
            let is_replaced = node.zone.includes(&known.zone);
            if is_replaced {
                node.trail.retain(|goal| known.trail.contains(goal));
                known.zone.constrain(Constraint::FALSE);
            }
            !is_replaced
        });
        Some((group as usize, node))
    }

    fn expand(
        &mut self,
        semantics: &mut Semantics,
        scope: &mut Scope,
        node: &Node,
    ) -> Result<Option<Ending>, Halt> {
        let may_speak = match scope.unseen {
            Unseen::Never => false,
            Unseen::Last => scope.pending.has_heard_all(&node.taken),
            Unseen::Anywhere => true,
        };
        semantics.internal_moves(&node.state, Breadth::Exact, &mut self.moves)?;
        self.follow(semantics, scope, node, &node.zone, &node.taken)?;
        if may_speak {
            semantics.own_moves(&node.state, Breadth::Representative, &mut self.moves)?;
            self.moves.retain(|step| semantics.direction(step.sync) == Direction::Output);
            self.follow(semantics, scope, node, &node.zone, &node.taken)?;
        }
        if let Some(taken) = node.taken.losing(self.max_lost) {
            semantics.moves(&node.state, Breadth::Exact, &mut self.moves)?;
            self.moves.retain(|step| semantics.direction(step.sync) != Direction::Internal);
            self.follow(semantics, scope, node, &node.zone, &taken)?;
        }
        for (stream, event) in scope.pending.next(&node.taken) {
            let (Some(message), Some(zone)) = (event.record.message(), self.meeting(node, event))
            else {
                continue;
            };
            semantics.moves_with(&node.state, message, &mut self.moves)?;
            if scope.demands_inputs
                && event.is_sent
                && !self.is_guessing
                && let Some(zone) = self.refusals(semantics, &node.state, &zone)?.into_iter().next()
            {
                if !self.forgives {
                    let node = Box::new(Node { zone, ..node.clone() });
                    return Ok(Some(Ending::Unspecified(event.tag, node)));
                }
                self.has_forgiven = true;
            }
            self.follow(semantics, scope, node, &zone, &node.taken.advanced(stream))?;
        }
        Ok(None)
    }

    /// The part of a node in which an event can come next.
    pub fn meeting(&self, node: &Node, event: &Event) -> Option<Dbm> {
        let during = self.during(event.window);
        let may_meet = event.can_follow(&node.taken) && during.iter().all(|&c| node.zone.admits(c));
        let mut zone = may_meet.then(|| node.zone.clone())?;
        zone.constrain_all(&during).then_some(zone)
    }

    /// Queues the successors of `zone` by `self.moves`.
    fn follow(
        &mut self,
        semantics: &mut Semantics,
        scope: &mut Scope,
        node: &Node,
        zone: &Dbm,
        taken: &Cursor,
    ) -> Result<(), Halt> {
        for step in &self.moves {
            let Some(zone) = step.within(zone) else { continue };
            match semantics.fire(&node.state, step, &mut self.effect) {
                Err(Halt::Error(_)) if self.is_guessing => continue,
                fired => fired?,
            }
            let unchanged = self.effect.state[..] == node.state[..];
            let state: Arc<[i64]> =
                if unchanged { node.state.clone() } else { self.effect.state[..].into() };
            self.effect.arrive(zone, |zone| {
                let mut trail = node.trail.clone();
                if let Some(coverage) = &mut scope.coverage {
                    coverage.visit(&step.edges, |goal| {
                        if let Err(at) = trail.binary_search(&goal) {
                            trail.insert(at, goal);
                        }
                    });
                }
                self.waiting.push_back(Node {
                    state: state.clone(),
                    zone,
                    taken: taken.clone(),
                    trail,
                });
            });
        }
        Ok(())
    }

    /// The valuations of `zone` in which none of `self.moves` can be taken. Those that must leave
    /// at once by an internal step do not count: the state after it answers for them.
    pub fn refusals(
        &mut self,
        semantics: &mut Semantics,
        state: &[i64],
        zone: &Dbm,
    ) -> Result<Federation, Halt> {
        let mut refused = semantics.disabled(state, zone, &self.moves, &mut self.effect)?;
        if refused.is_empty() {
            return Ok(refused);
        }
        semantics.internal_moves(state, Breadth::Exact, &mut self.internal)?;
        if !self.internal.is_empty() {
            let mut staying = semantics.disabled(state, zone, &self.internal, &mut self.effect)?;
            semantics.delay_rules(state, &mut self.rules)?;
            staying.union(&self.rules.can_wait(zone));
            refused.intersect(&staying);
        }
        Ok(refused)
    }
}
