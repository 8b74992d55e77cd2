//! The lines of a suite: a [`Header`], then a [`TestLine`] for each test.

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use tioco_engine::semantics::{Aim, Compared, EdgeId, Step, Window, conjuncts};
use tioco_formats::Alphabet;
use tioco_model::time::{MAX_DURATION, format_duration, parse_duration};
use tioco_model::{Direction, Message, Nanos, Symbols};

use crate::intentions::{FormulaStep, Spacing};
use crate::{Act, Subject, Test};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Header {
    /// The version of the format.
    pub tioco_suite: u32,
    /// `PATH` or `PATH:Name`, as it was given.
    pub model: String,
    /// Of the texts of the sources.
    pub hash: String,
    /// How the tests were chosen, as in `edges`.
    pub method: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub purpose: Option<String>,
    /// The options with which the model was read, such as its environment.
    pub options: serde_json::Value,
    pub sources: Vec<SourceText>,
}

impl Header {
    pub const VERSION: u32 = 1;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourceText {
    pub path: String,
    /// Other paths by which the file was imported.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    pub text: String,
}

/// A goal that a test covers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reach {
    pub goal: String,
    /// How many of the test's steps it takes.
    pub steps: usize,
    /// The program may choose a way that does not lead there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TestLine {
    /// Its number, from 1.
    pub test: usize,
    #[serde(default)]
    pub steps: Vec<StepLine>,
    /// A test of a CO-OPN context has no steps, but an intention, a formula and its truth.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intention: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub formula: Option<Vec<FormulaStep>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holds: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spacings: Vec<Spacing>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quiet: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub goals: Vec<Reach>,
}

/// One of `input`, `output` and `internal` is present.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StepLine {
    #[serde(rename = "in", skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    #[serde(rename = "out", skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub internal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// As in `[50ms, 300ms)`; left out where any time will do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<String>,
    /// The sync, then each process with its edge, as in `3 0.1 1.4`.
    via: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    aim: Option<AimLine>,
}

/// An [`Aim`], with its edge given by its place among the step's.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum AimLine {
    Comparison(usize, u32, i8),
    Bound(usize, u32, u8),
    Value(u32, i64),
    /// The place of the edge that has a rival, and the rival's number in their process.
    Rival(usize, u32, Option<u8>),
}

impl TestLine {
    pub fn of(test: &Test, number: usize, subject: &Subject) -> Self {
        let line = |(step, act): (_, &Option<Act>)| {
            StepLine::of(step, act.as_ref(), subject, &test.symbols)
        };
        Self {
            test: number,
            steps: test.steps.iter().zip(&test.acts).map(line).collect(),
            quiet: (test.quiet > 0).then(|| format_duration(test.quiet)),
            goals: test.goals.clone(),
            spacings: test.spacings.clone(),
            ..Self::default()
        }
    }

    /// With the line's end.
    pub fn to_json(&self) -> String {
        json(self) + "\n"
    }

    /// What follows the number, for a line that is written before its number is known.
    pub(crate) fn unnumbered<'a>(
        steps: impl Iterator<Item = &'a str> + Clone,
        quiet: Nanos,
        goals: &[Reach],
    ) -> String {
        let mut line =
            String::with_capacity(steps.clone().map(|it| it.len() + 1).sum::<usize>() + 128);
        line += ",\"steps\":[";
        for (index, step) in steps.enumerate() {
            line.extend([if index == 0 { "" } else { "," }, step]);
        }
        line += "]";
        if quiet > 0 {
            _ = write!(line, ",\"quiet\":{}", json(&format_duration(quiet)));
        }
        line + ",\"goals\":" + &json(&goals) + "}\n"
    }

    pub(crate) fn numbered(number: usize, rest: &str) -> String {
        format!("{{\"test\":{number}{rest}")
    }

    /// Checks the steps against the model. `alphabet` is that of the specification.
    pub fn read(&self, subject: &Subject, alphabet: &Alphabet) -> Result<Test, String> {
        if self.formula.is_some() {
            return Err("only a test of a CO-OPN context has a formula".into());
        }
        let duration = |text: &Option<String>| text.as_deref().map_or(Ok(0), parse_duration);
        let mut test = Test {
            quiet: duration(&self.quiet)?,
            goals: self.goals.clone(),
            spacings: self.spacings.clone(),
            symbols: subject.network().literals.clone(),
            ..Test::default()
        };
        let mut locations = vec![None; subject.network().processes.len()];
        let mut total = test.quiet;
        for (number, line) in (1..).zip(&self.steps) {
            let misfit = || format!("step {number} is no step of the suite's model");
            let step = line.step(subject, &mut locations).ok_or_else(misfit)?;
            let text = match subject.direction(step.sync) {
                Direction::Input => Some(line.input.as_ref().ok_or_else(misfit)?),
                Direction::Output => Some(line.output.as_ref().ok_or_else(misfit)?),
                Direction::Internal => None,
            };
            let message = text.map(|text| alphabet.parse_line(text, &mut test.symbols)).transpose();
            let message: Option<Message> =
                message.map_err(|error| format!("step {number}: {error}"))?;
            if message
                .as_ref()
                .is_some_and(|own| Some(own.action) != subject.semantics.action_of(step.sync))
            {
                return Err(misfit());
            }
            let after = duration(&line.after)?;
            total += after;
            if total > MAX_DURATION {
                return Err("the test is longer than the limit of nine years".into());
            }
            test.acts.push(message.map(|message| Act { message, after, window: None }));
            test.steps.push(step);
        }
        match self.goals.iter().find(|reach| reach.steps > test.steps.len()) {
            Some(reach) => Err(format!("the goal `{}` lies past the last step", reach.goal)),
            None => Ok(test),
        }
    }
}

