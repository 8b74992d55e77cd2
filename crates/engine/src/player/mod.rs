//! Playing a model as a program: one state, one valuation, and seeded choices.

mod laps;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tioco_model::time::{MAX_DURATION, SECOND};
use tioco_model::{Direction, Message, Nanos, Symbols, Urgency};
use tioco_zones::Bound;

use self::laps::Laps;
use crate::semantics::{Breadth, DelayRules, Effect, Move, Picker, Semantics, Window};
use crate::{Halt, Rng};

/// How many internal steps one wait may hold.
const MAX_INTERNAL_STEPS: u32 = 10_000_000;
/// After this many steps of its own in no time, it takes its time; after many more, it gives up.
const HASTY_STEPS: u32 = 16;
const MAX_INSTANT_STEPS: u32 = 10_000;

/// When a player acts within the window that its model leaves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    Earliest,
    Latest,
    Random,
}

#[derive(Clone)]
pub struct Player {
    semantics: Semantics,
    pace: Pace,
    rng: Rng,
    picker: Picker,
    /// The texts of the symbols that it has made up.
    invented: Symbols,
    state: Vec<i64>,
    clocks: Vec<i64>,
    /// What it will do unless an input comes first; `None` until it has thought about it.
    intent: Option<Intent>,
    /// Its own steps since time last passed or an input came.
    instant_steps: u32,
    steps: u64,
    effect: Effect,
    rules: DelayRules,
}

#[derive(Clone)]
enum Intent {
    Act {
        after: Nanos,
        step: Move,
    },
    /// Nothing, for as long as the model lets time pass.
    Idle,
}

impl Player {
    /// `semantics` counts in nanoseconds.
    pub fn new(semantics: Semantics, pace: Pace, seed: u64) -> Result<Self, Halt> {
        let mut player = Self {
            clocks: vec![0; semantics.network().dimension()],
            semantics,
            pace,
            rng: Rng::seed_from_u64(seed),
            picker: Picker::naming(format!("{seed:x}")),
            invented: Symbols::default(),
            state: Vec::new(),
            intent: None,
            instant_steps: 0,
            steps: 0,
            effect: Effect::default(),
            rules: DelayRules::default(),
        };
        player.reset()?;
        Ok(player)
    }

    pub fn semantics(&self) -> &Semantics {
        &self.semantics
    }

