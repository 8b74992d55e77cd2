//! `generate --intentions`.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tioco::{ContextFile, Error, Sources, read_modules};
use tioco_coopn::intentions::{Intentions, Model, Options, Tally, Test};
use tioco_coopn::net::Net;
use tioco_coopn::{Interface, Logic};
use tioco_generate::intentions::{Automata, FormulaWriter};
use tioco_generate::{Reach, Subject, TestLine};
use tioco_model::Nanos;
use tioco_model::time::parse_duration;
use tioco_report::{Report, intentions_report};

use super::Exit;
use super::context::{refuse, refuse_interface};
use super::judging::JudgingArgs;
use crate::console;

#[derive(clap::Args)]
#[command(next_help_heading = "Intentions")]
pub struct IntentionArgs {
    /// The tests of the SATEL intentions in this file
    #[arg(long, group = "method", value_name = "FILE", conflicts_with_all = ["loops", "extra_states"])]
    pub intentions: Option<PathBuf>,
    /// Only this intention, with its arguments if it has any; repeat for several
    #[arg(long = "intention", value_name = "NAME", conflicts_with_all = ["purpose", "cover"])]
    names: Vec<String>,
    /// Also the formulas that the model makes false
    #[arg(long, conflicts_with_all = ["purpose", "cover"])]
    negative: bool,
    /// Print each test in HML
    #[arg(long, conflicts_with_all = ["purpose", "cover", "json"])]
    pub hml: bool,
    /// Choose this representative, as in 'amount=100'; repeat for each class
    #[arg(long = "pin", value_name = "VARIABLE=VALUE", conflicts_with_all = ["purpose", "cover"])]
    pins: Vec<String>,
    /// Draw representatives at random [default: the smallest]
    #[arg(long, value_name = "N", conflicts_with_all = ["purpose", "cover"])]
    seed: Option<u64>,
    /// Count an axiom that fires in different objects as different classes
    #[arg(long, conflicts_with_all = ["purpose", "cover"])]
    by_object: bool,
    /// The most calls in one stimulus of a free path [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=6), conflicts_with_all = ["purpose", "cover"])]
    simultaneous: Option<u8>,
    /// How long an event of automata lasts if it does not say [default: until the program is silent]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, conflicts_with_all = ["purpose", "cover"])]
    within: Option<Nanos>,
}

/// Intentions, and the model that they are about.
pub struct Prepared {
    /// As a suite names it.
    pub model: String,
    intentions: Intentions,
    logic: Logic,
    focus: Focus,
}

enum Focus {
    Context(Box<Net>),
    Automata(Box<(Automata, Subject)>),
}

/// Where the tests go.
pub struct Sink<'a> {
    pub path: Option<&'a Path>,
    pub emit: &'a mut dyn FnMut(&str) -> bool,
    pub max_tests: usize,
    pub effort: u64,
}

impl IntentionArgs {
    pub fn prepare(
        &self,
        model: &str,
        path: &Path,
        judging: &JudgingArgs,
        sources: &mut Sources,
    ) -> Result<Prepared, Exit> {
        if ContextFile::is_meant(model) {
            refuse_interface(judging)?;
            refuse([("within", self.within.is_some())])?;
            let mut file = ContextFile::open(model, Some(path), sources)?;
            console::diagnose(&file.specification.warnings);
            file.name.as_ref().map(|_| file.net()).transpose()?;
            let intentions =
                file.specification.intentions(file.name.as_deref(), &self.names, &self.pins)?;
            let model = if file.name.replace(intentions.focus.clone()).is_some() {
                model.into()
            } else {
                format!("{model}:{}", intentions.focus)
            };
            let mut net = file.net()?;
            net.by_object = self.by_object;
            return Ok(Prepared {
                model,
                intentions,
                logic: net.logic(),
                focus: Focus::Context(Box::new(net)),
            });
        } else if self.by_object {
            return Err(Error::new("`--by-object` is for CO-OPN contexts only").into());
        }
        let subject = judging.models(model, None, true, sources)?.subject().map_err(Exit::of)?;
        let (mut interface, name) =
            (Interface::new(subject.specification()), &subject.specification().name);
        let specification = read_modules(&[path], Some(&mut interface), sources)?;
        let about_it = specification.intentions(Some(name), &self.names, &self.pins);
        let intentions =
            about_it.or_else(|_| specification.intentions(None, &self.names, &self.pins))?;
        if intentions.focus != *name && model.to_lowercase().contains(".tio") {
            console::warn(format!(
                "the intentions are about `{}`, and the model is `{name}`",
                intentions.focus
            ));
        }
        let logic = Logic::new(Arc::new(specification.signature().clone()), tioco::solver());
        let automata = Automata::new(subject.clone(), logic.clone(), interface.ports, self.within);
        Ok(Prepared {
            model: model.into(),
            intentions,
            logic,
            focus: Focus::Automata(Box::new((automata, subject))),
        })
    }

