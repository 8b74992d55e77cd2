use std::num::NonZero;
use std::path::PathBuf;

use tioco::Error;
use tioco::files::{refuse_to_overwrite, refuse_to_share, write_atomically};

use super::effort_args::EffortArgs;
use super::html::HtmlArgs;
use super::search_args::SearchArgs;
use super::{Conclusion, Exit};
use crate::project::Project;
use crate::verify::system::System;
use crate::verify::{Options, verify};

/// Test a project's components, and conclude for the whole system
#[derive(clap::Args)]
#[command(after_help = "Example: tioco verify examples/lift")]
pub struct Verify {
    /// The folder of a tioco.toml, or a project file
    #[arg(value_name = "DIR", default_value = ".")]
    project: PathBuf,
    /// Test every component, even if an earlier pass still holds
    #[arg(long)]
    fresh: bool,
    /// Also run the programs together, as `tioco integrate` does
    #[arg(long)]
    integrate: bool,
    /// Test this many components at a time [default: by the number of processors]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Write the argument as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    html: HtmlArgs,
    #[command(flatten)]
    effort: EffortArgs,
    #[command(flatten)]
    search: SearchArgs,
}

impl Verify {
    pub fn run(self) -> Result<Conclusion, Exit> {
        let project = Project::load(&self.project).map_err(Error::new)?;
        let options = Options {
            test: self.effort.options(&project.test),
            is_seed_given: self.effort.seed.or(project.test.seed).is_some(),
            reuse: !self.fresh,
            integrate: self.integrate,
            jobs: self.jobs.map(usize::from),
            search: self.search,
            html: self.html,
        };
        let system = System::load(&project)?;
        let own = vec![self.project.join("tioco.toml"), self.project];
        let inputs = [system.paths.clone(), project.files(), own].concat();
        options.html.spare(&inputs)?;
        if let Some(path) = &self.junit {
            refuse_to_overwrite(path, &inputs)?;
        }
        refuse_to_share(self.junit.iter().chain(options.html.path()))?;
        let argument = verify(&project, &system, &options)?;
        let written = self.junit.map_or(Ok(()), |path| {
            write_atomically(&path, |file| file.write_all(argument.junit().as_bytes()))
        });
        options.html.add(|page| page.add_argument(&argument.obligations));
        let title = format!("tioco verify: {}", system.whole.network.name);
        Ok(options.html.write(&title, Conclusion::Report(argument.report()).unless(written)))
    }
}
