//! What the commands that judge a run have in common.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tioco::files::write_atomically;
use tioco::{Error, Interface, ModelFile, Sources};
use tioco_engine::estimate::MAX_STATES;
use tioco_formats::tron::Preamble;
use tioco_generate::purpose::in_order;
use tioco_model::time::parse_duration;
use tioco_model::{Direction, Nanos, Network};
use tioco_report::RunReport;
use tioco_run::{Finding, Judge, Models, Outcome};

use super::html::HtmlArgs;
use super::{Conclusion, Exit};
use crate::console;

#[derive(clap::Args, Default, Serialize, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Models in other formats")]
pub struct InterfaceArgs {
    /// An UPPAAL channel that is an input, with the variables that it carries, as in 'put(item)'
    #[arg(long, value_name = "CHANNEL")]
    input_channel: Vec<String>,
    /// An UPPAAL channel that is an output, with the variables that it carries
    #[arg(long, value_name = "CHANNEL")]
    output_channel: Vec<String>,
    /// How long one unit of time is in an UPPAAL or TChecker model [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    time_unit: Option<Nanos>,
    /// How long a Mealy machine may take to answer [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    reply_timeout: Option<Nanos>,
    /// An output of a Mealy machine that stands for no answer
    #[arg(long, value_name = "OUTPUT")]
    silent: Vec<String>,
    /// What a TRON trace declares; the options come first.
    #[arg(skip)]
    #[serde(skip)]
    pub preamble: Option<Preamble>,
}

impl InterfaceArgs {
    fn interface(&self) -> Interface {
        Interface {
            inputs: self.input_channel.clone(),
            outputs: self.output_channel.clone(),
            time_unit: self.time_unit,
            reply_timeout: self.reply_timeout,
            silent: self.silent.clone(),
        }
    }

    pub fn is_given(&self) -> bool {
        [&self.input_channel, &self.output_channel, &self.silent].iter().any(|it| !it.is_empty())
            || self.time_unit.or(self.reply_timeout).is_some()
    }

    pub fn unit(&self) -> Option<Nanos> {
        self.time_unit.or(self.preamble.as_ref().map(|preamble| preamble.unit))
    }

    /// A program can be run only if it is known what its inputs are.
    pub fn sides(
        &self,
        file: &mut ModelFile,
        runs_program: bool,
    ) -> Result<(Network, Option<Network>), Error> {
        let (mut inputs, mut outputs) = (self.input_channel.clone(), self.output_channel.clone());
        let preamble = self.preamble.as_ref().filter(|_| file.needs_channels());
        if let Some(preamble) = preamble.filter(|_| inputs.is_empty() && outputs.is_empty()) {
            inputs.extend(preamble.inputs.iter().map(ToString::to_string));
            outputs.extend(preamble.outputs.iter().map(ToString::to_string));
        }
        if runs_program && file.needs_channels() && inputs.is_empty() && outputs.is_empty() {
            return Err(Error::new(
                "name the program's channels with `--input-channel` and `--output-channel`",
            ));
        }
        let known = file.warnings.len();
        let sides = file.sides(&Interface {
            inputs,
            outputs,
            time_unit: if preamble.is_some() { self.unit() } else { self.time_unit },
            ..self.interface()
        })?;
        console::diagnose(&file.warnings[known..]);
        Ok(sides)
    }
}

#[derive(clap::Args, Serialize, Deserialize)]
pub struct JudgingArgs {
    /// A model of the environment, which limits the inputs and their times
    #[arg(long, value_name = "MODEL")]
    pub env: Option<String>,
    /// The cap on the number of possible states, past which the run is inconclusive
    #[arg(long, value_name = "N", default_value_t = MAX_STATES)]
    max_states: usize,
    #[command(flatten)]
    #[serde(flatten)]
    pub interface: InterfaceArgs,
}

pub struct Opened {
    pub judge: Judge,
    /// The files of the models.
    pub paths: Vec<PathBuf>,
}

