//! Making a test of a path: one concrete run, checked against the specification.

use tioco_engine::semantics::{Clauses, Course, Hint, Solution, Step, Unsolved, Window};
use tioco_model::time::MILLISECOND;
use tioco_model::{Direction, Message, Nanos, Observed, Record, Symbols, Timing, Values};

use crate::{Reach, Subject};

#[derive(Clone, Debug, Default)]
pub struct Test {
    pub steps: Vec<Step>,
    /// What each step shows in the default run; `None` for an internal one.
    pub acts: Vec<Option<Act>>,
    /// How long to keep listening after the last input or output.
    pub quiet: Nanos,
    pub goals: Vec<Reach>,
    /// The texts in the messages.
    pub symbols: Symbols,
    /// A run that does not keep these has left the path.
    pub spacings: Vec<crate::intentions::Spacing>,
}

/// Its times count from the input or output before it.
#[derive(Clone, Debug)]
pub struct Act {
    pub message: Message,
    pub after: Nanos,
    /// When the step's guards hold in the default run, if that is known.
    pub window: Option<Window>,
}

/// How the default run is chosen.
#[derive(Clone, Copy, Debug)]
pub enum Style<'a> {
    /// Values near zero, and no needless wait.
    Plain,
    /// Scattered values and short pauses, since zeros hide lost updates. Each of the `lingering`
    /// steps waits that much longer if it can.
    Varied { seed: u64, lingering: &'a [(usize, Nanos)] },
}

const PAUSE: Nanos = 50 * MILLISECOND;

/// A test with the run that it came from.
pub(crate) struct Trial {
    pub test: Test,
    pub course: Course,
    /// Of every step, internal ones too.
    pub values: Vec<Values>,
    rivals: Option<Vec<Clauses>>,
}

impl Test {
    /// The values of the default run, as wishes for the solver.
    pub fn hints(&self) -> Vec<Hint> {
        let values = |act: &Option<Act>| act.as_ref().map(|act| act.message.values.clone());
        self.acts.iter().map(|act| Hint { values: values(act), ..Hint::default() }).collect()
    }

    /// The inputs and outputs of the default run, each with its step and its time.
    pub fn events(&self) -> impl Iterator<Item = (usize, Nanos, &Message)> {
        let acts = self.acts.iter().enumerate().filter_map(|(at, act)| Some((at, act.as_ref()?)));
        acts.scan(0, |time, (at, act)| {
            *time += act.after;
            Some((at, *time, &act.message))
        })
    }

    /// Whether the two have the same path and the same default run.
    pub fn is_like(&self, other: &Self) -> bool {
        self.steps == other.steps && self.quiet == other.quiet && self.events().eq(other.events())
    }

    pub(crate) fn is_sequel_of(&self, other: &Self) -> bool {
        self.steps.starts_with(&other.steps)
            && self.events().zip(other.events()).all(|(a, b)| a == b)
    }

    pub fn duration(&self) -> Nanos {
        self.acts.iter().flatten().map(|act| act.after).sum::<Nanos>() + self.quiet
    }
}

impl Trial {
    /// Whether the first steps are taken whenever the program acts, and whichever edges it prefers.
    pub fn is_certain(&self, subject: &Subject, steps: usize) -> bool {
        let is_input = |index: usize| subject.is_input(self.test.steps[index].sync);
        self.rivals.as_ref().is_some_and(|all| self.course.certain(&all[..steps], is_input).1)
    }
}

impl Subject {
    /// A test without goals for a path from the start.
    pub fn test(&mut self, steps: &[Step], style: Style) -> Result<Test, Unsolved> {
        self.trial(steps, &[], style).map(|trial| trial.test)
    }

    /// The first steps keep the `settled` values.
    pub(crate) fn trial(
        &mut self,
        steps: &[Step],
        settled: &[Hint],
        style: Style,
    ) -> Result<Trial, Unsolved> {
        let small = self.first_trial(steps, settled, style);
        let (Style::Varied { seed, .. }, Ok(known)) = (style, &small) else { return small };
        // Values that set timers are better left small.
        let before: Nanos =
            known.test.acts[..settled.len()].iter().flatten().map(|act| act.after).sum();
        let longest = 2 * known.test.duration() - before;
        let is_brief = |trial: &Trial| trial.test.duration() <= longest;
        self.attempt(steps, settled, style, false, Some(seed))
            .ok()
            .flatten()
            .filter(is_brief)
            .map_or(small, Ok)
    }

