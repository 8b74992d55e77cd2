//! Confirming a doubt by random runs of the whole system, which reach deeper than a search can.

use hashbrown::HashSet;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tioco_model::time::{MAX_DURATION, SECOND};
use tioco_model::{Diagnostic, Direction, Group, Nanos, Network, Parts};
use tioco_solve::Solver;
use tioco_zones::{Bound, Dbm};

use crate::reach::receptions::Listener;
use crate::reach::time_locks::{describe, has_finished};
use crate::reach::{Finding, Limits, Progress, Run, Step};
use crate::semantics::{Breadth, Clause, DelayRules, EdgeId, Effect, Move, Semantics, Window};
use crate::{Halt, Rng};

/// The most steps of all runs together, times the number of parts.
const MAX_WORK: usize = 100_000_000;
/// How many states may show that time stands still.
const MAX_FROZEN: usize = 4096;

/// A fault of the whole, with the run as the parts that it concerns see it.
pub(super) fn find_fault(
    parts: &Parts,
    suspects: &[usize],
    solver: &Solver,
    limits: &mut Limits,
) -> Result<Option<(Finding, Network)>, Halt> {
    let mut network = parts.network().clone();
    // The description of a time-lock measures with it.
    network.add_clock("time".into(), &parts.network().span);
    let semantics = Semantics::in_nanoseconds(network, solver.clone());
    let group = parts.group(suspects);
    let mut walk = Walk {
        parts,
        listener: Listener::new(&semantics, |_| true),
        semantics,
        among_suspects: Semantics::in_nanoseconds(group.network.clone(), solver.clone()),
        suspects: group,
        rng: Rng::seed_from_u64(0),
        slow: None,
        start: Vec::new(),
        steps: Vec::new(),
        state: Vec::new(),
        clocks: Vec::new(),
    };
    let mut left = (200 + 20 * parts.count().pow(2)).min(MAX_WORK / parts.count());
    for attempt in 1usize.. {
        // Short runs come first and most often, since they make the better traces.
        let length = (4 * parts.count()).saturating_mul(1 << (2 * attempt.trailing_zeros()));
        if let Some((diagnostic, processes)) = walk.run(length.min(left), limits)? {
            return walk.finding(diagnostic, &processes).map(Some);
        }
        left = left.saturating_sub(walk.steps.len().max(16));
        if left == 0 {
            break;
        }
    }
    Ok(None)
}

/// What went wrong, and the processes that had a hand in it.
type Fault = (Diagnostic, Vec<u32>);

struct Walk<'a> {
    parts: &'a Parts<'a>,
    semantics: Semantics,
    listener: Option<Listener>,
    suspects: Group,
    among_suspects: Semantics,
    rng: Rng,
    /// A process that moves only when it must, so that messages pile up before it.
    slow: Option<u32>,
    start: Vec<i64>,
    steps: Vec<(Nanos, Move)>,
    state: Vec<i64>,
    /// The last one is the time.
    clocks: Vec<i64>,
}

