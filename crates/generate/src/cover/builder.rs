//! Growing each test towards the nearest open goal until it is long.
//!
//! The first round keeps to ways on which the program has no say, so its goals are certain. The
//! second takes what is left by any way, but goes on to a further goal only at a slight risk.

use hashbrown::{HashMap, HashSet};
use smallvec::smallvec;
use tioco_engine::Halt;
use tioco_engine::semantics::{Aim, EdgeId, Hint, Step};
use tioco_model::time::{MAX_DURATION, SECOND};
use tioco_model::{Direction, Nanos};

use super::effects::{Effect, Effects};
use super::extras::{Extra, Relay, extras};
use super::goals::{Goal, goals};
use super::search::{Scope, Turn, Way, search};
use super::{Cover, Criterion, Status};
use crate::graph::{Graph, NodeId, Risk, StepId};
use crate::test::Trial;
use crate::{Limits, Reach, Style, Subject, Test};

/// A test is not led to a further goal once it has this many steps.
const LONG: usize = 120;
/// How often a way to an errand may fail in one round, and how many may fail in one test.
const MAX_FAILURES: u8 = 6;
/// How many nodes a search from the middle of a test may see.
const NEARBY: usize = 4000;
/// A zone grows with the square of their number, and each step of a test keeps several.
const MAX_CLOCKS: usize = 64;

/// Reaching a goal, then showing one of its effects.
struct Errand {
    goal: usize,
    /// `None` for the location that it leads to; that one decides whether the goal is covered.
    effect: Option<Effect>,
    relay: Option<Relay>,
    is_open: bool,
    failures: u8,
}

#[derive(Clone, Default)]
struct Draft {
    way: Way,
    lingering: Vec<(usize, Nanos)>,
    /// How many of its steps are certain.
    certain: usize,
    test: Test,
    /// An effect could not be shown, so the test ends by listening.
    listens: bool,
    /// What it is for, if it reaches no goal of its own.
    reason: Option<Reach>,
}

impl Draft {
    /// How many of its first steps seem to be without risk.
    fn calm(&self) -> usize {
        self.way.iter().take_while(|(_, arc)| arc.risk == Risk::None).count()
    }
}

pub(super) struct Builder {
    graph: Graph,
    limits: Limits,
    effects: Effects,
    /// Those to report, then those of the extras.
    goals: Vec<(Goal, Status)>,
    reported: usize,
    errands: Vec<Errand>,
    by_edge: HashMap<EdgeId, Vec<usize>>,
    /// The arcs, and the errands from a node, that have failed.
    banned: HashSet<(NodeId, StepId)>,
    refused: HashSet<(NodeId, usize)>,
    /// The goals for which a way was found, whether or not it had a run.
    sighted: HashSet<usize>,
    /// The last search from the start saw every node.
    is_exhausted: bool,
    tests: Vec<Test>,
}

