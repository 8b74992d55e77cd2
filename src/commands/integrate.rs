use std::path::PathBuf;

use tioco::Error;

use super::effort_args::EffortArgs;
use super::{Conclusion, Exit, HtmlArgs};
use crate::console;
use crate::project::Project;
use crate::verify::integration::Together;
use crate::verify::system::System;

/// Run a project's components together, and name the one that breaks its specification
#[derive(clap::Args)]
#[command(after_help = "Example: tioco integrate examples/lift --play Motor")]
pub struct Integrate {
    /// The folder of a tioco.toml, or a project file
    #[arg(value_name = "DIR", default_value = ".")]
    project: PathBuf,
    /// Play this component from its model, as is done for those without a program
    #[arg(long, value_name = "NAME")]
    play: Vec<String>,
    #[command(flatten)]
    effort: EffortArgs,
    #[command(flatten)]
    html: HtmlArgs,
}

impl Integrate {
    pub fn run(self) -> Result<Conclusion, Exit> {
        let project = &Project::load(&self.project).map_err(Error::new)?;
        let _reserved = project.reserve();
        let system = &System::load(project)?;
        let own = vec![self.project.join("tioco.toml"), self.project];
        self.html.spare([system.paths.clone(), project.files(), own].concat())?;
        let together = Together {
            project,
            options: &self.effort.options(&project.test),
            system,
            played: &self.play,
            interrupted: console::interruption()?,
            html: &self.html,
        };
        let title = format!("tioco integrate: {}", system.whole.network.name);
        Ok(self.html.write(&title, Conclusion::Report(together.run()?.0)))
    }
}