    fn first_trial(
        &mut self,
        steps: &[Step],
        settled: &[Hint],
        style: Style,
    ) -> Result<Trial, Unsolved> {
        let other = match style {
            Style::Plain => Style::Varied { seed: 0, lingering: &[] },
            Style::Varied { .. } => Style::Plain,
        };
        for (style, with_times, seed) in
            [(style, false, None), (style, true, None), (other, true, None), (other, true, Some(1))]
        {
            if let Some(trial) = self.attempt(steps, settled, style, with_times, seed)? {
                return Ok(trial);
            }
        }
        Err(Unsolved::Unknown)
    }

    fn attempt(
        &mut self,
        steps: &[Step],
        settled: &[Hint],
        style: Style,
        with_times: bool,
        seed: Option<u64>,
    ) -> Result<Option<Trial>, Unsolved> {
        let mut solution = self.semantics.solve_path(steps, settled, with_times, seed)?;
        let mut symbols = self.network().literals.clone();
        self.name_symbols(steps, &mut solution, &mut symbols);
        let Some(course) = self.course(steps, &solution) else { return Ok(None) };
        let (rivals, times) = match style {
            Style::Plain => {
                (None, course.schedule(|index, window, _| self.plain_delay(&steps[index], window)))
            }
            Style::Varied { lingering, .. } => {
                let rivals = self.rivals(steps, &solution, &course);
                let times = course.schedule(|index, window, clocks| {
                    let lingers =
                        lingering.iter().filter(|own| own.0 == index).map(|own| own.1).max();
                    let rivals = rivals.as_ref().filter(|_| self.is_input(steps[index].sync));
                    let rivals = rivals.iter().flat_map(|all| &all[index]);
                    let races = rivals.filter_map(|rival| Window::of_delays(rival, clocks));
                    // A race that is open from the start is no reason not to linger.
                    let races =
                        races.filter(|race| lingers.is_none() || race.first() > window.first());
                    let last = races.map(|race| race.first() - 1).chain(window.last()).min();
                    let room = last.map_or(Nanos::MAX, |last| (last - window.first()).max(0));
                    let pause = (room / 2).min(lingers.unwrap_or(0) + PAUSE);
                    self.overdue(&steps[index], window).unwrap_or(window.first() + pause)
                });
                (rivals, times)
            }
        };
        let Some(times) = times else { return Ok(None) };
        let values = solution.values.clone();
        let test = Test { symbols, ..self.timed(steps, solution, &times) };
        Ok(self.specifies(&test).then_some(Trial { test, course, values, rivals }))
    }

    /// Once an internal step is overdue, the tester knows that it has been taken.
    fn overdue(&self, step: &Step, window: Window) -> Option<Nanos> {
        window.last().filter(|_| self.direction(step.sync) == Direction::Internal)
    }

    pub(crate) fn plain_delay(&self, step: &Step, window: Window) -> Nanos {
        self.overdue(step, window).unwrap_or(window.first())
    }

    pub(crate) fn timed(
        &self,
        steps: &[Step],
        solution: Solution,
        times: &[(Nanos, Window)],
    ) -> Test {
        let mut unseen = 0;
        let act = |((step, values), &(delay, window)): ((&Step, _), &(Nanos, Window))| {
            let action = self.semantics.action_of(step.sync);
            let Some(action) = action.filter(|_| self.direction(step.sync) != Direction::Internal)
            else {
                unseen += delay;
                return None;
            };
            let unseen = std::mem::take(&mut unseen);
            let (message, window) = (Message { action, values }, Some(window.shifted(unseen)));
            Some(Act { message, after: unseen + delay, window })
        };
        let acts = steps.iter().zip(solution.values).zip(times).map(act).collect();
        Test { steps: steps.to_vec(), acts, quiet: unseen, ..Test::default() }
    }

    /// Whether the default run conforms, with each input specified in every state that is possible.
    pub(crate) fn specifies(&mut self, test: &Test) -> bool {
        self.estimate.restart(Timing::default());
        let is_accepted = test.events().all(|(step, time, message)| {
            let record = Record::at(time, Observed::Message(message.clone()));
            self.estimate.observe(&record, step as u64).is_ok()
        });
        is_accepted && self.estimate.finish().is_ok()
    }
}
