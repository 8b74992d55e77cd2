//! Small seeded networks and formulas.

use rand::{RngExt, SeedableRng};
use tioco_engine::Rng;
use tioco_model::{
    Action, BinOp, ClockRef, Comparison, Condition, Direction, Edge, Expr, Location, Network,
    Participant, Place, Port, Source, Span, Stay, Stmt, Sync, Type, Urgency, time,
};

/// No bound on a clock is larger, in steps of [`Generator::step`].
pub const MAX_CONSTANT: i64 = 3;

const CHANNELS: u32 = 2;

/// Each is used by some networks only, so that none hides the faults of another.
#[derive(Clone, Copy, Debug, Default)]
pub struct Features {
    pub diagonals: bool,
    pub copies: bool,
    pub deadlines: bool,
    pub alternatives: bool,
    pub broadcasts: bool,
    pub urgent_syncs: bool,
    pub priorities: bool,
    pub overflows: bool,
}

pub struct Generator {
    pub rng: Rng,
    pub features: Features,
    /// Every duration is a multiple of this.
    pub step: i64,
    pub network: Network,
    source: std::sync::Arc<Source>,
    spans: usize,
}

impl Generator {
    /// `chance` is that of each of the [`Features`].
    pub fn new(seed: u64, chance: f64) -> Self {
        let mut rng = Rng::seed_from_u64(seed);
        let mut maybe = |factor: f64| rng.random_bool(chance * factor);
        let features = Features {
            diagonals: maybe(1.0),
            copies: maybe(0.5),
            deadlines: maybe(1.5),
            alternatives: maybe(1.0),
            broadcasts: maybe(1.0),
            urgent_syncs: maybe(0.5),
            priorities: maybe(0.5),
            overflows: maybe(0.2),
        };
        let source = Source::new("random", "\n".repeat(200));
        let mut network = Network::new("random", &Span::new(&source, 0..0));
        network.time_unit = time::SECOND;
        let step = [1, 1, 7][rng.random_range(0..3)];
        let mut generator = Self { rng, features, step, network, source, spans: 0 };
        generator.build();
        generator
    }

    fn span(&mut self) -> Span {
        self.spans += 1;
        Span::new(&self.source, self.spans..self.spans)
    }

    fn below(&mut self, count: usize) -> u32 {
        self.rng.random_range(0..count as u32)
    }

    pub fn chance(&mut self, chance: f64) -> bool {
        self.rng.random_bool(chance)
    }

    fn build(&mut self) {
        let span = self.span();
        self.network.add_variable("n".into(), Type::Int { lo: 0, hi: 2 }, Some(vec![0]), &span);
        for clock in 0..[1, 2, 2, 2, 3][self.below(5) as usize] {
            self.network.add_clock(format!("x{clock}"), &span);
        }
        let processes = 1 + self.below(3);
        let senders: Vec<_> = (0..CHANNELS).map(|_| self.below(processes as usize + 1)).collect();
        (0..processes).for_each(|process| self.process(process, &senders));
        for (channel, &sender) in (1..).zip(&senders) {
            let direction = if sender < processes { Direction::Output } else { Direction::Input };
            let (name, span) = (format!("c{channel}"), span.clone());
            self.network.actions.push(Action { name, direction, parameters: Vec::new(), span });
            let (first, is_broadcast) =
                (sender % processes, self.features.broadcasts && self.chance(0.7));
            let member = |process| Participant {
                process,
                port: channel,
                optional: is_broadcast && process != first,
            };
            let receivers = (0..processes).filter(|&process| process != first);
            let members = std::iter::once(first).chain(receivers).map(member).collect();
            let mut sync = Sync::new(Some(channel as usize - 1), members);
            sync.urgent = self.features.urgent_syncs && self.chance(0.5);
            sync.priority = (self.features.priorities && self.chance(0.5)).into();
            self.network.syncs.push(sync);
        }
    }

    fn process(&mut self, index: u32, senders: &[u32]) {
        let count = 2 + self.below(2) as usize;
        let locations = (0..count).map(|at| self.location(at)).collect();
        let span = self.span();
        self.network.add_process(format!("P{index}"), locations, &span);
        let direction =
            |&sender| if sender == index { Direction::Output } else { Direction::Input };
        let directions = std::iter::once(Direction::Internal).chain(senders.iter().map(direction));
        let name = |at| if at == 0 { "tau".into() } else { format!("c{at}") };
        let port = |(at, direction)| Port { name: name(at), direction, span: span.clone() };
        let ports: Vec<_> = directions.enumerate().map(port).collect();
        let edges = (0..count + 1 + self.below(4) as usize)
            .map(|at| self.edge(at, count, &ports))
            .collect();
        let priority = (self.features.priorities && self.chance(0.3)).into();
        let process = &mut self.network.processes[index as usize];
        (process.ports, process.edges, process.priority) = (ports, edges, priority);
        let alone = Participant { process: index, port: 0, optional: false };
        self.network.syncs.push(Sync::new(None, vec![alone]));
    }

