//! Breadth-first search over the pairs of sets of states that the two machines' common traces reach.

use hashbrown::HashSet;
use tioco_model::Verdict;
use tioco_model::mealy::Mealy;

use super::counterexample::{Counterexample, Difference, Side};
use super::relation::Relation;
use super::subsets::{Alphabet, Label, Move, Subsets, take};

/// A limit for [`compare`] that takes a few hundred megabytes.
pub const DEFAULT_LIMIT: usize = 10_000_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Holds,
    Fails(Box<Counterexample>),
    /// The limit was reached; the text says how far the search came.
    Inconclusive(String),
}

impl Outcome {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Holds => Verdict::Pass,
            Self::Fails(_) => Verdict::Fail,
            Self::Inconclusive(_) => Verdict::Inconclusive,
        }
    }
}

/// Decides a relation. `limit` bounds the pairs visited plus the states held in sets of several.
pub fn compare(
    implementation: &Mealy,
    specification: &Mealy,
    relation: Relation,
    limit: usize,
) -> Outcome {
    let mut alphabet = Alphabet::default();
    let sides = [implementation, specification].map(|machine| Subsets::new(machine, &mut alphabet));
    let seen = if relation.is_an_equivalence(implementation, specification) {
        Seen::Classes(Vec::new())
    } else {
        Seen::Pairs(HashSet::new())
    };
    let mut search = Search { relation, sides, seen, nodes: Vec::new() };
    search.reach(Node {
        sets: [implementation.initial(), specification.initial()],
        parent: 0,
        label: (0, 0),
    });
    let (mut moves, mut node) = (Default::default(), 0);
    while node < search.nodes.len() {
        if let Err(difference) = search.expand(node, &mut moves) {
            let found =
                Counterexample::new(&search.sides, &alphabet, &search.path(node), difference);
            return Outcome::Fails(Box::new(found));
        }
        if search.nodes.len() + search.sides.iter().map(Subsets::size).sum::<usize>() > limit {
            let steps = search.path(node).len() - 1;
            return Outcome::Inconclusive(format!(
                "the limit of {limit} stored states was reached; no counterexample has {steps} steps or fewer"
            ));
        }
        node += 1;
    }
    Outcome::Holds
}

/// The implementation's and the specification's set, and the step that first led to them.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub sets: [u32; 2],
    pub label: Label,
    parent: u32,
}

struct Search<'a> {
    relation: Relation,
    sides: [Subsets<'a>; 2],
    seen: Seen,
    nodes: Vec<Node>,
}

impl Search<'_> {
    fn reach(&mut self, node: Node) {
        if self.seen.insert(node.sets) {
            self.nodes.push(node);
        }
    }

    fn expand(&mut self, node: usize, moves: &mut [Vec<Move>; 2]) -> Result<(), Difference> {
        let sets = self.nodes[node].sets;
        for side in 0..2 {
            self.sides[side].moves(sets[side], &mut moves[side]);
        }
        let (mut shown, mut allowed) = (&moves[0][..], &moves[1][..]);
        while let Some((input, _)) = least_label(shown, allowed) {
            let shown = take(&mut shown, |label| label.0 == input);
            let allowed = take(&mut allowed, |label| label.0 == input);
            let (is_constrained, is_unanswered) = match self.relation {
                Relation::Equivalence | Relation::Reduction => (true, false),
                Relation::QuasiEquivalence => (!allowed.is_empty(), false),
                Relation::QuasiReduction => (!allowed.is_empty(), shown.is_empty()),
                Relation::Cioco => (
                    self.sides[1].all_take(sets[1], allowed),
                    !self.sides[0].all_take(sets[0], shown),
                ),
            };
            if is_constrained {
                self.follow_outputs(node, shown, allowed)?;
                if is_unanswered {
                    return Err(Difference { side: Side::Implementation, input, output: None });
                }
            }
        }
        Ok(())
    }

    /// Compares the two sides' moves on one input. An output that is not allowed is reported
    /// before one that is missing.
    fn follow_outputs(
        &mut self,
        node: usize,
        mut shown: &[Move],
        mut allowed: &[Move],
    ) -> Result<(), Difference> {
        let needs_all = matches!(self.relation, Relation::Equivalence | Relation::QuasiEquivalence);
        let mut missing = None;
        while let Some(label) = least_label(shown, allowed) {
            let only = |side| Difference { side, input: label.0, output: Some(label.1) };
            match (take(&mut shown, |it| it == label), take(&mut allowed, |it| it == label)) {
                (_, []) => return Err(only(Side::Implementation)),
                ([], _) => missing = missing.or(needs_all.then(|| only(Side::Specification))),
                (shown, allowed) => {
                    let sets = [self.sides[0].after(shown), self.sides[1].after(allowed)];
                    self.reach(Node { sets, label, parent: node as u32 });
                }
            }
        }
        missing.map_or(Ok(()), Err)
    }

    fn path(&self, mut node: usize) -> Vec<Node> {
        let mut path = vec![self.nodes[node]];
        while node != 0 {
            node = self.nodes[node].parent as usize;
            path.push(self.nodes[node]);
        }
        path.reverse();
        path
    }
}

fn least_label(first: &[Move], second: &[Move]) -> Option<Label> {
    match (first, second) {
        ([first, ..], [second, ..]) => Some(first.label.min(second.label)),
        _ => first.first().or(second.first()).map(|it| it.label),
    }
}

enum Seen {
    Pairs(HashSet<[u32; 2]>),
    /// The union-find forest of Hopcroft and Karp, with the two sides' sets interleaved. A pair
    /// that earlier pairs link can be skipped: what tells it apart tells one of them apart.
    Classes(Vec<u32>),
}

impl Seen {
    /// Whether the pair is new.
    fn insert(&mut self, sets: [u32; 2]) -> bool {
        match self {
            Self::Pairs(pairs) => pairs.insert(sets),
            Self::Classes(parents) => {
                let members = [2 * sets[0], 2 * sets[1] + 1];
                parents.extend(parents.len() as u32..=members[0].max(members[1]));
                let [first, second] = members.map(|member| root(parents, member));
                parents[first as usize] = second;
                first != second
            }
        }
    }
}

fn root(parents: &mut [u32], mut member: u32) -> u32 {
    while parents[member as usize] != member {
        let grandparent = parents[parents[member as usize] as usize];
        parents[member as usize] = grandparent;
        member = grandparent;
    }
    member
}
