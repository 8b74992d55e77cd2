//! Sharing the work of making tests between paths.
//!
//! Paths to one purpose pass through the same concrete states again and again. Each step from such
//! a state is worked out once, with values that served the same step before. The solver is asked
//! only for a path that those values do not get through.

use hashbrown::HashMap;
use smallvec::SmallVec;
use tioco_engine::semantics::{Breadth, Solution, Step, Unsolved};
use tioco_model::{Direction, Message, Nanos, Symbols, Values};

use crate::graph::StepId;
use crate::{Act, Reach, StepLine, Style, Subject, Test, TestLine};

/// How many sets of values are kept for a step, and how often a path may try others.
const MAX_GUESSES: usize = 4;
const MAX_RETREATS: usize = 64;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Point {
    state: Vec<i64>,
    clocks: Vec<i64>,
    /// The time since the last input or output.
    unseen: Nanos,
}

struct Hop {
    target: u32,
    act: Option<Act>,
    json: String,
    /// Whoever sees it knows the state after it.
    is_evident: bool,
}

pub(super) struct Shortcuts<'a> {
    subject: &'a mut Subject,
    steps: &'a [Step],
    goal: &'a str,
    symbols: Symbols,
    /// The initial state of the first path that was solved comes first.
    points: Vec<Point>,
    ids: HashMap<Point, u32>,
    guesses: Vec<SmallVec<[Values; 1]>>,
    /// By point, step and guess.
    known: HashMap<(u32, StepId, u8), Option<u32>>,
    hops: Vec<Hop>,
}

impl<'a> Shortcuts<'a> {
    pub fn new(subject: &'a mut Subject, steps: &'a [Step], goal: &'a str) -> Self {
        Self {
            symbols: subject.network().literals.clone(),
            subject,
            steps,
            goal,
            points: Vec::new(),
            ids: HashMap::new(),
            guesses: vec![SmallVec::new(); steps.len()],
            known: HashMap::new(),
            hops: Vec::new(),
        }
    }

    /// The line of a path's test, without its number.
    pub fn line(&mut self, path: &[StepId]) -> Result<String, Unsolved> {
        let goals = vec![Reach { goal: self.goal.into(), steps: path.len(), optional: false }];
        if let Some(hops) = self.walk(path) {
            let quiet = hops.last().map_or(0, |&hop| self.target(hop).unseen);
            let hops = hops.iter().map(|&hop| &self.hops[hop as usize]);
            let is_specified = hops.clone().all(|hop| hop.is_evident) || {
                let acts = hops.clone().map(|hop| hop.act.clone()).collect();
                self.subject.specifies(&Test { acts, ..Test::default() })
            };
            if is_specified {
                return Ok(TestLine::unnumbered(hops.map(|hop| &*hop.json), quiet, &goals));
            }
        }
        let steps: Vec<_> = path.iter().map(|&id| self.steps[id as usize].clone()).collect();
        let trial = self.subject.trial(&steps, &[], Style::Plain)?;
        if self.points.is_empty() {
            let clocks = vec![0; self.subject.network().dimension()];
            self.point(Point { state: trial.course.start.clone(), clocks, unseen: 0 });
        }
        self.symbols.extend(&trial.test.symbols);
        for (&step, values) in path.iter().zip(trial.values) {
            let guesses = &mut self.guesses[step as usize];
            if guesses.len() < MAX_GUESSES && !guesses.contains(&values) {
                guesses.push(values);
            }
        }
        let lines = TestLine::of(&trial.test, 0, self.subject).steps;
        let lines: Vec<_> = lines.iter().map(StepLine::to_json).collect();
        Ok(TestLine::unnumbered(lines.iter().map(String::as_str), trial.test.quiet, &goals))
    }

    fn target(&self, hop: u32) -> &Point {
        &self.points[self.hops[hop as usize].target as usize]
    }

    /// The hops of a run along the path, found depth first.
    fn walk(&mut self, path: &[StepId]) -> Option<Vec<u32>> {
        self.points.first()?;
        let (mut hops, mut choices) = (Vec::<u32>::with_capacity(path.len()), Vec::new());
        let (mut first, mut retreats) = (0, 0);
        while let Some(&step) = path.get(hops.len()) {
            let from = hops.last().map_or(0, |&hop| self.hops[hop as usize].target);
            let mut guesses = first..self.guesses[step as usize].len().max(1) as u8;
            match guesses.find_map(|guess| Some((guess, self.hop(from, step, guess)?))) {
                Some((guess, hop)) => {
                    hops.push(hop);
                    choices.push(guess);
                    first = 0;
                }
                None if retreats == MAX_RETREATS => return None,
                None => {
                    hops.pop();
                    (first, retreats) = (choices.pop()? + 1, retreats + 1);
                }
            }
        }
        Some(hops)
    }

    fn hop(&mut self, from: u32, step: StepId, guess: u8) -> Option<u32> {
        if let Some(&known) = self.known.get(&(from, step, guess)) {
            return known;
        }
        let hop = self.work_out(from, step, guess).map(|hop| {
            self.hops.push(hop);
            self.hops.len() as u32 - 1
        });
        if hop.is_some() || !self.guesses[step as usize].is_empty() {
            self.known.insert((from, step, guess), hop);
        }
        hop
    }

    fn work_out(&mut self, from: u32, id: StepId, guess: u8) -> Option<Hop> {
        let (step, mut point) = (&self.steps[id as usize], self.points[from as usize].clone());
        let (subject, mut moves) = (&mut *self.subject, Vec::new());
        let (sends, width) = (
            &subject.semantics.edge(step.edges[0]).sends,
            subject.action(step).map_or(0, |action| action.slots().len()),
        );
        let values = if sends.iter().flatten().count() == width {
            let is_own = |sync| sync == step.sync && guess == 0;
            let semantics = &mut subject.semantics;
            semantics
                .moves_where(&point.state, Breadth::Representative, is_own, &mut moves)
                .ok()?;
            moves.iter().find(|own| own.edges == step.edges)?.values.clone()
        } else {
            self.guesses[id as usize].get(usize::from(guess))?.clone()
        };
        let solution = Solution { start: point.state, values: vec![values.clone()] };
        let stage = subject.course(std::slice::from_ref(step), &solution)?.stages.pop()?;
        let (delay, window) =
            stage.take(&mut point.clocks, None, |window, _| subject.plain_delay(step, window))?;
        let action = subject.semantics.action_of(step.sync);
        let act = action.filter(|_| subject.direction(step.sync) != Direction::Internal);
        let act = act.map(|action| Act {
            message: Message { action, values },
            after: point.unseen + delay,
            window: Some(window.shifted(point.unseen)),
        });
        let is_evident = act.as_ref().is_some_and(|act| {
            subject.is_alone()
                && subject
                    .semantics
                    .internal_moves(&solution.start, Breadth::Representative, &mut moves)
                    .is_ok()
                && moves.is_empty()
                && subject.semantics.moves_with(&solution.start, &act.message, &mut moves).is_ok()
                && moves.iter().all(|own| own.edges == step.edges)
        });
        let json = StepLine::of(step, act.as_ref(), subject, &self.symbols).to_json();
        let unseen = if act.is_some() { 0 } else { point.unseen + delay };
        let target = self.point(Point { state: stage.effect.state, clocks: point.clocks, unseen });
        Some(Hop { target, act, json, is_evident })
    }

    fn point(&mut self, point: Point) -> u32 {
        *self.ids.entry(point).or_insert_with_key(|point| {
            self.points.push(point.clone());
            self.points.len() as u32 - 1
        })
    }
}
