//! Choosing the next input at random, and its time by TRON's strategy.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use tioco_engine::estimate::{Estimate, Outlook, Times, Unseen};
use tioco_engine::semantics::Breadth;
use tioco_engine::{Halt, Rng};
use tioco_model::time::{MICROSECOND, MILLISECOND};
use tioco_model::{Direction, Message, Nanos};

use super::{Mode, Options};
use crate::Judge;
use crate::forecast::{Forecast, Margins};

/// After this many events at one instant, time passes if the models let it.
const MAX_AT_ONCE: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delays {
    Eager,
    Lazy,
    Random,
    /// Up to one or the other number of units.
    Bounded(u32, u32),
}

pub(super) struct Plan {
    pub time: Nanos,
    /// What to send then, unless an output comes first.
    pub event: Option<Message>,
    /// The environment cannot wait for a time at which every state takes it.
    is_forced: bool,
}

impl Plan {
    pub fn wait(time: Nanos) -> Self {
        Self { time, event: None, is_forced: false }
    }
}

pub(super) struct Chooser {
    options: Options,
    is_virtual: bool,
    forecast: Forecast,
    /// Waiting longer than this for no reason shows nothing new.
    scale: Nanos,
    rng: Rng,
}

impl Chooser {
    pub fn new(judge: &mut Judge, options: &Options, is_virtual: bool) -> Self {
        let largest = |own: &mut Estimate| own.semantics().clock_bounds().largest(Forecast::FAR);
        let largest = judge.estimates().filter_map(largest).max();
        let own_delay = if is_virtual { 0 } else { MILLISECOND };
        let mut forecast = Forecast::default();
        forecast.margins =
            Margins { lead: options.stamps.input.1 + options.latency + own_delay, lag: 0 };
        Self {
            options: *options,
            is_virtual,
            forecast,
            scale: 2 * largest.unwrap_or(0).max(5 * options.stamps.unit),
            rng: Rng::seed_from_u64(options.seed),
        }
    }

    pub fn plan(&mut self, judge: &mut Judge, now: Nanos, at_once: u32) -> Result<Plan, Halt> {
        let Options { mode, stamps, end, .. } = self.options;
        if now >= end {
            return Ok(Plan::wait(end));
        }
        self.forecast.update(judge, now, end.min(now + Forecast::FAR))?;
        let (theirs, own) = (self.forecast.deadline(), self.forecast.own_deadline());
        // The first time at which a silence past this one counts.
        let past = |time: Nanos| stamps.floor(time.max(now)) + stamps.unit + stamps.output.1;

        // Inputs must not keep a missed deadline from showing.
        let may_rest = |due: &Nanos| mode == Mode::Test && own.is_none_or(|own| *due < own);
        if let Some(due) = theirs.filter(may_rest).filter(|_| self.rng.random_ratio(1, 4)) {
            let own = own.map_or(end, |own| own / MICROSECOND * MICROSECOND);
            return Ok(Plan::wait(past(due).min(own).max(now)));
        }
        let mut events = self.events(judge)?;
        events.shuffle(&mut self.rng);
        let later = if at_once < MAX_AT_ONCE { now } else { past(now) - stamps.output.1 };
        let is_obliged = own.is_some_and(|own| theirs.is_none_or(|theirs| own <= theirs))
            || mode == Mode::Emulate && theirs.or(own).is_some();
        let rounds = if is_obliged { 3 } else { 1 };
        for (from, is_forced) in
            [(later, false), (now, false), (now, true)].into_iter().take(rounds)
        {
            for event in &events {
                let times = self.times_for(judge, event, is_forced)?.between(from, end - 1);
                if let Some(time) = self.pick(&times, now) {
                    return Ok(Plan { time, event: Some(event.clone()), is_forced });
                }
            }
        }
        let outlooks = self.forecast.environment.iter().chain([&self.forecast.specification]);
        let known = outlooks.map(|outlook| stamps.floor(outlook.until).max(past(now)));
        Ok(Plan::wait(known.chain(theirs.into_iter().chain(own).map(past)).fold(end, Nanos::min)))
    }