impl Builder {
    pub fn new(subject: &Subject, criterion: Criterion, limits: Limits) -> Result<Self, Halt> {
        let clocks = subject.network().clocks.len();
        if clocks > MAX_CLOCKS {
            return Err(Halt::limit(format!(
                "the model has {clocks} clocks, and `--cover` follows at most {MAX_CLOCKS}: \
                 generate a suite for each of its components"
            )));
        }
        let (mut graph, effects) = (Graph::new(subject)?, Effects::new(subject));
        let ranges = graph.subject.semantics.ranges();
        let goals = goals(&mut graph.subject, &ranges, criterion);
        let mut errands = Vec::new();
        let mut add = |goal, effect, relay| {
            errands.push(Errand { goal, effect, relay, is_open: true, failures: 0 });
        };
        let mut status = |(goal, own): (usize, Goal)| {
            let mut is_possible = |edges: &[EdgeId]| {
                edges
                    .iter()
                    .any(|&edge| graph.subject.semantics.is_conceivable(&ranges, edge, None))
            };
            if !is_possible(&own.edges) || !own.partners.is_empty() && !is_possible(&own.partners) {
                let status = if own.is_initial { Status::GivenUp } else { Status::Unreachable };
                return (own, status);
            }
            let mut set = effects.set_by(own.edges[0]);
            set.retain(|effect| match (criterion, own.aim) {
                (Criterion::States | Criterion::Interactions, _) | (_, Some(Aim::Bound { .. })) => {
                    false
                }
                (_, aim) => aim.is_none() || matches!(effect, Effect::Variable(_)),
            });
            set.extend(effects.sent_after(own.edges[0]).filter(|_| own.is_extreme));
            add(goal, None, None);
            set.into_iter().for_each(|effect| add(goal, Some(effect), None));
            (own, Status::GivenUp)
        };
        let mut goals: Vec<_> = goals.into_iter().enumerate().map(&mut status).collect();
        let reported = goals.len();
        if criterion == Criterion::Boundaries {
            for Extra { goal, relay, effect } in extras(&mut graph.subject, &ranges, &effects) {
                add(goals.len(), Some(effect), relay);
                goals.push((goal, Status::GivenUp));
            }
        }
        let mut by_edge = HashMap::<_, Vec<_>>::new();
        for (index, errand) in errands.iter().enumerate() {
            let edges = goals[errand.goal].0.edges.iter();
            edges.for_each(|&edge| by_edge.entry(edge).or_default().push(index));
        }
        Ok(Self {
            goals,
            reported,
            graph,
            limits,
            effects,
            errands,
            by_edge,
            banned: HashSet::new(),
            refused: HashSet::new(),
            sighted: HashSet::new(),
            is_exhausted: false,
            tests: Vec::new(),
        })
    }

    pub fn build(mut self) -> Cover {
        for is_first_round in [true, false] {
            self.forget_failures();
            while self.tests.len() < self.limits.max_tests {
                let Some(draft) = self.draft(is_first_round) else { break };
                self.finish(draft);
            }
        }
        let is_proof = self.sight_the_rest();
        self.goals.truncate(self.reported);
        for (index, (goal, status)) in self.goals.iter_mut().enumerate() {
            let is_missing = *status == Status::GivenUp;
            if let Some(test) = self.tests.first_mut().filter(|_| is_missing && goal.is_initial) {
                test.goals.push(Reach { goal: goal.name.clone(), steps: 0, optional: false });
                *status = Status::Covered;
            } else if is_missing && is_proof && !goal.is_initial && !self.sighted.contains(&index) {
                *status = Status::Unreachable;
            }
        }
        Cover { tests: self.tests, goals: self.goals, avoided: self.graph.doubts.error }
    }

    fn forget_failures(&mut self) {
        self.errands.iter_mut().for_each(|errand| errand.failures = 0);
        self.banned.clear();
        self.refused.clear();
    }

    /// Says whether the graph has no way to any goal that has not been sighted.
    fn sight_the_rest(&mut self) -> bool {
        self.forget_failures();
        for errand in &mut self.errands {
            errand.is_open &= errand.effect.is_none() && !self.sighted.contains(&errand.goal);
        }
        while let Some((_, errand)) = self.next_errand(&Draft::default(), false) {
            self.sighted.insert(self.errands[errand].goal);
            self.errands[errand].is_open = false;
        }
        self.is_exhausted && self.graph.doubts.undecided.is_none()
    }

