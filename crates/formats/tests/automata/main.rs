//! UPPAAL and TChecker models: reading, splitting and writing.

mod corpus;
