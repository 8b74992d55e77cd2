//! A project's `.tioco` folder, and the `build` commands that may write there.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use tioco_run::LinkError;
use tioco_run::program::{Settings, run_to_end};

type Built = Result<(), LinkError>;

/// Each command runs once, however many components or links share it.
static STARTED: Mutex<BTreeMap<Vec<String>, Arc<OnceLock<Built>>>> = Mutex::new(BTreeMap::new());

pub fn folder(project: &Path) -> PathBuf {
    project.join(".tioco")
}

pub fn create(project: &Path) -> io::Result<()> {
    let ignore = folder(project).join(".gitignore");
    fs::create_dir_all(folder(project))?;
    // A full disk leaves it empty.
    let is_written = fs::metadata(&ignore).is_ok_and(|file| file.len() > 0);
    if is_written { Ok(()) } else { fs::write(ignore, "*\n") }
}

/// While the file is open, no other run that asks for it replaces the project's programs.
pub fn reserve(project: &Path) -> Option<File> {
    let file = create(project).and_then(|()| File::create(folder(project).join("lock")));
    file.ok().filter(|file| file.lock().is_ok())
}

pub fn build(settings: &Settings) -> Built {
    if settings.build.is_empty() {
        return Ok(());
    }
    let mut started = STARTED.lock().expect("no thread panics with the lock");
    let once = started.entry(settings.build.clone()).or_default().clone();
    drop(started);
    let project = settings.directory.as_deref().unwrap_or(Path::new("."));
    once.get_or_init(|| run(&settings.build, project)).clone()
}

fn run(words: &[String], project: &Path) -> Built {
    // A build that needs the folder says so itself.
    let _ = create(project);
    let interrupted = crate::console::interruption().unwrap_or_default();
    run_to_end(words, project, interrupted).map_err(|error| match error {
        LinkError::Setup(why) => {
            LinkError::Setup(format!("the build `{}` failed: {why}", words.join(" ")))
        }
        other => other,
    })
}