    fn draft(&mut self, is_first_round: bool) -> Option<Draft> {
        let (mut draft, mut failures) = (Draft::default(), 0);
        while draft.way.len() < LONG && failures < MAX_FAILURES {
            let Some((way, errand)) = self.next_errand(&draft, is_first_round) else {
                break;
            };
            self.sighted.insert(self.errands[errand].goal);
            let last = way[way.len() - 1].0;
            match self.extended(&draft, way, errand, is_first_round) {
                Some(longer) => {
                    draft = longer;
                    self.credit(&mut draft, errand, is_first_round);
                    // A choice that the graph does not show would put every further goal at stake.
                    let trusted = if is_first_round { draft.way.len() } else { draft.calm() };
                    if draft.certain < trusted && self.graph.roots.len() == 1 {
                        break;
                    }
                }
                None => {
                    self.refused.insert((last, errand));
                    self.errands[errand].failures += 1;
                    failures += u8::from(!draft.way.is_empty() && self.errands[errand].is_open);
                }
            }
        }
        (!draft.way.is_empty()).then_some(draft)
    }

    fn nearby(&self) -> u64 {
        self.graph.spent + self.limits.effort / 200
    }

    fn next_errand(&mut self, draft: &Draft, is_first_round: bool) -> Option<(Way, usize)> {
        let is_due = |errand: &Errand| errand.is_open && errand.failures < MAX_FAILURES;
        if !self.errands.iter().any(is_due) {
            return None;
        }
        // Only the last chance to cover a goal is worth a long search.
        let is_vital = self.errands.iter().any(|errand| is_due(errand) && errand.effect.is_none());
        let effort = self.graph.spent
            + self.limits.effort / if is_vital && !is_first_round { 4 } else { 20 };
        let (starts, risk, effort, max_nodes) = match draft.way.last() {
            Some((_, arc)) => (vec![arc.target], Risk::Slight, self.nearby(), NEARBY),
            None => (self.graph.roots.clone(), Risk::Choice, effort, usize::MAX),
        };
        let risk = if is_first_round { Risk::None } else { risk };
        let scope = Scope { risk, banned: &self.banned, effort, max_nodes };
        let mut is_whole = true;
        let starts = starts.into_iter().map(|node| (node, ()));
        let found = search(&mut self.graph, starts, scope, |graph, node, arc, ()| {
            let edges = graph.step(arc.step).edges.clone();
            for &index in edges.iter().filter_map(|edge| self.by_edge.get(edge)).flatten() {
                let (errand, goal) =
                    (&self.errands[index], &self.goals[self.errands[index].goal].0);
                if !is_due(errand)
                    || !goal.is_partnered_in(graph.step(arc.step))
                    || self.refused.contains(&(node, index))
                {
                    continue;
                }
                if goal.aim.is_some() && graph.spent > effort + self.limits.effort / 50 {
                    is_whole = false;
                } else if let Some(arc) = scope.aimed(graph, node, arc, goal.aim) {
                    return Turn::Found(arc, index);
                }
            }
            Turn::Onward(smallvec![()])
        });
        if draft.way.is_empty() {
            self.is_exhausted = is_whole && matches!(found, Err(true));
        }
        found.ok()
    }

    /// The draft with a way to an errand's goal and on to its effect, if that has a run.
    fn extended(
        &mut self,
        draft: &Draft,
        way: Way,
        errand: usize,
        must_be_certain: bool,
    ) -> Option<Draft> {
        let (known, mut draft) = (draft.way.len(), draft.clone());
        draft.way.extend(way);
        let reached = draft.way.len();
        let step = self.graph.step(draft.way[reached - 1].1.step).clone();
        let effect = self.effect(errand, &step);
        if let Effect::Clock(clock) = effect {
            draft.lingering.extend(self.lingering(&draft.way, clock));
        }
        let is_extra = self.errands[errand].effect.is_some();
        let from = draft.way[reached - 1].1.target;
        let sequel = match self.errands[errand].relay.clone() {
            None => self.sequel(from, effect),
            Some(relay) => self.relay(from, &relay, must_be_certain).and_then(|mut way| {
                way.extend(self.sequel(way.last()?.1.target, effect)?);
                Some(way)
            }),
        };
        let mut trial = None;
        if let Some(sequel) = sequel {
            draft.way.extend(sequel);
            trial = self.trial(&draft, known);
        } else if is_extra {
            self.errands[errand].failures += MAX_FAILURES / 2;
            return None;
        }
        if trial.is_none() && !is_extra {
            draft.way.truncate(reached);
            (trial, draft.listens) = (self.trial(&draft, known), true);
        }
        let trial = trial?;
        let calm = draft.calm();
        if self.graph.roots.len() == 1 {
            // The earlier steps may have got other values, with which they are no longer certain.
            let mut lengths = [calm, reached, draft.certain]
                .into_iter()
                .filter(|steps| (draft.certain..=calm).contains(steps));
            draft.certain = lengths
                .find(|&steps| steps == 0 || trial.is_certain(&self.graph.subject, steps))?;
        }
        draft.test = Test { goals: std::mem::take(&mut draft.test.goals), ..trial.test };
        (draft.certain >= reached || !must_be_certain).then_some(draft)
    }

