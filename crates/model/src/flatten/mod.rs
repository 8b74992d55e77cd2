//! The product of a network's processes, as one process with the same timed traces.

mod contradiction;
mod control;
mod edges;

use hashbrown::{HashMap, HashSet};

use self::control::Control;
use crate::{
    ActionId, Condition, Diagnostic, Direction, Location, Network, Participant, Port, Stay, Sync,
};

/// Not a name that a model can give to a port.
const BLOCKED: &str = "(blocked)";

impl crate::Process {
    /// Whether the edge is only a deadline or an operator's means, so that no run need take it.
    pub fn is_auxiliary(&self, edge: &crate::Edge) -> bool {
        self.is_idle(edge) || self.ports[edge.port as usize].name == BLOCKED
    }
}

struct Product<'a> {
    parts: &'a Network,
    /// Its code still addresses the slots of `parts`.
    flat: Network,
    /// By process, then location: the edges that leave it.
    leaving: Vec<Vec<Vec<usize>>>,
    /// By process, then port.
    actions: Vec<Vec<Option<ActionId>>>,
    /// By process, then port: the syncs that it can be the first to take part in.
    led: Vec<Vec<Vec<usize>>>,
    /// By action: where every edge of the product keeps its values.
    frames: Vec<u32>,
    blocked_ports: HashMap<Option<ActionId>, u32>,
    /// The slots that a location of the product stands for.
    control: Vec<u32>,
    found: Vec<Vec<i64>>,
    numbers: HashMap<Vec<i64>, u32>,
    names: HashSet<String>,
    /// How many locations and edges may still be made, of `limit`.
    room: usize,
    limit: usize,
}

impl Network {
    /// One process with a location for each combination that edges lead to, whatever the data.
    /// A deadline that the receivers' guards would shift stays on an edge of a
    /// [blocked port](Self::add_blocked_port). Past `limit` locations and edges, it is refused.
    pub fn flattened(&self, limit: usize) -> Result<Self, Diagnostic> {
        let mut product = Product::new(self, limit);
        product.add_initial_locations()?;
        let mut source = 0;
        while let Some(values) = product.found.get(source) {
            let control = Control::new(&product.control, values.clone());
            product.add_edges(source as u32, &control)?;
            source += 1;
        }
        control::drop_slots(product.flat)
    }

    /// A port of the first process whose edges count for their deadlines, but are never taken:
    /// its sync waits for a port that has no edges.
    pub fn add_blocked_port(&mut self, action: Option<ActionId>) -> u32 {
        let participants = [self.add_flat_port(action), self.add_flat_port(action)];
        self.syncs.push(Sync::new(action, participants.into()));
        self.processes[0].ports[participants[1].port as usize].name = BLOCKED.into();
        participants[1].port
    }

    fn add_flat_port(&mut self, action: Option<ActionId>) -> Participant {
        let port = match action.map(|action| &self.actions[action]) {
            Some(it) => {
                Port { name: it.name.clone(), direction: it.direction, span: it.span.clone() }
            }
            None => {
                Port { name: "tau".into(), direction: Direction::Internal, span: self.span.clone() }
            }
        };
        let ports = &mut self.processes[0].ports;
        ports.push(port);
        Participant { process: 0, port: ports.len() as u32 - 1, optional: false }
    }
}

