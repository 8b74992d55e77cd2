//! Online testing: choose, act, judge and choose again, in episodes.

mod choices;
mod guide;
mod planner;
mod required;
mod world;

use std::time::Duration;

use tioco_engine::coverage::{Coverage, Criterion};
use tioco_model::time::{MAX_DURATION, SECOND};
use tioco_model::{Location, Nanos, Observed};

use self::guide::{Decision, Guide};
pub use self::required::cover_after;
pub(crate) use self::world::World;
use crate::episode::{End, Episode, Sent};
use crate::forecast::Forecast;
use crate::outcome::doubt;
use crate::replay::perform_undisturbed;
use crate::script::Script;
use crate::{Finding, Judge, Link, LinkError, Outcome, Tally, shrink};

/// The longest that the tester waits of its own accord on the wall clock, without a duration.
const MAX_REAL_WAIT: Nanos = 60 * SECOND;

#[derive(Clone, Debug)]
pub struct TestOptions {
    pub seed: u64,
    /// With neither this nor `duration`: 3,000 steps, and on the wall clock at most 10 seconds.
    pub steps: Option<u64>,
    /// On the test's own clock, summed over episodes.
    pub duration: Option<Nanos>,
    /// What has to be covered for a pass.
    pub require_cover: Option<Criterion>,
    /// The wall-clock time for shrinking a failure, or `None` to leave it as it is.
    pub shrink_time: Option<Duration>,
}

impl Default for TestOptions {
    fn default() -> Self {
        Self {
            seed: 0,
            steps: None,
            duration: None,
            require_cover: None,
            shrink_time: Some(Duration::from_secs(10)),
        }
    }
}

impl TestOptions {
    /// The steps and the time that a test may take.
    pub(crate) fn budget(&self, is_virtual: bool) -> (u64, Option<Nanos>) {
        match (self.steps, self.duration) {
            (None, None) => (3000, (!is_virtual).then_some(10 * SECOND)),
            // Virtual time need never pass, so a duration alone would not bound the run.
            (None, duration) => (if is_virtual { 1_000_000 } else { u64::MAX }, duration),
            (Some(steps), duration) => (steps, duration),
        }
    }
}

/// Reported after every step, and after every trial while shrinking.
pub enum Progress<'a> {
    Testing { tally: &'a Tally, coverage: &'a Coverage },
    Shrinking { trials: usize, inputs: usize },
}

struct Tester<'a> {
    episode: Episode<'a>,
    guide: Guide,
    steps: u64,
    /// What is left of the duration at the start of the episode.
    time_left: Nanos,
    /// Events that were judged, and those that an inconclusive episode left open.
    judged: u64,
    lost: u64,
}

/// Tests the program behind `link`. The same seed gives the same run in virtual time.
pub fn test(
    judge: &mut Judge,
    link: &mut dyn Link,
    options: &TestOptions,
    progress: &mut dyn FnMut(Progress),
) -> Result<Outcome, LinkError> {
    let (steps, duration) = options.budget(link.is_virtual());
    let guide = Guide::new(judge, options.seed, link.is_virtual(), steps);
    let episode = Episode::new(link, judge);
    let mut tester = Tester {
        episode,
        guide,
        steps,
        time_left: duration.unwrap_or(Nanos::MAX),
        judged: 0,
        lost: 0,
    };
    let outcome = tester.run(options, progress)?;
    match options.shrink_time {
        Some(time) if outcome.finding.as_ref().is_some_and(Finding::is_failure) => {
            Ok(shrink::shrink(&mut tester.episode, outcome, time, progress))
        }
        _ => Ok(outcome),
    }
}

