//! Networks of timed symbolic input/output automata: the one model that every reader lowers to.
//!
//! Data lives in flat `i64` slots ([`Type`] gives the layout) and is computed by one small
//! imperative language ([`Expr`], [`Stmt`]), which [`Machine`] runs.

mod code;
mod condition;
mod diagnostic;
pub mod external;
mod flatten;
mod footprint;
mod machine;
pub mod mealy;
mod network;
mod operators;
mod parts;
mod query;
mod range;
mod source;
mod symbols;
pub mod time;
mod trace;
mod types;
mod value;
mod walk;

pub use code::{Address, BinOp, Check, ClockRef, Expr, Function, Place, Stmt};
pub use condition::{ClockBound, Comparison, Condition};
pub use diagnostic::{Diagnostic, Label, Severity, closest_name};
pub use footprint::Footprint;
pub use machine::{Fault, Machine, Reset};
pub use network::{
    Action, ActionId, Clock, Direction, Edge, Location, Network, Parameter, Participant, Port,
    Process, Role, Stay, Sync, Urgency, Variable,
};
pub use operators::Conventions;
pub use parts::{DisjointSets, Group, Parts};
pub use query::{Formula, Query};
pub use source::{Source, Span};
pub use symbols::{Symbols, symbol_of};
pub use time::Nanos;
pub use trace::{Message, Observed, Record, Timing, Tolerance, Trace, Values, Verdict};
pub use types::{EnumType, RecordType, Slot, Type};
pub use walk::{Access, Visitor, VisitorMut};
