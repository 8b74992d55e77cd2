//! What was seen of a run, and how precisely.

use std::fmt;

use smallvec::SmallVec;

use crate::{ActionId, Nanos};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Pass,
    Fail,
    Inconclusive,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Inconclusive => "inconclusive",
        })
    }
}

/// The slots of an action's parameters, one after the other.
pub type Values = SmallVec<[i64; 4]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub action: ActionId,
    pub values: Values,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Observed {
    /// Only time has passed.
    Silence,
    Message(Message),
    /// The program did something that is no output of the model. The text completes "the
    /// program …", as "printed `oops`, which is not an output" and "exited with status 3" do.
    Misbehaviour(String),
}

/// One line of a log or trace. Times count from the start of the run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// When sending an input began, or when an output was read.
    pub time: Nanos,
    /// Every output that had arrived before this time is on an earlier line.
    pub heard: Nanos,
    /// When sending an input ended.
    pub until: Nanos,
    /// The timestamp lies between `time` and the next nanosecond.
    pub inexact: bool,
    /// The connection; events keep their order within one connection and direction.
    pub channel: u16,
    pub observed: Observed,
}

impl Record {
    pub fn at(time: Nanos, observed: Observed) -> Self {
        Self { time, heard: time, until: time, inexact: false, channel: 0, observed }
    }

    pub fn message(&self) -> Option<&Message> {
        if let Observed::Message(message) = &self.observed { Some(message) } else { None }
    }
}

/// How far timestamps may be from what happened at the program. The default is exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tolerance {
    /// The longest that a message is under way, in each direction.
    pub latency: Nanos,
    /// How far a timestamp may be off, either way.
    pub resolution: Nanos,
    /// How much faster or slower the program's clock may run, in parts per million.
    pub drift_ppm: u32,
}

impl Tolerance {
    pub fn is_exact(&self) -> bool {
        *self == Self::default()
    }
}

/// Everything besides its records that judging a run needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    pub tolerance: Tolerance,
    /// The earliest and the latest time at which the program's clocks may have started.
    pub start: (Nanos, Nanos),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trace {
    pub timing: Timing,
    pub records: Vec<Record>,
}
