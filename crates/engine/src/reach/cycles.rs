//! Liveness: the depth-first search for a maximal run on which a formula never holds.
//!
//! As in UPPAAL, a run is maximal if it has infinitely many steps (however little time they take),
//! or ends by waiting for ever, or ends in a deadlock.

use tioco_model::Formula;
use tioco_zones::{Dbm, Federation};

use super::formula::{exactly, holding};
use super::search::{Path, Search, untimed, up_to};
use super::space::{Image, Space, Unpacked};
use super::store::{self, States, Zones};
use super::{Ending, Finding, Limits, Progress, Run, Stop, Timeline};
use crate::Halt;
use crate::semantics::{DelayRules, Move, Semantics};

/// A loop is timed with this many turns ahead, so that its first turn leaves room for more.
const TURNS: usize = 4;

pub(super) fn from_start(
    space: &mut Space,
    avoided: &Formula,
    limits: &mut Limits,
) -> Result<Option<Run>, Stop> {
    limits.pace_for(space.network());
    let mut cycles = Cycles::new(space, None, avoided);
    for start in space.semantics.initial_states()? {
        let mut images = Vec::new();
        space.start(&start, Some(avoided), &mut |image| images.push(image.clone()))?;
        let path = |_: &mut Space| Ok(Path { start: start.clone(), moves: Vec::new() });
        let run = cycles.explore(space, images, path, limits, Progress::default())?;
        limits.progress = cycles.progress(Progress::default());
        if run.is_some() {
            return Ok(run);
        }
    }
    Ok(None)
}

/// As [`from_start`], from every reachable valuation at which `cause` holds.
pub(super) fn after(
    space: &mut Space,
    cause: &Formula,
    avoided: &Formula,
    limits: &mut Limits,
) -> Result<Option<Run>, Stop> {
    let mut cycles = Cycles::new(space, Some(cause), avoided);
    let inspect = |search: &Search, space: &mut Space, limits: &mut Limits, node, at: &Unpacked| {
        let mut images = Vec::new();
        for mut zone in space.holding(cause, &at.state, &at.zone)? {
            space.settle(&at.state, &mut zone, Some(avoided), &mut |image| {
                images.push(image.clone())
            })?;
        }
        cycles.explore(space, images, |space| search.path(space, node), limits, search.progress())
    };
    Search::new(space)?.run(space, limits, inspect, |_| {})
}

struct Cycles<'a> {
    cause: Option<&'a Formula>,
    avoided: &'a Formula,
    states: States,
    /// From these, every run meets the formula.
    finished: Box<dyn Zones>,
    stack: Vec<Frame>,
    /// By discrete state, the highest frame that has it.
    on_stack: Vec<Option<u32>>,
    current: Unpacked,
    visited: usize,
    stack_bytes: usize,
}

struct Frame {
    /// The move that led here.
    step: Option<Move>,
    state: u32,
    summary: Vec<i64>,
    /// The next frame down with the same discrete state.
    below: Option<u32>,
    successors: Vec<(Move, Image)>,
    bytes: usize,
}

impl<'a> Cycles<'a> {
    fn new(space: &mut Space, cause: Option<&'a Formula>, avoided: &'a Formula) -> Self {
        space.taking = None;
        Self {
            cause,
            avoided,
            states: States::new(space.words().0),
            finished: store::zones(space.abstraction.largest_bound()),
            stack: Vec::new(),
            on_stack: Vec::new(),
            current: space.blank(),
            visited: 0,
            stack_bytes: 0,
        }
    }

    fn progress(&self, outer: Progress) -> Progress {
        let own = self.states.bytes() + self.finished.bytes() + size_of_val(&self.on_stack[..]);
        Progress {
            states: outer.states + self.visited,
            visited: outer.visited + self.visited,
            waiting: outer.waiting + self.stack.len(),
            bytes: outer.bytes + own + self.stack_bytes,
        }
    }

    /// Searches from `images`, to which `path` leads.
    fn explore(
        &mut self,
        space: &mut Space,
        images: Vec<Image>,
        path: impl FnOnce(&mut Space) -> Result<Path, Halt>,
        limits: &mut Limits,
        outer: Progress,
    ) -> Result<Option<Run>, Stop> {
        let mut found = Ok(None);
        for image in images {
            found = self.enter(space, None, image);
            while let (Ok(None), Some(top)) = (&found, self.stack.last_mut()) {
                match top.successors.pop() {
                    Some((step, image)) => found = self.enter(space, Some(step), image),
                    None => self.leave(),
                }
                limits.spend(2, || self.progress(outer))?;
            }
            if !matches!(found, Ok(None)) {
                break;
            }
        }
        match found {
            Ok(Some(ending)) => {
                let path = path(space)?;
                let run = self.run(space, &path, ending)?;
                Ok(Some(run.ok_or_else(|| untimed(space, "that decides the query"))?))
            }
            Err(Stop::Halt(Halt::Error(error))) => {
                let (path, failed) = (path(space)?, space.taking.map(|at| space.moves[at].clone()));
                let run = up_to(self.timeline(&mut space.semantics, &path)?, failed.as_ref())?;
                let run = run.ok_or_else(|| untimed(space, &format!("to an error ({error})")))?;
                Err(Stop::Error(Box::new(Finding { diagnostic: *error, run })))
            }
            found => found.map(|_| None),
        }
    }

