//! Looking past the horizon: what a tester can send, and when.

use tioco_model::{Message, Nanos};
use tioco_zones::{Constraint, Dbm};

use super::search::{Ending, Node, Scope, Unseen};
use super::{Estimate, Role, Times};
use crate::Halt;
use crate::semantics::{Breadth, EdgeId, Move, Window};

/// A forecast stops early once it has about this many nodes more than the frontier suggests.
const FORECAST: usize = 48;

/// The states over a stretch of the future, once every pending event has happened.
#[derive(Clone, Debug, Default)]
pub struct Outlook {
    nodes: Vec<Node>,
    /// How far it looks, which may be less than was asked.
    pub until: Nanos,
    /// The last time that the model can reach in it, if any.
    pub latest: Option<Nanos>,
}

/// One state of an [`Outlook`], with the valuations that it goes through.
#[derive(Clone, Copy)]
pub struct Prospect<'a> {
    pub state: &'a [i64],
    zone: &'a Dbm,
}

impl Outlook {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    pub fn get(&self, index: usize) -> Prospect<'_> {
        Prospect { state: &self.nodes[index].state, zone: &self.nodes[index].zone }
    }

    pub fn iter(&self) -> impl Iterator<Item = Prospect<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }
}

impl Prospect<'_> {
    /// The least value of each of the model's clocks; together they lie in the zone's closure.
    pub fn first_clocks(&self) -> impl Iterator<Item = i64> {
        (0..self.zone.dim() - 1).map(|clock| -self.zone.at(0, clock).value())
    }
}

#[derive(Clone, Debug, Default)]
pub struct InputTimes {
    /// When some state takes the message.
    pub taken: Times,
    /// When some state of a specification does not.
    pub refused: Times,
}

impl Estimate {
    /// Fills `outlook` with the states from `from` to `until`, if nothing more is sent.
    pub fn look_ahead(
        &mut self,
        (from, until): (Nanos, Nanos),
        unseen: Unseen,
        outlook: &mut Outlook,
    ) -> Result<(), Halt> {
        self.seed(from);
        let scope = Scope {
            pending: &self.run.pending,
            until,
            unseen,
            enough: FORECAST + 4 * (self.run.frontier.len() + self.run.pending.len()),
            max_nodes: self.max_states,
            from: if unseen == Unseen::Never { from } else { until },
            demands_inputs: false,
            coverage: None,
        };
        let Ending::Complete(until) = self.search.run(&mut self.semantics, scope)? else {
            unreachable!("a forecast demands no inputs")
        };
        outlook.nodes.clear();
        let is_up_to_date = |node: &Node| self.run.pending.next(&node.taken).next().is_none();
        self.search.harvest(Window::between(from, until), is_up_to_date, &mut outlook.nodes);
        outlook.until = until;
        outlook.latest =
            outlook.nodes.iter().filter_map(|node| self.search.times(&node.zone).last()).max();
        Ok(())
    }

    /// When a message can be sent. Only the moves that are `wanted` count as taking it.
    pub fn times_for(
        &mut self,
        outlook: &Outlook,
        message: &Message,
        wanted: impl Fn(&Move) -> bool,
    ) -> Result<InputTimes, Halt> {
        let (semantics, search) = (&mut self.semantics, &mut self.search);
        let mut times = InputTimes::default();
        for node in &outlook.nodes {
            semantics.moves_with(&node.state, message, &mut search.moves)?;
            let moves = std::mem::take(&mut search.moves);
            let mut is_total = false;
            for step in moves.iter().filter(|step| wanted(step)) {
                is_total |= Self::add_times(semantics, search, node, step, &mut times.taken)?;
            }
            search.moves = moves;
            if self.role == Role::Specification && !is_total {
                for zone in search.refusals(semantics, &node.state, &node.zone)? {
                    times.refused.add_window(search.times(&zone));
                }
            }
        }
        Ok(times)
    }

    /// When the model can show an output that is `wanted`.
    pub fn output_times(
        &mut self,
        outlook: &Outlook,
        wanted: impl Fn(usize) -> bool,
    ) -> Result<Times, Halt> {
        let (semantics, search) = (&mut self.semantics, &mut self.search);
        let (mut times, mut moves) = (Times::default(), std::mem::take(&mut search.moves));
        for node in &outlook.nodes {
            semantics.own_moves(&node.state, Breadth::Representative, &mut moves)?;
            moves.retain(|step| {
                let action = semantics.action_of(step.sync);
                action.is_some_and(|action| {
                    semantics.network().actions[action].is_visible() && wanted(action)
                })
            });
            for zone in moves.iter().filter_map(|step| step.within(&node.zone)) {
                times.add_window(search.times(&zone));
            }
        }
        search.moves = moves;
        Ok(times)
    }

    /// Says whether the move can be taken throughout the node.
    fn add_times(
        semantics: &mut crate::semantics::Semantics,
        search: &mut super::Search,
        node: &Node,
        step: &Move,
        times: &mut Times,
    ) -> Result<bool, Halt> {
        let Some(guarded) = step.within(&node.zone) else { return Ok(false) };
        semantics.fire(&node.state, step, &mut search.effect)?;
        let mut is_total = false;
        for invariant in &search.effect.invariant {
            let mut zone = guarded.clone();
            if zone.constrain_all(&search.effect.before(invariant)) {
                times.add_window(search.times(&zone));
                is_total |= zone == node.zone;
            }
        }
        Ok(is_total)
    }

    /// When a prospect can satisfy a clause.
    pub fn times_of(&self, prospect: Prospect, clause: &[Constraint]) -> Option<Window> {
        let mut zone = prospect.zone.clone();
        zone.constrain_all(clause).then(|| self.search.times(&zone))
    }

    /// When a clock of the prospect was zero, had it run all along.
    pub fn zero_times(&self, prospect: Prospect, clock: usize) -> Window {
        let (zone, now) = (prospect.zone, self.search.now);
        Window { opens: zone.at(clock, now), closes: zone.at(now, clock) }
            .shifted(self.search.origin)
    }

    /// Adds the times at which a clock of the prospect reaches a bound in a guard of `edges`.
    pub fn landmarks(&mut self, prospect: Prospect, edges: &[EdgeId], times: &mut Vec<Nanos>) {
        let (now, origin) = (self.search.now, self.search.origin);
        self.semantics.bounds_in(prospect.state, edges, |bound| {
            let (clock, value) = match (bound.left as usize, bound.right as usize) {
                (clock, 0) => (clock, bound.bound.value()),
                (0, clock) => (clock, -bound.bound.value()),
                _ => return,
            };
            let (most_ahead, most_behind) =
                (prospect.zone.at(clock, now), prospect.zone.at(now, clock));
            if !most_ahead.is_infinite() {
                times.push(origin + value - most_ahead.value());
                times.extend(
                    (most_behind.value() != -most_ahead.value())
                        .then(|| origin + value + most_behind.value()),
                );
            }
        });
    }
}
