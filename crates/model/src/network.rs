//! A network: processes over one store, and a table of the ways in which they move together.

use crate::external::External;
use crate::{
    Address, ClockRef, Condition, Expr, Function, Nanos, Place, Slot, Span, Stmt, Symbols, Type,
};

#[derive(Clone, Debug, Hash)]
pub struct Network {
    pub name: String,
    pub span: Span,
    /// Nanoseconds per unit of the numbers that clocks are compared with and set to.
    pub time_unit: Nanos,
    /// The discrete state: every variable, and every process's location.
    pub slots: Vec<Slot>,
    pub variables: Vec<Variable>,
    /// Restrict the variables that start with any value.
    pub initially: Vec<(Expr, Span)>,
    /// What the scratch area holds at the start; constant tables live here.
    pub scratch: Vec<i64>,
    /// Clock 1 is the first entry.
    pub clocks: Vec<Clock>,
    pub functions: Vec<Function>,
    pub processes: Vec<Process>,
    pub actions: Vec<Action>,
    pub syncs: Vec<Sync>,
    /// The texts that the code mentions.
    pub literals: Symbols,
}

#[derive(Clone, Debug, Hash)]
pub struct Variable {
    /// Qualified by its owner, as in `Reader.card`, unless it is global.
    pub name: String,
    pub ty: Type,
    /// Its first slot.
    pub slot: u32,
    /// `None` starts it with any value of its type.
    pub initial: Option<Vec<i64>>,
    /// States that differ only in such variables are the same state.
    pub meta: bool,
    pub span: Span,
}

#[derive(Clone, Debug, Hash)]
pub struct Clock {
    /// Qualified as a variable's is, with its index if it is one of an array.
    pub name: String,
    pub span: Span,
}

#[derive(Clone, Debug, Hash)]
pub struct Process {
    pub name: String,
    /// The slot that holds its current location.
    pub slot: u32,
    pub locations: Vec<Location>,
    pub edges: Vec<Edge>,
    pub ports: Vec<Port>,
    /// Among moves whose syncs have equal priority, those with the highest process go first.
    pub priority: i32,
    /// It only watches the others, as a test purpose does.
    pub observer: bool,
    pub role: Role,
    /// For a product of Mealy machines: by input port, the machines that have a hand in the answer.
    pub answerers: Vec<Vec<String>>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Part,
    /// It sends nothing itself: an output of it needs its consent, beside the sender's.
    Controller,
    /// It surrounds the parts that are studied. It may get inputs that its own neighbours would
    /// never send, so an update of it that goes wrong only rules out the move.
    Context,
}

#[derive(Clone, Debug, Hash)]
pub struct Location {
    pub name: String,
    pub initial: bool,
    pub invariant: Condition,
    pub stay: Stay,
    /// Each of these clocks stands still here while its expression holds.
    pub stopped: Vec<(ClockRef, Expr)>,
    /// Propositions that hold here.
    pub labels: Vec<String>,
    pub span: Span,
}

impl Location {
    /// The labels of the two ends of a test purpose.
    pub const ACCEPT: &str = "accept";
    pub const REJECT: &str = "reject";

    pub fn new(name: impl Into<String>, span: &Span) -> Self {
        Self {
            name: name.into(),
            initial: false,
            invariant: Condition::TRUE,
            stay: Stay::Timed,
            stopped: Vec::new(),
            labels: Vec::new(),
            span: span.clone(),
        }
    }

    pub fn has_label(&self, label: &str) -> bool {
        self.labels.iter().any(|own| own == label)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stay {
    Timed,
    /// No time passes.
    Urgent,
    /// No time passes, and the next move involves a process that is in such a location.
    Committed,
}

/// What a process's edges are labelled with. Only a [`Sync`] makes them move.
#[derive(Clone, Debug, Hash)]
pub struct Port {
    pub name: String,
    /// `Internal` for `tau`.
    pub direction: Direction,
    pub span: Span,
}

#[derive(Clone, Debug, Hash)]
pub struct Edge {
    pub source: u32,
    pub target: u32,
    pub port: u32,
    /// The scratch slot from which the guard and the updates read the action's values.
    pub frame: u32,
    /// For a sender, one entry per slot of the action's values: what it sends, or `None` where it
    /// may choose. Evaluated in order, once the guard holds. Empty for a receiver.
    pub sends: Vec<Option<Expr>>,
    pub guard: Condition,
    pub updates: Vec<Stmt>,
    pub urgency: Urgency,
    /// Edges of one location that share a span were written as one, and count as one.
    pub span: Span,
}

impl Edge {
    pub fn new(source: u32, port: u32, target: u32, span: &Span) -> Self {
        Self {
            source,
            target,
            port,
            frame: 0,
            sends: Vec::new(),
            guard: Condition::TRUE,
            updates: Vec::new(),
            urgency: Urgency::Lazy,
            span: span.clone(),
        }
    }
}

/// Judged on the edge's own guard, for some choice of the values that it may send.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Urgency {
    Lazy,
    /// Time may not pass the last instant at which an edge of this group is enabled, if that is
    /// still ahead. Groups are numbered within a location.
    Delayable {
        group: u32,
    },
    /// Time may not pass while the guard holds.
    Eager,
}

pub type ActionId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Input,
    Output,
    Internal,
}