impl JudgingArgs {
    pub fn open(
        &self,
        model: &str,
        purpose: Option<&str>,
        runs_program: bool,
    ) -> Result<Opened, Exit> {
        let mut sources = Sources::default();
        let models = self.models(model, purpose, runs_program, &mut sources)?;
        Ok(Opened { judge: Judge::new(models).map_err(Exit::of)?, paths: sources.paths() })
    }

    /// A purpose is the name of one in the model's file, or a list of actions.
    pub fn models(
        &self,
        model: &str,
        purpose: Option<&str>,
        runs_program: bool,
        sources: &mut Sources,
    ) -> Result<Models, Exit> {
        let mut file = ModelFile::open_in(model, sources)?;
        let declared = purpose.filter(|name| file.has_purpose(name));
        let declared = declared.map(|name| file.purpose(name)).transpose()?;
        let sides = self.interface.sides(&mut file, runs_program);
        let purpose = match purpose.filter(|_| declared.is_none()) {
            None => declared,
            Some(list) => {
                let listed = sides
                    .as_ref()
                    .map_err(Error::clone)
                    .and_then(|(own, _)| Ok(in_order(own, list)?));
                // A single capitalised word was more likely meant as a purpose's name.
                let is_name = list.starts_with(char::is_uppercase) && !list.contains(',');
                Some(listed.or_else(|error| {
                    if is_name && file.has_handshakes() { file.purpose(list) } else { Err(error) }
                })?)
            }
        };
        let (specification, mut environment) = sides?;
        if let Some(name) = &self.env {
            if environment.is_some() {
                return Err(Error::new(format!(
                    "{model} has an environment of its own, so leave out `--env`"
                ))
                .into());
            }
            // A bare name is a model in the same file.
            let mut file =
                file.sibling(name).unwrap_or_else(|| ModelFile::open_in(name, sources))?;
            let network = file.environment(&self.interface.interface())?;
            warn_of_unsent_inputs(&specification, environment.insert(network));
        }
        Ok(Models {
            specification,
            environment,
            purpose,
            max_states: self.max_states,
            solver: tioco::solver(),
        })
    }
}

fn warn_of_unsent_inputs(specification: &Network, environment: &Network) {
    let inputs = specification.actions.iter().filter(|action| action.direction == Direction::Input);
    let unsent: Vec<_> = inputs
        .map(|action| action.name.as_str())
        .filter(|name| environment.visible_action(name).is_none())
        .collect();
    if !unsent.is_empty() {
        console::warn(format!("`{}` never sends `{}`", environment.name, unsent.join("`, `")));
    }
}

/// A trace that cannot be saved is still shown, and the verdict stands.
pub fn save_trace(
    path: &Path,
    judge: &Judge,
    outcome: &Outcome,
    seed: Option<u64>,
) -> Option<String> {
    let (saved, written) = save_asked_trace(Some(path), judge, outcome, seed);
    written.unwrap_or_else(|error| console::warn(error.to_string()));
    saved
}

/// For `--trace`. Gives the name of the file if it was written, and the error if not.
pub fn save_asked_trace(
    path: Option<&Path>,
    judge: &Judge,
    outcome: &Outcome,
    seed: Option<u64>,
) -> (Option<String>, Result<(), Error>) {
    let Some(path) = path else { return (None, Ok(())) };
    let written = write_atomically(path, |file| {
        tioco_formats::write_trace(file, judge.network(), &outcome.symbols, &outcome.trace, seed)
    });
    (written.is_ok().then(|| path.display().to_string()), written)
}

/// `command` names what was done, for the title of a page.
pub fn conclude(command: &str, report: &RunReport, html: &HtmlArgs) -> Conclusion {
    let name = &report.judge.network().name;
    html.add(|page| page.add_run(name, report));
    let conclusion = match report.outcome.finding {
        Some(Finding::ModelError(_)) => Conclusion::ModelError(report.build()),
        _ => Conclusion::Report(report.build()),
    };
    html.write(&format!("tioco {command}: {name}"), conclusion)
}
