//! Playing a mutant so that it shows its fault if it can.
//!
//! The original model runs beside it. Whenever the mutant can do what the original cannot, it does.
//! Otherwise it keeps to the test's path, so that the test gets as far as it can.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tioco_engine::semantics::{Move, Step, Window};
use tioco_engine::{Halt, Pace, Player, Rng};
use tioco_generate::Test;
use tioco_model::{Edge, Message, Nanos, Symbols};
use tioco_zones::Bound;

use crate::{Answer, LinkError, VirtualProgram};

/// How many steps one wait may hold, and how many in no time make it take its time.
const MAX_STEPS: usize = 2000;
const HASTY_STEPS: u32 = 16;

pub(super) struct Saboteur<'a> {
    mutant: &'a mut Player,
    original: &'a mut Player,
    /// Without one, it chooses at random.
    test: Option<&'a Test>,
    /// Without one, it acts when the test's default run does.
    pace: Option<Pace>,
    rng: Rng,
    run: Run,
}

#[derive(Default)]
struct Run {
    /// The original could not follow.
    is_astray: bool,
    /// It has let a deadline of the original pass, and goes on as slowly as it can.
    is_late: bool,
    /// The next step of the test, and the time since the last input or output.
    next: usize,
    elapsed: Nanos,
    instant_steps: u32,
    intent: Option<Intent>,
    /// Where the mutant met an error, as a program would crash.
    crash: Option<Halt>,
}

/// A move and the delay before it, or nothing at all.
type Intent = Option<(Nanos, Move)>;

