//! Operators on networks. They rewrite the table of syncs and never build a product of locations.

mod alphabet;
mod choice;
mod complete;
mod frames;
mod handover;
mod merge;
mod parallel;
mod rescale;
mod turns;

pub(crate) use frames::reframe;