    /// How many steps it has worked out, over all its runs.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    pub fn reset(&mut self) -> Result<(), Halt> {
        self.state = self.semantics.random_initial_state(&mut self.rng)?;
        self.clocks.fill(0);
        self.picker.forget();
        self.instant_steps = 0;
        self.invented = Symbols::default();
        self.intent = None;
        Ok(())
    }

    /// Takes an input, or ignores it if the model does not specify it now. Says which.
    pub fn input(&mut self, input: &Message) -> Result<bool, Halt> {
        self.picker.remember(&self.semantics, input);
        let mut moves = Vec::new();
        self.instant_steps = 0;
        loop {
            self.semantics.moves_with(&self.state, input, &mut moves)?;
            let now = self.windows(&mut moves, Bound::LE_ZERO)?;
            if let Some((step, _)) = now.choose(&mut self.rng) {
                self.take(step)?;
                return Ok(true);
            }
            // An internal step that is due may lead to where the input is specified.
            match self.intent()? {
                Intent::Act { after: 0, step } if self.output_of(&step).is_none() => {
                    self.take(&step)?
                }
                _ => return Ok(false),
            }
        }
    }

    /// How long until its next output or internal step, unless an input comes first.
    pub fn next_step_in(&mut self) -> Result<Option<Nanos>, Halt> {
        Ok(match self.intent()? {
            Intent::Act { after, .. } => Some(after),
            Intent::Idle => None,
        })
    }

    /// Lets time pass up to its first output, which it gives with the delay.
    pub fn wait(
        &mut self,
        at_most: Nanos,
        symbols: &mut Symbols,
    ) -> Result<Option<(Nanos, Message)>, Halt> {
        let (mut waited, mut laps) = (0, Laps::default());
        for _ in 0..MAX_INTERNAL_STEPS {
            let left = at_most - waited;
            match self.intent()? {
                Intent::Act { after, step } if after <= left => {
                    self.pass(after);
                    waited += after;
                    self.take(&step)?;
                    if let Some(output) = self.output_of(&step) {
                        self.picker.remember(&self.semantics, &output);
                        for text in
                            output.values.iter().filter_map(|&value| self.invented.text(value))
                        {
                            symbols.intern(text);
                        }
                        return Ok(Some((waited, output)));
                    }
                    waited += laps.skip(self, waited, at_most);
                }
                Intent::Idle if self.rules.longest_delay(&self.clocks) < Bound::le(left) => {
                    return Err(Halt::limit(
                        "the model has come to where it can neither act nor wait",
                    ));
                }
                _ => {
                    self.pass(left);
                    return Ok(None);
                }
            }
        }
        Err(Halt::limit(format!(
            "the model took {MAX_INTERNAL_STEPS} internal steps without an output"
        )))
    }

    /// Goes to where another player is, whose network has the same slots and clocks.
    pub fn copy_state(&mut self, other: &Self) {
        self.state.clone_from(&other.state);
        self.clocks.clone_from(&other.clocks);
        (self.intent, self.instant_steps) = (None, 0);
    }

    /// For a caller that makes the choices itself: the longest that it may wait.
    pub fn longest_delay(&mut self) -> Result<Bound, Halt> {
        self.semantics.delay_rules(&self.state, &mut self.rules)?;
        Ok(self.rules.longest_delay(&self.clocks))
    }

    /// The moves with this message, or else its own moves, that it can take within `longest`.
    pub fn options(
        &mut self,
        message: Option<&Message>,
        longest: Bound,
    ) -> Result<Vec<(Move, Window)>, Halt> {
        let mut moves = Vec::new();
        match message {
            Some(message) => self.semantics.moves_with(&self.state, message, &mut moves)?,
            None => self.semantics.own_moves(&self.state, Breadth::Representative, &mut moves)?,
        }
        self.windows(&mut moves, longest)
    }

    /// Lets time pass, whether or not the model allows it.
    pub fn pass(&mut self, delay: Nanos) {
        if delay > 0 {
            self.instant_steps = 0;
        }
        for (clock, value) in self.clocks.iter_mut().enumerate().skip(1) {
            if !self.rules.stopped.contains(&clock) {
                *value = value.saturating_add(delay).min(2 * MAX_DURATION);
            }
        }
        if let Some(Intent::Act { after, .. }) = &mut self.intent {
            *after -= delay;
        }
    }

    pub fn take(&mut self, step: &Move) -> Result<(), Halt> {
        self.steps += 1;
        self.instant_steps += 1;
        if self.instant_steps > MAX_INSTANT_STEPS {
            return Err(Halt::limit(format!(
                "the model took {MAX_INSTANT_STEPS} steps in no time"
            )));
        }
        self.semantics.fire(&self.state, step, &mut self.effect)?;
        std::mem::swap(&mut self.state, &mut self.effect.state);
        self.effect.reset_point(&mut self.clocks);
        self.intent = None;
        Ok(())
    }

    pub fn output_of(&self, step: &Move) -> Option<Message> {
        let action = self.semantics.action_of(step.sync)?;
        let is_output = self.semantics.network().actions[action].direction == Direction::Output;
        is_output.then(|| Message { action, values: step.values.clone() })
    }

    fn intent(&mut self) -> Result<Intent, Halt> {
        let intent = match self.intent.take() {
            Some(intent) => intent,
            None => self.think()?,
        };
        Ok(self.intent.insert(intent).clone())
    }

    fn think(&mut self) -> Result<Intent, Halt> {
        self.semantics.delay_rules(&self.state, &mut self.rules)?;
        if !self.rules.stopped.is_empty() {
            return Err(Halt::limit("a model with stopwatches cannot be played"));
        }
        let longest = self.rules.longest_delay(&self.clocks);
        let mut moves = Vec::new();
        self.semantics.own_moves(&self.state, Breadth::Representative, &mut moves)?;
        let mut options = Vec::new();
        for step in moves {
            options.extend(self.with_any_values(step, longest)?);
        }
        let Some((step, window)) = options.choose(&mut self.rng).cloned() else {
            return Ok(Intent::Idle);
        };

        let (first, last) = (window.first(), window.last());
        let is_optional =
            longest.is_infinite() && self.semantics.edge(step.edges[0]).urgency == Urgency::Lazy;
        let unhurried = last.unwrap_or(first + self.patience());
        let after = match self.pace {
            // Taken at once each time, a loop would stop time.
            _ if self.instant_steps > HASTY_STEPS => unhurried,
            _ if is_optional => self.rng.random_range(first..=unhurried),
            Pace::Earliest => first,
            Pace::Latest => unhurried,
            Pace::Random => match self.rng.random_range(0..8) {
                0 => first,
                1 => unhurried,
                _ => self.rng.random_range(first..=unhurried),
            },
        };
        Ok(Intent::Act { after, step })
    }

    /// Replaces the values that stand for a class by any with which the edge is open.
    fn with_any_values(&mut self, step: Move, longest: Bound) -> Result<Vec<(Move, Window)>, Halt> {
        let chooses = self.semantics.edge(step.edges[0]).sends.iter().any(Option::is_none);
        if let Some(action) = self.semantics.action_of(step.sync).filter(|_| chooses) {
            let mut moves = Vec::new();
            for _ in 0..8 {
                let (at, edge) = ((&self.state[..], &self.clocks[..]), (step.sync, step.edges[0]));
                let Some(values) = self.picker.pick(
                    &mut self.semantics,
                    at,
                    edge,
                    &mut self.invented,
                    &mut self.rng,
                ) else {
                    continue;
                };
                self.semantics.moves_with(&self.state, &Message { action, values }, &mut moves)?;
                let open = self.windows(&mut moves, longest)?;
                if !open.is_empty() {
                    return Ok(open);
                }
            }
        }
        self.windows(&mut vec![step], longest)
    }

    fn windows(
        &mut self,
        moves: &mut Vec<Move>,
        longest: Bound,
    ) -> Result<Vec<(Move, Window)>, Halt> {
        self.semantics.windows((&self.state, &self.clocks), moves, longest, &mut self.effect)
    }

    /// How long it may put off a step that has no deadline.
    pub fn patience(&self) -> Nanos {
        let bounds = self.semantics.clock_bounds().in_state(&self.state);
        let finite = bounds
            .map(|(_, lower, upper)| lower.max(upper))
            .filter(|&bound| (1..=MAX_DURATION).contains(&bound));
        finite.max().unwrap_or(SECOND)
    }
}
