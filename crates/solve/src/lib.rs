//! Satisfiability and witnesses of integer constraints.
