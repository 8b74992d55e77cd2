//! A project's `.tioco` folder, and the `build` commands that may write there.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock};

use tioco_run::LinkError;
use tioco_run::program::Settings;

const LINES_SHOWN: usize = 40;

type Built = Result<(), LinkError>;

/// Each command runs once, however many components or links share it.
static STARTED: Mutex<BTreeMap<Vec<String>, Arc<OnceLock<Built>>>> = Mutex::new(BTreeMap::new());

pub fn folder(project: &Path) -> PathBuf {
    project.join(".tioco")
}

pub fn create(project: &Path) -> io::Result<()> {
    let ignore = folder(project).join(".gitignore");
    fs::create_dir_all(folder(project))?;
    if ignore.exists() { Ok(()) } else { fs::write(ignore, "*\n") }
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
    let failed = |why| LinkError::Setup(format!("the build `{}` {why}", settings.build.join(" ")));
    once.get_or_init(|| run(&settings.build, project).map_err(failed)).clone()
}

fn run(words: &[String], project: &Path) -> Result<(), String> {
    // A build that needs the folder says so itself.
    let _ = create(project);
    let output = Command::new(&words[0])
        .args(&words[1..])
        .current_dir(project)
        .stdin(Stdio::null())
        .output();
    let output = output.map_err(|error| format!("cannot be started: {error}"))?;
    if output.status.success() {
        return Ok(());
    }
    let printed = [output.stdout, output.stderr].concat();
    let printed = String::from_utf8_lossy(&printed);
    let lines: Vec<_> = printed.lines().collect();
    Err(format!(
        "ended with {}\n{}",
        output.status,
        lines[lines.len().saturating_sub(LINES_SHOWN)..].join("\n")
    ))
}
