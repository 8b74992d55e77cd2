//! Steering one run along a test's path.

use tioco_engine::estimate::Times;
use tioco_engine::semantics::{Aim, Clause, Hint};
use tioco_generate::{Act, Subject, Test};
use tioco_model::time::{MAX_DURATION, SECOND, format_duration};
use tioco_model::{Message, Nanos};

use super::route::{Route, Sighting};
use crate::Finding;
use crate::episode::{End, Episode, Sent};
use crate::forecast::Forecast;

/// How many waits one step may take, and how many outputs may come after the last.
const MAX_WAITS: usize = 1000;
const MAX_SETBACKS: usize = 8;
/// The ways to solve a route anew, in order: whether with the aims, and whether with times.
const REPAIRS: [(bool, bool); 4] = [(true, false), (true, true), (false, false), (false, true)];

pub(super) struct Pilot<'a, 'b> {
    episode: &'a mut Episode<'b>,
    subject: &'a mut Subject,
    test: &'a Test,
    hints: Vec<Hint>,
    /// How many steps the run has certainly had the chance to take, and those that missed their aim.
    done: usize,
    missed: Vec<usize>,
    /// The time of the last input or output.
    previous: Nanos,
    /// Everything so far happened exactly as in the test's default run.
    is_default: bool,
    /// Inputs go as early as they can, to win races that an earlier attempt may have lost.
    is_hasty: bool,
    detour: Option<String>,
}

/// A step was taken, or the run has left the path for this reason.
type Progress = Result<Result<(), String>, End>;

impl<'a, 'b> Pilot<'a, 'b> {
    pub fn new(
        episode: &'a mut Episode<'b>,
        subject: &'a mut Subject,
        test: &'a Test,
        is_hasty: bool,
    ) -> Self {
        Self {
            is_default: episode.link.is_virtual() && !is_hasty,
            hints: test.hints(),
            episode,
            subject,
            test,
            done: 0,
            missed: Vec::new(),
            previous: 0,
            is_hasty,
            detour: None,
        }
    }

    pub fn has_done(&self, steps: usize) -> bool {
        steps <= self.done && !self.missed.contains(&steps.wrapping_sub(1))
    }

    /// Why a run without a fault is still no pass.
    pub fn unfinished(&self) -> Option<Finding> {
        let reason = || self.detour.clone().unwrap_or_else(|| "the program ended".into());
        let step = (self.done..self.test.steps.len()).find(|&step| self.test.acts[step].is_some());
        (self.done < self.test.steps.len()).then(|| {
            Finding::Open(format!("at step {}, {}", step.unwrap_or(self.done) + 1, reason()))
        })
    }

    /// A failure stands only if no hold-up by the host explains it.
    pub fn fly(&mut self) -> Result<(), End> {
        self.fly_once().map_err(|end| self.episode.reconsider(end))
    }

    fn fly_once(&mut self) -> Result<(), End> {
        // The first solving is done before the program's clock starts.
        let route =
            REPAIRS.into_iter().find_map(|repair| self.route(repair, self.test.steps.len()));
        let Some(mut route) = route else {
            return Err(Finding::Open("no values were found for the test's path".into()).into());
        };
        self.episode.start()?;
        self.detour = self.follow(&mut route)?.err();
        let patience = if self.episode.link.is_virtual() { Forecast::FAR } else { self.patience() };
        self.episode.close(self.episode.link.now() + patience)
    }

    fn follow(&mut self, route: &mut Route) -> Progress {
        for (step, act) in self.test.acts.iter().enumerate() {
            let Some(act) = act else { continue };
            let progress = match self.subject.is_input(self.test.steps[step].sync) {
                true => self.send(route, step, act)?,
                false => self.hear(route, step, act)?,
            };
            if progress.is_err() {
                return Ok(progress);
            } else if let Some(reason) = self.mistimed(step, act) {
                self.done = step;
                return Ok(Err(reason));
            }
        }
        self.listen_on(route)
    }

    /// The first and the last time that the test allows for a step, if it says.
    fn slot(&self, step: usize) -> Option<(Nanos, Nanos)> {
        let spacing = self.test.spacings.iter().find(|own| own.step == step)?;
        let (first, last) = spacing.since.map_or(Some((0, 0)), |own| self.hints.get(own)?.time)?;
        let after = |delay: Nanos| first.midpoint(last) + delay.clamp(0, MAX_DURATION);
        Some((after(spacing.least_ns), after(spacing.most_ns)))
    }

