//! Deciding what the tester does next.

mod inputs;

use std::collections::VecDeque;

use hashbrown::HashMap;
use rand::{RngExt, SeedableRng};
use tioco_engine::estimate::Times;
use tioco_engine::semantics::EdgeId;
use tioco_engine::{Halt, Rng};
use tioco_model::time::{MILLISECOND, SECOND};
use tioco_model::{Location, Message, Nanos};

use self::inputs::Candidate;
use super::World;
use super::choices::{Calendar, Mood};
use super::planner::{Planned, Planner, Task};
use crate::Judge;
use crate::episode::Episode;
use crate::forecast::Forecast;

/// With more events than this under way, timing gets too blurred to judge much.
const MAX_PENDING: usize = 8;

pub(super) enum Decision {
    Send { time: Nanos, input: Message, daring: bool },
    Wait { until: Nanos },
    Restart,
}

pub(super) struct Guide {
    pub has_accepted: bool,
    world: World,
    planner: Planner,
    plan: VecDeque<Planned>,
    rng: Rng,
    mood: Mood,
    /// The longest duration in the model, within reason.
    scale: Nanos,
    /// Waits in a row with nothing to send and nothing heard.
    stranded: u32,
    /// Inputs in a row that were withheld for fear of crossing an output.
    withheld: u32,
    /// The last input that was chosen, and the edge that it was meant for.
    last: Option<(Message, EdgeId)>,
    /// The state that it was chosen in.
    last_state: Vec<i64>,
    /// It was the same as the input before it.
    is_on_a_streak: bool,
    /// For how many more decisions it tries to push a counter past its end, with the last input.
    pushes_on: u8,
    /// By goal, the member of its family that was chosen last.
    members: HashMap<usize, EdgeId>,
    candidates: Vec<Candidate>,
    landmarks: Vec<Nanos>,
}

impl Guide {
    pub fn new(judge: &Judge, seed: u64, is_virtual: bool, steps: u64) -> Self {
        let mut rng = Rng::seed_from_u64(seed);
        let longest = judge.estimate().semantics().clock_bounds().largest(Forecast::FAR);
        Self {
            has_accepted: false,
            world: World::new(judge),
            planner: Planner::new(judge, is_virtual, steps),
            plan: VecDeque::new(),
            mood: Mood::new(judge.network().actions.len(), &mut rng),
            rng,
            scale: if is_virtual {
                longest.unwrap_or(SECOND)
            } else {
                longest.unwrap_or(0).clamp(20 * MILLISECOND, 250 * MILLISECOND)
            },
            stranded: 0,
            withheld: 0,
            last: None,
            last_state: Vec::new(),
            is_on_a_streak: false,
            pushes_on: 0,
            members: HashMap::new(),
            candidates: Vec::new(),
            landmarks: Vec::new(),
        }
    }

    pub fn restart(&mut self) {
        self.plan.clear();
        (self.last, self.pushes_on) = (None, 0);
        self.world.picker.forget();
        self.planner.restart();
        (self.has_accepted, self.stranded, self.withheld, self.mood.lasts) = (false, 0, 0, 0);
    }

    /// Mostly short, to try many beginnings; sometimes long, for faults that need a history.
    pub fn episode_length(&mut self) -> u64 {
        let bits = if self.rng.random_ratio(1, 16) { 14 } else { self.rng.random_range(6..10) };
        self.rng.random_range(1 << (bits - 1)..=1 << bits)
    }

    pub fn is_on_a_plan(&self) -> bool {
        !self.plan.is_empty()
    }

    pub fn sent(&mut self, is_done: bool) {
        self.withheld = if is_done { 0 } else { self.withheld + 1 };
        if is_done {
            self.plan.pop_front();
        } else {
            self.plan.clear();
        }
    }

    pub fn heard(&mut self, output: &Message) {
        self.stranded = 0;
        self.world.picker.remember(&self.world.semantics, output);
        if self.plan.pop_front().is_some_and(|next| next.task != Task::Hear(output.action)) {
            self.plan.clear();
        }
    }

