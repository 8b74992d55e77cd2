//! The minimal form of a deterministic machine, and words that tell its states apart.

use std::collections::VecDeque;

use tioco_model::mealy::{Mealy, Table};

use crate::Halt;

/// A table of all pairs of states is kept.
const MAX_CLASSES: u32 = 4096;
const NONE: u32 = u32::MAX;

pub type Word = Vec<u32>;

/// The reachable states, with those that have the same traces merged into classes.
pub struct Minimal<'a> {
    pub machine: &'a Mealy,
    pub class_of: Vec<u32>,
    /// A state of each class, the initial one first.
    pub members: Vec<u32>,
}

/// For each class, words that tell it from each other class that any word tells it from.
pub struct Identifiers {
    pub words: Vec<Word>,
    pub of_class: Vec<Vec<usize>>,
    /// Two states that differ only in which inputs they define.
    pub inseparable: Option<[u32; 2]>,
}

impl<'a> Minimal<'a> {
    /// Moore's refinement.
    pub fn new(machine: &'a Mealy) -> Result<Self, Halt> {
        let reachable = reachable(machine);
        let (mut class_of, mut count) = (vec![0; machine.states().count() as usize], 1);
        loop {
            let (mut signatures, mut signature) = (Table::default(), Vec::new());
            let (mut refined, mut members) = (class_of.clone(), Vec::new());
            for &state in &reachable {
                let row = machine.row(state).iter();
                signature.clear();
                signature
                    .extend(row.flat_map(|it| [it.input, it.output, class_of[it.target as usize]]));
                refined[state as usize] = signatures.intern(&signature);
                members.resize(signatures.count() as usize, state);
            }
            if signatures.count() > MAX_CLASSES {
                return Err(Halt::limit(format!(
                    "the Wp method is limited to {MAX_CLASSES} distinct states"
                )));
            } else if signatures.count() == count {
                return Ok(Self { machine, class_of: refined, members });
            }
            (class_of, count) = (refined, signatures.count());
        }
    }

    /// The output and the next class.
    fn step(&self, class: usize, input: u32) -> Option<(u32, usize)> {
        let transition = self.machine.answers(self.members[class], input).first()?;
        Some((transition.output, self.class_of[transition.target as usize] as usize))
    }

    /// Whether the two classes answer the word differently before either lacks an input.
    fn separates(&self, word: &[u32], mut pair: [usize; 2]) -> bool {
        for &input in word {
            match pair.map(|class| self.step(class, input)) {
                [Some(first), Some(second)] if first.0 != second.0 => return true,
                [Some(first), Some(second)] if first.1 != second.1 => pair = [first.1, second.1],
                _ => return false,
            }
        }
        false
    }

    /// For each pair, the first input of a shortest separating word.
    fn first_inputs(&self) -> Vec<Vec<u32>> {
        let count = self.members.len();
        let (mut first, mut queue) = (vec![vec![NONE; count]; count], VecDeque::new());
        let mut arrivals = vec![Vec::new(); count];
        for (one, &state) in self.members.iter().enumerate() {
            let row = self.machine.row(state);
            for it in row {
                arrivals[self.class_of[it.target as usize] as usize].push((it.input, one));
            }
            let differ = |other| {
                Some((other, row.iter().find(|it| self.separates(&[it.input], [one, other]))?))
            };
            for (other, it) in (0..one).filter_map(differ) {
                (first[one][other], first[other][one]) = (it.input, it.input);
                queue.push_back([one as u16, other as u16]);
            }
        }
        arrivals.iter_mut().for_each(|arrivals| arrivals.sort_unstable());
        while let Some(pair) = queue.pop_front() {
            let [ones, others] = pair.map(|class| &arrivals[class as usize]);
            for &(input, one) in ones {
                let others = &others[others.partition_point(|it| it.0 < input)..];
                for &(_, other) in others.iter().take_while(|it| it.0 == input) {
                    if first[one][other] == NONE {
                        (first[one][other], first[other][one]) = (input, input);
                        queue.push_back([one as u16, other as u16]);
                    }
                }
            }
        }
        first
    }

    fn separating_word(&self, first_inputs: &[Vec<u32>], mut pair: [usize; 2]) -> Word {
        let mut word = Word::new();
        loop {
            let input = first_inputs[pair[0]][pair[1]];
            word.push(input);
            match pair.map(|class| self.step(class, input)) {
                [Some(first), Some(second)] if first.0 == second.0 => pair = [first.1, second.1],
                _ => return word,
            }
        }
    }

    /// Reuses words where it can, and otherwise adds the longest needed, which tends to do most.
    pub fn identifiers(&self) -> Identifiers {
        let first_inputs = self.first_inputs();
        let mut found = Identifiers { words: Vec::new(), of_class: Vec::new(), inseparable: None };
        for class in 0..self.members.len() {
            let others = (0..self.members.len()).filter(|&other| other != class);
            let (mut rivals, alike): (Vec<_>, Vec<_>) =
                others.partition(|&other| first_inputs[class][other] != NONE);
            let inseparable =
                alike.first().map(|&other| [self.members[class], self.members[other]]);
            found.inseparable = found.inseparable.or(inseparable);
            let (mut own, mut word) = (Vec::new(), 0);
            while !rivals.is_empty() {
                if word == found.words.len() {
                    let needed = rivals
                        .iter()
                        .map(|&other| self.separating_word(&first_inputs, [class, other]));
                    found.words.extend(needed.max_by_key(Vec::len));
                }
                let before = rivals.len();
                rivals.retain(|&other| !self.separates(&found.words[word], [class, other]));
                own.extend((rivals.len() < before).then_some(word));
                word += 1;
            }
            found.of_class.push(own);
        }
        found
    }
}

/// In breadth-first order.
fn reachable(machine: &Mealy) -> Vec<u32> {
    let (mut states, mut seen) =
        (vec![machine.initial()], vec![false; machine.states().count() as usize]);
    seen[machine.initial() as usize] = true;
    let mut next = 0;
    while let Some(&state) = states.get(next) {
        let targets = machine.row(state).iter().map(|it| it.target);
        states
            .extend(targets.filter(|&target| !std::mem::replace(&mut seen[target as usize], true)));
        next += 1;
    }
    states
}
