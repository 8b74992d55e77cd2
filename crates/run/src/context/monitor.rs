//! Judging a log against a context.

use std::io::BufRead;

use tioco_coopn::{Head, Term, Wire};
use tioco_formats::{LogError, LogReader};
use tioco_model::Network;

use super::log::{Event, read_events};
use super::{End, Examiner, Exchange, Finding, Outcome};

const KEPT: usize = 64;

impl Examiner {
    /// `interface` is the one that the log was opened with.
    pub fn monitor(
        &mut self,
        log: &mut LogReader<impl BufRead>,
        name: &str,
        interface: &Network,
    ) -> Result<Outcome, LogError> {
        let (system, mut ending) = (self.tracker.net.system.clone(), Ok(()));
        let event = read_events(&system, log, name, interface, |event| {
            ending = self.judge(event, false);
            ending.is_ok()
        })?;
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
        let (stimulus, system) = (event.stimulus(), self.tracker.net.system.clone());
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
        self.trace.push(Exchange {
            stimulus: stimulus.clone(),
            answer: answer.clone(),
            line: None,
        });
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
