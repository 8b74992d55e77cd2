//! UPPAAL and TChecker models: reading, splitting and writing.

mod code;
mod corpus;
mod errors;
mod export;
mod manual;
mod naive;
mod random;
mod semantics;
mod split;
mod support;
mod tchecker;
