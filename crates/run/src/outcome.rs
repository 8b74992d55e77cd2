//! What a test, a replay or a monitor found.

use tioco_engine::Halt;
use tioco_engine::coverage::Coverage;
use tioco_engine::estimate::{Offence, Stop, Violation};
use tioco_model::{Diagnostic, Nanos, Symbols, Trace, Verdict};

/// Anything that keeps a run from passing.
#[derive(Clone, Debug)]
pub enum Finding {
    /// Of the specification.
    Violation(Box<Violation>),
    /// A violation of the environment's model, which is never the program's fault.
    OutsideEnvironment(Box<Violation>),
    /// Nothing can be concluded, for this reason.
    Open(String),
    /// The model itself went wrong on the way.
    ModelError(Box<Diagnostic>),
}

impl Finding {
    pub fn is_failure(&self) -> bool {
        let Self::Violation(violation) = self else { return false };
        matches!(violation.offence, Offence::Unexpected { .. } | Offence::Overdue { .. })
    }

    /// Whether the run left what the models speak of, which a new episode puts right.
    pub fn ends_only_the_episode(&self) -> bool {
        match self {
            Self::Violation(violation) => matches!(violation.offence, Offence::Unspecified { .. }),
            Self::OutsideEnvironment(_) => true,
            Self::Open(_) | Self::ModelError(_) => false,
        }
    }

    pub fn violation(&self) -> Option<&Violation> {
        match self {
            Self::Violation(violation) | Self::OutsideEnvironment(violation) => Some(violation),
            Self::Open(_) | Self::ModelError(_) => None,
        }
    }
}

impl From<Halt> for Finding {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Error(error) => Self::ModelError(error),
            Halt::Limit(reason) => Self::Open(reason.into()),
        }
    }
}

impl From<Stop> for Finding {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Violation(violation) => Self::Violation(violation),
            Stop::Halt(halt) => halt.into(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Inputs, outputs and waits.
    pub steps: u64,
    pub inputs: u64,
    pub outputs: u64,
    pub episodes: u64,
    pub inconclusive_episodes: u64,
    /// How many episodes reached the purpose.
    pub accepted: u64,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.steps += other.steps;
        self.inputs += other.inputs;
        self.outputs += other.outputs;
        self.episodes += other.episodes;
        self.inconclusive_episodes += other.inconclusive_episodes;
        self.accepted += other.accepted;
    }
}

/// How a failure was reduced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shrinking {
    pub inputs_before: usize,
    pub inputs_after: usize,
    pub trials: usize,
    /// The time ran out while there was more to try.
    pub cut_short: bool,
    /// How often the result failed again, out of `reruns`.
    pub reproduced: usize,
    pub reruns: usize,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    /// `None` for a pass.
    pub finding: Option<Finding>,
    /// The run used up its steps or its time, so the finding is about the run as a whole.
    pub is_complete: bool,
    /// The last episode; of a log, its last records.
    pub trace: Trace,
    /// How many earlier events `trace` leaves out.
    pub omitted: u64,
    /// The texts of the symbols in the trace and the finding.
    pub symbols: Symbols,
    /// The end of the program's standard error.
    pub error_output: String,
    /// The line of the log that the finding is about.
    pub line: Option<u64>,
    pub tally: Tally,
    pub coverage: Coverage,
    pub shrinking: Option<Shrinking>,
    /// Inputs were held back until then, since the program was slow to start.
    pub first_input_at: Nanos,
}

impl Outcome {
    pub fn verdict(&self) -> Verdict {
        match &self.finding {
            None => Verdict::Pass,
            Some(finding) if finding.is_failure() => Verdict::Fail,
            Some(_) => Verdict::Inconclusive,
        }
    }
}

/// Why a run without a violation still proves nothing, if it does not.
pub(crate) fn doubt(judged_events: u64, is_approximate: bool) -> Option<Finding> {
    let reason = if judged_events == 0 {
        "the run exercised nothing: no input or output was judged"
    } else if is_approximate {
        "no fault was found, but the model's stopwatches were over-approximated"
    } else {
        return None;
    };
    Some(Finding::Open(reason.into()))
}
