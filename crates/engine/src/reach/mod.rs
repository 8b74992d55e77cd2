//! Exploring every behaviour of a network: [`check_query`] answers a query, and [`check_model`]
//! looks for the faults that no model should have. [`check_fit`] does that part by part. All back
//! their answers with a [`Run`].

mod abstraction;
mod classes;
mod context;
mod cycles;
mod dead_slots;
mod fit;
mod formula;
mod health;
mod layout;
mod limits;
mod query;
mod receptions;
mod run;
mod search;
mod space;
mod store;
mod time_locks;
mod timeline;
mod timestamps;
mod waiting;

pub use classes::keep_representatives;
pub(crate) use classes::{has_wide_choices, keep_representatives_beside};
pub use context::{edges_in_use, narrow_hidden_choices};
pub use dead_slots::Liveness;
pub use fit::{Fit, Method, check_fit, check_fit_locally};
pub(crate) use fit::{is_locally_deadlock_free, may_spin, runs_at_a_glance, suspects};
pub use health::{Health, Receptions, check_model};
pub use limits::{DEFAULT_MAX_MEMORY, Limits, Progress};
pub use query::{Answer, Outcome, check_query};
pub use run::{Ending, Finding, Run, Step};
pub(crate) use time_locks::from_zero;
pub use timeline::{Timeline, concretise};
pub(crate) use timestamps::{Event, timestamps};

use crate::Halt;

/// Why a search ends early.
enum Stop {
    Halt(Halt),
    /// An error of the model, with the run that meets it.
    Error(Box<Finding>),
    /// The abstraction proved too coarse and has been made finer, so the search starts again.
    Refined,
}

impl From<Halt> for Stop {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

/// Repeats `search` until the abstraction suffices. Fails with an error of the model, or else with
/// the reason for giving up.
fn refining<T>(
    mut search: impl FnMut() -> Result<T, Stop>,
) -> Result<T, Result<Box<Finding>, String>> {
    loop {
        return match search() {
            Ok(result) => Ok(result),
            Err(Stop::Refined) => continue,
            Err(Stop::Error(finding)) => Err(Ok(finding)),
            Err(Stop::Halt(Halt::Limit(reason))) => Err(Err(reason.into())),
            // Those met later come with a run.
            Err(Stop::Halt(Halt::Error(error))) => {
                Err(Ok(Box::new(Finding { diagnostic: *error, run: Run::default() })))
            }
        };
    }
}
