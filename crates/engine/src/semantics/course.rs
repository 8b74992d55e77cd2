//! A path whose values are known: when each of its steps can be taken.

use tioco_model::Message;
use tioco_zones::{Bound, Dbm, Federation};

use super::clauses::{self, Clause, Clauses};
use super::{Breadth, DelayRules, Effect, Move, Semantics, Solution, Step, Window};
use crate::Halt;

#[derive(Clone, Debug, Default)]
pub struct Course {
    pub stages: Vec<Stage>,
    pub start: Vec<i64>,
    dimension: usize,
}

/// A wait, then a step.
#[derive(Clone, Debug)]
pub struct Stage {
    rules: DelayRules,
    /// Where the step can be taken.
    pub enabled: Clauses,
    /// Where it also meets its aim.
    pub aim: Clause,
    pub effect: Effect,
}

impl Semantics {
    /// `None` if the data rules a step out. A sync that `yields` is not taken where time stops.
    pub fn follow(
        &mut self,
        steps: &[Step],
        solution: &Solution,
        yields: impl Fn(u32) -> bool,
    ) -> Result<Option<Course>, Halt> {
        let (start, dimension) = (solution.start.clone(), self.network().dimension());
        let mut course = Course { stages: Vec::with_capacity(steps.len()), start, dimension };
        let mut moves = Vec::new();
        for (step, values) in steps.iter().zip(&solution.values) {
            let state = course.state(course.stages.len());
            let (mut rules, mut effect) = (DelayRules::default(), Effect::default());
            self.delay_rules(state, &mut rules)?;
            self.moves_like(state, step.sync, values, &mut moves)?;
            moves.retain(|own| own.sync == step.sync && own.edges == step.edges);
            let Some(first) = moves.first() else { return Ok(None) };
            let aim = self.aimed_times(state, step, values)?;
            self.fire(state, first, &mut effect)?;
            let mut enabled: Clauses = moves.iter().flat_map(|own| effect.enabling(own)).collect();
            if yields(step.sync)
                && (rules.frozen || !rules.is_plain() || !rules.invariant.is_empty())
            {
                let unhurried =
                    course.region(&enabled).into_iter().flat_map(|zone| rules.can_wait(&zone));
                enabled = unhurried.map(|zone| zone.constraints().into()).collect();
            }
            course.stages.push(Stage { rules, enabled, aim, effect });
        }
        Ok(Some(course))
    }

    /// The moves that carry the action of a sync with these values; for `tau`, those of the sync.
    pub(super) fn moves_like(
        &mut self,
        state: &[i64],
        sync: u32,
        values: &[i64],
        moves: &mut Vec<Move>,
    ) -> Result<(), Halt> {
        match self.action_of(sync) {
            Some(action) => {
                self.moves_with(state, &Message { action, values: values.into() }, moves)
            }
            None => self.moves_where(state, Breadth::Representative, |own| own == sync, moves),
        }
    }

    pub(super) fn aimed_times(
        &mut self,
        state: &[i64],
        step: &Step,
        values: &[i64],
    ) -> Result<Clause, Halt> {
        let Some((edge, condition)) = step.aim.and_then(|aim| aim.timing(&self.tables)) else {
            return Ok(Clause::new());
        };
        self.stepper.load(state);
        self.stepper.bind(edge, values);
        let clauses = clauses::evaluate(&mut self.stepper.machine, &condition, &edge.span)?;
        Ok(clauses.into_iter().next().unwrap_or_default())
    }

    /// For each stage, where the program can take another step than the path's.
    pub fn rivals(
        &mut self,
        steps: &[Step],
        solution: &Solution,
        course: &Course,
        is_input: impl Fn(u32) -> bool,
    ) -> Result<Vec<Clauses>, Halt> {
        let (mut moves, mut others) = (Vec::new(), Vec::new());
        let of_stage = |(index, step): (usize, &Step)| {
            let state = course.state(index);
            self.moves_where(state, Breadth::Representative, |sync| !is_input(sync), &mut moves)?;
            let is_other = |own: &&Move| own.edges != step.edges;
            let mut rivals: Clauses =
                moves.iter().filter(is_other).map(|own| own.guard.clone()).collect();
            if is_input(step.sync) {
                // Another way to take the same input matters only where this one is open too.
                self.moves_like(state, step.sync, &solution.values[index], &mut others)?;
                for other in others.iter().filter(is_other) {
                    let both = |own: &Clause| own.iter().chain(&other.guard).copied().collect();
                    rivals.extend(course.stages[index].enabled.iter().map(both));
                }
            }
            Ok(rivals)
        };
        steps.iter().enumerate().map(of_stage).collect()
    }
}

impl Course {
    /// The state before a step, or after the last.
    pub fn state(&self, step: usize) -> &[i64] {
        step.checked_sub(1).map_or(&self.start, |before| &self.stages[before].effect.state)
    }

    /// For each stage, the valuations at which its step leaves the rest possible.
    pub fn ready(&self, with_aims: bool) -> Vec<Federation> {
        let (ready, _) = self.backwards(self.stages.len(), with_aims, |index, ready| {
            let mut before = Federation::empty(self.dimension);
            for delay in self.delays(index) {
                let reaching = ready.iter().filter_map(|zone| delay.reaching(&zone.constraints()));
                reaching.for_each(|zone| before.add(zone));
            }
            before
        });
        ready
    }

