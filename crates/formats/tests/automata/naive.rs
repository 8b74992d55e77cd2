//! The semantics of a network, transcribed for valuations on a grid and a short stretch of time.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use tioco_model::{
    Condition, Edge, Expr, Fault, Formula, Machine, Nanos, Network, Stay, Sync, Urgency,
};

/// Time passes in half units. Guards are probed at quarters, which lie within every open window.
const QUARTERS: i64 = 4;
const STEP: i64 = 2;
const HORIZON: i64 = 4 * QUARTERS;
const LOOK_AHEAD: i64 = 5 * QUARTERS;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct State {
    pub slots: Vec<i64>,
    /// In quarters; the first is the constant zero.
    pub clocks: Vec<i64>,
    pub time: i64,
}

/// An action with its values, and where it leads.
pub struct Step {
    pub label: Option<(usize, Vec<i64>)>,
    pub target: State,
}

struct Move<'a> {
    sync: &'a Sync,
    values: Vec<i64>,
    edges: Vec<(usize, &'a Edge)>,
}

pub struct Explorer<'a> {
    network: &'a Network,
    machine: Machine,
    unit: Nanos,
}

fn product(ranges: impl IntoIterator<Item = Vec<i64>>) -> Vec<Vec<i64>> {
    ranges.into_iter().fold(vec![Vec::new()], |all, range| {
        all.iter()
            .flat_map(|first| range.iter().map(move |&last| [&first[..], &[last]].concat()))
            .collect()
    })
}

impl<'a> Explorer<'a> {
    /// Its unit is a second.
    pub fn new(network: &'a Network) -> Self {
        Self { network, machine: Machine::new(network), unit: tioco_model::time::SECOND }
    }

    pub fn reaches(&mut self, formula: &Formula) -> Result<bool, String> {
        let Formula::Holds(condition) = formula else { panic!("no deadlock is known here") };
        let states = self.states()?;
        let found = states
            .iter()
            .map(|state| self.holds_in(state, condition))
            .collect::<Result<Vec<_>, _>>();
        Ok(found.map_err(|fault| self.explain(fault))?.contains(&true))
    }

    fn explain(&self, fault: Fault) -> String {
        fault.in_context(&self.network.span).message
    }

    pub fn initial(&mut self) -> Vec<State> {
        let mut slots = vec![0; self.network.slots.len()];
        for variable in &self.network.variables {
            let values = variable.initial.as_ref().unwrap();
            slots[variable.slot as usize..][..values.len()].copy_from_slice(values);
        }
        let starts = self.network.processes.iter().map(|process| {
            (0..).zip(&process.locations).filter(|(_, own)| own.initial).map(|(at, _)| at).collect()
        });
        let state = |locations: Vec<i64>| {
            self.network
                .processes
                .iter()
                .zip(locations)
                .for_each(|(own, at)| slots[own.slot as usize] = at);
            State { slots: slots.clone(), clocks: vec![0; self.network.dimension()], time: 0 }
        };
        let mut states: Vec<_> = product(starts).into_iter().map(state).collect();
        states.retain(|state| self.is_legal(state).unwrap());
        states
    }

    pub fn states(&mut self) -> Result<BTreeSet<State>, String> {
        let mut waiting = self.initial();
        let mut seen: BTreeSet<_> = waiting.iter().cloned().collect();
        while let Some(state) = waiting.pop() {
            let later = self.delayed(&state)?.filter(|later| later.time <= HORIZON);
            let next = self.steps(&state)?.into_iter().map(|step| step.target).chain(later);
            waiting.extend(next.filter(|next| seen.insert(next.clone())));
        }
        Ok(seen)
    }

    pub fn steps(&mut self, state: &State) -> Result<Vec<Step>, String> {
        self.try_steps(state).map_err(|fault| self.explain(fault))
    }

