//! Whole projects, as a user runs them. Most programs are models that `tioco simulate` plays.

#[path = "../online/harness.rs"]
#[allow(dead_code)]
mod harness;

mod argument;
mod blame;
mod contexts;
mod examples;
mod integration;
mod links;
mod pipelines;
mod project;
mod reuse;
