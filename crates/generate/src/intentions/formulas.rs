//! A formula as a line of a suite.

use std::fmt::Write;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use tioco_coopn::intentions::Test;
use tioco_coopn::net::System;
use tioco_coopn::{Head, Term};

use crate::TestLine;

/// Past this many, the texts of events are forgotten.
const MAX_CACHED: usize = 100_000;

/// An event, or else `not` or `and`, which end their list.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FormulaStep {
    #[serde(rename = "in", skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    /// Left out where no gate is called.
    #[serde(rename = "out", skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not: Option<Vec<FormulaStep>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub and: Option<[Vec<FormulaStep>; 2]>,
}

impl FormulaStep {
    /// Its stimuli and observations.
    pub fn texts(&self) -> Vec<&String> {
        let inner =
            self.not.iter().chain(self.and.iter().flatten()).flatten().flat_map(Self::texts);
        self.input.iter().chain(&self.output).chain(inner).collect()
    }

    /// In HML, with the calls as they are on a line.
    pub fn show(steps: &[Self]) -> String {
        let show = |step: &Self| match (&step.not, &step.and) {
            (Some(inner), _) => format!("not({})", Self::show(inner)),
            (_, Some([left, right])) => format!("({} and {})", Self::show(left), Self::show(right)),
            _ => format!(
                "{{{} with {}}} ",
                step.input.as_deref().unwrap_or_default(),
                step.output.as_deref().unwrap_or("null")
            ),
        };
        steps.iter().map(show).collect::<String>()
            + if steps.last().is_none_or(|last| last.input.is_some()) { "T" } else { "" }
    }

    fn read(steps: &[Self], system: &System) -> Result<Term, String> {
        let (mut events, mut ending) = (Vec::new(), None);
        for step in steps {
            match (&ending, &step.input, &step.output, &step.not, &step.and) {
                (None, Some(input), output, None, None) => {
                    let stimulus = system.methods().read_stimulus(input)?;
                    events.push(Term::event(
                        stimulus,
                        output.as_ref().map_or(Ok(Term::null()), |own| system.gates().read(own))?,
                    ));
                }
                (None, None, None, Some(inner), None) => {
                    ending = Some(Term::app(Head::Neg, [Self::read(inner, system)?]))
                }
                (None, None, None, None, Some([left, right])) => {
                    ending = Some(Term::app(
                        Head::Both,
                        [Self::read(left, system)?, Self::read(right, system)?],
                    ));
                }
                _ => return Err(
                    "each step of a formula has `in`, or else is the last and has `not` or `and`"
                        .into(),
                ),
            }
        }
        match events.len() > 1000 {
            true => Err("a formula has more than the limit of 1000 events in a row".into()),
            false => Ok(Term::path(&events, ending.unwrap_or_else(|| Term::atom(Head::True)))),
        }
    }
}

impl TestLine {
    /// The formula, and its truth in the model.
    pub fn read_formula(&self, system: &System) -> Result<(Term, bool), String> {
        match (&self.formula, self.holds) {
            (Some(steps), Some(holds)) if self.steps.is_empty() => {
                Ok((FormulaStep::read(steps, system)?, holds))
            }
            _ => Err("a test of a context has `formula` and `holds`, and no `steps`".into()),
        }
    }
}

/// Writes what [`TestLine`] reads. Tests share most of their events, so each is spelt out once.
pub struct FormulaWriter<'a> {
    system: &'a System,
    events: HashMap<Term, String>,
    line: String,
}

impl<'a> FormulaWriter<'a> {
    pub fn new(system: &'a System) -> Self {
        Self { system, events: HashMap::new(), line: String::new() }
    }

    /// With the line's end.
    pub fn line(&mut self, number: usize, test: &Test<()>) -> &str {
        if self.events.len() > MAX_CACHED {
            self.events.clear();
        }
        self.line.clear();
        let (intention, holds) = (serde_json::Value::from(test.intention), test.holds);
        _ = write!(
            self.line,
            r#"{{"test":{number},"intention":{intention},"holds":{holds},"formula":"#
        );
        self.list(test.formula);
        self.line += "}\n";
        &self.line
    }

    fn list(&mut self, mut formula: &Term) {
        self.line += "[";
        while let (Some(Head::Then), [event, rest]) = (formula.head(), formula.arguments()) {
            let system = self.system;
            self.line += self.events.entry_ref(event).or_insert_with(|| {
                let [stimulus, observation, ..] = event.arguments() else {
                    unreachable!("an event")
                };
                let output =
                    (!observation.is(Head::Null)).then(|| system.gates().write(observation));
                let step = FormulaStep {
                    input: Some(system.methods().write(stimulus)),
                    output,
                    not: None,
                    and: None,
                };
                serde_json::to_string(&step).expect("a step has only strings as keys")
            });
            self.line += if rest.is(Head::True) { "" } else { "," };
            formula = rest;
        }
        match formula.arguments() {
            [inner] => {
                self.line += r#"{"not":"#;
                self.list(inner);
                self.line += "}";
            }
            [left, right] => {
                self.line += r#"{"and":["#;
                self.list(left);
                self.line += ",";
                self.list(right);
                self.line += "]}";
            }
            _ => {}
        }
        self.line += "]";
    }
}