    /// Why the step just taken does not count, if it certainly missed its slot.
    fn mistimed(&self, step: usize, act: &Act) -> Option<String> {
        let ((first, last), time) = (self.slot(step)?, self.previous);
        // An input may also have been moved away from a bound by as much.
        let trips = if self.subject.is_input(self.test.steps[step].sync) { 2 } else { 1 };
        let miss = time - time.clamp(first, last.max(first));
        (miss.abs() > trips * self.episode.forecast.margins.round_trip()).then(|| {
            format!(
                "`{}` came {} {} than the intention asks, which the model allows",
                self.subject.network().actions[act.message.action].name,
                format_duration(miss.abs()),
                if miss > 0 { "later" } else { "earlier" }
            )
        })
    }

    /// Solves the first steps of the path from what has happened.
    fn route(&mut self, (with_aims, with_times): (bool, bool), steps: usize) -> Option<Route> {
        let mut steps = self.test.steps[..steps].to_vec();
        for (index, step) in steps.iter_mut().enumerate() {
            step.aim.take_if(|_| self.missed.contains(&index) || !with_aims && index >= self.done);
        }
        Route::new(self.subject, steps, &self.hints, with_times, &mut self.episode.symbols)
    }

    fn look(&mut self) -> Result<(), End> {
        let now = self.episode.link.now();
        Ok(self.episode.forecast.update(self.episode.judge, now, now + Forecast::FAR)?)
    }

