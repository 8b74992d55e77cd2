//! The command line.

mod commands;
mod console;
mod lsp;
mod program_args;
mod project;
mod verify;

use std::process::ExitCode;

use clap::Parser;

/// Compositional model-based testing of real-time systems
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 pass, 1 fail, 2 bad usage or input, 3 inconclusive."
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    /// Print the result as one JSON object
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    console::conclude(cli.command.run(), cli.json)
}
