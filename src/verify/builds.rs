//! Running the `build` commands of a project.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock};

use tioco::Error;
use tioco_run::program::Settings;

use super::cache::Cache;

type Built = Result<(), Error>;

/// Each command runs once, however many components share it.
pub struct Builds {
    cache: Cache,
    started: Mutex<HashMap<Vec<String>, Arc<OnceLock<Built>>>>,
    /// Held from the first build on, so that another run does not replace a program that is running.
    lock: OnceLock<Option<File>>,
}

impl Builds {
    pub fn new(project: &Path) -> Self {
        Self { cache: Cache::new(project), started: Mutex::default(), lock: OnceLock::new() }
    }

    pub fn ensure(&self, settings: &Settings) -> Built {
        let Some((program, arguments)) = settings.build.split_first() else { return Ok(()) };
        self.lock.get_or_init(|| {
            let file = self
                .cache
                .create_folder()
                .and_then(|()| File::create(self.cache.folder.join("lock")));
            file.ok().filter(|file| file.lock().is_ok())
        });
        let mut started = self.started.lock().expect("no thread panics with the lock");
        let once = started.entry(settings.build.clone()).or_default().clone();
        drop(started);
        let build = || {
            let failed =
                |why: String| Error::new(format!("the build `{}` {why}", settings.build.join(" ")));
            let output = Command::new(program)
                .args(arguments)
                .current_dir(settings.directory.as_deref().unwrap_or(Path::new(".")))
                .stdin(Stdio::null())
                .output()
                .map_err(|error| failed(format!("cannot be started: {error}")))?;
            if output.status.success() {
                return Ok(());
            }
            let printed =
                String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            let lines: Vec<_> = printed.lines().collect();
            Err(failed(format!(
                "ended with {}\n{}",
                output.status,
                lines[lines.len().saturating_sub(40)..].join("\n")
            )))
        };
        once.get_or_init(build).clone()
    }
}
