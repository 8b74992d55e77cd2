//! Saying why no state explains a run.

use tioco_model::{ActionId, Direction, Record, Span, Values};
use tioco_zones::{Bound, Dbm};

use super::pending::{Cursor, Pending};
use super::search::{Node, Scope, Unseen};
use super::{Estimate, Role, Stop};
use crate::Halt;
use crate::semantics::{Breadth, Move, NO_BOUND, Window};

const MAX_SHOWN: usize = 8;
/// How many nodes are searched for outputs that were allowed.
const LOOK_AHEAD: usize = 32;

#[derive(Clone, Debug)]
pub struct Violation {
    /// The first record that shows it.
    pub tag: u64,
    pub offence: Offence,
    /// The outputs that the model allowed from there, earliest first.
    pub expected: Vec<Expectation>,
    /// Some of the states that the model could be in.
    pub states: Vec<StateView>,
}

#[derive(Clone, Debug)]
pub enum Offence {
    /// No state allows this event within `window`.
    Unexpected { record: Record, window: Window },
    /// Time went past this bound, which the model sets at `span`.
    Overdue { deadline: Bound, span: Span },
    /// The model allows neither an output nor a delay past this bound, so it is itself at fault.
    TimeLock { deadline: Bound, span: Span },
    /// This input may have arrived where it is not specified, which leaves the program free.
    Unspecified { record: Record },
}

#[derive(Clone, Debug)]
pub struct Expectation {
    pub action: ActionId,
    /// `None` where the model leaves a choice.
    pub values: Option<Values>,
    pub window: Window,
    pub edge: Span,
}

#[derive(Clone, Debug)]
pub struct StateView {
    pub state: Vec<i64>,
    /// The clocks that still matter, with their values.
    pub clocks: Vec<(usize, Window)>,
}

impl Estimate {
    pub(super) fn unspecified(&mut self, tag: u64, node: &Node) -> Stop {
        let event =
            self.run.pending.events().find(|event| event.tag == tag).expect("the input is pending");
        let offence = Offence::Unspecified { record: event.record.clone() };
        let states = vec![self.view(&node.state, &node.zone)];
        Stop::Violation(Box::new(Violation { tag, offence, expected: Vec::new(), states }))
    }

    /// Explains a search in which no node got far enough, by those that took the most events.
    pub(super) fn unexplained(&mut self) -> Stop {
        let most = self.search.found().map(|node| node.taken.total()).max();
        let best: Vec<Node> =
            self.search.found().filter(|node| Some(node.taken.total()) == most).cloned().collect();
        match self.violation(&best) {
            Ok(violation) => Stop::Violation(Box::new(violation)),
            Err(halt) => Stop::Halt(halt),
        }
    }

    fn violation(&mut self, best: &[Node]) -> Result<Violation, Halt> {
        let met = best.iter().flat_map(|node| {
            let events = self.run.pending.next(&node.taken);
            events.filter_map(|(_, event)| {
                Some((event, &node.state, self.search.meeting(node, event)?))
            })
        });
        let met: Vec<_> =
            met.map(|(event, state, zone)| (event.clone(), state.clone(), zone)).collect();
        let first_met = met.iter().map(|(event, ..)| event).min_by_key(|event| event.tag);
        // With no node at all, an event came before the program can have started.
        let premature = self
            .run
            .pending
            .events()
            .min_by_key(|event| event.tag)
            .filter(|_| best.is_empty())
            .cloned();
        if let Some(event) = first_met.or(premature.as_ref()) {
            let there = met.iter().filter(|(own, ..)| own.tag == event.tag).take(MAX_SHOWN);
            let states = there.map(|(_, state, zone)| self.view(state, zone)).collect();
            let record = event.record.clone();
            let offence = match event.is_sent && self.role == Role::Specification {
                true => Offence::Unspecified { record },
                false => Offence::Unexpected { record, window: event.window },
            };
            return Ok(Violation {
                tag: event.tag,
                offence,
                expected: self.expected(best)?,
                states,
            });
        }

        let closes = |node: &&Node| self.search.times(&node.zone).closes;
        let Some(last) = best.iter().max_by_key(closes) else {
            return Err(Halt::limit("the model cannot start at the time at which the run did"));
        };
        let deadline = closes(&last);
        let late = self.run.pending.next(&last.taken).map(|(_, event)| event.tag).min();
        let (span, expected) = (self.deadline_span(last)?, self.expected(best)?);
        let offence = match expected.is_empty() {
            true => Offence::TimeLock { deadline, span },
            false => Offence::Overdue { deadline, span },
        };
        let mut at_the_end = last.zone.clone();
        at_the_end.constrain(
            self.search
                .during(Window::between(deadline.value() - i64::from(deadline.is_strict()), 0))[0],
        );
        let states = vec![self.view(&last.state, &at_the_end)];
        Ok(Violation { tag: late.unwrap_or(self.run.latest.0), offence, expected, states })
    }

