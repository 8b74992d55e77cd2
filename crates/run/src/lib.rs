//! Running tests against real programs.

mod blame;
pub mod doctor;
mod episode;
mod forecast;
mod hold_up;
mod judge;
mod link;
mod lockstep;
mod monitor;
mod online;
mod outcome;
pub mod program;
mod recorder;
mod recording;
mod replay;
mod sampling;
mod script;
mod shrink;
mod simulate;
pub mod suite;
mod wiring;
mod z3;

pub use blame::{Blame, blame};
pub use judge::{Judge, Models};
pub use link::{HoldUp, Link, LinkError};
pub use lockstep::{Answer, Lockstep, VirtualProgram};
pub use monitor::monitor;
pub use online::{Progress, TestOptions, test};
pub use outcome::{Finding, Outcome, Shrinking, Tally};
pub use recorder::Recorder;
pub use replay::replay;
pub use sampling::{SAMPLED_STEPS, Sampled, failure_bound, sample};
pub use simulate::{ServeError, Server, Simulated};
pub use wiring::{Wired, wire};
pub use z3::Z3;
