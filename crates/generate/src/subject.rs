//! The network that tests are paths of.

use tioco_engine::Halt;
use tioco_engine::estimate::{Estimate, MAX_STATES, Role};
use tioco_engine::semantics::{Course, Semantics, Solution, Step};
use tioco_model::{
    Action, ClockRef, Comparison, Condition, Direction, Edge, Expr, Location, Nanos, Network,
    Participant, Port, Stmt, Symbols, Sync, symbol_of,
};
use tioco_solve::Solver;

/// A specification, then the purpose that watches it, then its environment. The specification's
/// processes, slots, clocks and actions keep their indices.
#[derive(Clone)]
pub struct Subject {
    pub semantics: Semantics,
    /// Of the specification and the purpose.
    pub(crate) estimate: Estimate,
    pub(crate) environment: Option<Network>,
    pub(crate) has_one_start: bool,
    /// By sync, as the program sees it.
    directions: Vec<Direction>,
}

impl Subject {
    pub fn new(
        mut specification: Network,
        purpose: Option<Network>,
        environment: Option<Network>,
        solver: Solver,
    ) -> Result<Self, Halt> {
        let locations = specification.processes.iter().flat_map(|process| &process.locations);
        if let Some(location) = locations.into_iter().find(|own| !own.stopped.is_empty()) {
            let at = &location.span;
            return Err(Halt::limit(format!("suites cannot follow the stopwatch at {at}")));
        }
        if let Some(purpose) = purpose {
            specification = specification.watched_by(purpose)?;
        }
        let own = Semantics::in_nanoseconds(specification, solver.clone());
        let specification = own.network();
        let semantics = match &environment {
            None => own.clone(),
            Some(environment) => {
                let parts = vec![specification.clone(), environment.clone()];
                let both = Network::parallel(&specification.name, &specification.span, parts)?;
                Semantics::in_nanoseconds(both, solver)
            }
        };
        let directions = semantics.network().syncs.iter().map(|sync| {
            let action = sync.action.and_then(|action| specification.actions.get(action));
            action.map_or(Direction::Internal, |action| action.direction)
        });
        let directions = directions.collect();
        let estimate = Estimate::new(own, Role::Specification, MAX_STATES)?;
        let has_one_start = estimate.states().count() == 1;
        Ok(Self { semantics, estimate, environment, has_one_start, directions })
    }

    /// With a last process and a last sync, which take an internal step every `tick`.
    pub(crate) fn ticking(&self, tick: Nanos) -> Self {
        let mut network = self.network().clone();
        let span = network.span.clone();
        let clock = ClockRef::fixed(network.add_clock("tick".into(), &span));
        let is =
            |order| Condition::compare(clock.clone(), ClockRef::ZERO, order, Expr::Const(tick));
        let waiting = Location {
            initial: true,
            invariant: is(Comparison::Le),
            ..Location::new("Waiting", &span)
        };
        let (process, guard) =
            (network.add_process("tick".into(), vec![waiting], &span), is(Comparison::Ge));
        let updates = vec![Stmt::SetClock { clock, source: ClockRef::ZERO, value: Expr::Const(0) }];
        network.processes[process].edges.push(Edge { guard, updates, ..Edge::new(0, 0, 0, &span) });
        network.processes[process].ports.push(Port {
            name: "tick".into(),
            direction: Direction::Internal,
            span,
        });
        let alone = Participant { process: process as u32, port: 0, optional: false };
        network.syncs.push(Sync::new(None, vec![alone]));
        let mut ticking = self.clone();
        ticking.semantics = Semantics::new(network, self.semantics.solver().clone());
        ticking.directions.push(Direction::Internal);
        ticking
    }

    pub fn network(&self) -> &Network {
        self.semantics.network()
    }

    /// Without the environment, and counting in nanoseconds.
    pub fn specification(&self) -> &Network {
        self.estimate.semantics().network()
    }

    /// Whether it is the specification alone, from one initial state.
    pub(crate) fn is_alone(&self) -> bool {
        self.environment.is_none() && self.has_one_start
    }

    pub fn direction(&self, sync: u32) -> Direction {
        self.directions[sync as usize]
    }

    pub fn is_input(&self, sync: u32) -> bool {
        self.direction(sync) == Direction::Input
    }

    /// An environment never sends the inputs that it does not mention.
    pub(crate) fn is_never_sent(&self, sync: u32) -> bool {
        self.environment.is_some() && self.semantics.direction(sync) == Direction::Input
    }

    /// Whether a sync gives way to what the program has to do at the same instant, since a tester
    /// listens before it sends. With an environment, it may be the tester that has to act.
    pub(crate) fn yields(&self, sync: u32) -> bool {
        self.environment.is_none() && self.is_input(sync)
    }

    pub fn action(&self, step: &Step) -> Option<&Action> {
        self.semantics.action_of(step.sync).map(|action| &self.network().actions[action])
    }

    /// The course of a path with these values, unless they meet an error or rule it out.
    pub fn course(&mut self, steps: &[Step], solution: &Solution) -> Option<Course> {
        let (directions, is_alone) = (&self.directions, self.environment.is_none());
        let yields = |sync: u32| is_alone && directions[sync as usize] == Direction::Input;
        self.semantics.follow(steps, solution, yields).ok()?
    }

    /// For each step, the clock valuations at which the program could do something else.
    pub fn rivals(
        &mut self,
        steps: &[Step],
        solution: &Solution,
        course: &Course,
    ) -> Option<Vec<tioco_engine::semantics::Clauses>> {
        let is_input = |sync: u32| self.directions[sync as usize] == Direction::Input;
        self.semantics.rivals(steps, solution, course, is_input).ok()
    }

    /// Replaces the symbols that the solver made up by ones that have a text.
    pub fn name_symbols(&self, steps: &[Step], solution: &mut Solution, symbols: &mut Symbols) {
        let mut names: Vec<(i64, i64)> = Vec::new();
        let mut rename = |slot: &tioco_model::Slot, value: &mut i64| {
            let Some(ty) = slot.symbol.as_ref().filter(|_| symbols.text(*value).is_none()) else {
                return;
            };
            if names.iter().all(|name| name.0 != *value) {
                let texts = (1..).map(|serial| format!("{}-{serial}", ty.to_lowercase()));
                let mut unused = texts.filter(|text| symbols.text(symbol_of(text)).is_none());
                let text = unused.next().expect("there is no end of texts");
                names.push((*value, symbols.intern(&text)));
            }
            *value = names.iter().find(|name| name.0 == *value).map_or(*value, |name| name.1);
        };
        for (step, values) in steps.iter().zip(&mut solution.values).filter(|it| !it.1.is_empty()) {
            let slots = self.action(step).map(Action::slots).unwrap_or_default();
            slots.iter().zip(values).for_each(|(slot, value)| rename(slot, value));
        }
        let slots = self.network().slots.iter();
        slots.zip(&mut solution.start).for_each(|(slot, value)| rename(slot, value));
    }
}
