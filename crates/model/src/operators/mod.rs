//! Operators on networks. They rewrite the table of syncs and never build a product of locations.

mod alphabet;
mod choice;
mod complete;
mod conjunction;
mod frames;
mod handover;
mod merge;
mod operand;
mod parallel;
mod precondition;
mod probes;
mod quotient;
mod rescale;
mod timeliness;
mod turns;

pub(crate) use frames::reframe;
pub use operand::Conventions;