    /// The edge or invariant that stops time first in a node.
    fn deadline_span(&mut self, node: &Node) -> Result<Span, Halt> {
        let mut soonest = (Bound::INFINITY, self.semantics.network().span.clone());
        for index in 0..self.semantics.network().processes.len() {
            let rules = self.semantics.delay_rules_of(&node.state, index as u32)?;
            let mut latest = Bound::LE_ZERO;
            rules.elapse(node.zone.clone(), &mut |zone| {
                latest = latest.max(zone.at(self.search.now, 0))
            });
            if latest < soonest.0 {
                let process = &self.semantics.network().processes[index];
                let location = &process.locations[node.state[process.slot as usize] as usize];
                let edge = rules.binding_edge(&node.zone, self.search.now);
                soonest = (
                    latest,
                    edge.map_or(&location.span, |edge| &self.semantics.edge(edge).span).clone(),
                );
            }
        }
        Ok(soonest.1)
    }

    fn expected(&mut self, from: &[Node]) -> Result<Vec<Expectation>, Halt> {
        let since = from
            .iter()
            .flat_map(|node| self.run.pending.taken(&node.taken))
            .map(|event| event.window.first());
        let since = since.fold(self.run.settled, i64::max);
        let afresh = from.iter().map(|node| Node { taken: Cursor::default(), ..node.clone() });
        self.search.waiting.extend(afresh);
        let until = 2 * tioco_model::time::MAX_DURATION;
        let scope = Scope {
            pending: &Pending::default(),
            until,
            unseen: Unseen::Never,
            enough: LOOK_AHEAD + from.len(),
            max_nodes: 8 * (LOOK_AHEAD + from.len()),
            from: self.run.horizon,
            demands_inputs: false,
            coverage: None,
        };
        // Trouble further on does not change the verdict; what was found before it is shown.
        let _ = self.search.run(&mut self.semantics, scope);

        let (mut expected, mut moves) = (Vec::<Expectation>::new(), Vec::new());
        for node in self.search.found().cloned().collect::<Vec<_>>() {
            self.semantics.own_moves(&node.state, Breadth::Representative, &mut moves)?;
            for step in &moves {
                let Some(mut new) = self.expectation(&node, step, since) else { continue };
                if new.window.closes >= Bound::le(until) {
                    new.window.closes = Bound::INFINITY;
                }
                let is_alike = |own: &&mut Expectation| {
                    (own.action, &own.values, &own.edge) == (new.action, &new.values, &new.edge)
                        && own.window.intersection(new.window).is_some()
                };
                match expected.iter_mut().find(is_alike) {
                    Some(own) => own.window = own.window.hull(new.window),
                    None => expected.push(new),
                }
            }
        }
        expected.sort_by_key(|expectation| (expectation.window.first(), expectation.action));
        expected.truncate(MAX_SHOWN);
        Ok(expected)
    }

    fn expectation(&mut self, node: &Node, step: &Move, since: i64) -> Option<Expectation> {
        let action = self.semantics.action_of(step.sync)?;
        if self.semantics.direction(step.sync) != Direction::Output {
            return None;
        }
        let edge = self.semantics.edge(step.edges[0]);
        let chooses = edge.sends.iter().any(Option::is_none);
        let (values, span) = ((!chooses).then(|| step.values.clone()), edge.span.clone());
        let mut window = match step.within(&node.zone) {
            Some(zone) => self.search.times(&zone),
            // Its bounds may depend on the choice, and fit another one.
            None if chooses && self.semantics.is_timed_by_values(step.edges[0]) => {
                self.search.times(&node.zone)
            }
            None => return None,
        };
        if step.within(&node.zone).is_some() {
            // Updates that fault are no reason to leave the edge out.
            let is_blocked =
                self.semantics.fire(&node.state, step, &mut self.search.effect).is_ok()
                    && !self
                        .search
                        .effect
                        .enabling(step)
                        .any(|clause| node.zone.clone().constrain_all(&clause));
            if is_blocked {
                return None;
            }
        }
        // The frontier may have moved on since the window opened.
        if window.first() <= self.run.horizon {
            let mut earlier = node.zone.clone();
            let is_tested = |clock: &usize| {
                step.guard.iter().any(|c| [c.left, c.right].contains(&(*clock as u32)))
            };
            (1..self.search.now)
                .filter(|clock| !is_tested(clock))
                .for_each(|clock| earlier.free(clock));
            earlier.down();
            if let Some(zone) = step.within(&earlier) {
                window.opens =
                    window.opens.max(self.search.times(&zone).opens.min(Bound::le(-since)));
            }
        }
        Some(Expectation { action, values, window, edge: span })
    }

    fn view(&mut self, state: &[i64], zone: &Dbm) -> StateView {
        let ceilings = &mut self.search.ceilings;
        self.semantics.clock_bounds().ceilings(state, ceilings);
        let value = |clock: usize| match Window::of_clock(zone, clock) {
            // Beyond its ceiling, a clock's value is no longer tracked.
            window if window.first() > ceilings[clock] => {
                Window { opens: Bound::lt(-ceilings[clock]), closes: Bound::INFINITY }
            }
            window => window,
        };
        let active = (1..ceilings.len()).filter(|&clock| ceilings[clock] != NO_BOUND);
        StateView {
            state: state.to_vec(),
            clocks: active.map(|clock| (clock, value(clock))).collect(),
        }
    }
}
