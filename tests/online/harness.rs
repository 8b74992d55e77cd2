//! Running the binary in a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const TIOCO: &str = env!("CARGO_BIN_EXE_tioco");

/// Its deadline is far enough for any host.
pub const ECHO: &str = "
component Echo {
  input ping(n: int[0, 9])
  output pong(n: int[0, 9])
  clock x
  var last: int[0, 9]
  initial state Idle { ping?(n) { last := n; x := 0 } -> Busy }
  state Busy { pong!(last) when x <= 10s -> Idle }
}";

/// Held by tests that depend on the host keeping time.
pub fn alone() -> MutexGuard<'static, ()> {
    static WALL_CLOCK: Mutex<()> = Mutex::new(());
    WALL_CLOCK.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn example(name: &str) -> String {
    let path = Path::new(TIOCO).with_file_name("examples").join(name);
    assert!(path.exists(), "run `cargo build --examples`, or `cargo test` without `--test`");
    path.display().to_string()
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never came true");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub struct Folder(TempDir);

impl Folder {
    /// With the examples' models beside `m.tio`.
    pub fn new(model: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("m.tio", model);
        for name in ["door", "courier", "leases", "redis"] {
            let copy = folder.path(&format!("{name}.tio"));
            fs::copy(format!("examples/{name}/{name}.tio"), copy).unwrap();
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// `options` are split at spaces.
    pub fn start(&self, options: &str, program: &[&str]) -> Child {
        let mut command = Command::new(TIOCO);
        command.args(options.split(' ')).args(program.first().map(|_| "--")).args(program);
        command.current_dir(&self.0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn run(&self, options: &str, program: &[&str]) -> Run {
        Run::of(self.start(options, program))
    }

    pub fn shell(&self, options: &str, script: &str) -> Run {
        self.run(options, &["sh", "-c", script])
    }
}

pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    stderr: String,
}

impl Run {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn ends(self, status: i32, parts: &[&str]) -> Self {
        let text = format!("{}{}", self.stdout, self.stderr);
        assert_eq!(self.status, Some(status), "{text}");
        for part in parts {
            assert!(text.contains(part), "`{part}` is not in:\n{text}");
        }
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
