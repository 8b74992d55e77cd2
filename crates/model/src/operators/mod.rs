//! Operators on networks. They rewrite the table of syncs and never build a product of locations.

mod alphabet;
mod merge;
mod parallel;
mod rescale;