    pub fn delayed(&mut self, state: &State) -> Result<Option<State>, String> {
        self.try_delay(state).map_err(|fault| self.explain(fault))
    }

    fn location(&self, state: &State, process: usize) -> (u32, &'a tioco_model::Location) {
        let process = &self.network.processes[process];
        let at = state.slots[process.slot as usize];
        (at as u32, &process.locations[at as usize])
    }

    fn holds_in(&mut self, state: &State, condition: &Condition) -> Result<bool, Fault> {
        self.machine.state_mut().copy_from_slice(&state.slots);
        self.holds(&state.clocks, condition)
    }

    fn holds(&mut self, clocks: &[i64], condition: &Condition) -> Result<bool, Fault> {
        Ok(match condition {
            Condition::Data(test) => self.machine.evaluate(test)? != 0,
            Condition::Clock(bound) => {
                let (left, right) =
                    (self.machine.clock(&bound.left)?, self.machine.clock(&bound.right)?);
                let difference = (clocks[left as usize] - clocks[right as usize]) * self.unit;
                let limit =
                    self.machine.evaluate(&bound.limit)? * self.network.time_unit * QUARTERS;
                difference < limit || difference == limit && !bound.strict
            }
            Condition::All(parts) | Condition::Any(parts) => {
                let deciding = matches!(condition, Condition::Any(_));
                for part in parts {
                    if self.holds(clocks, part)? == deciding {
                        return Ok(deciding);
                    }
                }
                !deciding
            }
        })
    }

