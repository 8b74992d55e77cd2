//! The options that say how hard a project's programs are tested.

use tioco_model::Nanos;
use tioco_model::time::parse_duration;
use tioco_run::TestOptions;

use super::test::new_seed;
use crate::project::TestSettings;

#[derive(clap::Args)]
pub struct EffortArgs {
    /// Repeat the choices of an earlier run [default: the project's, or a new one]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// End a test after this many inputs, outputs and waits [default: the project's, or 3000]
    #[arg(long, value_name = "N")]
    steps: Option<u64>,
    /// End a test after this long on its clock
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    duration: Option<Nanos>,
    /// Report a failure as it was found
    #[arg(long)]
    no_shrink: bool,
}

impl EffortArgs {
    /// Options override the project.
    pub fn options(&self, project: &TestSettings) -> TestOptions {
        let (steps, duration) = match (self.steps, self.duration) {
            (None, None) => (project.steps, project.duration.map(|duration| duration.0)),
            given => given,
        };
        let shrinks = !self.no_shrink && project.shrink != Some(false);
        TestOptions {
            seed: self.seed.or(project.seed).unwrap_or_else(new_seed),
            steps,
            duration,
            require_cover: project.require_cover.map(|required| required.0),
            shrink_time: TestOptions::default().shrink_time.filter(|_| shrinks),
        }
    }
}
