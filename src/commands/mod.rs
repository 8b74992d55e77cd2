//! One module for each command.

mod assemble;
mod check;
mod claims;
mod completions;
mod conforms;
pub mod context;
mod doctor;
mod draw;
mod effort_args;
mod export;
mod fmt;
mod generate;
mod html;
mod init;
mod integrate;
mod intentions;
mod interactive;
mod judging;
mod log_args;
mod lsp;
mod monitor;
mod mutate;
mod properties;
mod read_ahead;
mod replay;
mod report;
mod run;
mod sampling;
mod search_args;
mod simulate;
mod suite_file;
mod test;
pub mod tron;
mod verify;

pub use html::HtmlArgs;
pub use judging::save_trace;
pub use sampling::SamplingArgs;
pub use search_args::SearchArgs;
use tioco::Error;
use tioco_engine::Halt;
use tioco_model::{Diagnostic, Verdict};
use tioco_report::{Report, headline};
use tioco_run::LinkError;

#[derive(clap::Subcommand)]
pub enum Command {
    Init(init::Init),
    Verify(verify::Verify),
    Integrate(integrate::Integrate),
    Check(check::Check),
    Conforms(conforms::Conforms),
    Test(test::Test),
    Replay(replay::Replay),
    Monitor(monitor::Monitor),
    Generate(generate::Generate),
    Run(run::Run),
    Report(report::Merge),
    Mutate(mutate::Mutate),
    Simulate(simulate::Simulate),
    Assemble(assemble::Assemble),
    Export(export::Export),
    Draw(draw::Draw),
    Fmt(fmt::Fmt),
    Lsp(lsp::Lsp),
    Completions(completions::Completions),
    Doctor(doctor::Doctor),
    Tron(tron::Tron),
}

pub enum Conclusion {
    Report(Report),
    /// The model went wrong during a run, which the report shows.
    ModelError(Report),
    /// The command has no result to print.
    Quiet,
    /// The command has printed its result, and has exit statuses of its own.
    Status(std::process::ExitCode),
}

impl Conclusion {
    /// If a file that was asked for was not written, the result is still shown, with the status
    /// of an error.
    pub fn unless(self, written: Result<(), Error>) -> Self {
        match (written.inspect_err(|error| crate::console::diagnose(&error.0)), self) {
            (Err(_), Self::Report(report)) => Self::ModelError(report),
            (_, conclusion) => conclusion,
        }
    }
}

/// Ends a command early, so that `?` serves for limits as well as for errors.
pub enum Exit {
    Error(Error),
    Limit(String),
}

macro_rules! exit_with_error {
    ($($cause:ty),*) => {$(
        impl From<$cause> for Exit {
            fn from(cause: $cause) -> Self {
                Self::Error(cause.into())
            }
        }
    )*};
}

exit_with_error!(Error, Diagnostic, Vec<Diagnostic>, tioco_formats::LogError);

impl From<LinkError> for Exit {
    fn from(error: LinkError) -> Self {
        match error {
            LinkError::Interrupted => Self::Limit(error.to_string()),
            LinkError::Setup(_) | LinkError::Limit(_) => Self::Error(error.into()),
        }
    }
}

impl Exit {
    pub fn of(halt: Halt) -> Self {
        match halt {
            Halt::Error(error) => (*error).into(),
            Halt::Limit(reason) => Self::Limit(reason.into()),
        }
    }
}

impl Command {
    pub fn run(self) -> Result<Conclusion, Error> {
        let result = match self {
            Self::Init(init) => init.run(),
            Self::Verify(verify) => verify.run(),
            Self::Integrate(integrate) => integrate.run(),
            Self::Check(check) => check.run(),
            Self::Conforms(conforms) => conforms.run(),
            Self::Test(test) => test.run(),
            Self::Replay(replay) => replay.run(),
            Self::Monitor(monitor) => monitor.run(),
            Self::Generate(generate) => generate.run(),
            Self::Run(run) => run.run(),
            Self::Report(merge) => merge.run(),
            Self::Mutate(mutate) => mutate.run(),
            Self::Simulate(simulate) => simulate.run(),
            Self::Assemble(assemble) => assemble.run(),
            Self::Tron(tron) => Ok(tron.run()),
            Self::Export(export) => export.run(),
            Self::Draw(draw) => draw.run(),
            Self::Fmt(fmt) => fmt.run(),
            Self::Lsp(lsp) => lsp.run(),
            Self::Completions(completions) => completions.run(),
            Self::Doctor(doctor) => doctor.run(),
        };
        result.or_else(|exit| match exit {
            Exit::Error(error) => Err(error),
            Exit::Limit(reason) => {
                let mut report =
                    Report::new(Verdict::Inconclusive, headline(Verdict::Inconclusive, &reason));
                report.json.set("reason", reason);
                Ok(Conclusion::Report(report))
            }
        })
    }
}