    /// Pushes a frame unless nothing is to be found there, and tells if the stack is now a
    /// maximal run. A loop's `from` counts the moves on the stack.
    fn enter(
        &mut self,
        space: &mut Space,
        step: Option<Move>,
        image: Image,
    ) -> Result<Option<Ending>, Stop> {
        if space.is_approximate {
            return Err(Halt::limit("liveness cannot be decided with stopwatches").into());
        }
        let state = self.states.number(&image.words);
        if self.finished.covers(state, &image.summary) {
            return Ok(None);
        }
        self.on_stack.resize(self.on_stack.len().max(state as usize + 1), None);
        let below = self.on_stack[state as usize].replace(self.stack.len() as u32);
        space.unpack(
            &image.words,
            |summary| summary.copy_from_slice(&image.summary),
            &mut self.current,
        );
        // What got from a zone to a larger one can be done again from there.
        let is_within = |&at: &u32| {
            self.stack[at as usize].summary.iter().zip(&image.summary).all(|(old, new)| old <= new)
        };
        let repeated =
            std::iter::successors(below, |&at| self.stack[at as usize].below).find(is_within);
        let size =
            size_of::<Frame>() + size_of_val(&image.summary[..]) + size_of_val(&image.words[..]);
        self.stack.push(Frame {
            step,
            state,
            summary: image.summary,
            below,
            successors: Vec::new(),
            bytes: 0,
        });
        self.visited += 1;
        if let Some(from) = repeated {
            return Ok(Some(Ending::Loops { from: from as usize }));
        }
        for ending in [Ending::Waits, Ending::Deadlocks] {
            let Unpacked { state, zone } = &self.current;
            let admit = &mut |tested: &[_]| space.abstraction.admit(tested);
            if !ends(&mut space.semantics, self.avoided, ending, state, zone, admit)?.is_empty() {
                return Ok(Some(ending));
            }
        }
        let mut successors = Vec::new();
        space.expand(&self.current, Some(self.avoided), |_, step, image| {
            successors.push((step.clone(), image.clone()))
        })?;
        successors.reverse();
        if let Some(top) = self.stack.last_mut() {
            (top.bytes, top.successors) = (size * (1 + successors.len()), successors);
            self.stack_bytes += top.bytes;
        }
        Ok(None)
    }

    fn leave(&mut self) {
        if let Some(frame) = self.stack.pop() {
            self.on_stack[frame.state as usize] = frame.below;
            self.stack_bytes -= frame.bytes;
            self.finished.insert(frame.state, &frame.summary, 0, &mut Vec::new());
        }
    }

    /// Along `path`, and then along the stack.
    fn timeline<'s>(
        &self,
        semantics: &'s mut Semantics,
        path: &Path,
    ) -> Result<Timeline<'s>, Halt> {
        let mut timeline = match self.cause {
            None => Timeline::new(semantics, &path.start),
            Some(cause) => {
                let mut timeline = Timeline::along(semantics, &path.start, &path.moves)?;
                timeline.keep(exactly(cause))?;
                timeline
            }
        };
        self.follow(&mut timeline, &self.stack)?;
        Ok(timeline)
    }

    fn follow(&self, timeline: &mut Timeline, frames: &[Frame]) -> Result<(), Halt> {
        frames.iter().try_for_each(|frame| {
            frame.step.iter().try_for_each(|step| timeline.take(step))?;
            timeline.wait_outside(exactly(self.avoided))
        })
    }

    fn run(&self, space: &mut Space, path: &Path, ending: Ending) -> Result<Option<Run>, Halt> {
        let mut timeline = self.timeline(&mut space.semantics, path)?;
        let Ending::Loops { from } = ending else {
            timeline.keep(|semantics, state, zone| {
                ends(semantics, self.avoided, ending, state, zone, &mut |_| Ok(()))
            })?;
            return Ok(timeline.run()?.map(|run| Run { ending, ..run }));
        };
        (1..TURNS).try_for_each(|_| self.follow(&mut timeline, &self.stack[from + 1..]))?;
        Ok(timeline.run()?.map(|mut run| {
            run.steps.truncate(path.moves.len() + self.stack.len() - 1);
            let end = run.steps.last().map_or(0, |step| step.time);
            Run { end, ending: Ending::Loops { from: path.moves.len() + from }, ..run }
        }))
    }
}

/// The valuations of `zone` at which a run can end in this way, with `avoided` never to hold.
fn ends<E: From<Halt>>(
    semantics: &mut Semantics,
    avoided: &Formula,
    ending: Ending,
    state: &[i64],
    zone: &Dbm,
    tested: &mut impl FnMut(&[tioco_zones::Constraint]) -> Result<(), E>,
) -> Result<Federation, E> {
    let mut rules = DelayRules::default();
    semantics.delay_rules(state, &mut rules)?;
    let delays = rules.delays(zone);
    let mut ends = Federation::empty(zone.dim());
    match ending {
        Ending::Waits => ends.extend(delays.iter().filter_map(|delay| delay.endless())),
        _ => ends = holding(semantics, &Formula::Deadlocked(true), state, zone, tested)?,
    }
    for delay in &delays {
        if ends.is_empty() {
            break;
        }
        for region in holding(semantics, avoided, state, &delay.to, tested)? {
            delay.reaching(&region.constraints()).inspect(|doomed| ends.subtract_zone(doomed));
        }
    }
    Ok(ends)
}
