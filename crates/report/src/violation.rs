//! What happened, what was allowed and when, and where the model says so.

use tioco_engine::estimate::{Expectation, Offence, StateView, Violation};
use tioco_model::time::format_duration;
use tioco_model::{Label, Network, Observed, Record, Span, Symbols};
use tioco_zones::Bound;

use crate::diagnostics::excerpt;
use crate::json::{Object, raw, seconds};
use crate::wording::{clock_value, discrete_state, short_name, when};

pub(crate) struct Explanation<'a> {
    pub violation: &'a Violation,
    /// The model that was violated.
    pub network: &'a Network,
    pub symbols: &'a Symbols,
    pub is_environment: bool,
}

impl Explanation<'_> {
    pub fn summary(&self) -> String {
        let by = |deadline: &Bound| {
            format!(
                "{} {}",
                if deadline.is_strict() { "before" } else { "by" },
                format_duration(deadline.value())
            )
        };
        match &self.violation.offence {
            Offence::Unexpected { record, .. } if self.is_environment => {
                format!("the environment's model does not allow {}", self.event(record))
            }
            Offence::Overdue { deadline, .. } if self.is_environment => {
                format!(
                    "the environment's model required an input {}, and none was sent",
                    by(deadline)
                )
            }
            Offence::Unexpected { record, window } => {
                let Some(message) = record.message() else { return self.event(record) };
                let alike =
                    || self.violation.expected.iter().filter(|own| own.action == message.action);
                let same = alike()
                    .find(|own| own.values.as_ref().is_none_or(|values| *values == message.values));
                let fault = match same {
                    Some(own) if own.window.intersection(*window).is_some() => {
                        "has a value that is not allowed"
                    }
                    Some(own) if own.window.first() > window.first() => "came too early",
                    Some(_) => "came too late",
                    None if alike().next().is_some() => "has the wrong value",
                    None => "is not allowed there",
                };
                format!("{} {fault}", self.event(record))
            }
            Offence::Overdue { deadline, span } => {
                let due = self.violation.expected.iter().find(|own| own.edge == *span);
                let only =
                    self.violation.expected.first().filter(|_| self.violation.expected.len() == 1);
                let what = due
                    .or(only)
                    .map_or("an output".into(), |own| format!("`{}`", self.output(own)));
                format!("{what} was due {}, and did not come in time", by(deadline))
            }
            Offence::TimeLock { deadline, .. } => format!(
                "the model stops time at {}: it allows neither a delay nor an output, so no program can conform",
                format_duration(deadline.value())
            ),
            Offence::Unspecified { record } => {
                format!(
                    "{} may have arrived where the model does not specify it, which leaves the program free",
                    self.event(record)
                )
            }
        }
    }

    pub fn details(&self) -> String {
        let mut text = String::new();
        if !matches!(self.violation.offence, Offence::Unspecified { .. } | Offence::TimeLock { .. })
        {
            text += if self.violation.expected.is_empty() {
                "expected: no output\n"
            } else {
                "expected:\n"
            };
            text.extend(
                self.violation
                    .expected
                    .iter()
                    .map(|own| format!("  {} {}\n", self.output(own), when(own.window))),
            );
        }
        let mut states: Vec<_> =
            self.violation.states.iter().map(|view| self.state(view)).collect();
        states.dedup();
        text += match states.len() {
            0 => "",
            1 => "state:\n",
            _ => "possible states:\n",
        };
        text.extend(states.iter().map(|state| format!("  {state}\n")));
        text + &excerpt(&self.labels())
    }

    pub fn add_to(&self, json: &mut Object) {
        let expectation = |own: &Expectation| {
            let action = &self.network.actions[own.action];
            Object::default()
                .with("action", &action.name)
                .with(
                    "args",
                    own.values
                        .as_ref()
                        .map(|values| raw(action.to_json_arguments(values, self.symbols))),
                )
                .with("earliest", seconds(own.window.first()))
                .with("latest", own.window.last().map(seconds))
                .with("model", Object::of_span(&own.edge))
        };
        json.set("expected", self.violation.expected.iter().map(expectation).collect::<Vec<_>>());
        json.set("model", self.labels().first().map(|label| Object::of_span(&label.span)));
    }

    fn event(&self, record: &Record) -> String {
        let time = format_duration(record.time);
        match &record.observed {
            Observed::Message(message) => {
                format!(
                    "`{}` at {time}",
                    self.network.actions[message.action].to_line(&message.values, self.symbols)
                )
            }
            Observed::Misbehaviour(text) => format!("at {time}, the program {text}"),
            Observed::Silence => format!("silence until {time}"),
        }
    }

    pub fn output(&self, expectation: &Expectation) -> String {
        let action = &self.network.actions[expectation.action];
        match &expectation.values {
            Some(values) => action.to_line(values, self.symbols),
            None => action
                .parameters
                .iter()
                .fold(action.name.clone(), |line, own| format!("{line} <{}>", own.name)),
        }
    }

    fn state(&self, view: &StateView) -> String {
        let clock = |&(clock, window): &(usize, _)| {
            clock_value(short_name(self.network, &self.network.clocks[clock - 1].name), window)
        };
        let mut parts = discrete_state(self.network, &view.state, self.symbols);
        parts.extend(view.clocks.iter().take(12).map(clock));
        parts.join(", ")
    }

    /// The most telling line comes first.
    pub fn labels(&self) -> Vec<Label> {
        let mut labels: Vec<Label> = Vec::new();
        let mut add = |span: &Span, text: &str| {
            if labels.len() < 5 && labels.iter().all(|label| label.span != *span) {
                labels.push(Label { span: span.clone(), text: text.into() });
            }
        };
        let action = match &self.violation.offence {
            Offence::Overdue { span, .. } | Offence::TimeLock { span, .. } => {
                add(span, "sets the deadline");
                None
            }
            Offence::Unexpected { record, .. } | Offence::Unspecified { record } => {
                record.message().map(|message| message.action)
            }
        };
        let is_unspecified = matches!(self.violation.offence, Offence::Unspecified { .. });
        let mut expected: Vec<_> =
            self.violation.expected.iter().filter(|_| !is_unspecified).collect();
        expected.sort_by_key(|own| Some(own.action) != action);
        for own in &expected {
            add(&own.edge, &format!("allows `{}` {}", self.output(own), when(own.window)));
        }
        let Some(view) = self.violation.states.first() else { return labels };
        let syncs =
            self.network.syncs.iter().filter(|sync| action.is_some() && sync.action == action);
        let mut members: Vec<_> = syncs
            .flat_map(|sync| &sync.participants)
            .filter(|member| !member.optional)
            .map(|member| (member.process, Some(member.port)))
            .collect();
        if members.is_empty() && expected.is_empty() {
            members.push((0, None));
        }
        for (process, port) in members {
            let process = &self.network.processes[process as usize];
            let location = view.state[process.slot as usize] as u32;
            let edges: Vec<_> = process
                .edges
                .iter()
                .filter(|edge| edge.source == location && Some(edge.port) == port)
                .collect();
            if edges.is_empty() {
                add(
                    &process.locations[location as usize].span,
                    if port.is_some() {
                        "has no edge for it"
                    } else {
                        "the state that the model was in"
                    },
                );
            } else if is_unspecified || expected.iter().all(|own| Some(own.action) != action) {
                edges.iter().for_each(|edge| add(&edge.span, "does not allow it then"));
            }
        }
        labels
    }
}
