//! Moving the horizon forward.

use tioco_model::Nanos;
use tioco_zones::{Bound, Dbm};

use super::search::{Ending, Node, Scope, Unseen};
use super::{Estimate, Role, Stop};
use crate::Halt;
use crate::semantics::{NO_BOUND, Window};

/// A long silence full of internal steps is crossed in slices of about this many nodes.
const SLICE: usize = 512;
const MAX_NODES_PER_RECORD: usize = 20_000_000;

/// Brent's search for a frontier that comes back, so that whole periods can be skipped.
struct Recurrence {
    shape: Vec<Node>,
    horizon: Nanos,
    slices: u32,
}

impl Estimate {
    /// The initial states, starting at any time from `first` to `last`.
    pub(super) fn unstarted(&self, first: Nanos, last: Nanos) -> impl Iterator<Item = Node> {
        let (now, during) = (self.search.now, self.search.during(Window::between(first, last)));
        let initial = self.initial.iter().filter(|_| self.run.starts.is_none());
        let others = self.run.starts.iter().flat_map(|starts| starts.iter());
        let initial = initial.map(move |state| (state, Dbm::zero(now + 1)));
        let starts = initial.chain(others.map(|(state, zone)| (state, zone.clone())));
        starts.map(move |(state, mut zone)| {
            zone.free(now);
            zone.constrain_all(&during);
            let goals = self.coverage.of_locations(self.semantics.network(), state);
            let trail = goals.filter(|&goal| !self.coverage.is_covered(goal)).collect();
            Node { state: state.clone(), zone, taken: self.run.pending.start(), trail }
        })
    }

    /// Queues the frontier for a search up to `until`, and the starts that are still possible.
    pub(super) fn seed(&mut self, until: Nanos) {
        let (now, elapsed) = (self.search.now, (until - self.run.horizon).max(0) as u128);
        let drift = (elapsed * u128::from(self.run.timing.tolerance.drift_ppm.min(1_000_000)))
            .div_ceil(1_000_000) as i64;
        let blurred =
            self.search.during(Window::between(self.run.horizon - drift, self.run.horizon + drift));
        let mut waiting = std::mem::take(&mut self.search.waiting);
        waiting.extend(self.run.frontier.iter().cloned());
        waiting.extend(self.run.point.iter().map(|point| self.node_of(point)));
        for node in waiting.iter_mut().filter(|_| drift > 0) {
            node.zone.free(now);
            node.zone.constrain_all(&blurred);
        }
        if self.run.horizon < self.run.timing.start.1 {
            waiting.extend(self.unstarted(self.run.horizon, self.run.timing.start.1));
        }
        self.search.waiting = waiting;
    }

    /// Explores up to `until`, or a slice of the way, and says how far.
    fn explore(&mut self, until: Nanos, unseen: Unseen, enough: usize) -> Result<Nanos, Stop> {
        self.seed(until);
        self.search.is_guessing = self.run.starts.is_some() || self.search.max_lost > 0;
        let scope = Scope {
            pending: &self.run.pending,
            until,
            unseen,
            enough,
            max_nodes: self.max_states,
            from: self.run.horizon,
            demands_inputs: self.role == Role::Specification,
            coverage: Some(&mut self.coverage),
        };
        match self.search.run(&mut self.semantics, scope)? {
            Ending::Complete(reached) => Ok(reached),
            Ending::Unspecified(tag, node) => Err(self.unspecified(tag, &node)),
        }
    }

    pub(super) fn advance(&mut self, target: Nanos) -> Result<(), Stop> {
        let (mut work, mut recurrence) = (0, None);
        loop {
            let reached = self.explore(
                target,
                Unseen::Never,
                SLICE + 4 * (self.run.frontier.len() + self.run.pending.len()),
            )?;
            work += self.search.found_count();
            self.cut_at(reached)?;
            if reached == target {
                self.settle();
                return Ok(());
            }
            if work > MAX_NODES_PER_RECORD {
                let reason = format!(
                    "more than {MAX_NODES_PER_RECORD} internal steps fit between two events"
                );
                return Err(Halt::limit(reason).into());
            }
            self.skip_periods(&mut recurrence, target);
        }
    }

    /// Makes the nodes found at `time` the frontier.
    fn cut_at(&mut self, time: Nanos) -> Result<(), Stop> {
        let (pending, instant) = (&self.run.pending, Window::between(time, time));
        // Where order is certain, nothing can slip in before an event that is due.
        let is_overdue = |node: &Node| {
            pending.is_ordered()
                && pending.next(&node.taken).any(|(_, event)| event.window.closes <= instant.closes)
        };
        self.run.frontier.clear();
        self.search.harvest(instant, |node| !is_overdue(node), &mut self.run.frontier);
        let may_start_later = time < self.run.timing.start.1
            && pending.events().all(|event| event.window.closes > instant.closes);
        if self.run.frontier.is_empty() && !may_start_later {
            return Err(self.unexplained());
        }
        self.run.horizon = time;
        self.normalise();
        Ok(())
    }

