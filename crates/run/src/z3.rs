//! Z3 as the data solver's last resort.

use std::io::Write;
use std::process::{Command, Stdio};

use tioco_solve::Oracle;

use crate::program::die_with_parent;

/// Runs `z3` from the search path, once for each query.
#[derive(Clone, Copy, Debug)]
pub struct Z3 {
    /// The time limit of a query.
    pub seconds: u32,
}

impl Default for Z3 {
    fn default() -> Self {
        Self { seconds: 10 }
    }
}

impl Oracle for Z3 {
    fn ask(&self, smtlib_script: &str) -> Option<String> {
        let mut command = Command::new("z3");
        command.args(["-in", &format!("-T:{}", self.seconds.max(1))]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        die_with_parent(&mut command);
        let mut child = command.spawn().ok()?;
        let mut input = child.stdin.take()?;
        let output = std::thread::scope(|scope| {
            // Z3 may answer before it has read everything.
            scope.spawn(move || input.write_all(smtlib_script.as_bytes()));
            child.wait_with_output()
        });
        String::from_utf8(output.ok()?.stdout).ok()
    }
}
