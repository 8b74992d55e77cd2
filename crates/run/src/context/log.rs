//! Logs of a context, which have a line for each call: a stimulus, and then the gates that it called.

use std::io::BufRead;

use tioco_coopn::net::System;
use tioco_coopn::{Head, Term, Wire};
use tioco_formats::{Content, Log, LogError, LogReader, excerpt};
use tioco_model::{
    Action, Diagnostic, Direction, Message, Network, Observed, Parameter, Record, Span, Symbols,
    Trace, Type,
};

use super::{Finding, Outcome};

/// On a line of its own between two calls, it makes them one stimulus.
const TOGETHER: &str = "//";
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
pub(super) struct Event {
    pub line: usize,
    pub calls: Vec<Term>,
    pub gates: Vec<Term>,
    pub is_refused: bool,
    /// It has a line with `@null`.
    pub is_silent: bool,
    /// What the program did that is no call of a gate.
    pub misdeed: Option<String>,
    awaits_call: bool,
}

impl Event {
    pub fn stimulus(&self) -> Term {
        Term::join(Head::Par, self.calls.iter().cloned())
    }
}

/// Offers each event that another follows, and gives the one that `take` declined or else the last.
/// `interface` is the one that the log was opened with.
pub(super) fn read_events(
    system: &System,
    log: &mut LogReader<impl BufRead>,
    name: &str,
    interface: &Network,
    mut take: impl FnMut(&Event) -> bool,
) -> Result<Event, LogError> {
    let mut event = Event::default();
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
                    return Err(error(format!("this is no call of a port: the program {text}")));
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
                    if !event.calls.is_empty() && !take(&event) {
                        return Ok(event);
                    }
                    event = Event { line: entry.line, ..Event::default() };
                }
                event.calls.push(system.methods().call_of_json(method, &values).map_err(error)?);
            }
            _ if event.calls.is_empty() || event.awaits_call => {
                return Err(error("an answer must follow a call of a method".into()));
            }
            (Wire::NULL, _) => event.is_silent = true,
            (Wire::REFUSED, _) => event.is_refused = true,
            (gate, _) => match system.gates().call_of_json(gate, &values) {
                Ok(call) => event.gates.push(call),
                Err(why) => {
                    event.misdeed =
                        Some(format!("called `{gate}` with `{}`, where {why}", excerpt(&values)))
                }
            },
        }
        if event.calls.len() + event.gates.len() > MAX_CALLS {
            return Err(error(format!("one event has more than {MAX_CALLS} calls")));
        }
    }
    Ok(event)
}

/// What the program of a log was sent.
pub fn logged_stimuli(
    system: &System,
    log: &mut LogReader<impl BufRead>,
    name: &str,
    interface: &Network,
) -> Result<Vec<Term>, LogError> {
    let mut stimuli = Vec::new();
    let last = read_events(system, log, name, interface, |event| {
        stimuli.push(event.stimulus());
        true
    })?;
    stimuli.extend((!last.calls.is_empty()).then(|| last.stimulus()));
    Ok(stimuli)
}

impl Outcome {
    /// The run of a program as a log over [`log_interface`], with the texts of its values.
    pub fn to_log(&self, system: &System, interface: &Network) -> (Trace, Symbols) {
        let (mut seen, mut symbols) = (Vec::new(), Symbols::default());
        let mut line = |(name, values): (String, Vec<String>)| {
            let action = interface.visible_action(&name).expect("each port has an action");
            let values =
                values.iter().map(|json| symbols.intern(&format!("{}{json}", Symbols::JSON)));
            Observed::Message(Message { action, values: values.collect() })
        };
        let mark = |name: &str| (name.to_string(), Vec::new());
        for (exchange, number) in self.trace.iter().zip(1..) {
            for (place, call) in
                system.methods().json_calls(&exchange.stimulus).into_iter().enumerate()
            {
                seen.extend((place > 0).then(|| line(mark(TOGETHER))));
                seen.push(line(call));
            }
            let answer = exchange.line.as_deref();
            let calls = answer.and_then(|own| system.gates().read(own).ok());
            match (calls.filter(|own| !own.any(&mut |own| own.is(Head::Alt))), &self.finding) {
                _ if answer == Some(Wire::REFUSED) => seen.push(line(mark(Wire::REFUSED))),
                (Some(calls), _) => {
                    seen.extend(system.gates().json_calls(&calls).into_iter().map(&mut line));
                    // The last answer is whole, and not cut short by the end of the log.
                    let is_marked = calls.is(Head::Null) || number == self.trace.len();
                    seen.extend(is_marked.then(|| line(mark(Wire::NULL))));
                }
                (None, Some(Finding::Violation(own))) => {
                    seen.push(Observed::Misbehaviour(own.deed.clone()))
                }
                (None, _) => {}
            }
        }
        let records = seen.into_iter().map(|observed| Record::at(0, observed)).collect();
        (Trace { records, ..Trace::default() }, symbols)
    }
}