    /// The forecast is up to date. No wait goes past `end`.
    pub fn decide(&mut self, episode: &mut Episode, end: Nanos) -> Result<Decision, Halt> {
        let (forecast, judge) = (&episode.forecast, &*episode.judge);
        let is_blind = forecast.specification.is_empty()
            || forecast.environment.as_ref().is_some_and(|own| own.is_empty());
        let is_blurred =
            judge.estimate().pending() >= MAX_PENDING && forecast.own_deadline().is_none();
        if is_blind || is_blurred {
            return Ok(Decision::Wait {
                until: forecast.now + forecast.margins.round_trip().max(1),
            });
        }
        if self.has_accepted || judge.is_purpose_at(Location::REJECT) {
            return Ok(Decision::Restart);
        }
        if self.mood.lasts == 0 {
            self.mood = Mood::new(judge.network().actions.len(), &mut self.rng);
        }
        self.mood.lasts -= 1;

        let state = forecast.specification.get(0).state;
        if self.planner.note(state) && !judge.has_purpose() && self.rng.random_bool(0.5) {
            self.pushes_on = 2;
        }
        self.world.picker.remember_state(&self.world.semantics, state);
        if self.pushes_on > 0 {
            self.pushes_on -= 1;
            if self.plan.is_empty()
                && let Some(decision) = self.repeat(episode, 0, end)?
            {
                self.pushes_on = 0;
                return Ok(decision);
            }
        } else if self.plan.is_empty() && self.planner.is_keen(&mut self.rng) {
            self.world.sample(forecast, 0, None);
            let coverage = judge.estimate().coverage();
            self.plan =
                self.planner.plan(&mut self.world, coverage, &mut episode.symbols, &mut self.rng);
        }
        match self.follow_plan(episode, end)? {
            Some(decision) => Ok(decision),
            None => self.improvise(episode, end),
        }
    }

    fn follow_plan(&mut self, episode: &mut Episode, end: Nanos) -> Result<Option<Decision>, Halt> {
        while self.plan.len() > 1 && self.plan[0].task == Task::Pass {
            self.plan.pop_front();
        }
        let Some(next) = self.plan.front_mut() else { return Ok(None) };
        let (forecast, estimate) = (&episode.forecast, &mut episode.judge.specification);
        let mut ready = Times::default();
        for prospect in forecast
            .specification
            .iter()
            .filter(|prospect| next.starts_in(estimate.semantics(), prospect.state))
        {
            estimate
                .times_of(prospect, &next.ready)
                .into_iter()
                .for_each(|window| ready.add_window(window));
        }
        let is_first_try = !std::mem::replace(&mut next.was_tried, true);
        let decision = match next.task.clone() {
            _ if !is_first_try => None,
            Task::Send(input, edge) => self.send_as_planned(episode, input, edge, &ready, end)?,
            Task::Hear(action) => {
                let times = estimate.output_times(&forecast.specification, |own| own == action)?;
                self.await_window(forecast, &times, end)
            }
            Task::Pass => self.await_window(forecast, &ready, end),
        };
        if decision.is_none() {
            self.plan.clear();
        }
        Ok(decision)
    }

    fn await_window(&self, forecast: &Forecast, times: &Times, end: Nanos) -> Option<Decision> {
        let &(first, last) = times.ranges().first().filter(|(first, _)| *first < end)?;
        let last = if last >= forecast.specification.until { first + self.scale } else { last };
        let until = forecast.within_environment(forecast.past(last).min(end));
        (until > forecast.now).then_some(Decision::Wait { until })
    }

    fn send_as_planned(
        &mut self,
        episode: &mut Episode,
        planned: Message,
        edge: EdgeId,
        ready: &Times,
        end: Nanos,
    ) -> Result<Option<Decision>, Halt> {
        let mut input = Some(planned);
        // The program may have answered with other values than the plan assumed.
        for _ in 0..3 {
            if let Some(input) = input {
                let times = episode
                    .forecast
                    .sending_times(episode.judge, &input, Some(edge))?
                    .between(0, end);
                let best = times.intersection(ready);
                if !times.is_empty() {
                    return self
                        .send(
                            episode,
                            0,
                            (input, edge),
                            if best.is_empty() { &times } else { &best },
                        )
                        .map(Some);
                }
            }
            let forecast = &episode.forecast;
            let source = |prospect: &usize| {
                self.world.semantics.is_at_source(forecast.specification.get(*prospect).state, edge)
            };
            let Some(prospect) = (0..forecast.specification.len()).find(source) else { break };
            self.world.sample(forecast, prospect, Some(&mut self.rng));
            input = self.world.pick(edge, &mut episode.symbols, &mut self.rng);
        }
        Ok(None)
    }

    fn improvise(&mut self, episode: &mut Episode, end: Nanos) -> Result<Decision, Halt> {
        let forecast = &episode.forecast;
        let (now, deadline, own_deadline) =
            (forecast.now, forecast.deadline(), forecast.own_deadline());
        let is_obliged =
            own_deadline.is_some_and(|own| deadline.is_none_or(|theirs| own <= theirs));
        let rests = match deadline {
            _ if is_obliged => false,
            // After a withheld input, trying again at once would only spin.
            _ if self.withheld % 2 == 1 => true,
            Some(deadline) => deadline < end && self.rng.random_bool(self.patience(episode)),
            None => self.rng.random_bool(self.mood.idleness),
        };
        if !rests && let Some(decision) = self.random_input(episode, end)? {
            self.stranded = 0;
            return Ok(decision);
        }
        self.withheld += self.withheld % 2;

        let forecast = &episode.forecast;
        let until = match deadline {
            Some(deadline) => forecast.past(deadline),
            None if rests => {
                let prospect = self.rng.random_range(0..forecast.specification.len());
                self.find_landmarks(episode, prospect, None, end);
                calendar(&self.landmarks, self.scale, &episode.forecast).idle_until(&mut self.rng)
            }
            None => {
                // Nothing to send: only an output that the program may show can help.
                let times =
                    episode.judge.specification.output_times(&forecast.specification, |_| true)?;
                let is_cut = forecast.specification.until < now + Forecast::FAR;
                self.stranded += 1;
                if self.stranded > if times.is_empty() && !is_cut { 1 } else { 4 } {
                    return Ok(Decision::Restart);
                }
                times.ranges().first().map_or(now, |range| range.0)
                    + (self.scale << (self.stranded - 1))
            }
        };
        let until = episode.forecast.within_environment(until.min(end));
        Ok(if until > now { Decision::Wait { until } } else { self.last_resort(episode, now) })
    }

