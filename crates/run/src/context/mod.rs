//! Testing a program against a CO-OPN context.
//!
//! Whatever chooses the stimuli, `fail` comes from an answer that the context does not allow in any
//! state that the answers so far leave possible, or from a line or a crash after the last one.

mod formula;
mod log;
mod monitor;
mod online;
mod simulate;

pub use log::{log_interface, logged_stimuli};
pub use online::Walks;
pub use simulate::Simulated;
use tioco_coopn::net::{Answer, Net, System, Tracker};
use tioco_coopn::{Head, Stop, Term, Wire};
use tioco_formats::excerpt;
use tioco_model::{Diagnostic, Span, Verdict};

use crate::LinkError;

/// A program that answers each stimulus with one line.
pub trait Partner {
    /// Starts the program, or brings it back to its initial state.
    fn reset(&mut self) -> Result<(), LinkError>;

    /// The inner error completes "the program …".
    fn ask(&mut self, line: &str) -> Result<Result<String, String>, LinkError>;

    /// Ends a run. Gives what the program did wrong after its last answer, to complete "the program …".
    fn finish(&mut self) -> Result<Option<String>, LinkError>;

    /// The end of what it wrote to its standard error.
    fn error_output(&mut self) -> String {
        String::new()
    }

    /// An answer as a report may show it.
    fn shown(&self, answer: &str) -> String {
        answer.into()
    }
}

#[derive(Clone, Debug)]
pub struct Exchange {
    pub stimulus: Term,
    /// As a report shows it.
    pub answer: String,
    /// The whole answer, if a program gave that line and did nothing else.
    line: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Violation {
    /// Completes "the program …".
    pub deed: String,
    /// Each answer that the context allows, with the axioms that give it or, for a refusal, the methods.
    pub allowed: Vec<(String, Vec<Span>)>,
    /// The tokens of one possible state.
    pub marking: Vec<String>,
    pub error_output: String,
}

/// Why a run does not pass.
#[derive(Debug)]
pub enum Finding {
    Violation(Box<Violation>),
    ModelError(Box<Diagnostic>),
    Open(String),
}

enum End {
    Found(Finding),
    Link(LinkError),
}

impl From<Stop> for End {
    fn from(stop: Stop) -> Self {
        Self::Found(match stop {
            Stop::Error(error) => Finding::ModelError(error),
            other => Finding::Open(other.to_string()),
        })
    }
}

impl From<LinkError> for End {
    fn from(error: LinkError) -> Self {
        match error {
            LinkError::Limit(reason) => Self::Found(Finding::Open(reason)),
            other => Self::Link(other),
        }
    }
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub finding: Option<Finding>,
    /// Since the last reset; of a log, only its end.
    pub trace: Vec<Exchange>,
    pub steps: u64,
    pub episodes: u64,
    /// Of the log's offending event.
    pub line: Option<usize>,
}

impl Outcome {
    pub fn verdict(&self) -> Verdict {
        match self.finding {
            None => Verdict::Pass,
            Some(Finding::Violation(_)) => Verdict::Fail,
            Some(_) => Verdict::Inconclusive,
        }
    }
}

#[derive(Clone)]
pub struct Examiner {
    pub tracker: Tracker,
    trace: Vec<Exchange>,
    steps: u64,
    episodes: u64,
}

impl Examiner {
    pub fn new(net: Net) -> Self {
        Self { tracker: Tracker::new(net), trace: Vec::new(), steps: 0, episodes: 0 }
    }

    fn restart(&mut self, program: &mut dyn Partner) -> Result<(), End> {
        self.tracker.reset();
        self.trace.clear();
        self.episodes += 1;
        Ok(program.reset()?)
    }

    /// Sends a stimulus, and gives the answer if the context allows it.
    fn ask(&mut self, program: &mut dyn Partner, stimulus: &Term) -> Result<Answer, End> {
        let system = self.tracker.net.system.clone();
        let line = program.ask(&system.methods().write(stimulus))?;
        let whole = line.as_ref().ok().map(|line| program.shown(line));
        let shown = whole.as_deref().map(excerpt).unwrap_or_default();
        self.steps += 1;
        self.trace.push(Exchange {
            stimulus: stimulus.clone(),
            answer: shown.clone(),
            line: whole,
        });
        let deed = match line
            .map(|line| (line != Wire::REFUSED).then(|| system.gates().read(&line)).transpose())
        {
            Ok(Ok(answer)) if self.tracker.advance(stimulus, |own| own == answer.as_ref())? => {
                return Ok(answer);
            }
            Ok(Ok(None)) => "refused".into(),
            Ok(Ok(Some(_))) => format!("answered `{shown}`"),
            Ok(Err(why)) => format!("answered `{shown}`, where {}", program.shown(&why)),
            Err(deed) => deed,
        };
        Err(self.violation(stimulus, deed, program.error_output()))
    }

    /// No later stimulus would show a line or a crash that follows the last answer.
    fn finish(&mut self, program: &mut dyn Partner) -> Result<(), End> {
        let Some(last) = self.trace.last_mut() else { return Ok(()) };
        let Some(deed) = program.finish()? else { return Ok(()) };
        last.line = None;
        let system = &self.tracker.net.system;
        let allowed = format!("{}, and nothing more", last.answer);
        Err(End::Found(Finding::Violation(Box::new(Violation {
            deed,
            allowed: vec![(allowed, declarations(system, &last.stimulus))],
            marking: self.tracker.states()[0].show(&system.signature),
            error_output: program.error_output(),
        }))))
    }

    fn violation(&mut self, stimulus: &Term, deed: String, error_output: String) -> End {
        let system = self.tracker.net.system.clone();
        let explain = |(answer, marks): &(Answer, tioco_coopn::intentions::Marks)| match answer {
            Some(calls) => (
                system.gates().write(calls),
                marks.iter().map(|own| system.axioms[own.0 as usize].clone()).collect(),
            ),
            None => (Wire::REFUSED.into(), declarations(&system, stimulus)),
        };
        let marking = self.tracker.states()[0].show(&system.signature);
        match self.tracker.answers(stimulus) {
            Ok(answers) => {
                let allowed = answers.iter().map(explain).collect();
                End::Found(Finding::Violation(Box::new(Violation {
                    deed,
                    allowed,
                    marking,
                    error_output,
                })))
            }
            Err(stop) => stop.into(),
        }
    }

    fn conclude(&mut self, ending: Result<(), End>) -> Result<Outcome, LinkError> {
        let finding = match ending {
            Ok(()) => None,
            Err(End::Found(finding)) => Some(finding),
            Err(End::Link(error)) => return Err(error),
        };
        let (steps, episodes) =
            (std::mem::take(&mut self.steps), std::mem::take(&mut self.episodes));
        Ok(Outcome { finding, trace: self.trace.clone(), steps, episodes, line: None })
    }
}

/// Of the methods that a stimulus calls.
fn declarations(system: &System, stimulus: &Term) -> Vec<Span> {
    let declaration = |call: &Term| match call.head()? {
        Head::Port(op) => Some(system.signature.op(op).span.clone()),
        _ => None,
    };
    stimulus.parts(Head::Par).iter().filter_map(declaration).collect()
}
