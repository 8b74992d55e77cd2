//! Networks of timed symbolic input/output automata.