/// Each member of an indexed family, such as `reply[2]`, is an action of its own. Inputs and
/// outputs have distinct names; hidden actions keep theirs for traces.
#[derive(Clone, Debug, Hash)]
pub struct Action {
    pub name: String,
    pub direction: Direction,
    pub parameters: Vec<Parameter>,
    pub span: Span,
}

#[derive(Clone, Debug, Hash)]
pub struct Parameter {
    pub name: String,
    pub ty: Type,
}

impl Action {
    pub fn is_visible(&self) -> bool {
        self.direction != Direction::Internal
    }

    pub fn slots(&self) -> Vec<Slot> {
        self.parameters.iter().flat_map(|parameter| parameter.ty.slots()).collect()
    }
}

/// One way to move: each participant takes an edge on its port. Guards see the old state, and
/// updates run in the order of the participants. A `tau` port has a sync of its own.
#[derive(Clone, Debug, Hash)]
pub struct Sync {
    pub action: Option<ActionId>,
    /// A sender comes first.
    pub participants: Vec<Participant>,
    /// No time passes while it is enabled.
    pub urgent: bool,
    /// An enabled move blocks those of lower priority.
    pub priority: i32,
}

impl Sync {
    pub fn new(action: Option<ActionId>, participants: Vec<Participant>) -> Self {
        Self { action, participants, urgent: false, priority: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Participant {
    pub process: u32,
    pub port: u32,
    /// It joins when one of its guards holds, and otherwise stays out, as in a broadcast.
    pub optional: bool,
}

impl Network {
    pub fn new(name: impl Into<String>, span: &Span) -> Self {
        Self {
            name: name.into(),
            span: span.clone(),
            time_unit: 1,
            slots: Vec::new(),
            variables: Vec::new(),
            initially: Vec::new(),
            scratch: Vec::new(),
            clocks: Vec::new(),
            functions: Vec::new(),
            processes: Vec::new(),
            actions: Vec::new(),
            syncs: Vec::new(),
            literals: Symbols::default(),
        }
    }

    pub fn add_variable(
        &mut self,
        name: String,
        ty: Type,
        initial: Option<Vec<i64>>,
        span: &Span,
    ) -> Place {
        let slot = self.slots.len() as u32;
        let place = Place::new(Address::State(slot), ty.width());
        self.slots.extend(ty.slots());
        self.variables.push(Variable { name, ty, slot, initial, meta: false, span: span.clone() });
        place
    }

    /// Reserves scratch slots with these contents, and gives the first.
    pub fn add_scratch(&mut self, contents: &[i64]) -> u32 {
        self.scratch.extend(contents);
        (self.scratch.len() - contents.len()) as u32
    }

    pub fn add_clock(&mut self, name: String, span: &Span) -> u32 {
        self.clocks.push(Clock { name, span: span.clone() });
        self.clocks.len() as u32
    }

    /// Adds a process without ports or edges, and gives its index.
    pub fn add_process(&mut self, name: String, locations: Vec<Location>, span: &Span) -> usize {
        self.processes.push(Process {
            name,
            slot: self.slots.len() as u32,
            locations,
            edges: Vec::new(),
            ports: Vec::new(),
            priority: 0,
            observer: false,
            role: Role::Part,
            answerers: Vec::new(),
            span: span.clone(),
        });
        let index = self.processes.len() - 1;
        self.slots.push(Slot::int(0, self.processes[index].locations.len() as i64 - 1));
        index
    }

    /// The `extern fn`s, with their declarations.
    pub fn externals(&self) -> impl Iterator<Item = (&External, &Span)> {
        self.functions.iter().filter_map(|own| Some((own.external.as_deref()?, &own.span)))
    }

    /// The number of clocks, counting the constant zero.
    pub fn dimension(&self) -> usize {
        self.clocks.len() + 1
    }

    /// Whether any move can keep another from being taken.
    pub fn has_priorities(&self) -> bool {
        self.syncs.windows(2).any(|two| two[0].priority != two[1].priority)
            || self.processes.windows(2).any(|two| two[0].priority != two[1].priority)
    }

    /// The input or output with this name.
    pub fn visible_action(&self, name: &str) -> Option<ActionId> {
        self.actions.iter().position(|action| action.is_visible() && action.name == name)
    }

    pub fn visible_names(&self) -> impl Iterator<Item = &str> {
        self.actions.iter().filter(|action| action.is_visible()).map(|action| action.name.as_str())
    }
}