    /// Gives one value to each clock that no longer matters, and merges what then coincides.
    fn normalise(&mut self) {
        let ceilings = &mut self.search.ceilings;
        for Node { state, zone, .. } in &mut self.run.frontier {
            self.semantics.clock_bounds().ceilings(state, ceilings);
            for (clock, &ceiling) in ceilings.iter().enumerate().skip(1) {
                let is_beyond = || {
                    ceiling
                        < zone.at(0, clock).value().saturating_neg()
                            + i64::from(zone.at(0, clock).is_strict())
                };
                if ceiling == NO_BOUND || is_beyond() {
                    zone.reset(clock, ceiling + 1);
                }
            }
        }
        if self.run.frontier.len() > 1 {
            self.run.frontier.sort_by(|a, b| (&a.state, &a.taken).cmp(&(&b.state, &b.taken)));
            let mut kept = 0;
            for index in 0..self.run.frontier.len() {
                let (earlier, later) = self.run.frontier.split_at_mut(index);
                let node = &later[0];
                let mut alike = earlier[..kept]
                    .iter_mut()
                    .rev()
                    .take_while(|own| own.state == node.state && own.taken == node.taken);
                match alike.find_map(|own| own.zone.try_merge(&node.zone).then_some(own)) {
                    Some(own) => own.trail.retain(|goal| node.trail.contains(goal)),
                    None => {
                        self.run.frontier.swap(kept, index);
                        kept += 1;
                    }
                }
            }
            self.run.frontier.truncate(kept);
        }
    }

    /// Books what all states agree on, and switches to a point if there is only one.
    pub(super) fn settle(&mut self) {
        // A start that is still to come has taken nothing.
        let may_start_later = self.run.horizon < self.run.timing.start.1
            && self
                .run
                .pending
                .events()
                .all(|event| event.window.closes > Bound::le(self.run.horizon));
        if !may_start_later {
            self.run.timing.start.1 = self.run.timing.start.1.min(self.run.horizon);
            let cursors = self.run.frontier.iter().map(|node| &node.taken);
            self.run.settled = self.run.pending.settle(cursors).unwrap_or(self.run.settled);
            cover_common(&mut self.coverage, self.run.frontier.iter());
            for node in self.run.frontier.iter_mut().filter(|node| !node.trail.is_empty()) {
                node.trail.retain(|goal| !self.coverage.is_covered(*goal));
            }
            if self.run.starts.is_some() && self.is_certain() {
                self.run.starts = None;
            }
            self.enter_point();
        }
        self.run.backlog = self.run.pending.len();
    }

    fn skip_periods(&mut self, recurrence: &mut Option<Recurrence>, target: Nanos) {
        let now = self.search.now;
        let timeless = |node: &Node| {
            let mut node = node.clone();
            node.zone.reset(now, 0);
            node
        };
        let shape: Vec<_> = self.run.frontier.iter().map(timeless).collect();
        let slices = recurrence.as_ref().map_or(0, |seen| seen.slices) + 1;
        match recurrence {
            Some(seen) if seen.shape == shape && self.run.horizon >= self.run.timing.start.1 => {
                let quiet_until = self
                    .run
                    .pending
                    .events()
                    .map(|event| event.window.first() - 1)
                    .fold(target, Nanos::min);
                let period = self.run.horizon - seen.horizon;
                self.run.horizon += (quiet_until - self.run.horizon).max(0) / period * period;
                let value = self.run.horizon - self.search.origin;
                self.run.frontier.iter_mut().for_each(|node| node.zone.reset(now, value));
                *recurrence = None;
            }
            Some(seen) if !slices.is_power_of_two() => seen.slices = slices,
            _ => *recurrence = Some(Recurrence { shape, horizon: self.run.horizon, slices }),
        }
    }

    /// Past the horizon, silence proves nothing; but the outputs that were read must be possible.
    pub(super) fn drain(&mut self) -> Result<(), Stop> {
        let Some(last) = self.run.pending.events().map(|event| event.window.closes.value()).max()
        else {
            return Ok(());
        };
        let unseen = if self.run.pending.has_several_connections() {
            Unseen::Anywhere
        } else {
            Unseen::Never
        };
        self.explore(last, unseen, usize::MAX)?;
        if !self.search.found().any(|node| self.run.pending.has_heard_all(&node.taken)) {
            return Err(self.unexplained());
        }
        let explained =
            self.search.found().filter(|node| self.run.pending.has_heard_all(&node.taken));
        cover_common(&mut self.coverage, explained);
        Ok(())
    }
}

fn cover_common<'a>(
    coverage: &mut crate::coverage::Coverage,
    nodes: impl Iterator<Item = &'a Node> + Clone,
) {
    for &goal in nodes.clone().next().iter().flat_map(|first| &first.trail) {
        if nodes.clone().all(|node| node.trail.contains(&goal)) {
            coverage.cover(goal);
        }
    }
}