    fn effect(&self, errand: usize, step: &Step) -> Effect {
        let Errand { goal, effect, .. } = self.errands[errand];
        let edge = step.edges.iter().find(|edge| self.goals[goal].0.edges.contains(edge));
        effect.unwrap_or(Effect::Location(edge.unwrap_or(&step.edges[0]).process))
    }

    /// A lost reset shows best if the clock has run past its bounds before: the last input waits.
    fn lingering(&self, way: &Way, clock: usize) -> Option<(usize, Nanos)> {
        let subject = &self.graph.subject;
        let input =
            way.iter().rposition(|(_, arc)| subject.is_input(self.graph.step(arc.step).sync))?;
        let bounds =
            subject.semantics.clock_bounds().in_state(self.graph.state(way.last()?.1.target));
        let own = bounds.filter(|bound| bound.0 == clock).map(|(_, lower, upper)| lower.max(upper));
        Some((input, own.max().filter(|&bound| (0..MAX_DURATION / 1024).contains(&bound))?))
    }

    fn relay(&mut self, from: NodeId, relay: &Relay, must_be_certain: bool) -> Option<Way> {
        let risk = if must_be_certain { Risk::None } else { Risk::Choice };
        let scope = Scope { risk, banned: &self.banned, effort: self.nearby(), max_nodes: NEARBY };
        let found = search(&mut self.graph, [(from, ())], scope, |graph, node, arc, ()| {
            if relay.is_taken_in(graph.step(arc.step))
                && let Some(arc) = scope.aimed(graph, node, arc, relay.aim)
            {
                return Turn::Found(arc, ());
            }
            let is_kept = self.effects.keeps(graph.step(arc.step), relay.variable);
            Turn::Onward(is_kept.then_some(()).into_iter().collect())
        });
        found.ok().map(|(way, ())| way)
    }

    /// A way on to an output that shows an effect, at the least risk.
    fn sequel(&mut self, from: NodeId, effect: Effect) -> Option<Way> {
        [Risk::None, Risk::Slight, Risk::Choice].into_iter().find_map(|risk| {
            let scope =
                Scope { risk, banned: &self.banned, effort: self.nearby(), max_nodes: NEARBY };
            let found =
                search(&mut self.graph, [(from, effect)], scope, |graph, _, arc, effect| {
                    let later = self.effects.after(&graph.subject, effect, graph.step(arc.step));
                    later.map_or(Turn::Found(arc, ()), Turn::Onward)
                });
            found.ok().map(|(way, ())| way)
        })
    }

