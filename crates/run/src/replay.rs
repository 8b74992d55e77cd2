//! Repeating a script against a program whose answers may differ from the recorded ones.

use rand::SeedableRng;
use tioco_engine::Rng;
use tioco_engine::semantics::EdgeId;
use tioco_model::{Direction, Message, Nanos, Record, Symbols, Trace};

use crate::episode::{End, Episode, Sent};
use crate::forecast::Forecast;
use crate::online::World;
use crate::outcome::doubt;
use crate::script::{Cue, Reply, Script};
use crate::{Finding, Judge, Link, LinkError, Outcome};

/// How many outputs beyond the recorded ones may come before an input is given up.
const MAX_EXTRA_OUTPUTS: usize = 1000;
const MAX_BACKLOG: usize = 32;
pub(crate) const MAX_TRIES: usize = 3;

/// Repeats the choices of a recorded run. `symbols` has the texts in the trace.
pub fn replay(
    judge: &mut Judge,
    link: &mut dyn Link,
    trace: &Trace,
    symbols: &Symbols,
) -> Result<Outcome, LinkError> {
    let script = Script::of(trace, judge);
    let mut world = World::new(judge);
    let mut episode = Episode::new(link, judge);
    episode.symbols.extend(symbols);
    let finding = match perform_undisturbed(&mut episode, &mut world, &script) {
        Err(end) => end.into_finding()?,
        Ok(()) => None,
    };
    let is_input = |message: &&Message| {
        episode.judge.network().actions[message.action].direction == Direction::Input
    };
    let sent = episode.trace.records.iter().filter_map(Record::message).filter(is_input).count();
    let (tally, recorded) = (episode.tally, script.cues.len());
    let unsent = (sent < recorded).then(|| {
        Finding::Open(format!(
            "only {sent} of the {recorded} inputs could be repeated: the program took another way"
        ))
    });
    let doubt = doubt(tally.inputs + tally.outputs, episode.judge.estimate().is_approximate());
    Ok(episode.outcome(finding.or(unsent).or(doubt)))
}

/// Runs the script again for as long as hold-ups hide its verdict, within reason.
pub(crate) fn perform_undisturbed(
    episode: &mut Episode,
    world: &mut World,
    script: &Script,
) -> Result<(), End> {
    let mut tries = 0;
    loop {
        tries += 1;
        match perform(episode, world, script).map_err(|end| episode.reconsider(end)) {
            Err(End::HeldUp(_)) if tries < MAX_TRIES => episode.tally.inconclusive_episodes += 1,
            ending => return ending,
        }
    }
}

/// Runs one episode. An input that the model does not specify at any time is left out.
fn perform(episode: &mut Episode, world: &mut World, script: &Script) -> Result<(), End> {
    episode.start()?;
    let mut performer =
        Performer { episode, world, rng: Rng::seed_from_u64(0), previous: 0, aliases: Vec::new() };
    performer.await_replies(&script.opening)?;
    for cue in &script.cues {
        if performer.send(cue)? {
            performer.await_replies(&cue.replies)?;
        }
    }
    let end = performer.previous + script.tail;
    for _ in 0..MAX_EXTRA_OUTPUTS {
        performer.look()?;
        if episode_wait(performer.episode, end)?.is_none() {
            break;
        }
    }
    // With fewer inputs, the fault may show only once a backlog has been worked off.
    for _ in 0..if performer.episode.link.is_virtual() { MAX_BACKLOG } else { 0 } {
        performer.look()?;
        let Some(deadline) = performer.episode.forecast.deadline() else { break };
        let until = performer.episode.forecast.past(deadline);
        if episode_wait(performer.episode, until)?.is_none() {
            break;
        }
    }
    let patience = if episode.link.is_virtual() {
        Forecast::FAR
    } else {
        script.tail + tioco_model::time::SECOND
    };
    episode.close(episode.link.now() + patience)
}

/// Waits no longer than the models need or allow.
fn episode_wait(episode: &mut Episode, until: Nanos) -> Result<Option<Message>, End> {
    let forecast = &episode.forecast;
    let until = forecast.deadline().map_or(until, |deadline| until.min(forecast.past(deadline)));
    episode.wait(forecast.within_environment(until))
}

