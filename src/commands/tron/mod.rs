mod arguments;

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use tioco::files::unwritable;
use tioco::{Error, Interface, ModelFile, files};
use tioco_formats::tron::{Call, Preamble};
use tioco_model::Verdict;
use tioco_model::time::{MAX_DURATION, MICROSECOND};
use tioco_run::tron::{self, Mode, Options, Run, SocketAdapter, TraceAdapter};
use tioco_run::{Finding, Judge, Link, Lockstep, Models};

use self::arguments::Adapter;
pub use self::arguments::Tron;
use super::Conclusion;
use super::log_args::{open_script, read_preamble};
use crate::console;

/// TRON's status 2 is a failed test.
pub const BAD_USAGE: u8 = 1;

impl Tron {
    pub fn run(self) -> Conclusion {
        Conclusion::Status(self.connect().unwrap_or_else(|error| {
            console::conclude(Err(error), self.json);
            BAD_USAGE.into()
        }))
    }

    fn connect(&self) -> Result<ExitCode, Error> {
        let adapter = self.adapter()?;
        self.name_idle_options(&adapter);
        let mut file = ModelFile::open(&self.model)?;
        if !file.needs_channels() {
            return Err(Error::new(
                "`tioco tron` takes an UPPAAL model, .xml or .xta; for others, use `tioco test`",
            ));
        }
        let mut inputs = vec![Path::new(&self.model)];
        if let Adapter::Trace { preamble: Some(path), .. } = &adapter {
            inputs.push(path);
        }
        let outputs = [&self.driver_log, &self.statistics, &self.output].into_iter().flatten();
        files::refuse_to_share(outputs.clone())?;
        for output in outputs {
            files::refuse_to_overwrite(output, &inputs)?;
        }
        match &adapter {
            Adapter::Trace { mode, preamble } => {
                let mut script = open_script(Path::new("-"))?;
                let preamble = match preamble {
                    Some(path) => read_preamble(&mut open_script(path)?)?,
                    None => read_preamble(&mut script)?,
                };
                let (judge, options) = self.prepare(&mut file, &preamble, *mode)?;
                let link = Lockstep::new(TraceAdapter::new(script, judge.network(), &options));
                self.test(judge, link, &options, &preamble)
            }
            Adapter::Socket { address, clock } => {
                let mut adapter = SocketAdapter::open(address, self.listen, *clock)?;
                let preamble = adapter.configure(&file.network()?)?;
                let (judge, options) = self
                    .prepare(&mut file, &preamble, Mode::Test)
                    .inspect_err(|error| _ = adapter.refuse(error.first().message.clone()))?;
                let link = adapter.into_link(judge.network(), console::interruption()?);
                self.test(judge, link, &options, &preamble)
            }
        }
    }

    fn prepare(
        &self,
        file: &mut ModelFile,
        preamble: &Preamble,
        mode: Mode,
    ) -> Result<(Judge, Options), Error> {
        let [inputs, outputs] = [&preamble.inputs, &preamble.outputs]
            .map(|own| own.iter().map(ToString::to_string).collect());
        let mut interface =
            Interface { inputs, outputs, time_unit: Some(preamble.unit), ..Interface::default() };
        if interface.inputs.is_empty() && interface.outputs.is_empty() {
            return Err(Error::new("no input or output is declared"));
        }
        let (specification, environment) = file.sides(&interface).or_else(|error| {
            // Where one party makes every event, the model need not have two sides.
            interface.outputs.append(&mut interface.inputs);
            if mode == Mode::Test { Err(error) } else { file.sides(&interface).map_err(|_| error) }
        })?;
        console::diagnose(&file.warnings);
        let models = Models { environment, solver: tioco::solver(), ..Models::new(specification) };
        let timeout = preamble.unit.saturating_mul(preamble.timeout).min(MAX_DURATION / 2);
        let options = Options {
            mode,
            stamps: self.stamps(preamble.unit),
            end: self.duration.map_or(timeout, |own| own.min(timeout)),
            delays: self.delays,
            latency: i64::from(self.latency) * MICROSECOND,
            seed: self.seed(),
        };
        Ok((Judge::new(models).map_err(Error::new)?, options))
    }

