//! Difference bound matrices and federations.
