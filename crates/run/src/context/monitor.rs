//! Judging a log, which has a line for each call: a stimulus, and then the gates that it called.

use std::io::BufRead;

use tioco_coopn::net::System;
use tioco_coopn::{Head, Term, Wire};
use tioco_formats::{Content, Log, LogError, LogReader, excerpt};
use tioco_model::{
    Action, Diagnostic, Direction, Network, Observed, Parameter, Span, Symbols, Type,
};

use super::{End, Examiner, Exchange, Finding, Outcome};

/// On a line of its own between two calls, it makes them one stimulus.
const TOGETHER: &str = "//";
const KEPT: usize = 64;
const MAX_CALLS: usize = 1000;

/// The names that a log of this context may have. Values are left as they are written.
pub fn log_interface(system: &System, span: &Span) -> Result<Network, Diagnostic> {
    let mut network = Network::new(&system.name, span);
    let ports = |wire: Wire, direction| {
        wire.ports()
            .map(|(name, op)| (name, direction, system.signature.op(op).parameters.len()))
            .collect::<Vec<_>>()
    };
    let marks = [
        (TOGETHER, Direction::Input),
        (Wire::REFUSED, Direction::Output),
        (Wire::NULL, Direction::Output),
    ];
    let all = [
        ports(system.methods(), Direction::Input),
        ports(system.gates(), Direction::Output),
        marks.map(|own| (own.0.into(), own.1, 0)).into(),
    ];
    for (name, direction, count) in all.concat() {
        if network.visible_action(&name).is_some() {
            return Err(Diagnostic::error(format!(
                "two ports are called `{name}`, so a log cannot tell them apart"
            )));
        }
        let parameters = (1..=count).map(|place| Parameter {
            name: format!("value {place}"),
            ty: Type::Opaque("value".into()),
        });
        network.actions.push(Action {
            name,
            direction,
            parameters: parameters.collect(),
            span: span.clone(),
        });
    }
    Ok(network)
}

/// The lines of one event so far.
#[derive(Default)]
struct Event {
    line: usize,
    calls: Vec<Term>,
    gates: Vec<Term>,
    is_refused: bool,
    /// It has a line with `@null`.
    is_silent: bool,
    /// What the program did that is no call of a gate.
    misdeed: Option<String>,
    awaits_call: bool,
}

impl Examiner {
    /// `interface` is the one that the log was opened with.
    pub fn monitor(
        &mut self,
        log: &mut LogReader<impl BufRead>,
        name: &str,
        interface: &Network,
    ) -> Result<Outcome, LogError> {
        let (system, mut event, mut ending) =
            (self.tracker.net.system.clone(), Event::default(), Ok(()));
        let mut symbols = Symbols::default();
        while event.misdeed.is_none()
            && let Some(entry) = log.next(&mut symbols)?
        {
            let error = |message: String| LogError { file: name.into(), line: entry.line, message };
            let message = match entry.content {
                Content::InputOutsideType { reason, .. } => return Err(error(reason)),
                Content::Record(record) => match record.observed {
                    Observed::Message(message) => message,
                    Observed::Silence => continue,
                    Observed::Misbehaviour(text) if !event.calls.is_empty() => {
                        event.misdeed = Some(text.to_string());
                        continue;
                    }
                    Observed::Misbehaviour(text) => {
                        return Err(error(format!(
                            "this is no call of a port: the program {text}"
                        )));
                    }
                },
            };
            let action = &interface.actions[message.action];
            let values = action.to_json_arguments(&message.values, &std::mem::take(&mut symbols));
            match (action.name.as_str(), action.direction) {
                (TOGETHER, _)
                    if !event.calls.is_empty() && event.gates.is_empty() && !event.is_refused =>
                {
                    event.awaits_call = true
                }
                (TOGETHER, _) => {
                    return Err(error("`//` must stand between two calls of methods".into()));
                }
                (method, Direction::Input) => {
                    if !std::mem::take(&mut event.awaits_call) {
                        ending = self.judge(&event, false);
                        if ending.is_err() {
                            break;
                        }
                        event = Event { line: entry.line, ..Event::default() };
                    }
                    event
                        .calls
                        .push(system.methods().call_of_json(method, &values).map_err(error)?);
                }
                _ if event.calls.is_empty() || event.awaits_call => {
                    return Err(error("an answer must follow a call of a method".into()));
                }
                (Wire::NULL, _) => event.is_silent = true,
                (Wire::REFUSED, _) => event.is_refused = true,
                (gate, _) => match system.gates().call_of_json(gate, &values) {
                    Ok(call) => event.gates.push(call),
                    Err(why) => {
                        event.misdeed = Some(format!(
                            "called `{gate}` with `{}`, where {why}",
                            excerpt(&values)
                        ))
                    }
                },
            }
            if event.calls.len() + event.gates.len() > MAX_CALLS {
                return Err(error(format!("one event has more than {MAX_CALLS} calls")));
            }
        }
        ending = ending.and_then(|()| self.judge(&event, true)).and_then(|()| match self.steps {
            0 => Err(End::Found(Finding::Open("the log holds no call".into()))),
            _ => Ok(()),
        });
        self.episodes = 1;
        let outcome = self.conclude(ending).expect("no program is run");
        Ok(Outcome {
            line: outcome.finding.as_ref().map(|_| event.line).filter(|&line| line > 0),
            ..outcome
        })
    }