    fn is_legal(&mut self, state: &State) -> Result<bool, Fault> {
        for process in 0..self.network.processes.len() {
            if !self.holds_in(state, &self.location(state, process).1.invariant)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn all_values(&self, action: Option<usize>) -> Vec<Vec<i64>> {
        let slots = action.map(|action| self.network.actions[action].slots()).unwrap_or_default();
        product(slots.iter().map(|slot| (slot.lo..=slot.hi).collect()))
    }

    fn is_enabled(&mut self, state: &State, edge: &Edge, values: &[i64]) -> Result<bool, Fault> {
        self.machine.scratch_mut()[edge.frame as usize..][..values.len()].copy_from_slice(values);
        if !self.holds_in(state, &edge.guard)? {
            return Ok(false);
        }
        for (sent, &value) in edge.sends.iter().zip(values) {
            if self.machine.evaluate(sent.as_ref().unwrap_or(&Expr::Const(value)))? != value {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The moves whose guards hold.
    fn moves(&mut self, state: &State) -> Result<Vec<Move<'a>>, Fault> {
        let mut moves = Vec::new();
        for sync in &self.network.syncs {
            for values in self.all_values(sync.action) {
                let mut ways = vec![Vec::new()];
                for participant in &sync.participants {
                    let process = participant.process as usize;
                    let mut enabled = Vec::new();
                    for edge in &self.network.processes[process].edges {
                        let is_here = (edge.source, edge.port)
                            == (self.location(state, process).0, participant.port);
                        if is_here && !ways.is_empty() && self.is_enabled(state, edge, &values)? {
                            enabled.push((process, edge));
                        }
                    }
                    if !enabled.is_empty() || !participant.optional {
                        ways = ways
                            .iter()
                            .flat_map(|way| {
                                enabled.iter().map(move |&own| [&way[..], &[own]].concat())
                            })
                            .collect();
                    }
                }
                moves.extend(ways.into_iter().filter(|way| !way.is_empty()).map(|edges| Move {
                    sync,
                    values: values.clone(),
                    edges,
                }));
            }
        }
        Ok(moves)
    }

    fn try_steps(&mut self, state: &State) -> Result<Vec<Step>, Fault> {
        let mut moves = self.moves(state)?;
        let is_committed = |process| self.location(state, process).1.stay == Stay::Committed;
        if (0..self.network.processes.len()).any(is_committed) {
            moves.retain(|own| own.edges.iter().any(|&(process, _)| is_committed(process)));
        }
        let network = self.network;
        let priority = |own: &Move| {
            let processes =
                own.edges.iter().map(|&(process, _)| network.processes[process].priority);
            Reverse((own.sync.priority, processes.max()))
        };
        moves.sort_by_key(priority);
        let mut steps = Vec::new();
        for level in moves.chunk_by(|a, b| priority(a) == priority(b)) {
            for own in level {
                let target = self.take(state, own)?;
                if self.is_legal(&target)? {
                    let label = own.sync.action.map(|action| (action, own.values.clone()));
                    steps.push(Step { label, target });
                }
            }
            if !steps.is_empty() {
                break;
            }
        }
        Ok(steps)
    }

    fn take(&mut self, state: &State, step: &Move) -> Result<State, Fault> {
        self.machine.state_mut().copy_from_slice(&state.slots);
        self.machine.resets.clear();
        for &(process, edge) in &step.edges {
            self.machine.scratch_mut()[edge.frame as usize..][..step.values.len()]
                .copy_from_slice(&step.values);
            self.machine.execute(&edge.updates)?;
            self.machine.state_mut()[self.network.processes[process].slot as usize] =
                edge.target.into();
        }
        let mut clocks = state.clocks.clone();
        for reset in &self.machine.resets {
            clocks[reset.clock as usize] = clocks[reset.source as usize]
                + reset.value * self.network.time_unit * QUARTERS / self.unit;
        }
        Ok(State { slots: self.machine.state().into(), clocks, time: state.time })
    }

    fn after(&mut self, state: &State, delay: i64) -> Result<State, Fault> {
        let mut later = State { time: state.time + delay, ..state.clone() };
        later.clocks[1..].iter_mut().for_each(|clock| *clock += delay);
        self.machine.state_mut().copy_from_slice(&state.slots);
        for process in 0..self.network.processes.len() {
            for (clock, when) in &self.location(state, process).1.stopped {
                let clock = self.machine.clock(clock)? as usize;
                if self.machine.evaluate(when)? != 0 {
                    later.clocks[clock] = state.clocks[clock];
                }
            }
        }
        Ok(later)
    }

    fn try_delay(&mut self, state: &State) -> Result<Option<State>, Fault> {
        for process in 0..self.network.processes.len() {
            if self.location(state, process).1.stay != Stay::Timed || self.is_due(state, process)? {
                return Ok(None);
            }
        }
        let is_urgent = self.network.syncs.iter().any(|sync| sync.urgent)
            && self.moves(state)?.iter().any(|own| own.sync.urgent);
        let later = self.after(state, STEP)?;
        Ok((!is_urgent && self.is_legal(&later)?).then_some(later))
    }

    /// Whether an eager edge or a deadline of the process forbids a step of time.
    fn is_due(&mut self, state: &State, process: usize) -> Result<bool, Fault> {
        let (mut open_now, mut open_later) = (BTreeSet::new(), BTreeSet::new());
        for edge in &self.network.processes[process].edges {
            if edge.source != self.location(state, process).0 || edge.urgency == Urgency::Lazy {
                continue;
            }
            let has_port = |sync: &&Sync| {
                sync.participants
                    .iter()
                    .any(|own| (own.process as usize, own.port) == (process, edge.port))
            };
            let choices = self
                .all_values(self.network.syncs.iter().find(has_port).and_then(|sync| sync.action));
            for delay in 0..LOOK_AHEAD {
                let later = self.after(state, delay)?;
                for values in &choices {
                    let open = if delay < STEP { &mut open_now } else { &mut open_later };
                    match (self.is_enabled(&later, edge, values)?, edge.urgency) {
                        (true, Urgency::Delayable { group }) => open.extend([group]),
                        (true, _) if delay < STEP => return Ok(true),
                        _ => {}
                    }
                }
            }
        }
        Ok(!open_now.is_subset(&open_later))
    }
}