    /// If the draft has no run, bans the first arc that it fails at; the first `known` have one.
    fn trial(&mut self, draft: &Draft, known: usize) -> Option<Trial> {
        let steps = self.graph.steps(draft.way.iter().map(|(_, arc)| arc.step));
        let seed = (self.tests.len() * LONG + known) as u64;
        let style = Style::Varied { seed, lingering: &draft.lingering };
        // Solving a long path whole is slow, so values that no longer matter stay as they are.
        let last = draft.way[..known].iter().rposition(|(_, arc)| self.graph.is_known(arc.target));
        let settled = draft.test.hints().into_iter().take(last.map_or(0, |last| last + 1));
        let settled: Vec<_> = settled.map(|hint| Hint { is_firm: true, ..hint }).collect();
        let subject = &mut self.graph.subject;
        let quick = last.and_then(|_| subject.trial(&steps, &settled, style).ok());
        quick.or_else(|| subject.trial(&steps, &[], style).ok()).or_else(|| {
            let lengths: Vec<_> = (known + 1..steps.len()).collect();
            let good = lengths
                .partition_point(|&length| subject.test(&steps[..length], Style::Plain).is_ok());
            let (node, arc) = draft.way[known + good];
            self.banned.insert((node, arc.step));
            None
        })
    }

    /// Closes the errand that the draft was extended for, and all that it has run on the way.
    fn credit(&mut self, draft: &mut Draft, sought: usize, only_certain: bool) {
        let steps = &draft.test.steps;
        for (at, step) in steps.iter().enumerate() {
            let optional = at >= draft.certain;
            for &index in step.edges.iter().filter_map(|edge| self.by_edge.get(edge)).flatten() {
                let Errand { goal, effect, is_open, ref relay, .. } = self.errands[index];
                let own = &self.goals[goal].0;
                let is_reached =
                    own.is_partnered_in(step) && (own.aim.is_none() || own.aim == step.aim);
                // A reset needs a wait before it, which only its own errand arranges.
                let is_reset = matches!(effect, Some(Effect::Clock(_)));
                let is_shown = || {
                    let at = match relay {
                        None => Some(at),
                        Some(relay) => relay.place_after(at, steps, &self.effects),
                    };
                    let Some(at) = at else { return false };
                    let later = draft.way[at + 1..].iter();
                    // A wrong location may be silent, which an output that need not come hides.
                    let likely = later
                        .take_while(|(_, arc)| effect.is_some() || arc.risk < Risk::Choice)
                        .count();
                    !is_reset
                        && self.effects.is_shown(
                            &self.graph.subject,
                            self.effect(index, step),
                            &steps[at + 1..][..likely],
                        )
                };
                if !is_open
                    || !is_reached
                    || optional && only_certain
                    || index != sought && !is_shown()
                {
                    continue;
                }
                self.errands[index].is_open = false;
                let (own, status) = &mut self.goals[goal];
                if effect.is_none() {
                    *status = if optional { Status::Optional } else { Status::Covered };
                    draft.test.goals.push(Reach {
                        goal: own.name.clone(),
                        steps: at + 1,
                        optional,
                    });
                } else if index == sought {
                    let (goal, steps) = (format!("the effects of {}", own.name), steps.len());
                    draft.reason.get_or_insert(Reach {
                        goal,
                        steps,
                        optional: steps > draft.certain,
                    });
                }
            }
        }
    }

    fn finish(&mut self, Draft { mut test, listens, reason, .. }: Draft) {
        let subject = &self.graph.subject;
        let is_answered =
            test.steps.last().is_some_and(|step| subject.direction(step.sync) == Direction::Output);
        if listens || !is_answered {
            test.quiet +=
                subject.semantics.clock_bounds().largest(10 * SECOND).unwrap_or(SECOND / 10);
        }
        test.goals.extend(reason.filter(|_| test.goals.is_empty()));
        // A test that only leads up to this one, without listening on, adds nothing.
        if let Some(shorter) = self.tests.pop_if(|last| last.quiet == 0 && test.is_sequel_of(last))
        {
            test.goals.extend(shorter.goals);
        }
        test.goals.sort_by_key(|reach| reach.steps);
        self.tests.push(test);
        // What failed in the middle of one test may work in the next.
        self.errands
            .iter_mut()
            .for_each(|errand| errand.failures = errand.failures.saturating_sub(1));
    }
}
