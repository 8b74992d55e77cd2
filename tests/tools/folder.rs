//! A folder in which commands run as a user types them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

pub const TIOCO: &str = env!("CARGO_BIN_EXE_tioco");

pub struct Folder(TempDir);

impl Folder {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with_examples() -> Self {
        let folder = Self::empty();
        for name in ["door", "courier", "leases", "lift"] {
            folder.write(&format!("{name}.tio"), &read(format!("examples/{name}/{name}.tio")));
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
        read(self.path(name))
    }

    /// The status, and all that it printed.
    pub fn shell(&self, line: &str) -> (Option<i32>, String) {
        let own = Path::new(TIOCO).parent().unwrap().display();
        let output = Command::new("sh")
            .args(["-c", &format!("exec 2>&1\n{line}")])
            .env("PATH", format!("{own}:{}", env::var("PATH").unwrap()))
            .env_remove("CARGO_TARGET_DIR")
            .env_remove("CLICOLOR_FORCE")
            .current_dir(&self.0)
            .output()
            .unwrap();
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    }

    #[track_caller]
    pub fn expect(&self, line: &str, status: i32, parts: &[&str]) -> String {
        let (actual, text) = self.shell(line);
        assert_eq!(actual, Some(status), "`{line}` printed:\n{text}");
        for part in parts {
            assert!(text.contains(part), "`{part}` is not in what `{line}` printed:\n{text}");
        }
        text
    }
}

#[track_caller]
pub fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{:?}: {error}", path.as_ref()))
}

/// It has what the other models lack: a type as a parameter, and a controller.
const GUARDED: &str = "\
component Relay(T: type, most: duration) {
  input  put(value: T)
  output got(value: T)
  clock  x
  var    held: T
  initial state Empty { put?(value) { held := value; x := 0 } -> Full }
  state Full { got!(held) when x <= most -> Empty }
}
controller Guard {
  input got(value: bool)
  initial state Open { got?(_) -> Open }
}
system Guarded = Relay(bool, 1s) || Guard
";

/// The `tio` blocks of the language's reference, and the larger examples.
pub fn models() -> Vec<String> {
    let manual = read("docs/language.md");
    let blocks = manual.split("```tio\n").skip(1).map(|it| it.split("```").next().unwrap().into());
    let names = ["door", "courier", "leases", "phone", "avionics", "redis", "grades", "crossing"];
    let examples = names.map(|name| read(format!("examples/{name}/{name}.tio")));
    blocks.chain(examples).chain([GUARDED.into()]).collect()
}
