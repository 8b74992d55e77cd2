//! The Wp method of Fujiwara, von Bochmann, Khendek, Amalou and Ghedamsi, "Test selection based on
//! finite state models" (1991).
//!
//! A test is a shortest word to a state, then up to `extra + 1` inputs, then a word that identifies
//! the state reached. The tests form a tree, which is walked without being stored; only its leaves
//! are given, so no test is a prefix of another.

use tioco_model::Diagnostic;
use tioco_model::mealy::{Mealy, Transition};

use super::separation::{Identifiers, Minimal};
use crate::Halt;

const MAX_EXTRA_STATES: usize = 10_000;

/// Each test is the transitions that it takes: their inputs are sent, their outputs expected.
pub struct WpSuite<'a> {
    minimal: Minimal<'a>,
    identifiers: Identifiers,
    /// For each class but the initial one, the class and the input that first reach it.
    access: Vec<Option<(u32, u32)>>,
    extra_states: usize,
    branch: Vec<Node<'a>>,
    test: Vec<Transition>,
}

struct Node<'a> {
    class: u32,
    /// How many inputs ago the test left the shortest words.
    detour: usize,
    /// The identifying words under way, each with how much of it is done.
    words: Vec<(usize, usize)>,
    untried: &'a [Transition],
    is_leaf: bool,
}

impl<'a> WpSuite<'a> {
    /// The suite fails each deterministic implementation that is not quasi-equivalent to `machine`
    /// and has at most `extra_states` more states than its minimal form, unless there are
    /// [`Self::inseparable_states`].
    pub fn new(machine: &'a Mealy, extra_states: usize) -> Result<Self, Halt> {
        if extra_states > MAX_EXTRA_STATES {
            return Err(Halt::limit(format!(
                "the Wp method is limited to {MAX_EXTRA_STATES} extra states"
            )));
        }
        if let Some([first, second]) = machine.nondeterminism() {
            let input = machine.inputs().get(first.input);
            return Err(Diagnostic::error("the Wp method needs a deterministic machine")
                .at(machine.span_of(second), format!("this takes `{input}`"))
                .at(machine.span_of(first), "and so does this, in the same state")
                .into());
        }
        let minimal = Minimal::new(machine)?;
        let mut access = vec![None; minimal.members.len()];
        for (class, &state) in (0..).zip(&minimal.members) {
            for transition in machine.row(state) {
                access[minimal.class_of[transition.target as usize] as usize]
                    .get_or_insert((class, transition.input));
            }
        }
        access[0] = None;
        let identifiers = minimal.identifiers();
        let mut suite = Self {
            minimal,
            identifiers,
            access,
            extra_states,
            branch: Vec::new(),
            test: Vec::new(),
        };
        suite.enter(machine.initial(), 0, Vec::new());
        Ok(suite)
    }

    /// Two states of a partial machine that differ, though no test can tell them apart.
    pub fn inseparable_states(&self) -> Option<[&'a str; 2]> {
        let names = self.minimal.machine.states();
        self.identifiers.inseparable.map(|pair| pair.map(|state| names.get(state)))
    }

    fn enter(&mut self, state: u32, detour: usize, mut words: Vec<(usize, usize)>) {
        let class = self.minimal.class_of[state as usize];
        if detour <= self.extra_states {
            words.extend((0..self.identifiers.words.len()).map(|word| (word, 0)));
        } else if detour == self.extra_states + 1 {
            words.extend(self.identifiers.of_class[class as usize].iter().map(|&word| (word, 0)));
        }
        let untried = self.minimal.machine.row(state);
        self.branch.push(Node { class, detour, words, untried, is_leaf: true });
    }
}