struct Performer<'a, 'b> {
    episode: &'a mut Episode<'b>,
    world: &'a mut World,
    rng: Rng,
    /// The time of the last event.
    previous: Nanos,
    /// Recorded values that turned out otherwise, oldest first.
    aliases: Vec<Alias>,
}

struct Alias {
    is_symbol: bool,
    recorded: i64,
    actual: i64,
}

impl Performer<'_, '_> {
    fn look(&mut self) -> Result<(), End> {
        let now = self.episode.link.now();
        Ok(self.episode.forecast.update(self.episode.judge, now, now + Forecast::FAR)?)
    }

    fn await_replies(&mut self, replies: &[Reply]) -> Result<(), End> {
        for reply in replies {
            self.look()?;
            let forecast = &self.episode.forecast;
            let recorded = self.previous + reply.delay + forecast.margins.round_trip();
            let is_allowed =
                |action| reply.output.as_ref().is_some_and(|output| output.action == action);
            let allowed = self
                .episode
                .judge
                .specification
                .output_times(&forecast.specification, is_allowed)?;
            // An output that is allowed may come later this time.
            let until = match (allowed.ranges().last(), forecast.deadline()) {
                (None, _) => recorded,
                (Some(_), Some(deadline)) => forecast.past(deadline),
                (Some(&(_, last)), None) if last < forecast.specification.until => {
                    recorded.max(forecast.past(last))
                }
                (Some(&(first, _)), None) => forecast.past(recorded.max(first) + reply.delay),
            };
            let Some(output) = episode_wait(self.episode, until)? else { break };
            self.previous = self.episode.link.now();
            if let Some(recorded) =
                reply.output.as_ref().filter(|recorded| recorded.action == output.action)
            {
                self.learn(recorded, &output);
            }
        }
        Ok(())
    }

    fn learn(&mut self, recorded: &Message, actual: &Message) {
        let slots = self.episode.judge.network().actions[actual.action].slots();
        for ((slot, &recorded), &actual) in slots.iter().zip(&recorded.values).zip(&actual.values) {
            let is_symbol = slot.symbol.is_some();
            self.aliases.retain(|alias| (alias.is_symbol, alias.recorded) != (is_symbol, recorded));
            // A flag or a variant is no identifier.
            if recorded != actual && slot.hi.abs_diff(slot.lo) > 3 {
                self.aliases.push(Alias { is_symbol, recorded, actual });
            }
        }
    }

    /// Says whether the input was sent.
    fn send(&mut self, cue: &Cue) -> Result<bool, End> {
        let mut planned = None;
        let mut setbacks = 0;
        for _ in 0..MAX_EXTRA_OUTPUTS {
            self.look()?;
            let time = *planned.get_or_insert_with(|| self.planned_time(cue));
            let is_stuck = match self.adapt(cue, time)? {
                Some((time, input)) => match self.episode.send_at(time, &input, setbacks >= 2)? {
                    Sent::Done => {
                        self.previous = self.episode.link.now();
                        return Ok(true);
                    }
                    Sent::Overtaken(_) => false,
                    Sent::Withheld => true,
                },
                // An output that is owed may open the way.
                None => match self.episode.forecast.deadline() {
                    Some(deadline) => {
                        episode_wait(self.episode, self.episode.forecast.past(deadline))
                            .map(|_| true)?
                    }
                    None => return Ok(false),
                },
            };
            setbacks += usize::from(is_stuck);
            if setbacks > 8 {
                break;
            }
        }
        Ok(false)
    }

    fn planned_time(&mut self, cue: &Cue) -> Nanos {
        let (forecast, mut landmarks) = (&self.episode.forecast, Vec::new());
        if !forecast.specification.is_empty() {
            forecast.landmarks(self.episode.judge, 0, &[], &mut landmarks);
        }
        let aimed = cue
            .landmark
            .filter(|aim| aim.among == landmarks.len())
            .map(|aim| landmarks[aim.index] + aim.offset);
        aimed.filter(|&time| time >= forecast.now).unwrap_or(self.previous + cue.delay)
    }