    pub fn generate(&self, prepared: Prepared, mut sink: Sink) -> Result<Report, Exit> {
        let Prepared { intentions, logic, focus, .. } = prepared;
        let ((tallies, is_cut), doubts) = match focus {
            Focus::Context(mut net) => {
                let system = net.system.clone();
                let mut writer = FormulaWriter::new(&system);
                let write = |number, test: Test<()>, emit: &mut dyn FnMut(&str) -> bool| {
                    emit(writer.line(number, &test))
                };
                (self.stream(&intentions, &mut *net, logic, &mut sink, write)?, Vec::new())
            }
            Focus::Automata(both) => {
                let (mut automata, subject) = *both;
                let write = |number,
                             mut test: Test<tioco_generate::Test>,
                             emit: &mut dyn FnMut(&str) -> bool| {
                    let (goal, steps) = (
                        format!("{}: {}", test.intention, logic.signature.show(test.formula)),
                        test.payload.steps.len(),
                    );
                    test.payload.goals.push(Reach { goal, steps, optional: false });
                    emit(&TestLine::of(&test.payload, number, &subject).to_json())
                };
                let streamed =
                    self.stream(&intentions, &mut automata, logic.clone(), &mut sink, write)?;
                if !streamed.1 && streamed.0.iter().any(|own| own.positive == 0) {
                    console::warn(
                        "an event has all the outputs until the program falls silent, unless `within` ends it sooner",
                    );
                }
                (streamed, automata.doubts().collect())
            }
        };
        Ok(intentions_report(
            &tallies,
            &doubts,
            sink.path.map(|path| path.display().to_string()).as_deref(),
            is_cut,
        ))
    }

    /// Also says whether the limit on tests was reached.
    fn stream<M: Model>(
        &self,
        intentions: &Intentions,
        model: &mut M,
        logic: Logic,
        sink: &mut Sink,
        mut write: impl FnMut(usize, Test<M::Test>, &mut dyn FnMut(&str) -> bool) -> bool,
    ) -> Result<(Vec<Tally>, bool), Exit> {
        let simultaneous = self.simultaneous.map_or(1, usize::from);
        let options = Options {
            negative: self.negative,
            simultaneous,
            seed: self.seed,
            effort: Options::default().effort.saturating_mul(sink.effort),
        };
        let (signature, mut printer, mut tests) = (
            logic.signature.clone(),
            self.hml.then(|| BufWriter::new(std::io::stdout().lock())),
            0,
        );
        let tallies = intentions.generate(model, logic, options, &mut |test| {
            tests += 1;
            if tests > sink.max_tests {
                return false;
            }
            // A reader that has seen enough does not cut the suite short.
            printer.take_if(|out| {
                writeln!(out, "{}", signature.show_test(test.formula, test.holds)).is_err()
            });
            if sink.path.is_some() { write(tests, test, sink.emit) } else { printer.is_some() }
        });
        Ok((tallies.map_err(Exit::of_stop)?, tests > sink.max_tests))
    }
}
