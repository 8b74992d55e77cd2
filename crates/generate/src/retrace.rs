//! Making a test of a trace, by finding a path that shows it.

use hashbrown::HashSet;
use tioco_engine::semantics::{Breadth, DelayRules, Effect, Solution, Step, Window};
use tioco_model::{Direction, Message, Nanos, Symbols, Values};
use tioco_zones::Dbm;

use crate::{Act, Subject, Test};

const MAX_NODES: usize = 20_000;

struct Node {
    state: Vec<i64>,
    /// With one more clock, for the time since the start.
    zone: Dbm,
    /// How many events it has shown.
    seen: usize,
    /// The node before, and the step from there.
    origin: Option<(usize, Step, Values)>,
}

impl Subject {
    /// A test whose default run has these events, and that listens until `end`.
    pub fn retrace(
        &mut self,
        events: &[(Nanos, Message)],
        end: Nanos,
        symbols: &Symbols,
    ) -> Option<Test> {
        let (steps, values): (Vec<_>, _) = self.path_of(events)?.into_iter().unzip();
        let mut solution = Solution { start: Vec::new(), values };
        let mut test = Test { symbols: symbols.clone(), ..Test::default() };
        self.name_symbols(&steps, &mut solution, &mut test.symbols);
        let (mut events, mut previous) = (events.iter(), 0);
        for (step, values) in steps.iter().zip(solution.values) {
            let is_seen = self.direction(step.sync) != Direction::Internal;
            let act = is_seen.then(|| events.next()).flatten().map(|(time, message)| Act {
                message: Message { values, ..*message },
                after: time - std::mem::replace(&mut previous, *time),
                window: None,
            });
            test.acts.push(act);
        }
        Some(Test { steps, quiet: end - previous, ..test })
    }

    fn path_of(&mut self, events: &[(Nanos, Message)]) -> Option<Vec<(Step, Values)>> {
        let now = self.network().dimension();
        let start = |state| Node { state, zone: Dbm::zero(now + 1), seen: 0, origin: None };
        let mut nodes: Vec<_> =
            self.semantics.initial_states().ok()?.into_iter().map(start).collect();
        let (mut rules, mut effect) = (DelayRules::default(), Effect::default());
        let (mut known, mut moves, mut unseen) = (HashSet::new(), Vec::new(), Vec::new());
        for index in 0..MAX_NODES {
            let Node { state, zone, seen, .. } = nodes.get(index)?;
            let (state, zone, seen) = (state.clone(), zone.clone(), *seen);
            let Some((time, message)) = events.get(seen) else {
                let origin = |at: usize| nodes[at].origin.clone();
                let back = std::iter::successors(origin(index), |(at, ..)| origin(*at));
                let mut path: Vec<_> = back.map(|(_, step, values)| (step, values)).collect();
                path.reverse();
                return Some(path);
            };
            self.semantics.delay_rules(&state, &mut rules).ok()?;
            self.semantics.moves_with(&state, message, &mut moves).ok()?;
            self.semantics.own_moves(&state, Breadth::Representative, &mut unseen).ok()?;
            unseen.retain(|own| self.direction(own.sync) == Direction::Internal);
            let delays = rules.delays(&zone);
            let shown = moves.iter().map(|own| (own, *time, seen + 1));
            for (own, first, seen) in shown.chain(unseen.iter().map(|own| (own, 0, seen))) {
                for mut zone in delays.iter().filter_map(|delay| own.within(&delay.to)) {
                    if !zone.constrain_all(&Window::between(first, *time).constraints(now))
                        || self.semantics.fire(&state, own, &mut effect).is_err()
                    {
                        continue;
                    }
                    effect.arrive(zone, |zone| {
                        if known.insert((effect.state.clone(), zone.clone(), seen)) {
                            let step = Step { sync: own.sync, edges: own.edges.clone(), aim: None };
                            let origin = Some((index, step, own.values.clone()));
                            nodes.push(Node { state: effect.state.clone(), zone, seen, origin });
                        }
                    });
                }
            }
        }
        None
    }

    /// How many of a test's first steps are taken whatever the program chooses.
    pub fn certain_steps(&mut self, test: &Test) -> usize {
        let mut count = || {
            let hints = test.hints();
            let solution = self.semantics.solve_path(&test.steps, &hints, false, None).ok()?;
            let course = self.course(&test.steps, &solution)?;
            let rivals = self.rivals(&test.steps, &solution, &course)?;
            let is_input = |index: usize| self.is_input(test.steps[index].sync);
            let lengths: Vec<_> = (1..=test.steps.len()).collect();
            Some(lengths.partition_point(|&steps| course.certain(&rivals[..steps], is_input).1))
        };
        count().filter(|_| self.has_one_start).unwrap_or(0)
    }
}