    /// The values and the time nearest to the recorded ones that take the recorded edge, or else any.
    fn adapt(&mut self, cue: &Cue, planned: Nanos) -> Result<Option<(Nanos, Message)>, End> {
        let guesses = self.guesses(&cue.input);
        if let Some(edge) = cue.edge {
            if let Some(found) = self.first_sendable(&guesses, Some(edge), planned)? {
                return Ok(Some(found));
            }
            let solved = self.solved(&guesses[0], edge);
            if let Some(found) = self.first_sendable(&solved, Some(edge), planned)? {
                return Ok(Some(found));
            }
        }
        self.first_sendable(&guesses, None, planned)
    }

    fn first_sendable(
        &mut self,
        inputs: &[Message],
        edge: Option<EdgeId>,
        planned: Nanos,
    ) -> Result<Option<(Nanos, Message)>, End> {
        let forecast = &self.episode.forecast;
        for input in inputs {
            let times = forecast.sending_times(self.episode.judge, input, edge)?;
            let nearest = times
                .ranges()
                .iter()
                .map(|&(first, last)| planned.clamp(first, last))
                .min_by_key(|time| time.abs_diff(planned));
            if let Some(time) = nearest {
                return Ok(Some((time, input.clone())));
            }
        }
        Ok(None)
    }

    /// The recorded input with aliases put in, then with numbers as they were, then shifted alike.
    fn guesses(&mut self, recorded: &Message) -> Vec<Message> {
        let slots = self.episode.judge.network().actions[recorded.action].slots();
        let shift = self
            .aliases
            .iter()
            .rfind(|alias| !alias.is_symbol)
            .map_or(0, |alias| alias.actual - alias.recorded);
        let guess = |number: &dyn Fn(i64, i64) -> i64| {
            let values = slots.iter().zip(&recorded.values).map(|(slot, &value)| {
                let alias = self.aliases.iter().find(|alias| {
                    (alias.is_symbol, alias.recorded) == (slot.symbol.is_some(), value)
                });
                let aliased = alias.map_or(value, |alias| alias.actual);
                let wanted = if slot.symbol.is_some() { aliased } else { number(value, aliased) };
                if (slot.lo..=slot.hi).contains(&wanted) { wanted } else { value }
            });
            Message { action: recorded.action, values: values.collect() }
        };
        let mut guesses = vec![
            guess(&|_, aliased| aliased),
            guess(&|value, _| value),
            guess(&|value, _| value + shift),
        ];
        guesses.dedup();
        guesses.retain(|guess| self.world.semantics.is_well_formed(guess));
        guesses.push(recorded.clone());
        guesses
    }

    /// Inputs that take `edge`, those that change only one slot of `recorded` first.
    fn solved(&mut self, recorded: &Message, edge: EdgeId) -> Vec<Message> {
        let forecast = &self.episode.forecast;
        let at_source = |prospect: &usize| {
            self.world.semantics.is_at_source(forecast.specification.get(*prospect).state, edge)
        };
        let has_environment =
            forecast.environment.as_ref().is_none_or(|outlook| !outlook.is_empty());
        let Some(prospect) =
            (0..forecast.specification.len()).find(at_source).filter(|_| has_environment)
        else {
            return Vec::new();
        };
        self.world.sample(forecast, prospect, None);
        let picks: Vec<_> = (0..4)
            .filter_map(|_| self.world.pick(edge, &mut self.episode.symbols, &mut self.rng))
            .collect();
        let one_slot = |pick: &Message, slot: usize| {
            let mut input = recorded.clone();
            input.values[slot] = pick.values[slot];
            input
        };
        let mixes = picks
            .iter()
            .flat_map(|pick| (0..pick.values.len()).map(move |slot| one_slot(pick, slot)));
        mixes
            .chain(picks.iter().cloned())
            .filter(|input| self.world.semantics.is_well_formed(input))
            .collect()
    }
}