    fn test(
        &self,
        mut judge: Judge,
        mut link: impl Link,
        options: &Options,
        preamble: &Preamble,
    ) -> Result<ExitCode, Error> {
        let mut out: Box<dyn Write> = match &self.output {
            Some(path) => Box::new(File::create(path).map_err(|error| unwritable(path, error))?),
            None if self.json => Box::new(io::stderr()),
            None => Box::new(io::stdout()),
        };
        if !self.quiet {
            _ = out.write_all(banner(&judge, preamble).as_bytes());
        }
        let network = judge.network().clone();
        let progress = (self.verbosity & 1 != 0).then(console::progress_line);
        let mut log = format!("// tioco driver log, format 1\n{preamble}");
        let run = tron::test(&mut judge, &mut link, options, &mut |record| {
            let units = record.time / preamble.unit;
            progress.iter().for_each(|line| {
                line.set_message(format!("{units} of {} tu", options.end / preamble.unit))
            });
            let Some(message) = record.message() else { return };
            let (call, time) = (Call::of(message, &network), record.time / MICROSECOND);
            if self.verbosity & 2 != 0 || options.mode == Mode::Emulate {
                _ = writeln!(out, "TEST: {call}@{time}");
            }
            if self.driver_log.is_some() {
                log += &format!("delay @{time};\noutput {call};\n");
            }
        })?;
        drop((link, progress));

        let report = tioco_report::of_tron_run(&run, &judge, options);
        let is_broken = matches!(run.outcome.finding, Some(Finding::ModelError(_)));
        let text = if self.json { format!("{}\n", report.json) } else { report.text };
        // The status tells the verdict even if nobody reads it.
        console::print(&text).unwrap_or_else(|error| console::warn(error.to_string()));
        if let Some(path) = &self.output {
            let written = anstream::StripStream::new(out).write_all(text.as_bytes());
            written.unwrap_or_else(|error| console::warn(unwritable(path, error).to_string()));
        }
        if let Some(path) = &self.driver_log {
            let write =
                |file: &mut dyn Write| writeln!(file, "{log}delay @{};", run.elapsed / MICROSECOND);
            files::write_atomically(path, write)
                .unwrap_or_else(|error| console::warn(error.to_string()));
        }
        if let Some(path) = &self.statistics {
            let file = OpenOptions::new().create(true).append(true).open(path);
            let written =
                file.and_then(|mut file| file.write_all(statistics(&run, options).as_bytes()));
            written.unwrap_or_else(|error| console::warn(unwritable(path, error).to_string()));
        }
        Ok(ExitCode::from(match run.verdict {
            _ if is_broken => BAD_USAGE,
            Verdict::Pass => 0,
            Verdict::Fail => 2,
            Verdict::Inconclusive => 3,
        }))
    }
}

fn banner(judge: &Judge, preamble: &Preamble) -> String {
    let processes = judge
        .environment_network()
        .iter()
        .flat_map(|own| &own.processes)
        .map(|own| own.name.clone())
        .collect::<Vec<_>>();
    let [inputs, outputs] = [&preamble.inputs, &preamble.outputs]
        .map(|own| own.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "));
    format!(
        "tioco {}, with the interface of UPPAAL TRON 1.5\n  Environment processes: {}.\n  \
         Timeunit: {}us\n  Timeout: {}mtu\n  Inputs: {inputs}\n  Outputs: {outputs}\n",
        env!("CARGO_PKG_VERSION"),
        processes.join(", "),
        preamble.unit / MICROSECOND,
        preamble.timeout
    )
}

fn statistics(Run { verdict, outcome, elapsed }: &Run, options: &Options) -> String {
    let word = match verdict {
        Verdict::Pass => "PASSED",
        Verdict::Fail => "FAILED",
        Verdict::Inconclusive => "INCONC",
    };
    let (tally, units) = (outcome.tally, elapsed / options.stamps.unit);
    format!("{} {word} {} {} {units}\n", options.seed, tally.inputs, tally.outputs)
}