    /// The chance to wait for what is owed. It is less if that has been seen more often than some
    /// input that could come first.
    fn patience(&self, episode: &Episode) -> f64 {
        let (estimate, state) =
            (episode.judge.estimate(), episode.forecast.specification.get(0).state);
        let mut fewest = [u64::MAX; 2];
        for edge in estimate.semantics().edges_from(state) {
            let fewest = &mut fewest[usize::from(self.world.input_of(edge).is_some())];
            *fewest = estimate.coverage().of_edge(edge).1.visits.min(*fewest);
        }
        let [own, input] = fewest.map(|visits| visits as f64 + 1.0);
        self.mood.patience * (input / own).clamp(0.2, 1.0)
    }

    /// The environment cannot wait, and nothing can be sent; an output may still be due now.
    fn last_resort(&mut self, episode: &Episode, now: Nanos) -> Decision {
        self.stranded += 1;
        if self.stranded > 2 {
            Decision::Restart
        } else {
            Decision::Wait { until: now + episode.forecast.margins.lead / 4 }
        }
    }

    fn send(
        &mut self,
        episode: &mut Episode,
        prospect: usize,
        (input, edge): (Message, EdgeId),
        times: &Times,
    ) -> Result<Decision, Halt> {
        let end = times.ranges()[times.ranges().len() - 1].1;
        let sooner = self.before_outputs(episode, times)?;
        let times = if sooner.is_empty() { times } else { &sooner };
        self.find_landmarks(episode, prospect, Some(edge), end);
        let time = calendar(&self.landmarks, self.scale, &episode.forecast).choose(
            times,
            self.mood.haste,
            &mut self.rng,
        );
        self.is_on_a_streak = self.last.as_ref().is_some_and(|(last, _)| *last == input);
        self.last = Some((input.clone(), edge));
        self.members.insert(episode.judge.estimate().coverage().of_edge(edge).0, edge);
        episode.forecast.specification.get(0).state.clone_into(&mut self.last_state);
        // An input that can always cross an output would otherwise never be tried.
        Ok(Decision::Send { time, input, daring: self.withheld >= 8 })
    }

    /// Mostly, those of `times` before the program can speak. An input that is overtaken is not
    /// sent, and a run that lets every timer ring builds up no history.
    fn before_outputs(&mut self, episode: &mut Episode, times: &Times) -> Result<Times, Halt> {
        let forecast = &episode.forecast;
        if forecast.deadline().is_none() || self.rng.random_ratio(1, 5) {
            return Ok(Times::default());
        }
        let outputs =
            episode.judge.specification.output_times(&forecast.specification, |_| true)?;
        let first = outputs.ranges().first().map_or(0, |range| range.0);
        Ok(times.between(0, first - forecast.margins.round_trip() - 1))
    }

    /// The bounds that matter in a prospect, and sometimes those that will after `edge`.
    fn find_landmarks(
        &mut self,
        episode: &mut Episode,
        prospect: usize,
        edge: Option<EdgeId>,
        end: Nanos,
    ) {
        let looks_on = edge.filter(|_| self.rng.random_bool(0.3));
        let later: smallvec::SmallVec<[EdgeId; 16]> =
            looks_on.into_iter().flat_map(|edge| self.world.semantics.edges_after(edge)).collect();
        self.landmarks.clear();
        episode.forecast.landmarks(episode.judge, prospect, &later, &mut self.landmarks);
        let now = episode.forecast.now;
        // The environment may put an input off far longer than any bound of the specification.
        let is_free = edge.is_some() && episode.link.is_virtual();
        let latest = episode.forecast.own_deadline().filter(|&it| is_free && it > now + self.scale);
        self.landmarks.extend(latest);
        self.landmarks.retain(|&time| now <= time && time <= end + 1);
    }
}

fn calendar<'a>(landmarks: &'a [Nanos], scale: Nanos, forecast: &Forecast) -> Calendar<'a> {
    Calendar { now: forecast.now, landmarks, scale, margins: forecast.margins }
}
