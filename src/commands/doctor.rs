use std::sync::atomic::Ordering;
use std::time::Duration;

use tioco::Error;
use tioco_model::Nanos;
use tioco_model::time::parse_duration;
use tioco_report::Checkup;
use tioco_run::program::{self, Time};
use tioco_run::{LinkError, doctor};

use super::judging::JudgingArgs;
use super::{Conclusion, Exit};
use crate::console;
use crate::program_args::ProgramArgs;

/// Measure the host and a link, and say which of a model's bounds are too tight to judge there
#[derive(clap::Args)]
#[command(after_help = "Example: tioco doctor door.tio:Reader --connect serial:/dev/ttyUSB0")]
pub struct Doctor {
    /// PATH or PATH:Name [default: the project's model; without one, only the host is measured]
    model: Option<String>,
    /// How long to measure the host, and then the link
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "2s")]
    duration: Nanos,
    #[command(flatten)]
    judging: JudgingArgs,
    #[command(flatten)]
    program: ProgramArgs,
}

impl Doctor {
    pub fn run(mut self) -> Result<Conclusion, Exit> {
        let project = self.program.project()?;
        self.judging.env = self.judging.env.take().or(project.test.env.clone());
        let model = self.model.as_ref().or(project.system.model.as_ref());
        let opened = model.map(|model| self.judging.open(model, None, true)).transpose()?;
        let mut judge = opened.map(|opened| opened.judge);
        let name = judge.as_ref().map_or("", |judge| &judge.network().name);
        let settings = self.program.settings(&project, name).map_err(Error::new)?;
        let has_program = !settings.command.is_empty() || !settings.addresses().is_empty();
        if settings.time == Time::Virtual {
            return Err(Error::new("virtual time is exact; to measure, add `--time real`").into());
        } else if has_program && judge.is_none() {
            return Err(Error::new("name a model, so that tioco knows what to send").into());
        }

        let (interrupted, mut checkup) = (console::interruption()?, Checkup::default());
        let duration = Duration::from_nanos(self.duration as u64);
        let jitter = doctor::host_jitter(duration, &interrupted);
        checkup.host(jitter);
        let mut round_trip = None;
        if let Some(judge) = judge.as_mut().filter(|_| has_program) {
            crate::workshop::build(&settings)?;
            let mut link = program::open(&settings, judge.network(), interrupted.clone())?;
            let trips = doctor::round_trips(judge, &mut *link, duration, &interrupted)?;
            checkup.link(judge.network(), trips.as_ref());
            round_trip = trips.map(|trips| trips.spread);
        }
        if interrupted.load(Ordering::Relaxed) {
            return Err(LinkError::Interrupted.into());
        }
        let tolerance =
            checkup.latency(settings.tolerance(), doctor::needed_latency(jitter, round_trip));
        if let Some(judge) = &judge {
            checkup.bounds(&doctor::blurred_bounds(judge.network(), tolerance));
        }
        Ok(Conclusion::Report(checkup.into_report()))
    }
}
