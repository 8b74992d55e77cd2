//! The program that `leases.tio` describes.

mod leases;
#[path = "../support/lines.rs"]
mod lines;
#[path = "../support/program.rs"]
mod program;

fn main() -> std::process::ExitCode {
    lines::serve::<leases::Leases>()
}