impl Walk<'_> {
    fn now(&self) -> Nanos {
        self.clocks[self.clocks.len() - 1]
    }

    fn run(&mut self, length: usize, limits: &mut Limits) -> Result<Option<Fault>, Halt> {
        self.start = self.semantics.random_initial_state(&mut self.rng)?;
        self.state.clone_from(&self.start);
        self.clocks = vec![0; self.semantics.network().dimension()];
        self.steps.clear();
        let (mut rules, mut moves) = (DelayRules::default(), Vec::new());
        for turn in 0..length {
            limits.spend(1 + self.parts.count() / 16, Progress::default)?;
            if turn % (16 + self.parts.count()) == 0 {
                let slow = self.suspects.processes.choose(&mut self.rng).map(|&it| it as u32);
                self.slow = slow.filter(|_| self.rng.random_bool(0.7));
            }
            self.semantics.delay_rules(&self.state, &mut rules)?;
            if !rules.stopped.is_empty() || self.now() > MAX_DURATION / 2 {
                break;
            }
            let allowed = Window { closes: rules.longest_delay(&self.clocks), ..Window::FROM_ZERO };
            let offering = self.listener.as_mut().map_or(&mut self.semantics, |it| &mut it.lenient);
            offering.moves(&self.state, Breadth::Representative, &mut moves)?;
            let window =
                |step: &Move| Window::of_delays(&step.guard, &self.clocks)?.intersection(allowed);
            let options: Vec<_> = moves.iter().filter_map(|it| Some((it, window(it)?))).collect();
            if let Some(fault) = self.time_lock(&options, allowed, turn)? {
                return Ok(Some(fault));
            }
            let Some((step, delay)) = self.choose(&options, allowed) else { break };
            self.clocks[1..].iter_mut().for_each(|clock| *clock += delay);
            if let Some(fault) = step.map(|step| self.take(step)).transpose()?.flatten() {
                return Ok(Some(fault));
            }
        }
        Ok(None)
    }

    /// A delay, and the move after it if there is to be one.
    fn choose<'m>(
        &mut self,
        options: &[(&'m Move, Window)],
        allowed: Window,
    ) -> Option<(Option<&'m Move>, Nanos)> {
        let is_unheard = |step| self.listener.as_ref().is_some_and(|it| it.is_unheard(step));
        let is_slow = |step: &Move| Some(step.edges[0].process) == self.slow;
        let rank = |step| if is_unheard(step) { 0 } else { 1 + u8::from(is_slow(step)) };
        let whole = options.iter().filter(|(_, window)| window.contains(window.first()));
        // An offer that a receiver is let off comes again and again, so it cannot always go first.
        let is_blind = self.rng.random_bool(0.05);
        let mut ranked: Vec<_> =
            whole.map(|it| (if is_blind { 1 } else { rank(it.0) }, it)).collect();
        let best = ranked.iter().map(|&(rank, _)| rank).min()?;
        ranked.retain(|&(rank, _)| rank == best);
        let &(_, &(step, window)) = ranked.choose(&mut self.rng)?;
        let last = |window: Window| window.last().unwrap_or(window.first() + SECOND);
        Some(match (best, self.rng.random_range(0..16)) {
            (1, 0) => (None, last(allowed)),
            (2, _) | (1, 1..4) => (Some(step), last(window)),
            (1, 4..8) => (Some(step), self.rng.random_range(window.first()..=last(window))),
            _ => (Some(step), window.first()),
        })
    }

    /// Takes a move, unless an invariant or a receiver forbids it.
    fn take(&mut self, step: &Move) -> Result<Option<Fault>, Halt> {
        let mut processes: Vec<_> = step.edges.iter().map(|id| id.process).collect();
        let (mut effect, mut clocks) = (Effect::default(), self.clocks.clone());
        if !self.listener.as_ref().is_some_and(|listener| listener.is_unheard(step)) {
            match self.semantics.fire(&self.state, step, &mut effect) {
                Err(Halt::Error(error)) => return Ok(Some((*error, processes))),
                result => result?,
            }
            effect.reset_point(&mut clocks);
            if effect.invariant.iter().any(|clause| holds(clause, &clocks)) {
                self.steps.push((self.now(), step.clone()));
                (self.state, self.clocks) = (effect.state, clocks);
                return Ok(None);
            }
        }
        let Some(listener) = &mut self.listener else { return Ok(None) };
        let refusal = listener.refusal(&mut self.semantics, (&self.state, &self.clocks), step)?;
        processes.extend(refusal.as_ref().map(|&(_, receiver)| receiver));
        Ok(refusal.map(|(diagnostic, _)| (diagnostic, processes)))
    }

    /// Time is locked if it runs out with no step to take, or if the suspects hold it for good.
    fn time_lock(
        &mut self,
        options: &[(&Move, Window)],
        allowed: Window,
        turn: usize,
    ) -> Result<Option<Fault>, Halt> {
        let is_input = |step: &Move| self.semantics.direction(step.sync) == Direction::Input;
        let is_stuck = !allowed.closes.is_infinite()
            && options.iter().all(|(step, _)| is_input(step))
            && !has_finished(&self.semantics, &self.state);
        let is_due = turn < 64 || turn.is_multiple_of(64);
        if !(is_stuck || is_due && allowed.closes == Bound::LE_ZERO && self.are_suspects_frozen()) {
            return Ok(None);
        }
        let (point, timer) = (Dbm::point(&self.clocks), self.clocks.len() - 1);
        let diagnostic = describe(&mut self.semantics, &self.state, point, timer)?;
        let mut holding = Vec::new();
        for process in (0..self.semantics.network().processes.len() as u32).filter(|_| is_stuck) {
            let rules = self.semantics.delay_rules_of(&self.state, process)?;
            holding
                .extend((rules.longest_delay(&self.clocks) == allowed.closes).then_some(process));
        }
        holding.truncate(1);
        Ok(Some((diagnostic, holding)))
    }

    /// Whether no steps of the suspects, with any inputs, get them to where time can pass.
    fn are_suspects_frozen(&mut self) -> bool {
        let clocks = self.suspects.clocks.iter().map(|&clock| self.clocks[clock as usize]);
        let start = (self.suspects.state(&self.state), [0].into_iter().chain(clocks).collect());
        let (mut seen, semantics) = (HashSet::new(), &mut self.among_suspects);
        let mut waiting: Vec<(Vec<i64>, Vec<i64>)> = vec![start];
        let (mut rules, mut moves, mut effect) =
            (DelayRules::default(), Vec::new(), Effect::default());
        while let Some((state, clocks)) = waiting.pop() {
            if !seen.insert((state.clone(), clocks.clone())) {
                continue;
            }
            if seen.len() > MAX_FROZEN
                || has_finished(semantics, &state)
                || semantics.delay_rules(&state, &mut rules).is_err()
                || rules.longest_delay(&clocks) > Bound::LE_ZERO
                || semantics.moves(&state, Breadth::Exact, &mut moves).is_err()
            {
                return false;
            }
            for step in moves.iter().filter(|step| holds(&step.guard, &clocks)) {
                if semantics.fire(&state, step, &mut effect).is_err() {
                    return false;
                }
                let mut clocks = clocks.clone();
                effect.reset_point(&mut clocks);
                if effect.invariant.iter().any(|clause| holds(clause, &clocks)) {
                    waiting.push((effect.state.clone(), clocks));
                }
            }
        }
        true
    }

    fn finding(
        &mut self,
        diagnostic: Diagnostic,
        processes: &[u32],
    ) -> Result<(Finding, Network), Halt> {
        let involved = processes.iter().map(|&process| self.parts.of_process(process as usize));
        let group =
            self.parts.group(&involved.chain(self.suspects.parts.clone()).collect::<Vec<_>>());
        let mut run = Run { start: group.state(&self.start), end: self.now(), ..Run::default() };
        let (mut state, mut effect) = (self.start.clone(), Effect::default());
        let inside = |id: &EdgeId| {
            let process = group.processes.binary_search(&(id.process as usize)).ok()?;
            Some(EdgeId { process: process as u32, ..*id })
        };
        for (time, step) in &self.steps {
            self.semantics.fire(&state, step, &mut effect)?;
            std::mem::swap(&mut state, &mut effect.state);
            if step.edges.iter().any(|id| inside(id).is_some()) {
                let action = self.semantics.action_of(step.sync);
                run.steps.push(Step {
                    time: *time,
                    action: action.and_then(|action| group.actions.binary_search(&action).ok()),
                    values: step.values.clone(),
                    edges: step.edges.iter().filter_map(inside).collect(),
                    state: group.state(&state),
                });
            }
        }
        Ok((Finding { diagnostic, run }, group.network))
    }
}

fn holds(clause: &Clause, clocks: &[i64]) -> bool {
    Window::of_delays(clause, clocks).is_some_and(|window| window.contains(0))
}