    fn judge(&mut self, event: &Event, is_last: bool) -> Result<(), End> {
        if event.calls.is_empty() {
            return Ok(());
        }
        let (stimulus, system) =
            (Term::join(Head::Par, event.calls.iter().cloned()), self.tracker.net.system.clone());
        let lines = event
            .gates
            .iter()
            .map(|own| system.gates().write(own))
            .chain(event.is_refused.then(|| Wire::REFUSED.into()));
        let answer = Some(lines.collect::<Vec<_>>().join(", "))
            .filter(|own| !own.is_empty() || event.misdeed.is_some())
            .unwrap_or(Wire::NULL.into());
        self.steps += 1;
        self.trace.drain(..self.trace.len().saturating_sub(KEPT));
        self.trace.push(Exchange { stimulus: stimulus.clone(), answer: answer.clone() });
        if let Some(deed) = &event.misdeed {
            return Err(self.violation(&stimulus, deed.clone(), String::new()));
        }
        // What is left of an observation once the logged calls have come, in each way that they can.
        let rests = |calls: &Term| {
            event.gates.iter().fold(vec![calls.clone()], |rests, call| after_all(&rests, call))
        };
        let is_given = |calls: Option<&Term>| match calls {
            Some(calls) => !event.is_refused && rests(calls).iter().any(|rest| rest.is(Head::Null)),
            None => event.is_refused && event.gates.is_empty(),
        };
        if self.tracker.advance(&stimulus, is_given)? {
            return Ok(());
        }
        let may_go_on = |calls: Option<&Term>| {
            !event.is_refused && calls.map_or(event.gates.is_empty(), |own| !rests(own).is_empty())
        };
        if is_last
            && !event.is_silent
            && self.tracker.answers(&stimulus)?.iter().any(|own| may_go_on(own.0.as_ref()))
        {
            return Err(End::Found(Finding::Open(
                "the log ends before the answer to its last call is whole".into(),
            )));
        }
        Err(self.violation(&stimulus, format!("answered `{answer}`"), String::new()))
    }
}

fn after_all(observations: &[Term], call: &Term) -> Vec<Term> {
    let mut rests: Vec<_> = observations.iter().flat_map(|own| after(own, call)).collect();
    rests.sort();
    rests.dedup();
    rests
}

/// What remains of an observation if `call` comes first. Simultaneous calls come in any order.
fn after(observation: &Term, call: &Term) -> Vec<Term> {
    let (head, parts) = match observation.head() {
        _ if observation == call => return vec![Term::null()],
        Some(head @ (Head::Par | Head::Seq)) => (head, observation.arguments()),
        _ => return Vec::new(),
    };
    let replaced = |at: usize, rest: Term| {
        Term::join(head, parts[..at].iter().chain([&rest]).chain(&parts[at + 1..]).cloned())
    };
    let firsts = 0..if head == Head::Par { parts.len() } else { 1 };
    firsts
        .flat_map(|at| after(&parts[at], call).into_iter().map(move |rest| replaced(at, rest)))
        .collect()
}
