use std::io::{self, ErrorKind, Write};

use clap::CommandFactory;
use tioco::Error;

use super::{Conclusion, Exit};

/// Print a script that completes tioco's commands in a shell
#[derive(clap::Args)]
#[command(after_help = "Example: source <(tioco completions bash)")]
pub struct Completions {
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<Conclusion, Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Cli::command(), "tioco", &mut script);
        match io::stdout().write_all(&script) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::new(error).into()),
            _ => Ok(Conclusion::Quiet),
        }
    }
}