    /// As [`Self::ready`] for the first `rivals.len()` stages, where the rest is then certain
    /// whatever the program chooses. Also says whether that is so from the start.
    pub fn certain(
        &self,
        rivals: &[Clauses],
        is_input: impl Fn(usize) -> bool,
    ) -> (Vec<Federation>, bool) {
        let (ready, start) = self.backwards(rivals.len(), true, |index, ready| {
            let mut astray = self.region(&rivals[index]);
            if !is_input(index) {
                let mut ill_timed = self.region(&self.stages[index].enabled);
                ill_timed.subtract(ready);
                astray.union(&ill_timed);
            }
            let [mut won, mut lost] = [(); 2].map(|()| Federation::empty(self.dimension));
            for delay in self.delays(index) {
                let reaching = |zone: &Dbm| delay.reaching(&zone.constraints());
                let mut goal = ready.clone();
                if is_input(index) && delay.waits {
                    goal.intersect_zone(&delay.to);
                    goal = goal.past_avoiding(&astray);
                    goal.intersect_zone(&delay.from);
                    won.union(&goal);
                    continue;
                }
                goal.iter().filter_map(reaching).for_each(|zone| won.add(zone));
                astray.iter().filter_map(reaching).chain(delay.endless()).for_each(|z| lost.add(z));
            }
            won.subtract(&lost);
            won
        });
        (ready, start.contains(&vec![0; self.dimension]))
    }

    /// `before` goes from where a stage's step is taken to where the stage begins.
    fn backwards(
        &self,
        stages: usize,
        with_aims: bool,
        before: impl Fn(usize, &Federation) -> Federation,
    ) -> (Vec<Federation>, Federation) {
        let mut later = Federation::from(Dbm::universe(self.dimension));
        let mut all = Vec::with_capacity(stages);
        for (index, stage) in self.stages[..stages].iter().enumerate().rev() {
            let mut ready = Federation::empty(self.dimension);
            for zone in later.iter() {
                let mut part = self.region(&stage.enabled);
                part.constrain_all(&stage.effect.before(&zone.constraints()));
                ready.union(&part);
            }
            ready.constrain_all(if with_aims { &stage.aim } else { &[] });
            later = before(index, &ready);
            later.reduce();
            all.push(ready);
        }
        all.reverse();
        (all, later)
    }

    fn delays(&self, stage: usize) -> impl Iterator<Item = super::Delay> {
        let (rules, mut zone) = (&self.stages[stage].rules, Dbm::universe(self.dimension));
        zone.constrain_all(&rules.invariant).then(|| rules.delays(&zone)).into_iter().flatten()
    }

    fn region(&self, clauses: &[Clause]) -> Federation {
        let mut region = Federation::empty(self.dimension);
        for clause in clauses {
            let mut zone = Dbm::universe(self.dimension);
            if zone.constrain_all(clause) {
                region.add(zone);
            }
        }
        region
    }

    /// One run: for each step its delay, and the delays that its guards allow then. `choose` picks
    /// from a window of delays, given the clocks, and is clamped to it.
    pub fn schedule(
        &self,
        choose: impl Fn(usize, Window, &[i64]) -> i64,
    ) -> Option<Vec<(i64, Window)>> {
        self.run_within(None, &choose).or_else(|| self.run_within(Some(&self.ready(true)), &choose))
    }

    fn run_within(
        &self,
        ready: Option<&[Federation]>,
        choose: &impl Fn(usize, Window, &[i64]) -> i64,
    ) -> Option<Vec<(i64, Window)>> {
        let mut clocks = vec![0; self.dimension];
        let take = |(index, stage): (usize, &Stage)| {
            let ready = ready.map(|ready| &ready[index]);
            stage.take(&mut clocks, ready, |window, clocks| choose(index, window, clocks))
        };
        self.stages.iter().enumerate().map(take).collect()
    }
}

impl Stage {
    /// Waits from one valuation, until it is `ready` if that is given, and takes the step. Gives
    /// the delay, and the delays that the guards allow.
    pub fn take(
        &self,
        clocks: &mut [i64],
        ready: Option<&Federation>,
        choose: impl FnOnce(Window, &[i64]) -> i64,
    ) -> Option<(i64, Window)> {
        let closes = self.rules.longest_delay(clocks);
        let open = |clause: &[_]| {
            Window::of_delays(clause, clocks)?
                .intersection(Window { opens: Bound::LE_ZERO, closes })
                .filter(|window| window.contains(window.first()))
        };
        let allowed = || self.enabled.iter().filter_map(|clause| open(clause));
        let window = match ready {
            None => allowed().find_map(|own| own.intersection(open(&self.aim)?)),
            Some(ready) => ready.iter().find_map(|zone| open(&zone.constraints())),
        };
        let window = window.filter(|window| window.contains(window.first()))?;
        let delay = choose(window, clocks).clamp(window.first(), window.last().unwrap_or(i64::MAX));
        let allowed = allowed().find(|own| own.contains(delay))?;
        clocks[1..].iter_mut().for_each(|clock| *clock += delay);
        self.effect.reset_point(clocks);
        let is_in_range = |&clock: &i64| clock <= tioco_model::time::MAX_DURATION;
        clocks.iter().all(is_in_range).then_some((delay, allowed))
    }
}