    /// On the wall clock, the moment may have passed.
    pub fn is_still_good(
        &mut self,
        judge: &mut Judge,
        plan: &Plan,
        now: Nanos,
    ) -> Result<bool, Halt> {
        match &plan.event {
            Some(input) if !self.is_virtual && !plan.is_forced => {
                self.forecast.is_safe(judge, now, input, Unseen::Never)
            }
            _ => Ok(true),
        }
    }

    /// What the tester might send. Values come from the side that sends them, if there is one.
    fn events(&mut self, judge: &mut Judge) -> Result<Vec<Message>, Halt> {
        let own = &self.forecast.specification;
        let mut events = match (&mut judge.environment, &self.forecast.environment) {
            (Some(environment), Some(outlook)) => {
                let sent = messages(&mut environment.estimate, outlook, Direction::Output)?;
                sent.into_iter().filter_map(|message| environment.translate_back(message)).collect()
            }
            _ => messages(&mut judge.specification, own, Direction::Input)?,
        };
        if self.options.mode == Mode::Emulate {
            events.extend(messages(&mut judge.specification, own, Direction::Output)?);
        }
        Ok(events)
    }

    fn times_for(
        &mut self,
        judge: &mut Judge,
        event: &Message,
        is_forced: bool,
    ) -> Result<Times, Halt> {
        if !is_forced && judge.network().actions[event.action].direction == Direction::Input {
            return self.forecast.sending_times(judge, event, None);
        }
        let mut times =
            judge.specification.times_for(&self.forecast.specification, event, |_| true)?.taken;
        if let (Some(environment), Some(outlook)) =
            (&mut judge.environment, &self.forecast.environment)
            && let Some(event) = environment.translate(event)
        {
            times = times
                .intersection(&environment.estimate.times_for(outlook, &event, |_| true)?.taken);
        }
        Ok(times)
    }

    /// In virtual time a whole unit if there is one, since only that timestamp stays exact.
    fn pick(&mut self, times: &Times, now: Nanos) -> Option<Nanos> {
        let unit = self.options.stamps.unit;
        [unit, MICROSECOND].into_iter().skip(usize::from(!self.is_virtual)).find_map(|tick| {
            let mut ticks = Times::default();
            times
                .ranges()
                .iter()
                .for_each(|&(first, last)| ticks.add((first + tick - 1) / tick, last / tick));
            let (first, last) = (ticks.ranges().first()?.0, ticks.ranges().last()?.1);
            let latest = match self.options.delays {
                Delays::Eager => first,
                Delays::Lazy => return Some(last * tick),
                Delays::Random => first + self.scale / tick,
                Delays::Bounded(short, long) => {
                    let units = if self.rng.random() { short } else { long };
                    now.saturating_add(unit.saturating_mul(units.into())) / tick
                }
            };
            Some(ticks.between(first, latest.max(first)).random(&mut self.rng)? * tick)
        })
    }
}

fn messages(
    estimate: &mut Estimate,
    outlook: &Outlook,
    direction: Direction,
) -> Result<Vec<Message>, Halt> {
    let (semantics, mut moves, mut messages) = (estimate.semantics_mut(), Vec::new(), Vec::new());
    for prospect in outlook.iter() {
        semantics.moves(prospect.state, Breadth::Representative, &mut moves)?;
        for step in moves.drain(..).filter(|step| semantics.direction(step.sync) == direction) {
            let action = semantics.action_of(step.sync);
            messages.extend(action.map(|action| Message { action, values: step.values }));
        }
    }
    messages.sort_by(|a, b| (a.action, &a.values).cmp(&(b.action, &b.values)));
    messages.dedup();
    Ok(messages)
}