    fn location(&mut self, at: usize) -> Location {
        let mut location = Location::new(format!("l{at}"), &self.span());
        location.initial = at == 0 || self.chance(0.05);
        location.stay = [Stay::Urgent, Stay::Committed]
            .get(self.below(24) as usize)
            .copied()
            .unwrap_or(Stay::Timed);
        if self.chance(0.4) {
            let comparison = if self.chance(0.7) { Comparison::Le } else { Comparison::Lt };
            let (clock, limit) = (self.clock(), 1 + i64::from(self.below(MAX_CONSTANT as usize)));
            location.invariant = Condition::compare(
                clock,
                ClockRef::ZERO,
                comparison,
                Expr::Const(limit * self.step),
            );
            if self.features.alternatives && self.chance(0.5) {
                location.invariant = location.invariant.or(self.atom());
            } else if at > 0 && self.chance(0.15) {
                location.invariant = location.invariant.and(self.atom());
            }
        }
        location
    }

    fn edge(&mut self, at: usize, locations: usize, ports: &[Port]) -> Edge {
        let port = if self.chance(0.5) { 0 } else { 1 + self.below(CHANNELS as usize) };
        let target = if at + 1 < locations { at as u32 + 1 } else { self.below(locations) };
        let mut edge = Edge::new((at % locations) as u32, port, target, &self.span());
        edge.guard = Condition::all((0..self.below(3)).map(|_| self.atom()).collect::<Vec<_>>());
        if self.features.alternatives && self.chance(0.3) {
            edge.guard = edge.guard.or(self.atom());
        }
        edge.updates = (0..self.below(3)).map(|_| self.update()).collect();
        if self.features.deadlines && ports[port as usize].direction != Direction::Input {
            edge.urgency = match self.below(8) {
                0 => Urgency::Eager,
                1..6 => Urgency::Delayable { group: self.below(2) },
                _ => Urgency::Lazy,
            };
        }
        edge
    }

    fn clock(&mut self) -> ClockRef {
        ClockRef::fixed(1 + self.below(self.network.clocks.len()))
    }

    /// A test of the variable or of clocks.
    pub fn atom(&mut self) -> Condition {
        let variable = Place::state(0).load();
        if self.chance(0.25) {
            let op = [BinOp::Eq, BinOp::Ne, BinOp::Lt][self.below(3) as usize];
            return Condition::Data(Expr::binary(op, variable, Expr::Const(self.below(3).into())));
        }
        let comparisons =
            [Comparison::Lt, Comparison::Le, Comparison::Eq, Comparison::Ge, Comparison::Gt];
        let (left, comparison) = (self.clock(), comparisons[self.below(5) as usize]);
        let right = Some(self.clock())
            .filter(|right| self.features.diagonals && *right != left && self.chance(0.6));
        let limit = match self.chance(0.15) {
            true => Expr::binary(BinOp::Add, variable, Expr::Const(1)),
            false => Expr::Const(self.below(MAX_CONSTANT as usize + 1).into()),
        };
        let limit = Expr::binary(BinOp::Mul, limit, Expr::Const(self.step));
        Condition::compare(left, right.unwrap_or(ClockRef::ZERO), comparison, limit)
    }

    fn update(&mut self) -> Stmt {
        let variable = Place::state(0);
        if self.chance(0.3) {
            let next = Expr::binary(BinOp::Add, variable.clone().load(), Expr::Const(1));
            let value = match self.below(2) {
                0 => Expr::Const(self.below(3).into()),
                _ if self.features.overflows => next.checked(0, 2, "`n`", &self.span()),
                _ => Expr::binary(BinOp::Rem, next, Expr::Const(3)),
            };
            return Stmt::Store(variable, value);
        }
        let is_copy = self.features.copies && self.chance(0.4);
        let source = if is_copy { self.clock() } else { ClockRef::ZERO };
        // With both shifts and differences of clocks, reachability is undecidable.
        let is_shifted = !(is_copy && self.features.diagonals) && self.chance(0.15);
        Stmt::SetClock {
            clock: self.clock(),
            source,
            value: Expr::Const(i64::from(is_shifted) * self.step),
        }
    }

    /// A process and one of its locations.
    pub fn place(&mut self) -> (usize, usize) {
        let process = self.below(self.network.processes.len()) as usize;
        (process, self.below(self.network.processes[process].locations.len()) as usize)
    }

    pub fn is_at(&self, (process, location): (usize, usize)) -> Condition {
        let current = Place::state(self.network.processes[process].slot).load();
        Condition::Data(Expr::binary(BinOp::Eq, current, Expr::Const(location as i64)))
    }
}
