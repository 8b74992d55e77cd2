//! The tester's view of a program.

use tioco_model::{Message, Nanos, Record, Symbols, Timing};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    /// The set-up is wrong: the program cannot be started or reached, or a setting is bad.
    #[error("{0}")]
    Setup(String),
    /// A limit was reached, so nothing more can be learnt from this run.
    #[error("{0}")]
    Limit(String),
    #[error("the run was interrupted")]
    Interrupted,
}

/// Between two times, the host may have put the program behind by up to `length`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HoldUp {
    pub from: Nanos,
    pub to: Nanos,
    pub length: Nanos,
}

/// A program under test, with its clock. Dropping the link ends whatever it started.
///
/// The `time` and `heard` of successive records never decrease.
pub trait Link {
    /// Starts the program, or resets it if it has run, and starts the clock again at 0.
    fn start(&mut self) -> Result<Timing, LinkError>;

    fn now(&self) -> Nanos;

    /// Gives the record of the input, or of the misbehaviour that kept it from being sent.
    fn send(&mut self, input: &Message, symbols: &Symbols) -> Result<Record, LinkError>;

    /// Gives the first output or misbehaviour, or a silence once `until` has come. It looks for
    /// outputs even if `until` is already past.
    fn wait(&mut self, until: Nanos, symbols: &mut Symbols) -> Result<Record, LinkError>;

    /// In virtual time: how long the program shows nothing at least, unless it gets an input.
    /// `Nanos::MAX` is for ever, and `None` means that it cannot tell without running.
    fn silent_for(&mut self) -> Result<Option<Nanos>, LinkError> {
        Ok(None)
    }

    /// Whether time passes only in [`Link::wait`].
    fn is_virtual(&self) -> bool;

    /// Whether the last misbehaviour was an orderly end: exit status 0, or a closed connection.
    /// That is no fault where the model has nothing left to do.
    fn has_finished(&self) -> bool {
        false
    }

    /// The hold-ups since [`Link::start`], oldest first. It waits for one that is still going on.
    fn hold_ups(&mut self) -> Result<Vec<HoldUp>, LinkError> {
        Ok(Vec::new())
    }

    /// The time before which no input should be sent, if an earlier run showed a slow start-up.
    fn first_input_at(&self) -> Nanos {
        0
    }

    /// The end of what the program wrote to its standard error since [`Link::start`].
    fn error_output(&mut self) -> String {
        String::new()
    }
}