impl<'a> Product<'a> {
    fn new(parts: &'a Network, limit: usize) -> Self {
        let mut flat = Network { processes: Vec::new(), syncs: Vec::new(), ..parts.clone() };
        flat.add_process(parts.name.clone(), Vec::new(), &parts.span);
        // Each action's port has its number, and `tau` comes after them.
        for action in (0..parts.actions.len()).map(Some).chain([None]) {
            let alone = flat.add_flat_port(action);
            flat.syncs.push(Sync::new(action, vec![alone]));
        }
        let frames = parts.actions.iter().map(|it| flat.add_scratch(&vec![0; it.slots().len()]));
        let frames = frames.collect();
        let mut actions: Vec<_> =
            parts.processes.iter().map(|it| vec![None; it.ports.len()]).collect();
        let mut led: Vec<_> =
            parts.processes.iter().map(|it| vec![Vec::new(); it.ports.len()]).collect();
        for (index, sync) in parts.syncs.iter().enumerate() {
            let optional = sync.participants.iter().take_while(|it| it.optional).count();
            for member in sync.participants.iter().take(optional + 1) {
                led[member.process as usize][member.port as usize].push(index);
            }
            for member in &sync.participants {
                let action = &mut actions[member.process as usize][member.port as usize];
                *action = action.or(sync.action);
            }
        }
        let leaving = parts.processes.iter().map(|process| {
            let mut leaving = vec![Vec::new(); process.locations.len()];
            for (index, edge) in process.edges.iter().enumerate() {
                leaving[edge.source as usize].push(index);
            }
            leaving
        });
        let phases = parts.variables.iter().filter(|it| it.is_phase()).map(|it| it.slot);
        let mut control: Vec<_> = parts.processes.iter().map(|it| it.slot).chain(phases).collect();
        control.sort_unstable();
        Self {
            parts,
            flat,
            leaving: leaving.collect(),
            actions,
            led,
            frames,
            blocked_ports: HashMap::new(),
            control,
            found: Vec::new(),
            numbers: HashMap::new(),
            names: HashSet::new(),
            room: limit,
            limit,
        }
    }

    fn add_initial_locations(&mut self) -> Result<(), Diagnostic> {
        let mut start = Control::new(&self.control, vec![0; self.control.len()]);
        for variable in self.parts.variables.iter().filter(|it| it.is_phase()) {
            start.set(variable.slot, variable.initial.as_ref().map_or(0, |initial| initial[0]));
        }
        let mut starts = vec![start];
        for process in &self.parts.processes {
            let initial = || (0..).zip(&process.locations).filter(|(_, it)| it.initial);
            if starts.len() * initial().count() > self.room {
                return Err(self.too_large());
            }
            let placed = |start: &Control, location| {
                let mut start = start.clone();
                start.set(process.slot, location);
                start
            };
            starts = starts.iter().flat_map(|it| initial().map(|(at, _)| placed(it, at))).collect();
        }
        for start in starts {
            let number = self.number(&start)?;
            self.flat.processes[0].locations[number as usize].initial = true;
        }
        Ok(())
    }

    /// The location that stands for this combination, which is added if it is new.
    fn number(&mut self, control: &Control) -> Result<u32, Diagnostic> {
        if let Some(&number) = self.numbers.get(control.values()) {
            return Ok(number);
        }
        self.spend(1 + self.control.len() / 32)?;
        let number = self.found.len() as u32;
        self.numbers.insert(control.values().to_vec(), number);
        self.found.push(control.values().to_vec());
        let location = self.location(control, number);
        self.flat.processes[0].locations.push(location);
        Ok(number)
    }

    fn location(&mut self, control: &Control, number: u32) -> Location {
        let processes = self.parts.processes.iter();
        let own: Vec<_> = processes.map(|it| (it, &it.locations[control.location(it)])).collect();
        let telling = own.iter().filter(|(process, _)| process.locations.len() > 1);
        let mut name = telling.map(|(_, it)| it.name.as_str()).collect::<Vec<_>>().join("_");
        if name.is_empty() {
            name = own.first().map_or("Start", |(_, it)| &it.name).into();
        }
        while !self.names.insert(name.clone()) {
            name = format!("{name}_{number}");
        }
        let mut location =
            Location::new(name, own.first().map_or(&self.parts.span, |it| &it.1.span));
        location.invariant =
            Condition::all(own.iter().map(|it| control.condition(&it.1.invariant)));
        for (_, part) in own {
            if part.stay != Stay::Timed {
                location.stay = Stay::Urgent;
            }
            location.stopped.extend(part.stopped.iter().cloned());
            location.labels.extend(part.labels.iter().cloned());
        }
        location
    }

    fn spend(&mut self, amount: usize) -> Result<(), Diagnostic> {
        self.room = self.room.checked_sub(amount).ok_or_else(|| self.too_large())?;
        Ok(())
    }

    fn too_large(&self) -> Diagnostic {
        let Self { parts, limit, .. } = self;
        let message = format!(
            "the product of `{}` has more than {limit} states and edges, the limit",
            parts.name
        );
        Diagnostic::error(message).at(&parts.span, "").help("choose a part of the system")
    }
}