impl StepLine {
    pub(crate) fn of(step: &Step, act: Option<&Act>, subject: &Subject, symbols: &Symbols) -> Self {
        let (mut line, action) = (Self::path_of(step), subject.action(step));
        let (Some(act), Some(action)) = (act, action) else {
            line.internal = Some(action.map_or("tau", |action| &action.name).into());
            return line;
        };
        let side = if subject.is_input(step.sync) { &mut line.input } else { &mut line.output };
        *side = Some(action.to_line(&act.message.values, symbols));
        line.after = (act.after > 0).then(|| format_duration(act.after));
        line.window = act.window.filter(|&window| window != Window::FROM_ZERO).map(interval);
        line
    }

    pub(crate) fn to_json(&self) -> String {
        json(self)
    }

    fn path_of(step: &Step) -> Self {
        let mut via = step.sync.to_string();
        for EdgeId { process, edge } in &step.edges {
            _ = write!(via, " {process}.{edge}");
        }
        let place = |edge: EdgeId| {
            step.edges.iter().position(|own| own.process == edge.process).unwrap_or(0)
        };
        let aim = step.aim.map(|aim| match aim {
            Aim::Comparison { edge, index, offset } => {
                AimLine::Comparison(place(edge), index, offset)
            }
            Aim::Bound { edge, index, spare } => AimLine::Bound(place(edge), index, spare),
            Aim::Value { slot, value } => AimLine::Value(slot, value),
            Aim::Rival { edge, missed } => AimLine::Rival(place(edge), edge.edge, missed),
        });
        Self { via, aim, ..Self::default() }
    }

    /// `locations` are those of the processes that have moved so far.
    fn step(&self, subject: &Subject, locations: &mut [Option<u32>]) -> Option<Step> {
        let (network, mut words) = (subject.network(), self.via.split(' '));
        let sync: u32 = words.next()?.parse().ok()?;
        let mut members = network.syncs.get(sync as usize)?.participants.iter();
        let mut step = Step { sync, edges: Default::default(), aim: None };
        for word in words {
            let (process, edge) = word.split_once('.')?;
            let id = EdgeId { process: process.parse().ok()?, edge: edge.parse().ok()? };
            let process = network.processes.get(id.process as usize)?;
            let edge = process.edges.get(id.edge as usize)?;
            let member = members.find(|member| member.process == id.process || !member.optional)?;
            let was = locations[id.process as usize].replace(edge.target);
            let starts = process.locations[edge.source as usize].initial;
            let follows = was.map_or(starts, |was| was == edge.source);
            (follows && (member.process, member.port) == (id.process, edge.port)).then_some(())?;
            step.edges.push(id);
        }
        (!step.edges.is_empty() && members.all(|member| member.optional)).then_some(())?;
        let Some(aim) = self.aim else { return Some(step) };
        let edge_at =
            |place: usize| step.edges.get(place).map(|&id| (id, subject.semantics.edge(id)));
        step.aim = Some(match aim {
            AimLine::Comparison(place, index, offset) => {
                let (edge, own) = edge_at(place)?;
                Compared::all_in(network, own).get(index as usize)?;
                Aim::Comparison { edge, index, offset }
            }
            AimLine::Bound(place, index, spare) => {
                let (edge, own) = edge_at(place)?;
                own.guard.clock_bounds().get(index as usize)?;
                Aim::Bound { edge, index, spare }
            }
            AimLine::Value(slot, value) => {
                subject.action(&step)?.slots().get(slot as usize)?;
                Aim::Value { slot, value }
            }
            AimLine::Rival(place, edge, missed) => {
                let (EdgeId { process, .. }, own) = edge_at(place)?;
                let rival = network.processes[process as usize].edges.get(edge as usize)?;
                conjuncts(&rival.guard).get(usize::from(missed.unwrap_or(0)))?;
                (rival.port == own.port)
                    .then_some(Aim::Rival { edge: EdgeId { process, edge }, missed })?
            }
        });
        Some(step)
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("a line has only strings as keys")
}

fn interval(Window { opens, closes }: Window) -> String {
    let (left, first) =
        (if opens.is_strict() { '(' } else { '[' }, format_duration(-opens.value()));
    if closes.is_infinite() {
        return format!("{left}{first}, inf)");
    }
    let right = if closes.is_strict() { ')' } else { ']' };
    format!("{left}{first}, {}{right}", format_duration(closes.value()))
}
