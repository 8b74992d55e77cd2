//! Whole projects, as a user runs them. Most programs are models that `tioco simulate` plays.

#[path = "../online/harness.rs"]
#[allow(dead_code)]
mod harness;

mod argument;
mod blame;
mod examples;
mod integration;
mod links;
mod project;
mod reuse;