    fn sighting(&self, route: &Route, step: usize) -> Sighting<'_> {
        Sighting::new(self.episode.judge, &self.episode.forecast, route.course.state(step))
    }

    /// How long an output that has no deadline is waited for.
    fn patience(&self) -> Nanos {
        let longest = if self.episode.link.is_virtual() { Forecast::FAR / 4 } else { 5 * SECOND };
        SECOND + 2 * self.subject.semantics.clock_bounds().largest(longest).unwrap_or(0)
    }

    /// Waits no longer than the models need or allow.
    fn wait(&mut self, until: Nanos) -> Result<Option<Message>, End> {
        let forecast = &self.episode.forecast;
        let until = forecast.deadline().map_or(until, |due| until.min(forecast.past(due)));
        self.episode.wait(forecast.within_environment(until))
    }

    fn note(&mut self, step: usize, act: &Act, message: &Message) {
        let (now, slack) = (self.episode.link.now(), self.episode.forecast.margins.round_trip());
        self.is_default &= *message == act.message && now == self.previous + act.after;
        self.previous = now;
        self.rename(step, message);
        let (values, time) = (Some(message.values.clone()), Some((now - slack, now + slack)));
        self.hints[step] = Hint { values, is_firm: true, time };
    }

    /// Where the program has made up another token than the default run, later steps wish for it.
    fn rename(&mut self, step: usize, message: &Message) {
        let wished = self.hints[step].values.clone().unwrap_or_default();
        let slots = self.subject.network().actions[message.action].slots();
        for ((slot, old), &new) in slots.iter().zip(wished).zip(&message.values) {
            if slot.symbol.is_some() && old != new {
                let later =
                    self.hints[step..].iter_mut().flat_map(|hint| hint.values.iter_mut().flatten());
                later.filter(|value| **value == old).for_each(|value| *value = new);
            }
        }
    }

    fn confirm(&mut self, route: &Route, steps: usize) {
        let lost =
            (self.done..steps).filter(|&step| route.steps[step].aim != self.test.steps[step].aim);
        self.missed.extend(lost);
        self.done = steps;
    }

    fn line(&self, message: &Message) -> String {
        let action = &self.subject.network().actions[message.action];
        action.to_line(&message.values, &self.episode.symbols)
    }

    fn strayed(&self, output: &Message) -> String {
        format!(
            "the program sent `{}`, which is allowed but leaves the test's path",
            self.line(output)
        )
    }

    fn send(&mut self, route: &mut Route, step: usize, act: &Act) -> Progress {
        let (mut repairs, mut setbacks) = (REPAIRS[1..].iter(), 0);
        let wanted = self.previous + if self.is_hasty { 0 } else { act.after };
        let wanted = self.slot(step).map_or(wanted, |(first, _)| first);
        for _ in 0..MAX_WAITS {
            self.look()?;
            let Forecast { now, specification, .. } = &self.episode.forecast;
            let (now, horizon) = (*now, specification.until);
            let input = Message { values: route.solution.values[step].clone(), ..act.message };
            let choice = self.time_to_send(route, step, &input, wanted)?;
            if (now + 1..now + Forecast::FAR).contains(&horizon)
                && (choice.is_none() || wanted > horizon)
            {
                match self.wait(horizon)? {
                    Some(output) => return Ok(Err(self.strayed(&output))),
                    None => continue,
                }
            }
            let Some((time, is_aimed)) = choice else {
                self.hints[step].time = Some((now, MAX_DURATION));
                match repairs.find_map(|&repair| self.route(repair, self.test.steps.len())) {
                    Some(repaired) => *route = repaired,
                    None => break,
                }
                continue;
            };
            match self.episode.send_at(time, &input, setbacks >= 2)? {
                Sent::Done => {
                    self.note(step, act, &input);
                    self.confirm(route, step + 1);
                    self.missed.extend((!is_aimed).then_some(step));
                    return Ok(Ok(()));
                }
                Sent::Overtaken(output) => return Ok(Err(self.strayed(&output))),
                Sent::Withheld if setbacks == MAX_SETBACKS => break,
                Sent::Withheld => setbacks += 1,
            }
        }
        let name = &self.subject.network().actions[act.message.action].name;
        Ok(Err(format!(
            "there was no time at which `{name}` was safe to send and kept to the path"
        )))
    }

    /// The best time for an input, and whether it meets the step's aim as far as the link can tell.
    fn time_to_send(
        &mut self,
        route: &mut Route,
        step: usize,
        input: &Message,
        wanted: Nanos,
    ) -> Result<Option<(Nanos, bool)>, End> {
        let Episode { judge, forecast, .. } = &mut *self.episode;
        let own = judge.network().processes.len() as u32;
        let edge = route.steps[step].edges.iter().copied().find(|edge| edge.process < own);
        let safe = forecast.sending_times(judge, input, edge)?;
        if self.is_default
            && *input == self.test.acts[step].as_ref().map_or(input, |act| &act.message).clone()
            && safe.contains(wanted)
        {
            return Ok(Some((wanted, true)));
        }
        let outputs = judge.specification.output_times(&forecast.specification, |_| true)?;
        let (now, blur) = (forecast.now, forecast.margins.round_trip());
        let required = self.test.goals.iter().filter(|goal| !goal.optional).map(|goal| goal.steps);
        route.secure(self.subject, required.max().unwrap_or(0));

        let (sighting, stage) = (self.sighting(route, step), &route.course.stages[step]);
        let aimed = match route.steps[step].aim {
            Some(Aim::Bound { .. } | Aim::Rival { .. }) => {
                Some(sighting.times_where(std::slice::from_ref(&stage.aim)))
            }
            _ => None,
        };
        let possible = sighting.times_in(route.ready(step, false));
        let mut race = Times::default();
        outputs.ranges().first().inspect(|first| race.add(first.0 - blur, Nanos::MAX / 2));
        // Each is followed as far as those before it allow.
        let preferences = [
            Some(shrunk(&possible, now, blur)),
            self.slot(step).map(|(first, last)| possible.between(first - blur, last + blur)),
            aimed.clone().filter(|_| blur == 0),
            route.certain(step).map(|zones| sighting.times_in(zones)),
            (blur == 0).then(|| sighting.times_in(route.ready(step, true))),
            Some(possible.without(&race)),
            Some(possible.without(&sighting.times_astray())),
        ];
        let narrow = |times: Times, preferred: Times| {
            Some(times.intersection(&preferred)).filter(|both| !both.is_empty()).unwrap_or(times)
        };
        let times = preferences.into_iter().flatten().fold(possible.intersection(&safe), narrow);
        let wanted = aimed.as_ref().and_then(|aimed| nearest(aimed, wanted)).unwrap_or(wanted);
        let is_aimed = |time| {
            aimed.as_ref().is_none_or(|aimed| aimed.moved(-2 * blur, 2 * blur).contains(time))
        };
        Ok(nearest(&times, wanted).map(|time| (time, is_aimed(time))))
    }

    fn hear(&mut self, route: &mut Route, step: usize, act: &Act) -> Progress {
        self.look()?;
        let forecast = &self.episode.forecast;
        let expected = self.sighting(route, step).times_where(&route.course.stages[step].enabled);
        let planned = forecast.now.max(self.previous + act.after);
        let until = match (forecast.deadline(), expected.ranges().last()) {
            (Some(due), _) => forecast.past(due),
            (None, Some(&(_, last))) if last < forecast.specification.until => forecast.past(last),
            (None, last) => planned.max(last.map_or(0, |range| range.0)) + self.patience(),
        };
        let Some(output) = self.wait(until)? else {
            let waited = format_duration(self.episode.link.now() - self.previous);
            return Ok(Err(format!(
                "`{}` did not come within {waited}, and need not",
                self.line(&act.message)
            )));
        };
        if output.action != act.message.action {
            return Ok(Err(self.strayed(&output)));
        }
        self.note(step, act, &output);
        let mut is_last = false;
        if output.values != route.solution.values[step] {
            let whole =
                REPAIRS.into_iter().find_map(|repair| self.route(repair, self.test.steps.len()));
            is_last = whole.is_none();
            match whole.or_else(|| self.route(REPAIRS[0], step + 1)) {
                Some(repaired) => *route = repaired,
                None => return Ok(Err(self.strayed(&output))),
            }
        }
        if !self.has_taken(route, step)? {
            return Ok(Err(self.strayed(&output)));
        }
        self.confirm(route, step + 1);
        Ok(if is_last { Err(self.strayed(&output)) } else { Ok(()) })
    }

    /// Whether the output just heard can have been this step. The forecast is from before it.
    fn has_taken(&mut self, route: &mut Route, step: usize) -> Result<bool, End> {
        let is_timely = |pilot: &Self, route: &Route| {
            let forecast = &pilot.episode.forecast;
            let (blur, enabled) =
                (forecast.margins.round_trip(), &route.course.stages[step].enabled);
            let times = pilot.sighting(route, step).times_where(enabled).moved(-blur, blur);
            // On the wall clock, it may have been under way when the forecast was made.
            times.contains(pilot.previous)
                || pilot.previous > forecast.specification.until
                || blur > 0 && times.is_empty()
        };
        if !is_timely(self, route) {
            match self.route(REPAIRS[1], route.steps.len()).filter(|own| is_timely(self, own)) {
                Some(repaired) => *route = repaired,
                None => return Ok(false),
            }
        }
        self.look()?;
        let unseen =
            self.test.acts[step + 1..route.steps.len()].iter().take_while(|act| act.is_none());
        Ok((step + 1..=step + 1 + unseen.count()).any(|at| !self.sighting(route, at).is_empty()))
    }

    /// Gives the last internal steps their time, and listens for as long as the test asks.
    fn listen_on(&mut self, route: &Route) -> Progress {
        self.look()?;
        let (steps, mut until) = (self.test.steps.len(), self.previous + self.test.quiet);
        let there = self.sighting(route, steps).times_where(&[Clause::new()]);
        let arrival = there.ranges().first().map(|range| range.0).filter(|_| self.done < steps);
        until = until.max(arrival.unwrap_or(0));
        let mut detour = "its internal steps cannot have been taken".to_string();
        for _ in 0..MAX_WAITS {
            let output = self.wait(until)?;
            if arrival.is_some_and(|arrival| arrival <= self.episode.link.now()) {
                self.confirm(route, steps);
            }
            let Some(output) = output else { break };
            if self.done < steps {
                detour = self.strayed(&output);
                break;
            }
            self.look()?;
        }
        Ok(if self.done == steps { Ok(()) } else { Err(detour) })
    }
}

/// The times that lie within `times` even if they are off by `blur`.
fn shrunk(times: &Times, now: Nanos, blur: Nanos) -> Times {
    let mut inner = Times::default();
    for &(first, last) in times.ranges() {
        inner.add(if first <= now { first } else { first + blur }, last - blur);
    }
    inner
}

fn nearest(times: &Times, wanted: Nanos) -> Option<Nanos> {
    let candidates = times.ranges().iter().map(|&(first, last)| wanted.clamp(first, last));
    candidates.min_by_key(|time| time.abs_diff(wanted))
}
