//! Syncs as events: one for each port and each combination of the values that a receiver needs.
//!
//! TChecker's weak participants cannot have guards. Those that have take part always, with loops
//! for where they stay out.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tioco_model::{ActionId, Direction, Participant, Stay, Sync};

use crate::clike::Result;
use crate::export::{Cell, Names, Plain, Target, Usage};
use crate::ranges::combinations;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Plain,
    /// With loops for staying out, except in committed locations, where a loop would count as the
    /// move that the location asks for.
    Optional,
    /// For when another participant leaves a committed location.
    OptionalEvenIfCommitted,
    /// Only the edges that leave committed locations.
    Committed,
}

/// Each carried value: its position among the action's slots, its selected slot, and the value.
type Values = Vec<(usize, u32, i64)>;

/// An event as one process uses it.
pub struct Event {
    pub name: String,
    pub role: Role,
    pub values: Values,
    /// The edges of its port.
    pub edges: Rc<[usize]>,
}

pub struct Events {
    pub names: Vec<String>,
    pub of_process: Vec<Vec<Event>>,
    pub syncs: Vec<String>,
}

#[derive(Default)]
struct Port {
    edges: Rc<[usize]>,
    usage: Usage,
    has_guards: bool,
    leaves_committed: bool,
    /// Whether it is in a sync of several processes.
    is_shared: bool,
}

struct Planner<'a> {
    plain: &'a mut Plain,
    process_names: &'a [String],
    ports: Vec<Vec<Port>>,
    names: Names,
    /// By the name and direction of the port.
    known: BTreeMap<(String, bool, Role, Values), String>,
    used: BTreeSet<(u32, String)>,
    events: Events,
}

impl Events {
    pub fn plan(plain: &mut Plain, process_names: &[String]) -> Result<Self> {
        let syncs = std::mem::take(&mut plain.network.syncs);
        let mut ports: Vec<_> = plain.network.processes.iter().map(ports).collect();
        let mut carried: BTreeMap<Option<ActionId>, BTreeSet<u32>> = BTreeMap::new();
        for sync in syncs.iter().filter(|sync| sync.participants.len() > 1) {
            for (at, own) in sync.participants.iter().enumerate() {
                let port = &mut ports[own.process as usize][own.port as usize];
                port.is_shared = true;
                let needed = plain
                    .selected_slots(sync.action)
                    .filter(|&slot| at > 0 && port.usage.reads.contains(Cell::Scratch(slot)));
                carried.entry(sync.action).or_default().extend(needed);
            }
        }
        let events = Self {
            names: Vec::new(),
            of_process: ports.iter().map(|_| Vec::new()).collect(),
            syncs: Vec::new(),
        };
        let (names, known, used) = (Names::new(Target::TChecker), BTreeMap::new(), BTreeSet::new());
        let mut planner = Planner { plain, process_names, ports, names, known, used, events };
        for sync in &syncs {
            let slots: Vec<_> = carried.get(&sync.action).into_iter().flatten().copied().collect();
            planner.sync(sync, &slots)?;
        }
        Ok(planner.events)
    }
}

fn ports(process: &tioco_model::Process) -> Vec<Port> {
    let mut ports: Vec<_> = process.ports.iter().map(|_| (Port::default(), Vec::new())).collect();
    for (index, edge) in process.edges.iter().enumerate() {
        let (port, edges) = &mut ports[edge.port as usize];
        edges.push(index);
        port.usage.edge(edge);
        port.has_guards |= !edge.guard.is_true();
        port.leaves_committed |= process.locations[edge.source as usize].stay == Stay::Committed;
    }
    ports.into_iter().map(|(port, edges)| Port { edges: edges.into(), ..port }).collect()
}

impl Planner<'_> {
    fn port(&self, own: &Participant) -> &Port {
        &self.ports[own.process as usize][own.port as usize]
    }

    fn sync(&mut self, sync: &Sync, carried: &[u32]) -> Result<()> {
        if let Some(action) = sync.action {
            self.plain.span = self.plain.network.actions[action].span.clone();
        }
        let (first, ways) =
            (self.plain.selected_slots(sync.action).start, self.ways(&sync.participants)?);
        for values in combinations(&self.plain.domains(carried)?) {
            let values: Values = carried
                .iter()
                .zip(values)
                .map(|(&slot, value)| ((slot - first) as usize, slot, value))
                .collect();
            for roles in &ways {
                self.plain.spend(10 * roles.len())?;
                let constraints = sync.participants.iter().zip(roles).map(|(own, &role)| {
                    let weak = if own.optional && role == Role::Plain { "?" } else { "" };
                    format!(
                        "{}@{}{weak}",
                        self.process_names[own.process as usize],
                        self.event(own, role, &values)
                    )
                });
                let line = format!("sync:{}", constraints.collect::<Vec<_>>().join(":"));
                if self.port(&sync.participants[0]).is_shared {
                    self.events.syncs.push(line);
                }
            }
        }
        Ok(())
    }

    /// The participants' roles in each of the `sync` lines that together make one sync.
    fn ways(&self, participants: &[Participant]) -> Result<Vec<Vec<Role>>> {
        let loops = |own: &Participant| own.optional && self.port(own).has_guards;
        if participants.iter().all(|own| own.optional) && participants.iter().any(loops) {
            return Err(self.plain.refuse(
                "synchronisations in which every participant is optional and some have guards",
            ));
        }
        let with = |role| {
            participants
                .iter()
                .map(|own| if loops(own) { role } else { Role::Plain })
                .collect::<Vec<_>>()
        };
        let may_be_committed = |own: &Participant| {
            self.plain.network.processes[own.process as usize]
                .locations
                .iter()
                .any(|own| own.stay == Stay::Committed)
        };
        let mut ways = vec![with(Role::Optional)];
        if participants.iter().any(|own| loops(own) && may_be_committed(own)) {
            for (at, _) in
                participants.iter().enumerate().filter(|(_, own)| self.port(own).leaves_committed)
            {
                let mut roles = with(Role::OptionalEvenIfCommitted);
                roles[at] = Role::Committed;
                ways.push(roles);
            }
        }
        Ok(ways)
    }

    fn event(&mut self, own: &Participant, role: Role, values: &Values) -> String {
        let port = &self.plain.network.processes[own.process as usize].ports[own.port as usize];
        let receives = port.direction == Direction::Input && self.port(own).is_shared;
        let name = self
            .known
            .entry((port.name.clone(), receives, role, values.clone()))
            .or_insert_with(|| {
                let numbers: String = values
                    .iter()
                    .map(|(_, _, value)| format!("_{value}").replace('-', "m"))
                    .collect();
                let suffix = match role {
                    Role::Plain if receives => "_in",
                    Role::Plain => "",
                    Role::Optional => "_if_ready",
                    Role::OptionalEvenIfCommitted => "_if_able",
                    Role::Committed => "_committed",
                };
                self.events
                    .names
                    .push(self.names.claim(&format!("{}{numbers}{suffix}", port.name)));
                self.events.names[self.events.names.len() - 1].clone()
            });
        let name = name.clone();
        if self.used.insert((own.process, name.clone())) {
            let event = Event {
                name: name.clone(),
                role,
                values: values.clone(),
                edges: self.port(own).edges.clone(),
            };
            self.events.of_process[own.process as usize].push(event);
        }
        name
    }
}
