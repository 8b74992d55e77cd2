//! The command line.

mod commands;
mod console;
mod lsp;
mod program_args;
mod project;
mod verify;
mod workshop;

use std::process::ExitCode;

use clap::Parser;
use tioco::Error;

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
    /// The program that computes the model's `extern fn`s, and its arguments, split at spaces
    #[arg(long = "extern", global = true, value_name = "COMMAND", help_heading = "Model")]
    externs: Option<String>,
}

fn main() -> ExitCode {
    let command = std::env::args_os().skip(1).find(|word| word != "--json");
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && command.is_some_and(|name| name == "tron") => {
            _ = error.print();
            return commands::tron::BAD_USAGE.into();
        }
        Err(error) if error.use_stderr() && wants_json() => {
            let text = error.to_string();
            return console::conclude(Err(Error::new(text.trim_start_matches("error: "))), true);
        }
        Err(error) => error.exit(),
    };
    console::survive_size_limit();
    let words = cli.externs.iter().flat_map(|line| line.split_whitespace().map(String::from));
    project::provide_externs(&words.collect::<Vec<_>>(), None);
    console::conclude(cli.command.run(), cli.json)
}

/// For a command line that cannot be parsed.
fn wants_json() -> bool {
    std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json")
}
