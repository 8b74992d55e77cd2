//! Going through a model by hand: one state and one valuation, with a way back.

use rand::SeedableRng;
use tioco_model::time::MAX_DURATION;
use tioco_model::{Message, Nanos};
use tioco_zones::Bound;

use crate::reach::{Run, Step};
use crate::semantics::{Breadth, DelayRules, Effect, Move, Semantics, Window};
use crate::{Halt, Rng};

pub struct Walk {
    semantics: Semantics,
    /// The start, then where each step or wait has led.
    positions: Vec<Position>,
}

#[derive(Clone)]
pub struct Position {
    pub time: Nanos,
    pub state: Vec<i64>,
    /// Starts with the constant zero.
    pub clocks: Vec<i64>,
    /// The move that led here, unless time did.
    pub step: Option<Move>,
}

impl Walk {
    /// `semantics` counts in nanoseconds. The seed chooses among the initial states.
    pub fn new(mut semantics: Semantics, seed: u64) -> Result<Self, Halt> {
        let state = semantics.random_initial_state(&mut Rng::seed_from_u64(seed))?;
        let clocks = vec![0; semantics.network().dimension()];
        Ok(Self { semantics, positions: vec![Position { time: 0, state, clocks, step: None }] })
    }

    pub fn semantics(&self) -> &Semantics {
        &self.semantics
    }

    pub fn here(&self) -> &Position {
        &self.positions[self.positions.len() - 1]
    }

    pub fn longest_delay(&mut self) -> Result<Bound, Halt> {
        let (here, mut rules) = (self.here().clone(), DelayRules::default());
        self.semantics.delay_rules(&here.state, &mut rules)?;
        if !rules.stopped.is_empty() {
            return Err(Halt::limit("a model with stopwatches cannot be played"));
        }
        Ok(rules.longest_delay(&here.clocks))
    }

    /// The moves that can come next, soonest first, with the delays after which they can. Without
    /// a message, one choice of values stands for all that the guards treat alike.
    pub fn options(&mut self, message: Option<&Message>) -> Result<Vec<(Move, Window)>, Halt> {
        let (here, longest) = (self.here().clone(), self.longest_delay()?);
        let (mut moves, mut effect) = (Vec::new(), Effect::default());
        match message {
            Some(message) => self.semantics.moves_with(&here.state, message, &mut moves)?,
            None => self.semantics.moves(&here.state, Breadth::Representative, &mut moves)?,
        }
        let point = (&here.state[..], &here.clocks[..]);
        let mut options = self.semantics.windows(point, &mut moves, longest, &mut effect)?;
        options.sort_by_key(|(_, window)| window.first());
        Ok(options)
    }

    /// Takes one of the options as soon as it can be taken.
    pub fn take(&mut self, (step, window): &(Move, Window)) -> Result<(), Halt> {
        let (mut next, mut effect) = (self.after(window.first()), Effect::default());
        if next.time > MAX_DURATION {
            return Err(Halt::limit("the run is longer than the limit of nine years"));
        }
        self.semantics.fire(&next.state, step, &mut effect)?;
        effect.reset_point(&mut next.clocks);
        self.positions.push(Position { state: effect.state, step: Some(step.clone()), ..next });
        Ok(())
    }

    /// Says whether the model lets that much time pass.
    pub fn wait(&mut self, delay: Nanos) -> Result<bool, Halt> {
        let next = self.after(delay);
        let is_allowed = Bound::le(delay) <= self.longest_delay()? && next.time <= MAX_DURATION;
        self.positions.extend(is_allowed.then_some(next));
        Ok(is_allowed)
    }

    /// Says whether there was anything to take back.
    pub fn undo(&mut self) -> bool {
        self.positions.len() > 1 && self.positions.pop().is_some()
    }

    pub fn run(&self) -> Run {
        let step = |Position { time, state, step, .. }: &Position| {
            let Move { sync, edges, values, .. } = step.clone()?;
            let action = self.semantics.action_of(sync);
            Some(Step { time: *time, action, values, edges, state: state.clone() })
        };
        let steps = self.positions.iter().filter_map(step).collect();
        let start = self.positions[0].state.clone();
        Run { start, steps, end: self.here().time, ..Run::default() }
    }

    fn after(&self, delay: Nanos) -> Position {
        let mut next =
            Position { time: self.here().time + delay, step: None, ..self.here().clone() };
        next.clocks[1..].iter_mut().for_each(|clock| *clock += delay);
        next
    }
}