impl Tester<'_> {
    fn run(
        &mut self,
        options: &TestOptions,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Outcome, LinkError> {
        let mut last_inconclusive = None;
        while self.episode.tally.steps < self.steps && self.time_left > 0 {
            let steps_before = self.episode.tally.steps;
            let finding = match self.run_trustworthy_episode(progress) {
                Ok(()) => None,
                Err(end) => end.into_finding()?,
            };
            // Even an episode that ends at once uses up some of the budget.
            self.episode.tally.steps = self.episode.tally.steps.max(steps_before + 1);
            if self.time_left != Nanos::MAX {
                self.time_left -= self.episode.link.now();
            }
            self.episode.tally.accepted += u64::from(self.guide.has_accepted);

            let open_from = finding
                .as_ref()
                .and_then(Finding::violation)
                .map_or(u64::MAX, |violation| violation.tag);
            for (tag, record) in (0..).zip(&self.episode.trace.records) {
                let count = if tag < open_from { &mut self.judged } else { &mut self.lost };
                *count += u64::from(record.observed != Observed::Silence);
            }
            match finding {
                Some(finding) if finding.ends_only_the_episode() => {
                    self.episode.tally.inconclusive_episodes += 1;
                    last_inconclusive = Some(self.episode.outcome(Some(finding)));
                }
                Some(finding) => return Ok(self.episode.outcome(Some(finding))),
                None => {}
            }
        }
        let outcome = Outcome { is_complete: true, ..self.episode.outcome(self.doubt(options)) };
        Ok(match last_inconclusive {
            Some(last) if self.lost >= self.judged => {
                Outcome { tally: outcome.tally, coverage: outcome.coverage, ..last }
            }
            _ => outcome,
        })
    }

    /// An episode whose failure a hold-up may explain is repeated, so that neither is the program
    /// blamed nor a real fault passed over.
    fn run_trustworthy_episode(&mut self, progress: &mut dyn FnMut(Progress)) -> Result<(), End> {
        let ending = self.run_episode(progress).map_err(|end| self.episode.reconsider(end));
        let Err(End::HeldUp(_)) = ending else { return ending };
        self.episode.tally.inconclusive_episodes += 1;
        let script = Script::of(&self.episode.trace, self.episode.judge);
        let mut world = World::new(self.episode.judge);
        perform_undisturbed(&mut self.episode, &mut world, &script)
    }

    fn run_episode(&mut self, progress: &mut dyn FnMut(Progress)) -> Result<(), End> {
        let episode = &mut self.episode;
        episode.symbols = episode.judge.network().literals.clone();
        self.guide.restart();
        episode.start()?;
        // A program that is slow to start is still tested for the whole duration.
        if episode.tally.episodes == 1 {
            self.time_left = self.time_left.saturating_add(episode.link.now());
        }
        let last_step = self.steps.min(episode.tally.steps + self.guide.episode_length());
        let end = self.time_left.min(MAX_DURATION / 2);
        let longest_wait = match self.time_left {
            Nanos::MAX if !episode.link.is_virtual() => MAX_REAL_WAIT,
            _ => Forecast::FAR,
        };
        let mut walk = || -> Result<(), End> {
            while (episode.tally.steps < last_step
                || self.guide.is_on_a_plan() && episode.tally.steps < self.steps)
                && episode.link.now() < end
            {
                let now = episode.link.now();
                episode.forecast.update(episode.judge, now, now + Forecast::FAR)?;
                let output = match self.guide.decide(episode, end.min(now + longest_wait))? {
                    Decision::Restart => break,
                    Decision::Wait { until } => episode.wait(until)?,
                    Decision::Send { time, .. }
                        if time > now && episode.tally.steps + 1 == self.steps =>
                    {
                        episode.wait(time)?
                    }
                    Decision::Send { time, input, daring } => {
                        match episode.send_at(time, &input, daring)? {
                            Sent::Overtaken(output) => Some(output),
                            sent => {
                                self.guide.sent(matches!(sent, Sent::Done));
                                None
                            }
                        }
                    }
                };
                output.inspect(|output| self.guide.heard(output));
                self.guide.has_accepted |= episode.judge.is_purpose_at(Location::ACCEPT);
                progress(Progress::Testing {
                    tally: &episode.tally,
                    coverage: episode.judge.estimate().coverage(),
                });
            }
            episode.close(end.min(episode.link.now() + longest_wait))
        };
        let ending = walk();
        self.guide.has_accepted |= matches!(ending, Ok(()) | Err(End::Finished))
            && episode.judge.is_purpose_at(Location::ACCEPT);
        ending
    }

    /// Why a run in which nothing failed still does not pass.
    fn doubt(&self, options: &TestOptions) -> Option<Finding> {
        let judge = &*self.episode.judge;
        let uncovered = options.require_cover.and_then(|criterion| {
            let (covered, total) = judge.estimate().coverage().count(criterion);
            (covered < total)
                .then(|| format!("only {covered} of the {total} {criterion} were covered"))
        });
        let unreached = (judge.has_purpose() && self.episode.tally.accepted == 0)
            .then(|| "the purpose was not reached".into());
        doubt(self.judged, judge.estimate().is_approximate())
            .or(unreached.or(uncovered).map(Finding::Open))
    }
}
