//! From a path to a run: following moves with exact zones, then giving each a time.

use tioco_model::Reset;
use tioco_zones::{Dbm, Federation};

use super::timestamps::{Event, timestamps};
use super::{Ending, Run, Step};
use crate::Halt;
use crate::semantics::{DelayRules, Effect, Move, Semantics};

/// The earliest run that takes `moves` from `start`, waiting as needed before each and after the
/// last, and ends among the valuations that `ending` keeps of a zone.
///
/// `None` if there is no such run in whole nanoseconds. The caller may strengthen the guards.
pub fn concretise(
    semantics: &mut Semantics,
    start: &[i64],
    moves: &[Move],
    ending: impl FnMut(&mut Semantics, &[i64], &Dbm) -> Result<Federation, Halt>,
) -> Result<Option<Run>, Halt> {
    let mut timeline = Timeline::along(semantics, start, moves)?;
    timeline.keep(ending)?;
    timeline.run()
}

/// A run under construction: every timing of the steps so far.
pub struct Timeline<'a> {
    semantics: &'a mut Semantics,
    run: Run,
    stages: Vec<Stage>,
}

struct Stage {
    change: Change,
    branches: Vec<Branch>,
}

enum Change {
    None,
    /// With these clocks stopped.
    Delay(Vec<usize>),
    Move(Vec<Reset>),
}

/// One convex way through a stage.
struct Branch {
    /// Its index in the stage before.
    parent: usize,
    before: Dbm,
    after: Dbm,
    waits: bool,
}

impl<'a> Timeline<'a> {
    /// At time zero in an initial state.
    pub fn new(semantics: &'a mut Semantics, start: &[i64]) -> Self {
        let zero = Dbm::zero(semantics.network().dimension());
        let branch = Branch { parent: 0, before: zero.clone(), after: zero, waits: false };
        Self {
            semantics,
            run: Run { start: start.to_vec(), ..Run::default() },
            stages: vec![Stage { change: Change::None, branches: vec![branch] }],
        }
    }

    /// After `moves`, with a wait before each and after the last.
    pub fn along(
        semantics: &'a mut Semantics,
        start: &[i64],
        moves: &[Move],
    ) -> Result<Self, Halt> {
        let mut timeline = Self::new(semantics, start);
        for step in moves {
            timeline.wait()?;
            timeline.take(step)?;
        }
        timeline.wait()?;
        Ok(timeline)
    }

    /// Lets any allowed time pass.
    pub fn wait(&mut self) -> Result<(), Halt> {
        self.wait_outside(|_, _, zone| Ok(Federation::empty(zone.dim())))
    }

    /// As [`Self::wait`], but never in the valuations that `avoided` picks from a zone.
    pub fn wait_outside(
        &mut self,
        mut avoided: impl FnMut(&mut Semantics, &[i64], &Dbm) -> Result<Federation, Halt>,
    ) -> Result<(), Halt> {
        let (state, mut rules) = (self.run.last_state(), DelayRules::default());
        self.semantics.delay_rules(state, &mut rules)?;
        // Under a stopwatch only invariants are exact, so with any other rule no time is risked.
        rules.frozen |= !rules.stopped.is_empty() && !rules.sources().is_empty();
        let mut branches = Vec::new();
        for (parent, zone) in zones(&self.stages) {
            let mut rules = rules.clone();
            for start in rules.avoid(zone, |future| avoided(self.semantics, state, future))? {
                for delay in rules.delays(&start) {
                    let (before, after) = (delay.from, delay.to);
                    add(&mut branches, Branch { parent, before, after, waits: delay.waits });
                }
            }
        }
        self.stages.push(Stage { change: Change::Delay(rules.stopped), branches });
        Ok(())
    }

    /// Takes a move of the current state, at once.
    pub fn take(&mut self, step: &Move) -> Result<(), Halt> {
        let (mut effect, mut branches) = (Effect::default(), Vec::new());
        self.semantics.fire(self.run.last_state(), step, &mut effect)?;
        for (parent, zone) in zones(&self.stages) {
            let Some(before) = step.within(zone) else { continue };
            effect.arrive(before.clone(), |after| {
                add(&mut branches, Branch { parent, before: before.clone(), after, waits: false })
            });
        }
        self.stages.push(Stage { change: Change::Move(effect.resets), branches });
        self.run.steps.push(Step {
            time: 0,
            action: self.semantics.action_of(step.sync),
            values: step.values.clone(),
            edges: step.edges.clone(),
            state: effect.state,
        });
        Ok(())
    }

    /// Goes on only with the valuations that `kept` picks from a zone.
    pub fn keep(
        &mut self,
        mut kept: impl FnMut(&mut Semantics, &[i64], &Dbm) -> Result<Federation, Halt>,
    ) -> Result<(), Halt> {
        let mut branches = Vec::new();
        for (parent, zone) in zones(&self.stages) {
            for after in kept(self.semantics, self.run.last_state(), zone)? {
                add(&mut branches, Branch { parent, before: zone.clone(), after, waits: false });
            }
        }
        self.stages.push(Stage { change: Change::None, branches });
        Ok(())
    }

    /// One timing, as early and as round as may be; `None` if there is none in whole nanoseconds.
    pub fn run(mut self) -> Result<Option<Run>, Halt> {
        let mut chosen = Vec::new();
        let mut index = 0;
        for stage in self.stages.iter().rev() {
            let Some(branch) = stage.branches.get(index) else { return Ok(None) };
            chosen.push((&stage.change, branch));
            index = branch.parent;
        }
        let mut events = Vec::new();
        for (change, branch) in chosen.into_iter().rev() {
            events.extend(branch.before.constraints().into_iter().map(Event::Holds));
            match change {
                Change::Delay(stopped) if branch.waits => events.push(Event::Delay(stopped)),
                Change::Move(resets) => events.push(Event::Move(resets)),
                _ => {}
            }
            events.extend(branch.after.constraints().into_iter().map(Event::Holds));
        }
        let Some((times, end)) = timestamps(self.semantics, &events)? else { return Ok(None) };
        self.run.steps.iter_mut().zip(times).for_each(|(step, time)| step.time = time);
        Ok(Some(Run { end, ending: Ending::Reached, ..self.run }))
    }
}

fn zones(stages: &[Stage]) -> impl Iterator<Item = (usize, &Dbm)> {
    stages.last().into_iter().flat_map(|stage| &stage.branches).map(|way| &way.after).enumerate()
}

fn add(branches: &mut Vec<Branch>, branch: Branch) {
    if !branches.iter().any(|known| known.after.includes(&branch.after)) {
        branches.retain(|known| !branch.after.includes(&known.after));
        branches.push(branch);
    }
}
