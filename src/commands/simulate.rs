use std::io::{self, BufReader, ErrorKind};

use clap::ValueEnum;
use tioco::{Error, ModelFile};
use tioco_engine::semantics::Semantics;
use tioco_engine::{Pace, Player};
use tioco_run::{ServeError, Server};

use super::judging::InterfaceArgs;
use super::test::new_seed;
use super::{Conclusion, Exit};
use crate::console;

/// Play a model as a program, on standard input and output
#[derive(clap::Args)]
#[command(after_help = "Example: tioco test door.tio:Reader -- tioco simulate door.tio:Reader")]
pub struct Simulate {
    /// PATH or PATH:Name
    model: String,
    /// Follow the wall clock, or answer `@wait` [default: real]
    #[arg(long, value_parser = ["real", "virtual"])]
    time: Option<String>,
    /// When to act within the window that the model leaves [default: random]
    #[arg(long, value_enum)]
    pace: Option<When>,
    /// Make the same choices on every run [default: new ones]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Take the steps yourself, at a prompt
    #[arg(short, long, conflicts_with_all = ["time", "pace"])]
    interactive: bool,
    #[command(flatten)]
    interface: InterfaceArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum When {
    Earliest,
    Latest,
    Random,
}

impl Simulate {
    pub fn run(self) -> Result<Conclusion, Exit> {
        if tioco::ContextFile::is_meant(&self.model) {
            super::context::refuse([("interactive", self.interactive)])?;
            super::context::ignore([("time", self.time.is_some()), ("pace", self.pace.is_some())]);
            super::context::refuse_interface(&self.interface)?;
            return super::context::simulate(&self.model, self.seed.unwrap_or_else(new_seed));
        }
        let mut file = ModelFile::open(&self.model)?;
        let (network, _) = self.interface.sides(&mut file, false)?;
        let pace = match self.pace.unwrap_or(When::Random) {
            When::Earliest => Pace::Earliest,
            When::Latest => Pace::Latest,
            When::Random => Pace::Random,
        };
        let semantics = Semantics::in_nanoseconds(network, tioco::solver());
        if self.interactive {
            return super::interactive::run(semantics, self.seed.unwrap_or(0), file.paths);
        }
        let player =
            Player::new(semantics, pace, self.seed.unwrap_or_else(new_seed)).map_err(Exit::of)?;
        let mut ignored =
            |line: &str| console::warn(format!("`{line}` is not specified here, and was ignored"));
        let server = Server::new(player, io::stdout().lock(), &mut ignored);
        let served = match self.time.as_deref() {
            Some("virtual") => server.serve_virtual(io::stdin().lock()),
            _ => server.serve_real(BufReader::new(io::stdin())),
        };
        match served {
            Ok(()) => Ok(Conclusion::Quiet),
            Err(ServeError::Io(error)) if error.kind() == ErrorKind::BrokenPipe => {
                Ok(Conclusion::Quiet)
            }
            Err(ServeError::Model(halt)) => Err(Exit::of(halt)),
            Err(error) => Err(Error::new(error).into()),
        }
    }
}
