//! The definitions of deadlines and conformance, taken literally on a fine grid of time.

use hashbrown::{HashMap, HashSet};

use crate::random_model::{Edge, LARGEST, Label, Mark, Part};

/// The grid, in milliseconds. Nothing changes between two of its points, so the odd millisecond
/// stands for all that lies between.
const TICK: i64 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    pub time: i64,
    pub label: Label,
    pub value: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Judgement {
    Accepted,
    Unspecified,
    Rejected,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Local {
    location: usize,
    variable: i64,
    clocks: [i64; 2],
}

type State = [Local; 2];

impl Local {
    fn later(mut self, delay: i64) -> Self {
        self.clocks = self.clocks.map(|clock| (clock + delay).min(LARGEST + TICK));
        self
    }

    fn enables(self, edge: &Edge, value: i64) -> bool {
        edge.source == self.location && edge.guard.holds(&self.clocks, self.variable, value)
    }

    fn is_legal(self, part: &Part) -> bool {
        part.invariants[self.location].holds(&self.clocks, self.variable, 0)
    }

    /// Whether it can wait for `delay`, which is one tick or half of one.
    fn can_wait(self, part: &Part, delay: i64) -> bool {
        let is_open = |local: Self, edge: &Edge| (0..3).any(|value| local.enables(edge, value));
        let is_ahead = |from: i64, group: &[&Edge]| {
            (from..=LARGEST + TICK)
                .any(|delay| group.iter().any(|edge| is_open(self.later(delay), edge)))
        };
        let marked = |mark| {
            part.edges.iter().filter(move |edge| edge.mark == mark && edge.source == self.location)
        };
        let mut groups =
            marked(Mark::Delayable).map(|edge| vec![edge]).chain([marked(Mark::Either).collect()]);
        (1..=delay).all(|delay| self.later(delay).is_legal(part))
            && !marked(Mark::Eager)
                .any(|edge| (0..=1).any(|delay| is_open(self.later(delay), edge)))
            && groups.all(|group| is_ahead(delay, &group) || !is_ahead(0, &group))
    }
}

fn successors(system: &[Part], state: State, label: Label, value: i64) -> Vec<State> {
    let movers: Vec<Vec<usize>> = match label {
        Label::Ask | Label::Pass => vec![(0..system.len()).collect()],
        Label::Tell => vec![vec![0]],
        Label::Ping => vec![vec![system.len() - 1]],
        Label::Tau => (0..system.len()).map(|part| vec![part]).collect(),
    };
    let step = |states: Vec<State>, &part: &usize| {
        let edges = || {
            system[part]
                .edges
                .iter()
                .filter(|edge| edge.label == label && state[part].enables(edge, value))
        };
        let take = |mut next: State, edge: &Edge| {
            let local = &mut next[part];
            local.location = edge.target;
            edge.reset.into_iter().for_each(|clock| local.clocks[clock] = 0);
            if edge.writes {
                local.variable = if label.has_value() { value } else { (local.variable + 1) % 3 };
            }
            local.is_legal(&system[part]).then_some(next)
        };
        states
            .into_iter()
            .flat_map(|next| edges().filter_map(move |edge| take(next, edge)))
            .collect()
    };
    movers.iter().flat_map(|parts| parts.iter().fold(vec![state], step)).collect()
}

/// Judges the events and the silence up to `end`. An input arrives within `latency` after its
/// time, and an output left within `latency` before its time.
pub fn judge(system: &[Part], events: &[Event], latency: i64, end: i64) -> Judgement {
    let is_input = |event: &Event| event.label == Label::Ask;
    let window = |event: &Event| {
        if is_input(event) {
            (event.time, event.time + latency)
        } else {
            (event.time - latency, event.time)
        }
    };
    // Only an output may come before an event on an earlier line, and only before an input.
    let may_come = |taken: u32, index: usize| {
        let is_passed =
            |earlier: usize| latency > 0 && !is_input(&events[index]) && is_input(&events[earlier]);
        taken >> index & 1 == 0
            && (0..index).all(|earlier| taken >> earlier & 1 == 1 || is_passed(earlier))
    };

    let mut known = HashMap::new();
    let mut can_wait = |state: State, delay: i64| {
        let mut parts = system.iter().zip(state).enumerate();
        parts.all(|(index, (part, local))| {
            *known.entry((index, local, delay)).or_insert_with(|| local.can_wait(part, delay))
        })
    };

    let mut present: HashSet<_> = HashSet::from([(State::default(), 0u32)]);
    for now in (0..=end).step_by(TICK as usize) {
        let mut waiting: Vec<_> = present.iter().copied().collect();
        let mut input_met = false;
        while let Some((state, taken)) = waiting.pop() {
            let internal: Vec<_> = [Label::Tau, Label::Pass]
                .into_iter()
                .flat_map(|label| successors(system, state, label, 0))
                .collect();
            let mut found: Vec<_> = internal.iter().map(|&next| (next, taken)).collect();
            for (index, event) in events.iter().enumerate() {
                if may_come(taken, index) && window(event).0 <= now {
                    let next = successors(system, state, event.label, event.value);
                    if is_input(event)
                        && next.is_empty()
                        && (internal.is_empty() || can_wait(state, 1))
                    {
                        return Judgement::Unspecified;
                    }
                    input_met |= is_input(event) && next.is_empty();
                    found.extend(next.into_iter().map(|next| (next, taken | 1 << index)));
                }
            }
            waiting.extend(found.into_iter().filter(|&new| present.insert(new)));
        }
        let is_in_time = |taken: u32| {
            events
                .iter()
                .enumerate()
                .all(|(index, event)| taken >> index & 1 == 1 || window(event).1 > now)
        };
        let most = present.iter().map(|(_, taken)| taken.count_ones()).max();
        let is_stuck_at_input = input_met
            && present.iter().any(|&(_, taken)| {
                let next = (0..events.len())
                    .find(|&index| may_come(taken, index) && window(&events[index]).0 <= now);
                Some(taken.count_ones()) == most
                    && next.is_some_and(|index| is_input(&events[index]))
            });
        present
            .retain(|&(state, taken)| is_in_time(taken) && (now == end || can_wait(state, TICK)));
        if present.is_empty() {
            return if is_stuck_at_input { Judgement::Unspecified } else { Judgement::Rejected };
        }
        present = present
            .into_iter()
            .map(|(state, taken)| (state.map(|local| local.later(TICK)), taken))
            .collect();
    }
    Judgement::Accepted
}