impl<'a> Saboteur<'a> {
    pub fn new(
        [mutant, original]: [&'a mut Player; 2],
        test: Option<&'a Test>,
        pace: Option<Pace>,
    ) -> Self {
        Self { mutant, original, test, pace, rng: Rng::seed_from_u64(0), run: Run::default() }
    }

    /// What the original can do, with `message` or of its own accord, and how long it can wait.
    fn allowed(&mut self, message: Option<&Message>) -> Option<(Vec<(Move, Window)>, Bound)> {
        let longest = (!self.run.is_astray).then(|| self.original.longest_delay().ok())??;
        Some((self.original.options(message, longest).ok()?, longest))
    }

    fn is_like(&self, own: &Move, step: &Step) -> bool {
        let processes = self.mutant.semantics().network().processes.len() as u32;
        own.edges.iter().eq(step.edges.iter().filter(|id| id.process < processes))
    }

    /// Whether one of a move's edges differs from the original's in this way.
    fn is_changed(&self, step: &Move, differs: impl Fn(&Edge, &Edge) -> bool) -> bool {
        step.edges.iter().any(|&id| {
            let process = &self.original.semantics().network().processes[id.process as usize];
            let old = process.edges.get(id.edge as usize);
            old.is_some_and(|old| differs(old, self.mutant.semantics().edge(id)))
        })
    }

    fn plan(&mut self) -> Result<Intent, Halt> {
        let longest = self.mutant.longest_delay()?;
        let options = self.mutant.options(None, longest)?;
        if let Some(intent) = self.mischief(&options, longest) {
            return Ok(intent);
        }
        // To be late with one edge, it may first have to meet the deadlines of others.
        let has_moved =
            |old: &Edge, new: &Edge| old.guard.clock_bounds() != new.guard.clock_bounds();
        let is_put_off = |(own, _): &(Move, Window)| self.is_changed(own, has_moved);
        if self.pace == Some(Pace::Latest) && options.iter().any(is_put_off) {
            let others: Vec<_> = options.iter().filter(|it| !is_put_off(it)).cloned().collect();
            if let intent @ Some(_) = self.at_the_last_moment(&others, longest) {
                return Ok(intent);
            }
        }
        let Some(test) = self.test else {
            let is_idle = longest.is_infinite() && self.rng.random_bool(0.2);
            let choice = options.choose(&mut self.rng).filter(|_| !is_idle).cloned();
            return Ok(choice.map(|(step, window)| (self.delay(window, None), step)));
        };
        let ahead = || test.steps.iter().zip(&test.acts).skip(self.run.next);
        let act = ahead().find_map(|(_, act)| act.as_ref());
        let due = act.map(|act| act.after - self.run.elapsed);
        for (step, _) in ahead().take_while(|(_, act)| act.is_none()) {
            if let Some((own, window)) = options.iter().find(|it| self.is_like(&it.0, step)) {
                let last = window.last().map(|last| last.min(due.unwrap_or(last)));
                return Ok(Some((self.delay(*window, Some(last.unwrap_or(0))), own.clone())));
            }
        }
        if let Some((step, Some(act))) = ahead().find(|(_, act)| act.is_some()) {
            let mut ways = self.mutant.options(Some(&act.message), longest)?;
            ways.extend(options.iter().cloned());
            let action = |own: &Move| self.mutant.output_of(own).map(|output| output.action);
            ways.retain(|(own, _)| action(own) == Some(act.message.action));
            let is_new = |own: &Move| self.is_changed(own, |old, new| old.port != new.port);
            let way = ways.iter().min_by_key(|(own, _)| (!is_new(own), !self.is_like(own, step)));
            if let Some((own, window)) = way {
                return Ok(Some((self.delay(*window, due), own.clone())));
            }
        }
        Ok(self.at_the_last_moment(&options, longest))
    }

    /// An output, a silence or an internal step that the original does not have.
    fn mischief(&mut self, options: &[(Move, Window)], longest: Bound) -> Option<Intent> {
        let (internal, limit) = self.allowed(None)?;
        let mut unseen = None;
        for (step, window) in options {
            let output = self.mutant.output_of(step);
            let allowed = match &output {
                Some(output) => self.allowed(Some(output))?.0,
                None => internal.iter().filter(|it| it.0.edges == step.edges).cloned().collect(),
            };
            let ends = allowed.iter().filter_map(|(_, window)| window.last());
            let times = std::iter::once(window.first()).chain(ends.map(|last| last + 1));
            let mut times = times.filter(|&time| window.contains(time) && Bound::le(time) <= limit);
            let Some(time) = times.find(|&time| !allowed.iter().any(|it| it.1.contains(time)))
            else {
                continue;
            };
            let intent = Some((time, step.clone()));
            if output.is_some() {
                return Some(intent);
            }
            unseen.get_or_insert(intent);
        }
        let last = |closes| Window { closes, ..Window::FROM_ZERO }.last().unwrap_or(Nanos::MAX);
        if last(longest) > last(limit) {
            Some(self.at_the_last_moment(options, longest))
        } else {
            unseen
        }
    }

    /// A program cannot stop time, so with no move left it stays silent.
    fn at_the_last_moment(&mut self, options: &[(Move, Window)], longest: Bound) -> Intent {
        let bounded = options.iter().filter(|_| !longest.is_infinite());
        let lasts = bounded.filter_map(|(step, window)| Some((window.last()?, step)));
        // Always the same one of equals could be a loop that takes no time.
        let (last, step) = lasts.max_by_key(|(last, _)| (*last, self.rng.random::<u32>()))?;
        Some((last, step.clone()))
    }

    fn delay(&mut self, window: Window, default: Option<Nanos>) -> Nanos {
        let first = window.first();
        let last = window.last().unwrap_or(first + self.mutant.patience());
        match (self.pace, default) {
            _ if self.run.is_late || self.run.instant_steps > HASTY_STEPS => last,
            (Some(Pace::Earliest), _) => first,
            (Some(Pace::Latest), _) => last,
            (None, Some(time)) => time.clamp(first, window.last().unwrap_or(Nanos::MAX)),
            _ => self.rng.random_range(first..=last),
        }
    }

    fn pass(&mut self, delay: Nanos) {
        if !self.run.is_astray {
            self.run.is_late = self.original.longest_delay().is_ok_and(|it| it < Bound::le(delay));
            self.run.is_astray = self.run.is_late;
        }
        self.mutant.pass(delay);
        self.original.pass(delay);
        self.run.elapsed += delay;
        self.run.instant_steps *= u32::from(delay == 0);
        if let Some(Some((after, _))) = &mut self.run.intent {
            *after -= delay;
        }
    }

    /// The mutant takes `step` or ignores the message, and the original and the test follow.
    fn take(&mut self, step: Option<&Move>, message: Option<&Message>) -> Result<(), Halt> {
        let mut ways = self.allowed(message).unwrap_or((Vec::new(), Bound::LE_ZERO)).0;
        ways.retain(|(_, window)| window.contains(0));
        let same = ways.iter().find(|it| step.is_some_and(|step| it.0.edges == step.edges));
        match same.or(ways.first().filter(|_| message.is_some())) {
            Some((way, _)) => self.run.is_astray |= self.original.take(way).is_err(),
            None => self.run.is_astray |= message.is_some(),
        }
        let steps = self.test.iter().flat_map(|test| test.steps.iter().zip(&test.acts));
        let mut ahead = steps.skip(self.run.next);
        let passed = match (message, step) {
            (None, Some(own)) => {
                ahead.take_while(|it| it.1.is_none()).position(|it| self.is_like(own, it.0))
            }
            _ => ahead.position(|(_, act)| act.is_some()),
        };
        self.run.next += passed.map_or(0, |count| count + 1);
        self.run.elapsed *= Nanos::from(message.is_none());
        self.run.instant_steps += 1;
        self.run.intent = None;
        step.map_or(Ok(()), |step| self.mutant.take(step))
    }

    fn receive(&mut self, input: &Message) -> Result<(), Halt> {
        let ways = self.mutant.options(Some(input), Bound::LE_ZERO)?;
        let allowed = self.allowed(Some(input)).map(|(allowed, _)| allowed);
        let is_new = |own: &Move| {
            let is_same = |it: &(Move, Window)| it.0.edges == own.edges && it.1.contains(0);
            allowed.as_ref().is_some_and(|allowed| !allowed.iter().any(is_same))
        };
        let steps = self.test.iter().flat_map(|test| test.steps.iter().zip(&test.acts));
        let planned = steps.skip(self.run.next).find(|(_, act)| act.is_some());
        let is_planned = |own: &Move| planned.is_some_and(|(step, _)| self.is_like(own, step));
        let way = ways.iter().map(|it| &it.0).min_by_key(|own| (!is_new(own), !is_planned(own)));
        self.take(way, Some(input))
    }

    /// `waited` counts up to the output, the end of the wait or the error.
    fn play(&mut self, at_most: Nanos, waited: &mut Nanos) -> Result<Option<Message>, Halt> {
        self.run.crash.take().map_or(Ok(()), Err)?;
        for _ in 0..MAX_STEPS {
            if self.run.intent.is_none() {
                self.run.intent = Some(self.plan()?);
            }
            let left = at_most - *waited;
            let Some((after, step)) = self.run.intent.clone().flatten().filter(|it| it.0 <= left)
            else {
                self.pass(left);
                return Ok(None);
            };
            self.pass(after);
            *waited += after;
            let output = self.mutant.output_of(&step);
            self.take(Some(&step), output.as_ref())?;
            if output.is_some() {
                return Ok(output);
            }
        }
        Err(Halt::limit("the mutant took too many internal steps"))
    }
}

impl VirtualProgram for Saboteur<'_> {
    fn reset(&mut self) -> Result<(), LinkError> {
        (self.run, self.rng) = (Run::default(), Rng::seed_from_u64(0));
        self.mutant.reset().map_err(|halt| LinkError::Limit(halt.to_string()))?;
        self.original.copy_state(self.mutant);
        Ok(())
    }

    fn input(&mut self, input: &Message, _: &Symbols) -> Result<(), LinkError> {
        if self.run.crash.is_none() {
            self.run.crash = self.receive(input).err();
        }
        Ok(())
    }

    fn wait(&mut self, at_most: Nanos, _: &mut Symbols) -> Result<Answer, LinkError> {
        let mut delay = 0;
        match self.play(at_most, &mut delay) {
            Ok(None) => Ok(Answer::Idle),
            Ok(Some(message)) => Ok(Answer::Output { delay, message }),
            // An error that the original has too is not the mutant's fault.
            Err(Halt::Error(error)) if self.run.is_astray || self.allowed(None).is_some() => {
                Ok(Answer::Misbehaviour { delay, text: format!("crashed: {error}") })
            }
            Err(halt) => Err(LinkError::Limit(halt.to_string())),
        }
    }
}