impl Iterator for WpSuite<'_> {
    type Item = Vec<Transition>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let node = self.branch.last_mut()?;
            let Some(&transition) = node.untried.split_off_first() else {
                let finished = (node.is_leaf && !self.test.is_empty()).then(|| self.test.clone());
                self.branch.pop();
                self.test.pop();
                if finished.is_some() {
                    return finished;
                }
                continue;
            };
            let goes_on = |&&(word, done): &&(usize, usize)| {
                self.identifiers.words[word].get(done) == Some(&transition.input)
            };
            let words: Vec<_> =
                node.words.iter().filter(goes_on).map(|&(word, done)| (word, done + 1)).collect();
            if node.detour <= self.extra_states || !words.is_empty() {
                node.is_leaf = false;
                let access =
                    self.access[self.minimal.class_of[transition.target as usize] as usize];
                let is_shortest =
                    node.detour == 0 && access == Some((node.class, transition.input));
                let detour = if is_shortest { 0 } else { node.detour + 1 };
                self.test.push(transition);
                self.enter(transition.target, detour, words);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::{RngExt, SeedableRng};
    use tioco_model::mealy::Builder;
    use tioco_model::{Source, Span};

    use super::*;

    fn random_machine(seed: u64) -> Mealy {
        let (mut rng, mut builder) = (crate::Rng::seed_from_u64(seed), Builder::default());
        for name in ["0", "1", "2", "3", "4"] {
            builder.states.intern(name);
        }
        for (state, input) in (0..5).flat_map(|state| [(state, "a"), (state, "b")]) {
            let label = (
                builder.inputs.intern(input),
                builder.outputs.intern(["x", "y"][rng.random_range(0..2)]),
            );
            if seed.is_multiple_of(2) || rng.random_bool(0.8) {
                builder.add(state, label, rng.random_range(0..5), []);
            }
        }
        builder.finish("random", 0, &Span::new(&Source::new("", ""), 0..0))
    }

    /// The defined part of a word, and the state after it.
    fn run(machine: &Mealy, word: &[u32]) -> (Vec<u32>, u32) {
        let mut state = machine.initial();
        let step = |&input: &u32| {
            machine.answers(state, input).first().map(|it| state = it.target).map(|()| input)
        };
        (word.iter().map_while(step).collect(), state)
    }

    fn words_up_to(length: usize) -> Vec<Vec<u32>> {
        let word = |length, bits: u32| (0..length).rev().map(|at| bits >> at & 1).collect();
        (0..=length)
            .flat_map(|length| (0..1 << length).map(move |bits| word(length, bits)))
            .collect()
    }

    #[test]
    fn agrees_with_the_definition() {
        for (seed, extra) in (0..120).zip([0, 1, 2].into_iter().cycle()) {
            let machine = random_machine(seed);
            let suite = WpSuite::new(&machine, extra).unwrap();
            let class =
                |word: &[u32]| suite.minimal.class_of[run(&machine, word).1 as usize] as usize;
            let (mut cover, mut reached) = (words_up_to(4), BTreeSet::new());
            cover.retain(|word| run(&machine, word).0 == *word && reached.insert(class(word)));
            let (mut all, words) = (BTreeSet::new(), &suite.identifiers.words);
            for (access, middle) in cover
                .iter()
                .flat_map(|it| words_up_to(extra + 1).into_iter().map(move |middle| (it, middle)))
            {
                let start = [&access[..], &middle].concat();
                let own = &suite.identifiers.of_class[class(&start)];
                let ends =
                    (0..words.len()).filter(|word| middle.len() <= extra || own.contains(word));
                all.extend(ends.map(|word| run(&machine, &[&start[..], &words[word]].concat()).0));
                all.insert(run(&machine, &start).0);
            }
            let is_leaf = |test: &&Vec<u32>| {
                !test.is_empty() && !all.iter().any(|it| it != *test && it.starts_with(test))
            };
            let expected: Vec<_> = all.iter().filter(is_leaf).cloned().collect();
            let tests: Vec<Vec<_>> =
                suite.map(|test| test.iter().map(|it| it.input).collect()).collect();
            assert_eq!(tests, expected, "seed {seed}");
        }
    }
}
