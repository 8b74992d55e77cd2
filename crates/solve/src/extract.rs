//! Cutting an arena down to what a few terms depend on.

use foldhash::HashMap;

use crate::Op;
use crate::terms::{Kind, NO_VARIABLE, Node, Term, Terms};

impl Terms {
    /// A new arena with only the `roots` and those of the `facts` that are linked to them by shared
    /// variables. Both are rewritten for it, and equal terms become one.
    ///
    /// If the facts are satisfiable, the roots can take exactly the values that they could before.
    pub fn extract(&self, roots: &mut [Term], facts: &mut Vec<Term>) -> Terms {
        self.drop_idle_differences(roots, facts);
        let mut groups = Groups((0..self.nodes.len()).collect());
        let is_constant = |node: usize| matches!(self.nodes[node].kind, Kind::Constant);
        for node in self.below(roots.iter().chain(&*facts)) {
            self.nodes[node].kind.for_each_operand(|operand| {
                if !is_constant(operand) {
                    groups.join(node, operand);
                }
            });
        }
        let wanted: Vec<_> = roots.iter().map(|root| groups.of(root.node as usize)).collect();
        facts.retain(|fact| wanted.contains(&groups.of(fact.node as usize)));

        let (mut new, mut known) = (Terms::new(), HashMap::default());
        let mut moved = vec![0; self.nodes.len()];
        for old in self.below(roots.iter().chain(&*facts)) {
            let to = |operand: u32| moved[operand as usize];
            let kind = match self.nodes[old].kind {
                Kind::Constant => Kind::Constant,
                Kind::Variable(index) => {
                    new.variables.push(self.variables[index as usize]);
                    Kind::Variable(new.variables.len() as u32 - 1)
                }
                Kind::Binary(op, a, b) => Kind::Binary(op, to(a), to(b)),
                Kind::Ite(c, a, b) => Kind::Ite(to(c), to(a), to(b)),
            };
            moved[old] =
                *known.entry(Node { kind, ..self.nodes[old] }).or_insert_with_key(|node| {
                    new.nodes.push(*node);
                    new.nodes.len() as u32 - 1
                });
        }
        for term in roots.iter_mut().chain(&mut *facts) {
            term.node = moved[term.node as usize];
            term.variable = match new.node(*term).kind {
                Kind::Variable(index) => index,
                _ => NO_VARIABLE,
            };
        }
        facts.sort_unstable();
        facts.dedup();
        new
    }

    /// Splits conjunctions, and drops each `a != b` that some value of `a` always meets, since
    /// nothing else asks anything of `a`. Otherwise each new token would add one for ever.
    fn drop_idle_differences(&self, roots: &[Term], facts: &mut Vec<Term>) {
        let mut waiting: Vec<_> = facts.drain(..).rev().collect();
        let mut differences = Vec::new();
        while let Some(fact) = waiting.pop() {
            match self.node(fact).kind {
                Kind::Binary(Op::And, a, b) => {
                    waiting.extend([b, a].map(|node| Term { node, variable: NO_VARIABLE }));
                }
                Kind::Binary(Op::Ne, a, b) => differences.push((fact, [a, b])),
                _ => facts.push(fact),
            }
        }
        let is_leaf = |node: u32| {
            matches!(self.nodes[node as usize].kind, Kind::Constant | Kind::Variable(_))
        };
        let compound = differences.iter().filter(|(_, sides)| !sides.iter().copied().all(is_leaf));
        let used = self.below(roots.iter().chain(&*facts).chain(compound.map(|(fact, _)| fact)));
        let is_idle = |&node: &u32| match self.nodes[node as usize].kind {
            Kind::Variable(index) => {
                let (lo, hi) = self.variables[index as usize];
                hi.abs_diff(lo) >= differences.len() as u64
                    && used.binary_search(&(node as usize)).is_err()
            }
            _ => false,
        };
        let needed = differences.iter().filter(|(_, sides)| !sides.iter().any(is_idle));
        facts.extend(needed.map(|(fact, _)| fact));
    }

    /// The nodes that these terms are made of, operands first.
    fn below<'a>(&self, terms: impl Iterator<Item = &'a Term>) -> Vec<usize> {
        let mut is_used = vec![false; self.nodes.len()];
        terms.for_each(|term| is_used[term.node as usize] = true);
        for node in (0..self.nodes.len()).rev() {
            if is_used[node] {
                self.nodes[node].kind.for_each_operand(|operand| is_used[operand] = true);
            }
        }
        (0..self.nodes.len()).filter(|&node| is_used[node]).collect()
    }
}

/// Disjoint sets, each node pointing towards the one that stands for its set.
struct Groups(Vec<usize>);

impl Groups {
    fn of(&mut self, mut node: usize) -> usize {
        while self.0[node] != node {
            self.0[node] = self.0[self.0[node]];
            node = self.0[node];
        }
        node
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.of(a), self.of(b));
        self.0[a] = b;
    }
}

#[cfg(test)]
mod tests {
    use crate::{Answer, Op, Solver, Terms};

    #[test]
    fn a_difference_is_dropped_only_if_it_can_always_be_met() {
        for (largest, kept) in [(100, 0), (0, 1)] {
            let mut terms = Terms::new();
            let (old, new, flag) =
                (terms.variable(0, 1), terms.variable(0, 9), terms.variable(0, 1));
            let gone = if largest == 0 { old } else { terms.variable(0, largest) };
            let mut facts = [new, flag].map(|other| terms.binary(Op::Ne, gone, other)).to_vec();
            terms.extract(&mut [new, flag], &mut facts);
            assert_eq!(facts.len(), 2 * kept);
        }
    }

    #[test]
    fn only_linked_facts_are_kept_and_each_once() {
        let mut terms = Terms::new();
        let [other, x, y] = [(); 3].map(|()| terms.variable(0, 100));
        let five = terms.constant(5);
        let pairs = [(other, five), (x, y), (y, five), (x, y)];
        let mut facts = pairs.map(|(a, b)| terms.binary(Op::Lt, a, b)).to_vec();
        let mut roots = [x];
        let mut cut = terms.extract(&mut roots, &mut facts);
        assert_eq!((facts.len(), cut.variables.len()), (2, 2));
        let Answer::Sat(witness) = Solver::new().maximize(&mut cut, &facts, roots[0]) else {
            panic!("x < y < 5 has solutions");
        };
        assert_eq!(witness.value(roots[0]), 3);
    }
}
